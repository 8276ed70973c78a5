//! Starting a run, going on with a job, and having a verdict drawn again.

use std::path::PathBuf;

use ouroboros_core::candidate::Acceptance;
use ouroboros_core::event::{EvaluationRequest, Options};
use ouroboros_core::id::SessionId;
use ouroboros_core::limits::Limits;
use ouroboros_core::seed::Seed;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::names::{RUN_PREFIX, new_session_id, session_id_for};
use crate::workflow::run::RunRequest;
use crate::{
    Engine, Error, Face, JobKind, PendingJob, Preview, Result, RunChoices, SeedSource, Sender,
    State,
};

/// Build a Seed on a branch, and judge the result.
#[derive(Debug, Clone)]
pub struct StartRun {
    pub seed: SeedSource,
    /// Without it, the project is the folder that the Seed belongs to.
    pub project_dir: Option<PathBuf>,
    /// A name for the run's lineage. Asking again with the same name gives the same run.
    pub name: Option<String>,
    pub choices: RunChoices,
}

/// Go on with a job of any kind, from wherever it stands.
///
/// The Seed, the folder and most choices cannot change any more. They are here so that a request
/// which repeats them is told apart from one that asks for something else.
#[derive(Debug, Clone, Default)]
pub struct ContinueJob {
    pub id: String,
    pub seed: Option<SeedSource>,
    pub project_dir: Option<PathBuf>,
    pub choices: RunChoices,
}

/// Run every check of a run again, and ask every judge again.
///
/// The documentation of the fields is what MCP clients are shown.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct EvaluateRun {
    #[serde(rename = "session_id")]
    pub id: String,
    /// Have several seats vote
    #[serde(default, rename = "trigger_consensus")]
    pub consensus: bool,
    /// Reach the consensus by argument
    #[serde(skip)]
    pub deliberative: bool,
}

impl ContinueJob {
    /// Go on exactly as before.
    pub fn unchanged(id: &str) -> Self {
        Self { id: id.into(), ..Self::default() }
    }
}

impl Engine {
    pub async fn start_run(&self, request: StartRun, sender: &Sender) -> Result<PendingJob> {
        if let Some(name) = &request.name
            && let Some(id) = self.reader.run_with_name(name)?
        {
            let StartRun { seed, project_dir, choices, .. } = request;
            let again = ContinueJob { id: id.to_string(), seed: Some(seed), project_dir, choices };
            return self.continue_job(again, sender);
        }

        let run = self.resolve_run(&request, sender)?;
        if sender.face == Face::Mcp
            && request.name.is_none()
            && let Some(id) = self.running_twin(&run)?
        {
            return Ok(PendingJob::new(id));
        }
        if matches!(request.seed, SeedSource::Text(_)) {
            // Results name the Seed by its id, and nothing else would have a file for that id.
            self.seeds().store(&run.seed)?;
        }
        let id = match &request.name {
            Some(name) => session_id_for(RUN_PREFIX, name),
            None => new_session_id(RUN_PREFIX),
        };
        let notes = request.choices.notes_on(&run.options);
        self.begin_run(&id, run).await?;
        Ok(PendingJob { notes, ..PendingJob::new(id) })
    }

    /// The run that the same request has begun, if that is still running.
    fn running_twin(&self, run: &RunRequest) -> Result<Option<SessionId>> {
        let is_twin = |id: &SessionId| {
            self.reader.is_running(id)
                && self.reader.start_of(id).is_ok_and(|start| {
                    (&start.seed_hash, &start.folder, &start.options)
                        == (&run.seed.hash(), &run.folder, &run.options)
                })
        };
        Ok(self.reader.run_ids()?.into_iter().find(is_twin))
    }

    /// What [`Self::start_run`] would do, and with which Seed. Nothing is recorded.
    pub async fn preview_run(
        &self,
        request: &StartRun,
        sender: &Sender,
    ) -> Result<(Seed, Preview)> {
        let run = self.resolve_run(request, sender)?;
        let preview = self.preview(&run).await?;
        Ok((run.seed, preview))
    }

