//! A tree laid out as a repository of its own, with no way back to the project's history.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::Result;
use crate::git::Git;
use crate::repository::{Edit, Index, Repository};

pub struct Checkout {
    folder: TempDir,
    /// Kept outside the folder: nothing in the checkout's own `.git` is trusted after its creation.
    index: Index,
    withheld: Vec<Edit>,
}

impl Checkout {
    /// Lays out `tree` in a new folder under `parent`, without the `withheld` files.
    pub fn create(
        repository: &Repository,
        tree: &str,
        withheld: &[String],
        tag: Option<&str>,
        parent: &Path,
    ) -> Result<Self> {
        fs_err::create_dir_all(parent)?;
        let folder = tempfile::Builder::new().prefix("checkout-").tempdir_in(parent)?;
        let index = Index::new(repository, folder.path())?;
        index.git("read-tree").args([tree]).run()?;
        index.edit(&withheld.iter().map(|path| (path.clone(), None)).collect::<Vec<_>>())?;
        index.git("checkout-index --all --index").run()?;
        fs_err::create_dir_all(folder.path().join(repository.prefix()))?;

        let own = |words| Git::new(folder.path(), words).env("GIT_CONFIG_GLOBAL", "/dev/null");
        own("init --quiet --template= --initial-branch=main").run()?;
        own("add --all --force").run()?;
        own("-c maintenance.auto=false commit --quiet --allow-empty --no-gpg-sign -m Start")
            .run()?;
        if let Some(tag) = tag {
            own("tag --annotate -m Start --").args([tag]).run()?;
        }

        let files = repository.files(tree)?;
        let withheld =
            withheld.iter().map(|path| (path.clone(), files.get(path).cloned())).collect();
        Ok(Self { folder, index, withheld })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The tree that the folder holds now, with the withheld files back as they were.
    pub fn capture(self, left_out: &[String]) -> Result<String> {
        let left_out: Vec<_> = left_out.iter().map(|path| format!("/{path}")).collect();
        // Project generators run `git init`, and git would then skip everything they made.
        let nested = self.index.add_all(&left_out)?;
        for folder in &nested {
            remove(&self.path().join(folder).join(".git"))?;
        }
        if !nested.is_empty() {
            self.index.add_all(&left_out)?;
        }
        self.index.edit(&self.withheld)?;
        self.index.write_tree()
    }

    /// Files and whole folders that are not part of the tree, ignored ones included.
    pub fn additions(&self) -> Result<BTreeSet<String>> {
        Ok(self.index.git("ls-files -z --others --directory").records()?.into_iter().collect())
    }

    /// Each added file, outside the folders that match `skipped`.
    pub fn added_files(&self, skipped: &[&str]) -> Result<Vec<PathBuf>> {
        let skipped = skipped.iter().map(|pattern| format!("--exclude={pattern}"));
        let files = self.index.git("ls-files -z --others").args(skipped).records()?;
        Ok(files.iter().map(|path| self.path().join(path)).collect())
    }

    /// Gives every file of the tree the present time.
    pub fn touch(&self) -> Result<()> {
        // Without their recorded times, all files count as modified, and are written again.
        self.index.git("read-tree").args([self.index.write_tree()?]).run()?;
        self.index.git("checkout-index --all --force --index").run()
    }

    /// Undoes what a command left behind, except for the additions to `keep`.
    pub fn reset(&self, keep: &BTreeSet<String>) -> Result<()> {
        for path in self.additions()?.difference(keep) {
            remove(&self.path().join(path.trim_end_matches('/')))?;
        }
        self.index.git("checkout-index --all --force --index").run()
    }
}

/// Removes a file or a folder, if it is there.
pub fn remove(path: &Path) -> std::io::Result<()> {
    match path.symlink_metadata() {
        Ok(about) if about.is_dir() => fs_err::remove_dir_all(path).or_else(|_| {
            // Tests of permissions leave folders that cannot be entered.
            Command::new("chmod").args(["-R", "u+rwX"]).arg(path).output()?;
            fs_err::remove_dir_all(path)
        }),
        Ok(_) => fs_err::remove_file(path),
        // A name that is not UTF-8 does not come back from git as it is on disk.
        Err(_) => Ok(()),
    }
}

/// Copies the contents of a folder, keeping links and times, which build tools go by.
pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    fs_err::create_dir_all(to)?;
    let copied = Command::new("cp").arg("-a").arg(from.join(".")).arg(to).output()?;
    if copied.status.success() {
        return Ok(());
    }
    Err(std::io::Error::other(String::from_utf8_lossy(&copied.stderr).trim().to_owned()).into())
}
