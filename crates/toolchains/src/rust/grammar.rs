//! The definitions of Rust.

use ouroboros_core::regex;

use crate::outline::{Candidate, Defined, DefinitionKind, Grammar};

pub(super) static GRAMMAR: Grammar = Grammar {
    extensions: &["rs"],
    language: || tree_sitter_rust::LANGUAGE.into(),
    leading_kinds: &["line_comment", "block_comment", "attribute_item"],
    is_import: |node, _| matches!(node.kind(), "use_declaration" | "extern_crate_declaration"),
    defined_by,
    defining_words: &[
        "pub", "async", "unsafe", "const", "static", "fn", "struct", "enum", "trait", "type",
    ],
    has_inline_tests: true,
    probes: &super::probes::SYNTAX,
};

fn defined_by<'tree>(candidate: &Candidate<'tree, '_>) -> Option<Defined<'tree>> {
    let node = candidate.node;
    let is_for_tests = || {
        let attribute = regex!(r"^\s*#\[(?:cfg\((?:all\()?test\b|[\w:]*test\b)");
        candidate.leading_lines.iter().any(|line| attribute.is_match(line))
    };
    let kind = match node.kind() {
        "impl_item" => {
            let implementor = node.child_by_field_name("type")?;
            let without_generics = implementor.child_by_field_name("type").unwrap_or(implementor);
            return Some((without_generics, DefinitionKind::Group));
        }
        "mod_item" if node.child_by_field_name("body").is_none() => return None,
        "mod_item" if is_for_tests() => DefinitionKind::TestGroup,
        "mod_item" | "trait_item" => DefinitionKind::Group,
        "function_item" if is_for_tests() => DefinitionKind::Test,
        "function_item"
        | "function_signature_item"
        | "macro_definition"
        | "struct_item"
        | "enum_item"
        | "union_item"
        | "type_item"
        | "const_item"
        | "static_item" => DefinitionKind::Item,
        _ => return None,
    };
    Some((node.child_by_field_name("name")?, kind))
}
