//! What a run has spent, and how much of that its agents did not report.

use ouroboros_core::event::{Event, ModelReply, Payload};
use ouroboros_core::text;
use ouroboros_core::usage::Usage;
use ouroboros_journal::History;
use serde::Serialize;

use crate::Report;
use crate::prompts::Prompt;

#[derive(Debug, Serialize)]
pub struct Spending {
    pub in_all: SpendLine,
    pub by_role: Vec<SpendLine>,
    /// Of the workers alone.
    pub by_tier: Vec<SpendLine>,
}

#[derive(Debug, Serialize)]
pub struct SpendLine {
    pub name: String,
    pub usage: Usage,
    /// The calls whose tokens are not, or not all, in `usage`.
    pub uncounted_calls: u64,
}

impl Spending {
    pub(super) fn of(report: &Report, whole: &History) -> Self {
        let line = |name: &str, usage: Usage, belongs: &dyn Fn(&Event) -> bool| {
            let events = whole.records.iter().map(|record| &record.event);
            let calls = events.filter(|event| belongs(event)).filter_map(Event::usage);
            let counted = calls.filter(|usage| usage.tokens() > 0).map(|usage| usage.calls);
            // An attempt that was cut off has no event yet, and only part of it is in `usage`.
            let uncounted_calls = usage.calls.saturating_sub(counted.sum());
            SpendLine { name: name.into(), usage, uncounted_calls }
        };
        let of_role =
            |(role, usage): (&String, &Usage)| line(role, *usage, &|event| role_of(event) == role);
        let of_tier = |(tier, usage): (&String, &Usage)| {
            line(tier, *usage, &|event| tier_of(event).as_ref() == Some(tier))
        };
        Self {
            in_all: line("In all", report.usage, &|_| true),
            by_role: report.spend.by_role.iter().map(of_role).collect(),
            by_tier: report.spend.by_tier.iter().map(of_tier).collect(),
        }
    }
}

/// A call that is no model's reply is a worker's attempt.
fn role_of(call: &Event) -> &str {
    ModelReply::of(call).map_or(Prompt::Worker.name(), |reply| &reply.role)
}

fn tier_of(call: &Event) -> Option<String> {
    Some(text::name(&call.attempt()?.route.as_ref()?.tier))
}
