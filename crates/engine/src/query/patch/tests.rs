use ouroboros_core::redact::Redactor;
use ouroboros_workspace::{ComparedFile, Hunk, LineChange, TreeEntry};

use super::assembly::command_for;
use super::changed_file::ChangedFile;
use super::lines::{Restraint, name_pieces};
use super::version::Version;
use super::*;

const FILE: &str = "100644";
const EXECUTABLE: &str = "100755";
const LINK: &str = "120000";
const SUBMODULE: &str = "160000";

/// A mode and a content.
type Side<'a> = Option<(&'a str, &'a [u8])>;

/// The pieces as one text, with each marker between `‹` and `›`.
fn spelled(pieces: &[Piece]) -> String {
    let spell = |Piece { kind, text }: &Piece| {
        if kind.is_marker() { format!("‹{text}›") } else { text.clone() }
    };
    pieces.iter().map(spell).collect()
}

fn labels(patch: &Patch) -> String {
    patch.labels.iter().map(|label| spelled(&label.pieces)).collect::<Vec<_>>().join("; ")
}

fn lines(patch: &Patch) -> Vec<String> {
    patch.lines.iter().skip(1).map(|line| spelled(&line.pieces)).collect()
}

/// The patches that a page gets for files whose every line is replaced.
fn bounded(files: &[(&str, Side<'_>, Side<'_>)]) -> Vec<Patch> {
    let compared = files.iter().map(|(path, ..)| ComparedFile {
        path: (*path).into(),
        renamed_from: None,
        before: None,
        after: None,
    });
    let compared: Vec<_> = compared.collect();
    let changed = files.iter().zip(&compared).map(|((path, old, new), compared)| {
        let versions = [old, new].map(|side| {
            let (mode, content) = (*side)?;
            let entry = TreeEntry { mode: mode.into(), object: text::digest(content)[..4].into() };
            Some(match mode {
                SUBMODULE => Version::unread(entry, 0),
                _ => Version::of(path, entry, content.into()),
            })
        });
        let count = |side: usize| versions[side].as_ref().map_or(0, |it| it.lines.len());
        let lines = [vec![LineChange::Removed; count(0)], vec![LineChange::Added; count(1)]];
        let hunks = vec![Hunk { old_start: 0, new_start: 0, lines: lines.concat() }];
        ChangedFile { compared, versions, hunks }
    });
    let redactor = Redactor::new(["hunter2hunter2".into(), "two lines\nof secret".into()]);
    patches_of(
        &changed.collect::<Vec<_>>(),
        Extent::Bounded { redactor: &redactor, command: "diff" },
    )
}

fn new_file(path: &str, content: &[u8]) -> Patch {
    bounded(&[(path, None, Some((FILE, content)))]).remove(0)
}

#[test]
fn each_kind_of_change_has_its_label() {
    let file = |content: &'static [u8]| Some((FILE, content));
    let (text, link) = (file(b"a\n"), Some((LINK, &b"../x"[..])));
    let executable = Some((EXECUTABLE, &b"a\n"[..]));
    for (old, new, expected) in [
        (text, file(b"b\n"), ""),
        (None, text, "new"),
        (text, None, "deleted"),
        (None, executable, "new; executable"),
        (text, executable, "made executable"),
        (executable, text, "no longer executable"),
        (None, file(b""), "new; empty"),
        (text, file(b""), "empty"),
        (None, link, "new; symbolic link to ../x"),
        (link, None, "deleted; symbolic link to ../x"),
        (link, Some((LINK, b"y")), "symbolic link to y; was symbolic link to ../x"),
        (file(b"../x"), link, "type changed: file → symbolic link; symbolic link to ../x"),
        (None, Some((SUBMODULE, b"")), "new; submodule at e3b0"),
        (file(b"\0"), file(b"\0\x01"), "binary, 2 bytes; was binary, 1 byte"),
        (None, file(b"run --every day # \0\n"), "new; hidden characters"),
        (None, file(b"#!\0\0\0\0\n"), "new; hidden characters"),
        (text, file(b"a\r\n"), "line ends: LF → CRLF"),
        (file(b"a\r\n"), text, "line ends: CRLF → LF"),
        (text, file(b"a\nb\r\n"), "line ends: LF → mixed"),
        (None, file(b"a\r\n"), "new; line ends: CRLF"),
        (file(b"a\r\n"), file(b"b\r\n"), ""),
        (text, file(b"a"), "no newline at the end"),
        (file(b"a"), text, "newline added at the end"),
        (
            None,
            Some((LINK, b"\x1b")),
            "new; symbolic link to ‹<U+001B>›; hidden characters in a name",
        ),
    ] {
        assert_eq!(labels(&bounded(&[("f", old, new)])[0]), expected, "{old:?} {new:?}");
    }
}

