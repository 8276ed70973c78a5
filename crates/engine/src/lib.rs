//! The workflows. Each is a plain async function whose outside effects are journalled steps.

mod accept;
mod activity;
mod apply;
mod auto;
mod cleanup;
mod control;
mod errand;
mod error;
mod evaluate;
mod evolve;
mod folder;
mod github;
mod inspect;
mod interview;
mod job;
mod listing;
mod meter;
mod model;
mod original;
mod probe;
mod prompts;
mod publish;
mod qa;
mod receipt;
mod registry;
mod run;
mod seeds;
mod session;
mod settings;
mod specs;
mod status;
mod task;
mod trace;
mod unstuck;
mod verify;

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use ouroboros_core::verdict::Confinement;
use ouroboros_journal::Journal;
pub use ouroboros_journal::Record;
use ouroboros_workspace::{Finished, Job, Mechanism, Policy, Sandbox};

pub use self::activity::Worker;
pub use self::apply::ApplyReport;
pub use self::auto::AutoReport;
pub use self::cleanup::{Cleaned, Sweep, Swept};
pub use self::control::Replay;
pub use self::errand::ErrandReport;
pub use self::error::{Error, Result};
pub use self::evolve::{GenerationLine, LineageReport};
pub use self::inspect::{
    CheckDetail, Checks, CriterionDetail, DisputeDetail, Inspection, Lane, Patch, Sighting,
    Stretch, Summary,
};
pub use self::interview::{
    Account, Brief, Chapter, Interview, InterviewSummary, Origin, Reply, Standing, WrittenProduct,
};
pub use self::job::JobKind;
pub use self::listing::ProjectReport;
pub use self::prompts::Profile;
use self::prompts::Prompts;
pub use self::publish::{Posted, Published};
pub use self::receipt::{Receipt, Recheck};
pub use self::run::{Order, Preview};
pub use self::seeds::{Amendment, review_in};
pub use self::settings::{Cast, Part, Settings};
pub use self::specs::import_spec;
pub use self::status::{
    AttemptLine, CriterionLine, NewTest, Report, Spend, StageLine, State, UnitLine,
};
pub use self::task::{Bay, Executor, OnActivity, Pool, Returned, TASK_VERSION, Task};
pub use self::unstuck::{Advice, Impasse, Outlook};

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
        let sandbox = self.sandbox();
        let those = |wanted: bool| {
            let protections = sandbox.protections().into_iter().map(|(name, given)| {
                (name, given && !(name.contains("network") && self.settings.allowances.network))
            });
            protections.filter(|(_, given)| *given == wanted).map(|(name, _)| name.into()).collect()
        };
        Confinement {
            mechanism: sandbox.mechanism().name().into(),
            enforced: those(true),
            not_enforced: those(false),
        }
    }

    /// The name of whoever plays this part.
    pub fn player(&self, part: Part) -> Option<String> {
        self.settings.cast.agent(part).ok().map(ouroboros_agents::Agent::name)
    }

    /// Whether the chat's own agent plays this part.
    pub fn is_chat(&self, part: Part) -> bool {
        self.settings.cast.agent(part).is_ok_and(ouroboros_agents::Agent::is_chat)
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
        let job = Job { argv, env: self.settings.env.clone(), stdin, timeout, silence: None };
        let policy = Policy { cwd: Some(folder.into()), network: true, ..Policy::default() };
        Sandbox::probe(&[]).run(&job, &policy, &mut |_| {}).await
    }

    fn phase(&self, name: &str) {
        self.tell(Progress::Phase(name));
    }

    fn say(&self, step: impl AsRef<str>) {
        self.tell(Progress::Step(step.as_ref()));
    }
}
