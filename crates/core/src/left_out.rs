//! Work that a worker did, and that no commit of the project can carry.

use serde::{Deserialize, Serialize};

use crate::text;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LeftOut {
    pub cause: Cause,
    /// The path is relative to the repository's root.
    pub path: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Submodule,
    OutsideProject,
    Ignored,
    /// It is neither a file nor a link, or it is not what its filter or its encoding calls for.
    Unreadable,
    /// The file is carried, but not as it was written.
    Converted,
}

/// A sentence for each cause, which names its files.
pub fn sentences(left_out: &[LeftOut]) -> Vec<String> {
    let mut sorted = left_out.to_vec();
    sorted.sort();
    let sentence = |same: &[LeftOut]| {
        let paths = text::some_of(&same.iter().map(|file| &file.path).collect::<Vec<_>>());
        match same[0].cause {
            Cause::Submodule => format!("In a submodule or another repository: {paths}."),
            Cause::OutsideProject => format!("Outside the project's folder: {paths}."),
            Cause::Ignored => format!("New, in a path that git ignores: {paths}."),
            Cause::Converted => {
                format!("Line ends, or what a filter strips, which git does not store of: {paths}.")
            }
            Cause::Unreadable => format!(
                "Refused by git, as no plain file or as not what its \
                 `.gitattributes` call for: {paths}."
            ),
        }
    };
    sorted.chunk_by(|one, other| one.cause == other.cause).map(sentence).collect()
}
