//! One mutant for each statement that a change adds or alters.
//!
//! The edits are coarse on purpose. That `<` could be `<=` is seldom worth a reviewer's time, but
//! that a whole branch could go unnoticed is.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use ouroboros_core::{regex, text};
use tree_sitter::Node;

use super::edit::{Edit, apply_edits, opposite};
use super::heads::{AlteredHead, altered_heads};
use super::unremarkable::{is_unremarkable, is_unremarkable_call};
use super::{Statement, is_generated_or_vendored};
use crate::conventions::is_source;
use crate::folder_kind::FolderKind::{Hidden, Samples, SlowTests};
use crate::folder_kind::lies_in;
use crate::material::ChangedFile;
use crate::outline::has_grammar;
use crate::parsed_file::{ParsedFile, added_lines, ancestors};
use crate::syntax::{self, operation};

const LONGEST_QUOTE: usize = 70;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mutant {
    /// From the project's folder.
    pub path: String,
    /// The line that it edits, from 1.
    pub line: usize,
    /// The edit in words.
    pub description: String,
    /// The lines that it keeps from being run, which need no mutants of their own if it survives.
    pub disabled_lines: Range<usize>,
    edit: Edit,
}

#[derive(Debug, Default)]
pub struct Mutants {
    /// In the order of the files and their lines.
    pub all: Vec<Mutant>,
    /// The changed source files that are generated or vendored, or that cannot be parsed.
    pub skipped_files: usize,
}

impl Mutant {
    /// `source` is the candidate's text of its file.
    pub fn applied_to(&self, source: &str) -> String {
        apply_edits(source, vec![self.edit.clone()])
    }
}

pub fn mutants(product: &[&ChangedFile]) -> Mutants {
    let mut found = Mutants::default();
    let mut files = Vec::new();
    // A statement that has only moved, even to another file, or that has another layout, is old.
    let mut surplus = HashMap::<String, isize>::new();

    for change in product.iter().filter(|change| is_meant_to_be_tested(&change.path)) {
        let parse = |text| ParsedFile::of(&change.path, text);
        let is_foreign = is_generated_or_vendored(&change.path, change.new_text());
        let versions =
            (!is_foreign).then(|| parse(change.old_text()).zip(parse(change.new_text())));
        let Some((old, new)) = versions.flatten() else {
            found.skipped_files += usize::from(change.after.is_some());
            continue;
        };
        for (file, step) in [(&old, -1), (&new, 1)] {
            for place in places(file) {
                *surplus.entry(file.code(place.subject())).or_default() += step;
            }
        }
        files.push((change, old, new));
    }

    for (change, old, file) in &files {
        let old_code = &old.code(old.root());
        let added = added_lines(change.old_text(), change.new_text());
        let search = FileSearch { path: &change.path, file, old_code, added };
        let before = found.all.len();
        for place in places(file).filter(|place| search.is_on_added_line(place.subject())) {
            if surplus[&file.code(place.subject())] > 0 && !is_unremarkable(file, place.node()) {
                found.all.extend(search.mutant_at(place));
            }
        }
        found.all.extend(altered_heads(old, file).into_iter().map(|head| search.put_back(head)));
        found.all[before..].sort_by_key(|mutant| mutant.line);
        let has_unread_line = file.nodes().any(|n| n.is_error() && search.is_on_added_line(n));
        found.skipped_files += usize::from(has_unread_line && found.all.len() == before);
    }
    found.all.dedup_by(|next, one| (&next.path, next.line) == (&one.path, one.line));
    found
}

fn is_meant_to_be_tested(path: &str) -> bool {
    let only_declares_or_configures =
        regex!(r"\.d\.[cm]?ts$|\.pyi$|(?:^|/)(?:setup\.py|build\.rs|[^/]*\.config\.\w+|\.[^/]*)$");
    (has_grammar(path) || is_source(path))
        && !lies_in(path, &[Hidden, Samples, SlowTests])
        && !only_declares_or_configures.is_match(path)
}

#[derive(Clone, Copy)]
enum Place<'tree> {
    Branch { node: Node<'tree>, condition: Node<'tree> },
    Statement { node: Node<'tree>, kind: Statement<'tree> },
}

