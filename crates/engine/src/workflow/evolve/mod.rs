//! A run is a lineage of one generation or more. Each generation is a session of its own, under the
//! run's id, and the loop keeps nothing in memory from one to the next.

mod inherit;
mod next_seed;
pub(crate) mod steer;
mod summary;

use ouroboros_core::evolution::{Generation, Lineage};
use ouroboros_core::text;

use crate::Result;
use crate::durable::session::Session;
use crate::workflow::context::RunRefs;
use crate::workflow::run::run_generation;

/// Makes generations until the lineage has a reason to stop.
pub(crate) async fn run_lineage(first: &Session<'_>) -> Result<()> {
    loop {
        let lineage = first.engine.reader.lineage(&first.run)?;
        let session = match lineage.reopened {
            Some(number) => first.generation(number),
            None if lineage.stop().is_some() => return point_branch_at_best(first, &lineage),
            None => first.generation(lineage.next_number()),
        };
        if session.number > 1 && lineage.reopened.is_none() {
            first.engine.heading(format!("Generation {}", session.number));
            next_seed::begin_generation(&session, &lineage).await?;
        }
        if lineage.target.execute || lineage.reopened.is_some() {
            Box::pin(run_generation(&session)).await?;
        }

        let generation = summary::of(&session)?;
        if session.number > 1 {
            keep_and_announce(&session, &generation)?;
        }
        first.log_in_lineage(generation)?;
    }
}

/// A later generation's work may be on no branch, and a rewind must still find it.
fn keep_and_announce(session: &Session<'_>, generation: &Generation) -> Result<()> {
    let (Some(verdict), Some(commit)) = (generation.verdict, &generation.commit) else {
        return Ok(());
    };
    RunRefs::with(session, |refs| refs.hold(&format!("generation-{}", session.number), commit))?;
    let (met, all) = (generation.score.met, generation.evidence.len());
    session.engine.say(format!("{}, with {met} of {all} criteria met", text::name(&verdict)));
    Ok(())
}

/// Later generations may have moved the branch away from the best work.
fn point_branch_at_best(session: &Session<'_>, lineage: &Lineage) -> Result<()> {
    let has_several = lineage.next_number() > 2;
    match lineage.best().and_then(|best| best.commit.as_ref()) {
        Some(commit) if has_several => RunRefs::with(session, |refs| refs.move_branch(commit)),
        _ => Ok(()),
    }
}
