//! Linux namespaces: a private view of the files, the processes and the network.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::SandboxPolicy;
use crate::ProcessSpec;
use crate::process::probe_succeeds;

/// Without `--cap-drop`, a process started by root could unmount what hides the secrets. There is no
/// cgroup namespace, because Java can crash in one whose mounts are still those from outside.
const ALWAYS: &str = "--unshare-user-try --unshare-ipc --unshare-pid --unshare-uts \
    --die-with-parent --new-session --cap-drop ALL --ro-bind / / --dev /dev --proc /proc";

pub(super) fn works(extra: &[&str]) -> bool {
    let mut bwrap = Command::new("bwrap");
    probe_succeeds(bwrap.args(ALWAYS.split(' ')).arg("--unshare-net").args(extra).arg("true"))
}

/// What to do where bubblewrap does not work.
pub(super) fn advice() -> &'static str {
    let rule = fs_err::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    advice_for(which::which("bwrap").is_ok(), rule.is_ok_and(|rule| rule.trim() == "1"))
}

fn advice_for(is_installed: bool, has_apparmor_rule: bool) -> &'static str {
    match (is_installed, has_apparmor_rule) {
        (false, _) => "Install bubblewrap.",
        (true, true) => {
            "Ubuntu's AppArmor rule keeps bubblewrap from making namespaces. Allow it with:\n\
             sudo apt install apparmor-profiles\n\
             sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/\n\
             sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict\n\
             Or, for every program until the next boot:\n\
             sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
        }
        (true, false) => {
            "bubblewrap is installed, and may not make namespaces here, as in most containers. \
             OUROBOROS_LOG=info shows its error."
        }
    }
}

/// The words that go before the command, to run it in the sandbox.
pub(super) fn wrapper(
    job: &ProcessSpec,
    policy: &SandboxPolicy,
    temp: &Path,
    overlays: bool,
) -> Vec<OsString> {
    // It is looked for on our own PATH, since the job's may start with folders of the project.
    let program = which::which("bwrap").map_or("bwrap".into(), PathBuf::into_os_string);
    let mut line = BwrapArguments(vec![program]);
    line.0.extend(ALWAYS.split(' ').map(Into::into));
    if !policy.network {
        line.add("--unshare-net", [""; 0]);
        // Sockets of the session bus and of container daemons are ways out.
        line.add("--tmpfs", ["/run"]);
        line.add("--ro-bind-try", ["/run/current-system"; 2]);
    }
    line.add("--bind", [temp, Path::new("/tmp")]);
    line.add("--setenv", ["TMPDIR", "/tmp"]);
    for path in named_in_tmp(job) {
        line.add("--ro-bind-try", [&path; 2]);
    }

    if let Some(folder) = &policy.throwaway_overlay {
        line.add("--tmpfs", [folder]);
        for path in folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            // A link stays a link: mounting its target here would get round the rule that hides it.
            match path.read_link() {
                Ok(target) => line.add("--symlink", [&target, &path]),
                Err(_) => line.add("--ro-bind-try", [&path; 2]),
            }
        }
    }

    for (target, rule) in mount_rules(policy, overlays) {
        match rule {
            MountRule::Hide if target.is_dir() => line.add("--tmpfs", [target]),
            MountRule::Hide => line.add("--ro-bind", [Path::new("/dev/null"), target]),
            MountRule::Write(source) => line.add("--bind", [source, target]),
            MountRule::Read(source) => line.add("--ro-bind", [source, target]),
            MountRule::Overlay(source) => {
                line.add("--overlay-src", [source]);
                line.add("--tmp-overlay", [target]);
            }
        }
    }
    line.add("--chdir", [policy.cwd.as_deref().unwrap_or(Path::new("/tmp"))]);
    line.0.push("--".into());
    line.0
}

/// What is mounted where. A deeper rule comes later, and so wins.
fn mount_rules(policy: &SandboxPolicy, overlays: bool) -> Vec<(&PathBuf, MountRule<'_>)> {
    // The checkout is mounted over whatever lies beneath its target, which hides that already.
    let is_covered =
        |path: &&PathBuf| policy.checkout.as_ref().is_some_and(|c| path.starts_with(&c.target));
    let hidden = policy.hidden.iter().filter(|path| !is_covered(path));

    let mut rules: Vec<_> = hidden.map(|path| (path, MountRule::Hide)).collect();
    rules.extend(policy.checkout.iter().map(|c| (&c.target, MountRule::Write(&c.source))));
    rules.extend(policy.writable.iter().map(|path| (path, MountRule::Write(path))));
    rules.extend(policy.readable.iter().map(|path| (path, MountRule::Read(path))));
    rules.extend(policy.lent.iter().map(|mount| match &mount.source {
        source if overlays && source.is_dir() => (&mount.target, MountRule::Overlay(source)),
        source => (&mount.target, MountRule::Read(source)),
    }));
    rules.sort_by_key(|(target, _)| target.components().count());
    rules
}

enum MountRule<'a> {
    Hide,
    Write(&'a PathBuf),
    Read(&'a PathBuf),
    Overlay(&'a PathBuf),
}

struct BwrapArguments(Vec<OsString>);

impl BwrapArguments {
    fn add(&mut self, flag: &str, values: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        self.0.push(flag.into());
        self.0.extend(values.into_iter().map(|value| value.as_ref().into()));
    }
}

/// `/tmp` is private, but a home folder or a tool that lives there must stay in view.
fn named_in_tmp(job: &ProcessSpec) -> BTreeSet<PathBuf> {
    let texts = job.argv.iter().chain(job.env.values());
    let starts = texts.flat_map(|text| text.split("/tmp/").skip(1));
    let names = starts.filter_map(|rest| rest.split(['/', ':', '\'', '"', ' ', '\n', ';']).next());
    names
        .filter(|name| !matches!(*name, "" | "." | ".."))
        .map(|name| Path::new("/tmp").join(name))
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn nobody_is_told_to_install_what_is_installed() {
        for (is_installed, has_apparmor_rule, words) in [
            (false, true, "Install bubblewrap"),
            (true, true, "bwrap-userns-restrict"),
            (true, false, "containers"),
        ] {
            assert!(super::advice_for(is_installed, has_apparmor_rule).contains(words), "{words}");
        }
    }
}
