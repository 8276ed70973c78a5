//! What one check did on one tree. An outcome is a record, and nothing rewrites it afterwards.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::confinement::Confinement;
use crate::regex;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub status: Status,
    /// An outcome that an earlier version recorded has neither this nor a confinement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    /// What the sandbox enforced while it ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confinement: Option<Confinement>,
    /// Why it did not pass, in words that hold neither the command nor what was expected.
    pub cause: String,
    pub output: String,
    pub tests: Tests,
    /// How often each `file rule` pair was reported by a compiler or a linter.
    pub diagnostics: BTreeMap<String, usize>,
    /// The share of lines covered, from 0 to 1.
    pub coverage: Option<f64>,
    /// What failed at first and passed on a second run.
    pub flaky: Vec<String>,
    pub screenshot: Option<String>,
    /// The machine of a pool that ran it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
    /// Why some of its packages could not be installed, if it failed while other tests passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_installation: Option<String>,
    /// What the user could allow, so that it might pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
    /// How long it ran, which says how long a probe of it may.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub milliseconds: Option<u64>,
    /// It was stopped for printing too much, or for starting too many processes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exceeded_resources: bool,
    /// The project's build had failed on its tree.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub follows_failed_build: bool,
}

/// Why a check must be run again before work is refused on the strength of its outcome.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// It failed in a way that could be chance, and has had no second run.
    FailedOnce,
    /// It timed out while other checks had a share of the machine.
    RanBesideOthers,
    /// An earlier run found it.
    FromCache,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Passed,
    Failed,
    /// An outside tool, the sandbox or the check itself seems to be at fault.
    CouldNotRun,
}

/// How a check came to its end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "how", rename_all = "snake_case")]
pub enum Ending {
    /// It ran to its end, with whatever exit status.
    Exited,
    /// It was stopped at its time limit. Its status is [`Status::Failed`], but what it would have
    /// found is not known.
    TimedOut,
    /// Something that it needs from outside is missing. Its status is [`Status::CouldNotRun`].
    ToolMissing {
        /// The name that a shell could not find, unless a failed install explains that. It may
        /// be a tool's name or a typo in the work, and one run cannot tell which.
        command: Option<String>,
    },
    /// Its own script cannot be parsed. Its status is [`Status::CouldNotRun`].
    BadCheck,
    /// An installation, the project's `setup` or a service failed. Its status is
    /// [`Status::CouldNotRun`].
    NotPrepared,
    /// It was not run, since no result could have changed the verdict. Its status is
    /// [`Status::CouldNotRun`].
    NotNeeded,
}

/// The entry in [`Outcome::flaky`] for a check that names no tests.
pub const WHOLE_CHECK: &str = "the whole check";

impl Outcome {
    /// What stands for the run on the base of a check that finds nothing on the candidate.
    pub fn not_needed() -> Self {
        let cause = "it was not run, since the candidate passes".into();
        Self {
            status: Status::CouldNotRun,
            ending: Some(Ending::NotNeeded),
            cause,
            ..Self::default()
        }
    }

    pub fn was_not_prepared(&self) -> bool {
        self.ending == Some(Ending::NotPrepared)
    }

    pub fn passed(&self) -> bool {
        self.status == Status::Passed
    }

    /// Whether it is red, and a compiler or a linter has named what it finds wrong. A test runner's
    /// traceback looks like such a finding, and does not count.
    pub fn fails_with_findings(&self) -> bool {
        self.is_red() && !self.diagnostics.is_empty() && !self.tests.reported
    }

    pub fn timed_out(&self) -> bool {
        self.ending == Some(Ending::TimedOut)
    }

    /// Whether it was stopped at any of its limits.
    pub fn was_stopped(&self) -> bool {
        self.timed_out() || self.exceeded_resources
    }

    /// Whether it ran to its end and failed. One that was stopped might have passed a second later.
    pub fn is_red(&self) -> bool {
        self.status == Status::Failed && !self.timed_out()
    }

    /// The command that a shell could not find, if that is how it ended.
    pub fn missing_command(&self) -> Option<&str> {
        match &self.ending {
            Some(Ending::ToolMissing { command }) => command.as_deref(),
            _ => None,
        }
    }

