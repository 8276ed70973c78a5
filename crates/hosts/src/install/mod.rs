//! Puts our parts into hosts' files, and takes them out again.
//!
//! A record of each change is saved before the change is made, so whatever a crash leaves is still
//! known to be ours. It holds only the bytes that differ: hosts' files hold keys.

mod record;
mod replace;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use ouroboros_agents::Host;
use ouroboros_core::text;
use ouroboros_workspace::Env;
use serde::{Deserialize, Serialize};

use self::record::{InstallRecord, Undo};
pub use self::replace::replace_file;
use crate::artefact::{Artefact, ArtefactKind, Launcher, artefacts};
use crate::edit::FilePart;

const RECORD_FILE: &str = "installed.json";
const FORMAT: u32 = 1;
const LARGEST_FILE: u64 = 64 << 20;

/// The only writer of hosts' files, and of the records of what was written.
pub struct Installer {
    record_file: PathBuf,
    records: BTreeMap<PathBuf, InstallRecord>,
    /// A dry run has none.
    lock: Option<std::fs::File>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InstallMode {
    /// Nothing is written, and each call only says what it would do.
    DryRun,
    Write,
}

/// What becomes of an entry that someone else has put in our place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ForeignEntries {
    Keep,
    /// It gives way, and is put back when we are removed.
    TakeOver,
}

/// What was done to one file, or would be.
#[derive(Debug, Serialize)]
pub struct HostFileChange {
    pub host: String,
    #[serde(rename = "what")]
    pub kind: ArtefactKind,
    pub path: PathBuf,
    pub outcome: InstallOutcome,
    /// Why it failed.
    pub cause: Option<String>,
}

impl HostFileChange {
    fn new(
        host: &str,
        kind: ArtefactKind,
        path: PathBuf,
        result: Result<InstallOutcome, String>,
    ) -> Self {
        let outcome = *result.as_ref().unwrap_or(&InstallOutcome::Failed);
        // The cause is not logged. A parser's message may quote a line of the file, with a key.
        tracing::debug!(host, path = %path.display(), ?outcome, "a host's file was looked at");
        Self { host: host.into(), kind, path, outcome, cause: result.err() }
    }

