//! The manual against the program: its examples, its links and its generated tables.
//!
//! The `console` blocks of a page are typed into one shell, after the page's setup in
//! `testdata/manual`. `MANUAL_PAGE=verdict` tries only that page.

use std::path::{Path, PathBuf};

use ouroboros_core::regex;

use crate::support::{ROOT, Scratch};

const SETUPS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/manual");
/// A line of its own stands for any lines. Within a line, it stands for any text.
const LEFT_OUT: &str = "…";
/// The shell prints this before each command.
const MARK: &str = "\u{1e}";

/// A command of an example, and the lines that the page shows under it.
#[derive(Default)]
struct Exchange {
    command: String,
    shown: Vec<String>,
}

fn pages() -> Vec<PathBuf> {
    let folders = [Path::new(ROOT).to_owned(), Path::new(ROOT).join("docs")];
    let files = folders.iter().flat_map(|folder| folder.read_dir().unwrap());
    let mut pages: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.sort();
    pages
}

fn name_of(page: &Path) -> &str {
    page.file_stem().unwrap().to_str().unwrap()
}

/// A command goes on after a backslash, and to the end of a here-document.
fn exchanges(text: &str) -> Vec<Exchange> {
    let blocks = text.split("```console\n").skip(1).map(|rest| rest.split("\n```").next().unwrap());
    let mut all = Vec::<Exchange>::new();
    for line in blocks.flat_map(str::lines) {
        let goes_on = |command: &str| {
            command.ends_with('\\') || command.contains("<<'END'") && !command.ends_with("\nEND")
        };
        match (all.last_mut(), line.strip_prefix("$ ")) {
            (Some(last), _) if goes_on(&last.command) => last.command.extend(["\n", line]),
            (_, Some(command)) => all.push(Exchange { command: command.into(), shown: vec![] }),
            (last, None) => last.expect("a block starts with `$ `").shown.push(line.into()),
        }
    }
    all
}

/// What each command prints, to stdout and stderr alike.
fn printed(page: &str, exchanges: &[Exchange]) -> Vec<String> {
    let mut scratch = Scratch::with_folder("home/todo").with_program_on_path();
    scratch.set_env("REPOSITORY", ROOT);
    let mut script =
        format!("exec 2>&1; set -e; . {SETUPS}/common.sh; . {SETUPS}/{page}.sh; set +e");
    for Exchange { command, .. } in exchanges {
        // The next command may be `echo $?`.
        script.extend(["\nwas=$?; printf ", MARK, "; (exit $was)\n", command]);
    }
    let output = scratch.sh(&script).stdout.replace(scratch.home.to_str().unwrap(), "/home/you");
    let parts: Vec<_> = output.split(MARK).map(String::from).collect();
    assert_eq!(parts.len(), exchanges.len() + 1, "the shell for {page} ended early:\n{output}");
    parts[1..].to_vec()
}

/// Without what differs from run to run, or from machine to machine.
fn steady(line: &str) -> String {
    let changing = regex!(
        r"[0-9a-f]{7,64}\b|\d{4}-\d\d-\d\d[ T][\d:]+|\b\d+(\.\d+)? ?m?s\b|127\.0\.0\.1:\d+|^Sandbox .*"
    );
    changing.replace_all(line.trim_end(), "#").into()
}

fn line_matches(shown: &str, real: &str) -> bool {
    let (shown, real) = (steady(shown), steady(real));
    let Some((start, rest)) = shown.split_once(LEFT_OUT) else { return shown == real };
    let Some(after) = real.strip_prefix(start) else { return false };
    let mut places = after.char_indices().map(|(at, _)| at).chain([after.len()]);
    places.any(|at| line_matches(rest, &after[at..]))
}

fn lines_match(shown: &[&str], real: &[&str]) -> bool {
    match (shown, real) {
        ([LEFT_OUT, rest @ ..], _) => (0..=real.len()).any(|at| lines_match(rest, &real[at..])),
        ([first, rest @ ..], [line, more @ ..]) => {
            line_matches(first, line) && lines_match(rest, more)
        }
        _ => shown.is_empty() && real.is_empty(),
    }
}

