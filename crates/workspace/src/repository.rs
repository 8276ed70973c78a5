//! The history of a project: its own git repository, or one that we keep for it.
//!
//! Everything goes through temporary indexes, so the user's index, HEAD and files stay as they are.
//! Only `apply` and `as_user` change those.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ouroboros_core::id::{CommitId, TreeId, TreeOrCommit};
use ouroboros_core::text::decode_lossily;
use serde::{Deserialize, Serialize};

use crate::blobs::BlobReader;
use crate::git::{self, Git};
use crate::git_config::GitConfig;
use crate::index::Index;
use crate::memo::Memo;
use crate::{Error, Result, TempFolder, background, history, name};

/// This is the first version whose `merge-tree` does a whole merge.
const OLDEST_GIT: [u32; 2] = [2, 38];

#[derive(Debug, Clone)]
pub struct Repository {
    git_dir: PathBuf,
    root: PathBuf,
    /// The project's folder inside the repository: empty, or ending in `/`.
    prefix: String,
    /// The state folder, if it lies inside the repository.
    pub(crate) left_out: Option<String>,
    /// The folder that holds the objects; a linked worktree keeps them elsewhere.
    storage: PathBuf,
    /// Takes the new objects of a repository that must not be written to.
    throwaway_objects: Option<Arc<TempFolder>>,
    /// Keeps `cleanup` from removing a history of ours while it is in use.
    _history_lock: Option<Arc<File>>,
    config: Arc<OnceLock<GitConfig>>,
    trees: Memo<TreeId>,
    listings: Memo<Arc<TreeListing>>,
    blob_reader: Arc<Mutex<Option<BlobReader>>>,
}

pub type TreeListing = BTreeMap<String, TreeEntry>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TreeEntry {
    pub mode: String,
    pub object: String,
}

impl TreeEntry {
    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }

    pub fn is_link(&self) -> bool {
        self.mode == "120000"
    }

    pub fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }

    pub fn is_executable(&self) -> bool {
        self.mode == "100755"
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    pub path: String,
    pub before: Option<TreeEntry>,
    pub after: Option<TreeEntry>,
}

/// A path, and what it is to hold; nothing removes it.
pub type TreeEdit = (String, Option<TreeEntry>);

impl Repository {
    /// Uses the repository that tracks `folder`, or else the one that we keep in `history`.
    pub fn open(folder: &Path, history: Option<&Path>, state: &Path) -> Result<Self> {
        let Some(history) = history else {
            let location =
                find_tracking_repository(folder)?.ok_or_else(|| Error::Untracked(folder.into()))?;
            return Ok(Self::at(location, None, state));
        };
        let lock = history::hold(history)?.ok_or_else(|| Error::NoHistory(history.into()))?;
        Ok(Self::at(RepositoryLocation::of_history(folder, history), Some(lock), state))
    }

    /// The same, but a history that is not there yet is begun.
    pub fn open_or_begin(folder: &Path, history: Option<&Path>, state: &Path) -> Result<Self> {
        let Some(history) = history else { return Self::open(folder, None, state) };
        let lock = history::begin(history)?;
        Ok(Self::at(RepositoryLocation::of_history(folder, history), Some(lock), state))
    }

    fn at(location: RepositoryLocation, history_lock: Option<File>, state: &Path) -> Self {
        let RepositoryLocation { git_dir, storage, root, prefix } = location;
        Self {
            left_out: state.strip_prefix(&root).ok().map(|path| format!("/{}/", path.display())),
            throwaway_objects: None,
            _history_lock: history_lock.map(Arc::new),
            git_dir,
            root,
            prefix,
            storage,
            config: Arc::default(),
            trees: Memo::default(),
            listings: Memo::default(),
            blob_reader: Arc::default(),
        }
    }

    /// The same repository for looking only: the objects that we make go to a temporary folder.
    pub fn without_writing(self) -> Result<Self> {
        let throwaway_objects = Some(TempFolder::new()?.into());
        Ok(Self { throwaway_objects, blob_reader: Arc::default(), ..self })
    }

    pub(crate) fn is_written(&self) -> bool {
        self.throwaway_objects.is_none()
    }

    /// Refuses a git that would fail only at the first merge, after the work has been paid for.
    pub fn require_recent_git(&self) -> Result<()> {
        let version = self.git("version").text()?;
        let numbers = version.split([' ', '.']).filter_map(|number| number.parse::<u32>().ok());
        if numbers.take(2).lt(OLDEST_GIT) { Err(Error::OldGit(version)) } else { Ok(()) }
    }

