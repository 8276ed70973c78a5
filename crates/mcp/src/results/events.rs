//! A session's events, without their content, which may hold hidden checks.

use ouroboros_core::id::SessionId;
use ouroboros_engine::{Engine, Result};
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Serialize)]
pub(crate) struct EventPage {
    session_id: SessionId,
    /// How many events match, on all pages.
    pub(crate) total: usize,
    count: usize,
    next_offset: Option<usize>,
    events: Vec<Value>,
}

impl EventPage {
    pub(crate) fn read(
        engine: &Engine,
        id: &SessionId,
        only_type: Option<&str>,
        offset: usize,
        limit: usize,
    ) -> Result<Self> {
        let mut matching = Vec::new();
        for record in engine.reader().events(id)?.records {
            let name = record.event.name();
            if only_type.is_none_or(|wanted| wanted == name) {
                matching.push(json!({"type": name, "step": record.step, "at": record.at}));
            }
        }

        let total = matching.len();
        let events: Vec<_> = matching.into_iter().skip(offset).take(limit).collect();
        let end = offset + events.len();
        let next_offset = (end < total).then_some(end);
        Ok(Self { session_id: id.clone(), total, count: events.len(), next_offset, events })
    }
}
