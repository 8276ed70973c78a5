//! Turns a file's bytes into pieces that are safe to show, and its hunks into lines.

use std::ops::Range;
use std::time::Instant;

use ouroboros_core::redact::Redactor;
use ouroboros_toolchains::{Highlights, TokenKind};
use ouroboros_workspace::{Hunk, LineChange};

use super::hidden;
use super::model::{DiffLine, LineKind, Piece, PieceKind};
use super::secrets::{REDACTED, Secrets};
use super::version::{LineEnds, Version};

/// A longer line would make a poor heading for a hunk.
const LONGEST_HEADING: usize = 100;

/// What a page keeps from its reader. By default that is nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct Restraint<'a> {
    pub(super) redactor: Option<&'a Redactor>,
    /// In bytes.
    pub(super) longest_line: Option<usize>,
}

/// Some text, with what must be known of the whole to show a part of it.
pub(super) struct Source<'a> {
    bytes: &'a [u8],
    highlights: Highlights,
    secrets: Option<Secrets<'a>>,
    longest_line: usize,
}

impl<'a> Source<'a> {
    pub(super) fn new(bytes: &'a [u8], restraint: Restraint<'a>) -> Self {
        Self {
            bytes,
            highlights: Highlights::default(),
            secrets: restraint.redactor.and_then(|redactor| Secrets::find(redactor, bytes)),
            longest_line: restraint.longest_line.unwrap_or(usize::MAX),
        }
    }

    pub(super) fn highlighted_as(self, path: &str, deadline: Instant) -> Self {
        // A byte that is not UTF-8 is replaced by one that is, so that the offsets stay right.
        let mut text = String::with_capacity(self.bytes.len());
        for chunk in self.bytes.utf8_chunks() {
            text += chunk.valid();
            text.extend(chunk.invalid().iter().map(|_| '?'));
        }
        Self { highlights: Highlights::of(path, &text, deadline), ..self }
    }

    fn pieces(&self, line: Range<usize>) -> Vec<Piece> {
        let secrets = self.secrets.as_ref();
        let Some(redacted) = secrets.and_then(|secrets| secrets.redact(&self.bytes[line.clone()]))
        else {
            return self.clipped_pieces(line);
        };
        let plain = Source::new(redacted.as_bytes(), Restraint::default());
        let plain = Source { longest_line: self.longest_line, ..plain };
        let pieces = plain.clipped_pieces(0..redacted.len());
        set_apart(pieces, REDACTED, &Piece::new(PieceKind::Redacted, REDACTED))
    }

    fn clipped_pieces(&self, line: Range<usize>) -> Vec<Piece> {
        let mut end = line.end.min(line.start.saturating_add(self.longest_line));
        let continues_a_character = |byte: u8| byte & 0b1100_0000 == 0b1000_0000;
        while end < line.end && end > line.start && continues_a_character(self.bytes[end]) {
            end -= 1;
        }

        let mut pieces = Vec::new();
        let mut start = line.start;
        for (place, marker) in hidden::markers(&self.bytes[line.start..end]) {
            pieces.extend(self.tokens(start..line.start + place.start));
            pieces.push(Piece::new(PieceKind::Hidden, marker));
            start = line.start + place.end;
        }
        pieces.extend(self.tokens(start..end));
        if end < line.end {
            pieces.push(Piece::new(PieceKind::Cut, format!("[{} bytes left out]", line.end - end)));
        }
        pieces
    }

    fn tokens(&self, visible: Range<usize>) -> impl Iterator<Item = Piece> {
        self.highlights.within(visible).into_iter().map(|(range, kind)| {
            let kind = match kind {
                TokenKind::Plain => PieceKind::Plain,
                TokenKind::Comment => PieceKind::Comment,
                TokenKind::String => PieceKind::String,
                TokenKind::Keyword => PieceKind::Keyword,
                TokenKind::Constant => PieceKind::Constant,
                TokenKind::Type => PieceKind::Type,
                TokenKind::Function => PieceKind::Function,
            };
            Piece::new(kind, String::from_utf8_lossy(&self.bytes[range]))
        })
    }
}

/// A file's name or a link's target. In those, a tab is hidden too, and so is a space at either end.
pub(super) fn name_pieces(name: &[u8], restraint: Restraint<'_>) -> Vec<Piece> {
    let redacted = restraint.redactor.and_then(|redactor| {
        let text = String::from_utf8_lossy(name);
        Some(redactor.redact(&text)).filter(|redacted| *redacted != text)
    });
    let shown = redacted.as_ref().map_or(name, String::as_bytes);
    let source = Source::new(shown, Restraint { redactor: None, ..restraint });
    let mut pieces = source.clipped_pieces(0..shown.len());
    if redacted.is_some() {
        pieces = set_apart(pieces, REDACTED, &Piece::new(PieceKind::Redacted, REDACTED));
    }
    let marker = |character| Piece::new(PieceKind::Hidden, hidden::marker(character));
    if shown.starts_with(b" ") || shown.ends_with(b" ") {
        pieces = set_apart(pieces, " ", &marker(' '));
    }
    set_apart(pieces, "\t", &marker('\t'))
}

