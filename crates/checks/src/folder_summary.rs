//! Tells whether a folder has changed, without reading its files.

use std::path::Path;
use std::time::UNIX_EPOCH;

use ouroboros_core::text;
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FolderSummary {
    /// Of each file's path, size and time.
    pub(crate) digest: String,
    pub(crate) bytes: u64,
}

impl FolderSummary {
    /// Of the file or folder at `path`, but for anything below it that has a name in `skipped`.
    /// What cannot be read counts as absent.
    pub(crate) fn of(path: &Path, skipped: &[&str]) -> Self {
        let (mut lines, mut bytes) = (Vec::new(), 0);
        let mut pending = vec![(path.to_owned(), path.metadata())];
        while let Some((place, about)) = pending.pop() {
            let Ok(about) = about else { continue };
            if about.is_dir() {
                let entries = place.read_dir().into_iter().flatten().flatten();
                let wanted =
                    entries.filter(|entry| !skipped.iter().any(|s| entry.file_name() == *s));
                pending.extend(wanted.map(|entry| (entry.path(), entry.metadata())));
            } else {
                let time = about.modified().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
                let name = place.strip_prefix(path).unwrap_or(&place).display();
                lines.push(format!("{name} {} {time:?}", about.len()));
                bytes += about.len();
            }
        }
        lines.sort_unstable();
        Self { digest: text::digest(lines.join("\n")), bytes }
    }
}
