//! The kind of value that a function returns, in a language where it need not say so.

use ouroboros_core::regex;
use tree_sitter::Node;

use crate::parsed_file::{ParsedFile, words};
use crate::syntax::{self, callee, operation, parts};

/// How many variables and operators are followed from a `return` to a value that tells.
const MOST_STEPS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Nothing,
    Boolean,
    Number,
    Text,
    List,
    /// A mapping, any other object, or a value of which nothing is known.
    Object,
}

impl Shape {
    pub(crate) fn returned_by(function: Node<'_>, file: &ParsedFile<'_>) -> Self {
        let returns = file.own_nodes(function).filter(|node| node.kind() == "return_statement");
        let mut values: Vec<_> = returns.filter_map(|node| parts(node).pop()).collect();
        let body = function.child_by_field_name("body");
        values.extend(body.filter(|body| !body.kind().ends_with("block")));
        values.retain(|value| !matches!(value.kind(), "none" | "null" | "undefined"));
        if values.is_empty() {
            return Self::Nothing;
        }

        let declared = syntax::field_text(function, "return_type", file.source);
        let by_value = |value: &Node<'_>| Self::of(*value, function, file, MOST_STEPS);
        let is_question = |name| regex!(r"^_?(?:is|has|can|should)(?:_|[A-Z])").is_match(name);
        (words(declared).next().and_then(Self::made_by))
            .or_else(|| values.iter().rev().find_map(by_value))
            .or_else(|| file.name_of(function).is_some_and(is_question).then_some(Self::Boolean))
            .unwrap_or(Self::Object)
    }

    fn of(
        value: Node<'_>,
        function: Node<'_>,
        file: &ParsedFile<'_>,
        steps: usize,
    ) -> Option<Self> {
        let value = syntax::without_parentheses(value);
        let of_part = |part| Self::of(part, function, file, steps.checked_sub(1)?);
        if let Some([left, operator, right]) = operation(value) {
            return match file.text(operator) {
                "+" | "%" | "or" | "||" | "??" => of_part(left).or_else(|| of_part(right)),
                "-" | "*" | "/" | "//" | "**" => Some(Self::Number),
                _ => Some(Self::Boolean),
            };
        }
        if let Some(called) = callee(value) {
            return Self::made_by(words(file.text(called)).last()?);
        }
        match value.kind() {
            _ if syntax::is_string(value) => Some(Self::Text),
            _ if syntax::is_number(value) => Some(Self::Number),
            "true" | "false" | "not_operator" | "comparison_operator" => Some(Self::Boolean),
            "unary_expression" if file.text(value).starts_with('!') => Some(Self::Boolean),
            "list" | "list_comprehension" | "array" => Some(Self::List),
            "identifier" => of_part(file.own_nodes(function).find_map(|node| {
                let field =
                    |names: [&str; 2]| names.iter().find_map(|n| node.child_by_field_name(n));
                let binds = matches!(node.kind(), "assignment" | "variable_declarator")
                    && file.text(field(["left", "name"])?) == file.text(value);
                field(["right", "value"]).filter(|_| binds)
            })?),
            _ => None,
        }
    }

    /// What a type or a well-known function of this name gives.
    fn made_by(name: &str) -> Option<Self> {
        let shapes = [
            (Self::Boolean, "bool boolean any all some every test includes startswith endswith"),
            (Self::Number, "int float number len sum round abs floor ceil parseint parsefloat"),
            (Self::Text, "str string join format strip trim lower upper replace tostring"),
            (Self::Text, "tolowercase touppercase tofixed dumps stringify"),
            (Self::List, "list array sorted split map filter"),
        ];
        let has_name = |names: &str| names.split(' ').any(|known| known.eq_ignore_ascii_case(name));
        shapes.into_iter().find(|(_, names)| has_name(names)).map(|(shape, _)| shape)
    }
}
