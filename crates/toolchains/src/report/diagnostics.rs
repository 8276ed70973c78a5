//! What compilers and linters report, counted by file and rule, so that moved lines do not matter.
//!
//! Tools of different languages share a few layouts, so these are read in one place.

use std::collections::BTreeMap;

use ouroboros_core::{regex, text};

/// How often each `file rule` pair is reported in what `packages` printed.
pub(super) fn count(packages: &BTreeMap<&str, String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for (package, output) in packages {
        for Diagnostic { file, message } in diagnostics(output) {
            // Some tools name a file from the package's folder, and others give its whole path.
            let key = if file.starts_with(package) {
                format!("{file} {}", rule(message))
            } else {
                format!("{package}/{file} {}", rule(message))
            };
            *counts.entry(key).or_default() += 1;
        }
    }
    counts
}

fn diagnostics(output: &str) -> impl Iterator<Item = Diagnostic<'_>> {
    let mut previous_line = "";
    let mut file_heading = "";
    output.lines().filter_map(move |line| {
        let found = diagnostic(line, previous_line, file_heading);
        if let Some(heading) = regex!(r"^(\S+\.\w+)$|^  (\S+\.\w+):\d+:\d+$").captures(line) {
            [file_heading] = heading.extract().1;
        }
        previous_line = line;
        found.filter(|found| !found.message.starts_with("note"))
    })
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

    // Standard indents its lines, Biome rules them off, and tsc has a second layout for people.
    let of_javascript = regex!(concat!(
        r"^  (\S+\.\w+):\d+:\d+: .* \(([\w@/-]+)\)$",
        r"|^(?:\./)?(\S+\.\w+)(?::\d+:\d+)? ([a-z][\w/]+) +(?:FIXABLE +)?━+$",
        r"|^(\S+\.\w+):\d+:\d+ - (error TS\d+: .*)$",
    ));
    if let Some(found) = of_javascript.captures(line.trim_end_matches(" (warning)")) {
        let (_, [file, message]) = found.extract();
        return Some(Diagnostic { file, message });
    }

    // ESLint, XO and tsd print the file as a heading above their messages.
    let below_heading = regex!(r"^\s+(?:\d+:\d+\s+((?:error|warning)\s.*)|[✖⚠]\s+\d+:\d+\s+(.*))$");
    if let Some(found) = below_heading.captures(line) {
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
