//! Each host: whether it is there, and whether Ouroboros is in it.

use anyhow::Result;
use ouroboros_agents::{HOSTS, Host, HostTransport, ReportedUsage};
use ouroboros_core::text;
use ouroboros_engine::Engine;
use ouroboros_hosts::{
    ArtefactKind, ForeignEntries, HostFileChange, InstallMode, InstallOutcome, Installer,
};
use serde::Serialize;
use serde_json::json;

use super::context::CommandContext;
use crate::args::AgentArgs;
use crate::config::environment;
use crate::console::{BAD, BOLD, Console, DIM, Exit, GOOD, PLAIN, Page, UNSURE};

/// The column in which the details of a line begin.
pub(super) const DETAILS: usize = 21;

pub(super) async fn doctor(markdown: bool, console: &Console) -> Result<Exit> {
    if markdown {
        let table = table_for_manual();
        console.show(&table, |page| {
            page.span(PLAIN, &table);
        });
        return Ok(Exit::Done);
    }
    let app = CommandContext::open(&AgentArgs::default())?;
    let hosts = futures::future::try_join_all(HOSTS.iter().map(|host| examine(&app, host))).await?;
    let sandbox = app.engine.confinement();
    let pool = app.engine.pool_health().await?;

    let can_work = hosts.iter().any(|host| host.found) || !pool.is_empty();
    let is_healthy = can_work
        && pool.iter().all(|(_, health)| health.is_ok())
        && hosts.iter().all(|host| host.faults.is_empty());

    let mut pool_rows = Vec::new();
    for (name, health) in &pool {
        let detail = health.clone().unwrap_or_else(|fault| fault.to_string());
        pool_rows.push(json!({"name": name, "ok": health.is_ok(), "detail": detail}));
    }
    let result =
        json!({"healthy": is_healthy, "hosts": hosts, "sandbox": sandbox, "pool": pool_rows});
    console.show(&result, |page| {
        for (health, host) in hosts.iter().zip(HOSTS) {
            health.render(page, host);
        }
        for (name, health) in &pool {
            match health {
                Ok(detail) => page.span(GOOD, "ok      ").line(format!("{name:12} {detail}")),
                Err(fault) => {
                    page.span(BAD, "fault   ").line(format!("{name:12} {}", fault.cause));
                    page.indented(DETAILS, DIM, &fault.hint)
                }
            };
        }
        render_sandbox(page, &app.engine);
        page.styled(
            DIM,
            "No model was called. `ouroboros doctor --try` has the agent do some work.",
        );
    });
    Ok(if is_healthy { Exit::Done } else { Exit::Failed })
}

pub(super) fn render_sandbox(page: &mut Page, engine: &Engine) {
    let sandbox = engine.confinement();
    if sandbox.not_enforced.is_empty() {
        page.span(GOOD, "ok      ").line(format!("{:12} {}", "sandbox", sandbox.mechanism));
    } else {
        let gaps = sandbox.not_enforced.join("; ");
        page.span(UNSURE, "warning ").line(format!("{:12} not enforced: {gaps}", "sandbox"));
        page.indented(DETAILS, DIM, engine.sandbox_advice());
    }
}

#[derive(Serialize)]
struct HostHealth {
    host: &'static str,
    found: bool,
    version: Option<String>,
    /// The version that Ouroboros was run against.
    tried: Option<&'static str>,
    /// Present if its version is older than that.
    outdated: Option<String>,
    registration: InstallState,
    /// This covers rules and extensions too.
    skills: InstallState,
    /// Whether a role that only reads gets the host's tools, and not just the excerpt.
    read_only_tools: bool,
    faults: Vec<HostFault>,
}

#[derive(Serialize)]
struct HostFault {
    cause: String,
    fix: String,
}

/// How some of our files in a host compare with what `setup` would write.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum InstallState {
    Installed,
    #[serde(rename = "edited by you")]
    Edited,
    Missing,
    #[serde(rename = "someone else's")]
    Foreign,
    Unreadable,
    #[serde(rename = "out of date")]
    OutOfDate,
}

