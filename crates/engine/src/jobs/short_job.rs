//! A short piece of work as a job, for a face that cannot wait for a model.
//!
//! Its id is a hash of what is asked, so asking again finds the first result and pays nothing.

use ouroboros_core::drift::Drift;
use ouroboros_core::event::{
    JobRequest, Payload, ProcessAttached, ShortJob, ShortJobResult, Stop, StopKind, WrittenSeed,
};
use ouroboros_core::limits::Limits;
use ouroboros_core::qa::Review;
use ouroboros_core::text;
use ouroboros_journal::{NewEvent, StepKey};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::durable::keys;
use crate::names::SHORT_JOB_PREFIX;
use crate::{
    CloseInterview, Engine, Error, InterviewDocument, PendingJob, Result, Standing, State,
    WrittenProduct,
};

/// A short job, and what has come of it.
#[derive(Debug, Serialize)]
pub struct ShortJobReport {
    pub job_id: String,
    pub state: State,
    #[serde(skip)]
    pub request: JobRequest,
    pub result: Option<ShortJobOutput>,
    /// Why it has no result, if its process could still say.
    pub stopped: Option<String>,
}

/// What a short job gives. It is stored and printed without a tag, since its request tells which.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum ShortJobOutput {
    Round(Standing),
    /// The interview was to be closed, and is not clear enough for that.
    StillOpen(Standing),
    Seed(Box<WrittenSeed>),
    Product(Box<WrittenProduct>),
    Review(RecordedReview),
    Drift(MeasuredDrift),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RecordedReview {
    pub qa_session_id: String,
    /// Which of that session's reviews this is, from 1.
    pub iteration: usize,
    pub review: Review,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct MeasuredDrift {
    pub drift: Drift,
    pub suggestions: Vec<String>,
}

impl ShortJobOutput {
    fn from_stored(request: &JobRequest, stored: &Value) -> serde_json::Result<Self> {
        match request {
            JobRequest::Round { .. } => Deserialize::deserialize(stored).map(Self::Round),
            JobRequest::Review(_) => Deserialize::deserialize(stored).map(Self::Review),
            JobRequest::Drift { .. } => Deserialize::deserialize(stored).map(Self::Drift),
            // Closing has three endings, and each document is stored under a name of its own.
            JobRequest::Close { .. } if stored.get("seed").is_some() => {
                Deserialize::deserialize(stored).map(Self::Seed)
            }
            JobRequest::Close { .. } if stored.get("pm_seed").is_some() => {
                Deserialize::deserialize(stored).map(Self::Product)
            }
            JobRequest::Close { .. } => Deserialize::deserialize(stored).map(Self::StillOpen),
        }
    }
}

impl Engine {
    /// Records the job, unless the same was asked before.
    pub(crate) fn record_short_job(&self, request: JobRequest) -> Result<PendingJob> {
        let id = short_job_id(&request);
        let overrides = self.settings.run_defaults.overrides.clone();
        self.record_once(&id, &keys::SHORT_JOB, ShortJob { request, overrides })?;
        Ok(PendingJob::new(id))
    }

    /// Notes that a short job's result has reached whoever asked.
    pub fn mark_delivered(&self, id: &str) -> Result<()> {
        let stop = Stop { cause: String::new(), kind: StopKind::Completed };
        self.record_once(id, &keys::SHORT_JOB_DELIVERED, stop)
    }

    /// Whether this was asked for, and its result has reached nobody yet.
    pub(crate) fn is_undelivered(&self, request: &JobRequest) -> Result<bool> {
        let id = short_job_id(request);
        Ok(self.journal.recall(&id, &keys::SHORT_JOB)?.is_some()
            && self.journal.recall(&id, &keys::SHORT_JOB_DELIVERED)?.is_none())
    }

    pub(super) fn short_job(&self, id: &str) -> Result<ShortJob> {
        self.journal.recall(id, &keys::SHORT_JOB)?.ok_or_else(|| Error::unfinished(id))
    }

    pub(super) fn short_job_report(&self, id: &str) -> Result<ShortJobReport> {
        let state = self.state(id)?;
        let request = self.short_job(id)?.request;
        let history = self.journal.history(id)?;
        let result = history
            .last::<ShortJobResult>()
            .map(|stored| ShortJobOutput::from_stored(&request, &stored.value))
            .transpose()
            .map_err(std::io::Error::from)?;
        let cause = history.last::<Stop>().map(|stop| stop.cause.clone());
        let stopped = cause.filter(|cause| !cause.is_empty());
        Ok(ShortJobReport { job_id: id.into(), state, request, result, stopped })
    }

    pub(super) async fn resume_short_job(&self, id: &str) -> Result<ShortJobReport> {
        let session = self.session(id)?;
        let request = self.short_job(id)?.request;
        session.note(ProcessAttached { limits: Limits::default() })?;

        let work = session.step(&keys::SHORT_JOB_RESULT, async {
            Ok(ShortJobResult { value: json!(self.perform_short_job(request).await?) })
        });
        self.run_supervised(&session, work).await?;

        // While the session holds its lock, the report would call the job running.
        drop(session);
        self.short_job_report(id)
    }

    async fn perform_short_job(&self, request: JobRequest) -> Result<ShortJobOutput> {
        Ok(match request {
            JobRequest::Round { interview, .. } => {
                let mut interview = self.resume_interview(&interview)?;
                interview.round().await?;
                ShortJobOutput::Round(interview.standing())
            }
            JobRequest::Close { interview, force, .. } => {
                let mut interview = self.resume_interview(&interview)?;
                if !interview.score().await?.clarity.passes_gate() && !force {
                    return Ok(ShortJobOutput::StillOpen(interview.standing()));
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
    fn record_once<T: Payload>(&self, id: &str, key: &StepKey<T>, event: T) -> Result<()> {
        if self.journal.recall(id, key)?.is_none()
            && let Err(error) = self.journal.append(id, &[NewEvent::step(key, event)])
            && self.journal.recall(id, key)?.is_none()
        {
            return Err(error.into());
        }
        Ok(())
    }
}

fn short_job_id(request: &JobRequest) -> String {
    format!("{SHORT_JOB_PREFIX}{}", &text::fingerprint(request)[..12])
}
