//! Reads what `cargo nextest` prints.

use std::collections::BTreeMap;

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

use crate::report::number_before;

/// Records the tests of each run in `output`, and returns the lines outside those runs.
///
/// A run quotes what each failed test program printed, which must not be read a second time.
pub(super) fn read<'a>(output: &'a str, tests: &mut Tests) -> Vec<&'a str> {
    let start = regex!(r"^\s+Starting \d+ tests? across \d+ binar");
    let status = regex!(concat!(
        r"^\s*(?:TRY \d+ )?([A-Z][A-Z\d +-]*?) \[[ \d.s]+\] ",
        r"(?:\([^)]*\) )?\s*(\S+) +(\S.*)$",
    ));

    let mut rest = Vec::new();
    let mut lines = output.lines();
    while let Some(line) = lines.next() {
        if !start.is_match(line) {
            rest.push(line);
            continue;
        }

        // A test that is tried again is named again, and its last result counts.
        let mut results = BTreeMap::new();
        let mut passes = 0;
        for line in lines.by_ref() {
            if line.starts_with("     Summary [") {
                passes = number_before("passed", line);
                break;
            }
            let Some(found) = status.captures(line) else { continue };
            let (_, [word, program, name]) = found.extract();
            let result = match word {
                "PASS" | "LEAK" | "TMPASS" | "TIMEOUT-PASS" => Test::Passed,
                "SKIP" => Test::Skipped,
                _ if word.starts_with("SETUP") || word.starts_with("DELAY") => continue,
                _ => Test::Failed,
            };
            results.insert(format!("{program}::{name}"), result);
        }

        let named_passes = results.values().filter(|result| **result == Test::Passed).count();
        tests.reported = true;
        tests.unnamed_passes += passes.saturating_sub(named_passes);
        for (name, result) in results {
            tests.record(&name, result);
        }
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rust::Rust;
    use crate::toolchain::Toolchain;

    fn read_all(output: &str) -> Tests {
        let mut tests = Tests::default();
        Rust.read_printed_tests(output, &mut tests);
        tests
    }

    #[test]
    fn each_test_is_read_once_with_its_program() {
        let tests = read_all(include_str!("../../testdata/nextest.txt"));
        assert_eq!(tests.failing(), ["a-x::it::aborts", "a-x::it::bad"]);
        assert_eq!(tests.named["a-x::it::idle"], Test::Skipped);
        assert_eq!(tests.named["b-x::it::same"], Test::Passed);
        assert_eq!((tests.named.len(), tests.passes()), (9, 6));
    }

    #[test]
    fn the_last_try_counts_and_unnamed_passes_are_counted() {
        let tests = read_all(
            "    Starting 3 tests across 1 binary\n  TRY 1 FAIL [   0.1s] a flaky\n\
             test flaky ... FAILED\n  TRY 2 PASS [   0.1s] a flaky\n     \
             Summary [   0.2s] 3 tests run: 3 passed (1 flaky), 0 skipped\n",
        );
        assert_eq!((tests.failing().len(), tests.named.len(), tests.passes()), (0, 1, 3));
    }
}
