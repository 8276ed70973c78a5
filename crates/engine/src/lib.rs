//! The workflows. Each is a plain async function whose outside effects are journalled steps.

mod durable;
mod error;
mod external;
mod folder;
mod jobs;
mod names;
mod prompts;
mod query;
mod request;
mod settings;
mod workflow;

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use ouroboros_core::confinement::Confinement;
use ouroboros_journal::Journal;
pub use ouroboros_journal::Record;
use ouroboros_workspace::{Finished, Mechanism, ProcessSpec, Sandbox, SandboxPolicy};

pub use self::error::{Error, Result};
pub use self::external::publish::{Posted, Published};
pub use self::external::specs::import_spec;
pub use self::jobs::activity::Worker;
pub use self::jobs::cleanup::{Cleaned, CleanedRun, CleanupOptions};
pub use self::jobs::job::{DEFAULT_CANCEL_REASON, JobKind, JobReport, PendingJob};
pub use self::jobs::short_job::{MeasuredDrift, RecordedReview, ShortJobOutput, ShortJobReport};
pub use self::prompts::Profile;
use self::prompts::Prompts;
pub use self::query::auto::{AutoPhase, AutoReport};
pub use self::query::inspect::{
    CheckDetail, CheckRun, CheckVisibility, CriterionDetail, DisputeDetail, Inspection, Lane,
    Patch, Stretch, Summary,
};
pub use self::query::interview::{Account, Chapter, Origin, Standing};
pub use self::query::lineage::{GenerationLine, LineageReport};
pub use self::query::listing::ProjectReport;
pub use self::query::report::{
    AttemptLine, CriterionLine, NewTest, ObjectionLine, Report, Spend, StageLine, State, UnitLine,
};
pub use self::request::auto::{AutoChoices, ContinueAuto, StartAuto};
pub use self::request::choices::RunChoices;
pub use self::request::interview::{
    AfterAnswers, CloseInterview, InterviewAnswers, InterviewDocument,
};
pub use self::request::lineage::{EvolveLineage, LineageTarget, RewindLineage};
pub use self::request::review::MeasureDrift;
pub use self::request::run::{ContinueJob, EvaluateRun, StartRun};
pub use self::request::seed::{LoadedSeed, SeedFromParts, SeedParts, SeedSource};
pub use self::request::sender::{Face, Sender};
pub use self::settings::{RewindHook, Role, RoleAgents, Settings};
pub use self::workflow::apply::ApplyReport;
pub use self::workflow::evolve::steer::{GenerationsAsked, Pace};
pub use self::workflow::interview::{
    Interview, InterviewReply, InterviewRequest, InterviewSummary, WrittenProduct,
};
pub use self::workflow::receipt::{Receipt, Recheck};
pub use self::workflow::resume::Replay;
pub use self::workflow::run::{Preview, RunRequest};
pub use self::workflow::seeds::{Amendment, review_in};
pub use self::workflow::task::{
    Executor, OnActivity, Pool, PoolWorker, Returned, TASK_VERSION, Task,
};
pub use self::workflow::unstuck::{Advice, PersonaAdvice, StuckProblem};

/// What a workflow is doing, for whoever is watching.
#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    Phase(&'a str),
    Step(&'a str),
    /// The latest action of a unit's worker. It is empty when the worker has only begun.
    Activity(usize, &'a str),
    /// That worker's attempt has ended.
    Rested(usize),
}

pub type Watcher = Arc<dyn Fn(Progress<'_>) + Send + Sync>;

pub struct Engine {
    settings: Settings,
    journal: Journal,
    prompts: Prompts,
    sandbox: OnceLock<Sandbox>,
    watcher: Watcher,
    /// The files through which other processes see what this one is doing.
    listeners: Mutex<Vec<std::fs::File>>,
}

impl Engine {
    pub fn open(mut settings: Settings, watcher: Watcher) -> Result<Self> {
        // It holds requests, Seeds and hidden checks.
        let created = ouroboros_workspace::platform::private_folder(&settings.state);
        settings.state = created.and_then(|()| settings.state.canonicalize()).map_err(|error| {
            let cause =
                format!("the state folder {} cannot be used: {error}", settings.state.display());
            Error::input(cause, "Set OUROBOROS_HOME to a folder that you can write to.")
        })?;
        let journal = Journal::open(&settings.state.join("journal.db"))?;
        let prompts = Prompts::new(settings.agents_folder.clone());
        Ok(Self {
            settings,
            journal,
            prompts,
            sandbox: OnceLock::new(),
            watcher,
            listeners: Mutex::default(),
        })
    }

    pub fn confinement(&self) -> Confinement {
        ouroboros_checks::confinement(self.sandbox(), &self.settings.allowances)
    }

    /// The name of whoever plays this part.
    pub fn player(&self, part: Role) -> Option<String> {
        self.settings.agents.agent(part).ok().map(ouroboros_agents::Agent::name)
    }

    /// Whether the chat's own agent plays this part.
    pub fn is_chat(&self, part: Role) -> bool {
        self.settings.agents.agent(part).is_ok_and(ouroboros_agents::Agent::is_chat)
    }

    fn sandbox(&self) -> &Sandbox {
        let Settings { mechanisms, own_program, .. } = &self.settings;
        self.sandbox.get_or_init(|| Sandbox::probe(mechanisms).with_reaper(own_program))
    }

    /// A user who has named a sandbox is never given less.
    pub fn require_named_sandbox(&self) -> Result<()> {
        match self.settings.mechanisms[..] {
            [named] if named != self.sandbox().mechanism() => {
                let name = named.name();
                let install =
                    if named == Mechanism::Bubblewrap { "Install it, or use" } else { "Use" };
                Err(Error::input(
                    format!("`checks.sandbox` is {name}, which is missing here or does not work"),
                    format!(
                        "{install} the best that does: `ouroboros config set checks.sandbox auto`."
                    ),
                ))
            }
            _ => Ok(()),
        }
    }

    /// Runs a program of the user's own, such as `gh`: unconfined, and with their variables.
    async fn run_own(
        &self,
        argv: Vec<String>,
        stdin: String,
        folder: &Path,
        timeout: Duration,
    ) -> std::io::Result<Finished> {
        let job =
            ProcessSpec { argv, env: self.settings.env.clone(), stdin, timeout, silence: None };
        let policy =
            SandboxPolicy { cwd: Some(folder.into()), network: true, ..SandboxPolicy::default() };
        Sandbox::probe(&[]).run(&job, &policy, &mut |_| {}).await
    }

    fn phase(&self, name: &str) {
        self.tell(Progress::Phase(name));
    }

    fn say(&self, step: impl AsRef<str>) {
        self.tell(Progress::Step(step.as_ref()));
    }
}
