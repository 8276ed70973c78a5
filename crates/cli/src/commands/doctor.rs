//! Each host: whether it is there, and whether Ouroboros is in it.

use std::fmt::Write;

use anyhow::Result;
use ouroboros_agents::{HOSTS, Host, Reports, Transport};
use ouroboros_hosts::{Change, Installer, Outcome};
use serde::Serialize;
use serde_json::json;

use super::App;
use crate::args::AgentArgs;
use crate::config::environment;
use crate::console::{BAD, BOLD, Console, DIM, Exit, GOOD, PLAIN, UNSURE};

#[derive(Serialize)]
struct Checkup {
    host: &'static str,
    found: bool,
    version: Option<String>,
    /// The version that Ouroboros was run against.
    tried: Option<&'static str>,
    registration: &'static str,
    skills: &'static str,
    faults: Vec<Fault>,
}

#[derive(Serialize)]
struct Fault {
    cause: String,
    fix: String,
}

pub(super) async fn doctor(markdown: bool, console: &Console) -> Result<Exit> {
    if markdown {
        console.show(&table(), |page| {
            page.span(PLAIN, table());
        });
        return Ok(Exit::Done);
    }
    let app = App::open(&AgentArgs::default())?;
    let checkups =
        futures::future::try_join_all(HOSTS.iter().map(|host| examine(&app, host))).await?;
    let sandbox = app.engine.confinement();
    let pool = app.engine.pool_health().await?;
    let pooled = pool.iter().map(|(name, health)| json!({"name": name, "ok": health.is_ok(), "detail": health.clone().unwrap_or_else(|fault| fault.to_string())}));
    let is_healthy = (checkups.iter().any(|one| one.found) || !pool.is_empty())
        && pool.iter().all(|(_, health)| health.is_ok())
        && checkups.iter().all(|one| !one.found || one.faults.is_empty());
    console.show(&json!({"healthy": is_healthy, "hosts": checkups, "sandbox": sandbox, "pool": pooled.collect::<Vec<_>>()}), |page| {
        for (Checkup { host, found, version, registration, skills, faults, .. }, row) in
            checkups.iter().zip(&HOSTS)
        {
            if !found {
                page.styled(DIM, format!("absent  {host:12} install it with {}", row.install));
                continue;
            }
            let (style, word) = if faults.is_empty() { (GOOD, "ok") } else { (BAD, "fault") };
            page.span(style, format!("{word:8}")).span(BOLD, format!("{host:12}"));
            page.line(format!(
                " {}; server {registration}; skills {skills}",
                version.as_deref().unwrap_or("no version")
            ));
            for Fault { cause, fix } in faults {
                page.indented(21, PLAIN, cause).indented(21, DIM, fix);
            }
        }
        for (name, health) in &pool {
            match health {
                Ok(detail) => page.span(GOOD, "ok      ").line(format!("{name:12} {detail}")),
                Err(fault) => page.span(BAD, "fault   ").line(format!("{name:12} {}", fault.cause)).indented(21, DIM, &fault.hint),
            };
        }
        match sandbox.not_enforced.as_slice() {
            [] => {
                page.span(GOOD, "ok      ").line(format!("{:12} {}", "sandbox", sandbox.mechanism))
            }
            gaps => page
                .span(UNSURE, "warning ")
                .line(format!("{:12} not enforced: {}", "sandbox", gaps.join("; ")))
                .indented(21, DIM, "On Linux, install bubblewrap."),
        };
    });
    Ok(if is_healthy { Exit::Done } else { Exit::Failed })
}

async fn examine(app: &App, host: &'static Host) -> Result<Checkup> {
    let mut checkup = Checkup {
        host: host.name,
        found: false,
        version: None,
        tried: host.tried,
        registration: "missing",
        skills: "missing",
        faults: vec![],
    };
    let Ok(program) = app.config.program(host) else { return Ok(checkup) };
    checkup.found = true;
    match app.engine.version_of(host, &program).await {
        Ok(version) => checkup.version = Some(version),
        Err(cause) => checkup.faults.push(Fault {
            cause: format!("It does not start in the sandbox: {cause}"),
            fix: format!("Install it again with {}.", host.install),
        }),
    }
    let changes = Installer::open(&app.config.state, true)?.install(
        host,
        &super::setup::launcher(&app.config)?,
        &environment(),
        false,
    );
    let (server, rest): (Vec<_>, Vec<_>) =
        changes.iter().partition(|change| change.what == "server");
    for (standing, changes) in [(&mut checkup.registration, server), (&mut checkup.skills, rest)] {
        let worst = changes
            .iter()
            .find(|change| !matches!(change.outcome, Outcome::Unchanged | Outcome::Edited));
        let (word, fix) = match worst.map(|change| change.outcome) {
            None if changes.iter().any(|change| change.outcome == Outcome::Edited) => {
                ("edited by you", "")
            }
            None => ("installed", ""),
            Some(Outcome::Added) => ("missing", "Run `ouroboros setup`."),
            Some(Outcome::Foreign) => ("someone else's", "Run `ouroboros setup --take-over`."),
            Some(Outcome::Failed) => ("unreadable", "Mend the file, then run `ouroboros setup`."),
            Some(_) => ("out of date", "Run `ouroboros setup refresh`."),
        };
        *standing = word;
        checkup.faults.extend(worst.map(|Change { path, cause, .. }| Fault {
            cause: format!("{}: {}", path.display(), cause.as_deref().unwrap_or(word)),
            fix: fix.into(),
        }));
    }
    Ok(checkup)
}

/// The manual's table.
fn table() -> String {
    let mut table = String::from(
        "| Name | Host | Work | Model calls | Reports | Run against a mock |\n|---|---|---|---|---|---|\n",
    );
    let transport =
        |transport| if matches!(transport, Transport::Acp) { "ACP" } else { "command line" };
    for host in &HOSTS {
        let reports = [(Reports::Cost, "tokens, cost"), (Reports::Tokens, "tokens")]
            .into_iter()
            .find(|(level, _)| *level == host.reports);
        let _ = writeln!(
            table,
            "| `{}` | {} | {} | {} | {} | {} |",
            host.name,
            host.title,
            transport(host.working.transport),
            host.asking.map_or("no", |call| transport(call.transport)),
            reports.map_or("nothing", |(_, words)| words),
            host.tried.unwrap_or("not run"),
        );
    }
    table
}
