//! The first step of a revision: the user's words become its Seed.

use ouroboros_core::document::Problem;
use ouroboros_core::event::{PauseReason, Start};
use ouroboros_core::follow_up::FollowUp;
use ouroboros_core::revision::{Revision, RevisionText, lines_on};
use ouroboros_core::text;
use ouroboros_journal::NewEvent;
use serde_json::{Value, json};

use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::prompts::Prompt;
use crate::roles::{Brief, ExcerptRequest};
use crate::workflow::context::RunContext;
use crate::{Error, Result, Role};

const EXCERPT_BYTES: usize = 10_000;
const SHOWN_DIFF: usize = 16_000;
/// After this many questions, the reviser must decide with what it has.
const MOST_QUESTIONS: usize = 2;

/// Gives a revision its own Seed, in place of the parent's that it was recorded with.
pub(crate) async fn revise_seed(run: &mut RunContext<'_>, follow_up: &FollowUp) -> Result<()> {
    let (session, engine) = (run.session, run.engine());
    if session.recall(&keys::REVISED)?.is_some() {
        return Ok(());
    }
    engine.heading("Revise");
    let said: Vec<_> = session.history()?.all::<RevisionText>().map(|s| s.text.clone()).collect();
    let revision = if run.options().checks_only {
        Revision::as_constraint(&said.concat())
    } else {
        ask_until_clear(run, follow_up, &said).await?
    };
    let (seed, revised) = revision.apply(run.seed(), &said.join("\n")).map_err(|fault| {
        Error::input(format!("the revision gives no Seed: {fault}"), "Say it in other words.")
    })?;

    for line in lines_on(&revised.contradicted, &revised.differences) {
        engine.say(line);
    }
    engine.seeds().store(run.seed())?;
    engine.seeds().store(&seed)?;
    run.start = Start { seed_hash: seed.hash(), seed, ..run.start.clone() };
    session.append(&[
        NewEvent::step(&keys::REVISED, revised),
        NewEvent::step(&keys::REVISED_START, run.start.clone()),
    ])
}

/// `said` is the request, and then the answer to each question so far.
async fn ask_until_clear(
    run: &RunContext<'_>,
    follow_up: &FollowUp,
    said: &[String],
) -> Result<Revision> {
    let (seed, place) = (run.seed(), run.place(&follow_up.start)?);
    let mut input = what_is_known(run, follow_up)?;
    input["request"] = json!(said.first());
    let mut exchanges = Vec::new();
    loop {
        let round = exchanges.len() + 1;
        let so_far = said[..round].join("\n");
        let may_ask = exchanges.len() < MOST_QUESTIONS;
        input["exchanges"] = json!(exchanges);
        input["may_ask"] = may_ask.into();

        let call = ModelCall::new(keys::revision_reply(round), Prompt::Reviser, input.clone())
            .standing_in(&place, ExcerptRequest::new(so_far.clone(), EXCERPT_BYTES))
            .without_fields(if may_ask { vec![] } else { vec!["question"] });
        let question_of = |revision: &Revision| {
            revision.question.clone().filter(|question| may_ask && !question.trim().is_empty())
        };
        let validate = |revision: &Revision| match question_of(revision) {
            Some(_) => Ok(()),
            None => revision.apply(seed, &so_far).map(drop),
        };
        let revision = Box::pin(run.session.ask(call, validate)).await?;

        let Some(question) = question_of(&revision) else { return Ok(revision) };
        let Some(answer) = said.get(round) else {
            return Err(pause_for_answer(run, &question, &revision.contradicted(seed)));
        };
        exchanges.push(json!({"question": question, "answer": answer}));
    }
}

/// What the reviser writes reaches workers, so it is shown no authored check.
fn what_is_known(run: &RunContext<'_>, follow_up: &FollowUp) -> Result<Value> {
    let (engine, seed) = (run.engine(), run.seed());
    let earlier = engine.reader.work_of_generation(&follow_up.run, follow_up.generation)?;
    // A chat's agent is the worker too, and must not learn the Seed's commands.
    let may_see_commands = !engine.is_chat(Role::Interviewer);
    let mut criteria = Vec::new();
    for (number, criterion) in seed.criteria() {
        criteria.push(json!({
            "description": criterion.description,
            "example": criterion.example(),
            "interface": earlier.contract.terms(number).interface,
            "has_command": criterion.verify_command.is_some(),
            "command": criterion.verify_command.as_ref().filter(|_| may_see_commands),
            "expected_artifacts": criterion.expected_artifacts,
        }));
    }

    // The commits of a run that was cleaned up may be gone. The files show the work all the same.
    let diff = run.repository().whole_diff(&earlier.base.commit, &earlier.candidate.commit);
    let diff = engine.settings.redactor.redact(&text::clip(&diff.unwrap_or_default(), SHOWN_DIFF));
    // The reviser refers to the assumptions, so it gets them with numbers.
    let mut brief = json!(Brief::new(seed, vec![]));
    let assumptions = std::mem::replace(&mut brief["assumptions"], json!([]));
    Ok(json!({
        "brief": brief,
        "assumptions": assumptions,
        "criteria": criteria,
        "interface": earlier.contract.interface,
        "diff": diff,
    }))
}

fn pause_for_answer(run: &RunContext<'_>, question: &str, against: &[(usize, String)]) -> Error {
    let mut lines = vec!["the revision is not clear yet:".to_owned()];
    lines.extend(lines_on(against, &[]));
    lines.push(run.seed().without_secrets(&text::headline(question, 600)));
    let hint = format!("Answer with `ouroboros revise {} \"…\"`.", run.session.run);
    Error::Paused(PauseReason::RevisionUnclear, Problem::new(lines.join("\n  "), hint))
}
