//! Pushing a planned pull request, and opening or updating it.

use ouroboros_core::handover::{CommitPurpose, Committed, PullRequest};
use ouroboros_core::id::CommitId;
use ouroboros_core::verdict::Verdict;
use ouroboros_workspace::UsersRemote;

use super::{PlannedCommit, PullRequestPlan, SentPullRequest};
use crate::external::pull_requests::{PullRequestText, PullRequests};
use crate::workflow::handover::Handover;
use crate::{Error, Result};

impl Handover<'_> {
    pub(super) async fn send(&self, plan: PullRequestPlan) -> Result<SentPullRequest> {
        let PullRequestPlan { remote, branch, draft, title, body, earlier, .. } = plan;
        let (Some(repository), Some(base)) = (plan.repository, plan.base) else {
            return Err(Error::input("a dry run sends nothing", "Leave out `--dry-run`."));
        };
        let pushed_to = UsersRemote { repository: &self.repository, name: &remote };
        let github = self.session.engine.github(&self.work.start.folder);
        let pulls = PullRequests::new(github, &repository, pushed_to.hosted_name()?, &branch);
        let (open, tip) = (pulls.find_open().await?, pushed_to.tip_of(&branch).await?);

        let mut notes = Vec::new();
        let commit = match plan.commit {
            PlannedCommit::Made(commit) => commit,
            PlannedCommit::ToMake(contents) => {
                let made = self.make_commit(&contents, &plan.message, Some(&branch)).await?;
                self.record(&made, &contents, CommitPurpose::PullRequest)?;
                notes = made.notes;
                made.commit
            }
        };
        if let Some(tip) = &tip {
            self.require_only_ours_replaced(pushed_to, &branch, tip, &commit)?;
        }
        // Work that is not approved must not be mergeable even for a moment.
        if let Some(open) = open.as_ref().filter(|open| draft && !open.is_draft) {
            pulls.set_draft(open, true).await?;
        }
        if tip.as_ref() != Some(&commit) {
            self.session.engine.say(format!("Pushing {branch} to {remote}"));
            pushed_to.push(&branch, tip.as_ref(), &commit).await?;
        }

        let text = PullRequestText { title: &title, body: &body, base: &base };
        let created = open.is_none();
        let mut sent = match &open {
            Some(open) => pulls.update(open, text, earlier.as_ref()).await?,
            None => pulls.create(text, draft).await?,
        };
        // One that a person has made a draft is theirs to mark as ready.
        let was_held_back = earlier.is_some_and(|earlier| earlier.awaits_approval);
        if sent.is_draft && !draft && was_held_back {
            pulls.set_draft(&sent, false).await?;
            sent.is_draft = false;
        }

        let awaits_approval = self.work.verdict != Verdict::Approved;
        let (number, url) = (sent.number, sent.url);
        let pull_request = PullRequest {
            repository,
            number,
            url,
            remote,
            branch,
            base,
            commit,
            title,
            awaits_approval,
        };
        self.session.note(pull_request.clone())?;
        let session_id = self.work.run.clone();
        Ok(SentPullRequest { session_id, pull_request, created, draft: sent.is_draft, notes })
    }

    fn require_only_ours_replaced(
        &self,
        remote: UsersRemote<'_>,
        branch: &str,
        tip: &CommitId,
        commit: &CommitId,
    ) -> Result<()> {
        let (run, name) = (&self.work.run, remote.name);
        let ours = self.session.engine.reader.related_events::<Committed>(run)?;
        let is_ours = |lost: &CommitId| ours.iter().any(|made| made.commit == *lost);
        if remote.lost_by(branch, tip, commit)?.iter().all(is_ours) {
            return Ok(());
        }
        Err(Error::refused(
            format!(
                "{branch} on {name} has commits that Ouroboros did not make, so nothing was pushed"
            ),
            format!(
                "Put the work on top of them with `git fetch {name}` and `ouroboros rebase {run} \
                 --onto {name}/{branch}`, or name another branch with `--branch`."
            ),
        ))
    }
}
