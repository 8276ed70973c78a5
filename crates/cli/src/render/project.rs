//! How a project is checked, and what a run would do to it.

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::project::Project;
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_engine::{Preview, Role, RoleAgents};

use crate::console::{BOLD, DIM, PLAIN, Page};

pub(crate) fn project(page: &mut Page, project: &Project) {
    let languages = project.languages.join(", ");
    page.span(BOLD, "Project: ");
    page.line(if languages.is_empty() { "no known kind" } else { &languages });

    if let Some(setup) = &project.setup {
        page.line(format!("  {:9}{setup}", "setup"));
    }
    for service in &project.services {
        page.line(format!("  {:9}{}", "service", service.name));
    }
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

pub(crate) fn preview(page: &mut Page, seed: &Seed, preview: &Preview, agents: &RoleAgents) {
    super::seed::seed(page, seed);
    project(page.line(""), &preview.project);

    page.heading(format!("Plan, in {}", preview.folder.display()));
    for unit in &preview.plan.units {
        page.span(PLAIN, format!("  Unit {}: {}", unit.number, text::criteria(&unit.criteria)));
        for earlier in unit.needs.iter().chain(&unit.after) {
            page.span(PLAIN, format!(", after unit {earlier}"));
        }
        page.line("");
    }

    let options = &preview.options;
    let attempts = text::counted(options.attempts, "attempt");
    let units = text::counted(options.jobs, "unit");
    page.line(format!("  Up to {attempts} for each unit, and {units} at once."));
    page.line(format!("  Limits: {}.", options.limits));

    let mut roles = vec![Role::Worker];
    if !options.checks_only {
        page.line("  A model will write checks first, and may group these units.");
        roles.push(Role::Judge);
    }
    for role in roles {
        let agent = match agents.agent(role) {
            Ok(agent) => agent.name(),
            Err(problem) => problem.to_string(),
        };
        page.indented(2, PLAIN, format!("{role:?}: {agent}"));
    }
    page.line("").styled(DIM, "This was a dry run: nothing was spent or changed.");
}
