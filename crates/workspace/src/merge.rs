//! Three-way merges: of two lines of work, and of finished work into the user's files.

use crate::repository::{Change, Entry, Repository};
use crate::{Error, Result};

pub struct Merged {
    /// A text file in conflict holds both sides between markers; any other keeps our side.
    pub tree: String,
    pub conflicts: Vec<String>,
}

impl Repository {
    /// Adds to `ours` what changed from `base` to `theirs`.
    pub fn merge(&self, base: &str, ours: &str, theirs: &str) -> Result<Merged> {
        let meanwhile = self.changes(base, ours)?;
        let (mut edits, mut conflicts) = (Vec::new(), Vec::new());
        for Change { path, before, after } in self.changes(base, theirs)? {
            let inside = |outer: &str, inner: &str| {
                inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'))
            };
            // A new file would displace a folder of the same name, and the other way round.
            let displaces = |ours: &Change| {
                ours.after.is_some() && (inside(&ours.path, &path) || inside(&path, &ours.path))
            };
            match meanwhile.iter().find(|ours| ours.path == path) {
                Some(ours) if ours.after == after => {}
                Some(ours) => {
                    let (merged, clean) =
                        self.merge_file(before.as_ref(), ours.after.as_ref(), after.as_ref())?;
                    conflicts.extend((!clean).then(|| path.clone()));
                    edits.push((path, merged));
                }
                None => match meanwhile.iter().find(|ours| after.is_some() && displaces(ours)) {
                    Some(ours) => conflicts.push(ours.path.clone()),
                    None => edits.push((path, after)),
                },
            }
        }
        Ok(Merged { tree: self.edit(ours, &edits)?, conflicts })
    }

    /// Brings what changed from `base` to `candidate` into the files: all of it, or none.
    /// Returns the files that it wrote.
    pub fn apply(&self, base: &str, candidate: &str) -> Result<Vec<String>> {
        let index = self.index_of_files()?;
        let current = index.write_tree()?;
        let Merged { tree, mut conflicts } = self.merge(base, &current, candidate)?;
        let changes = self.changes(&current, &tree)?;
        // An ignored file is in no snapshot, and git would overwrite it without a word.
        let on_disk = |path: &str| {
            self.root().join(path).symlink_metadata().is_ok_and(|about| !about.is_dir())
        };
        let in_the_way =
            changes.iter().filter(|change| change.before.is_none() && on_disk(&change.path));
        conflicts.extend(in_the_way.map(|change| change.path.clone()));
        if !conflicts.is_empty() {
            return Err(Error::Conflict(conflicts));
        }
        index.git("read-tree -m -u --no-recurse-submodules").args([&current, &tree]).run()?;
        Ok(changes.into_iter().map(|change| change.path).collect())
    }

    /// The merged file, and whether the merge was clean.
    fn merge_file(
        &self,
        base: Option<&Entry>,
        ours: Option<&Entry>,
        theirs: Option<&Entry>,
    ) -> Result<(Option<Entry>, bool)> {
        let both = ours.zip(theirs).filter(|(ours, theirs)| ours.is_file() && theirs.is_file());
        let Some((ours, theirs)) = both else { return Ok((ours.cloned(), false)) };
        let folder = tempfile::tempdir()?;
        let sides = [("ours", Some(ours)), ("base", base), ("theirs", Some(theirs))];
        for (name, entry) in sides {
            let content = entry.map(|entry| self.read(entry)).transpose()?;
            fs_err::write(folder.path().join(name), content.unwrap_or_default())?;
        }
        let merge = self.git("merge-file -p -L merged -L before -L yours");
        let output = merge.args(sides.map(|(name, _)| folder.path().join(name))).output()?;
        let mode =
            if base.is_some_and(|base| base.mode == ours.mode) { &theirs.mode } else { &ours.mode };
        // The status counts the conflicts, up to 127. Above that the file is not text.
        match output.status.code() {
            Some(conflicts @ 0..128) => {
                Ok((Some(self.write(mode, output.stdout)?), conflicts == 0))
            }
            _ => Ok((Some(ours.clone()), false)),
        }
    }
}
