//! What Reflect may propose. It can only add to a Seed's demands: no reply can express a removal.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::seed::{Criterion, Field, Seed};

/// Over a whole lineage, so that prompts stop growing and the first Seed stays the point.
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
    /// The child of `parent`, or `parent` itself if nothing changes. An ontology that has converged stays.
    pub fn apply(&self, first: &Seed, parent: &Seed, has_converged: bool) -> Result<Seed, String> {
        let mut child = parent.clone();
        for mutation in self.ontology.iter().filter(|_| !has_converged) {
            mutation.apply(&mut child.ontology_schema.fields)?;
        }
        for Sharpening { criterion: number, sentence } in &self.sharpen {
            let criterion = child.acceptance_criteria.get_mut(number.wrapping_sub(1));
            let description =
                &mut criterion.ok_or(format!("there is no criterion {number}"))?.description;
            let own = first.acceptance_criteria.get(number - 1).map_or(0, |c| c.description.len());
            let sentence = parent.without_secrets(short(sentence)?);
            if !description.contains(&sentence) {
                if description.len() > own + MOST_SHARPENED_BYTES {
                    return Err(format!("criterion {number} cannot be sharpened any further"));
                }
                description.extend(["\n", &sentence]);
            }
        }
        for text in &self.add {
            let text = parent.without_secrets(short(text)?);
            if !child.criteria().any(|(_, known)| known.description.starts_with(&text)) {
                child.acceptance_criteria.push(Criterion::new(text));
            }
        }
        let sizes =
            |seed: &Seed| [seed.acceptance_criteria.len(), seed.ontology_schema.fields.len()];
        if sizes(&child).into_iter().zip(sizes(first)).any(|(now, then)| now > then + MOST_ADDED) {
            return Err(format!(
                "a lineage may gain at most {MOST_ADDED} criteria and {MOST_ADDED} fields"
            ));
        }
        Ok(if child == *parent { child } else { child.child_of(parent, "reflection") })
    }
}

impl Mutation {
    fn apply(&self, fields: &mut Vec<Field>) -> Result<(), String> {
        let name = short(&self.name)?;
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
            (_, None) => return Err(format!("the ontology has no field `{name}`")),
            (Change::Remove, Some(at)) => {
                fields.remove(at);
                return Ok(());
            }
            (Change::Modify, Some(at)) => at,
        };
        let Field { kind, description, .. } = &mut fields[at];
        for (part, new) in [(kind, &self.kind), (description, &self.description)] {
            if let Some(new) = new.as_ref().filter(|new| !new.trim().is_empty()) {
                short(new)?.clone_into(part);
            }
        }
        Ok(())
    }
}

fn short(text: &str) -> Result<&str, String> {
    let is_fit = (1..=LONGEST_TEXT).contains(&text.trim().chars().count());
    is_fit
        .then(|| text.trim())
        .ok_or(format!("each text must have from 1 to {LONGEST_TEXT} characters"))
}
