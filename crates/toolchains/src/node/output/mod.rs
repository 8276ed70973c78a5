//! Reads what the test runners of JavaScript print and write.
//!
//! A script may call several runners, or one several times, so each reader takes every run in the
//! output. The parts of a name are joined by `::`, by which a test that has only moved is known.

mod ava;
mod bun;
mod jasmine;
mod jest;
mod mocha;
mod node_test;
mod playwright;
mod tap;
mod uvu;
mod vitest;

use ouroboros_core::outcome::Tests;

use crate::report::ReportedResults;

pub(super) fn read_printed(output: &str, tests: &mut Tests) {
    let readers = [
        ava::read_printed,
        bun::read_printed,
        jasmine::read_printed,
        jest::read_printed,
        mocha::read_printed,
        node_test::read_printed,
        playwright::read_printed,
        tap::read_printed,
        uvu::read_printed,
        vitest::read_printed,
    ];
    for read in readers {
        read(output, tests);
    }
}

pub(super) fn read_report(
    name: &str,
    text: &str,
    reports: &mut ReportedResults,
) -> serde_json::Result<()> {
    match name {
        "mocha.json" => mocha::read_report(text, reports),
        _ => jest::read_report(text, &mut reports.tests),
    }
}
