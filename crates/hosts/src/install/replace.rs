//! Replaces one of the user's files all at once, by way of a draft beside it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// The file keeps its mode. A new one is for its owner alone.
pub fn replace_file(path: &Path, content: &str) -> io::Result<()> {
    let path = through_links(path);
    fs_err::create_dir_all(path.parent().unwrap_or(&path))?;
    remove_draft(&path);

    let mut draft = ouroboros_workspace::platform::private_file(&draft_of(&path))?;
    draft.write_all(content.as_bytes())?;
    if let Ok(old) = path.metadata() {
        draft.set_permissions(old.permissions())?;
    }
    draft.sync_all()?;
    fs_err::rename(draft_of(&path), path)
}

/// Removes the draft of this file, if a crash has left one.
pub(super) fn remove_draft(path: &Path) {
    if let Err(error) = fs_err::remove_file(draft_of(&through_links(path)))
        && error.kind() != io::ErrorKind::NotFound
    {
        tracing::warn!(%error, "an old draft cannot be removed");
    }
}

/// The name is always the same, so that the next call finds what a crash has left.
pub(super) fn draft_of(path: &Path) -> PathBuf {
    path.with_added_extension("ouroboros-draft")
}

/// Where `path` leads. A dotfile manager's link must stay a link, even if its file is not there
/// yet.
fn through_links(path: &Path) -> PathBuf {
    let target = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), target).take(MOST_LINKS).last().unwrap_or_default()
}
