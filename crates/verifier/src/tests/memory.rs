//! A repository in memory, and a runner that works outcomes out from its files.
//!
//! The files have the names of a Python project, since the sorting goes by names. Their content is
//! a toy language with one statement on each line, for which `; ` stands in the tables.
//!
//! | In | Line | Meaning |
//! |---|---|---|
//! | any `.py` file | `def add` | The function `add` exists |
//! | | `sleep` | Every check times out |
//! | | `call jq` | Every check misses the command `jq` |
//! | | `smell x` | `lint` finds `x`, unless `ruff.toml` names it |
//! | `test_*.py` | `import add` | The file loads only if `add` exists |
//! | | `test a uses add` | The test `a` passes if `add` exists |
//! | | `test a`, `skip a` | The test `a` passes, or is skipped |
//! | `requirements.txt` | `flask` | `flask` exists. Without it, a file that imports it cannot run |
//!
//! The command `pytest [FILE]` runs tests. `has add` passes if `add` exists. `sh FILE` runs the
//! first line of a file as a command, and `true` passes. `lint` needs no package, and `plugin lint`
//! needs `flask`. `pytest --cov` also fails unless a test uses each function that `.coveragerc`
//! does not name.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ouroboros_core::confinement::Confinement;
use ouroboros_core::contract::Action;
use ouroboros_core::id::{CommitId, TreeId};
use ouroboros_core::outcome::{Outcome, Status, Test};
use ouroboros_core::{sketch, text};
use ouroboros_toolchains::ProjectFiles;
use ouroboros_workspace::{FileChange, Result, TreeEdit, TreeEntry};

use crate::{CheckRunner, TreeStore};

type Files = BTreeMap<String, String>;

/// A commit has the id of its tree, and an entry holds its file's text in place of a hash.
#[derive(Clone, Default)]
pub(super) struct MemoryRepository {
    trees: Arc<Mutex<HashMap<TreeId, Files>>>,
    /// What confines a check on each tree. On any other, the outcome does not say.
    pub(super) confinements: HashMap<TreeId, Confinement>,
}

impl MemoryRepository {
    /// `files` is like `a.py: def f; def g | b.py: def h`. A file that holds `-` is removed.
    pub(super) fn commit(&self, parent: Option<&CommitId>, files: &str) -> CommitId {
        let mut all = parent.map(|parent| self.files(parent)).unwrap_or_default();
        for (path, content) in files.split(" | ").filter_map(|file| file.split_once(": ")) {
            match content {
                "-" => all.remove(path),
                _ => all.insert(path.into(), content.replace("; ", "\n") + "\n"),
            };
        }
        CommitId::new(self.store(all).as_str())
    }

    fn store(&self, files: Files) -> TreeId {
        let id = TreeId::new(text::fingerprint(&files));
        self.trees.lock().unwrap().insert(id.clone(), files);
        id
    }

    fn files(&self, id: &str) -> Files {
        self.trees.lock().unwrap()[id].clone()
    }
}

fn entry(text: &str) -> TreeEntry {
    TreeEntry { mode: "100644".into(), object: text.into() }
}

impl TreeStore for MemoryRepository {
    fn project_folder(&self) -> &'static str {
        ""
    }

    fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        Ok(TreeId::new(commit.as_str()))
    }

    fn project_files(&self, tree: &TreeId) -> Result<impl ProjectFiles> {
        Ok(self.files(tree))
    }

    fn changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<FileChange>> {
        let (from, to) = (self.files(from), self.files(to));
        let both: Files = from.clone().into_iter().chain(to.clone()).collect();
        let change = |path: &String| FileChange {
            path: path.clone(),
            before: from.get(path).map(|text| entry(text)),
            after: to.get(path).map(|text| entry(text)),
        };
        Ok(both.keys().map(change).filter(|change| change.before != change.after).collect())
    }

    fn diff(&self, from: &TreeId, to: &TreeId, path: &str) -> Result<String> {
        Ok(format!("-{:?}\n+{:?}", self.files(from).get(path), self.files(to).get(path)))
    }

    fn read_file(&self, entry: &TreeEntry) -> Result<String> {
        Ok(entry.object.clone())
    }

    fn write_file(&self, text: &str) -> Result<TreeEntry> {
        Ok(entry(text))
    }

    fn entry(&self, tree: &TreeId, path: &str) -> Result<Option<TreeEntry>> {
        Ok(self.files(tree).get(path).map(|text| entry(text)))
    }

    fn edit(&self, tree: &TreeId, edits: &[TreeEdit]) -> Result<TreeId> {
        let mut files = self.files(tree);
        for (path, entry) in edits {
            match entry {
                Some(entry) => files.insert(path.clone(), entry.object.clone()),
                None => files.remove(path),
            };
        }
        Ok(self.store(files))
    }
}

