//! The objects of one tree, packed once for all the checkouts of trees that are much like it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ouroboros_core::id::TreeId;

use crate::{Result, TempFolder};

/// The first checkout of the base leaves a copy of its pack here. Later checkouts read their files
/// from that, copy it, and pack only what their own tree adds.
///
/// So each of them has the base's objects, whether its tree needs them or not. None of those is a
/// secret, as long as all the checkouts withhold the same files.
pub struct BasePack {
    base: TreeId,
    /// The folder in which the copy gets a temporary one.
    parent: PathBuf,
    kept: OnceLock<KeptPack>,
}

pub(super) struct KeptPack {
    /// The base without its withheld files.
    pub(super) tree: TreeId,
    folder: TempFolder,
}

impl BasePack {
    pub fn new(base: TreeId, parent: PathBuf) -> Self {
        Self { base, parent, kept: OnceLock::new() }
    }

    pub(super) fn kept(&self) -> Option<&KeptPack> {
        self.kept.get()
    }

    /// Keeps the packs among `objects` if they are the base's. Nothing may have run in that
    /// checkout yet.
    pub(super) fn offer(&self, tree: &TreeId, visible: &TreeId, objects: &Path) -> Result<()> {
        if *tree == self.base && self.kept().is_none() {
            let folder = TempFolder::new_in(&self.parent)?;
            copy_packs(objects, folder.path())?;
            self.kept.get_or_init(|| KeptPack { tree: visible.clone(), folder });
        }
        Ok(())
    }
}

impl KeptPack {
    /// A store of objects, as git lays one out.
    pub(super) fn objects(&self) -> &Path {
        self.folder.path()
    }
}

/// A hard link would let a process in one checkout write to the pack of every other.
pub(super) fn copy_packs(from_objects: &Path, to_objects: &Path) -> Result<()> {
    let packs = to_objects.join("pack");
    fs_err::create_dir_all(&packs)?;
    for entry in fs_err::read_dir(from_objects.join("pack"))? {
        let entry = entry?;
        fs_err::copy(entry.path(), packs.join(entry.file_name()))?;
    }
    Ok(())
}
