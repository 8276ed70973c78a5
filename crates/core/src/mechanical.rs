//! Stage 1: the project's own checks, read against what they did on the base.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::outcome::{Outcome, Status, Test};
use crate::project::{Project, ProjectCheck};
use crate::regex;
use crate::text::{last_words, some_of};
use crate::trial::{CandidateResult, Trial};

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

    pub fn runs_tests(self) -> bool {
        matches!(self, Self::Test | Self::Coverage)
    }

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

/// How one of the project's checks stands, by comparison with the base.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Passed,
    /// It fails, but only as it did on the base.
    PreExisting,
    /// The project has no such check, or its tool was only guessed at and is not installed.
    Skipped,
    Failed,
    /// Only the guard run fails.
    TestsChanged,
    /// It did not come to a result, or its failure cannot be compared with the base's.
    Unverified,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ProjectCheckResult {
    pub kind: CheckKind,
    pub command: Option<String>,
    pub standing: Standing,
    pub reason: String,
    pub trial: Option<Trial>,
    /// It is unverified because tests that the change bears on were not run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tests_not_run: bool,
}

impl ProjectCheckResult {
    pub fn not_configured(kind: CheckKind) -> Self {
        let reason = "not configured".to_owned();
        let standing = Standing::Skipped;
        Self { kind, command: None, standing, reason, trial: None, tests_not_run: false }
    }

    /// For `test_files` that the change bears on, and that none of the project's checks runs.
    pub fn no_command_runs(test_files: &str) -> Self {
        Self {
            standing: Standing::Unverified,
            reason: format!("no known command runs the tests of what has changed: {test_files}"),
            tests_not_run: true,
            ..Self::not_configured(CheckKind::Test)
        }
    }

    pub fn new(check: &ProjectCheck, trial: Trial, project: &Project) -> Self {
        let threshold = project.coverage_threshold;
        let is_measured_by_tests =
            check.kind == CheckKind::Coverage && project.measures_in_its_tests(&check.command);
        let (standing, mut reason) = if is_measured_by_tests {
            coverage_of_tests(check, &trial, threshold)
        } else {
            let (standing, reason) = standing_of(check, &trial, threshold);
            (standing, with_remarks(reason, &trial.candidate))
        };
        if !check.folder.is_empty() {
            reason = format!("in {}, {reason}", check.folder);
        }
        let (command, trial) = (Some(check.command.clone()), Some(trial));
        Self { kind: check.kind, command, standing, reason, trial, tests_not_run: false }
    }

    /// Whether it stands in the way of an approval, even of one that is not strict.
    pub fn refuses(&self) -> bool {
        matches!(self.standing, Standing::Failed | Standing::TestsChanged | Standing::Unverified)
    }

    /// Whether `check`, whose result this is, ran any test on the candidate.
    pub fn ran_tests(&self, check: &ProjectCheck) -> bool {
        let Some(Trial { candidate, .. }) = &self.trial else { return false };
        if candidate.status == Status::CouldNotRun {
            false
        } else if candidate.tests.reported {
            candidate.tests.ran() > 0
        } else {
            // A language's own runner names the tests that fail, so this one never came to any. And
            // a script such as `lint && test` stops at what its linter or its compiler finds.
            candidate.passed() || check.language.is_none() && !candidate.fails_with_findings()
        }
    }

    /// For a test check that the change bears on, and that ran none. A runner that started and found
    /// nothing is at fault only if the package `has_test_files`.
    pub fn withhold_for_unrun_tests(&mut self, has_test_files: bool) {
        let has_started = self.standing != Standing::Skipped && !self.refuses();
        if self.needs_work() || self.tests_not_run || has_started && !has_test_files {
            return;
        }
        self.reason = if has_started {
            format!("none of the tests of what has changed was run: {}", self.reason)
        } else {
            format!(
                "the tests of what has changed were not run: {}",
                self.reason.replacen("could not run: ", "", 1)
            )
        };
        (self.standing, self.tests_not_run) = (Standing::Unverified, true);
    }

    /// For a test check that ran without the compiled code that the change is in.
    pub fn withhold_for_unbuilt_code(&mut self) {
        if !self.refuses() {
            self.reason = "the tests ran without what has changed: it has to be compiled, and no \
                           `build` command has done that"
                .into();
            (self.standing, self.tests_not_run) = (Standing::Unverified, true);
        }
    }

    /// Whether a worker could mend it.
    pub fn needs_work(&self) -> bool {
        matches!(self.standing, Standing::Failed | Standing::TestsChanged)
    }

    /// Whether the check did not finish on the base, so that there is nothing to compare with.
    pub fn timed_out_on_base(&self) -> bool {
        self.trial.as_ref().is_some_and(|trial| trial.old_tests_on_old_code().timed_out())
    }
}

