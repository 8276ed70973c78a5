//! Installs the packages that a tree declares, and the package manager that it asks for.

use std::collections::BTreeSet;

use ouroboros_core::regex;

use super::manager::Manager;
use super::workspace::{Workspace, dependencies};
use super::{belongs_to_deno, users_packages};
use crate::environment::{InstallRequest, PackageInstallation};
use crate::files::{ProjectFiles, Result};
use crate::shell::quote;

/// A project's settings may name programs of its own, in place of git, Yarn or the shell. The shell
/// is there because npm before version 11 runs the `prepare` of members even without scripts.
const PRELUDE: &str = r#"set -e
export npm_config_fetch_retries=1 npm_config_git=git YARN_IGNORE_PATH=1
if probe=$(mktemp ~/.npm/XXXXXX 2>/dev/null) && rm "$probe"; then
    export npm_config_cache=~/.npm
fi
npm_install() {
    npm install --ignore-scripts --script-shell="$(type -P true)" --no-audit --no-fund "$@"
}
"#;

pub(super) fn installation(request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
    let folder = request.folder;
    if !folder.has_any(&["package.json", "pnpm-workspace.yaml"])
        || Workspace::around(folder)?.is_some()
    {
        return Ok(None);
    }
    let workspace = Workspace::at(folder)?;
    if belongs_to_deno(folder) && !folder.has_any(workspace.manager.lockfiles()) {
        return Ok(None);
    }

    let members = workspace.members()?;
    let manager_script = manager_script(&workspace)?;
    if users_packages::will_do(&workspace, &members, request.users_files)? {
        return Ok(manager_script.map(|script| PackageInstallation {
            script: format!("{PRELUDE}{script}"),
            ..PackageInstallation::default()
        }));
    }

    let manifests = members.iter().map(|member| &member.manifest).chain([&workspace.manifest]);
    let declared: Vec<_> = manifests.flat_map(dependencies).collect();
    let packages: BTreeSet<_> = declared.iter().map(|(name, _)| (*name).to_owned()).collect();
    let is_from_registry = |source: &str| {
        regex!(r"^(?:npm:|catalog:|[^:/]*$)").is_match(source) && !source.starts_with('.')
    };
    let unbuilt = declared.iter().filter(|(_, source)| !is_from_registry(source));
    let unbuilt: BTreeSet<_> = unbuilt.map(|(name, _)| quote(name)).collect();

    let of_members = members.iter().map(|member| format!("{}/node_modules", member.path));
    let folders: Vec<_> = std::iter::once("node_modules".to_owned()).chain(of_members).collect();
    let folder_words: Vec<_> = folders.iter().map(|name| quote(&format!("./{name}"))).collect();
    let folder_words = folder_words.join(" ");
    Ok(Some(PackageInstallation {
        script: format!(
            "{PRELUDE}{}{}\nmkdir -p {folder_words}",
            manager_script.unwrap_or_default(),
            install_command(&workspace),
        ),
        build_script: Some(format!(
            "node - {folder_words} --except {} <<'END'\n{}END",
            Vec::from_iter(unbuilt).join(" "),
            include_str!("build_packages.cjs"),
        )),
        filled_folders: folders.iter().map(|name| folder.path_of(name)).collect(),
        packages: packages.into_iter().collect(),
    }))
}

/// Each follows its lockfile as far as that agrees with the manifests.
fn install_command(workspace: &Workspace<'_>) -> &'static str {
    match workspace.manager {
        Manager::Npm if workspace.root.has_any(Manager::Npm.lockfiles()) => "npm_install",
        // With nothing pinned, peers come to disagree through no change to the project.
        Manager::Npm => "npm_install || npm_install --legacy-peer-deps",
        Manager::Pnpm => concat!(
            "pnpm install --ignore-scripts --ignore-pnpmfile --no-frozen-lockfile ",
            r#"--store-dir "${TMPDIR:-$STORE}/pnpm""#,
        ),
        Manager::YarnClassic => concat!(
            "yarn install --ignore-scripts --ignore-engines --non-interactive ",
            r#"--cache-folder "${TMPDIR:-$STORE}/yarn""#,
        ),
        Manager::YarnBerry => concat!(
            "export YARN_ENABLE_IMMUTABLE_INSTALLS=0 ",
            r#"YARN_GLOBAL_FOLDER="${TMPDIR:-$STORE}/yarn""#,
            "\ntouch yarn.lock\ncase $(yarn --version) in\n",
            "    2.*) yarn install --skip-builds ;;\n",
            "    *) yarn install --mode=skip-build ;;\n",
            "esac",
        ),
        Manager::Bun => {
            r#"BUN_INSTALL_CACHE_DIR="${TMPDIR:-$STORE}/bun" bun install --ignore-scripts"#
        }
    }
}

/// Bash that puts pnpm or Yarn into the store, unless the right version starts without the network.
///
/// Corepack and pnpm would download that version when they are first called, which a check cannot.
/// The store's comes first on `PATH`, so neither is asked. With `--prefix`, npm would not read
/// the machine's own settings, such as its certificates.
fn manager_script(workspace: &Workspace<'_>) -> Result<Option<String>> {
    let Workspace { root, manifest, manager, .. } = workspace;
    let (package, usual_version, any_version, preparation) = match manager {
        Manager::Npm | Manager::Bun => return Ok(None),
        Manager::Pnpm => ("pnpm", "10", "[1-9]*", ""),
        Manager::YarnClassic => ("yarn", "1", "1.*", ""),
        Manager::YarnBerry => ("@yarnpkg/cli-dist", "4", "[2-9].*", WITHOUT_YARN_PLUGINS),
    };
    let pinned = manager.pinned_version(root, manifest)?.map(|version| version.to_string());
    let version = pinned.as_deref().unwrap_or(usual_version);
    let accepted = pinned.as_deref().unwrap_or(any_version);
    let program = manager.program();
    Ok(Some(format!(
        r#"{preparation}export npm_config_ignore_pnpmfile=true pnpm_config_ignore_pnpmfile=true
case $(COREPACK_ENABLE_NETWORK=0 npm_config_offline=true {program} --version 2>/dev/null) in
    {accepted}) ;;
    *) (mkdir "$STORE/node"; cd "$_"; echo '{{}}' >package.json; npm_install {package}@{version}) ;;
esac
export PATH="$STORE/node/node_modules/.bin:$PATH"
"#
    )))
}

/// Yarn's plugins are the project's own code, and no option turns them off.
const WITHOUT_YARN_PLUGINS: &str = r#"if [ -f .yarnrc.yml ]; then
    settings=$(awk '/^[^ #-]/ { skip = /^["\047]?plugins/ } !skip' .yarnrc.yml)
    rm .yarnrc.yml && echo "$settings" >.yarnrc.yml
fi
"#;
