//! Everything that the journal records. A change here is a change of the stored format.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::candidate::{Acceptance, Candidate};
use crate::confinement::Confinement;
use crate::consensus::Consensus;
use crate::contract::{Contract, Dispute};
use crate::evolution::{EvolutionTarget, Generation, InheritedWork, PersonaNudge, Rewind};
use crate::follow_up::FollowUp;
use crate::handover::{COMMIT_WRITER, Committed, PullRequest};
use crate::id::{CommitId, SessionId};
use crate::interview::{Answer, Goal, Request, Round};
use crate::left_out::LeftOut;
use crate::limits::Limits;
use crate::outcome::Outcome;
use crate::plan::Plan;
use crate::product::Product;
use crate::project::Project;
use crate::qa::{Review, Submission};
use crate::revision::{Revised, RevisionText};
use crate::routing::{Experience, Route};
use crate::seed::{Finding, Seed};
use crate::usage::Usage;
use crate::verdict::{Evaluation, Verdict};

/// Each variant has a payload type of its own, so that a step can name its result by type.
macro_rules! events {
    ($($(#[$stored_as:meta])? $variant:ident($payload:ty),)*) => {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "type", content = "data", rename_all = "snake_case")]
        pub enum Event {
            $($(#[$stored_as])? $variant(Box<$payload>),)*
        }

        $(impl Payload for $payload {
            fn into_event(self) -> Event {
                Event::$variant(Box::new(self))
            }

            fn of(event: &Event) -> Option<&Self> {
                if let Event::$variant(payload) = event { Some(payload) } else { None }
            }
        })*
    };
}

pub trait Payload: Clone {
    fn into_event(self) -> Event;
    fn of(event: &Event) -> Option<&Self>;
}

events! {
    InterviewStarted(Request),
    RoundAsked(Round),
    Answered(Answer),
    GoalConfirmed(Goal),
    SeedWritten(WrittenSeed),
    ProductWritten(Product),
    AutoStarted(AutoRequest),
    SeedGraded(Graded),
    RegistryChanged(Registry),
    RunStarted(Start),
    #[serde(rename = "stint_begun")]
    ProcessAttached(ProcessAttached),
    BaseTaken(Base),
    ProjectDetected(Project),
    CheckRan(Outcome),
    ContractFrozen(Contract),
    Planned(Plan),
    UnitBegun(UnitBase),
    Attempted(Attempt),
    Salvaged(Salvage),
    Learned(Experience),
    Disputed(Dispute),
    Merged(Merge),
    Delivered(Candidate),
    EvaluationBegun(EvaluationRequest),
    Voted(Consensus),
    Evaluated(Evaluated),
    Accepted(Acceptance),
    Applied(Applied),
    ModelReplied(ModelReply),
    Reviewed(Review),
    #[serde(rename = "course_set")]
    EvolutionTargetSet(EvolutionTarget),
    #[serde(rename = "conceived")]
    SeedDerived(SeedDerivation),
    Inherited(InheritedWork),
    GenerationEnded(Generation),
    Reopened(Reopened),
    Rewound(Rewind),
    #[serde(rename = "errand_set")]
    ShortJobSet(ShortJob),
    #[serde(rename = "errand_done")]
    ShortJobDone(ShortJobResult),
    #[serde(rename = "staffed")]
    PoolWorkerUsed(PoolWorkerUsed),
    FollowedUp(FollowUp),
    RevisionAsked(RevisionText),
    Revised(Revised),
    Committed(Committed),
    PullRequestSent(PullRequest),
    Stopped(Stop),
}

impl Event {
    pub fn name(&self) -> String {
        serde_json::json!(self)["type"].as_str().unwrap_or_default().into()
    }

    /// What it cost, if it was a call.
    pub fn usage(&self) -> Option<Usage> {
        match self {
            Self::ModelReplied(reply) => Some(reply.usage),
            _ => self.attempt().map(|attempt| attempt.usage),
        }
    }

    /// Whether it only hands a run's work over, and leaves the run as it was.
    pub fn is_handover(&self) -> bool {
        matches!(self, Self::Applied(_) | Self::Committed(_) | Self::PullRequestSent(_))
            || ModelReply::of(self).is_some_and(|reply| reply.role == COMMIT_WRITER)
    }

    /// A worker's call, whether it was finished or interrupted.
    pub fn attempt(&self) -> Option<&Attempt> {
        Attempt::of(self).or_else(|| Salvage::of(self).map(|salvage| &salvage.0))
    }
}

/// What `auto` was asked for. The ids are chosen now, so that a crash cannot start either twice.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AutoRequest {
    pub goal: String,
    pub folder: PathBuf,
    pub interview_id: SessionId,
    pub run_id: SessionId,
    pub bounds: AutoBounds,
    pub options: Options,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AutoBounds {
    pub rounds: usize,
    pub repairs: usize,
    pub skip_run: bool,
    /// A program that answers for the requester, and how many seconds it has.
    pub requester: Option<(Vec<String>, u64)>,
    /// Whether it ends by opening a pull request.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pull_request: bool,
}

impl Default for AutoBounds {
    fn default() -> Self {
        Self { rounds: 12, repairs: 5, skip_run: false, requester: None, pull_request: false }
    }
}

/// A Seed after its review, and any repairs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Graded {
    pub written: WrittenSeed,
    pub findings: Vec<Finding>,
    pub repairs: usize,
}

/// The repositories that interviews may draw on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registry {
    pub repositories: Vec<Registered>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registered {
    pub path: PathBuf,
    pub name: String,
    pub desc: String,
    pub is_default: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WrittenSeed {
    pub path: PathBuf,
    pub seed: Seed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub seed: Seed,
    pub seed_hash: String,
    /// Absent when the Seed came through a pipe.
    pub seed_path: Option<PathBuf>,
    pub folder: PathBuf,
    pub options: Options,
    /// The vendor of the worker's model, where it is known.
    pub worker_vendor: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub checks_only: bool,
    pub strict: bool,
    /// Bring an approved candidate into the user's files.
    pub apply: bool,
    /// How many units may be worked on at once.
    pub jobs: usize,
    /// For each unit, the first one included.
    pub attempts: usize,
    /// How many a rejected run may have in all.
    pub generations: usize,
    /// The name that the user gave its lineage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lineage: Option<String>,
    pub limits: Limits,
    /// Settings that were given as flags, and that a resume must be given too.
    pub overrides: BTreeMap<String, String>,
    /// What the interview of `auto` has used of the limits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spent_before: Option<(Usage, std::time::Duration)>,
}

/// A process takes up a run. The time for which no process had it does not count as the run's.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ProcessAttached {
    pub limits: Limits,
}

/// A machine of a pool has done a task of this run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PoolWorkerUsed {
    pub worker: String,
    pub confinement: Confinement,
}

/// An attempt that a pause, a signal or a crash interrupted. It goes on from these files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Salvage(pub Attempt);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Base {
    pub commit: CommitId,
    /// Files of the base that no checkout may hold, because they are Seeds.
    pub withheld: Vec<String>,
    /// Where the history is, if the folder has no repository of its own.
    pub history: Option<PathBuf>,
    /// The git folder that has the run's refs. It outlasts a linked worktree that the project was
    /// in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub storage: Option<PathBuf>,
    /// Folders among the user's files that it lacks, because they are repositories of their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repositories: Vec<String>,
    /// What the user has given `verify` in place of its `mechanical.toml`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overrides: Option<String>,
    /// The branch of the user's that the work is meant for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub users_branch: Option<String>,
    /// What stands before the run's id in the name of its branch.
    #[serde(default = "usual_branch_prefix")]
    pub branch_prefix: String,
}

/// The default of a setting, and the prefix of every run that has recorded none.
pub const USUAL_BRANCH_PREFIX: &str = "ooo/";

fn usual_branch_prefix() -> String {
    USUAL_BRANCH_PREFIX.into()
}

impl Base {
    /// A commit of the project's own repository.
    pub fn at(commit: CommitId) -> Self {
        Self {
            commit,
            withheld: vec![],
            history: None,
            storage: None,
            repositories: vec![],
            overrides: None,
            users_branch: None,
            branch_prefix: usual_branch_prefix(),
        }
    }
}

/// The commit that a unit's work starts from: whatever had been merged by then.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnitBase {
    pub unit: usize,
    pub commit: CommitId,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Merge {
    pub unit: usize,
    pub onto: CommitId,
    /// With conflicts, this holds both sides of each and is not on the branch.
    pub commit: CommitId,
    pub conflicts: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub unit: usize,
    pub criteria: Vec<usize>,
    pub number: usize,
    pub agent: String,
    /// Absent when routing is off.
    pub route: Option<Route>,
    /// The persona that it was given, when earlier attempts were stuck.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "aid")]
    pub nudge: Option<PersonaNudge>,
    /// Why the worker did not finish, if it did not.
    pub cut_short: Option<String>,
    /// The files as the worker left them.
    pub commit: CommitId,
    /// What it did that is not in that commit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
    pub reply: String,
    pub usage: Usage,
}

/// One evaluation that was asked for. Each runs its checks and its judges afresh.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EvaluationRequest {
    pub number: usize,
    pub consensus: bool,
    pub deliberative: bool,
    /// The Seed's file no longer has the pinned hash.
    pub seed_edited: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evaluated {
    pub verdict: Verdict,
    pub evaluation: Evaluation,
}

/// What Wonder and Reflect gave a generation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SeedDerivation {
    pub parent: Option<usize>,
    pub questions: Vec<String>,
    pub similarity: Option<f64>,
    pub advice: String,
}

