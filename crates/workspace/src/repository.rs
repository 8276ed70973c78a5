//! The history of a project: its own git repository, or one that we keep for it.
//!
//! Everything goes through temporary indexes, so the user's index, HEAD and files stay as they are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use crate::git::Git;
use crate::memo::Memo;
use crate::{Error, Result};

/// Left out even where no `.gitignore` says so, unless git already tracks them.
const NEVER_SOURCE: [&str; 10] = [
    "node_modules",
    "__pycache__/",
    ".venv",
    "/venv/",
    "/target/",
    "*.egg-info/",
    ".coverage",
    ".DS_Store",
    ".env",
    ".env.local",
];

#[derive(Debug, Clone)]
pub struct Repository {
    git_dir: PathBuf,
    root: PathBuf,
    /// The project's folder inside the repository: empty, or ending in `/`.
    prefix: String,
    /// The state folder, if it lies inside the repository.
    left_out: Option<String>,
    /// The folder that holds the objects; a linked worktree keeps them elsewhere.
    storage: PathBuf,
    trees: Memo<String>,
    listings: Memo<Arc<Files>>,
    blobs: Memo<Vec<u8>>,
}

pub type Files = BTreeMap<String, Entry>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub mode: String,
    pub object: String,
}

impl Entry {
    pub fn is_submodule(&self) -> bool {
        self.mode == "160000"
    }