    /// Whether a git repository tracks `folder`.
    pub fn tracks(folder: &Path) -> Result<bool> {
        Ok(find_tracking_repository(folder)?.is_some())
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// The same repository, for a project in the folder `prefix` of it.
    #[must_use]
    pub fn within(self, prefix: &str) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    pub fn storage(&self) -> &Path {
        &self.storage
    }

    pub(crate) fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    pub(crate) fn config(&self) -> Result<&GitConfig> {
        if let Some(config) = self.config.get() {
            return Ok(config);
        }
        let config = GitConfig::read(self)?;
        Ok(self.config.get_or_init(|| config))
    }

    pub fn resolve(&self, revision: &str) -> Result<CommitId> {
        let commit = format!("{revision}^{{commit}}");
        self.git("rev-parse --verify --end-of-options").args([commit]).text().map(CommitId::new)
    }

    /// Whether the repository still has `commit`, which git prunes once no ref holds it.
    pub fn has_commit(&self, commit: &CommitId) -> Result<bool> {
        let (status, _) = self.git("cat-file -e").args([commit]).status(|absent| absent == 1)?;
        Ok(status == 0)
    }

    pub fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<CommitId> {
        self.git("merge-base").args([one, other]).text().map(CommitId::new)
    }

    pub fn tree(&self, commit: &impl TreeOrCommit) -> Result<TreeId> {
        let ask = || {
            let revision = format!("{}^{{tree}}", &**commit);
            self.git("rev-parse --verify").args([revision]).text().map(TreeId::new)
        };
        self.trees.get(commit, |tree| tree.len(), ask)
    }

    pub fn nearest_tag(&self, commit: &CommitId) -> Option<String> {
        // Git fails if no tag is in reach, and that is the answer.
        self.git("describe --tags --abbrev=0").args([commit]).text().ok()
    }

    pub fn commit(
        &self,
        tree: &TreeId,
        parent: Option<&CommitId>,
        message: &str,
    ) -> Result<CommitId> {
        let parent = parent.into_iter().flat_map(|parent| ["-p", parent.as_str()]);
        let message = format!("{}\n", message.replace('\0', ""));
        let commit = self
            .git("commit-tree --no-gpg-sign")
            .args(parent)
            .args([tree])
            .input(message)
            .text()?;
        self.trees.put(&commit, tree.clone(), tree.len());
        Ok(CommitId::new(commit))
    }

    /// Makes `folder` a new repository that holds `commit` and its history, and nothing else.
    pub fn clone_at(source: &Path, commit: &CommitId, folder: &Path) -> Result<()> {
        Git::new(folder, "init --quiet --template=").run()?;
        Git::new(folder, "fetch --quiet --tags --")
            .args([source.as_os_str(), commit.as_ref()])
            .run()?;
        Git::new(folder, "checkout --quiet --detach").args([commit]).run()
    }

    /// The latest commit of a repository elsewhere.
    pub fn clone_latest(address: &str, folder: &Path) -> Result<()> {
        let clone = Git::new(folder.parent().unwrap_or(folder), "clone -q --depth 1 --");
        clone.args([address]).args([folder]).run().map_err(Error::of_remote)
    }

    pub fn files(&self, tree: &impl TreeOrCommit) -> Result<Arc<TreeListing>> {
        self.listings.get(tree, |files| files.len() * 150, || self.list(tree).map(Arc::new))
    }

    fn list(&self, tree: &str) -> Result<TreeListing> {
        let records = self.git("ls-tree -r -z --full-tree").args([tree]).records()?;
        let file = |record: &String| {
            let (about, path) = record.split_once('\t')?;
            let [mode, _, object] = about.split(' ').collect::<Vec<_>>()[..] else { return None };
            Some((path.to_owned(), entry(mode, object)?))
        };
        Ok(records.iter().filter_map(file).collect())
    }

    pub fn read(&self, entry: &TreeEntry) -> Result<Vec<u8>> {
        if entry.is_submodule() {
            return Ok(vec![]);
        }
        background::fail_if_abandoned()?;
        let mut reader = self.blob_reader.lock().unwrap_or_else(PoisonError::into_inner);
        let mut running = reader.take().map_or_else(|| BlobReader::start(self), Ok)?;
        let Ok(content) = running.read(&entry.object) else {
            // The batch does not say why it failed. A command for this one blob does.
            return self.git("cat-file blob").args([&entry.object]).bytes();
        };
        *reader = Some(running);
        Ok(content)
    }

    pub fn text(&self, entry: &TreeEntry) -> Result<String> {
        Ok(decode_lossily(&self.read(entry)?))
    }

    pub fn write(&self, mode: &str, bytes: impl Into<Vec<u8>>) -> Result<TreeEntry> {
        let object = self.git("hash-object -w --stdin").input(bytes).text()?;
        Ok(TreeEntry { mode: mode.into(), object })
    }

    /// The text files of `tree` that hold any of `words`.
    pub fn grep(&self, tree: &impl TreeOrCommit, words: &[&str]) -> Result<Vec<String>> {
        let patterns = words.iter().flat_map(|word| ["-e", word]);
        let grep = self.git("grep -I -l -z -F -i --no-color").args(patterns).args([&**tree]);
        let (_, found) = grep.status(|nothing_found| nothing_found == 1)?;
        Ok(git::records(&found).iter().filter_map(|f| Some(f.split_once(':')?.1.into())).collect())
    }

    pub fn changes(
        &self,
        from: &impl TreeOrCommit,
        to: &impl TreeOrCommit,
    ) -> Result<Vec<FileChange>> {
        let records = self.git("diff-tree -r -z --no-renames").args([&**from, &**to]).records()?;
        let change = |pair: &[String]| {
            let about: Vec<_> = pair[0].trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, old, new, _] = about[..] else { return None };
            let (before, after) = (entry(old_mode, old), entry(new_mode, new));
            Some(FileChange { path: pair[1].clone(), before, after })
        };
        Ok(records.chunks_exact(2).filter_map(change).collect())
    }

