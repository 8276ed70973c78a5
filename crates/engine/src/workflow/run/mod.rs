//! One generation of a run: Discover, Define, Design and Deliver, and then its evaluation.

mod attempt;
mod authored;
mod begin;
mod define;
mod deliver;
mod delivery;
mod design;
mod discover;
mod dispute;
mod hints;
mod inherit;
mod integrate;
mod tier;
mod unit;
mod worker_prompt;

use ouroboros_core::candidate::Candidate;
use ouroboros_core::event::Evaluated;

pub(crate) use self::begin::Beginning;
pub use self::begin::{Preview, RunRequest};
pub(crate) use self::inherit::EvaluatedWork;
use crate::Result;
use crate::durable::keys;
use crate::durable::session::Session;
use crate::workflow::context::RunContext;
use crate::workflow::evaluate::evaluate;

/// Takes a generation from wherever it stands to its verdict.
pub(crate) async fn run_generation(session: &Session<'_>) -> Result<Evaluated> {
    let mut run = RunContext::open(session)?;
    // A replay goes through the phases again. But work that was given to `verify` had none, and
    // so has no plan.
    let is_replayed = session.replaying && session.recall(&keys::PLAN)?.is_some();
    let candidate = match session.recall(&keys::CANDIDATE)? {
        Some(candidate) if !is_replayed => candidate,
        _ => build_candidate(&mut run).await?,
    };
    evaluate(&mut run, &candidate).await
}

async fn build_candidate(run: &mut RunContext<'_>) -> Result<Candidate> {
    let session = run.session;
    let may_inherit = run.inherited_work.is_none() && session.recall(&keys::CONTRACT)?.is_none();
    if may_inherit && let Some(inherited) = Box::pin(inherit::from_earlier_run(run)).await? {
        run.inherited_work = Some(session.commit(&keys::INHERITED_WORK, inherited)?);
    }

    // Every generation has the same base, so only the first that is built has anything to discover.
    if session.number == 1 || session.engine.reader.lineage(&session.run)?.best().is_none() {
        discover::discover(run).await?;
    }

    let contract = define::define(run).await?;
    let plan = design::design(run, &contract).await?;
    session.derive(&keys::CANDIDATE, Box::pin(deliver::deliver(run, &plan, contract))).await
}
