//! A fingerprint of all that bears on a check besides its tree: the user's tools, their packages,
//! and what the sandbox enforces. Nothing is taken from the cache once it has changed.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use ouroboros_core::text;
use ouroboros_toolchains::shell::quote;
use ouroboros_toolchains::{ProjectFolder, environment, project_folders};
use ouroboros_workspace::{SandboxPolicy, in_background};

use crate::config::CheckoutConfig;
use crate::confinement::confinement;
use crate::folder_summary::FolderSummary;
use crate::{Result, packages, script};

const TIME_LIMIT: Duration = Duration::from_secs(30);
/// What tools write into installed packages merely by using them.
const WRITTEN_IN_USE: [&str; 6] = ["__pycache__", ".cache", ".vite", ".vite-temp", ".tmp", ".git"];

pub(crate) async fn fingerprint(config: &CheckoutConfig) -> Result<String> {
    let borrowed = packages::borrowed_from_user(config, &config.tree(&config.base)?)?;
    let mut places: Vec<_> = borrowed.iter().map(|path| config.users_file(path)).collect();
    places.push(config.own_program.clone());
    let summaries = in_background(move || {
        places.iter().map(|place| FolderSummary::of(place, &WRITTEN_IN_USE)).collect::<Vec<_>>()
    });
    let (summaries, versions) = tokio::join!(summaries, tool_versions(config));

    // A folder's time changes when a program is added to it, or replaced.
    let env = config.check_env();
    let on_path = std::env::split_paths(env.get("PATH").map_or("", String::as_str));
    let path_times: Vec<_> = on_path.map(|path| path.metadata().ok()?.modified().ok()).collect();

    Ok(text::fingerprint(&(
        (borrowed, summaries, versions?, path_times, &env),
        (config.repository.root(), config.repository.prefix()),
        confinement(&config.sandbox, &config.allowances),
    )))
}

/// What the tools say of themselves. They are asked in the user's own folder, which they cannot
/// write to, so that no checkout has to be made first.
async fn tool_versions(config: &CheckoutConfig) -> Result<String> {
    let base = config.tree(&config.base)?;
    let programs = environment::package_folders()
        .filter_map(|folder| Some(format!("$PWD/{}/{}:", folder.name, folder.programs?)));
    let use_own_programs = format!(r#"PATH="{}$PATH""#, programs.collect::<String>());

    let mut lines = format!("exec 2>&1\n{use_own_programs}\n");
    for path in project_folders(&base) {
        let versions = environment::tool_versions(&ProjectFolder::new(&base, &path));
        let folder = quote(&format!("./{path}"));
        for script in versions {
            writeln!(lines, "(cd {folder} || exit; {use_own_programs}\n{script}\n)")
                .expect("a string can be written to");
        }
    }

    let root: &Path = config.repository.root();
    let policy = SandboxPolicy {
        cwd: Some(root.join(config.repository.prefix())),
        readable: vec![root.into()],
        hidden: [config.hidden.clone(), config.credentials()].concat(),
        ..SandboxPolicy::default()
    };
    let process = script::process(lines, config.check_env(), TIME_LIMIT);
    Ok(config.sandbox.run(&process, &policy, &mut |_| {}).await?.stdout)
}
