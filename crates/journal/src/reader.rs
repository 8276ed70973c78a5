//! Every query of the journal.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use ouroboros_core::event::Payload;
use ouroboros_core::id::SessionId;
use rusqlite::Connection;

use crate::{Error, History, Record, StepKey};

/// A session, and those whose ids are its own, a `/` and more. `0` is the character after `/`.
pub(crate) const FAMILY: &str = "(session = ?1 OR (session > ?1 || '/' AND session < ?1 || '0'))";
/// A step's key, after the part of its session's id that follows the family's.
const STEP_IN_FAMILY: &str = "ltrim(substr(session, length(?1) + 1) || '/', '/') || step";

/// A journal without the means to write to it. Its clones share one connection.
#[derive(Clone)]
pub struct JournalReader(Arc<Mutex<Connection>>);

impl JournalReader {
    pub(crate) fn new(connection: Connection) -> Self {
        Self(Arc::new(Mutex::new(connection)))
    }

    /// A session's last event, if it is a `T`.
    pub fn latest<T: Payload>(&self, session: &SessionId) -> Result<Option<T>, Error> {
        let last = self.select(
            "sequence = (SELECT max(sequence) FROM events WHERE session = ?)",
            [session.as_str()],
        )?;
        Ok(last.first().and_then(|record| T::of(&record.event)).cloned())
    }

    /// The result of a step, if it has finished.
    pub fn recall<T: Payload>(
        &self,
        session: &SessionId,
        key: &StepKey<T>,
    ) -> Result<Option<T>, Error> {
        let step = key.as_str();
        let found = self.select("session = ? AND step = ?", [session.as_str(), step])?.pop();
        let typed =
            |record: Record| T::of(&record.event).cloned().ok_or(Error::Mismatch(step.into()));
        found.map(typed).transpose()
    }

    /// Whether the step was recorded with another input than `key` has. A step that an earlier
    /// version recorded has no hash of its input, and is taken as it is.
    pub fn has_other_input<T>(&self, session: &SessionId, key: &StepKey<T>) -> Result<bool, Error> {
        let Some(input_hash) = key.input_hash() else { return Ok(false) };
        let sql = "SELECT count(*) > 0 FROM events
                   WHERE session = ? AND step = ? AND event ->> 'input' != ?";
        let values = [session.as_str(), key.as_str(), input_hash];
        Ok(self.connection().query_row(sql, values, |row| row.get(0))?)
    }

    pub fn history(&self, session: &SessionId) -> Result<History, Error> {
        Ok(History {
            session: session.clone(),
            records: self.select("session = ?", [session.as_str()])?,
        })
    }

    /// The events of a session and of those beneath it. The step `plan` of `orch_1/2` is given as
    /// `2/plan`.
    pub fn family(&self, session: &SessionId) -> Result<History, Error> {
        self.family_after(session, 0)
    }

    /// The same without the events that cannot be read.
    pub fn readable_family(&self, session: &SessionId) -> Result<History, Error> {
        let rows = self.select_each(STEP_IN_FAMILY, FAMILY, [session.as_str()])?;
        Ok(History { session: session.clone(), records: rows.into_iter().flatten().collect() })
    }

    /// The same without the first `known`.
    pub fn family_after(&self, session: &SessionId, known: usize) -> Result<History, Error> {
        let filter = format!(
            "sequence IN (
                 SELECT sequence FROM events WHERE {FAMILY}
                 ORDER BY sequence LIMIT -1 OFFSET {known}
             )"
        );
        Ok(History {
            session: session.clone(),
            records: self
                .select_each(STEP_IN_FAMILY, &filter, [session.as_str()])?
                .into_iter()
                .collect::<Result<_, _>>()?,
        })
    }

    /// How many events of these types a family has.
    pub fn count(&self, session: &SessionId, types: &[&str]) -> Result<usize, Error> {
        let sql = format!(
            "SELECT count(*) FROM events
             WHERE {FAMILY} AND event ->> 'type' IN (SELECT value FROM json_each(?2))"
        );
        let count: u32 = self.connection().query_row(
            &sql,
            [session.as_str(), &serde_json::to_string(types)?],
            |row| row.get(0),
        )?;
        Ok(count as usize)
    }

    /// When a session's first event was recorded.
    pub fn began(&self, session: &SessionId) -> Result<Timestamp, Error> {
        let sql = "SELECT at FROM events WHERE session = ? ORDER BY sequence LIMIT 1";
        Ok(self
            .connection()
            .query_row(sql, [session.as_str()], |row| row.get::<_, String>(0))?
            .parse()?)
    }

    /// The number of the last event of all.
    pub fn last_event_number(&self) -> Result<i64, Error> {
        Ok(self.connection().query_row(
            "SELECT coalesce(max(sequence), 0) FROM events",
            [],
            |row| row.get(0),
        )?)
    }

    /// The ids that start with `prefix` and have no parent, newest first.
    pub fn sessions(&self, prefix: &str) -> Result<Vec<SessionId>, Error> {
        let connection = self.connection();
        // From one id to the next through the index, so that the number of events does not matter.
        let mut query = connection.prepare_cached(
            "WITH RECURSIVE ids(id) AS (
                 SELECT min(session) FROM events WHERE session >= ?1
                 UNION ALL
                 SELECT (SELECT min(session) FROM events WHERE session > id)
                 FROM ids WHERE instr(id, ?1) = 1
             )
             SELECT id FROM ids WHERE instr(id, ?1) = 1 AND instr(id, '/') = 0
             ORDER BY (SELECT min(sequence) FROM events WHERE session = id) DESC",
        )?;
        let ids = query.query_map([prefix], |row| row.get::<_, String>(0).map(SessionId::new))?;
        Ok(ids.collect::<Result<_, _>>()?)
    }

    /// The first events of the latest runs, interviews and `auto`s whose numbers are below
    /// `before`. One that cannot be read is passed over.
    pub fn beginnings(
        &self,
        before: i64,
        most: usize,
    ) -> Result<Vec<(i64, SessionId, Record)>, Error> {
        let connection = self.connection();
        let mut query = connection.prepare_cached(
            "SELECT step, began, at, event, sequence, session FROM events INDEXED BY beginnings
             WHERE step IN ('start', 'request', 'mission')
                 AND sequence < ? AND instr(session, '/') = 0
             ORDER BY sequence DESC",
        )?;
        let rows = query.query_and_then([before], |row| {
            Ok((row.get(4)?, SessionId::new(row.get::<_, String>(5)?), record(row)?))
        })?;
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
            "SELECT {step}, began, at, event, sequence, session FROM events
             WHERE {filter} ORDER BY sequence"
        );
        let mut query = connection.prepare_cached(&sql)?;
        Ok(query.query_map(values, |row| Ok(record(row)))?.collect::<Result<_, _>>()?)
    }

    pub(crate) fn connection(&self) -> MutexGuard<'_, Connection> {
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
