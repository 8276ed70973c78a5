//! Reads what a check printed and wrote: its tests, its diagnostics and its coverage.

mod check_mistake;
pub(crate) mod coverage;
mod diagnostics;
pub(crate) mod groups;
mod other_runners;
mod outside_fault;
mod package_output;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use ouroboros_core::outcome::{Outcome, Status, Tests};
use ouroboros_core::regex;
use ouroboros_core::text::{clip, some_of};
use regex::{Regex, RegexSet};

pub use self::check_mistake::{
    MissingName, finds_invalid_source, finds_nothing_run, missing_names,
};
use self::other_runners::Accounts;
pub use self::outside_fault::{OutsideFault, outside_fault};
use crate::ALL;
use crate::toolchain::Toolchain;

/// The variable that names the folder into which any command may write its reports.
pub const REPORTS_VARIABLE: &str = "OUROBOROS_REPORTS";

/// The variable that is set when the test command is the coverage check too. It names the LCOV file
/// that a [`Reporter`](crate::environment::Reporter) should write.
pub const COVERAGE_VARIABLE: &str = "OUROBOROS_COVERAGE_REPORT";

/// How many bytes of the messages in a report are added to a check's output.
const KEPT_FAILURE_MESSAGES: usize = 4_000;

/// How the name of an error begins that belongs to no test. A project may tell its runner to pass
/// over those, and only the exit status then shows that it has.
pub(crate) const UNHANDLED_ERROR: &str = "an unhandled error";

/// Fills in `outcome` with what the `output` and the report `files` of a check's `command` say. Its
/// status so far is that of the command.
///
/// `project_folder` is where the check saw the project. It is cut from every path, so that a test
/// has one name in all checkouts.
pub fn read(
    outcome: &mut Outcome,
    command: &str,
    output: &str,
    files: &[ReportFile],
    project_folder: &Path,
) {
    let has_expected_status = outcome.passed();
    let folder_prefix = format!("{}/", project_folder.display());
    let output = output.replace(&folder_prefix, "");

    let mut reports = ReportedResults::default();
    let mut report_names = Vec::new();
    for ReportFile { name, text } in files {
        let Some(toolchain) = reader_of(name) else { continue };
        let earlier_tests = reports.tests.named.len();
        let read = match text {
            Ok(text) => {
                toolchain.read_report(name, &text.replace(&folder_prefix, ""), &mut reports)
            }
            Err(unreadable) => Err(unreadable.to_string().into()),
        };
        report_names.extend((reports.tests.named.len() > earlier_tests).then_some(name.as_str()));
        if let Err(damage) = read {
            outcome.status = Status::CouldNotRun;
            outcome.cause = format!("its report {name} is damaged: {damage}");
        }
    }
    outcome.coverage = reports.coverage.or_else(|| coverage::printed(&output));
    outcome.output.push_str(&clip(&reports.failure_messages, KEPT_FAILURE_MESSAGES));

    let own_output = other_runners::without_quoted_output(&output);
    let packages = package_output::by_package(&own_output);
    let accounts = Accounts {
        command,
        has_expected_status,
        reported: reports.tests,
        report_names,
        printed: printed_tests(&packages, files),
        packages: packages.keys().copied().collect(),
    };
    outcome.tests = accounts.joined();

    // A pipe or an exit handler can turn any status into 0, so a reported failure counts too.
    let failing = outcome.tests.failing();
    if !failing.is_empty() && outcome.status != Status::CouldNotRun {
        outcome.status = Status::Failed;
        outcome.cause = format!("failing tests: {}", some_of(&failing));
    }
    if !outcome.passed() {
        outcome.diagnostics = diagnostics::count(&package_output::by_package(&output));
    }
}

/// A file that a check wrote, and for whose name [`is_report`] holds.
pub struct ReportFile {
    /// Its name, without any folder.
    pub name: String,
    pub text: std::io::Result<String>,
}

/// Whether a file of this name is a report that can be read.
pub fn is_report(file_name: &str) -> bool {
    reader_of(file_name).is_some()
}

/// `output` without what tools say only of the variables that we have set. It names a temporary
/// folder, so it would make two runs differ.
pub fn without_notices_of_our_variables(output: &str) -> Cow<'_, str> {
    regex!(r"(?m)^Picked up JAVA_TOOL_OPTIONS: .*-Djava\.io\.tmpdir=.*\n").replace_all(output, "")
}

