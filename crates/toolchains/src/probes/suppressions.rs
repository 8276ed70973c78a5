//! Takes out what a change added to silence a linter, a type checker or a compiler.

use std::sync::LazyLock;

use regex::Regex;

use super::edit::{Edit, apply_edits};
use super::{ProbedFiles, is_generated_or_vendored};
use crate::conventions::{is_source, suppression_patterns};
use crate::material::ChangedFile;
use crate::outline::MOST_PARSED_BYTES;
use crate::parsed_file::{ParsedFile, added_lines};
use crate::syntax;

/// Each changed file that has more suppressions than it had, without those on its new lines.
pub fn without_new_suppressions<'a>(
    changes: impl IntoIterator<Item = &'a ChangedFile>,
) -> ProbedFiles {
    static SUPPRESSION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&suppression_patterns()).expect("valid patterns"));

    let mut files = ProbedFiles::new();
    for change in changes.into_iter().filter(|change| is_source(&change.path)) {
        let (old, new) = (change.old_text(), change.new_text());
        let has_more = SUPPRESSION.find_iter(new).count() > SUPPRESSION.find_iter(old).count();
        if !has_more
            || old.len().max(new.len()) > MOST_PARSED_BYTES
            || is_generated_or_vendored(&change.path, new)
        {
            continue;
        }

        let (added, parsed) = (added_lines(old, new), ParsedFile::of(&change.path, new));
        let strings: Vec<_> = (parsed.iter().flat_map(ParsedFile::nodes))
            .filter(|node| syntax::is_string(*node))
            .map(|node| node.byte_range())
            .collect();
        let (mut edits, mut line, mut counted) = (Vec::new(), 0, 0);
        for found in SUPPRESSION.find_iter(new) {
            line += new[counted..found.start()].matches('\n').count();
            counted = found.start();
            if added.contains(&line) && !strings.iter().any(|bytes| bytes.contains(&found.start()))
            {
                edits.push(Edit { bytes: found.range(), text: String::new() });
            }
        }
        if !edits.is_empty() {
            files.insert(change.path.clone(), Some(apply_edits(new, edits)));
        }
    }
    files
}
