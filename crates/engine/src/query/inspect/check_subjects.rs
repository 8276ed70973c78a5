//! Which check an event of the log is about, and on which files it ran.
//!
//! The event holds only the outcome. The key of its step has the start of the tree's id and of the
//! check's hash, and the run's other events say what those are.

use std::collections::{BTreeSet, HashMap};

use ouroboros_core::contract::{Action, Check, Contract, Ruling};
use ouroboros_core::event::Event;
use ouroboros_core::id::{CommitId, TreeId};
use ouroboros_core::log::OrLog;
use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::Outcome;
use ouroboros_core::regex;
use ouroboros_core::trial::Trial;
use ouroboros_core::verdict::Evaluation;
use ouroboros_journal::{History, Record};

use super::generations::generation_of;
use crate::Reader;

/// How many characters of an id or a hash the key of a step has.
const KEY_PART: usize = 16;

/// The tree of each commit, which takes a call to git. Whoever follows a log keeps it between
/// readings.
#[derive(Default)]
pub struct KnownTrees(HashMap<CommitId, Option<TreeId>>);

/// Names that give no hidden check away.
#[derive(Default)]
pub struct CheckSubjects {
    /// By the start of their hash. Criteria and the project may share a command.
    checks: HashMap<String, BTreeSet<String>>,
    /// By generation and the start of their id, since two generations may have the same tree.
    trees: HashMap<(usize, String), String>,
}

/// The parts of the key of a check's step.
struct CheckKey<'a> {
    tree: &'a str,
    hash: &'a str,
    /// Empty, or `again` or `probe`.
    occasion: &'a str,
}

impl<'a> CheckKey<'a> {
    fn of(record: &'a Record) -> Option<Self> {
        let key = regex!(r"^(?:\d+/)?check/\w+/(\w+)/(\w+)/?(\w*)$");
        let (_, [tree, hash, occasion]) = key.captures(record.step.as_deref()?)?.extract();
        Some(Self { tree, hash, occasion })
    }
}

impl Reader {
    pub fn check_subjects(&self, history: &History, known: &mut KnownTrees) -> CheckSubjects {
        let mut subjects = CheckSubjects::default();
        let repository = self.repository_if_readable(history);
        for record in &history.records {
            subjects.name_checks_of(&record.event);
            let Some((commit, name)) = commit_made_by(&record.event) else { continue };
            let tree = known.0.entry(commit.clone()).or_insert_with(|| {
                repository.as_ref()?.tree(commit).or_log("a tree of the log has no name")
            });
            if let Some(tree) = tree {
                subjects.name_tree(generation_of(record), &tree[..KEY_PART], name);
            }
        }
        for record in &history.records {
            if let Event::Evaluated(evaluated) = &record.event {
                subjects.name_trees_of(&evaluated.evaluation, generation_of(record), history);
            }
        }
        subjects
    }
}

impl CheckSubjects {
    /// Such as `criterion 2, check 2.1, before the work`.
    pub fn of(&self, record: &Record) -> Option<String> {
        let CheckKey { tree, hash, occasion } = CheckKey::of(record)?;
        let check = match self.checks.get(hash) {
            Some(names) => names.iter().cloned().collect::<Vec<_>>().join(" and "),
            None => "a check that is not in the contract".into(),
        };
        let tree = match self.trees.get(&(generation_of(record), tree.into())) {
            _ if occasion == "probe" => "on a copy of the work that was altered on purpose",
            Some(name) => name,
            None => "on a mix of old and new files",
        };
        let again = if occasion == "again" { ", once more" } else { "" };
        Some(format!("{check}, {tree}{again}"))
    }

