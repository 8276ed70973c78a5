//! Three-way merges of trees, which follow renames and touch no file.

use std::collections::BTreeSet;

use ouroboros_core::id::{CommitId, TreeId, TreeOrCommit};

use crate::{Error, Repository, Result, TreeListing, git};

/// What the conflict markers call the two sides. Git adds `-0-g` and a commit's id to each.
const OURS: &str = "merged";
const THEIRS: &str = "yours";

pub struct Merged {
    /// A text file in conflict holds both sides between markers. A file that a folder has displaced
    /// is there under its name, a `~` and the name of its side.
    pub tree: TreeId,
    pub conflicts: Vec<String>,
}

impl Merged {
    /// The conflicts, by the names that the files had before the merge.
    pub fn conflicting_names(&self) -> Vec<String> {
        let names = self.conflicts.iter().map(|path| displaced_from(path).unwrap_or(path));
        names.map(String::from).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// What becomes of a file that one side adds to a folder which the other has renamed.
#[derive(Clone, Copy)]
pub(crate) enum NewFiles {
    FollowTheirFolder,
    Stay,
}

impl Repository {
    /// Adds to `ours` what changed from `base` to `theirs`.
    pub fn merge(
        &self,
        base: &impl TreeOrCommit,
        ours: &impl TreeOrCommit,
        theirs: &impl TreeOrCommit,
    ) -> Result<Merged> {
        self.merge_with(base, ours, theirs, NewFiles::FollowTheirFolder)
    }

    pub(crate) fn merge_with(
        &self,
        base: &impl TreeOrCommit,
        ours: &impl TreeOrCommit,
        theirs: &impl TreeOrCommit,
        new_files: NewFiles,
    ) -> Result<Merged> {
        let (base, ours, theirs) = (self.tree(base)?, self.tree(ours)?, self.tree(theirs)?);
        if base == ours || base == theirs || ours == theirs {
            return Ok(Merged {
                tree: if base == ours { theirs } else { ours },
                conflicts: vec![],
            });
        }
        // Before 2.40 git takes no base but the one that it finds, so the sides get a history.
        let fork = self.commit(&base, None, "Base")?;
        // Git labels a side with the words that named it, and reads this form as the commit alone.
        let side = |label, tree| {
            Result::Ok(format!("{label}-0-g{}", self.commit(tree, Some(&fork), label)?))
        };
        let settings = [
            "merge.renames=true".into(),
            "merge.conflictStyle=merge".into(),
            format!("merge.directoryRenames={}", matches!(new_files, NewFiles::FollowTheirFolder)),
        ];
        let (status, output) = self
            .git_in(self.root(), &settings, "merge-tree --write-tree -z --name-only --no-messages")
            .args([side(OURS, &ours)?, side(THEIRS, &theirs)?])
            .status(|has_conflicts| has_conflicts == 1)?;
        let mut records = git::records(&output).into_iter();
        let Some(tree) = records.next().map(TreeId::new) else {
            let message = "it printed no tree".into();
            return Err(Error::Git { command: "merge-tree".into(), message });
        };
        let conflicts: Vec<_> = records.collect();
        // No file is in conflict when git cannot tell where a folder has gone, as it was split.
        if status == 1 && conflicts.is_empty() && matches!(new_files, NewFiles::FollowTheirFolder) {
            return self.merge_with(&base, &ours, &theirs, NewFiles::Stay);
        }
        Ok(Merged { tree, conflicts })
    }

    /// Which of a merge's `conflicts` are still open in `resolved`.
    ///
    /// One is open while something is left that the merge itself made, and that neither of its
    /// `sides` has: a line that marks a side, or a file under the name of a side. So a file that
    /// always had such a line, as a manual of git does, is resolved like any other.
    pub fn open_conflicts(
        &self,
        merged: &Merged,
        sides: [&CommitId; 2],
        resolved: &TreeId,
    ) -> Result<Vec<String>> {
        let markers = |files: &TreeListing, path: &str| -> Result<BTreeSet<String>> {
            let text = files.get(path).map(|entry| self.text(entry)).transpose()?;
            let lines = text.iter().flat_map(|text| text.lines());
            let marking = lines.filter(|l| l.starts_with("<<<<<<<") || l.starts_with(">>>>>>>"));
            Ok(marking.map(String::from).collect())
        };
        let (ours, theirs) = (self.files(sides[0])?, self.files(sides[1])?);
        let (marked, resolved) = (self.files(&merged.tree)?, self.files(resolved)?);
        let mut open = Vec::new();
        for path in &merged.conflicts {
            let had = &markers(&ours, path)? | &markers(&theirs, path)?;
            let made = &markers(&marked, path)? - &had;
            let is_displaced = displaced_from(path).is_some() && resolved.contains_key(path);
            if is_displaced || !made.is_disjoint(&markers(&resolved, path)?) {
                open.push(path.clone());
            }
        }
        Ok(open)
    }
}

/// The name that a file had, if a merge has moved it out of the way of another kind of file.
fn displaced_from(path: &str) -> Option<&str> {
    let (name, side) = path.rsplit_once('~')?;
    matches!(side.split_once("-0-g")?.0, OURS | THEIRS).then_some(name)
}
