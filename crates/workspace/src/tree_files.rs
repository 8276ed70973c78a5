//! The files of one commit, by their paths from the project's folder.

use std::sync::Arc;

use ouroboros_core::id::{TreeId, TreeOrCommit};

use crate::blobs::{self, BlobReader};
use crate::{Repository, Result, TreeEntry, TreeListing, in_background};

pub struct TreeFiles<'a> {
    pub repository: &'a Repository,
    pub id: TreeId,
    all: Arc<TreeListing>,
    withheld: &'a [String],
}

impl<'a> TreeFiles<'a> {
    pub fn open(repository: &'a Repository, tree: &impl TreeOrCommit) -> Result<Self> {
        let id = repository.tree(tree)?;
        Ok(Self { repository, all: repository.files(&id)?, id, withheld: &[] })
    }

    #[must_use]
    pub fn without(self, withheld: &'a [String]) -> Self {
        Self { withheld, ..self }
    }

    /// For a look at many files, during which signals and pipes must still be served.
    pub async fn in_background<T: Send + 'static>(
        &self,
        look: impl FnOnce(&TreeFiles<'_>) -> T + Send + 'static,
    ) -> T {
        let (repository, withheld) = (self.repository.clone(), self.withheld.to_vec());
        let (id, all) = (self.id.clone(), self.all.clone());
        in_background(move || {
            look(&TreeFiles { repository: &repository, id, all, withheld: &withheld })
        })
        .await
    }

    /// By their paths from the repository's root, starting at `from`.
    pub fn files(&self, from: &str) -> impl Iterator<Item = (&String, &TreeEntry)> + use<'_> {
        self.all.range(from.to_owned()..).filter(|(path, _)| !self.withheld.contains(path))
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let prefix = self.repository.prefix();
        self.files(prefix).map_while(move |(path, _)| path.strip_prefix(prefix))
    }

    /// By their paths from the repository's root.
    pub fn submodules(&self) -> Vec<String> {
        let submodules = self.files("").filter(|(_, entry)| entry.is_submodule());
        submodules.map(|(path, _)| path.clone()).collect()
    }

    pub fn entry(&self, path: &str) -> Option<&TreeEntry> {
        let path = format!("{}{}", self.repository.prefix(), path.trim_start_matches("./"));
        self.all.get(&path).filter(|_| !self.withheld.contains(&path))
    }

    pub fn has(&self, path: &str) -> bool {
        self.entry(path).is_some()
    }

    pub fn has_any(&self, paths: &[&str]) -> bool {
        paths.iter().any(|path| self.has(path))
    }

    /// A file's text; an absent file is empty.
    pub fn text(&self, path: &str) -> Result<String> {
        let text = self.entry(path).map(|entry| self.repository.text(entry)).transpose()?;
        Ok(text.unwrap_or_default())
    }

    /// Those of `paths` that are plain files, each with its size in bytes. None of them is read.
    pub fn sizes<'p>(&self, paths: &[&'p str]) -> Result<Vec<(&'p str, usize)>> {
        let (paths, objects) = self.plain_files(paths);
        let sizes = blobs::sizes(self.repository, &objects)?;
        Ok(paths.into_iter().zip(sizes).filter_map(|(path, size)| Some((path, size?))).collect())
    }

    /// Gives `visit` those of `paths` that are plain files, in order, each with its content. For
    /// thousands of files this is much faster than [`Self::text`].
    pub fn read_each(&self, paths: &[&str], mut visit: impl FnMut(&str, Vec<u8>)) -> Result<()> {
        let (paths, objects) = self.plain_files(paths);
        let reader = BlobReader::start(self.repository)?;
        Ok(reader.read_each(&objects, |position, content| visit(paths[position], content))?)
    }

    /// Those of `paths` that are neither absent, links nor submodules, and their objects.
    fn plain_files<'p>(&self, paths: &[&'p str]) -> (Vec<&'p str>, Vec<&str>) {
        let entries = paths.iter().filter_map(|path| Some((*path, self.entry(path)?)));
        let files = entries.filter(|(_, entry)| entry.is_file());
        files.map(|(path, entry)| (path, entry.object.as_str())).unzip()
    }
}
