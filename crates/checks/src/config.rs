//! Where workers and checks run: a checkout, what is lent to it, and what is hidden from it.

use std::path::{Path, PathBuf};

use ouroboros_core::id::{CommitId, TreeId, TreeOrCommit};
use ouroboros_core::redact::Redactor;
use ouroboros_core::regex;
use ouroboros_workspace::{
    Checkout, Env, Mount, Repository, Sandbox, SandboxPolicy, TempFolder, TreeFiles, copy, name,
};

use crate::Result;
use crate::tree::file_name;

/// In the home folder.
const CREDENTIALS: &str = ".ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .pypirc \
    .pgpass .password-store .vault-token .terraform.d .bash_history .zsh_history .mozilla \
    .cargo/credentials .cargo/credentials.toml .gem/credentials .cache/huggingface/token \
    .config/gh .config/gcloud .config/git/credentials .config/op .config/google-chrome \
    .config/chromium .config/github-copilot .local/share/keyrings .local/share/opencode \
    Library/Keychains .claude .claude.json .codex .gemini .copilot .ouroboros";
/// Settings that checks need, unless they hold a credential too.
const MAY_HOLD_CREDENTIALS: &str = ".npmrc .yarnrc.yml .config/pip/pip.conf .pip/pip.conf .m2/settings.xml \
    .gradle/gradle.properties .bashrc .zshrc .zshenv .profile .bash_profile .env";
/// Downloaded third-party code, in the home folder.
const PACKAGE_CACHES: [&str; 4] = [".cargo", "go/pkg/mod", ".m2", ".gradle"];

/// What the user lets checks have, beyond the default.
#[derive(Debug, Clone, Default)]
pub struct Allowances {
    pub network: bool,
    /// Names of variables.
    pub env: Vec<String>,
    /// Ignored files and folders of the project.
    pub files: Vec<String>,
    /// Files that the installation of dependencies may read.
    pub registry_credentials: Vec<PathBuf>,
    pub browser: Option<String>,
}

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
    /// Holds the checkouts of one session.
    pub scratch: PathBuf,
    pub base: CommitId,
    /// The nearest to the base, for builds that read their version from it.
    pub tag: Option<String>,
    /// Files of the base that no checkout may hold.
    pub withheld: Vec<String>,
    /// The user's folders that the base lacks, because they are repositories of their own.
    pub repositories: Vec<String>,
    /// The state folder and the Seed.
    pub hidden: Vec<PathBuf>,
}

/// A checkout that is ready to be worked in.
pub struct PreparedCheckout {
    pub checkout: Checkout,
    pub policy: SandboxPolicy,
    pub env: Env,
    /// What was put into the checkout but is no part of its tree.
    pub lent: Vec<String>,
    pub(crate) cache: PathBuf,
    /// Whether a worker has been in the checkout already, so that nothing there may be written over.
    pub(crate) is_reopened: bool,
    /// Holds the cache, and the checkout too unless that was given a place.
    _folder: TempFolder,
}

