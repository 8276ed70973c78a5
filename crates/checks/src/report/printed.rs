//! Results as runners print them. Each reader finds nothing in another runner's output.

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

pub(super) fn tests(output: &str) -> Tests {
    let mut tests = Tests::default();
    for reader in [cargo, go, tap, node_spec, unittest, jest, vitest] {
        reader(output, &mut tests);
    }
    tests
}

pub(super) fn coverage(output: &str) -> Option<f64> {
    let totals = regex!(concat!(
        r"(?mi)^(?:TOTAL\s[\d\s]*\s|coverage:\s*|total:\s+\(statements\)\s+)([\d.]+)%",
        r"|^\W*all files(?:\s*\|\s*([\d.]+))",
    ));
    let last = totals.captures_iter(output).last()?;
    Some(last.get(1).or(last.get(2))?.as_str().parse::<f64>().ok()? / 100.0)
}

/// The number in front of `word`, as in `3 passed`.
fn count(summary: &str, word: &str) -> usize {
    let before = summary.split_once(&format!(" {word}")).map_or("", |(before, _)| before);
    before.rsplit(' ').next().and_then(|number| number.parse().ok()).unwrap_or(0)
}

fn cargo(output: &str, tests: &mut Tests) {
    let (mut target, mut named_passes, mut named_failures) = (String::new(), 0, Vec::new());
    for line in output.lines() {
        if let Some(found) =
            regex!(r"^\s+(?:Running (?:unittests )?(\S+) \(.*/(\w+)-\w+\)|(Doc-tests) (\S+))$")
                .captures(line)
        {
            target = match found.extract().1 {
                ["Doc-tests", _] => String::new(),
                ["src/lib.rs", package] => format!("{package}::"),
                [file, _] => format!("{file}::"),
            };
        } else if let Some(found) = regex!(
            r"^test (.+?) \.\.\. (ok|FAILED|ignored)|^(\S+) --- (FAILED)$|^---- (.+) std(out) ----$"
        )
        .captures(line)
        {
            let (_, [name, word]) = found.extract();
            // A doc test is named by its line, which moves.
            let name = format!(
                "{target}{}",
                regex!(r" \(line \d+\)| - should panic").replace_all(name, "")
            );
            match word {
                "ok" => {
                    named_passes += 1;
                    tests.record(&name, Test::Passed);
                }
                "ignored" => tests.record(&name, Test::Skipped),
                "out" if tests.named.contains_key(&name) => {}
                _ => named_failures.push(name),
            }
        } else if line.starts_with("test result: ") {
            tests.reported = true;
            tests.unnamed_passes +=
                count(line, "passed").saturating_sub(std::mem::take(&mut named_passes));
            named_failures.sort();
            named_failures.dedup();
            named_failures.drain(..).for_each(|name| tests.record(&name, Test::Failed));
        } else if regex!(r"^running \d+ tests?$").is_match(line) {
            tests.reported = true;
        }
    }
    for name in named_failures {
        tests.record(&name, Test::Failed);
    }
}

fn go(output: &str, tests: &mut Tests) {
    // A package is named after its tests.
    let mut pending = Vec::new();
    for line in output.lines() {
        if let Some(found) = regex!(r"^\s*--- (PASS|FAIL|SKIP): (\S+)").captures(line) {
            let (_, [word, name]) = found.extract();
            let test = match word {
                "PASS" => Test::Passed,
                "FAIL" => Test::Failed,
                _ => Test::Skipped,
            };
            pending.push((name, test));
        } else if let Some(found) = regex!(r"^(ok  |FAIL|\?   )\t(\S+)").captures(line) {
            let (_, [word, package]) = found.extract();
            tests.reported = true;
            if word == "FAIL" && !pending.iter().any(|(_, test)| *test == Test::Failed) {
                tests.record(package, Test::NotLoaded);
            }
            pending
                .drain(..)
                .for_each(|(name, test)| tests.record(&format!("{package}.{name}"), test));
        }
    }
}

