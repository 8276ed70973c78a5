//! The terms that a topic and code are compared by, so that "parsing headers" finds `parseHeader`.

use std::hash::{BuildHasher, Hash};

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Longer runs of letters are hashes or encoded data.
const LONGEST_IDENTIFIER: usize = 64;
/// Past this the stems are forgotten, which bounds the memory that any project can take.
const MOST_KNOWN_STEMS: usize = 50_000;
const USUAL_BYTES_FOR_A_NEW_TERM: usize = 40;
/// The scripts from here on, such as those of Chinese and Japanese, put no spaces between words.
const FIRST_UNSPACED_LETTER: char = '\u{2e80}';

/// A hash in place of the text keeps the index small. A rare collision only disturbs a ranking.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term(u32);

impl Term {
    /// The term that only the place which defines `name` has.
    pub(crate) fn definition_of(name: &str) -> Self {
        let letters = name.chars().filter(|c| *c != '_').flat_map(char::to_lowercase);
        Self::of(("definition", letters.collect::<String>()))
    }

    /// The term for this word and then `next`, within an identifier or as two words of prose.
    pub(crate) fn followed_by(self, next: Self) -> Self {
        Self::of((self, next))
    }

    #[expect(clippy::cast_possible_truncation, reason = "any part of a hash is a hash")]
    fn of(value: impl Hash) -> Self {
        Self(FxBuildHasher.hash_one(value) as u32)
    }
}

/// Turns text into terms. It remembers stems, since finding one takes far longer than recalling it.
pub(crate) struct TermReader {
    stemmer: Stemmer,
    known_stems: FxHashMap<u64, Term>,
}

impl TermReader {
    pub(crate) fn new() -> Self {
        Self { stemmer: Stemmer::create(Algorithm::English), known_stems: FxHashMap::default() }
    }

    /// Visits the stem of each word of `text`, and each pair of neighbouring words.
    pub(crate) fn read(&mut self, text: &str, mut visit: impl FnMut(Term)) {
        let mut previous: Option<Term> = None;
        for word in identifiers(text).flat_map(words) {
            let stem = self.stem(word);
            visit(stem);
            if let Some(previous) = previous.replace(stem) {
                visit(previous.followed_by(stem));
            }
        }
    }

    /// How often `text` has each term. Words are paired only within an identifier, since all pairs
    /// would be too many for an index.
    pub(crate) fn count(&mut self, text: &str) -> FxHashMap<Term, usize> {
        // Code repeats its identifiers so often that it pays to split each of them only once.
        let mut distinct = FxHashMap::<&str, usize>::default();
        distinct.reserve(text.len() / USUAL_BYTES_FOR_A_NEW_TERM);
        for identifier in identifiers(text) {
            *distinct.entry(identifier).or_default() += 1;
        }
        let mut counts = FxHashMap::<Term, usize>::default();
        counts.reserve(2 * distinct.len());
        for (identifier, mentions) in distinct {
            self.read(identifier, |term| *counts.entry(term).or_default() += mentions);
        }
        counts
    }

    pub(crate) fn stem(&mut self, word: &str) -> Term {
        if self.known_stems.len() >= MOST_KNOWN_STEMS {
            self.known_stems.clear();
        }
        let find = || Term::of(self.stemmer.stem(&word.to_lowercase()));
        *self.known_stems.entry(FxBuildHasher.hash_one(word)).or_insert_with(find)
    }
}

/// The runs of letters, digits and underscores in `text`, but for those of one byte.
pub(crate) fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let mut position = 0;
    std::iter::from_fn(move || {
        while position < text.len() {
            let start = end_of_run(text, position, false);
            position = end_of_run(text, start, true);
            let run = &text[start..position];
            if run.len() > 1 && (run.len() <= LONGEST_IDENTIFIER || !run.is_ascii()) {
                return Some(run);
            }
        }
        None
    })
}

/// Where the characters from `position` on stop being, or not being, those of an identifier. Every
/// byte of a project passes through here, so only what is not ASCII is decoded.
fn end_of_run(text: &str, mut position: usize, of_identifier: bool) -> usize {
    while let Some(&byte) = text.as_bytes().get(position) {
        let (is_of_identifier, length) = if byte.is_ascii() {
            (byte.is_ascii_alphanumeric() || byte == b'_', 1)
        } else {
            let character = text[position..].chars().next().unwrap_or_default();
            (character.is_alphanumeric(), character.len_utf8())
        };
        if is_of_identifier != of_identifier {
            break;
        }
        position += length;
    }
    position
}

/// The words of an identifier, as `parse`, `HTTP` and `Date` are those of `parse_HTTPDate`.
pub(crate) fn words(identifier: &str) -> impl Iterator<Item = &str> {
    let mut rest = identifier;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches('_');
        let (word, after) = rest.split_at(length_of_first_word(rest)?);
        rest = after;
        Some(word)
    })
}

fn length_of_first_word(identifier: &str) -> Option<usize> {
    let mut letters = identifier.char_indices();
    let (_, mut previous) = letters.next()?;
    // Most words are plain, and need no closer look.
    let plain = identifier.bytes().position(|byte| !byte.is_ascii_lowercase());
    if plain.is_none_or(|end| identifier.as_bytes()[end] == b'_') {
        return plain.or(Some(identifier.len()));
    }
    for (position, letter) in letters {
        let starts_word = if letter.is_uppercase() {
            let after = &identifier[position + letter.len_utf8()..];
            !previous.is_uppercase() || (after.starts_with(char::is_lowercase) && after != "s")
        } else {
            letter == '_' || letter.max(previous) >= FIRST_UNSPACED_LETTER
        };
        if starts_word {
            return Some(position);
        }
        previous = letter;
    }
    Some(identifier.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_are_split_into_words() {
        for (text, expected) in [
            ("parse_HTTPDate(x)", "parse HTTP Date"),
            ("__init__ MAX_SIZE", "init MAX SIZE"),
            ("toUtf8String userIDs", "to Utf8 String user IDs"),
            ("größeÄndern", "größe Ändern"),
            ("修复parseDate函数", "修 复 parse Date 函 数"),
        ] {
            assert_eq!(identifiers(text).flat_map(words).collect::<Vec<_>>().join(" "), expected);
        }
    }
}
