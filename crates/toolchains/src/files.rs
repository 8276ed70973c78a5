//! The view of a project that toolchains read.

use std::collections::BTreeMap;

use ouroboros_core::text::decode_lossily;
use ouroboros_workspace::TreeFiles;

/// Reading a project is all that can fail in most of this crate.
pub(crate) type Result<T, E = ouroboros_workspace::Error> = std::result::Result<T, E>;

/// The files of one version of a project, by their paths from the project's folder.
///
/// A git tree is one, and so is a map from paths to texts, which is what table tests use.
pub trait ProjectFiles {
    /// The paths that do not sort before `start`, in sorted order.
    fn paths_from<'s>(&'s self, start: &str) -> Box<dyn Iterator<Item = &'s str> + 's>;

    /// Every path, in sorted order.
    fn paths(&self) -> Box<dyn Iterator<Item = &str> + '_> {
        self.paths_from("")
    }

    fn has(&self, path: &str) -> bool;

    /// The content of a file. An absent file is empty.
    fn bytes(&self, path: &str) -> Result<Vec<u8>>;

    /// The text of a file, without a byte order mark. An absent file is empty.
    fn text(&self, path: &str) -> Result<String> {
        Ok(decode_lossily(&self.bytes(path)?))
    }

    fn has_any(&self, paths: &[&str]) -> bool {
        paths.iter().any(|path| self.has(path))
    }
}

impl ProjectFiles for TreeFiles<'_> {
    fn paths_from<'s>(&'s self, start: &str) -> Box<dyn Iterator<Item = &'s str> + 's> {
        let prefix = self.repository.prefix();
        let files = self.files(&format!("{prefix}{start}"));
        Box::new(files.map_while(move |(path, _)| path.strip_prefix(prefix)))
    }

    fn has(&self, path: &str) -> bool {
        TreeFiles::has(self, path)
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        match self.entry(path) {
            Some(entry) => self.repository.read(entry),
            None => Ok(Vec::new()),
        }
    }
}

impl ProjectFiles for BTreeMap<String, String> {
    fn paths_from<'s>(&'s self, start: &str) -> Box<dyn Iterator<Item = &'s str> + 's> {
        Box::new(self.range(start.to_owned()..).map(|(path, _)| path.as_str()))
    }

    fn has(&self, path: &str) -> bool {
        self.contains_key(path)
    }

    fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        Ok(self.get(path).cloned().unwrap_or_default().into_bytes())
    }
}

/// The last part of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// What follows the last dot of a file's name. It is empty if there is no dot.
pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// The folder that holds `path`. It is empty for the project's own folder.
pub fn parent_folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

#[cfg(test)]
pub(crate) fn in_memory(files: &[(&str, &str)]) -> BTreeMap<String, String> {
    files.iter().map(|(path, text)| ((*path).to_owned(), (*text).to_owned())).collect()
}
