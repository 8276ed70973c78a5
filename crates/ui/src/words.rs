//! The words and signs that the terminal UI and the pages share.

use std::cmp::Ordering;

use ouroboros_core::evolution::{Pattern, PersonaNudge, StopReason};
use ouroboros_core::text;
use ouroboros_engine::{
    ChangedFile, FileFate, Inspection, LineageReport, Phase, State, WhyStopped,
};
use serde::Serialize;

/// How a word of the journal is shown. Each has a sign, so that colour never stands alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Tone {
    Good,
    Bad,
    Unsure,
    Busy,
    Quiet,
}

impl Tone {
    pub(crate) fn of(word: &str) -> Self {
        match word {
            "approved" | "proved" | "held" | "judged" | "accepted" | "passed" | "met" | "yes"
            | "finished" | "done" => Self::Good,
            "rejected" | "failed" | "unreadable" | "not_met" | "no" => Self::Bad,
            "unverified" | "paused" | "interrupted" | "cancelled" | "could_not_run"
            | "tests_changed" | "pre_existing" | "open" => Self::Unsure,
            "running" | "working" => Self::Busy,
            _ => Self::Quiet,
        }
    }

    pub(crate) fn sign(self) -> char {
        match self {
            Self::Good => '✓',
            Self::Bad => '✗',
            Self::Unsure => '!',
            Self::Busy => '●',
            Self::Quiet => '·',
        }
    }
}

/// Such as `✓ proved`.
pub(crate) fn signed(word: &str) -> String {
    format!("{} {}", Tone::of(word).sign(), word.replace('_', " "))
}

/// Each phase, with `done`, `waiting`, or how the run stands in it.
pub(crate) fn phases(run: &Inspection) -> Vec<(Phase, &str)> {
    let has_verdict = run.report.state == State::Completed && run.report.verdict.is_some();
    let standing = |phase: Phase| match phase.cmp(&run.report.phase) {
        _ if has_verdict => "done",
        Ordering::Less => "done",
        Ordering::Equal => run.standing.as_str(),
        Ordering::Greater => "waiting",
    };
    Phase::OF_A_GENERATION.map(|phase| (phase, standing(phase))).into()
}

/// One figure of a lineage, by generation.
#[derive(Debug, Serialize)]
pub(crate) struct Plot {
    pub(crate) name: &'static str,
    pub(crate) points: Vec<(f64, f64)>,
    pub(crate) top: f64,
    pub(crate) last_generation: f64,
}

#[expect(clippy::cast_precision_loss, reason = "the figures are only drawn")]
pub(crate) fn plots(lineage: &LineageReport) -> [Plot; 3] {
    let live = || lineage.generations.iter().filter(|generation| generation.is_live);
    let plot = |name, least_top, value: fn(&ouroboros_engine::GenerationLine) -> Option<f64>| {
        let points: Vec<_> = live().filter_map(|g| Some((g.number as f64, value(g)?))).collect();
        let top = points.iter().map(|(_, value)| *value).fold(least_top, f64::max);
        let last_generation = live().map(|g| g.number).max().unwrap_or(0).max(2) as f64;
        Plot { name, points, top, last_generation }
    };
    let cost = match lineage.usage {
        usage if usage.cost_usd.is_some() => plot("Cost in $", 0.01, |g| g.usage.cost_usd),
        usage if usage.tokens() > 0 => plot("Tokens", 1.0, |g| Some(g.usage.tokens() as f64)),
        _ => plot("Calls", 1.0, |g| Some(g.usage.calls as f64)),
    };
    [plot("Similarity", 1.0, |g| g.similarity), plot("Drift", 1.0, |g| g.drift), cost]
}

/// What is done in a phase, for someone who does not know its name.
pub(crate) fn phase_in_plain_words(phase: Phase) -> &'static str {
    match phase {
        Phase::Discover => "Read the project",
        Phase::Define => "Set the checks",
        Phase::Design => "Plan",
        Phase::Deliver => "Build",
        Phase::Evaluate => "Check the work",
        Phase::Evolve => "Prepare another try",
    }
}

/// Why a lineage makes no more generations, in a sentence.
pub(crate) fn why_stopped(why: WhyStopped) -> &'static str {
    let reason = match why {
        WhyStopped::Ended(reason) => reason,
        WhyStopped::Paused(_) => return "It is paused.",
        WhyStopped::BrokenOff(State::Cancelled) => return "It was cancelled.",
        WhyStopped::BrokenOff(State::Interrupted) => return "It stopped because its process ended.",
        WhyStopped::BrokenOff(_) => return "It stopped because of an error.",
    };
    match reason {
        StopReason::Approved => "It stopped because the work was approved.",
        StopReason::Unverified => "It stopped because what is left to show takes a person.",
        StopReason::OntologyStable => "It stopped because the Seed's ontology no longer changes.",
        StopReason::Stagnated => "It stopped because three generations gained nothing.",
        StopReason::Oscillation => "It stopped because its results went back and forth.",
        StopReason::RepetitiveFeedback => "It stopped because the same questions kept coming up.",
        StopReason::GenerationLimit => "It stopped because it had made every generation allowed.",
        StopReason::Exhausted => "It stopped because no lineage may have more generations.",
    }
}

/// Such as `hacker, because attempts left the very same files`.
pub(crate) fn persona(PersonaNudge { pattern, persona }: PersonaNudge) -> String {
    let cause = match pattern {
        Pattern::Spinning => "attempts left the very same files",
        Pattern::NoDrift => "the files changed and the same checks failed",
        Pattern::DiminishingReturns => "each attempt gained less than the one before",
        Pattern::Oscillation => "results went back and forth",
        Pattern::Stagnation => "a generation gained nothing",
        Pattern::RepetitiveFeedback => "the same questions kept coming up",
    };
    format!("{}, because {cause}", text::name(&persona))
}

/// Such as `a.txt, b.txt (new)`, for the first few.
pub(crate) fn files(files: &[ChangedFile]) -> String {
    let named = |file: &ChangedFile| match file.fate {
        FileFate::Changed => file.path.clone(),
        FileFate::New | FileFate::Deleted => format!("{} ({})", file.path, text::name(&file.fate)),
    };
    match files {
        [] => "none".into(),
        _ => text::some_of(&files.iter().map(named).collect::<Vec<_>>()),
    }
}
