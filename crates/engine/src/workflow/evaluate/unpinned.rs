//! Gives the search for unpinned lines its time.

use std::time::Duration;

use ouroboros_core::event::Evaluated;
use ouroboros_core::unpinned::UnpinnedSearch;
use ouroboros_core::verdict::{Evaluation, Verdict};

use crate::Result;
use crate::durable::keys;
use crate::workflow::context::{RunContext, RunVerifier};

/// Unless the user has set a time, the search gets as long as stage 1 took, and at least this.
const LEAST_TIME: Duration = Duration::from_secs(20);

/// The search of the evaluation with this `number`, unless it is turned off or would be wasted.
pub(super) async fn search(
    run: &RunContext<'_>,
    number: usize,
    verifier: &RunVerifier<'_>,
    evaluation: &Evaluation,
    stage_one_took: Duration,
) -> Result<Option<UnpinnedSearch>> {
    // How far a search gets depends on timing, so a replay or an acceptance takes the first one's.
    let first: Option<Evaluated> = run.session.recall(&keys::verdict(number, 0))?;
    if let Some(first) = first {
        return Ok(first.evaluation.unpinned);
    }

    let settings = &run.engine().settings;
    // The search is only advice, and must not use up the time that the judge needs.
    let time = settings
        .probe_time
        .unwrap_or(stage_one_took.max(LEAST_TIME))
        .min(run.session.meter.time_left() / 4);
    if time.is_zero() || run.session.replaying || evaluation.verdict() == Verdict::Rejected {
        return Ok(None);
    }
    run.engine().say(format!(
        "Looking for changed lines that no check would miss, for up to {} s",
        time.as_secs()
    ));
    let found = Box::pin(verifier.unpinned_lines(evaluation, tokio::time::sleep(time))).await?;

    let mut search = UnpinnedSearch { limit: settings.most_unpinned_lines, ..found };
    for line in &mut search.lines {
        line.edit = settings.redactor.redact(&line.edit);
    }
    Ok(Some(search))
}
