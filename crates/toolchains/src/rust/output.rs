//! Reads what `cargo test` prints.

use std::collections::BTreeSet;

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

use crate::report::number_before;

pub(super) fn read_cargo_test(output: &str, tests: &mut Tests) {
    // A test is named as it ends, in one form with `--quiet` and another without. One that failed
    // is named again above its output.
    let result = regex!(concat!(
        r"^test (.+?) \.\.\. (ok|FAILED|ignored)",
        r"|^(\S+) --- (FAILED)$",
        r"|^---- (.+) (stdout) ----$",
    ));
    // The line of a doc test moves, so it must not be part of the name.
    let decoration = regex!(r" \(line \d+\)| - should panic");

    let mut prefix = String::new();
    let mut named_passes = 0;
    let mut failures = BTreeSet::new();
    for line in output.lines() {
        if let Some(next_prefix) = target_prefix(line) {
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
            tests.unnamed_passes += number_before("passed", line).saturating_sub(named_passes);
            named_passes = 0;
            for name in std::mem::take(&mut failures) {
                tests.record(&name, Test::Failed);
            }
        } else if regex!(r"^running \d+ tests?$").is_match(line) {
            tests.reported = true;
        }
    }

    // A test program that crashes prints no summary.
    for name in failures {
        tests.record(&name, Test::Failed);
    }
}

/// If `line` announces a test program, what goes before the names of its tests to keep them apart
/// from those of the others.
fn target_prefix(line: &str) -> Option<String> {
    let announcement =
        regex!(r"^\s+(?:Running (?:unittests )?(\S+) \(.*/(\w+)-\w+\)|(Doc-tests) (\S+))$");
    Some(match announcement.captures(line)?.extract().1 {
        ["Doc-tests", _] => String::new(),
        ["src/lib.rs", package] => format!("{package}::"),
        [file, _] => format!("{file}::"),
    })
}