/// The Test Anything Protocol, as node:test, tape and bats print it.
fn tap(output: &str, tests: &mut Tests) {
    if !regex!(r"(?m)^(?:TAP version \d+|1\.\.\d+)\s*$").is_match(output) {
        return;
    }
    tests.reported = true;
    for line in regex!(r"(?m)^ *(ok|not ok) \d+ *(?:- )?(.*)$").captures_iter(output) {
        let (_, [word, rest]) = line.extract();
        let (name, directive) = rest.split_once(" # ").unwrap_or((rest, ""));
        node_test(tests, name, word == "ok", regex!(r"(?i)^(?:skip|todo)").is_match(directive));
    }
}

/// The default of node:test from Node 23 on.
fn node_spec(output: &str, tests: &mut Tests) {
    let Some((results, _)) = output.split_once("ℹ tests ") else { return };
    tests.reported = true;
    for line in regex!(r"(?m)^ *([✔✖﹣⚠]) (.*) \([\d.]+ms\)(.*)$").captures_iter(results) {
        let (_, [mark, name, directive]) = line.extract();
        node_test(tests, name, mark == "✔", mark == "﹣" || directive.contains('#'));
    }
}

/// A file that reports no test is listed as a test itself, and passes if it exits with 0.
fn node_test(tests: &mut Tests, name: &str, passed: bool, skipped: bool) {
    let is_file = regex!(r"^\S+\.[cm]?[jt]s$").is_match(name);
    match (is_file, passed) {
        _ if skipped => tests.record(name, Test::Skipped),
        (true, true) => tests.unnamed_passes += 1,
        (true, false) => tests.record(name, Test::NotLoaded),
        (false, true) => tests.record(name, Test::Passed),
        (false, false) => tests.record(name, Test::Failed),
    }
}

/// For a Python that did not load our reporter.
fn unittest(output: &str, tests: &mut Tests) {
    let mut from = 0;
    for summary in regex!(r"(?m)^Ran (\d+) tests? in \S+\n\n(.*)").captures_iter(output) {
        let (_, [ran, result]) = summary.extract();
        let end = summary.get_match().end();
        let failures =
            regex!(r"(?m)^(?:FAIL|ERROR): (\w+) \(([\w.]+)\)").captures_iter(&output[from..end]);
        let failures: std::collections::BTreeSet<_> =
            failures.map(|found| found.extract::<2>().1).collect();
        for [name, place] in &failures {
            let loaded = !place.contains("_FailedTest") && !name.starts_with("setUp");
            let name = format!("{}.{name}", place.trim_end_matches(&format!(".{name}")));
            tests.record(&name, if loaded { Test::Failed } else { Test::NotLoaded });
        }
        let idle = regex!(r"(?:skipped|expected failures)=(\d+)").captures_iter(result);
        let idle: usize = idle.filter_map(|found| found[1].parse::<usize>().ok()).sum();
        tests.reported = true;
        tests.unnamed_passes +=
            ran.parse::<usize>().unwrap_or(0).saturating_sub(failures.len() + idle);
        from = end;
    }
}

fn jest(output: &str, tests: &mut Tests) {
    let Some(summary) = regex!(r"(?m)^Tests: +(.*\d+ total)$").captures(output) else { return };
    tests.reported = true;
    tests.unnamed_passes += count(&summary[1], "passed");
    let mut file = "";
    for found in regex!(r"(?m)^ ?(FAIL|PASS) +(\S+)|^  (●) (.+)$").captures_iter(output) {
        let (name, test) = match found.extract().1 {
            ["FAIL" | "PASS", name] => {
                file = name;
                continue;
            }
            [_, "Console"] => continue,
            [_, "Test suite failed to run"] => (file.to_owned(), Test::NotLoaded),
            [_, name] => (format!("{file}::{name}"), Test::Failed),
        };
        // Failures are printed a second time in the summary.
        if test == Test::NotLoaded || count(&summary[1], "failed") > 0 {
            tests.named.insert(name, test);
        }
    }
}

fn vitest(output: &str, tests: &mut Tests) {
    let Some(summary) = regex!(r"(?m)^ +Tests  (.*\(\d+\)|no tests)$").captures(output) else {
        return;
    };
    tests.reported = true;
    tests.unnamed_passes += count(&summary[1], "passed");
    for found in regex!(r"(?m)^ FAIL  (.+?)( \[ .* \])?$").captures_iter(output) {
        let test = if found.get(2).is_some() { Test::NotLoaded } else { Test::Failed };
        tests.named.insert(found[1].to_owned(), test);
    }
}
