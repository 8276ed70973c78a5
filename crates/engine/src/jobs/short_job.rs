//! A short piece of work as a job. Its id follows from what is asked, so asking again finds its result.

use std::collections::BTreeMap;

use ouroboros_core::drift::Drift;
use ouroboros_core::event::{
    JobRequest, Payload, ProcessAttached, ShortJob, ShortJobResult, Stop, StopKind,
};
use ouroboros_core::limits::Limits;
use ouroboros_core::qa::Review;
use ouroboros_core::text;
use ouroboros_journal::{NewEvent, StepKey};
use serde_json::{Value, json};

use crate::durable::keys;
use crate::{Engine, Error, Result};

pub(crate) const KIND: &str = "job_";

/// An errand, and what has come of it.
#[derive(Debug)]
pub struct ShortJobReport {
    pub chore: JobRequest,
    pub result: Option<Value>,
    pub stopped: Option<String>,
}

impl Engine {
    /// Records the errand, unless it is known, and returns its id.
    pub fn errand(&self, chore: JobRequest, overrides: BTreeMap<String, String>) -> Result<String> {
        let id = errand_id(&chore);
        self.record_once(&id, &keys::SHORT_JOB, ShortJob { chore, overrides })?;
        Ok(id)
    }

    /// Notes that the errand's result has reached whoever asked.
    pub fn deliver_errand(&self, id: &str) -> Result<()> {
        self.record_once(
            id,
            &keys::SHORT_JOB_DELIVERED,
            Stop { cause: String::new(), kind: StopKind::Completed },
        )
    }

    /// Whether this was asked for, and its result has reached nobody yet.
    pub fn is_undelivered(&self, chore: &JobRequest) -> Result<bool> {
        let id = errand_id(chore);
        Ok(self.journal.recall(&id, &keys::SHORT_JOB)?.is_some()
            && self.journal.recall(&id, &keys::SHORT_JOB_DELIVERED)?.is_none())
    }

    pub fn errand_report(&self, id: &str) -> Result<ShortJobReport> {
        let history = self.journal.history(id)?;
        Ok(ShortJobReport {
            chore: history.last::<ShortJob>().ok_or_else(|| Error::unfinished(id))?.chore.clone(),
            result: history.last::<ShortJobResult>().map(|result| result.value.clone()),
            stopped: history
                .last::<Stop>()
                .map(|stop| stop.cause.clone())
                .filter(|cause| !cause.is_empty()),
        })
    }

    pub async fn resume_errand(&self, id: &str) -> Result<Value> {
        let session = self.session(&self.job_id(id)?)?;
        let ShortJob { chore, .. } = session.require(&keys::SHORT_JOB)?;
        session.note(ProcessAttached { limits: Limits::default() })?;
        let done = session.step(&keys::SHORT_JOB_RESULT, async {
            Ok(ShortJobResult { value: self.do_chore(chore).await? })
        });
        Ok(self.run_supervised(&session, done).await?.value)
    }

    async fn do_chore(&self, chore: JobRequest) -> Result<Value> {
        Ok(match chore {
            JobRequest::Round { interview, .. } => {
                let mut interview = self.resume_interview(&interview)?;
                interview.round().await?;
                json!(interview.standing())
            }
            JobRequest::Close { interview, force, .. } => {
                let mut interview = self.resume_interview(&interview)?;
                if !interview.score().await?.clarity.passes_gate() && !force {
                    json!(interview.standing())
                } else if interview.transcript().request.product {
                    json!(interview.write_product(force).await?)
                } else {
                    json!(interview.write_seed(force).await?)
                }
            }
            JobRequest::Review(submission) => {
                let (id, review) = self.qa(submission).await?;
                let iteration = self.journal.history(&id)?.all::<Review>().count();
                json!({"qa_session_id": id, "iteration": iteration, "review": review})
            }
            JobRequest::Drift { alignment, constraint, ontology } => {
                let (_, review) = self.qa(alignment).await?;
                json!({"drift": Drift::new(1.0 - review.score, constraint, ontology), "suggestions": review.suggestions})
            }
        })
    }

    /// Whichever of several processes comes first records it.
    fn record_once<T: Payload>(&self, id: &str, step: &StepKey<T>, event: T) -> Result<()> {
        if self.journal.recall::<T>(id, step)?.is_none() {
            let entry = NewEvent::step(step, event);
            if let Err(error) = self.journal.append(id, &[entry]) {
                self.journal.recall::<T>(id, step)?.ok_or(error)?;
            }
        }
        Ok(())
    }
}

fn errand_id(chore: &JobRequest) -> String {
    format!("{KIND}{}", &text::fingerprint(chore)[..12])
}
