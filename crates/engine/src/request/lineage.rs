//! Asking a lineage for more generations, and going back to an earlier one.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::names::RUN_PREFIX;
use crate::workflow::evolve::steer::GenerationsAsked;
use crate::{
    ContinueJob, Engine, Error, LineageReport, PendingJob, Result, RunChoices, SeedSource, Sender,
    StartRun,
};

/// `evolve` and `ralph`.
#[derive(Debug, Clone)]
pub struct EvolveLineage {
    pub target: LineageTarget,
    /// The lineage's name. With a Seed, a lineage of that name is begun unless there is one.
    pub name: Option<String>,
    pub project_dir: Option<PathBuf>,
    pub generations: GenerationsAsked,
    pub choices: RunChoices,
}

/// What is to evolve.
#[derive(Debug, Clone)]
pub enum LineageTarget {
    Seed(SeedSource),
    /// A lineage's name, or the start of a run's id.
    Existing(String),
}

/// Make an earlier generation the one that the next descends from. The later ones are kept.
///
/// The documentation of the fields is what MCP clients are shown.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct RewindLineage {
    /// A run's id, or a name
    pub lineage_id: String,
    pub to_generation: usize,
}

impl Engine {
    pub async fn evolve(&self, request: EvolveLineage, sender: &Sender) -> Result<PendingJob> {
        let asked = request.generations;
        if asked.count == Some(0) {
            let name = sender.face.spell("--max-generations", "max_generations");
            return Err(Error::input(format!("{name} is 0"), "Allow from 1 to 30."));
        }

        let mut job = self.find_or_begin_lineage(request, sender).await?;
        if !self.joins_running_job(&job.id, sender) {
            self.set_evolution_target(&job.id, asked)?;
        } else if !self.is_working_toward(&job.id, asked)? {
            job.notes.push(format!(
                "The request for generations had no effect: {} is already running; \
                 call again once it has ended",
                job.id
            ));
        }
        Ok(job)
    }

    /// Rewinds, and then calls the hook in the settings, so that plugins learn of it from any face.
    pub fn rewind(&self, request: &RewindLineage, sender: &Sender) -> Result<LineageReport> {
        let id = self.reader.find_lineage(&request.lineage_id, sender)?;
        self.move_lineage_head(&id, request.to_generation)?;
        (self.settings.on_rewind)(&self.reader.start_of(&id)?.folder);
        self.reader.lineage_report(&id)
    }

    async fn find_or_begin_lineage(
        &self,
        request: EvolveLineage,
        sender: &Sender,
    ) -> Result<PendingJob> {
        let EvolveLineage { target, name, project_dir, choices, .. } = request;
        let named_run = match &name {
            Some(name) if name.starts_with(RUN_PREFIX) && self.reader.run_id(name).is_ok() => {
                Some(self.reader.run_id(name)?)
            }
            Some(name) => self.reader.run_with_name(name)?,
            None => None,
        };

        let (id, seed) = match (target, named_run) {
            (LineageTarget::Seed(seed), None) => {
                // The generations that were asked for take the place of a plain run's repairs.
                let choices = RunChoices { auto_evolve: Some(false), ..choices };
                return self.start_run(StartRun { seed, project_dir, name, choices }, sender).await;
            }
            (LineageTarget::Seed(seed), Some(id)) => (id, Some(seed)),
            (LineageTarget::Existing(typed), named_run) => {
                let id = self.reader.lineage_id(&typed)?;
                if name.is_some() && named_run.as_ref() != Some(&id) {
                    return Err(Error::input(
                        format!("`{typed}` exists already, and a lineage cannot be renamed"),
                        "Leave out `--lineage`, or give a Seed to start a new one.",
                    ));
                }
                (id, None)
            }
        };
        self.job_on_same_terms(
            ContinueJob { id: id.to_string(), seed, project_dir, choices },
            sender,
        )
    }
}
