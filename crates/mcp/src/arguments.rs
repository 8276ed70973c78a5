//! A call's arguments, made to fit their parameters where that takes no guess.
//!
//! Models send `"3"` for 3, `"True"` for true, a list as a string of JSON, and `""` or `null` for
//! what they mean to leave out. All of that is understood.

use ouroboros_core::document::Problem;
use ouroboros_core::text;
use serde_json::{Map, Value};

use crate::schema::{JsonType, Parameter};

/// The arguments of a call, ready to be read as the tool's own type.
pub(crate) struct FittedArguments {
    pub(crate) values: Map<String, Value>,
    /// A sentence for each argument that the tool does not have.
    pub(crate) notes: Vec<String>,
}

/// Arguments of Python Ouroboros that mean nothing here.
struct Replaced {
    /// The beginnings of their names.
    prefixes: &'static [&'static str],
    instead: &'static str,
}

/// These are named in the result, and the call goes on.
const IGNORED: &[Replaced] = &[
    Replaced {
        prefixes: &["efficiency_mode", "frugality_assurance"],
        instead: "work starts on the cheapest tier that suits it; `model_tier` chooses one",
    },
    Replaced {
        prefixes: &["max_iterations"],
        instead: "the setting `execution.ac_retry_attempts` limits attempts",
    },
    Replaced {
        prefixes: &["skip_qa", "auto_evaluate"],
        instead: "work is always judged; `checks_only` leaves the models out",
    },
    Replaced {
        prefixes: &["auto_evolve"],
        instead: "call `ouroboros_ralph` to go on from a verdict",
    },
    Replaced {
        prefixes: &["parallel"],
        instead: "the setting `orchestrator.max_parallel_workers` decides",
    },
    Replaced {
        prefixes: &["commit_policy", "worktree_policy", "checkpoint_"],
        instead: "work is always committed to a branch of its own; `ouroboros_apply` brings it in",
    },
    Replaced {
        prefixes: &[
            "artifact",
            "acceptance_criteri",
            "seed_content",
            "seed_handoff_id",
            "working_dir",
        ],
        instead: "a run is judged by its own commits and its own Seed; \
                  use `ouroboros_qa` for a text, or `ouroboros verify` for other work",
    },
    Replaced {
        prefixes: &["per_iteration_timeout"],
        instead: "the setting `limits.attempt_seconds` limits an attempt",
    },
    Replaced {
        prefixes: &["oscillation_window", "grade_regression_window"],
        instead: "three generations without a gain always stop the loop",
    },
    Replaced {
        prefixes: &["recover_expired_claim", "benchmark_control"],
        instead: "a lineage is free as soon as its process ends",
    },
    Replaced {
        prefixes: &["ambiguity_score"],
        instead: "the score is the interview's own; `force` overrides the gate",
    },
    Replaced {
        prefixes: &["references", "confused_terms", "selected_repos"],
        instead: "say it in an answer, or choose repositories with `ouroboros_brownfield`",
    },
    Replaced { prefixes: &["iteration_history"], instead: "`qa_session_id` groups the rounds" },
    Replaced { prefixes: &["domain", "research"], instead: "say it in the text itself" },
    Replaced {
        prefixes: &["conductor_decision_id", "predecessor_execution_id"],
        instead: "an amended Seed names its parent",
    },
];

/// Going on without one of these would do something else than was asked.
const REFUSED: &[Replaced] = &[
    Replaced {
        prefixes: &["attach_", "reconcile_"],
        instead: "`auto` always knows its run: go on with `resume`.",
    },
    Replaced {
        prefixes: &["conductor_directive"],
        instead: "Change the Seed with `ouroboros seed amend`, and run the child.",
    },
];

