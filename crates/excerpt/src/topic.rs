//! What a topic asks for: terms with their weights, and the files and lines that it names.

use std::collections::BTreeMap;

use ouroboros_core::regex;
use ouroboros_toolchains::{file_name, likely_defined_name};

use crate::CodeIndex;
use crate::terms::{Term, TermReader, identifiers, words};

/// Each term is looked up in every file, so a long diff is cut down to its weightiest.
const MOST_TERMS: usize = 400;
/// A name that more files have, such as `index.js`, points at none of them.
const MOST_NAMESAKES: usize = 3;

// A word of prose weighs 1.
const FIRST_LINE_WEIGHT: f32 = 2.0;
const CODE_WEIGHT: f32 = 1.5;
const PAIR_WEIGHT: f32 = 0.5;
const DEFINITION_OF_CODE_WEIGHT: f32 = 1.0;
const DEFINITION_OF_PROSE_WEIGHT: f32 = 0.3;
/// The names that a diff defines lead to its callers.
const CHANGED_NAME_WEIGHT: f32 = 4.0;
/// A term's weight grows with this power of its mentions, so that no repeated word takes over.
const REPETITION_POWER: f32 = 0.6;

/// These are rare enough in code to pass for a subject, and are never one.
const FILLER_WORDS: &str = "a about add added adds after all also an and any are as at be because been before but by can \
    could did do does don fix fixed fixes for from had has have how i if in instead into is it its just let like make may \
    more my no not now of on only or our please should so some such than that the their them then there these they this \
    those to too us use used uses using want was we were what when where which while who why will with would you your";

pub(crate) struct Topic {
    pub(crate) terms: Vec<SoughtTerm>,
    /// Each with the lines of it that are cited, as in a traceback. They count from 0.
    pub(crate) named_files: BTreeMap<String, Vec<usize>>,
}

pub(crate) struct SoughtTerm {
    pub(crate) term: Term,
    /// How much the topic makes of it.
    pub(crate) weight: f32,
    /// How few of the project's files have it.
    pub(crate) rarity: f32,
}

impl Topic {
    pub(crate) fn read(text: &str, index: &CodeIndex) -> Self {
        let mut weights: Vec<_> = weigh_terms(text).into_iter().collect();
        weights.sort_by(|(_, one), (_, other)| other.total_cmp(one));
        let terms = weights.into_iter().take(MOST_TERMS).map(|(term, weight)| SoughtTerm {
            term,
            weight,
            rarity: index.rarity(term),
        });
        Self { terms: terms.collect(), named_files: named_files(text, index) }
    }
}

fn weigh_terms(text: &str) -> BTreeMap<Term, f32> {
    let mut reader = TermReader::new();
    // Each term has the weight of its weightiest mention, and the number of its mentions.
    let mut mentions = BTreeMap::<Term, (f32, f32)>::new();
    let mut mention = |term, weight: f32| {
        let (greatest, count) = mentions.entry(term).or_default();
        (*greatest, *count) = (greatest.max(weight), *count + 1.0);
    };

    let text = regex!(r"https?://\S+|[A-Za-z0-9.+_-]+@[A-Za-z0-9.-]+").replace_all(text.trim(), "");
    for (number, line) in text.lines().enumerate() {
        let line_weight = if number == 0 { FIRST_LINE_WEIGHT } else { 1.0 };
        let mut previous: Option<Term> = None;
        for (identifier, is_code) in identifiers_marked_as_code(line) {
            if !is_code && is_filler(identifier) {
                previous = None;
                continue;
            }
            let (weight, definition_weight) = if is_code {
                (line_weight * CODE_WEIGHT, DEFINITION_OF_CODE_WEIGHT)
            } else {
                (line_weight, DEFINITION_OF_PROSE_WEIGHT)
            };
            mention(Term::definition_of(identifier), weight * definition_weight);
            for word in words(identifier) {
                let stem = reader.stem(word);
                mention(stem, weight);
                if let Some(previous) = previous.replace(stem) {
                    mention(previous.followed_by(stem), weight * PAIR_WEIGHT);
                }
            }
        }
    }
    for name in names_changed_by_diff(&text) {
        reader.read(name, |term| mention(term, CHANGED_NAME_WEIGHT));
    }

    let weigh =
        |(term, (weight, count)): (Term, (f32, f32))| (term, weight * count.powf(REPETITION_POWER));
    mentions.into_iter().map(weigh).collect()
}

