//! The key of every step, each with the type of its result.
//!
//! A resume finds what is already done by these texts, so a released one never changes. A key
//! that holds only a position, such as "the second attempt", also takes the step's input.

use ouroboros_core::candidate::Candidate;
use ouroboros_core::consensus::Consensus;
use ouroboros_core::contract::{Action, Contract, Dispute};
use ouroboros_core::event::{
    Attempt, AutoRequest, Base, Evaluated, EvaluationRequest, Graded, Merge, ModelReply,
    PoolWorkerUsed, Salvage, SeedDerivation, ShortJob, ShortJobResult, Start, Stop, UnitBase,
    WrittenSeed,
};
use ouroboros_core::evolution::{InheritedWork, Persona};
use ouroboros_core::follow_up::FollowUp;
use ouroboros_core::id::{CheckId, TreeId};
use ouroboros_core::interview::{Answer, Request, Round};
use ouroboros_core::outcome::Outcome;
use ouroboros_core::plan::Plan;
use ouroboros_core::product::Product;
use ouroboros_core::project::Project;
use ouroboros_core::qa::Review;
use ouroboros_core::revision::Revised;
use ouroboros_core::routing::Experience;
use ouroboros_core::text;
use ouroboros_core::verdict::TestChange;
use ouroboros_journal::StepKey;

use crate::prompts::Prompt;

// What a generation begins with.
pub(crate) static START: StepKey<Start> = StepKey::fixed("start");
pub(crate) static BASE: StepKey<Base> = StepKey::fixed("base");
pub(crate) static PROJECT: StepKey<Project> = StepKey::fixed("project");
pub(crate) static INHERITED_WORK: StepKey<InheritedWork> = StepKey::fixed("heritage");

// What a run begins with that goes on from an earlier one.
pub(crate) static FOLLOW_UP: StepKey<FollowUp> = StepKey::fixed("follow-up");
pub(crate) static REVISED: StepKey<Revised> = StepKey::fixed("revised");
/// It stands in for [`START`], which a revision records with its parent's Seed.
pub(crate) static REVISED_START: StepKey<Start> = StepKey::fixed("revised/start");

// What each phase of a run ends with.
pub(crate) static CONTRACT: StepKey<Contract> = StepKey::fixed("contract");
pub(crate) static PLAN: StepKey<Plan> = StepKey::fixed("plan");
pub(crate) static CANDIDATE: StepKey<Candidate> = StepKey::fixed("candidate");

// The way from one generation's Seed to the next.
pub(crate) const WONDER: StepKey<ModelReply> = StepKey::fixed("wonder");
pub(crate) const REFLECT: StepKey<ModelReply> = StepKey::fixed("reflect");
pub(crate) static SEED_DERIVATION: StepKey<SeedDerivation> = StepKey::fixed("conception");

// Pauses that happen once. A user who resumes has had their say.
pub(crate) static ENVIRONMENT_PAUSE: StepKey<Stop> = StepKey::fixed("doubt");
pub(crate) static LOOSENING_PAUSE: StepKey<Stop> = StepKey::fixed("loosening");

pub(crate) static INTERVIEW_REQUEST: StepKey<Request> = StepKey::fixed("request");
pub(crate) static AUTO_REQUEST: StepKey<AutoRequest> = StepKey::fixed("mission");
pub(crate) static GRADED_SEED: StepKey<Graded> = StepKey::fixed("graded");

pub(crate) static SHORT_JOB: StepKey<ShortJob> = StepKey::fixed("errand");
pub(crate) static SHORT_JOB_RESULT: StepKey<ShortJobResult> = StepKey::fixed("result");
pub(crate) static SHORT_JOB_DELIVERED: StepKey<Stop> = StepKey::fixed("delivered");

/// The model's reply that the step `step` is drawn from.
pub(crate) fn reply_for<T>(step: &StepKey<T>) -> StepKey<ModelReply> {
    step.child("reply")
}

/// The pause over a recorded `step` whose input is not the one that a resume has for it.
pub(crate) fn other_input_pause<T>(step: &StepKey<T>) -> StepKey<Stop> {
    step.child("other-input")
}

/// Results of checks are shared within a round, and never between two.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CheckRound {
    First,
    /// The first round begun anew, because the user may have mended the environment since a pause.
    AfterEnvironmentPause,
    /// The round of the evaluation with this number, which is 2 or more.
    LaterEvaluation(usize),
}

