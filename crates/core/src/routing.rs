//! The PAL router: the cheapest tier of model that is getting the work done.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const FAILURES_TO_RISE: usize = 2;
const SUCCESSES_TO_FALL: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Frugal,
    Standard,
    Frontier,
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::Frugal, Self::Standard, Self::Frontier];

    /// Roughly what a token costs, against the frugal tier.
    pub fn cost_factor(self) -> u32 {
        [1, 10, 30][self as usize]
    }

    fn up(self, steps: usize) -> Self {
        Self::ALL[(self as usize + steps).min(2)]
    }

    fn down(self) -> Self {
        Self::ALL[(self as usize).saturating_sub(1)]
    }
}

/// How hard some work is, in the eyes of a model that has read the code.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[schemars(description = "")]
pub enum Difficulty {
    Routine,
    Moderate,
    Hard,
}

/// The scores from which work is of the standard class, and of the frontier class.
const CLASS_SCORES: [f64; 2] = [0.4, 0.7];

#[derive(Debug, Clone, Copy)]
pub struct Complexity {
    /// Of the criteria, their interface and the files that they name.
    pub tokens: usize,
    /// How many things must be got right: the unit's criteria.
    pub parts: usize,
    /// The longest chain of units that this one builds on.
    pub depth: usize,
    pub difficulty: Option<Difficulty>,
}

impl Complexity {
    /// A rating sets the least that the score can be, and the size fills the rest of the way to 1.
    #[expect(clippy::cast_precision_loss, reason = "each is capped first")]
    pub fn score(self) -> f64 {
        let share = |value: usize, cap: usize| value.min(cap) as f64 / cap as f64;
        let size = 0.3 * share(self.tokens, 4_000)
            + 0.3 * share(self.parts, 5)
            + 0.4 * share(self.depth, 5);
        let least = match self.difficulty {
            None | Some(Difficulty::Routine) => 0.0,
            Some(Difficulty::Moderate) => CLASS_SCORES[0],
            Some(Difficulty::Hard) => CLASS_SCORES[1],
        };
        least + (1.0 - least) * size
    }

    fn class(self) -> Tier {
        Tier::Frugal.up(CLASS_SCORES.into_iter().filter(|from| self.score() >= *from).count())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    /// The tier that the unit's complexity alone would give.
    pub class: Tier,
    pub tier: Tier,
    pub reason: String,
}

/// What a project's attempts have shown, for each class of complexity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Experience([Streak; 3]);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Streak {
    tier: Tier,
    successes: usize,
    failures: usize,
}

impl Streak {
    fn at(tier: Tier) -> Self {
        Self { tier, successes: 0, failures: 0 }
    }
}

impl Default for Experience {
    fn default() -> Self {
        Self(Tier::ALL.map(Streak::at))
    }
}

impl Experience {
    /// Chooses the tier for an attempt.
    ///
    /// `failed` are the tiers of the unit's own failures in a row. They count even while other
    /// units succeed beside it. So a simple unit that keeps failing is tried on frugal, frugal,
    /// standard, standard and then frontier.
    pub fn route(&self, complexity: Complexity, failed: &[Tier]) -> Route {
        let class = complexity.class();
        let learned = self.0[class as usize].tier;
        let needed = failed.last().map(|last| {
            last.up(failed.iter().filter(|tier| *tier == last).count() / FAILURES_TO_RISE)
        });
        let score = format!("complexity {:.2}", complexity.score());
        let (tier, reason) = match needed {
            Some(needed) if needed >= learned && needed > failed[0] => {
                (needed, format!("{} failures in a row", failed.len()))
            }
            Some(needed) if needed > learned => (needed, "the tier of its last attempt".into()),
            _ if learned > class => {
                (learned, format!("{score}, raised by failures in this project"))
            }
            _ if learned < class => {
                (learned, format!("{score}, lowered by successes in this project"))
            }
            _ => (learned, score),
        };
        Route { class, tier, reason }
    }

    /// What is known once an attempt on `route` has ended. Two failures in a row raise the tier of
    /// its class, and five successes lower it.
    #[must_use]
    pub fn after(mut self, route: &Route, passed: bool) -> Self {
        let streak = &mut self.0[route.class as usize];
        // A dearer model's success, or a cheaper one's failure, says nothing about this tier.
        *streak = match passed {
            true if route.tier <= streak.tier => {
                Streak { successes: streak.successes + 1, ..Streak::at(streak.tier) }
            }
            false if route.tier >= streak.tier => {
                Streak { failures: streak.failures + 1, ..Streak::at(streak.tier) }
            }
            _ => *streak,
        };
        if streak.failures >= FAILURES_TO_RISE {
            *streak = Streak::at(streak.tier.up(1));
        } else if streak.successes >= SUCCESSES_TO_FALL {
            *streak = Streak::at(streak.tier.down());
        }
        self
    }
}

impl std::fmt::Display for Route {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (name, factor) = (crate::text::name(&self.tier), self.tier.cost_factor());
        write!(f, "{name} at {factor}x: {}", self.reason)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIMPLE: Complexity = Complexity { tokens: 0, parts: 1, depth: 0, difficulty: None };

    #[test]
    fn complexity_matches_python_ouroboros() {
        for (input, output) in crate::vectors("pal_complexity") {
            let count = |name: &str| input[name].as_u64().unwrap().try_into().unwrap();
            let complexity = Complexity {
                tokens: count("tokens"),
                parts: count("tools"),
                depth: count("depth"),
                difficulty: None,
            };
            assert!((complexity.score() - output["score"].as_f64().unwrap()).abs() < 1e-9);
            assert_eq!(serde_json::json!(complexity.class()), output["tier"], "{input}");
        }
    }

    #[test]
    fn a_rating_raises_the_class_however_small_the_unit_looks() {
        for (difficulty, size, expected) in [
            (Difficulty::Routine, 0, Tier::Frugal),
            (Difficulty::Routine, 5, Tier::Frontier),
            (Difficulty::Moderate, 0, Tier::Standard),
            (Difficulty::Moderate, 4, Tier::Frontier),
            (Difficulty::Hard, 0, Tier::Frontier),
        ] {
            let difficulty = Some(difficulty);
            let complexity = Complexity { tokens: 0, parts: size, depth: size, difficulty };
            assert_eq!(complexity.class(), expected, "{complexity:?}");
        }
    }

    #[test]
    fn two_failures_raise_the_tier_and_five_successes_lower_it() {
        let mut experience = Experience::default();
        let tiers = "-+------+++++++++++".chars().map(|result| {
            let route = experience.route(SIMPLE, &[]);
            experience = experience.after(&route, result == '+');
            (route.tier as usize).to_string()
        });
        assert_eq!(tiers.collect::<String>(), "0000112222222111110");
    }

    #[test]
    fn a_units_own_failures_raise_it_whatever_the_others_do() {
        use Tier::{Frontier, Frugal, Standard};
        let tier = |failed: &[Tier]| Experience::default().route(SIMPLE, failed).tier;
        let failed = [Frugal, Frugal, Standard, Standard, Frontier, Frontier];
        assert_eq!(
            [1, 2, 3, 4, 6].map(|n| tier(&failed[..n])),
            [Frugal, Standard, Standard, Frontier, Frontier]
        );
    }
}