pub(crate) fn fit(
    parameters: &[Parameter],
    mut given: Map<String, Value>,
) -> Result<FittedArguments, Problem> {
    given.retain(|_, value| !value.is_null() && *value != "");

    let mut values = Map::new();
    for parameter in parameters {
        let name = &parameter.name;
        match given.shift_remove(name) {
            Some(value) => {
                values.insert(name.clone(), fit_one(parameter, &value)?);
            }
            None if parameter.is_required => {
                return Err(Problem::new(
                    format!("`{name}` is missing"),
                    "Add it, and call again.",
                ));
            }
            None => {}
        }
    }

    // Every result is compact.
    given.retain(|name, value| name != "view" || *value != "compact");

    let mut notes = Vec::new();
    for (name, value) in &given {
        let is_turned_off = *value == false || *value == "false";
        if let Some(hint) = replacement(REFUSED, name).filter(|_| !is_turned_off) {
            return Err(Problem::new(format!("`{name}` has no meaning here"), hint));
        }
        notes.push(format!("`{name}` had no effect: {}", why_unknown(name, parameters)));
    }
    Ok(FittedArguments { values, notes })
}

/// A string as it is, and any other value as JSON.
pub(crate) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn replacement(table: &[Replaced], name: &str) -> Option<&'static str> {
    let covers = |row: &&Replaced| row.prefixes.iter().any(|prefix| name.starts_with(prefix));
    table.iter().find(covers).map(|row| row.instead)
}

fn why_unknown(name: &str, parameters: &[Parameter]) -> String {
    if let Some(instead) = replacement(IGNORED, name) {
        return instead.into();
    }
    let known = parameters.iter().map(|parameter| parameter.name.as_str());
    match text::nearest(name, known) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "this tool has no such parameter".into(),
    }
}

fn fit_one(parameter: &Parameter, value: &Value) -> Result<Value, Problem> {
    let mismatch = |what: &str, wanted: JsonType, found: &Value| {
        let wanted = text::name(&wanted);
        let found = text::headline(&found.to_string(), 60);
        let cause = format!("{what}`{}` must be of type {wanted}, but is {found}", parameter.name);
        Problem::new(cause, "Correct it, and call again.")
    };

    let mut fitted = convert(value, parameter.json_type)
        .ok_or_else(|| mismatch("", parameter.json_type, value))?;
    if let Some((item_type, items)) = parameter.item_type.zip(fitted.as_array_mut()) {
        for item in items {
            *item = convert_item(item, item_type)
                .ok_or_else(|| mismatch("each item of ", item_type, item))?;
        }
    }
    Ok(fitted)
}

fn convert(value: &Value, wanted: JsonType) -> Option<Value> {
    match (wanted, value) {
        (JsonType::String, Value::String(_) | Value::Number(_)) => Some(as_text(value).into()),
        (JsonType::Boolean, Value::String(word)) => {
            word.trim().to_lowercase().parse::<bool>().ok().map(Value::from)
        }
        (_, Value::String(json)) => {
            let inner: Value = serde_json::from_str(json).ok()?;
            if inner.is_string() { None } else { convert(&inner, wanted) }
        }
        // 32 bits are enough for any use, and can be added to a clock without overflow.
        (JsonType::Integer, Value::Number(number)) => {
            number.to_string().trim_end_matches(".0").parse::<u32>().ok().map(Value::from)
        }
        (JsonType::Number, Value::Number(_))
        | (JsonType::Boolean, Value::Bool(_))
        | (JsonType::Array, Value::Array(_))
        | (JsonType::Object, Value::Object(_)) => Some(value.clone()),
        _ => None,
    }
}

/// In a list of strings anything is taken as text, and `{question, answer}` as its answer.
fn convert_item(item: &Value, wanted: JsonType) -> Option<Value> {
    if wanted == JsonType::String {
        return Some(as_text(item.get("answer").unwrap_or(item)).into());
    }
    convert(item, wanted)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_is_converted_only_where_its_meaning_is_plain() {
        for (wanted, given, expected) in [
            (JsonType::String, json!(3), Some(json!("3"))),
            (JsonType::String, json!(["a"]), None),
            (JsonType::Boolean, json!(" True"), Some(json!(true))),
            (JsonType::Boolean, json!("yes"), None),
            (JsonType::Integer, json!("50"), Some(json!(50))),
            (JsonType::Integer, json!(2.0), Some(json!(2))),
            (JsonType::Integer, json!(2.5), None),
            (JsonType::Integer, json!(-1), None),
            (JsonType::Number, json!("0.4"), Some(json!(0.4))),
            (JsonType::Array, json!("[1]"), Some(json!([1]))),
            (JsonType::Object, json!("a sentence"), None),
        ] {
            assert_eq!(convert(&given, wanted), expected, "{given} as {wanted:?}");
        }
    }
}
