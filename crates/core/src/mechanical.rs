//! Stage 1: the project's own checks, read against what they did on the base.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::outcome::{Outcome, Status, Trial};
use crate::regex;
use crate::text::some_of;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckKind {
    Lint,
    Build,
    Test,
    Static,
    Coverage,
}

impl CheckKind {
    pub const ALL: [Self; 5] = [Self::Lint, Self::Build, Self::Test, Self::Static, Self::Coverage];

    pub fn name(self) -> &'static str {
        match self {
            Self::Lint => "lint",
            Self::Build => "build",
            Self::Test => "test",
            Self::Static => "static",
            Self::Coverage => "coverage",
        }
    }
}

/// How a project checks itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Project {
    pub languages: Vec<String>,
    pub checks: Vec<ProjectCheck>,
    pub timeout_seconds: u64,
    pub coverage_threshold: f64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProjectCheck {
    pub kind: CheckKind,
    pub command: String,
    /// Found by detection rather than named in `mechanical.toml`, so its tool may be absent.
    pub detected: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Passed,
    /// It fails, but only as it did on the base.
    PreExisting,
    Skipped,
    Failed,
    /// Only the guard run fails.
    TestsChanged,
    Unverified,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ProjectCheckResult {
    pub kind: CheckKind,
    pub command: Option<String>,
    pub standing: Standing,
    pub reason: String,
    pub trial: Option<Trial>,
}

impl ProjectCheckResult {
    pub fn not_configured(kind: CheckKind) -> Self {
        let reason = "not configured".to_owned();
        Self { kind, command: None, standing: Standing::Skipped, reason, trial: None }
    }

    pub fn new(check: &ProjectCheck, trial: Trial, coverage_threshold: f64) -> Self {
        let (standing, mut reason) = stand(check, &trial, coverage_threshold);
        if !trial.candidate.flaky.is_empty() {
            reason = format!("{reason}; flaky: {}", some_of(&trial.candidate.flaky));
        }
        let command = Some(check.command.clone());
        Self { kind: check.kind, command, standing, reason, trial: Some(trial) }
    }
}

fn stand(check: &ProjectCheck, trial: &Trial, threshold: f64) -> (Standing, String) {
    let Trial { base, candidate, guard, .. } = trial;
    if candidate.status == Status::CouldNotRun {
        let absent = check.detected && base.status != Status::Passed && base.tests.ran() == 0;
        let standing = if absent { Standing::Skipped } else { Standing::Unverified };
        return (standing, format!("could not run: {}", candidate.cause));
    }
    let own = compare(check.kind, base, candidate);
    if matches!(own.0, Standing::Failed | Standing::Unverified) {
        return own;
    }
    if let Some((Standing::Failed | Standing::Unverified, why)) =
        guard.as_ref().map(|guard| compare(check.kind, base, guard))
    {
        return (Standing::TestsChanged, format!("with the tests as they were, {why}"));
    }
    if let Some(shortfall) = trial.shortfall() {
        return (Standing::Failed, shortfall);
    }
    match check.kind {
        CheckKind::Coverage if candidate.passed() => cover(base, candidate, threshold),
        _ => own,
    }
}

fn compare(kind: CheckKind, base: &Outcome, now: &Outcome) -> (Standing, String) {
    if now.passed() {
        let reason = match now.tests.passes() {
            0 => "exits normally".to_owned(),
            1 => "1 test passes".to_owned(),
            passes => format!("{passes} tests pass"),
        };
        return (Standing::Passed, reason);
    }
    let failing = now.tests.failing();
    let mut regressions = now.tests.failing_since(&base.tests);
    regressions.retain(|name| !base.flaky.contains(name));
    if !regressions.is_empty() {
        return (Standing::Failed, format!("newly failing: {}", some_of(&regressions)));
    }
    if !failing.is_empty() {
        return (
            Standing::PreExisting,
            format!("failed before the work too: {}", some_of(&failing)),
        );
    }
    if base.status != Status::Failed || !base.tests.failing().is_empty() {
        return (Standing::Failed, now.cause.clone());
    }
    if !now.diagnostics.is_empty() && kind != CheckKind::Test {
        let grew = |(key, count): (&String, &usize)| {
            (base.diagnostics.get(key) < Some(count)).then(|| key.clone())
        };
        let new: Vec<_> = now.diagnostics.iter().filter_map(grew).collect();
        return match new.as_slice() {
            [] => {
                (Standing::PreExisting, "it reports only what it reported before the work".into())
            }
            new => (Standing::Failed, format!("new findings: {}", some_of(new))),
        };
    }
    if now.cause == base.cause && shape(&now.output).is_subset(&shape(&base.output)) {
        (Standing::PreExisting, format!("it failed in the same way before the work: {}", now.cause))
    } else {
        let reason = "it failed before the work too, in a way that cannot be compared";
        (Standing::Unverified, format!("{reason}: {}", now.cause))
    }
}

/// The lines of an output without their numbers, which move with every edit and every run.
fn shape(output: &str) -> BTreeSet<String> {
    output.lines().map(|line| regex!(r"[\d.]+|\s+").replace_all(line, "").into_owned()).collect()
}

fn cover(base: &Outcome, now: &Outcome, threshold: f64) -> (Standing, String) {
    let percent = |share: f64| format!("{:.1}%", share * 100.0);
    let Some(covered) = now.coverage else {
        let reason = "it gave no coverage figure; have it write LCOV or Cobertura";
        return (Standing::Unverified, reason.into());
    };
    let reason = format!("{} covered, {} needed", percent(covered), percent(threshold));
    match base.coverage {
        _ if covered >= threshold => (Standing::Passed, reason),
        Some(before) if covered >= before => {
            (Standing::PreExisting, format!("{reason}; it was {}", percent(before)))
        }
        _ => (Standing::Failed, reason),
    }
}

#[cfg(test)]
mod tests {
    use super::Standing::{Failed, Passed, PreExisting, Skipped, TestsChanged, Unverified};
    use super::*;
    use crate::outcome::sketch_trial;

    fn standing(kind: CheckKind, detected: bool, trial: Trial) -> Standing {
        ProjectCheckResult::new(&ProjectCheck { kind, command: "c".into(), detected }, trial, 0.7)
            .standing
    }

    #[test]
    fn tests_are_compared_one_by_one() {
        for (trial, expected) in [
            ("fail a- | pass a+", Passed),
            ("fail a- b- | fail a+ b-", PreExisting),
            ("pass a+ a? | fail a-", PreExisting),
            ("fail a- b+ | fail a+ b-", Failed),
            ("pass a+ | fail a+ new-", Failed),
            ("fail a- b+ | fail", Failed),
            ("fail a- b+ | fail a-", Failed),
            ("pass a+ | pass a~", Failed),
            ("pass a+ | pass | pass a+", Passed),
            ("pass a+ | pass a+ | fail a-", TestsChanged),
            ("pass a+ | none", Unverified),
            ("none | none", Skipped),
        ] {
            assert_eq!(standing(CheckKind::Test, true, sketch_trial(trial)), expected, "{trial}");
        }
        assert_eq!(standing(CheckKind::Test, false, sketch_trial("none | none")), Unverified);
    }

    #[test]
    fn lint_is_compared_by_file_and_rule() {
        for (key, count, expected) in
            [("a E1", 2, PreExisting), ("a E1", 3, Failed), ("b E1", 1, Failed)]
        {
            let mut trial = sketch_trial("fail | fail");
            trial.base.diagnostics.insert("a E1".into(), 2);
            trial.candidate.diagnostics.insert(key.into(), count);
            assert_eq!(standing(CheckKind::Lint, true, trial), expected, "{key} {count}");
        }
    }

    #[test]
    fn an_opaque_failure_is_old_only_if_it_reads_the_same() {
        for (output, expected) in [("line 9: bad, 0.2s", PreExisting), ("worse", Unverified)] {
            let mut trial = sketch_trial("fail | fail");
            trial.base.output = "line 12: bad, 1.5s".into();
            trial.candidate.output = output.into();
            assert_eq!(standing(CheckKind::Test, true, trial), expected, "{output}");
        }
    }

    #[test]
    fn low_coverage_must_not_drop() {
        for (before, now, expected) in [
            (Some(0.9), Some(0.7), Passed),
            (Some(0.5), Some(0.5), PreExisting),
            (Some(0.5), Some(0.49), Failed),
            (None, Some(0.69), Failed),
            (Some(0.9), None, Unverified),
        ] {
            let mut trial = sketch_trial("pass | pass");
            (trial.base.coverage, trial.candidate.coverage) = (before, now);
            assert_eq!(standing(CheckKind::Coverage, false, trial), expected, "{before:?} {now:?}");
        }
    }
}
