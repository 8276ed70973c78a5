//! What every checkout of one session is made from.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ouroboros_core::id::{CommitId, TreeOrCommit};
use ouroboros_core::project::Project;
use ouroboros_core::redact::Redactor;
use ouroboros_core::text;
use ouroboros_toolchains::environment::UsersFiles;
use ouroboros_toolchains::{detect, package_fingerprint};
use ouroboros_workspace::{
    BasePack, Env, Mechanism, Protection, Repository, Sandbox, TreeFiles, name,
};
use tokio::sync::OnceCell;

use crate::cache::{Cache, CacheEntry, Lookup};
use crate::progress::{CheckProgress, CheckWatcher};
use crate::{Result, machine};

/// What a check author may reach for, and cannot take for granted.
const WELL_KNOWN_PROGRAMS: &str =
    "python3 python pytest uv node npm npx go cargo cc make java ruby php git curl jq sqlite3";

/// The project, the machine and the user's settings, as checkouts need them.
#[derive(Clone)]
pub struct CheckoutConfig {
    pub repository: Repository,
    pub sandbox: Sandbox,
    /// The user's variables.
    pub env: Env,
    pub redactor: Redactor,
    pub allowances: Allowances,
    /// This program, which drives the browser from inside the sandbox.
    pub own_program: PathBuf,
    /// The folder that holds the checkouts of this session.
    pub scratch: PathBuf,
    pub base: CommitId,
    /// The tag nearest to the base, for builds that read their version from it.
    pub tag: Option<String>,
    /// Files of the base that no checkout may hold.
    pub withheld: Vec<String>,
    /// The user's folders that the base lacks, because they are repositories of their own.
    pub repositories: Vec<String>,
    /// What no process in a checkout may read, such as the state folder and the Seed.
    pub hidden: Vec<PathBuf>,
    /// How the base checks itself, as the run has recorded it. Without that, it is detected.
    pub project: Option<Project>,
    pub cache: Option<Cache>,
    pub watcher: CheckWatcher,
    pub found: Arc<FoundOnce>,
}

/// What a session finds out at most once, and only if it needs to.
#[derive(Default)]
pub struct FoundOnce {
    machine_fingerprint: OnceCell<String>,
    detected_on_base: OnceLock<Project>,
    packages_of_base: OnceLock<String>,
    base_pack: OnceLock<Arc<BasePack>>,
    pub(crate) ignored_paths: OnceCell<Vec<String>>,
}

/// What the user lets checks have, beyond the default.
#[derive(Debug, Clone, Default)]
pub struct Allowances {
    pub network: bool,
    /// The names of more variables.
    pub env: Vec<String>,
    /// Ignored files and folders of the project.
    pub files: Vec<String>,
    /// Files that the installation of packages may read.
    pub registry_credentials: Vec<PathBuf>,
    /// The program to use for browser checks.
    pub browser: Option<String>,
}

