//! A run's events, and any one of them whole.

use ouroboros_core::id::SessionId;
use ouroboros_engine::{Engine, History, KnownTrees, Result};
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::pager::Pager;
use super::rows::RowList;
use super::style::{ACCENT, DIM, NARROW, PLAIN, column, inline, panel};
use crate::log_line::LogLine;

pub(super) struct LogScreen {
    history: History,
    trees: KnownTrees,
    /// One for each record of the history.
    lines: Vec<LogLine>,
    words: String,
    /// The indexes of the lines that match `words`.
    shown: Vec<usize>,
    rows: RowList,
    zoomed: Option<Pager>,
}

impl LogScreen {
    pub(super) fn open(engine: &Engine, id: &SessionId) -> Result<Self> {
        let mut log = Self {
            history: History { session: id.clone(), records: Vec::new() },
            trees: KnownTrees::default(),
            lines: Vec::new(),
            words: String::new(),
            shown: Vec::new(),
            rows: RowList::default(),
            zoomed: None,
        };
        log.read(engine)?;
        Ok(log)
    }

    /// Follows new events while the last one is chosen.
    pub(super) fn read(&mut self, engine: &Engine) -> Result<()> {
        let place = Some(self.rows.chosen).filter(|chosen| chosen + 1 < self.shown.len());
        let news = engine.reader().events_after(&self.history.session, self.lines.len())?;
        self.history.records.extend(news);

        // A later event can give a name to the check or the tree of an earlier one.
        let subjects = engine.reader().check_subjects(&self.history, &mut self.trees);
        self.lines = self.history.records.iter().map(|one| LogLine::of(one, &subjects)).collect();
        self.search(self.words.clone());
        self.rows.chosen = place.unwrap_or(self.rows.chosen);
        Ok(())
    }

    pub(super) fn search(&mut self, words: String) {
        self.shown = (0..self.lines.len()).filter(|at| self.lines[*at].matches(&words)).collect();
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
                let whole = format!("{:#}", serde_json::json!(self.history.records[*at]));
                let page = self.zoomed.insert(Pager::default());
                page.add("", ACCENT, &self.lines[*at].summary).add("", PLAIN, &whole);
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
        if self.shown.is_empty() {
            let mut page = Pager::default();
            return page.add("", PLAIN, "No event has these words.").draw(
                frame,
                area,
                panel(&title),
            );
        }
        self.rows.draw(frame, area, panel(&title), self.shown.len(), |at| {
            let LogLine { time, name, summary } = &self.lines[self.shown[at]];
            if area.width < NARROW {
                return Line::from(vec![inline(ACCENT, name), " ".into(), inline(PLAIN, summary)]);
            }
            let time = Span::styled(format!("{time}  "), DIM);
            Line::from(vec![time, column(ACCENT, name, 16), " ".into(), inline(PLAIN, summary)])
        });
    }
}
