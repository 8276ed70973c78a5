//! A checkout with the sandbox policy and the variables under which a process works in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ouroboros_core::id::TreeId;
use ouroboros_toolchains::environment::{self, ReadOnlyPlaces};
use ouroboros_toolchains::folder_and_ancestors;
use ouroboros_workspace::{
    Checkout, Env, Mount, Protection, SandboxPolicy, TempFolder, TreeFiles, copy, platform,
};

use crate::Result;
use crate::config::CheckoutConfig;

const CACHE_VARIABLE: &str = "XDG_CACHE_HOME";
const FOLDER_SEPARATOR: char = if cfg!(windows) { ';' } else { ':' };

/// A checkout that is ready to be worked in.
pub struct PreparedCheckout {
    pub checkout: Checkout,
    pub policy: SandboxPolicy,
    pub env: Env,
    /// What was put into the checkout but is no part of its tree.
    pub lent: Vec<String>,
    /// The folder of its own for build caches, which is outside the checkout.
    pub(crate) cache: PathBuf,
    /// Whether a worker has been in it already, so that nothing there may be written over.
    pub(crate) is_reopened: bool,
    /// Whether the project's `setup` is to run in it, and so may write to what is lent.
    pub(crate) has_setup: bool,
    /// What each project's tools need to find, by its folder. None of it is in `env`.
    pub(crate) search_paths: BTreeMap<String, Vec<SearchPath>>,
    /// Bash that goes before each script that we run in it.
    pub(crate) shell_prelude: String,
    /// This holds the cache, and the checkout too unless that was given a place.
    _folder: TempFolder,
}

/// A folder that a tool finds through a variable.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct SearchPath {
    variable: &'static str,
    folder: PathBuf,
}

impl SearchPath {
    pub(crate) fn new(variable: &'static str, folder: PathBuf) -> Self {
        Self { variable, folder }
    }

    /// Puts it at the front of a variable that lists folders, and in the place of any other's value.
    pub(crate) fn add_to(&self, env: &mut Env) {
        let rest = env.get(self.variable).filter(|_| self.variable.ends_with("PATH"));
        let rest = rest.map(|rest| format!("{FOLDER_SEPARATOR}{rest}")).unwrap_or_default();
        env.insert(self.variable.into(), format!("{}{rest}", self.folder.display()));
    }
}

impl PreparedCheckout {
    /// A checkout for an agent that only reads. It has no packages, so nothing that `tree` declares
    /// is installed or comes onto the agent's `PATH`.
    pub async fn for_reading(config: &CheckoutConfig, tree: &TreeId) -> Result<Self> {
        Self::new(config, tree, config.agent_env(), None).await
    }

    /// A checkout of `tree` in which a process has the variables `env`, and no network.
    ///
    /// It is removed when this value is dropped, unless it is given a `place`. There it stays, and
    /// a checkout that is in that place already is opened again.
    pub(crate) async fn new(
        config: &CheckoutConfig,
        tree: &TreeId,
        mut env: Env,
        place: Option<&Path>,
    ) -> Result<Self> {
        let repository = &config.repository;
        let folder = TempFolder::new_in(&config.scratch)?;
        let place = place.unwrap_or(folder.path());
        let is_reopened = Checkout::is_in(place);
        let checkout = if is_reopened {
            Checkout::reopen(repository, place).await?
        } else {
            let (tag, base_pack) = (config.tag.as_deref(), config.base_pack()?);
            Checkout::create(repository, tree, &config.withheld, tag, base_pack, place).await?
        };

        let cache = folder.path().join("cache");
        fs_err::create_dir(&cache)?;
        for build_cache in environment::all().flat_map(|tools| tools.build_caches) {
            let path = cache.join(build_cache.folder);
            env.insert(build_cache.variable.into(), path.display().to_string());
        }

        let policy = sandbox_policy(config, &checkout, &cache);
        Ok(Self {
            checkout,
            policy,
            env,
            lent: Vec::new(),
            cache,
            is_reopened,
            has_setup: false,
            search_paths: BTreeMap::new(),
            shell_prelude: environment::shell_prelude(
                &config.tree(tree)?,
                read_only_places(config),
            ),
            _folder: folder,
        })
    }

    /// The variables of a process that works in `folder`. The nearest project's packages come first.
    pub(crate) fn env_in(&self, folder: &str) -> Env {
        let mut env = self.env.clone();
        let folders: Vec<_> = folder_and_ancestors(folder).collect();
        let search_paths = folders.iter().rev().filter_map(|folder| self.search_paths.get(*folder));
        search_paths.flatten().for_each(|path| path.add_to(&mut env));
        env
    }