    pub fn continue_job(&self, request: ContinueJob, sender: &Sender) -> Result<PendingJob> {
        let mut job = self.job_on_same_terms(request, sender)?;
        if self.reader.state(&job.id)? == State::Completed {
            self.note_unused_changes(&mut job, "has already ended")?;
        }
        Ok(job)
    }

    pub fn evaluate_run(&self, request: &EvaluateRun, sender: &Sender) -> Result<PendingJob> {
        let id = self.reader.find_run(&request.id, sender)?;
        let mut job = PendingJob::new(id.clone());
        if !self.joins_running_job(&id, sender) {
            self.request_evaluation(&id, request)?;
            return Ok(job);
        }

        let history = self.reader.kept_history(&id)?;
        let will_vote = history.last::<EvaluationRequest>().is_some_and(|asked| asked.consensus);
        if request.consensus && !will_vote {
            job.notes.push(format!(
                "`trigger_consensus` had no effect: {id} is already running; \
                 call again once it has ended"
            ));
        }
        Ok(job)
    }

    /// Records a person's own word on a run. The job draws the verdict that follows from it.
    pub fn accept(&self, id: &str, acceptance: Acceptance) -> Result<PendingJob> {
        let id = self.reader.run_id(id)?;
        self.record_acceptance(&id, acceptance)?;
        Ok(PendingJob::new(id))
    }

    fn resolve_run(&self, request: &StartRun, sender: &Sender) -> Result<RunRequest> {
        let loaded = self.seeds().load(&request.seed, sender)?;
        let folder = self.seeds().project_of(&loaded, request.project_dir.as_deref(), sender)?;
        let options = Options {
            lineage: request.name.clone(),
            ..request.choices.or_defaults(&self.settings.run_defaults)
        };
        Ok(RunRequest { seed: loaded.seed, seed_path: loaded.path, folder, options })
    }

    /// Finds the job, and refuses whatever in the request differs from what it began with.
    pub(super) fn job_on_same_terms(
        &self,
        request: ContinueJob,
        sender: &Sender,
    ) -> Result<PendingJob> {
        let id = self.reader.find_job(&request.id, sender)?;
        let recorded = self.reader.job_options(&id)?;
        request.choices.require_same_as(&id, &recorded, sender.face)?;

        if let Some(source) = &request.seed {
            let hash = self.seeds().load(source, sender)?.seed.hash();
            if JobKind::of(&id) != JobKind::Run || self.reader.start_of(&id)?.seed_hash != hash {
                let name = recorded.lineage.as_deref().unwrap_or(&id);
                return Err(Error::input(
                    format!("`{name}` has another Seed"),
                    "Give no Seed to go on with it, or start anew under another name.",
                ));
            }
        }
        if let Some(named) = &request.project_dir
            && let Some(folder) = self.reader.job_folder(&id)?
            && sender.real_path(named)? != folder
        {
            return Err(Error::input(
                format!("{id} works in {}, not in {}", folder.display(), named.display()),
                "Name no folder to go on with it, or start anew in the other one.",
            ));
        }

        let notes = request.choices.notes_on(&recorded);
        let RunChoices { limits, mut overrides, .. } = request.choices;
        overrides.retain(|flag, value| recorded.overrides.get(flag) != Some(value));
        let mut job = PendingJob { id, limits, overrides, notes };
        if self.reader.is_running(&job.id) {
            self.note_unused_changes(&mut job, "is already running")?;
        }
        Ok(job)
    }

    /// Limits and agents are read when a process takes a job up. Where none will, for the reason
    /// `why`, any new ones are taken out of `job` and named in its notes.
    pub(super) fn note_unused_changes(&self, job: &mut PendingJob, why: &str) -> Result<()> {
        let id = &job.id;
        let asked = std::mem::take(&mut job.limits);
        if asked != Limits::default() {
            let current = self.journal.history(id)?.limits();
            if current.is_none_or(|current| asked.or(current) != current) {
                job.notes.push(format!("The new limits had no effect: {id} {why}"));
            }
        }
        if !std::mem::take(&mut job.overrides).is_empty() {
            job.notes.push(format!("The new choice of agent or model had no effect: {id} {why}"));
        }
        Ok(())
    }
}
