//! Reads the two versions of each changed file, and the hunks between them.

use ouroboros_workspace::{ComparedFile, Comparison, Hunk, TreeEntry};

use super::assembly::Extent;
use super::lines::{indexed, side_of};
use super::version::{Form, Version};
use crate::Result;

/// For a page, a file is not read if its two versions together are larger.
const MOST_READ_BYTES: usize = 16_000_000;

pub(super) struct ChangedFile<'a> {
    pub(super) compared: &'a ComparedFile,
    /// The old and the new.
    pub(super) versions: [Option<Version>; 2],
    pub(super) hunks: Vec<Hunk>,
}

pub(super) fn read_changed_files<'a>(
    comparison: &Comparison<'_>,
    files: &'a [ComparedFile],
    extent: Extent<'_>,
) -> Result<Vec<ChangedFile<'a>>> {
    let entries = |file: &'a ComparedFile| [file.before.as_ref(), file.after.as_ref()];
    let blobs = |file| entries(file).map(|entry| entry.filter(|entry| !entry.is_submodule()));

    let all_blobs: Vec<_> = files.iter().flat_map(blobs).flatten().collect();
    let mut sizes = comparison.sizes(&all_blobs)?.into_iter();
    let mut size_of = |blob: Option<&TreeEntry>| blob.and_then(|_| sizes.next()).unwrap_or(0);
    let sized: Vec<_> = files.iter().map(|file| (file, blobs(file).map(&mut size_of))).collect();

    let is_bounded = matches!(extent, Extent::Bounded { .. });
    let is_read = |[old, new]: [usize; 2]| !is_bounded || old + new <= MOST_READ_BYTES;
    let read_files = sized.iter().filter(|(_, sizes)| is_read(*sizes));
    let read_blobs: Vec<_> = read_files.flat_map(|(file, _)| blobs(file)).flatten().collect();
    let mut contents = comparison.contents(&read_blobs)?.into_iter();

    let mut changed = Vec::new();
    for (file, sizes) in sized {
        let versions = [0, 1].map(|side| {
            let entry = entries(file)[side]?.clone();
            Some(if entry.is_submodule() || !is_read(sizes) {
                Version::unread(entry, sizes[side])
            } else {
                Version::of(&file.path, entry, contents.next()?)
            })
        });
        changed.push(ChangedFile { compared: file, versions, hunks: vec![] });
    }

    let texts = changed.iter().map(|file| file.texts().map(|text| Some(&text?.entry)));
    let hunks = comparison.hunks(&texts.collect::<Vec<_>>())?;
    Ok(changed.into_iter().zip(hunks).map(|(file, hunks)| ChangedFile { hunks, ..file }).collect())
}

impl ChangedFile<'_> {
    pub(super) fn texts(&self) -> [Option<&Version>; 2] {
        self.versions.each_ref().map(|version| version.as_ref().filter(|it| it.form == Form::Text))
    }

    /// The text of every line of every hunk.
    pub(super) fn hunk_lines(&self) -> impl Iterator<Item = &[u8]> {
        let texts = self.texts();
        self.hunks.iter().flat_map(indexed).filter_map(move |(_, indexes)| {
            side_of(&texts, indexes).map(|(version, index)| (*version).line(index))
        })
    }
}
