//! A run's events, and any one of them whole.

use ouroboros_core::id::SessionId;
use ouroboros_core::text;
use ouroboros_engine::{Engine, Record, Result};
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::pager::Pager;
use super::rows::RowList;
use super::style::{ACCENT, DIM, PLAIN, column, inline, panel};
use crate::words::event_summary;

#[derive(Default)]
pub(super) struct LogScreen {
    id: SessionId,
    entries: Vec<LogEntry>,
    words: String,
    /// The indexes of the entries that match `words`.
    shown: Vec<usize>,
    rows: RowList,
    zoomed: Option<Pager>,
}

/// A record, with the text that is shown for it and that searches look through.
struct LogEntry {
    record: Record,
    name: String,
    summary: String,
}

impl LogScreen {
    pub(super) fn open(engine: &Engine, id: &SessionId) -> Result<Self> {
        let mut log = Self { id: id.clone(), ..Self::default() };
        log.read(engine)?;
        Ok(log)
    }

    /// Follows new events while the last one is chosen.
    pub(super) fn read(&mut self, engine: &Engine) -> Result<()> {
        let place = Some(self.rows.chosen).filter(|chosen| chosen + 1 < self.shown.len());
        let news = engine.reader().events_after(&self.id, self.entries.len())?;
        self.entries.extend(news.into_iter().map(|record| LogEntry {
            name: record.event.name().replace('_', " "),
            summary: event_summary(&record.event),
            record,
        }));
        self.search(self.words.clone());
        self.rows.chosen = place.unwrap_or(self.rows.chosen);
        Ok(())
    }

    pub(super) fn search(&mut self, words: String) {
        let holds = |at: &usize| {
            let LogEntry { name, summary, .. } = &self.entries[*at];
            text::holds_words(&format!("{name} {summary}"), &words)
        };
        self.shown = (0..self.entries.len()).filter(holds).collect();
        self.words = words;
        self.rows.chosen = self.shown.len().saturating_sub(1);
    }

    pub(super) fn is_zoomed(&self) -> bool {
        self.zoomed.is_some()
    }

    pub(super) fn press(&mut self, key: KeyCode) {
        match (key, &mut self.zoomed, self.shown.get(self.rows.chosen)) {
            (KeyCode::Esc | KeyCode::Enter, Some(_), _) => self.zoomed = None,
            (_, Some(page), _) => page.press(key),
            (KeyCode::Enter, None, Some(at)) => {
                let whole = format!("{:#}", serde_json::json!(self.entries[*at].record));
                self.zoomed.insert(Pager::default()).add("", PLAIN, &whole);
            }
            _ => self.rows.press(key, self.shown.len()),
        }
    }

    pub(super) fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        if let Some(page) = &mut self.zoomed {
            return page.draw(frame, area, panel("Event"));
        }
        let title = if self.words.is_empty() {
            "Events".into()
        } else {
            format!("Events with: {}", self.words)
        };
        self.rows.draw(frame, area, panel(&title), self.shown.len(), |at| {
            let LogEntry { record, name, summary } = &self.entries[self.shown[at]];
            let time = Span::styled(record.at.strftime("%T  ").to_string(), DIM);
            Line::from(vec![time, column(ACCENT, name, 18), inline(PLAIN, summary)])
        });
    }
}
