//! Having finished work changed, or moved onto another base.

use std::path::{Path, PathBuf};

use ouroboros_core::candidate::Acceptance;
use ouroboros_core::event::{Base, Options, PauseReason, Stop};
use ouroboros_core::follow_up::FollowUpKind;
use ouroboros_core::id::SessionId;
use ouroboros_core::revision::{LONGEST_REVISION, RevisionText};
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_journal::NewEvent;
use ouroboros_workspace::Repository;

use crate::durable::keys;
use crate::names::{RUN_PREFIX, new_session_id};
use crate::query::finished::FinishedWork;
use crate::workflow::follow_up::{Carried, EarlierWork};
use crate::workflow::run::Beginning;
use crate::{
    ContinueJob, Engine, Error, JobKind, PendingJob, Preview, Result, Role, RunChoices, RunRequest,
    SeedSource, Sender, State,
};

/// Change a run's work as the user says, in a new run that builds on it.
#[derive(Debug, Clone, Default)]
pub struct ReviseRun {
    /// If this is a revision that waits for an answer, the text is that answer.
    pub id: String,
    pub said: RevisionText,
    /// It cannot differ from the run's own.
    pub project_dir: Option<PathBuf>,
    pub choices: RunChoices,
}

/// Move a run's work onto another base, and judge it there in a new run.
#[derive(Debug, Clone, Default)]
pub struct RebaseRun {
    pub id: String,
    /// Without it, the base is the user's files as they are.
    pub onto: Option<String>,
    /// It cannot differ from the run's own.
    pub project_dir: Option<PathBuf>,
    pub choices: RunChoices,
}

impl Engine {
    pub async fn revise(&self, request: ReviseRun, sender: &Sender) -> Result<PendingJob> {
        let ReviseRun { id, mut said, project_dir, choices } = request;
        let id = self.reader.find_run(&id, sender)?;
        said.text = self.checked_text("revision", &said.text, LONGEST_REVISION)?;
        let go_on = |id: &SessionId| {
            let (project_dir, choices) = (project_dir.clone(), choices.clone());
            self.continue_job(
                ContinueJob { id: id.to_string(), seed: None, project_dir, choices },
                sender,
            )
        };

        if self.awaits_answer(&id)? {
            let job = go_on(&id)?;
            self.session(&id)?.note(said)?;
            return Ok(job);
        }
        let has_said_it = |other: &SessionId| {
            Ok(self.journal.history(other)?.all::<RevisionText>().any(|one| one.text == said.text))
        };
        if let Some(unfinished) = self.unfinished_follow_up(&id, has_said_it)? {
            return go_on(&unfinished);
        }

        let work = self.work_to_follow(&id, project_dir, sender)?;
        let options = self.options_after(&work, &choices);
        if !options.checks_only {
            self.settings.agents.agent(Role::Interviewer)?;
        }
        let repository = self.reader.repository(&work.start, &work.base)?;
        let files = self.snapshot(&repository).await?.commit;
        let carried = EarlierWork::new(&self.reader, &repository, &work)?.for_revision(&files)?;
        let users_branch = work.base.users_branch.clone();
        let beginning = FollowUpBeginning { carried, users_branch, options, said: Some(said) };
        self.begin_follow_up(&work, &repository, beginning).await
    }

    /// The Seed that a revision would change, and how it would be run. Nothing is recorded.
    pub async fn preview_revision(
        &self,
        request: &ReviseRun,
        sender: &Sender,
    ) -> Result<(Seed, Preview)> {
        self.checked_text("revision", &request.said.text, LONGEST_REVISION)?;
        let id = self.reader.find_run(&request.id, sender)?;
        let work = self.work_to_follow(&id, request.project_dir.clone(), sender)?;
        let run = run_of(&work, self.options_after(&work, &request.choices));
        let preview = self.preview(&run).await?;
        Ok((run.seed, preview))
    }

