//! Which parts of a source file are comments, strings, keywords and so on, for colouring it.

mod by_grammar;
mod by_pattern;
#[cfg(test)]
mod tests;

use std::ops::Range;

use crate::{outline, shell, syntax};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    Plain,
    Comment,
    String,
    Keyword,
    /// A number, or a word such as `true`.
    Constant,
    Type,
    Function,
}

/// The kind of every byte of one file. By default all of it is plain.
#[derive(Debug, Default)]
pub struct Highlights {
    /// Each offset at which another kind begins, in rising order.
    starts: Vec<(usize, TokenKind)>,
}

impl Highlights {
    /// A file that no grammar reads, or that is too large to parse, is searched for patterns.
    pub fn of(path: &str, source: &str) -> Self {
        if let Some((_, tree)) = outline::parse(path, source) {
            by_grammar::highlight(&tree)
        } else if shell::is_script(path, source) && source.len() <= outline::MOST_PARSED_BYTES {
            by_grammar::highlight(&syntax::parse(&tree_sitter_bash::LANGUAGE.into(), source))
        } else {
            by_pattern::highlight(path, source)
        }
    }

    /// All of `range`, in parts that are each of one kind.
    pub fn within(&self, range: Range<usize>) -> Vec<(Range<usize>, TokenKind)> {
        let (before, later) =
            self.starts.split_at(self.starts.partition_point(|(at, _)| *at <= range.start));
        let mut start = range.start;
        let mut kind = before.last().map_or(TokenKind::Plain, |(_, kind)| *kind);
        let mut parts = Vec::new();
        for &(next_start, next_kind) in later.iter().take_while(|(at, _)| *at < range.end) {
            parts.push((start..next_start, kind));
            (start, kind) = (next_start, next_kind);
        }
        parts.extend((start < range.end).then_some((start..range.end, kind)));
        parts
    }

    fn begin(&mut self, offset: usize, kind: TokenKind) {
        self.starts.pop_if(|(last, _)| *last == offset);
        if self.starts.last().is_none_or(|(_, last)| *last != kind) {
            self.starts.push((offset, kind));
        }
    }
}

/// Whether the file's name or its first line says that it is written in some language.
pub fn is_code(path: &str, content: &[u8]) -> bool {
    content.starts_with(b"#!") || by_pattern::knows(path)
}