/// Each identifier of `line`, and whether it is quoted, called, qualified or made of several words.
fn identifiers_marked_as_code(line: &str) -> impl Iterator<Item = (&str, bool)> {
    let pieces = line.split(|c: char| c.is_whitespace() || c == ',');
    pieces.flat_map(|piece| {
        let has_syntax = regex!(r"`|\(\)|::|[A-Za-z0-9_][.(][A-Za-z_]").is_match(piece);
        identifiers(piece).map(move |identifier| {
            (identifier, has_syntax || (identifier.is_ascii() && words(identifier).count() > 1))
        })
    })
}

fn is_filler(word: &str) -> bool {
    FILLER_WORDS.split(' ').any(|filler| filler.eq_ignore_ascii_case(word))
}

/// The names that the lines of a diff define, or that the headers of its hunks repeat.
fn names_changed_by_diff(text: &str) -> impl Iterator<Item = &str> {
    text.split("\n+++ ").skip(1).flat_map(|changed_file| {
        let defined_name = likely_defined_name(changed_file.lines().next().unwrap_or_default());
        changed_file.lines().filter_map(move |line| {
            let after_hunk_header = line.strip_prefix("@@").and_then(|rest| rest.split_once("@@"));
            let code = after_hunk_header.map(|(_, code)| code);
            defined_name(code.or_else(|| line.strip_prefix(['+', '-', ' ']))?)
        })
    })
}

fn named_files(text: &str, index: &CodeIndex) -> BTreeMap<String, Vec<usize>> {
    // A line is cited as in `a.rs:12`, `"a.py", line 12`, `a.ts(12,3)` or `a.go#L12`.
    let place = regex!(
        r#"([[:alnum:]_./\\\p{Latin}\p{Cyrillic}-]*\.[[:alpha:]][[:alnum:]]*)(?:(?::|"?,? line |\(|#L)([0-9]+))?"#
    );
    let mut cited = BTreeMap::<String, Vec<usize>>::new();
    for found in place.captures_iter(text) {
        let line =
            found.get(2).and_then(|line| line.as_str().parse::<usize>().ok()?.checked_sub(1));
        cited.entry(found[1].replace('\\', "/")).or_default().extend(line);
    }

    let mut by_file_name = BTreeMap::<&str, Vec<&str>>::new();
    for file in &index.files {
        by_file_name.entry(file_name(&file.path)).or_default().push(&file.path);
    }
    let mut named = BTreeMap::<String, Vec<usize>>::new();
    for (written, lines) in cited {
        let namesakes = by_file_name.get(file_name(&written)).map_or(&[][..], Vec::as_slice);
        for path in paths_meant_by(&written, namesakes) {
            named.entry(path.to_owned()).or_default().extend(&lines);
        }
    }
    named
}

/// A traceback's paths are those of another machine, so only their ends can be compared.
fn paths_meant_by<'a>(written: &str, namesakes: &[&'a str]) -> Vec<&'a str> {
    let likeness = |path: &str| {
        let pairs = path.rsplit('/').zip(written.rsplit('/'));
        (pairs.take_while(|(ours, theirs)| ours == theirs).count(), path == written)
    };
    let best = namesakes.iter().map(|path| likeness(path)).max();
    let meant: Vec<_> =
        namesakes.iter().copied().filter(|path| Some(likeness(path)) == best).collect();
    if meant.len() <= MOST_NAMESAKES { meant } else { Vec::new() }
}
