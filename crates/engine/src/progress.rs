//! What a workflow is doing this moment, for the process that has it and for any other.
//!
//! Other processes read it from files. It is not in the journal: it is worth nothing a minute
//! later, and must cost no more. For the same reason no failure to write it stops any work.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use ouroboros_core::log::OrLog;
use ouroboros_core::routing::Tier;
use ouroboros_core::text;
use ouroboros_workspace::remove;
use serde::{Deserialize, Serialize};

/// An activity file is emptied when it has grown past this.
const ACTIVITY_BYTES: u64 = 16_000;
const LONGEST_LINE: usize = 200;
/// Of the file that an [`ActiveAttempt`] has in its run's work folder.
pub(crate) const ACTIVE_ATTEMPT_EXTENSION: &str = "worker";

#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    /// A new part of the work, such as a phase or a generation.
    Heading(&'a str),
    Step(&'a str),
    /// What only someone who knows the workings would want to read, such as a tier or a hash.
    Detail(&'a str),
    AttemptBegan {
        unit: usize,
    },
    /// The latest thing that the unit's worker has done.
    Action {
        unit: usize,
        action: &'a str,
    },
    AttemptEnded {
        unit: usize,
    },
}

pub type Watcher = Arc<dyn Fn(Progress<'_>) + Send + Sync>;

/// An attempt that is under way.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ActiveAttempt {
    pub unit: usize,
    pub attempt: usize,
    pub agent: String,
    pub tier: Option<Tier>,
    pub since: Timestamp,
    /// Its latest action.
    pub activity: Option<String>,
}

/// Passes progress to the watcher, and to the activity file of each job that this process has.
pub(crate) struct ProgressReporter {
    watcher: Watcher,
    activity_files: Mutex<Vec<File>>,
}

impl ProgressReporter {
    pub(crate) fn new(watcher: Watcher) -> Self {
        Self { watcher, activity_files: Mutex::default() }
    }

    /// From here on, progress goes to this file too.
    pub(crate) fn copy_to(&self, path: &Path) {
        let file = remove(path).and_then(|()| File::options().create(true).append(true).open(path));
        self.activity_files().extend(file.or_log("an activity file cannot be opened"));
    }

    pub(crate) fn report(&self, progress: Progress<'_>) {
        let line = match progress {
            Progress::Heading(line) | Progress::Step(line) => Some(line.into()),
            Progress::Action { unit, action } => Some(format!("Unit {unit}: {action}")),
            Progress::Detail(_) | Progress::AttemptBegan { .. } | Progress::AttemptEnded { .. } => {
                None
            }
        };
        if let Some(line) = line {
            for file in &*self.activity_files() {
                append_line(file, &line).or_log("a job's activity was not written");
            }
        }
        (self.watcher)(progress);
    }

    /// Shows `attempt` as under way, until what this returns is dropped.
    pub(crate) fn show_attempt(
        &self,
        work_folder: &Path,
        attempt: ActiveAttempt,
    ) -> ShownAttempt<'_> {
        let file = work_folder.join(format!("{}.{ACTIVE_ATTEMPT_EXTENSION}", attempt.unit));
        self.report(Progress::AttemptBegan { unit: attempt.unit });
        let shown = ShownAttempt { reporter: self, attempt, file };
        shown.save();
        shown
    }

    fn activity_files(&self) -> MutexGuard<'_, Vec<File>> {
        self.activity_files.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn append_line(mut file: &File, line: &str) -> io::Result<()> {
    if file.metadata()?.len() > ACTIVITY_BYTES {
        file.set_len(0)?;
    }
    // One write, so that no reader sees half a line.
    file.write_all(format!("{}\n", text::headline(line, LONGEST_LINE)).as_bytes())
}

pub(crate) struct ShownAttempt<'a> {
    reporter: &'a ProgressReporter,
    attempt: ActiveAttempt,
    file: PathBuf,
}

impl ShownAttempt<'_> {
    pub(crate) fn report_action(&mut self, action: &str) {
        self.attempt.activity = Some(action.into());
        self.save();
        self.reporter.report(Progress::Action { unit: self.attempt.unit, action });
    }

    /// The file is replaced whole, or a reader could find it empty and take the attempt for ended.
    fn save(&self) {
        let draft = self.file.with_extension("draft");
        fs_err::write(&draft, serde_json::json!(self.attempt).to_string())
            .and_then(|()| fs_err::rename(&draft, &self.file))
            .or_log("an active attempt was not shown");
    }
}

impl Drop for ShownAttempt<'_> {
    fn drop(&mut self) {
        remove(&self.file).or_log("an attempt that has ended is still shown");
        self.reporter.report(Progress::AttemptEnded { unit: self.attempt.unit });
    }
}
