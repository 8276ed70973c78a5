//! What the readers of Rust and of shell scripts share of tree-sitter.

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
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        pending.extend(children(node).into_iter().rev());
        Some(node)
    })
}

pub(crate) fn text<'a>(node: Node<'_>, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}
