//! Results go to stdout and progress to stderr. Whatever is printed is made safe to show first.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use anstyle::{AnsiColor, Style};
use ouroboros_core::document::Problem;
use ouroboros_core::text::printable;
use ouroboros_core::verdict::Verdict;
use ouroboros_engine::{Error, Watcher};
use serde::Serialize;
use serde_json::{Value, json};

use crate::listen::Quit;
use crate::progress;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const UNSURE: Style = AnsiColor::Yellow.on_default().bold();

/// How a command ended, which decides the exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Done,
    Failed,
    BadInput,
    Unverified,
    Paused,
    /// `dispatch` leaves the text to the agent.
    NotOurs,
    Interrupted,
    /// The status of a plugin's command, passed on.
    Own(u8),
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Done => 0,
            Exit::Failed => 1,
            Exit::BadInput => 2,
            Exit::Unverified => 3,
            Exit::Paused => 4,
            Exit::NotOurs => 78,
            Exit::Interrupted => 130,
            Exit::Own(status) => status,
        })
    }
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Approved => Self::Done,
            Verdict::Rejected => Self::Failed,
            Verdict::Unverified => Self::Unverified,
        }
    }
}

/// Styled text. Only the styles are ours, so only they may hold escape sequences.
#[derive(Default)]
pub(crate) struct Page {
    text: String,
    /// The width of the terminal that it is for. In a file or a pipe, no line is broken.
    width: Option<usize>,
}

impl Page {
    pub(crate) fn as_wide_as(stream: &impl IsTerminal) -> Self {
        let size = stream.is_terminal().then(terminal_size::terminal_size).flatten();
        let width = size.map(|(width, _)| width.0.into());
        Self { text: String::new(), width }
    }

    /// Ends the line with `text`. What does not fit goes on below, `hang` columns in.
    pub(crate) fn flow(&mut self, hang: usize, style: Style, text: impl AsRef<str>) -> &mut Self {
        let text = printable(text.as_ref());
        let used = textwrap::core::display_width(self.text.rsplit('\n').next().unwrap_or_default());
        let [first, rest] = [used, hang].map(|columns| " ".repeat(columns));
        let options = textwrap::Options::new(self.width.unwrap_or(usize::MAX))
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .break_words(false);
        let filled = textwrap::fill(&text, options.initial_indent(&first).subsequent_indent(&rest));
        self.styled(style, filled.get(used..).unwrap_or_default())
    }

    /// How far to indent what stands under a column, unless that would leave no room.
    pub(crate) fn margin(&self, wanted: usize) -> usize {
        if self.width.is_some_and(|width| width < wanted + 45) { 5 } else { wanted }
    }

    pub(crate) fn span(&mut self, style: Style, text: impl AsRef<str>) -> &mut Self {
        self.text.extend([
            style.render().to_string(),
            printable(text.as_ref()).into(),
            style.render_reset().to_string(),
        ]);
        self
    }

    pub(crate) fn styled(&mut self, style: Style, text: impl AsRef<str>) -> &mut Self {
        self.span(style, text).text.push('\n');
        self
    }

    pub(crate) fn line(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.styled(PLAIN, text)
    }

    /// Starts a section, after an empty line.
    pub(crate) fn heading(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.line("").styled(BOLD, text)
    }

    pub(crate) fn indented(&mut self, by: usize, style: Style, text: impl AsRef<str>) -> &mut Self {
        text.as_ref()
            .lines()
            .fold(self, |page, line| page.styled(style, format!("{:by$}{line}", "")))
    }

    /// Writes the page to stderr.
    pub(crate) fn tell(&self) {
        log_if_unwritten(progress::above(|| anstream::stderr().write_all(self.text.as_bytes())));
    }

    fn print(&self) {
        log_if_unwritten(anstream::stdout().write_all(self.text.as_bytes()));
    }
}

/// A closed pipe is the reader's choice, so it does not fail the command.
fn log_if_unwritten(written: std::io::Result<()>) {
    if let Err(error) = written {
        tracing::debug!(%error, "some output could not be written");
    }
}

