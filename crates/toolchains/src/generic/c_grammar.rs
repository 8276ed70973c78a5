//! The definitions of C.

use std::iter::successors;

use tree_sitter::Node;

use crate::outline::{Candidate, Defined, DefinitionKind, Grammar};

pub(super) static GRAMMAR: Grammar = Grammar {
    extensions: &["c", "h"],
    language: || tree_sitter_c::LANGUAGE.into(),
    leading_kinds: &["comment"],
    is_import: |node, _| node.kind() == "preproc_include",
    defined_by,
    defining_words: &["static", "inline", "void", "int", "bool", "struct", "enum"],
    has_inline_tests: false,
    probes: &super::c_probes::SYNTAX,
};

fn defined_by<'tree>(candidate: &Candidate<'tree, '_>) -> Option<Defined<'tree>> {
    let Candidate { node, is_nested, .. } = *candidate;
    let name = match node.kind() {
        "function_definition" => declared_name(node),
        _ if is_nested => None,
        "type_definition" | "declaration" => declared_name(node),
        "preproc_def" | "preproc_function_def" => node.child_by_field_name("name"),
        "struct_specifier" | "union_specifier" | "enum_specifier" => {
            node.child_by_field_name("body").and(node.child_by_field_name("name"))
        }
        _ => None,
    };
    Some((name?, DefinitionKind::Item))
}

/// The name lies within a declarator for each pointer, array and list of parameters.
fn declared_name(declaration: Node<'_>) -> Option<Node<'_>> {
    let declarators = successors(Some(declaration), |outer| match outer.kind() {
        "parenthesized_declarator" => outer.named_child(0),
        _ => outer.child_by_field_name("declarator"),
    });
    declarators.skip(1).last()
}
