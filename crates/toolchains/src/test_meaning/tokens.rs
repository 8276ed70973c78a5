//! The code of a test without its layout, and whether two versions of it say the same.
//!
//! It goes by tokens and brackets, and not by the syntax tree, since that has nothing of what is
//! inside a macro call such as `assert_eq!`.

use std::collections::BTreeMap;

use ouroboros_core::regex;
use tree_sitter::Node;

use super::pieces::Piece;
use super::product_change::ProductChange;
use crate::parsed_file::{ParsedFile, ancestors, differ_only_in_words, words};
use crate::syntax;

/// Calls are compared by recursion, and a chain of them must not drive that off the stack.
const MOST_CALLS_IN_A_PIECE: usize = 1_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Token {
    Name(String),
    /// What is between the quotes of a string.
    Text(String),
    /// A keyword, an operator, a bracket or a number.
    Mark(String),
    /// A use of a function that a changed file of the product defines.
    Call {
        name: String,
        inputs: Vec<Input>,
    },
}

/// An argument, or the value on which a method is called.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Input {
    label: Option<String>,
    tokens: Vec<Token>,
}

/// The tokens of a file, but for annotations and those that a formatter may add or take away. A
/// comment counts only if it tells a compiler to skip the file.
pub(super) fn meaningful<'f>(file: &'f ParsedFile<'_>) -> impl Iterator<Item = Node<'f>> {
    let is_layout = |token: &Node<'_>| match token.kind() {
        ";" | "\n" => true,
        "(" | ")" => token.parent().is_some_and(|outer| {
            matches!(outer.kind(), "parenthesized_expression" | "formal_parameters")
        }),
        ":" | "->" => token.next_sibling().is_some_and(is_annotation),
        _ => false,
    };
    let is_directive = |node: &Node<'_>| {
        node.kind() == "comment" && regex!(r"^// ?(?:go:|\+)build").is_match(file.text(*node))
    };
    file.nodes().filter(is_directive).chain(
        syntax::tokens_outside(file.root(), is_annotation).filter(move |token| !is_layout(token)),
    )
}

/// Python and TypeScript run a test in the same way with its types as without.
fn is_annotation(node: Node<'_>) -> bool {
    node.is_named() && matches!(node.kind(), "type" | "type_annotation")
}

/// It is `None` if there are too many calls.
pub(super) fn read(
    nodes: &[Node<'_>],
    file: &ParsedFile<'_>,
    product: &ProductChange,
) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut calls = 0;
    for (at, &node) in nodes.iter().enumerate() {
        let (text, next) = (file.text(node), nodes.get(at + 1).map(Node::kind));
        tokens.extend(indentation(node).map(|depth| Token::Mark(format!("indented {depth}"))));
        match text {
            "," if matches!(next, Some(")" | "]" | "}")) => continue,
            _ if syntax::is_string(node) => tokens.push(Token::Text(content_of(text))),
            _ if syntax::is_identifier(node) => tokens.push(Token::Name(text.into())),
            _ => tokens.push(Token::Mark(text.to_lowercase())),
        }
        if next != Some("(") && fold_call(&mut tokens, file, product) {
            calls += 1;
        }
    }
    (calls <= MOST_CALLS_IN_A_PIECE).then(|| without_ceremony(tokens))
}

/// How many blocks are around a statement of Python that begins with `token`, inside its function.
fn indentation(token: Node<'_>) -> Option<usize> {
    let starts_here = |outer: &Node<'_>| outer.start_byte() == token.start_byte();
    let statement = ancestors(token)
        .take_while(starts_here)
        .find(|outer| outer.kind().ends_with("_statement"))?;
    let around = ancestors(statement).take_while(|outer| !outer.kind().contains("function"));
    let is_indented = |outer: &Node<'_>| {
        outer.kind() == "block" && outer.child(0).is_some_and(|first| first.kind() != "{")
    };
    Some(around.filter(is_indented).count()).filter(|depth| *depth > 1)
}

