//! What has come of a run, and what its user can do next, in the words that every face shows.

use ouroboros_core::evidence::Evidence;
use ouroboros_core::evolution::{Lineage, MOST_GENERATIONS, StopReason};
use ouroboros_core::id::SessionId;
use ouroboros_core::text;
use ouroboros_core::verdict::Verdict;

use crate::{Report, State};

pub(super) fn outcome(report: &Report) -> String {
    let (met, all) = report.progress();
    let count = |evidence| report.criteria.iter().filter(|c| c.evidence == evidence).count();
    let kinds = [
        Evidence::Proved,
        Evidence::Held,
        Evidence::Judged,
        Evidence::Accepted,
        Evidence::Failed,
        Evidence::Unverified,
    ];
    let tally = kinds.into_iter().filter(|kind| count(*kind) > 0);
    let tally: Vec<_> =
        tally.map(|kind| format!("{} {}", count(kind), text::name(&kind))).collect();
    let phase = report.phase;
    match (report.state, report.verdict) {
        (State::Running, None) => format!("In {phase}, with {met} of {all} criteria worked on."),
        (State::Running, _) => format!("In {phase}, with {met} of {all} criteria met so far."),
        (State::Interrupted, _) => {
            format!("Its process ended in {phase}. No finished step is lost.")
        }
        (State::Completed, None) => "The Seed was evolved, and nothing was built.".into(),
        (State::Completed, _) if all == 0 => "The project's own checks decided.".into(),
        (State::Completed, _) => format!("{met} of {all} criteria are met ({}).", tally.join(", ")),
        _ => {
            let cause = report.stopped.as_deref().and_then(|cause| cause.lines().next());
            format!("It stopped in {phase}: {}.", cause.unwrap_or("no cause").trim_end_matches('.'))
        }
    }
}

pub(super) fn next_step(report: &Report) -> String {
    let id = &report.session_id;
    let objection = report.objections.iter().find_map(|objection| objection.hint.clone());
    match (report.state, report.verdict) {
        (State::Running, _) => Some(format!("Wait for it with `ouroboros job wait {id}`.")),
        (State::Completed, _) if report.whereabouts().is_some() => report.whereabouts(),
        (State::Completed, Some(Verdict::Unverified)) => objection,
        _ => report.hint.clone(),
    }
    .unwrap_or_else(|| format!("See why with `ouroboros status execution {id} --checks`."))
}

pub(super) fn hint_after(reason: StopReason, id: &SessionId, lineage: &Lineage) -> String {
    let stable = if lineage.has_converged() {
        "The ontology is stable, but the work still fails. "
    } else {
        ""
    };
    match reason {
        StopReason::Approved => format!("Bring it into your files with `ouroboros apply {id}`."),
        StopReason::Unverified => {
            format!("Nothing failed. `ouroboros status execution {id}` says what is left to show.")
        }
        StopReason::OntologyStable => {
            format!("That is no verdict on any work. Build it with `ouroboros ralph {id}`.")
        }
        StopReason::GenerationLimit if lineage.best().is_none() => {
            format!("Go on with `ouroboros evolve {id}`.")
        }
        StopReason::GenerationLimit => {
            format!("{stable}Allow more generations with `ouroboros ralph {id}`.")
        }
        StopReason::Exhausted => format!(
            "{stable}A lineage has at most {MOST_GENERATIONS} generations. \
             Amend the Seed, and run the child."
        ),
        StopReason::Stagnated | StopReason::Oscillation | StopReason::RepetitiveFeedback => {
            format!(
                "{stable}Three generations gained nothing. Amend the Seed, \
             go back with `ouroboros lineage rewind {id} N`, \
             or try a stronger model with `ouroboros ralph {id} --model NAME`."
            )
        }
    }
}

/// What `verify` judges is on a branch of the user's, so it is neither applied nor evolved.
pub(super) fn hint_after_verify(verdict: Verdict, id: &SessionId) -> String {
    match verdict {
        Verdict::Approved => "Merge it.".into(),
        Verdict::Rejected => format!(
            "See why with `ouroboros status execution {id} --checks`. \
             Correct the change, then run `verify` again."
        ),
        Verdict::Unverified => {
            format!("Nothing failed. `ouroboros status execution {id}` says what is left to show.")
        }
    }
}
