//! The files of one commit, by their paths from the project's folder.

use std::sync::Arc;

use ouroboros_workspace::{Entry, Files, Repository, in_background};

use crate::Result;

pub struct Tree<'a> {
    pub(crate) repository: &'a Repository,
    pub(crate) id: String,
    all: Arc<Files>,
    withheld: &'a [String],
}

impl<'a> Tree<'a> {
    pub fn open(repository: &'a Repository, id: &str) -> Result<Self> {
        Ok(Self { repository, id: id.into(), all: repository.files(id)?, withheld: &[] })
    }

    #[must_use]
    pub fn without(self, withheld: &'a [String]) -> Self {
        Self { withheld, ..self }
    }

    /// For a look at many files, during which signals and pipes must still be served.
    pub async fn in_background<T: Send + 'static>(
        &self,
        look: impl FnOnce(&Tree<'_>) -> T + Send + 'static,
    ) -> T {
        let (repository, withheld) = (self.repository.clone(), self.withheld.to_vec());
        let (id, all) = (self.id.clone(), self.all.clone());
        in_background(move || look(&Tree { repository: &repository, id, all, withheld: &withheld }))
            .await
    }

    /// By their paths from the repository's root, starting at `from`.
    pub(crate) fn files(&self, from: &str) -> impl Iterator<Item = (&String, &Entry)> {
        self.all.range(from.to_owned()..).filter(|(path, _)| !self.withheld.contains(path))
    }

    pub fn id(&self) -> &String {
        &self.id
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

    pub fn entry(&self, path: &str) -> Option<&Entry> {
        let path = format!("{}{}", self.repository.prefix(), path.trim_start_matches("./"));
        self.all.get(&path).filter(|_| !self.withheld.contains(&path))
    }

    pub fn has(&self, path: &str) -> bool {
        self.entry(path).is_some()
    }

    pub(crate) fn has_any(&self, paths: &[&str]) -> bool {
        paths.iter().any(|path| self.has(path))
    }

    /// A file's text; an absent file is empty.
    pub fn text(&self, path: &str) -> Result<String> {
        let text = self.entry(path).map(|entry| self.repository.text(entry)).transpose()?;
        Ok(text.unwrap_or_default())
    }

    /// A JSON or TOML manifest. One that does not parse is null here; its own tool will say why.
    pub(crate) fn manifest(&self, path: &str) -> Result<serde_json::Value> {
        let text = self.text(path)?;
        let parsed =
            serde_json::from_str(&text).ok().or_else(|| toml_edit::de::from_str(&text).ok());
        Ok(parsed.unwrap_or_default())
    }
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}
