//! A call's arguments, made to fit their types where that takes no guess.

use ouroboros_core::document::Problem;
use ouroboros_core::text;
use serde_json::{Map, Value};

use crate::catalogue::{Kind, Tool};

/// Arguments of Python Ouroboros that mean nothing here, by their beginnings, and what stands in their place.
#[rustfmt::skip]
const MOOT: &[(&[&str], &str)] = &[
    (&["efficiency_mode", "frugality_assurance"], "work starts on the cheapest tier that suits it; `model_tier` chooses one"),
    (&["max_iterations"], "the setting `execution.ac_retry_attempts` limits attempts"),
    (&["skip_qa", "auto_evaluate"], "work is always judged; `checks_only` leaves the models out"),
    (&["auto_evolve"], "call `ouroboros_ralph` to go on from a verdict"),
    (&["parallel"], "the setting `orchestrator.max_parallel_workers` decides"),
    (&["commit_policy", "worktree_policy", "checkpoint_"], "work is always committed to a branch of its own; `ouroboros_apply` brings it in"),
    (&["artifact", "acceptance_criteri", "seed_content", "seed_handoff_id", "working_dir"], "a run is judged by its own commits and its own Seed; use `ouroboros_qa` for a text, or `ouroboros verify` for other work"),
    (&["per_iteration_timeout"], "the setting `limits.attempt_seconds` limits an attempt"),
    (&["oscillation_window", "grade_regression_window"], "three generations without a gain always stop the loop"),
    (&["recover_expired_claim", "benchmark_control"], "a lineage is free as soon as its process ends"),
    (&["ambiguity_score"], "the score is the interview's own; `force` overrides the gate"),
    (&["references", "confused_terms", "selected_repos"], "say it in an answer, or choose repositories with `ouroboros_brownfield`"),
    (&["iteration_history"], "`qa_session_id` groups the rounds"),
    (&["domain", "research"], "say it in the text itself"),
    (&["conductor_decision_id", "predecessor_execution_id"], "an amended Seed names its parent"),
];

/// Those that could not be passed over without doing something else than was asked.
const REFUSED: [(&[&str], &str); 2] = [
    (&["attach_", "reconcile_"], "`auto` always knows its run: go on with `resume`."),
    (&["conductor_directive"], "Change the Seed with `ouroboros seed amend`, and run the child."),
];

#[derive(Default)]
pub(crate) struct Arguments {
    values: Map<String, Value>,
    /// What to tell the caller about arguments that had no effect.
    pub(crate) notes: Vec<String>,
}

impl Arguments {
    pub(crate) fn read(tool: &Tool, mut values: Map<String, Value>) -> Result<Self, Problem> {
        values.retain(|_, value| !value.is_null() && *value != "");
        for (name, kind, _) in tool.parameters {
            let plain = name.trim_end_matches('*');
            match values.get_mut(plain) {
                Some(value) => {
                    *value = coerce(value, *kind).ok_or_else(|| {
                        let cause = format!(
                            "`{plain}` must be of type {}, but is {}",
                            kind.name(),
                            text::headline(&value.to_string(), 60)
                        );
                        Problem::new(cause, "Correct it, and call again.")
                    })?;
                }
                None if name.ends_with('*') => {
                    return Err(Problem::new(
                        format!("`{plain}` is missing"),
                        "Add it, and call again.",
                    ));
                }
                None => {}
            }
        }
        let known = || tool.parameters.iter().map(|(name, ..)| name.trim_end_matches('*'));
        let mut notes = Vec::new();
        for (name, value) in values.iter().filter(|(name, _)| known().all(|known| known != *name)) {
            let instead = |table: &[(&[&str], &'static str)]| {
                table
                    .iter()
                    .find(|(starts, _)| starts.iter().any(|start| name.starts_with(start)))
                    .map(|(_, instead)| *instead)
            };
            if let Some(hint) = instead(&REFUSED).filter(|_| *value != false && *value != "false") {
                return Err(Problem::new(format!("`{name}` has no meaning here"), hint));
            }
            let slip = || Some(format!("did you mean `{}`?", text::nearest(name, known())?));
            notes.extend(
                instead(MOOT)
                    .map(String::from)
                    .or_else(slip)
                    .map(|instead| format!("`{name}` had no effect: {instead}")),
            );
        }
        Ok(Self { values, notes })
    }

    pub(crate) fn get(&self, name: &str) -> &Value {
        self.values.get(name).unwrap_or(&Value::Null)
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.get(name).as_str()
    }

    /// One that the catalogue requires.
    pub(crate) fn given(&self, name: &str) -> &str {
        self.text(name).unwrap_or_default()
    }

    pub(crate) fn flag(&self, name: &str) -> Option<bool> {
        self.get(name).as_bool()
    }

    pub(crate) fn whole(&self, name: &str) -> Option<usize> {
        self.get(name).as_u64()?.try_into().ok()
    }

    pub(crate) fn list(&self, name: &str) -> &[Value] {
        self.get(name).as_array().map_or(&[], Vec::as_slice)
    }

    /// An item may also be `{question, answer}`.
    pub(crate) fn texts(&self, name: &str) -> Vec<String> {
        self.list(name).iter().map(|item| plain(item.get("answer").unwrap_or(item))).collect()
    }
}

pub(crate) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn coerce(value: &Value, kind: Kind) -> Option<Value> {
    match (kind, value) {
        (Kind::Text, Value::String(_) | Value::Number(_)) => Some(plain(value).into()),
        (Kind::Flag, Value::String(word)) => {
            word.trim().to_lowercase().parse::<bool>().ok().map(Value::from)
        }
        (_, Value::String(json)) => coerce(
            &serde_json::from_str(json).ok().filter(|inner: &Value| !inner.is_string())?,
            kind,
        ),
        // Large enough for any use, and small enough to add to a clock.
        (Kind::Whole, Value::Number(number)) => {
            number.to_string().trim_end_matches(".0").parse::<u32>().ok().map(Value::from)
        }
        (Kind::Number, Value::Number(_))
        | (Kind::Flag, Value::Bool(_))
        | (Kind::List, Value::Array(_))
        | (Kind::Object, Value::Object(_)) => Some(value.clone()),
        _ => None,
    }
}
