//! What one check did on one tree.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::confinement::Confinement;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Passed,
    Failed,
    /// An outside tool or the sandbox is at fault. It says nothing about the work.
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
}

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
}

/// The entry in [`Outcome::flaky`] for a check that names no tests.
pub const WHOLE_CHECK: &str = "the whole check";

impl Outcome {
    pub fn passed(&self) -> bool {
        self.status == Status::Passed
    }

    /// This failure, read in the light of a second run on the same tree.
    #[must_use]
    pub fn after_rerun(self, second: Self) -> Self {
        let passes_now = |name: &String| second.tests.named.get(name) == Some(&Test::Passed);
        let mut flaky = self.tests.failing();
        flaky.retain(|name| second.passed() || passes_now(name));
        if second.passed() {
            flaky.extend(flaky.is_empty().then(|| WHOLE_CHECK.to_owned()));
            return Self { flaky, ..second };
        }
        let mut first = self;
        first.tests.named.extend(flaky.iter().map(|name| (name.clone(), Test::Passed)));
        Self { flaky, ..first }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    Passed,
    Failed,
    Skipped,
    /// A file that did not build or import. Once it does, this name is gone.
    NotLoaded,
}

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
    /// Runners allow two tests of one name; both must count.
    pub fn record(&mut self, name: &str, test: Test) {
        self.reported = true;
        let mut unique = name.to_owned();
        for n in 2.. {
            if !self.named.contains_key(&unique) {
                break;
            }
            unique = format!("{name} #{n}");
        }
        self.named.insert(unique, test);
    }

    pub fn ran(&self) -> usize {
        self.those(&[Test::Passed, Test::Failed]).count() + self.unnamed_passes
    }

    pub fn passes(&self) -> usize {
        self.those(&[Test::Passed]).count() + self.unnamed_passes
    }

    pub fn failing(&self) -> Vec<String> {
        self.those(&[Test::Failed, Test::NotLoaded]).cloned().collect()
    }

    /// Whether some of the tests could not even be built or imported.
    pub fn incomplete(&self) -> bool {
        self.ran() == 0 || self.those(&[Test::NotLoaded]).next().is_some()
    }

    /// Failures that `before` did not have.
    pub fn failing_since(&self, before: &Self) -> Vec<String> {
        let failed_before =
            |name: &String| matches!(before.named.get(name), Some(Test::Failed | Test::NotLoaded));
        self.failing().into_iter().filter(|name| !failed_before(name)).collect()
    }

    /// Tests that ran in `before` and are gone or skipped here.
    pub fn lost_since(&self, before: &Self) -> Vec<String> {
        let runs =
            |name: &String| matches!(self.named.get(name), Some(Test::Passed | Test::Failed));
        let mut lost: Vec<_> =
            before.those(&[Test::Passed, Test::Failed]).filter(|n| !runs(n)).cloned().collect();
        if self.unnamed_passes + before.unnamed_passes > 0 {
            // A repaired test loses its name, so only the counts can be compared.
            let fewer = before.ran().saturating_sub(self.ran());
            lost =
                (fewer > 0).then(|| format!("{fewer} of {}", before.ran())).into_iter().collect();
        }
        lost
    }

    /// The tests that `other` has too.
    #[must_use]
    pub fn shared_with(&self, other: &Self) -> Self {
        let mut shared = self.clone();
        shared.named.retain(|name, _| other.named.get(name).is_some_and(|t| *t != Test::Skipped));
        shared.unnamed_passes = self.unnamed_passes.min(other.unnamed_passes);
        shared
    }

    fn those<'a>(&'a self, kinds: &'a [Test]) -> impl Iterator<Item = &'a String> {
        self.named.iter().filter(|(_, test)| kinds.contains(test)).map(|(name, _)| name)
    }
}

/// One check, on each tree that has a say in what its result means.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub base: Outcome,
    /// On the base's code with the tests that were allowed to change, if any did.
    pub rebased: Option<Outcome>,
    pub candidate: Outcome,
    /// On the candidate with the test material as the base had it, if any was touched.
    pub guard: Option<Outcome>,
}

