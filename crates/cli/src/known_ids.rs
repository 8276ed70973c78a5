//! A project's ids: those that a shell offers, and the one that `last` stands for.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use ouroboros_core::document::Problem;
use ouroboros_core::seed::Seed;
use ouroboros_engine::{Engine, ProjectSessions, Sender, SessionKind};

use crate::args::Overrides;
use crate::config::{Config, environment};

pub(crate) const LAST: &str = "last";

/// What an argument takes the id of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum IdKind {
    Run,
    /// A run or an `auto`.
    Job,
    Auto,
    Interview,
    /// One that will only be shown.
    SeedToRead,
    Seed,
    RunOrSeed,
}

impl IdKind {
    pub(crate) fn help(self) -> &'static str {
        match self {
            Self::Run => "A run's id or its start, or `last` for this project's latest",
            Self::Job => "The id of a run or an `auto`, or `last` for this project's latest",
            Self::Auto => "The id of an `auto`, or `last` for this project's latest",
            Self::Interview => "An interview's id, or `last` for this project's latest",
            Self::SeedToRead | Self::Seed | Self::RunOrSeed => {
                "A Seed's file or id, or `last` for this project's latest Seed"
            }
        }
    }

    pub(crate) fn may_be_file(self) -> bool {
        matches!(self, Self::SeedToRead | Self::Seed | Self::RunOrSeed)
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Run | Self::Job | Self::RunOrSeed => "run",
            Self::Auto => "`auto`",
            Self::Interview => "interview",
            Self::SeedToRead | Self::Seed => "stored Seed",
        }
    }

    fn includes(self, session: SessionKind) -> bool {
        match session {
            SessionKind::Run => matches!(self, Self::Run | Self::Job | Self::RunOrSeed),
            SessionKind::Auto => matches!(self, Self::Auto | Self::Job),
            SessionKind::Interview => self == Self::Interview,
        }
    }
}

pub(crate) struct KnownIds {
    engine: Engine,
    project: ProjectSessions,
}

impl KnownIds {
    pub(crate) fn here() -> Result<Self> {
        Self::of_project(Path::new("."))
    }

    pub(crate) fn of_project(folder: &Path) -> Result<Self> {
        let settings = Config::load(environment(), &Overrides::new())?.settings()?;
        let engine = Engine::open(settings, Arc::new(|_| {}))?;
        let project = engine.reader().project_sessions(folder)?;
        Ok(Self { engine, project })
    }

    /// Each id with its goal, newest first.
    pub(crate) fn list(&self, kind: IdKind) -> Result<Vec<(String, String)>> {
        let sessions = self.project.all.iter().filter(|session| kind.includes(session.kind));
        let mut ids: Vec<_> = sessions.map(|one| (one.id.to_string(), one.goal.clone())).collect();
        if kind.may_be_file() {
            ids.extend(self.seeds()?.into_iter().map(|seed| (seed.id(), seed.goal)));
        }
        Ok(ids)
    }

    pub(crate) fn last(&self, kind: IdKind) -> Result<String> {
        // A file or a lineage of that name was there before the word had a meaning.
        let is_file = kind.may_be_file() && Path::new(LAST).is_file();
        let is_lineage = kind.includes(SessionKind::Run)
            && self.engine.reader().find_job(LAST, &Sender::terminal()).is_ok();
        if is_file || is_lineage {
            return Ok(LAST.into());
        }

        let folder = self.project.folder.display();
        let latest = match kind {
            IdKind::Job => self.engine.reader().latest_job(&self.project)?.map(|id| id.to_string()),
            _ => self.list(kind)?.into_iter().next().map(|(id, _)| id),
        };
        let Some(id) = latest else {
            let cause = format!("there is no `last`: {folder} has no {} yet", kind.noun());
            let hint = "Go to the project's folder, or give the id. `ouroboros status` shows what \
                        has been begun here, and `ouroboros status executions` all runs.";
            bail!(Problem::new(cause, hint));
        };

        // Running another project's Seed here would spend money on the wrong thing.
        let is_unplaced = |seed: &Seed| seed.id() == id && self.project.owns(seed).is_none();
        let is_acted_on = matches!(kind, IdKind::Seed | IdKind::RunOrSeed);
        if is_acted_on && self.seeds()?.iter().any(is_unplaced) {
            let cause = format!("the newest Seed is {id}, and it may not be meant for {folder}");
            bail!(Problem::new(cause, "Give a Seed's id. `ouroboros seed list` shows them."));
        }
        Ok(id)
    }

    /// The stored Seeds that are not known to be another project's, newest first.
    fn seeds(&self) -> Result<Vec<Seed>> {
        let loaded = self.engine.seeds().list()?.into_iter().filter_map(|(_, seed)| seed.ok());
        Ok(loaded.filter(|seed| self.project.owns(seed) != Some(false)).collect())
    }
}
