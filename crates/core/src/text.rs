//! Text from users, repositories and agents: decoding, bounding, and showing it safely.

use std::borrow::Cow;

pub use regex::Regex;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::document::Problem;

/// A regex compiled on first use.
#[macro_export]
macro_rules! regex {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<$crate::text::Regex> =
            std::sync::LazyLock::new(|| {
                $crate::text::Regex::new($pattern).expect("a valid pattern")
            });
        &*COMPILED
    }};
}

/// Reads a project's file as UTF-8 whatever it holds, without its byte order mark.
pub fn decode_lossily(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode_with_bom_removal(bytes).0.into_owned()
}

/// Reads a saved file as text with `\n` line ends.
pub fn decode(bytes: &[u8]) -> Result<String, Problem> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    let fault = text.find(|c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER));
    match fault {
        Some(at) => Err(Problem::at(
            text[..at].matches('\n').count() + 1,
            "this is not UTF-8 text",
            "Save the file as UTF-8.",
        )),
        None => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
    }
}

/// SHA-256, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

pub fn hex(bytes: &[u8]) -> String {
    let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)).collect()
}

/// SHA-256 of a value's JSON form.
#[expect(clippy::missing_panics_doc, reason = "our types have only string keys")]
pub fn fingerprint(value: &impl serde::Serialize) -> String {
    digest(serde_json::to_vec(value).expect("a value that JSON can hold"))
}

/// Keeps about `limit` bytes, from both ends, and says how much is missing between them.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let head = text.floor_char_boundary(limit / 3);
    let tail = text.ceil_char_boundary(text.len() - limit * 2 / 3);
    format!("{}\n[{} bytes left out]\n{}", &text[..head], tail - head, &text[tail..]).into()
}

/// One line of at most `width` characters.
pub fn headline(text: &str, width: usize) -> String {
    let line = squeeze(text);
    match line.char_indices().nth(width) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line,
    }
}

/// The line or two in which a program that has failed most likely says why.
pub fn last_words(output: &str) -> String {
    let output = printable(output);
    let noise = regex!(r"(?i)log of this run|^\W*at |^npm \S+ (?:code|syscall|errno) ");
    let is_telling = |line: &&str| line.contains(char::is_alphabetic) && !noise.is_match(line);
    let lines: Vec<_> = output.lines().filter(is_telling).collect();
    let error = regex!(r"(?i)\b(?:err(?:or)?|fatal)\b|ERR_|Error:|could not be downloaded");
    let inability = regex!(r"(?i)\b(?:could not|couldn't|cannot|unable to)\b");
    let start = [error, inability]
        .into_iter()
        .find_map(|sign| lines.iter().position(|line| sign.is_match(line)));
    let start = start.unwrap_or(lines.len().saturating_sub(2));
    headline(&squeeze(&lines[start..lines.len().min(start + 2)].join(" ")), 300)
}

/// `text` as the beginning of a sentence.
pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// Every run of white space as one space.
pub fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Replaces each text in `value`, at any depth, by what `rewritten` makes of it.
pub fn rewrite_each(value: &mut Value, rewritten: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = rewritten(text),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite_each(item, rewritten)),
        Value::Object(fields) => fields.values_mut().for_each(|one| rewrite_each(one, rewritten)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// Drops what a terminal would obey instead of showing.
pub fn printable(text: &str) -> Cow<'_, str> {
    regex!(concat!(
        r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)",
        r"|[\p{Cc}\u{202a}-\u{202e}\u{2066}-\u{2069}--\n\t]"
    ))
    .replace_all(text, "")
}

/// The first few of `items`, and how many more there are.
pub fn some_of<T: AsRef<str>>(items: &[T]) -> String {
    let shown: Vec<_> = items.iter().take(5).map(AsRef::as_ref).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The known word that `word` is probably a typing mistake for.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |text: &str| text.to_lowercase().replace(['-', '_', ' '], "");
    let word = plain(word);
    known
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(&word, &plain(candidate)), candidate))
        .filter(|(distance, candidate)| *distance <= (candidate.len() / 4).min(2))
        .min()
        .map(|(_, candidate)| candidate)
}

/// Such as `1 check` or `2 checks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A whole number, such as `13,580,237`.
pub fn grouped(number: impl std::fmt::Display) -> String {
    let digits = number.to_string();
    let mut written = String::new();
    for (place, digit) in digits.char_indices() {
        if place > 0 && (digits.len() - place).is_multiple_of(3) {
            written.push(',');
        }
        written.push(digit);
    }
    written
}

/// Such as `criterion 1` or `criteria 2, 3`.
pub fn criteria(numbers: &[usize]) -> String {
    let list: Vec<_> = numbers.iter().map(usize::to_string).collect();
    format!("{} {}", if list.len() == 1 { "criterion" } else { "criteria" }, list.join(", "))
}

/// The word that stands for a variant in JSON, so that people and programs read the same one.
pub fn name(variant: &impl serde::Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().into()
}

/// The words of a sentence, without the punctuation that stands around a path in prose.
pub fn possible_paths(prose: &str) -> impl Iterator<Item = &str> {
    let words = prose.split(|c: char| c.is_whitespace() || "`'\"(),;:".contains(c));
    words.map(|word| word.trim_start_matches("./").trim_end_matches('.'))
}

