//! Probes: small edits that a check must notice, if its passing is to show anything.
//!
//! | Edit | In | The question that it asks |
//! |---|---|---|
//! | Functions return at once | `emptied.rs` | Do the tests depend on what the code does? |
//! | Tests expect other values | `expectations.rs`, `golden.rs` | Can these tests fail at all? |
//! | Suppressions are taken out | `suppressions.rs`, `casts.rs` | Was the check only silenced? |
//! | One statement is mutated | `mutants.rs`, `heads.rs` | Would any check miss this line? |
//!
//! Each finds its places in the same way for every language, whose [`ProbeSyntax`] says how they
//! are written.

mod casts;
mod changed_tests;
mod edit;
mod emptied;
mod expectations;
mod golden;
mod heads;
mod mutants;
pub(crate) mod shape;
mod suppressions;
#[cfg(test)]
mod tests;
mod unremarkable;

use std::collections::BTreeMap;

use ouroboros_core::regex;
use tree_sitter::Node;

pub use self::casts::without_silencing_casts;
pub use self::changed_tests::ChangedTests;
pub(crate) use self::changed_tests::test_sources;
pub(crate) use self::edit::{Edit, apply_edits};
pub use self::emptied::{EmptiedChange, emptied_change, emptied_subjects};
pub use self::expectations::{AlteredExpectations, PassingTests, altered_expectations};
pub use self::golden::altered_golden_files;
pub use self::mutants::{Mutant, Mutants, mutants};
pub use self::suppressions::without_new_suppressions;
use crate::folder_kind::{FolderKind, lies_in};
use crate::parsed_file::ParsedFile;
use crate::{ALL, shell};

/// The new text of each file that a probe edits, by its path from the project's folder. A file
/// with no text is removed.
pub type ProbedFiles = BTreeMap<String, Option<String>>;

/// How the places that probes edit are written in one language.
pub(crate) struct ProbeSyntax {
    pub(crate) function_kinds: &'static [&'static str],
    /// Whether a node outside any function only declares or exports names, and so does nothing.
    pub(crate) only_names: fn(Node<'_>, source: &str) -> bool,
    /// How a function returns without having done anything.
    pub(crate) empty_return: fn(function: Node<'_>, &ParsedFile<'_>) -> EmptyReturn,
    /// A statement that makes any test fail which comes to it.
    pub(crate) crash: &'static str,
    /// Makes a statement the first of a function's body. The rest stays, so that it still builds.
    pub(crate) begin_with: fn(statement: &str, body: Node<'_>, source: &str) -> Edit,

    /// What a node compares, if it asserts that two values are equal.
    pub(crate) equality: for<'tree> fn(Node<'tree>, source: &str) -> Option<Equality<'tree>>,
    /// The kinds of node whose insides a passing test may never come to.
    pub(crate) branch_kinds: &'static [&'static str],

    /// The value to which a node gives another type, if it is a cast that does nothing at run time.
    pub(crate) cast_value: for<'tree> fn(Node<'tree>, source: &str) -> Option<Node<'tree>>,

    /// What a node is to a mutant, if it is a statement with no other statement in it.
    pub(crate) statement: for<'tree> fn(Node<'tree>, source: &str) -> Option<Statement<'tree>>,
    /// A statement in a form that builds and does nothing.
    pub(crate) skipped: fn(statement: &str) -> String,
    /// A condition in a form that builds and is never true.
    pub(crate) never: fn(condition: &str) -> String,
    /// An expression that any variable can hold, in a language that has one.
    pub(crate) null: Option<&'static str>,
}

pub(crate) struct EmptyReturn {
    pub(crate) statement: String,
    /// Whether right code often gives the same, as it does `false` or nothing at all. Other values
    /// have the right type, and are such that no test would expect them.
    pub(crate) is_commonplace: bool,
}

pub(crate) struct Equality<'tree> {
    /// The tokens of each.
    pub(crate) sides: [Vec<Node<'tree>>; 2],
    /// An edit that makes it fail even if neither side is written out, where there is one.
    pub(crate) other_edit: Option<Edit>,
}

#[derive(Clone, Copy)]
pub(crate) enum Statement<'tree> {
    /// It is run for its effect, and can be left out.
    Effect,
    /// It binds or returns this value, which other code needs.
    Value(Node<'tree>),
}

impl EmptyReturn {
    pub(crate) fn commonplace(statement: impl Into<String>) -> Self {
        Self { statement: statement.into(), is_commonplace: true }
    }

    pub(crate) fn unlikely(statement: impl Into<String>) -> Self {
        Self { statement: statement.into(), is_commonplace: false }
    }
}

impl<'tree> Equality<'tree> {
    pub(crate) fn of(sides: [Node<'tree>; 2], other_edit: Option<Edit>) -> Self {
        Self { sides: sides.map(|side| crate::syntax::tokens(side).collect()), other_edit }
    }
}

/// `command` so that it runs only the tests with these names, if its runner can be told that.
pub fn narrowed_to_tests(command: &str, names: &[String]) -> Option<String> {
    const MOST_NAMES: usize = 50;
    if names.is_empty() || names.len() > MOST_NAMES {
        return None;
    }
    let (into_folder, rest) = shell::split_after_starting_folder(command);
    let narrowed = ALL.iter().find_map(|toolchain| toolchain.narrowed_to_tests(rest, names))?;
    Some(format!("{into_folder}{narrowed}"))
}

/// Whether a file is a tool's output or other people's code, which nobody writes tests for.
fn is_generated_or_vendored(path: &str, text: &str) -> bool {
    let generated_name = regex!(r"(?:^|/)dist/|\.min\.js$|_pb2(?:_grpc)?\.py$|\.pb\.go$");
    let notice = regex!(r"(?i)@generated|do not edit|(?:code|auto-?|automatically) ?generated");
    lies_in(path, &[FolderKind::Vendored])
        || generated_name.is_match(path)
        || text.lines().take(5).any(|line| notice.is_match(line))
}
