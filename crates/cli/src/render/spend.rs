//! What a run cost, and on what.

use ouroboros_core::limits::span;
use ouroboros_engine::Report;

use crate::console::{DIM, Page, UNSURE};

pub(crate) fn spend(page: &mut Page, report: &Report) {
    page.line(format!("Ran for {}. Limits: {}.", span(report.active_seconds), report.limits));
    page.heading("Attempts");
    for attempt in &report.attempts {
        page.line(format!(
            "  Unit {}, attempt {}: {}; {}",
            attempt.unit, attempt.number, attempt.agent, attempt.usage
        ));
        if let Some(route) = &attempt.route {
            page.indented(4, DIM, route.to_string());
        }
        page.indented(4, UNSURE, attempt.cut_short.as_deref().unwrap_or_default());
    }
    let by_unit =
        report.spend.by_unit.iter().map(|(unit, spent)| (format!("unit {unit}"), *spent)).collect();
    let [by_role, by_tier] =
        [&report.spend.by_role, &report.spend.by_tier].map(|rows| Vec::from_iter(rows.clone()));
    for (heading, rows) in [("By role", by_role), ("By unit", by_unit), ("By tier", by_tier)] {
        if !rows.is_empty() {
            page.heading(heading);
        }
        for (name, spent) in rows {
            page.line(format!("  {name:16}{spent}"));
        }
    }
}