    pub fn is_file(&self) -> bool {
        self.mode.starts_with("100")
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub path: String,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

/// A path, and what it is to hold; nothing removes it.
pub type Edit = (String, Option<Entry>);

impl Repository {
    /// Uses the repository that tracks `folder`, or else the one that we keep in `history`.
    pub fn open(folder: &Path, history: Option<&Path>, state: &Path) -> Result<Self> {
        let (git_dir, root, prefix) = if let Some(history) = history {
            fs_err::create_dir_all(history)?;
            Git::new(history, "init --quiet --bare --template=").run()?;
            (history.into(), folder.into(), String::new())
        } else {
            tracking(folder)?.ok_or_else(|| Error::Untracked(folder.into()))?
        };
        let left_out = state.strip_prefix(&root).ok().map(|path| format!("/{}/", path.display()));
        let storage = Git::new(&root, "rev-parse --path-format=absolute --git-common-dir")
            .env("GIT_DIR", &git_dir)
            .text()?
            .into();
        let (trees, listings, blobs) = Default::default();
        Ok(Self { git_dir, root, prefix, left_out, storage, trees, listings, blobs })
    }

    /// Whether a git repository tracks `folder`.
    pub fn tracks(folder: &Path) -> Result<bool> {
        Ok(tracking(folder)?.is_some())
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

    /// Commits the files as they are now, uncommitted work included.
    pub fn snapshot(&self) -> Result<String> {
        let tree = self.index_of_files()?.write_tree()?;
        match self.resolve("HEAD") {
            Ok(head) if self.tree(&head)? == tree => Ok(head),
            Ok(head) => self.commit(&tree, Some(&head), "Keep the uncommitted work"),
            Err(_) => self.commit(&tree, None, "Start from the folder as it was"),
        }
    }

    pub(crate) fn index_of_files(&self) -> Result<Index> {
        let index = Index::new(self, &self.root, &std::env::temp_dir())?;
        // Starting from the user's index keeps force-added files and spares hashing the others.
        if let Ok(theirs) = fs_err::metadata(self.git_dir.join("index")) {
            fs_err::copy(self.git_dir.join("index"), index.path())?;
            // Git distrusts entries as new as the index itself, so the copy must be no newer.
            fs_err::File::open(index.path())?.file().set_modified(theirs.modified()?)?;
        }
        index.add_all(&[])?;
        Ok(index)
    }

    pub fn resolve(&self, revision: &str) -> Result<String> {
        let commit = format!("{revision}^{{commit}}");
        self.git("rev-parse --verify --end-of-options").args([commit]).text()
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Result<String> {
        self.git("merge-base").args([one, other]).text()
    }

    pub fn tree(&self, commit: &str) -> Result<String> {
        self.trees.get(commit, String::len, || {
            self.git("rev-parse --verify").args([format!("{commit}^{{tree}}")]).text()
        })
    }

    pub fn nearest_tag(&self, commit: &str) -> Option<String> {
        self.git("describe --tags --abbrev=0").args([commit]).text().ok()
    }

    pub fn commit(&self, tree: &str, parent: Option<&str>, message: &str) -> Result<String> {
        let parent = parent.into_iter().flat_map(|parent| ["-p", parent]);
        let message = format!("{}\n", message.replace('\0', ""));
        let commit = self
            .git("commit-tree --no-gpg-sign")
            .args(parent)
            .args([tree])
            .input(message)
            .text()?;
        self.trees.put(&commit, tree.into(), tree.len());
        Ok(commit)
    }

    pub fn set_ref(&self, name: &str, commit: &str) -> Result<()> {
        self.git("update-ref").args([name, commit]).run()
    }

    pub fn has_refs(&self, prefix: &str) -> bool {
        self.git("for-each-ref --count=1")
            .args([prefix])
            .text()
            .is_ok_and(|found| !found.is_empty())
    }

    pub fn delete_refs(&self, prefix: &str) -> Result<()> {
        let deletions =
            self.git("for-each-ref").args(["--format=delete %(refname)", prefix]).bytes()?;
        self.git("update-ref --stdin").input(deletions).run()
    }

    pub fn is_checked_out(&self, branch: &str) -> Result<bool> {
        let worktrees = self.git("worktree list --porcelain").text()?;
        Ok(worktrees.lines().any(|line| line.strip_prefix("branch refs/heads/") == Some(branch)))
    }

    /// Makes `folder` a new repository that holds `commit` and its history, and nothing else.
    pub fn clone_at(source: &Path, commit: &str, folder: &Path) -> Result<()> {
        Git::new(folder, "init --quiet --template=").run()?;
        Git::new(folder, "fetch --quiet --tags --")
            .args([source.as_os_str(), commit.as_ref()])
            .run()?;
        Git::new(folder, "checkout --quiet --detach").args([commit]).run()
    }

    /// The latest commit of a repository elsewhere.
    pub fn clone_latest(address: &str, folder: &Path) -> Result<()> {
        let clone = Git::new(folder.parent().unwrap_or(folder), "clone -q --depth 1 --");
        clone.args([address]).args([folder]).run().map(drop)
    }

    pub fn files(&self, tree: &str) -> Result<Arc<Files>> {
        self.listings.get(tree, |files| files.len() * 150, || self.list(tree).map(Arc::new))
    }

    fn list(&self, tree: &str) -> Result<Files> {
        let records = self.git("ls-tree -r -z --full-tree").args([tree]).records()?;
        let file = |record: &String| {
            let (about, path) = record.split_once('\t')?;
            let [mode, _, object] = about.split(' ').collect::<Vec<_>>()[..] else { return None };
            Some((path.to_owned(), entry(mode, object)?))
        };
        Ok(records.iter().filter_map(file).collect())
    }

    pub fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        if entry.is_submodule() {
            return Ok(vec![]);
        }
        self.blobs.get(&entry.object, Vec::len, || {
            self.git("cat-file blob").args([&entry.object]).bytes()
        })
    }

    pub fn text(&self, entry: &Entry) -> Result<String> {
        let text = String::from_utf8_lossy(&self.read(entry)?).into_owned();
        Ok(text.strip_prefix('\u{feff}').unwrap_or(&text).to_owned())
    }

    pub fn write(&self, mode: &str, bytes: impl Into<Vec<u8>>) -> Result<Entry> {
        let object = self.git("hash-object -w --stdin").input(bytes).text()?;
        Ok(Entry { mode: mode.into(), object })
    }

    /// The text files of `tree` that hold any of `words`.
    pub fn grep(&self, tree: &str, words: &[&str]) -> Result<Vec<String>> {
        let patterns = words.iter().flat_map(|word| ["-e", word]);
        match self.git("grep -I -l -z -F -i --no-color").args(patterns).args([tree]).records() {
            Ok(found) => {
                Ok(found.iter().filter_map(|f| Some(f.split_once(':')?.1.into())).collect())
            }
            Err(Error::Git { message, .. }) if message.is_empty() => Ok(vec![]),
            Err(error) => Err(error),
        }
    }

    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let records = self.git("diff-tree -r -z --no-renames").args([from, to]).records()?;
        let change = |pair: &[String]| {
            let about: Vec<_> = pair[0].trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, old, new, _] = about[..] else { return None };
            let (before, after) = (entry(old_mode, old), entry(new_mode, new));
            Some(Change { path: pair[1].clone(), before, after })
        };
        Ok(records.chunks_exact(2).filter_map(change).collect())
    }

    /// One file's diff. Only its content says whether it is binary: an attribute could hide it.
    pub fn diff(&self, from: &str, to: &str, path: &str) -> Result<String> {
        let diff = self.git("diff-tree -r -p -U8 --text --no-renames").args([from, to, "--", path]);
        let diff = diff.text()?;
        Ok(if diff.contains('\0') { format!("Binary file {path} changed") } else { diff })
    }

    /// The diff of every file, with each name in its header as it is.
    pub fn whole_diff(&self, from: &str, to: &str) -> Result<String> {
        self.git("diff-tree -r -p --text --no-renames --no-prefix").args([from, to, "--"]).text()
    }

    /// The tree that results from applying `edits` to `tree`.
    pub fn edit(&self, tree: &str, edits: &[Edit]) -> Result<String> {
        if edits.is_empty() {
            return self.tree(tree);
        }
        let index = Index::new(self, &self.root, &std::env::temp_dir())?;
        index.git("read-tree").args([tree]).run()?;
        index.edit(edits, tree)?;
        index.write_tree()
    }

    pub fn empty_tree(&self) -> Result<String> {
        self.git("mktree").text()
    }

    pub(crate) fn git(&self, words: &str) -> Git {
        Git::new(&self.root, words).env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", &self.root)
    }
}

fn entry(mode: &str, object: &str) -> Option<Entry> {
    (mode != "000000").then(|| Entry { mode: mode.into(), object: object.into() })
}

/// The git folder, root and prefix of the repository that tracks `folder`.
fn tracking(folder: &Path) -> Result<Option<(PathBuf, PathBuf, String)>> {
    let ask = |what: &str| Git::new(folder, "rev-parse").args([what]).text();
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
    Ok(Some((ask("--absolute-git-dir")?.into(), root.into(), prefix)))
}

/// A private index of the repository, over some folder.
pub(crate) struct Index {
    repository: Repository,
    work_tree: PathBuf,
    holder: TempDir,
}

impl Index {
    pub(crate) fn new(repository: &Repository, work_tree: &Path, parent: &Path) -> Result<Self> {
        let holder = tempfile::Builder::new().prefix("ouroboros-").tempdir_in(parent)?;
        Ok(Self { repository: repository.clone(), work_tree: work_tree.into(), holder })
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.holder.path().join("index")
    }

