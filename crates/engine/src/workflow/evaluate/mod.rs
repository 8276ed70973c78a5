//! The three stages, in their order. Stage 1 is the verifier's, and the verdict is `core`'s.

mod consensus;
mod judge;
mod material;
mod request;
mod unpinned;

use std::time::Instant;

use ouroboros_agents::Agent;
use ouroboros_core::candidate::{Acceptance, Candidate};
use ouroboros_core::confinement::Confinement;
use ouroboros_core::consensus::Signals;
use ouroboros_core::contract::{Dispute, Ruling};
use ouroboros_core::drift::Drift;
use ouroboros_core::event::{Attempt, Evaluated, EvaluationRequest, ModelReply, PoolWorkerUsed};
use ouroboros_core::follow_up::{FollowUp, FollowUpKind};
use ouroboros_core::id::CommitId;
use ouroboros_core::judgement::Judgement;
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_core::verdict::{AllowedTestChange, Evaluation, Stage, Verdict};
use ouroboros_journal::History;

use self::material::ReviewMaterial;
use crate::durable::keys::{self, CheckRound};
use crate::prompts::Prompt;
use crate::workflow::context::RunContext;
use crate::{Phase, Result};

const SHOWN_TEST_DIFF: usize = 3_000;

/// The verdict of the latest evaluation that was asked for.
///
/// A new evaluation runs every check and asks every judge afresh. A person's acceptance gives a
/// new verdict too, but from the same outcomes and replies.
pub(crate) async fn evaluate(run: &mut RunContext<'_>, candidate: &Candidate) -> Result<Evaluated> {
    let session = run.session;
    let deliberative = session.engine.settings.deliberative;
    let first = EvaluationRequest { number: 1, deliberative, ..EvaluationRequest::default() };
    session.step(&keys::evaluation(1), async { Ok(first) }).await?;

    let history = session.history()?;
    let request = history.last().copied().unwrap_or(first);
    let key = keys::verdict(request.number, history.all::<Acceptance>().count());
    let accepted = history.accepted();
    drop(history);
    if request.number > 1 {
        run.check_round = CheckRound::LaterEvaluation(request.number);
    }

    let evaluated = async {
        session.engine.announce_phase(Phase::Evaluate);
        let mut evaluation = stage_one(run, request, candidate, &accepted).await?;
        later_stages(run, request, &mut evaluation).await?;
        add_chats_weaknesses(run, &mut evaluation.confinement)?;
        Ok(Evaluated { verdict: evaluation.verdict(), evaluation })
    };
    session.derive(&key, Box::pin(evaluated)).await
}

async fn stage_one(
    run: &RunContext<'_>,
    request: EvaluationRequest,
    candidate: &Candidate,
    accepted: &Acceptance,
) -> Result<Evaluation> {
    run.engine().say("Stage 1: running the checks on a clean checkout");
    let Candidate { commit, contributions, .. } = candidate;
    let contract = run.contract()?;
    let mut verifier =
        run.verifier(&contract, commit, contributions, &accepted.test_changes).await?;
    run.check_names.add_project(&verifier.project()?);
    run.check_names.add_criteria(&contract);
    for (tree, name) in verifier.named_trees()? {
        run.check_names.add_tree(&tree, name);
    }
    let (began, assumed) = (Instant::now(), assumed_confinement(run)?);
    let mut evaluation = verifier.stage_one(candidate, accepted, &assumed).await?;
    let took = began.elapsed();
    if !evaluation.test_changes.is_empty()
        && run.allow_requested_test_changes(&mut verifier).await?
    {
        evaluation = verifier.stage_one(candidate, accepted, &assumed).await?;
    }

    evaluation.strict = run.options().strict;
    evaluation.has_ignored_revision = has_ignored_revision(run, commit)?;
    evaluation.unpinned =
        unpinned::search(run, request.number, &verifier, &evaluation, took).await?;
    for change in &mut evaluation.test_changes {
        let redacted = run.engine().settings.redactor.redact(&change.diff);
        change.diff = text::clip(&redacted, SHOWN_TEST_DIFF).into();
    }
    Ok(evaluation)
}

/// With no judge, a change to the files is all that can show that a revision was heeded.
fn has_ignored_revision(run: &RunContext<'_>, candidate: &CommitId) -> Result<bool> {
    let follow_up = run.engine().reader.follow_up(&run.session.run)?;
    let Some(FollowUp { kind: FollowUpKind::Revision, start, .. }) = follow_up else {
        return Ok(false);
    };
    let repository = run.repository();
    Ok(run.options().checks_only && repository.tree(&start)? == repository.tree(candidate)?)
}

