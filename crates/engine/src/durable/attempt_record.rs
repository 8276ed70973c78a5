//! What is known of an attempt before the journal has it: where its files are, and its spend.
//!
//! Nothing is saved when a run is stopped, because SIGKILL leaves no time for that. Instead a
//! worker's checkout and its record stay on disk until the attempt is in the journal. So a signal,
//! a cancel, a crash and a full disk all leave the same thing behind. The next resume salvages that
//! into the journal, and the worker goes on in the same checkout, with its stash and its ignored
//! files.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ouroboros_core::log::OrLog;
use ouroboros_core::text;
use ouroboros_core::usage::Usage;
use ouroboros_journal::{History, StepKey};
use ouroboros_workspace::{Checkout, TempFolder, remove, remove_later};
use serde::{Deserialize, Serialize};

use super::keys;
use crate::folders::paths_in;

const EXTENSION: &str = "attempt";
/// A record is always padded to this, and written over in place. So it can be brought up to date
/// on a disk that has since become full.
const RESERVED_BYTES: usize = 32 << 10;

/// Later versions must read this too, so any new field needs a default.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct AttemptRecord {
    #[serde(skip)]
    file: PathBuf,
    /// The attempt's key, among those of the whole run.
    step: String,
    /// The folder of its checkout, once there is one.
    pub(crate) place: Option<PathBuf>,
    /// Absent until the checkout is complete.
    pub(crate) call: Option<CallRecord>,
}

/// The latest call of a worker in that checkout.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct CallRecord {
    /// It counts the attempt's calls from 1, and each but the last ends as the salvage of that
    /// number.
    pub(crate) number: usize,
    pub(crate) agent: String,
    /// What the checkout has beside its tree.
    pub(crate) lent: Vec<String>,
    pub(crate) usage: Usage,
    /// Present once the worker has finished.
    pub(crate) reply: Option<String>,
}

impl AttemptRecord {
    /// The record of `step` in a run's work folder, which is empty if there is none on disk.
    pub(crate) fn of(folder: &Path, step: &str) -> Self {
        let file = folder.join(&text::digest(step)[..16]).with_extension(EXTENSION);
        Self::read(file.clone()).unwrap_or(Self { file, step: step.into(), ..Self::default() })
    }

    pub(crate) fn all_in(folder: &Path) -> Vec<Self> {
        let files = paths_in(folder);
        let records = files.filter(|file| file.extension().is_some_and(|kind| kind == EXTENSION));
        records.filter_map(Self::read).collect()
    }

    fn read(file: PathBuf) -> Option<Self> {
        // Most attempts have no record, since they have either not begun or are in the journal.
        let bytes = fs_err::read(&file).ok()?;
        let record: Self =
            serde_json::from_slice(&bytes).or_log("an attempt's record is damaged")?;
        Some(Self { file, ..record })
    }

    /// Whether `path` is this record or its checkout.
    pub(crate) fn owns(&self, path: &Path) -> bool {
        self.file == path || self.place.as_deref() == Some(path)
    }

    /// What its call has spent, unless the events of the `whole` run have that already.
    pub(crate) fn unrecorded_usage(&self, whole: &History) -> Option<Usage> {
        let call = self.call.as_ref()?;
        let salvage = keys::salvage(&StepKey::new(self.step.clone()), call.number);
        let own = [self.step.clone(), salvage.to_string()];
        let mut steps = whole.records.iter().filter_map(|record| record.step.as_ref());
        (!steps.any(|step| own.contains(step))).then_some(call.usage)
    }

    /// The folder for the checkout of call `number`: that of the call before it, or else a new one.
    pub(crate) fn place_for(&mut self, number: usize, is_chat: bool) -> io::Result<PathBuf> {
        let goes_on = self.call.as_ref().is_some_and(|call| call.number + 1 == number);
        if let Some(place) = self.place.clone().filter(|place| goes_on && Checkout::is_in(place)) {
            return Ok(place);
        }
        self.discard()?;
        // A chat's agent must be able to edit its checkout, and should not be led into the state
        // folder.
        let parent = if is_chat { std::env::temp_dir() } else { self.file.with_file_name("") };
        let place = TempFolder::kept_in(&parent, "ouroboros-attempt-")?;
        (self.place, self.call) = (Some(place.clone()), None);
        self.save().map(|()| place)
    }

    pub(crate) fn save_call(&self, call: CallRecord) -> io::Result<()> {
        Self { call: Some(call), ..self.clone() }.save()
    }

    fn save(&self) -> io::Result<()> {
        let mut json = serde_json::to_vec(self)?;
        json.resize(json.len().max(RESERVED_BYTES), b' ');
        fs_err::OpenOptions::new().write(true).create(true).open(&self.file)?.write_all(&json)
    }

    /// For when the journal has the attempt, or it is given up.
    pub(crate) fn discard(&self) -> io::Result<()> {
        remove(&self.file)?;
        self.place.clone().into_iter().for_each(remove_later);
        Ok(())
    }
}
