//! Taking a run to its end, stopping it, and going over it again without effects.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;

use ouroboros_core::event::{Evaluated, ProcessAttached, Stop, StopKind};
use ouroboros_core::limits::Limits;
use ouroboros_core::verdict::Verdict;
use serde::Serialize;

use crate::durable::keys;
use crate::durable::meter::{Meter, require_measurable_by};
use crate::durable::session::Session;
use crate::workflow::evolve::run_lineage;
use crate::workflow::run::run_generation;
use crate::workflow::task::AttemptRecord;
use crate::{Engine, Error, Report, Result, State};

const POLL: Duration = Duration::from_millis(100);
/// Workers are stopped at the time limit itself. This lets their files be saved before all else is.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, Serialize)]
pub struct Replay {
    pub session_id: String,
    pub steps: usize,
    pub verdict: Option<Verdict>,
    pub divergence: Option<String>,
}

impl Engine {
    /// Takes a run from wherever it stands to its verdict. Limits that are set replace the run's own.
    pub(crate) async fn resume(&self, id: &str, limits: Limits) -> Result<Report> {
        self.finish(self.session(&self.run_id(id)?)?, limits).await
    }

    pub(crate) async fn finish(&self, mut session: Session<'_>, limits: Limits) -> Result<Report> {
        let history = session.history()?;
        let options = session.require(&keys::START)?.options;
        let limits = limits
            .or(history.last::<ProcessAttached>().map_or(options.limits, |stint| stint.limits));
        if State::of(&history) != State::Completed {
            self.require_named_sandbox()?;
            self.require_measurable_limits(&limits, options.checks_only)?;
            let (mut spent, time) = options.spent_before.unwrap_or_default();
            let history = self.journal.family(&session.id)?;
            spent += history.usage();
            session.meter =
                Meter::new(&session.id, spent, time + history.active_time(), limits).into();
            drop(history);
            session.note(ProcessAttached { limits })?;
            let work = async {
                // Nothing is spent while a pool cannot take the work.
                for (_, health) in self.pool_health().await? {
                    health.map_err(Error::Paused)?;
                }
                run_lineage(&session).await
            };
            self.run_supervised(&session, work).await?;
            // Any that are left are of a generation that was given up.
            let attempts = AttemptRecord::all_in(&self.work_folder(&session.id));
            attempts.iter().try_for_each(AttemptRecord::discard)?;
        }
        let applied = session.apply_if_asked().await;
        let id = session.id.clone();
        drop(session);
        self.export(&id).await?;
        Ok(Report {
            apply_error: applied.err().map(|error| error.to_string()),
            ..self.report(&id)?
        })
    }

    pub(crate) fn require_measurable_limits(
        &self,
        limits: &Limits,
        checks_only: bool,
    ) -> Result<()> {
        let agents = &self.settings.agents;
        let local =
            self.local_roles(checks_only)?.into_iter().filter_map(|role| agents.agent(role).ok());
        let seats = agents.seats.iter().filter(|_| !checks_only);
        local.chain(seats).try_for_each(|agent| require_measurable_by(agent, limits))
    }

    /// Does `work` where it can be watched and cancelled, and records how it ended.
    pub(crate) async fn run_supervised<T>(
        &self,
        session: &Session<'_>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let _ = [self.cancellation(&session.id), self.hold(&session.id)].map(fs_err::remove_file);
        self.broadcast(&session.id);
        let ended = tokio::select! {
            biased;
            ended = Box::pin(work) => ended,
            stop = self.watch(session) => Err(stop),
        };
        let is_stopped =
            matches!(ended, Err(Error::Cancelled(_))) || session.meter.time_left().is_zero();
        if is_stopped && let Ok(Some(pool)) = self.pool() {
            pool.executor.abandon().await;
        }
        let result = session.conclude(ended)?;
        session.note(Stop { cause: String::new(), kind: StopKind::Completed })?;
        Ok(result)
    }

    /// Ends only when the run must stop, whatever it is doing.
    async fn watch(&self, session: &Session<'_>) -> Error {
        loop {
            tokio::time::sleep(POLL).await;
            session.meter.is_held.store(self.is_pausing(&session.id), Ordering::Relaxed);
            if let Ok(reason) = fs_err::read_to_string(self.cancellation(&session.id)) {
                return Error::Cancelled(reason);
            } else if session.meter.overrun() >= GRACE
                && let Err(pause) = session.meter.afford_time()
            {
                return pause;
            }
        }
    }

    /// A file, not a signal: the process that has the run may have others too.
    fn cancellation(&self, id: &str) -> PathBuf {
        self.lock_path(id).with_extension("cancel")
    }

    fn hold(&self, id: &str) -> PathBuf {
        self.lock_path(id).with_extension("pause")
    }

    /// Lets the calls in flight end, so that none is wasted, and pauses the run before the next.
    pub fn pause(&self, id: &str) -> Result<()> {
        let id = self.run_id(id)?;
        if !self.is_running(&id) {
            return Err(Error::input(format!("{id} is not running"), "There is nothing to pause."));
        }
        Ok(fs_err::write(self.hold(&id), "")?)
    }

    pub fn is_pausing(&self, id: &str) -> bool {
        self.hold(id).exists() && self.is_running(id)
    }

    /// Stops a run, wherever it is running, and returns once its processes have ended.
    pub async fn cancel(&self, id: &str, reason: &str) -> Result<()> {
        let id = self.job_id(id)?;
        for _ in 0..300 {
            if !self.is_running(&id) {
                break;
            }
            let request = self.lock_path(&id).with_extension("request");
            fs_err::write(&request, reason)?;
            fs_err::rename(request, self.cancellation(&id))?;
            tokio::time::sleep(POLL).await;
        }
        let session = self.session(&id)?;
        if !matches!(State::of(&session.history()?), State::Completed | State::Cancelled) {
            session.note(Stop {
                cause: Error::Cancelled(reason.into()).to_string(),
                kind: StopKind::Cancelled,
            })?;
        }
        Ok(())
    }

    /// Waits until no process has the run, or until `patience` is over.
    pub async fn wait(&self, id: &str, patience: Option<Duration>) -> Result<()> {
        let (id, began) = (self.job_id(id)?, std::time::Instant::now());
        while self.is_running(&id) && patience.is_none_or(|patience| began.elapsed() < patience) {
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }

    /// Draws every conclusion of a finished run again, from its recorded steps alone.
    pub async fn replay(&self, id: &str) -> Result<Replay> {
        let mut session = self.session(&self.run_id(id)?)?;
        let history = session.history()?;
        let lineage = self.lineage(&session.id)?;
        let executed = lineage.generations.iter().filter(|g| g.verdict.is_some()).map(|g| g.number);
        let kept = lineage.best().map_or(1, |best| best.number);
        if State::of(&history) != State::Completed
            || session.generation(kept).history()?.last::<Evaluated>().is_none()
        {
            return Err(Error::unfinished(&session.id));
        }
        session.replaying = true;
        let (mut verdict, mut divergence) = (None, None);
        for number in executed.filter(|number| *number != kept).chain([kept]) {
            match Box::pin(run_generation(&session.generation(number))).await {
                Ok(evaluated) => verdict = Some(evaluated.verdict),
                Err(Error::Diverged(found)) => {
                    (verdict, divergence) = (None, Some(found));
                    break;
                }
                Err(error) => return Err(error),
            }
        }
        let history = self.journal.family(&session.id)?;
        let steps = history.records.iter().filter(|record| record.step.is_some()).count();
        Ok(Replay { session_id: history.session, steps, verdict, divergence })
    }
}
