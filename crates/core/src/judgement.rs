//! Stage 2: what a judge says about a diff, and what follows from it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::drift::{Drift, constraint_drift, ontology_drift};
use crate::evidence::{Assessment, Evidence, Gap};
use crate::seed::Seed;

pub const PASS: f64 = 0.8;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Judgement {
    /// One for each criterion.
    pub criteria: Vec<Opinion>,
    #[serde(default)]
    pub broken_constraints: Vec<Breach>,
    /// Harm to behaviour that no criterion is about, and that nobody asked to change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub damage: Vec<Damage>,
    /// Names of the concepts that the work needed and lacks.
    #[serde(default)]
    pub missing_concepts: Vec<String>,
    /// The work gives one of the concepts another meaning.
    #[serde(default)]
    pub ontology_changed: bool,
    /// The work serves another reading of the goal than the plain one.
    #[serde(default)]
    pub goal_reinterpreted: bool,
    /// The work replaces an approach that the specification or the old code had settled on.
    #[serde(default)]
    pub alternative_approach: bool,
    /// 0 to 1: how much of the change serves the goal.
    pub goal_alignment: f64,
    /// 0 to 1: how likely it is that this judgement is wrong.
    pub uncertainty: f64,
    /// 0 to 1: how well the work does what was asked.
    pub score: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Opinion {
    pub number: usize,
    #[serde(default)]
    pub quotes: Vec<Quote>,
    pub reason: String,
    pub finding: Met,
    /// One part of a split diff was found to meet it. Another was found not to, but with no line
    /// to show for that, and a part cannot know what the others hold.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[schemars(skip)]
    pub is_contradicted: bool,
}

impl Opinion {
    /// Whether it says `not_met` without pointing at any text.
    fn only_misses_something(&self) -> bool {
        self.finding == Met::NotMet && self.quotes.is_empty()
    }
}

/// In rising order of weight, when the parts of a split diff are judged differently.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[schemars(description = "")]
pub enum Met {
    NotInThisPart,
    Met,
    NotMet,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Quote {
    pub path: String,
    /// Copied exactly, without the diff's + or -. A removed line will do.
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Breach {
    /// The constraint's number.
    pub number: usize,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Damage {
    #[serde(default)]
    pub quotes: Vec<Quote>,
    /// What worked before, and what happens now.
    pub reason: String,
}

impl Judgement {
    /// Every list of quotes, so that they can be looked up.
    pub fn quotes_mut(&mut self) -> impl Iterator<Item = &mut Vec<Quote>> {
        let of_criteria = self.criteria.iter_mut().map(|opinion| &mut opinion.quotes);
        of_criteria.chain(self.damage.iter_mut().map(|damage| &mut damage.quotes))
    }

    /// One judgement from those of each part of a diff and each batch of criteria. Their quotes
    /// must already have been looked up in the files.
    ///
    /// A fault that a part can quote stands, whatever the other parts say. But a part that holds
    /// only the README may call a criterion `not_met` because it sees no code. If another part
    /// finds that criterion met, the two contradict each other: the criterion is then neither
    /// failed nor met, and the score that went with the refusal does not count.
    pub fn of_parts(mut parts: Vec<Self>) -> Option<Self> {
        let opinions = || parts.iter().flat_map(|part| &part.criteria);
        let numbers_with = |has: fn(&Opinion) -> bool| -> BTreeSet<usize> {
            opinions().filter(|opinion| has(opinion)).map(|opinion| opinion.number).collect()
        };
        let met = numbers_with(|opinion| opinion.finding == Met::Met);
        let faulted =
            numbers_with(|opinion| opinion.finding == Met::NotMet && !opinion.quotes.is_empty());

        for part in &mut parts {
            for opinion in &mut part.criteria {
                opinion.is_contradicted = opinion.only_misses_something()
                    && met.contains(&opinion.number)
                    && !faulted.contains(&opinion.number);
            }
            if part.criteria.iter().any(|opinion| opinion.is_contradicted) {
                part.score = part.score.max(PASS);
            }
        }
        parts.into_iter().reduce(Self::merge)
    }

    /// The worse of the two in every respect.
    fn merge(mut self, other: Self) -> Self {
        for theirs in other.criteria {
            match self.criteria.iter_mut().find(|ours| ours.number == theirs.number) {
                Some(ours) if theirs.finding > ours.finding => *ours = theirs,
                Some(ours) if theirs.finding == ours.finding => ours.quotes.extend(theirs.quotes),
                Some(_) => {}
                None => self.criteria.push(theirs),
            }
        }
        self.broken_constraints.extend(other.broken_constraints);
        for damage in other.damage {
            // Each batch of criteria is shown the same diff.
            if !self.damage.contains(&damage) {
                self.damage.push(damage);
            }
        }
        self.missing_concepts.retain(|concept| other.missing_concepts.contains(concept));
        Self {
            ontology_changed: self.ontology_changed || other.ontology_changed,
            goal_reinterpreted: self.goal_reinterpreted || other.goal_reinterpreted,
            alternative_approach: self.alternative_approach || other.alternative_approach,
            goal_alignment: self.goal_alignment.min(other.goal_alignment),
            uncertainty: self.uncertainty.max(other.uncertainty),
            score: self.score.min(other.score),
            ..self
        }
    }

    /// Of work on `seed` from `first`, the Seed that its lineage began with.
    pub fn drift(&self, seed: &Seed, first: &Seed) -> Drift {
        let broken: BTreeSet<_> = self.broken_constraints.iter().map(|b| b.number).collect();
        let original: BTreeSet<_> = first.ontology_schema.fields.iter().map(|f| &f.name).collect();
        let mut present: BTreeSet<_> =
            seed.ontology_schema.fields.iter().map(|f| &f.name).collect();

        // A concept of the first Seed is lost too if the judge finds that the work lacks it.
        let is_missing =
            |name: &str| self.missing_concepts.iter().any(|other| other.eq_ignore_ascii_case(name));
        present.retain(|name| !(original.contains(name) && is_missing(name)));

        Drift::new(
            1.0 - self.goal_alignment,
            constraint_drift(broken.len(), seed.constraints.len()),
            ontology_drift(&original, &present),
        )
    }

    /// A judge can fail what the checks passed, and settle what was left to it. It can never pass
    /// what they failed.
    /// The quotes must already have been looked up in the files.
    pub fn weigh(&self, number: usize, checked: &Assessment) -> Option<Assessment> {
        let opinion = self.criteria.iter().find(|opinion| opinion.number == number)?;
        let reason = &opinion.reason;
        if matches!(checked.evidence, Evidence::Accepted | Evidence::Failed) {
            return None;
        }
        let is_left_to_judge = checked.gap == Some(Gap::NeedsJudge);
        let undecided = |reason: String| Assessment::unverified(Gap::JudgeUndecided, reason);
        match opinion.finding {
            Met::NotMet if opinion.is_contradicted => Some(undecided(format!(
                "the judge finds it met in one part of the diff, and unmet in another: {reason}"
            ))),
            Met::NotMet => Some(Assessment::new(
                Evidence::Failed,
                format!("the judge finds it unmet: {reason}"),
            )),
            Met::Met if is_left_to_judge && !opinion.quotes.is_empty() => {
                Some(Assessment::new(Evidence::Judged, reason))
            }
            Met::Met | Met::NotInThisPart if is_left_to_judge => {
                let reason = "the judge quoted nothing for it that is in the files";
                Some(Assessment::unverified(Gap::NeedsJudge, reason))
            }
            // Something that had to change is in no part. What had only to stay need not be.
            Met::NotInThisPart if checked.evidence == Evidence::Proved => {
                Some(undecided("the judge finds it in no part of the diff".into()))
            }
            Met::Met | Met::NotInThisPart => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn judgement(finding: &str, quoted: bool, score: f64) -> Judgement {
        let quotes = if quoted { json!([{"path": "a", "text": "b"}]) } else { json!([]) };
        let criteria = json!([{"number": 1, "reason": "r", "finding": finding, "quotes": quotes}]);
        let reply =
            json!({"criteria": criteria, "goal_alignment": 0.8, "uncertainty": 0, "score": score});
        serde_json::from_value(reply).unwrap()
    }

    #[test]
    fn a_judge_withholds_but_never_overrules() {
        let left_to_judge = Assessment::unverified(Gap::NeedsJudge, "");
        for (finding, quoted, checked, expected) in [
            ("met", true, &left_to_judge, Some(Evidence::Judged)),
            ("met", false, &left_to_judge, Some(Evidence::Unverified)),
            ("met", true, &Assessment::unverified(Gap::NeverRed, ""), None),
            ("met", true, &Assessment::new(Evidence::Failed, ""), None),
            ("not_met", false, &Assessment::new(Evidence::Proved, ""), Some(Evidence::Failed)),
            ("not_met", false, &Assessment::new(Evidence::Accepted, ""), None),
        ] {
            let weighed = judgement(finding, quoted, 1.0).weigh(1, checked);
            assert_eq!(weighed.map(|a| a.evidence), expected, "{finding} on {checked:?}");
        }
    }

    #[test]
    fn the_parts_of_a_diff_add_up() {
        use Evidence::{Failed, Held, Proved, Unverified};
        let (absent, met) = (("not_in_this_part", false, 0.9), ("met", true, 1.0));
        let (faulty, missed) = (("not_met", true, 0.5), ("not_met", false, 0.2));
        for (parts, checked, expected, score) in [
            (&[absent, met][..], Proved, Proved, 0.9),
            (&[absent, faulty, met], Proved, Failed, 0.5),
            (&[missed, met], Proved, Unverified, PASS),
            (&[met, missed], Held, Unverified, PASS),
            (&[missed, met, faulty], Proved, Failed, 0.2),
            (&[missed, absent], Proved, Failed, 0.2),
            (&[absent, absent], Proved, Unverified, 0.9),
            (&[absent, absent], Held, Held, 0.9),
        ] {
            let each =
                parts.iter().map(|&(finding, quoted, score)| judgement(finding, quoted, score));
            let whole = Judgement::of_parts(each.collect()).unwrap();
            let weighed = whole.weigh(1, &Assessment::new(checked, ""));
            let evidence = weighed.map_or(checked, |assessment| assessment.evidence);
            assert_eq!((evidence, whole.score), (expected, score), "{parts:?}");
        }
    }

    #[test]
    fn drift_counts_shares_of_the_seed() {
        let source = "{goal: g, acceptance_criteria: [c], constraints: [a, b],
            ontology_schema: {fields: [{name: Title}, {name: done}]}}";
        let mut judgement = judgement("met", true, 1.0);
        judgement.broken_constraints.push(Breach { number: 2, reason: String::new() });
        judgement.missing_concepts = vec!["title".into(), "invented".into()];
        let seed = Seed::parse(source.as_bytes()).unwrap();
        let drift = judgement.drift(&seed, &seed);
        assert_eq!(drift, Drift::new(0.2, 0.5, 0.5));
    }
}
