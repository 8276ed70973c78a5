//! How probes are written in Rust.

use ouroboros_core::regex;
use tree_sitter::Node;

use crate::parsed_file::ParsedFile;
use crate::probes::{Edit, EmptyReturn, Equality, ProbeSyntax, Statement};
use crate::shell::is_one_command;
use crate::syntax::{self, children, parts};

const CRASH: &str = "if true { panic!() }";

pub(super) static SYNTAX: ProbeSyntax = ProbeSyntax {
    function_kinds: &["function_item"],
    only_names,
    empty_return,
    crash: CRASH,
    begin_with: |statement, body, _| {
        Edit::inserting(body.start_byte() + 1, format!(" if true {{ {statement} }}"))
    },
    equality,
    branch_kinds: &["if_expression", "match_expression", "while_expression"],
    cast_value: |_, _| None,
    statement,
    skipped: |statement| format!("if false {{ {statement} }}"),
    never: |condition| format!("false && {{ let never = {condition}; never }}"),
    null: None,
};

pub(super) fn narrowed_to_tests(command: &str, names: &[String]) -> Option<String> {
    let has_only_options = regex!(r"^cargo test(?: -[\w-]*\w)*$").is_match(command);
    let are_functions = names.iter().all(|name| regex!(r"^\w+$").is_match(name));
    (has_only_options && are_functions && is_one_command(command))
        .then(|| format!("{command} -- {}", names.join(" ")))
}

fn only_names(node: Node<'_>, source: &str) -> bool {
    let is_header_of_impl = || {
        node.kind() != "declaration_list"
            && node.parent().is_some_and(|outer| outer.kind() == "impl_item")
    };
    match node.kind() {
        "field_declaration" | "enum_variant" | "function_signature_item" | "type_item" => true,
        "mod_item" => node.child_by_field_name("body").is_none(),
        "attribute_item" | "inner_attribute_item" => {
            let only_advises = regex!(r"^#!?\[(?:inline|must_use|doc|allow|expect|warn|cold)\b");
            only_advises.is_match(syntax::text(node, source))
        }
        _ => is_header_of_impl(),
    }
}

fn empty_return(function: Node<'_>, file: &ParsedFile<'_>) -> EmptyReturn {
    match function.child_by_field_name("return_type").map(|returned| value_of(returned, file)) {
        None => EmptyReturn::commonplace("return;"),
        Some(None) => EmptyReturn::unlikely(CRASH),
        Some(Some(value)) => EmptyReturn {
            is_commonplace: !value.contains("97") && !value.contains("emptied"),
            statement: format!("return {value};"),
        },
    }
}

/// A value of a type, if it is one that can be made without knowing the program.
fn value_of(type_node: Node<'_>, file: &ParsedFile<'_>) -> Option<String> {
    let name = file.text(type_node.child_by_field_name("type").unwrap_or(type_node));
    let argument =
        type_node.child_by_field_name("type_arguments").and_then(|all| all.named_child(0));
    let inner = || value_of(argument?, file);
    Some(match name.rsplit("::").next()? {
        "()" => "()".into(),
        "bool" => "false".into(),
        "f32" | "f64" => "97.0".into(),
        "str" => r#""emptied""#.into(),
        _ if type_node.kind() == "reference_type" => return None,
        integer if regex!(r"^[iu](?:\d+|size)$").is_match(integer) => "97".into(),
        "String" => r#""emptied".into()"#.into(),
        "Option" => inner().map_or_else(|| "None".into(), |value| format!("Some({value})")),
        "Result" => format!("Ok({})", inner()?),
        "Vec" => format!("[{}].into()", inner().unwrap_or_default()),
        "HashMap" | "BTreeMap" | "HashSet" | "BTreeSet" => "Default::default()".into(),
        _ => return None,
    })
}

/// Nothing inside a macro call is parsed, so its arguments are told by the commas between them.
fn equality<'tree>(node: Node<'tree>, source: &str) -> Option<Equality<'tree>> {
    if syntax::field_text(node, "macro", source) != "assert_eq" {
        return None;
    }
    let inside = children(*children(node).last()?);
    let mut arguments = inside.get(1..inside.len() - 1)?.split(|part| part.kind() == ",");
    let mut side =
        || Some(arguments.next()?.iter().flat_map(|part| syntax::tokens(*part)).collect());
    Some(Equality { sides: [side()?, side()?], other_edit: None })
}

fn statement<'tree>(node: Node<'tree>, _: &str) -> Option<Statement<'tree>> {
    let holds_statements = |inner: Node<'_>| {
        let kind = inner.kind().trim_end_matches("_expression");
        matches!(kind, "if" | "match" | "for" | "while" | "loop") || kind.ends_with("block")
    };
    match node.kind() {
        "let_declaration" | "const_item" | "static_item" => {
            let value = node.child_by_field_name("value")?;
            (!holds_statements(value)).then_some(Statement::Value(value))
        }
        "expression_statement" => match *parts(node).first()? {
            inner if holds_statements(inner) => None,
            inner if inner.kind() == "return_expression" => {
                Some(inner.named_child(0).map_or(Statement::Effect, Statement::Value))
            }
            _ => Some(Statement::Effect),
        },
        kind if holds_statements(node) || syntax::is_comment(node) || kind.ends_with("_item") => {
            None
        }
        _ => {
            let outer = node.parent()?;
            let last = match outer.kind() {
                "match_arm" => outer.child_by_field_name("value"),
                "block" => parts(outer).pop().filter(|last| !last.kind().ends_with("_statement")),
                _ => None,
            };
            (last == Some(node)).then_some(Statement::Value(node))
        }
    }
}
