//! Makes functions return at once. A test that still passes does not depend on what they do.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use ouroboros_core::regex;
use tree_sitter::Node;

use super::edit::{Edit, apply_edits};
use super::{ChangedTests, ProbedFiles, is_generated_or_vendored};
use crate::conventions::{declares_packages, is_main_manifest, is_test};
use crate::files::{ProjectFiles, Result, extension};
use crate::folder_kind::{FolderKind, lies_in};
use crate::material::ChangedFile;
use crate::outline::{DefinitionKind, has_grammar, likely_defined_name};
use crate::parsed_file::{ParsedFile, words};
use crate::suites::is_prose;
use crate::syntax;

/// No more files than this are parsed in search of the functions that tests name.
const MOST_SUBJECT_FILES: usize = 200;

/// A change with its names left in place, and all that it does taken out.
#[derive(Debug)]
pub struct EmptiedChange {
    pub files: ProbedFiles,
    /// Whether the tests use something that the change defines. Then they may fail on the old code
    /// only because that name is missing.
    pub tests_need_new_name: bool,
}

/// Empties each function that the `product` changes add or alter. Other files go back as they were.
///
/// It is `None` if there is no such function, or if the change also alters code outside any
/// function, such as a table: the `tests` could rightly be about that alone.
pub fn emptied_change(product: &[&ChangedFile], tests: &ChangedTests) -> Option<EmptiedChange> {
    let mut files = ProbedFiles::new();
    let mut parsed = Vec::new();
    for change in product.iter().filter(|change| bears_on_behaviour(change)) {
        let ChangedFile { path, before, .. } = change;
        if has_grammar(path) && !is_generated_or_vendored(path, change.new_text()) {
            let old = ParsedFile::of(path, change.old_text())?;
            let new = ParsedFile::of(path, change.new_text())?;
            let may_do_more = if change.is_new() {
                new.root().has_error()
            } else {
                code_outside(&old, &new) != code_outside(&new, &old)
            };
            if may_do_more {
                return None;
            }
            parsed.push((path, old, new));
        } else {
            files.insert(path.clone(), before.clone());
        }
    }

    let test_words = tests.words();
    let tests_need_new_name = parsed.iter().any(|(_, old, new)| {
        let mut names = new.outline.definitions.iter().map(|definition| definition.name.as_str());
        names.any(|name| test_words.contains(name) && !tests.had_word(name) && !defines(old, name))
    });

    let mut has_function = false;
    for (path, old, new) in &parsed {
        let old_functions: BTreeSet<_> =
            old.product_functions().map(|f| own_code(old, f)).collect();
        let mut edits = Vec::new();
        for function in new.product_functions() {
            if !old_functions.contains(&own_code(new, function)) {
                has_function = true;
                edits.extend(emptying(new, function, !tests_need_new_name));
            }
        }
        if !edits.is_empty() {
            files.insert((*path).clone(), Some(apply_edits(new.source, edits)));
        }
    }
    has_function.then_some(EmptiedChange { files, tests_need_new_name })
}

/// Empties the functions of `tree` that new `tests` are for: those that `request` names, or if it
/// names none, all that the tests call.
pub fn emptied_subjects(
    tree: &dyn ProjectFiles,
    tests: &ChangedTests,
    request: &str,
) -> Result<ProbedFiles> {
    let (test_words, requested) = (tests.words(), words(request).collect::<BTreeSet<_>>());
    // A plain word, such as "total", names a function only if the tests use it too.
    let is_requested = |name: &str| {
        let is_code = name.contains('_') || request.contains(&format!("{name}("));
        requested.contains(name) && (is_code || test_words.contains(name))
    };

    let mut sources = Vec::new();
    for path in tree.paths().filter(|path| has_grammar(path) && is_product_path(path)) {
        let text = tree.text(path)?;
        let defined_name = likely_defined_name(path);
        let is_wanted = |name: &str| is_requested(name) || test_words.contains(name);
        if words(&text).any(is_wanted) && !is_generated_or_vendored(path, &text) {
            let seems_to_define_one = text.lines().filter_map(defined_name).any(is_wanted);
            let is_named_in_request = words(&text).any(is_requested);
            sources.push(((is_named_in_request, seems_to_define_one), path, text));
        }
    }
    sources.sort_by_key(|(likelihood, ..)| Reverse(*likelihood));
    sources.truncate(MOST_SUBJECT_FILES);

    let parsed: Vec<_> = (sources.iter())
        .filter_map(|(_, path, text)| Some((*path, ParsedFile::of(path, text)?)))
        .collect();
    let emptied_if = |is_subject: &dyn Fn(&str) -> bool| {
        let mut files = ProbedFiles::new();
        for (path, file) in &parsed {
            let subjects =
                file.product_functions().filter(|f| file.name_of(*f).is_some_and(is_subject));
            let edits: Vec<_> =
                subjects.map(|function| returning_at_once(file, function, false)).collect();
            if !edits.is_empty() {
                files.insert((*path).to_owned(), Some(apply_edits(file.source, edits)));
            }
        }
        files
    };
    let requested = emptied_if(&is_requested);
    Ok(if requested.is_empty() { emptied_if(&|name| test_words.contains(name)) } else { requested })
}

