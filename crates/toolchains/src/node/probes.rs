//! How probes are written in JavaScript and TypeScript.
//!
//! What `JSON.parse` gives has any type, and `Math.random()` may be any number. With those an edit
//! builds in both languages, and leaves no code that the compiler knows to be unreachable.

use ouroboros_core::regex;
use tree_sitter::Node;

use crate::parsed_file::ParsedFile;
use crate::probes::shape::Shape;
use crate::probes::{Edit, EmptyReturn, Equality, ProbeSyntax, Statement};
use crate::shell::{is_one_command, quote};
use crate::syntax::{self, arguments, callee, parts};

pub(super) static SYNTAX: ProbeSyntax = ProbeSyntax {
    function_kinds: &[
        "function_declaration",
        "function_expression",
        "generator_function",
        "generator_function_declaration",
        "arrow_function",
        "method_definition",
    ],
    only_names,
    empty_return,
    crash: "throw new Error();",
    begin_with,
    equality,
    branch_kinds: &["if_statement", "catch_clause", "switch_statement", "while_statement"],
    cast_value,
    statement,
    skipped: |statement| format!("{{ if (Math.random() < 0) {{ {statement} }} }}"),
    never: |condition| format!("Math.random() < 0 && ({condition})"),
    null: Some(r#"JSON.parse("null")"#),
};

pub(super) fn narrowed_to_tests(command: &str, names: &[String]) -> Option<String> {
    // A title with a placeholder is not what the runner calls its test.
    if !is_one_command(command) || names.iter().any(|name| name.contains(['$', '%', '\\'])) {
        return None;
    }
    let titles: Vec<_> = names.iter().map(|name| regex::escape(name)).collect();
    let pattern = quote(&titles.join("|").replace(r"\-", "-"));
    let runner = regex!(r"^(?:npx |pnpm exec |\S*/)?(mocha|jest|vitest|node --test)(?: |$)");
    let found = runner.captures(command)?.get(1)?;
    let option = match found.as_str() {
        "mocha" => "--grep",
        "node --test" => "--test-name-pattern",
        _ => return Some(format!("{command} --testNamePattern={pattern}")),
    };
    let (program, rest) = command.split_at(found.end());
    Some(format!("{program} {option}={pattern}{rest}"))
}

fn only_names(node: Node<'_>, source: &str) -> bool {
    let exports_names = regex!(r"^(?:module\.)?exports\b[\w.]*\s*=[\w\s{},:]*$");
    match node.kind() {
        "interface_declaration" | "type_alias_declaration" | "function_signature" => true,
        "export_statement" => {
            node.child_by_field_name("declaration").is_none()
                && node.child_by_field_name("value").is_none_or(syntax::is_identifier)
        }
        "assignment_expression" => exports_names.is_match(syntax::text(node, source)),
        kind => kind == "export",
    }
}

fn empty_return(function: Node<'_>, file: &ParsedFile<'_>) -> EmptyReturn {
    let returning = |json: &str| format!("return JSON.parse('{json}');");
    match Shape::returned_by(function, file) {
        Shape::Nothing => EmptyReturn::commonplace("return;"),
        Shape::Boolean => EmptyReturn::commonplace(returning("false")),
        Shape::Number => EmptyReturn::unlikely(returning("97")),
        Shape::Text => EmptyReturn::unlikely(returning(r#""emptied""#)),
        Shape::List => EmptyReturn::unlikely(returning(r#"["emptied"]"#)),
        Shape::Object => EmptyReturn::unlikely(returning(r#"{"emptied": 97}"#)),
    }
}

fn begin_with(statement: &str, body: Node<'_>, source: &str) -> Edit {
    let first = format!(" if (Math.random() >= 0) {{ {statement} }}");
    if body.kind() == "statement_block" {
        Edit::inserting(body.start_byte() + 1, first)
    } else {
        Edit::replacing(body, format!("{{{first} return {}; }}", syntax::text(body, source)))
    }
}

fn equality<'tree>(node: Node<'tree>, source: &str) -> Option<Equality<'tree>> {
    let called = callee(node)?;
    let compares_two = regex!(concat!(
        r"^(?:(?:t\.)?assert\.(?:strict\.)?|t\.)?",
        r"(?:equal|strictEqual|deepEqual|deepStrictEqual|assertEquals)$|^t\.(?:is|same)$",
    ));
    let matcher = regex!(r"\)\s*\.(?:toBe|toEqual|toStrictEqual|to\.(?:deep\.)?(?:equal|eql))$");

    let name = syntax::text(called, source);
    // Where its result is used, `equal` is a function that is tested, and no assertion.
    let stands_alone = || {
        node.parent()
            .is_some_and(|outer| matches!(outer.kind(), "expression_statement" | "arrow_function"))
    };
    let sides = if compares_two.is_match(name) && stands_alone() {
        *arguments(node).first_chunk::<2>()?
    } else if name.starts_with("expect(") && matcher.is_match(name) {
        [called, *arguments(node).first()?]
    } else {
        return None;
    };
    let other = Edit::replacing(sides[1], r#"JSON.parse('["altered"]')"#);
    Some(Equality::of(sides, Some(other)))
}

fn cast_value<'tree>(node: Node<'tree>, _: &str) -> Option<Node<'tree>> {
    let is_cast = matches!(node.kind(), "as_expression" | "non_null_expression");
    is_cast.then(|| parts(node).first().copied())?
}

fn statement<'tree>(node: Node<'tree>, _: &str) -> Option<Statement<'tree>> {
    match (node.kind(), parts(node).first()) {
        ("return_statement", Some(value)) => Some(Statement::Value(*value)),
        ("lexical_declaration" | "variable_declaration", Some(declarator)) => {
            declarator.child_by_field_name("value").map(Statement::Value)
        }
        ("expression_statement", Some(inner)) if syntax::is_string(*inner) => None,
        (
            "expression_statement"
            | "return_statement"
            | "throw_statement"
            | "break_statement"
            | "continue_statement",
            _,
        ) => Some(Statement::Effect),
        _ => {
            let is_arrow = |outer: &Node<'_>| outer.kind() == "arrow_function";
            let may_be_body = node.kind().ends_with("_expression");
            let body =
                may_be_body.then(|| node.parent().filter(is_arrow)?.child_by_field_name("body"));
            (body.flatten() == Some(node)).then_some(Statement::Value(node))
        }
    }
}