    /// This failure, read in the light of a second run on the same tree.
    #[must_use]
    pub fn after_rerun(mut self, second: Self) -> Self {
        let passes_now = |name: &String| second.tests.named.get(name) == Some(&Test::Passed);
        let mut flaky = self.tests.failing();
        flaky.retain(|name| second.passed() || passes_now(name));
        if second.passed() {
            if flaky.is_empty() {
                flaky.push(WHOLE_CHECK.to_owned());
            }
            return Self {
                flaky,
                doubt: None,
                coverage: second.coverage.or(self.coverage),
                ..second
            };
        }
        self.tests.named.extend(flaky.iter().map(|name| (name.clone(), Test::Passed)));
        // This kind of failure is never named as passed. It is gone from a run that got as far.
        if second.is_red() && second.tests.ran() >= self.tests.ran().max(1) {
            let is_gone = |name: &String, test: &mut Test| {
                *test == Test::NotLoaded && !second.tests.named.contains_key(name)
            };
            let has_other_failure = !second.tests.failing_since(&self.tests).is_empty();
            if !has_other_failure && !second.tests.failing().is_empty() {
                flaky.extend(self.tests.named.extract_if(.., is_gone).map(|(name, _)| name));
            }
        }
        Self { flaky, doubt: None, ..self }
    }
}

/// What one test did.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    Passed,
    Failed,
    Skipped,
    /// A file that did not build or import, or another failure whose name is gone once it is
    /// mended.
    NotLoaded,
}

/// The tests that a runner reported.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tests {
    pub named: BTreeMap<String, Test>,
    /// Some runners name only their failures, and count the rest.
    pub unnamed_passes: usize,
    /// A test runner was seen to start, whatever it then found.
    pub reported: bool,
}

impl Tests {
    /// Runners allow two tests of one name, and both must count.
    pub fn record(&mut self, name: &str, test: Test) {
        self.reported = true;
        let mut unique = name.to_owned();
        for number in 2.. {
            if !self.named.contains_key(&unique) {
                break;
            }
            unique = format!("{name} #{number}");
        }
        self.named.insert(unique, test);
    }

    pub fn ran(&self) -> usize {
        self.named_as(&[Test::Passed, Test::Failed]).count() + self.unnamed_passes
    }

    pub fn passes(&self) -> usize {
        self.named_as(&[Test::Passed]).count() + self.unnamed_passes
    }

    pub fn failing(&self) -> Vec<String> {
        self.named_as(&[Test::Failed, Test::NotLoaded]).cloned().collect()
    }

    /// Whether some of the tests could not even be built or imported.
    pub fn incomplete(&self) -> bool {
        self.ran() == 0 || self.named_as(&[Test::NotLoaded]).next().is_some()
    }

    /// Whether a runner started, and found nothing to run.
    pub fn found_none(&self) -> bool {
        self.reported && self.ran() == 0
    }

    /// Failures that `before` did not have.
    pub fn failing_since(&self, before: &Self) -> Vec<String> {
        let failed_before =
            |name: &String| matches!(before.named.get(name), Some(Test::Failed | Test::NotLoaded));
        self.failing().into_iter().filter(|name| !failed_before(name)).collect()
    }

    /// Tests that ran in `before`, and are gone or skipped here.
    ///
    /// A test that has only moved is not gone. Its name holds its place, so `src/lib.rs - double`
    /// becomes `src/math.rs - math::double`: it is known by the last part of its name, and each
    /// new test stands for one old one at most. The same goes for a test whose name holds a value
    /// that has changed, such as the time of day or a parameter.
    pub fn lost_since(&self, before: &Self) -> Vec<String> {
        if self.unnamed_passes + before.unnamed_passes > 0 {
            // A repaired test loses its name, so only the counts can be compared.
            return match before.ran().saturating_sub(self.ran()) {
                0 => vec![],
                fewer => vec![format!("{fewer} of {}", before.ran())],
            };
        }
        let mut new = BTreeMap::<_, usize>::new();
        for name in self.named_as(&[Test::Passed, Test::Failed]) {
            if !before.named.contains_key(name) {
                *new.entry(lasting_part(name)).or_default() += 1;
            }
        }
        let mut lost = Vec::new();
        for name in before.named_as(&[Test::Passed, Test::Failed]) {
            match self.named.get(name) {
                Some(Test::Passed | Test::Failed) => {}
                Some(Test::Skipped | Test::NotLoaded) => lost.push(name.clone()),
                None => match new.get_mut(&lasting_part(name)) {
                    Some(unclaimed @ 1..) => *unclaimed -= 1,
                    _ => lost.push(name.clone()),
                },
            }
        }
        lost
    }

