//! macOS: a profile for `sandbox-exec`, in which the last matching rule wins.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::SandboxPolicy;
use crate::process::probe_succeeds;

const PROGRAM: &str = "/usr/bin/sandbox-exec";
const OPEN: &str = "(version 1) (allow default)";

/// The system's `sh` and `mktemp` write here, whatever `TMPDIR` says.
const NO_WRITES: &str = r#"(deny file-write*) (allow file-write* (subpath "/dev")
    (regex #"^/private/(var/)?tmp/sh-thd") (regex #"^/private/var/folders/[^/]+/[^/]+/T/tmp\."))"#;
const NO_NETWORK: &str =
    r#"(deny network-outbound) (allow network-outbound (remote ip "localhost:*"))"#;
/// Programs that have the network need this service for TLS, and hosts for their login.
const NO_KEYCHAIN: &str = r#"(deny mach-lookup (global-name "com.apple.SecurityServer")
    (global-name "com.apple.securityd.xpc"))"#;

/// Ways out that are not files: to have a program started outside, to reach the processes there
/// or their variables, and to write by other means.
const WAYS_OUT: [&str; 8] = [
    "(deny lsopen)",
    "(deny appleevent-send)",
    "(deny job-creation)",
    "(deny signal) (allow signal (target same-sandbox))",
    r#"(deny sysctl-read (sysctl-name-regex #"procargs")) (deny process-info-pidinfo)
    (allow process-info-pidinfo (target same-sandbox))"#,
    "(deny user-preference-write)",
    "(deny file-mount file-unmount)",
    "(deny system-fcntl (fcntl-command 80 110))",
];

/// Those that this version of macOS knows. One unknown name would fail the whole profile.
static KNOWN_WAYS_OUT: LazyLock<String> = LazyLock::new(|| {
    let compiles = |rules: &str| {
        let profile = format!("{OPEN} {rules}");
        probe_succeeds(Command::new(PROGRAM).args(["-p", &profile, "/usr/bin/true"]))
    };
    let all = WAYS_OUT.join("\n");
    if compiles(&all) { all } else { WAYS_OUT.into_iter().filter(|rule| compiles(rule)).collect() }
});

/// A profile has a limit on its size.
const MOST_HIDDEN_ENTRIES: usize = 150;

pub(super) fn works() -> bool {
    if !Path::new(PROGRAM).exists() {
        return false;
    }
    let probe = wrapper(&SandboxPolicy::default(), Path::new("/dev"));
    probe_succeeds(Command::new(PROGRAM).args(&probe[1..]).arg("/usr/bin/true"))
}

