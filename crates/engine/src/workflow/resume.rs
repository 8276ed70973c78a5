//! Taking a run from wherever it stands to its end. A new run begins this way too.

use ouroboros_core::event::{Options, ProcessAttached};
use ouroboros_core::id::SessionId;
use ouroboros_core::limits::Limits;

use super::evolve::run_lineage;
use super::supervise::run_supervised;
use crate::durable::attempt_record::AttemptRecord;
use crate::durable::meter::Meter;
use crate::durable::session::Session;
use crate::external::collector::export_trace;
use crate::{Engine, Error, Report, Result, State};

impl Engine {
    /// Limits that are set replace the run's own.
    pub(crate) async fn resume(&self, run: &SessionId, limits: Limits) -> Result<Report> {
        self.finish_run(self.session(run)?, limits).await
    }

    /// The same for a run that this process has already.
    pub(super) async fn finish_run(
        &self,
        mut session: Session<'_>,
        limits: Limits,
    ) -> Result<Report> {
        let history = session.history()?;
        let options = session.start()?.options;
        let limits = limits.or(history.limits().unwrap_or(options.limits));

        if State::of(&history) != State::Completed {
            self.require_named_sandbox()?;
            self.require_measurable_limits(&limits, options.checks_only)?;
            session.meter = self.meter_of(&session.id, &options, limits)?.into();
            session.note(ProcessAttached { limits })?;
            run_supervised(&session, self.run_once_pool_answers(&session)).await?;

            // Any that are left are of a generation that was given up.
            let attempts = AttemptRecord::all_in(&self.folders.work(&session.id));
            attempts.iter().try_for_each(AttemptRecord::discard)?;
        }
        let apply_error = session.apply_if_asked().await.err().map(|error| error.to_string());

        // While the session holds its lock, the report would call the run running.
        let id = session.id.clone();
        drop(session);
        export_trace(self, &id).await?;
        Ok(Report { apply_error, ..self.reader.report(&id)? })
    }

    /// A meter that starts from all that earlier processes have spent.
    fn meter_of(&self, run: &SessionId, options: &Options, limits: Limits) -> Result<Meter> {
        let (mut spent, time) = options.spent_before.unwrap_or_default();
        let whole = self.journal.family(run)?;
        spent += whole.usage();
        Ok(Meter::new(run, spent, time + whole.active_time(), limits))
    }

    /// Nothing is spent while a pool cannot take the work.
    async fn run_once_pool_answers(&self, session: &Session<'_>) -> Result<()> {
        for (_, health) in self.pool_health().await? {
            health.map_err(Error::paused)?;
        }
        run_lineage(session).await
    }
}
