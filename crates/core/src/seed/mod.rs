//! The Seed: the specification that a run pins by hash.

mod amendment;
mod diff;
mod grade;
mod read;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub use self::amendment::Amendment;
pub use self::diff::Difference;
pub use self::grade::{Finding, Grade, cannot_fail, review};
pub use self::read::{MAX_BYTES, artifact_fault};
use crate::stable_hash::hashed_form;
use crate::text;

/// The fields that count in a Seed's hash even when they are empty. This list never grows.
const RELEASED_FIELDS: &str = "goal task_type brownfield_context constraints acceptance_criteria \
    ontology_schema evaluation_principles exit_conditions metadata id description \
    semantic_ac_key verify_command output_assertion verify_exemption_reason depends_on name fields \
    type required weight criteria seed_id ambiguity_score gate_forced interview_id parent_seed_id";

const PARENT_RUN: &str = "parent_run_id";

/// Keys that are kept as written but that no rule reads.
pub type Kept = Map<String, Value>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Seed {
    pub goal: String,
    pub task_type: String,
    pub brownfield_context: Kept,
    pub constraints: Vec<String>,
    pub acceptance_criteria: Vec<Criterion>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<String>,
    pub ontology_schema: Ontology,
    pub evaluation_principles: Vec<Principle>,
    pub exit_conditions: Vec<ExitCondition>,
    pub metadata: Metadata,
    #[serde(flatten)]
    pub kept: Kept,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Criterion {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub description: String,
    pub semantic_ac_key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify_command: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub expected_artifacts: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_assertion: Option<String>,
    /// Why no command can decide this criterion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verify_exemption_reason: Option<String>,
    /// Criterion numbers, from 1. Empty means independent; absent leaves it to the plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depends_on: Option<Vec<usize>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub preserves: bool,
    /// Existing tests that this criterion makes obsolete, as paths or globs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub may_change: Vec<String>,
    #[serde(flatten)]
    pub kept: Kept,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ontology {
    pub name: String,
    pub description: String,
    pub fields: Vec<Field>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub description: String,
    pub required: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Principle {
    pub name: String,
    pub description: String,
    pub weight: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ExitCondition {
    pub name: String,
    pub description: String,
    pub criteria: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ambiguity_score: Option<f64>,
    /// The Seed was written although the interview had not reached the ambiguity gate.
    pub gate_forced: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interview_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_seed_id: Option<String>,
    #[serde(flatten)]
    pub kept: Kept,
}

impl Seed {
    /// Identifies the content: layout, comments and encoding do not change it.
    pub fn hash(&self) -> String {
        // The user's own keys have always counted, whatever they hold.
        let of_criteria = self.acceptance_criteria.iter().map(|criterion| &criterion.kept);
        let mut counted: BTreeSet<&str> = RELEASED_FIELDS.split(' ').collect();
        for kept in of_criteria.chain([&self.kept, &self.metadata.kept, &self.brownfield_context]) {
            collect_keys(kept, &mut counted);
        }
        text::sorted_fingerprint(&hashed_form(self, &|name| counted.contains(name)))
    }

    pub fn is_code(&self) -> bool {
        self.task_type == "code"
    }

    /// Each criterion with its number, from 1.
    pub fn criteria(&self) -> impl Iterator<Item = (usize, &Criterion)> {
        (1..).zip(&self.acceptance_criteria)
    }

    pub fn criterion(&self, number: usize) -> &Criterion {
        &self.acceptance_criteria[number - 1]
    }

    /// Its `seed_id`, or for a Seed that has none, one that follows from its content.
    pub fn id(&self) -> String {
        self.metadata.seed_id.clone().unwrap_or_else(|| format!("seed_{}", &self.hash()[..12]))
    }

    /// The sentences listed under a key that is kept, such as `open_questions`.
    pub fn texts(&self, key: &str) -> impl Iterator<Item = &str> {
        self.list(key).filter_map(Value::as_str)
    }

    /// The questions and answers under `requester_answers` or `repo_facts`.
    pub fn answers(&self, key: &str) -> impl Iterator<Item = (&str, &str)> {
        self.list(key).filter_map(|pair| pair["question"].as_str().zip(pair["answer"].as_str()))
    }

    fn list(&self, key: &str) -> impl Iterator<Item = &Value> {
        self.kept.get(key).and_then(Value::as_array).into_iter().flatten()
    }

    /// This Seed as the child of `parent`, under an id that follows from both.
    #[must_use]
    pub fn child_of(mut self, parent: &Self, reason: &str) -> Self {
        self.metadata.parent_seed_id = Some(parent.id());
        self.metadata.kept.insert("amendment_reason".into(), reason.into());
        self.metadata.kept.shift_remove(PARENT_RUN);
        for criterion in &mut self.acceptance_criteria {
            criterion.semantic_ac_key = criterion.semantic_key();
        }
        self.with_own_id()
    }

    /// This child, as one that is to go on from the work of that very `run` of its parent.
    #[must_use]
    pub fn following(mut self, run: &str) -> Self {
        self.metadata.kept.insert(PARENT_RUN.into(), run.into());
        self.with_own_id()
    }

    pub fn parent_run(&self) -> Option<&str> {
        self.metadata.kept.get(PARENT_RUN)?.as_str()
    }

    /// The GitHub issue that the request came from, as `owner/name#12`.
    pub fn issue(&self) -> Option<&str> {
        let issue = self.metadata.kept.get("issue")?.as_str()?;
        crate::regex!(r"^[\w.-]+/[\w.-]+#\d+$").is_match(issue).then_some(issue)
    }

    fn with_own_id(mut self) -> Self {
        self.metadata.seed_id = None;
        self.metadata.seed_id = Some(self.id());
        self
    }

    /// The project folder that the Seed names for itself.
    pub fn project_dir(&self) -> Option<&str> {
        let metadata = &self.metadata.kept;
        [
            metadata.get("project_dir"),
            metadata.get("working_directory"),
            self.brownfield_context.get("target_dir"),
        ]
        .into_iter()
        .find_map(|value| value?.as_str().filter(|path| !path.is_empty()))
    }

    #[expect(clippy::missing_panics_doc, reason = "a Seed holds only JSON values")]
    pub fn to_yaml(&self) -> String {
        serde_saphyr::to_string(self).expect("a Seed that YAML can hold")
    }

    /// This Seed as a worker may know it.
    pub fn public(&self) -> Value {
        fn hide(seed: &Seed, value: &mut Value) {
            match value {
                Value::String(text) => *text = seed.without_secrets(text),
                Value::Array(items) => items.iter_mut().for_each(|item| hide(seed, item)),
                Value::Object(fields) => {
                    // The key is a hash of the command, against which a guess could be tried.
                    fields.retain(|key, _| {
                        !["verify_command", "output_assertion", "semantic_ac_key"]
                            .contains(&key.as_str())
                    });
                    fields.values_mut().for_each(|field| hide(seed, field));
                }
                _ => {}
            }
        }
        let mut public = json!(self);
        hide(self, &mut public);
        public
    }

    /// `text` without the verify commands and expected outputs, which no worker may learn.
    /// What a description itself says is no secret.
    pub fn without_secrets(&self, text: &str) -> String {
        let criteria = &self.acceptance_criteria;
        criteria
            .iter()
            .flat_map(|criterion| [&criterion.verify_command, &criterion.output_assertion])
            .flatten()
            .filter(|secret| text.contains(*secret))
            .filter(|secret| !criteria.iter().any(|c| c.description.contains(*secret)))
            .fold(text.to_owned(), |text, secret| hide_whole(&text, secret))
    }
}

/// Adds the keys of `kept`, at any depth, to `keys`.
fn collect_keys<'a>(kept: &'a Kept, keys: &mut BTreeSet<&'a str>) {
    keys.extend(kept.keys().map(String::as_str));
    let mut pending: Vec<&Value> = kept.values().collect();
    while let Some(value) = pending.pop() {
        match value {
            Value::Object(fields) => collect_keys(fields, keys),
            Value::Array(items) => pending.extend(items),
            _ => {}
        }
    }
}

/// An expected `1` must not be cut out of `10`: that would both garble the text and give it away.
fn hide_whole(text: &str, secret: &str) -> String {
    let mut hidden = String::new();
    let mut from = 0;
    for (at, _) in text.match_indices(secret) {
        let end = at + secret.len();
        let word = char::is_alphanumeric;
        if !(text[..at].ends_with(word) || text[end..].starts_with(word)) {
            hidden.extend([&text[from..at], "[hidden]"]);
            from = end;
        }
    }
    hidden + &text[from..]
}

impl Criterion {
    pub fn new(description: impl Into<String>) -> Self {
        let criterion = Self { description: description.into(), ..Self::default() };
        Self { semantic_ac_key: criterion.semantic_key(), ..criterion }
    }

    /// Something that one can do (`when`), and what one then sees (`then`).
    pub fn example(&self) -> Option<&Value> {
        let is_given =
            |part: &Value| !part.is_null() && part.as_str().is_none_or(|t| !t.trim().is_empty());
        self.kept
            .get("example")
            .filter(|example| is_given(&example["when"]) && is_given(&example["then"]))
    }

    /// Whether it rests on an answer that `auto` gave itself, and on nothing that a person said.
    pub fn is_guessed(&self) -> bool {
        self.kept.get("guessed") == Some(&Value::Bool(true))
    }

    /// The Ledger's entries that it rests on.
    pub fn origins(&self) -> impl Iterator<Item = &str> {
        self.kept
            .get("from")
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
    }

    /// The key by which Python Ouroboros knows this criterion.
    pub fn semantic_key(&self) -> String {
        let identity = json!({
            "description": self.description,
            "expected_artifacts": self.expected_artifacts,
            "output_assertion": self.output_assertion,
            "verify_command": self.verify_command,
        });
        format!("ac_{}", &text::fingerprint(&identity)[..16])
    }
}

#[cfg(test)]
mod tests;
