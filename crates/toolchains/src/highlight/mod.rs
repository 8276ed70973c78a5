//! Which parts of a source file are comments, strings, keywords and so on, for colouring it.

mod by_grammar;
mod by_pattern;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::time::Instant;

use crate::outline::{self, MOST_PARSED_BYTES};
use crate::{shell, syntax};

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
    /// A file is only searched for patterns if no grammar reads it, if it is too large to parse, or
    /// if it has not been parsed by `deadline`.
    pub fn of(path: &str, source: &str, deadline: Instant) -> Self {
        let is_script = shell::is_script(path, source) && source.len() <= MOST_PARSED_BYTES;
        let language = outline::grammar_that_can_parse(path, source)
            .map(|grammar| (grammar.language)())
            .or_else(|| is_script.then(|| tree_sitter_bash::LANGUAGE.into()));
        match language.and_then(|language| syntax::parse_until(deadline, &language, source)) {
            Some(tree) => by_grammar::highlight(&tree),
            None => by_pattern::highlight(path, source),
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
