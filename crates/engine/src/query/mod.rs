//! Views of runs, interviews and jobs. They are folded from the journal, and change nothing.

mod activity;
pub(crate) mod applied;
pub(crate) mod auto;
pub(crate) mod finished;
mod handed_over;
pub(crate) mod inspect;
pub(crate) mod interview;
pub(crate) mod job;
pub(crate) mod lineage;
pub(crate) mod listing;
pub(crate) mod lookup;
pub(crate) mod next_step;
pub(crate) mod patch;
pub(crate) mod project;
pub(crate) mod report;
mod runs;
pub(crate) mod state;
mod trace;

use ouroboros_core::id::SessionId;
use ouroboros_core::redact::Redactor;
use ouroboros_journal::{History, JournalReader, Record};

use crate::folders::Folders;
use crate::{Error, Progress, Result, Watcher};

/// Answers every question about what has happened. It can write no event and has no agent, so
/// whatever is given only this, as the dashboard is, can neither change a run nor spend anything.
///
/// A method that takes text takes whatever a user may type: an id, or the start of one. A
/// [`SessionId`] is a whole id.
#[derive(Clone)]
pub struct Reader {
    pub(crate) folders: Folders,
    pub(crate) journal: JournalReader,
    pub(crate) redactor: Redactor,
    /// Is told of each session that a list leaves out.
    pub(crate) watcher: Watcher,
}

impl Reader {
    /// Every event of a session and of its generations, hidden checks included.
    pub fn events(&self, id: &SessionId) -> Result<History> {
        let history = self.journal.family(id)?;
        if history.records.is_empty() {
            return Err(Error::input(format!("nothing has the id `{id}`"), "Check the id."));
        }
        Ok(history)
    }

    /// Those that come after the first `known`.
    pub fn events_after(&self, id: &SessionId, known: usize) -> Result<Vec<Record>> {
        Ok(self.journal.family_after(id, known)?.records)
    }

    /// It grows whenever any process records anything. Reading it costs next to nothing.
    pub fn last_event_number(&self) -> Result<i64> {
        Ok(self.journal.last_event_number()?)
    }

    /// The one session whose id has `prefix` and starts with `typed`, with or without that prefix.
    /// `list_command` is the command that shows such ids.
    fn find(&self, prefix: &str, typed: &str, list_command: &str) -> Result<SessionId> {
        // A run's branch is a natural thing to paste.
        let typed = typed.trim();
        let typed = typed.rfind(prefix).map_or(typed, |at| &typed[at..]);
        let found =
            self.journal.sessions(&format!("{prefix}{}", typed.trim_start_matches(prefix)))?;
        if let Some(exact) = found.iter().find(|id| id.as_str() == typed) {
            return Ok(exact.clone());
        }
        let hint = format!("`ouroboros {list_command}` lists the ids.");
        match found.as_slice() {
            [id] if !typed.is_empty() => Ok(id.clone()),
            [] => Err(Error::input(format!("nothing has the id `{typed}`"), hint)),
            _ => Err(Error::input(format!("`{typed}` is not enough of an id"), hint)),
        }
    }

    /// A list without the sessions whose events cannot be read, each of which is named instead.
    fn readable<T>(&self, each: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
        let mut readable = Vec::new();
        for one in each {
            match one {
                Err(error) if error.is_unreadable() => {
                    (self.watcher)(Progress::Step(&format!("Left out: {error}")));
                }
                one => readable.push(one?),
            }
        }
        Ok(readable)
    }
}
