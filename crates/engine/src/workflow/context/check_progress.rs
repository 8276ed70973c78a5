//! Says each check as it starts and ends, by names that give no hidden check away.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use ouroboros_checks::{CheckProgress, CheckWatcher};
use ouroboros_core::contract::{Action, Contract};
use ouroboros_core::id::TreeId;
use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::project::Project;
use ouroboros_core::text;
use ouroboros_verifier::WITH_ONLY_NEW_TESTS;

use crate::progress::ProgressReporter;
use crate::{Engine, Progress};

const LONGEST_COMMAND: usize = 100;
const LONGEST_CAUSE: usize = 200;

/// What checks and trees are called. A check that has no name is not spoken of.
#[derive(Clone, Default)]
pub(crate) struct CheckNames(Arc<Mutex<Names>>);

#[derive(Default)]
struct Names {
    /// By the hash of its action: its name, and its command if that is no secret.
    checks: HashMap<String, (String, Option<String>)>,
    trees: HashMap<TreeId, &'static str>,
    probes: HashSet<TreeId>,
}

impl CheckNames {
    pub(crate) fn add_project(&self, project: &Project) {
        for check in &project.checks {
            let kinds: Vec<_> = project.kinds_of(&check.command).map(CheckKind::name).collect();
            let mut name = kinds.join(" and ");
            if !check.folder.is_empty() {
                name.extend([" of ", &check.folder]);
            }
            let command = text::headline(&check.command, LONGEST_COMMAND);
            let hash = Action::command(&check.command).hash();
            self.with(|names| names.checks.insert(hash, (name, Some(command))));
        }
    }

    pub(crate) fn add_criteria(&self, contract: &Contract) {
        for check in contract.checks() {
            let name = (format!("check {}", check.id), None);
            self.with(|names| _ = names.checks.entry(check.action.hash()).or_insert(name));
        }
    }

    /// `name` follows a check's, as in "test before the work". A tree keeps its first name.
    pub(crate) fn add_tree(&self, tree: &TreeId, name: &'static str) {
        self.with(|names| _ = names.trees.entry(tree.clone()).or_insert(name));
    }

    /// Checks on this tree are not spoken of. They are meant to fail, which would only alarm.
    pub(crate) fn add_probe(&self, tree: &TreeId) {
        self.with(|names| names.probes.insert(tree.clone()));
    }

    pub(crate) fn watcher(&self, engine: &Engine) -> CheckWatcher {
        let (names, reporter): (_, Arc<ProgressReporter>) = (self.clone(), engine.progress.clone());
        Arc::new(move |progress| {
            let is_detail = names.with(|names| names.is_detail(&progress));
            if let Some(line) = names.with(|names| names.line_for(progress)) {
                reporter.report(if is_detail {
                    Progress::Detail(&line)
                } else {
                    Progress::Step(&line)
                });
            }
        })
    }

    fn with<T>(&self, work: impl FnOnce(&mut Names) -> T) -> T {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Names {
    /// A criterion's check is meant to fail on the old code, and so are new tests. To read that
    /// they do would alarm a user who does not know this.
    fn is_detail(&self, progress: &CheckProgress<'_>) -> bool {
        let (CheckProgress::Began { tree, action } | CheckProgress::Ended { tree, action, .. }) =
            progress
        else {
            return false;
        };
        self.checks.get(&action.hash()).is_some_and(|(_, command)| command.is_none())
            || self.trees.get(*tree) == Some(&WITH_ONLY_NEW_TESTS)
    }

    fn line_for(&self, progress: CheckProgress<'_>) -> Option<String> {
        let named = |tree: &TreeId, action: &Action| {
            let (name, command) =
                self.checks.get(&action.hash()).filter(|_| !self.probes.contains(tree))?;
            let tree = self.trees.get(tree).unwrap_or(&"with the work so far");
            Some((format!("{name} {tree}"), command))
        };
        Some(match progress {
            CheckProgress::Remark(sentence) => sentence.to_owned(),
            CheckProgress::Began { tree, action } => match named(tree, action)? {
                (name, Some(command)) => format!("{name}: running `{command}`"),
                (name, None) => format!("{name}: running"),
            },
            CheckProgress::Ended { tree, action, outcome, took } => {
                let time = took.map(|took| format!("{:.1} s", took.as_secs_f32()));
                let time = time.as_deref().unwrap_or("from the cache");
                let (name, command) = named(tree, action)?;
                let result = match command {
                    _ if outcome.passed() => "passes".into(),
                    Some(_) => text::headline(&outcome.cause, LONGEST_CAUSE),
                    // Its cause could name a hidden test.
                    None => "does not pass".into(),
                };
                format!("{name}: {result} ({time})")
            }
        })
    }
}
