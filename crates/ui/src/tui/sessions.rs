//! Runs and interviews, the newest first.

use ouroboros_core::id::SessionId;
use ouroboros_engine::{Engine, Result, SessionSummary};
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::pager::Pager;
use super::rows::RowList;
use super::style::{ACCENT, DIM, NARROW, PLAIN, badge, column, inline, panel};

/// More are read as the user comes near the end.
const BATCH: usize = 64;

#[derive(Default)]
pub(super) struct SessionsScreen {
    all: Vec<SessionSummary>,
    wanted: usize,
    words: String,
    rows: RowList,
}

impl SessionsScreen {
    pub(super) fn open(engine: &Engine) -> Result<Self> {
        let mut sessions = Self::default();
        sessions.search(engine, String::new())?;
        Ok(sessions)
    }

    pub(super) fn search(&mut self, engine: &Engine, words: String) -> Result<()> {
        *self = Self { words, wanted: BATCH, ..Self::default() };
        self.read(engine)
    }

    pub(super) fn read(&mut self, engine: &Engine) -> Result<()> {
        let all = engine.reader().summaries(&self.words, self.wanted)?;
        // A new session must not slip under a key that was meant for another.
        self.rows.chosen = all.iter().position(|one| Some(&*one.id) == self.chosen()).unwrap_or(0);
        self.all = all;
        Ok(())
    }

    pub(super) fn chosen(&self) -> Option<&str> {
        self.all.get(self.rows.chosen).map(|summary| &*summary.id)
    }

    pub(super) fn running(&self) -> impl Iterator<Item = &SessionId> {
        self.all.iter().filter(|one| one.is_running).map(|one| &one.id)
    }

    pub(super) fn press(&mut self, engine: &Engine, key: KeyCode) -> Result<()> {
        self.rows.press(key, self.all.len());
        if self.rows.chosen + 1 == self.wanted {
            self.wanted *= 2;
            self.read(engine)?;
        }
        Ok(())
    }

    pub(super) fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        if self.all.is_empty() && self.words.is_empty() {
            let mut page = Pager::default();
            page.heading("Nothing has been run yet").add("", PLAIN, "");
            for (command, what) in [
                ("ouroboros demo", "Watch the whole loop, with no key"),
                ("ouroboros interview \"…\"", "Make a request clear, and get a Seed"),
                ("ouroboros auto \"…\"", "Go from one sentence to a verdict"),
            ] {
                page.add(Span::styled(format!("{command:26}"), ACCENT), PLAIN, what);
            }
            return page.draw(frame, area, panel("Sessions"));
        }
        let is_wide = area.width >= 110;
        let goal = usize::from(area.width).saturating_sub(if is_wide { 84 } else { 43 });
        let title = if self.words.is_empty() {
            "Sessions".into()
        } else {
            format!("Sessions with: {}", self.words)
        };
        self.rows.draw(frame, area, panel(&title), self.all.len(), |at| {
            let one = &self.all[at];
            if area.width < NARROW {
                return Line::from(vec![badge(&one.standing, 14), inline(PLAIN, &one.goal)]);
            }
            let met = one.met.map_or(one.kind.to_string(), |(met, all)| format!("{met}/{all}"));
            let mut line =
                Line::from(vec![badge(&one.standing, 14), column(PLAIN, &one.goal, goal)]);
            line.push_span(Span::styled(format!(" {met:>9}  "), DIM));
            if is_wide {
                line.extend([column(DIM, &one.project, 14), " ".into(), column(DIM, &one.id, 26)]);
            }
            line + Span::styled(one.started_at.strftime("%b %d %R").to_string(), DIM)
        });
    }
}
