//! Typed events in SQLite, appended and never changed.

mod history;
mod key;
mod original;
mod reader;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use ouroboros_core::event::{Event, Payload};
use ouroboros_core::id::SessionId;
use rusqlite::TransactionBehavior::Immediate;
use rusqlite::{Connection, params};
use rusqlite_migration::{M, MigrationDefinitionError, Migrations};
use serde::Serialize;

pub use self::history::{History, Record};
pub use self::key::StepKey;
pub use self::original::{Original, OriginalRun};
use self::reader::FAMILY;
pub use self::reader::JournalReader;

const MIGRATIONS: &[M<'_>] = &[
    M::up(include_str!("migrations/1-events.sql")),
    M::up(include_str!("migrations/2-beginnings.sql")),
];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{} cannot be opened: {cause}\n\
         Move it aside to start a new journal, or set OUROBOROS_HOME.",
        .path.display()
    )]
    Open { path: PathBuf, cause: String },
    #[error("{} was written by a newer Ouroboros\nUpdate Ouroboros to read it.", .0.display())]
    Newer(PathBuf),
    #[error(
        "the journal cannot be used: {0}\n\
         See that the state folder's disk has room, and try again."
    )]
    Storage(#[from] rusqlite::Error),
    #[error("the journal holds an event that cannot be read: {0}")]
    Event(#[from] serde_json::Error),
    #[error(
        "{session} has an event that cannot be read (number {sequence} of the journal): {cause}\n\
         Nothing else is affected. If a newer Ouroboros wrote it, update. \
         If not, begin that work anew."
    )]
    Unreadable { session: String, sequence: i64, cause: String },
    #[error("the journal holds a time that cannot be read: {0}")]
    Time(#[from] jiff::Error),
    #[error("the journal's step `{0}` holds another kind of result than this version expects")]
    Mismatch(String),
}

impl Error {
    /// Whether it is one session's events that are at fault, and not the journal as a whole.
    pub fn is_unreadable(&self) -> bool {
        matches!(self, Self::Unreadable { .. } | Self::Mismatch(_))
    }
}

/// An event on its way into the journal.
#[derive(Serialize)]
pub struct NewEvent {
    #[serde(skip)]
    step: Option<String>,
    #[serde(skip)]
    began: Timestamp,
    #[serde(flatten)]
    event: Event,
    /// It is stored beside the event's type and data, where earlier versions pass it over.
    #[serde(rename = "input", skip_serializing_if = "Option::is_none")]
    input_hash: Option<String>,
}

impl NewEvent {
    /// The result of the step `key`.
    pub fn step<T: Payload>(key: &StepKey<T>, result: T) -> Self {
        Self {
            step: Some(key.to_string()),
            input_hash: key.input_hash().map(String::from),
            ..Self::note(result)
        }
    }

    /// Something that happened, and that no workflow waits for.
    pub fn note(event: impl Payload) -> Self {
        Self { step: None, began: Timestamp::now(), event: event.into_event(), input_hash: None }
    }

    /// The same for an event that took time.
    #[must_use]
    pub fn began_at(self, began: Timestamp) -> Self {
        Self { began, ..self }
    }

    pub fn event(&self) -> &Event {
        &self.event
    }
}

/// Writes events. It reads them through its [`JournalReader`], which can be handed on alone.
pub struct Journal(JournalReader);

impl Journal {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let failed =
            |cause: &dyn ToString| Error::Open { path: path.into(), cause: cause.to_string() };
        // Two first starts at once would both try to create the tables.
        let lock = fs_err::File::create(path.with_extension("lock")).map_err(|e| failed(&e))?;
        lock.file().lock().map_err(|e| failed(&e))?;

