//! Breaks a line of a diff into rows. Unlike prose, it keeps every space.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::style::{ACCENT, BOLD, DIM, PLAIN};
use crate::diff::{Ink, TerminalLine};

/// Only the first row has the lead, so no part of a long line can pass for another line.
pub(super) fn rows(line: &TerminalLine, width: usize) -> Vec<Line<'static>> {
    let lead = Span::styled(line.lead.1.clone(), style(line.lead.0));
    let indent = Span::raw(" ".repeat(lead.width()));
    let room = width.saturating_sub(lead.width()).max(1);

    let mut rows = Vec::new();
    let mut row = Line::from(lead);
    let mut used = 0;
    for (ink, text) in &line.spans {
        for part in unbroken_parts(*ink, &text.replace('\t', "    "), room) {
            let part = Span::styled(part, style(*ink));
            if used > 0 && used + part.width() > room {
                rows.push(std::mem::replace(&mut row, Line::from(indent.clone())));
                used = 0;
            }
            used += part.width();
            row.push_span(part);
        }
    }
    rows.push(row);
    rows
}

/// A marker or a word is broken only if no row has room for it, and then between its characters.
fn unbroken_parts(ink: Ink, text: &str, room: usize) -> Vec<String> {
    let is_marker = matches!(ink, Ink::ReversedRed | Ink::ReversedYellow);
    let mut parts = Vec::new();
    for word in text.split_inclusive(|character| character == ' ' && !is_marker).map(Span::raw) {
        if word.width() <= room {
            parts.push(word.content.into());
        } else {
            parts.extend(word.styled_graphemes(PLAIN).map(|grapheme| grapheme.symbol.into()));
        }
    }
    parts
}

fn style(ink: Ink) -> Style {
    match ink {
        Ink::Plain => PLAIN,
        Ink::Bold => BOLD,
        Ink::Dim => DIM,
        Ink::Green => PLAIN.green(),
        Ink::DimGreen => DIM.green(),
        Ink::Red => PLAIN.red(),
        Ink::Yellow => PLAIN.yellow(),
        Ink::Cyan => ACCENT,
        Ink::Magenta => PLAIN.magenta(),
        Ink::ReversedRed => PLAIN.red().reversed(),
        Ink::ReversedYellow => PLAIN.yellow().reversed(),
    }
}
