//! Why a run stands as it does: objections, stages, votes and gaps.

use ouroboros_core::mechanical::Standing;
use ouroboros_core::text;
use ouroboros_core::verdict::Stage;
use ouroboros_engine::{Inspection, State};
use ratatui::text::Span;

use super::pager::Pager;
use super::style::{DIM, PLAIN, badge, toned};
use crate::words::Tone;

pub(super) fn write(page: &mut Pager, run: &Inspection) {
    let report = &run.report;
    if report.state != State::Completed {
        page.add("", PLAIN, report.stopped.as_deref().unwrap_or(&run.outcome));
    }
    if let Some(follows) = &report.follows {
        page.pair("Follows", &follows.lines().join("\n"));
    }
    for objection in &report.objections {
        let tone = Tone::of(&text::name(&objection.verdict));
        page.add(Span::styled(format!("{} ", tone.sign()), toned(tone)), PLAIN, &objection.reason);
    }

    // The project's checks that stand in the way are among the objections above.
    for line in &report.mechanical {
        if matches!(line.standing, Standing::Passed | Standing::PreExisting) {
            let description = format!("{}: {}", line.kind.name(), line.reason);
            page.add(badge(&text::name(&line.standing), 10), PLAIN, &description);
        }
    }

    if let Some(judgement) = report.semantic.as_ref().and_then(Stage::done)
        && let Some(drift) = report.drift
    {
        page.pair("Judge", &format!("score {:.2}, drift {:.2}", judgement.score, drift.combined));
    }

    if let Some(consensus) = report.consensus.as_ref().and_then(Stage::done) {
        let (reason, vendors) = (consensus.trigger.reason(), consensus.independence.sentence());
        let count = format!("{} of {} approve", consensus.approvals(), consensus.votes.len());
        page.pair("Votes", &format!("{count}; held because {reason}. {vendors}"));
        for vote in &consensus.votes {
            let word = match vote.approves {
                Some(true) => "yes",
                Some(false) => "no",
                None => "no vote",
            };
            page.add(badge(word, 10), DIM, &format!("{}: {}", vote.seat, vote.reason));
        }
    }

    if let Some(summary) = &run.unpinned_summary {
        let lines = report.unpinned.iter().map(ToString::to_string);
        page.pair(
            "Probes",
            &std::iter::once(summary.clone()).chain(lines).collect::<Vec<_>>().join("\n"),
        );
    }

    if let Some(confinement) = &report.confinement {
        let missing = confinement.not_enforced.iter().map(|gap| format!("Not enforced: {gap}."));
        let gaps: Vec<_> = run.not_checked.iter().cloned().chain(missing).collect();
        page.pair("Sandbox", &confinement.mechanism);
        if !gaps.is_empty() {
            page.pair("Gaps", &gaps.join("\n"));
        }
    }
}
