//! What compilers and linters report, counted by file and rule, so that moved lines do not matter.
//!
//! Tools of different languages share a few layouts, so these are read in one place.

use std::collections::BTreeMap;

use ouroboros_core::{regex, text};

/// How often each `file rule` pair is reported in `output`.
pub(super) fn count(output: &str) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    let mut previous_line = "";
    let mut file_heading = "";
    for line in output.lines() {
        if let Some(Diagnostic { file, message }) = diagnostic(line, previous_line, file_heading)
            && !message.starts_with("note")
        {
            *counts.entry(format!("{file} {}", rule(message))).or_default() += 1;
        }
        if regex!(r"^\S+\.\w+$").is_match(line) {
            file_heading = line;
        }
        previous_line = line;
    }
    counts
}

struct Diagnostic<'a> {
    file: &'a str,
    message: &'a str,
}

fn diagnostic<'a>(
    line: &'a str,
    previous_line: &'a str,
    file_heading: &'a str,
) -> Option<Diagnostic<'a>> {
    // Most tools print `a.go:3:1: message`, and tsc prints `a.ts(3,1): message`.
    let one_line =
        regex!(r"^(?:vet: )?(?:\./)?([^\s:(]+\.\w+)(?::\d+(?::\d+)?:|\(\d+,\d+\):) (.+)$");
    if let Some(found) = one_line.captures(line) {
        let (_, [file, message]) = found.extract();
        return Some(Diagnostic { file, message });
    }

    // Rustc and Ruff print the message, and then an arrow to the place.
    if let Some(found) = regex!(r"^\s*--> (\S+?):\d+:\d+$").captures(line) {
        let (_, [file]) = found.extract();
        return Some(Diagnostic { file, message: previous_line });
    }

    // ESLint prints the file as a heading above its messages.
    if let Some(found) = regex!(r"^\s+\d+:\d+\s+((?:error|warning)\s.*)$").captures(line) {
        let (_, [message]) = found.extract();
        return Some(Diagnostic { file: file_heading, message });
    }

    // Formatters name only the file.
    let unformatted = regex!(r"^(?:Diff in |Would reformat: |\[warn\] )([^\s:]+\.\w+)");
    let (_, [file]) = unformatted.captures(line)?.extract();
    Some(Diagnostic { file, message: "formatting" })
}

/// The rule's code if the message has one, or else the message without its numbers.
fn rule(message: &str) -> String {
    let code = regex!(r"\b([A-Z]{1,5}\d{3,5})\b|  \[([\w-]+)\]$|\S  +([\w@/-]+)$");
    match code.captures(message) {
        Some(found) => found.extract::<1>().1[0].to_owned(),
        None => text::headline(&regex!(r"\d+").replace_all(message, "N"), 100),
    }
}