impl Trial {
    /// Each run that a person is shown, with the name of its tree.
    pub fn by_tree(&self) -> impl Iterator<Item = (&'static str, &Outcome)> {
        let guard = self.guard.iter().map(|guard| ("guard run", guard));
        [("base", &self.base), ("candidate", &self.candidate)].into_iter().chain(guard)
    }

    /// The result before the work, by the tests that count now.
    pub fn before(&self) -> &Outcome {
        self.rebased.as_ref().unwrap_or(&self.base)
    }

    /// Whether the tests that were added between two runs on the old code show the change:
    /// one of them fails there, and passes on the candidate.
    pub fn is_shown_by(&self, before: &Outcome, after: &Outcome) -> bool {
        let now = &self.candidate.tests;
        let passes_now = |name: &String| match now.named.get(name) {
            Some(test) => *test == Test::Passed,
            None => now.unnamed_passes > 0,
        };
        let skipped = |tests: &Tests| tests.those(&[Test::Skipped]).count();
        let is_new = |name: &&String| before.tests.named.get(*name) != Some(&Test::Failed);
        let newly_unloaded = match after.tests.those(&[Test::NotLoaded]).collect::<Vec<_>>()[..] {
            [] => after.tests.ran() == 0 && before.passed(),
            ref files => files.iter().any(|file| !before.tests.named.contains_key(*file)),
        };
        // What does not load has no names, so it must at least not be skipped on the candidate.
        let unloaded = newly_unloaded && skipped(now) <= skipped(&self.base.tests);
        after.status == Status::Failed
            && (unloaded || after.tests.those(&[Test::Failed]).filter(is_new).any(passes_now))
    }

    /// Why the run that decides ran too few tests to count as a pass.
    pub fn shortfall(&self) -> Option<String> {
        let deciding = &self.guard.as_ref().unwrap_or(&self.candidate).tests;
        let owed = self.base.tests.shared_with(&self.before().tests);
        let lost = deciding.lost_since(&owed);
        (!lost.is_empty()).then(|| {
            format!("tests that ran before the work no longer run: {}", crate::text::some_of(&lost))
        })
    }
}

/// An outcome from a sketch such as `"fail a- b+"`: the status, then each test and its result.
#[cfg(test)]
pub(crate) fn sketch(sketch: &str) -> Outcome {
    let mut words = sketch.split(' ');
    let status = match words.next() {
        Some("pass") => Status::Passed,
        Some("fail") => Status::Failed,
        _ => Status::CouldNotRun,
    };
    let mut outcome = Outcome { status, ..Outcome::default() };
    for word in words {
        match word.split_at(word.len() - 1) {
            (name, "+") => outcome.tests.record(name, Test::Passed),
            (name, "-") => outcome.tests.record(name, Test::Failed),
            (name, "~") => outcome.tests.record(name, Test::Skipped),
            (name, "!") => outcome.tests.record(name, Test::NotLoaded),
            (name, "?") => outcome.flaky.push(name.to_owned()),
            _ => outcome.tests.unnamed_passes = word.parse().unwrap(),
        }
    }
    outcome
}

/// A trial from sketches of the base, the candidate and perhaps the guard run, between `|`.
#[cfg(test)]
pub(crate) fn sketch_trial(sketches: &str) -> Trial {
    let mut outcomes = sketches.split(" | ").map(sketch);
    let (base, candidate) = (outcomes.next().unwrap(), outcomes.next().unwrap());
    Trial { base, rebased: None, candidate, guard: outcomes.next() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_on_the_second_run_is_flaky() {
        let healed = sketch("fail a- b+").after_rerun(sketch("pass a+ b+"));
        assert_eq!((healed.passed(), healed.flaky), (true, vec!["a".to_owned()]));
        let partly = sketch("fail a- b-").after_rerun(sketch("fail a+ b-"));
        assert_eq!((partly.tests.failing(), partly.flaky), (vec!["b".into()], vec!["a".into()]));
        assert_eq!(sketch("fail").after_rerun(sketch("pass")).flaky, [WHOLE_CHECK]);
    }
}
