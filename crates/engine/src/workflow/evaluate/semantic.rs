//! Stage 2: the judge.

use ouroboros_core::judgement::{Judgement, Met, Quote};
use ouroboros_core::text;
use ouroboros_core::verdict::Evaluation;
use ouroboros_workspace::TreeFiles;

use super::material::ReviewMaterial;
use crate::durable::keys;
use crate::durable::model::{ModelCall, each_once, fraction};
use crate::prompts::Prompt;
use crate::workflow::run::Run;
use crate::{Error, Result};

const BATCH: usize = 20;
/// Anything shorter is found in every file.
const SHORTEST_QUOTE: usize = 4;

impl Run<'_> {
    pub(super) async fn judge(
        &self,
        number: usize,
        material: &ReviewMaterial,
        evaluation: &Evaluation,
    ) -> Result<Judgement> {
        self.engine().say("Stage 2: asking the judge");
        let mut judgements = Vec::new();
        for part in 0..material.parts.len() {
            for batch in material.criteria.chunks(BATCH) {
                let numbers: Vec<_> = batch.iter().map(|criterion| criterion.number).collect();
                let key = keys::judgement(number, part + 1, &numbers);

                let ask = ModelCall::new(key, Prompt::Judge, material.page(part, batch));
                let validate = |judgement: &Judgement| {
                    self.validate(judgement, &numbers, material.parts.len())
                };
                judgements.push(self.session.ask(ask, validate).await?);
            }
        }
        let merged = judgements.into_iter().reduce(Judgement::merge);
        let mut judgement =
            merged.ok_or_else(|| Error::input("there is no criterion to judge", "Pass a Seed."))?;
        let candidate = self.runner.config().tree(&evaluation.candidate)?;
        for opinion in &mut judgement.criteria {
            for quote in std::mem::take(&mut opinion.quotes) {
                if self.is_found(&candidate, &quote, evaluation)? {
                    opinion.quotes.push(quote);
                }
            }
        }
        Ok(judgement)
    }

    fn validate(
        &self,
        judgement: &Judgement,
        numbers: &[usize],
        parts: usize,
    ) -> Result<(), String> {
        each_once(numbers, judgement.criteria.iter().map(|opinion| opinion.number))?;
        fraction("score", judgement.score)?;
        fraction("goal_alignment", judgement.goal_alignment)?;
        fraction("uncertainty", judgement.uncertainty)?;
        let constraints = 1..=self.seed().constraints.len();
        if let Some(breach) =
            judgement.broken_constraints.iter().find(|breach| !constraints.contains(&breach.number))
        {
            return Err(format!("there is no constraint {}", breach.number));
        }
        if parts == 1
            && judgement.criteria.iter().any(|opinion| opinion.finding == Met::NotInThisPart)
        {
            return Err("the diff is whole, so each finding must be `met` or `not_met`".into());
        }
        Ok(())
    }

    /// Whether the quoted text is in the candidate's file, or is among the lines that were removed from it.
    fn is_found(
        &self,
        candidate: &TreeFiles<'_>,
        quote: &Quote,
        evaluation: &Evaluation,
    ) -> Result<bool> {
        let wanted = text::squeeze(&quote.text);
        let path = quote.path.trim_start_matches(self.repository().prefix());
        if wanted.chars().count() < SHORTEST_QUOTE {
            return Ok(false);
        }
        let was_changed = evaluation.changed_files.contains(&quote.path);
        Ok(text::squeeze(&candidate.text(path)?).contains(&wanted)
            || was_changed && text::squeeze(&self.base_files()?.text(path)?).contains(&wanted))
    }
}
