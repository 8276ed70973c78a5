//! A source file with its syntax tree, for those who edit it or compare it with another.

use std::collections::BTreeSet;
use std::iter::successors;
use std::ops::Range;

use ouroboros_core::regex;
use similar::{Algorithm, DiffTag, capture_diff_slices};
use tree_sitter::{Node, Tree};

use crate::outline::{self, Definition, DefinitionKind, Grammar, Outline};
use crate::syntax::{self, descendants, descendants_outside};

/// Finding a node's parent takes a step for each level, so a deeper tree is too slow to read.
const DEEPEST_TREE: u32 = 300;

pub(crate) struct ParsedFile<'a> {
    pub(crate) source: &'a str,
    pub(crate) grammar: &'static Grammar,
    pub(crate) outline: Outline,
    tree: Tree,
}

impl<'a> ParsedFile<'a> {
    /// It is `None` if no grammar is for `path`, or if `source` is too large or deep to parse.
    pub(crate) fn of(path: &str, source: &'a str) -> Option<Self> {
        let (grammar, tree) = outline::parse(path, source)?;
        if syntax::is_deeper_than(tree.root_node(), DEEPEST_TREE) {
            return None;
        }
        Some(Self { source, grammar, outline: Outline::read(grammar, &tree, source), tree })
    }

    pub(crate) fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        descendants(self.root())
    }

    pub(crate) fn text(&self, node: Node<'_>) -> &'a str {
        syntax::text(node, self.source)
    }

    /// The tokens of `node` with a space between them, so that layout and comments do not count.
    pub(crate) fn code(&self, node: Node<'_>) -> String {
        self.joined(syntax::tokens(node))
    }

    pub(crate) fn joined<'t>(&self, tokens: impl IntoIterator<Item = Node<'t>>) -> String {
        tokens.into_iter().map(|token| self.text(token)).collect::<Vec<_>>().join(" ")
    }

    /// Whether `node` is a function that has a body.
    pub(crate) fn is_function(&self, node: Node<'_>) -> bool {
        self.grammar.probes.function_kinds.contains(&node.kind())
            && node.child_by_field_name("body").is_some()
    }

    /// Every function that is no test and no part of one, each before those inside it.
    pub(crate) fn product_functions(&self) -> impl Iterator<Item = Node<'_>> {
        self.nodes().filter(|node| self.is_function(*node) && !self.is_in_inline_test(*node))
    }

    /// `node` and what is under it, but for the insides of other functions.
    pub(crate) fn own_nodes<'t>(&self, node: Node<'t>) -> impl Iterator<Item = Node<'t>> {
        descendants_outside(node, move |inner| inner != node && self.is_function(inner))
    }

    /// Whether `node` is in a test that shares its file with the product.
    pub(crate) fn is_in_inline_test(&self, node: Node<'_>) -> bool {
        let is_for_tests = |definition: &Definition| {
            matches!(definition.kind, DefinitionKind::Test | DefinitionKind::TestGroup)
        };
        self.grammar.has_inline_tests && self.definitions_around(node).any(is_for_tests)
    }

    /// The definitions that have the first line of `node`, the outermost first.
    pub(crate) fn definitions_around(&self, node: Node<'_>) -> impl Iterator<Item = &Definition> {
        let line = node.start_position().row;
        self.outline.definitions.iter().filter(move |definition| definition.lines.contains(&line))
    }

    /// The name under which `function` is defined, unless it is only a value inside something else.
    pub(crate) fn name_of(&self, function: Node<'_>) -> Option<&str> {
        let header = function.start_position().row..=function.end_position().row;
        let definition = self.definitions_around(function).last()?;
        header.contains(&definition.header_line).then_some(&definition.name)
    }

    pub(crate) fn is_in_import(&self, node: Node<'_>) -> bool {
        self.outline.imports.iter().any(|lines| lines.contains(&node.start_position().row))
    }

    /// The text of some lines, which count from 0.
    pub(crate) fn lines(&self, lines: &Range<usize>) -> String {
        self.source.split_inclusive('\n').skip(lines.start).take(lines.len()).collect()
    }
}

/// What holds `node`, from its parent up.
pub(crate) fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    successors(node.parent(), Node::parent)
}

/// The lines of `new`, from 0, that `old` does not have in that place. Indentation does not count.
pub(crate) fn added_lines(old: &str, new: &str) -> BTreeSet<usize> {
    let [old, new] = [old, new].map(|text| text.lines().map(str::trim).collect::<Vec<_>>());
    let operations = capture_diff_slices(Algorithm::Myers, &old, &new).into_iter();
    let changes = operations.filter(|operation| operation.tag() != DiffTag::Equal);
    changes.flat_map(|operation| operation.new_range()).collect()
}

/// Whether two texts differ only in words, and only in pairs that are `is_same`.
pub(crate) fn differ_only_in_words(
    old: &str,
    new: &str,
    mut is_same: impl FnMut(&str, &str) -> bool,
) -> bool {
    let between_words = |text| regex!(r"\w+").split(text);
    between_words(old).eq(between_words(new))
        && words(old).zip(words(new)).all(|(old, new)| old == new || is_same(old, new))
}

/// The runs of letters, digits and underscores in `text`.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}
