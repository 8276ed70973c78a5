//! The tests that a change adds or edits.

use std::borrow::Cow;
use std::collections::BTreeSet;

use ouroboros_core::regex;

use crate::ALL;
use crate::conventions::is_test;
use crate::material::ChangedFile;
use crate::outline::{DefinitionKind, MOST_PARSED_BYTES};
use crate::parsed_file::{ParsedFile, added_lines, words};

#[derive(Debug, Default)]
pub struct ChangedTests {
    /// As they are defined, which is the last part of what a runner calls them.
    pub names: Vec<String>,
    /// Their whole text, and every other line that was added to a test.
    text: String,
    /// The words that the changed test files had before.
    old_words: BTreeSet<String>,
}

impl ChangedTests {
    pub fn of<'a>(changes: impl IntoIterator<Item = &'a ChangedFile>) -> Self {
        let mut tests = Self::default();
        for change in changes {
            let [old, new] = [change.old_text(), change.new_text()]
                .map(|text| test_sources(&change.path, text).join("\n"));
            if old.len().max(new.len()) <= MOST_PARSED_BYTES {
                tests.add(&change.path, &old, &new);
            }
        }
        tests
    }

    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty()
    }

    /// Whether they only run code, and so can fail only if it crashes. A new row of a table is
    /// taken to be checked by the test that reads it.
    pub fn assert_nothing(&self) -> bool {
        !self.names.is_empty() && !self.have_assertion()
    }

    pub fn have_assertion(&self) -> bool {
        regex!(r"(?i:assert|expect|check|should[.(]|raises|throws|warns|\bfail)|\bt\.(?:Error|Fatal|[a-z])")
            .is_match(&self.text)
    }

    /// Whether the test that a runner calls so is one of them.
    pub fn include(&self, runners_name: &str) -> bool {
        self.names.iter().any(|name| is_called(name, runners_name))
    }

    pub(super) fn words(&self) -> BTreeSet<&str> {
        words(&self.text).collect()
    }

    pub(super) fn had_word(&self, word: &str) -> bool {
        self.old_words.contains(word)
    }

    fn add(&mut self, path: &str, old: &str, new: &str) {
        self.old_words.extend(words(old).map(String::from));
        let added = added_lines(old, new);
        let lines = new.lines().enumerate().filter(|(number, _)| added.contains(number));
        self.text.extend(lines.flat_map(|(_, line)| [line, "\n"]));

        let Some(file) = ParsedFile::of(path, new) else { return };
        for definition in &file.outline.definitions {
            let has_changed = added.range(definition.lines.clone()).next().is_some();
            if definition.kind == DefinitionKind::Test && has_changed {
                self.names.push(definition.name.clone());
                self.text.push_str(&file.lines(&definition.lines));
            }
        }
    }
}

/// Whether a runner calls the test that is defined as `name` so. It puts the test's place before
/// that, and a parameter or a subtest after it.
pub(super) fn is_called(name: &str, runners_name: &str) -> bool {
    let plain = without_parameters(runners_name);
    let before = plain.strip_suffix(name).filter(|_| !name.is_empty());
    before.is_some_and(|before| !before.ends_with(|c: char| c.is_alphanumeric() || c == '_'))
}

pub(super) fn without_parameters(runners_name: &str) -> Cow<'_, str> {
    regex!(r"(?s)(\btest\w*)\[.*\]$|(\.Test\w*)/.*").replace(runners_name, "$1$2")
}

/// The source of the tests in a file: all of a test file, or each test that other code has in it.
pub(crate) fn test_sources(path: &str, text: &str) -> Vec<String> {
    if is_test(path) {
        return vec![text.to_owned()];
    }
    ALL.iter().flat_map(|toolchain| toolchain.embedded_tests(path, text)).collect()
}
