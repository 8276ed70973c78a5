//! The terms of every readable file, and the files' order for a topic.

use std::collections::BTreeMap;

use ouroboros_core::regex;
use ouroboros_toolchains::{extension, is_source, is_test, likely_defined_name};
use ouroboros_workspace::{Result, TreeFiles};

use crate::bm25::{normalize, rarity, ratio, strength};
use crate::readable::{LARGEST_FILE, is_readable_path, readable_text};
use crate::terms::{Term, TermReader};
use crate::topic::Topic;

// These bound the time and memory that a large project takes. If the files of a role have more,
// only the beginnings of the longest are indexed.
const MOST_INDEXED_PRODUCT_BYTES: usize = 12 << 20;
const MOST_INDEXED_TEST_BYTES: usize = 3 << 20;
const MOST_INDEXED_OTHER_BYTES: usize = 512 << 10;
/// Past this multiple of those bounds, the deepest files are known only by their paths.
const READ_BYTES_FOR_AN_INDEXED_ONE: usize = 4;

const FILE_LENGTH_EFFECT: f32 = 0.4;
/// What a term in a file's path adds, where any number of mentions in its text add less than 1.
const PATH_STRENGTH: f32 = 0.8;
/// What a file gains if the topic names it, where the best match of terms has 1.
const NAMED_FILE_SCORE: f32 = 1.0;

/// What is known of a tree's files before there is a topic. It holds none of their text.
#[derive(Debug)]
pub struct CodeIndex {
    pub(crate) files: Vec<IndexedFile>,
    /// The other files have only the terms of their paths.
    files_read: usize,
}

#[derive(Debug)]
pub(crate) struct IndexedFile {
    pub(crate) path: String,
    pub(crate) role: Role,
    pub(crate) bytes: usize,
    path_terms: Box<[Term]>,
    /// These are sorted, and `mentions` has the count of each.
    terms: Box<[Term]>,
    mentions: Box<[u8]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Product,
    Test,
    /// Examples, benchmarks, prose, settings and data.
    Other,
}

#[derive(Clone, Copy)]
pub(crate) struct RankedFile<'a> {
    pub(crate) file: &'a IndexedFile,
    /// It is 0 if the file has nothing of the topic, and 1 for the best match of terms.
    pub(crate) score: f32,
    pub(crate) is_named: bool,
}

impl CodeIndex {
    /// Reads no file twice, and parses none.
    pub fn of(files: &TreeFiles<'_>) -> Result<Self> {
        let mut paths: Vec<_> = files.paths().filter(|path| is_readable_path(path)).collect();
        paths.sort_by_cached_key(|path| path.matches('/').count());
        let mut by_role = BTreeMap::<Role, Vec<(&str, usize)>>::new();
        for (path, bytes) in files.sizes(&paths)? {
            if bytes <= LARGEST_FILE {
                by_role.entry(Role::of(path)).or_default().push((path, bytes));
            }
        }

        let mut reader = TermReader::new();
        let mut index = Self { files: Vec::with_capacity(paths.len()), files_read: 0 };
        for (role, sized) in by_role {
            let most_read = role.most_indexed_bytes() * READ_BYTES_FOR_AN_INDEXED_ONE;
            let (to_read, unread) = sized.split_at(how_many_fit(&sized, most_read));
            let (paths, sizes): (Vec<_>, Vec<_>) = to_read.iter().copied().unzip();
            let longest = longest_fair_share(sizes, role.most_indexed_bytes());
            files.read_each(&paths, |path, content| {
                if let Some(text) = readable_text(&content) {
                    let beginning = &text[..text.floor_char_boundary(longest)];
                    index.files.push(IndexedFile::new(
                        path,
                        role,
                        text.len(),
                        beginning,
                        &mut reader,
                    ));
                    index.files_read += 1;
                }
            })?;
            for (path, bytes) in unread {
                index.files.push(IndexedFile::new(path, role, *bytes, "", &mut reader));
            }
        }
        Ok(index)
    }

    /// What `term` is worth, by how few files have it.
    pub(crate) fn rarity(&self, term: Term) -> f32 {
        let holders = self.files.iter().filter(|file| file.terms.binary_search(&term).is_ok());
        rarity(holders.count(), self.files_read)
    }

    /// Every file, the best first. Of equals, product code and shallow paths come first.
    pub(crate) fn rank(&self, topic: &Topic) -> Vec<RankedFile<'_>> {
        let average_terms =
            self.files.iter().map(|file| file.terms.len()).sum::<usize>() / self.files_read.max(1);
        let mut scores: Vec<_> =
            self.files.iter().map(|file| file.score(topic, average_terms)).collect();
        normalize(&mut scores);

