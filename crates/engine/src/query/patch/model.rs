//! What every face draws of a diff.

use serde::Serialize;

/// What has changed in one file.
#[derive(Debug, Clone, Serialize)]
pub struct Patch {
    /// This is for programs, since it may have hidden characters. People are shown `name`.
    pub path: String,
    pub renamed_from: Option<String>,
    pub name: Vec<Piece>,
    pub labels: Vec<Label>,
    pub added: usize,
    pub removed: usize,
    pub lines: Vec<DiffLine>,
    /// The command that shows all of it, if anything was cut or redacted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shown_whole_by: Option<String>,
}

/// Something about a file that its lines do not tell, or that is easily missed in them.
#[derive(Debug, Clone, Serialize)]
pub struct Label {
    pub kind: LabelKind,
    pub pieces: Vec<Piece>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LabelKind {
    New,
    Deleted,
    Renamed,
    TypeChanged,
    Mode,
    Link,
    Submodule,
    Binary,
    Empty,
    LineEnds,
    FinalNewline,
    HiddenCharacters,
    Cut,
    Redacted,
}

#[derive(Debug, Clone, Serialize)]
pub struct DiffLine {
    pub kind: LineKind,
    pub old_number: Option<usize>,
    pub new_number: Option<usize>,
    pub pieces: Vec<Piece>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LineKind {
    /// The heading of a hunk.
    Hunk,
    Kept,
    Added,
    Removed,
    /// Words of ours about the lines above.
    Note,
}

/// Text of one style. It has nothing that is invisible, or that a terminal would obey, but tabs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Piece {
    pub kind: PieceKind,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PieceKind {
    Plain,
    Comment,
    String,
    Keyword,
    Constant,
    Type,
    Function,
    /// The marker of a hidden character, such as `<U+202E>`, or of a byte, such as `<0xE9>`.
    Hidden,
    /// The marker `<CRLF>`.
    LineEnd,
    /// It stands for text that was cut.
    Cut,
    /// It stands for a secret.
    Redacted,
}

impl Patch {
    pub fn has_label(&self, kind: LabelKind) -> bool {
        self.labels.iter().any(|label| label.kind == kind)
    }
}

impl Label {
    pub(super) fn new(kind: LabelKind, words: impl Into<String>) -> Self {
        Self { kind, pieces: vec![Piece::new(PieceKind::Plain, words)] }
    }

    /// The label with a file's name or a link's target after its words.
    pub(super) fn naming(mut self, name: Vec<Piece>) -> Self {
        self.pieces.extend(name);
        self
    }
}

impl DiffLine {
    pub(super) fn unnumbered(kind: LineKind, words: impl Into<String>) -> Self {
        let pieces = vec![Piece::new(PieceKind::Plain, words)];
        Self { kind, old_number: None, new_number: None, pieces }
    }
}

impl Piece {
    pub fn new(kind: PieceKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into() }
    }
}

impl PieceKind {
    /// Whether the words are ours. Such a piece needs a style that a file's own text never has.
    pub fn is_marker(self) -> bool {
        matches!(self, Self::Hidden | Self::LineEnd | Self::Cut | Self::Redacted)
    }
}
