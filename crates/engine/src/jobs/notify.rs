//! Telling the user's own program that a job has ended, waits, or needs them.

use std::time::Duration;

use jiff::Timestamp;
use ouroboros_core::id::SessionId;
use ouroboros_core::log::OrLog;
use ouroboros_core::text;
use ouroboros_workspace::End;
use serde::Serialize;

use crate::{Engine, JobReport, Report, State};

const TIMEOUT: Duration = Duration::from_secs(30);

/// What `notify.command` reads on its standard input. It may be posted anywhere, so it holds no
/// check and no output.
#[derive(Serialize)]
struct Notification<'a> {
    event: NotifiedEvent,
    /// What `resume` takes.
    session_id: &'a SessionId,
    /// One line for a person.
    text: String,
    goal: &'a str,
    verdict: Option<String>,
    branch: Option<&'a str>,
    folder: Option<String>,
    /// Why it has stopped or waits, and what to do about it.
    cause: Option<&'a str>,
    resumes_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum NotifiedEvent {
    Ended,
    /// It needs the user.
    Paused,
    Failed,
    Cancelled,
    /// It goes on by itself.
    Waiting,
}

impl Engine {
    /// For a job that this process has just let go of.
    pub(super) async fn notify_of_stop(&self, id: &SessionId) {
        let event = match self.reader.state(id) {
            Ok(State::Completed) => NotifiedEvent::Ended,
            Ok(State::Paused) => NotifiedEvent::Paused,
            Ok(State::Cancelled) => NotifiedEvent::Cancelled,
            // Another process has it, and tells of its end.
            Ok(State::Running) => return,
            Ok(State::Failed | State::Interrupted | State::Unreadable) | Err(_) => {
                NotifiedEvent::Failed
            }
        };
        self.notify(id, event, None).await;
    }

    pub(crate) async fn notify_of_wait(&self, id: &SessionId, cause: &str, end: Timestamp) {
        self.notify(id, NotifiedEvent::Waiting, Some((cause, end))).await;
    }

    /// A program that fails is named, and changes nothing about the job.
    async fn notify(&self, id: &SessionId, event: NotifiedEvent, wait: Option<(&str, Timestamp)>) {
        let argv = self.settings.notify_command.clone();
        if argv.is_empty() {
            return;
        }
        let report = self.reader.job_report(id).or_log("there is no job to tell of");
        let (goal, stopped, run): (_, _, Option<&Report>) = match &report {
            Some(JobReport::Run(run)) => (&run.goal, &run.stopped, Some(run)),
            Some(JobReport::Auto(auto)) => (&auto.goal, &auto.stopped, auto.run.as_ref()),
            Some(JobReport::ShortJob(_)) | None => return,
        };

        let has_ended = matches!(event, NotifiedEvent::Ended);
        let verdict = run.and_then(|run| run.verdict).filter(|_| has_ended);
        let verdict = verdict.as_ref().map(text::name);
        let standing = verdict.clone().unwrap_or_else(|| text::name(&event));
        let notification = Notification {
            event,
            session_id: id,
            text: format!("{id} {standing}: {}", text::headline(goal, 100)),
            goal,
            verdict,
            branch: run.map(|run| &*run.branch),
            folder: run.map(|run| run.folder.display().to_string()),
            cause: wait.map(|(cause, _)| cause).or(stopped.as_deref()),
            resumes_at: wait.map(|(_, end)| end),
        };

        // It does not start in the project, whose files must not choose what runs.
        let folder = self.folders.home.as_ref().unwrap_or(&self.folders.state);
        let line = format!("{}\n", serde_json::json!(notification));
        let fault = match self.run_users_program(argv, line, folder, TIMEOUT).await {
            Ok(finished) if finished.end == End::Exited(0) => return,
            Ok(finished) => format!("{}. {}", finished.end, text::last_words(&finished.stderr)),
            Err(error) => error.to_string(),
        };
        self.say(format!("`notify.command` failed: {}", self.settings.redactor.redact(&fault)));
    }
}
