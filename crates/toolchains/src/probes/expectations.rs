//! Makes tests expect other values. If they still pass, they cannot fail.
//!
//! An edit is made only where it is sure to make a sound test fail: in an assertion of equality
//! that the test comes to on every run.

use std::collections::BTreeSet;
use std::ops::Range;

use ouroboros_core::regex;
use ouroboros_core::text::possible_paths;
use tree_sitter::Node;

use super::changed_tests::{is_called, without_parameters};
use super::edit::{Edit, apply_edits};
use super::{Equality, ProbedFiles, golden};
use crate::conventions::{calls_test_runner, is_test};
use crate::files::{ProjectFiles, Result, file_name};
use crate::material::{ChangedFile, CommandOrigin, JudgingCommand, judging_files};
use crate::outline::{Definition, DefinitionKind, Outline, has_grammar, may_hold_tests};
use crate::parsed_file::{ParsedFile, ancestors, words};
use crate::shell::Script;
use crate::syntax;

/// One failure shows that a check can fail, so there is no need to look for more tests than this.
const MOST_TESTS: usize = 20;

/// What is known of the tests that turned a check from red to green.
pub struct PassingTests<'a> {
    /// As the runner names them. A script names none.
    pub names: &'a [String],
    pub command: &'a str,
    /// The lines that the check printed when it was red, and no longer prints.
    pub complaints: &'a str,
    /// The change to the product.
    pub product: &'a [&'a ChangedFile],
}

#[derive(Debug, Default)]
pub struct AlteredExpectations {
    pub files: ProbedFiles,
    /// The tests whose running is enough to notice. It is empty if that is not known.
    pub tests: Vec<String>,
}

/// A test as it is written.
struct FoundTest<'a> {
    path: &'a str,
    name: String,
    lines: Range<usize>,
    /// The names of the classes, modules or suites that hold it.
    groups: Vec<String>,
}

pub fn altered_expectations(
    tree: &dyn ProjectFiles,
    passing: &PassingTests<'_>,
) -> Result<AlteredExpectations> {
    let command = JudgingCommand { command: passing.command, origin: CommandOrigin::Criterion };
    let scripts = judging_files(tree, tree, &[command])?.shell_texts().join("\n");
    if passing.names.is_empty() && !runs_tests(passing.command, &scripts) {
        return Ok(AlteredExpectations::default());
    }

    let mut tests = tests_that_turned_green(tree, passing)?;
    let is_by_name = !tests.is_empty();
    if passing.names.is_empty() {
        tests = test_files_spoken_of(tree, passing);
    }

    let mut altered = AlteredExpectations::default();
    let (mut test_texts, mut file_texts) = (String::new(), String::new());
    for of_file in tests.chunk_by(|one, next| one.path == next.path) {
        let (path, source) = (of_file[0].path, tree.text(of_file[0].path)?);
        let Some(file) = ParsedFile::of(path, &source) else { continue };
        let mut edits = Vec::new();
        for test in of_file {
            edits.extend(alterations(&file, &test.lines));
            test_texts.push_str(&file.lines(&test.lines));
        }
        file_texts.push_str(&source);
        if !edits.is_empty() {
            altered.files.insert(path.into(), Some(apply_edits(&source, edits)));
        }
    }

    let golden_files = golden::altered(tree, passing, &test_texts, &(file_texts + &scripts))?;
    if is_by_name && golden_files.is_empty() {
        altered.tests = tests.into_iter().map(|test| test.name).collect();
    }
    altered.files.extend(golden_files);
    Ok(altered)
}

/// Whether a command that names no tests runs some all the same, itself or in its `scripts`. One that
/// only searches or lints may speak of a test's file too, and rightly ignores what that expects.
fn runs_tests(command: &str, scripts: &str) -> bool {
    let runs_test_file = Script::parse(command)
        .commands
        .iter()
        .any(|one| one.script_call().is_some_and(|call| is_test(call.script)));
    // The scripts of `make` are all of its rules, and so say nothing of one target.
    let own_text = if regex!(r"\b(?:make|just) ").is_match(command) { command } else { scripts };
    runs_test_file
        || calls_test_runner(own_text)
        || regex!(r"\b(?:diff|cmp|make check)\b").is_match(own_text)
}

/// A file that did not build or import has turned all of its tests green. So if any of them use a
/// name that the change defines, only those are taken.
fn tests_that_turned_green<'t>(
    tree: &'t dyn ProjectFiles,
    passing: &PassingTests<'_>,
) -> Result<Vec<FoundTest<'t>>> {
    let mut new_names = BTreeSet::new();
    for change in passing.product {
        let definitions =
            Outline::of(&change.path, change.new_text()).unwrap_or_default().definitions;
        let old_words: BTreeSet<_> = words(change.old_text()).collect();
        new_names.extend(
            definitions.into_iter().map(|one| one.name).filter(|name| !old_words.contains(&**name)),
        );
    }
    if !new_names.is_empty() {
        let tests = tests_named(tree, passing.names, &|text| {
            words(text).any(|word| new_names.contains(word))
        })?;
        if !tests.is_empty() {
            return Ok(tests);
        }
    }

    let names = &passing.names[..passing.names.len().min(MOST_TESTS)];
    let plain: Vec<_> = names.iter().map(|name| without_parameters(name)).collect();
    let last_words: Vec<_> = plain.iter().filter_map(|name| words(name).last()).collect();
    tests_named(tree, names, &|text| last_words.iter().any(|word| text.contains(word)))
}