#[test]
fn what_cannot_be_seen_gets_a_marker() {
    for (line, expected) in [
        ("a\u{202e}b\u{2066}", "a‹<U+202E>›b‹<U+2066>›"),
        ("\u{feff}a\u{200b}\u{200d}b\u{ad}", "‹<U+FEFF>›a‹<U+200B>›‹<U+200D>›b‹<U+00AD>›"),
        ("\u{3164}\u{2800}\u{a0}\u{2028}", "‹<U+3164>›‹<U+2800>›‹<U+00A0>›‹<U+2028>›"),
        ("\x1b[2J\x7f\u{9b}a\rb", "‹<U+001B>›[2J‹<U+007F>›‹<U+009B>›a‹<U+000D>›b"),
        ("🏴\u{e0068}\u{e007f}", "🏴‹<U+E0068>›‹<U+E007F>›"),
        ("❤\u{fe0f}\u{fe0f}1\u{fe0f}🙂\u{200d}", "❤\u{fe0f}‹<U+FE0F>›1‹<U+FE0F>›🙂‹<U+200D>›"),
    ] {
        let patch = new_file("f", format!("{line}\n").as_bytes());
        assert_eq!(
            (lines(&patch), &*labels(&patch)),
            (vec![expected.into()], "new; hidden characters")
        );
    }
    assert_eq!(lines(&new_file("f.py", b"'caf\xe9' \xff\n")), ["'caf‹<0xE9>›' ‹<0xFF>›"]);
    let name = name_pieces(b"a\tb\n\xe9", Restraint::default());
    assert_eq!(spelled(&name), "a‹<U+0009>›b‹<U+000A>›‹<0xE9>›");
    assert_eq!(spelled(&name_pieces(b"a.txt ", Restraint::default())), "a.txt‹<U+0020>›");
}

#[test]
fn ordinary_text_stays_as_it_is() {
    let scotland = "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";
    for line in ["\té e\u{301} 한국어 שלום", "👩‍👩‍👧 👩🏽‍💻 🏳️‍🌈 ❤️ 1️⃣ 🇫🇷", scotland, "<U+202E> [redacted]"]
    {
        let patch = new_file("f", format!("{line}\n").as_bytes());
        assert_eq!((lines(&patch), &*labels(&patch)), (vec![line.into()], "new"));
    }
}

#[test]
fn line_ends_are_marked_where_they_differ() {
    let shown = |old, new| lines(&bounded(&[("f", Some((FILE, old)), Some((FILE, new)))])[0]);
    assert_eq!(shown(b"a\n", b"a\r\n"), ["a", "a‹<CRLF>›"]);
    assert_eq!(shown(b"a\r\n", b"b\r\n"), ["a", "b"]);
    assert_eq!(shown(b"a\n", b"a\r"), ["a", "a‹<U+000D>›", "No newline at the end"]);
}

#[test]
fn a_secret_is_redacted_and_takes_no_code_with_it() {
    let key =
        |body| format!("# -----BEGIN PRIVATE KEY-----\n{body}\n# -----END PRIVATE KEY-----\n");
    for (content, line, expected) in [
        ("a hunter2hunter2 b\u{200b}\n".into(), 0, "a ‹[redacted]› b‹<U+200B>›"),
        ("two lines\nof secret\n".into(), 1, "‹[redacted]›"),
        (key("MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\nAB=="), 2, "‹[redacted]›"),
        (key("MIIEvQIBADANBgkqhkiG9w0BAQEFAASC; rm -r data"), 1, "‹[redacted]›; rm -r data"),
    ] {
        let patch = new_file("f", content.as_bytes());
        assert_eq!(lines(&patch)[line], expected);
        assert!(patch.has_label(LabelKind::Redacted));
        assert_eq!(patch.shown_whole_by.as_deref(), Some("diff f"));
    }
}

#[test]
fn a_long_line_is_cut_between_characters_and_says_so() {
    let patch = new_file("f", format!("a{}\u{202e}\n", "é".repeat(600)).as_bytes());
    assert_eq!(lines(&patch), [format!("a{}‹[205 bytes left out]›", "é".repeat(499))]);
    assert_eq!(labels(&patch), "new; hidden characters; long lines cut");
    assert_eq!(patch.shown_whole_by.as_deref(), Some("diff f"));
}

#[test]
fn large_files_do_not_crowd_out_a_small_one() {
    let large = format!("{}\n", "x".repeat(900)).repeat(500);
    let mut files = vec![("large", None, Some((FILE, large.as_bytes()))); 6];
    files.push(("small", None, Some((FILE, b"a\n"))));
    let patches = bounded(&files);
    assert!(patches[..6].iter().all(|patch| patch.added == 500 && patch.shown_whole_by.is_some()));
    assert_eq!(labels(&patches[5]), "new; 500 lines left out");
    assert_eq!((lines(&patches[6]), &patches[6].shown_whole_by), (vec!["a".into()], &None));
}

#[test]
fn the_command_for_a_file_is_safe_to_paste() {
    for (path, expected) in [
        ("src/é.rs", "diff src/é.rs"),
        ("--patch", "diff './--patch'"),
        ("a $(b)", "diff './a $(b)'"),
        ("a\\'; b", "diff"),
        ("a\nb", "diff"),
    ] {
        let name = name_pieces(path.as_bytes(), Restraint::default());
        assert_eq!(command_for(&name, "diff"), expected);
    }
}

#[test]
fn a_path_names_a_file_or_a_folder() {
    for (asked, expected) in
        [("src/a.rs", true), ("./src/", true), (".", true), ("sr", false), ("/src", false)]
    {
        assert_eq!(is_within("src/a.rs", asked), expected, "{asked}");
    }
}
