//! Browser checks. The app, the browser and this driver all run inside the check's sandbox.

mod devtools;
mod page;

use std::io::{self, Read, Write};
use std::path::Path;

use ouroboros_core::contract::Browser;
use ouroboros_toolchains::shell::quote;
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::page::BrowserPage;
use crate::config::CheckoutConfig;
use crate::server;

/// The hidden command of this program that calls [`drive`].
pub const COMMAND: &str = "browser-check";
/// The name under which the driver leaves its screenshot among the check's reports.
pub(crate) const SCREENSHOT: &str = "screenshot.png";

/// The driver is another process. It begins a line of its output with this to tell the runner that
/// the browser was at fault, and not the app.
const FAULT_MARK: &str = "ouroboros-browser: ";

const PROGRAMS: [&str; 5] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

/// What the runner sends to the driver's stdin.
#[derive(Serialize, Deserialize)]
struct DriverRequest {
    program: String,
    visit: Browser,
}

/// Why a visit did not succeed.
#[derive(Debug, thiserror::Error)]
pub enum VisitFailure {
    /// The app did not start, or did not do what a step expects. The check has failed.
    #[error("{0}")]
    App(String),
    /// The check could not run.
    #[error("{FAULT_MARK}the browser could not be driven: {0}")]
    Browser(#[from] io::Error),
}

/// The browser to use: the one that the user `named`, or else the first that is on `path`.
pub fn find(named: Option<&str>, path: Option<&String>) -> Option<String> {
    let candidates = named.map_or(PROGRAMS.to_vec(), |named| vec![named]);
    let found = candidates.iter().find_map(|program| which::which_in(program, path, "/").ok())?;
    Some(found.display().to_string())
}

/// The browser that a check under `config` would use.
pub fn of_checks(config: &CheckoutConfig) -> Option<String> {
    find(config.allowances.browser.as_deref(), config.env.get("PATH"))
}

/// The bash that has this program [`drive`] the visit.
pub(crate) fn script(config: &CheckoutConfig, visit: &Browser) -> String {
    let Some(program) = of_checks(config) else {
        let cause = "no browser was found; install Chromium, or name one in `checks.browser`";
        return format!("echo {}; exit 1", quote(&format!("{FAULT_MARK}{cause}")));
    };
    let request = json!(DriverRequest { program, visit: visit.clone() }).to_string();
    let driver = config.own_program.to_string_lossy();
    format!("printf %s {} | {} {COMMAND}", quote(&request), quote(&driver))
}

/// What was wrong with the browser, if the `output` of a [`script`] says that something was.
pub(crate) fn fault_in(output: &str) -> Option<&str> {
    output.lines().find_map(|line| line.strip_prefix(FAULT_MARK))
}

/// Starts the app, takes the steps that are read from `input`, and leaves a screenshot in
/// `reports`. What it starts is ended with the rest of the check's processes.
pub fn drive(input: impl Read, reports: &Path, log: &mut impl Write) -> Result<(), VisitFailure> {
    let DriverRequest { program, visit } =
        serde_json::from_reader(input).map_err(io::Error::other)?;
    let port = server::start(&visit.start)?.map_err(VisitFailure::App)?;
    let profile = tempfile::tempdir()?;
    let mut page = BrowserPage::open(&program, profile.path(), port)?;

    let result = (1..).zip(&visit.steps).try_for_each(|(number, step)| {
        writeln!(log, "step {number}: {}", json!(step))?;
        page.take_step(step)
    });
    // The screenshot matters most when a step has failed.
    fs_err::write(reports.join(SCREENSHOT), page.screenshot()?)?;
    result
}
