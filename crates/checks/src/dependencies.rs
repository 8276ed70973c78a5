//! Gives a checkout its third-party packages: the user's own if they will do, or else installed ones.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ouroboros_core::{regex, text};
use ouroboros_toolchains::environment::{
    InstallRequest, PackageInstallation, import_paths, installations,
};
use ouroboros_toolchains::{configures_runner, declares_packages};
use ouroboros_workspace::{End, Mount, ProcessSpec, TreeFiles};
use tokio::sync::Mutex;

use crate::Result;
use crate::config::{CheckoutConfig, PreparedCheckout, node_modules, prepend};

const TIME_LIMIT: Duration = Duration::from_mins(10);

/// What has been installed in this session, by the manifests that it was installed from.
#[derive(Default)]
pub(crate) struct Dependencies(Mutex<HashMap<String, Installed>>);

#[derive(Clone, Default)]
struct Installed {
    /// Holds whichever of `cargo`, `go`, `python` and `node` had to be fetched.
    store: PathBuf,
    unavailable: Vec<String>,
}

impl Dependencies {
    /// Returns the declared packages that could not be had.
    pub(crate) async fn provide(
        &self,
        config: &CheckoutConfig,
        tree: &TreeFiles<'_>,
        prepared: &mut PreparedCheckout,
    ) -> Result<Vec<String>> {
        let manifests = tree.files("").filter(|(path, _)| declares_packages(path));
        let manifests: Vec<_> = manifests.map(|(path, entry)| (path, &entry.object)).collect();
        let key = text::fingerprint(&manifests)[..16].to_owned();
        let mut all = self.0.lock().await;
        if !all.contains_key(&key) {
            let installed =
                install(config, tree, config.scratch.join(format!("packages-{key}"))).await?;
            all.insert(key.clone(), installed);
        }
        equip(config, tree, prepared, &all[&key].store).await?;
        Ok(all[&key].unavailable.clone())
    }
}

async fn equip(
    config: &CheckoutConfig,
    tree: &TreeFiles<'_>,
    prepared: &mut PreparedCheckout,
    store: &Path,
) -> Result<()> {
    for path in node_modules(tree) {
        let installed = store.join("node").join(&path);
        if installed.is_dir() {
            config.lend(prepared, tree, &installed, &path).await?;
        }
    }
    for path in config.borrowable(tree) {
        config.lend(prepared, tree, &config.users_file(&path), &path).await?;
    }
    for (name, list) in [("cargo", "CARGO_HOME"), ("go", "GOMODCACHE"), ("python", "PYTHONPATH")] {
        let path = store.join(name);
        if path.exists() {
            prepared.env.remove(list);
            prepend(&mut prepared.env, list, &path);
            prepared.policy.lent.push(Mount { source: path.clone(), target: path });
        }
    }
    let folder = prepared.folder();
    if store.join("python/bin").exists() {
        prepend(&mut prepared.env, "PATH", &store.join("python/bin"));
    }
    for (lent, programs) in [("node_modules", ".bin"), ("venv", "bin"), (".venv", "bin")] {
        if prepared.lent.contains(&format!("{}{lent}", config.repository.prefix())) {
            prepend(&mut prepared.env, "PATH", &folder.join(lent).join(programs));
        }
    }
    for path in import_paths(tree) {
        prepend(&mut prepared.env, path.variable, &folder.join(path.folder));
    }
    Ok(())
}

async fn install(
    config: &CheckoutConfig,
    tree: &TreeFiles<'_>,
    store: PathBuf,
) -> Result<Installed> {
    let base = config.tree(&config.base)?;
    let project = config.repository.root().join(config.repository.prefix());
    let user_has_folder = &|path: &str| project.join(path).is_dir();
    let needs = installations(&InstallRequest { base: &base, tree, user_has_folder })?;
    let mut installed = Installed { store, unavailable: vec![] };
    if needs.is_empty() {
        return Ok(installed);
    }
    // A worker's settings for the package manager could run its code here, with the network.
    let changes = config.repository.changes(&config.base, &tree.id)?.into_iter();
    let settings: Vec<_> =
        changes.filter(|c| configures_runner(&c.path)).map(|c| (c.path, c.before)).collect();
    let mut prepared = config
        .prepared(&config.repository.edit(&tree.id, &settings)?, config.check_env(), None)
        .await?;
    for path in config.borrowable(tree).iter().filter(|path| !path.ends_with("node_modules")) {
        config.lend(&mut prepared, tree, &config.users_file(path), path).await?;
    }
    fs_err::create_dir_all(&installed.store)?;
    open_to_registries(config, &mut prepared, &installed.store);

    for PackageInstallation { script, packages } in needs {
        let argv = ["bash", "-c", &script].map(String::from).into();
        let job = ProcessSpec {
            argv,
            env: prepared.env.clone(),
            stdin: String::new(),
            timeout: TIME_LIMIT,
            silence: None,
        };
        if config.sandbox.run(&job, &prepared.policy, &mut |_| {}).await?.end != End::Exited(0) {
            installed.unavailable.extend(packages);
        }
    }
    for path in node_modules(tree) {
        let (from, to) =
            (prepared.checkout.path().join(&path), installed.store.join("node").join(&path));
        if from.symlink_metadata().is_ok_and(|about| about.is_dir()) && !to.exists() {
            fs_err::create_dir_all(to.parent().unwrap_or(&to))?;
            fs_err::rename(from, to)?;
        }
    }
    Ok(installed)
}

fn open_to_registries(config: &CheckoutConfig, prepared: &mut PreparedCheckout, store: &Path) {
    let registry = regex!(concat!(
        r"(?i)^(?:(?:https?|no|all)_proxy|SSL_CERT_\w+|\w+_CA_BUNDLE|NODE_EXTRA_CA_CERTS|npm_config_(?:registry|cafile)",
        r"|PIP_(?:INDEX_URL|CERT|TRUSTED_HOST)|CARGO_HTTP_\w+|GO(?:PROXY|PRIVATE|SUMDB|NOSUMDB))$"
    ));
    prepared.env.extend(config.env.clone().into_iter().filter(|(name, _)| registry.is_match(name)));
    prepared.env.insert("STORE".into(), store.display().to_string());
    prepared.policy.network = true;
    prepared.policy.writable.push(store.into());
    let allowed = &config.allowances.registry_credentials;
    prepared
        .policy
        .hidden
        .extend(config.credentials().into_iter().filter(|path| !allowed.contains(path)));
}