fn with_remarks(mut reason: String, candidate: &Outcome) -> String {
    if !candidate.flaky.is_empty() {
        reason.extend(["; flaky: ", &some_of(&candidate.flaky)]);
    }
    if let Some(advice) = &candidate.advice {
        reason.extend(["; ", advice]);
    }
    reason
}

/// Coverage that the tests' own run has measured. How that run ended is for the test check to say.
fn coverage_of_tests(check: &ProjectCheck, trial: &Trial, threshold: f64) -> (Standing, String) {
    let (base, now) = (trial.old_tests_on_old_code(), &trial.candidate);
    if !trial.candidate_ran() || !now.passed() && now.coverage.is_none() {
        (Standing::Skipped, "the tests did not come to a figure".into())
    } else if check.detected && now.coverage.is_none() && base.coverage.is_none() {
        (
            Standing::Skipped,
            "the tests gave no figure, so its tool seems not to be installed".into(),
        )
    } else {
        compare_coverage(base, now, threshold)
    }
}

/// The standing, and the reason for it.
fn standing_of(check: &ProjectCheck, trial: &Trial, threshold: f64) -> (Standing, String) {
    let candidate = &trial.candidate;
    match trial.candidate_result() {
        CandidateResult::CouldNotRun => {
            // A tool that we only guessed at, and that never ran here, is not the project's. If it
            // runs tests that the change bears on, the verifier withholds approval for those.
            let base = &trial.base;
            let has_run = base.passed() || base.tests.ran() > 0 || base.fails_with_findings();
            let is_absent = check.detected && !has_run;
            let standing = if is_absent { Standing::Skipped } else { Standing::Unverified };
            return (standing, format!("could not run: {}", candidate.cause));
        }
        CandidateResult::NeverFinishes => {
            let reason = format!("it finished neither before nor after: {}", candidate.cause);
            return (Standing::Unverified, reason);
        }
        CandidateResult::Failed(cause) if !candidate.is_red() => return (Standing::Failed, cause),
        CandidateResult::Failed(_) | CandidateResult::Passed => {}
    }

    let on_candidate = compare_with_base(check.kind, trial, candidate);
    if matches!(on_candidate.0, Standing::Failed | Standing::Unverified) {
        return on_candidate;
    }
    if let Some(guard) = trial.guard.outcome()
        && let (Standing::Failed | Standing::Unverified, why) =
            compare_with_base(check.kind, trial, guard)
    {
        let standing =
            if guard.was_not_prepared() { Standing::Unverified } else { Standing::TestsChanged };
        return (standing, format!("with the tests as they were, {why}"));
    }
    if let Some(shortfall) = trial.shortfall() {
        return (Standing::Failed, shortfall);
    }
    if check.kind == CheckKind::Coverage && candidate.passed() {
        return compare_coverage(trial.old_tests_on_old_code(), candidate, threshold);
    }
    on_candidate
}

/// A failure is pre-existing only if the base had the same one, as exactly as the output can tell:
/// test for test, or else by file and rule, or else line for line.
fn compare_with_base(kind: CheckKind, trial: &Trial, now: &Outcome) -> (Standing, String) {
    let base = trial.old_tests_on_old_code();
    if now.passed() {
        let reason = match now.tests.passes() {
            0 if kind == CheckKind::Test && !now.tests.reported => {
                "exits normally; only its exit status could be read".to_owned()
            }
            0 => "exits normally".to_owned(),
            1 => "1 test passes".to_owned(),
            passes => format!("{passes} tests pass"),
        };
        return match now.tests.named_as(&[Test::Skipped]).count() {
            0 => (Standing::Passed, reason),
            skipped => (Standing::Passed, format!("{reason}, {skipped} skipped")),
        };
    }
    if now.timed_out() {
        return (Standing::Failed, now.cause.clone());
    }

    if let Some(cause) = &now.failed_installation
        && !now.tests.failing().iter().any(|name| base.tests.named.get(name) == Some(&Test::Passed))
    {
        return (Standing::Unverified, format!("it fails, perhaps only because {cause}"));
    }
    if base.was_not_prepared() {
        let reason = format!("it fails, and could not run before the work: {}", base.cause);
        return (Standing::Unverified, reason);
    }

    let mut regressions = now.tests.failing_since(&base.tests);
    regressions.retain(|name| !base.flaky.contains(name));
    if base.timed_out() {
        // The base never came to some tests, and the one in flight only seems to have failed.
        regressions.retain(|name| base.tests.named.get(name) == Some(&Test::Passed));
    }
    if !regressions.is_empty() {
        return (Standing::Failed, format!("newly failing: {}", some_of(&regressions)));
    }
    if base.timed_out() {
        let reason = format!("it fails, and did not finish before the work: {}", now.cause);
        return (Standing::Unverified, reason);
    }

    let failing = now.tests.failing();
    if !failing.is_empty() {
        let reason = format!("failed before the work too: {}", some_of(&failing));
        return (Standing::PreExisting, reason);
    }
    // It fails and names no test. That is new if the base did not fail, or failed only in tests.
    if !trial.old_tests_fail_on_old_code() || !base.tests.failing().is_empty() {
        return (Standing::Failed, last_words_of(now));
    }
    // A suite's script may go on to a linter or to tests of types once its runner has passed. If no
    // test has, what looks like a finding is more likely a line of a traceback.
    if !now.diagnostics.is_empty() && (kind != CheckKind::Test || now.tests.passes() > 0) {
        return compare_diagnostics(base, now);
    }
    if now.cause == base.cause && shape(&now.output).is_subset(&shape(&base.output)) {
        let reason = format!("it failed in the same way before the work: {}", last_words_of(now));
        (Standing::PreExisting, reason)
    } else {
        let reason = "it failed before the work too, in a way that cannot be compared";
        (Standing::Unverified, format!("{reason}: {}", last_words_of(now)))
    }
}

