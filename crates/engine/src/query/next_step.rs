//! What has come of a run, and what its user can do next, in the words that every face shows.

use std::time::Duration;

use ouroboros_core::event::{Base, PauseReason, Start};
use ouroboros_core::evidence::Evidence;
use ouroboros_core::evolution::{Lineage, MOST_GENERATIONS, StopReason};
use ouroboros_core::follow_up::FollowUpKind;
use ouroboros_core::id::SessionId;
use ouroboros_core::log::OrLog;
use ouroboros_core::objection::Remedy;
use ouroboros_core::text;
use ouroboros_core::verdict::{TestChange, Verdict};
use serde::Serialize;

use crate::{Reader, Report, Result, State, WhyStopped};

const READ_THE_CHANGE: &str = "read the change";
const READ_WHAT_IS_NEW: &str = "read only what is new since the earlier run";
const TRY_IT: &str = "try it in your files; `--undo` takes it out";

/// Something to type next, and what for.
#[derive(Debug, Clone, Serialize)]
pub struct NextCommand {
    pub command: String,
    /// It follows the word "to".
    pub purpose: &'static str,
}

impl NextCommand {
    pub(super) fn new(words: &str, purpose: &'static str) -> Self {
        Self { command: format!("ouroboros {}", words.trim_end()), purpose }
    }

    pub fn only_shows_the_change(&self) -> bool {
        [READ_THE_CHANGE, READ_WHAT_IS_NEW, TRY_IT].contains(&self.purpose)
    }
}