/// A check is known by its tree and its content. So a unit's gate, the integration and the
/// evaluation share results without knowing of each other.
pub(crate) fn check(round: CheckRound, tree: &TreeId, action: &Action) -> StepKey<Outcome> {
    let round = match round {
        CheckRound::First => "1".into(),
        CheckRound::AfterEnvironmentPause => "1b".into(),
        CheckRound::LaterEvaluation(number) => number.to_string(),
    };
    StepKey::new(format!("check/{round}/{}/{}", &tree[..16], &action.hash()[..16]))
}

/// The second run of a check whose first outcome has a doubt.
pub(crate) fn second_run(first: &StepKey<Outcome>) -> StepKey<Outcome> {
    first.child("again")
}

/// The run of a check on a probe, which has a shorter time limit than any other.
pub(crate) fn probe(usual: &StepKey<Outcome>) -> StepKey<Outcome> {
    usual.child("probe")
}

pub(crate) fn test_change_ruling(changes: &[TestChange]) -> StepKey<ModelReply> {
    StepKey::new(format!("test-change/{}", &text::fingerprint(&changes)[..16]))
}

/// The reviser's reply to the request, or to the answer before, from 1.
pub(crate) fn revision_reply(round: usize) -> StepKey<ModelReply> {
    REVISED.child(format_args!("reply/{round}"))
}

/// The message for a commit of the work as `tree` has it.
pub(crate) fn commit_message(tree: &TreeId) -> StepKey<ModelReply> {
    StepKey::new(format!("commit-message/{}", &tree[..16]))
}

pub(crate) fn proposed_checks(round: usize) -> StepKey<ModelReply> {
    StepKey::new(format!("proposal/{round}"))
}

/// The check author is asked once for every criterion, and once more for those with faults.
#[derive(Debug, Clone, Copy)]
pub(crate) enum AuthorPass {
    Write,
    Repair,
}

impl AuthorPass {
    pub(crate) fn verb(self) -> &'static str {
        match self {
            Self::Write => "write",
            Self::Repair => "repair",
        }
    }
}

pub(crate) fn authored_checks(pass: AuthorPass, criteria: &[usize]) -> StepKey<ModelReply> {
    CONTRACT.child(format_args!("{}/{}", pass.verb(), criteria[0])).with_input(&criteria)
}

pub(crate) fn unit_base(unit: usize) -> StepKey<UnitBase> {
    StepKey::new(format!("unit/{unit}"))
}

pub(crate) fn attempt(unit: usize, number: usize) -> StepKey<Attempt> {
    unit_base(unit).child(format_args!("attempt/{number}"))
}

/// What call number `call` of an attempt had done when it was interrupted.
pub(crate) fn salvage(attempt: &StepKey<Attempt>, call: usize) -> StepKey<Salvage> {
    attempt.child(format_args!("salvage/{call}"))
}

pub(crate) fn merge(unit: usize, number: usize) -> StepKey<Merge> {
    unit_base(unit).child(format_args!("merge/{number}"))
}

pub(crate) fn dispute(check: &CheckId) -> StepKey<Dispute> {
    StepKey::new(format!("dispute/{check}"))
}

pub(crate) fn pool_worker(used: &PoolWorkerUsed) -> StepKey<PoolWorkerUsed> {
    StepKey::new(format!("staff/{}", text::fingerprint(used)))
}

/// What the router learned from an attempt of `session`. It is in the project's own session.
pub(crate) fn experience(session: &str, attempt: &Attempt) -> StepKey<Experience> {
    StepKey::new(format!("{session}/{}/{}", attempt.unit, attempt.number))
}

pub(crate) fn evaluation(number: usize) -> StepKey<EvaluationRequest> {
    StepKey::new(format!("evaluation/{number}"))
}

/// Each acceptance by a person gives the same evaluation a new verdict.
pub(crate) fn verdict(evaluation_number: usize, acceptances: usize) -> StepKey<Evaluated> {
    evaluation(evaluation_number).child(format_args!("verdict/{acceptances}"))
}

/// The judge's reply on some criteria and one part of the diff, from 1.
pub(crate) fn judgement(
    evaluation_number: usize,
    part: usize,
    criteria: &[usize],
) -> StepKey<ModelReply> {
    evaluation(evaluation_number).child(format_args!("judge/{part}/{}", criteria[0]))
}

pub(crate) fn consensus(evaluation_number: usize) -> StepKey<Consensus> {
    evaluation(evaluation_number).child("consensus")
}