        let mut ranked: Vec<_> = (self.files.iter().zip(scores))
            .map(|(file, score)| {
                let is_named = topic.named_files.contains_key(&file.path);
                let score = if is_named { score + NAMED_FILE_SCORE } else { score };
                RankedFile { file, score, is_named }
            })
            .collect();
        ranked.sort_by(|one, other| other.score.total_cmp(&one.score));
        ranked
    }
}

impl IndexedFile {
    fn new(path: &str, role: Role, bytes: usize, text: &str, reader: &mut TermReader) -> Self {
        let mut counts = reader.count(text);
        for name in text.lines().filter_map(likely_defined_name(path)) {
            *counts.entry(Term::definition_of(name)).or_default() += 1;
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_unstable_by_key(|(term, _)| *term);

        let mut path_terms = Vec::new();
        let without_extension = path.strip_suffix(extension(path)).unwrap_or(path);
        reader.read(without_extension, |term| path_terms.push(term));
        Self {
            path: path.to_owned(),
            role,
            bytes,
            path_terms: path_terms.into(),
            terms: counts.iter().map(|(term, _)| *term).collect(),
            mentions: counts
                .iter()
                .map(|(_, count)| u8::try_from(*count).unwrap_or(u8::MAX))
                .collect(),
        }
    }

    fn score(&self, topic: &Topic, average_terms: usize) -> f32 {
        let relative_length = ratio(self.terms.len(), average_terms);
        let scores = topic.terms.iter().map(|sought| {
            let mentions = self.terms.binary_search(&sought.term).map_or(0, |at| self.mentions[at]);
            let in_text = strength(mentions.into(), relative_length, FILE_LENGTH_EFFECT);
            let in_path = if self.path_terms.contains(&sought.term) { PATH_STRENGTH } else { 0.0 };
            sought.weight * sought.rarity * (in_text + in_path)
        });
        scores.sum()
    }
}

impl Role {
    fn of(path: &str) -> Self {
        let is_beside_the_product = |folder| {
            matches!(folder, "doc" | "docs" | "example" | "examples" | "benches" | "benchmarks")
        };
        // The inputs of a compiler's or a linter's tests are code, but not the project's.
        let is_test_input = regex!(r"(?:^|/)(?:test[_-]?data|(?:__)?fixtures(?:__)?|samples)/");
        if !is_code(path) || is_test_input.is_match(path) {
            Self::Other
        } else if is_test(path) {
            Self::Test
        } else if path.split('/').take(2).any(is_beside_the_product) {
            Self::Other
        } else {
            Self::Product
        }
    }

    fn most_indexed_bytes(self) -> usize {
        match self {
            Self::Product => MOST_INDEXED_PRODUCT_BYTES,
            Self::Test => MOST_INDEXED_TEST_BYTES,
            Self::Other => MOST_INDEXED_OTHER_BYTES,
        }
    }
}

fn how_many_fit(sized: &[(&str, usize)], most_bytes: usize) -> usize {
    let totals = sized.iter().scan(0, |total, (_, bytes)| {
        *total += bytes;
        Some(*total)
    });
    totals.take_while(|total| *total <= most_bytes).count()
}

/// The length to which the longest of `sizes` must be cut for all to fit into `room`.
fn longest_fair_share(mut sizes: Vec<usize>, mut room: usize) -> usize {
    sizes.sort_unstable();
    for (position, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - position);
        if *size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}

/// The toolchains know fewer languages than a project may be written in.
fn is_code(path: &str) -> bool {
    const FURTHER_EXTENSIONS: [&str; 14] = [
        "h", "hpp", "pyi", "vue", "svelte", "css", "sql", "lua", "scala", "dart", "zig", "hs",
        "ml", "pl",
    ];
    is_source(path) || FURTHER_EXTENSIONS.contains(&extension(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tests_input_is_neither_product_nor_test() {
        for (path, role) in [
            ("src/sort.py", Role::Product),
            ("tests/test_sort.py", Role::Test),
            ("test_data/samples/image.py", Role::Other),
            ("test/fixtures/app.js", Role::Other),
        ] {
            assert_eq!(Role::of(path), role, "{path}");
        }
    }

    #[test]
    fn only_the_longest_files_are_cut() {
        assert_eq!(longest_fair_share(vec![90, 10, 50], 150), usize::MAX);
        assert_eq!(longest_fair_share(vec![90, 10, 50], 120), 60);
        assert_eq!(longest_fair_share(vec![90, 10, 50], 70), 30);
    }
}
