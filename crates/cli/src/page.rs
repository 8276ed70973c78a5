//! Styled text for a terminal. Whatever is put on a page is made safe to show first.

use std::io::{IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use ouroboros_core::text::printable;

use crate::live_lines;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const UNSURE: Style = AnsiColor::Yellow.on_default().bold();

/// Styled text. Only the styles are ours, so only they may hold escape sequences.
#[derive(Default)]
pub(crate) struct Page {
    text: String,
    /// The width of the terminal that it is for. In a file or a pipe, no line is broken.
    width: Option<usize>,
}

impl Page {
    pub(crate) fn as_wide_as(stream: &impl IsTerminal) -> Self {
        let size = stream.is_terminal().then(terminal_size::terminal_size).flatten();
        let width = size.map(|(width, _)| width.0.into());
        Self { text: String::new(), width }
    }

    /// Ends the line with `text`. What does not fit goes on below, `hang` columns in.
    pub(crate) fn flow(&mut self, hang: usize, style: Style, text: impl AsRef<str>) -> &mut Self {
        let text = printable(text.as_ref());
        let used = textwrap::core::display_width(self.text.rsplit('\n').next().unwrap_or_default());

        // The first line is wrapped as if it were indented by what already stands on it.
        let first = " ".repeat(used);
        let rest = " ".repeat(hang);
        let options = textwrap::Options::new(self.width.unwrap_or(usize::MAX))
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .break_words(false);
        let filled = textwrap::fill(&text, options.initial_indent(&first).subsequent_indent(&rest));
        self.styled(style, filled.get(used..).unwrap_or_default())
    }

    /// How far to indent what stands under a column, unless that would leave no room.
    pub(crate) fn margin(&self, wanted: usize) -> usize {
        if self.width.is_some_and(|width| width < wanted + 45) { 5 } else { wanted }
    }

    pub(crate) fn has_room_for(&self, columns: usize) -> bool {
        self.width.is_none_or(|width| columns <= width)
    }

    pub(crate) fn span(&mut self, style: Style, text: impl AsRef<str>) -> &mut Self {
        self.text.extend([
            style.render().to_string(),
            printable(text.as_ref()).into(),
            style.render_reset().to_string(),
        ]);
        self
    }

    pub(crate) fn styled(&mut self, style: Style, text: impl AsRef<str>) -> &mut Self {
        self.span(style, text).text.push('\n');
        self
    }

    pub(crate) fn line(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.styled(PLAIN, text)
    }

    /// Starts a section, after an empty line.
    pub(crate) fn heading(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.line("").styled(BOLD, text)
    }

    pub(crate) fn indented(&mut self, by: usize, style: Style, text: impl AsRef<str>) -> &mut Self {
        for line in text.as_ref().lines() {
            self.styled(style, format!("{:by$}{line}", ""));
        }
        self
    }

    /// Writes the page to stderr.
    pub(crate) fn tell(&self) {
        log_if_unwritten(live_lines::above(|| anstream::stderr().write_all(self.text.as_bytes())));
    }

    /// Writes the page to stdout.
    pub(crate) fn print(&self) {
        log_if_unwritten(anstream::stdout().write_all(self.text.as_bytes()));
    }
}

/// A closed pipe is the reader's choice, so it does not fail the command.
pub(crate) fn log_if_unwritten(written: std::io::Result<()>) {
    if let Err(error) = written {
        tracing::debug!(%error, "some output could not be written");
    }
}
