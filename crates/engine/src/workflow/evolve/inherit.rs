//! What a generation takes from those before it.

use ouroboros_core::evolution::{InheritedWork, Lineage};
use ouroboros_core::id::CommitId;
use ouroboros_core::judgement::{Met, Opinion, PASS};
use ouroboros_core::mechanical::Standing;
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_core::verdict::Evaluation;

use crate::Result;
use crate::durable::session::Session;
use crate::workflow::run::EvaluatedWork;

const LONGEST_NOTE: usize = 600;

/// The checks of the latest generation, since they only ever grow, and the work of the best.
pub(super) fn from_lineage(
    session: &Session<'_>,
    lineage: &Lineage,
    seed: &Seed,
    base: &CommitId,
) -> Result<InheritedWork> {
    let mut inherited = InheritedWork::new(seed, base);
    inherited.used_personas = lineage.used_personas();
    let latest = lineage.chain().into_iter().rfind(|generation| generation.verdict.is_some());
    let (Some(latest), Some(best)) = (latest, lineage.best()) else { return Ok(inherited) };

    let history = session.generation(latest.number).history()?;
    if let (Some(latest), Some(contract)) = (EvaluatedWork::of(&history), history.contract()) {
        inherited.keep_checks(seed, &latest.start.seed, &contract, true);
        inherited.revealed.clone_from(&latest.candidate.revealed);
    }

    let history = session.generation(best.number).history()?;
    if let Some(EvaluatedWork { start, candidate, evaluation, .. }) = EvaluatedWork::of(&history) {
        inherited.commit.clone_from(&candidate.commit);
        inherited.keep_work(seed, &start.seed, evaluation, &candidate.contributions);
        inherited.notes = notes(seed, evaluation);
    }
    Ok(inherited)
}

/// The objections that a criterion's own checks will not show again, each with its criterion if it
/// has one. They are for workers, and so hold no secret of the Seed.
pub(super) fn notes(seed: &Seed, evaluation: &Evaluation) -> Vec<(Option<usize>, String)> {
    let mut notes = Vec::new();
    let mut add = |criterion, note: String| {
        notes.push((criterion, seed.without_secrets(&text::headline(&note, LONGEST_NOTE))));
    };

    for check in evaluation.mechanical.iter().filter(|check| check.standing == Standing::Failed) {
        let (kind, reason) = (check.kind.name(), &check.reason);
        add(None, format!("The project's {kind} check does not pass: {reason}"));
    }
    if let Some(judgement) = evaluation.semantic.done() {
        let unmet = judgement.criteria.iter().filter(|opinion| opinion.finding == Met::NotMet);
        for Opinion { number, reason, .. } in unmet.clone() {
            add(Some(*number), format!("A reviewer finds criterion {number} unmet: {reason}"));
        }
        // A low score has no reason of its own. If nothing else explains it, the remarks may.
        let is_explained =
            unmet.count() + judgement.broken_constraints.len() + judgement.damage.len() > 0;
        if judgement.score < PASS && !is_explained {
            for Opinion { number, reason, .. } in &judgement.criteria {
                let note = format!(
                    "A reviewer has no objection to criterion {number}, but would send the work \
                     as a whole back. They remark: {reason}"
                );
                add(Some(*number), note);
            }
        }
        for damage in &judgement.damage {
            add(None, format!("A reviewer finds that the work broke something: {}", damage.reason));
        }
        for breach in &judgement.broken_constraints {
            add(None, format!("Constraint {} is broken: {}", breach.number, breach.reason));
        }
    }
    if let Some(consensus) = evaluation.consensus.done() {
        for vote in consensus.votes.iter().filter(|vote| vote.approves == Some(false)) {
            add(None, format!("A reviewer refuses it: {}", vote.reason));
        }
    }
    notes
}
