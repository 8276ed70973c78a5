//! What differs between two Seeds.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Criterion, Seed};
use crate::regex;

/// One part that differs. If it has no `before` it was added, and if it has no `after`, removed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    pub part: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = &self.part;
        match (&self.before, &self.after) {
            (Some(_), Some(after)) => write!(formatter, "Changed ({part}): {after}"),
            (Some(before), None) => write!(formatter, "Removed ({part}): {before}"),
            (None, after) => {
                write!(formatter, "Added ({part}): {}", after.as_deref().unwrap_or(""))
            }
        }
    }
}

/// The criteria of a Seed and of its child, by their numbers.
struct Pairing<'a> {
    /// Each of the child's, with the one that it comes from unless it is new.
    pairs: Vec<(usize, &'a Criterion, Option<&'a Criterion>)>,
    removed: Vec<(usize, &'a Criterion)>,
}

impl Criterion {
    /// Whether both are worked on and decided in the same way, wherever they stand in their Seeds.
    pub fn is_same(&self, other: &Self) -> bool {
        let essence = |criterion: &Self| {
            let mut essence = Self { id: None, depends_on: None, ..criterion.clone() };
            essence.semantic_ac_key.clear();
            essence.kept.remove("from");
            essence.kept.remove("guessed");
            essence
        };
        self.description == other.description && essence(self) == essence(other)
    }
}

impl Seed {
    /// How `child` differs from this Seed. Metadata does not count.
    pub fn diff(&self, child: &Self) -> Vec<Difference> {
        let mut all = Vec::new();
        self.diff_criteria(child, &mut all);
        let [before, after] = [self, child].map(|seed| {
            let mut parts = json!(seed);
            parts["ontology_schema"] =
                format!("{}: {}", seed.ontology_schema.name, seed.ontology_schema.description)
                    .into();
            let fields = seed.ontology_schema.fields.iter();
            parts["ontology field"] =
                fields.map(|f| format!("{} ({}): {}", f.name, f.kind, f.description)).collect();
            parts
        });
        for key in
            keys(&before, &after).filter(|key| !["acceptance_criteria", "metadata"].contains(key))
        {
            compare(key, &before[key], &after[key], &mut all);
        }
        all
    }

    /// How the demands of `child` differ, as anyone may know them. Of a hidden check, that is only
    /// that it has changed.
    pub fn public_diff(&self, child: &Self) -> Vec<Difference> {
        let is_hidden = regex!(r"^criterion \d+, (?:verify_command|output_assertion)$");
        let is_public = regex!(
            r"^(?:goal|constraints|assumptions|criterion \d+(?:, (?:description|expected_artifacts))?)$"
        );
        let mut differences = self.diff(child);
        differences.retain(|one| is_public.is_match(&one.part) || is_hidden.is_match(&one.part));
        for Difference { part, before, after } in &mut differences {
            for side in [before, after].into_iter().flatten() {
                *side = if is_hidden.is_match(part) {
                    "[hidden]".into()
                } else {
                    child.without_secrets(&self.without_secrets(side))
                };
            }
        }
        differences
    }

    /// What a worker is told of how `child` differs: what it asks for, and why that has changed.
    pub fn amendments_for_worker(&self, child: &Self) -> Vec<String> {
        let differences = self.public_diff(child);
        let mut lines = Vec::new();
        for difference in &differences {
            lines.push(match difference {
                // Its criteria may be others, so it is told the new words too.
                Difference { before: Some(before), after: Some(_), .. } => {
                    format!("{difference}\n  It was: {before}")
                }
                Difference { .. } => difference.to_string(),
            });
        }
        let reason = child.metadata.kept.get("amendment_reason").and_then(Value::as_str);
        let reason =
            child.without_secrets(&self.without_secrets(reason.unwrap_or_default().trim()));
        if !reason.is_empty() && differences.iter().all(|one| one.after.as_ref() != Some(&reason)) {
            lines.push(format!("The reason: {reason}"));
        }
        lines
    }

    /// Whether `child` has dropped one of this Seed's criteria, and not merely reworded it.
    pub fn has_criterion_missing_from(&self, child: &Self) -> bool {
        !self.pair_criteria(child).removed.is_empty()
    }

    /// Pairs each criterion of `child` with an old one that has the same description, or else the
    /// same id, or else, if it has no id, the same number.
    fn pair_criteria<'a>(&'a self, child: &'a Self) -> Pairing<'a> {
        let mut unpaired: Vec<_> = self.criteria().collect();
        let mut take = |matches: &dyn Fn(usize, &Criterion) -> bool| {
            let at = unpaired.iter().position(|(number, old)| matches(*number, old))?;
            Some(unpaired.remove(at).1)
        };
        let mut pairs = Vec::new();
        for (number, new) in child.criteria() {
            pairs.push((number, new, take(&|_, old| old.description == new.description)));
        }
        for (number, new, earlier) in pairs.iter_mut().filter(|(.., earlier)| earlier.is_none()) {
            *earlier =
                take(&|n, old| if new.id.is_some() { old.id == new.id } else { n == *number });
        }
        Pairing { pairs, removed: unpaired }
    }

    fn diff_criteria(&self, child: &Self, all: &mut Vec<Difference>) {
        let Pairing { pairs, removed } = self.pair_criteria(child);
        for (number, new, earlier) in pairs {
            let part = format!("criterion {number}");
            let Some(earlier) = earlier else {
                all.push(Difference { part, before: None, after: Some(new.description.clone()) });
                continue;
            };
            let (before, after) = (json!(earlier), json!(new));
            for key in keys(&before, &after).filter(|key| *key != "semantic_ac_key") {
                compare(&format!("{part}, {key}"), &before[key], &after[key], all);
            }
        }
        all.extend(removed.into_iter().map(|(number, removed)| Difference {
            part: format!("criterion {number}"),
            before: Some(removed.description.clone()),
            after: None,
        }));
    }
}

fn keys<'a>(before: &'a Value, after: &'a Value) -> impl Iterator<Item = &'a str> {
    let of = |value: &'a Value| value.as_object().into_iter().flat_map(|map| map.keys());
    of(before).chain(of(after).filter(|key| before.get(key).is_none())).map(String::as_str)
}

fn compare(part: &str, before: &Value, after: &Value, all: &mut Vec<Difference>) {
    let shown = |value: &Value| {
        (!value.is_null()).then(|| value.as_str().map_or_else(|| value.to_string(), String::from))
    };
    let mut differ = |before: &Value, after: &Value| {
        all.push(Difference { part: part.into(), before: shown(before), after: shown(after) });
    };
    if before.is_array() || after.is_array() {
        let [before, after] =
            [before, after].map(|list| list.as_array().map_or(&[][..], Vec::as_slice));
        before
            .iter()
            .filter(|item| !after.contains(item))
            .for_each(|item| differ(item, &Value::Null));
        after
            .iter()
            .filter(|item| !before.contains(item))
            .for_each(|item| differ(&Value::Null, item));
    } else if before != after {
        differ(before, after);
    }
}
