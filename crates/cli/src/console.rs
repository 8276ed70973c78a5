//! Results go to stdout and progress to stderr.

use std::io::Write;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use ouroboros_core::document::Problem;
use ouroboros_core::event::PauseReason;
use ouroboros_core::verdict::Verdict;
use ouroboros_engine::{Error, Watcher};
use serde::Serialize;
use serde_json::{Value, json};

use crate::listen::Quit;
use crate::page::log_if_unwritten;
pub(crate) use crate::page::{BAD, BOLD, DIM, GOOD, PLAIN, Page, UNSURE};
use crate::{live_lines, progress};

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
        live_lines::clear();
        if self.json {
            // This skips the terminal filter. JSON's own escapes keep the text safe, and whole.
            log_if_unwritten(writeln!(std::io::stdout(), "{:#}", json!(value)));
        } else {
            let mut page = Page::as_wide_as(&std::io::stdout());
            render(&mut page);
            page.print();
        }
    }

    /// Shows why a command line leads to no command: a fault, or else the help or the version.
    pub(crate) fn misuse(error: &anyhow::Error) -> Exit {
        let console = Self::new(std::env::args_os().any(|word| word == "--json"));
        let Some(usage) = error.downcast_ref::<clap::Error>() else { return console.fail(error) };
        log_if_unwritten(usage.print());
        if !usage.use_stderr() {
            return Exit::Done;
        }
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
        // Only an answer takes such a revision further, and its message says how to give one.
        let awaits_answer =
            matches!(error.downcast_ref(), Some(Error::Paused(PauseReason::RevisionUnclear, _)));
        self.stop(exit, &error.to_string(), !awaits_answer)
    }

    pub(crate) fn interrupted(&self) -> Exit {
        self.stop(Exit::Interrupted, "stopped by a signal", true)
    }

    fn stop(&self, exit: Exit, message: &str, is_resumable: bool) -> Exit {
        let (style, label, state) = match exit {
            Exit::Paused => (UNSURE, "paused: ", "paused"),
            Exit::Interrupted => (UNSURE, "interrupted: ", "interrupted"),
            Exit::Done
            | Exit::Failed
            | Exit::BadInput
            | Exit::Unverified
            | Exit::NotOurs
            | Exit::Own(_) => (BAD, "error: ", "failed"),
        };
        let mut page = Page::default();
        page.span(style, label).line(message);
        let mut value = json!({"error": message});
        if let Some(OpenSession { id_field, id, resume }) = self.session.get() {
            // The command is not repeated if the hint has it already.
            if is_resumable && !message.contains(resume) {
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
        live_lines::clear();
        page.tell();
        self.show(&value, |_| {});
        exit
    }
}
