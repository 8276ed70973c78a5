//! A finished generation, folded into the one small event that its lineage keeps of it.

use std::collections::BTreeSet;

use ouroboros_core::event::{Attempt, SeedDerivation};
use ouroboros_core::evidence::CriterionResult;
use ouroboros_core::evolution::{Generation, InheritedWork, PersonaNudge, Score};
use ouroboros_core::verdict::Verdict;
use ouroboros_journal::History;

use crate::Result;
use crate::durable::session::Session;
use crate::workflow::run::EvaluatedWork;

pub(super) fn of(session: &Session<'_>) -> Result<Generation> {
    let history = session.history()?;
    let seed = session.start()?.seed;
    let derivation = history.last::<SeedDerivation>().cloned().unwrap_or_default();
    let worked: BTreeSet<_> = history.all::<Attempt>().flat_map(|one| &one.criteria).collect();
    let unbuilt = Generation {
        number: session.number,
        parent: derivation.parent,
        seed_id: seed.id(),
        fields: seed.ontology_schema.fields,
        similarity: derivation.similarity,
        questions: derivation.questions,
        usage: history.usage(),
        nudges: nudges(&history),
        worked: worked.into_iter().copied().collect(),
        ..Generation::default()
    };
    let Some(EvaluatedWork { candidate, evaluation, verdict, .. }) = EvaluatedWork::of(&history)
    else {
        return Ok(unbuilt);
    };

    let first_seed = session.generation(1).start()?.seed;
    let criteria = &evaluation.criteria;
    Ok(Generation {
        verdict: Some(verdict),
        commit: Some(candidate.commit.clone()),
        evidence: criteria.iter().map(|result| result.assessment.evidence).collect(),
        score: Score::of(evaluation, first_seed.acceptance_criteria.len()),
        is_mendable: verdict == Verdict::Rejected
            || criteria.iter().any(CriterionResult::needs_work),
        drift: evaluation.drift.map(|drift| drift.combined),
        ..unbuilt
    })
}

/// The personas that the generation began with or that its workers were given, each once.
fn nudges(history: &History) -> Vec<PersonaNudge> {
    let inherited = history.last::<InheritedWork>().and_then(|inherited| inherited.nudge);
    let of_attempts = history.all::<Attempt>().filter_map(|attempt| attempt.nudge);
    let mut nudges = Vec::new();
    for nudge in inherited.into_iter().chain(of_attempts) {
        if !nudges.contains(&nudge) {
            nudges.push(nudge);
        }
    }
    nudges
}
