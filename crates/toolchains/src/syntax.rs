//! What the readers of source files share of tree-sitter.

use tree_sitter::{Language, Node, Parser, Tree};

/// Parses any text. What the grammar cannot make sense of becomes `ERROR` nodes.
pub(crate) fn parse(language: &Language, source: &str) -> Tree {
    let mut parser = Parser::new();
    parser.set_language(language).expect("the grammar is built for this version of tree-sitter");
    parser.parse(source, None).expect("a parser with a language and no time limit gives a tree")
}

pub(crate) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

/// `root` and all that is under it, in the order of the source.
///
/// It does not recurse, because a worker's file may be nested deeply enough to overflow the stack.
pub(crate) fn descendants(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = root.walk();
    std::iter::successors(Some(root), move |_| {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return None;
                }
            }
        }
        Some(cursor.node())
    })
}

pub(crate) fn text<'a>(node: Node<'_>, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}
