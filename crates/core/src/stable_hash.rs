//! Hashes that a later version computes alike, although its types have more fields.
//!
//! A check's result is recorded under the hash of the check, and a run pins its Seed and its
//! contract by theirs. If a new field changed those, a resume would pay for every check again,
//! and call the Seed another one. So a field counts only if the first release had it, or if it
//! holds something.

use serde::Serialize;
use serde_json::Value;

/// The JSON of `value`, without the empty fields whose names `always_counts` does not know.
pub(crate) fn hashed_form(value: &impl Serialize, always_counts: &dyn Fn(&str) -> bool) -> Value {
    let mut json = serde_json::json!(value);
    remove_new_empty_fields(&mut json, always_counts);
    json
}

fn remove_new_empty_fields(json: &mut Value, always_counts: &dyn Fn(&str) -> bool) {
    match json {
        Value::Object(fields) => {
            for field in fields.values_mut() {
                remove_new_empty_fields(field, always_counts);
            }
            fields.retain(|name, field| always_counts(name) || !is_empty(field));
        }
        Value::Array(items) => {
            for item in items {
                remove_new_empty_fields(item, always_counts);
            }
        }
        _ => {}
    }
}

/// Whether it is what `Default` gives a field of its type.
fn is_empty(json: &Value) -> bool {
    match json {
        Value::Null => true,
        Value::Bool(is_set) => !is_set,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_new_field_counts_only_once_it_holds_something() {
        let form = |json: Value| hashed_form(&json, &|name| name == "old").to_string();
        let released = json!({"old": [{"old": null}]}).to_string();
        for empty in [json!(null), json!(false), json!(0), json!(""), json!([]), json!({"a": 0})] {
            assert_eq!(form(json!({"new": empty, "old": [{"old": null, "new": empty}]})), released);
        }
        for set in [json!(true), json!(1), json!("a"), json!([0])] {
            assert_ne!(form(json!({"old": [{"old": null, "new": set}]})), released);
        }
    }
}
