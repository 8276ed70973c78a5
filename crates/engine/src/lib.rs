//! The loop itself: interview, run, evaluate, evolve.
//!
//! A face opens an [`Engine`] and sends it the typed requests of `request`. Each of those records
//! what was asked, and the rest is in six modules:
//!
//! - `workflow` has one plain async function for each thing that can be asked.
//! - `durable` makes their effects steps of the journal, so that they can be resumed and replayed.
//! - `roles` has what a model is shown of the code, and the checkout that it stands in.
//! - `query` has the views, on a [`Reader`] that cannot write.
//! - `jobs` runs, detaches, stops and cleans up after work.
//! - `external` is whatever lies outside a run, such as GitHub.

mod durable;
mod engine;
mod error;
mod external;
mod folders;
mod jobs;
mod names;
mod progress;
mod prompts;
mod query;
mod request;
mod roles;
mod settings;
mod workflow;

pub use ouroboros_journal::{History, Record};

pub use self::engine::Engine;
pub use self::error::{Error, Result};
pub use self::external::github::{GitHub, Issue};
pub use self::external::hosts::HostQueries;
pub use self::external::original::OriginalState;
pub use self::external::publish::{Posted, Published};
pub use self::external::registry::RepositoryRegistry;
pub use self::external::review_comments::{ReviewComment, ReviewComments};
pub use self::external::specs::import_spec;
pub use self::jobs::cleanup::{Cleaned, CleanedRun, CleanupOptions, Removed};
pub use self::jobs::{DEFAULT_CANCEL_REASON, Jobs, PendingJob};
pub use self::names::JobKind;
pub use self::progress::{ActiveAttempt, Progress, Watcher};
pub use self::prompts::{AgentPrompt, Prompts};
pub use self::query::Reader;
pub use self::query::auto::{AutoPhase, AutoReport};
pub use self::query::inspect::{
    ChangedFile, CheckDetail, CheckRun, CheckSubjects, CheckVisibility, CriterionDetail,
    DisputeDetail, FileFate, GenerationDetail, Inspection, KnownTrees, Lane, SessionKind,
    SessionSummary, SpendLine, Spending, Stretch,
};
pub use self::query::interview::{
    CriterionOrigin, InterviewLedger, InterviewStatus, InterviewSummary, LedgerSection,
};
pub use self::query::job::{
    JobReport, MeasuredDrift, RecordedReview, ShortJobOutput, ShortJobReport,
};
pub use self::query::lineage::{GenerationLine, LineageReport, WhyStopped};
pub use self::query::listing::ProjectReport;
pub use self::query::lookup::Found;
pub use self::query::next_step::NextCommand;
pub use self::query::patch::{
    DiffLine, DiffScope, Label, LabelKind, LineKind, Patch, Piece, PieceKind,
};
pub use self::query::project::{PendingRequest, ProjectSession, ProjectSessions, ProjectStatus};
pub use self::query::report::{
    AttemptLine, CriterionLine, FollowUpLine, NewTest, ObjectionLine, Report, Spend, StageLine,
    UnitLine,
};
pub use self::query::state::{Phase, State};
pub use self::request::auto::{AutoChoices, ContinueAuto, StartAuto};
pub use self::request::choices::RunChoices;
pub use self::request::follow_up::{RebaseRun, ReviseRun};
pub use self::request::interview::{
    AfterAnswers, CloseInterview, InterviewAnswers, InterviewDocument,
};
pub use self::request::lineage::{EvolveLineage, LineageTarget, RewindLineage};
pub use self::request::review::MeasureDrift;
pub use self::request::run::{ContinueJob, EvaluateRun, StartRun};
pub use self::request::seed::{LoadedSeed, SeedFromParts, SeedParts, SeedSource};
pub use self::request::sender::{Face, Sender};
pub use self::settings::{RewindHook, Role, RoleAgents, Settings, ToolBounds};
pub use self::workflow::evolve::steer::{GenerationsAsked, Pace};
pub use self::workflow::handover::apply::{ApplyReport, ApplyRun, Destination};
pub use self::workflow::handover::message::Wording;
pub use self::workflow::handover::pull_request::{
    PullRequestPlan, SendPullRequest, SentPullRequest,
};
pub use self::workflow::interview::{Interview, InterviewReply, InterviewRequest};
pub use self::workflow::propose_checks::{CommandFault, ProposedChecks};
pub use self::workflow::receipt::{Receipt, Recheck};
pub use self::workflow::replay::Replay;
pub use self::workflow::run::{Preview, RunRequest};
pub use self::workflow::seeds::{SeedStore, review_in};
pub use self::workflow::task::{
    Executor, OnActivity, Pool, PoolWorker, Returned, TASK_VERSION, Task,
};
pub use self::workflow::try_agents::{AgentTrial, TrialStep};
pub use self::workflow::unstuck::{Advice, PersonaAdvice, StuckProblem};
