//! Going over a finished run again with every effect forbidden.

use ouroboros_core::event::Evaluated;
use ouroboros_core::id::SessionId;
use ouroboros_core::verdict::Verdict;
use serde::Serialize;

use super::run::run_generation;
use crate::{Engine, Error, Result, State};

#[derive(Debug, Serialize)]
pub struct Replay {
    pub session_id: SessionId,
    pub steps: usize,
    pub verdict: Option<Verdict>,
    pub divergence: Option<String>,
}

impl Engine {
    /// Draws every conclusion of a finished run again, from its recorded steps alone.
    pub async fn replay(&self, typed: &str) -> Result<Replay> {
        let mut session = self.session(&self.reader.run_id(typed)?)?;
        let lineage = self.reader.lineage(&session.id)?;
        let kept = lineage.best().map_or(1, |best| best.number);
        let has_verdict = session.generation(kept).history()?.last::<Evaluated>().is_some();
        if State::of(&session.history()?) != State::Completed || !has_verdict {
            return Err(Error::unfinished(&session.id));
        }

        let built = lineage.generations.iter().filter(|generation| generation.verdict.is_some());
        let others = built.map(|generation| generation.number).filter(|number| *number != kept);
        session.replaying = true;
        let (mut verdict, mut divergence) = (None, None);
        // The kept generation comes last, so that its verdict is the one that is left.
        for number in others.chain([kept]) {
            match Box::pin(run_generation(&session.generation(number))).await {
                Ok(evaluated) => verdict = Some(evaluated.verdict),
                Err(Error::Diverged(found)) => {
                    (verdict, divergence) = (None, Some(found));
                    break;
                }
                Err(error) => return Err(error),
            }
        }

        let history = self.journal.family(&session.id)?;
        let steps = history.records.iter().filter(|record| record.step.is_some()).count();
        Ok(Replay { session_id: history.session, steps, verdict, divergence })
    }
}
