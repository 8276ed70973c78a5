//! A list with one row chosen. Only the rows in sight are ever made.

use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, Padding};

use super::style::fitted;

#[derive(Default)]
pub(super) struct RowList {
    pub(super) chosen: usize,
    top: usize,
    height: usize,
}

/// Where `key` leads from `at`. It may be past the end.
pub(super) fn position_after_key(at: usize, key: KeyCode, page: usize) -> usize {
    match key {
        KeyCode::Up => at.saturating_sub(1),
        KeyCode::Down => at.saturating_add(1),
        KeyCode::PageUp => at.saturating_sub(page),
        KeyCode::PageDown => at.saturating_add(page),
        KeyCode::Home => 0,
        KeyCode::End => usize::MAX,
        _ => at,
    }
}

impl RowList {
    pub(super) fn press(&mut self, key: KeyCode, count: usize) {
        self.chosen =
            position_after_key(self.chosen, key, self.height).min(count.saturating_sub(1));
    }

    pub(super) fn draw(
        &mut self,
        frame: &mut Frame<'_>,
        area: Rect,
        block: Block<'_>,
        count: usize,
        row: impl Fn(usize) -> Line<'static>,
    ) {
        self.chosen = self.chosen.min(count.saturating_sub(1));
        let place = format!(" {} of {count} ", count.min(self.chosen + 1));
        let block =
            block.padding(Padding::right(1)).title_bottom(Line::from(place).right_aligned());
        let inner = block.inner(area);
        frame.render_widget(block, area);
        self.height = usize::from(inner.height).max(1);
        self.top = self.top.min(count.saturating_sub(self.height));
        self.top = self.top.clamp((self.chosen + 1).saturating_sub(self.height), self.chosen);
        for (at, place) in (self.top..count).zip(inner.rows()) {
            let mut line = row(at);
            line.spans.insert(0, if at == self.chosen { "› ".cyan() } else { "  ".into() });
            let line = fitted(line, inner.width.into());
            frame.render_widget(if at == self.chosen { line.bold() } else { line }, place);
        }
    }
}
