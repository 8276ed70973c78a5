//! One of the user's own remotes, and a branch on it.

use ouroboros_core::id::CommitId;
use ouroboros_core::regex;

use crate::{Repository, Result};

#[derive(Clone, Copy)]
pub struct UsersRemote<'a> {
    pub repository: &'a Repository,
    pub name: &'a str,
}

impl Repository {
    pub fn remotes(&self) -> Result<Vec<String>> {
        Ok(self.git("remote").text()?.lines().map(String::from).collect())
    }

    /// The remote that a new branch would be pushed to, if that is plain.
    pub fn usual_remote(&self) -> Result<Option<String>> {
        let remotes = self.remotes()?;
        let only = remotes.first().filter(|_| remotes.len() == 1).map(String::as_str);
        let mut wanted =
            [self.config()?.push_default(), Some("origin"), only].into_iter().flatten();
        Ok(wanted.find(|name| remotes.iter().any(|remote| remote == name)).map(String::from))
    }
}

impl UsersRemote<'_> {
    /// Which repository it is, as `owner/name`, by an address such as `git@host:owner/name.git`.
    pub fn hosted_name(self) -> Result<Option<String>> {
        let address = self.repository.config()?.push_address(self.name).unwrap_or_default();
        let hosted =
            regex!(r"^(?:(?:https?|ssh|git)://[^/]+/|[^/:]+:)([\w.-]+/[\w.-]+?)(?:\.git)?/?$");
        Ok(hosted.captures(address).map(|found| found[1].into()))
    }

    /// Whether any remote had this branch when it was last fetched. A fork may lack its base.
    pub fn is_known_branch(self, branch: &str) -> Result<bool> {
        Ok(!self.repository.refs(&[&format!("refs/remotes/*/{branch}")])?.is_empty())
    }

    /// The commits up to `commit` that no remote is known to have, each as its id and its subject.
    pub fn unpublished(self, commit: &CommitId) -> Result<Vec<String>> {
        let log = self.repository.git("log --no-show-signature").args(["--format=%h %s", commit]);
        Ok(log.args(["--not", "--remotes", "--"]).text()?.lines().map(String::from).collect())
    }

    /// Asks the remote itself.
    pub async fn tip_of(self, branch: &str) -> Result<Option<CommitId>> {
        let address = self.repository.git("remote get-url --push --").args([self.name]).text()?;
        let name = format!("refs/heads/{branch}");
        let listed = self.repository.users_git("ls-remote --").args([&address, &name]);
        let listed = listed.ask_user().await.map_err(crate::Error::of_remote)?;
        let tip = listed.lines().find_map(|line| line.strip_suffix(&format!("\t{name}")));
        Ok(tip.map(CommitId::new))
    }

    /// The commits that only `branch` has, and that it would lose if `commit` replaced its `tip`.
    pub fn lost_by(self, branch: &str, tip: &CommitId, commit: &CommitId) -> Result<Vec<CommitId>> {
        if self.repository.tree(tip).is_err() {
            return Ok(vec![tip.clone()]);
        }
        let others = format!("--exclude=*/{branch}");
        let list =
            self.repository.git("rev-list").args([tip, "--not", commit, &others, "--remotes"]);
        Ok(list.text()?.lines().map(CommitId::new).collect())
    }

    /// Fails if the branch is no longer at `tip`, or has been made since there was none.
    pub async fn push(self, branch: &str, tip: Option<&CommitId>, commit: &CommitId) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        let lease = format!("--force-with-lease={name}:{}", tip.map_or("", CommitId::as_str));
        let push = self.repository.users_git("push --no-follow-tags --recurse-submodules=no");
        let push = push.args([&lease, "--", self.name, &format!("{commit}:{name}")]);
        push.ask_user().await.map(drop).map_err(|error| {
            let hint = "Remove the cause, and give the same command again.";
            error.refusal(&format!("the push to {} was refused", self.name), hint)
        })
    }
}
