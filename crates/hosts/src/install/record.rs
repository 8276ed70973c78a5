//! What we remember of each file that we have changed. These types are stored in `installed.json`.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ouroboros_core::text;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::artefact::{Artefact, ArtefactKind};
use crate::edit::FilePart;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct InstallRecord {
    pub(super) host: String,
    #[serde(rename = "what")]
    pub(super) kind: ArtefactKind,
    pub(super) part: FilePart,
    /// The hash of each content that we have written there.
    ours: Vec<String>,
    /// What someone else had in our place, if we took it over.
    displaced: Option<Value>,
    /// The outermost file or folder on its path that we made.
    pub(super) made: Option<PathBuf>,
    undos: Vec<Undo>,
}

impl InstallRecord {
    /// It must be made before the file is written, while it can still be seen what is missing.
    pub(super) fn new(host: &str, artefact: &Artefact, displaced: Option<Value>) -> Self {
        let missing = artefact.path.ancestors().take_while(|path| path.symlink_metadata().is_err());
        Self {
            host: host.into(),
            kind: artefact.kind,
            part: artefact.part.clone(),
            ours: vec![],
            displaced,
            made: missing.last().map(Path::to_owned),
            undos: vec![],
        }
    }

    /// Whether we wrote `content` or took it over. If not, the user has edited our part.
    pub(super) fn knows(&self, content: &Value) -> bool {
        self.ours.contains(&text::sorted_fingerprint(content))
            || self.displaced.as_ref() == Some(content)
    }

    /// Notes that the file, which now holds `on_disk`, is about to get `content` by `undo`'s edit.
    ///
    /// The undo for `on_disk` is kept too, since a crash may come before the file is written.
    pub(super) fn add_write(&mut self, content: &Value, on_disk: &str, undo: Undo) {
        self.ours.push(text::sorted_fingerprint(content));
        self.undos.retain(|undo| undo.hash == text::digest(on_disk));
        self.undos.push(undo);
    }

    /// `file` as it would be had we never been there. That is exact to the byte unless someone has
    /// edited the file since, and then only our part is taken out.
    pub(super) fn without_us(&self, file: &str) -> Result<String, String> {
        let hash = text::digest(file);
        match self.undos.iter().find(|undo| undo.hash == hash) {
            Some(Undo { range, text, .. }) => {
                Ok([&file[..range.start], text, &file[range.end..]].concat())
            }
            None if self.part.read(file)? == self.displaced => Ok(file.into()),
            None => self.part.write(file, self.displaced.as_ref()),
        }
    }
}

/// In the file that has this `hash`, putting `text` in place of `range` takes our edit back.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Undo {
    hash: String,
    range: Range<usize>,
    text: String,
}

impl Undo {
    /// From `{a, c}` to `{a, b, c}`, the range is that of `b, ` and the text is empty.
    pub(super) fn between(before: &str, after: &str) -> Self {
        let start = equal_bytes(before.chars(), after.chars());
        let tail = equal_bytes(before[start..].chars().rev(), after[start..].chars().rev());
        Self {
            hash: text::digest(after),
            range: start..after.len() - tail,
            text: before[start..before.len() - tail].into(),
        }
    }
}

/// The length of what both begin with.
fn equal_bytes(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
}
