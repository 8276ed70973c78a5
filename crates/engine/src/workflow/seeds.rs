//! The Seeds in the state folder: keeping, finding, reviewing and amending them.

use std::io::Write;
use std::path::{Path, PathBuf};

use ouroboros_core::document::Problem;
use ouroboros_core::event::WrittenSeed;
use ouroboros_core::seed::{Criterion, Finding, Grade, Seed, review};
use ouroboros_core::{regex, text};

use crate::{Engine, Error, Result};

/// Changes to a Seed. Numbers are those of the parent, from 1.
#[derive(Debug, Default)]
pub struct Amendment {
    pub goal: Option<String>,
    pub reworded: Vec<(usize, String)>,
    pub added: Vec<String>,
    pub removed: Vec<usize>,
    pub added_constraints: Vec<String>,
    pub removed_constraints: Vec<usize>,
}

impl Amendment {
    pub fn applied_to(self, parent: &Seed) -> Result<Seed, Problem> {
        let validate = |numbers: &mut dyn Iterator<Item = usize>, count: usize, what: &str| {
            numbers.filter(|n| !(1..=count).contains(n)).try_for_each(|n| {
                Err(Problem::new(
                    format!("there is no {what} {n}"),
                    format!("The Seed has {count}, numbered from 1."),
                ))
            })
        };
        let numbers = self.removed.iter().chain(self.reworded.iter().map(|(number, _)| number));
        validate(&mut numbers.copied(), parent.acceptance_criteria.len(), "criterion")?;
        validate(
            &mut self.removed_constraints.iter().copied(),
            parent.constraints.len(),
            "constraint",
        )?;

        let mut child = parent.clone();
        child.goal = self.goal.unwrap_or(child.goal);
        for (number, description) in self.reworded {
            let criterion = &mut child.acceptance_criteria[number - 1];
            criterion.description = description;
            // They went with the old words.
            criterion.kept.retain(|key, _| key != "example" && key != "from");
        }
        let kept: Vec<_> =
            (1..=parent.acceptance_criteria.len()).filter(|n| !self.removed.contains(n)).collect();
        let renumbered = |needs: Vec<usize>| {
            needs.iter().filter_map(|n| Some(kept.binary_search(n).ok()? + 1)).collect()
        };
        let criteria = kept.iter().map(|number| child.criterion(*number).clone());
        let criteria =
            criteria.map(|c| Criterion { depends_on: c.depends_on.map(renumbered), ..c });
        child.acceptance_criteria =
            criteria.chain(self.added.into_iter().map(Criterion::new)).collect();
        let constraints =
            (1..).zip(child.constraints).filter(|(n, _)| !self.removed_constraints.contains(n));
        child.constraints =
            constraints.map(|(_, text)| text).chain(self.added_constraints).collect();
        Seed::parse(child.to_yaml().as_bytes()).map_err(|problem| Problem { line: None, ..problem })
    }
}

impl Engine {
    /// Where the Seed with this id is kept. An id comes from a file, and must not lead elsewhere.
    pub fn seed_path(&self, id: &str) -> PathBuf {
        let name =
            if regex!(r"^[\w-]{1,100}$").is_match(id) { id.into() } else { text::digest(id) };
        self.settings.state.join("seeds").join(format!("{name}.yaml"))
    }

    /// Keeps a Seed under its id, unless one is there: the user may have edited that.
    pub fn store_seed(&self, seed: &Seed) -> Result<PathBuf> {
        let path = self.seed_path(&seed.id());
        write_once(&path, &seed.to_yaml())?;
        Ok(path)
    }

    /// The file that `typed` means: a path, or the id of a Seed or a PM Seed that is kept here.
    pub fn seed_file(&self, typed: &Path) -> PathBuf {
        let stored = self.settings.state.join("seeds").join(typed);
        let places = [typed.into(), stored.with_extension("yaml"), stored.with_extension("json")];
        places.into_iter().find(|path| path.exists()).unwrap_or_else(|| typed.into())
    }

    /// Newest first, each with what keeps it from loading, if anything does.
    pub fn seeds(&self) -> Result<Vec<(PathBuf, Result<Seed, Problem>)>> {
        let files = self.settings.state.join("seeds").read_dir().into_iter().flatten().flatten();
        let mut paths: Vec<_> = files
            .map(|file| file.path())
            .filter(|p| p.extension().is_some_and(|e| e == "yaml"))
            .collect();
        paths.sort_by_cached_key(|path| {
            std::cmp::Reverse(path.metadata().and_then(|m| m.modified()).ok())
        });
        paths
            .into_iter()
            .map(|path| Ok((path.clone(), Seed::parse(&fs_err::read(path)?))))
            .collect()
    }

    /// Makes `changed` the child of `parent`, and keeps both.
    pub fn amend(&self, parent: &Seed, changed: Seed, reason: &str) -> Result<WrittenSeed> {
        if reason.trim().is_empty() {
            return Err(Error::input("the reason is empty", "Say why the Seed changes."));
        } else if parent.diff(&changed).is_empty() {
            return Err(Error::input(
                "nothing would change",
                "`ouroboros seed amend --help` lists the ways to change a Seed.",
            ));
        }
        let seed = changed.child_of(parent, reason.trim());
        self.store_seed(parent)?;
        Ok(WrittenSeed { path: self.store_seed(&seed)?, seed })
    }

    /// The folder that a Seed belongs to, by the same rules as Python Ouroboros.
    pub fn folder_of(
        &self,
        seed: &Seed,
        path: Option<&Path>,
        here: &Path,
    ) -> Result<PathBuf, Problem> {
        let folder = path.and_then(Path::parent).unwrap_or(here);
        let base = match folder.ancestors().nth(2) {
            _ if folder.starts_with(&self.settings.state) => here,
            Some(owner) if folder.ends_with(".ouroboros/seeds") => owner,
            _ => folder,
        };
        let Some(named) = seed.project_dir() else { return Ok(base.into()) };
        // A Seed may come from anyone, so it cannot send an agent to some other folder.
        let inside = base
            .join(named)
            .canonicalize()
            .ok()
            .filter(|real| real.starts_with(base) || real == here);
        inside.ok_or_else(|| {
            let cause =
                format!("the Seed is for {named}, which is not a folder inside {}", base.display());
            Problem::new(cause, "Name the project's folder with `--project-dir`.")
        })
    }
}

/// What stands between a Seed and a good run in `folder`.
pub fn review_in(seed: &Seed, folder: &Result<PathBuf, Problem>) -> Vec<Finding> {
    let mut findings =
        review(seed, &|path| folder.as_ref().ok().is_none_or(|f| f.join(path).exists()));
    if let Err(Problem { cause, hint, .. }) = folder {
        findings.push(Finding::new("no_project", Grade::C, "metadata", cause.clone(), hint));
    }
    findings
}

pub(crate) fn write_once(path: &Path, content: &str) -> Result<()> {
    if let Some(folder) = path.parent().filter(|_| !path.exists()) {
        fs_err::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content.as_bytes())?;
        file.persist(path).map_err(std::io::Error::from)?;
    }
    Ok(())
}
