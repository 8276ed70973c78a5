//! What a pull request would be made of, and where it would go.

use ouroboros_core::handover::{CommitPurpose, Committed, PullRequest};
use ouroboros_core::id::CommitId;
use ouroboros_core::verdict::Verdict;
use ouroboros_core::{regex, text};
use ouroboros_workspace::{Repository, UsersRemote};

use super::{PlannedCommit, PullRequestPlan, SendPullRequest};
use crate::workflow::handover::Handover;
use crate::workflow::handover::contents::ContentChoices;
use crate::workflow::handover::message::Wording;
use crate::{Error, Result};

const LONGEST_SLUG: usize = 40;

impl Handover<'_> {
    pub(super) async fn plan(&self, asked: &SendPullRequest) -> Result<PullRequestPlan> {
        let (engine, work) = (self.session.engine, &self.work);
        self.require_commits_possible().await?;
        let mut earlier = engine.reader.related_events::<PullRequest>(&work.run)?.pop();
        let made_before = engine.reader.related_events::<Committed>(&work.run)?;
        let branch = self.branch_to_push(asked, earlier.as_ref(), &made_before)?;
        earlier.take_if(|earlier| earlier.branch != branch);

        let of_earlier = |part: fn(&PullRequest) -> &String| earlier.as_ref().map(part).cloned();
        let remote = asked.remote.clone().or(of_earlier(|earlier| &earlier.remote));
        let remote = chosen_remote(&self.repository, remote)?;
        let pushed_to = UsersRemote { repository: &self.repository, name: &remote };
        let mut repository = asked.repository.clone().or(of_earlier(|earlier| &earlier.repository));
        let mut base = asked.base.clone();
        if let (None, Some(own)) = (&base, &work.base.users_branch) {
            base = (*own != branch && pushed_to.is_known_branch(own)?).then(|| own.clone());
        }
        base = base.or(of_earlier(|earlier| &earlier.base));
        if !asked.dry_run {
            let found =
                engine.github(&work.start.folder).find_repository(repository.as_deref()).await?;
            base.get_or_insert(found.default_branch);
            repository = Some(found.name);
        }
        if base.as_ref() == Some(&branch) {
            let cause = format!("{branch} is the branch that the pull request would go into");
            return Err(Error::input(cause, "Name another with `--branch`."));
        }

        let mut notes = Vec::new();
        let (commit, message) = self.planned_commit(asked, made_before.last(), &mut notes).await?;
        let (parent, files) = self.parent_and_files(&commit)?;
        let is_approved = work.verdict == Verdict::Approved;
        if !is_approved {
            notes.push(format!(
                "The work is {}, so it goes only as a draft.",
                text::name(&work.verdict)
            ));
        }
        // A commit on top of the earlier one names only its own part of the whole.
        let title = match &earlier {
            Some(earlier) if self.builds_on_earlier_work()? => earlier.title.clone(),
            _ => message.lines().next().unwrap_or_default().into(),
        };
        Ok(PullRequestPlan {
            session_id: work.run.clone(),
            other_commits: parent
                .map(|parent| pushed_to.unpublished(&parent))
                .transpose()?
                .unwrap_or_default(),
            updates: of_earlier(|earlier| &earlier.url),
            draft: asked.draft || !is_approved,
            body: self.closing_line(repository.as_deref()).unwrap_or_default(),
            repository,
            remote,
            branch,
            base,
            title,
            message,
            files,
            notes,
            commit,
            earlier,
        })
    }

    /// The branch of the earlier pull request, or that of `apply --branch`, or a new one.
    fn branch_to_push(
        &self,
        asked: &SendPullRequest,
        earlier: Option<&PullRequest>,
        made_before: &[Committed],
    ) -> Result<String> {
        let (reader, work) = (&self.session.engine.reader, &self.work);
        let applied = made_before.iter().rev().find_map(|made| match &made.made_for {
            CommitPurpose::Branch(name) => Some(name.clone()),
            CommitPurpose::Head | CommitPurpose::PullRequest => None,
        });
        let earlier = earlier.map(|earlier| earlier.branch.clone());
        if let Some(name) = asked.branch.clone().or(earlier).or(applied) {
            self.require_branch_name(&name)?;
            return Ok(name);
        }

        // It is named after the first run, so that a push which got no answer is found again.
        let ancestry = reader.ancestry(&work.run)?;
        let first = ancestry.last().unwrap_or(&work.run);
        let seed =
            reader.start_of(first).map_or_else(|_| work.start.seed.clone(), |start| start.seed);
        let goal = self.session.engine.settings.redactor.redact(&seed.without_secrets(&seed.goal));
        let mut name = String::new();
        for word in regex!(r"[a-z0-9]+").find_iter(&goal.to_lowercase()) {
            if name.len() + word.len() > LONGEST_SLUG {
                break;
            }
            name.extend([word.as_str(), "-"]);
        }
        Ok(format!("{}{name}{}", work.base.branch_prefix, &first[first.len() - 6..]))
    }

    /// The commit and its message.
    async fn planned_commit(
        &self,
        asked: &SendPullRequest,
        last_made: Option<&Committed>,
        notes: &mut Vec<String>,
    ) -> Result<(PlannedCommit, String)> {
        let (repository, work) = (&self.repository, &self.work);
        // Test files that a pull request has do not vanish from it with the next revision.
        let keep_checks = asked.keep_checks || last_made.is_some_and(|made| made.keeps_checks);
        if let Some(commit) = self.reusable_commit(keep_checks, &asked.wording)? {
            let message = repository.message_of(&commit)?;
            return Ok((PlannedCommit::Made(commit), message));
        }

        let parent = repository.committed_part(&work.base.commit)?;
        let contents =
            self.contents(parent, ContentChoices { keep_checks, force: asked.force }).await?;
        if contents.is_empty {
            let cause = format!("{} adds nothing to the commit that it began on", work.run);
            return Err(Error::input(cause, "If you have committed its work, push that yourself."));
        }
        notes.extend(contents.notes.iter().chain(&contents.kept.notes).cloned());

        let mut wording = asked.wording.clone();
        if asked.dry_run && matches!(wording, Wording::ByModel) && !work.start.options.checks_only {
            wording = Wording::ByRule;
            notes.push(
                "A dry run calls no model, so the message may yet be worded otherwise.".into(),
            );
        }
        let message = self.message(&contents, &wording).await?;
        Ok((PlannedCommit::ToMake(contents.into()), message))
    }

    fn parent_and_files(&self, commit: &PlannedCommit) -> Result<(Option<CommitId>, Vec<String>)> {
        let repository = &self.repository;
        Ok(match commit {
            PlannedCommit::Made(commit) => (self.parent_of(commit), self.files_of(commit)?),
            PlannedCommit::ToMake(contents) => {
                let before = repository.tree_or_empty(contents.parent.as_ref())?;
                let changes = repository.changes(&before, &contents.tree)?.into_iter();
                (contents.parent.clone(), changes.map(|change| change.path).collect())
            }
        })
    }

    /// What has GitHub close the issue that the run came from.
    fn closing_line(&self, repository: Option<&str>) -> Option<String> {
        let issue = self.work.start.seed.issue()?;
        let number = repository.and_then(|name| issue.strip_prefix(name));
        Some(format!("Closes {}\n\n", number.filter(|rest| rest.starts_with('#')).unwrap_or(issue)))
    }
}

pub(super) fn chosen_remote(repository: &Repository, named: Option<String>) -> Result<String> {
    match named {
        Some(name) if repository.remotes()?.contains(&name) => Ok(name),
        Some(name) => {
            Err(Error::input(format!("there is no remote `{name}`"), "`git remote` lists them."))
        }
        None => repository.usual_remote()?.ok_or_else(|| {
            let hint = "Add one with `git remote add origin URL`, or name one with `--remote`.";
            Error::input("this repository has no remote `origin` to push to", hint)
        }),
    }
}