fn is_product_path(path: &str) -> bool {
    !is_test(path) && !lies_in(path, &[FolderKind::Samples, FolderKind::SlowTests])
}

fn bears_on_behaviour(ChangedFile { path, after, .. }: &ChangedFile) -> bool {
    // A text file may be data, and it does no harm to put one back that is not.
    let is_only_read = is_prose(path) && extension(path) != "txt";
    after.is_some() && !is_only_read && !declares_packages(path) && !is_main_manifest(path)
}

/// Nothing, for a function that is empty as it stands.
///
/// A test that fails on the old code for what that code does may rightly expect a commonplace
/// result, such as `false` or no error. With `spares_commonplace`, such a function crashes instead.
fn emptying(file: &ParsedFile<'_>, function: Node<'_>, spares_commonplace: bool) -> Option<Edit> {
    (!is_empty(file, function)).then(|| returning_at_once(file, function, spares_commonplace))
}

fn returning_at_once(file: &ParsedFile<'_>, function: Node<'_>, spares_commonplace: bool) -> Edit {
    let syntax = file.grammar.probes;
    let empty = (syntax.empty_return)(function, file);
    let statement =
        if empty.is_commonplace && spares_commonplace { syntax.crash } else { &empty.statement };
    let body = function.child_by_field_name("body").unwrap_or(function);
    (syntax.begin_with)(statement, body, file.source)
}

/// Whether a function is given something, and whatever that is, returns nothing of substance. A
/// method is not counted, since it may have to answer so for its type.
fn is_empty(file: &ParsedFile<'_>, function: Node<'_>) -> bool {
    let code_of = |field| function.child_by_field_name(field).map(|child| file.code(child));
    let parameters = code_of("parameters").or_else(|| code_of("declarator")).unwrap_or_default();
    let takes_nothing = regex!(r"^$|\( (?:void )?\)|\b(?:self|cls)\b").is_match(&parameters);
    let trivial_body = regex!(concat!(
        r"^(?:\{ )?(?:return )?",
        r#"(?:(?i:true|false|none|null|nil)|0|""|''|(?:vec ! )?\[ \]|\{ \}|\w+ :: new \( \))"#,
        r"(?: ;)?(?: \})?\s*$",
    ));
    !takes_nothing
        && !function.kind().starts_with("method")
        && code_of("body").is_some_and(|body| trivial_body.is_match(&body))
}

/// The code of a function, without that of any function inside it.
fn own_code(file: &ParsedFile<'_>, function: Node<'_>) -> String {
    file.joined(syntax::tokens_outside(function, |node| node != function && file.is_function(node)))
}

/// What `file` does outside its functions, but for the definitions that its `other` version lacks.
fn code_outside(file: &ParsedFile<'_>, other: &ParsedFile<'_>) -> String {
    let does_nothing = |node: Node<'_>| {
        file.is_function(node) || (file.grammar.probes.only_names)(node, file.source)
    };
    let is_shared = |token: &Node<'_>| {
        let mut around = file.definitions_around(*token);
        around.all(|one| one.kind != DefinitionKind::TestGroup && defines(other, &one.name))
    };
    let tokens = syntax::tokens_outside(file.root(), does_nothing)
        .filter(|token| token.is_named() || !"{}();,\n".contains(file.text(*token)))
        .filter(|token| !file.is_in_import(*token) && !file.is_in_inline_test(*token))
        .filter(is_shared);
    file.joined(tokens)
}

fn defines(file: &ParsedFile<'_>, name: &str) -> bool {
    file.outline.definitions.iter().any(|definition| definition.name == name)
}
