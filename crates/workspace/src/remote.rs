//! A repository elsewhere. These calls may be slow, so none blocks, and none waits for ever.

use std::path::Path;
use std::time::Duration;

use ouroboros_core::id::CommitId;

use crate::git::Git;
use crate::{Error, Repository, Result};

const REACH_LIMIT: Duration = Duration::from_secs(8);
const TRANSFER_LIMIT: Duration = Duration::from_mins(10);

/// Its address, as git takes it.
#[derive(Clone, Copy)]
pub struct Remote<'a>(pub &'a str);

impl Remote<'_> {
    pub async fn reach(self, from: &Path) -> Result<()> {
        Git::new(from, "ls-remote --").args([self.0, "HEAD"]).run_remote(REACH_LIMIT).await
    }

    /// The commit gets that ref here too, which tells git later what need not be sent.
    pub async fn push(self, repository: &Repository, commit: &CommitId, name: &str) -> Result<()> {
        repository.set_ref(name, commit)?;
        let push =
            repository.git("push --quiet --no-verify --no-follow-tags --recurse-submodules=no --");
        push.args([self.0, name]).run_remote(TRANSFER_LIMIT).await
    }

    pub async fn fetch(self, repository: &Repository, name: &str) -> Result<()> {
        let fetch = repository.git(
            "fetch --quiet --no-tags --no-write-fetch-head --no-auto-gc --no-recurse-submodules --",
        );
        fetch.args([self.0, &format!("+{name}:{name}")]).run_remote(TRANSFER_LIMIT).await
    }

    /// This one blocks, so it is for the background.
    pub fn delete_refs(self, repository: &Repository, prefix: &str) -> Result<()> {
        let listed = repository.git("ls-remote --").args([self.0, &format!("{prefix}*")]);
        let listed = listed.text().map_err(Error::of_remote)?;
        let names: Vec<_> = listed.lines().filter_map(|line| line.split('\t').nth(1)).collect();
        let delete = |some: &[&str]| {
            repository.git("push --quiet --no-verify --delete --").args([self.0]).args(some).run()
        };
        names.chunks(500).try_for_each(delete).map_err(Error::of_remote)
    }
}