/// Puts `marker` wherever a piece has `text`.
fn set_apart(pieces: Vec<Piece>, text: &str, marker: &Piece) -> Vec<Piece> {
    let mut parted = Vec::new();
    for piece in pieces {
        for (position, part) in piece.text.split(text).enumerate() {
            parted.extend((position > 0).then(|| marker.clone()));
            parted.extend((!part.is_empty()).then(|| Piece::new(piece.kind, part)));
        }
    }
    parted
}

/// Each line of `hunk` with its index in the old file and in the new, where it has one.
pub(super) fn indexed(hunk: &Hunk) -> impl Iterator<Item = (LineKind, [Option<usize>; 2])> {
    let (mut old, mut new) = (hunk.old_start.., hunk.new_start..);
    hunk.lines.iter().map(move |change| match change {
        LineChange::Kept => (LineKind::Kept, [old.next(), new.next()]),
        LineChange::Removed => (LineKind::Removed, [old.next(), None]),
        LineChange::Added => (LineKind::Added, [None, new.next()]),
    })
}

/// Of the old and the new side, the one that a line is read from, with the line's index there.
pub(super) fn side_of<T>(
    sides: &[Option<T>; 2],
    indexes: [Option<usize>; 2],
) -> Option<(&T, usize)> {
    sides.iter().zip(indexes).rev().find_map(|(side, index)| side.as_ref().zip(index))
}

/// The lines of one file's diff. Each is made only when it is asked for.
pub(super) fn diff_lines<'a>(
    sides: &'a [Option<(&Version, Source<'_>)>; 2],
    hunks: &'a [Hunk],
) -> impl Iterator<Item = DiffLine> {
    // Where every line ends with CRLF, a marker on each would tell nothing.
    let mut line_ends = sides.iter().flatten().filter_map(|(version, _)| version.line_ends);
    let marks_crlf = line_ends.any(|ends| ends != LineEnds::Crlf);

    let with_note = move |(kind, indexes): (LineKind, [Option<usize>; 2])| {
        let ((version, source), index) = side_of(sides, indexes)?;
        let mut pieces = source.pieces(version.lines[index].clone());
        if marks_crlf && version.ends_with_crlf(index) {
            pieces.push(Piece::new(PieceKind::LineEnd, "<CRLF>"));
        }
        let [old_number, new_number] = indexes.map(|index| index.map(|index| index + 1));
        let lacks_end = index + 1 == version.lines.len() && version.lacks_final_newline();
        let note = lacks_end.then(|| DiffLine::unnumbered(LineKind::Note, "No newline at the end"));
        Some(std::iter::once(DiffLine { kind, old_number, new_number, pieces }).chain(note))
    };
    hunks.iter().enumerate().flat_map(move |(position, hunk)| {
        let searched_from = position.checked_sub(1).map_or(0, |earlier| hunks[earlier].new_start);
        let mut heading = heading(hunk);
        if let Some((version, source)) = &sides[1]
            && let Some(index) = (searched_from..hunk.new_start)
                .rfind(|index| begins_definition(version.line(*index)))
            && version.line(index).len() <= LONGEST_HEADING
            && !hidden::is_any_in(version.line(index))
        {
            heading.pieces.push(Piece::new(PieceKind::Plain, " "));
            heading.pieces.extend(source.pieces(version.lines[index].clone()));
        }
        std::iter::once(heading).chain(indexed(hunk).filter_map(with_note).flatten())
    })
}

fn heading(hunk: &Hunk) -> DiffLine {
    let range = |start: usize, absent: LineChange| {
        let count = hunk.lines.iter().filter(|change| **change != absent).count();
        format!("{},{count}", start + usize::from(count > 0))
    };
    let old = range(hunk.old_start, LineChange::Added);
    let new = range(hunk.new_start, LineChange::Removed);
    DiffLine::unnumbered(LineKind::Hunk, format!("@@ -{old} +{new} @@"))
}

/// This is git's own guess: a line that begins with a word and is not indented.
fn begins_definition(line: &[u8]) -> bool {
    line.first().is_some_and(|first| first.is_ascii_alphabetic() || b"_$".contains(first))
}
