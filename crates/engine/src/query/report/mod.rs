//! A run as its user sees it. No verify command, expected output or held-out case is in here.

mod fold;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use ouroboros_core::confinement::Confinement;
use ouroboros_core::consensus::Consensus;
use ouroboros_core::drift::Drift;
use ouroboros_core::evidence::Evidence;
use ouroboros_core::evolution::PersonaNudge;
use ouroboros_core::follow_up::FollowUpKind;
use ouroboros_core::id::{CommitId, SessionId};
use ouroboros_core::judgement::Judgement;
use ouroboros_core::left_out::{self, LeftOut};
use ouroboros_core::limits::Limits;
use ouroboros_core::mechanical::{CheckKind, Standing};
use ouroboros_core::objection::Remedy;
use ouroboros_core::revision;
use ouroboros_core::routing::Route;
use ouroboros_core::seed::Difference;
use ouroboros_core::text;
use ouroboros_core::unpinned::{SearchCounts, UnpinnedLine};
use ouroboros_core::usage::Usage;
use ouroboros_core::verdict::{AllowedTestChange, Stage, TestChange, Verdict};
use serde::Serialize;

use crate::{Phase, State, WhyStopped};

#[derive(Debug, Default, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "independent facts, not a state")]
pub struct Report {
    pub session_id: SessionId,
    pub state: State,
    pub phase: Phase,
    pub verdict: Option<Verdict>,
    pub branch: String,
    pub generations: usize,
    /// The one that this report is of: the best.
    pub kept_generation: usize,
    pub lineage_id: String,
    pub stop_reason: Option<WhyStopped>,
    #[serde(rename = "way_on")]
    pub hint: Option<String>,
    pub goal: String,
    pub folder: PathBuf,
    /// The repository that has the branch, when the folder has none of its own.
    pub history: Option<PathBuf>,
    pub started_at: jiff::Timestamp,
    pub seed_hash: String,
    pub base: Option<CommitId>,
    pub candidate: Option<CommitId>,
    pub criteria: Vec<CriterionLine>,
    /// Of the latest generation.
    pub units: Vec<UnitLine>,
    pub mechanical: Vec<StageLine>,
    pub semantic: Option<Stage<Judgement>>,
    pub consensus: Option<Stage<Consensus>>,
    pub drift: Option<Drift>,
    pub objections: Vec<ObjectionLine>,
    pub changed_files: Vec<String>,
    /// What workers did that is not in the candidate, and the folder that has copies of it.
    pub left_out: Vec<LeftOut>,
    pub left_out_folder: Option<PathBuf>,
    pub test_changes: Vec<TestChange>,
    pub allowed_test_changes: Vec<AllowedTestChange>,
    pub removed_tests: Vec<String>,
    pub new_tests: Vec<NewTest>,
    pub unpinned: Vec<UnpinnedLine>,
    /// Absent if there was no search for those.
    pub unpinned_search: Option<SearchCounts>,
    pub confinement: Option<Confinement>,
    /// What is different about a run in a pool.
    pub pool: Option<String>,
    pub usage: Usage,
    pub spend: Spend,
    pub attempts: Vec<AttemptLine>,
    pub limits: Limits,
    pub active_seconds: u64,
    pub applied: bool,
    /// The latest commit of the work in the user's name.
    pub commit: Option<CommitId>,
    /// The address of the pull request that it was sent to.
    pub pull_request: Option<String>,
    pub follows: Option<FollowUpLine>,
    /// Whether `branch` is the run's own. One that was given to `verify` is the user's.
    #[serde(skip)]
    pub has_own_branch: bool,
    /// Whether a check did not pass on the candidate, so that there is an output to read.
    #[serde(skip)]
    pub has_failing_check: bool,
    /// Whether `--apply` was given, and the approved work has yet to reach the user's files.
    pub awaits_apply: bool,
    /// Why it has not, if that was tried just now.
    pub apply_error: Option<String>,
    /// Why it has no verdict yet.
    pub stopped: Option<String>,
}

/// The earlier run that this one goes on from.
#[derive(Debug, Serialize)]
pub struct FollowUpLine {
    pub session_id: SessionId,
    pub kind: FollowUpKind,
    /// What a revision has changed in the Seed.
    pub differences: Vec<Difference>,
    /// The earlier Seed's criteria that a revision has gone against, by number and description.
    pub contradicted: Vec<(usize, String)>,
    /// The address of the pull request that the earlier work was sent in.
    pub pull_request: Option<String>,
}

impl FollowUpLine {
    /// A sentence, and then one for each contradiction and each difference.
    pub fn lines(&self) -> Vec<String> {
        let kind = match self.kind {
            FollowUpKind::Amendment => "An amendment",
            FollowUpKind::Revision => "A revision",
            FollowUpKind::Rebase => "A rebase",
        };
        let mut lines = vec![format!("{kind} of {}", self.session_id)];
        lines.extend(revision::lines_on(&self.contradicted, &self.differences));
        lines
    }
}

