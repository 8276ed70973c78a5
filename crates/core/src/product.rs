//! The PM Seed: a product's requirements, before any engineering.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) const SUCCESS_CRITERIA: &str = "Success Criteria";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Product {
    pub pm_id: String,
    pub product_name: String,
    pub goal: String,
    pub interview_id: String,
    pub codebase_context: String,
    pub created_at: String,
    pub user_stories: Vec<Story>,
    pub constraints: Vec<String>,
    pub success_criteria: Vec<String>,
    pub decide_later_items: Vec<String>,
    pub deferred_items: Vec<String>,
    pub assumptions: Vec<String>,
    pub brownfield_repos: Vec<serde_json::Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Story {
    pub persona: String,
    pub action: String,
    pub benefit: String,
}

/// A [`Product`], and the files that it was written to.
#[derive(Debug, Serialize, Deserialize)]
pub struct WrittenProduct {
    pub pm_seed: Product,
    pub pm_seed_path: PathBuf,
    pub prd_path: PathBuf,
}

impl Product {
    /// The PM Seed that `text` is, if it is one.
    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_str::<Self>(text).ok().filter(|product| !product.pm_id.is_empty())
    }

    /// Each heading that has something under it.
    pub fn sections(&self) -> Vec<(&'static str, Vec<String>)> {
        let story =
            |story: &Story| format!("{}: {} → {}", story.persona, story.action, story.benefit);
        let mut sections = vec![
            ("User Stories", self.user_stories.iter().map(story).collect()),
            (SUCCESS_CRITERIA, self.success_criteria.clone()),
            ("Constraints", self.constraints.clone()),
            ("Deferred Items", self.deferred_items.clone()),
            ("Open Questions", self.decide_later_items.clone()),
            ("Assumptions", self.assumptions.clone()),
        ];
        sections.retain(|(_, items)| !items.is_empty());
        sections
    }

    /// The requirements document.
    pub fn to_markdown(&self) -> String {
        let mut document = format!("# {}\n\n{}\n", self.product_name, self.goal);
        for (heading, items) in self.sections() {
            document.extend(["\n## ", heading, "\n\n"]);
            for item in items {
                document.extend(["- ", &item.replace('\n', "\n  "), "\n"]);
            }
        }
        document
    }
}