    /// Whether a test passes that has this name but for its place.
    pub fn passes_elsewhere(&self, name: &str) -> bool {
        self.named_as(&[Test::Passed]).any(|other| without_place(other) == without_place(name))
    }

    /// The tests that `other` has too, and does not skip.
    #[must_use]
    pub fn shared_with(&self, other: &Self) -> Self {
        let mut shared = self.clone();
        shared.named.retain(|name, _| other.named.get(name).is_some_and(|t| *t != Test::Skipped));
        shared.unnamed_passes = self.unnamed_passes.min(other.unnamed_passes);
        shared
    }

    /// The names of the tests that have one of these results.
    pub fn named_as<'a>(&'a self, results: &'a [Test]) -> impl Iterator<Item = &'a String> {
        self.named.iter().filter(|(_, test)| results.contains(test)).map(|(name, _)| name)
    }
}

/// A test's name without its place, its parameters, and any number that stands by itself.
fn lasting_part(name: &str) -> String {
    let without_parameters = regex!(r"(?s)(\w)\[.*\]$").replace(name, "$1[]");
    regex!(r"\b\d[\da-fTZ]*\b").replace_all(without_place(&without_parameters), "0").into_owned()
}

/// A test's name without the file and the modules that it is in.
fn without_place(name: &str) -> &str {
    let in_file = name.split_once(" - ").map_or(name, |(_, rest)| rest);
    in_file.rsplit("::").next().unwrap_or(in_file)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sketch;

    #[test]
    fn a_pass_on_the_second_run_is_flaky() {
        let rerun = |first, second| sketch::outcome(first).after_rerun(sketch::outcome(second));
        let healed = rerun("fail a- b+", "pass a+ b+");
        assert_eq!((healed.passed(), healed.flaky), (true, vec!["a".to_owned()]));
        let partly = rerun("fail a- b-", "fail a+ b-");
        assert_eq!((partly.tests.failing(), partly.flaky), (vec!["b".into()], vec!["a".into()]));
        let gone = rerun("fail a- b!", "fail a-");
        assert_eq!((gone.tests.named.len(), gone.flaky), (1, vec!["b".into()]));
        assert_eq!(rerun("fail a- b!", "fail a- c!").tests.failing(), ["a", "b"]);
        assert_eq!(rerun("fail", "pass").flaky, [WHOLE_CHECK]);
    }

    #[test]
    fn a_test_that_has_moved_is_not_lost() {
        for (before, now, lost) in [
            ("pass old::a+", "pass new::a+", ""),
            ("pass old::a+", "pass new::b+", "old::a"),
            ("pass x::a+ y::a+", "pass x::a+", "y::a"),
            ("pass x::a+ y::a+", "pass new::a+", "y::a"),
            ("pass old::a+", "pass old::a~ new::a+", "old::a"),
            ("pass old::a+", "pass new::a~", "old::a"),
            ("pass at-12:01+", "pass at-12:02+", ""),
            ("pass a[old]+", "pass a[new]+", ""),
            ("pass a[x]+ a[y]+", "pass a[z]+", "a[y]"),
            ("pass test_1+", "pass test_2+", "test_1"),
        ] {
            let found = sketch::outcome(now).tests.lost_since(&sketch::outcome(before).tests);
            assert_eq!(found.join(" "), lost, "{before} | {now}");
        }
        assert_eq!(without_place("src/lib.rs - double"), without_place("src/a.rs - a::double"));
    }
}
