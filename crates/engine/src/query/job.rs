//! A job of any kind: finding it, and what it has come to.

use std::path::PathBuf;

use ouroboros_core::drift::Drift;
use ouroboros_core::event::{JobRequest, Options, ShortJob, ShortJobResult, Stop, WrittenSeed};
use ouroboros_core::id::SessionId;
use ouroboros_core::product::WrittenProduct;
use ouroboros_core::qa::Review;
use ouroboros_journal::History;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::durable::keys;
use crate::names::SHORT_JOB_PREFIX;
use crate::{AutoReport, Error, InterviewStatus, JobKind, Reader, Report, Result, Sender, State};

/// The stored names of the events after which a job stands somewhere else.
const MILESTONES: [&str; 8] = [
    "seed_graded",
    "contract_frozen",
    "planned",
    "merged",
    "delivered",
    "evaluated",
    "conceived",
    "stopped",
];

/// Where a job of any kind stands, and what it has come to.
#[derive(Debug)]
pub enum JobReport {
    Run(Box<Report>),
    Auto(Box<AutoReport>),
    ShortJob(Box<ShortJobReport>),
}

/// A short job, and what has come of it.
#[derive(Debug, Serialize)]
pub struct ShortJobReport {
    pub job_id: SessionId,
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
    Round(InterviewStatus),
    /// The interview was to be closed, and is not clear enough for that.
    StillOpen(InterviewStatus),
    Seed(Box<WrittenSeed>),
    Product(Box<WrittenProduct>),
    Review(RecordedReview),
    Drift(MeasuredDrift),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RecordedReview {
    pub qa_session_id: SessionId,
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

impl Reader {
    /// Every event of a job, hidden checks included.
    pub fn job_events(&self, typed: &str) -> Result<History> {
        self.events(&self.job_id(typed)?)
    }

    pub fn job_report(&self, typed: &str) -> Result<JobReport> {
        let id = &self.job_id(typed)?;
        Ok(match JobKind::of(id) {
            JobKind::Run => JobReport::Run(Box::new(self.report(id)?)),
            JobKind::Auto => JobReport::Auto(Box::new(self.auto_report(id)?)),
            JobKind::ShortJob => JobReport::ShortJob(Box::new(self.short_job_report(id)?)),
        })
    }

    /// The whole id of the job that `typed` is the start of.
    pub fn job_id(&self, typed: &str) -> Result<SessionId> {
        match JobKind::of(typed) {
            JobKind::Run => self.run_id(typed),
            JobKind::Auto => self.auto_id(typed),
            JobKind::ShortJob => self.find(SHORT_JOB_PREFIX, typed, "status executions"),
        }
    }

    /// The whole id of the job that `typed` is the start of, or of the lineage with that name.
    /// Its project must be within the sender's reach.
    pub fn find_job(&self, typed: &str, sender: &Sender) -> Result<SessionId> {
        let id = match self.job_id(typed) {
            Ok(id) => id,
            Err(unknown) => self.run_with_name(typed)?.ok_or(unknown)?,
        };
        if !sender.roots.is_empty()
            && let Some(folder) = self.job_folder(&id)?
        {
            sender.require_reach(&folder)?;
        }
        Ok(id)
    }

    /// The run that `typed` means: that run itself, or the run of an `auto`.
    pub fn find_run(&self, typed: &str, sender: &Sender) -> Result<SessionId> {
        let id = self.find_job(typed, sender)?;
        match JobKind::of(&id) {
            JobKind::Auto => self.run_id(&self.auto_request(&id)?.run_id),
            JobKind::Run | JobKind::ShortJob => self.run_id(&id),
        }
    }

    /// The id of the run whose lineage has this name, or whose id starts with it.
    pub fn find_lineage(&self, typed: &str, sender: &Sender) -> Result<SessionId> {
        self.find_job(&self.lineage_id(typed)?, sender)
    }

    /// It grows whenever the job has come somewhere.
    pub fn milestone_count(&self, id: &SessionId) -> Result<usize> {
        let mut count = self.journal.count(id, &MILESTONES)?;
        if JobKind::of(id) == JobKind::Auto {
            count += self.journal.count(&self.auto_request(id)?.run_id, &MILESTONES)?;
        }
        Ok(count)
    }

    /// What the job began with. Whoever takes it up must use its `overrides`.
    pub fn job_options(&self, id: &SessionId) -> Result<Options> {
        Ok(match JobKind::of(id) {
            JobKind::Run => self.options(id)?,
            JobKind::Auto => self.auto_request(id)?.options,
            JobKind::ShortJob => {
                Options { overrides: self.short_job(id)?.overrides, ..Options::default() }
            }
        })
    }

    /// The project of the job. A short job has none.
    pub(crate) fn job_folder(&self, id: &SessionId) -> Result<Option<PathBuf>> {
        Ok(match JobKind::of(id) {
            JobKind::Run => Some(self.start_of(id)?.folder),
            JobKind::Auto => Some(self.auto_request(id)?.folder),
            JobKind::ShortJob => None,
        })
    }

    pub(crate) fn short_job(&self, id: &SessionId) -> Result<ShortJob> {
        self.journal.recall(id, &keys::SHORT_JOB)?.ok_or_else(|| Error::unfinished(id))
    }

    pub(crate) fn short_job_report(&self, id: &SessionId) -> Result<ShortJobReport> {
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
        Ok(ShortJobReport { job_id: id.clone(), state, request, result, stopped })
    }
}
