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
    /// The tree without the withheld files.
    visible: String,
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
        let index = Index::new(repository, folder.path(), parent)?;
        let files = repository.files(tree)?;
        let hidden: Vec<_> = withheld.iter().map(|path| (path.clone(), None)).collect();
        index.git("read-tree").args([tree]).run()?;
        index.edit(&hidden, tree)?;
        let visible =
            if hidden.is_empty() { repository.tree(tree)? } else { index.write_tree()? };
        index.git("checkout-index --all --index").run()?;
        fs_err::create_dir_all(folder.path().join(repository.prefix()))?;

        let withheld =
            withheld.iter().map(|path| (path.clone(), files.get(path).cloned())).collect();
        let checkout = Self { folder, index, withheld, visible };
        checkout.found_repository(repository, tag)?;
        Ok(checkout)
    }

    /// Gives the folder a `.git` with one root commit. Packing the tree's objects is many times
    /// cheaper than `git add`, which would hash and store each file anew.
    fn found_repository(&self, source: &Repository, tag: Option<&str>) -> Result<()> {
        let git = self.path().join(".git");
        for folder in ["objects/pack", "refs/heads"] {
            fs_err::create_dir_all(git.join(folder))?;
        }
        let is_sha256 = self.visible.len() == 64;
        let config = if is_sha256 {
            "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
        } else {
            ""
        };
        fs_err::write(git.join("config"), config)?;
        fs_err::write(git.join("HEAD"), "ref: refs/heads/main\n")?;
        fs_err::copy(self.index.path(), git.join("index"))?;

        // Quoted, because the variable is a list.
        let lender = source
            .storage()
            .join("objects")
            .to_string_lossy()
            .replace('\\', r"\\")
            .replace('"', "\\\"");
        let lender = format!("\"{lender}\"");
        let own = |words| Git::new(self.path(), words).env("GIT_CONFIG_GLOBAL", "/dev/null");
        let borrowing = |words| own(words).env("GIT_ALTERNATE_OBJECT_DIRECTORIES", &lender);
        let commit = borrowing("commit-tree -m Start").args([&self.visible]).text()?;
        borrowing("pack-objects --quiet --revs --window=0 --compression=0 .git/objects/pack/pack")
            .input(format!("{commit}\n"))
            .run()?;
        fs_err::write(git.join("refs/heads/main"), commit)?;
        tag.map_or(Ok(()), |tag| own("tag --annotate -m Start --").args([tag]).run())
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
        self.index.edit(&self.withheld, &self.visible)?;
        self.index.write_tree()
    }

    /// How the folder differs from its tree.
    pub fn litter(&self) -> Result<Litter> {
        let records = self.index.git("ls-files -z -t --others --directory --modified").records()?;
        let tagged = |tag| {
            records.iter().filter_map(|record| record.strip_prefix(tag)).map(String::from).collect()
        };
        Ok(Litter { added: tagged("? "), modified: tagged("C ") })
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
        self.index.git("read-tree").args([&self.visible]).run()?;
        self.index.git("checkout-index --all --force --index").run()
    }

    /// Undoes what a command left behind, except for the additions to `keep`.
    pub fn reset(&self, litter: &Litter, keep: &BTreeSet<String>) -> Result<()> {
        for path in litter.added.difference(keep) {
            remove(&self.path().join(path.trim_end_matches('/')))?;
        }
        if litter.modified.is_empty() {
            return Ok(());
        }
        self.index.git("checkout-index --all --force --index").run()
    }
}

pub struct Litter {
    /// Files and whole folders that are not part of the tree, ignored ones included.
    pub added: BTreeSet<String>,
    /// Files of the tree that were changed or removed.
    pub modified: BTreeSet<String>,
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
    if fs_err::read_dir(from)?.next().is_none() {
        return Ok(());
    }
    let copied = Command::new("cp").arg("-a").arg(from.join(".")).arg(to).output()?;
    if copied.status.success() {
        return Ok(());
    }
    Err(std::io::Error::other(String::from_utf8_lossy(&copied.stderr).trim().to_owned()).into())
}
