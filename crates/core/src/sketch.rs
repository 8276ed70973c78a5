//! A short notation for outcomes, in which the verdict's rules are tested as tables.
//!
//! `fail a- b+` is a check that failed, with the test `a` failing and `b` passing.
//!
//! | First word | The check | Later words | The test |
//! |---|---|---|---|
//! | `pass`, `fail` | exited so | `a+`, `a-` | passed, failed |
//! | `slow` | timed out | `a~` | was skipped |
//! | `none` | lacks an outside tool | `a!` | is a file that did not load |
//! | `none:jq` | did not find `jq` | `a?` | passed on a second run |
//! | `bad` | cannot be parsed | `3` | so many passed, without names |
//! | `unprepared` | lacks a service | `a*` | is none, but a file with a linter's finding |

use crate::outcome::{Ending, Outcome, Status, Test};
use crate::trial::{GuardRun, Trial};

/// # Panics
/// If the sketch is not in the notation.
pub fn outcome(sketch: &str) -> Outcome {
    let mut words = sketch.split(' ');
    let first = words.next().unwrap_or_default();
    let (first, command) = match first.split_once(':') {
        Some((first, command)) => (first, Some(command.to_owned())),
        None => (first, None),
    };
    let (status, ending) = match first {
        "pass" => (Status::Passed, Ending::Exited),
        "fail" => (Status::Failed, Ending::Exited),
        "slow" => (Status::Failed, Ending::TimedOut),
        "none" => (Status::CouldNotRun, Ending::ToolMissing { command }),
        "bad" => (Status::CouldNotRun, Ending::BadCheck),
        "unprepared" => (Status::CouldNotRun, Ending::NotPrepared),
        other => panic!("`{other}` is no way for a check to end"),
    };
    let mut outcome = Outcome { status, ending: Some(ending), ..Outcome::default() };
    for word in words {
        match word.split_at(word.len() - 1) {
            (name, "+") => outcome.tests.record(name, Test::Passed),
            (name, "-") => outcome.tests.record(name, Test::Failed),
            (name, "~") => outcome.tests.record(name, Test::Skipped),
            (name, "!") => outcome.tests.record(name, Test::NotLoaded),
            (name, "?") => outcome.flaky.push(name.to_owned()),
            (name, "*") => *outcome.diagnostics.entry(format!("{name} E1")).or_default() += 1,
            _ => {
                outcome.tests.reported = true;
                outcome.tests.unnamed_passes = word.parse().expect("a number of tests");
            }
        }
    }
    outcome
}

/// From sketches of the base, the candidate and perhaps the guard run, with ` | ` between them.
///
/// # Panics
/// If there are fewer than two, or one is not in the notation.
pub fn trial(sketches: &str) -> Trial {
    let mut outcomes = sketches.split(" | ").map(outcome);
    let base = outcomes.next().expect("a sketch of the base");
    let candidate = outcomes.next().expect("a sketch of the candidate");
    let guard = outcomes.next().map_or(GuardRun::NotNeeded, GuardRun::Ran);
    Trial { guard, ..Trial::new(base, candidate) }
}
