//! An event as a line of the log, and the search through such lines.

use ouroboros_core::event::Event;
use ouroboros_core::{regex, text};
use ouroboros_engine::{CheckSubjects, Record};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub(crate) struct LogLine {
    pub(crate) time: String,
    pub(crate) name: String,
    pub(crate) summary: String,
}

impl LogLine {
    pub(crate) fn of(record: &Record, subjects: &CheckSubjects) -> Self {
        let summary = summary(&record.event);
        Self {
            time: record.at.strftime("%T").to_string(),
            name: name(&record.event),
            summary: match subjects.of(record) {
                Some(subject) if summary.is_empty() => subject,
                Some(subject) => format!("{subject}: {summary}"),
                None => summary,
            },
        }
    }

    /// Whether it has each word of `search`. The time is not searched.
    ///
    /// A number counts only whole, and belongs to the word before it. So `unit 2` finds neither
    /// `unit 21` nor `unit 1, attempt 2`.
    pub(crate) fn matches(&self, search: &str) -> bool {
        let line = format!("{} {}", self.name, self.summary).to_lowercase();
        let search = text::squeeze(search).to_lowercase();
        let term = regex!(r"((?:\S+ )?[\d.]*\d)(?: |$)|(\S+)");
        term.captures_iter(&search).all(|term| match term.get(1) {
            Some(with_number) => text::count_word(&line, with_number.as_str()) > 0,
            None => line.contains(&term[0]),
        })
    }
}

/// A check's has its result. Some others are stored under names that the product no longer uses.
fn name(event: &Event) -> String {
    match event {
        Event::CheckRan(outcome) => {
            format!("check {}", text::name(&outcome.status).replace('_', " "))
        }
        Event::ProcessAttached(_) => "work taken up".into(),
        Event::EvolutionTargetSet(_) => "target set".into(),
        Event::SeedDerived(_) => "seed derived".into(),
        Event::ShortJobSet(_) => "job set".into(),
        Event::ShortJobDone(_) => "job done".into(),
        Event::PoolWorkerUsed(_) => "pool worker used".into(),
        _ => event.name().replace('_', " "),
    }
}

/// Describes an event in a few words, which never reveal a hidden check.
fn summary(event: &Event) -> String {
    if let Some(attempt) = event.attempt() {
        return format!("unit {}, attempt {}, by {}", attempt.unit, attempt.number, attempt.agent);
    }
    let summary = match event {
        Event::RunStarted(start) => start.seed.without_secrets(&start.seed.goal),
        Event::ProcessAttached(process) => process.limits.to_string(),
        Event::ProjectDetected(project) => text::counted(project.checks.len(), "command"),
        Event::CheckRan(outcome) => outcome.cause.clone(),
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