    /// Lets tools find what they have downloaded into the user's cache folder, such as a browser.
    pub(crate) fn lend_downloads(&mut self, config: &CheckoutConfig) -> Result<()> {
        let Ok(users) = config.users_cache_folder().canonicalize() else { return Ok(()) };
        // Writes to an overlay end with the process, and those of a `setup` have to last.
        if config.sandbox.overlays() && !self.has_setup {
            self.env.insert(CACHE_VARIABLE.into(), users.display().to_string());
            self.policy.lent.push(Mount { source: users.clone(), target: users });
            return Ok(());
        }

        let Some(own) = self.env.get(CACHE_VARIABLE).map(PathBuf::from) else { return Ok(()) };
        for name in environment::all().flat_map(|tools| tools.cached_downloads) {
            let (downloaded, link) = (users.join(name), own.join(name));
            // The base's caches may have brought this link, or one above it.
            let is_taken = link.ancestors().take_while(|at| *at != own).any(Path::is_symlink);
            if downloaded.exists() && !is_taken && !link.exists() {
                fs_err::create_dir_all(link.parent().unwrap_or(&own))?;
                platform::symlink(&downloaded, &link)?;
            }
        }
        Ok(())
    }

    /// The project's folder, as a process in the sandbox sees it.
    pub fn project_folder(&self) -> PathBuf {
        self.policy.cwd.clone().unwrap_or_default()
    }

    /// Makes `source` appear at `path` in this checkout of `tree`. Writes never reach `source`.
    pub(crate) async fn lend(
        &mut self,
        config: &CheckoutConfig,
        tree: &TreeFiles<'_>,
        source: &Path,
        path: &str,
    ) -> Result<()> {
        if self.checkout.has_link_on_way_to(path) || self.lent.iter().any(|lent| lent == path) {
            return Ok(());
        }
        let place = self.checkout.path_of(path);
        fs_err::create_dir_all(place.parent().unwrap_or(&place))?;

        // A submodule is always copied, since edits to an overlay would vanish without being named.
        let is_repository = tracks(tree, path) || source.join(".git").exists();
        if source.is_dir() && config.sandbox.overlays() && !is_repository && !self.has_setup {
            fs_err::create_dir_all(&place)?;
            let source = fs_err::canonicalize(source)?;
            self.policy.lent.push(Mount { source, target: config.users_file(path) });
        } else {
            if !self.is_reopened || !has_content(&place) {
                copy(source, &place).await?;
                // A submodule's `.git` is the user's, or points into theirs.
                ouroboros_workspace::remove(&place.join(".git"))?;
            }
            if source.is_dir() && config.sandbox.place(&place, source).target == place {
                // The scripts of a virtual environment name their interpreter by its old path.
                self.policy.readable.push(source.into());
            }
        }
        self.lent.push(path.into());
        Ok(())
    }
}

/// A process may write to the checkout and its cache, and cannot see the user's own copy.
fn sandbox_policy(config: &CheckoutConfig, checkout: &Checkout, cache: &Path) -> SandboxPolicy {
    let repository = &config.repository;
    let mount = config.sandbox.place(checkout.path(), repository.root());
    let mut policy = SandboxPolicy {
        // Collecting the components drops the slash at the end of the prefix.
        cwd: Some(mount.target.join(repository.prefix()).components().collect()),
        checkout: Some(mount),
        writable: vec![cache.into()],
        hidden: config.hidden.clone(),
        ..SandboxPolicy::default()
    };
    policy.hidden.extend([repository.root().into(), repository.storage().into()]);

    // Tools write locks and unpacked files even to a cache that has all they need.
    if config.sandbox.overlays() {
        for download_cache in environment::all().flat_map(|tools| tools.download_caches) {
            if let Ok(path) = config.home().join(download_cache).canonicalize() {
                policy.lent.push(Mount { source: path.clone(), target: path });
            }
        }
    }
    policy
}

/// Only a sandbox that mounts can put a writable folder in the place of one that it protects.
fn read_only_places(config: &CheckoutConfig) -> ReadOnlyPlaces {
    let denies_writes = config.sandbox.gives(Protection::NoOutsideWrites);
    ReadOnlyPlaces {
        system_temp_folder: denies_writes && !config.sandbox.keeps_projects_path(),
        download_caches: denies_writes && !config.sandbox.overlays(),
    }
}

/// Whether `path` is a file, or a folder that is not empty.
pub(crate) fn has_content(path: &Path) -> bool {
    path.is_file() || path.read_dir().is_ok_and(|mut entries| entries.next().is_some())
}

/// Whether the tree has a file or a folder at this path from the repository's root.
pub(crate) fn tracks(tree: &TreeFiles<'_>, path: &str) -> bool {
    let folder = format!("{path}/");
    tree.files(path).next().is_some_and(|(first, _)| first == path)
        || tree.files(&folder).next().is_some_and(|(first, _)| first.starts_with(&folder))
}
