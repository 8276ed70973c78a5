//! Tells a change to tests that only follows the product from one that asks for something else.
//!
//! A change means the same if every old test is still there, with every input and expected value.
//! It may differ in layout and place, and in names and call forms that the product's own change
//! alters too. Where that cannot be told, the answer is no.
//!
//! `product_change.rs` finds those names and call forms, `pieces.rs` cuts test files into the pieces
//! that must be found again, and `tokens.rs` compares two pieces.

mod pieces;
mod product_change;
#[cfg(test)]
mod tests;
mod tokens;

use std::collections::BTreeSet;

use self::pieces::{Piece, TestFile};
use self::product_change::ProductChange;
use self::tokens::Renames;
use crate::conventions::{is_source, is_test};
use crate::material::ChangedFile;
use crate::outline::has_grammar;
use crate::parsed_file::differ_only_in_words;

/// The paths of those of the changes to test `material` that mean the same as before.
///
/// `product` are the changes to files that have product code, which may have tests in them too.
pub fn changes_with_same_meaning(
    material: &[&ChangedFile],
    product: &[&ChangedFile],
) -> BTreeSet<String> {
    if material.iter().all(|change| change.is_new()) {
        return BTreeSet::new();
    }
    let product = ProductChange::of(product, material);
    let (parsed, others): (Vec<&ChangedFile>, Vec<_>) =
        material.iter().partition(|change| has_grammar(&change.path));
    let files: Vec<_> =
        parsed.into_iter().filter_map(|change| Versions::of(change, &product)).collect();

    // A test that is added could sway the old ones, so it stays only where those had to be edited.
    let only_moved =
        settled(&files, &product, |reading| &reading.changed | &reading.extended).holding_old_tests;
    let translated = settled(&files, &product, |reading| reading.changed.clone()).translated;

    let mut same: BTreeSet<_> =
        only_moved.union(&translated).map(|path| (*path).to_owned()).collect();
    let follows = |change: &&&ChangedFile| only_follows_moves(change, &others, &product);
    same.extend(others.iter().filter(follows).map(|change| change.path.clone()));
    same
}

/// The reading of as many of `files` as have none among them that is `refused`.
fn settled<'a>(
    files: &[Versions<'a>],
    product: &ProductChange,
    refused: impl Fn(&Reading<'a>) -> BTreeSet<&'a str>,
) -> Reading<'a> {
    let mut files: Vec<_> = files.iter().collect();
    loop {
        let reading = Reading::of(&files, product);
        let refused = refused(&reading);
        if refused.is_empty() {
            return reading;
        }
        // A test that has gone to one of these files is then lost, so the rest is read again.
        files.retain(|file| !refused.contains(file.path));
    }
}

/// The tests of one file before and after.
struct Versions<'a> {
    path: &'a str,
    old: TestFile,
    new: TestFile,
}

impl<'a> Versions<'a> {
    fn of(change: &'a ChangedFile, product: &ProductChange) -> Option<Self> {
        Some(Self {
            path: &change.path,
            old: TestFile::of(&change.path, change.old_text(), product)?,
            new: TestFile::of(&change.path, change.new_text(), product)?,
        })
    }
}

/// What came of looking for each old piece of some files among their new ones.
#[derive(Default)]
struct Reading<'a> {
    /// The files in which something is lost or altered, or added that could sway an old test.
    changed: BTreeSet<&'a str>,
    /// The files in which anything is added.
    extended: BTreeSet<&'a str>,
    /// The files that old tests were in, or are in now.
    holding_old_tests: BTreeSet<&'a str>,
    /// Those of them whose old tests use a name or a call form that has changed.
    translated: BTreeSet<&'a str>,
}

impl<'a> Reading<'a> {
    fn of(files: &[&Versions<'a>], product: &ProductChange) -> Self {
        let mut reading = Self::default();
        let mut unclaimed: Vec<(&Versions<'_>, &Piece)> = files
            .iter()
            .flat_map(|file| file.new.pieces.iter().map(|piece| (*file, piece)))
            .collect();
        let mut renames = Renames::new(product);
        let mut moves = BTreeSet::new();

        for file in files {
            let mut needs_translation = file.old.imports_any(|name| product.has_moved(name));
            for old in &file.old.pieces {
                let is_here = |place: &Versions<'_>| place.path == file.path;
                let unchanged =
                    unclaimed.iter().position(|(place, new)| is_here(place) && *new == old);
                let found = unchanged
                    .or_else(|| unclaimed.iter().position(|(_, new)| renames.relate(old, new)));
                let Some((place, new)) = found.map(|at| unclaimed.remove(at)) else {
                    reading.changed.insert(file.path);
                    continue;
                };
                needs_translation |= new != old;
                let is_first_there = moves.insert((file.path, place.path));
                if is_first_there && !place.new.imports_like(&file.old, product)
                    || old.uses(|name| product.has_copied(name))
                {
                    reading.changed.insert(place.path);
                }
            }
            reading.translated.extend(needs_translation.then_some(file.path));
        }

        reading.holding_old_tests.extend(moves.iter().flat_map(|&(from, to)| [from, to]));
        let followed = moves.iter().filter(|(from, _)| reading.translated.contains(from));
        reading.translated.extend(followed.map(|(_, to)| *to).collect::<Vec<_>>());
        for (file, added) in unclaimed {
            // A file that is split leaves a copy of its frame, such as a class's header, in each part.
            let is_copy = files.iter().any(|other| other.old.pieces.contains(added));
            if is_copy {
                continue;
            }
            reading.extended.insert(file.path);
            let old_files = files.iter().map(|file| &file.old);
            if !added.leaves_old_tests_alone(&file.new, old_files) {
                reading.changed.insert(file.path);
            }
        }
        reading
    }
}

/// For a file that cannot be parsed: whether it is the copy of one that is gone, or is a script or
/// a setting that differs only in the names of files that have moved.
fn only_follows_moves(change: &ChangedFile, all: &[&ChangedFile], product: &ProductChange) -> bool {
    if change.is_new() {
        // The one that is gone comes back in the guard run, so that no test can be lost this way.
        let is_data = is_test(&change.path) && !is_source(&change.path);
        return is_data
            && all.iter().any(|other| other.after.is_none() && other.before == change.after);
    }
    let (old, new) = (change.old_text(), change.new_text());
    (is_source(&change.path) || !is_test(&change.path))
        && old != new
        && differ_only_in_words(old, new, |old, new| product.moves_path(old, new))
}
