//! What a source file defines and imports, and on which lines.

#[cfg(test)]
mod tests;

use std::ops::Range;

use tree_sitter::{Language, Node, Tree};

use crate::conventions::is_test;
use crate::files::extension;
use crate::probes::ProbeSyntax;
use crate::toolchain::Toolchain;
use crate::{ALL, syntax};

/// A syntax tree takes some thirty times the memory of its source.
pub(crate) const MOST_PARSED_BYTES: usize = 256 << 10;
/// Python's scanner keeps the open blocks in a buffer of a fixed size, and aborts if it overflows.
const DEEPEST_INDENTATION: usize = 256;
const COLUMNS_OF_A_TAB: usize = 8;

/// The definitions and imports of one file. Lines count from 0.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Outline {
    /// In the order of the source, so each comes after the one that holds it.
    pub definitions: Vec<Definition>,
    pub imports: Vec<Range<usize>>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Definition {
    pub name: String,
    pub kind: DefinitionKind,
    /// These begin with the comments, attributes and decorators that lead up to it.
    pub lines: Range<usize>,
    /// The line that has its name.
    pub header_line: usize,
    /// The position in [`Outline::definitions`] of the one that holds it.
    pub parent: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DefinitionKind {
    /// A function, a type or a constant, which is read as a whole.
    Item,
    /// A class, a module or the like, whose members can be read one by one.
    Group,
    Test,
    /// A group that holds only tests and what they need.
    TestGroup,
}

/// One language's tree-sitter grammar, and what its nodes mean.
pub(crate) struct Grammar {
    pub(crate) extensions: &'static [&'static str],
    pub(crate) language: fn() -> Language,
    /// The kinds of node that belong to the definition below them.
    pub(crate) leading_kinds: &'static [&'static str],
    pub(crate) is_import: fn(Node<'_>, source: &str) -> bool,
    pub(crate) defined_by: for<'tree> fn(&Candidate<'tree, '_>) -> Option<Defined<'tree>>,
    /// Words that may stand before the name in the first line of a definition.
    pub(crate) defining_words: &'static [&'static str],
    /// Whether a file of the product may define tests. If not, a name like a test's is chance.
    pub(crate) has_inline_tests: bool,
    pub(crate) probes: &'static ProbeSyntax,
}

/// A node that may be a definition.
pub(crate) struct Candidate<'tree, 'a> {
    pub(crate) node: Node<'tree>,
    pub(crate) source: &'a str,
    /// The lines of comments, attributes and decorators directly above it.
    pub(crate) leading_lines: &'a [&'a str],
    /// Whether another definition holds it.
    pub(crate) is_nested: bool,
}

/// The node of a definition's name, and the definition's kind.
pub(crate) type Defined<'tree> = (Node<'tree>, DefinitionKind);

impl Outline {
    /// It is `None` if no grammar is for `path`, or if `source` is too large or deep to parse.
    pub fn of(path: &str, source: &str) -> Option<Self> {
        let (grammar, tree) = parse(path, source)?;
        Some(Self::read(grammar, &tree, source))
    }

    pub(crate) fn read(grammar: &Grammar, tree: &Tree, source: &str) -> Self {
        let lines: Vec<_> = source.split('\n').collect();
        // For each line, the first of the leading lines that are directly above it.
        let mut lead_starts: Vec<_> = (0..=lines.len()).collect();
        // The definitions that hold the present node, each with the byte at which it ends.
        let mut open: Vec<(usize, usize)> = Vec::new();
        let mut outline = Self::default();

        for node in syntax::descendants(tree.root_node()).filter(Node::is_named) {
            while open.pop_if(|(_, end)| *end <= node.start_byte()).is_some() {}
            let Range { start, end } = lines_of(node);
            if grammar.leading_kinds.contains(&node.kind()) {
                if starts_its_line(node, lines[start]) {
                    lead_starts[line_led_by(end, &lines)] = lead_starts[start];
                }
                continue;
            }
            if (grammar.is_import)(node, source) {
                outline.imports.push(start..end);
                continue;
            }

            let parent = open.last().map(|(position, _)| *position);
            let leading_lines = &lines[lead_starts[start]..start];
            let candidate = Candidate { node, source, leading_lines, is_nested: parent.is_some() };
            if let Some((name, kind)) = (grammar.defined_by)(&candidate) {
                open.push((outline.definitions.len(), node.end_byte()));
                outline.definitions.push(Definition {
                    name: syntax::text(name, source).trim_matches(['"', '\'', '`']).to_owned(),
                    kind,
                    lines: lead_starts[start]..end,
                    header_line: name.start_position().row,
                    parent,
                });
            }
        }
        outline
    }
}

