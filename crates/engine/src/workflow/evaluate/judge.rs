//! Stage 2: the judge reads the diff, and its quotes are looked up.

use std::path::Path;

use ouroboros_core::judgement::{Judgement, Met, Quote};
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_core::verdict::Evaluation;

use super::material::ReviewMaterial;
use crate::durable::keys;
use crate::durable::reply::{each_once, fraction};
use crate::prompts::Prompt;
use crate::workflow::context::RunContext;
use crate::{Error, Result};

/// How many criteria the judge is given at a time.
const BATCH: usize = 20;
/// Anything shorter is found in every file.
const SHORTEST_QUOTE: usize = 4;

/// Asks once for each part of the diff and each batch of criteria.
pub(super) async fn judge(
    run: &RunContext<'_>,
    evaluation_number: usize,
    material: &ReviewMaterial<'_>,
    evaluation: &Evaluation,
) -> Result<Judgement> {
    run.engine().say("Stage 2: asking the judge");
    let parts = material.part_count();
    let mut judgements = Vec::new();
    for part in 1..=parts {
        for batch in evaluation.criteria.chunks(BATCH) {
            let numbers: Vec<_> = batch.iter().map(|criterion| criterion.number).collect();
            let key = keys::judgement(evaluation_number, part, &numbers).with_input(&(
                &evaluation.candidate,
                parts,
                &numbers,
            ));
            let call = material
                .call(key, Prompt::Judge, material.page(part, batch))
                .without_fields(fields_without_meaning(run.seed()));
            let constraints = run.seed().constraints.len();
            let validate =
                |judgement: &Judgement| validate(judgement, &numbers, constraints, parts);

            let mut judgement = run.session.ask(call, validate).await?;
            remove_false_quotes(run, evaluation, &mut judgement)?;
            judgements.push(judgement);
        }
    }
    Judgement::of_parts(judgements)
        .ok_or_else(|| Error::input("there is no criterion to judge", "Pass a Seed."))
}

/// A judge that is asked about constraints or concepts where there are none would make some up.
fn fields_without_meaning(seed: &Seed) -> Vec<&'static str> {
    let mut fields = Vec::new();
    if seed.constraints.is_empty() {
        fields.push("broken_constraints");
    }
    if seed.ontology_schema.fields.is_empty() {
        fields.extend(["missing_concepts", "ontology_changed"]);
    }
    fields
}

fn validate(
    judgement: &Judgement,
    criteria: &[usize],
    constraints: usize,
    parts: usize,
) -> Result<(), String> {
    each_once(criteria, judgement.criteria.iter().map(|opinion| opinion.number))?;
    fraction("score", judgement.score)?;
    fraction("goal_alignment", judgement.goal_alignment)?;
    fraction("uncertainty", judgement.uncertainty)?;
    for breach in &judgement.broken_constraints {
        if !(1..=constraints).contains(&breach.number) {
            return Err(format!("there is no constraint {}", breach.number));
        }
    }
    let abstains = judgement.criteria.iter().any(|opinion| opinion.finding == Met::NotInThisPart);
    if parts == 1 && abstains {
        return Err("the diff is whole, so each finding must be `met` or `not_met`".into());
    }
    Ok(())
}

fn remove_false_quotes(
    run: &RunContext<'_>,
    evaluation: &Evaluation,
    judgement: &mut Judgement,
) -> Result<()> {
    for quotes in judgement.quotes_mut() {
        for quote in std::mem::take(quotes) {
            if is_in_files(run, evaluation, &quote)? {
                quotes.push(quote);
            }
        }
    }
    Ok(())
}

/// Whether the quoted text is in the candidate's file, or was in that file before it was changed.
fn is_in_files(run: &RunContext<'_>, evaluation: &Evaluation, quote: &Quote) -> Result<bool> {
    let wanted = text::squeeze(&quote.text);
    if wanted.chars().count() < SHORTEST_QUOTE {
        return Ok(false);
    }
    // The diff names a file from the repository's root, and a host's tools often by its whole path.
    let (root, prefix) = (run.repository().root(), run.repository().prefix());
    let path = Path::new(&quote.path).strip_prefix(root).ok().and_then(Path::to_str);
    let path = path.unwrap_or(&quote.path).trim_start_matches(prefix);
    let is_in = |commit| -> Result<bool> {
        Ok(text::squeeze(&run.files(commit)?.text(path)?).contains(&wanted))
    };
    let was_changed = evaluation.changed_files.contains(&format!("{prefix}{path}"));
    Ok(is_in(&evaluation.candidate)? || was_changed && is_in(&evaluation.base)?)
}
