//! Brings a change into the user's files: all of it, or none.

use crate::repository::{Change, Entry, Repository};
use crate::{Error, Result};

impl Repository {
    /// Merges what changed from `base` to `candidate` into the files. Returns those it wrote.
    pub fn apply(&self, base: &str, candidate: &str) -> Result<Vec<String>> {
        let index = self.index_of_files()?;
        let current = index.write_tree()?;
        let files = self.files(&current)?;
        let (mut edits, mut conflicts) = (Vec::new(), Vec::new());
        for Change { path, before, after } in self.changes(base, candidate)? {
            let now = files.get(&path);
            // An ignored file is in no snapshot, and git would overwrite it without a word.
            let in_the_way = now.is_none()
                && self.root().join(&path).symlink_metadata().is_ok_and(|m| !m.is_dir());
            if now == after.as_ref() {
                continue;
            } else if now == before.as_ref() && !in_the_way {
                edits.push((path, after));
            } else if let Some(merged) = self.merge(before.as_ref(), now, after.as_ref())? {
                edits.push((path, Some(merged)));
            } else {
                conflicts.push(path);
            }
        }
        let merged = self.edit(&current, &edits)?;
        let written: Vec<_> =
            self.changes(&current, &merged)?.into_iter().map(|c| c.path).collect();
        // A new file displaces a folder of the same name, and the other way round.
        let displaced =
            written.iter().filter(|path| !edits.iter().any(|(edited, _)| edited == *path));
        conflicts.extend(displaced.cloned());
        if !conflicts.is_empty() {
            return Err(Error::Conflict(conflicts));
        }
        index.git("read-tree -m -u --no-recurse-submodules").args([&current, &merged]).run()?;
        Ok(written)
    }

    /// The three-way merge of one file, if it is clean.
    fn merge(
        &self,
        base: Option<&Entry>,
        ours: Option<&Entry>,
        theirs: Option<&Entry>,
    ) -> Result<Option<Entry>> {
        let (Some(base), Some(ours), Some(theirs)) = (base, ours, theirs) else { return Ok(None) };
        if !(base.is_file() && ours.is_file() && theirs.is_file()) {
            return Ok(None);
        }
        let folder = tempfile::tempdir()?;
        let sides = [("ours", ours), ("base", base), ("theirs", theirs)];
        for (name, entry) in sides {
            fs_err::write(folder.path().join(name), self.read(entry)?)?;
        }
        let paths = sides.map(|(name, _)| folder.path().join(name));
        let mode = if ours.mode == base.mode { &theirs.mode } else { &ours.mode };
        match self.git("merge-file -p").args(paths).bytes() {
            Ok(merged) => self.write(mode, merged).map(Some),
            Err(Error::Git { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }
}
