//! Three views of the journal: the terminal UI, a run's report and the dashboard.
//! None of them holds a rule of the loop.

mod dashboard;
mod diff;
mod figures;
mod log_line;
mod markdown;
mod page;
mod tui;
mod words;

use ouroboros_core::document::Problem;
use serde::Serialize;

pub use self::dashboard::Dashboard;
pub use self::diff::{Ink, TerminalLine, file_summary, terminal_lines};
pub use self::markdown::{markdown, pull_request_body};
pub use self::page::html;
pub use self::tui::tui;

/// The configuration, which only the program around us can read and write.
pub trait Preferences: Send + Sync {
    fn list(&self) -> Result<Vec<Setting>, Problem>;
    fn set(&self, key: &str, typed: &str) -> Result<(), Problem>;
}

#[derive(Debug, Serialize)]
pub struct Setting {
    pub key: &'static str,
    /// As it would be typed. Empty when it is not set.
    pub value: String,
    pub source: Option<String>,
    pub about: &'static str,
}
