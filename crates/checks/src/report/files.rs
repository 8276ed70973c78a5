//! Report files: `JUnit` XML, Jest's JSON, our unittest reporter's lines, LCOV and Cobertura.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use ouroboros_core::outcome::{Test, Tests};
use ouroboros_core::regex;
use roxmltree::{Document, Node, ParsingOptions};
use serde::Deserialize;

const MAX_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub(super) struct Reports {
    pub(super) tests: Tests,
    pub(super) coverage: Option<f64>,
}

impl Reports {
    /// Takes in `file`, if its name is that of a report.
    pub(super) fn read(&mut self, file: &Path, folder: &Path) -> Result<(), Box<dyn Error>> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let reports = regex!(concat!(
            r"^(?:(?:TEST-|junit|pytest|coverage|cobertura|test-?(?:results|report)|results|report).*\.xml",
            r"|jest\.json|results\.unittest|lcov\.info|.*\.lcov)$"
        ));
        // A link could lead out of the sandbox.
        let about = file.symlink_metadata().ok().filter(std::fs::Metadata::is_file);
        let Some(about) = about.filter(|_| reports.is_match(&name)) else { return Ok(()) };
        if about.len() > MAX_BYTES {
            return Err(format!("it is larger than {} MiB", MAX_BYTES >> 20).into());
        }
        let text = String::from_utf8_lossy(&fs_err::read(file)?)
            .replace(&format!("{}/", folder.display()), "");
        match crate::tree::extension(&name) {
            "xml" => self.xml(&text)?,
            "json" => self.jest(&text)?,
            "unittest" => self.unittest(&text),
            _ => self.coverage = Some(lcov(&text).ok_or("it lists no lines")?),
        }
        Ok(())
    }

    fn xml(&mut self, text: &str) -> Result<(), Box<dyn Error>> {
        let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
        let document = Document::parse_with_options(text, options)?;
        let root = document.root_element();
        match root.tag_name().name() {
            "coverage" => {
                self.coverage =
                    Some(root.attribute("line-rate").ok_or("it has no line-rate")?.parse()?);
            }
            "testsuites" | "testsuite" => {
                self.tests.reported = true;
                root.descendants()
                    .filter(|node| node.has_tag_name("testcase"))
                    .for_each(|c| self.junit(c));
            }
            _ => {}
        }
        Ok(())
    }

    fn junit(&mut self, case: Node<'_, '_>) {
        let [class, name] =
            ["classname", "name"].map(|key| case.attribute(key).unwrap_or_default());
        let child =
            |tags: &[&str]| case.children().find(|node| tags.contains(&node.tag_name().name()));
        let test = match child(&["failure", "error"]) {
            // How pytest and Vitest report a file that does not load.
            Some(fault)
                if fault.attribute("message") == Some("collection failure") || class == name =>
            {
                Test::NotLoaded
            }
            Some(_) => Test::Failed,
            None if child(&["skipped"]).is_some() => Test::Skipped,
            None => Test::Passed,
        };
        self.tests.record(format!("{class}::{name}").trim_start_matches("::"), test);
    }

    fn jest(&mut self, text: &str) -> serde_json::Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Report {
            test_results: Vec<File>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct File {
            name: String,
            status: String,
            assertion_results: Vec<Assertion>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Assertion {
            full_name: String,
            status: String,
        }

        self.tests.reported = true;
        for file in serde_json::from_str::<Report>(text)?.test_results {
            if file.status == "failed" && file.assertion_results.is_empty() {
                self.tests.record(&file.name, Test::NotLoaded);
            }
            for Assertion { full_name, status } in file.assertion_results {
                self.tests.record(&format!("{}::{full_name}", file.name), from_word(&status));
            }
        }
        Ok(())
    }

    /// A test's last line stands, so one that started and never ended has failed.
    fn unittest(&mut self, text: &str) {
        let lines = text.lines().filter_map(|line| line.split_once(' '));
        let last: BTreeMap<_, _> = lines.map(|(state, name)| (name, state)).collect();
        for (name, state) in last {
            match name.strip_prefix("unittest.loader._FailedTest.") {
                Some(module) => self.tests.record(module, Test::NotLoaded),
                None => self.tests.record(name, from_word(state)),
            }
        }
    }
}

fn from_word(word: &str) -> Test {
    match word {
        "passed" => Test::Passed,
        "failed" | "started" => Test::Failed,
        "unloaded" => Test::NotLoaded,
        _ => Test::Skipped,
    }
}

fn lcov(text: &str) -> Option<f64> {
    let hits = text.lines().filter_map(|line| line.strip_prefix("DA:")?.split(',').nth(1));
    let (covered, all) =
        hits.fold((0_u32, 0_u32), |(c, all), hits| (c + u32::from(hits != "0"), all + 1));
    (all > 0).then(|| f64::from(covered) / f64::from(all))
}
