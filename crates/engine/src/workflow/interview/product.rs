//! From the answers of a product interview to its requirements.

use jiff::Timestamp;
use ouroboros_core::product::{Product, Story, WrittenProduct};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Interview, round};
use crate::Result;
use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::names::{PRODUCT_PREFIX, new_id};
use crate::prompts::Prompt;
use crate::workflow::seeds::write_once;

#[derive(Deserialize, JsonSchema)]
struct Draft {
    #[schemars(length(min = 1, max = 80))]
    product_name: String,
    #[schemars(length(min = 1, max = 600))]
    goal: String,
    #[schemars(length(min = 1, max = 15))]
    user_stories: Vec<Story>,
    #[schemars(length(max = 10))]
    success_criteria: Vec<String>,
    #[serde(default)]
    constraints: Vec<String>,
    #[serde(default)]
    deferred: Vec<String>,
    #[serde(default)]
    assumptions: Vec<String>,
}

impl Interview<'_> {
    /// Writes the PM Seed of the answers so far, and its requirements document.
    pub async fn write_product(&mut self, force: bool) -> Result<WrittenProduct> {
        self.closing_round(force).await?;
        let (engine, transcript) = (self.session.engine, &self.transcript);
        let key = keys::written_product(transcript.turns, transcript.goal.as_deref());
        let product = self.session.step(&key, async {
            let input = round::transcript_for_prompt(transcript, usize::MAX);
            let call = ModelCall::new(keys::reply_for(&key), Prompt::ProductWriter, input);
            let validate = |draft: &Draft| {
                let is_empty = draft.goal.trim().is_empty() || draft.user_stories.is_empty();
                if is_empty { Err("it needs a goal and a user story".into()) } else { Ok(()) }
            };
            let draft = self.session.ask(call, validate).await?;
            let ledger = transcript.ledger();
            let guesses = ledger.guesses().map(|guess| format!("{}: {}", guess.key, guess.value));
            let defaults = engine.registry().list()?.into_iter().filter(|known| known.is_default);
            let findings: Vec<_> = transcript.facts().map(|fact| &*fact.finding).collect();
            Ok(Product {
                pm_id: new_id(PRODUCT_PREFIX, 12),
                product_name: draft.product_name,
                goal: transcript.goal.clone().unwrap_or(draft.goal),
                interview_id: self.id().to_string(),
                codebase_context: findings.join("\n"),
                created_at: Timestamp::now().to_string(),
                user_stories: draft.user_stories,
                constraints: draft.constraints,
                success_criteria: draft.success_criteria,
                decide_later_items: transcript.deferred().into_iter().map(String::from).collect(),
                deferred_items: draft.deferred,
                assumptions: draft.assumptions.into_iter().chain(guesses).collect(),
                brownfield_repos: defaults.map(|known| json!(known)).collect(),
            })
        });
        let pm_seed = self.session.conclude(product.await)?;
        let [pm_seed_path, prd_path] =
            ["json", "md"].map(|kind| engine.seeds().path_of(&pm_seed.pm_id).with_extension(kind));
        write_once(&pm_seed_path, &format!("{:#}\n", json!(pm_seed)))?;
        write_once(&prd_path, &pm_seed.to_markdown())?;
        Ok(WrittenProduct { pm_seed, pm_seed_path, prd_path })
    }
}
