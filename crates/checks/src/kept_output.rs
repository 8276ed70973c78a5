//! The part of a check's output that is stored.

use ouroboros_core::{regex, text};

/// How many bytes of it that is, roughly.
pub(crate) const KEPT_OUTPUT: usize = 6_000;
const KEPT_OF_THE_START: usize = 600;
const KEPT_OF_THE_END: usize = 2_400;
/// How many lines are kept on each side of one that names a failing test.
const NEIGHBOURS: usize = 6;
const MOST_SOUGHT_TESTS: usize = 20;

/// Both ends of `output`, and between them what it says near the names of the `failing` tests.
///
/// A runner such as Go's prints each failure where it happens, so in a long log both ends may hold
/// only tests that pass.
pub(crate) fn around_failures(output: &str, failing: &[String]) -> String {
    if output.len() <= KEPT_OUTPUT {
        return output.into();
    }
    let start = output.floor_char_boundary(KEPT_OF_THE_START);
    let end = output.ceil_char_boundary(output.len() - KEPT_OF_THE_END);
    let lines: Vec<_> = output[start..end].lines().collect();

    // A report names a test with its package or file, and the log seldom does.
    let sought = failing.iter().take(MOST_SOUGHT_TESTS);
    let names: Vec<_> =
        sought.filter_map(|name| regex!(r"::|[./]| > ").split(name).last()).collect();
    let is_named = |line: &str| names.iter().any(|name| text::count_word(line, name) > 0);
    let mut is_kept = vec![false; lines.len()];
    for at in (0..lines.len()).filter(|at| is_named(lines[*at])) {
        is_kept[at.saturating_sub(NEIGHBOURS)..lines.len().min(at + NEIGHBOURS + 1)].fill(true);
    }
    if !is_kept.contains(&true) {
        return text::clip(output, KEPT_OUTPUT).into();
    }

    let marked: Vec<_> = lines.into_iter().zip(is_kept).collect();
    let mut middle = String::new();
    for alike in marked.chunk_by(|one, next| one.1 == next.1) {
        if alike[0].1 {
            middle.extend(alike.iter().flat_map(|(line, _)| [*line, "\n"]));
        } else {
            middle.extend(["[", &text::counted(alike.len(), "line"), " left out]\n"]);
        }
    }
    let middle = text::clip(&middle, KEPT_OUTPUT - KEPT_OF_THE_START - KEPT_OF_THE_END);
    format!("{}\n{middle}{}", &output[..start], &output[end..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_in_the_middle_of_a_long_log_is_kept() {
        let passes = "=== RUN   TestOther\n--- PASS: TestOther (0.00s)\n".repeat(400);
        let failure =
            "=== RUN   TestParse\n    flag_test.go:9: got é, want b\n--- FAIL: TestParse\n";
        let output = format!("first\n{passes}{failure}{passes}last\n");

        let kept = around_failures(&output, &["example.com/flags.TestParse".into()]);
        assert!(kept.starts_with("first\n") && kept.ends_with("last\n") && kept.contains(failure));
        assert!(kept.contains(" lines left out]") && kept.len() <= KEPT_OUTPUT, "{kept}");

        let unnamed = around_failures(&output, &["TestPars".into()]);
        assert_eq!(unnamed, text::clip(&output, KEPT_OUTPUT));
        assert_eq!(around_failures(failure, &["TestParse".into()]), failure);
    }
}