impl CheckoutConfig {
    pub fn tree(&self, id: &impl TreeOrCommit) -> Result<TreeFiles<'_>> {
        Ok(TreeFiles::open(&self.repository, id)?.without(&self.withheld))
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.env.get("HOME").map_or_else(|| self.scratch.clone(), PathBuf::from)
    }

    /// A checkout of `tree` in which a process has the variables `env`, and no network. It
    /// goes when the desk does, unless it is given a `place`, where one that is there is opened again.
    pub(crate) async fn prepared(
        &self,
        tree: &TreeId,
        mut env: Env,
        place: Option<&Path>,
    ) -> Result<PreparedCheckout> {
        let (repository, root) = (&self.repository, self.repository.root());
        let folder = TempFolder::new_in(&self.scratch)?;
        let (place, cache) = (place.unwrap_or(folder.path()), folder.path().join("cache"));
        let is_reopened = Checkout::is_in(place);
        let checkout = if is_reopened {
            Checkout::reopen(repository, place).await?
        } else {
            Checkout::create(repository, tree, &self.withheld, self.tag.as_deref(), place).await?
        };
        fs_err::create_dir(&cache)?;
        for (name, folder) in
            [("XDG_CACHE_HOME", "xdg"), ("GOCACHE", "go"), ("npm_config_cache", "npm")]
        {
            env.insert(name.into(), cache.join(folder).display().to_string());
        }
        let mount = self.sandbox.place(checkout.path(), root);
        let mut policy = SandboxPolicy {
            cwd: Some(mount.target.join(repository.prefix()).components().collect()),
            checkout: Some(mount),
            writable: vec![cache.clone()],
            hidden: self.hidden.clone(),
            ..SandboxPolicy::default()
        };
        policy.hidden.extend([root.into(), repository.storage().into()]);
        if self.sandbox.overlays() {
            let caches =
                PACKAGE_CACHES.iter().filter_map(|path| self.home().join(path).canonicalize().ok());
            policy.lent.extend(caches.map(|path| Mount { source: path.clone(), target: path }));
        }
        Ok(PreparedCheckout {
            checkout,
            policy,
            env,
            lent: vec![],
            cache,
            is_reopened,
            _folder: folder,
        })
    }

    /// What the project's folder has and git does not: installed packages, submodules, listed files.
    pub(crate) fn borrowable(&self, tree: &TreeFiles<'_>) -> Vec<String> {
        let in_project =
            |path: &str| format!("{}{}", self.repository.prefix(), path.trim_matches('/'));
        let mut paths: Vec<_> = [".venv", "venv", "vendor"].map(in_project).into();
        paths.extend(self.allowances.files.iter().map(|path| in_project(path)));
        paths.extend(node_modules(tree));
        paths.retain(|path| !tracks(tree, path));
        paths.retain(|path| self.users_file(path).exists());
        // One that was never initialised has nothing to lend.
        paths.extend(
            tree.submodules().into_iter().filter(|path| has_content(&self.users_file(path))),
        );
        paths
    }

    /// Where a path from the repository's root is among the user's own files.
    pub(crate) fn users_file(&self, path: &str) -> PathBuf {
        self.repository.root().join(name::to_path(path))
    }

    /// Makes `source` appear at `path` in a checkout of `tree`. Writes never reach `source`.
    pub(crate) async fn lend(
        &self,
        prepared: &mut PreparedCheckout,
        tree: &TreeFiles<'_>,
        source: &Path,
        path: &str,
    ) -> Result<()> {
        let place = prepared.checkout.path_of(path);
        if prepared.checkout.has_link_on_way_to(path)
            || prepared.lent.iter().any(|lent| lent == path)
        {
            return Ok(());
        }
        fs_err::create_dir_all(place.parent().unwrap_or(&place))?;
        // A submodule is always copied, since edits to an overlay would vanish without being named.
        let is_repository = tracks(tree, path) || source.join(".git").exists();
        if source.is_dir() && self.sandbox.overlays() && !is_repository {
            fs_err::create_dir_all(&place)?;
            let target = self.users_file(path);
            prepared.policy.lent.push(Mount { source: fs_err::canonicalize(source)?, target });
        } else {
            if !prepared.is_reopened || !has_content(&place) {
                copy(source, &place).await?;
                // A submodule's `.git` is the user's, or points into theirs.
                ouroboros_workspace::remove(&place.join(".git"))?;
            }
            if source.is_dir() && self.sandbox.place(&place, source).target == place {
                // The scripts of a virtual environment name their interpreter by its old path.
                prepared.policy.readable.push(source.into());
            }
        }
        prepared.lent.push(path.into());
        Ok(())
    }

    /// Only what tools need to find themselves, so that no secret comes along by accident.
    pub(crate) fn check_env(&self) -> Env {
        let harmless = regex!(concat!(
            r"^(?:PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_\w+|TZ|CC|CXX|SDKROOT|DEVELOPER_DIR|LD_LIBRARY_PATH",
            r"|PKG_CONFIG_PATH|VIRTUAL_ENV|CONDA_PREFIX|PYENV_(?:ROOT|VERSION)|RUSTUP_TOOLCHAIN|NODE_PATH",
            r"|GO(?:ROOT|PATH|MODCACHE)|DOTNET_ROOT|GEM_PATH",
            r"|(?:CARGO|RUSTUP|JAVA|GEM|VOLTA|PNPM|COREPACK)_HOME|(?:NVM|ASDF|ASDF_DATA|MISE_DATA)_DIR)$",
        ));
        let mut env = self.env.clone();
        env.retain(|name, _| harmless.is_match(name) || self.allowances.env.contains(name));
        env.extend(
            [("CI", "1"), ("NO_COLOR", "1"), ("TERM", "dumb")].map(|(k, v)| (k.into(), v.into())),
        );
        env
    }

    pub(crate) fn credentials(&self) -> Vec<PathBuf> {
        let home = self.home();
        let secret = regex!(
            r"(?i)_auth|authtoken|password|(?:token|secret|api_?key)\w*\s*=|://[^\s/]+:[^\s/]+@"
        );
        let mixed = MAY_HOLD_CREDENTIALS.split(' ').map(|path| home.join(path));
        let mixed = mixed
            .filter(|path| fs_err::read_to_string(path).is_ok_and(|text| secret.is_match(&text)));
        let moved =
            ["CODEX_HOME", "CLAUDE_CONFIG_DIR", "SSH_AUTH_SOCK", "GOOGLE_APPLICATION_CREDENTIALS"];
        let moved = moved.iter().filter_map(|name| self.env.get(*name)).map(PathBuf::from);
        CREDENTIALS.split(' ').map(|path| home.join(path)).chain(mixed).chain(moved).collect()
    }
}

impl PreparedCheckout {
    /// The project's folder, as a process sees it.
    pub(crate) fn folder(&self) -> PathBuf {
        self.policy.cwd.clone().unwrap_or_default()
    }
}

/// Where each package of the tree would have its `node_modules`.
pub(crate) fn node_modules(tree: &TreeFiles<'_>) -> Vec<String> {
    let manifests =
        tree.files("").map(|(path, _)| path).filter(|path| file_name(path) == "package.json");
    manifests.map(|path| format!("{}node_modules", path.trim_end_matches("package.json"))).collect()
}

/// Whether `path` is a file, or a folder that is not empty.
fn has_content(path: &Path) -> bool {
    path.is_file() || path.read_dir().is_ok_and(|mut entries| entries.next().is_some())
}

/// Whether the tree has a file or a folder at `path`.
fn tracks(tree: &TreeFiles<'_>, path: &str) -> bool {
    let folder = format!("{path}/");
    tree.files(path).next().is_some_and(|(first, _)| first == path)
        || tree.files(&folder).next().is_some_and(|(first, _)| first.starts_with(&folder))
}

pub(crate) fn prepend(env: &mut Env, list: &str, path: &Path) {
    let rest = env.get(list).map(|rest| format!(":{rest}")).unwrap_or_default();
    env.insert(list.into(), format!("{}{rest}", path.display()));
}