/// One thing that stands between the work and its approval.
#[derive(Debug, Serialize)]
pub struct ObjectionLine {
    pub verdict: Verdict,
    pub reason: String,
    #[serde(rename = "way_on")]
    pub hint: Option<String>,
    #[serde(skip)]
    pub remedy: Option<Remedy>,
    /// The criterion that it is to, unless it is to the work as a whole.
    #[serde(skip)]
    pub criterion: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct CriterionLine {
    pub number: usize,
    pub description: String,
    /// Whether it rests only on an answer that `auto` gave itself.
    pub guessed: bool,
    pub evidence: Evidence,
    pub reason: String,
    pub own_tests: bool,
    pub by_hand: Option<String>,
    pub screenshots: Vec<String>,
    /// The machines of a pool that ran its checks on the candidate.
    pub checked_on: BTreeSet<String>,
}

impl CriterionLine {
    /// Its description in one line of about `width` characters, with a mark if it was guessed.
    pub fn headline(&self, width: usize) -> String {
        let mark = if self.guessed { "(guessed) " } else { "" };
        format!("{mark}{}", text::headline(&self.description, width))
    }
}

#[derive(Debug, Serialize)]
pub struct UnitLine {
    pub number: usize,
    pub criteria: Vec<usize>,
    pub attempts: usize,
    pub is_begun: bool,
    pub is_merged: bool,
}

#[derive(Debug, Serialize)]
pub struct StageLine {
    pub kind: CheckKind,
    pub standing: Standing,
    pub reason: String,
    /// Whether the project has a command for this kind of check.
    #[serde(skip)]
    pub is_configured: bool,
}

#[derive(Debug, Serialize)]
pub struct NewTest {
    pub name: String,
    pub fails_on_base: bool,
}

#[derive(Debug, Serialize)]
pub struct AttemptLine {
    pub generation: usize,
    pub unit: usize,
    pub number: usize,
    pub criteria: Vec<usize>,
    pub agent: String,
    pub route: Option<Route>,
    #[serde(rename = "aid")]
    pub nudge: Option<PersonaNudge>,
    pub cut_short: Option<String>,
    pub usage: Usage,
}

#[derive(Debug, Default, Serialize)]
pub struct Spend {
    pub by_role: BTreeMap<String, Usage>,
    pub by_unit: BTreeMap<usize, Usage>,
    pub by_tier: BTreeMap<String, Usage>,
}

impl Report {
    /// How many criteria are met, or before any verdict worked on; and how many there are.
    pub fn progress(&self) -> (usize, usize) {
        let worked =
            self.units.iter().filter(|unit| unit.is_merged).map(|unit| unit.criteria.len()).sum();
        let met = self.criteria.iter().filter(|criterion| criterion.evidence.is_met()).count();
        (if self.verdict.is_some() { met } else { worked }, self.criteria.len())
    }

    /// What was left out of the work, in sentences that can stand among others.
    pub fn left_out_notes(&self) -> Vec<String> {
        let named = left_out::sentences(&self.left_out).into_iter();
        let copies = self.left_out_folder.iter();
        named
            .map(|sentence| format!("Left out of the work. {sentence}"))
            .chain(
                copies.map(|folder| format!("Copies of what was left out: {}", folder.display())),
            )
            .collect()
    }

    /// What the search for unpinned lines came to, in a few words.
    pub fn unpinned_summary(&self) -> Option<String> {
        Some(self.unpinned_search?.summary(self.unpinned.len()))
    }

    /// What an approval cannot mean if no judge has read the change.
    pub fn note_on_missing_judge(&self) -> Option<&'static str> {
        let is_unread = self.verdict == Some(Verdict::Approved)
            && self.semantic.as_ref().and_then(Stage::done).is_none();
        is_unread.then_some(
            "No model read this change. Checks alone miss code fitted to visible tests, \
             untested parts of a request, and harm to untested behaviour.",
        )
    }

    /// Where the work has been handed over to, and what can follow from there.
    pub fn whereabouts(&self) -> Option<String> {
        let id = &self.session_id;
        match (&self.pull_request, &self.commit) {
            (Some(url), _) => Some(format!(
                "It is in {url}. `ouroboros revise {id} --from-pr` takes up the review."
            )),
            (None, Some(commit)) => Some(format!(
                "It was committed as {}. `ouroboros pr {id}` opens a pull request.",
                &commit[..12]
            )),
            (None, None) => self.applied.then(|| {
                format!("The work is in your files. `ouroboros apply {id} --commit` commits it.")
            }),
        }
    }

    /// Its verdict once it has ended, and otherwise its state.
    pub fn verdict_or_state(&self) -> String {
        self.verdict
            .filter(|_| self.state == State::Completed)
            .map_or_else(|| text::name(&self.state), |verdict| text::name(&verdict))
    }
}
