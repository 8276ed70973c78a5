//! What compilers and linters report, counted by file and rule, so that moved lines do not matter.

use std::collections::BTreeMap;

use ouroboros_core::{regex, text};

pub(super) fn count(output: &str) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    let (mut previous, mut heading) = ("", "");
    for line in output.lines() {
        let one_line =
            regex!(r"^(?:vet: )?(?:\./)?([^\s:(]+\.\w+)(?::\d+(?::\d+)?:|\(\d+,\d+\):) (.+)$");
        let finding = if let Some(found) = one_line.captures(line) {
            Some(found.extract().1)
        } else if let Some(found) = regex!(r"^\s*--> (\S+?):\d+:\d+$").captures(line) {
            // rustc and ruff: the message is on the line above.
            Some([found.extract::<1>().1[0], previous])
        } else if let Some(found) = regex!(r"^\s+\d+:\d+\s+((?:error|warning)\s.*)$").captures(line)
        {
            // ESLint: the file is a heading.
            Some([heading, found.extract::<1>().1[0]])
        } else {
            let unformatted = regex!(r"^(?:Diff in |Would reformat: |\[warn\] )([^\s:]+\.\w+)");
            unformatted.captures(line).map(|found| [found.extract::<1>().1[0], "formatting"])
        };
        if let Some([file, message]) = finding.filter(|[_, message]| !message.starts_with("note")) {
            *counts.entry(format!("{file} {}", rule(message))).or_default() += 1;
        }
        if regex!(r"^\S+\.\w+$").is_match(line) {
            heading = line;
        }
        previous = line;
    }
    counts
}

/// The rule's code if the message has one, or else the message without its numbers.
fn rule(message: &str) -> String {
    let code = regex!(r"\b([A-Z]{1,5}\d{3,5})\b|  \[([\w-]+)\]$|\S  +([\w@/-]+)$");
    match code.captures(message) {
        Some(found) => found.extract::<1>().1[0].to_owned(),
        None => text::headline(&regex!(r"\d+").replace_all(message, "N"), 100),
    }
}
