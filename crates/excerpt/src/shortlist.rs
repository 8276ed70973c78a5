//! Chooses the few files that are worth parsing for a topic.

use ouroboros_toolchains::{is_entry_point, is_main_manifest};

use crate::index::{RankedFile, Role};

// Parsing is what takes an excerpt's time, so the files of each role are limited in number and
// size.
const MOST_PRODUCT_FILES: usize = 16;
const MOST_PRODUCT_BYTES: usize = 600_000;
const MOST_TEST_FILES: usize = 4;
const MOST_TEST_BYTES: usize = 150_000;
const MOST_OTHER_FILES: usize = 2;
const MOST_OTHER_BYTES: usize = 150_000;
const MOST_ENTRY_POINTS: usize = 4;

/// The files that an excerpt may draw on. If the project might fit as a whole, that is all of them.
pub(crate) fn shortlist<'a>(ranked: &[RankedFile<'a>], budget: usize) -> Vec<RankedFile<'a>> {
    if ranked.iter().map(|candidate| candidate.file.bytes).sum::<usize>() <= budget {
        return ranked.to_vec();
    }
    let mut chosen: Vec<RankedFile<'a>> = Vec::new();
    for (role, most_files, most_bytes) in [
        (Role::Product, MOST_PRODUCT_FILES, MOST_PRODUCT_BYTES),
        (Role::Test, MOST_TEST_FILES, MOST_TEST_BYTES),
        (Role::Other, MOST_OTHER_FILES, MOST_OTHER_BYTES),
    ] {
        let mut bytes = 0;
        let best = ranked.iter().filter(|candidate| candidate.file.role == role).take(most_files);
        chosen.extend(best.take_while(|candidate| {
            let has_room = bytes < most_bytes;
            bytes += candidate.file.bytes;
            has_room
        }));
    }

    let mut entry_points: Vec<_> =
        ranked.iter().filter(|candidate| starts_the_product(candidate)).collect();
    entry_points.sort_by_key(|candidate| candidate.file.path.matches('/').count());
    entry_points.truncate(MOST_ENTRY_POINTS);
    let introductions = ranked.iter().filter(|candidate| {
        is_readme(&candidate.file.path) || is_main_manifest(&candidate.file.path)
    });
    let named = ranked.iter().filter(|candidate| candidate.is_named).take(MOST_PRODUCT_FILES);
    for candidate in named.chain(introductions).chain(entry_points) {
        if chosen.iter().all(|known| known.file.path != candidate.file.path) {
            chosen.push(*candidate);
        }
    }
    chosen
}

fn starts_the_product(candidate: &RankedFile<'_>) -> bool {
    candidate.file.role == Role::Product && is_entry_point(&candidate.file.path)
}

pub(crate) fn is_readme(path: &str) -> bool {
    matches!(path.to_lowercase().as_str(), "readme" | "readme.md" | "readme.rst" | "readme.txt")
}
