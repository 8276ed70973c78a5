//! Each setting, where its value comes from, and a way to change it.

use ouroboros_engine::{Error, Result};
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Line;

use super::action::UserAction;
use super::dialog::Dialog;
use super::pager::Pager;
use super::rows::RowList;
use super::style::{ACCENT, DIM, PLAIN, column, inline, panel};
use crate::{Preferences, Setting};

pub(super) struct SettingsScreen {
    all: Vec<Setting>,
    rows: RowList,
}

impl SettingsScreen {
    pub(super) fn open(preferences: &dyn Preferences) -> Result<Self> {
        Ok(Self { all: preferences.list().map_err(Error::Input)?, rows: RowList::default() })
    }

    pub(super) fn press(&mut self, key: KeyCode) {
        self.rows.press(key, self.all.len());
    }

    pub(super) fn edit(&self) -> Option<Dialog> {
        let Setting { key, value, about, .. } = self.all.get(self.rows.chosen)?;
        Some(Dialog::input(format!("{key}\n{about}"), value, UserAction::Set(key)))
    }

    pub(super) fn set(
        &mut self,
        preferences: &dyn Preferences,
        key: &str,
        typed: &str,
    ) -> Result<String> {
        self.all =
            preferences.set(key, typed).and_then(|()| preferences.list()).map_err(Error::Input)?;
        Ok("Saved. It holds for whatever is started from now on.".into())
    }

    pub(super) fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) {
        let [list, below] = area.layout(&Layout::vertical([Fill(1), Length(5)]));
        let key_width = usize::from(area.width * 3 / 5).min(41);
        self.rows.draw(frame, list, panel("Settings"), self.all.len(), |at| {
            let Setting { key, value, source, .. } = &self.all[at];
            let style = if source.is_some() { ACCENT } else { DIM };
            Line::from(vec![column(PLAIN, key, key_width), " ".into(), inline(style, value)])
        });
        if let Some(Setting { key, source, about, .. }) = self.all.get(self.rows.chosen) {
            let source =
                source.as_ref().map_or("The default".into(), |source| format!("From {source}"));
            Pager::default().add("", PLAIN, about).add("", DIM, &source).draw(
                frame,
                below,
                panel(key),
            );
        }
    }
}
