//! Rust keeps tests in the same file as the code.

use std::ops::Range;

use ouroboros_core::regex;

use super::adds_lines;

/// Where a file's test material is.
#[derive(Default)]
struct Parts {
    /// Items of the file itself, which can be moved to its end.
    outer: Vec<Range<usize>>,
    /// Items and statements inside other items.
    inner: Vec<Range<usize>>,
    doc_tests: Vec<Range<usize>>,
}

/// The code of one version of a file with the tests of another.
pub(crate) fn combine(code: &str, material: &str) -> String {
    let (ours, theirs) = (Parts::of(code), Parts::of(material));
    let (our_items, their_items) = (texts(code, &ours.outer), texts(material, &theirs.outer));
    let mut edits: Vec<(Range<usize>, &str)> = Vec::new();
    let mut appended = String::new();
    if our_items != their_items {
        edits.extend(ours.outer.iter().map(|range| (range.clone(), "")));
        appended.extend(their_items.into_iter().flat_map(|item| ["\n", item, "\n"]));
    }
    for (ours, theirs) in [(&ours.inner, &theirs.inner), (&ours.doc_tests, &theirs.doc_tests)] {
        let theirs = texts(material, theirs);
        let (mut new, mut gone) = (ours.clone(), theirs.clone());
        new.retain(|range| !theirs.contains(&&code[range.clone()]));
        gone.retain(|text| !code.contains(text));
        // As many came as went: they were edited. Otherwise the new ones have no counterpart.
        let edited = new.len() == gone.len();
        edits.extend(
            new.into_iter()
                .enumerate()
                .map(|(n, range)| (range, if edited { gone[n] } else { "" })),
        );
    }
    edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    let mut combined = code.to_owned();
    for (range, text) in edits {
        combined.replace_range(range, text);
    }
    combined + &appended
}

pub(super) fn only_adds(before: &str, after: &str) -> bool {
    let material = |source| {
        let Parts { outer, inner, doc_tests } = Parts::of(source);
        texts(source, &[outer, inner, doc_tests].concat()).join("\n")
    };
    adds_lines(&material(before), &material(after))
}

/// The modules that a file declares and that live in files of their own.
pub(crate) fn modules(source: &str) -> Vec<String> {
    let declared = regex!(r"(?m)^(?:pub(?:\([^)]*\))? )?mod (\w+);");
    declared.captures_iter(&mask(source)).map(|found| found[1].to_owned()).collect()
}

fn texts<'a>(source: &'a str, ranges: &[Range<usize>]) -> Vec<&'a str> {
    ranges.iter().map(|range| &source[range.clone()]).collect()
}

impl Parts {
    fn of(source: &str) -> Self {
        let code = mask(source);
        let marks_test =
            regex!(r"#\[\s*(?:cfg\(\s*(?:all\(\s*)?test\b|(?:\w+::)*(?:test|rstest|test_case)\b)");
        let mut parts = Self::default();
        let (mut from, mut depth) = (0, 0);
        for attributes in regex!(r"(?:#\[[^\[\]]*(?:\[[^\]]*\][^\[\]]*)*\]\s*)+").find_iter(&code) {
            if attributes.start() < from || !marks_test.is_match(attributes.as_str()) {
                continue;
            }
            depth += code[from..attributes.start()].bytes().map(nesting).sum::<i32>();
            from = item_end(&code, attributes.end());
            // A doc comment left without its item would not compile.
            let docs =
                regex!(r"(?m)(?:^[ \t]*///.*\n)*[ \t]*\z").find(&source[..attributes.start()]);
            let item = docs.map_or(attributes.start(), |docs| docs.start())..from;
            if depth == 0 { parts.outer.push(item) } else { parts.inner.push(item) }
        }
        let fenced =
            regex!(r"(?m)^[ \t]*//[/!] ?```.*\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!] ?```.*\n");
        let is_apart = |range: &Range<usize>| {
            !parts
                .outer
                .iter()
                .chain(&parts.inner)
                .any(|item| item.start < range.end && range.start < item.end)
        };
        let doc_tests =
            fenced.find_iter(source).map(|found| found.range()).filter(is_apart).collect();
        Self { doc_tests, ..parts }
    }
}

fn nesting(byte: u8) -> i32 {
    i32::from(b"{([".contains(&byte)) - i32::from(b"})]".contains(&byte))
}

/// An item ends at its semicolon or its closing brace; a field, at its comma.
fn item_end(code: &str, start: usize) -> usize {
    let is_field = !regex!(r"\A(?:pub\S*\s+)?(?:async |unsafe )*(?:fn|mod|impl|use|struct|enum|trait|type|const|static|let)\b").is_match(&code[start..]);
    let mut depth = 0;
    for (at, byte) in code.bytes().enumerate().skip(start) {
        depth += nesting(byte);
        match (depth, byte) {
            (..0, _) => return at,
            (0, b';') => return at + 1,
            (0, b',') if is_field => return at + 1,
            (0, b'}') if !code[at + 1..].starts_with([';', ',']) => return at + 1,
            _ => {}
        }
    }
    code.len()
}

/// The source with comments and literals blanked, byte for byte, so that their brackets do not count.
fn mask(source: &str) -> String {
    let opaque = regex!(concat!(
        r"//[^\n]*|(?s:/\*.*?\*/)",
        r####"|\b[bc]?r(?s:".*?"|#".*?"#|##".*?"##|###".*?"###)"####,
        r#"|"(?s:[^"\\]|\\.)*"|'(?:[^'\\]|\\.[^']*)'"#,
    ));
    opaque
        .replace_all(source, |found: &regex::Captures<'_>| " ".repeat(found[0].len()))
        .into_owned()
}
