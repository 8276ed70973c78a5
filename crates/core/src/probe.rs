//! What it means that a check passes or fails on a probe, which is a small edit to the candidate.
//!
//! A probe that does not build, or that is stopped, says nothing and refuses nothing.

use serde::{Deserialize, Serialize};

use crate::outcome::{Outcome, Status, Test};
use crate::regex;

/// How a probe has shown that a check which turned green proves nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LostProof {
    EmptiedFunctions,
    AlteredExpectations,
    RemovedSuppressions,
}

impl LostProof {
    /// It follows the name of the check, and gives nothing of that away.
    pub fn reason(self) -> &'static str {
        match self {
            Self::EmptiedFunctions => {
                "rests on the worker's own tests, and those pass with the code's functions emptied"
            }
            Self::AlteredExpectations => {
                "passes even when its tests expect other results, so they cannot fail"
            }
            Self::RemovedSuppressions => {
                "fails as before once the new suppressions are taken out, so it was only silenced"
            }
        }
    }
}

/// Whether the check passed on `probe`, and had something to run there.
pub fn goes_unnoticed(probe: &Outcome) -> bool {
    probe.passed() && !probe.tests.found_none()
}

/// Whether each of `tests` passed on `probe`, whatever the others did. With no names to go by, the
/// whole check must have passed.
pub fn is_missed_by(tests: &[String], probe: &Outcome) -> bool {
    if tests.is_empty() {
        return goes_unnoticed(probe);
    }
    tests.iter().all(|name| probe.tests.named.get(name) == Some(&Test::Passed))
}

/// Whether one of `tests` ran and failed on `probe`. With no names to go by, the whole check must
/// have failed, and not for a fault that it found in one of the `edited` files.
pub fn is_caught_by(tests: &[String], probe: &Outcome, edited: &[&str]) -> bool {
    if tests.is_empty() {
        return probe.is_red() && !probe.was_stopped() && !finds_fault_in(edited, probe);
    }
    !probe.was_stopped()
        && tests.iter().any(|name| probe.tests.named.get(name) == Some(&Test::Failed))
}

/// Whether the check fails without the new suppressions for a reason that it had on the `base`.
///
/// If a feature's tests were what failed there, a `type: ignore` in its code has silenced no proof.
pub fn was_silenced(base: &Outcome, unsuppressed: &Outcome) -> bool {
    let (before, now) = (&base.diagnostics, &unsuppressed.diagnostics);
    let has_same_finding = now.keys().any(|finding| before.contains_key(finding));
    unsuppressed.is_red() && (has_same_finding || before.is_empty() && now.is_empty())
}

/// Whether a check notices a mutant, if that can be told. `candidate` is its run without the mutant,
/// and `path` is the mutant's file.
pub fn notices_mutant(candidate: &Outcome, mutant: &Outcome, path: &str) -> Option<bool> {
    if mutant.status == Status::CouldNotRun || mutant.was_stopped() {
        return None;
    }
    let newly_failing = mutant.tests.failing_since(&candidate.tests);
    if mutant.passed() {
        Some(false)
    } else if newly_failing.iter().any(|name| mutant.tests.named[name] == Test::Failed) {
        Some(true)
    } else if !candidate.passed() && newly_failing.is_empty() {
        (mutant.tests.passes() > 0).then_some(false)
    } else {
        // A test program that crashes names no failing test, and neither does one that is not built.
        let has_crashed = !candidate.tests.reported || !newly_failing.is_empty();
        let broke_build = mutant.follows_failed_build && !candidate.follows_failed_build;
        (has_crashed && !broke_build && !finds_fault_in(&[path], mutant)).then_some(true)
    }
}

/// Whether a compiler or a linter has named one of these files. What looks like a finding in any
/// other is more likely a failed assertion. A tool in a folder below leaves the start of a path out.
fn finds_fault_in(paths: &[&str], outcome: &Outcome) -> bool {
    let mut files = outcome
        .diagnostics
        .keys()
        .filter_map(|finding| finding.split(' ').next()?.rsplit('/').next());
    files.any(|name| paths.iter().any(|path| path.ends_with(name)))
}