/// The best that is known of outcomes which do not record their confinement, as an earlier
/// version's do not. It also stands for a verdict that ran no check at all.
fn assumed_confinement(run: &RunContext<'_>) -> Result<Confinement> {
    let engine = run.engine();
    if let Some(earlier) = run.session.history()?.last::<Evaluated>() {
        return Ok(earlier.evaluation.confinement.clone());
    }
    let whole = engine.journal.family(&run.session.run)?;
    let of_pool = whole.all::<PoolWorkerUsed>().map(|used| used.confinement.clone());
    Ok(of_pool.reduce(Confinement::weakest_with).unwrap_or_else(|| engine.confinement()))
}

/// A chat's own agent is outside any sandbox, and knows in one role what it did in another.
fn add_chats_weaknesses(run: &RunContext<'_>, confinement: &mut Confinement) -> Result<()> {
    let whole = run.engine().journal.family(&run.session.run)?;
    let has_worked = whole.all::<Attempt>().any(|attempt| attempt.agent == Agent::CHAT);
    let deciding_roles = [Prompt::CheckAuthor.name(), Prompt::Judge.name()];
    let has_decided = whole
        .all::<ModelReply>()
        .any(|reply| reply.model == Agent::CHAT && deciding_roles.contains(&&*reply.role));

    for (applies, weakness) in [
        (has_worked, "the worker was the chat's own agent, and was not confined"),
        (has_decided, "that chat wrote the checks and judged, so its judge was not independent"),
    ] {
        if applies && !confinement.not_enforced.iter().any(|known| known == weakness) {
            confinement.not_enforced.push(weakness.into());
        }
    }
    Ok(())
}

/// Stages 2 and 3. A failed stage skips the later ones, except that a consensus which was asked
/// for is still held after a failed stage 2.
async fn later_stages(
    run: &RunContext<'_>,
    request: EvaluationRequest,
    evaluation: &mut Evaluation,
) -> Result<()> {
    if let Some(why) = why_no_judge(run, request, evaluation) {
        evaluation.semantic = Stage::skipped(why);
        evaluation.consensus = Stage::skipped(why);
        return Ok(());
    }
    let material = match ReviewMaterial::new(run, evaluation).await? {
        Ok(material) => material,
        Err(too_large) => {
            evaluation.semantic = Stage::Impossible { reason: too_large };
            evaluation.consensus = Stage::skipped("stage 2 was not possible");
            return Ok(());
        }
    };

    let judgement = judge::judge(run, request.number, &material, evaluation).await?;
    let first_seed = run.session.generation(1).start()?.seed;
    let drift = judgement.drift(run.seed(), &first_seed);
    let history = run.session.history()?;
    let trigger = Signals {
        test_change_allowed: evaluation
            .allowed_test_changes
            .iter()
            .any(AllowedTestChange::is_requested),
        ..signals(request, &history, [&first_seed, run.seed()], &judgement, drift)
    }
    .trigger();
    drop(history);
    evaluation.add_judgement(judgement);
    evaluation.drift = Some(drift);

    evaluation.consensus = match trigger {
        _ if evaluation.verdict() == Verdict::Rejected && !request.consensus => {
            Stage::skipped("stage 2 failed")
        }
        None => Stage::skipped("nothing called for it"),
        Some(trigger) => {
            let held = Box::pin(consensus::hold(run, request, &material, trigger));
            Stage::Done(run.session.step(&keys::consensus(request.number), held).await?)
        }
    };
    Ok(())
}

fn why_no_judge(
    run: &RunContext<'_>,
    request: EvaluationRequest,
    evaluation: &Evaluation,
) -> Option<&'static str> {
    if run.options().checks_only && !request.consensus {
        Some("checks only")
    } else if evaluation.verdict() == Verdict::Rejected {
        Some("stage 1 failed")
    } else if evaluation.changed_files.is_empty() && evaluation.is_code {
        Some("nothing was changed")
    } else {
        None
    }
}

/// What might call for a consensus. The Seeds are the lineage's first, and this generation's.
fn signals(
    request: EvaluationRequest,
    history: &History,
    [first, seed]: [&Seed; 2],
    judgement: &Judgement,
    drift: Drift,
) -> Signals {
    let demands = |seed: &Seed| -> Vec<String> {
        seed.criteria().map(|(_, criterion)| criterion.description.clone()).collect()
    };
    let is_new_child = first.metadata.parent_seed_id.is_some()
        && !history.last().is_some_and(FollowUp::keeps_approved_seed);
    let is_amended = demands(seed) != demands(first) || is_new_child;
    let had_persona = history.all::<Attempt>().any(|attempt| attempt.nudge.is_some());
    Signals {
        requested: request.consensus,
        seed_modified: request.seed_edited || is_amended,
        check_amended: history.all::<Dispute>().any(|one| one.ruling != Ruling::Upheld),
        ontology_changed: judgement.ontology_changed
            || seed.ontology_schema != first.ontology_schema,
        goal_reinterpreted: judgement.goal_reinterpreted,
        drift: drift.combined,
        uncertainty: judgement.uncertainty,
        alternative_adopted: judgement.alternative_approach || had_persona,
        ..Signals::default()
    }
}
