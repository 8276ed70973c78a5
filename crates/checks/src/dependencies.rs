//! Gives a checkout its third-party packages: the user's own if they will do, or else installed ones.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ouroboros_core::{regex, text};
use ouroboros_workspace::{End, Mount, ProcessSpec, TreeFiles};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::config::{CheckoutConfig, PreparedCheckout, node_modules, prepend};
use crate::detect::package_manager;
use crate::material::configures_runner;
use crate::tree::file_name;
use crate::{Result, quote};

const TIME_LIMIT: Duration = Duration::from_mins(10);
const REQUIREMENTS: [&str; 5] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
];

/// Whether a file says which packages a project needs.
pub(crate) fn declares_packages(path: &str) -> bool {
    let name = file_name(path);
    let names = "package.json package-lock.json pnpm-lock.yaml yarn.lock bun.lock pyproject.toml \
        Cargo.toml Cargo.lock go.mod go.sum";
    names.split(' ').chain(REQUIREMENTS).any(|known| known == name)
}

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
    // The project is not installed, and a copy of it that is must not be the one imported.
    if tree.has_any(&["pyproject.toml", "setup.py"])
        && tree.paths().any(|path| path.starts_with("src/"))
    {
        prepend(&mut prepared.env, "PYTHONPATH", &folder.join("src"));
    }
    Ok(())
}

async fn install(
    config: &CheckoutConfig,
    tree: &TreeFiles<'_>,
    store: PathBuf,
) -> Result<Installed> {
    let base = config.tree(&config.base)?;
    let needs = [node(config, &base, tree)?, python(&base, tree)?, cargo(tree)?, go(tree)?];
    let mut installed = Installed { store, unavailable: vec![] };
    if needs.iter().all(Option::is_none) {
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

    for Need { script, packages } in needs.into_iter().flatten() {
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

struct Need {
    /// Installs into `$STORE`, unless what the user has will do.
    script: String,
    packages: Vec<String>,
}

fn node(
    config: &CheckoutConfig,
    base: &TreeFiles<'_>,
    tree: &TreeFiles<'_>,
) -> Result<Option<Need>> {
    let declared = |tree: &TreeFiles<'_>| -> Result<BTreeMap<String, Value>> {
        let manifest = crate::tree::manifest(tree, "package.json")?;
        let lists =
            ["dependencies", "devDependencies"].map(|key| manifest[key].as_object().cloned());
        Ok(lists.into_iter().flatten().flatten().collect())
    };
    let (before, now) = (declared(base)?, declared(tree)?);
    let theirs = config.repository.root().join(config.repository.prefix()).join("node_modules");
    let will_do = |(name, version): (&String, &Value)| match before.get(name) {
        Some(old) => old == version && theirs.is_dir(),
        None => theirs.join(name).is_dir(),
    };
    let script = match package_manager(tree) {
        "npm" => "npm install --ignore-scripts --no-audit --no-fund".into(),
        "pnpm" => "pnpm install --ignore-scripts --ignore-pnpmfile --no-frozen-lockfile --store-dir /tmp/pnpm".into(),
        other => format!("{other} install --ignore-scripts"),
    };
    Ok((!now.iter().all(will_do)).then(|| Need { script, packages: now.into_keys().collect() }))
}

fn python(base: &TreeFiles<'_>, tree: &TreeFiles<'_>) -> Result<Option<Need>> {
    let (before, now) = (requirements(base)?, requirements(tree)?);
    let mut script = vec![
        r#"for env in venv .venv; do [ -x $env/bin/python3 ] && PATH="$PWD/$env/bin:$PATH"; done"#.to_owned(),
        "has() { python3 -Ic 'import importlib.metadata as m, sys; m.version(sys.argv[1])' \"$1\"; }".into(),
    ];
    for (name, requirement) in &now {
        let repinned = before.get(name).is_some_and(|old| old != requirement);
        let will_do = if repinned { "false".into() } else { format!("has {}", quote(name)) };
        script.push(format!(r#"{will_do} || set -- "$@" {}"#, quote(requirement)));
    }
    script.push(
        r#"[ $# = 0 ] || python3 -Im pip install --quiet --target "$STORE/python" "$@""#.into(),
    );
    Ok((!now.is_empty())
        .then(|| Need { script: script.join("\n"), packages: now.into_keys().collect() }))
}

/// Requirements on a registry, by name. One on a path or a URL could be the worker's own code.
fn requirements(tree: &TreeFiles<'_>) -> Result<BTreeMap<String, String>> {
    let manifest = crate::tree::manifest(tree, "pyproject.toml")?;
    let groups = [&manifest["project"]["optional-dependencies"], &manifest["dependency-groups"]];
    let for_tests = groups
        .into_iter()
        .flat_map(|group| ["test", "tests", "testing", "dev"].map(|key| &group[key]));
    let lists = for_tests.chain([&manifest["project"]["dependencies"]]).filter_map(Value::as_array);
    let mut lines: Vec<_> = lists.flatten().filter_map(Value::as_str).map(String::from).collect();
    for file in REQUIREMENTS {
        lines.extend(tree.text(file)?.lines().map(String::from));
    }
    let requirement =
        regex!(r"^\s*(([A-Za-z0-9][\w.-]*)(?:\[[\w, -]*\])?\s*(?:[<>=!~;][^#@\\]*)?)(?:[#\\].*)?$");
    let parts = lines.iter().filter_map(|line| Some(requirement.captures(line)?.extract().1));
    let others = parts.filter(|[_, name]| manifest["project"]["name"] != *name);
    Ok(others.map(|[whole, name]| (name.into(), whole.trim().into())).collect())
}

fn cargo(tree: &TreeFiles<'_>) -> Result<Option<Need>> {
    let script = r#"
        host=$(rustc -vV | sed -n 's/^host: //p')
        cargo fetch --offline --target "$host" && exit
        mkdir -p "$STORE/cargo" && cp "${CARGO_HOME:-$HOME/.cargo}/config.toml" "$STORE/cargo"
        CARGO_HOME="$STORE/cargo" cargo fetch --target "$host""#;
    let needed = regex!(r"dependencies|\[workspace").is_match(&tree.text("Cargo.toml")?);
    Ok(needed.then(|| Need { script: script.into(), packages: vec![] }))
}

fn go(tree: &TreeFiles<'_>) -> Result<Option<Need>> {
    let script =
        r#"GOPROXY=off go mod download || GOMODCACHE="$STORE/go" go mod download -modcacherw"#;
    let needed = tree.text("go.mod")?.contains("require") && !tree.has("vendor/modules.txt");
    Ok(needed.then(|| Need { script: script.into(), packages: vec![] }))
}