impl<'tree> Place<'tree> {
    fn node(self) -> Node<'tree> {
        let (Self::Branch { node, .. } | Self::Statement { node, .. }) = self;
        node
    }

    /// The part that must have changed, if it is to be mutated.
    fn subject(self) -> Node<'tree> {
        match self {
            Self::Branch { condition, .. } => condition,
            Self::Statement { node, .. } => node,
        }
    }
}

fn places<'f>(file: &'f ParsedFile<'_>) -> impl Iterator<Item = Place<'f>> {
    let place = |node: Node<'f>| {
        if !matches!(node.kind(), "if_statement" | "elif_clause" | "if_expression") {
            let kind = (file.grammar.probes.statement)(node, file.source)?;
            return Some(Place::Statement { node, kind });
        }
        let condition = syntax::without_parentheses(node.child_by_field_name("condition")?);
        // Its branch could not be built without the names that it binds.
        (!condition.kind().starts_with("let_")).then_some(Place::Branch { node, condition })
    };
    let readable = syntax::descendants_outside(file.root(), |node| node.is_error());
    readable
        .filter(Node::is_named)
        .filter_map(place)
        .filter(|place| !place.node().has_error() && !file.is_in_inline_test(place.node()))
}

/// The search for mutants in the new version of one file.
struct FileSearch<'a> {
    path: &'a str,
    file: &'a ParsedFile<'a>,
    old_code: &'a str,
    added: BTreeSet<usize>,
}