pub(super) fn wrapper(policy: &SandboxPolicy, temp: &Path) -> Vec<OsString> {
    let mut profile = vec![OPEN.into(), KNOWN_WAYS_OUT.clone(), NO_WRITES.into()];
    if !policy.network {
        profile.extend([NO_NETWORK.into(), NO_KEYCHAIN.into()]);
    }

    let mut line = vec![PROGRAM.into()];
    for (n, (rule, path)) in path_rules(policy, temp).into_iter().enumerate() {
        // As parameters, paths need no quoting.
        profile.push(rule.text(&format!(r#"(param "P{n}")"#)));
        let mut parameter = OsString::from(format!("-DP{n}="));
        parameter.push(path);
        line.push(parameter);
    }
    line.extend(["-p".into(), profile.join("\n").into(), "--".into()]);
    line
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Rule {
    Hide,
    /// Its files can be neither read nor moved, but for those whose names begin with a dot: hosts
    /// keep markers there.
    HideFiles,
    Write,
    Read,
    /// The folder can be listed. Bun opens each one above the folder that it starts in.
    List,
    /// The folder cannot be renamed, which would take what is in it out of its rules.
    Pin,
}

impl Rule {
    fn text(self, path: &str) -> String {
        let within = format!("(subpath {path})");
        match self {
            Self::Hide => format!("(deny file-read-data file-write* {within})"),
            Self::HideFiles => format!(
                r#"(deny file-read-data (require-all {within} (vnode-type REGULAR-FILE)
    (require-not (regex #"/\.[^/]*$")))) (deny file-write-unlink file-link {within})"#
            ),
            Self::Write => format!(
                "(allow file-read-data file-write* {within}) \
                 (allow network-outbound (remote unix-socket {within}))"
            ),
            Self::Read => format!("(allow file-read-data {within}) (deny file-write* {within})"),
            Self::List => format!("(allow file-read-data (literal {path}))"),
            Self::Pin => format!("(deny file-write-unlink (literal {path}))"),
        }
    }
}

/// A deeper rule comes later, and so wins.
fn path_rules(policy: &SandboxPolicy, temp: &Path) -> Vec<(Rule, PathBuf)> {
    let is_in_state = |path: &Path| policy.writable.iter().any(|state| path.starts_with(state));
    // A host must write to the folders of its own transcripts, and no empty one can be mounted
    // over them here. So what they hold by now is hidden instead.
    let (own, others): (Vec<_>, Vec<_>) =
        policy.hidden.iter().partition(|path| is_in_state(path) && path.is_dir());
    let own = own.into_iter().filter(|folder| !policy.writable.contains(folder));

    let mut rules: Vec<_> = others.into_iter().map(|path| (Rule::Hide, path.clone())).collect();
    rules.extend(policy.writes(temp).map(|path| (Rule::Write, path.into())));
    rules.extend(policy.reads().map(|path| (Rule::Read, path.into())));
    rules.extend(newest_entries(own).map(|path| (Rule::HideFiles, path)));
    rules.sort_by_key(|(_, path)| path.components().count());

    let kept = rules.iter().filter(|(rule, _)| *rule != Rule::Write);
    let above_kept = kept.flat_map(|(_, path)| path.ancestors().skip(1));
    let pinned = above_kept.filter(|folder| is_in_state(folder)).map(|folder| (Rule::Pin, folder));
    let is_hidden = |folder: &&Path| policy.hidden.iter().any(|hidden| folder.starts_with(hidden));
    let above_checkout = policy.checkout.iter().flat_map(|mount| mount.source.ancestors().skip(1));
    let listed = above_checkout.filter(is_hidden).map(|folder| (Rule::List, folder));

    let mut of_folders = Vec::new();
    for (rule, folder) in pinned.chain(listed) {
        if !of_folders.contains(&(rule, folder.into())) {
            of_folders.push((rule, folder.into()));
        }
    }
    [rules, of_folders].concat()
}

fn newest_entries<'a>(folders: impl Iterator<Item = &'a PathBuf>) -> impl Iterator<Item = PathBuf> {
    let entries = folders.flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by_cached_key(|entry| Reverse(entry.metadata().and_then(|m| m.modified()).ok()));
    entries.into_iter().take(MOST_HIDDEN_ENTRIES).map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Mount;

    #[test]
    fn a_host_may_write_new_transcripts_and_read_no_old_ones() {
        let home = tempfile::tempdir().unwrap();
        let at = |path: &str| home.path().join(path);
        for folder in [".gemini/tmp/old", ".codex/sessions/old", "state/work/checkout"] {
            fs_err::create_dir_all(at(folder)).unwrap();
        }
        let checkout = at("state/work/checkout");
        let policy = SandboxPolicy {
            checkout: Some(Mount { source: checkout.clone(), target: checkout }),
            writable: vec![at(".gemini")],
            readable: vec![at(".gemini/settings.json")],
            hidden: vec![at("state"), at(".gemini/tmp"), at(".codex/sessions")],
            ..SandboxPolicy::default()
        };

        let expected = [
            (Rule::Hide, "state"),
            (Rule::Write, ".gemini"),
            (Rule::Write, "temp"),
            (Rule::Hide, ".codex/sessions"),
            (Rule::Read, ".gemini/settings.json"),
            (Rule::Write, "state/work/checkout"),
            (Rule::HideFiles, ".gemini/tmp/old"),
            (Rule::Pin, ".gemini"),
            (Rule::Pin, ".gemini/tmp"),
            (Rule::List, "state/work"),
            (Rule::List, "state"),
        ];
        assert_eq!(path_rules(&policy, &at("temp")), expected.map(|(rule, path)| (rule, at(path))));
    }
}