    pub fn writes(&self) -> bool {
        matches!(
            self.outcome,
            InstallOutcome::Added | InstallOutcome::Updated | InstallOutcome::Removed
        )
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum InstallOutcome {
    Added,
    Updated,
    Removed,
    Unchanged,
    /// The user has changed it since, so it stays.
    Edited,
    /// Someone else put it there, such as Python Ouroboros, so it stays.
    Foreign,
    Failed,
}

#[derive(Deserialize)]
struct RecordFile {
    records: BTreeMap<PathBuf, InstallRecord>,
}

impl Installer {
    pub fn open(state: &Path, mode: InstallMode) -> io::Result<Self> {
        let lock = match mode {
            InstallMode::DryRun => None,
            InstallMode::Write => {
                let lock = fs_err::File::create(state.join("config.lock"))?.into_file();
                lock.lock()?;
                Some(lock)
            }
        };

        let record_file = state.join(RECORD_FILE);
        let mut records = BTreeMap::new();
        if record_file.exists() {
            let stored = text::stored::<RecordFile>(&fs_err::read(&record_file)?, FORMAT);
            let stored = stored.map_err(|problem| problem.in_file(record_file.display()));
            records = stored.map_err(io::Error::other)?.records;
        }
        Ok(Self { record_file, records, lock })
    }

    pub fn is_installed_in(&self, host: &Host) -> bool {
        self.records.values().any(|record| record.host == host.name)
    }

    pub fn install(
        &mut self,
        host: &Host,
        launcher: &Launcher,
        env: &Env,
        foreign: ForeignEntries,
    ) -> Vec<HostFileChange> {
        let wanted = artefacts(host, launcher, env);

        // An earlier version may have installed files that this one does not.
        let folder = host.folder(env).unwrap_or_default();
        let mut changes = self.remove_where(|path, record| {
            let is_wanted = wanted.iter().any(|artefact| artefact.path == path);
            record.host == host.name && path.starts_with(&folder) && !is_wanted
        });

        for artefact in wanted {
            let result = self.put(host, &artefact, foreign);
            changes.push(HostFileChange::new(host.name, artefact.kind, artefact.path, result));
        }
        changes
    }

    /// Takes us out of one host, or out of all.
    pub fn remove(&mut self, host: Option<&Host>) -> Vec<HostFileChange> {
        self.remove_where(|_, record| host.is_none_or(|host| host.name == record.host))
    }

    fn may_write(&self) -> bool {
        self.lock.is_some()
    }

    fn put(
        &mut self,
        host: &Host,
        artefact: &Artefact,
        foreign: ForeignEntries,
    ) -> Result<InstallOutcome, String> {
        let Artefact { path, part, content, .. } = artefact;
        let file = self.read(path)?;
        let present = part.read(&file)?;
        let known = self.records.get(path).cloned();
        let outcome = match (&present, &known) {
            (None, _) => InstallOutcome::Added,
            (Some(present), _) if present == content => return Ok(InstallOutcome::Unchanged),
            // Two hosts can be given one folder, and then the first keeps it.
            (_, Some(known)) if known.host != host.name => return Ok(InstallOutcome::Unchanged),
            (Some(present), Some(known)) if known.knows(present) => InstallOutcome::Updated,
            (_, Some(_)) => return Ok(InstallOutcome::Edited),
            (_, None) if foreign == ForeignEntries::TakeOver => InstallOutcome::Updated,
            (_, None) => return Ok(InstallOutcome::Foreign),
        };

        // An update starts from the file without us, so that one undo takes back all that we did.
        let mut record = known.unwrap_or_else(|| InstallRecord::new(host.name, artefact, present));
        let before = if outcome == InstallOutcome::Added && !file.is_empty() {
            file.clone()
        } else {
            record.without_us(&file)?
        };
        let after = part.write(&before, Some(content))?;
        record.add_write(content, &file, Undo::between(&before, &after));

        if self.may_write() {
            self.records.insert(path.clone(), record);
            self.save().map_err(|error| error.to_string())?;
            replace_file(path, &after).map_err(|error| error.to_string())?;
        }
        Ok(outcome)
    }

    fn remove_where(
        &mut self,
        is_chosen: impl Fn(&Path, &InstallRecord) -> bool,
    ) -> Vec<HostFileChange> {
        let mut chosen = self.records.clone();
        chosen.retain(|path, record| is_chosen(path, record));
        let results: Vec<_> =
            chosen.iter().map(|(path, record)| self.take_out(path, record)).collect();

        let mut saved = Ok(());
        if self.may_write() && !chosen.is_empty() {
            // This comes after all of the files, as a folder that was made for one holds others
            // too.
            remove_folders_that_we_made(&chosen);
            for (path, result) in chosen.keys().zip(&results) {
                if result.is_ok() {
                    self.records.remove(path);
                }
            }
            saved = self.save().map_err(|error| error.to_string());
        }

        let mut changes = Vec::new();
        for ((path, record), result) in chosen.into_iter().zip(results) {
            changes.push(HostFileChange::new(
                &record.host,
                record.kind,
                path,
                saved.clone().and(result),
            ));
        }
        changes
    }

    fn take_out(&self, path: &Path, record: &InstallRecord) -> Result<InstallOutcome, String> {
        let file = self.read(path)?;
        let Some(present) = record.part.read(&file)? else { return Ok(InstallOutcome::Removed) };
        // A whole file that the user has edited is theirs now. An entry goes even so, or the host
        // would keep starting a server that is gone.
        if record.part == FilePart::Whole && !record.knows(&present) {
            return Ok(InstallOutcome::Edited);
        }

        let restored = record.without_us(&file)?;
        if self.may_write() {
            let is_ours_alone = restored.is_empty() && record.made.is_some();
            let written = if is_ours_alone {
                fs_err::remove_file(path)
            } else {
                replace_file(path, &restored)
            };
            written.map_err(|error| error.to_string())?;
        }
        Ok(InstallOutcome::Removed)
    }

    /// A file that is not there reads as empty.
    fn read(&self, path: &Path) -> Result<String, String> {
        if self.may_write() {
            replace::remove_draft(path);
        }
        match path.metadata() {
            Ok(file) if !file.is_file() || file.len() > LARGEST_FILE => {
                Err("it is not a file of a size that settings have".into())
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
            _ => {
                let bytes = fs_err::read(path).map_err(|error| error.to_string())?;
                String::from_utf8(bytes).map_err(|_| "it is not UTF-8 text".into())
            }
        }
    }

    fn save(&self) -> io::Result<()> {
        if self.records.is_empty() {
            return fs_err::remove_file(&self.record_file);
        }
        let stored = serde_json::json!({"format": FORMAT, "records": self.records});
        replace_file(&self.record_file, &stored.to_string())
    }
}

/// Removes each folder that was made for these files, unless it holds something else by now.
fn remove_folders_that_we_made(removed: &BTreeMap<PathBuf, InstallRecord>) {
    let made: Vec<_> = removed.values().filter_map(|record| record.made.as_ref()).collect();
    let folders = removed.keys().flat_map(|path| path.ancestors().skip(1));
    for folder in folders.filter(|folder| made.iter().any(|made| folder.starts_with(made))) {
        if let Err(error) = fs_err::remove_dir(folder) {
            tracing::debug!(%error, "a folder that we made stays");
        }
    }
}

#[cfg(test)]
mod tests;
