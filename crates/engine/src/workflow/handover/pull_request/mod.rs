//! The work as a pull request: what would be sent, and then the sending.

mod plan;
mod send;

use std::path::Path;

use futures::FutureExt;
use ouroboros_core::handover::PullRequest;
use ouroboros_core::id::{CommitId, SessionId};
use ouroboros_workspace::Repository;
use serde::Serialize;

use self::plan::chosen_remote;
use super::Handover;
use super::contents::CommitContents;
use super::message::Wording;
use crate::{Engine, Error, Result, Sender};

/// Open a pull request for a run's work, or update the one that it has.
///
/// Whatever is left out stays as it was for that pull request, or else is the usual.
#[derive(Debug, Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "flags")]
pub struct SendPullRequest {
    pub id: String,
    /// As `owner/name`.
    pub repository: Option<String>,
    pub remote: Option<String>,
    pub branch: Option<String>,
    pub base: Option<String>,
    pub draft: bool,
    pub keep_checks: bool,
    /// Send it even if it fails without the user's uncommitted changes.
    pub force: bool,
    pub wording: Wording,
    /// Contact nobody, and pay for nothing.
    pub dry_run: bool,
}

/// All that would be sent.
#[derive(Serialize)]
pub struct PullRequestPlan {
    pub session_id: SessionId,
    /// A dry run does not ask GitHub, and so may know neither this nor the base.
    pub repository: Option<String>,
    pub remote: String,
    pub branch: String,
    pub base: Option<String>,
    /// The address of the pull request that was sent before.
    pub updates: Option<String>,
    pub draft: bool,
    pub title: String,
    pub body: String,
    pub message: String,
    pub files: Vec<String>,
    /// The user's own commits that the work stands on, and that no remote has yet.
    pub other_commits: Vec<String>,
    pub notes: Vec<String>,
    #[serde(skip)]
    commit: PlannedCommit,
    #[serde(skip)]
    earlier: Option<PullRequest>,
}

enum PlannedCommit {
    Made(CommitId),
    /// No hook runs, and nothing is signed, before the user has agreed.
    ToMake(Box<CommitContents>),
}

#[derive(Debug, Serialize)]
pub struct SentPullRequest {
    pub session_id: SessionId,
    #[serde(flatten)]
    pub pull_request: PullRequest,
    /// False if it was there already.
    pub created: bool,
    pub draft: bool,
    pub notes: Vec<String>,
}

impl PullRequestPlan {
    /// What is pushed where, and what becomes of it there.
    pub fn headline(&self) -> String {
        let Self { remote, branch, .. } = self;
        let kind = if self.draft { "a draft pull request" } else { "a pull request" };
        let base = self.base.as_deref().unwrap_or("the default branch");
        let place = self.repository.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
        match &self.updates {
            Some(url) => format!("Push {branch} to {remote}, and update {url}"),
            None => format!("Push {branch} to {remote}, and open {kind} into {base}{place}"),
        }
    }
}

impl SentPullRequest {
    pub fn headline(&self) -> String {
        let verb = if self.created { "Opened" } else { "Updated" };
        format!("{verb} {}{}", self.pull_request.url, if self.draft { " as a draft" } else { "" })
    }
}

impl Engine {
    /// Sends nothing, and changes neither the user's files nor their branches.
    pub async fn plan_pull_request(
        &self,
        asked: &SendPullRequest,
        sender: &Sender,
    ) -> Result<PullRequestPlan> {
        let named = self.reader.find_run(&asked.id, sender)?;
        let run = self.reader.run_to_send(&named)?;
        let mut plan = Handover::open(self, &run)?.plan(asked).boxed().await?;
        // The report is read only now, because a run that a process has is shown as running.
        plan.body += &(self.settings.describe_pull_request)(&self.reader, &run)?;
        if run != named {
            plan.notes.insert(0, format!("This is {run}, which has gone on from {named}."));
        }
        plan.notes.extend(self.reader.note_on_later_work(&run)?.map(|note| note + "."));
        Ok(plan)
    }

    /// What is there already decides what is left to do, so this may be repeated after any failure.
    pub async fn send_pull_request(&self, plan: PullRequestPlan) -> Result<SentPullRequest> {
        Box::pin(Handover::open(self, &plan.session_id)?.send(plan)).await
    }

    /// Refuses, before anything is spent on the work, a project that could get no pull request.
    pub(crate) async fn require_pull_request_possible(&self, folder: &Path) -> Result<()> {
        if !Repository::tracks(folder)? {
            let cause = format!("{} is not in a git repository", folder.display());
            return Err(Error::input(cause, "Run this in a clone of the project."));
        }
        let repository = Repository::open(folder, None, &self.folders.state)?;
        repository.require_identity().await?;
        chosen_remote(&repository, None)?;
        self.github(folder).repository(None).await.map(drop)
    }
}