/// A reader of the name that one line of the file at `path` seems to define. It parses nothing, so
/// it is fast enough for every line of a project, and it misses what no keyword announces.
pub fn likely_defined_name(path: &str) -> impl Fn(&str) -> Option<&str> + use<> {
    let defining_words = grammar_for(path).map_or(&[][..], |grammar| grammar.defining_words);
    move |line| {
        let mut rest = line.trim_ascii_start();
        let mut is_announced = false;
        loop {
            let end = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
            let (word, after) = rest.split_at(end);
            if !defining_words.contains(&word) {
                return (is_announced && !word.is_empty()).then_some(word);
            }
            is_announced = true;
            rest = after.trim_ascii_start();
            // This passes over the receiver of a method in Go, and the `(crate)` of Rust's `pub`.
            if rest.starts_with('(') {
                rest = rest.split_once(')')?.1.trim_ascii_start();
            }
        }
    }
}

/// It is `None` if no grammar is for `path`, or if `source` is too large or deep to parse.
pub(crate) fn parse(path: &str, source: &str) -> Option<(&'static Grammar, Tree)> {
    let grammar = grammar_that_can_parse(path, source)?;
    Some((grammar, syntax::parse(&(grammar.language)(), source)))
}

pub(crate) fn grammar_that_can_parse(path: &str, source: &str) -> Option<&'static Grammar> {
    grammar_for(path)
        .filter(|_| source.len() <= MOST_PARSED_BYTES && !is_indented_too_deeply(source))
}

pub(crate) fn has_grammar(path: &str) -> bool {
    grammar_for(path).is_some()
}

/// Whether a file can be parsed, and is of a kind that defines tests.
pub(crate) fn may_hold_tests(path: &str) -> bool {
    grammar_for(path).is_some_and(|grammar| grammar.has_inline_tests || is_test(path))
}

fn grammar_for(path: &str) -> Option<&'static Grammar> {
    let mut grammars = ALL.into_iter().filter_map(Toolchain::grammar);
    grammars.find(|grammar| grammar.extensions.contains(&extension(path)))
}

fn lines_of(node: Node<'_>) -> Range<usize> {
    let (start, end) = (node.start_position(), node.end_position());
    let ends_with_line_break = end.column == 0 && end.row > start.row;
    start.row..end.row + usize::from(!ends_with_line_break)
}

fn starts_its_line(node: Node<'_>, line: &str) -> bool {
    line.bytes().take(node.start_position().column).all(|byte| byte.is_ascii_whitespace())
}

/// The line that a comment which ends before `next` is about. Some styles leave a blank line
/// after a block comment.
fn line_led_by(next: usize, lines: &[&str]) -> usize {
    let is_blank = lines.get(next).is_some_and(|line| line.trim().is_empty());
    next + usize::from(is_blank && lines[next - 1].trim_end().ends_with("*/"))
}

fn is_indented_too_deeply(source: &str) -> bool {
    // A backslash carries the indentation on into the next line.
    let mut indentations = source.split(|c: char| !c.is_whitespace() && c != '\\');
    indentations.any(|blank| {
        let (mut columns, mut is_continued) = (0, false);
        for character in blank.chars() {
            match character {
                '\\' => is_continued = true,
                '\n' if !std::mem::take(&mut is_continued) => columns = 0,
                '\t' => columns += COLUMNS_OF_A_TAB,
                _ => columns += 1,
            }
        }
        columns > DEEPEST_INDENTATION
    })
}
