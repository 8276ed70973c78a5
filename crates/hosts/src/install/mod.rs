//! Puts our parts into hosts' files, and takes them out again.
//!
//! A record of each change is saved before the change is made, so whatever a crash leaves is still
//! known to be ours. It holds only the bytes that differ: hosts' files hold keys.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ouroboros_agents::Host;
use ouroboros_core::text;
use ouroboros_workspace::Env;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::edit::Part;
use crate::target::{Artefact, Launcher, artefacts};

const RECORD_FILE: &str = "installed.json";
const FORMAT: u32 = 1;
const LARGEST_FILE: u64 = 64 << 20;

#[derive(Debug, Serialize)]
pub struct Change {
    pub host: String,
    pub what: String,
    pub path: PathBuf,
    pub outcome: Outcome,
    /// Why it failed.
    pub cause: Option<String>,
}

impl Change {
    pub fn writes(&self) -> bool {
        matches!(self.outcome, Outcome::Added | Outcome::Updated | Outcome::Removed)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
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

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Record {
    host: String,
    what: String,
    part: Part,
    /// The hashes of what we have written there.
    ours: Vec<String>,
    /// What we took over.
    displaced: Option<Value>,
    /// The outermost file or folder on its path that we made.
    made: Option<PathBuf>,
    undos: Vec<Undo>,
}

/// Turns the file with this hash back into what it was without us.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Undo {
    hash: String,
    range: std::ops::Range<usize>,
    text: String,
}

impl Undo {
    fn between(before: &str, after: &str) -> Self {
        let same = |pairs: &mut dyn Iterator<Item = (char, char)>| {
            pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
        };
        let start: usize = same(&mut before.chars().zip(after.chars()));
        let tail: usize =
            same(&mut before[start..].chars().rev().zip(after[start..].chars().rev()));
        Self {
            hash: text::digest(after),
            range: start..after.len() - tail,
            text: before[start..before.len() - tail].into(),
        }
    }
}

impl Record {
    /// `file` as it would be had we never been there.
    fn without_us(&self, file: &str) -> Result<String, String> {
        let hash = text::digest(file);
        match self.undos.iter().find(|undo| undo.hash == hash) {
            Some(Undo { range, text, .. }) => {
                Ok([&file[..range.start], text, &file[range.end..]].concat())
            }
            None if self.part.read(file)? == self.displaced => Ok(file.into()),
            None => self.part.write(file, self.displaced.as_ref()),
        }
    }
}

#[derive(Deserialize)]
struct Stored {
    records: BTreeMap<PathBuf, Record>,
}

pub struct Installer {
    file: PathBuf,
    records: BTreeMap<PathBuf, Record>,
    /// Without it nothing is written, and each call only says what it would do.
    lock: Option<std::fs::File>,
}

impl Installer {
    pub fn open(state: &Path, dry_run: bool) -> io::Result<Self> {
        let lock = (!dry_run).then(|| {
            let lock = fs_err::File::create(state.join("config.lock"))?.into_file();
            lock.lock().map(|()| lock)
        });
        let (lock, file) = (lock.transpose()?, state.join(RECORD_FILE));
        let records = if file.exists() {
            let stored = text::stored::<Stored>(&fs_err::read(&file)?, FORMAT);
            stored.map_err(|problem| io::Error::other(problem.in_file(file.display())))?.records
        } else {
            BTreeMap::new()
        };
        Ok(Self { file, records, lock })
    }

    pub fn has(&self, host: &Host) -> bool {
        self.records.values().any(|record| record.host == host.name)
    }

    /// With `take_over`, what someone else put in our place gives way until we are removed.
    pub fn install(
        &mut self,
        host: &Host,
        launcher: &Launcher,
        env: &Env,
        take_over: bool,
    ) -> Vec<Change> {
        let wanted = artefacts(host, launcher, env);
        // What an earlier version installed there, or what a host no longer reads.
        let folder = host.folder(env).unwrap_or_default();
        let is_stale = |path: &Path, record: &Record| {
            record.host == host.name
                && path.starts_with(&folder)
                && wanted.iter().all(|a| a.path != path)
        };
        let mut changes = self.remove_where(is_stale);
        for artefact in wanted {
            let outcome = self.put(host, &artefact, take_over);
            changes.push(change(host.name, artefact.what, artefact.path, outcome));
        }
        changes
    }

    /// From one host, or from all.
    pub fn remove(&mut self, host: Option<&Host>) -> Vec<Change> {
        self.remove_where(|_, record| host.is_none_or(|host| host.name == record.host))
    }

