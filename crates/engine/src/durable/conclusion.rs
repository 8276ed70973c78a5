//! What a replay compares: a conclusion without its wording, which any version may improve.

use ouroboros_core::candidate::Candidate;
use ouroboros_core::contract::{Contract, Dispute};
use ouroboros_core::event::{Evaluated, Payload};
use ouroboros_core::text;
use serde_json::{Value, json};

/// The result of a step that has no effect of its own, and only follows from other steps.
pub(crate) trait Conclusion: Payload {
    /// All that must come out the same when it is drawn again.
    fn substance(&self) -> Value;
}

impl Conclusion for Contract {
    fn substance(&self) -> Value {
        json!({"interface": self.interface, "criteria": self.criteria})
    }
}

impl Conclusion for Dispute {
    fn substance(&self) -> Value {
        json!({"check": self.check, "ruling": self.ruling})
    }
}

impl Conclusion for Candidate {
    fn substance(&self) -> Value {
        let mut candidate = self.clone();
        for (_, reason) in &mut candidate.undone {
            reason.clear();
        }
        json!(candidate)
    }
}

impl Conclusion for Evaluated {
    /// The outcomes that it quotes are left out too. They are steps of their own, and are recalled.
    fn substance(&self) -> Value {
        let mut evaluated = self.clone();
        for criterion in &mut evaluated.evaluation.criteria {
            criterion.assessment.reason.clear();
            criterion.checks.clear();
        }
        for finding in &mut evaluated.evaluation.mechanical {
            finding.reason.clear();
            finding.trial = None;
        }
        evaluated.evaluation.semantic.clear_reason();
        evaluated.evaluation.consensus.clear_reason();
        json!(evaluated)
    }
}

/// The first place at which two conclusions differ, and how.
pub(super) fn difference<T: Conclusion>(recorded: &T, now: &T) -> Option<String> {
    difference_at(&[], &recorded.substance(), &now.substance())
}

/// A field that only `now` has is a newer version's, and is no difference.
fn difference_at(place: &[String], recorded: &Value, now: &Value) -> Option<String> {
    let within = |name: String| [place, &[name]].concat();
    match (recorded, now) {
        _ if recorded == now => None,
        (Value::Object(fields), Value::Object(_)) => fields
            .iter()
            .find_map(|(name, value)| difference_at(&within(name.clone()), value, &now[name])),
        (Value::Array(before), Value::Array(after)) if before.len() == after.len() => (0..before
            .len())
            .find_map(|at| difference_at(&within(at.to_string()), &before[at], &after[at])),
        _ => {
            let shown = |value: &Value| text::headline(&value.to_string(), 80);
            Some(format!("{} was {} and is now {}", place.join("/"), shown(recorded), shown(now)))
        }
    }
}

#[cfg(test)]
mod tests {
    use ouroboros_core::contract::Ruling;
    use ouroboros_core::id::CheckId;

    use super::*;

    #[test]
    fn a_reworded_reason_is_no_difference_but_another_ruling_is() {
        let dispute = |ruling, reason: &str| Dispute {
            check: CheckId::of(1, 1),
            complaint: String::new(),
            ruling,
            reason: reason.into(),
        };
        let recorded = dispute(Ruling::Upheld, "old words");
        assert_eq!(difference(&recorded, &dispute(Ruling::Upheld, "new words")), None);
        assert_eq!(
            difference(&recorded, &dispute(Ruling::Dropped, "old words")).unwrap(),
            r#"ruling was "upheld" and is now "dropped""#
        );
    }
}
