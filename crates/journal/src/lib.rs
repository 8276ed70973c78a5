//! Typed events in SQLite, appended and never changed.

mod history;
mod key;
mod original;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use ouroboros_core::event::{Event, Payload};
use rusqlite::TransactionBehavior::Immediate;
use rusqlite::{Connection, params};
use rusqlite_migration::{M, MigrationDefinitionError, Migrations};
use serde::Serialize;

pub use self::history::{History, Record};
pub use self::key::StepKey;
pub use self::original::{Original, OriginalRun};

const MIGRATIONS: &[M<'_>] = &[
    M::up(include_str!("migrations/1-events.sql")),
    M::up(include_str!("migrations/2-beginnings.sql")),
];

/// A session, and those whose ids are its own, a `/` and more. `0` is the character after `/`.
const FAMILY: &str = "(session = ?1 OR (session > ?1 || '/' AND session < ?1 || '0'))";
/// A step's key, after the part of its session's id that follows the family's.
const STEP_IN_FAMILY: &str = "ltrim(substr(session, length(?1) + 1) || '/', '/') || step";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} cannot be opened: {cause}\nMove it aside to start a new journal, or set OUROBOROS_HOME.", .path.display())]
    Open { path: PathBuf, cause: String },
    #[error("{} was written by a newer Ouroboros\nUpdate Ouroboros to read it.", .0.display())]
    Newer(PathBuf),
    #[error(
        "the journal cannot be used: {0}\nSee that the state folder's disk has room, and try again."
    )]
    Storage(#[from] rusqlite::Error),
    #[error("the journal holds an event that cannot be read: {0}")]
    Event(#[from] serde_json::Error),
    #[error(
        "{session} has an event that cannot be read (number {sequence} of the journal): {cause}\nNothing else is affected. If a newer Ouroboros wrote it, update. If not, begin that work anew."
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

pub struct Journal(Mutex<Connection>);

impl Journal {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let failed =
            |cause: &dyn ToString| Error::Open { path: path.into(), cause: cause.to_string() };
        // Two first starts at once would both try to create the tables.
        let lock = fs_err::File::create(path.with_extension("lock")).map_err(|e| failed(&e))?;
        lock.file().lock().map_err(|e| failed(&e))?;

        let mut connection = connect(path).map_err(|e| failed(&e))?;
        match Migrations::from_slice(MIGRATIONS).to_latest(&mut connection) {
            Ok(()) => Ok(Self(Mutex::new(connection))),
            Err(rusqlite_migration::Error::MigrationDefinition(
                MigrationDefinitionError::DatabaseTooFarAhead,
            )) => Err(Error::Newer(path.into())),
            Err(error) => Err(failed(&error)),
        }
    }

    /// Commits events durably, all or none. A step's key can be used once in a session.
    pub fn append(&self, session: &str, events: &[NewEvent]) -> Result<(), Error> {
        let mut connection = self.connection();
        let transaction = connection.transaction_with_behavior(Immediate)?;
        for event in events {
            transaction.execute(
                "INSERT INTO events (session, step, began, at, event) VALUES (?, ?, ?, ?, ?)",
                params![
                    session,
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
    pub fn forget(&self, session: &str) -> Result<(), Error> {
        let mut connection = self.connection();
        let transaction = connection.transaction_with_behavior(Immediate)?;
        transaction.execute(
            &format!("INSERT OR IGNORE INTO forgotten SELECT session FROM events WHERE {FAMILY}"),
            [session],
        )?;
        transaction.execute(&format!("DELETE FROM events WHERE {FAMILY}"), [session])?;
        Ok(transaction.commit()?)
    }

    /// A session's last event, if it is a `T`.
    pub fn latest<T: Payload>(&self, session: &str) -> Result<Option<T>, Error> {
        let last = self
            .select("sequence = (SELECT max(sequence) FROM events WHERE session = ?)", [session])?;
        Ok(last.first().and_then(|record| T::of(&record.event)).cloned())
    }

    /// The result of a step, if it has finished.
    pub fn recall<T: Payload>(&self, session: &str, key: &StepKey<T>) -> Result<Option<T>, Error> {
        let step = key.as_str();
        let found = self.select("session = ? AND step = ?", [session, step])?.pop();
        let typed =
            |record: Record| T::of(&record.event).cloned().ok_or(Error::Mismatch(step.into()));
        found.map(typed).transpose()
    }

    /// Whether the step was recorded with another input than `key` has. A step that an earlier
    /// version recorded has no hash of its input, and is taken as it is.
    pub fn has_other_input<T>(&self, session: &str, key: &StepKey<T>) -> Result<bool, Error> {
        let Some(input_hash) = key.input_hash() else { return Ok(false) };
        let sql = "SELECT count(*) > 0 FROM events
                   WHERE session = ? AND step = ? AND event ->> 'input' != ?";
        let values = [session, key.as_str(), input_hash];
        Ok(self.connection().query_row(sql, values, |row| row.get(0))?)
    }

    pub fn history(&self, session: &str) -> Result<History, Error> {
        Ok(History { session: session.into(), records: self.select("session = ?", [session])? })
    }

    /// The events of a session and of those beneath it, whose steps begin with their own part of the id.
    pub fn family(&self, session: &str) -> Result<History, Error> {
        self.family_after(session, 0)
    }

    /// The same without the events that cannot be read.
    pub fn readable_family(&self, session: &str) -> Result<History, Error> {
        let rows = self.select_each(STEP_IN_FAMILY, FAMILY, [session])?;
        Ok(History { session: session.into(), records: rows.into_iter().flatten().collect() })
    }

    /// The same without the first `known`.
    pub fn family_after(&self, session: &str, known: usize) -> Result<History, Error> {
        let filter = format!(
            "sequence IN (SELECT sequence FROM events WHERE {FAMILY} ORDER BY sequence LIMIT -1 OFFSET {known})"
        );
        Ok(History {
            session: session.into(),
            records: self
                .select_each(STEP_IN_FAMILY, &filter, [session])?
                .into_iter()
                .collect::<Result<_, _>>()?,
        })
    }

    /// How many events of these types a family has.
    pub fn count(&self, session: &str, types: &[&str]) -> Result<usize, Error> {
        let sql = format!(
            "SELECT count(*) FROM events WHERE {FAMILY} AND event ->> 'type' IN (SELECT value FROM json_each(?2))"
        );
        let count: u32 = self.connection().query_row(
            &sql,
            [session, &serde_json::to_string(types)?],
            |row| row.get(0),
        )?;
        Ok(count as usize)
    }

    /// When a session's first event was recorded.
    pub fn began(&self, session: &str) -> Result<Timestamp, Error> {
        let sql = "SELECT at FROM events WHERE session = ? ORDER BY sequence LIMIT 1";
        Ok(self.connection().query_row(sql, [session], |row| row.get::<_, String>(0))?.parse()?)
    }

    /// The number of the last event of all.
    pub fn mark(&self) -> Result<i64, Error> {
        Ok(self.connection().query_row(
            "SELECT coalesce(max(sequence), 0) FROM events",
            [],
            |row| row.get(0),
        )?)
    }

    /// The ids that start with `prefix` and have no parent, newest first.
    pub fn sessions(&self, prefix: &str) -> Result<Vec<String>, Error> {
        let connection = self.connection();
        // From one id to the next through the index, so that the number of events does not matter.
        let mut query = connection.prepare_cached(
            "WITH RECURSIVE ids(id) AS (
                 SELECT min(session) FROM events WHERE session >= ?1
                 UNION ALL
                 SELECT (SELECT min(session) FROM events WHERE session > id) FROM ids WHERE instr(id, ?1) = 1
             )
             SELECT id FROM ids WHERE instr(id, ?1) = 1 AND instr(id, '/') = 0
             ORDER BY (SELECT min(sequence) FROM events WHERE session = id) DESC",
        )?;
        Ok(query.query_map([prefix], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The first events of the latest runs, interviews and `auto`s whose numbers are below `before`.
    /// One that cannot be read is passed over.
    pub fn beginnings(
        &self,
        before: i64,
        most: usize,
    ) -> Result<Vec<(i64, String, Record)>, Error> {
        let connection = self.connection();
        let mut query = connection.prepare_cached(
            "SELECT step, began, at, event, sequence, session FROM events INDEXED BY beginnings
             WHERE step IN ('start', 'request', 'mission') AND sequence < ? AND instr(session, '/') = 0
             ORDER BY sequence DESC",
        )?;
        let rows =
            query.query_and_then([before], |row| Ok((row.get(4)?, row.get(5)?, record(row)?)))?;
        rows.filter(|row| !row.as_ref().is_err_and(Error::is_unreadable)).take(most).collect()
    }

    fn select(&self, filter: &str, values: impl rusqlite::Params) -> Result<Vec<Record>, Error> {
        self.select_each("step", filter, values)?.into_iter().collect()
    }

    fn select_each(
        &self,
        step: &str,
        filter: &str,
        values: impl rusqlite::Params,
    ) -> Result<Vec<Result<Record, Error>>, Error> {
        let connection = self.connection();
        let sql = format!(
            "SELECT {step}, began, at, event, sequence, session FROM events WHERE {filter} ORDER BY sequence"
        );
        let mut query = connection.prepare_cached(&sql)?;
        Ok(query.query_map(values, |row| Ok(record(row)))?.collect::<Result<_, _>>()?)
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The row has the columns step, began, at, event, sequence and session.
fn record(row: &rusqlite::Row<'_>) -> Result<Record, Error> {
    let read = || -> Result<Record, Box<dyn std::error::Error>> {
        let text = |column| row.get::<_, String>(column);
        let (began, at) = (text(1)?.parse()?, text(2)?.parse()?);
        Ok(Record { step: row.get(0)?, began, at, event: serde_json::from_str(&text(3)?)? })
    };
    read().or_else(|cause| {
        let (sequence, session) = (row.get(4)?, row.get(5)?);
        Err(Error::Unreadable { session, sequence, cause: cause.to_string() })
    })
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
        Journal::open(&path).unwrap().append("s", &[NewEvent::step(&KEY, answer("one"))]).unwrap();

        let journal = Journal::open(&path).unwrap();
        assert!(journal.append("s", &[NewEvent::step(&KEY, answer("two"))]).is_err());
        assert!(journal.connection().execute("DELETE FROM events", []).is_err());
        assert_eq!(journal.recall("s", &KEY).unwrap(), Some(answer("one")));
        assert_eq!(journal.recall("other", &KEY).unwrap(), None);
        assert!(matches!(
            journal.recall("s", &StepKey::<Stop>::fixed("k")),
            Err(Error::Mismatch(_))
        ));
    }

    #[test]
    fn another_input_is_noticed_only_where_one_was_recorded() {
        let folder = tempfile::tempdir().unwrap();
        let journal = Journal::open(&folder.path().join("journal.db")).unwrap();
        journal.append("new", &[NewEvent::step(&KEY.with_input(&1), answer("a"))]).unwrap();
        journal.append("old", &[NewEvent::step(&KEY, answer("a"))]).unwrap();

        for (session, input, is_other) in [("new", 1, false), ("new", 2, true), ("old", 2, false)] {
            let key = KEY.with_input(&input);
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