    fn name_checks_of(&mut self, event: &Event) {
        match event {
            Event::RunStarted(start) => self.name_contract(&Contract::of_seed(&start.seed)),
            Event::Inherited(inherited) => self.name_contract(&inherited.contract),
            Event::ContractFrozen(contract) => self.name_contract(contract),
            Event::Disputed(dispute) => {
                if let Ruling::Repaired(action) = &dispute.ruling {
                    self.name_check(&Check { id: dispute.check.clone(), action: action.clone() });
                }
            }
            Event::ProjectDetected(project) => {
                for check in &project.checks {
                    self.name_project_check(check.kind, &check.command);
                }
            }
            // The work may have brought checks that the project did not have.
            Event::Evaluated(evaluated) => {
                for result in &evaluated.evaluation.mechanical {
                    if let Some(command) = &result.command {
                        self.name_project_check(result.kind, command);
                    }
                }
            }
            _ => {}
        }
    }

    fn name_contract(&mut self, contract: &Contract) {
        contract.checks().for_each(|check| self.name_check(check));
        if let Some(command) = &contract.test_command {
            self.name_project_check(CheckKind::Test, command);
        }
    }

    fn name_check(&mut self, Check { id, action }: &Check) {
        self.name_action(action, format!("criterion {}, check {id}", id.criterion()));
    }

    fn name_project_check(&mut self, kind: CheckKind, command: &str) {
        self.name_action(&Action::command(command), format!("project's {}", kind.name()));
    }

    fn name_action(&mut self, action: &Action, name: String) {
        self.checks.entry(action.hash()[..KEY_PART].into()).or_default().insert(name);
    }

    /// A tree keeps its first name, though a later attempt or merge may come to the same files.
    fn name_tree(&mut self, generation: usize, tree: &str, name: String) {
        self.trees.entry((generation, tree.into())).or_insert(name);
    }

    /// No commit has the tree of a guard run, and none has any once the repository is lost. Such a
    /// tree is known by the outcome that the verdict has for it, if no other tree had the same.
    fn name_trees_of(&mut self, evaluation: &Evaluation, generation: usize, history: &History) {
        let of_criteria = evaluation.criteria.iter().flat_map(|criterion| &criterion.checks);
        let of_project = evaluation.mechanical.iter().filter_map(|result| result.trial.as_ref());
        let trials = of_criteria.map(|observed| &observed.trial).chain(of_project);
        let unnamed = history.records.iter().filter_map(|record| match &record.event {
            Event::CheckRan(outcome) if generation_of(record) == generation => {
                let key = CheckKey::of(record).filter(|key| key.occasion != "probe")?;
                let is_named = self.trees.contains_key(&(generation, key.tree.into()));
                (!is_named).then_some((key.tree, &**outcome))
            }
            _ => None,
        });
        let unnamed: Vec<(&str, &Outcome)> = unnamed.collect();
        let all: Vec<_> = trials.flat_map(named_outcomes).collect();
        for (tree, outcome) in unnamed {
            let alike = all.iter().filter(|(_, known)| *known == outcome);
            let names: BTreeSet<_> = alike.map(|(name, _)| *name).collect();
            if let [name] = Vec::from_iter(names)[..] {
                self.name_tree(generation, tree, name.into());
            }
        }
    }
}

const BASE: &str = "before the work";
const CANDIDATE: &str = "on the finished work";

fn commit_made_by(event: &Event) -> Option<(&CommitId, String)> {
    Some(match event {
        Event::BaseTaken(base) => (&base.commit, BASE.into()),
        Event::Inherited(inherited) => (&inherited.commit, "on the earlier work".into()),
        Event::Merged(merge) => (&merge.commit, format!("with unit {} merged", merge.unit)),
        Event::Delivered(candidate) => (&candidate.commit, CANDIDATE.into()),
        _ => {
            let attempt = event.attempt()?;
            let name = format!("on unit {}, attempt {}", attempt.unit, attempt.number);
            (&attempt.commit, name)
        }
    })
}

fn named_outcomes(trial: &Trial) -> impl Iterator<Item = (&'static str, &Outcome)> {
    let all = [
        (BASE, Some(&trial.base)),
        ("on the old code with the new packages", trial.base_with_new_packages.as_ref()),
        ("on the old code with the changed tests", trial.base_with_allowed_tests.as_ref()),
        (CANDIDATE, Some(&trial.candidate)),
        ("on the work with the old tests", trial.guard.outcome()),
    ];
    all.into_iter().filter_map(|(name, outcome)| Some((name, outcome?)))
}