async fn examine(app: &CommandContext, host: &'static Host) -> Result<HostHealth> {
    let mut health = HostHealth {
        host: host.name,
        found: false,
        version: None,
        tried: host.tried,
        outdated: None,
        registration: InstallState::Missing,
        skills: InstallState::Missing,
        read_only_tools: host.driver.reading.is_some(),
        faults: vec![],
    };
    let Ok(program) = app.config.program(host) else { return Ok(health) };
    health.found = true;
    match app.engine.hosts().version_of(host, &program).await {
        Ok(version) => {
            health.outdated = host.advice_if_old(&version);
            health.version = Some(version);
        }
        Err(cause) => health.faults.push(HostFault {
            cause: format!("It does not start in the sandbox: {cause}"),
            fix: format!("Install it again with {}.", host.install),
        }),
    }

    let launcher = super::setup::launcher(&app.config)?;
    let mut installer = Installer::open(&app.config.state, InstallMode::DryRun)?;
    let changes = installer.install(host, &launcher, &environment(), ForeignEntries::Keep);
    let (server, rest): (Vec<_>, Vec<_>) =
        changes.iter().partition(|change| change.kind == ArtefactKind::Server);
    health.registration = install_state(&server, &mut health.faults);
    health.skills = install_state(&rest, &mut health.faults);
    Ok(health)
}

/// Reads the `changes` of a dry run of `setup`. The first that needs a fix is added to `faults`.
fn install_state(changes: &[&HostFileChange], faults: &mut Vec<HostFault>) -> InstallState {
    let mut state_without_fault = InstallState::Installed;
    for HostFileChange { outcome, path, cause, .. } in changes {
        let (state, fix) = match outcome {
            InstallOutcome::Unchanged => continue,
            InstallOutcome::Edited => {
                state_without_fault = InstallState::Edited;
                continue;
            }
            InstallOutcome::Added => (
                InstallState::Missing,
                "Run `ouroboros setup`, to use `ooo` in its chat. Runs need no setup.",
            ),
            InstallOutcome::Foreign => {
                (InstallState::Foreign, "Run `ouroboros setup --take-over`.")
            }
            InstallOutcome::Failed => {
                (InstallState::Unreadable, "Mend the file, then run `ouroboros setup`.")
            }
            InstallOutcome::Updated | InstallOutcome::Removed => {
                (InstallState::OutOfDate, "Run `ouroboros setup refresh`.")
            }
        };
        let cause = cause.clone().unwrap_or_else(|| text::name(&state));
        faults.push(HostFault { cause: format!("{}: {cause}", path.display()), fix: fix.into() });
        return state;
    }
    state_without_fault
}

impl HostHealth {
    fn render(&self, page: &mut Page, host: &Host) {
        let name = host.name;
        if !self.found {
            page.styled(DIM, format!("absent  {name:12} install it with {}", host.install));
            return;
        }
        let (style, word) = if self.faults.is_empty() { (GOOD, "ok") } else { (BAD, "fault") };
        let version = self.version.as_deref().unwrap_or("no version");
        let [server, skills] = [&self.registration, &self.skills].map(text::name);
        page.span(style, format!("{word:8}")).span(BOLD, format!("{name:12}"));
        page.line(format!(" {version}; server {server}; skills {skills}"));
        page.indented(DETAILS, UNSURE, self.outdated.as_deref().unwrap_or_default());
        if !self.read_only_tools && host.driver.asking.is_some() {
            let note = "It has no read-only tools, so as interviewer, planner or judge it gets only an excerpt.";
            page.indented(DETAILS, DIM, note);
        }
        for HostFault { cause, fix } in &self.faults {
            page.indented(DETAILS, PLAIN, cause).indented(DETAILS, DIM, fix);
        }
    }
}

/// The table of hosts in `docs/hosts.md`.
fn table_for_manual() -> String {
    let transport = |transport| match transport {
        HostTransport::Acp => "ACP",
        HostTransport::Stream(_) => "command line",
    };
    let mut lines = vec![
        "| Name | Host | Work | Model calls | Read-only tools | Reports | Run against a mock |\n"
            .to_owned(),
        "|---|---|---|---|---|---|---|\n".to_owned(),
    ];
    for Host { name, title, driver, reports, tried, .. } in HOSTS {
        let work = transport(driver.working.transport);
        let model_calls = driver.asking.map_or("no", |asking| transport(asking.transport));
        let reports = match reports {
            ReportedUsage::Cost => "tokens, cost",
            ReportedUsage::Tokens => "tokens",
            ReportedUsage::Nothing => "nothing",
        };
        let reads = if driver.reading.is_some() { "yes" } else { "no" };
        let tried = tried.unwrap_or("not run");
        lines.push(format!(
            "| `{name}` | {title} | {work} | {model_calls} | {reads} | {reports} | {tried} |\n"
        ));
    }
    lines.concat()
}
