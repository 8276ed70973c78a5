//! Alters golden files, which hold what a test expects in any language.

use ouroboros_core::regex;
use ouroboros_core::text::count_word;

use super::{PassingTests, ProbedFiles};
use crate::conventions::{is_source, is_test};
use crate::files::{ProjectFiles, Result, extension, file_name, parent_folder};
use crate::material::ChangedFile;
use crate::parsed_file::words;

/// The golden files that the `passing` tests compare with, each with other text in it.
///
/// A file that some other check reads must be left alone, since this one would rightly not notice.
/// So it must be named by the command, by one of the `tests`, by a complaint or by the product. Its
/// first name will do, if the `files` of the tests and of the check's scripts name its folder.
pub(super) fn altered(
    tree: &dyn ProjectFiles,
    passing: &PassingTests<'_>,
    tests: &str,
    files: &str,
) -> Result<ProbedFiles> {
    let mut altered = ProbedFiles::new();
    for path in tree.paths().filter(|path| is_golden(path)) {
        let name = file_name(path);
        let (folder, stem) =
            (file_name(parent_folder(path)), name.split('.').next().unwrap_or(name));
        let is_named =
            [passing.command, tests, passing.complaints].iter().any(|text| names(text, name));
        let is_in_named_folder = names(files, folder);
        let is_of_passing_test = if passing.names.is_empty() {
            names(passing.complaints, stem)
        } else {
            passing.names.iter().any(|test| words(test).last() == Some(stem))
        };
        let is_given_to_helper = regex!(r"(?i)golden|snapshot").is_match(tests)
            && ['"', '\''].iter().any(|quote| tests.contains(&format!("{quote}{stem}{quote}")));
        // A product that reads the answer may well do so from the first run, with no complaint.
        let is_read_by_product = passing.product.iter().any(|change| {
            let names_it = |text| names(text, name) && names(text, folder);
            is_source(&change.path) && names_it(change.new_text()) && !names_it(change.old_text())
        });

        if is_named
            || is_in_named_folder && is_of_passing_test
            || is_given_to_helper
            || is_read_by_product
        {
            altered.extend(with_other_text(path, &tree.text(path)?));
        }
    }
    Ok(altered)
}

/// Each of these changes that is to a golden file, with other text in it.
pub fn altered_golden_files<'a>(changes: impl IntoIterator<Item = &'a ChangedFile>) -> ProbedFiles {
    let golden = changes.into_iter().filter(|change| is_golden(&change.path));
    golden.filter_map(|change| with_other_text(&change.path, change.new_text())).collect()
}

fn with_other_text(path: &str, text: &str) -> Option<(String, Option<String>)> {
    let other: String = text.chars().map(next_character).collect();
    (other != text).then(|| (path.to_owned(), Some(other)))
}

fn is_golden(path: &str) -> bool {
    let has_answers_name = regex!(concat!(
        r"(?i)(?:^|[/_.-])(?:expected|goldens?|want|snapshots?|approved)(?:[/_.-]|$)",
        r"|\.(?:snap|out|stdout)$",
    ));
    let is_data = !is_source(path) || extension(path) == "html";
    let is_for_tests = is_test(path) || file_name(path).starts_with("expected");
    is_data && is_for_tests && has_answers_name.is_match(path)
}

fn names(text: &str, name: &str) -> bool {
    !name.is_empty() && count_word(text, name) > 0
}

/// Every letter and digit changes, since a test may look at only a part of the file.
fn next_character(character: char) -> char {
    match u8::try_from(character) {
        Ok(b'z') => 'a',
        Ok(b'Z') => 'A',
        Ok(b'9') => '1',
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte + 1),
        _ => character,
    }
}