/// The cause of a failure that names no test, with what the check itself said of it.
fn last_words_of(outcome: &Outcome) -> String {
    match last_words(&outcome.output) {
        said if said.is_empty() => outcome.cause.clone(),
        said => format!("{}: {said}", outcome.cause),
    }
}

/// No file may have more findings under a rule than it had.
///
/// A file that the work has moved is known by its findings. If `new.py` had none, and now has
/// exactly those of an `old.py` that no longer has any, it takes that file's place.
fn compare_diagnostics(base: &Outcome, now: &Outcome) -> (Standing, String) {
    let (before, after) = (findings_by_file(base), findings_by_file(now));
    let mut vanished: Vec<_> =
        before.iter().filter(|(file, _)| !after.contains_key(*file)).collect();

    let mut new = Vec::new();
    for (file, findings) in &after {
        let earlier = before.get(file).or_else(|| {
            let at = vanished.iter().position(|(_, old)| *old == findings)?;
            Some(vanished.remove(at).1)
        });
        for (rule, count) in findings {
            if *count > earlier.and_then(|old| old.get(rule)).copied().unwrap_or(0) {
                new.push(format!("{file} {rule}"));
            }
        }
    }
    if new.is_empty() {
        (Standing::PreExisting, "it reports only what it reported before the work".into())
    } else {
        (Standing::Failed, format!("new findings: {}", some_of(&new)))
    }
}

/// How often each rule was reported in each file.
fn findings_by_file(outcome: &Outcome) -> BTreeMap<&str, BTreeMap<&str, usize>> {
    let mut files = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (key, count) in &outcome.diagnostics {
        let (file, rule) = key.split_once(' ').unwrap_or((key, ""));
        files.entry(file).or_default().insert(rule, *count);
    }
    files
}

/// The lines of an output without their numbers, which move with every edit and every run.
fn shape(output: &str) -> BTreeSet<String> {
    output.lines().map(|line| regex!(r"[\d.]+|\s+").replace_all(line, "").into_owned()).collect()
}

