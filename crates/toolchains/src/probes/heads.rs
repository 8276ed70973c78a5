//! The heads of old loops and the defaults of old parameters, where a change has altered them.
//!
//! Neither is a statement that could be left out, and the old tests would notice almost any edit to
//! one. What tells whether the change is pinned is to put it back as it was.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tree_sitter::Node;

use super::edit::Edit;
use crate::parsed_file::{ParsedFile, ancestors};
use crate::syntax;

pub(super) struct AlteredHead<'tree> {
    /// The loop or the parameter.
    pub(super) owner: Node<'tree>,
    pub(super) putting_back: Edit,
}

struct Head<'tree> {
    owner: Node<'tree>,
    /// What tells it in both versions: a loop's body, or the names of a function and its parameter.
    identity: String,
    code: String,
    bytes: Range<usize>,
}

pub(super) fn altered_heads<'f>(
    old: &ParsedFile<'_>,
    new: &'f ParsedFile<'_>,
) -> Vec<AlteredHead<'f>> {
    let (before, after) = (heads(old), heads(new));
    let gone: BTreeMap<_, _> =
        missing_from(&after, &before).map(|head| (&head.identity, &head.bytes)).collect();
    let altered = missing_from(&before, &after).filter_map(|head| {
        let text = old.source[(*gone.get(&head.identity)?).clone()].to_owned();
        Some(AlteredHead {
            owner: head.owner,
            putting_back: Edit { bytes: head.bytes.clone(), text },
        })
    });
    altered.collect()
}

/// Those of `heads` that are not among the `others`.
fn missing_from<'a, 'tree>(
    others: &'a [Head<'_>],
    heads: &'a [Head<'tree>],
) -> impl Iterator<Item = &'a Head<'tree>> {
    let known: BTreeSet<_> = others.iter().map(|head| (&head.identity, &head.code)).collect();
    heads.iter().filter(move |head| !known.contains(&(&head.identity, &head.code)))
}

fn heads<'f>(file: &'f ParsedFile<'_>) -> Vec<Head<'f>> {
    file.nodes()
        .filter_map(|node| head_of_loop(node, file).or_else(|| default_of(node, file)))
        .filter(|head| !head.owner.has_error() && !file.is_in_inline_test(head.owner))
        .collect()
}

fn head_of_loop<'f>(owner: Node<'f>, file: &ParsedFile<'_>) -> Option<Head<'f>> {
    let is_loop = owner.kind().starts_with("for_") || owner.kind().starts_with("while_");
    let body = is_loop.then(|| owner.child_by_field_name("body"))??;
    let in_head: Vec<_> =
        syntax::tokens(owner).take_while(|token| token.end_byte() <= body.start_byte()).collect();
    let bytes = owner.start_byte()..in_head.last()?.end_byte();
    // No test can tell how the loop's variable is declared.
    let telling =
        in_head.into_iter().filter(|token| !matches!(token.kind(), "var" | "let" | "const"));
    Some(Head { owner, identity: file.code(body), code: file.joined(telling), bytes })
}

fn default_of<'f>(owner: Node<'f>, file: &ParsedFile<'_>) -> Option<Head<'f>> {
    let (name, value) = match owner.kind() {
        "default_parameter" | "typed_default_parameter" => ("name", "value"),
        "required_parameter" => ("pattern", "value"),
        "assignment_pattern" | "object_assignment_pattern" => ("left", "right"),
        _ => return None,
    };
    let value = owner.child_by_field_name(value)?;
    let function = ancestors(owner).find(|outer| file.is_function(*outer))?;
    let identity =
        format!("{} {}", file.name_of(function)?, syntax::field_text(owner, name, file.source));
    Some(Head { owner, identity, code: file.code(value), bytes: value.byte_range() })
}
