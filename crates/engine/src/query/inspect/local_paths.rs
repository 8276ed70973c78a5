//! Keeps the folders of this machine out of what is written for other people.

use std::path::Path;

use ouroboros_core::text;
use serde_json::Value;

use crate::{Reader, Report};

impl Reader {
    /// Puts a name in place of the project's folder and the state folder, in each text of `value`.
    pub fn hide_local_paths(&self, report: &Report, value: &mut Value) {
        text::rewrite_each(value, &|said| {
            // The state folder goes first, since it may lie inside the project.
            let said = replace_folder(said, &self.folders.state, "[state folder]");
            replace_folder(&said, &report.folder, "[project]")
        });
    }
}

/// A project in `/app` must leave `/apple` and `src/app` as they are.
fn replace_folder(said: &str, folder: &Path, name: &str) -> String {
    let folder = folder.to_string_lossy();
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == '-';
    let (mut replaced, mut copied_up_to) = (String::new(), 0);
    for (start, _) in said.match_indices(&*folder) {
        let end = start + folder.len();
        if !said[..start].ends_with(is_in_name) && !said[end..].starts_with(is_in_name) {
            replaced.extend([&said[copied_up_to..start], name]);
            copied_up_to = end;
        }
    }
    replaced + &said[copied_up_to..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_folder_is_replaced() {
        for (said, expected) in [
            ("/app/lib.sh:3 and `/app`.", "[project]/lib.sh:3 and `[project]`."),
            ("/apple, /app-2 and src/app", "/apple, /app-2 and src/app"),
        ] {
            assert_eq!(replace_folder(said, Path::new("/app"), "[project]"), expected);
        }
    }
}
