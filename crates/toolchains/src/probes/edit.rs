//! Replacing parts of a source file.

use std::ops::Range;

use tree_sitter::Node;

use crate::syntax;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Edit {
    pub(crate) bytes: Range<usize>,
    pub(crate) text: String,
}

impl Edit {
    pub(crate) fn replacing(node: Node<'_>, text: impl Into<String>) -> Self {
        Self { bytes: node.byte_range(), text: text.into() }
    }

    pub(crate) fn inserting(at: usize, text: impl Into<String>) -> Self {
        Self { bytes: at..at, text: text.into() }
    }

    /// Gives a literal another value of its type. It is `None` for any other token.
    pub(crate) fn altering_literal(token: Node<'_>, source: &str) -> Option<Self> {
        let text = syntax::text(token, source);
        let altered = if syntax::is_string(token) {
            let quote = text.find(['"', '\'', '`'])?;
            let is_triple = ["\"\"\"", "'''"].iter().any(|three| text[quote..].starts_with(three));
            let (opening, rest) = text.split_at(quote + if is_triple { 3 } else { 1 });
            format!("{opening}x{rest}")
        } else if syntax::is_number(token) {
            let digits = text.replace('_', "");
            match digits.parse::<i64>() {
                Ok(whole) => whole.checked_add(1)?.to_string(),
                Err(_) => format!("{:?}", digits.parse::<f64>().ok()? * 2.0 + 1.0),
            }
        } else if syntax::is_boolean(token) {
            opposite(text)?.to_owned()
        } else {
            return None;
        };
        Some(Self::replacing(token, altered))
    }
}

/// The other truth value, or the operator that does the reverse.
pub(super) fn opposite(token: &str) -> Option<&'static str> {
    let truths = [("true", "false"), ("True", "False"), ("TRUE", "FALSE")];
    let operators =
        [("+", "-"), ("*", "/"), ("==", "!="), ("===", "!=="), ("<", ">="), (">", "<=")];
    let pairs = truths.into_iter().chain(operators);
    let mut both_ways = pairs.flat_map(|(one, other)| [(one, other), (other, one)]);
    both_ways.find(|(known, _)| *known == token).map(|(_, other)| other)
}

/// `source` with `edits` made. One that lies inside another is left out.
pub(crate) fn apply_edits(source: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|edit| edit.bytes.start);
    let (mut edited, mut copied) = (String::new(), 0);
    for Edit { bytes, text } in edits {
        if bytes.start >= copied {
            edited.extend([&source[copied..bytes.start], &text]);
            copied = bytes.end;
        }
    }
    edited + &source[copied..]
}
