//! What filters and the conversion of line ends do to a worker's files on their way into a tree.

use ouroboros_core::id::TreeId;

use super::CheckoutManifest;
use crate::index::{Index, KEEP_LFS_POINTERS};
use crate::repository::TreeEdit;
use crate::{Result, TempFolder, TreeEntry, name};

#[derive(Default)]
pub(super) struct Conversions {
    /// The files that seem changed though their bytes are not, each as it was handed over. A filter
    /// need not give back what it was given: one that encrypts may use a new salt every time.
    pub(super) untouched: Vec<TreeEdit>,
    /// The files of which something is lost, such as their line ends or what a filter strips.
    pub(super) altered: Vec<String>,
}

/// `tree` is what the checkout's `index` has just taken in, but for the `refused` files.
pub(super) fn find(
    index: &Index,
    manifest: &CheckoutManifest,
    tree: &TreeId,
    refused: &[String],
) -> Result<Conversions> {
    let mut changes = index.repository.changes(&manifest.visible, tree)?;
    changes.retain(|change| {
        change.after.as_ref().is_some_and(TreeEntry::is_file) && !refused.contains(&change.path)
    });
    let names: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();

    let mut found = Conversions::default();
    let mut converted = Vec::new();
    for (change, on_disk) in changes.into_iter().zip(ids_of_bytes(index, &names)?) {
        let [old_mode, new_mode] =
            [&change.before, &change.after].map(|e| e.as_ref().map(|e| &e.mode));
        let stored = change.before.as_ref().map(|entry| &entry.object);
        let handed_over = manifest.converted.get(&change.path).or(stored);
        if handed_over == Some(&on_disk) && old_mode == new_mode {
            found.untouched.push((change.path, change.before));
        } else if change.after.is_some_and(|stored| stored.object != on_disk) {
            converted.push((change.path, on_disk));
        }
    }
    if converted.is_empty() {
        return Ok(found);
    }
    // Most conversions are undone by a checkout, so only another checkout tells.
    let folder = TempFolder::new_in(index.file.parent().unwrap_or(&index.file))?;
    let again = Index::staged(&index.repository, &folder.path().join("files"), tree)?;
    let (names, went_in): (Vec<_>, Vec<_>) = converted.into_iter().unzip();
    again.clone().with_settings(&[KEEP_LFS_POINTERS]).check_out(&names)?;
    let came_out = ids_of_bytes(&again, &names)?;
    for ((name, went_in), came_out) in names.into_iter().zip(went_in).zip(came_out) {
        if went_in != came_out {
            found.altered.push(name);
        }
    }
    Ok(found)
}

/// The id that each file would have if nothing converted it.
fn ids_of_bytes(index: &Index, names: &[String]) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    // The names go as arguments, since on its input git would end a name at a newline in it.
    for some in names.chunks(200) {
        let paths = some.iter().map(|name| name::to_path(name));
        ids.extend(
            index.git("hash-object --no-filters --").args(paths).text()?.lines().map(String::from),
        );
    }
    Ok(ids)
}
