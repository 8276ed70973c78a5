//! A short piece of work as a job, for a face that cannot wait for a model.
//!
//! Its id is a hash of what is asked, so asking again finds the first result and pays nothing.

use ouroboros_core::drift::Drift;
use ouroboros_core::event::{JobRequest, Payload, ProcessAttached, ShortJob, ShortJobResult, Stop};
use ouroboros_core::id::SessionId;
use ouroboros_core::limits::Limits;
use ouroboros_core::qa::Review;
use ouroboros_core::text;
use ouroboros_journal::{NewEvent, StepKey};
use serde_json::json;

use super::supervise::run_supervised;
use crate::durable::keys;
use crate::names::SHORT_JOB_PREFIX;
use crate::{
    CloseInterview, Engine, InterviewDocument, MeasuredDrift, PendingJob, RecordedReview, Result,
    ShortJobOutput, ShortJobReport,
};

impl Engine {
    /// Records the job, unless the same was asked before.
    pub(crate) fn record_short_job(&self, request: JobRequest) -> Result<PendingJob> {
        let id = short_job_id(&request);
        let overrides = self.settings.run_defaults.overrides.clone();
        self.record_once(&id, &keys::SHORT_JOB, ShortJob { request, overrides })?;
        Ok(PendingJob::new(id))
    }

    /// Notes that a short job's result has reached whoever asked.
    pub(crate) fn record_delivery(&self, id: &SessionId) -> Result<()> {
        self.record_once(id, &keys::SHORT_JOB_DELIVERED, Stop::completed())
    }

    /// Whether this was asked for, and its result has reached nobody yet.
    pub(crate) fn is_undelivered(&self, request: &JobRequest) -> Result<bool> {
        let id = short_job_id(request);
        Ok(self.journal.recall(&id, &keys::SHORT_JOB)?.is_some()
            && self.journal.recall(&id, &keys::SHORT_JOB_DELIVERED)?.is_none())
    }

    pub(crate) async fn resume_short_job(&self, id: &SessionId) -> Result<ShortJobReport> {
        let session = self.session(id)?;
        let request = self.reader.short_job(id)?.request;
        session.note(ProcessAttached { limits: Limits::default() })?;

        let work = session.step(&keys::SHORT_JOB_RESULT, async {
            Ok(ShortJobResult { value: json!(self.perform_short_job(request).await?) })
        });
        run_supervised(&session, work).await?;

        // While the session holds its lock, the report would call the job running.
        drop(session);
        self.reader.short_job_report(id)
    }

    async fn perform_short_job(&self, request: JobRequest) -> Result<ShortJobOutput> {
        Ok(match request {
            JobRequest::Round { interview, .. } => {
                let mut interview = self.resume_interview(&interview)?;
                interview.round().await?;
                ShortJobOutput::Round(interview.status())
            }
            JobRequest::Close { interview, force, .. } => {
                let mut interview = self.resume_interview(&interview)?;
                if !interview.score().await?.clarity.passes_gate() && !force {
                    return Ok(ShortJobOutput::StillOpen(interview.status()));
                }
                // The goal was recorded in the interview before this job was.
                match interview.close(&CloseInterview { goal: None, force }).await? {
                    InterviewDocument::Seed(written) => ShortJobOutput::Seed(written),
                    InterviewDocument::Product(written) => ShortJobOutput::Product(written),
                }
            }
            JobRequest::Review(submission) => {
                let (qa_session_id, review) = self.qa(submission).await?;
                let iteration = self.journal.history(&qa_session_id)?.all::<Review>().count();
                ShortJobOutput::Review(RecordedReview { qa_session_id, iteration, review })
            }
            JobRequest::Drift { alignment, constraint, ontology } => {
                let (_, review) = self.qa(alignment).await?;
                let drift = Drift::new(1.0 - review.score, constraint, ontology);
                ShortJobOutput::Drift(MeasuredDrift { drift, suggestions: review.suggestions })
            }
        })
    }

    /// Several processes may try this at once, with no lock. The journal takes one step for each
    /// key, so the others fail, and that is no fault if the step is there afterwards.
    fn record_once<T: Payload>(&self, id: &SessionId, key: &StepKey<T>, event: T) -> Result<()> {
        if self.journal.recall(id, key)?.is_none()
            && let Err(error) = self.journal.append(id, &[NewEvent::step(key, event)])
            && self.journal.recall(id, key)?.is_none()
        {
            return Err(error.into());
        }
        Ok(())
    }
}

fn short_job_id(request: &JobRequest) -> SessionId {
    SessionId::new(format!("{SHORT_JOB_PREFIX}{}", &text::fingerprint(request)[..12]))
}
