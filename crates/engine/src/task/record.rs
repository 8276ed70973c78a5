//! What is known of an attempt before the journal has it: where its files are, and what it has spent.
//!
//! Nothing is saved when a run is stopped, because SIGKILL leaves no time for that. Instead a worker's
//! checkout and its record stay on disk until the attempt is in the journal. So a signal, a cancel,
//! a crash and a full disk all leave the same thing behind, and the next resume takes it up.

use std::io::Write;
use std::path::{Path, PathBuf};

use ouroboros_agents::Reply;
use ouroboros_checks::{Collected, Lab};
use ouroboros_core::text;
use ouroboros_core::usage::Usage;
use ouroboros_workspace::{Checkout, remove, remove_later};
use serde::{Deserialize, Serialize};

use super::Worked;
use crate::Result;

const EXTENSION: &str = "attempt";
/// A record is always padded to this, and written over in place. So it can be brought up to date
/// on a disk that has since become full.
const RESERVED_BYTES: usize = 32 << 10;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct AttemptRecord {
    #[serde(skip)]
    file: PathBuf,
    /// The key, among those of the whole run, that its files are saved under if it is interrupted.
    pub(crate) step: String,
    /// The folder of its checkout, once there is one.
    pub(crate) place: Option<PathBuf>,
    pub(super) lent: Vec<String>,
    pub(super) agent: String,
    /// Absent until the worker is called.
    pub(crate) usage: Option<Usage>,
    /// Present once the worker has finished.
    pub(super) reply: Option<String>,
}

/// An attempt that an earlier process left.
pub(crate) struct Recovered {
    pub(crate) worked: Worked,
    /// Whether the worker came to its end, so that only its files were still to be taken.
    pub(crate) is_finished: bool,
}

impl AttemptRecord {
    /// The record of `step` in a run's work folder, which is empty if there is none on disk.
    pub(crate) fn of(folder: &Path, step: &str) -> Self {
        let file = folder.join(&text::digest(step)[..16]).with_extension(EXTENSION);
        Self::read(file.clone()).unwrap_or(Self { file, step: step.into(), ..Self::default() })
    }

    pub(crate) fn all_in(folder: &Path) -> Vec<Self> {
        let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let records = files.filter(|file| file.extension().is_some_and(|kind| kind == EXTENSION));
        records.filter_map(Self::read).collect()
    }

    fn read(file: PathBuf) -> Option<Self> {
        let record: Self = serde_json::from_slice(&fs_err::read(&file).ok()?).ok()?;
        Some(Self { file, ..record })
    }

    pub(super) fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    /// Whether `path` is this record or its checkout.
    pub(crate) fn owns(&self, path: &Path) -> bool {
        self.file == path || self.place.as_deref() == Some(path)
    }

    pub(super) fn with_usage(&self, usage: Usage) -> Self {
        Self { usage: Some(usage), ..self.clone() }
    }

    pub(super) fn save(&self) -> std::io::Result<()> {
        let mut json = serde_json::to_vec(self)?;
        json.resize(json.len().max(RESERVED_BYTES), b' ');
        fs_err::OpenOptions::new().write(true).create(true).open(&self.file)?.write_all(&json)
    }

    /// The files and the spend that it holds. `before` is the tree that the worker was given.
    pub(crate) async fn recover(&self, lab: &Lab, before: &str) -> Result<Option<Recovered>> {
        let Some((place, usage)) = self.place.as_ref().zip(self.usage) else {
            self.discard()?;
            return Ok(None);
        };
        // The user may have removed the files, to make room. What was spent counts all the same.
        let checkout = Checkout::reopen(&lab.site().repository, place).ok();
        let checkout = checkout.filter(|checkout| checkout.path().is_dir());
        let Collected { tree, left_out } = match &checkout {
            Some(checkout) => lab.collect(checkout, before, &self.lent).await?,
            None => Collected { tree: before.into(), left_out: vec![] },
        };
        let reply = Ok(Reply { text: self.reply.clone().unwrap_or_default(), usage });
        let worked = Worked { tree, left_out, agent: self.agent.clone(), reply };
        Ok(Some(Recovered { worked, is_finished: self.reply.is_some() && checkout.is_some() }))
    }

    /// For when the journal has the attempt, or it is given up.
    pub(crate) fn discard(&self) -> std::io::Result<()> {
        remove(&self.file)?;
        self.place.clone().into_iter().for_each(remove_later);
        Ok(())
    }
}
