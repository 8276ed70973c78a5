//! The engine's reports as results of tools, with the field names of Python Ouroboros.

mod events;
mod interview;
mod job;
mod lineage;
mod review;
mod run;

pub(crate) use self::events::EventPage;
pub(crate) use self::interview::{interview_round, open_questions, written_seed};
pub(crate) use self::job::{found_status, job_as_task, job_result, job_started, job_status};
pub(crate) use self::lineage::lineage_status;
pub(crate) use self::run::{SHOWN_CRITERIA, run_summary, session_fields};
