//! What every checkout of one session is made from.

use std::path::PathBuf;

use ouroboros_core::id::{CommitId, TreeOrCommit};
use ouroboros_core::redact::Redactor;
use ouroboros_core::text;
use ouroboros_toolchains::environment::UsersFiles;
use ouroboros_workspace::{Env, Repository, Sandbox, TreeFiles, name};

use crate::Result;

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

    /// Turns a path from the project's folder into one from the repository's root.
    pub(crate) fn repository_path(&self, project_path: &str) -> String {
        format!("{}{}", self.repository.prefix(), project_path.trim_matches('/'))
    }

    /// Where a path from the repository's root is among the user's own files.
    pub(crate) fn users_file(&self, path: &str) -> PathBuf {
        self.repository.root().join(name::to_path(path))
    }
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