    /// One file's diff. Only its content says whether it is binary: an attribute could hide it.
    pub fn diff(
        &self,
        from: &impl TreeOrCommit,
        to: &impl TreeOrCommit,
        path: &str,
    ) -> Result<String> {
        let diff = self.git("diff-tree -r -p -U8 --text --no-renames").args([&**from, &**to, "--"]);
        let diff = diff.args([name::to_path(path)]).text()?;
        Ok(if diff.contains('\0') { format!("Binary file {path} changed") } else { diff })
    }

    /// The diff of every file, with each name in its header as it is.
    pub fn whole_diff(&self, from: &CommitId, to: &CommitId) -> Result<String> {
        self.git("diff-tree -r -p --text --no-renames --no-prefix")
            .args([from.as_str(), to.as_str(), "--"])
            .text()
    }

    /// The tree that results from applying `edits` to `tree`.
    pub fn edit(&self, tree: &impl TreeOrCommit, edits: &[TreeEdit]) -> Result<TreeId> {
        if edits.is_empty() {
            return self.tree(tree);
        }
        let folder = TempFolder::new()?;
        let index = Index::over_users_files(self, folder.path().join("index"));
        index.git("read-tree").args([&**tree]).run()?;
        index.edit(edits, tree)?;
        index.write_tree()
    }

    pub fn empty_tree(&self) -> Result<TreeId> {
        self.git("mktree").text().map(TreeId::new)
    }

    pub(crate) fn git(&self, words: &str) -> Git {
        self.git_in(&self.root, &[], words)
    }

    /// A command on this repository, with another work tree and more settings.
    pub(crate) fn git_in(&self, work_tree: &Path, settings: &[String], words: &str) -> Git {
        let mut settings = settings.to_vec();
        let throwaway = self.throwaway_objects.as_deref().map(TempFolder::path);
        // The clean filter of Git LFS stores whatever it is shown.
        settings.extend(throwaway.map(|folder| format!("lfs.storage={}/lfs", folder.display())));
        let git = Git::with_settings(work_tree, &settings, words)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", work_tree);
        match throwaway {
            Some(folder) => self.lend_objects(git).env("GIT_OBJECT_DIRECTORY", folder),
            None => git,
        }
    }

    /// Lets a command on another store of objects read this one's too.
    pub(crate) fn lend_objects(&self, git: Git) -> Git {
        self.lend_objects_and(None, git)
    }

    /// The same, with one `more` store.
    pub(crate) fn lend_objects_and(&self, more: Option<&Path>, git: Git) -> Git {
        let quoted = |store: &Path| {
            let escaped = store.to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
            format!("\"{escaped}\"")
        };
        let mut stores = vec![quoted(&self.storage.join("objects"))];
        stores.extend(self.throwaway_objects.as_deref().map(|folder| quoted(folder.path())));
        stores.extend(more.map(quoted));
        let separator = if cfg!(windows) { ";" } else { ":" };
        git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", stores.join(separator))
    }
}

/// Git writes a mode of zeros for a file that is not there.
pub(crate) fn entry(mode: &str, object: &str) -> Option<TreeEntry> {
    (mode != "000000").then(|| TreeEntry { mode: mode.into(), object: object.into() })
}

struct RepositoryLocation {
    git_dir: PathBuf,
    storage: PathBuf,
    root: PathBuf,
    prefix: String,
}

impl RepositoryLocation {
    fn of_history(folder: &Path, history: &Path) -> Self {
        let (git_dir, storage) = (history.into(), history.into());
        Self { git_dir, storage, root: folder.into(), prefix: String::new() }
    }
}

/// Where the repository that tracks `folder` is.
fn find_tracking_repository(folder: &Path) -> Result<Option<RepositoryLocation>> {
    let ask = |what: &str| Git::new(folder, "rev-parse --path-format=absolute").args([what]).text();
    let root = match ask("--show-toplevel") {
        Err(Error::Git { message, .. }) if message.contains("not a git repository") => {
            return Ok(None);
        }
        root => root?,
    };
    let prefix = ask("--show-prefix")?;
    // A repository that merely lies above, such as one of dotfiles, is not this project's.
    if !prefix.is_empty() && Git::new(folder, "ls-files -z").bytes()?.is_empty() {
        return Ok(None);
    }
    let (git_dir, storage) = (ask("--absolute-git-dir")?.into(), ask("--git-common-dir")?.into());
    Ok(Some(RepositoryLocation { git_dir, storage, root: root.into(), prefix }))
}
