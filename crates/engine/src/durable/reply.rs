//! A model's reply. One Rust type gives it both its schema and its parser.

use ouroboros_core::text;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The fields in `left_out` are not asked for, so each must have a default.
pub(super) fn schema<T: JsonSchema>(left_out: &[&str]) -> Value {
    let mut settings = SchemaSettings::default();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    settings.transforms.push(Box::new(schemars::transform::RecursiveTransform(
        |schema: &mut schemars::Schema| {
            for noise in ["title", "format", "default"] {
                schema.remove(noise);
            }
        },
    )));
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    if let Some(fields) = schema["properties"].as_object_mut() {
        fields.retain(|name, _| !left_out.contains(&name.as_str()));
    }
    schema
}

/// Models put JSON in code fences, after prose, and after drafts of itself. The last usable one
/// stands.
pub(super) fn parse<T: DeserializeOwned>(
    reply: &str,
    validate: &impl Fn(&T) -> Result<(), String>,
) -> Result<(Value, T), String> {
    let mut objects = Vec::new();
    let mut rest = reply;
    let mut broken = None;
    for _ in 0..100 {
        let Some(start) = rest.find('{') else { break };
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        match values.next() {
            Some(Ok(object)) => {
                objects.push(object);
                rest = &rest[start + values.byte_offset()..];
            }
            other => {
                let looks_like_json = rest[start + 1..].trim_start().starts_with('"');
                broken = broken.or(other.and_then(Result::err).filter(|_| looks_like_json));
                rest = &rest[start + 1..];
            }
        }
    }
    let mut faults = Vec::new();
    for object in objects.into_iter().rev() {
        match serde_path_to_error::deserialize(&object) {
            Ok(parsed) => return validate(&parsed).map(|()| (object, parsed)),
            Err(error) => faults.push(error.to_string()),
        }
    }
    let broken = broken.map(|error| format!("it is not valid JSON: {error}"));
    let prose = || format!("it holds no JSON object: \"{}\"", text::headline(reply, 120));
    Err(broken.or(faults.into_iter().next()).unwrap_or_else(prose))
}

/// The schema of a score. Servers that ignore a number's bounds still keep to a list of values.
pub(crate) fn tenths(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({
        "type": "number",
        "enum": [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1],
    })
}

/// A score on another scale must not be mistaken for a high one.
pub(crate) fn fraction(name: &str, value: f64) -> Result<(), String> {
    if (0.0..=1.0).contains(&value) {
        Ok(())
    } else {
        Err(format!("`{name}` must be from 0 to 1, but is {value}"))
    }
}

/// Each of `wanted` must be in `given` once, and nothing else.
pub(crate) fn each_once(
    wanted: &[usize],
    given: impl Iterator<Item = usize>,
) -> Result<(), String> {
    let (mut wanted, mut given) = (wanted.to_vec(), given.collect::<Vec<_>>());
    wanted.sort_unstable();
    given.sort_unstable();
    if wanted == given {
        Ok(())
    } else {
        Err(format!("it must cover the criteria {wanted:?}, but covers {given:?}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(serde::Deserialize)]
    struct Scored {
        score: f64,
    }

    #[test]
    fn a_reply_is_found_or_its_fault_is_named() {
        for (reply, expected) in [
            (r#"{"score": 0.5}"#, "0.5"),
            ("Use {braces}.\n```json\n{\"score\": 0.5}\n```\nDone {}", "0.5"),
            (r#"<think>{"score": 1}</think> {"score": 0.5}"#, "0.5"),
            (r#"{"score": 85}"#, "from 0 to 1"),
            (r#"{"score": "high"}"#, "score: invalid type"),
            (r#"{"score": 0.5, "why": "cut o"#, "not valid JSON"),
            ("API Error: overloaded", "no JSON object: \"API Error: overloaded\""),
        ] {
            let parsed = parse(reply, &|scored: &Scored| fraction("score", scored.score));
            let said = parsed.map_or_else(|fault| fault, |(_, scored)| scored.score.to_string());
            assert!(said.contains(expected), "{reply}: {said}");
        }
    }
}
