//! Reads what `cargo test` prints.

use std::collections::BTreeSet;

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

use crate::report::number_before;

pub(super) fn read_cargo_test(lines: &[&str], tests: &mut Tests) {
    // A test is named as it ends, in one form with `--quiet` and another without. One that failed
    // is named again above its output.
    let result = regex!(concat!(
        r"^test (.+?) \.\.\. (ok|FAILED|ignored)",
        r"|^(\S+) --- (FAILED)$",
        r"|^---- (.+) (stdout) ----$",
    ));
    // The line of a doc test moves, so it must not be part of the name.
    let decoration = regex!(r" \(line \d+\)| - should panic");

    let mut current_crate = String::new();
    let mut prefix = String::new();
    let mut is_running = false;
    let mut named_passes = 0;
    let mut failures = BTreeSet::new();
    for (index, line) in lines.iter().enumerate() {
        if let Some(next_prefix) = target_prefix(line, &mut current_crate) {
            prefix = next_prefix;
        } else if let Some(found) = result.captures(line) {
            let (_, [name, word]) = found.extract();
            let name = format!("{prefix}{}", decoration.replace_all(name, ""));
            match word {
                "ok" => {
                    named_passes += 1;
                    tests.record(&name, Test::Passed);
                }
                "ignored" => tests.record(&name, Test::Skipped),
                // With `--show-output`, the output of passing tests is printed too.
                "stdout" if tests.named.contains_key(&name) => {}
                _ => {
                    failures.insert(name);
                }
            }
        } else if line.starts_with("test result: ") {
            tests.reported = true;
            is_running = false;
            tests.unnamed_passes += number_before("passed", line).saturating_sub(named_passes);
            named_passes = 0;
            // With `--nocapture`, what a test prints can part its name from its result.
            if failures.len() < number_before("failed", line) {
                let listed = listed_failures(&lines[..index]).iter();
                let names = listed.map(|name| decoration.replace_all(name.trim(), ""));
                failures.extend(names.map(|name| format!("{prefix}{name}")));
            }
            for name in std::mem::take(&mut failures) {
                tests.record(&name, Test::Failed);
            }
        } else if regex!(r"^running \d+ tests?$").is_match(line) {
            tests.reported = true;
            is_running = true;
        } else if is_running && line.starts_with("  process didn't exit successfully: ") {
            is_running = false;
            named_passes = 0;
            tests.record(&format!("{prefix}the test program"), Test::NotLoaded);
        }
    }

    // A test program that crashes prints no summary.
    for name in failures {
        tests.record(&name, Test::Failed);
    }
}

/// The list of failed tests with which `lines` end, if they are those before a summary.
fn listed_failures<'a>(lines: &'a [&'a str]) -> &'a [&'a str] {
    let lines = lines.strip_suffix(&[""]).unwrap_or(lines);
    match lines.iter().rposition(|line| !line.starts_with("    ")) {
        Some(heading) if lines[heading] == "failures:" => &lines[heading + 1..],
        _ => &[],
    }
}

/// If `line` announces a test program, what goes before the names of its tests to keep them apart
/// from those of the others.
///
/// Cargo does not say which crate an integration test belongs to. But it runs each crate's programs
/// together, and begins with the library or the main program, so that sets `current_crate`.
fn target_prefix(line: &str, current_crate: &mut String) -> Option<String> {
    if regex!(r"^\s+Doc-tests \S+$").is_match(line) {
        return Some(String::new());
    }
    let announcement = regex!(r"^\s+Running (unittests |)(\S+) \(.*/(\w+)-\w+\)$");
    let (_, [unit_tests, file, program]) = announcement.captures(line)?.extract();
    if !unit_tests.is_empty() && !regex!(r"(?:^|/)(?:bin|examples|benches)/").is_match(file) {
        *current_crate = format!("{program}::");
    }
    Some(match file {
        "src/lib.rs" => current_crate.clone(),
        _ => format!("{current_crate}{file}::"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tests_of_a_workspace_are_named_by_their_crates() {
        let output = include_str!("../../testdata/cargo-workspace.txt");
        let mut tests = Tests::default();
        read_cargo_test(&output.lines().collect::<Vec<_>>(), &mut tests);

        assert_eq!(tests.failing(), ["a_x::tests/it.rs::the test program"]);
        assert_eq!(
            tests.named_as(&[Test::Passed]).collect::<Vec<_>>(),
            [
                "a/src/lib.rs - f",
                "a_x::good",
                "a_x::src/main.rs::m",
                "b/src/lib.rs - f",
                "b_x::good",
                "b_x::src/main.rs::m",
                "b_x::tests/it.rs::same",
            ]
        );
    }
}
