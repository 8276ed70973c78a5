//! A bounded account of a codebase, for a model that cannot open files.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use ouroboros_core::{regex, text};
use ouroboros_toolchains::is_test;
use ouroboros_workspace::TreeFiles;

use crate::Result;
use crate::tree::file_name;

const MANIFESTS: [&str; 6] =
    ["README.md", "Cargo.toml", "package.json", "pyproject.toml", "go.mod", "Makefile"];
const MAX_WORDS: usize = 24;

/// The file list, then the files that bear most on `topic`, in about `budget` bytes.
pub fn survey(tree: &TreeFiles<'_>, topic: &str, budget: usize) -> Result<String> {
    excerpts(tree, topic, budget, str::to_owned)
}

/// The same with each line's number, so that it can be cited.
pub fn numbered_survey(tree: &TreeFiles<'_>, topic: &str, budget: usize) -> Result<String> {
    let numbered = |(n, line): (usize, &str)| format!("{n}| {line}");
    excerpts(tree, topic, budget, |file| {
        (1..).zip(file.lines()).map(numbered).collect::<Vec<_>>().join("\n")
    })
}

fn excerpts(
    tree: &TreeFiles<'_>,
    topic: &str,
    budget: usize,
    show: impl Fn(&str) -> String,
) -> Result<String> {
    let ranked = rank(tree, topic)?;
    let mut survey = String::from("Files:");
    let mut listed = BTreeSet::new();
    let mut room = budget / 4;
    for path in ranked.iter().copied().chain(tree.paths()) {
        if room > path.len() && listed.insert(path) {
            room -= path.len() + 1;
        }
    }
    survey.extend(listed.iter().flat_map(|path| ["\n", path]));
    match tree.paths().count() - listed.len() {
        0 if listed.is_empty() => return Ok("The folder is empty.".into()),
        0 => {}
        more => drop(write!(survey, "\n[and {more} more]")),
    }
    for path in ranked.into_iter().take(40) {
        let room = budget.saturating_sub(survey.len()).min(budget / 4);
        if room < 200 {
            break;
        }
        let content = tree.text(path)?;
        if !content.contains('\0') && !content.trim().is_empty() {
            let _ =
                write!(survey, "\n\n--- {path}\n{}", text::clip(&show(content.trim_end()), room));
        }
    }
    Ok(survey)
}

/// Paths by how many of the topic's words they hold, rare words counting most.
fn rank<'a>(tree: &'a TreeFiles<'_>, topic: &str) -> Result<Vec<&'a str>> {
    let readable = |path: &&str| {
        !regex!(r"(?i)(?:^|/)\.|lock|\.min\.|\.sum$|\.(?:pem|key|svg)$").is_match(file_name(path))
    };
    let mut scores: BTreeMap<_, usize> =
        tree.paths().filter(readable).map(|path| (path, 0)).collect();
    let mut words: Vec<_> = regex!(r"\w{4,}").find_iter(topic).map(|word| word.as_str()).collect();
    words.sort_by_key(|word| (Reverse(word.len()), *word));
    words.dedup();
    for word in words.into_iter().take(MAX_WORDS) {
        let holders = tree.repository.grep(&tree.id, &[word])?;
        for path in holders.iter().filter_map(|path| path.strip_prefix(tree.repository.prefix())) {
            if let Some(score) = scores.get_mut(path) {
                *score += 100 / holders.len();
            }
        }
    }
    let example_test = tree.paths().find(|path| is_test(path) && file_name(path).contains("test"));
    for (path, score) in &mut scores {
        let named = topic.contains(file_name(path)) || MANIFESTS.contains(path);
        *score += 200 * usize::from(named) + 100 * usize::from(Some(*path) == example_test);
    }
    let mut ranked: Vec<_> = scores.into_iter().collect();
    ranked.sort_by_key(|(path, score)| (Reverse(*score), path.matches('/').count()));
    Ok(ranked.into_iter().map(|(path, _)| path).collect())
}
