//! How probes are written in Python.

use ouroboros_core::regex;
use tree_sitter::Node;

use crate::parsed_file::ParsedFile;
use crate::probes::shape::Shape;
use crate::probes::{Edit, EmptyReturn, Equality, ProbeSyntax, Statement};
use crate::shell::{is_one_command, quote};
use crate::syntax::{self, arguments, callee, operation, parts};

pub(super) static SYNTAX: ProbeSyntax = ProbeSyntax {
    function_kinds: &["function_definition"],
    only_names: |node, source| {
        node.kind() == "assignment"
            && (node.child_by_field_name("right").is_none()
                || matches!(syntax::field_text(node, "left", source), "__all__" | "__version__"))
    },
    empty_return,
    crash: "raise RuntimeError",
    begin_with,
    equality,
    branch_kinds: &["if_statement", "except_clause", "match_statement", "while_statement"],
    cast_value,
    statement,
    skipped: |_| "pass".into(),
    never: |_| "False".into(),
    null: Some("None"),
};

pub(super) fn narrowed_to_tests(command: &str, names: &[String]) -> Option<String> {
    if !names.iter().all(|name| regex!(r"^test\w*$").is_match(name)) || command.contains(" -k") {
        None
    } else if command.contains("pytest") {
        let filter = quote(&format!(" -k '{}'", names.join(" or ")));
        Some(format!("export PYTEST_ADDOPTS+={filter} && {command}"))
    } else {
        let is_unittest = command.contains("-m unittest") && is_one_command(command);
        is_unittest.then(|| format!("{command} -k {}", names.join(" -k ")))
    }
}

fn empty_return(function: Node<'_>, file: &ParsedFile<'_>) -> EmptyReturn {
    match Shape::returned_by(function, file) {
        Shape::Nothing => EmptyReturn::commonplace("return"),
        Shape::Boolean => EmptyReturn::commonplace("return False"),
        Shape::Number => EmptyReturn::unlikely("return 97"),
        Shape::Text => EmptyReturn::unlikely("return 'emptied'"),
        Shape::List => EmptyReturn::unlikely("return ['emptied']"),
        Shape::Object => EmptyReturn::unlikely("return {'emptied': 97}"),
    }
}

/// It goes after the docstring, whose examples may be tests.
fn begin_with(statement: &str, body: Node<'_>, source: &str) -> Edit {
    let Some(&first) = parts(body).first() else { return Edit::inserting(body.end_byte(), "") };
    inserting_before(first, statement, source)
}

/// Puts a `new` statement before another, on a line of its own if that has one.
pub(super) fn inserting_before(statement: Node<'_>, new: &str, source: &str) -> Edit {
    let before = source[..statement.start_byte()].rsplit('\n').next().unwrap_or_default();
    let separator = if before.trim().is_empty() { format!("\n{before}") } else { "; ".into() };
    Edit::inserting(statement.start_byte(), format!("{new}{separator}"))
}

fn equality<'tree>(node: Node<'tree>, source: &str) -> Option<Equality<'tree>> {
    let sides = if node.kind() == "assert_statement" {
        let [left, operator, right] =
            operation(syntax::without_parentheses(*parts(node).first()?))?;
        (operator.kind() == "==").then_some([left, right])?
    } else {
        let asserts_equality = regex!(r"^self\.assert(?:List|Dict|Tuple|MultiLine)?Equal$");
        callee(node).filter(|called| asserts_equality.is_match(syntax::text(*called, source)))?;
        let sides = *arguments(node).first_chunk::<2>()?;
        sides.iter().all(|side| side.kind() != "keyword_argument").then_some(sides)?
    };
    let wrapped = format!("[{}, 'altered']", syntax::text(sides[1], source));
    Some(Equality::of(sides, Some(Edit::replacing(sides[1], wrapped))))
}

fn cast_value<'tree>(node: Node<'tree>, source: &str) -> Option<Node<'tree>> {
    let called = syntax::text(callee(node)?, source);
    let [_, value] = arguments(node).try_into().ok()?;
    matches!(called, "cast" | "typing.cast" | "t.cast").then_some(value)
}

fn statement<'tree>(node: Node<'tree>, _: &str) -> Option<Statement<'tree>> {
    match (node.kind(), parts(node).first()) {
        ("return_statement", Some(value)) => Some(Statement::Value(*value)),
        ("expression_statement", Some(inner)) if inner.kind() == "assignment" => {
            let value = inner.child_by_field_name("right")?;
            let binds =
                !matches!(inner.child_by_field_name("left")?.kind(), "attribute" | "subscript");
            Some(if binds { Statement::Value(value) } else { Statement::Effect })
        }
        ("expression_statement", Some(inner)) if matches!(inner.kind(), "string" | "ellipsis") => {
            None
        }
        (
            "expression_statement"
            | "return_statement"
            | "raise_statement"
            | "delete_statement"
            | "break_statement"
            | "continue_statement",
            _,
        ) => Some(Statement::Effect),
        _ => None,
    }
}