/// Whether a criterion asks for tests of code that is there already.
///
/// Its first clause must be about tests. "`parse` takes hours, with a test" asks for behaviour, and
/// a test that passes on the old code does not show that.
pub fn asks_for_tests(goal: &str, description: &str) -> bool {
    let speaks_of_tests =
        regex!(r"(?i)(?:\b|_)(?:(?:doc)?tests?|tested|specs?|covered|coverage)(?:\b|_)|^cover\b");
    let begins_with_tests = |text: &str| {
        let mut clauses =
            regex!(r"[,;]|[.:]\s| with | so | and (?:an?|adds?|has|is|its?) ").split(text);
        let first = clauses.next().unwrap_or_default();
        speaks_of_tests.is_match(first)
            && !regex!(r"(?i)\b(?:pass|green|succeed|fix)").is_match(first)
    };
    begins_with_tests(description)
        || begins_with_tests(goal) && speaks_of_tests.is_match(description)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sketch;

    #[test]
    fn a_probe_that_does_not_build_or_end_says_nothing() {
        let own = ["new".to_owned()];
        for (probe, tests, is_missed, is_caught) in [
            ("pass old+ new+", &own[..], true, false),
            ("fail old- new+", &own, true, false),
            ("fail old+ new-", &own, false, true),
            ("fail file!", &own, false, false),
            ("slow new-", &own, false, false),
            ("pass 0", &own, false, false),
            ("pass", &[], true, false),
            ("pass 0", &[], false, false),
            ("fail", &[], false, true),
            ("fail a*", &[], false, false),
            ("fail test*", &[], false, true),
            ("none", &[], false, false),
        ] {
            let outcome = sketch::outcome(probe);
            let found = (is_missed_by(tests, &outcome), is_caught_by(tests, &outcome, &["a"]));
            assert_eq!(found, (is_missed, is_caught), "{probe}");
        }
    }

    #[test]
    fn only_a_finding_that_the_base_had_can_have_been_silenced() {
        for (base, unsuppressed, expected) in [
            ("fail a* b*", "fail a*", true),
            ("fail", "fail", true),
            ("fail a*", "fail b*", false),
            ("fail", "fail b*", false),
            ("fail a*", "pass", false),
            ("fail", "slow", false),
        ] {
            let found = was_silenced(&sketch::outcome(base), &sketch::outcome(unsuppressed));
            assert_eq!(found, expected, "{base} | {unsuppressed}");
        }
    }

    #[test]
    fn a_mutant_is_noticed_only_by_a_failure_of_its_own() {
        for (candidate, mutant, expected) in [
            ("pass a+", "pass a+", Some(false)),
            ("pass a+", "fail a-", Some(true)),
            ("pass a+", "fail file!", Some(true)),
            ("pass a+", "fail file! a*", None),
            ("pass a+", "fail", None),
            ("pass a+", "slow a-", None),
            ("fail a- b+", "fail a- b+", Some(false)),
            ("fail a- b+", "fail a- b-", Some(true)),
            ("fail a- b+", "fail", None),
            ("pass", "fail", Some(true)),
            ("pass", "fail a*", None),
            ("pass", "fail test*", Some(true)),
            ("pass", "none", None),
        ] {
            let found =
                notices_mutant(&sketch::outcome(candidate), &sketch::outcome(mutant), "src/a");
            assert_eq!(found, expected, "{candidate} | {mutant}");
        }
    }

    #[test]
    fn a_task_is_for_tests_only_if_they_are_its_subject() {
        for (goal, description, expected) in [
            ("g", "tests/test_discount.py tests discount, and its range error", true),
            ("g", "`parse` and `clock` have unit tests", true),
            ("g", "The rounding of discount() is covered", true),
            ("Cover discount() with tests", "It rounds down, and a test shows that", true),
            ("Cover discount() with tests", "It rounds down", false),
            ("g", "parse takes hours, with a test", false),
            ("g", "parse takes hours and has tests", false),
            ("g", "The tests in tests/test_hours.py pass", false),
            ("g", "The latest contest is shown", false),
        ] {
            assert_eq!(asks_for_tests(goal, description), expected, "{description}");
        }
    }
}
