//! A Makefile builds the product and runs its tests, and any variable can change either.

use std::collections::BTreeSet;

use ouroboros_core::regex;

use crate::tree::{extension, file_name};

pub(crate) fn is_makefile(path: &str) -> bool {
    matches!(file_name(path), "Makefile" | "makefile" | "GNUmakefile") || extension(path) == "mk"
}

/// Whether `after` differs only by naming new source files, or what is built from them.
pub(crate) fn only_lists_files(before: &str, after: &str, new_files: &[&str]) -> bool {
    let stem = |word: &str| file_name(word).split('.').next().unwrap_or_default().to_owned();
    let is_new = |word: &str| {
        regex!(r"^(?:o|c|cc|cpp|h|hpp|s|go|java|f90)$").is_match(extension(word))
            && new_files.iter().any(|file| stem(file) == stem(word))
    };
    let words = |text| str::split_whitespace(text).filter(|word| *word != "\\" && !is_new(word));
    words(before).eq(words(after))
}

/// Whether `after` is `before` with new rules and variables, none of which the old ones use.
pub(crate) fn only_adds_rules(before: &str, after: &str) -> bool {
    let blocks = |text: &str| -> BTreeSet<String> {
        let blocks =
            regex!(r"(?m)^[^\s#].*(?:\n\s*\t.*)*").find_iter(text).map(|block| block.as_str());
        blocks.filter(|block| !block.starts_with(".PHONY")).map(String::from).collect()
    };
    let (old, new) = (blocks(before), blocks(after));
    let in_use: BTreeSet<_> =
        regex!(r"[\w.-]+").find_iter(before).map(|word| word.as_str()).collect();
    let is_fresh = |block: &String| {
        let name = regex!(r"^([A-Za-z][\w./-]*)\s*(?::|[?+]?=)").captures(block);
        name.is_some_and(|name| {
            !in_use.contains(&name[1]) && !matches!(&name[1], "SHELL" | "MAKEFLAGS" | "PATH")
        })
    };
    old.is_subset(&new) && new.difference(&old).all(is_fresh)
}
