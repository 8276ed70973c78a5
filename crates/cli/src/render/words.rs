//! Words and styles that several pages share.

use anstyle::Style;
use ouroboros_core::evidence::Evidence;
use ouroboros_core::mechanical::Standing;
use ouroboros_core::text;
use ouroboros_core::verdict::Verdict;
use ouroboros_engine::{Report, State};
use serde::Serialize;

use crate::console::{BAD, GOOD, PLAIN, UNSURE};

/// A variant's name as words: `tests_changed` becomes "tests changed".
pub(super) fn words(variant: &impl Serialize) -> String {
    text::name(variant).replace('_', " ")
}

pub(super) fn evidence_style(evidence: Evidence) -> Style {
    match evidence {
        Evidence::Failed => BAD,
        Evidence::Unverified => UNSURE,
        Evidence::Proved | Evidence::Held | Evidence::Judged | Evidence::Accepted => GOOD,
    }
}

pub(super) fn standing_words(standing: Standing) -> (Style, &'static str) {
    match standing {
        Standing::Passed => (PLAIN, "passed"),
        Standing::Failed => (BAD, "failed"),
        Standing::Skipped => (UNSURE, "skipped"),
        Standing::PreExisting => (UNSURE, "pre-existing"),
        Standing::TestsChanged => (UNSURE, "passed only with changed tests"),
        Standing::Unverified => (UNSURE, "unverified"),
    }
}

/// The one word for a run, with its style: its verdict if it has ended with one, or else its state.
pub(super) fn run_status(report: &Report) -> (Style, String) {
    let Some(verdict) = report.verdict.filter(|_| report.state == State::Completed) else {
        return (UNSURE, text::name(&report.state));
    };
    let style = match verdict {
        Verdict::Approved => GOOD,
        Verdict::Rejected => BAD,
        Verdict::Unverified => UNSURE,
    };
    (style, text::name(&verdict))
}
