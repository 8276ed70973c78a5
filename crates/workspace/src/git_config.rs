//! The parts of the user's git configuration that we must know of, since we call git's plumbing.

use crate::{Repository, Result};

/// Names the user's work tree to a filter that is run for another one.
pub(crate) const USERS_ROOT: &str = "OUROBOROS_USERS_ROOT";

/// Every key with its value. Of two values for one key, the later counts.
#[derive(Debug)]
pub(crate) struct GitConfig(Vec<(String, String)>);

impl GitConfig {
    pub(crate) fn read(repository: &Repository) -> Result<Self> {
        let pair = |record: &String| {
            let (key, value) = record.split_once('\n').unwrap_or((record, "true"));
            (key.into(), value.into())
        };
        Ok(Self(repository.git("config -z --list").records()?.iter().map(pair).collect()))
    }

    fn get(&self, wanted: &str) -> Option<&str> {
        self.0.iter().rfind(|(key, _)| key == wanted).map(|(_, value)| value.as_str())
    }

    /// Whether a text file with no attribute for it may get other line ends on disk than in a
    /// commit.
    pub(crate) fn converts_line_ends(&self) -> bool {
        self.get("core.autocrlf").is_some_and(is_true)
            || self.get("core.eol").map_or(cfg!(windows), |ends| ends == "crlf")
    }

    /// Whether the user's file system keeps modes.
    pub(crate) fn trusts_modes(&self) -> bool {
        self.get("core.filemode").is_none_or(is_true)
    }

    pub(crate) fn signs_commits(&self) -> bool {
        self.get("commit.gpgsign").is_some_and(is_true)
    }

    pub(crate) fn push_default(&self) -> Option<&str> {
        self.get("remote.pushdefault")
    }

    /// As it is written, before any `insteadOf`.
    pub(crate) fn push_address(&self, remote: &str) -> Option<&str> {
        ["pushurl", "url"].into_iter().find_map(|key| self.get(&format!("remote.{remote}.{key}")))
    }

    /// The remote that has the files which a partial clone lacks.
    pub(crate) fn promisor(&self) -> Option<&str> {
        let flagged = self.0.iter().filter(|(_, value)| is_true(value));
        let mut names =
            flagged.filter_map(|(key, _)| key.strip_prefix("remote.")?.strip_suffix(".promisor"));
        self.get("extensions.partialclone").or_else(|| names.next())
    }

    /// Settings that run each filter in the user's own work tree, whichever one git is working on.
    ///
    /// There it finds its scripts and keys, and no script that a worker wrote. Git LFS is left as
    /// it is, because it looks at the file on disk that it is asked about.
    pub(crate) fn filters_at_users_root(&self) -> Vec<String> {
        let is_command = |key: &str| {
            let driver_and_kind = key.strip_prefix("filter.").and_then(|key| key.rsplit_once('.'));
            driver_and_kind.is_some_and(|(driver, kind)| driver != "lfs" && kind != "required")
        };
        let moved = |(key, command): &(String, String)| match command.as_str() {
            "" => format!("{key}="),
            _ => format!(r#"{key}=cd "${USERS_ROOT}" || exit; GIT_WORK_TREE=$PWD; {command}"#),
        };
        self.0.iter().filter(|(key, _)| is_command(key)).map(moved).collect()
    }
}

fn is_true(value: &str) -> bool {
    ["true", "yes", "on", "1"].iter().any(|word| value.eq_ignore_ascii_case(word))
}
