//! Where trees are read and made.

use ouroboros_core::id::{CommitId, TreeId};
use ouroboros_toolchains::ProjectFiles;
use ouroboros_workspace::{FileChange, Repository, Result, TreeEdit, TreeEntry, TreeFiles};

/// The part of git that the verifier needs. Its tests use a store in memory.
///
/// Paths are from the repository's root, except in [`Self::project_files`].
pub trait TreeStore: Clone + Send + 'static {
    /// The project's folder in the repository: empty, or ending in `/`.
    fn project_folder(&self) -> &str;

    fn tree_of(&self, commit: &CommitId) -> Result<TreeId>;

    fn project_files(&self, tree: &TreeId) -> Result<impl ProjectFiles>;

    fn changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<FileChange>>;

    fn diff(&self, from: &TreeId, to: &TreeId, path: &str) -> Result<String>;

    fn read_file(&self, entry: &TreeEntry) -> Result<String>;

    fn write_file(&self, text: &str) -> Result<TreeEntry>;

    /// What `tree` has at `path`, if anything.
    fn entry(&self, tree: &TreeId, path: &str) -> Result<Option<TreeEntry>>;

    /// The tree that results from making `edits` to `tree`, in their order.
    fn edit(&self, tree: &TreeId, edits: &[TreeEdit]) -> Result<TreeId>;
}

/// The trees of a run's repository.
#[derive(Debug, Clone)]
pub struct GitTrees {
    pub repository: Repository,
    /// Files that no checkout holds, because they are Seeds. So they are no part of the project.
    pub withheld: Vec<String>,
}

impl TreeStore for GitTrees {
    fn project_folder(&self) -> &str {
        self.repository.prefix()
    }

    fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        self.repository.tree(commit)
    }

    fn project_files(&self, tree: &TreeId) -> Result<impl ProjectFiles> {
        Ok(TreeFiles::open(&self.repository, tree)?.without(&self.withheld))
    }

    fn changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<FileChange>> {
        self.repository.changes(from, to)
    }

    fn diff(&self, from: &TreeId, to: &TreeId, path: &str) -> Result<String> {
        self.repository.diff(from, to, path)
    }

    fn read_file(&self, entry: &TreeEntry) -> Result<String> {
        self.repository.text(entry)
    }

    fn write_file(&self, text: &str) -> Result<TreeEntry> {
        self.repository.write("100644", text)
    }

    fn entry(&self, tree: &TreeId, path: &str) -> Result<Option<TreeEntry>> {
        Ok(self.repository.files(tree)?.get(path).cloned())
    }

    fn edit(&self, tree: &TreeId, edits: &[TreeEdit]) -> Result<TreeId> {
        self.repository.edit(tree, edits)
    }
}
