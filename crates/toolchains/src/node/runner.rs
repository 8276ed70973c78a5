//! The test runners that a script may call, and how each is asked for a report.

use ouroboros_core::regex;
use serde_json::Value;

use super::manager::Manager;
use super::script;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Runner {
    Jest,
    Vitest,
    Mocha,
    Playwright,
    Bun,
    /// One whose results are read from what it prints.
    Printing,
}

impl Runner {
    /// The runner that one command calls, with the arguments that it is given.
    pub(super) fn called_by(step: &str) -> Option<(Self, &str)> {
        let call = regex!(concat!(
            r"(?:^|\s|\.?bin/)(jest|react-scripts test|vitest|_?mocha|playwright test|bun test",
            r"|ava|tape?|borp|uvu|jasmine|--test)(?:\.js)?(\s.*|)$",
        ));
        let (_, [program, arguments]) = call.captures(step)?.extract();
        let runner = match program {
            "jest" | "react-scripts test" => Self::Jest,
            "vitest" => Self::Vitest,
            "mocha" | "_mocha" => Self::Mocha,
            "playwright test" => Self::Playwright,
            "bun test" => Self::Bun,
            _ => Self::Printing,
        };
        Some((runner, arguments.trim()))
    }

    /// The runner that options at the end of `script` would reach, if it is the script's only one.
    ///
    /// Beside a report only failures are taken from what was printed, so a second runner's passes
    /// would not count.
    pub(super) fn at_end_of<'a>(manifest: &'a Value, script: &'a str) -> Option<(Self, &'a str)> {
        let steps = script::steps(manifest, script);
        let (last, earlier) = steps.split_last()?;
        // A runner may also be called by the path of a file in its package.
        let names_tests = regex!(r" test|/(?:jest|vitest|mocha|ava|tape?|jasmine)[\w-]*/");
        let may_test = |step: &&str| Self::called_by(step).is_some() || names_tests.is_match(step);
        // The options would go to the program that is given the runner's command as a text.
        let is_quoted = regex!(r"\b(?:concurrently|sh -c|start-server-and-test)\b").is_match(last);
        let found = Self::called_by(last).filter(|(_, arguments)| !arguments.contains("-- "));
        found.filter(|_| !is_quoted && !earlier.iter().any(may_test))
    }

    /// The variable, if any, and the options with which it writes a report that names every test.
    fn report_request(self) -> (&'static str, &'static str) {
        match self {
            Self::Jest => ("", r#"--json --outputFile="$OUROBOROS_REPORTS/jest.json""#),
            Self::Vitest => (
                "",
                concat!(
                    "--reporter=default --reporter=junit ",
                    r#"--outputFile.junit="$OUROBOROS_REPORTS/junit.xml""#,
                ),
            ),
            Self::Mocha => {
                ("", r#"--reporter json --reporter-options output="$OUROBOROS_REPORTS/mocha.json""#)
            }
            Self::Playwright => (
                r#"PLAYWRIGHT_JUNIT_OUTPUT_NAME="$OUROBOROS_REPORTS/junit.xml" "#,
                "--reporter=list,junit",
            ),
            Self::Bun => {
                ("", r#"--reporter=junit --reporter-outfile="$OUROBOROS_REPORTS/junit.xml""#)
            }
            Self::Printing => ("", ""),
        }
    }
}

/// The command that runs the script `name`, and has its runner write a report where it can.
pub(super) fn script_with_report(manager: Manager, manifest: &Value, name: &str) -> String {
    let script = script::text(manifest, name).unwrap_or_default();
    let (variable, options) = report_request(manifest, script);
    let separators = separators_to_runner(manifest, script);
    // Yarn and Bun would take a separator that is meant for an npm further in.
    let passes_separators = matches!(manager, Manager::Npm | Manager::Pnpm);
    if options.is_empty() || !separators.is_empty() && !passes_separators {
        return manager.run(name, "");
    }
    format!("{variable}{}", manager.run(name, &format!("{separators}{options}")))
}

/// The same for a `command` that is no script of the manifest.
pub(super) fn command_with_report(manifest: &Value, command: &str) -> String {
    match report_request(manifest, command) {
        ("", options) if !options.is_empty() => {
            format!("{command} {}{options}", separators_to_runner(manifest, command))
        }
        _ => command.to_owned(),
    }
}

fn report_request(manifest: &Value, script: &str) -> (&'static str, &'static str) {
    Runner::at_end_of(manifest, script).map_or(("", ""), |(runner, _)| runner.report_request())
}

/// A `--` for each npm that stands between `script` and its runner.
fn separators_to_runner(manifest: &Value, script: &str) -> String {
    let calls = std::iter::successors(script::own_steps(script).last(), |call| {
        script::own_steps(script::text(manifest, script::called_script(call)?)?).last()
    });
    let of_npm = calls.take(script::MOST_NESTING).filter(|call| regex!(r"\bnpm ").is_match(call));
    "-- ".repeat(of_npm.filter(|call| script::called_script(call).is_some()).count())
}