/// A command's words with `ID` for the run's id, and its purpose.
type Step = (String, &'static str);

pub(super) fn outcome(report: &Report) -> String {
    let (met, all) = report.progress();
    let count = |evidence| report.criteria.iter().filter(|c| c.evidence == evidence).count();
    let kinds = [
        Evidence::Proved,
        Evidence::Held,
        Evidence::Judged,
        Evidence::Accepted,
        Evidence::Failed,
        Evidence::Unverified,
    ];
    let tally = kinds.into_iter().filter(|kind| count(*kind) > 0);
    let tally: Vec<_> =
        tally.map(|kind| format!("{} {}", count(kind), text::name(&kind))).collect();
    let purpose = text::capitalised(report.phase.purpose());
    // Under "rejected", it would be puzzling to read only that every criterion is met.
    let but = if met == all && !report.objections.is_empty() {
        ", but the work as a whole falls short"
    } else {
        ""
    };
    match (report.state, report.verdict) {
        (State::Running, None) => format!("{purpose}, with {met} of {all} criteria worked on."),
        (State::Running, _) => format!("{purpose}, with {met} of {all} criteria met so far."),
        (State::Interrupted, _) => {
            "Its process ended before it did. No finished step is lost.".into()
        }
        (State::Completed, None) => "The Seed was evolved, and nothing was built.".into(),
        (State::Completed, _) if all == 0 => "The project's own checks decided.".into(),
        (State::Completed, _) => {
            format!("{met} of {all} criteria are met ({}){but}.", tally.join(", "))
        }
        _ => {
            let cause = report.stopped.as_deref().and_then(|cause| cause.lines().next());
            text::capitalised(cause.unwrap_or("it has stopped").trim_end_matches('.')) + "."
        }
    }
}

/// The next step in a sentence, for a page. Its commands stand between backticks.
pub(super) fn next_step(report: &Report) -> String {
    let objection = report.objections.iter().find_map(|objection| objection.hint.clone());
    let sentence = match (report.state, report.verdict) {
        (State::Running, _) => None,
        (State::Completed, _) if report.whereabouts().is_some() => report.whereabouts(),
        (State::Completed, Some(Verdict::Unverified)) => objection,
        (State::Completed, Some(_)) if !report.next_commands().is_empty() => None,
        _ => report.hint.clone(),
    };
    sentence.unwrap_or_else(|| {
        // A page has the diff on it already.
        let step = report.next_commands().into_iter().find(|next| !next.only_shows_the_change());
        let sentence = |NextCommand { command, purpose }| format!("To {purpose}: `{command}`.");
        step.map(sentence).unwrap_or_default()
    })
}

impl Reader {
    /// What the user of a run may want to type next, the likeliest first.
    pub fn next_commands(&self, report: &Report) -> Vec<NextCommand> {
        let mut commands = report.next_commands();
        let is_waiting = report.verdict == Some(Verdict::Approved)
            && report.state == State::Completed
            && report.has_own_branch
            && report.whereabouts().is_none();
        if is_waiting && self.has_project_moved_on(report).or_log("HEAD is unknown") == Some(true) {
            let words = format!("rebase {}", report.session_id);
            let rebase = NextCommand::new(&words, "check it with your newer commits first");
            commands.insert(commands.partition_point(NextCommand::only_shows_the_change), rebase);
        }
        commands
    }

    /// Whether the user's HEAD is another commit than the one that the run began on.
    fn has_project_moved_on(&self, report: &Report) -> Result<bool> {
        let kept = self.kept_history(&report.session_id)?;
        let Some((start, base)) = kept.last::<Start>().zip(kept.last::<Base>()) else {
            return Ok(false);
        };
        let repository = self.repository(start, base)?;
        match repository.committed_part(&base.commit)?.filter(|_| base.history.is_none()) {
            // A rebase onto another branch was judged on newer code than HEAD, and not on older.
            Some(began_on) => {
                let head = repository.resolve("HEAD")?;
                Ok(head != began_on && repository.descends_from(&head, &began_on))
            }
            None => Ok(false),
        }
    }
}

impl Report {
    /// Those that follow from its journal alone.
    fn next_commands(&self) -> Vec<NextCommand> {
        let steps = match (self.state, self.stop_reason) {
            (State::Completed, _) => self.steps_after_its_end(),
            (State::Running, _) => {
                vec![("job wait ID".into(), "wait for its verdict"), ("tui ID".into(), "watch it")]
            }
            (_, Some(WhyStopped::Paused(PauseReason::RevisionUnclear))) => {
                vec![("revise ID \"your answer\"".into(), "answer its question")]
            }
            (_, Some(WhyStopped::Paused(PauseReason::LimitReached))) => {
                let worked = Duration::from_secs(self.active_seconds);
                let raise = self.limits.reached(worked, &self.usage).map(|reached| reached.raise);
                let words = format!("resume ID {}", raise.unwrap_or_default());
                vec![(words, "go on with a higher limit")]
            }
            _ => vec![("resume ID".into(), "go on from where it stopped")],
        };
        let command = |(words, purpose): Step| {
            NextCommand::new(&words.replacen("ID", &self.session_id, 1), purpose)
        };
        steps.into_iter().map(command).collect()
    }

    fn steps_after_its_end(&self) -> Vec<Step> {
        let step = |words: &str, purpose| (words.to_owned(), purpose);
        let Some(verdict) = self.verdict else {
            return vec![
                step("lineage diff ID", "see how the Seed has changed"),
                step("ralph ID", "have it built"),
            ];
        };
        // A folder that is no repository of the user's has nowhere to commit to.
        let can_commit = self.history.is_none();
        if self.pull_request.is_some() {
            return vec![step("revise ID --from-pr", "take up the review")];
        } else if self.commit.is_some() {
            return vec![step("pr ID", "open a pull request")];
        } else if self.applied && verdict == Verdict::Approved {
            let commit = can_commit.then(|| step("apply ID --commit", "commit it"));
            return commit.into_iter().chain([step("apply ID --undo", "take it back")]).collect();
        }

        let mut steps = Vec::new();
        // A changed test is decided by its diff, and its failure in the old form tells little.
        if self.has_failing_check && (verdict == Verdict::Rejected || self.test_changes.is_empty())
        {
            steps.push(step("status ID --checks", "see what was expected and what happened"));
        }
        let is_to_read = self.has_own_branch || !self.test_changes.is_empty();
        if is_to_read && !self.changed_files.is_empty() {
            let is_revised =
                self.follows.as_ref().is_some_and(|run| run.kind != FollowUpKind::Rebase);
            steps.push(step("diff ID", READ_THE_CHANGE));
            steps.extend(is_revised.then(|| step("diff ID --new", READ_WHAT_IS_NEW)));
        }
        if verdict == Verdict::Unverified {
            steps.extend(self.steps_to_verify());
        }
        if !self.has_own_branch {
            return steps;
        }
        if verdict == Verdict::Approved {
            let is_sent = self.follows.as_ref().is_some_and(|run| run.pull_request.is_some());
            steps.push(match (is_sent, can_commit) {
                (true, _) => step("pr ID", "update the pull request"),
                (false, true) => step("apply ID --commit", "commit it"),
                (false, false) => step("apply ID", "bring it into your files"),
            });
        }
        steps.push(step("revise ID \"what to change\"", "have it changed"));
        if self.stop_reason == Some(WhyStopped::Ended(StopReason::GenerationLimit))
            && verdict == Verdict::Rejected
        {
            steps.push(step("ralph ID", "let the agent keep trying"));
        }
        steps.extend(self.applied.then(|| step("apply ID --undo", "take it out of your files")));
        steps
    }

    /// The remedies that are one command. Each objection's hint has the others.
    fn steps_to_verify(&self) -> Vec<Step> {
        let remedies = || self.objections.iter().filter_map(|objection| objection.remedy);
        let mut steps = Vec::new();
        let unshown = remedies().filter_map(Remedy::criterion_to_accept);
        let numbers: Vec<_> = unshown.map(|number| number.to_string()).collect();
        if !numbers.is_empty() {
            let can_be_tried =
                self.has_own_branch && !self.applied && !self.changed_files.is_empty();
            steps.extend(can_be_tried.then(|| ("apply ID --force".into(), TRY_IT)));
            let words = format!("accept ID {}", numbers.join(","));
            steps.push((words, "say that you have checked it yourself"));
        }
        if remedies().any(|remedy| remedy == Remedy::ReviewTestChange) {
            let flag = |change: &TestChange| {
                Some(format!(" --test-change {}", shlex::try_quote(&change.path).ok()?))
            };
            let flags: String = self.test_changes.iter().filter_map(flag).collect();
            let words = (!flags.is_empty()).then(|| format!("accept ID{flags}"));
            steps.extend(words.map(|words| (words, "say that the change to the tests is right")));
        }
        if self.has_own_branch && remedies().any(|remedy| remedy == Remedy::EvaluateAgain) {
            steps.push(("evaluate ID".into(), "judge it again, once the cause is gone"));
        }
        steps
    }
}

pub(super) fn hint_after(reason: StopReason, id: &SessionId, lineage: &Lineage) -> String {
    let stable = if lineage.has_converged() {
        "The ontology is stable, but the work still fails. "
    } else {
        ""
    };
    match reason {
        StopReason::Approved => format!("Bring it into your files with `ouroboros apply {id}`."),
        StopReason::Unverified => {
            format!("Nothing failed. `ouroboros status {id}` says what is left to show.")
        }
        StopReason::OntologyStable => {
            format!("That is no verdict on any work. Build it with `ouroboros ralph {id}`.")
        }
        StopReason::GenerationLimit if lineage.best().is_none() => {
            format!("Go on with `ouroboros evolve {id}`.")
        }
        StopReason::GenerationLimit => {
            format!("{stable}Allow more generations with `ouroboros ralph {id}`.")
        }
        StopReason::Exhausted => format!(
            "{stable}A lineage has at most {MOST_GENERATIONS} generations. \
             Amend the Seed, and run the child."
        ),
        StopReason::Stagnated | StopReason::Oscillation | StopReason::RepetitiveFeedback => {
            format!(
                "{stable}Three generations gained nothing. Amend the Seed, \
             go back with `ouroboros lineage rewind {id} N`, \
             or try a stronger model with `ouroboros ralph {id} --model NAME`."
            )
        }
    }
}

/// What `verify` judges is on a branch of the user's, so it is neither applied nor evolved.
pub(super) fn hint_after_verify(verdict: Verdict, id: &SessionId) -> String {
    match verdict {
        Verdict::Approved => "Merge it.".into(),
        Verdict::Rejected => "Correct the change, then run `verify` again.".into(),
        Verdict::Unverified => {
            format!("Nothing failed. `ouroboros status {id}` says what is left to show.")
        }
    }
}
