//! Highlights from a syntax tree.
//!
//! The grammars name their nodes by one convention, so one table serves all. Their own highlight
//! queries would each have to be compiled first, which takes longer than parsing a change does.

use std::collections::HashSet;

use tree_sitter::{Node, Tree};

use super::{Highlights, TokenKind};
use crate::syntax;

pub(super) fn highlight(tree: &Tree) -> Highlights {
    let mut highlights = Highlights::default();
    // The nodes with a kind that hold the present one, each with the byte at which it ends.
    let mut open = Vec::new();
    // A name is noted when its parent is met, since finding a parent takes a step for each level.
    let mut function_names = HashSet::new();

    for node in syntax::descendants_outside(tree.root_node(), is_comment) {
        close_up_to(node.start_byte(), &mut open, &mut highlights);
        function_names.extend(function_named_by(node).map(|name| name.id()));
        let is_function_name = function_names.remove(&node.id());
        if let Some(kind) = is_function_name.then_some(TokenKind::Function).or(kind_of(node)) {
            highlights.begin(node.start_byte(), kind);
            open.push((node.end_byte(), kind));
        }
    }
    close_up_to(usize::MAX, &mut open, &mut highlights);
    highlights
}

fn close_up_to(offset: usize, open: &mut Vec<(usize, TokenKind)>, highlights: &mut Highlights) {
    while let Some((end, _)) = open.pop_if(|(end, _)| *end <= offset) {
        highlights.begin(end, open.last().map_or(TokenKind::Plain, |(_, kind)| *kind));
    }
}

fn is_comment(node: Node<'_>) -> bool {
    matches!(node.kind(), "comment" | "line_comment" | "block_comment")
}

/// It is `None` for a node that is of the same kind as what holds it.
fn kind_of(node: Node<'_>) -> Option<TokenKind> {
    Some(match node.kind() {
        "true" | "false" | "none" | "nil" | "null" | "undefined" => TokenKind::Constant,
        // A node without a name is spelled as its kind is, so one of letters is a keyword.
        word if !node.is_named() => {
            let letters = word.trim_start_matches('#');
            let is_word = letters.len() > 1 && letters.bytes().all(|b| b.is_ascii_alphabetic());
            return is_word.then_some(TokenKind::Keyword);
        }
        "self" | "this" | "super" | "crate" | "mutable_specifier" => TokenKind::Keyword,
        "type_identifier" | "primitive_type" => TokenKind::Type,
        "number_literal" => TokenKind::Constant,
        "raw_string" | "ansi_c_string" | "heredoc_body" | "char_literal" | "rune_literal"
        | "system_lib_string" | "regex" => TokenKind::String,
        // What a string has in these is run, so it must not look like mere text.
        "interpolation"
        | "template_substitution"
        | "command_substitution"
        | "expansion"
        | "simple_expansion"
        | "arithmetic_expansion" => TokenKind::Plain,
        _ if is_comment(node) => TokenKind::Comment,
        _ if syntax::is_string(node) => TokenKind::String,
        _ if syntax::is_number(node) => TokenKind::Constant,
        _ => return None,
    })
}

/// The name of the function that `node` defines or calls.
fn function_named_by(node: Node<'_>) -> Option<Node<'_>> {
    let named = match node.kind() {
        "function_item"
        | "function_definition"
        | "function_declaration"
        | "method_definition"
        | "method_declaration" => node.child_by_field_name("name")?,
        "function_declarator" => node.child_by_field_name("declarator")?,
        "command_name" => node.child(0)?,
        _ => syntax::callee(node)?,
    };
    let mut last_parts = ["field", "property", "attribute", "name"].into_iter();
    let name = last_parts.find_map(|part| named.child_by_field_name(part)).unwrap_or(named);
    (name.child_count() == 0).then_some(name)
}