fn content_of(string: &str) -> String {
    let (prefix, quoted) = string.split_at(string.find(['"', '\'', '`']).unwrap_or(0));
    let quotes =
        if quoted.len() >= 6 && regex!(r#"^(?:"""|''')"#).is_match(quoted) { 3 } else { 1 };
    let inside = quoted.get(quotes..quoted.len().saturating_sub(quotes)).unwrap_or(quoted);
    prefix.to_lowercase().replace('u', "") + &inside.replace(r#"\""#, "\"").replace(r"\'", "'")
}

/// If `tokens` end in a call of the product, or in one of its properties, makes one token of that.
fn fold_call(tokens: &mut Vec<Token>, file: &ParsedFile<'_>, product: &ProductChange) -> bool {
    let has_arguments = tokens.last().is_some_and(|last| last.is(&[")"]));
    let end_of_name = if has_arguments { start_of_last(tokens) } else { tokens.len() };
    let Some((Token::Name(name), before)) = tokens[..end_of_name].split_last() else {
        return false;
    };
    let is_member = before.last().is_some_and(Token::is_access);
    if !product.is_function(name) || !has_arguments && !is_member {
        return false;
    }

    let (name, mut start) = (name.clone(), before.len());
    let arguments = tokens.get(end_of_name + 1..tokens.len() - 1).unwrap_or_default();
    let mut inputs = inputs_in(arguments);
    if is_member {
        let end = start - 1;
        start = start_of_operand(&tokens[..end]);
        // A module or a type says only where the function is.
        let is_imported = |name: &str| {
            file.outline
                .imports
                .iter()
                .any(|lines| words(&file.lines(lines)).any(|word| word == name))
        };
        let is_place = tokens[end].is(&["::"])
            || matches!(&tokens[start..end], [Token::Name(first), .., Token::Name(_)] | [Token::Name(first)] if is_imported(first));
        if !is_place {
            inputs.insert(0, Input { label: None, tokens: tokens[start..end].to_vec() });
        }
    }
    tokens.truncate(start);
    tokens.push(Token::Call { name, inputs });
    true
}

/// Where the last token begins, or if it closes a bracket, where that opens.
fn start_of_last(tokens: &[Token]) -> usize {
    let mut depth = 0;
    let is_start = |token: &Token| {
        depth -= token.nesting();
        depth <= 0
    };
    tokens.iter().rposition(is_start).unwrap_or(0)
}

/// Where the chain of names, calls and indexes begins with which `tokens` end.
fn start_of_operand(tokens: &[Token]) -> usize {
    let mut start = start_of_last(tokens);
    while let Some(before) = tokens[..start].last() {
        let is_applied = tokens[start].is(&["(", "["])
            && (!matches!(before, Token::Mark(_)) || before.is(&[")", "]"]));
        if before.is_access() {
            start = start_of_last(&tokens[..start - 1]);
        } else if is_applied {
            start = start_of_last(&tokens[..start]);
        } else {
            break;
        }
    }
    start
}

/// The fields of an object that is written out count as arguments with names.
fn inputs_in(arguments: &[Token]) -> Vec<Input> {
    let mut depth = 0;
    let is_separator = |token: &Token| {
        depth += token.nesting();
        depth == 0 && token.is(&[","])
    };
    let mut inputs = Vec::new();
    for argument in arguments.split(is_separator) {
        match argument {
            [] => {}
            [open, Token::Name(_), colon, .., close]
                if open.is(&["{"])
                    && colon.is(&[":"])
                    && close.is(&["}"])
                    && start_of_last(argument) == 0 =>
            {
                inputs.extend(inputs_in(&argument[1..argument.len() - 1]));
            }
            [Token::Name(label), mark, value @ ..] if mark.is(&["=", ":"]) => {
                inputs.push(Input { label: Some(label.clone()), tokens: value.to_vec() });
            }
            _ => {
                let value = argument.iter().skip_while(|token| token.is(&["&", "mut"]));
                inputs.push(Input { label: None, tokens: value.cloned().collect() });
            }
        }
    }
    inputs
}

/// Without what only gets at the result of a call, such as `await` before it or `.unwrap()` after.
fn without_ceremony(tokens: Vec<Token>) -> Vec<Token> {
    let mut kept: Vec<Token> = Vec::new();
    for token in tokens {
        if matches!(token, Token::Call { .. }) {
            kept.pop_if(|last| last.is(&["await"]));
        }
        kept.push(token);
        let ceremony = match &kept[..] {
            [.., Token::Call { .. }, mark] if mark.is(&["?"]) => 1,
            [.., Token::Call { .. }, _, Token::Name(name), open, close]
                if name == "unwrap" && open.is(&["("]) && close.is(&[")"]) =>
            {
                4
            }
            _ => 0,
        };
        kept.truncate(kept.len() - ceremony);
    }
    kept
}

pub(super) fn has_name(tokens: &[Token], is_wanted: &dyn Fn(&str) -> bool) -> bool {
    tokens.iter().any(|token| match token {
        Token::Name(name) => is_wanted(name),
        Token::Call { name, inputs } => {
            is_wanted(name) || inputs.iter().any(|input| has_name(&input.tokens, is_wanted))
        }
        Token::Text(_) | Token::Mark(_) => false,
    })
}

impl Token {
    fn is(&self, marks: &[&str]) -> bool {
        matches!(self, Self::Mark(mark) if marks.contains(&mark.as_str()))
    }

    fn is_access(&self) -> bool {
        self.is(&[".", "::", "->"])
    }

    fn nesting(&self) -> isize {
        isize::from(self.is(&["(", "[", "{"])) - isize::from(self.is(&[")", "]", "}"]))
    }
}

/// The new name of each old one, as far as the pieces that have been compared show.
#[derive(Clone)]
pub(super) struct Renames<'a> {
    product: &'a ProductChange,
    found: BTreeMap<String, String>,
}

impl<'a> Renames<'a> {
    pub(super) fn new(product: &'a ProductChange) -> Self {
        Self { product, found: BTreeMap::new() }
    }

    /// Whether `new` says what `old` did. If so, the renames that this takes hold from now on.
    pub(super) fn relate(&mut self, old: &Piece, new: &Piece) -> bool {
        let mut around = old.surroundings.iter().zip(&new.surroundings);
        old.is_test() == new.is_test()
            && old.surroundings.len() == new.surroundings.len()
            && self.attempt(|renames| {
                renames.are_same(&old.tokens, &new.tokens)
                    && around.all(|(old, new)| renames.are_same(old, new))
            })
    }

    fn attempt(&mut self, compare: impl FnOnce(&mut Self) -> bool) -> bool {
        let mut tried = self.clone();
        let is_same = compare(&mut tried);
        if is_same {
            *self = tried;
        }
        is_same
    }

    fn are_same(&mut self, old: &[Token], new: &[Token]) -> bool {
        old.len() == new.len() && old.iter().zip(new).all(|(old, new)| self.is_same(old, new))
    }

    fn is_same(&mut self, old: &Token, new: &Token) -> bool {
        match (old, new) {
            (Token::Name(old), Token::Name(new)) => self.is_same_name(old, new),
            (Token::Text(old), Token::Text(new)) => old == new || self.is_same_path(old, new),
            (
                Token::Call { name: old, inputs: before },
                Token::Call { name: new, inputs: after },
            ) => {
                self.is_same_name(old, new)
                    && match self.product.new_call_form(old, new) {
                        Some(more) => {
                            after.len() <= before.len() + more && self.has_all(before, after)
                        }
                        None => {
                            before.len() == after.len()
                                && before.iter().zip(after).all(|(old, new)| {
                                    old.label.is_some() == new.label.is_some()
                                        && self.is_same_input(old, new)
                                })
                        }
                    }
            }
            _ => old == new,
        }
    }

    fn is_same_name(&mut self, old: &str, new: &str) -> bool {
        if old == new {
            return true;
        }
        let is_taken = self.found.iter().any(|(other, its_new)| other != old && its_new == new);
        self.product.may_rename(old, new)
            && !is_taken
            && self.found.entry(old.into()).or_insert_with(|| new.into()) == new
    }

    /// A string is a value, and stays as it is, unless it is the path of a module or a file.
    fn is_same_path(&mut self, old: &str, new: &str) -> bool {
        regex!(r"^[\w.-]*(?:[./][\w.-]+)+$").is_match(old)
            && differ_only_in_words(old, new, |old, new| self.is_same_name(old, new))
    }

    fn is_same_input(&mut self, old: &Input, new: &Input) -> bool {
        let labels = old.label.as_ref().zip(new.label.as_ref());
        labels.is_none_or(|(old, new)| self.is_same_name(old, new))
            && self.are_same(&old.tokens, &new.tokens)
    }

    /// Whether each of the `old` inputs is among the `new`, in any order.
    fn has_all(&mut self, old: &[Input], new: &[Input]) -> bool {
        let mut unclaimed: Vec<_> = new.iter().collect();
        old.iter().all(|old| {
            let found = unclaimed
                .iter()
                .position(|new| self.attempt(|renames| renames.is_same_input(old, new)));
            found.map(|at| unclaimed.remove(at)).is_some()
        })
    }
}
