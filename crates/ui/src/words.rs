//! The words, signs and figures that the terminal UI and the pages share.

use std::cmp::Ordering;

use ouroboros_core::event::Event;
use ouroboros_core::text;
use ouroboros_engine::{Inspection, LineageReport, Phase, State};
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

/// Such as `0:07` or `1:02:03`.
pub(crate) fn clock(seconds: u64) -> String {
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    }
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

/// Something that a run spends, against its limit.
#[derive(Debug, Serialize)]
pub(crate) struct Gauge {
    pub(crate) name: &'static str,
    pub(crate) spent: String,
    pub(crate) limit: Option<String>,
}

/// `more` is the number of seconds that have passed since the run's last event.
pub(crate) fn gauges(run: &Inspection, more: u64) -> [Gauge; 4] {
    let usage = run.report.usage;
    let limits = run.report.limits;
    let gauge = |name, spent: Option<String>, limit| Gauge {
        name,
        spent: spent.unwrap_or_else(|| "unknown".into()),
        limit,
    };
    let at_least = if usage.unpriced_calls > 0 { "≥" } else { "" };
    [
        gauge("Time", Some(clock(run.report.active_seconds + more)), limits.seconds.map(clock)),
        gauge("Calls", Some(usage.calls.to_string()), None),
        gauge(
            "Tokens",
            (usage.tokens() > 0 || usage.calls == 0).then(|| usage.tokens().to_string()),
            limits.tokens.map(|most| most.to_string()),
        ),
        gauge(
            "Cost",
            usage.cost_usd.map(|cost| format!("{at_least}${cost:.2}")),
            limits.cost_usd.map(|most| format!("${most:.2}")),
        ),
    ]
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

/// Describes an event in a few words, which never reveal a hidden check.
pub(crate) fn event_summary(event: &Event) -> String {
    if let Some(attempt) = event.attempt() {
        return format!("unit {}, attempt {}, by {}", attempt.unit, attempt.number, attempt.agent);
    }
    let summary = match event {
        Event::RunStarted(start) => start.seed.without_secrets(&start.seed.goal),
        Event::ProcessAttached(process) => process.limits.to_string(),
        Event::ProjectDetected(project) => text::counted(project.checks.len(), "command"),
        Event::CheckRan(outcome) if outcome.passed() => "passed".into(),
        Event::CheckRan(outcome) => format!("{}: {}", text::name(&outcome.status), outcome.cause),
        Event::ContractFrozen(contract) => text::counted(contract.checks().count(), "check"),
        Event::Planned(plan) => text::counted(plan.units.len(), "unit"),
        Event::UnitBegun(begun) => format!("unit {}", begun.unit),
        Event::Disputed(dispute) => format!("check {}: {}", dispute.check, dispute.ruling.name()),
        Event::Merged(merge) if merge.conflicts.is_empty() => format!("unit {}", merge.unit),
        Event::Merged(merge) => format!("unit {}, with conflicts", merge.unit),
        Event::Delivered(candidate) => candidate.branch.clone(),
        Event::ModelReplied(reply) => format!("{}, by {}", reply.role, reply.model),
        Event::Voted(votes) => format!("{} of {} approve", votes.approvals(), votes.votes.len()),
        Event::Evaluated(evaluated) => text::name(&evaluated.verdict),
        Event::Accepted(acceptance) => text::criteria(&acceptance.criteria),
        Event::Applied(applied) if applied.undone => {
            format!("undone: {}", text::counted(applied.files.len(), "file"))
        }
        Event::Applied(applied) => text::counted(applied.files.len(), "file"),
        Event::FollowedUp(follow_up) => {
            format!("{} of {}", text::name(&follow_up.kind), follow_up.run)
        }
        Event::RevisionAsked(said) => said.text.clone(),
        Event::Revised(revised) => text::counted(revised.differences.len(), "change"),
        Event::Committed(made) => made.commit[..12].into(),
        Event::PullRequestSent(sent) => sent.url.clone(),
        Event::GenerationEnded(generation) => format!("generation {}", generation.number),
        Event::Rewound(rewind) => format!("to generation {}", rewind.to),
        Event::Stopped(stop) => format!("{} {}", text::name(&stop.kind), stop.cause),
        Event::InterviewStarted(_)
        | Event::RoundAsked(_)
        | Event::Answered(_)
        | Event::GoalConfirmed(_)
        | Event::SeedWritten(_)
        | Event::ProductWritten(_)
        | Event::AutoStarted(_)
        | Event::SeedGraded(_)
        | Event::RegistryChanged(_)
        | Event::BaseTaken(_)
        | Event::Attempted(_)
        | Event::Salvaged(_)
        | Event::Learned(_)
        | Event::EvaluationBegun(_)
        | Event::Reviewed(_)
        | Event::EvolutionTargetSet(_)
        | Event::SeedDerived(_)
        | Event::Inherited(_)
        | Event::Reopened(_)
        | Event::ShortJobSet(_)
        | Event::ShortJobDone(_)
        | Event::PoolWorkerUsed(_) => String::new(),
    };
    text::headline(&summary, 200)
}
