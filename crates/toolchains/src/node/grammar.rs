//! The definitions of JavaScript and TypeScript.

use tree_sitter::Node;

use crate::outline::{Candidate, Defined, DefinitionKind, Grammar};
use crate::syntax;

/// The grammar of TSX reads nearly all of both languages, and each further one would add more than
/// a megabyte to the program.
pub(super) static GRAMMAR: Grammar = Grammar {
    extensions: &["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx"],
    language: || tree_sitter_typescript::LANGUAGE_TSX.into(),
    leading_kinds: &["comment", "decorator"],
    is_import,
    defined_by,
    defining_words: &[
        "export",
        "default",
        "async",
        "function",
        "class",
        "interface",
        "type",
        "const",
    ],
    has_inline_tests: false,
    probes: &super::probes::SYNTAX,
};

fn is_import(node: Node<'_>, source: &str) -> bool {
    match node.kind() {
        "import_statement" => true,
        "variable_declarator" => node
            .child_by_field_name("value")
            .is_some_and(|value| syntax::text(value, source).starts_with("require(")),
        _ => false,
    }
}

fn defined_by<'tree>(candidate: &Candidate<'tree, '_>) -> Option<Defined<'tree>> {
    let Candidate { node, source, is_nested, .. } = *candidate;
    let field = |name| node.child_by_field_name(name);
    let has_function = |name| field(name).is_some_and(is_function);
    let item = match node.kind() {
        "class" | "class_declaration" | "abstract_class_declaration" | "internal_module" => {
            return Some((field("name")?, DefinitionKind::Group));
        }
        "call_expression" => return test_defined_by(node, source),
        "function_declaration" | "generator_function_declaration" | "method_definition" => {
            field("name")
        }
        "interface_declaration" | "type_alias_declaration" | "enum_declaration" => field("name"),
        "variable_declarator" if !is_nested || has_function("value") => field("name"),
        "public_field_definition" if has_function("value") => field("name"),
        "pair" if has_function("value") => field("key"),
        "assignment_expression" if has_function("right") => {
            field("left").map(|left| left.child_by_field_name("property").unwrap_or(left))
        }
        _ => None,
    };
    Some((item?, DefinitionKind::Item))
}

/// A test is a call such as `it("adds", …)` or `test.only("adds", …)`, and its title is its name.
fn test_defined_by<'tree>(call: Node<'tree>, source: &str) -> Option<Defined<'tree>> {
    let callee = syntax::text(call.child_by_field_name("function")?, source);
    let kind = match callee.split('.').next()? {
        "it" | "test" => DefinitionKind::Test,
        "describe" | "suite" => DefinitionKind::TestGroup,
        _ => return None,
    };
    let title = call.child_by_field_name("arguments")?.named_child(0)?;
    matches!(title.kind(), "string" | "template_string").then_some((title, kind))
}

fn is_function(node: Node<'_>) -> bool {
    matches!(node.kind(), "arrow_function" | "function_expression" | "generator_function")
}