        let mut connection = connect(path).map_err(|e| failed(&e))?;
        match Migrations::from_slice(MIGRATIONS).to_latest(&mut connection) {
            Ok(()) => Ok(Self(JournalReader::new(connection))),
            Err(rusqlite_migration::Error::MigrationDefinition(
                MigrationDefinitionError::DatabaseTooFarAhead,
            )) => Err(Error::Newer(path.into())),
            Err(error) => Err(failed(&error)),
        }
    }

    /// Commits events durably, all or none. A step's key can be used once in a session.
    pub fn append(&self, session: &SessionId, events: &[NewEvent]) -> Result<(), Error> {
        let mut connection = self.connection();
        let transaction = connection.transaction_with_behavior(Immediate)?;
        for event in events {
            transaction.execute(
                "INSERT INTO events (session, step, began, at, event) VALUES (?, ?, ?, ?, ?)",
                params![
                    session.as_str(),
                    event.step,
                    event.began.to_string(),
                    Timestamp::now().to_string(),
                    serde_json::to_string(event)?
                ],
            )?;
        }
        Ok(transaction.commit()?)
    }

    /// Prunes a whole family. It is the only way in which an event ever leaves.
    pub fn forget(&self, session: &SessionId) -> Result<(), Error> {
        let session = session.as_str();
        let mut connection = self.connection();
        let transaction = connection.transaction_with_behavior(Immediate)?;
        transaction.execute(
            &format!("INSERT OR IGNORE INTO forgotten SELECT session FROM events WHERE {FAMILY}"),
            [session],
        )?;
        transaction.execute(&format!("DELETE FROM events WHERE {FAMILY}"), [session])?;
        Ok(transaction.commit()?)
    }
}

impl Deref for Journal {
    type Target = JournalReader;

    fn deref(&self) -> &JournalReader {
        &self.0
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(30))?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    // A step's result was paid for: it must survive a power cut too.
    connection.pragma_update(None, "synchronous", "FULL")?;
    Ok(connection)
}

#[cfg(test)]
mod tests {
    use ouroboros_core::event::Stop;
    use ouroboros_core::interview::Answer;

    use super::*;

    const KEY: StepKey<Answer> = StepKey::fixed("k");

    fn answer(text: &str) -> Answer {
        Answer { question: "q".into(), answer: text.into(), ..Answer::default() }
    }

    #[test]
    fn a_step_has_one_result_for_good() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.db");
        Journal::open(&path)
            .unwrap()
            .append(&SessionId::new("s"), &[NewEvent::step(&KEY, answer("one"))])
            .unwrap();

        let journal = Journal::open(&path).unwrap();
        assert!(
            journal.append(&SessionId::new("s"), &[NewEvent::step(&KEY, answer("two"))]).is_err()
        );
        assert!(journal.connection().execute("DELETE FROM events", []).is_err());
        assert_eq!(journal.recall(&SessionId::new("s"), &KEY).unwrap(), Some(answer("one")));
        assert_eq!(journal.recall(&SessionId::new("other"), &KEY).unwrap(), None);
        assert!(matches!(
            journal.recall(&SessionId::new("s"), &StepKey::<Stop>::fixed("k")),
            Err(Error::Mismatch(_))
        ));
    }

    #[test]
    fn another_input_is_noticed_only_where_one_was_recorded() {
        let folder = tempfile::tempdir().unwrap();
        let journal = Journal::open(&folder.path().join("journal.db")).unwrap();
        journal
            .append(&SessionId::new("new"), &[NewEvent::step(&KEY.with_input(&1), answer("a"))])
            .unwrap();
        journal.append(&SessionId::new("old"), &[NewEvent::step(&KEY, answer("a"))]).unwrap();

        for (session, input, is_other) in [("new", 1, false), ("new", 2, true), ("old", 2, false)] {
            let (session, key) = (&SessionId::new(session), KEY.with_input(&input));
            assert_eq!(journal.has_other_input(session, &key).unwrap(), is_other);
            assert_eq!(journal.recall(session, &key).unwrap(), Some(answer("a")));
        }
    }

    #[test]
    fn a_foreign_file_is_named_and_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.db");
        Journal::open(&path).unwrap().connection().pragma_update(None, "user_version", 99).unwrap();
        assert!(matches!(Journal::open(&path), Err(Error::Newer(_))));

        fs_err::write(&path, "not a database, but long enough to have a header").unwrap();
        assert!(matches!(Journal::open(&path), Err(Error::Open { .. })));
        assert!(fs_err::read_to_string(&path).unwrap().starts_with("not a database"));
    }
}
