//! A diff for a terminal. The command and the terminal UI both draw these lines.

use ouroboros_engine::{DiffLine, LineKind, Patch, Piece, PieceKind};

use super::{SEE_ALL, gutter, has_counts, number_width, tone};
use crate::words::Tone;

/// A style in the terminal's own colours.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ink {
    Plain,
    Bold,
    Dim,
    Green,
    DimGreen,
    Red,
    Yellow,
    Cyan,
    Magenta,
    /// Only markers are reversed, and that shows without colour too.
    ReversedRed,
    ReversedYellow,
}

#[derive(Debug, Clone)]
pub struct TerminalLine {
    /// What the rest is indented by, if it has to be broken.
    pub lead: (Ink, String),
    pub spans: Vec<(Ink, String)>,
}

/// The file's name and counts, and under them its labels if it has any.
pub fn file_summary(patch: &Patch) -> Vec<TerminalLine> {
    let mut name = spans(&patch.name, Ink::Bold);
    if has_counts(patch) {
        name.push((Ink::Green, format!("  +{}", patch.added)));
        name.push((Ink::Red, format!(" -{}", patch.removed)));
    }
    let mut lines = vec![TerminalLine { lead: (Ink::Plain, String::new()), spans: name }];

    // A label has a line to itself, so that no name in another can pass for it or push it aside.
    for label in &patch.labels {
        let ink = match tone(label.kind) {
            Tone::Good => Ink::Green,
            Tone::Bad => Ink::Red,
            Tone::Unsure => Ink::Yellow,
            Tone::Busy | Tone::Quiet => Ink::Cyan,
        };
        lines.push(TerminalLine { lead: (ink, "  • ".into()), spans: spans(&label.pieces, ink) });
    }
    lines
}

/// All that is shown of one file.
pub fn terminal_lines(patch: &Patch) -> Vec<TerminalLine> {
    let number_width = number_width(patch);
    let mut lines = file_summary(patch);
    lines.extend(patch.lines.iter().map(|line| code_line(line, number_width)));
    if let Some(command) = &patch.shown_whole_by {
        for span in [(Ink::Yellow, SEE_ALL.into()), (Ink::Bold, command.clone())] {
            lines.push(TerminalLine { lead: (Ink::Plain, String::new()), spans: vec![span] });
        }
    }
    lines
}

fn code_line(line: &DiffLine, number_width: usize) -> TerminalLine {
    let (gutter_ink, ink) = match line.kind {
        LineKind::Hunk => (Ink::Dim, Ink::Cyan),
        LineKind::Kept => (Ink::Dim, Ink::Plain),
        LineKind::Added => (Ink::Green, Ink::Green),
        LineKind::Removed => (Ink::Red, Ink::Red),
        LineKind::Note => (Ink::Yellow, Ink::Yellow),
    };
    TerminalLine { lead: (gutter_ink, gutter(line, number_width)), spans: spans(&line.pieces, ink) }
}

fn spans(pieces: &[Piece], plain: Ink) -> Vec<(Ink, String)> {
    let ink_of = |kind| match kind {
        PieceKind::Hidden => Ink::ReversedRed,
        PieceKind::LineEnd | PieceKind::Cut | PieceKind::Redacted => Ink::ReversedYellow,
        // With no background to tint, a removed line stays red so that it is not read as live code.
        _ if plain == Ink::Red => plain,
        PieceKind::Plain => plain,
        PieceKind::Comment if plain == Ink::Green => Ink::DimGreen,
        PieceKind::Comment => Ink::Dim,
        PieceKind::String => Ink::Yellow,
        PieceKind::Keyword => Ink::Magenta,
        PieceKind::Constant | PieceKind::Type => Ink::Cyan,
        PieceKind::Function => Ink::Bold,
    };
    pieces.iter().map(|piece| (ink_of(piece.kind), piece.text.clone())).collect()
}
