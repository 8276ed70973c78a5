//! The workflows. Each is a plain async function whose outside effects are journalled steps.

mod accept;
mod apply;
mod cleanup;
mod control;
mod error;
mod evaluate;
mod folder;
mod interview;
mod meter;
mod model;
mod prompts;
mod qa;
mod receipt;
mod run;
mod session;
mod settings;
mod status;
mod trace;
mod verify;

use std::os::unix::fs::DirBuilderExt;
use std::sync::{Arc, OnceLock};

use ouroboros_core::verdict::Confinement;
use ouroboros_journal::Journal;
use ouroboros_workspace::Sandbox;

pub use self::cleanup::{Sweep, Swept};
pub use self::control::Replay;
pub use self::error::{Error, Result};
pub use self::interview::{Interview, InterviewSummary};
pub use self::qa::Submission;
pub use self::receipt::{Receipt, Recheck};
pub use self::run::{Order, Preview};
pub use self::settings::{Cast, Part, Settings};
pub use self::status::{AttemptLine, CriterionLine, NewTest, Report, Spend, StageLine, State};

/// What a workflow is doing, for whoever is watching.
#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    Phase(&'a str),
    Step(&'a str),
    /// An agent's latest action.
    Activity(&'a str),
}

pub type Watcher = Arc<dyn Fn(Progress<'_>) + Send + Sync>;

pub struct Engine {
    settings: Settings,
    journal: Journal,
    sandbox: OnceLock<Sandbox>,
    watcher: Watcher,
}

impl Engine {
    pub fn open(mut settings: Settings, watcher: Watcher) -> Result<Self> {
        // It holds requests, Seeds and hidden checks.
        let created =
            std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&settings.state);
        settings.state = created.and_then(|()| settings.state.canonicalize()).map_err(|error| {
            let cause =
                format!("the state folder {} cannot be used: {error}", settings.state.display());
            Error::input(cause, "Set OUROBOROS_HOME to a folder that you can write to.")
        })?;
        let journal = Journal::open(&settings.state.join("journal.db"))?;
        Ok(Self { settings, journal, sandbox: OnceLock::new(), watcher })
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

    fn sandbox(&self) -> &Sandbox {
        self.sandbox.get_or_init(|| Sandbox::probe(&self.settings.mechanisms))
    }

    fn phase(&self, name: &str) {
        (self.watcher)(Progress::Phase(name));
    }

    fn say(&self, step: impl AsRef<str>) {
        (self.watcher)(Progress::Step(step.as_ref()));
    }
}