impl FileSearch<'_> {
    fn mutant_at(&self, place: Place<'_>) -> Option<Mutant> {
        let (file, syntax) = (self.file, self.file.grammar.probes);
        let own: Vec<_> = file.own_nodes(place.subject()).collect();
        // The statements of a function inside it have mutants of their own.
        let outer_code =
            file.joined(syntax::tokens_outside(place.subject(), |n| file.is_function(n)));
        let has_function = own.iter().any(|node| file.is_function(*node));
        if file.is_in_import(place.node())
            || has_function && !self.is_new_wrapping(&outer_code, place)
        {
            return None;
        }
        if let Some(mutant) = own.iter().find_map(|node| self.without_new_operand(*node)) {
            return Some(mutant);
        }

        match place {
            Place::Branch { node, condition } => {
                let edit = Edit::replacing(condition, (syntax.never)(file.text(condition)));
                let branch = node.child_by_field_name("consequence")?;
                let disabled_lines = branch.start_position().row + 1..branch.end_position().row + 2;
                let description = format!("{} made false", self.quoted(condition));
                Some(Mutant { disabled_lines, ..self.mutant(condition, edit, description) })
            }
            Place::Statement { node, kind: Statement::Effect } => {
                let edit = Edit::replacing(node, (syntax.skipped)(file.text(node)));
                Some(self.mutant(node, edit, format!("{} removed", self.quoted(node))))
            }
            Place::Statement { node, kind: Statement::Value(value) } => {
                self.with_other_value(value).or_else(|| self.without_value(node, value))
            }
        }
    }

    fn put_back(&self, AlteredHead { owner, putting_back }: AlteredHead<'_>) -> Mutant {
        let now = quoted(&self.file.source[putting_back.bytes.clone()]);
        let description = format!("{now} put back to {}", quoted(&putting_back.text));
        self.mutant(owner, putting_back, description)
    }

    /// Whether a statement that holds a function is new itself, and does more than give it a name.
    fn is_new_wrapping(&self, outer_code: &str, place: Place<'_>) -> bool {
        let names_function = self
            .file
            .own_nodes(place.node())
            .any(|node| self.file.is_function(node) && self.file.name_of(node).is_some());
        let first_line = place.subject().start_position().row;
        !names_function && self.added.contains(&first_line) && outer_code.contains('(')
    }

    /// If the change has added one side of an `and` or an `or`, that side is what it does.
    fn without_new_operand(&self, node: Node<'_>) -> Option<Mutant> {
        let [left, operator, right] = operation(node)?;
        if !matches!(self.file.text(operator), "&&" | "||" | "and" | "or") || !self.is_new(node) {
            return None;
        }
        let (kept, dropped) = match (self.is_new(left), self.is_new(right)) {
            (false, true) => (left, right),
            (true, false) => (right, left),
            _ => return None,
        };
        let edit = Edit::replacing(node, self.file.text(kept));
        Some(self.mutant(dropped, edit, format!("{} left out", self.quoted(dropped))))
    }

    /// Swaps an operator, or failing that alters a literal, in a part of `value` that is new.
    fn with_other_value(&self, value: Node<'_>) -> Option<Mutant> {
        let file = self.file;
        let is_closed = |node| {
            file.is_function(node) || syntax::is_string(node) || is_unremarkable_call(file, node)
        };
        let nodes: Vec<_> = syntax::descendants_outside(value, is_closed)
            .filter(|node| self.added.contains(&node.start_position().row))
            .collect();

        let swapped = nodes.iter().find_map(|node| {
            let [left, operator, right] = operation(*node).filter(|_| self.is_new(*node))?;
            let joins_text = syntax::is_string(left) || syntax::is_string(right);
            let other = opposite(file.text(operator)).filter(|_| !joins_text)?;
            let description = format!("`{}` made `{other}`", file.text(operator));
            Some(self.mutant(operator, Edit::replacing(operator, other), description))
        });
        swapped.or_else(|| {
            nodes.iter().find_map(|literal| {
                let edit = Edit::altering_literal(*literal, file.source)?;
                let is_message = file.text(*literal).contains(' ');
                let is_new = *literal == value || self.is_new(literal.parent()?);
                let description = format!("{} made {}", self.quoted(*literal), quoted(&edit.text));
                (is_new && !is_message).then(|| self.mutant(*literal, edit, description))
            })
        })
    }

    /// Where no value can stand for any other, all that can be asked is whether the line is run.
    fn without_value(&self, statement: Node<'_>, value: Node<'_>) -> Option<Mutant> {
        let (file, syntax) = (self.file, self.file.grammar.probes);
        let is_in_function = ancestors(statement).any(|outer| file.is_function(outer));
        let is_null = matches!(value.kind(), "none" | "null" | "undefined");
        let is_returned = statement.kind() == "return_statement" || statement == value;
        let is_message = syntax::is_string(value)
            && (!is_returned || regex!(r"[a-z] [a-z]").is_match(file.text(value)));
        if !is_in_function || is_null || is_message {
            return None;
        }
        let (edit, fate) = match syntax.null {
            Some(null) => (Edit::replacing(value, null), "made null"),
            // It gets a block of its own, since it may be all of an arm or a branch.
            None if is_returned => {
                let crashing = format!("{{ {} {} }}", syntax.crash, file.text(statement));
                (Edit::replacing(statement, crashing), "made to crash")
            }
            None => (Edit::inserting(statement.start_byte(), syntax.crash), "made to crash"),
        };
        let mut mutant = self.mutant(value, edit, format!("{} {fate}", self.quoted(value)));
        // The rest of its block is never reached, but the `else` of a bare branch still is.
        if syntax.null.is_none()
            && let Some(block) = statement.parent().filter(|outer| outer.kind() != "if_statement")
        {
            mutant.disabled_lines = mutant.line + 1..block.end_position().row + 2;
        }
        Some(mutant)
    }

    fn mutant(&self, at: Node<'_>, edit: Edit, description: String) -> Mutant {
        let first = at.start_position().row;
        let line = self.added.range(first..=at.end_position().row).next().unwrap_or(&first) + 1;
        Mutant { path: self.path.into(), line, description, disabled_lines: 0..0, edit }
    }

    fn is_on_added_line(&self, node: Node<'_>) -> bool {
        self.added.range(node.start_position().row..=node.end_position().row).next().is_some()
    }

    fn is_new(&self, node: Node<'_>) -> bool {
        !self.old_code.contains(&self.file.code(node))
    }

    fn quoted(&self, node: Node<'_>) -> String {
        quoted(self.file.text(node))
    }
}

fn quoted(code: &str) -> String {
    format!("`{}`", text::headline(&text::squeeze(code).replace('`', "'"), LONGEST_QUOTE))
}
