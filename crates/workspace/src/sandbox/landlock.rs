//! Linux without namespaces: the kernel limits which files a process may open.

use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, RulesetStatus,
    Scope, path_beneath_rules,
};
use tokio::process::{Child, Command};

use super::SandboxPolicy;

const WANTED: ABI = ABI::V6;

pub(super) fn works() -> bool {
    let status =
        std::thread::spawn(|| restrict(&SandboxPolicy::default(), Path::new("/dev"))).join();
    tracing::debug!(?status, "Landlock was probed");
    matches!(status, Ok(Ok(RulesetStatus::FullyEnforced | RulesetStatus::PartiallyEnforced)))
}

/// Landlock binds a thread and its children, so a thread is given up for each process.
pub(super) fn spawn(
    command: &mut Command,
    policy: &SandboxPolicy,
    temp: &Path,
) -> io::Result<Child> {
    let runtime = tokio::runtime::Handle::current();
    let spawned = std::thread::scope(|scope| {
        let confined = scope.spawn(|| {
            let _runtime = runtime.enter();
            restrict(policy, temp).map_err(io::Error::other)?;
            command.spawn()
        });
        confined.join()
    });
    spawned.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn restrict(policy: &SandboxPolicy, temp: &Path) -> Result<RulesetStatus, RulesetError> {
    let (read, all) = (AccessFs::from_read(WANTED), AccessFs::from_all(WANTED));
    let devices =
        ["null", "zero", "full", "tty", "ptmx", "pts", "shm"].map(|d| Path::new("/dev").join(d));
    let restricted = Ruleset::default()
        .handle_access(all)?
        .scope(Scope::from_all(WANTED))?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(all_but(Path::new("/"), &policy.hidden), read))?
        .add_rules(path_beneath_rules(policy.reads(), read))?
        .add_rules(path_beneath_rules(policy.writes(temp), all))?
        .add_rules(path_beneath_rules(devices, all))?
        .restrict_self()?;
    Ok(restricted.ruleset)
}

/// Landlock can only allow, so hiding a path means allowing everything beside it.
fn all_but(path: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    if hidden.iter().any(|secret| secret == path) || path.is_symlink() {
        vec![]
    } else if hidden.iter().any(|secret| secret.starts_with(path)) {
        let children = path.read_dir().into_iter().flatten().flatten();
        children.flat_map(|child| all_but(&child.path(), hidden)).collect()
    } else {
        vec![path.into()]
    }
}
