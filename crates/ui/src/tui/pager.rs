//! Text of any length. It is wrapped only as far as it has been scrolled.

use ouroboros_core::text;
use ouroboros_engine::Patch;
use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Block;

use super::diff_rows;
use super::rows::position_after_key;
use super::style::{BOLD, DIM, PLAIN};
use crate::diff::{TerminalLine, terminal_lines};

const LONGEST_LINE: usize = 4_000;

#[derive(Default)]
pub(super) struct Pager {
    paragraphs: Vec<Paragraph>,
    lines: Vec<Line<'static>>,
    /// How many of the paragraphs are in `lines` so far.
    wrapped: usize,
    /// The width that `lines` were wrapped to.
    width: u16,
    page_height: u16,
    pub(super) top: usize,
}

/// Each has a lead before its first line, and its other lines are indented as far.
enum Paragraph {
    Prose(Span<'static>, Style, String),
    OfDiff(TerminalLine),
}

impl Pager {
    pub(super) fn add(
        &mut self,
        lead: impl Into<Span<'static>>,
        style: Style,
        text: &str,
    ) -> &mut Self {
        let mut lead = lead.into();
        for line in text.lines().chain(text.is_empty().then_some("")) {
            let blank = " ".repeat(lead.width()).into();
            let line = text::clip(line, LONGEST_LINE).replace('\n', " ");
            self.paragraphs.push(Paragraph::Prose(
                std::mem::replace(&mut lead, blank),
                style,
                line,
            ));
        }
        self
    }

    pub(super) fn pair(&mut self, label: &str, text: &str) -> &mut Self {
        self.add(Span::styled(format!("{label:10}"), DIM), PLAIN, text)
    }

    pub(super) fn heading(&mut self, text: &str) -> &mut Self {
        if !self.paragraphs.is_empty() {
            self.add("", PLAIN, "");
        }
        self.add("", BOLD, text)
    }

    pub(super) fn diff(&mut self, patch: &Patch) {
        if !self.paragraphs.is_empty() {
            self.add("", PLAIN, "");
        }
        self.paragraphs.extend(terminal_lines(patch).into_iter().map(Paragraph::OfDiff));
    }

    pub(super) fn press(&mut self, key: KeyCode) {
        self.top = position_after_key(self.top, key, self.page_height.into());
    }

    /// How many lines it takes in a panel of this width, up to `most`.
    pub(super) fn height(&mut self, width: u16, most: u16) -> u16 {
        self.wrap(width.saturating_sub(4), most.into());
        u16::try_from(self.lines.len() + 2).unwrap_or(most).min(most)
    }

    pub(super) fn draw(&mut self, frame: &mut Frame<'_>, area: Rect, block: Block<'_>) {
        let inner = block.inner(area);
        let height = usize::from(inner.height);
        self.wrap(inner.width, self.top.saturating_add(height + 1));
        self.page_height = inner.height;
        self.top = self.top.min(self.lines.len().saturating_sub(height));
        let more = match (self.top > 0, self.top + height < self.lines.len()) {
            (true, true) => " ↑↓ more ",
            (false, true) => " ↓ more ",
            (true, false) => " ↑ more ",
            (false, false) => "",
        };
        frame.render_widget(block.title_bottom(Line::from(more).right_aligned()), area);
        for (line, place) in self.lines[self.top..].iter().zip(inner.rows()) {
            frame.render_widget(line, place);
        }
    }

    fn wrap(&mut self, width: u16, wanted: usize) {
        if std::mem::replace(&mut self.width, width) != width {
            self.lines.clear();
            self.wrapped = 0;
        }
        while self.lines.len() < wanted
            && let Some(paragraph) = self.paragraphs.get(self.wrapped)
        {
            self.lines.extend(paragraph.rows(width.into()));
            self.wrapped += 1;
        }
    }
}

impl Paragraph {
    fn rows(&self, width: usize) -> Vec<Line<'static>> {
        let (lead, style, text) = match self {
            Self::Prose(lead, style, text) => (lead, style, text),
            Self::OfDiff(line) => return diff_rows::rows(line, width),
        };
        let text = text::printable(text).replace('\t', "    ");
        let room = width.saturating_sub(lead.width()).max(1);
        let options =
            textwrap::Options::new(room).word_splitter(textwrap::WordSplitter::NoHyphenation);
        let mut rows = Vec::new();
        for (n, part) in textwrap::wrap(&text, options).into_iter().enumerate() {
            let lead = if n == 0 { lead.clone() } else { " ".repeat(lead.width()).into() };
            rows.push(Line::from(vec![lead, Span::styled(part.into_owned(), *style)]));
        }
        rows
    }
}
