//! The terminal UI, the report and the dashboard.

use std::io::IsTerminal;
use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Result, bail};
use ouroboros_core::document::Problem;
use ouroboros_engine::{CheckVisibility, Engine};
use ouroboros_ui::{Dashboard, Preferences, Setting};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::args::{DashboardArgs, Overrides, ReportArgs, TuiArgs};
use crate::config::{self, Config, KEYS, environment};
use crate::console::{BOLD, Console, DIM, Exit, PLAIN};

/// The user's settings, as the terminal UI and the dashboard read and change them.
struct SettingsFiles;

impl Preferences for SettingsFiles {
    fn list(&self) -> Result<Vec<Setting>, Problem> {
        let config = Config::load(environment(), &Overrides::new())?;
        let redactor = config.redactor();
        let folder = format!("{}/", config.state.display());
        let typed = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let row = |key: &'static config::SettingKey| {
            let setting = config.setting(key.name);
            Setting {
                key: key.name,
                value: setting.map(|s| redactor.redact(&typed(&s.value))).unwrap_or_default(),
                source: setting
                    .and_then(|s| Some(s.source.as_ref()?.to_string().replace(&folder, ""))),
                about: key.about,
            }
        };
        Ok(KEYS.iter().map(row).collect())
    }

    fn set(&self, key: &str, typed: &str) -> Result<(), Problem> {
        let set = config::set(&config::state_folder(&environment())?, key, typed);
        set.map(drop).map_err(|error| Problem::new(error.to_string(), ""))
    }
}

/// An engine that prints no progress, which would spoil the screen or the page.
fn quiet_engine() -> Result<Engine> {
    let settings = Config::load(environment(), &Overrides::new())?.settings()?;
    Ok(Engine::open(settings, Arc::new(|_| {}))?)
}

fn visibility(are_shown: bool) -> CheckVisibility {
    if are_shown { CheckVisibility::Shown } else { CheckVisibility::Hidden }
}

pub(super) async fn tui(TuiArgs { words, db_path }: TuiArgs, console: &Console) -> Result<Exit> {
    if db_path.is_some() {
        let hint = "Set OUROBOROS_HOME to the folder of another journal.";
        bail!(Problem::new("`--db-path` is not used", hint));
    }
    // Python Ouroboros has the subcommands `monitor` and `open`, which mean nothing more here.
    let mut ids = words.iter().map(String::as_str).filter(|id| !["monitor", "open"].contains(id));
    let session = ids.next();
    if let Some(second) = ids.next() {
        bail!(Problem::new(format!("`{second}` is a second id"), "Open one at a time."));
    }
    if console.is_json() || !std::io::stdout().is_terminal() || !std::io::stdin().is_terminal() {
        let hint = "Use `ouroboros status`, `ouroboros report ID` or `ouroboros dashboard`.";
        bail!(Problem::new("the terminal UI needs a terminal", hint));
    }

    let has_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    Box::pin(ouroboros_ui::tui(quiet_engine()?, &SettingsFiles, session, has_colour)).await?;
    Ok(Exit::Done)
}

pub(super) fn report(arguments: &ReportArgs, console: &Console) -> Result<Exit> {
    let ReportArgs { id, html, markdown, show_checks } = arguments;
    let engine = quiet_engine()?;
    let checks = visibility(*show_checks);
    let id = engine.reader().run_id(id)?;
    let description = ouroboros_ui::markdown(engine.reader(), &id, checks)?;

    let file = markdown.as_ref().and_then(Option::as_ref);
    if let Some(path) = html {
        fs_err::write(path, ouroboros_ui::html(engine.reader(), &id, checks)?)?;
    }
    if let Some(path) = file {
        fs_err::write(path, &description)?;
    }

    console.show(&json!({"session_id": id, "html": html, "markdown": description}), |page| {
        if file.is_none() && (markdown.is_some() || html.is_none()) {
            page.span(PLAIN, &description);
        } else {
            for path in html.iter().chain(file) {
                page.line(format!("Written to {}", path.display()));
            }
        }
    });
    Ok(Exit::Done)
}

pub(super) async fn dashboard(
    DashboardArgs { port, show_checks }: DashboardArgs,
    console: &Console,
) -> Result<Exit> {
    let engine = quiet_engine()?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|error| {
        let cause = format!("port {port} cannot be used: {error}");
        Problem::new(cause, "Leave out `--port` for a free one.")
    })?;

    let token = uuid::Uuid::new_v4().simple().to_string();
    let url = format!("http://{}/{token}/", listener.local_addr()?);
    console.show(&json!({"url": url}), |page| {
        page.styled(BOLD, &url);
        page.styled(
            DIM,
            "Whoever has this address can read your runs. Ctrl-C ends it, and no run.",
        );
    });

    let checks = visibility(show_checks);
    let reader = engine.reader().clone();
    let dashboard = Dashboard { reader, preferences: Box::new(SettingsFiles), checks, token };
    dashboard.serve(listener).await?;
    Ok(Exit::Done)
}
