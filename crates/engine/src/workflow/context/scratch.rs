//! The folder that a run's checks work in. It is in the run's work folder, beside the attempts,
//! which must outlast it.

use std::path::{Path, PathBuf};

use ouroboros_workspace::{TempFolder, remove, remove_later, remove_later_if_empty};

use crate::durable::attempt_record::AttemptRecord;
use crate::durable::session::Session;
use crate::folders::paths_in;
use crate::{Engine, Result};

pub(super) struct Scratch<'a> {
    folder: TempFolder,
    /// It is dropped second, when the removal of `folder` has been asked for.
    _work_folder: WorkFolder<'a>,
}

struct WorkFolder<'a> {
    engine: &'a Engine,
    path: PathBuf,
}

impl<'a> Scratch<'a> {
    /// Clears away what a killed process left, except for what its workers had done.
    pub(super) fn open(session: &Session<'a>) -> Result<Self> {
        let (engine, path) = (session.engine, session.engine.folders.work(&session.run));
        let attempts = AttemptRecord::all_in(&path);
        let entries = paths_in(&path);
        for entry in entries.filter(|entry| !attempts.iter().any(|attempt| attempt.owns(entry))) {
            // A file's name will be used again, so its removal cannot wait.
            if entry.is_dir() { remove_later(entry) } else { remove(&entry)? }
        }
        Ok(Self { folder: TempFolder::new_in(&path)?, _work_folder: WorkFolder { engine, path } })
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for WorkFolder<'_> {
    fn drop(&mut self) {
        let begun = AttemptRecord::all_in(&self.path).into_iter().filter(|one| one.call.is_some());
        for place in begun.filter_map(|attempt| attempt.place) {
            let place = place.display();
            self.engine.say(format!("An unfinished attempt is kept for the resume, in {place}"));
        }
        remove_later_if_empty(std::mem::take(&mut self.path));
    }
}
