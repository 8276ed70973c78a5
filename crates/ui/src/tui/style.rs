//! The few styles, in the terminal's own colours, and the way in for text that is not ours.

use ouroboros_core::text;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding};

use crate::words::{Tone, signed};

/// Below this many columns, a screen leaves out what matters least.
pub(super) const NARROW: u16 = 70;

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dim();
pub(super) const ACCENT: Style = Style::new().cyan();

pub(super) fn toned(tone: Tone) -> Style {
    match tone {
        Tone::Good => PLAIN.green(),
        Tone::Bad => PLAIN.red(),
        Tone::Unsure => PLAIN.yellow(),
        Tone::Busy => ACCENT,
        Tone::Quiet => DIM,
    }
}

/// Such as `✓ proved`, filled up to `width`.
pub(super) fn badge(word: &str, width: usize) -> Span<'static> {
    Span::styled(format!("{:width$}", signed(word) + " "), toned(Tone::of(word)))
}

/// Makes any text safe and short enough to be part of one line.
pub(super) fn inline(style: Style, text: &str) -> Span<'static> {
    let start = &text[..text.floor_char_boundary(4_000)];
    Span::styled(text::headline(&text::printable(start), 400), style)
}

/// Like [`inline`], but cut or padded to exactly `width` columns.
pub(super) fn column(style: Style, text: &str, width: usize) -> Span<'static> {
    let mut line = fitted(Line::from(inline(style, text)), width).to_string();
    line += &" ".repeat(width.saturating_sub(Span::raw(&line).width()));
    Span::styled(line, style)
}

/// Cuts the line to `width` columns, and ends it with `…` if anything was cut.
pub(super) fn fitted(mut line: Line<'static>, width: usize) -> Line<'static> {
    if line.width() > width {
        let mut room = width.saturating_sub(1);
        for span in &mut line.spans {
            let fits = |c: &char| {
                let needed = textwrap::core::display_width(c.encode_utf8(&mut [0; 4]));
                let does = needed <= room;
                room = room.saturating_sub(needed);
                does
            };
            span.content = span.content.chars().take_while(fits).collect();
        }
        line.push_span("…");
    }
    line
}

/// Sets `items` side by side with `gap` between them, in as many lines of `width` as that takes.
pub(super) fn flowed(
    items: impl IntoIterator<Item = Line<'static>>,
    gap: &'static str,
    width: usize,
) -> Vec<Line<'static>> {
    let mut lines = Vec::<Line<'static>>::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.width() + gap.len() + item.width() <= width => {
                line.push_span(gap);
                line.extend(item.spans);
            }
            _ => lines.push(item),
        }
    }
    lines
}

pub(super) fn panel(title: &str) -> Block<'static> {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(DIM)
        .padding(Padding::horizontal(1))
        .title(Line::from(vec![" ".into(), inline(BOLD, title), " ".into()]).not_dim())
}