    pub(crate) fn git(&self, words: &str) -> Git {
        Git::new(&self.work_tree, words)
            .env("GIT_DIR", &self.repository.git_dir)
            .env("GIT_WORK_TREE", &self.work_tree)
            .env("GIT_INDEX_FILE", self.path())
    }

    /// Takes in every file that is not ignored. Returns the nested repositories, which it cannot.
    pub(crate) fn add_all(&self, left_out: &[String]) -> Result<Vec<String>> {
        self.git("add --update").run()?;
        let patterns = NEVER_SOURCE.iter().map(|pattern| match pattern.strip_prefix('/') {
            Some(anchored) => format!("/{}{anchored}", self.repository.prefix),
            None => (*pattern).to_owned(),
        });
        let patterns = patterns.chain(self.repository.left_out.clone()).chain(left_out.to_vec());
        let untracked = self.git("ls-files -z --others --exclude-standard");
        let untracked = untracked.args(patterns.map(|p| format!("--exclude={p}"))).bytes()?;
        let (nested, files): (Vec<_>, Vec<_>) =
            untracked.split_inclusive(|byte| *byte == 0).partition(|path| path.ends_with(b"/\0"));
        if !files.is_empty() {
            self.git("update-index --add --remove --replace -z --stdin")
                .input(files.concat())
                .run()?;
        }
        Ok(nested
            .iter()
            .map(|path| String::from_utf8_lossy(&path[..path.len() - 1]).into())
            .collect())
    }

    /// `sample` is any object's id, for its length.
    pub(crate) fn edit(&self, edits: &[Edit], sample: &str) -> Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        let nothing = Entry { mode: "0".into(), object: "0".repeat(sample.len()) };
        let line = |(path, entry): &Edit| {
            let Entry { mode, object } = entry.as_ref().unwrap_or(&nothing);
            format!("{mode} {object}\t{path}\0")
        };
        // Removals first: a file may take the place of a folder.
        let (removed, set): (Vec<_>, Vec<_>) = edits.iter().partition(|(_, entry)| entry.is_none());
        self.git("update-index -z --index-info")
            .input(removed.into_iter().chain(set).map(line).collect::<String>())
            .run()
    }

    pub(crate) fn write_tree(&self) -> Result<String> {
        self.git("write-tree").text()
    }
}
