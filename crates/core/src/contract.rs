//! The contract: each criterion's checks, frozen before any work is done.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::id::CheckId;
use crate::mechanical::CheckKind;
use crate::project::{Project, ProjectCheck};
use crate::routing::Difficulty;
use crate::seed::{Criterion, Seed};
use crate::stable_hash::hashed_form;
use crate::text;

/// The fields that count in a hash even when they are empty. This list never grows.
const RELEASED_FIELDS: &str = "interface criteria dropped number checks preserves judge_only \
    may_change by_hand id kind command output_contains paths stdin stdout status path content \
    start steps do selector text key count";

fn stable_hash(value: &impl Serialize) -> String {
    let is_released = |name: &str| RELEASED_FIELDS.split(' ').any(|field| field == name);
    text::fingerprint(&hashed_form(value, &is_released))
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Contract {
    /// What the checks of several criteria rely on, and so what every worker is told.
    pub interface: Vec<String>,
    pub criteria: Vec<Terms>,
    /// Checks that were written but not kept, each with the reason.
    pub dropped: Vec<String>,
    /// What stage 1 runs in place of the project's test command, if the work makes that obsolete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_command: Option<String>,
}

/// How one criterion will be decided.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub number: usize,
    pub checks: Vec<Check>,
    /// What only this criterion's checks rely on.
    pub interface: Vec<String>,
    /// It asks that behaviour stays as it is, so its checks need not fail before the work. The Seed
    /// or the check author says so.
    pub preserves: bool,
    /// Why no command can decide it.
    pub judge_only: Option<String>,
    /// Test material that the Seed or the check author allows the work to change. The guard run
    /// of every check leaves it as the worker did.
    pub may_change: Vec<String>,
    /// How a person could try it.
    pub by_hand: Option<String>,
    /// As the check author rates the work, having read the code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub difficulty: Option<Difficulty>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub id: CheckId,
    #[serde(flatten)]
    pub action: Action,
}

/// Something that can be run on a tree, and that passes or fails.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Action {
    /// A Seed's `verify_command`, or a command of stage 1.
    Command {
        command: String,
        output_contains: Option<String>,
    },
    Artifacts {
        paths: Vec<String>,
    },
    Case(Case),
    TestFile(TestFile),
    Browser(Browser),
}

/// One run of the program, seen from outside.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Case {
    /// Bash, run in the project's folder.
    pub command: String,
    #[serde(default)]
    pub stdin: Option<String>,
    /// The whole standard output; white space at its ends is ignored.
    #[serde(default)]
    pub stdout: Option<String>,
    /// Text that standard output or standard error must hold.
    #[serde(default)]
    pub output_contains: Option<String>,
    /// The exit status.
    #[serde(default)]
    pub status: u8,
    /// Bash that serves on 127.0.0.1 at $PORT. The command runs once it listens, and has $PORT too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<String>,
}

/// A new file for the project's own test runner.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestFile {
    pub path: String,
    pub content: String,
    /// Runs this file alone.
    pub command: String,
    /// A server to start first, as for a case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<String>,
}

/// A visit to the running app, in a fresh browser profile.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Browser {
    /// Bash that serves the app on 127.0.0.1, at the port in $PORT.
    pub start: String,
    pub steps: Vec<BrowserStep>,
}

/// Selectors are CSS. Each `expect` waits a few seconds for its condition.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum BrowserStep {
    Open { path: String },
    Type { selector: String, text: String },
    Press { key: BrowserKey },
    Click { selector: String },
    Reload,
    ExpectText { selector: String, text: String },
    ExpectCount { selector: String, count: usize },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum BrowserKey {
    Enter,
    Escape,
    Tab,
}

impl Contract {
    /// Only what the Seed itself says.
    pub fn of_seed(seed: &Seed) -> Self {
        let criteria = seed.criteria().map(|(number, c)| Terms::of_criterion(number, c)).collect();
        Self { interface: vec![], criteria, dropped: vec![], test_command: None }
    }

    pub fn hash(&self) -> String {
        stable_hash(self)
    }

    pub fn terms(&self, number: usize) -> &Terms {
        &self.criteria[number - 1]
    }

    /// What a worker on these criteria must be told.
    pub fn interface_for(&self, criteria: &[usize]) -> Vec<&str> {
        let own = criteria.iter().flat_map(|number| &self.terms(*number).interface);
        self.interface.iter().chain(own).map(String::as_str).collect()
    }

    pub fn whole_interface(&self) -> Vec<&str> {
        self.interface_for(&(1..=self.criteria.len()).collect::<Vec<_>>())
    }

