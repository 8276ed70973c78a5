//! How probes are written in C.

use ouroboros_core::regex;
use tree_sitter::Node;

use crate::parsed_file::ParsedFile;
use crate::probes::{Edit, EmptyReturn, Equality, ProbeSyntax, Statement};
use crate::syntax::{self, arguments, callee, operation, parts};

/// It needs no header.
const CRASH: &str = "__builtin_trap(); ";

pub(super) static SYNTAX: ProbeSyntax = ProbeSyntax {
    function_kinds: &["function_definition"],
    only_names: |node, _| match node.kind() {
        "declaration" => !syntax::descendants(node).any(|inner| inner.kind() == "init_declarator"),
        kind => kind == "field_declaration",
    },
    empty_return,
    crash: CRASH,
    // The old body stays a block, since C89 wants its declarations first.
    begin_with: |statement, body, source| {
        let old = syntax::text(body, source);
        Edit::replacing(body, format!("{{ if (1) {{ {statement} }} {old} }}"))
    },
    equality,
    branch_kinds: &[
        "if_statement",
        "switch_statement",
        "while_statement",
        "preproc_ifdef",
        "preproc_if",
    ],
    cast_value: |_, _| None,
    statement,
    skipped: |statement| format!("{{ if (0) {{ {statement} }} }}"),
    never: |condition| format!("0 && ({condition})"),
    null: None,
};

fn empty_return(function: Node<'_>, file: &ParsedFile<'_>) -> EmptyReturn {
    let declarator = syntax::field_text(function, "declarator", file.source);
    let is_number = regex!(r"^(?:(?:un)?signed|short|long|int|float|double|size_t|u?int\d+_t)\b");
    match syntax::field_text(function, "type", file.source) {
        "char" if regex!(r"^\*\s*\w").is_match(declarator) => {
            EmptyReturn::unlikely(r#"return (char *) "emptied";"#)
        }
        _ if declarator.starts_with('*') => EmptyReturn::commonplace("return 0;"),
        "void" => EmptyReturn::commonplace("return;"),
        "bool" | "_Bool" => EmptyReturn::commonplace("return 0;"),
        // An `int` is also how C says yes or no, and whether all went well.
        "int" => EmptyReturn::commonplace("return 97;"),
        number if is_number.is_match(number) => EmptyReturn::unlikely("return 97;"),
        _ => EmptyReturn::unlikely(CRASH),
    }
}

fn equality<'tree>(node: Node<'tree>, source: &str) -> Option<Equality<'tree>> {
    let name = syntax::text(callee(node)?, source);
    let asserts = regex!(r"(?i)assert|check|expect|require").is_match(name)
        && !regex!(r"(?i)false|not|_ne|fail|static|within").is_match(name);
    let arguments = asserts.then(|| arguments(node))?;
    let sides = if regex!(r"(?i)_eq(?:ual)?(?:_(?:u?int\d*|string))?$").is_match(name) {
        *arguments.first_chunk()?
    } else {
        let [left, operator, right] = operation(*arguments.first()?)?;
        (operator.kind() == "==").then_some([left, right])?
    };
    Some(Equality::of(sides, None))
}

fn statement<'tree>(node: Node<'tree>, _: &str) -> Option<Statement<'tree>> {
    let kind = match (node.kind(), parts(node).pop()) {
        ("return_statement", Some(value)) => Statement::Value(value),
        ("declaration", Some(declarator)) => {
            Statement::Value(declarator.child_by_field_name("value")?)
        }
        ("expression_statement", Some(_))
        | ("return_statement" | "break_statement" | "continue_statement", _) => Statement::Effect,
        _ => return None,
    };
    let outer = node.parent()?;
    (outer.child_by_field_name("initializer") != Some(node)).then_some(kind)
}