    pub async fn rebase(&self, request: RebaseRun, sender: &Sender) -> Result<PendingJob> {
        let RebaseRun { id, onto, project_dir, choices } = request;
        let id = self.reader.find_run(&id, sender)?;
        let work = self.work_to_follow(&id, project_dir, sender)?;
        let repository = self.reader.repository(&work.start, &work.base)?;
        let target = match &onto {
            None => self.snapshot(&repository).await?.commit,
            Some(name) => repository.resolve(name).map_err(|_| {
                let hint = "Check the name. A remote's branch may need `git fetch` first.";
                Error::input(format!("git knows no commit `{name}`"), hint)
            })?,
        };
        let earlier = EarlierWork::new(&self.reader, &repository, &work)?;
        let mut carried = earlier.onto(FollowUpKind::Rebase, &target)?;
        if onto.is_some() {
            carried.follow_up.in_users_files = None;
        }

        // Two snapshots of the same files are two commits.
        let content =
            |base| -> Result<_> { Ok((repository.tree(base)?, repository.committed_part(base)?)) };
        let wanted = content(&carried.base)?;
        if content(&work.base.commit).is_ok_and(|old| old == wanted) && !choices.apply {
            let mut job = PendingJob::new(id);
            job.notes.push(format!("Nothing was moved: {} was judged on this very base", job.id));
            return Ok(job);
        }
        let has_this_base = |other: &SessionId| {
            let base = self.journal.recall(other, &keys::BASE)?;
            Ok(self.reader.follow_up(other)?.is_some_and(|one| one.kind == FollowUpKind::Rebase)
                && base.is_some_and(|base| {
                    repository.tree(&base.commit).ok() == Some(wanted.0.clone())
                }))
        };
        if let Some(unfinished) = self.unfinished_follow_up(&id, has_this_base)? {
            let again = ContinueJob { id: unfinished.to_string(), choices, ..<_>::default() };
            return self.continue_job(again, sender);
        }

        // A further generation would pay a worker, which only a conflict is to do here.
        let options = Options { generations: 1, ..self.options_after(&work, &choices) };
        let users_branch = repository.branch_named_by(onto.as_deref().unwrap_or("HEAD"));
        let beginning = FollowUpBeginning { carried, users_branch, options, said: None };
        self.begin_follow_up(&work, &repository, beginning).await
    }

    /// The Seed that `typed` names. If it names a run instead, that run and the Seed of its work.
    pub fn seed_to_amend(
        &self,
        typed: &Path,
        sender: &Sender,
    ) -> Result<(Seed, Option<SessionId>)> {
        let name = typed.to_string_lossy();
        let is_file = self.seeds().file_for(typed, sender).exists();
        let looks_like_run = name.contains(RUN_PREFIX) || JobKind::of(&name) == JobKind::Auto;
        if is_file || (!looks_like_run && self.reader.find_run(&name, sender).is_err()) {
            return Ok((self.seeds().load(&SeedSource::File(typed.into()), sender)?.seed, None));
        }
        let work = self.reader.finished_work(&self.reader.find_run(&name, sender)?)?;
        Ok((work.start.seed, Some(work.run)))
    }

    /// Whether the run is a revision that has asked its user something.
    pub fn awaits_answer(&self, run: &SessionId) -> Result<bool> {
        let stop = self.journal.latest::<Stop>(run)?;
        Ok(stop.is_some_and(|stop| stop.pause == Some(PauseReason::RevisionUnclear)))
    }

    /// The follow-up that the same request began before it was cut off or repeated.
    fn unfinished_follow_up(
        &self,
        run: &SessionId,
        is_same: impl Fn(&SessionId) -> Result<bool>,
    ) -> Result<Option<SessionId>> {
        let mut candidates = self.reader.descendants(run)?;
        candidates.retain(|other| self.reader.ancestry(other).is_ok_and(|runs| runs[1] == *run));
        // An answer is repeated to the revision itself.
        candidates.push(run.clone());
        for other in candidates {
            let is_over = matches!(self.reader.state(&other)?, State::Completed | State::Cancelled);
            if !is_over && is_same(&other)? {
                return Ok(Some(other));
            }
        }
        Ok(None)
    }