    /// The rating of the hardest of these criteria, if each has one.
    pub fn difficulty_of(&self, criteria: &[usize]) -> Option<Difficulty> {
        let ratings = criteria.iter().map(|number| self.terms(*number).difficulty);
        ratings.collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.criteria.iter().flat_map(|terms| &terms.checks)
    }

    /// `project` with this contract's test command, if it has one. Coverage goes with the old
    /// command, since it is measured by running the tests the old way.
    pub fn applied_to(&self, mut project: Project) -> Project {
        if let Some(command) = self.test_command.clone() {
            let checks = &mut project.checks;
            checks.retain(|check| ![CheckKind::Test, CheckKind::Coverage].contains(&check.kind));
            checks.push(ProjectCheck::named(CheckKind::Test, command));
            checks.sort_by_key(|check| check.kind);
        }
        project
    }

    /// Applies a ruling. The Seed's own checks change only by the user's hand.
    pub fn amend(&mut self, dispute: &Dispute) {
        for terms in &mut self.criteria {
            let disputed = |check: &Check| check.id == dispute.check && check.action.is_authored();
            let Some(at) = terms.checks.iter().position(disputed) else { continue };
            match &dispute.ruling {
                Ruling::Upheld => {}
                Ruling::Repaired(action) => terms.checks[at].action = action.clone(),
                Ruling::Dropped => {
                    terms.checks.remove(at);
                    self.dropped.push(format!("{}: {}", dispute.check, dispute.reason));
                }
            }
        }
    }
}

impl Terms {
    pub fn of_criterion(number: usize, criterion: &Criterion) -> Self {
        let mut terms = Self {
            number,
            checks: vec![],
            interface: vec![],
            preserves: criterion.preserves,
            judge_only: criterion.verify_exemption_reason.clone(),
            may_change: criterion.may_change.clone(),
            by_hand: None,
            difficulty: None,
        };
        if let Some(command) = criterion.verify_command.clone() {
            let output_contains = criterion.output_assertion.clone();
            terms.add(Action::Command { command, output_contains });
        }
        if !criterion.expected_artifacts.is_empty() {
            terms.add(Action::Artifacts { paths: criterion.expected_artifacts.clone() });
        }
        terms
    }

    pub fn add(&mut self, action: Action) {
        // Not by the count: one in between may have been dropped.
        let last = self.checks.last().map_or(0, |check| check.id.position());
        self.checks.push(Check { id: CheckId::of(self.number, last + 1), action });
    }
}

impl Action {
    pub fn command(command: impl Into<String>) -> Self {
        Self::Command { command: command.into(), output_contains: None }
    }

    /// Identifies the check, so that its result on a tree can be found again.
    pub fn hash(&self) -> String {
        stable_hash(self)
    }

    /// Whether a model wrote it, so that it may be wrong and can be disputed.
    pub fn is_authored(&self) -> bool {
        match self {
            Self::Command { .. } | Self::Artifacts { .. } => false,
            Self::Case(_) | Self::TestFile(_) | Self::Browser(_) => true,
        }
    }

    /// Whether it may call a test runner. Then its reports are worth reading, and it needs a guard
    /// run, because the project's tests or their settings can sway it. The other kinds look at the
    /// program from outside, and bring all that they judge by.
    pub fn may_run_tests(&self) -> bool {
        match self {
            Self::Command { .. } | Self::TestFile(_) => true,
            Self::Artifacts { .. } | Self::Case(_) | Self::Browser(_) => false,
        }
    }

    pub fn script(&self) -> Option<&str> {
        match self {
            Self::Command { command, .. }
            | Self::Case(Case { command, .. })
            | Self::TestFile(TestFile { command, .. })
            | Self::Browser(Browser { start: command, .. }) => Some(command),
            Self::Artifacts { .. } => None,
        }
    }

    /// The bash that starts a server for its script to talk to.
    pub fn server(&self) -> Option<&str> {
        match self {
            Self::Case(Case { start, .. }) | Self::TestFile(TestFile { start, .. }) => {
                start.as_deref().filter(|start| !start.trim().is_empty())
            }
            Self::Command { .. } | Self::Artifacts { .. } | Self::Browser(_) => None,
        }
    }

    /// All that it runs and expects, for the user's eyes.
    pub fn definition(&self) -> Vec<String> {
        let said =
            |label: &str, text: &Option<String>| Some(format!("{label}: {}", text.as_ref()?));
        let details = match self {
            Self::Command { output_contains, .. } => vec![said("output holds", output_contains)],
            Self::Artifacts { paths } => vec![Some(paths.join(", "))],
            Self::Case(case) => vec![
                said("input", &case.stdin),
                said("output", &case.stdout),
                said("output holds", &case.output_contains),
                Some(format!("status: {}", case.status)),
            ],
            Self::TestFile(file) => vec![Some(format!("{}:\n{}", file.path, file.content))],
            Self::Browser(visit) => {
                visit.steps.iter().map(|step| Some(serde_json::json!(step).to_string())).collect()
            }
        };
        let script = self.script().map(|script| format!("$ {script}"));
        let server = self.server().map(|start| format!("server: {start}"));
        server.into_iter().chain(script).chain(details.into_iter().flatten()).collect()
    }

