//! The files of one commit, by their paths from the project's folder.

use std::collections::BTreeMap;

use ouroboros_workspace::{Entry, Repository};

use crate::Result;

pub struct Tree<'a> {
    pub(crate) repository: &'a Repository,
    pub(crate) id: String,
    /// By their paths from the repository's root.
    pub(crate) files: BTreeMap<String, Entry>,
}

impl<'a> Tree<'a> {
    pub fn open(repository: &'a Repository, id: &str) -> Result<Self> {
        Ok(Self { repository, id: id.into(), files: repository.files(id)? })
    }

    #[must_use]
    pub fn without(mut self, withheld: &[String]) -> Self {
        self.files.retain(|path, _| !withheld.contains(path));
        self
    }

    pub fn id(&self) -> &String {
        &self.id
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().filter_map(|path| path.strip_prefix(self.repository.prefix()))
    }

    pub fn entry(&self, path: &str) -> Option<&Entry> {
        self.files.get(&format!("{}{}", self.repository.prefix(), path.trim_start_matches("./")))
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
