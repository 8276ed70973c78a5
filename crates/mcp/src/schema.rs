//! A tool's parameters, read from the JSON schema of their Rust type.
//!
//! Every conversation pays for the list of tools, so only a parameter's type and description are
//! kept. Formats, bounds, defaults and `null` as a second type are left out.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) json_type: JsonType,
    /// The type of an array's items. Some models' APIs refuse an array without one.
    pub(crate) item_type: Option<JsonType>,
    pub(crate) description: Option<String>,
    pub(crate) is_required: bool,
    /// A field with `#[schemars(extend("listed" = false))]` is understood, and not advertised.
    pub(crate) is_listed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum JsonType {
    String,
    Integer,
    Number,
    Boolean,
    Array,
    Object,
}

/// A parameter for each field of `T`, in their order.
pub(crate) fn parameters_of<T: JsonSchema>() -> Vec<Parameter> {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);

    let properties = schema["properties"].as_object().into_iter().flatten();
    properties
        .map(|(name, property)| Parameter {
            name: name.clone(),
            json_type: type_of(property),
            item_type: property.get("items").map(type_of),
            description: property["description"].as_str().map(String::from),
            is_required: required.iter().any(|other| other == name),
            is_listed: property["listed"] != false,
        })
        .collect()
}

/// The `inputSchema` of a tool with these parameters.
pub(crate) fn input_schema(parameters: &[Parameter]) -> Value {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for parameter in parameters.iter().filter(|parameter| parameter.is_listed) {
        let mut property = json!({"type": parameter.json_type});
        if let Some(item_type) = parameter.item_type {
            property["items"] = json!({"type": item_type});
        }
        if let Some(description) = &parameter.description {
            property["description"] = description.as_str().into();
        }
        properties.insert(parameter.name.clone(), property);
        if parameter.is_required {
            required.push(&parameter.name);
        }
    }
    json!({"type": "object", "properties": properties, "required": required})
}

/// An optional value's schema names its own type first, and `null` second.
fn type_of(schema: &Value) -> JsonType {
    let name = schema["type"].get(0).unwrap_or(&schema["type"]);
    JsonType::deserialize(name).expect("a parameter's Rust type has one JSON type")
}