    /// What it must do to pass, for the user's eyes.
    pub fn expectation(&self) -> Vec<String> {
        let exits = |status: u8| Some(format!("it exits with status {status}"));
        let said =
            |words: &str, text: &Option<String>| Some(format!("{words}\n{}", text.as_ref()?));
        let parts = match self {
            Self::Command { output_contains, .. } => {
                vec![exits(0), said("its output contains", output_contains)]
            }
            Self::Artifacts { paths } => vec![Some(format!("these exist\n{}", paths.join("\n")))],
            Self::Case(case) => vec![
                exits(case.status),
                said("its standard output is", &case.stdout),
                said("its output contains", &case.output_contains),
            ],
            Self::TestFile(file) => {
                vec![Some(format!("these tests pass, as {}\n{}", file.path, file.content))]
            }
            Self::Browser(_) => {
                vec![Some(format!("each step succeeds\n{}", self.definition()[1..].join("\n")))]
            }
        };
        parts.into_iter().flatten().collect()
    }

    /// What kind of check this is, in words that give nothing away.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Command { .. } => "the Seed's command",
            Self::Artifacts { .. } => "the check for its expected files",
            Self::Case(_) => "a hidden check",
            Self::TestFile(_) => "a test kept from the worker (not hidden from the code it loads)",
            Self::Browser(_) => "a check in a browser",
        }
    }
}

/// A worker's complaint about a check that it was shown, and the arbiter's answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dispute {
    pub check: CheckId,
    #[serde(rename = "objection")]
    pub complaint: String,
    pub ruling: Ruling,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Upheld,
    Repaired(Action),
    Dropped,
}

impl Ruling {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Upheld => "upheld",
            Self::Repaired(_) => "repaired",
            Self::Dropped => "dropped",
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Every kind of check as the first release stored it, with empty fields wherever they can be.
    const STORED: &str = r#"{
        "interface": ["i"],
        "criteria": [{
            "number": 1,
            "checks": [
                {"id": "1.1", "kind": "command", "command": "c", "output_contains": null},
                {"id": "1.2", "kind": "artifacts", "paths": []},
                {"id": "1.3", "kind": "case", "command": "c", "stdin": null, "stdout": "",
                 "output_contains": null, "status": 0},
                {"id": "1.4", "kind": "test_file", "path": "p", "content": "", "command": "c"},
                {"id": "1.5", "kind": "browser", "start": "s", "steps": [
                    {"do": "open", "path": ""},
                    {"do": "type", "selector": "a", "text": ""},
                    {"do": "press", "key": "Enter"},
                    {"do": "click", "selector": "a"},
                    {"do": "reload"},
                    {"do": "expect_text", "selector": "a", "text": "t"},
                    {"do": "expect_count", "selector": "a", "count": 0}
                ]}
            ],
            "interface": [], "preserves": false, "judge_only": null, "may_change": [],
            "by_hand": null
        }],
        "dropped": []
    }"#;
    const HASH: &str = "a2d9de4765750f16b40ac8b4d7fc0d0623fa63c25d77400dfb57d5e658220ee4";

    fn contract() -> Contract {
        serde_json::from_str(STORED).unwrap()
    }

    /// If these change, a run that was stored pays for each of its checks again.
    #[test]
    fn a_contract_and_its_checks_have_the_hashes_that_were_released() {
        let contract = contract();
        assert_eq!(contract.hash(), HASH);
        let keys: Vec<_> =
            contract.checks().map(|check| check.action.hash()[..16].to_owned()).collect();
        assert_eq!(
            keys,
            [
                "fd65516b45cb7466",
                "daa0aba1cc70ee8c",
                "ed08be9088b41cb7",
                "5cf634d4c1855d51",
                "0377d7087a20013e"
            ]
        );
    }

    #[test]
    fn a_later_field_changes_the_hash_only_when_it_is_set() {
        for place in ["", "/criteria/0", "/criteria/0/checks/2", "/criteria/0/checks/4/steps/0"] {
            for (value, is_same) in [(json!(null), true), (json!([]), true), (json!(1), false)] {
                let mut later = json!(contract());
                later.pointer_mut(place).unwrap()["later"] = value;
                assert_eq!(stable_hash(&later) == HASH, is_same, "{later}");
            }
        }
    }
}
