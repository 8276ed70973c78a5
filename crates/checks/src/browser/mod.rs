//! Browser checks. The app, the browser and this driver all run inside the check's sandbox.

mod devtools;
mod page;

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use ouroboros_core::contract::Browser;
use serde::{Deserialize, Serialize};

use self::page::Page;
use crate::config::CheckoutConfig;
use crate::quote;

/// The hidden command of this program that calls [`drive`].
pub const COMMAND: &str = "browser-check";
pub(crate) const SCREENSHOT: &str = "screenshot.png";

const PROGRAMS: [&str; 5] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];
const START_LIMIT: Duration = Duration::from_mins(1);

#[derive(Serialize, Deserialize)]
struct Order {
    program: String,
    visit: Browser,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    App(String),
    /// The prefix makes the check count as one that could not run.
    #[error("ouroboros-browser: the browser could not be driven: {0}")]
    Browser(#[from] std::io::Error),
}

/// The browser to use: the one that the user named, or the first that is installed.
pub fn find(named: Option<&str>, path: Option<&String>) -> Option<String> {
    let mut candidates = named.map_or(PROGRAMS.to_vec(), |named| vec![named]).into_iter();
    let found = candidates.find_map(|program| which::which_in(program, path, "/").ok())?;
    Some(found.display().to_string())
}

pub(crate) fn script(config: &CheckoutConfig, visit: &Browser) -> String {
    let Some(program) = find(config.allowances.browser.as_deref(), config.env.get("PATH")) else {
        let cause = "no browser was found; install Chromium, or name one in `checks.browser`";
        return format!("echo {}; exit 1", quote(&format!("ouroboros-browser: {cause}")));
    };
    let order = serde_json::json!(Order { program, visit: visit.clone() }).to_string();
    format!(
        "printf %s {} | {} {COMMAND}",
        quote(&order),
        quote(&config.own_program.to_string_lossy())
    )
}

/// Starts the app and takes the steps of the order that is read from `input`.
/// What it starts is ended with the rest of the check's processes.
pub fn drive(
    input: impl std::io::Read,
    reports: &Path,
    log: &mut impl Write,
) -> Result<(), Failure> {
    let Order { program, visit } = serde_json::from_reader(input).map_err(std::io::Error::other)?;
    let port = serve(&visit.start)?;
    let profile = tempfile::tempdir()?;
    let mut page = Page::open(&program, profile.path(), port)?;
    let taken = (1..).zip(&visit.steps).try_for_each(|(number, step)| {
        writeln!(log, "step {number}: {}", serde_json::json!(step))?;
        page.take(step)
    });
    fs_err::write(reports.join(SCREENSHOT), page.screenshot()?)?;
    taken
}

fn serve(start: &str) -> Result<u16, Failure> {
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let mut app = Command::new("bash");
    app.args(["-c", start]).env("PORT", port.to_string()).stdin(Stdio::null());
    let mut app = app.stdout(std::io::stderr()).spawn()?;
    let deadline = Instant::now() + START_LIMIT;
    while TcpStream::connect(("localhost", port)).is_err() {
        // A start script may put the server in the background and exit with 0.
        if let Some(status) = app.try_wait()?.filter(|status| !status.success()) {
            return Err(Failure::App(format!("the app ended before it served $PORT ({status})")));
        }
        if Instant::now() > deadline {
            return Err(Failure::App("the app did not start to serve $PORT".into()));
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(port)
}
