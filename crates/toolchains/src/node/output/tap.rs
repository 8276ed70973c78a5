//! Reads the Test Anything Protocol, as node:test, node-tap, tape and bats print it.

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;

use super::node_test;
use crate::report::groups::{OpenGroups, result_of_group};

pub(super) fn read_printed(output: &str, tests: &mut Tests) {
    if !regex!(r"(?m)^(?:TAP version \d+|1\.\.\d+)\s*$").is_match(output) {
        return;
    }
    tests.reported = true;

    // Only node-tap gives times in this way.
    if regex!(r"(?m)^(?:not )?ok \d+ .* # time=").is_match(output) {
        for mut point in nested(test_points(output)) {
            settle(&mut point);
            record_of_node_tap(&point, "", tests);
        }
    } else {
        let mut groups = OpenGroups::default();
        for TestPoint { indentation, name, result, is_empty_suite, .. } in test_points(output) {
            let result =
                if is_empty_suite && result == Test::Passed { Test::Skipped } else { result };
            node_test::record(name, groups.settle(indentation, result), tests);
        }
    }
}

/// A line that begins with `ok` or `not ok`.
struct TestPoint<'a> {
    indentation: usize,
    name: &'a str,
    result: Test,
    /// Whether node:test calls it a suite, and nothing stands between it and its heading.
    is_empty_suite: bool,
    /// Whether it is a test of node-tap's, as opposed to one assertion.
    is_timed: bool,
    /// Whether its parts follow it in braces. Otherwise they come before it.
    opens_block: bool,
    parts: Vec<TestPoint<'a>>,
}

fn test_points(output: &str) -> impl Iterator<Item = TestPoint<'_>> {
    regex!(r"(?m)^( *)(ok|not ok) \d+ *(?:- )?(.*)$").captures_iter(output).map(|line| {
        let (_, [indentation, word, rest]) = line.extract();
        let (above, below) =
            (&output[..line.get_match().start()], &output[line.get_match().end()..]);
        let is_suite = regex!(r"^\n +---\n +duration_ms: .*\n +type: 'suite'\n").is_match(below);
        let follows_own_heading = above.strip_suffix('\n').is_some_and(|above| {
            above.strip_suffix(rest).is_some_and(|start| start.ends_with("# Subtest: "))
        });
        let (name, directive) = rest.split_once(" # ").unwrap_or((rest, ""));
        let result = match word {
            _ if regex!(r"(?i)^(?:skip|todo)").is_match(directive) => Test::Skipped,
            "ok" if directive.starts_with("EXPECTED FAILURE") => Test::Skipped,
            "ok" => Test::Passed,
            _ => Test::Failed,
        };
        TestPoint {
            indentation: indentation.len(),
            name,
            result,
            is_empty_suite: is_suite && follows_own_heading,
            is_timed: directive.starts_with("time="),
            opens_block: directive.ends_with('{'),
            parts: Vec::new(),
        }
    })
}

/// The outermost points, each with those that are indented below or above it as its parts.
fn nested<'a>(points: impl Iterator<Item = TestPoint<'a>>) -> Vec<TestPoint<'a>> {
    let mut found: Vec<TestPoint<'a>> = Vec::new();
    for mut point in points {
        close_blocks(&mut found, point.indentation);
        let outer = found.iter().rposition(|other| other.indentation <= point.indentation);
        point.parts = found.split_off(outer.map_or(0, |outer| outer + 1));
        found.push(point);
    }
    close_blocks(&mut found, 0);
    found
}

/// Gives each open block of at least this indentation the points that have followed it.
fn close_blocks(found: &mut Vec<TestPoint<'_>>, indentation: usize) {
    let is_over = |point: &TestPoint<'_>| point.opens_block && point.indentation >= indentation;
    while let Some(block) = found.iter().rposition(is_over) {
        found[block].parts = found.split_off(block + 1);
        found[block].opens_block = false;
    }
}

/// Gives a point, and each of its parts, the result that it comes to as a group.
fn settle(point: &mut TestPoint<'_>) {
    point.parts.iter_mut().for_each(settle);
    point.result = result_of_group(point.result, point.parts.iter().map(|part| part.result));
}

/// Most assertions bear a stock name such as `should be equal`, so the test around them counts.
fn record_of_node_tap(point: &TestPoint<'_>, place: &str, tests: &mut Tests) {
    let name = format!("{place}{}", point.name);
    let is_file = place.is_empty() && node_test::is_file(point.name);
    let is_own = |part: &&TestPoint<'_>| is_file || part.is_timed || part.result == Test::Skipped;
    let parts: Vec<_> = point.parts.iter().filter(is_own).collect();
    for part in &parts {
        record_of_node_tap(part, &format!("{name}::"), tests);
    }

    let is_told_by_parts = parts.iter().any(|part| part.result == point.result);
    if !is_file {
        tests.record(&name, point.result);
    } else if !is_told_by_parts {
        node_test::record(&name, point.result, tests);
    }
}
