//! A commit by the user that no branch has yet, so that a refusal leaves nothing to take back.

use ouroboros_core::id::{CommitId, TreeId};

use super::hooks::HookRun;
use crate::git::{EMAIL, Git};
use crate::{Error, Repository, Result, name};

/// How many messages show the manner of a log.
const LOG_LENGTH: &str = "-30";
/// The log of more files than this says nothing of their area.
const MOST_PATHS: usize = 50;

pub struct NewCommit<'a> {
    pub tree: &'a TreeId,
    pub parent: Option<&'a CommitId>,
    /// The branch that it is meant for, which hooks may ask about.
    pub branch: Option<&'a str>,
    pub message: &'a str,
}

impl Repository {
    /// Refuses before anything is spent on a commit that git would not make.
    pub async fn require_identity(&self) -> Result<()> {
        for ident in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
            if let Err(Error::Git { .. }) = self.users_git("var").args([ident]).ask_user().await {
                return Err(Error::NoIdentity);
            }
        }
        Ok(())
    }

    /// A hook may change both the files and the message, as it may under `git commit`.
    pub async fn commit_as_user(&self, new: NewCommit<'_>) -> Result<CommitId> {
        let (tree, message) = match HookRun::prepare(self, &new).await? {
            Some(hooks) => hooks.run(new.message).await?,
            None => (new.tree.clone(), new.message.to_owned()),
        };
        let parent = new.parent.into_iter().flat_map(|parent| ["-p", parent.as_str()]);
        let commit = self.users_git("commit-tree").args(parent);
        let commit = commit.args(self.config()?.signs_commits().then_some("-S")).args([&tree]);
        let made = commit.input(message).ask_user().await.map_err(|error| {
            error.refusal("git could not make the commit", "See that `git commit` can sign here.")
        })?;
        Ok(CommitId::new(made))
    }

    /// The latest messages that people wrote before `commit`, for these `paths` if any are given.
    pub fn messages(&self, commit: &CommitId, paths: &[String]) -> Result<Vec<String>> {
        let log = self.git("log -z --no-merges --no-show-signature --format=%ae%n%B");
        let paths = paths.iter().take(MOST_PATHS).map(|path| name::to_path(path));
        let records = log.args([LOG_LENGTH, commit, "--"]).args(paths).records()?;
        let messages = records.iter().filter_map(|record| record.split_once('\n'));
        let by_people = messages.filter(|(email, _)| *email != EMAIL && !email.contains("[bot]"));
        Ok(by_people.map(|(_, message)| message.trim().to_owned()).collect())
    }

    pub fn message_of(&self, commit: &CommitId) -> Result<String> {
        self.git("log -1 --no-show-signature --format=%B").args([commit.as_str(), "--"]).text()
    }

    pub(super) fn users_git(&self, words: &str) -> Git {
        Git::as_user(self.root(), &[], words)
    }
}
