//! What the readers of source files share of tree-sitter.

use std::ops::ControlFlow;
use std::time::Instant;

use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Tree};

/// Parses any text. What the grammar cannot make sense of becomes `ERROR` nodes.
pub(crate) fn parse(language: &Language, source: &str) -> Tree {
    let tree = parser_of(language).parse(source, None);
    tree.expect("a parser with a language and no time limit gives a tree")
}

/// The same, but it gives up at `deadline`. Text that is full of errors can take minutes.
pub(crate) fn parse_until(deadline: Instant, language: &Language, source: &str) -> Option<Tree> {
    let mut stop_when_late = |_: &ParseState| {
        if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut stop_when_late);
    let mut text_from = |offset: usize, _| source.as_bytes().get(offset..).unwrap_or_default();
    parser_of(language).parse_with_options(&mut text_from, None, Some(options))
}

fn parser_of(language: &Language) -> Parser {
    let mut parser = Parser::new();
    parser.set_language(language).expect("the grammar is built for this version of tree-sitter");
    parser
}

pub(crate) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

/// The children that are neither punctuation, keywords nor comments.
pub(crate) fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !is_comment(*child)).collect()
}

/// `root` and all that is under it, in the order of the source.
pub(crate) fn descendants(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    descendants_outside(root, |_| false)
}

/// The same without what is under a node that `is_closed`.
///
/// It does not recurse, because a worker's file may be nested deeply enough to overflow the stack.
pub(crate) fn descendants_outside<'tree>(
    root: Node<'tree>,
    is_closed: impl Fn(Node<'tree>) -> bool,
) -> impl Iterator<Item = Node<'tree>> {
    let mut cursor = root.walk();
    std::iter::successors(Some(root), move |node| {
        if is_closed(*node) || !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return None;
                }
            }
        }
        Some(cursor.node())
    })
}

pub(crate) fn is_deeper_than(root: Node<'_>, deepest: u32) -> bool {
    let mut pending = vec![(root, 0)];
    while let Some((node, depth)) = pending.pop() {
        if depth > deepest {
            return true;
        }
        pending.extend(children(node).into_iter().map(|child| (child, depth + 1)));
    }
    false
}

/// The words, marks and literals of `root`, without its comments. A string is one token.
pub(crate) fn tokens(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    tokens_outside(root, |_| false)
}

/// The same without those of any node that `is_left_out`.
pub(crate) fn tokens_outside<'tree>(
    root: Node<'tree>,
    is_left_out: impl Fn(Node<'tree>) -> bool + Copy,
) -> impl Iterator<Item = Node<'tree>> {
    let is_silent = move |node| is_comment(node) || is_left_out(node);
    descendants_outside(root, move |node| is_string(node) || is_silent(node))
        .filter(move |node| (node.child_count() == 0 || is_string(*node)) && !is_silent(*node))
        .filter(|node| !node.byte_range().is_empty())
}

pub(crate) fn text<'a>(node: Node<'_>, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

/// The text of a child that may be absent, and is then empty.
pub(crate) fn field_text<'a>(node: Node<'_>, field: &str, source: &'a str) -> &'a str {
    node.child_by_field_name(field).map_or("", |child| text(child, source))
}

// Grammars name these kinds of node by one convention, so each question is asked of all alike.

/// A string that stands as a statement is a comment too, as Python's docstrings are.
pub(crate) fn is_comment(node: Node<'_>) -> bool {
    match node.kind() {
        "comment" | "line_comment" | "block_comment" | "line_continuation" => true,
        "expression_statement" => node.child_count() == 1 && node.child(0).is_some_and(is_string),
        _ => false,
    }
}

pub(crate) fn is_string(node: Node<'_>) -> bool {
    node.is_named()
        && (matches!(node.kind(), "string" | "template_string")
            || node.kind().ends_with("string_literal"))
}

pub(crate) fn is_number(node: Node<'_>) -> bool {
    let kind = node.kind().trim_end_matches("_literal");
    node.is_named() && matches!(kind, "integer" | "int" | "float" | "number")
}

pub(crate) fn is_boolean(node: Node<'_>) -> bool {
    matches!(node.kind(), "true" | "false")
}

pub(crate) fn is_identifier(node: Node<'_>) -> bool {
    node.child_count() == 0 && node.kind().contains("identifier")
}

/// What `node` calls, if it is a call.
pub(crate) fn callee(node: Node<'_>) -> Option<Node<'_>> {
    match node.kind() {
        "call" | "call_expression" => node.child_by_field_name("function"),
        "new_expression" => node.child_by_field_name("constructor"),
        "macro_invocation" => node.child_by_field_name("macro"),
        _ => None,
    }
}

pub(crate) fn arguments(call: Node<'_>) -> Vec<Node<'_>> {
    call.child_by_field_name("arguments").map(parts).unwrap_or_default()
}

/// The left side, the operator and the right side of `node`, if it has just those.
pub(crate) fn operation(node: Node<'_>) -> Option<[Node<'_>; 3]> {
    let kinds = ["binary_expression", "binary_operator", "boolean_operator", "comparison_operator"];
    let mut pieces = kinds.contains(&node.kind()).then(|| children(node))?;
    pieces.retain(|piece| !is_comment(*piece));
    pieces.try_into().ok()
}

pub(crate) fn without_parentheses(mut node: Node<'_>) -> Node<'_> {
    while let ("parenthesized_expression", &[inner]) = (node.kind(), &parts(node)[..]) {
        node = inner;
    }
    node
}