/// The variables that make runners name each test, however deep in a script they are called.
pub fn variables(reports_folder: &Path) -> Vec<(&'static str, String)> {
    let mut variables = vec![(REPORTS_VARIABLE, reports_folder.display().to_string())];
    for toolchain in ALL {
        variables.extend(toolchain.report_variables(reports_folder));
    }
    variables
}

/// How to recognise what the tools of one ecosystem write and print. The patterns are regular
/// expressions, and those for output are tried on each line.
pub(crate) struct OutputPatterns {
    /// Patterns for the whole names of its report files.
    pub(crate) report_files: &'static [&'static str],
    /// A command was looked for on `PATH` and not found. The one group is its name.
    pub(crate) command_not_found: &'static [&'static str],
    /// A tool that is there lacks a part, such as a plugin. The one group is that part's name.
    pub(crate) component_not_installed: &'static [&'static str],
    /// An import failed. The one group is the name of what was imported.
    pub(crate) import_failed: &'static [&'static str],
    /// The packages of its runners and linters, which are never the project's own modules.
    pub(crate) tool_packages: &'static [&'static str],
    /// Any other fault outside the project. All that matches is shown as the cause.
    pub(crate) other_outside_faults: &'static [&'static str],
    /// A runner was called wrongly, or found no file to run.
    pub(crate) runner_ran_nothing: &'static [&'static str],
    /// A file is invalid in a way that no change to another file could mend. The one group is its
    /// path.
    pub(crate) invalid_source: &'static [&'static str],
    /// A module, or a name in the code, does not exist. The one group is that name.
    pub(crate) name_missing: &'static [&'static str],
    /// A module lacks what was imported from it. The two groups are that name and the module.
    pub(crate) name_not_in_module: &'static [&'static str],
}

/// What the report files of one run say.
#[derive(Default)]
pub(crate) struct ReportedResults {
    pub(crate) tests: Tests,
    pub(crate) coverage: Option<f64>,
    /// Why tests failed, from a runner that prints nothing while it writes a report.
    pub(crate) failure_messages: String,
}

/// Why a report could not be read.
pub(crate) type ReportDamage = Box<dyn std::error::Error>;

/// The number in front of `word` in a runner's summary, as in `3 passed`. It is 0 if there is none.
pub(crate) fn number_before(word: &str, summary: &str) -> usize {
    let Some((before, _)) = summary.split_once(&format!(" {word}")) else { return 0 };
    before.rsplit(' ').next().and_then(|number| number.parse().ok()).unwrap_or(0)
}

/// One pattern for a list of every toolchain's.
fn any_of(list: fn(&OutputPatterns) -> &'static [&'static str]) -> Regex {
    let lists = ALL.iter().map(|toolchain| list(toolchain.output_patterns()));
    let patterns: Vec<_> = lists.flatten().copied().collect();
    Regex::new(&format!("(?m){}", patterns.join("|"))).expect("valid patterns")
}

/// The tests in what each package printed. Two packages may well have tests of one name.
fn printed_tests(packages: &BTreeMap<&str, String>, files: &[ReportFile]) -> Tests {
    let mut all = Tests::default();
    for (package, output) in packages {
        let mut tests = Tests::default();
        for toolchain in ALL {
            if !files.iter().any(|file| toolchain.report_replaces_printed_tests(&file.name)) {
                toolchain.read_printed_tests(output, &mut tests);
            }
        }
        all.reported |= tests.reported;
        all.unnamed_passes += tests.unnamed_passes;
        for (name, result) in tests.named {
            let name = if package.is_empty() { name } else { format!("{package}::{name}") };
            all.record(&name, result);
        }
    }
    all
}

fn reader_of(file_name: &str) -> Option<&'static dyn Toolchain> {
    static NAMES: LazyLock<[RegexSet; ALL.len()]> = LazyLock::new(|| {
        ALL.map(|toolchain| {
            let patterns = toolchain.output_patterns().report_files.iter();
            RegexSet::new(patterns.map(|pattern| format!("^(?:{pattern})$")))
                .expect("valid patterns")
        })
    });
    NAMES.iter().position(|names| names.is_match(file_name)).map(|index| ALL[index])
}

#[cfg(test)]
mod tests;
