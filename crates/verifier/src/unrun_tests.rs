//! Keeps work from being approved while the tests of a package that it changes were not run.

use ouroboros_core::mechanical::{CheckKind, ProjectCheckResult, Standing};
use ouroboros_core::project::{Project, ProjectCheck};
use ouroboros_core::text::some_of;
use ouroboros_toolchains::shell::starting_folder;
use ouroboros_toolchains::{
    ChangedPackage, JudgingFiles, ProjectFiles, calls_test_runner, folder_and_ancestors,
};

/// What the Seed's own commands run, which counts as run even if stage 1 has no such check.
pub(crate) struct SeedCommands<'a> {
    pub(crate) commands: Vec<&'a str>,
    pub(crate) files: JudgingFiles,
}

/// Leaves a result unverified if none of the tests of `package` ran on the `candidate`.
pub(crate) fn withhold_unless_tested(
    results: &mut Vec<ProjectCheckResult>,
    package: &ChangedPackage,
    project: &Project,
    candidate: &dyn ProjectFiles,
    of_seed: &SeedCommands<'_>,
) {
    let suites = suites_of(package, project);
    let has_run = suites.iter().any(|suite| {
        let mut own = results.iter().filter(|result| is_of(suite, result));
        own.any(|result| {
            result.ran_tests(suite) && !ran_only_others(result, suite, package, candidate)
        })
    });
    let is_runner_here =
        |command: &&str| calls_test_runner(command) && starting_folder(command) == package.folder;
    let is_run_by_seed = package.test_files.iter().any(|path| of_seed.files.contains(path))
        || suites.is_empty() && of_seed.commands.iter().any(is_runner_here);
    if has_run || is_run_by_seed || project.turned_off.contains(&CheckKind::Test) {
        return;
    }

    let idle = results
        .iter_mut()
        .find(|result| suites.iter().any(|suite| is_of(suite, result) && !result.ran_tests(suite)));
    match idle {
        Some(result) => result.withhold_for_unrun_tests(!package.test_files.is_empty()),
        None if package.test_files.is_empty() => {}
        None => {
            let result = ProjectCheckResult::no_command_runs(&some_of(&package.test_files));
            results.retain(|known| {
                known.kind != CheckKind::Test || known.command.is_some() || known.tests_not_run
            });
            if !results.contains(&result) {
                results.insert(results.partition_point(|known| known.kind <= result.kind), result);
            }
        }
    }
}

/// Leaves a suite unverified if it imports what has changed in `package` only once that is compiled,
/// and nothing has compiled it. The user's own commands are taken to do so.
pub(crate) fn withhold_unless_built(
    results: &mut [ProjectCheckResult],
    package: &ChangedPackage,
    project: &Project,
) {
    let Some(language) = package.compiled_for else { return };
    let is_for_language = |check: &ProjectCheck| {
        check.folder == package.folder && check.language.as_deref() == Some(language)
    };
    let is_built = project.checks.iter().any(|check| {
        let has_passed = |result: &ProjectCheckResult| {
            is_of(check, result) && result.standing == Standing::Passed
        };
        check.kind == CheckKind::Build
            && (is_for_language(check) || !check.detected)
            && results.iter().any(has_passed)
    });
    if is_built || project.setup.is_some() {
        return;
    }

    let suites = project.checks.iter().filter(|check| check.kind == CheckKind::Test);
    for suite in suites.filter(|suite| suite.detected && is_for_language(suite)) {
        let own = results.iter_mut().filter(|result| is_of(suite, result));
        own.for_each(ProjectCheckResult::withhold_for_unbuilt_code);
    }
}

fn is_of(check: &ProjectCheck, result: &ProjectCheckResult) -> bool {
    result.kind == check.kind && result.command.as_ref() == Some(&check.command)
}

/// The test checks that could run the tests of `package`: its own if it has any, or else those of
/// the projects above it.
fn suites_of<'p>(package: &ChangedPackage, project: &'p Project) -> Vec<&'p ProjectCheck> {
    let mut suites: Vec<_> = project.checks.iter().collect();
    suites.retain(|check| {
        let is_above = folder_and_ancestors(&package.folder).any(|above| above == check.folder);
        check.kind == CheckKind::Test && is_above
    });

    let is_in_language = |suite: &ProjectCheck| {
        suite.language.as_deref().is_some_and(|language| package.languages.contains(&language))
    };
    if package.has_tests_in_language || suites.iter().any(|suite| is_in_language(suite)) {
        suites.retain(|suite| suite.language.is_none() || is_in_language(suite));
    }
    if suites.iter().any(|suite| suite.folder == package.folder) {
        suites.retain(|suite| suite.folder == package.folder);
    }
    suites
}

/// Whether a suite above `package` names each test by its file, and no file is the package's.
fn ran_only_others(
    result: &ProjectCheckResult,
    suite: &ProjectCheck,
    package: &ChangedPackage,
    candidate: &dyn ProjectFiles,
) -> bool {
    let Some(tests) = result.trial.as_ref().map(|trial| &trial.candidate.tests) else {
        return false;
    };
    let is_of_other_file = |name: &String| {
        let file = name.split("::").next().unwrap_or(name);
        let path = format!("{}/{file}", suite.folder);
        let path = path.trim_start_matches('/');
        candidate.has(path) && !path.starts_with(&format!("{}/", package.folder))
    };
    suite.folder != package.folder
        && tests.unnamed_passes == 0
        && !tests.named.is_empty()
        && tests.named.keys().all(is_of_other_file)
}