impl CheckoutConfig {
    /// The files of a tree, without those that are withheld.
    pub fn tree(&self, id: &impl TreeOrCommit) -> Result<TreeFiles<'_>> {
        Ok(TreeFiles::open(&self.repository, id)?.without(&self.withheld))
    }

    /// How `tree` is checked: as the base is, and with any check that it adds.
    pub(crate) fn project_of(&self, tree: &TreeFiles<'_>) -> Result<Project> {
        let base = self.tree(&self.base)?;
        let Some(recorded) = self.project.clone() else { return Ok(detect(&base, tree)?) };
        if tree.id == base.id {
            return Ok(recorded);
        }
        let on_base = found_once(&self.found.detected_on_base, || Ok(detect(&base, &base)?))?;
        Ok(recorded.with_new_checks(on_base, detect(&base, tree)?))
    }

    /// Two trees that have the same can share one installation of packages.
    pub(crate) fn package_fingerprint(&self, tree: &TreeFiles<'_>) -> Result<String> {
        let base = self.tree(&self.base)?;
        let take = || Ok(package_fingerprint(&base, tree)?);
        if tree.id == base.id {
            found_once(&self.found.packages_of_base, take).cloned()
        } else {
            take()
        }
    }

    pub(crate) fn base_pack(&self) -> Result<Arc<BasePack>> {
        let new =
            || Ok(BasePack::new(self.repository.tree(&self.base)?, self.scratch.clone()).into());
        found_once(&self.found.base_pack, new).cloned()
    }

    /// Two suites that share this machine's ports could take them from one another.
    pub fn gives_own_ports(&self) -> bool {
        self.sandbox.mechanism() == Mechanism::Bubblewrap && !self.allowances.network
    }

    /// The cache, unless a worker or the code under test could write to it.
    pub(crate) fn usable_cache(&self) -> Option<&Cache> {
        self.cache.as_ref().filter(|_| self.sandbox.gives(Protection::NoOutsideWrites))
    }

    /// The entry of the cache that has this name, if it is there and whole.
    pub(crate) async fn cached(&self, name: &str) -> Option<CacheEntry> {
        match self.usable_cache()?.look_up(name).await {
            Lookup::Found(entry) => return Some(entry),
            Lookup::Damaged(folder) => self.say_damaged(&folder),
            Lookup::Absent => {}
        }
        None
    }

    pub(crate) async fn machine_fingerprint(&self) -> Result<&str> {
        let take = || Box::pin(machine::fingerprint(self));
        Ok(self.found.machine_fingerprint.get_or_try_init(take).await?)
    }

    /// Of all that a checkout of the base is made from.
    pub(crate) async fn base_fingerprint(&self) -> Result<String> {
        let machine = self.machine_fingerprint().await?;
        let tree = self.repository.tree(&self.base)?;
        Ok(text::fingerprint(&(machine, tree, &self.withheld, &self.tag, &self.project)))
    }

    pub(crate) fn say(&self, sentence: &str) {
        (self.watcher)(CheckProgress::Remark(sentence));
    }

    pub(crate) fn say_damaged(&self, entry: &Path) {
        self.say(&format!("The cache is damaged at {}, so that is done anew", entry.display()));
    }

    /// Those of the well-known programs that a check can call.
    pub fn programs(&self) -> Vec<&'static str> {
        let is_found = |name: &&str| which::which_in(name, self.env.get("PATH"), "/").is_ok();
        WELL_KNOWN_PROGRAMS.split(' ').filter(is_found).collect()
    }

    /// The user's variables, without those that would lead an agent back to their repository.
    pub(crate) fn agent_env(&self) -> Env {
        let mut env = self.env.clone();
        env.retain(|name, _| !name.starts_with("OUROBOROS_") && !name.starts_with("GIT_"));
        env
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.env.get("HOME").map_or_else(|| self.scratch.clone(), PathBuf::from)
    }

    /// Where the user's tools keep what they download, such as browsers.
    pub(crate) fn users_cache_folder(&self) -> PathBuf {
        self.env.get("XDG_CACHE_HOME").map_or_else(|| self.home().join(".cache"), PathBuf::from)
    }

    /// Turns a path from the project's folder into one from the repository's root.
    pub(crate) fn repository_path(&self, project_path: &str) -> String {
        format!("{}{}", self.repository.prefix(), project_path.trim_matches('/'))
    }

    /// Where a path from the repository's root is among the user's own files.
    pub(crate) fn users_file(&self, path: &str) -> PathBuf {
        self.repository.root().join(name::to_path(path))
    }
}

fn found_once<T>(cell: &OnceLock<T>, find: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(found) = cell.get() {
        return Ok(found);
    }
    let found = find()?;
    Ok(cell.get_or_init(|| found))
}

impl UsersFiles for CheckoutConfig {
    fn has_folder(&self, path: &str) -> bool {
        self.users_file(&self.repository_path(path)).is_dir()
    }

    fn text(&self, path: &str) -> Option<String> {
        let file = Some(self.users_file(&self.repository_path(path))).filter(|file| file.is_file());
        Some(text::decode_lossily(&fs_err::read(file?).ok()?))
    }
}
