//! Joins the two accounts of one command: its reports, and what it printed.
//!
//! A command may call several runners, of which only some write a report, and one old failure in
//! that report would then excuse any new one elsewhere. But most runners give both accounts, each
//! with names of its own, so one cannot always be added to the other.

use std::borrow::Cow;
use std::collections::BTreeSet;

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

use super::UNHANDLED_ERROR;

pub(super) struct Accounts<'a> {
    pub(super) command: &'a str,
    pub(super) has_expected_status: bool,
    pub(super) reported: Tests,
    /// The names of the reports that have tests.
    pub(super) report_names: Vec<&'a str>,
    pub(super) printed: Tests,
    /// Those of a workspace, with one of which a printed name may begin.
    pub(super) packages: Vec<&'a str>,
}

impl Accounts<'_> {
    pub(super) fn joined(self) -> Tests {
        let Self { command, mut reported, mut printed, report_names, packages, .. } = self;
        let has_surely_passed = self.has_expected_status && !may_lose_status(command);
        if has_surely_passed {
            // Beside a report, such a failure is one that a passing test has printed.
            printed.named.retain(|name, result| match result {
                Test::Passed | Test::Skipped => true,
                Test::Failed => !reported.reported,
                Test::NotLoaded => !reported.reported && !name.contains(UNHANDLED_ERROR),
            });
        }
        if !reported.reported {
            return printed;
        }

        if report_names.iter().all(|name| is_of_runner_whose_output_is_not_read(name)) {
            if !calls_only_such_a_runner(command) {
                reported.unnamed_passes += printed.unnamed_passes;
                for (name, result) in printed.named {
                    reported.record(&name, result);
                }
            }
            return reported;
        }
        // In a workspace, the reports may be those of only some packages.
        let prints_more = packages.len() > 1 && printed.ran() > reported.ran();
        let (mut tests, other) =
            if prints_more { (printed, reported) } else { (reported, printed) };
        add_missing_failures(&mut tests, &other, &packages);
        tests
    }
}

/// `output` without the part in which pytest quotes what its tests have printed. Another runner's
/// results in there would be gone once the test is mended.
pub(super) fn without_quoted_output(output: &str) -> Cow<'_, str> {
    let quoted = regex!(concat!(
        r"(?m)^=+ (?:FAILURES|ERRORS|PASSES) =+\n(?:.*\n)*?",
        r"(?:=+ )?\d+ (?:failed|passed|errors?)\b.* in [\d.]+s(?: \(.*\))?(?: =+)?$",
    ));
    quoted.replace_all(output, "")
}

/// Whether `command` can exit with 0 although a part of it has failed, and without saying so as
/// `||` does.
fn may_lose_status(command: &str) -> bool {
    let unquoted = regex!(r#"(?s)'[^']*'|"(?:\\.|[^"\\])*"|\\.|\|\|"#).replace_all(command, "");
    unquoted.trim().contains([';', '|', '\n'])
}

/// These are the reports that our variables ask for. Any test that is printed beside them is
/// another runner's.
fn is_of_runner_whose_output_is_not_read(report_name: &str) -> bool {
    regex!(r"^(?:pytest.*\.xml|results\.unittest|junit-ruby-\d+\.xml|.*\.trx)$")
        .is_match(report_name)
}

fn calls_only_such_a_runner(command: &str) -> bool {
    let call = regex!(concat!(
        r"^(?:cd \S+ && )?[^;|&\n]*",
        r"\b(?:pytest|unittest|rspec|(?:manage\.py|rails|dotnet) test)\b[^;|&\n]*$",
    ));
    call.is_match(command.trim())
}

/// Adds to `tests` each failure that only the `other` account has.
///
/// The passes of that account are not taken, since they may count twice. So a mended test's name
/// is gone, and its failure is recorded as one of the kind that may go.
fn add_missing_failures(tests: &mut Tests, other: &Tests, packages: &[&str]) {
    let failing = tests.failing();
    let known: Vec<_> = failing.iter().map(|name| words(name, packages)).collect();
    for name in other.failing() {
        let own = words(&name, packages);
        let is_same = |known: &BTreeSet<&str>| {
            known.is_empty() == own.is_empty() && (known.is_subset(&own) || own.is_subset(known))
        };
        if !known.iter().any(is_same) {
            tests.record(&name, Test::NotLoaded);
        }
    }
}

/// A runner's two names for a test differ in their separators, and in how much of its place they
/// give. So the words of one are all in the other.
fn words<'a>(name: &'a str, packages: &[&str]) -> BTreeSet<&'a str> {
    let in_package = name.split_once("::").filter(|(package, _)| packages.contains(package));
    let name = in_package.map_or(name, |(_, rest)| rest);
    let end = regex!(r" #\d+$").find(name).map_or(name.len(), |number| number.start());
    regex!(r"\w+").find_iter(&name[..end]).map(|word| word.as_str()).collect()
}
