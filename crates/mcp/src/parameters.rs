//! The parameters of each tool. Its schema and its parser both come from these types.
//!
//! The documentation of a field is the description that clients are shown, in every conversation.
//! So a field has one only where its name is not enough.
#![expect(clippy::doc_markdown, reason = "the descriptions are plain text for models")]

use std::path::PathBuf;

use ouroboros_core::evolution::Pattern;
use ouroboros_engine::{EvaluateRun, MeasureDrift, RewindLineage, SeedParts};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

/// A call of a tool, with its arguments read. Tools that differ only in name, or in whether they
/// wait for their job, share a variant.
pub(crate) enum ToolRequest {
    Interview(InterviewParameters),
    ProductInterview(ProductInterviewParameters),
    GenerateSeed(GenerateSeedParameters),
    ExecuteSeed(ExecuteSeedParameters),
    Auto(AutoParameters),
    Evaluate(EvaluateRun),
    Accept(AcceptParameters),
    Revise(ReviseParameters),
    Apply(ApplyParameters),
    EvolveStep(EvolveStepParameters),
    Ralph(RalphParameters),
    LineageStatus(LineageStatusParameters),
    CriteriaDashboard(CriteriaDashboardParameters),
    Rewind(RewindLineage),
    JobWait(JobWaitParameters),
    JobStatus(JobParameters),
    JobResult(JobParameters),
    CancelJob(CancelJobParameters),
    CancelExecution(CancelExecutionParameters),
    SubmitHandoffs(SubmitHandoffsParameters),
    SessionStatus(SessionStatusParameters),
    CriteriaTree(CriteriaTreeParameters),
    Projection(ProjectionParameters),
    ProjectStatus(ProjectStatusParameters),
    QueryEvents(QueryEventsParameters),
    Qa(QaParameters),
    MeasureDrift(MeasureDrift),
    LateralThink(LateralThinkParameters),
    Brownfield(BrownfieldParameters),
    FetchArtifact(NoParameters),
    SignalWorker(NoParameters),
    RecordDecision(NoParameters),
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct NoParameters {}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct InterviewParameters {
    /// The request
    pub(crate) initial_context: Option<String>,
    pub(crate) session_id: Option<String>,
    /// The user's words, one for each question in order; or /decide, /later
    #[serde(default)]
    pub(crate) answers: Vec<String>,
    /// One answer
    pub(crate) answer: Option<String>,
    /// The question that it answers
    pub(crate) last_question: Option<String>,
    /// The number of an earlier answer to replace
    pub(crate) revise: Option<usize>,
    /// The project's folder
    pub(crate) cwd: Option<PathBuf>,
    /// An id of your choice
    pub(crate) interview_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ProductInterviewParameters {
    pub(crate) initial_context: Option<String>,
    pub(crate) session_id: Option<String>,
    /// The user's words, one for each question in order; or /decide, /later
    #[serde(default)]
    pub(crate) answers: Vec<String>,
    pub(crate) answer: Option<String>,
    /// generate, to finish
    #[schemars(with = "Option<String>")]
    pub(crate) action: Option<ProductAction>,
    #[serde(default)]
    pub(crate) force: bool,
    /// The project's folder
    pub(crate) cwd: Option<PathBuf>,
    #[schemars(extend("listed" = false))]
    pub(crate) last_question: Option<String>,
    #[schemars(extend("listed" = false))]
    pub(crate) revise: Option<usize>,
    #[schemars(extend("listed" = false))]
    pub(crate) interview_id: Option<String>,
    #[schemars(extend("listed" = false))]
    pub(crate) goal: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ProductAction {
    Generate,
    /// Whether an interview starts or resumes follows from the other arguments.
    #[serde(alias = "start")]
    Resume,
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct GenerateSeedParameters {
    /// The interview
    pub(crate) session_id: Option<String>,
    /// As the user confirmed it
    pub(crate) goal: Option<String>,
    /// Although it is not clear
    #[serde(default)]
    pub(crate) force: bool,
    /// With no interview: goal, acceptance_criteria, constraints
    pub(crate) session_context: Option<Box<SeedParts>>,
    /// What the skills of Python Ouroboros have asked the user already
    #[serde(default)]
    #[schemars(extend("listed" = false))]
    pub(crate) client_gates: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ExecuteSeedParameters {
    /// A Seed's id or file
    pub(crate) seed_path: Option<String>,
    /// A Seed as YAML
    pub(crate) seed_content: Option<String>,
    /// The project's folder
    pub(crate) cwd: Option<PathBuf>,
    /// Resume this run instead
    pub(crate) session_id: Option<String>,
    /// Repair rejected work; default true
    pub(crate) auto_evolve: Option<bool>,
    /// No model but the worker
    pub(crate) checks_only: Option<bool>,
    /// small, medium or large
    pub(crate) model_tier: Option<String>,
    pub(crate) idempotency_key: Option<String>,
    pub(crate) max_total_seconds: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct AutoParameters {
    pub(crate) goal: Option<String>,
    /// The project's folder
    pub(crate) cwd: Option<PathBuf>,
    /// A GitHub issue to start from
    pub(crate) issue: Option<String>,
    /// End by opening a pull request. Only if the user asks
    #[serde(default)]
    pub(crate) pr: bool,
    /// An earlier auto's id
    pub(crate) resume: Option<String>,
    /// The user's words, one for each question in order; or /decide, /later
    #[serde(default)]
    pub(crate) answers: Vec<String>,
    /// Stop at the Seed
    pub(crate) skip_run: Option<bool>,
    pub(crate) max_interview_rounds: Option<usize>,
    pub(crate) max_repair_rounds: Option<usize>,
    pub(crate) pipeline_timeout_seconds: Option<u64>,
    /// What the user has settled, by topic
    #[serde(default)]
    pub(crate) user_preferences: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct AcceptParameters {
    pub(crate) session_id: String,
    /// Numbers
    pub(crate) criteria: Vec<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[expect(clippy::struct_excessive_bools, reason = "they are arguments of the tool")]
pub(crate) struct ApplyParameters {
    pub(crate) session_id: String,
    /// Take the last apply back
    #[serde(default)]
    pub(crate) undo: bool,
    #[serde(default)]
    pub(crate) commit: bool,
    /// Commit on this new branch instead
    pub(crate) branch: Option<String>,
    /// The commit's, in the manner of git log
    pub(crate) message: Option<String>,
    /// Add the hidden test files
    #[serde(default)]
    pub(crate) keep_checks: bool,
    /// Push it and open or update its pull request instead. Shows it first
    #[serde(default)]
    pub(crate) pr: bool,
    /// The branch that the pull request is to go into
    pub(crate) base: Option<String>,
    #[serde(default)]
    pub(crate) draft: bool,
    /// The user has seen the pull request and agrees
    #[serde(default)]
    pub(crate) confirmed: bool,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReviseParameters {
    pub(crate) session_id: String,
    /// The user's words, or their answer to its question
    pub(crate) text: Option<String>,
    /// Take its pull request's open comments
    #[serde(default)]
    pub(crate) from_pr: bool,
    /// The user has seen them and agrees
    #[serde(default)]
    pub(crate) confirmed: bool,
    /// Move the work onto the user's files instead
    #[serde(default)]
    pub(crate) rebase: bool,
    /// Or onto this ref
    pub(crate) onto: Option<String>,
}

/// What `evolve_step` and `ralph` have in common.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct LineageParameters {
    /// A run's id, or a name
    pub(crate) lineage_id: String,
    /// A Seed's id or file
    pub(crate) seed_path: Option<String>,
    /// A Seed as YAML
    pub(crate) seed_content: Option<String>,
    pub(crate) project_dir: Option<PathBuf>,
    /// Default true
    pub(crate) execute: Option<bool>,
    /// No model but the worker
    pub(crate) checks_only: Option<bool>,
    #[schemars(extend("listed" = false))]
    pub(crate) model_tier: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct EvolveStepParameters {
    #[serde(flatten)]
    pub(crate) lineage: LineageParameters,
    #[schemars(extend("listed" = false))]
    pub(crate) max_total_seconds: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct RalphParameters {
    #[serde(flatten)]
    pub(crate) lineage: LineageParameters,
    /// Default 10
    pub(crate) max_generations: Option<usize>,
    pub(crate) max_total_seconds: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct LineageStatusParameters {
    /// A run's id, or a name
    pub(crate) lineage_id: String,
    #[schemars(extend("listed" = false))]
    pub(crate) ac_index: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct CriteriaDashboardParameters {
    /// A run's id, or a name
    pub(crate) lineage_id: String,
    /// Only this criterion
    pub(crate) ac_index: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct JobParameters {
    pub(crate) job_id: String,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct JobWaitParameters {
    pub(crate) job_id: String,
    /// From the last result
    pub(crate) cursor: Option<usize>,
    /// At most 50
    pub(crate) timeout_seconds: Option<u64>,
    /// terminal, to sleep through progress
    pub(crate) wait_for: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct CancelJobParameters {
    pub(crate) job_id: String,
    pub(crate) reason: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct CancelExecutionParameters {
    pub(crate) execution_id: String,
    pub(crate) reason: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct SubmitHandoffsParameters {
    /// The job's id
    pub(crate) fanout_id: String,
    /// [{key, content}], or {key, undispatched: true} to decline
    pub(crate) results: Vec<HandoffResult>,
}

/// The members stay untyped, because a model often sends a reply as JSON and not as its text.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct HandoffResult {
    pub(crate) key: Value,
    pub(crate) content: Option<Value>,
    pub(crate) undispatched: Value,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct SessionStatusParameters {
    /// Default: the latest
    pub(crate) session_id: Option<String>,
    #[schemars(extend("listed" = false))]
    pub(crate) execution_id: Option<String>,
    #[schemars(extend("listed" = false))]
    pub(crate) cursor: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct CriteriaTreeParameters {
    pub(crate) session_id: String,
    pub(crate) cursor: Option<usize>,
    /// Default 50
    pub(crate) max_nodes: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ProjectionParameters {
    pub(crate) session_id: Option<String>,
    pub(crate) execution_id: Option<String>,
    pub(crate) seed_id: Option<String>,
    pub(crate) limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ProjectStatusParameters {
    pub(crate) project_dir: Option<PathBuf>,
    pub(crate) limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct QueryEventsParameters {
    /// Default: the latest run
    pub(crate) session_id: Option<String>,
    pub(crate) event_type: Option<String>,
    pub(crate) limit: Option<usize>,
    #[serde(default)]
    pub(crate) offset: usize,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct QaParameters {
    pub(crate) artifact: String,
    pub(crate) quality_bar: String,
    pub(crate) artifact_type: Option<String>,
    pub(crate) reference: Option<String>,
    /// Default 0.8
    pub(crate) pass_threshold: Option<f64>,
    pub(crate) qa_session_id: Option<String>,
    /// A Seed as YAML
    pub(crate) seed_content: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct LateralThinkParameters {
    pub(crate) problem_context: String,
    pub(crate) current_approach: Option<String>,
    /// hacker, researcher, simplifier, architect, contrarian or all
    pub(crate) persona: Option<String>,
    #[serde(default)]
    pub(crate) personas: Vec<String>,
    /// spinning, oscillation, no_drift or diminishing_returns
    #[schemars(with = "Option<String>")]
    pub(crate) stagnation_pattern: Option<Pattern>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct BrownfieldParameters {
    /// query, scan, register, set_default or set_defaults
    #[schemars(with = "Option<String>")]
    pub(crate) action: Option<BrownfieldAction>,
    pub(crate) path: Option<PathBuf>,
    pub(crate) name: Option<String>,
    pub(crate) desc: Option<String>,
    pub(crate) is_default: Option<bool>,
    #[serde(default)]
    pub(crate) default_only: bool,
    pub(crate) scan_root: Option<PathBuf>,
    /// Like 1,3
    pub(crate) indices: Option<String>,
    /// A filter
    #[serde(default)]
    pub(crate) text: String,
    #[serde(default)]
    pub(crate) offset: usize,
    pub(crate) limit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum BrownfieldAction {
    Query,
    Scan,
    Register,
    SetDefault,
    SetDefaults,
}