/// One seat's vote on one part of the diff. Both are numbered from 1.
pub(crate) fn vote(evaluation_number: usize, seat: usize, part: usize) -> StepKey<ModelReply> {
    evaluation(evaluation_number).child(format_args!("seat/{seat}/{part}"))
}

/// What an advocate or the chair says of one part of the diff, from 1.
pub(crate) fn deliberation(
    evaluation_number: usize,
    speaker: Prompt,
    part: usize,
) -> StepKey<ModelReply> {
    evaluation(evaluation_number).child(format_args!("{}/{part}", speaker.name()))
}

pub(crate) fn answer(turn: usize) -> StepKey<Answer> {
    StepKey::new(format!("answer/{turn}"))
}

/// The round that asks for answer number `turn`.
pub(crate) fn interview_round(turn: usize) -> StepKey<Round> {
    StepKey::new(format!("round/{turn}"))
}

/// The Seed of an interview that has had `turns` answers, and perhaps a confirmed goal.
pub(crate) fn written_seed(turns: usize, goal: Option<&str>) -> StepKey<WrittenSeed> {
    closing("seed", turns, goal)
}

pub(crate) fn repaired_seed(first: &StepKey<WrittenSeed>, repair: usize) -> StepKey<WrittenSeed> {
    first.child(format_args!("repair/{repair}"))
}

pub(crate) fn written_product(turns: usize, goal: Option<&str>) -> StepKey<Product> {
    closing("product", turns, goal)
}

fn closing<T>(document: &str, turns: usize, goal: Option<&str>) -> StepKey<T> {
    let key = StepKey::new(format!("{document}/{turns}"));
    match goal {
        Some(goal) => key.child(&text::digest(goal)[..12]),
        None => key,
    }
}

pub(crate) fn review(number: usize) -> StepKey<Review> {
    StepKey::new(format!("review/{number}"))
}

pub(crate) fn review_reply(number: usize, submission: &serde_json::Value) -> StepKey<ModelReply> {
    review(number).child(&text::fingerprint(submission)[..12])
}

pub(crate) fn persona_advice(persona: Persona) -> StepKey<ModelReply> {
    StepKey::new(text::name(&persona))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each expected text is one that a released version wrote.
    #[test]
    fn keys_are_written_as_released() {
        let tree = TreeId::new("4b825dc642cb6eb9a060e54bf8d69288fbee4904");
        let command = Action::command("true");
        let seed = written_seed(3, Some("A goal"));
        for (key, expected) in [
            (
                check(CheckRound::First, &tree, &command).to_string(),
                "check/1/4b825dc642cb6eb9/18e34ad26e900b17",
            ),
            (
                check(CheckRound::AfterEnvironmentPause, &tree, &command).to_string(),
                "check/1b/4b825dc642cb6eb9/18e34ad26e900b17",
            ),
            (authored_checks(AuthorPass::Repair, &[11, 12]).to_string(), "contract/repair/11"),
            (reply_for(&PLAN).to_string(), "plan/reply"),
            (salvage(&attempt(2, 3), 1).to_string(), "unit/2/attempt/3/salvage/1"),
            (merge(2, 1).to_string(), "unit/2/merge/1"),
            (reply_for(&dispute(&CheckId::of(2, 1))).to_string(), "dispute/2.1/reply"),
            (verdict(2, 0).to_string(), "evaluation/2/verdict/0"),
            (judgement(1, 2, &[21, 22]).to_string(), "evaluation/1/judge/2/21"),
            (consensus(1).to_string(), "evaluation/1/consensus"),
            (vote(1, 3, 2).to_string(), "evaluation/1/seat/3/2"),
            (
                deliberation(1, Prompt::DevilsAdvocate, 2).to_string(),
                "evaluation/1/devils-advocate/2",
            ),
            (deliberation(1, Prompt::Chair, 1).to_string(), "evaluation/1/chair/1"),
            (answer(4).to_string(), "answer/4"),
            (reply_for(&interview_round(1)).to_string(), "round/1/reply"),
            (repaired_seed(&seed, 2).to_string(), "seed/3/0baf0cb11531/repair/2"),
            (written_product(3, None).to_string(), "product/3"),
            (review(2).to_string(), "review/2"),
            (persona_advice(Persona::Hacker).to_string(), "hacker"),
        ] {
            assert_eq!(key, expected);
        }
    }
}
