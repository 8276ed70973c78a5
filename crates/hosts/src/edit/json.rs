//! JSON, with its comments and layout kept.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;

/// The parser is made strict, since a file that no host would read is not ours to guess at.
fn tree(file: &str) -> Result<CstRootNode, String> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    CstRootNode::parse(file, &options).map_err(|error| error.to_string())
}

pub(super) fn parse(file: &str) -> Result<Value, String> {
    Ok(tree(file)?.to_serde_value().unwrap_or_default())
}

/// The file with the entry at `keys` set or removed.
pub(super) fn edit(file: &str, keys: &[String], content: Option<&Value>) -> Option<String> {
    let root = tree(file).ok()?;
    let (name, parents) = keys.split_last()?;
    let parent = parents
        .iter()
        .fold(root.object_value_or_set(), |object, key| object.object_value_or_set(key));
    match (parent.get(name), content) {
        (Some(entry), Some(content)) => entry.set_value(input(content)),
        (Some(entry), None) => entry.remove(),
        (None, Some(content)) => {
            parent.append(name, input(content));
        }
        (None, None) => return Some(file.into()),
    }
    Some(root.to_string())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}
