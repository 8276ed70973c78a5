//! Starting an `auto`, and going on with one.

use std::path::{Path, PathBuf};

use ouroboros_core::event::{AutoBounds, Graded};

use crate::{
    ContinueJob, Engine, Error, Face, InterviewReply, PendingJob, Result, RunChoices, Sender, State,
};

/// Go from one sentence to a verdict, unattended.
#[derive(Debug, Clone)]
pub struct StartAuto {
    /// With an issue it may be empty, and otherwise adds to what the issue says.
    pub goal: String,
    /// A GitHub issue to start from: `12`, `owner/name#12`, or its address.
    pub issue: Option<String>,
    /// Without it, the project is the sender's own folder.
    pub project_dir: Option<PathBuf>,
    pub auto: AutoChoices,
    pub run: RunChoices,
}

/// Go on with an `auto`: answer what it waits on, or build the Seed that it has stopped at.
#[derive(Debug, Clone, Default)]
pub struct ContinueAuto {
    pub job: ContinueJob,
    /// One for each question that it waits on, in order.
    pub replies: Vec<InterviewReply>,
    pub auto: AutoChoices,
}

/// What the user has said about an `auto`. Whatever is left out stays as it was.
#[derive(Debug, Clone, Default)]
pub struct AutoChoices {
    /// The most rounds of questions.
    pub rounds: Option<usize>,
    /// The most times that the Seed is written again.
    pub repairs: Option<usize>,
    /// Whether to stop at the graded Seed.
    pub skip_run: Option<bool>,
    /// A program that answers for the user, and how many seconds it has for each answer.
    pub requester: Option<(Vec<String>, u64)>,
    /// Whether to end by opening a pull request.
    pub pull_request: bool,
}

impl AutoChoices {
    fn applied_to(&self, earlier: &AutoBounds) -> AutoBounds {
        AutoBounds {
            rounds: self.rounds.unwrap_or(earlier.rounds),
            repairs: self.repairs.unwrap_or(earlier.repairs),
            skip_run: earlier.skip_run || self.skip_run == Some(true),
            requester: self.requester.clone().or_else(|| earlier.requester.clone()),
            pull_request: earlier.pull_request || self.pull_request,
        }
    }
}

impl Engine {
    pub async fn start_auto(&self, request: StartAuto, sender: &Sender) -> Result<PendingJob> {
        let named = request.project_dir.as_deref().unwrap_or(Path::new("."));
        let folder = sender.current_dir.join(named);
        sender.require_reach(&folder)?;
        let folder = self.folders.project(&folder)?;

        let (mut goal, mut issue) = (request.goal, None);
        if let Some(named) = &request.issue {
            let found = self.github(&folder).issue(named).await?;
            (goal, issue) = (format!("{}\n\n{goal}", found.text.trim()), found.reference);
        }

        if sender.face == Face::Mcp
            && let Some(id) = self.reader.running_auto(&goal, &folder)?
        {
            let job =
                ContinueJob { id: id.to_string(), choices: request.run, ..ContinueJob::default() };
            let again = ContinueAuto { job, replies: Vec::new(), auto: request.auto };
            return self.continue_auto(again, sender);
        }

        let bounds = request.auto.applied_to(&AutoBounds::default());
        let options = request.run.or_defaults(&self.settings.run_defaults);
        let id = self.record_auto(&goal, issue.as_deref(), folder, bounds, options).await?;
        Ok(PendingJob::new(id))
    }

    /// An `auto` that was told to skip the run keeps to that until it has stopped at its Seed.
    /// Only a request that comes after that goes on to the run.
    ///
    /// For example, `auto GOAL --skip-run` pauses at a question. `auto --resume ID --answer …`
    /// then ends at the Seed, which the user has not seen yet. One more `auto --resume ID` runs it.
    pub fn continue_auto(&self, request: ContinueAuto, sender: &Sender) -> Result<PendingJob> {
        let ContinueAuto { job, replies, auto } = request;
        let id = self.reader.auto_id(&job.id)?;
        let mut job = self.job_on_same_terms(ContinueJob { id: id.to_string(), ..job }, sender)?;
        let recorded = self.reader.auto_request(&id)?;
        let mut bounds = auto.applied_to(&recorded.bounds);

        let skip_run = sender.face.spell("--skip-run", "skip_run");
        if auto.skip_run == Some(true) && self.reader.is_recorded_run(&recorded.run_id)? {
            return Err(Error::input(
                format!("{id} has begun its run, so {skip_run} cannot apply"),
                "Leave it out to go on with the run, or cancel that.",
            ));
        }
        if self.joins_running_job(&id, sender) {
            if !replies.is_empty() || bounds != recorded.bounds {
                job.notes.push(format!(
                    "The answers and bounds of this call had no effect: {id} is already running"
                ));
            }
            return Ok(job);
        }

        let has_ended = self.reader.auto_report(&id)?.state == State::Completed;
        if has_ended && recorded.bounds.skip_run {
            bounds.skip_run = auto.skip_run == Some(true);
        } else if has_ended {
            self.note_unused_changes(&mut job, "has already ended")?;
        } else if bounds.skip_run && auto.skip_run == Some(false) {
            job.notes.push(format!(
                "`skip_run: false` had no effect: {id} stops at its Seed first; \
                 resume it once more to build that"
            ));
        }

        if self.journal.history(&id)?.last::<Graded>().is_some() {
            if !replies.is_empty() {
                return Err(Error::input(
                    format!("{id} has its Seed already"),
                    "Change it with `ouroboros seed amend`.",
                ));
            }
            if bounds.rounds != recorded.bounds.rounds || bounds.repairs != recorded.bounds.repairs
            {
                job.notes.push(format!("The number of rounds had no effect: {id} has its Seed"));
            }
        }
        self.update_auto(&id, bounds, replies)?;
        Ok(job)
    }
}
