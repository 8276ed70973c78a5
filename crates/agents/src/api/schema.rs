//! A reply's schema in the part of JSON Schema that providers enforce.

use serde_json::{Map, Value};

/// Anthropic answers each of these with an error. The instructions still have them.
const BOUNDS: [&str; 8] = [
    "minimum",
    "maximum",
    "minItems",
    "maxItems",
    "minLength",
    "maxLength",
    "uniqueItems",
    "pattern",
];

/// Whether the model's provider enforces bounds on numbers, lists and texts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bounds {
    Kept,
    Removed,
}

/// Every object is closed and has all of its fields, and `oneOf` becomes `anyOf`.
///
/// OpenAI takes no optional field at all, and Anthropic no more than 24.
pub(super) fn strict(schema: &Value, bounds: Bounds) -> Value {
    let Some(keywords) = schema.as_object() else { return schema.clone() };
    let mut result = Map::new();
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            (bound, _) if bounds == Bounds::Removed && BOUNDS.contains(&bound) => {}
            ("required" | "additionalProperties", _) => {}
            ("properties", Value::Object(fields)) => {
                let each = fields.iter().map(|(name, field)| (name.clone(), strict(field, bounds)));
                result.insert("properties".into(), each.collect());
                result.insert("required".into(), fields.keys().cloned().collect());
                result.insert("additionalProperties".into(), false.into());
            }
            ("oneOf" | "anyOf", Value::Array(choices)) => {
                let each = choices.iter().map(|choice| strict(choice, bounds));
                result.insert("anyOf".into(), each.collect());
            }
            ("items", items) => {
                result.insert("items".into(), strict(items, bounds));
            }
            _ => {
                result.insert(keyword.clone(), value.clone());
            }
        }
    }
    result.into()
}
