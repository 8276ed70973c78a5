//! The definitions of Python.

use crate::outline::{Candidate, Defined, DefinitionKind, Grammar};
use crate::syntax;

pub(super) static GRAMMAR: Grammar = Grammar {
    extensions: &["py", "pyi"],
    language: || tree_sitter_python::LANGUAGE.into(),
    leading_kinds: &["comment", "decorator"],
    is_import: |node, _| matches!(node.kind(), "import_statement" | "import_from_statement"),
    defined_by,
    defining_words: &["async", "def", "class"],
    has_inline_tests: false,
    probes: &super::probes::SYNTAX,
};

fn defined_by<'tree>(candidate: &Candidate<'tree, '_>) -> Option<Defined<'tree>> {
    let Candidate { node, source, is_nested, .. } = *candidate;
    match node.kind() {
        "class_definition" => Some((node.child_by_field_name("name")?, DefinitionKind::Group)),
        "function_definition" => {
            let name = node.child_by_field_name("name")?;
            let is_test = syntax::text(name, source).starts_with("test");
            Some((name, if is_test { DefinitionKind::Test } else { DefinitionKind::Item }))
        }
        "assignment" if !is_nested => {
            Some((node.child_by_field_name("left")?, DefinitionKind::Item))
        }
        _ => None,
    }
}
