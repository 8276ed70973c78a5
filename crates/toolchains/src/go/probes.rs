//! How probes are written in Go.

use ouroboros_core::regex;
use tree_sitter::Node;

use crate::parsed_file::ParsedFile;
use crate::probes::{Edit, EmptyReturn, Equality, ProbeSyntax, Statement};
use crate::shell::quote;
use crate::syntax::{self, arguments, callee, operation, parts};

pub(super) static SYNTAX: ProbeSyntax = ProbeSyntax {
    function_kinds: &["function_declaration", "method_declaration", "func_literal"],
    only_names: |node, _| matches!(node.kind(), "field_declaration" | "method_elem"),
    empty_return,
    crash: r#"if true { panic("") }; "#,
    begin_with: |statement, body, _| {
        Edit::inserting(body.start_byte() + 1, format!(" if true {{ {statement} }};"))
    },
    equality,
    branch_kinds: &["if_statement", "expression_switch_statement", "select_statement"],
    cast_value: |_, _| None,
    statement,
    skipped: |statement| format!("if false {{ {statement} }}"),
    never: |condition| format!("false && ({condition})"),
    null: None,
};

pub(super) fn narrowed_to_tests(command: &str, names: &[String]) -> Option<String> {
    let are_functions = names.iter().all(|name| regex!(r"^Test\w*$").is_match(name));
    let filter = quote(&format!(" -run=^({})$", names.join("|")));
    (command.contains("go test") && !command.contains("-run") && are_functions)
        .then(|| format!("export GOFLAGS+={filter} && {command}"))
}

fn empty_return(function: Node<'_>, file: &ParsedFile<'_>) -> EmptyReturn {
    let mut types = Vec::new();
    match function.child_by_field_name("result") {
        Some(results) if results.kind() == "parameter_list" => {
            for result in parts(results) {
                let names = result.children_by_field_name("name", &mut result.walk()).count();
                let type_name = syntax::field_text(result, "type", file.source);
                types.extend(std::iter::repeat_n(type_name, names.max(1)));
            }
        }
        result => types.extend(result.map(|only| file.text(only))),
    }

    let value_of = |type_name: &&str| match *type_name {
        "string" => r#""emptied""#.to_owned(),
        number if regex!(r"^(?:u?int|float)\d*$").is_match(number) => "97".into(),
        slice if slice.starts_with("[]") => format!("make({slice}, 97)"),
        map if map.starts_with("map[") => format!("make({map})"),
        pointer if pointer.starts_with('*') => format!("new({})", &pointer[1..]),
        other => format!("*new({other})"),
    };
    let values = types.iter().map(value_of).collect::<Vec<_>>().join(", ");
    let is_commonplace = !values.contains("97") && !values.contains("emptied");
    EmptyReturn { statement: format!("return {values}"), is_commonplace }
}

/// Go's tests compare by hand, as in `if got != want { t.Errorf(…) }`.
fn equality<'tree>(node: Node<'tree>, source: &str) -> Option<Equality<'tree>> {
    let calls = |node: Node<'_>, pattern: &regex::Regex| {
        callee(node).is_some_and(|called| pattern.is_match(syntax::text(called, source)))
    };
    if calls(node, regex!(r"^(?:assert|require)\.Equal$")) {
        let [_, expected, actual] = *arguments(node).first_chunk()?;
        return Some(Equality::of(
            [actual, expected],
            Some(Edit::replacing(expected, r#""altered""#)),
        ));
    }

    let branch =
        node.child_by_field_name("consequence").filter(|_| node.kind() == "if_statement")?;
    let first_call = syntax::descendants(branch).find(|inner| callee(*inner).is_some())?;
    let is_direct = !syntax::descendants(branch).any(|inner| inner.kind() == "if_statement");
    if !is_direct || !calls(first_call, regex!(r"^\w+\.(?:Error|Fatal)f?$")) {
        return None;
    }
    let condition = node.child_by_field_name("condition")?;
    let sides = match operation(condition) {
        Some([left, operator, right]) if operator.kind() == "!=" && right.kind() != "nil" => {
            [left, right]
        }
        Some(_) => return None,
        None => {
            let call = condition
                .child_by_field_name("operand")
                .filter(|it| calls(*it, regex!("Equal$")))?;
            *arguments(call).first_chunk()?
        }
    };
    let negated = format!("!({})", syntax::text(condition, source));
    Some(Equality::of(sides, Some(Edit::replacing(condition, negated))))
}

fn statement<'tree>(node: Node<'tree>, _: &str) -> Option<Statement<'tree>> {
    let kind = match node.kind() {
        "return_statement" => parts(node).pop().map_or(Statement::Effect, Statement::Value),
        "short_var_declaration" => Statement::Value(node.child_by_field_name("right")?),
        "var_declaration" | "const_declaration" => Statement::Value(
            syntax::descendants(node).find_map(|spec| spec.child_by_field_name("value"))?,
        ),
        "expression_statement"
        | "assignment_statement"
        | "inc_statement"
        | "dec_statement"
        | "send_statement"
        | "break_statement"
        | "continue_statement" => Statement::Effect,
        _ => return None,
    };
    // One in the head of an `if` or a `for` can have nothing beside it.
    matches!(node.parent()?.kind(), "block" | "statement_list" | "source_file").then_some(kind)
}
