//! The code that no test should pin, and that therefore gets no mutant.

use ouroboros_core::regex;
use tree_sitter::Node;

use crate::parsed_file::{ParsedFile, ancestors};
use crate::syntax::{self, callee, parts};

/// Whether no test should pin `node`: it logs, words a message, cleans up, or is there for types.
pub(super) fn is_unremarkable(file: &ParsedFile<'_>, node: Node<'_>) -> bool {
    let is_for_tools = |outer: Node<'_>| {
        let condition = syntax::field_text(outer, "condition", file.source);
        regex!(r"TYPE_CHECKING|__name__|require\.main").is_match(condition)
            || file.is_function(outer) && matches!(file.name_of(outer), Some("__repr__" | "Error"))
    };
    let binds_message_or_type = regex!(concat!(
        r"^(?:(?:const|let|var) )?(?:mut )?(?:__\w+__|(?i:\w*(?:msg|message|logger)|log|version))\s*[:+]?=",
        r"|^\w+\s*(?::\s*[\w.]*TypeAlias\s*)?= (?:\w+\.)?(?:TypeVar|NewType|ParamSpec|Union|Literal|Callable)\b",
        r"|^(?:module\.)?exports\b[\w.]* = [\w\s{},]*;?$",
    ));
    only_reports(file, node)
        || binds_message_or_type.is_match(file.text(node))
        || std::iter::once(node).chain(ancestors(node)).any(is_for_tools)
}

/// Whether `node` is a call that no test should pin, or holds nothing but such calls.
fn only_reports(file: &ParsedFile<'_>, node: Node<'_>) -> bool {
    let inner = match node.kind() {
        "if_statement" | "if_expression" | "elif_clause" => {
            let has_other_branch = node.child_by_field_name("alternative").is_some();
            node.child_by_field_name("consequence")
                .filter(|_| !has_other_branch)
                .into_iter()
                .collect()
        }
        "block"
        | "statement_block"
        | "compound_statement"
        | "statement_list"
        | "expression_statement" => parts(node),
        _ => return is_reporting_call(file, node),
    };
    !inner.is_empty() && inner.into_iter().all(|part| only_reports(file, part))
}

fn is_reporting_call(file: &ParsedFile<'_>, node: Node<'_>) -> bool {
    let Some(called) = callee(node).map(|called| file.text(called)) else { return false };
    let logs_or_cleans_up = regex!(concat!(
        r"(?i)(?:^|[.:_>])(?:log|logger|logging|slog|tracing|warnings)(?:[.:_]|$)",
        r"|^(?:debug|trace|info|warn|deprecate|dbg|eprint|perror|(?:debug_)?assert)\w*$",
        r"|^console\.|(?:^|[._])(?:free|close|flush|sleep|reserve)$",
    ));
    let prints =
        regex!(r"(?i)(?:^|\.)f?(?:print(?:f|ln)?|puts|echo|write(?:ln|_str)?)$").is_match(called);
    let is_message = || {
        regex!(r#"(?i)stderr|\((?:\s*\w+,)?\s*f?["'][^"']*\w+ \w+ \w+"#).is_match(file.text(node))
    };
    logs_or_cleans_up.is_match(called) || prints && is_message()
}

/// Whether what a call is given is only words for a person, or a hint for speed.
pub(super) fn is_unremarkable_call(file: &ParsedFile<'_>, node: Node<'_>) -> bool {
    let takes_words_or_size = regex!(
        r"(?:Error|Errorf|Exception|Warning|errors\.New|panic|expect|with_capacity|make|alloc)$"
    );
    callee(node).is_some_and(|called| takes_words_or_size.is_match(file.text(called)))
}
