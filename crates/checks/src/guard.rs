//! Sorts a change into product and test material, and builds the trees that tell them apart.

use std::collections::BTreeMap;

use globset::{Glob, GlobSet};
use ouroboros_core::id::TreeId;
use ouroboros_toolchains::{
    ChangeContext, ChangedFile, CommandOrigin, FileVersion, JudgingCommand, MaterialEdit,
    MaterialKind, declares_packages, edits_to_compile_new_tests, file_name, judging_files,
    test_material,
};
use ouroboros_workspace::{FileChange, Repository, TreeEdit, TreeEntry, TreeFiles};

use crate::Result;

/// What the contract says about a change, before anyone has looked at it.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub project_commands: Vec<String>,
    pub criterion_commands: Vec<String>,
    /// The criteria's commands that have an expected output, which are not among the others.
    pub commands_with_expected_output: Vec<String>,
    /// The criteria's descriptions and expected artifacts. A file named here is product code.
    pub subject: String,
    /// Paths or globs of test material that may change.
    pub exempt: Vec<String>,
}

/// One file whose test material differs from the base's.
struct Touch {
    path: String,
    role: MaterialKind,
    edited: MaterialEdit,
    exempt: bool,
    /// The new code with the old material.
    restored: Option<TreeEntry>,
    /// The old code with the new material.
    transplanted: Option<TreeEntry>,
}

pub struct Guard<'a> {
    base: &'a TreeFiles<'a>,
    candidate: TreeId,
    changes: Vec<FileChange>,
    touches: Vec<Touch>,
}

impl<'a> Guard<'a> {
    pub async fn new(base: &'a TreeFiles<'a>, candidate: &TreeId, scope: &Scope) -> Result<Self> {
        let (commit, scope) = (candidate.to_owned(), scope.clone());
        // Every changed file may have to be read.
        let sorted = base.in_background(move |base| Self::sort_changes(base, &commit, &scope));
        let (changes, touches) = sorted.await?;
        Ok(Self { base, candidate: candidate.clone(), changes, touches })
    }

    /// All that has changed, and what of it is test material.
    fn sort_changes(
        base: &TreeFiles<'_>,
        candidate: &TreeId,
        scope: &Scope,
    ) -> Result<(Vec<FileChange>, Vec<Touch>)> {
        let repository = base.repository;
        let changes = repository.changes(&base.id, candidate)?;
        let candidate = TreeFiles::open(repository, candidate)?;
        let mut commands = Vec::new();
        for (list, origin) in [
            (&scope.project_commands, CommandOrigin::StageOne),
            (&scope.criterion_commands, CommandOrigin::Criterion),
            (&scope.commands_with_expected_output, CommandOrigin::CriterionWithExpectedOutput),
        ] {
            commands.extend(list.iter().map(|command| JudgingCommand { command, origin }));
        }
        let context = ChangeContext {
            base,
            candidate: &candidate,
            changes: &read_changes(repository, &changes)?,
            judging_files: &judging_files(base, &candidate, &commands)?,
            criteria_text: &scope.subject,
        };

        let exempt = exemptions(&scope.exempt);
        let mut touches = Vec::new();
        for (change, file) in changes.iter().zip(context.changes) {
            let Some(material) = test_material(file, &context)? else { continue };
            let entry = |version| match version {
                FileVersion::Before => Ok(change.before.clone()),
                FileVersion::After => Ok(change.after.clone()),
                FileVersion::Combined(text) => repository.write("100644", text).map(Some),
            };
            touches.push(Touch {
                path: change.path.clone(),
                role: material.kind,
                edited: material.edit,
                exempt: exempt.is_match(&file.path),
                restored: entry(material.with_old_material)?,
                transplanted: entry(material.with_new_material)?,
            });
        }
        Ok((changes, touches))
    }

    pub fn changes(&self) -> &[FileChange] {
        &self.changes
    }

