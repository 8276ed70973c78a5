//! How a project checks itself: its commands, and what must be in place before they run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::contract::Action;
use crate::mechanical::CheckKind;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Project {
    pub languages: Vec<String>,
    pub checks: Vec<ProjectCheck>,
    pub timeout_seconds: u64,
    pub coverage_threshold: f64,
    /// Bash that prepares each checkout once, with the network.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub services: Vec<Service>,
    /// The kinds of check that the project has turned off on purpose.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub turned_off: Vec<CheckKind>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProjectCheck {
    pub kind: CheckKind,
    /// It runs in the root, and so begins with `cd` if it is for a folder below.
    pub command: String,
    /// Found by detection rather than named in `mechanical.toml`, so its tool may be absent.
    pub detected: bool,
    /// The folder of the project that it checks. It is empty for the root.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub folder: String,
    /// The one language that it checks. A command that may call any tool has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
}

/// A server that the tests need, such as a database. Each check has one of its own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Service {
    pub name: String,
    /// Bash that starts it on `$PORT`.
    pub start: String,
    /// Without one, a free port is chosen.
    pub port: Option<u16>,
    /// Bash that succeeds once it can be used. Without it, an open port is enough.
    pub ready: Option<String>,
    /// Variables for the check. `$PORT` in a value stands for the port.
    pub env: BTreeMap<String, String>,
    pub timeout_seconds: u64,
}

impl Default for Project {
    fn default() -> Self {
        Self {
            languages: Vec::new(),
            checks: Vec::new(),
            timeout_seconds: 300,
            coverage_threshold: 0.7,
            setup: None,
            services: Vec::new(),
            turned_off: Vec::new(),
        }
    }
}

impl Project {
    /// This project, as it was recorded for the base, with any check that the work brings.
    ///
    /// `on_base` and `with_work` are what detection finds today. Only their difference is used, so
    /// that an upgrade which detects otherwise does not change a run in flight.
    #[must_use]
    pub fn with_new_checks(mut self, on_base: &Self, with_work: Self) -> Self {
        for check in with_work.checks {
            let is_known = on_base.checks.contains(&check)
                || self.kinds_of(&check.command).any(|kind| kind == check.kind);
            let is_overridden = self.turned_off.contains(&check.kind)
                || self.checks.iter().any(|own| own.kind == check.kind && !own.detected);
            if !is_known && !is_overridden {
                self.checks.push(check);
            }
        }
        self.checks.sort_by_key(|check| check.kind);
        self
    }

    /// The kinds of check that `command` is. One run may be both the tests and their coverage.
    pub fn kinds_of(&self, command: &str) -> impl Iterator<Item = CheckKind> {
        self.checks.iter().filter(move |check| check.command == command).map(|check| check.kind)
    }

    /// Whether `action` is one of the project's own commands, which are no secret.
    pub fn has_check(&self, action: &Action) -> bool {
        let is_own = |command: &str| self.kinds_of(command).next().is_some();
        matches!(action, Action::Command { command, output_contains: None } if is_own(command))
    }

    /// Whether one run of `command` is both a test check and a coverage check.
    pub fn measures_in_its_tests(&self, command: &str) -> bool {
        let is = |kind| self.kinds_of(command).any(|own| own == kind);
        is(CheckKind::Test) && is(CheckKind::Coverage)
    }
}

impl ProjectCheck {
    /// A check of the whole project that somebody has named.
    pub fn named(kind: CheckKind, command: impl Into<String>) -> Self {
        let command = command.into();
        Self { kind, command, detected: false, folder: String::new(), language: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_work_adds_to_the_recorded_checks() {
        let project = |commands: &[&str]| {
            let check = |command: &&str| ProjectCheck {
                detected: true,
                ..ProjectCheck::named(CheckKind::Test, *command)
            };
            Project { checks: commands.iter().map(check).collect(), ..Project::default() }
        };
        let found = project(&["as recorded"])
            .with_new_checks(&project(&["as detected now"]), project(&["as detected now", "new"]));
        assert_eq!(found, project(&["as recorded", "new"]));
    }
}
