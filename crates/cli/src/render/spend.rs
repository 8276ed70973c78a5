//! What a run cost, and on what.

use std::collections::BTreeMap;
use std::fmt::Display;

use ouroboros_core::limits::span;
use ouroboros_core::usage::Usage;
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

    let spend = &report.spend;
    breakdown(page, "By role", "", &spend.by_role);
    breakdown(page, "By unit", "unit ", &spend.by_unit);
    breakdown(page, "By tier", "", &spend.by_tier);
}

/// A section with a line for each key, which is shown after `prefix`.
fn breakdown(page: &mut Page, heading: &str, prefix: &str, rows: &BTreeMap<impl Display, Usage>) {
    if !rows.is_empty() {
        page.heading(heading);
    }
    for (key, spent) in rows {
        let name = format!("{prefix}{key}");
        page.line(format!("  {name:16}{spent}"));
    }
}