/// Coverage that was below the threshold already may stay there, but must not drop.
fn compare_coverage(base: &Outcome, now: &Outcome, threshold: f64) -> (Standing, String) {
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
    use crate::sketch;

    fn standing(kind: CheckKind, detected: bool, trial: Trial) -> Standing {
        let check = ProjectCheck { detected, ..ProjectCheck::named(kind, "c") };
        ProjectCheckResult::new(&check, trial, &Project::default()).standing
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
            ("unprepared | unprepared", Skipped),
            ("pass a+ | unprepared", Unverified),
            ("unprepared | fail a-", Unverified),
            ("unprepared | pass a+ | unprepared", Unverified),
        ] {
            assert_eq!(standing(CheckKind::Test, true, sketch::trial(trial)), expected, "{trial}");
        }
        assert_eq!(standing(CheckKind::Test, false, sketch::trial("none | none")), Unverified);
    }

    #[test]
    fn a_time_out_is_never_a_pass_nor_a_pre_existing_failure() {
        for (trial, expected) in [
            ("slow | slow", Unverified),
            ("slow a+ b- | slow a- b+", Unverified),
            ("slow a+ b- | fail a+ b-", Unverified),
            ("slow a+ | fail a+ late-", Unverified),
            ("slow | fail", Unverified),
            ("slow a+ b- | fail a- b+", Failed),
            ("fail a- | slow a-", Failed),
            ("fail | slow", Failed),
            ("fail a- | fail a- | slow a-", TestsChanged),
            ("slow a+ b- | pass a+ b+", Passed),
        ] {
            assert_eq!(standing(CheckKind::Test, true, sketch::trial(trial)), expected, "{trial}");
        }
    }

    #[test]
    fn a_typo_in_the_work_does_not_make_a_detected_suite_look_absent() {
        let typo = Trial { work_mentions_missing_command: true, ..sketch::trial("fail | none:x") };
        assert_eq!(standing(CheckKind::Test, true, typo), Failed);
    }

    #[test]
    fn lint_is_compared_by_file_and_rule() {
        for (trial, expected) in [
            ("fail a* a* | fail a* a*", PreExisting),
            ("fail a* a* | fail a*", PreExisting),
            ("fail a* a* | fail a* a* a*", Failed),
            ("fail a* a* | fail b*", Failed),
            ("fail a* a* | fail moved* moved*", PreExisting),
            ("fail a* | fail a* copy*", Failed),
            ("fail a* | fail moved* copy*", Failed),
            ("fail a* | pass | fail a* b*", TestsChanged),
            ("fail a* | none", Unverified),
            ("fail | none", Skipped),
        ] {
            assert_eq!(standing(CheckKind::Lint, true, sketch::trial(trial)), expected, "{trial}");
        }
    }

    #[test]
    fn findings_that_follow_passing_tests_are_compared_as_a_linters_are() {
        for (trial, expected) in [
            ("fail t+ a* | fail t+ a*", PreExisting),
            ("fail t+ a* | fail t+ a* a*", Failed),
            ("fail t+ u+ a* | fail t+ a*", Failed),
            ("pass t+ | fail t+ a*", Failed),
            ("fail a* | fail a*", Unverified),
        ] {
            let mut found = sketch::trial(trial);
            found.candidate.output = "in another order".into();
            assert_eq!(standing(CheckKind::Test, true, found), expected, "{trial}");
        }
    }

    #[test]
    fn an_opaque_failure_is_old_only_if_it_reads_the_same() {
        for (output, expected) in [("line 9: bad, 0.2s", PreExisting), ("worse", Unverified)] {
            let mut trial = sketch::trial("fail | fail");
            trial.base.output = "line 12: bad, 1.5s".into();
            trial.candidate.output = output.into();
            assert_eq!(standing(CheckKind::Test, true, trial), expected, "{output}");
        }
    }

    #[test]
    fn coverage_from_the_tests_own_run_is_judged_by_its_figure_alone() {
        let check = |kind| ProjectCheck { detected: true, ..ProjectCheck::named(kind, "c") };
        let checks = vec![check(CheckKind::Test), check(CheckKind::Coverage)];
        let project = Project { checks, ..Project::default() };
        for (trial, before, now, expected) in [
            ("fail a- | fail a-", Some(0.9), Some(0.9), Passed),
            ("fail a- | fail a-", Some(0.9), Some(0.5), Failed),
            ("pass | pass", None, None, Skipped),
            ("pass | pass", Some(0.9), None, Unverified),
        ] {
            let mut trial = sketch::trial(trial);
            (trial.base.coverage, trial.candidate.coverage) = (before, now);
            let result = ProjectCheckResult::new(&project.checks[1], trial, &project);
            assert_eq!(result.standing, expected, "{before:?} {now:?}");
        }
    }

    #[test]
    fn after_a_failed_install_only_a_test_that_passed_before_can_fail() {
        for (trial, expected) in [
            ("pass a+ b+ | fail a+ b-", Failed),
            ("fail a+ b- | fail a+ b-", Unverified),
            ("pass a+ | fail a+ new-", Unverified),
        ] {
            let mut found = sketch::trial(trial);
            found.candidate.failed_installation = Some("the registry is down".into());
            assert_eq!(standing(CheckKind::Test, true, found), expected, "{trial}");
        }
    }

    #[test]
    fn a_suite_has_run_only_if_it_came_to_a_test() {
        for (language, candidate, has_run) in [
            (Some("Java"), "pass", true),
            (Some("Java"), "fail", false),
            (None, "fail", true),
            (None, "fail a- b*", true),
            (None, "fail b*", false),
            (None, "pass a~", false),
            (None, "fail file!", false),
            (None, "none", false),
        ] {
            let language = language.map(String::from);
            let check = ProjectCheck { language, ..ProjectCheck::named(CheckKind::Test, "c") };
            let trial = sketch::trial(&format!("pass | {candidate}"));
            let result = ProjectCheckResult::new(&check, trial, &Project::default());
            assert_eq!(result.ran_tests(&check), has_run, "{candidate}");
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
            let mut trial = sketch::trial("pass | pass");
            (trial.base.coverage, trial.candidate.coverage) = (before, now);
            assert_eq!(standing(CheckKind::Coverage, false, trial), expected, "{before:?} {now:?}");
        }
    }
}
