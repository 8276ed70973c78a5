//! The most that a run may spend, over all its workers and all its resumes.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::usage::Usage;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    pub seconds: Option<u64>,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

/// A limit that has been reached.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reached {
    pub limit: String,
    /// The flag that would double it.
    pub raise: String,
}

impl Limits {
    /// These limits, with `others` where these are not set.
    #[must_use]
    pub fn or(self, others: Self) -> Self {
        Self {
            seconds: self.seconds.or(others.seconds),
            tokens: self.tokens.or(others.tokens),
            cost_usd: self.cost_usd.or(others.cost_usd),
        }
    }

    pub fn reached(&self, elapsed: Duration, spent: &Usage) -> Option<Reached> {
        if let Some(most) = self.seconds.filter(|most| elapsed.as_secs() >= *most) {
            return Some(Reached {
                limit: format!("the time limit of {}", span(most)),
                raise: format!("--max-time {}", span(elapsed.as_secs() * 2)),
            });
        }
        if let Some(most) = self.tokens.filter(|most| spent.tokens() >= *most) {
            return Some(Reached {
                limit: format!("the limit of {most} tokens ({} are spent)", spent.tokens()),
                raise: format!("--max-tokens {}", spent.tokens().saturating_mul(2)),
            });
        }
        let (most, cost) = self.cost_usd.zip(spent.cost_usd)?;
        (cost >= most).then(|| Reached {
            limit: format!("the cost limit of ${most} (${cost:.4} is spent)"),
            raise: format!("--max-cost {:.2}", cost * 2.0 + 0.01),
        })
    }
}

impl fmt::Display for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = self.seconds.map_or("no time limit".into(), span);
        let tokens = self.tokens.map_or("no token limit".into(), |most| format!("{most} tokens"));
        let cost = self.cost_usd.map_or("no cost limit".into(), |most| format!("${most}"));
        write!(f, "{time}, {tokens}, {cost}")
    }
}

/// A time as a flag would take it, in the largest unit that is exact: `2h`, `90m` or `61s`.
pub fn span(seconds: u64) -> String {
    let (size, unit) = [(3600, 'h'), (60, 'm')]
        .into_iter()
        .find(|(size, _)| seconds > 0 && seconds.is_multiple_of(*size))
        .unwrap_or((1, 's'));
    format!("{}{unit}", seconds / size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_reached_at_its_value_and_names_a_flag_that_clears_it() {
        let limits = Limits { seconds: Some(90), tokens: Some(100), cost_usd: Some(1.0) };
        for (seconds, tokens, cost, raise) in [
            (89, 99, 0.99, None),
            (90, 0, 0.0, Some("--max-time 3m")),
            (0, 500, 0.0, Some("--max-tokens 1000")),
            (0, 0, 1.0, Some("--max-cost 2.01")),
        ] {
            let spent = Usage::of_call(tokens, 0, Some(cost));
            let reached = limits.reached(Duration::from_secs(seconds), &spent);
            assert_eq!(reached.map(|reached| reached.raise).as_deref(), raise);
        }
    }
}