/// The session that a command is working on.
struct OpenSession {
    /// The name of its id in JSON.
    id_field: &'static str,
    id: String,
    /// The command that goes on with it.
    resume: String,
}

/// Shows a command's result or fault, as text or as one JSON value.
pub(crate) struct Console {
    json: bool,
    session: OnceLock<OpenSession>,
    /// More fields for the JSON of a fault or a pause.
    attached: OnceLock<Value>,
}

impl Console {
    pub(crate) fn new(json: bool) -> Self {
        Self { json, session: OnceLock::new(), attached: OnceLock::new() }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.json
    }

    pub(crate) fn watcher() -> Watcher {
        Arc::new(progress::show)
    }

    /// From here on, a fault or an interruption names the run and how to go on with it.
    pub(crate) fn enter_run(&self, id: &str) {
        self.enter("session_id", id, "resume");
    }

    pub(crate) fn enter_interview(&self, id: &str) {
        self.enter("interview_id", id, "interview --resume");
    }

    pub(crate) fn enter_auto(&self, id: &str) {
        self.enter("auto_session_id", id, "auto --resume");
    }

    /// The first session counts: `auto` is resumed as a whole, not by the run that it starts.
    fn enter(&self, id_field: &'static str, id: &str, command: &str) {
        let resume = format!("ouroboros {command} {id}");
        self.session.get_or_init(|| OpenSession { id_field, id: id.into(), resume });
    }

    pub(crate) fn attach(&self, fields: Value) {
        self.attached.get_or_init(|| fields);
    }

    pub(crate) fn show(&self, value: &impl Serialize, render: impl FnOnce(&mut Page)) {
        progress::end();
        if self.json {
            // This skips the terminal filter. JSON's own escapes keep the text safe, and whole.
            log_if_unwritten(writeln!(std::io::stdout(), "{:#}", json!(value)));
        } else {
            let mut page = Page::as_wide_as(&std::io::stdout());
            render(&mut page);
            page.print();
        }
    }

    /// Shows what clap has to say, which is a fault, or else the help or the version.
    pub(crate) fn misuse(usage: &clap::Error) -> Exit {
        log_if_unwritten(usage.print());
        if !usage.use_stderr() {
            return Exit::Done;
        }
        let console = Self::new(std::env::args_os().any(|word| word == "--json"));
        console.show(&json!({"error": usage.to_string().trim()}), |_| {});
        Exit::BadInput
    }

    pub(crate) fn fail(&self, error: &anyhow::Error) -> Exit {
        let exit = match error.downcast_ref::<Error>() {
            Some(Error::Input(_)) => Exit::BadInput,
            Some(Error::Cancelled(_)) => Exit::Interrupted,
            Some(error) if error.is_pause() => Exit::Paused,
            _ if error.is::<Quit>() => Exit::Interrupted,
            _ if error.is::<Problem>() => Exit::BadInput,
            _ => Exit::Failed,
        };
        self.stop(exit, &error.to_string())
    }

    pub(crate) fn interrupted(&self) -> Exit {
        self.stop(Exit::Interrupted, "stopped by a signal")
    }

    fn stop(&self, exit: Exit, message: &str) -> Exit {
        let (style, label, state) = match exit {
            Exit::Paused => (UNSURE, "paused: ", "paused"),
            Exit::Interrupted => (UNSURE, "interrupted: ", "interrupted"),
            _ => (BAD, "error: ", "failed"),
        };
        let mut page = Page::default();
        page.span(style, label).line(message);
        let mut value = json!({"error": message});
        if let Some(OpenSession { id_field, id, resume }) = self.session.get() {
            // The command is not repeated if the hint has it already.
            if !message.contains(resume) {
                page.line(format!("Every finished step is kept. Go on with `{resume}`."));
            }
            value = json!({
                *id_field: id,
                "state": state,
                "verdict": null,
                "error": message,
                "resume": resume,
            });
        }
        for (name, field) in self.attached.get().and_then(Value::as_object).into_iter().flatten() {
            if value.get(name).is_none() {
                value[name] = field.clone();
            }
        }
        progress::end();
        page.tell();
        self.show(&value, |_| {});
        exit
    }
}