/// A person has asked for a generation's verdict to be drawn again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reopened {
    pub generation: usize,
}

/// An apply, or the undoing of one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Applied {
    pub files: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undone: bool,
    /// The candidate that the user's files hold afterwards. An apply that names none brought the
    /// candidate of its own generation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<CommitId>,
    /// The files that it removed, and of which only the run has a copy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed_uncommitted: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelReply {
    pub role: String,
    pub model: String,
    /// Absent when the reply could not be used; it was paid for all the same.
    pub reply: Option<serde_json::Value>,
    pub usage: Usage,
}

/// A short piece of work that a process of its own is to do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ShortJob {
    #[serde(rename = "chore")]
    pub request: JobRequest,
    pub overrides: BTreeMap<String, String>,
}

/// `turns` is how many answers the interview had, which tells one round from the next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobRequest {
    Round { interview: SessionId, turns: usize },
    Close { interview: SessionId, turns: usize, goal: Option<String>, force: bool },
    Review(Submission),
    Drift { alignment: Submission, constraint: f64, ontology: f64 },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ShortJobResult {
    pub value: serde_json::Value,
}

/// A process lets go of a workflow.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    pub cause: String,
    pub kind: StopKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pause: Option<PauseReason>,
}

impl Stop {
    pub fn completed() -> Self {
        Self { cause: String::new(), kind: StopKind::Completed, pause: None }
    }

