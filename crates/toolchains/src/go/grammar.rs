//! The definitions of Go.

use crate::outline::{Candidate, Defined, DefinitionKind, Grammar};
use crate::syntax;

pub(super) static GRAMMAR: Grammar = Grammar {
    extensions: &["go"],
    language: || tree_sitter_go::LANGUAGE.into(),
    leading_kinds: &["comment"],
    is_import: |node, _| matches!(node.kind(), "package_clause" | "import_declaration"),
    defined_by,
    defining_words: &["func", "type", "const"],
    has_inline_tests: false,
    probes: &super::probes::SYNTAX,
};

fn defined_by<'tree>(candidate: &Candidate<'tree, '_>) -> Option<Defined<'tree>> {
    let Candidate { node, source, is_nested, .. } = *candidate;
    match node.kind() {
        "function_declaration" | "method_declaration" => {
            let name = node.child_by_field_name("name")?;
            let is_test = syntax::text(name, source).starts_with("Test");
            Some((name, if is_test { DefinitionKind::Test } else { DefinitionKind::Item }))
        }
        "type_spec" | "type_alias" | "const_spec" | "var_spec" if !is_nested => {
            Some((node.child_by_field_name("name")?, DefinitionKind::Item))
        }
        _ => None,
    }
}
