use std::time::Duration;

use super::*;

fn never() -> Instant {
    Instant::now() + Duration::from_hours(1)
}

/// The source with each part that is not plain written as `Kind‹text›`.
fn marked(path: &str, source: &str) -> String {
    let part = |(range, kind): (Range<usize>, TokenKind)| match kind {
        TokenKind::Plain => source[range].to_owned(),
        _ => format!("{kind:?}‹{}›", &source[range]),
    };
    Highlights::of(path, source, never()).within(0..source.len()).into_iter().map(part).collect()
}

#[test]
fn each_language_has_its_tokens_told_apart() {
    for (path, expected) in [
        (
            "a.rs",
            "Keyword‹fn› Function‹f›(a: Type‹u8›) { a.Function‹g›(Constant‹1›); } Comment‹// if›",
        ),
        ("a.py", "Keyword‹def› Function‹f›(): Keyword‹return› String‹f'if ›{x}String‹'›"),
        ("a.ts", "Keyword‹const› a = String‹`a ›${Function‹run›(Constant‹true›)}String‹`›;"),
        ("a.go", "Keyword‹package› a\nKeyword‹var› b Type‹T› = String‹\"é\"›\n"),
        ("a.c", "Type‹int› Function‹f›() { Keyword‹return› Constant‹0›; }"),
        ("run", "Comment‹#!/bin/sh›\nFunction‹echo› String‹\"a ›$(Function‹id›)String‹\"›"),
        ("A.java", "Keyword‹class› A { Comment‹/* a\nif */› String‹\"// b\"› }"),
        ("a.rb", "Keyword‹def› a; String‹'#'› Keyword‹end›Comment‹ # b›"),
        ("a.yml", "a: it's b#c Constant‹1› it's"),
        ("a.json", "{String‹\"a\\\"\"›: Constant‹null›}"),
        ("a.css", "Comment‹/* a */› b { c: url(//d) }"),
        ("a.html", "Comment‹<!-- a -->›<a b=String‹\"c\"›>"),
        ("a.sql", "Keyword‹SELECT› a Comment‹-- b›"),
        ("Dockerfile", "Keyword‹RUN› a # b"),
        ("a.kt", "String‹\"a 1›\nComment‹/* b 2›"),
        ("notes.txt", "if \"a\" // 1"),
    ] {
        let source = ouroboros_core::regex!("[A-Z][a-z]+‹|›").replace_all(expected, "");
        assert_eq!(marked(path, &source), expected);
    }
}

#[test]
fn a_line_in_the_middle_of_a_comment_is_a_comment_even_in_a_file_too_large_to_parse() {
    for padding in [0, MOST_PARSED_BYTES] {
        let source = format!("/*\nlet a = 1;\n*/{}", "\n".repeat(padding));
        assert_eq!(
            Highlights::of("a.rs", &source, never()).within(3..13),
            [(3..13, TokenKind::Comment)]
        );
    }
}

#[test]
fn parsing_gives_way_to_patterns_at_the_deadline() {
    let source = "fn name() {}\n".repeat(1_000);
    for (deadline, of_name) in [(never(), TokenKind::Function), (Instant::now(), TokenKind::Plain)]
    {
        let highlights = Highlights::of("a.rs", &source, deadline);
        assert_eq!(highlights.within(0..2), [(0..2, TokenKind::Keyword)]);
        assert_eq!(highlights.within(3..7), [(3..7, of_name)]);
    }
}
