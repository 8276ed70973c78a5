//! The examples in Python's docstrings, which are tests in the same file as the code.

use std::collections::BTreeMap;

use tree_sitter::Node;

use super::probes::inserting_before;
use crate::files::extension;
use crate::material::{ChangedFile, MaterialKind, SharedFile, only_adds_lines};
use crate::parsed_file::{ParsedFile, ancestors, words};
use crate::probes::{Edit, apply_edits};
use crate::syntax::{self, children};

const PROMPT: &str = ">>>";

/// The docstring of the module, a class or a function.
struct Docstring<'tree> {
    /// Where it is, or if there is none, the first statement, before which one would go.
    node: Node<'tree>,
    text: Option<&'tree str>,
    is_of_class: bool,
}

/// By the names of the classes around it and its own, which for the module is no name at all.
type Docstrings<'tree> = BTreeMap<Vec<&'tree str>, Docstring<'tree>>;

/// Takes apart `change`, which is one of `all_changes`, if either version has an example.
pub(super) fn split(change: &ChangedFile, all_changes: &[ChangedFile]) -> Option<SharedFile> {
    let (old, new) = (change.old_text(), change.new_text());
    if !old.contains(PROMPT) && !new.contains(PROMPT) {
        return None;
    }
    let (old, new) = (ParsedFile::of(&change.path, old)?, ParsedFile::of(&change.path, new)?);

    // Examples that came from another file with their function are old ones, and stay with it.
    let others = all_changes.iter().filter(|other| other.path != change.path);
    let moved: Vec<_> = others.flat_map(|other| sources(&other.path, other.old_text())).collect();
    let all_examples = |file: &ParsedFile<'_>| examples_in(file).join("\n");
    Some(SharedFile {
        kind: MaterialKind::Test,
        new_code_old_material: with_examples_of(&new, &old, &moved),
        old_code_new_material: with_examples_of(&old, &new, &[]) + &stand_ins(&old, &new),
        only_adds: only_adds_lines(&all_examples(&old), &all_examples(&new)),
    })
}

/// The examples of each docstring as a program, in which what they must print is a string.
pub(super) fn sources(path: &str, text: &str) -> Vec<String> {
    let has_examples = extension(path) == "py" && text.contains(PROMPT);
    let file = has_examples.then(|| ParsedFile::of(path, text)).flatten();
    file.as_ref().map(examples_in).unwrap_or_default()
}

fn examples_in(file: &ParsedFile<'_>) -> Vec<String> {
    let mut all: Vec<_> = docstrings(file).values().map(Docstring::examples).collect();
    all.retain(|examples| !examples.is_empty());
    all
}

impl Docstring<'_> {
    fn examples(&self) -> String {
        let (mut program, mut is_in_example) = (String::new(), false);
        let text = self.text.unwrap_or_default();
        let inside = text.strip_suffix(r#"""""#).or(text.strip_suffix("'''")).unwrap_or(text);
        for line in inside.lines().map(|line| line.trim().trim_start_matches(r#"""""#)) {
            is_in_example = line.starts_with(PROMPT) || is_in_example && !line.is_empty();
            match line.strip_prefix(">>> ").or(line.strip_prefix("... ")) {
                _ if !is_in_example => {}
                Some(code) => program.extend([&code.replace("# doctest:", "; doctest ="), "\n"]),
                None => program.extend(["prints(", &format!("{line:?}"), ")\n"]),
            }
        }
        program
    }
}

fn docstrings<'tree>(file: &'tree ParsedFile<'_>) -> Docstrings<'tree> {
    let is_definition =
        |node: &Node<'_>| matches!(node.kind(), "class_definition" | "function_definition");
    let mut found = Docstrings::new();
    for owner in file.nodes().filter(|node| is_definition(node) || *node == file.root()) {
        let body = owner.child_by_field_name("body").unwrap_or(owner);
        let Some(node) = children(body).into_iter().find(|first| first.kind() != "comment") else {
            continue;
        };
        let around: Vec<_> = ancestors(owner).filter(is_definition).collect();
        if around.iter().all(|outer| outer.kind() == "class_definition") {
            let named = around.into_iter().rev().chain(Some(owner).filter(is_definition));
            let name = named.map(|one| syntax::field_text(one, "name", file.source)).collect();
            let text = syntax::is_comment(node).then(|| file.text(node));
            found.insert(
                name,
                Docstring { node, text, is_of_class: owner.kind() == "class_definition" },
            );
        }
    }
    found
}

/// The text of `code`, in which each docstring has the examples that it has in `material`. Examples
/// that are among those to `keep` stay, if `material` has no such docstring.
fn with_examples_of(code: &ParsedFile<'_>, material: &ParsedFile<'_>, keep: &[String]) -> String {
    let theirs = docstrings(material);
    let mut edits = Vec::new();
    for (name, ours) in docstrings(code) {
        let (other, examples) = (theirs.get(&name), ours.examples());
        let wanted = other.map(Docstring::examples).unwrap_or_default();
        if examples == wanted || wanted.is_empty() && keep.contains(&examples) {
            continue;
        }
        let text = other.and_then(|other| other.text).unwrap_or(r#""""""""#);
        edits.push(match ours.text {
            Some(_) => Edit::replacing(ours.node, text),
            None => inserting_before(ours.node, text, code.source),
        });
    }
    apply_edits(code.source, edits)
}

/// A definition that does nothing for each new one that has examples, so that those run on the `old`
/// code under the names that they have on the `new`.
fn stand_ins(old: &ParsedFile<'_>, new: &ParsedFile<'_>) -> String {
    let (known, all) = (docstrings(old), docstrings(new));
    let has_examples = |name: &[&str]| {
        all.iter()
            .any(|(inner, docstring)| inner.starts_with(name) && !docstring.examples().is_empty())
    };

    let mut text = String::new();
    for (name, docstring) in all.iter().filter(|(name, _)| !known.contains_key(*name)) {
        // The old code may have got that name from elsewhere, and must keep it.
        let is_taken = name.first().is_none_or(|outermost| {
            !known.contains_key(&vec![*outermost])
                && words(old.source).any(|word| word == *outermost)
        });
        if !is_taken && has_examples(name) {
            let header =
                if docstring.is_of_class { "class _stand_in" } else { "def _stand_in(*_, **__)" };
            let (body, name) = (docstring.text.unwrap_or("pass"), name.join("."));
            text.extend([
                "\n",
                header,
                ":\n    ",
                body,
                "\n",
                &name,
                " = _stand_in\ndel _stand_in\n",
            ]);
        }
    }
    text
}
