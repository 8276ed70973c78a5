//! Handing a finished run's work over: into the user's files, as a commit, or as a pull request.
//!
//! None of it changes the run. Each can be asked for again after a kill, and then does what is left.

pub(crate) mod apply;
mod commit;
mod contents;
mod kept_checks;
pub(crate) mod message;
pub(crate) mod pull_request;
mod recheck;

use ouroboros_core::id::SessionId;
use ouroboros_workspace::Repository;

use crate::durable::session::Session;
use crate::query::finished::FinishedWork;
use crate::workflow::context::RunRefs;
use crate::{Engine, Error, Result};

/// A finished run that this process has, with its repository.
struct Handover<'a> {
    /// Of the generation that the run keeps.
    session: Session<'a>,
    repository: Repository,
    work: FinishedWork,
}

impl<'a> Handover<'a> {
    fn open(engine: &'a Engine, run: &SessionId) -> Result<Self> {
        let session = engine.session(run)?.kept_generation()?;
        let work = engine.reader.finished_work(run)?;
        let repository = engine.reader.repository(&work.start, &work.base)?;
        Ok(Self { session, repository, work })
    }

    fn refs(&self) -> RunRefs<'_> {
        RunRefs { repository: &self.repository, run: &self.work.run, base: &self.work.base }
    }

    /// Refuses, before anything is spent, where git would make no commit.
    async fn require_commits_possible(&self) -> Result<()> {
        if self.work.base.history.is_some() {
            let FinishedWork { run, start, .. } = &self.work;
            return Err(Error::input(
                format!("{} had no git repository when {run} began", start.folder.display()),
                format!("Use `ouroboros apply {run}`, and commit the files yourself."),
            ));
        }
        Ok(self.repository.require_identity().await?)
    }
}
