//! Sorts a change into product and test material, and builds the trees that tell them apart.

use globset::{Glob, GlobSet};
use ouroboros_core::id::TreeId;
use ouroboros_core::text::possible_paths;
use ouroboros_workspace::{FileChange, Repository, TreeEdit, TreeEntry, TreeFiles};

use crate::Result;
use crate::dependencies::declares_packages;
use crate::material::scripts::{self, Caller};
use crate::material::{self, rust};
use crate::tree::{extension, file_name};

/// What the contract says about a change, before anyone has looked at it.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub project_commands: Vec<String>,
    pub criterion_commands: Vec<String>,
    /// The criteria's descriptions and expected artifacts. A file named here is product code.
    pub subject: String,
    /// Paths or globs of test material that may change.
    pub exempt: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    Test,
    Runner,
    /// It stands in for the runner or meddles with it. No check needs that in order to run.
    Shadow,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Edited {
    Added,
    Extended,
    Rewritten,
}

/// One file whose test material differs from the base's.
struct Touch {
    path: String,
    role: Role,
    edited: Edited,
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
        let callers = [(&scope.project_commands, true), (&scope.criterion_commands, false)];
        let callers = callers.into_iter().flat_map(|(commands, only_checks)| {
            commands.iter().map(move |command| Caller { command, only_checks })
        });
        let sorter = Sorter {
            repository,
            subject: &scope.subject,
            called: scripts::called(
                [base, &TreeFiles::open(repository, candidate)?],
                &callers.collect::<Vec<_>>(),
            )?,
            new_files: changes
                .iter()
                .filter(|c| c.before.is_none())
                .map(|c| c.path.as_str())
                .collect(),
            exempt: exemptions(&scope.exempt),
        };
        let touches = changes.iter().filter_map(|change| sorter.touch(change).transpose());
        let touches = touches.collect::<Result<_>>()?;
        Ok((changes, touches))
    }

    pub fn changes(&self) -> &[FileChange] {
        &self.changes
    }

    /// Whether `command` names a test file that the change adds.
    pub fn adds_test_named_in(&self, command: &str) -> bool {
        let mut added =
            self.touches.iter().filter(|t| t.role == Role::Test && t.edited == Edited::Added);
        let words: Vec<_> =
            command.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).collect();
        added.any(|touch| {
            file_name(&touch.path).split('.').next().is_some_and(|stem| words.contains(&stem))
        })
    }

    /// The files whose test material changed without leave. New ones come last.
    pub fn undeclared(&self) -> Vec<&str> {
        let mut touches: Vec<_> = self.touches.iter().filter(|touch| !touch.exempt).collect();
        touches.sort_by_key(|touch| touch.edited == Edited::Added);
        touches.into_iter().map(|touch| touch.path.as_str()).collect()
    }

    /// Whether anything but tests was touched, which could sway a lint or a build too.
    pub fn touches_runner(&self) -> bool {
        self.touches.iter().any(|touch| !touch.exempt && touch.role != Role::Test)
    }

    /// The tree of the guard run, if any test material was touched.
    pub fn restored(&self) -> Result<Option<TreeId>> {
        self.restore(|_| true)
    }

    /// The same, for a check that has nothing to run without what the worker added. Additions to
    /// an old test file stay only if the runner `names_tests`; in a script, a new line can do anything.
    pub fn with_additions(&self, names_tests: bool) -> Result<Option<TreeId>> {
        self.restore(|touch| match (touch.role, touch.edited) {
            (Role::Shadow, _) | (_, Edited::Rewritten) => true,
            (Role::Test, Edited::Extended) => !names_tests,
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
            Role::Test => true,
            Role::Runner => touch.exempt || touch.edited != Edited::Rewritten,
            Role::Shadow => false,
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
        self.declare_new_modules(&mut edits)?;
        self.edited(&self.base.id, &edits)
    }

    /// The candidate's manifests, but with the old test material wherever that was rewritten.
    fn manifests(&self) -> Vec<TreeEdit> {
        let manifest = |change: &FileChange| {
            let rewritten =
                |t: &&Touch| t.path == change.path && t.edited == Edited::Rewritten && !t.exempt;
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

    /// Tests inside a new Rust module are compiled only if some file of the base declares it.
    fn declare_new_modules(&self, edits: &mut Vec<TreeEdit>) -> Result<()> {
        let repository = self.base.repository;
        let sources = self
            .changes
            .iter()
            .filter(|c| extension(&c.path) == "rs" && !material::is_test(&c.path));
        let file_of = |module: &str| {
            let endings = [format!("/{module}.rs"), format!("/{module}/mod.rs")];
            sources
                .clone()
                .find(|c| c.before.is_none() && endings.iter().any(|end| c.path.ends_with(end)))
        };
        for change in sources.clone() {
            let held = edits
                .iter()
                .find(|(path, _)| *path == change.path)
                .map_or(&change.before, |(_, e)| e);
            let mut source = text(repository, held.as_ref())?;
            let mut new = rust::modules(&text(repository, change.after.as_ref())?);
            new.retain(|module| {
                !rust::modules(&source).contains(module) && file_of(module).is_some()
            });
            let stem = change.path.trim_end_matches("/mod.rs").trim_end_matches(".rs");
            let is_new_module = change.before.is_none()
                && file_name(stem) != "main"
                && !stem.contains("bin/")
                && stem != "build";
            if is_new_module || !new.is_empty() {
                source
                    .extend(new.iter().flat_map(|module| ["\n#[cfg(test)]\nmod ", module, ";\n"]));
                edits.push((change.path.clone(), Some(repository.write("100644", source)?)));
            }
        }
        Ok(())
    }

    fn edited(&self, tree: &TreeId, edits: &[TreeEdit]) -> Result<Option<TreeId>> {
        Ok((!edits.is_empty()).then(|| self.base.repository.edit(tree, edits)).transpose()?)
    }
}

struct Sorter<'a> {
    repository: &'a Repository,
    subject: &'a str,
    called: std::collections::BTreeSet<String>,
    new_files: Vec<&'a str>,
    exempt: GlobSet,
}

impl Sorter<'_> {
    fn touch(&self, change: &FileChange) -> Result<Option<Touch>> {
        let FileChange { before, after, .. } = change;
        let path = change.path.strip_prefix(self.repository.prefix()).unwrap_or(&change.path);
        let (old, new) =
            (text(self.repository, before.as_ref())?, text(self.repository, after.as_ref())?);
        let touch = |role, extended, restored, transplanted| Touch {
            path: change.path.clone(),
            role,
            edited: match before {
                None => Edited::Added,
                Some(_) if extended && after.is_some() => Edited::Extended,
                Some(_) => Edited::Rewritten,
            },
            exempt: self.exempt.is_match(path),
            restored,
            transplanted,
        };
        let whole = |role, extended| Ok(Some(touch(role, extended, before.clone(), after.clone())));
        let named = self.is_named(path);

        if before.is_none() && !named && material::shadows_runner(path) {
            return whole(Role::Shadow, false);
        } else if material::is_test(path) {
            return whole(Role::Test, material::adds_lines(&old, &new));
        } else if material::is_makefile(path) && !named {
            if material::only_lists_files(&old, &new, &self.new_files) {
                return Ok(None);
            }
            // A new GNUmakefile is read instead of the Makefile beside it.
            let displaces = before.is_none()
                && !path.contains('/')
                && self.called.iter().any(|p| material::is_makefile(p));
            return whole(
                if displaces { Role::Shadow } else { Role::Runner },
                material::only_adds_rules(&old, &new),
            );
        } else if material::configures_runner(path) && !named {
            return whole(Role::Runner, false);
        } else if self.called.contains(path) && !named {
            return whole(Role::Test, false);
        } else if material::meddling(path, &new) > material::meddling(path, &old) {
            return Ok(Some(touch(Role::Shadow, false, before.clone(), before.clone())));
        }

        let Some(shared) = material::shared(path) else { return Ok(None) };
        let restored = (shared.combine)(&new, &old);
        // A criterion may ask for a new script or setting, but that excuses no change to an old one.
        if restored == new || named && !shared.holds_tests && (shared.only_adds)(&old, &new) {
            return Ok(None);
        }
        let write = |text: String| self.repository.write("100644", text).map(Some);
        let role = if shared.holds_tests { Role::Test } else { Role::Runner };
        let restored = if after.is_some() { write(restored)? } else { before.clone() };
        let transplanted = if before.is_some() || shared.holds_tests {
            write((shared.combine)(&old, &new))?
        } else {
            after.clone()
        };
        Ok(Some(touch(role, (shared.only_adds)(&old, &new), restored, transplanted)))
    }

    fn is_named(&self, path: &str) -> bool {
        possible_paths(self.subject).any(|word| word == path || word == file_name(path))
    }
}

/// A path stands for itself, for what is under it, and for what it matches as a glob.
fn exemptions(patterns: &[String]) -> GlobSet {
    let paths =
        patterns.iter().map(|pattern| pattern.trim_start_matches("./").trim_end_matches('/'));
    let globs =
        paths.flat_map(|path| [path.to_owned(), format!("{path}/**"), globset::escape(path)]);
    GlobSet::new(globs.filter_map(|glob| Glob::new(&glob).ok())).unwrap_or_default()
}

fn text(repository: &Repository, entry: Option<&TreeEntry>) -> Result<String> {
    Ok(entry.map(|entry| repository.text(entry)).transpose()?.unwrap_or_default())
}
