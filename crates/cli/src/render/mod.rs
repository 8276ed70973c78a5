//! Results as text for people, and as files for CI.

mod checks;
mod ci;
mod interview;
mod lineage;
mod report;
mod seed;
mod setup;
mod spend;

use ouroboros_core::drift::{ACCEPTABLE, Drift};
use ouroboros_core::mechanical::{CheckKind, Project};
use ouroboros_core::text;
use ouroboros_engine::{Preview, Role, RoleAgents, RunRequest};

pub(crate) use self::checks::{checks, contract};
pub(crate) use self::ci::{junit, markdown};
pub(crate) use self::interview::{account, auto, question, round};
pub(crate) use self::lineage::{lineage, lineages};
pub(crate) use self::report::{project_runs, report, runs, verdict};
pub(crate) use self::seed::{differences, findings, left_out, next_run, seed};
pub(crate) use self::setup::changes;
pub(crate) use self::spend::spend;
use crate::console::{BAD, BOLD, DIM, GOOD, PLAIN, Page};

pub(crate) fn project(page: &mut Page, project: &Project) {
    let languages = project.languages.join(", ");
    page.span(BOLD, "Project: ").line(if languages.is_empty() {
        "no known kind"
    } else {
        &languages
    });
    for kind in CheckKind::ALL {
        let mut commands = project.checks.iter().filter(|check| check.kind == kind).peekable();
        if commands.peek().is_none() {
            page.styled(DIM, format!("  {:9}not configured", kind.name()));
        }
        for check in commands {
            page.line(format!("  {:9}{}", kind.name(), check.command));
        }
    }
}

pub(crate) fn preview(page: &mut Page, order: &RunRequest, preview: &Preview, agents: &RoleAgents) {
    seed(page, &order.seed);
    project(page.line(""), &preview.project);
    page.heading(format!("Plan, in {}", preview.folder.display()));
    for unit in &preview.plan.units {
        let waits: Vec<_> = unit
            .needs
            .iter()
            .chain(&unit.after)
            .map(|unit| format!(", after unit {unit}"))
            .collect();
        page.line(format!(
            "  Unit {}: {}{}",
            unit.number,
            text::criteria(&unit.criteria),
            waits.concat()
        ));
    }
    page.line(format!(
        "  Up to {} for each unit, and {} at once.",
        text::counted(order.options.attempts, "attempt"),
        text::counted(order.options.jobs, "unit")
    ));
    page.line(format!("  Limits: {}.", order.options.limits));
    let mut parts = vec![(Role::Worker, "Worker")];
    if !order.options.checks_only {
        page.line("  A model will write checks first, and may group these units.");
        parts.push((Role::Judge, "Judge"));
    }
    for (part, label) in parts {
        page.indented(
            2,
            PLAIN,
            format!(
                "{label}: {}",
                agents.agent(part).map_or_else(|p| p.to_string(), ouroboros_agents::Agent::name)
            ),
        );
    }
    page.line("").styled(DIM, "This was a dry run: nothing was spent or changed.");
}

pub(crate) fn drift(page: &mut Page, drift: &Drift) {
    let (style, word) = if drift.acceptable { (GOOD, "acceptable") } else { (BAD, "too far") };
    page.span(style, word)
        .line(format!("  drift {:.2}, acceptable up to {ACCEPTABLE:.2}", drift.combined));
    for (name, weight, value) in [
        ("goal", 0.5, drift.goal),
        ("constraint", 0.3, drift.constraint),
        ("ontology", 0.2, drift.ontology),
    ] {
        page.line(format!("  {name:11}{value:.2} × {weight}"));
    }
}