    /// Why it is paused. The first release stored only its message, so for a stop of that release
    /// the reason is read from the words that it used. No message of today is matched.
    pub fn pause_reason(&self) -> PauseReason {
        match self.pause {
            Some(reason) => reason,
            None if self.cause.starts_with("the run has reached") => PauseReason::LimitReached,
            None if self.cause.starts_with("Reflect would loosen") => {
                PauseReason::LooseningProposed
            }
            None => PauseReason::Other,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PauseReason {
    /// A limit on time, tokens or cost.
    LimitReached,
    /// Reflect would ask less of the work than the Seed does, which only the user may decide.
    LooseningProposed,
    /// A revision has a question for the user.
    RevisionUnclear,
    /// Any other, such as a question or a login. A reason of a newer version is read as this.
    #[serde(rename = "paused", other)]
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopKind {
    Completed,
    /// It waits for a person, or for a limit to be raised.
    Paused,
    Failed,
    Cancelled,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::PauseReason::{LimitReached, LooseningProposed, Other};
    use super::*;

    #[test]
    fn a_pause_of_any_version_has_its_reason() {
        for (cause, stored_reason, expected) in [
            ("the run has reached its limit", None, LimitReached),
            ("Reflect would loosen the Seed", None, LooseningProposed),
            ("you asked for a pause", None, Other),
            ("in other words", Some("limit_reached"), LimitReached),
            ("the run has reached a question", Some("paused"), Other),
            ("in other words", Some("of_a_newer_version"), Other),
        ] {
            let stored = json!({"cause": cause, "kind": "paused", "pause": stored_reason});
            let stop: Stop = serde_json::from_value(stored).unwrap();
            assert_eq!(stop.pause_reason(), expected, "{cause}");
        }
    }
}
