//! What Reflect may propose. It can only add to a Seed's demands: no reply can express a removal.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::seed::{Criterion, Field, Seed};

/// How many criteria, and how many fields, a whole lineage may gain. The limit keeps prompts from
/// growing, and the first Seed from being buried.
const MOST_ADDED: usize = 8;
const MOST_SHARPENED_BYTES: usize = 600;
const LONGEST_TEXT: usize = 400;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reflection {
    pub ontology: Vec<Mutation>,
    pub sharpen: Vec<Sharpening>,
    pub add: Vec<String>,
    pub loosen: Vec<Loosening>,
    pub advice: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mutation {
    pub action: Change,
    pub name: String,
    #[serde(default, rename = "type")]
    pub kind: Option<String>,
    #[serde(default)]
    pub description: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Add,
    Modify,
    Remove,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sharpening {
    pub criterion: usize,
    pub sentence: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Loosening {
    /// Such as "criterion 2" or "constraint 1".
    pub what: String,
    pub why: String,
}

impl Reflection {
    /// The child of `parent`, or `parent` itself if nothing changes. An ontology that has converged
    /// stays as it is. Growth is measured against `first`, the Seed that the lineage began with.
    pub fn apply(&self, first: &Seed, parent: &Seed, has_converged: bool) -> Result<Seed, String> {
        let mut child = parent.clone();
        if !has_converged {
            for mutation in &self.ontology {
                mutation.apply(&mut child.ontology_schema.fields)?;
            }
        }
        for sharpening in &self.sharpen {
            sharpening.apply(first, parent, &mut child)?;
        }
        for text in &self.add {
            let text = parent.without_secrets(validate_text(text)?);
            if !child.criteria().any(|(_, known)| known.description.starts_with(&text)) {
                child.acceptance_criteria.push(Criterion::new(text));
            }
        }

        let most_criteria = first.acceptance_criteria.len() + MOST_ADDED;
        let most_fields = first.ontology_schema.fields.len() + MOST_ADDED;
        if child.acceptance_criteria.len() > most_criteria
            || child.ontology_schema.fields.len() > most_fields
        {
            return Err(format!(
                "a lineage may gain at most {MOST_ADDED} criteria and {MOST_ADDED} fields"
            ));
        }
        Ok(if child == *parent { child } else { child.child_of(parent, "reflection") })
    }
}

impl Sharpening {
    /// Adds the sentence to its criterion in `child`, unless the criterion has it already.
    fn apply(&self, first: &Seed, parent: &Seed, child: &mut Seed) -> Result<(), String> {
        let number = self.criterion;
        let index = number.wrapping_sub(1);
        let Some(criterion) = child.acceptance_criteria.get_mut(index) else {
            return Err(format!("there is no criterion {number}"));
        };
        let sentence = parent.without_secrets(validate_text(&self.sentence)?);
        if criterion.description.contains(&sentence) {
            return Ok(());
        }

        let original = first.acceptance_criteria.get(index);
        let original_length = original.map_or(0, |original| original.description.len());
        if criterion.description.len() > original_length + MOST_SHARPENED_BYTES {
            return Err(format!("criterion {number} cannot be sharpened any further"));
        }
        criterion.description.extend(["\n", &sentence]);
        Ok(())
    }
}

impl Mutation {
    fn apply(&self, fields: &mut Vec<Field>) -> Result<(), String> {
        let name = validate_text(&self.name)?;
        let at = match (self.action, fields.iter().position(|field| field.name == name)) {
            (Change::Add, Some(_)) => return Err(format!("the field `{name}` exists already")),
            (Change::Add, None) => {
                fields.push(Field {
                    name: name.into(),
                    kind: "string".into(),
                    description: String::new(),
                    required: true,
                });
                fields.len() - 1
            }
            (Change::Modify | Change::Remove, None) => {
                return Err(format!("the ontology has no field `{name}`"));
            }
            (Change::Remove, Some(at)) => {
                fields.remove(at);
                return Ok(());
            }
            (Change::Modify, Some(at)) => at,
        };
        let Field { kind, description, .. } = &mut fields[at];
        for (part, new) in [(kind, &self.kind), (description, &self.description)] {
            if let Some(new) = new.as_ref().filter(|new| !new.trim().is_empty()) {
                validate_text(new)?.clone_into(part);
            }
        }
        Ok(())
    }
}

/// The text without the space around it, if it is neither empty nor too long.
fn validate_text(text: &str) -> Result<&str, String> {
    let text = text.trim();
    if (1..=LONGEST_TEXT).contains(&text.chars().count()) {
        Ok(text)
    } else {
        Err(format!("each text must have from 1 to {LONGEST_TEXT} characters"))
    }
}