    fn work_to_follow(
        &self,
        id: &SessionId,
        project_dir: Option<PathBuf>,
        sender: &Sender,
    ) -> Result<FinishedWork> {
        if self.reader.is_running(id) {
            return Err(Error::input(
                format!("{id} is running"),
                "Wait for it to end, or cancel it.",
            ));
        }
        let same_folder = ContinueJob { project_dir, ..ContinueJob::unchanged(id) };
        drop(self.job_on_same_terms(same_folder, sender)?);
        let work = self.reader.finished_work(id)?;
        if work.start.seed.acceptance_criteria.is_empty() {
            let cause = format!("{id} has no Seed to go on with");
            return Err(Error::input(cause, "Change the branch yourself, and run `verify` again."));
        }
        Ok(work)
    }

    /// A follow-up is judged no less strictly than the earlier run, and by the same agents.
    fn options_after(&self, earlier: &FinishedWork, choices: &RunChoices) -> Options {
        let Options { checks_only, strict, overrides, .. } = earlier.start.options.clone();
        let defaults = self.settings.run_defaults.clone();
        choices.or_defaults(&Options { checks_only, strict, overrides, ..defaults })
    }

    async fn begin_follow_up(
        &self,
        earlier: &FinishedWork,
        repository: &Repository,
        FollowUpBeginning { carried, users_branch, options, said }: FollowUpBeginning,
    ) -> Result<PendingJob> {
        self.require_agents(&options)?;
        let mut job = PendingJob::new(new_session_id(RUN_PREFIX));
        job.notes.extend(self.reader.note_on_later_work(&earlier.run)?);

        let mut events = vec![NewEvent::step(&keys::FOLLOW_UP, carried.follow_up.clone())];
        events.extend(said.map(NewEvent::note));
        let accepted = earlier.history.accepted();
        let test_changes = unchanged_test_changes(&accepted, earlier, &carried, repository)?;
        if !accepted.criteria.is_empty() {
            let criteria = text::criteria(&accepted.criteria);
            job.notes.push(format!(
                "You accepted {criteria} of other files, so that does not carry over"
            ));
        }
        if !test_changes.is_empty() {
            events.push(NewEvent::note(Acceptance { test_changes, ..Acceptance::default() }));
        }

        let base = Base {
            commit: carried.base.clone(),
            withheld: vec![],
            users_branch,
            branch_prefix: self.settings.branch_prefix.clone(),
            ..earlier.base.clone()
        };
        let beginning = Beginning { base, head: carried.follow_up.start.clone(), events };
        let run = run_of(earlier, options);
        self.begin_on_branch(&job.id, run, repository, beginning, |refs| carried.hold(refs))
            .await?;
        Ok(job)
    }
}

struct FollowUpBeginning {
    carried: Carried,
    users_branch: Option<String>,
    options: Options,
    said: Option<RevisionText>,
}

/// A revision begins with the earlier Seed too, and changes that in its first step.
fn run_of(earlier: &FinishedWork, options: Options) -> RunRequest {
    let start = earlier.start.clone();
    RunRequest { seed: start.seed, seed_path: start.seed_path, folder: start.folder, options }
}

/// The changes to tests that a person has accepted, and that a rebase leaves exactly as they were.
/// Wherever a worker is called, it could change them further.
fn unchanged_test_changes(
    accepted: &Acceptance,
    earlier: &FinishedWork,
    Carried { base, follow_up }: &Carried,
    repository: &Repository,
) -> Result<Vec<String>> {
    let calls_worker = follow_up.kind != FollowUpKind::Rebase || follow_up.conflicting.is_some();
    if calls_worker || accepted.test_changes.is_empty() {
        return Ok(vec![]);
    }
    let before = repository.changes(&earlier.base.commit, &earlier.candidate.commit)?;
    let mut same = repository.changes(base, &follow_up.start)?;
    same.retain(|change| before.contains(change));
    let is_same = |path: &&String| {
        let from_root = format!("{}{path}", repository.prefix());
        same.iter().any(|change| change.path == **path || change.path == from_root)
    };
    Ok(accepted.test_changes.iter().filter(is_same).cloned().collect())
}
