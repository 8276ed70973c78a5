//! The work as a pull request: what would be sent, and then the sending.

use futures::FutureExt;
use ouroboros_core::handover::{CommitPurpose, Committed, PullRequest};
use ouroboros_core::id::{CommitId, SessionId};
use ouroboros_core::verdict::Verdict;
use ouroboros_core::{regex, text};
use ouroboros_workspace::{Repository, UsersRemote};
use serde::Serialize;

use super::Handover;
use super::contents::{CommitContents, ContentChoices};
use super::message::Wording;
use crate::external::pull_requests::{PullRequestText, PullRequests};
use crate::{Engine, Error, Result, Sender};

const LONGEST_SLUG: usize = 40;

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
    pub(crate) async fn require_pull_request_possible(
        &self,
        folder: &std::path::Path,
    ) -> Result<()> {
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

impl Handover<'_> {
    async fn plan(&self, asked: &SendPullRequest) -> Result<PullRequestPlan> {
        let (engine, work) = (self.session.engine, &self.work);
        self.require_commits_possible().await?;
        let mut earlier = engine.reader.related_events::<PullRequest>(&work.run)?.pop();
        let branch = self.branch_to_push(asked, earlier.as_ref())?;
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
        let (commit, message) = self.planned_commit(asked, &mut notes).await?;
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
    ) -> Result<String> {
        let (reader, work) = (&self.session.engine.reader, &self.work);
        let made = reader.related_events::<Committed>(&work.run)?;
        let applied = made.into_iter().rev().find_map(|made| match made.made_for {
            CommitPurpose::Branch(name) => Some(name),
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
        notes: &mut Vec<String>,
    ) -> Result<(PlannedCommit, String)> {
        let (repository, work) = (&self.repository, &self.work);
        // Test files that a pull request has do not vanish from it with the next revision.
        let made_before = self.session.engine.reader.related_events::<Committed>(&work.run)?;
        let keep_checks =
            asked.keep_checks || made_before.last().is_some_and(|made| made.keeps_checks);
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

    async fn send(&self, plan: PullRequestPlan) -> Result<SentPullRequest> {
        let PullRequestPlan { remote, branch, draft, title, body, earlier, .. } = plan;
        let (Some(repository), Some(base)) = (plan.repository, plan.base) else {
            return Err(Error::input("a dry run sends nothing", "Leave out `--dry-run`."));
        };
        let pushed_to = UsersRemote { repository: &self.repository, name: &remote };
        let github = self.session.engine.github(&self.work.start.folder);
        let pulls = PullRequests::new(github, &repository, pushed_to.owner()?, &branch);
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

fn chosen_remote(repository: &Repository, named: Option<String>) -> Result<String> {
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