fn is_shown_truly(shown: &str, real: &str) -> bool {
    let [shown, real] =
        [shown, real].map(|text| text.trim_matches('\n').lines().collect::<Vec<_>>());
    lines_match(&shown, &real)
}

#[test]
fn an_example_may_leave_out_only_what_it_marks() {
    let real = "approved  orch_0123456789ab  Add it\nChanged  1 file\nNext     apply (0.3 s)\n";
    for (shown, is_true) in [
        ("approved  orch_ba9876543210  Add it\n…\nNext     apply (1.0 s)", true),
        ("…\nChanged  … file\n…", true),
        ("rejected  orch_0123456789ab  Add it\n…", false),
        ("approved  orch_0123456789ab  Add it\nNext     apply (0.3 s)", false),
        ("…\nChanged  2 files\n…", false),
        ("…\nChanged  1 file", false),
        ("", false),
    ] {
        assert_eq!(is_shown_truly(shown, real), is_true, "{shown}");
    }
}

#[test]
fn every_example_prints_what_its_page_shows() {
    // The pages show what is printed on Linux, in the full sandbox.
    let machine = Scratch::new();
    if !(machine.has_sandbox() && machine.has("python3 -m pytest --version")) {
        return;
    }
    let only = std::env::var("MANUAL_PAGE").ok();
    let (mut faults, mut count) = (Vec::new(), 0);
    for page in pages().iter().filter(|page| only.as_ref().is_none_or(|only| only == name_of(page)))
    {
        let (name, exchanges) = (name_of(page), exchanges(&fs_err::read_to_string(page).unwrap()));
        if exchanges.is_empty() {
            continue;
        }
        for (Exchange { command, shown }, real) in exchanges.iter().zip(printed(name, &exchanges)) {
            count += 1;
            if !is_shown_truly(&shown.join("\n"), &real) {
                faults.push(format!("{name}.md shows something else for\n$ {command}\n{real}"));
            }
        }
    }
    assert!(faults.is_empty() && count > 0, "{count} commands\n{}", faults.join("\n"));
}

/// As GitHub makes them of the headings.
fn anchors(text: &str) -> Vec<String> {
    let headings = text.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        regex!(r"[^\w -]").replace_all(&words, "").replace(' ', "-")
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_has_every_page() {
    let readme = fs_err::read_to_string(format!("{ROOT}/README.md")).unwrap();
    let mut faults = Vec::new();
    for page in pages() {
        let (name, text) = (name_of(&page), fs_err::read_to_string(&page).unwrap());
        if name != "README" && !readme.contains(&format!("{name}.md)")) {
            faults.push(format!("the README does not list {name}.md"));
        }
        for link in regex!(r"\]\(([^):#]*)(?:#([^)]+))?\)").captures_iter(&text) {
            let target =
                if link[1].is_empty() { page.clone() } else { page.with_file_name(&link[1]) };
            let has_anchor = |anchor: &str| {
                anchors(&fs_err::read_to_string(&target).unwrap()).iter().any(|one| one == anchor)
            };
            if !target.exists() || link.get(2).is_some_and(|anchor| !has_anchor(anchor.as_str())) {
                faults.push(format!("{name}.md links to {}", &link[0][1..]));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_references_are_those_of_the_code() {
    let scratch = Scratch::new();
    for page in ["commands", "settings", "switching"] {
        let table = scratch.run(&["reference", page]).exits(0).stdout;
        assert!(
            fs_err::read_to_string(format!("{ROOT}/docs/{page}.md")).unwrap().ends_with(&table),
            "end docs/{page}.md with `ouroboros reference {page}`"
        );
    }
    scratch.run(&["man-pages", "man"]).exits(0);
    assert!(scratch.read("man/ouroboros-run.1").contains(r"\-\-checks\-only"));
}