    /// Whether `command` names a test file that the change adds.
    pub fn adds_test_named_in(&self, command: &str) -> bool {
        let mut added = self
            .touches
            .iter()
            .filter(|t| t.role == MaterialKind::Test && t.edited == MaterialEdit::Added);
        let words: Vec<_> =
            command.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).collect();
        added.any(|touch| {
            file_name(&touch.path).split('.').next().is_some_and(|stem| words.contains(&stem))
        })
    }

    /// The files whose test material changed without leave. New ones come last.
    pub fn undeclared(&self) -> Vec<&str> {
        let mut touches: Vec<_> = self.touches.iter().filter(|touch| !touch.exempt).collect();
        touches.sort_by_key(|touch| touch.edited == MaterialEdit::Added);
        touches.into_iter().map(|touch| touch.path.as_str()).collect()
    }

    /// Whether anything but tests was touched, which could sway a lint or a build too.
    pub fn touches_runner(&self) -> bool {
        self.touches.iter().any(|touch| !touch.exempt && touch.role != MaterialKind::Test)
    }

    /// The tree of the guard run, if any test material was touched.
    pub fn restored(&self) -> Result<Option<TreeId>> {
        self.restore(|_| true)
    }

    /// The same, for a check that has nothing to run without what the worker added. Additions to
    /// an old test file stay only if the runner `names_tests`; in a script, a new line can do anything.
    pub fn with_additions(&self, names_tests: bool) -> Result<Option<TreeId>> {
        self.restore(|touch| match (touch.role, touch.edited) {
            (MaterialKind::Shadow, _) | (_, MaterialEdit::Rewritten) => true,
            (MaterialKind::Test, MaterialEdit::Extended) => !names_tests,
            _ => false,
        })
    }

    fn restore(&self, goes_back: impl Fn(&Touch) -> bool) -> Result<Option<TreeId>> {
        let touches = self.touches.iter().filter(|touch| !touch.exempt && goes_back(touch));
        let edits: Vec<_> =
            touches.map(|touch| (touch.path.clone(), touch.restored.clone())).collect();
        self.edited(&self.candidate, &edits)
    }

    /// The base with the changes that were allowed, if there are any.
    pub fn rebased(&self) -> Result<Option<TreeId>> {
        let touches = self.touches.iter().filter(|touch| touch.exempt);
        let edits: Vec<_> =
            touches.map(|touch| (touch.path.clone(), touch.transplanted.clone())).collect();
        self.edited(&self.base.id, &edits)
    }

    /// The base's code with the candidate's third-party packages.
    pub fn equipped(&self) -> Result<TreeId> {
        Ok(self.base.repository.edit(&self.base.id, &self.manifests())?)
    }

    /// The base's code with the candidate's tests, if it has any of its own.
    pub fn probe(&self) -> Result<Option<TreeId>> {
        let counts = |touch: &&Touch| match touch.role {
            MaterialKind::Test => true,
            MaterialKind::RunnerConfiguration => {
                touch.exempt || touch.edited != MaterialEdit::Rewritten
            }
            MaterialKind::Shadow => false,
        };
        if !self.touches.iter().any(|touch| counts(&touch)) {
            return Ok(None);
        }
        let mut edits = self.manifests();
        for touch in
            self.touches.iter().filter(|touch| !declares_packages(&touch.path)).filter(counts)
        {
            edits.push((touch.path.clone(), touch.transplanted.clone()));
        }
        self.compile_new_tests(&mut edits)?;
        self.edited(&self.base.id, &edits)
    }

    /// The candidate's manifests, but with the old test material wherever that was rewritten.
    fn manifests(&self) -> Vec<TreeEdit> {
        let manifest = |change: &FileChange| {
            let rewritten = |t: &&Touch| {
                t.path == change.path && t.edited == MaterialEdit::Rewritten && !t.exempt
            };
            let entry =
                self.touches.iter().find(rewritten).map_or(&change.after, |touch| &touch.restored);
            (change.path.clone(), entry.clone())
        };
        self.changes
            .iter()
            .filter(|c| declares_packages(&c.path) && c.after.is_some())
            .map(manifest)
            .collect()
    }

    /// Adds what the base needs in order to compile the tests that `edits` bring.
    fn compile_new_tests(&self, edits: &mut Vec<TreeEdit>) -> Result<()> {
        let repository = self.base.repository;
        let prefix = repository.prefix();
        let mut transplanted = BTreeMap::new();
        for (path, entry) in edits.iter() {
            let path = path.strip_prefix(prefix).unwrap_or(path);
            transplanted
                .insert(path.to_owned(), text(repository, entry.as_ref())?.unwrap_or_default());
        }
        let changes = read_changes(repository, &self.changes)?;
        for (path, text) in edits_to_compile_new_tests(&changes, &transplanted) {
            edits.push((format!("{prefix}{path}"), Some(repository.write("100644", text)?)));
        }
        Ok(())
    }

    fn edited(&self, tree: &TreeId, edits: &[TreeEdit]) -> Result<Option<TreeId>> {
        Ok((!edits.is_empty()).then(|| self.base.repository.edit(tree, edits)).transpose()?)
    }
}

fn read_changes(repository: &Repository, changes: &[FileChange]) -> Result<Vec<ChangedFile>> {
    let read = |change: &FileChange| {
        Ok(ChangedFile {
            path: change.path.strip_prefix(repository.prefix()).unwrap_or(&change.path).into(),
            before: text(repository, change.before.as_ref())?,
            after: text(repository, change.after.as_ref())?,
        })
    };
    changes.iter().map(read).collect()
}

/// A path stands for itself, for what is under it, and for what it matches as a glob.
fn exemptions(patterns: &[String]) -> GlobSet {
    let paths =
        patterns.iter().map(|pattern| pattern.trim_start_matches("./").trim_end_matches('/'));
    let globs =
        paths.flat_map(|path| [path.to_owned(), format!("{path}/**"), globset::escape(path)]);
    GlobSet::new(globs.filter_map(|glob| Glob::new(&glob).ok())).unwrap_or_default()
}

fn text(repository: &Repository, entry: Option<&TreeEntry>) -> Result<Option<String>> {
    Ok(entry.map(|entry| repository.text(entry)).transpose()?)
}
