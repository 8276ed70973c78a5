//! What an id stands for, whichever command or tool has handed it out.

use ouroboros_core::event::WrittenSeed;
use ouroboros_core::id::SessionId;
use ouroboros_core::product::Product;
use ouroboros_core::qa::Review;

use crate::names::{INTERVIEW_PREFIX, PRODUCT_PREFIX, QA_PREFIX, SEED_PREFIX};
use crate::{Error, InterviewStatus, Reader, RecordedReview, Result, Sender};

#[derive(Debug)]
pub enum Found {
    /// A run, an `auto` or a short job. For a Seed, it is the latest run of it.
    Job(SessionId),
    /// An interview, or the one that wrote a Seed which has no run, or a product's requirements.
    Interview(Box<InterviewStatus>),
    /// The latest review of a `qa` session.
    Review(RecordedReview),
}

impl Found {
    pub fn id(&self) -> &SessionId {
        match self {
            Self::Job(id) => id,
            Self::Interview(status) => &status.interview_id,
            Self::Review(recorded) => &recorded.qa_session_id,
        }
    }
}

impl Reader {
    /// Whatever it finds is within the sender's reach.
    pub fn look_up(&self, typed: &str, sender: &Sender) -> Result<Found> {
        let typed = typed.trim();
        // A lineage's name may begin like any of the other ids.
        let unknown = match self.find_job(typed, sender) {
            Ok(id) => return Ok(Found::Job(id)),
            Err(unknown) => unknown,
        };
        if typed.starts_with(QA_PREFIX) {
            self.latest_review(typed).map(Found::Review)
        } else if typed.starts_with(INTERVIEW_PREFIX) {
            self.found_interview(&self.interview_id(typed)?, sender)
        } else if typed.starts_with(SEED_PREFIX) || typed.starts_with(PRODUCT_PREFIX) {
            self.found_document(typed, sender)
        } else {
            Err(unknown)
        }
    }

    fn latest_review(&self, typed: &str) -> Result<RecordedReview> {
        let qa_session_id = SessionId::new(typed);
        let history = self.events(&qa_session_id)?;
        let review = history.last::<Review>().cloned().ok_or_else(|| {
            Error::input(format!("{typed} has come to no review"), "Ask for it again.")
        })?;
        Ok(RecordedReview { qa_session_id, iteration: history.all::<Review>().count(), review })
    }

    fn found_interview(&self, id: &SessionId, sender: &Sender) -> Result<Found> {
        let transcript = self.transcript(id)?;
        sender.require_reach(&transcript.request.folder)?;
        Ok(Found::Interview(Box::new(InterviewStatus::of(id, &transcript))))
    }

    fn found_document(&self, id: &str, sender: &Sender) -> Result<Found> {
        let runs_it = |run: &SessionId| self.start_of(run).is_ok_and(|start| start.seed.id() == id);
        if let Some(run) = self.run_ids()?.into_iter().find(runs_it) {
            return self.find_job(&run, sender).map(Found::Job);
        }
        let wrote_it = |interview: &SessionId| {
            self.journal.history(interview).is_ok_and(|history| {
                history.all::<WrittenSeed>().any(|written| written.seed.id() == id)
                    || history.all::<Product>().any(|product| product.pm_id == id)
            })
        };
        match self.journal.sessions(INTERVIEW_PREFIX)?.into_iter().find(wrote_it) {
            Some(interview) => self.found_interview(&interview, sender),
            None => Err(Error::input(
                format!("{id} has no run and no interview"),
                format!("If it is a stored Seed, `ouroboros seed check {id}` shows it."),
            )),
        }
    }
}