    fn put(
        &mut self,
        host: &Host,
        Artefact { path, what, part, content }: &Artefact,
        take_over: bool,
    ) -> Result<Outcome, String> {
        let (file, known) = (self.read(path)?, self.records.get(path).cloned());
        let present = part.read(&file)?;
        let outcome = match (&present, &known) {
            (None, _) => Outcome::Added,
            (Some(present), _) if present == content => return Ok(Outcome::Unchanged),
            // Two hosts can be given one folder.
            (_, Some(known)) if known.host != host.name => return Ok(Outcome::Unchanged),
            (Some(present), Some(known))
                if known.ours.contains(&text::sorted_fingerprint(present))
                    || known.displaced.as_ref() == Some(present) =>
            {
                Outcome::Updated
            }
            (_, Some(_)) => return Ok(Outcome::Edited),
            (_, None) if take_over => Outcome::Updated,
            (_, None) => return Ok(Outcome::Foreign),
        };
        let mut record = known.unwrap_or_else(|| Record {
            host: host.name.into(),
            what: (*what).into(),
            part: part.clone(),
            ours: vec![],
            displaced: present,
            made: path
                .ancestors()
                .take_while(|path| path.symlink_metadata().is_err())
                .last()
                .map(Path::to_owned),
            undos: vec![],
        });
        let before = if outcome == Outcome::Added && !file.is_empty() {
            file.clone()
        } else {
            record.without_us(&file)?
        };
        let after = part.write(&before, Some(content))?;
        record.ours.push(text::sorted_fingerprint(content));
        record.undos.retain(|undo| undo.hash == text::digest(&file));
        record.undos.push(Undo::between(&before, &after));
        if self.lock.is_some() {
            self.records.insert(path.clone(), record);
            self.save().and_then(|()| replace(path, &after)).map_err(|error| error.to_string())?;
        }
        Ok(outcome)
    }

    fn remove_where(&mut self, is_chosen: impl Fn(&Path, &Record) -> bool) -> Vec<Change> {
        let chosen: Vec<_> = self
            .records
            .clone()
            .into_iter()
            .filter(|(path, record)| is_chosen(path, record))
            .collect();
        let outcomes: Vec<_> =
            chosen.iter().map(|(path, record)| self.take_out(path, record)).collect();
        if self.lock.is_some() {
            // Only now, since a folder that was made for one file holds others too.
            let made: Vec<_> =
                chosen.iter().filter_map(|(_, record)| record.made.as_ref()).collect();
            for folder in chosen
                .iter()
                .flat_map(|(path, _)| path.ancestors().skip(1))
                .filter(|folder| made.iter().any(|made| folder.starts_with(made)))
            {
                let _ = fs_err::remove_dir(folder);
            }
            for ((path, _), _) in
                chosen.iter().zip(&outcomes).filter(|(_, outcome)| outcome.is_ok())
            {
                self.records.remove(path);
            }
        }
        let saved = if chosen.is_empty() || self.lock.is_none() {
            Ok(())
        } else {
            self.save().map_err(|error| error.to_string())
        };
        chosen
            .into_iter()
            .zip(outcomes)
            .map(|((path, record), outcome)| {
                change(&record.host, &record.what, path, saved.clone().and(outcome))
            })
            .collect()
    }

    fn take_out(&self, path: &Path, record: &Record) -> Result<Outcome, String> {
        let file = self.read(path)?;
        let Some(present) = record.part.read(&file)? else { return Ok(Outcome::Removed) };
        if record.part == Part::Whole
            && !record.ours.contains(&text::sorted_fingerprint(&present))
            && record.displaced != Some(present)
        {
            return Ok(Outcome::Edited);
        }
        let restored = record.without_us(&file)?;
        let written = match &self.lock {
            None => Ok(()),
            Some(_) if restored.is_empty() && record.made.is_some() => fs_err::remove_file(path),
            Some(_) => replace(path, &restored),
        };
        written.map(|()| Outcome::Removed).map_err(|error| error.to_string())
    }

    /// A file that is not there is empty.
    fn read(&self, path: &Path) -> Result<String, String> {
        if self.lock.is_some() {
            let _ = fs_err::remove_file(draft_of(&real(path)));
        }
        match path.metadata() {
            Ok(file) if !file.is_file() || file.len() > LARGEST_FILE => {
                Err("it is not a file of a size that settings have".into())
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
            _ => String::from_utf8(fs_err::read(path).map_err(|error| error.to_string())?)
                .map_err(|_| "it is not UTF-8 text".into()),
        }
    }

    fn save(&self) -> io::Result<()> {
        if self.records.is_empty() {
            fs_err::remove_file(&self.file)
        } else {
            replace(
                &self.file,
                &serde_json::json!({"format": FORMAT, "records": self.records}).to_string(),
            )
        }
    }
}

fn change(host: &str, what: &str, path: PathBuf, outcome: Result<Outcome, String>) -> Change {
    Change {
        host: host.into(),
        what: what.into(),
        path,
        outcome: *outcome.as_ref().unwrap_or(&Outcome::Failed),
        cause: outcome.err(),
    }
}

/// A dotfile manager's link must stay a link, even one whose file is not there yet.
fn real(path: &Path) -> PathBuf {
    let target = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), target).take(40).last().unwrap_or_default()
}

/// Always the same name, so that the next call finds what a crash has left.
fn draft_of(path: &Path) -> PathBuf {
    path.with_added_extension("ouroboros-draft")
}

/// Replaces a file at once, and keeps its mode. A new one is its owner's alone.
pub fn replace(path: &Path, content: &str) -> io::Result<()> {
    let path = real(path);
    fs_err::create_dir_all(path.parent().unwrap_or(&path))?;
    let _ = fs_err::remove_file(draft_of(&path));
    let mut draft = ouroboros_workspace::platform::private_file(&draft_of(&path))?;
    draft.write_all(content.as_bytes())?;
    if let Ok(old) = path.metadata() {
        draft.set_permissions(old.permissions())?;
    }
    draft.sync_all()?;
    fs_err::rename(draft_of(&path), path)
}

#[cfg(test)]
mod tests;
