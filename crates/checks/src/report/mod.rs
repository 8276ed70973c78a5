//! Reads what a check printed and wrote: its tests, its diagnostics, its coverage.

mod diagnostics;
mod fault;
mod files;
mod printed;

use std::path::{Path, PathBuf};

use ouroboros_core::outcome::{Outcome, Status};
use ouroboros_core::text::some_of;
use ouroboros_workspace::Env;

pub(crate) use self::fault::outside_fault;
use self::files::Reports;
use crate::quote;

/// Puts the unittest reporter where [`ask_for_reports`] says it is.
pub(crate) fn install_reporter(folder: &Path) -> std::io::Result<()> {
    fs_err::create_dir_all(folder)?;
    fs_err::write(folder.join("sitecustomize.py"), include_str!("sitecustomize.py"))
}

/// Has runners name each test, however deep in a script they are called.
pub(crate) fn ask_for_reports(env: &mut Env, reporter: &Path, reports: &Path) {
    let report = |name: &str| reports.join(name).display().to_string();
    let pytest =
        format!("--junitxml={} --continue-on-collection-errors", quote(&report("pytest.xml")));
    env.insert("OUROBOROS_REPORTS".into(), reports.display().to_string());
    env.insert("OUROBOROS_UNITTEST_REPORT".into(), report("results.unittest"));
    env.insert("PYTEST_ADDOPTS".into(), pytest);
    env.insert("GOFLAGS".into(), "-test.v -count=1".into());
    crate::config::prepend(env, "PYTHONPATH", reporter);
}

/// Fills in what `output` and `files` say. Paths are given from `folder`, as the check saw it.
pub(crate) fn read(outcome: &mut Outcome, output: &str, files: &[PathBuf], folder: &Path) {
    let output = output.replace(&format!("{}/", folder.display()), "");
    let mut reports = Reports::default();
    for file in files {
        if let Err(damage) = reports.read(file, folder) {
            let name = file.file_name().unwrap_or_default().display();
            outcome.status = Status::CouldNotRun;
            outcome.cause = format!("its report {name} is damaged: {damage}");
        }
    }
    outcome.coverage = reports.coverage.or_else(|| printed::coverage(&output));
    outcome.tests = if reports.tests.reported { reports.tests } else { printed::tests(&output) };
    let failing = outcome.tests.failing();
    // A pipe or an exit handler can turn any status into 0.
    if !failing.is_empty() && outcome.status != Status::CouldNotRun {
        outcome.status = Status::Failed;
        outcome.cause = format!("failing tests: {}", some_of(&failing));
    }
    if !outcome.passed() {
        outcome.diagnostics = diagnostics::count(&output);
    }
}

#[cfg(test)]
mod tests;
