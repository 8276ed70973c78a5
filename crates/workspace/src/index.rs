//! A private index of a repository, over the user's files or over another folder.

use std::path::{Path, PathBuf};

use ouroboros_core::id::TreeId;

use crate::git::Git;
use crate::git_config::USERS_ROOT;
use crate::repository::{TreeEdit, TreeEntry};
use crate::{Repository, Result, name};

/// Left out even where no `.gitignore` says so, unless git already tracks them. A test of
/// `ouroboros_toolchains` holds this against the generated folders of every language.
pub const NEVER_SOURCE: [&str; 12] = [
    "node_modules",
    "__pycache__/",
    ".venv",
    "/venv/",
    "/target/",
    ".cmake-build/",
    ".gradle/",
    "*.egg-info/",
    ".coverage",
    ".DS_Store",
    ".env",
    ".env.local",
];

/// With this setting, a file that LFS cannot fetch is checked out as its pointer.
pub(crate) const KEEP_LFS_POINTERS: &str = "lfs.skipDownloadErrors=true";

/// If git refuses more files than this, it is not the files that are at fault.
const MOST_REFUSED: usize = 1_000;

#[derive(Clone)]
pub(crate) struct Index {
    pub(crate) repository: Repository,
    pub(crate) work_tree: PathBuf,
    pub(crate) file: PathBuf,
    settings: Vec<String>,
}

/// What [`Index::add_all`] could not take in.
pub(crate) struct NotAdded {
    /// Folders that are repositories of their own.
    pub(crate) repositories: Vec<String>,
    /// Files that git refuses: one that may not be read, a pipe, or one that its filter fails on.
    pub(crate) unreadable: Vec<String>,
}

impl Index {
    pub(crate) fn over_users_files(repository: &Repository, file: PathBuf) -> Self {
        let work_tree = repository.root().into();
        Self { repository: repository.clone(), work_tree, file, settings: vec![] }
    }

    /// Files are written to that folder, and read from it, just as they would be in the user's.
    pub(crate) fn over(repository: &Repository, work_tree: PathBuf, file: PathBuf) -> Result<Self> {
        let settings = repository.config()?.filters_at_users_root();
        Ok(Self { repository: repository.clone(), work_tree, file, settings })
    }

    /// An index of `tree` over a new, empty `folder`.
    pub(crate) fn staged(repository: &Repository, folder: &Path, tree: &str) -> Result<Self> {
        fs_err::create_dir_all(folder)?;
        let index = Self::over(repository, folder.into(), folder.with_extension("index"))?;
        index.git("read-tree").args([tree]).run()?;
        Ok(index)
    }

    /// Writes these files into the folder, through the user's filters.
    pub(crate) fn check_out(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        self.git("checkout-index -z --stdin").names(names).run()
    }

    pub(crate) fn with_settings(mut self, settings: &[&str]) -> Self {
        self.settings.extend(settings.iter().map(ToString::to_string));
        self
    }

    pub(crate) fn git(&self, words: &str) -> Git {
        self.repository
            .git_in(&self.work_tree, &self.settings, words)
            .env("GIT_INDEX_FILE", &self.file)
            .env(USERS_ROOT, self.repository.root())
    }

    /// Where a file of the index is on disk.
    pub(crate) fn path_of(&self, name: &str) -> PathBuf {
        self.work_tree.join(name::to_path(name))
    }

    /// Runs `git update-index` with these flags on some files.
    pub(crate) fn update(&self, flags: &str, names: &[impl AsRef<str>]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        self.git(&format!("update-index {flags} -z --stdin")).names(names).run()
    }

    /// Takes in every file that is neither ignored nor matched by a pattern of `left_out`.
    pub(crate) fn add_all(&self, left_out: &[String]) -> Result<NotAdded> {
        let mut unreadable = self.add_tracked()?;
        let patterns = NEVER_SOURCE.iter().map(|pattern| match pattern.strip_prefix('/') {
            Some(anchored) => format!("/{}{anchored}", self.repository.prefix()),
            None => (*pattern).to_owned(),
        });
        let patterns = patterns.chain(self.repository.left_out.clone()).chain(left_out.to_vec());
        let untracked = self.git("ls-files -z --others --exclude-standard");
        let untracked = untracked.args(patterns.map(|p| format!("--exclude={p}"))).records()?;
        let (folders, files): (Vec<_>, Vec<_>) =
            untracked.into_iter().partition(|n| n.ends_with('/'));
        self.add_each(&files, &mut unreadable)?;
        let repositories =
            folders.iter().map(|folder| folder.trim_end_matches('/').into()).collect();
        Ok(NotAdded { repositories, unreadable })
    }

    /// Returns the files that git refused, which stay as the index had them.
    fn add_tracked(&self) -> Result<Vec<String>> {
        // `--ignore-errors` would pass over a full disk too, and leave a stale file in silence.
        let Err(error) = self.git("add --update").run() else { return Ok(vec![]) };
        let changed = self.git("diff-files -z --name-only --diff-filter=MT").records()?;
        let mut refused = Vec::new();
        self.add_each(&changed, &mut refused)?;
        if refused.is_empty() {
            return Err(error);
        }
        self.update("--assume-unchanged", &refused)?;
        self.git("add --update").run()?;
        self.update("--no-assume-unchanged", &refused)?;
        Ok(refused)
    }

    /// Git stops at the first file that it refuses, so a batch that fails is halved until each is
    /// found.
    fn add_each(&self, names: &[String], refused: &mut Vec<String>) -> Result<()> {
        match (self.update("--add --remove --replace", names), names) {
            (Ok(()), _) => {}
            (Err(error), _) if !error.may_be_about_one_file() || refused.len() >= MOST_REFUSED => {
                return Err(error);
            }
            (Err(_), [name]) => refused.push(name.clone()),
            (Err(_), _) => {
                let (first, second) = names.split_at(names.len() / 2);
                self.add_each(first, refused)?;
                self.add_each(second, refused)?;
            }
        }
        Ok(())
    }

    /// Sets or removes files. `sample` is the id of any object, and shows how long an id is here.
    pub(crate) fn edit(&self, edits: &[TreeEdit], sample: &str) -> Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        self.git("update-index -z --index-info").names(index_info(edits, sample)).run()
    }

    pub(crate) fn write_tree(&self) -> Result<TreeId> {
        // Without the flag, a partial clone would fetch each file only to see that it exists.
        self.git("write-tree --missing-ok").text().map(TreeId::new)
    }
}

/// The lines with which `git update-index --index-info` makes these edits.
pub(crate) fn index_info(edits: &[TreeEdit], sample: &str) -> Vec<String> {
    let nothing = TreeEntry { mode: "0".into(), object: "0".repeat(sample.len()) };
    let line = |(path, entry): &TreeEdit| {
        let TreeEntry { mode, object } = entry.as_ref().unwrap_or(&nothing);
        format!("{mode} {object}\t{path}")
    };
    // Removals first: a file may take the place of a folder.
    let (removed, set): (Vec<_>, Vec<_>) = edits.iter().partition(|(_, entry)| entry.is_none());
    removed.into_iter().chain(set).map(line).collect()
}
