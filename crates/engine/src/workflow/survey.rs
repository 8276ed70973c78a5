//! A bounded account of a codebase, for a model that cannot open files.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ouroboros_core::{regex, text};
use ouroboros_toolchains::{file_name, is_lockfile, is_main_manifest, is_test};
use ouroboros_workspace::TreeFiles;

use crate::Result;

/// How many of the topic's words are searched for. Each search is a call of git.
const MOST_WORDS: usize = 24;
const MOST_EXCERPTS: usize = 40;
/// An excerpt of fewer bytes would show nothing.
const SMALLEST_EXCERPT: usize = 200;

/// The points that one word of the topic shares out among the files that hold it.
const POINTS_FOR_A_WORD: usize = 100;
const POINTS_FOR_A_NAMED_FILE: usize = 200;
const POINTS_FOR_THE_EXAMPLE_TEST: usize = 100;

/// The list of files, and then the files that bear most on `topic`, in about `budget` bytes.
pub(super) fn survey(tree: &TreeFiles<'_>, topic: &str, budget: usize) -> Result<String> {
    survey_shown_with(tree, topic, budget, str::to_owned)
}

/// A [`survey`] with each line's number, so that it can be cited.
pub(super) fn numbered_survey(tree: &TreeFiles<'_>, topic: &str, budget: usize) -> Result<String> {
    survey_shown_with(tree, topic, budget, |file| {
        let lines = (1..).zip(file.lines()).map(|(number, line)| format!("{number}| {line}"));
        lines.collect::<Vec<_>>().join("\n")
    })
}

/// Neither the list nor any one file may take more than a quarter of the budget.
fn survey_shown_with(
    tree: &TreeFiles<'_>,
    topic: &str,
    budget: usize,
    show: impl Fn(&str) -> String,
) -> Result<String> {
    if tree.paths().next().is_none() {
        return Ok("The folder is empty.".into());
    }
    let ranked = most_relevant_first(tree, topic)?;
    let mut survey = file_list(tree, &ranked, budget / 4);

    for path in ranked.into_iter().take(MOST_EXCERPTS) {
        let room = budget.saturating_sub(survey.len()).min(budget / 4);
        if room < SMALLEST_EXCERPT {
            break;
        }
        let content = tree.text(path)?;
        if !content.contains('\0') && !content.trim().is_empty() {
            let shown = show(content.trim_end());
            survey.extend(["\n\n--- ", path, "\n", &text::clip(&shown, room)]);
        }
    }
    Ok(survey)
}

/// As many paths as fit into `room` bytes, in sorted order. The `ranked` ones get in first.
fn file_list(tree: &TreeFiles<'_>, ranked: &[&str], mut room: usize) -> String {
    let mut listed = BTreeSet::new();
    for path in ranked.iter().copied().chain(tree.paths()) {
        if room > path.len() && listed.insert(path) {
            room -= path.len() + 1;
        }
    }

    let mut list = String::from("Files:");
    list.extend(listed.iter().flat_map(|path| ["\n", path]));
    match tree.paths().count() - listed.len() {
        0 => list,
        more => format!("{list}\n[and {more} more]"),
    }
}

/// The readable files, by how many of the topic's words they hold. Rare words count most.
fn most_relevant_first<'a>(tree: &'a TreeFiles<'_>, topic: &str) -> Result<Vec<&'a str>> {
    let mut scores: BTreeMap<&str, usize> =
        tree.paths().filter(|path| is_worth_reading(path)).map(|path| (path, 0)).collect();

    let mut words: Vec<_> = regex!(r"\w{4,}").find_iter(topic).map(|word| word.as_str()).collect();
    words.sort_by_key(|word| (Reverse(word.len()), *word));
    words.dedup();
    for word in words.into_iter().take(MOST_WORDS) {
        let holders = tree.repository.grep(&tree.id, &[word])?;
        for path in holders.iter().filter_map(|path| path.strip_prefix(tree.repository.prefix())) {
            if let Some(score) = scores.get_mut(path) {
                *score += POINTS_FOR_A_WORD / holders.len();
            }
        }
    }

    // One test shows how the project writes them.
    let example_test = tree.paths().find(|path| is_test(path) && file_name(path).contains("test"));
    for (path, score) in &mut scores {
        if topic.contains(file_name(path)) || *path == "README.md" || is_main_manifest(path) {
            *score += POINTS_FOR_A_NAMED_FILE;
        }
        if Some(*path) == example_test {
            *score += POINTS_FOR_THE_EXAMPLE_TEST;
        }
    }

    let mut ranked: Vec<_> = scores.into_iter().collect();
    ranked.sort_by_key(|(path, score)| (Reverse(*score), path.matches('/').count()));
    Ok(ranked.into_iter().map(|(path, _)| path).collect())
}

/// Hidden files and keys may hold secrets, and the others were written by machines.
fn is_worth_reading(path: &str) -> bool {
    let unreadable = regex!(r"(?i)^\.|\.min\.|[.-]lock\b|\.(?:sum|pem|key|svg)$");
    !unreadable.is_match(file_name(path)) && !is_lockfile(path)
}
