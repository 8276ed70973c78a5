//! The database of Python Ouroboros, read without changing a byte of it.

use std::path::Path;

use ouroboros_core::event::Registered;
use rusqlite::{Connection, OpenFlags};
use serde::Serialize;

use crate::Error;

#[derive(Debug, Serialize)]
pub struct OriginalRun {
    pub session_id: String,
    pub execution_id: Option<String>,
    /// In its own word, which is no verdict of ours.
    pub state: String,
    pub goal: String,
    pub folder: Option<String>,
    pub started_at: String,
}

pub struct Original(Connection);

impl Original {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let escaped =
            path.display().to_string().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
        // Even a reader writes to the files beside a database, unless it is told not to.
        let has_log = Path::new(&format!("{}-shm", path.display())).exists();
        let address =
            format!("file:{escaped}?{}", if has_log { "readonly_shm=1" } else { "immutable=1" });
        Ok(Self(Connection::open_with_flags(
            address,
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
        )?))
    }

    /// Newest first.
    pub fn runs(&self, most: usize) -> Result<Vec<OriginalRun>, Error> {
        self.rows(
            "events",
            "SELECT aggregate_id, payload ->> 'execution_id', coalesce(payload ->> 'seed_goal', ''),
                    payload ->> 'project_root', timestamp,
                    (SELECT substr(event_type, 22) FROM events
                     WHERE aggregate_id = run.aggregate_id
                         AND event_type LIKE 'orchestrator.session.%'
                     ORDER BY timestamp DESC LIMIT 1)
             FROM events AS run WHERE event_type = 'orchestrator.session.started'
             ORDER BY timestamp DESC",
            most,
            |row| {
                Ok(OriginalRun {
                    session_id: row.get(0)?,
                    execution_id: row.get(1)?,
                    goal: row.get(2)?,
                    folder: row.get(3)?,
                    started_at: row.get(4)?,
                    state: row.get(5)?,
                })
            },
        )
    }

    pub fn repositories(&self) -> Result<Vec<Registered>, Error> {
        let sql = "SELECT path, name, coalesce(\"desc\", ''), is_default
                   FROM brownfield_repos ORDER BY rowid";
        self.rows("brownfield_repos", sql, usize::MAX, |row| {
            let path = row.get::<_, String>(0)?.into();
            Ok(Registered { path, name: row.get(1)?, desc: row.get(2)?, is_default: row.get(3)? })
        })
    }

    /// It makes each table only when it first needs it.
    fn rows<T>(
        &self,
        table: &str,
        sql: &str,
        most: usize,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, Error> {
        if !self.0.table_exists(None, table)? {
            return Ok(vec![]);
        }
        Ok(self.0.prepare(sql)?.query_map([], read)?.take(most).collect::<Result<_, _>>()?)
    }
}