impl CheckRunner for MemoryRepository {
    type Error = ouroboros_toolchains::Error;

    async fn run(
        &self,
        tree: &TreeId,
        action: &Action,
    ) -> std::result::Result<Outcome, Self::Error> {
        let outcome = run_command(&self.files(tree), action.script().unwrap());
        Ok(Outcome { confinement: self.confinements.get(tree).cloned(), ..outcome })
    }

    async fn run_again(
        &self,
        tree: &TreeId,
        action: &Action,
    ) -> std::result::Result<Outcome, Self::Error> {
        self.run(tree, action).await
    }

    /// The toy language has no grammar, so no probe can be made in it.
    async fn run_probe(
        &self,
        _: &TreeId,
        _: &Action,
        _: Duration,
    ) -> std::result::Result<Option<Outcome>, Self::Error> {
        Ok(None)
    }

    fn runs_side_by_side(&self) -> bool {
        true
    }

    fn concurrency(&self) -> usize {
        1
    }
}

fn run_command(files: &Files, command: &str) -> Outcome {
    let of_python = files.iter().filter(|(path, _)| ouroboros_toolchains::extension(path) == "py");
    let lines: Vec<_> = of_python.flat_map(|(_, text)| text.lines()).collect();
    let packages = files.get("requirements.txt").cloned().unwrap_or_default();
    let exists = |name: &str| lines.contains(&&*format!("def {name}")) || packages.contains(name);

    if let Some(missing) = lines.iter().find_map(|line| line.strip_prefix("call ")) {
        return sketch::outcome(&format!("none:{missing}"));
    } else if lines.contains(&"sleep") {
        return sketch::outcome("slow");
    }
    let passes_if = |passes: bool| sketch::outcome(if passes { "pass" } else { "fail" });
    match command.split(' ').collect::<Vec<_>>()[..] {
        ["true"] => passes_if(true),
        ["has", "flask"] | ["plugin", "lint"] if !exists("flask") => sketch::outcome("none"),
        ["lint"] | ["plugin", "lint"] => run_lint(files),
        ["has", name] => passes_if(exists(name)),
        ["sh", script] => match files.get(script).and_then(|text| text.lines().next()) {
            Some(line) => run_command(files, line),
            None => passes_if(false),
        },
        ["pytest", "--cov"] => {
            let omitted = files.get(".coveragerc").cloned().unwrap_or_default();
            let is_used = |name| lines.iter().any(|line| line.ends_with(&format!("uses {name}")));
            let mut functions = lines.iter().filter_map(|line| line.strip_prefix("def "));
            let outcome = run_tests(files, "test_", &exists);
            if functions.all(|name| is_used(name) || omitted.contains(name)) {
                Outcome { coverage: Some(1.0), ..outcome }
            } else {
                Outcome { coverage: Some(0.5), status: Status::Failed, ..outcome }
            }
        }
        ["pytest", file] if !files.contains_key(file) => passes_if(false),
        ["pytest", file] => run_tests(files, file, &exists),
        // Detection finds this one by itself, once there are tests.
        ["pytest"] | ["python3", "-m", ..] => run_tests(files, "test_", &exists),
        _ => sketch::outcome(&format!("none:{}", command.split(' ').next().unwrap())),
    }
}

fn run_lint(files: &Files) -> Outcome {
    let ignored = files.get("ruff.toml").cloned().unwrap_or_default();
    let mut outcome = sketch::outcome("pass");
    for (path, text) in files {
        let rules = text.lines().filter_map(|line| line.strip_prefix("smell "));
        for rule in rules.filter(|rule| !ignored.contains(rule)) {
            outcome.status = Status::Failed;
            outcome.diagnostics.insert(format!("{path} {rule}"), 1);
        }
    }
    outcome
}

fn run_tests(files: &Files, prefix: &str, exists: &dyn Fn(&str) -> bool) -> Outcome {
    let mut outcome = sketch::outcome("pass 0");
    for (path, text) in files.iter().filter(|(path, _)| path.starts_with(prefix)) {
        if !text.lines().filter_map(|line| line.strip_prefix("import ")).all(exists) {
            outcome.tests.record(path, Test::NotLoaded);
            continue;
        }
        for line in text.lines() {
            let (name, result) = match line.split(' ').collect::<Vec<_>>()[..] {
                ["test", name, "uses", function] if !exists(function) => (name, Test::Failed),
                ["test", name, ..] => (name, Test::Passed),
                ["skip", name, ..] => (name, Test::Skipped),
                _ => continue,
            };
            outcome.tests.record(name, result);
        }
    }
    if !outcome.tests.failing().is_empty() {
        outcome.status = Status::Failed;
    }
    outcome
}