/// A [`fingerprint`] that the order of keys does not change.
pub fn sorted_fingerprint(value: &impl serde::Serialize) -> String {
    let mut value = serde_json::json!(value);
    value.sort_all_objects();
    fingerprint(&value)
}

/// Markdown that shows `text` as it is.
///
/// Most symbols get a backslash. That does not stop GitHub from acting on `@ann` or `#12`, so those
/// are put in code spans.
pub fn markdown(text: &str) -> String {
    let special = regex!(concat!(
        // A code span.
        r"(`[^`\n]+`)",
        // A mention, a reference or an address.
        r"|(@[\w/-]+|(?:#|(?i:\bGH-))\d+|https?://[^\s`]+)",
        // A symbol, the start of a list, or an emoji's name.
        r"|[\\`*_\[\]<>|~#&$\n]|^[-+=]|^\d+[.)]|:[\w+-]+:",
    ));
    let (mut shown, mut from) = (String::new(), 0);
    for found in special.captures_iter(text) {
        let whole = found.get_match();
        shown += &text[from..whole.start()];
        from = whole.end();
        if found.get(1).or(found.get(2)).is_some() {
            // Two code spans that touch would be read as one, so a zero-width space parts them.
            let apart = if shown.ends_with('`') { "\u{200b}" } else { "" };
            shown.extend([apart, "`", whole.as_str().trim_matches('`'), "`"]);
            continue;
        }
        for c in whole.as_str().chars() {
            match c {
                '\n' => shown += "<br>",
                '`' => shown += "&#96;",
                c if c.is_ascii_punctuation() => shown.extend(['\\', c]),
                c => shown.push(c),
            }
        }
    }
    shown + &text[from..]
}

/// Whether `text` has each of `words`, in any case.
pub fn holds_words(text: &str, words: &str) -> bool {
    let text = text.to_lowercase();
    words.to_lowercase().split_whitespace().all(|word| text.contains(word))
}

/// How often `word` stands in `text` by itself, and not as part of a longer name.
pub fn count_word(text: &str, word: &str) -> usize {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    let stands_alone = |&(at, _): &(usize, &str)| {
        !text[..at].ends_with(is_in_name) && !text[at + word.len()..].starts_with(is_in_name)
    };
    text.match_indices(word).filter(stands_alone).count()
}

/// [`markdown`] for a table, where a pipe ends the cell even inside code.
pub fn markdown_cell(text: &str) -> String {
    let shown = markdown(&squeeze(text));
    let in_code = |code: &regex::Captures<'_>| code[0].replace('|', "\\|");
    regex!("`[^`]+`").replace_all(&shown, in_code).into()
}

/// Reads a JSON file of our own, unless its `format` is past the `newest` that this version knows.
pub fn stored<T: serde::de::DeserializeOwned>(bytes: &[u8], newest: u32) -> Result<T, Problem> {
    let damaged =
        |error| Problem::new(format!("it is damaged: {error}"), "Restore it, or move it aside.");
    let json: serde_json::Value = serde_json::from_slice(bytes).map_err(damaged)?;
    if json["format"].as_u64().is_some_and(|format| format > newest.into()) {
        return Err(Problem::new(
            "it was written by a newer Ouroboros",
            "Update Ouroboros to read it.",
        ));
    }
    serde_json::from_value(json).map_err(damaged)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_last_words_of_a_failure_are_those_that_name_its_cause() {
        for (output, expected) in [
            ("a\nb\nc\n", "b c"),
            ("npm error code E404\nnpm error 404 Not Found\n", "npm error 404 Not Found"),
            (
                "  It could not be downloaded\n  from there\n\ninstall [--dev]\n",
                "It could not be downloaded from there",
            ),
            (
                "Oops!\nIt couldn't find its settings.\nThey have moved.\nAsk us.\nGood luck.\n",
                "It couldn't find its settings. They have moved.",
            ),
        ] {
            assert_eq!(last_words(output), expected);
        }
    }

    #[test]
    fn a_projects_file_loses_only_its_byte_order_mark_and_its_invalid_bytes() {
        assert_eq!(decode_lossily(b"\xef\xbb\xbfcaf\xe9\r\n"), "caf\u{fffd}\r\n");
    }

    #[test]
    fn saved_forms_decode_alike() {
        let utf16: Vec<u8> = "\u{feff}é\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in ["é\n".as_bytes(), "\u{feff}é\r\n".as_bytes(), &utf16] {
            assert_eq!(decode(bytes).unwrap(), "é\n");
        }
        assert_eq!(decode(b"a\ncaf\xe9").unwrap_err().line, Some(2));
    }

    #[test]
    fn a_terminal_is_given_no_orders() {
        assert_eq!(printable("\x1b[2Ja\x1b]0;title\x07\r\u{202e}b\n\t"), "ab\n\t");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn clipping_bounds_any_text(text in "\\PC{0,200}", limit in 0_usize..300) {
            let clipped = clip(&text, limit);
            prop_assert!(clipped.len() <= limit + 30);
            prop_assert_eq!(clipped == text, text.len() <= limit);
        }
    }
}
