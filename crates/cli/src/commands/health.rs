//! `status health`: whether everything that a run needs is there.

use anyhow::Result;
use ouroboros_agents::Agent;
use ouroboros_checks::browser;
use ouroboros_core::text;
use ouroboros_engine::{Engine, Role};
use serde::Serialize;
use serde_json::json;

use super::context::CommandContext;
use crate::args::AgentArgs;
use crate::config::Config;
use crate::console::{BAD, Console, DIM, Exit, GOOD, Page, UNSURE};

#[derive(Serialize)]
struct HealthCheck {
    name: &'static str,
    status: HealthStatus,
    /// What was found. Any lines after the first say what to do about it.
    detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum HealthStatus {
    Ok,
    /// A run can do without it.
    Warning,
    Error,
}

impl HealthCheck {
    fn new(name: &'static str, status: HealthStatus, detail: impl Into<String>) -> Self {
        Self { name, status, detail: detail.into() }
    }
}

pub(super) fn health(console: &Console) -> Result<Exit> {
    let CommandContext { config, engine } = CommandContext::open(&AgentArgs::default())?;
    let checks = [
        HealthCheck::new("state", HealthStatus::Ok, config.state.display().to_string()),
        git(),
        agent("worker", Role::Worker, &config),
        agent("judge", Role::Judge, &config),
        seats(&config),
        sandbox(&engine),
        browser(&config),
    ];

    let is_healthy = checks.iter().all(|check| check.status != HealthStatus::Error);
    console.show(&json!({"healthy": is_healthy, "checks": checks}), |page| {
        for check in &checks {
            render(page, check);
        }
        let remark = "No model was called, so this does not show whether an agent is logged in.";
        page.styled(DIM, remark);
    });
    Ok(if is_healthy { Exit::Done } else { Exit::Failed })
}

fn render(page: &mut Page, HealthCheck { name, status, detail }: &HealthCheck) {
    let style = match status {
        HealthStatus::Ok => GOOD,
        HealthStatus::Warning => UNSURE,
        HealthStatus::Error => BAD,
    };
    let (found, advice) = detail.split_once('\n').unwrap_or((detail, ""));
    page.span(style, format!("{:8}", text::name(status)));
    page.line(format!("{name:8} {found}")).indented(17, DIM, advice);
}

fn git() -> HealthCheck {
    match which::which("git") {
        Ok(path) => HealthCheck::new("git", HealthStatus::Ok, path.display().to_string()),
        Err(_) => HealthCheck::new("git", HealthStatus::Error, "not found\nInstall git."),
    }
}

fn agent(name: &'static str, role: Role, config: &Config) -> HealthCheck {
    match config.agents().agent(role) {
        Ok(agent) => HealthCheck::new(name, HealthStatus::Ok, agent.name()),
        Err(problem) => HealthCheck::new(name, HealthStatus::Error, problem.to_string()),
    }
}

fn seats(config: &Config) -> HealthCheck {
    if let Some(problem) = config.named_seats().into_iter().find_map(Result::err) {
        return HealthCheck::new("seats", HealthStatus::Warning, problem.to_string());
    }
    let names: Vec<_> = config.agents().seats.iter().map(Agent::name).collect();
    if names.is_empty() {
        return HealthCheck::new("seats", HealthStatus::Warning, "none");
    }
    HealthCheck::new("seats", HealthStatus::Ok, names.join(", "))
}

fn sandbox(engine: &Engine) -> HealthCheck {
    if let Err(error) = engine.require_named_sandbox() {
        return HealthCheck::new("sandbox", HealthStatus::Error, error.to_string());
    }
    let confinement = engine.confinement();
    if confinement.not_enforced.is_empty() {
        return HealthCheck::new("sandbox", HealthStatus::Ok, confinement.mechanism);
    }
    let detail = format!(
        "{}; not enforced: {}\n{}",
        confinement.mechanism,
        confinement.not_enforced.join("; "),
        engine.sandbox_advice()
    );
    HealthCheck::new("sandbox", HealthStatus::Warning, detail)
}

fn browser(config: &Config) -> HealthCheck {
    let path = std::env::var("PATH").ok();
    if let Some(program) = browser::find(config.text("checks.browser"), path.as_ref()) {
        return HealthCheck::new("browser", HealthStatus::Ok, program);
    }
    let detail = "not found\nBrowser checks need Chromium or Chrome.";
    HealthCheck::new("browser", HealthStatus::Warning, detail)
}