/// The definition of each of these tests for which just one fits, in the order of their files. Only
/// files and tests whose text `is_of_interest` are looked at.
fn tests_named<'t>(
    tree: &'t dyn ProjectFiles,
    names: &[String],
    is_of_interest: &dyn Fn(&str) -> bool,
) -> Result<Vec<FoundTest<'t>>> {
    let mut all = Vec::new();
    for path in tree.paths().filter(|path| !names.is_empty() && may_hold_tests(path)) {
        let source = tree.text(path)?;
        if let Some(file) = is_of_interest(&source).then(|| ParsedFile::of(path, &source)).flatten()
        {
            let tests = tests_in(path, &file.outline.definitions).into_iter();
            all.extend(tests.filter(|test| is_of_interest(&file.lines(&test.lines))));
        }
    }

    let mut chosen = Vec::new();
    for name in names {
        let mut fitting: Vec<_> =
            (0..all.len()).filter(|at| is_called(&all[*at].name, name)).collect();
        let tiebreakers: [&dyn Fn(&FoundTest<'_>) -> bool; 2] =
            [&|test| test.groups.iter().all(|group| name.contains(group)), &|test| {
                name.contains(file_name(test.path).split('.').next().unwrap_or_default())
            }];
        for fits in tiebreakers {
            if fitting.len() > 1 {
                fitting.retain(|at| fits(&all[*at]));
            }
        }
        chosen.extend(<[usize; 1]>::try_from(fitting).into_iter().flatten());
    }
    Ok((0..).zip(all).filter(|(at, _)| chosen.contains(at)).map(|(_, test)| test).collect())
}

fn tests_in<'t>(path: &'t str, definitions: &[Definition]) -> Vec<FoundTest<'t>> {
    let group_of = |inner: &Definition| definitions.get(inner.parent?);
    let found = |test: &Definition| FoundTest {
        path,
        name: test.name.clone(),
        lines: test.lines.clone(),
        groups: std::iter::successors(group_of(test), |group| group_of(group))
            .map(|group| group.name.clone())
            .collect(),
    };
    definitions.iter().filter(|one| one.kind == DefinitionKind::Test).map(found).collect()
}

/// A program that names no tests is one test. It is known by its file, which a failed assertion or
/// a compiler has named.
fn test_files_spoken_of<'t>(
    tree: &'t dyn ProjectFiles,
    passing: &PassingTests<'_>,
) -> Vec<FoundTest<'t>> {
    let named: Vec<_> = possible_paths(passing.complaints).collect();
    let is_named = |path: &str| named.iter().any(|word| word.ends_with(path));
    let paths = tree.paths().filter(|path| is_test(path) && has_grammar(path) && is_named(path));
    let whole =
        |path| FoundTest { path, name: String::new(), lines: 0..usize::MAX, groups: vec![] };
    paths.map(whole).collect()
}

fn alterations(file: &ParsedFile<'_>, lines: &Range<usize>) -> Vec<Edit> {
    let syntax = file.grammar.probes;
    let mut edits = Vec::new();
    for node in file.nodes().filter(|node| lines.contains(&node.start_position().row)) {
        if let Some(equality) = (syntax.equality)(node, file.source)
            && !node.has_error()
            && !ancestors(node).any(|outer| syntax.branch_kinds.contains(&outer.kind()))
        {
            edits.extend(alterations_of(equality, file.source));
        }
    }
    edits
}

/// Alters the side that is written out, if just one is. The other may be a call, and another input
/// could give it the same result.
fn alterations_of(Equality { sides, other_edit }: Equality<'_>, source: &str) -> Vec<Edit> {
    let is_written_out = |side: &[Node<'_>]| {
        let builds_value = regex!(r"^(?:[A-Z]\w*|vec|new|from|into|to_string|to_owned)$");
        let is_label = |at: usize| side.get(at + 1).is_some_and(|next| next.kind() == ":");
        let mut names = (0..).zip(side).filter(|(_, token)| syntax::is_identifier(**token));
        names.all(|(at, name)| is_label(at) || builds_value.is_match(syntax::text(*name, source)))
    };
    let expected = match sides.each_ref().map(|side| is_written_out(side)) {
        [false, true] => &sides[1][..],
        [true, false] => &sides[0][..],
        _ => &[],
    };
    // `Parse("1")` looks like a value that is built, but may be a call. So where the language has
    // another edit, that is safer than another literal.
    let is_call = expected.iter().any(|token| token.kind() == "(");
    let edits: Vec<_> =
        expected.iter().filter_map(|token| Edit::altering_literal(*token, source)).collect();
    match other_edit {
        Some(other) if edits.is_empty() || is_call => vec![other],
        _ => edits,
    }
}
