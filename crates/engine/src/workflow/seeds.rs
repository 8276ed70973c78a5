//! The Seeds in the state folder: keeping, finding, reviewing and amending them.

use std::cmp::Reverse;
use std::io::Write;
use std::path::{Path, PathBuf};

use ouroboros_core::document::Problem;
use ouroboros_core::event::WrittenSeed;
use ouroboros_core::seed::{Finding, Grade, Seed, review};
use ouroboros_core::{regex, text};

use crate::{Engine, Error, Result, Sender};

const SEEDS_FOLDER: &str = "seeds";

/// The Seeds in the state folder, and the ways in which a request names one.
#[derive(Clone, Copy)]
pub struct SeedStore<'a> {
    state: &'a Path,
}

impl Engine {
    pub fn seeds(&self) -> SeedStore<'_> {
        SeedStore { state: &self.folders.state }
    }
}

impl SeedStore<'_> {
    fn folder(self) -> PathBuf {
        self.state.join(SEEDS_FOLDER)
    }

    /// Where the Seed with this id is kept. An id comes from a file, and must not lead elsewhere.
    pub fn path_of(self, id: &str) -> PathBuf {
        let name =
            if regex!(r"^[\w-]{1,100}$").is_match(id) { id.into() } else { text::digest(id) };
        self.folder().join(format!("{name}.yaml"))
    }

    pub(crate) fn is_stored(self, path: &Path) -> bool {
        path.parent() == Some(&self.folder()) && path.is_file()
    }

    /// Keeps a Seed under its id, unless one is there: the user may have edited that.
    pub fn store(self, seed: &Seed) -> Result<PathBuf> {
        let path = self.path_of(&seed.id());
        write_once(&path, &seed.to_yaml())?;
        Ok(path)
    }

    /// The file that `typed` means: a path, or else the id of a Seed or a PM Seed in the state
    /// folder. The file need not exist.
    ///
    /// `~/.ouroboros/seeds/ID.yaml` counts as that id, since no shell expands a model's `~`.
    pub fn file_for(self, typed: &Path, sender: &Sender) -> PathBuf {
        let as_path = sender.current_dir.join(typed);
        let may_be_id = typed
            .parent()
            .is_some_and(|folder| folder.as_os_str().is_empty() || folder.ends_with(SEEDS_FOLDER));
        let Some(name) = typed.file_name().filter(|_| may_be_id && !as_path.exists()) else {
            return as_path;
        };

        let stored = self.folder().join(name);
        let candidates = ["yaml", "json"].map(|extension| stored.with_extension(extension));
        candidates.into_iter().find(|path| path.is_file()).unwrap_or(as_path)
    }

    /// Newest first, each with what keeps it from loading, if anything does.
    pub fn list(self) -> Result<Vec<(PathBuf, Result<Seed, Problem>)>> {
        let folder = self.folder();
        if !folder.is_dir() {
            return Ok(Vec::new());
        }

        let mut files = Vec::new();
        for entry in fs_err::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "yaml") {
                files.push((fs_err::metadata(&path)?.modified()?, path));
            }
        }
        files.sort_by_key(|(modified, _)| Reverse(*modified));

        let mut seeds = Vec::new();
        for (_, path) in files {
            let seed = Seed::parse(&fs_err::read(&path)?);
            seeds.push((path, seed));
        }
        Ok(seeds)
    }

    /// Makes `changed` the child of `parent`, and keeps both. With a `run` of the parent, the child
    /// goes on from the work of that one, and not of the latest.
    pub fn amend(
        self,
        parent: &Seed,
        changed: Seed,
        reason: &str,
        run: Option<&str>,
    ) -> Result<WrittenSeed> {
        if reason.trim().is_empty() {
            return Err(Error::input("the reason is empty", "Say why the Seed changes."));
        } else if parent.diff(&changed).is_empty() {
            return Err(Error::input(
                "nothing would change",
                "`ouroboros seed amend --help` lists the ways to change a Seed.",
            ));
        }
        let mut seed = changed.child_of(parent, reason.trim());
        if let Some(run) = run {
            seed = seed.following(run);
        }
        self.store(parent)?;
        Ok(WrittenSeed { path: self.store(&seed)?, seed })
    }

    /// The folder that a Seed belongs to, by the same rules as Python Ouroboros.
    ///
    /// | The Seed's file | Its project |
    /// |---|---|
    /// | None, or in the state folder | `here` |
    /// | `app/.ouroboros/seeds/a.yaml` | `app` |
    /// | `app/a.yaml` | `app` |
    ///
    /// A Seed may also name a folder inside that one.
    pub(crate) fn project_folder_of(
        self,
        seed: &Seed,
        path: Option<&Path>,
        here: &Path,
    ) -> Result<PathBuf, Problem> {
        let beside = path.and_then(Path::parent).unwrap_or(here);
        let base = if beside.starts_with(self.state) {
            here
        } else if beside.ends_with(".ouroboros/seeds") {
            beside.ancestors().nth(2).unwrap_or(beside)
        } else {
            beside
        };
        let Some(named) = seed.project_dir() else { return Ok(base.into()) };

        // A Seed may come from anyone, so it cannot send an agent to some other folder.
        match base.join(named).canonicalize() {
            Ok(real) if real.starts_with(base) || real == here => Ok(real),
            Ok(_) | Err(_) => Err(Problem::new(
                format!("the Seed is for {named}, which is not a folder inside {}", base.display()),
                "Name the project's folder with `--project-dir`.",
            )),
        }
    }
}

/// What stands between a Seed and a good run in `folder`, or the problem of having no folder.
pub fn review_in(seed: &Seed, folder: &Result<PathBuf, Problem>) -> Vec<Finding> {
    // With nowhere to look, every path that the Seed names would be one more finding.
    let exists = |path: &str| folder.as_ref().map_or(true, |folder| folder.join(path).exists());
    let mut findings = review(seed, &exists);
    findings.extend(syntax_findings(seed));
    if let Err(Problem { cause, hint, .. }) = folder {
        findings.push(Finding::new("no_project", Grade::C, "metadata", cause.clone(), hint));
    }
    findings
}

/// A finding for each command that bash cannot parse. No work could ever make such a one pass.
pub(crate) fn syntax_findings(seed: &Seed) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (number, criterion) in seed.criteria() {
        let command = criterion.verify_command.as_deref();
        let Some(error) = command.and_then(ouroboros_checks::syntax_error) else { continue };
        let message = format!("criterion {number} has a command that is not valid bash: {error}");
        let hint = "Correct the `verify_command`. `bash -n` tries one without running it.";
        let finding = Finding::new("bad_syntax", Grade::C, "acceptance_criteria", message, hint);
        findings.push(Finding { criterion: Some(number), ..finding });
    }
    findings
}

/// Writes the whole file or none of it, unless it exists.
pub(crate) fn write_once(path: &Path, content: &str) -> Result<()> {
    if let Some(folder) = path.parent().filter(|_| !path.exists()) {
        fs_err::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content.as_bytes())?;
        file.persist(path).map_err(std::io::Error::from)?;
    }
    Ok(())
}
