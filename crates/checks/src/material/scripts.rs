//! The files that a check's command calls in order to judge.

use std::collections::BTreeSet;

use ouroboros_core::regex;
use ouroboros_workspace::TreeFiles;

use super::{is_makefile, is_test};
use crate::Result;
use crate::tree::{extension, file_name};

/// A command that decides something.
pub(crate) struct Caller<'a> {
    pub(crate) command: &'a str,
    /// A command of stage 1 exists to check. A criterion's may well call the program itself.
    pub(crate) only_checks: bool,
}

/// The scripts and expected results that `callers` reach in `trees`, directly or through one another.
pub(crate) fn called(
    trees: [&TreeFiles<'_>; 2],
    callers: &[Caller<'_>],
) -> Result<BTreeSet<String>> {
    let [base, _] = trees;
    let manifest = crate::tree::manifest(base, "package.json")?;
    let mut found = BTreeSet::new();
    let mut pending: Vec<_> =
        callers.iter().map(|c| (c.command.to_owned(), c.only_checks)).collect();
    while let Some((text, only_checks)) = pending.pop() {
        for words in commands(&text) {
            let program = file_name(words[0]);
            if regex!(r"^(?:npm|pnpm|yarn|bun)$").is_match(program) {
                for name in &words[1..] {
                    if let Some(script) = manifest["scripts"][name].as_str()
                        && found.insert(format!("package.json#{name}"))
                    {
                        pending.push((script.into(), only_checks || name.contains("test")));
                    }
                }
            }
            if program == "make" {
                for makefile in base.paths().filter(|path| is_makefile(path)) {
                    if found.insert(makefile.into()) {
                        // Recipes call the program under test as freely as test scripts do.
                        pending.push((base.text(makefile)?, false));
                    }
                }
            }
            let script = script_of(&words);
            for path in words.iter().map(|word| word.trim_start_matches("./")) {
                let is_script = script == Some(path);
                // A script that is given something to work on is the program, whatever its name.
                let has_input = words
                    .iter()
                    .skip_while(|word| !word.ends_with(path))
                    .skip(1)
                    .any(|word| !word.starts_with('-'));
                let judges = if is_script {
                    only_checks || is_named_as_judge(path) && !has_input
                } else {
                    is_named_as_answer(path)
                };
                let judges = judges || is_test(path);
                if judges && trees.iter().any(|tree| tree.has(path)) && found.insert(path.into()) {
                    let text = base.text(path)?;
                    if matches!(extension(path), "sh" | "bash")
                        || regex!(r"\A#!.*sh\b").is_match(&text)
                    {
                        pending.push((text, false));
                    }
                }
            }
        }
    }
    Ok(found)
}

fn is_named_as_judge(path: &str) -> bool {
    let words = regex!(concat!(
        r"(?i)(?:^|[/_.-])(?:checks?|verify|smoke|accept(?:ance)?|run_?tests?|self_?test|tests?|assert(?:s|ions)?",
        r"|ci|lint|grade)(?:[/_.-]|$)"
    ));
    words.is_match(path)
}

fn is_named_as_answer(path: &str) -> bool {
    regex!(r"(?i)(?:^|[/_.-])(?:expected|golden|want)(?:[/_.-]|$)").is_match(path)
}

/// The words of each simple command, without leading assignments. Quoting is ignored: this only
/// looks for names of files.
fn commands(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let prefix = regex!(r"^(?:\w+=.*|env|exec|time|timeout|\d+|if|then|else|do|!|uv|poetry|run)$");
    text.split(['\n', ';', '|', '&', '(', ')', '`']).filter_map(|command| {
        let command = command.trim_end_matches("2>");
        let words = command.split([' ', '\t', '<', '>', '"', '\'']).filter(|word| !word.is_empty());
        let words = words.map(|word| word.trim_start_matches('@'));
        let words: Vec<_> = words.skip_while(|word| prefix.is_match(word)).collect();
        (!words.is_empty()).then_some(words)
    })
}

/// The file that a command runs, as opposed to those that it is given.
fn script_of<'a>(words: &[&'a str]) -> Option<&'a str> {
    let interpreter =
        regex!(r"^(?:\.|source|(?:ba|z|da)?sh|python[\d.]*|node|tsx|ruby|perl|php|lua)$");
    let script = if interpreter.is_match(file_name(words[0])) {
        let takes_no_script = |word: &&&str| !matches!(**word, "-m" | "-c" | "-n" | "--check");
        words[1..].iter().take_while(takes_no_script).find(|word| !word.starts_with('-'))?
    } else {
        &words[0]
    };
    Some(script.trim_start_matches("./"))
}
