//! What stands between work and its approval, and what a person can do about it.

use crate::evidence::Gap;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Objection {
    pub reason: String,
    /// The criterion that it is to, unless it is to the work as a whole.
    pub criterion: Option<usize>,
    /// An objection with a remedy leaves the work unverified. One without rejects it.
    pub remedy: Option<Remedy>,
}

impl Objection {
    pub(crate) fn rejecting(reason: String) -> Self {
        Self { reason, criterion: None, remedy: None }
    }

    pub(crate) fn withholding(reason: impl Into<String>, remedy: Remedy) -> Self {
        Self { reason: reason.into(), criterion: None, remedy: Some(remedy) }
    }

    pub(crate) fn about_criterion(self, number: usize) -> Self {
        Self { criterion: Some(number), ..self }
    }

    pub fn rejects(&self) -> bool {
        self.remedy.is_none()
    }
}

/// The way on from an unverified verdict. A number is a criterion's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    GiveCheck(usize),
    GiveCheckThatFailsBefore(usize),
    ReadTheWork(usize),
    PinLines,
    MendCheck(usize),
    RaiseCheckTimeLimit(usize),
    JudgeAgain(usize),
    RaiseProjectTimeLimit,
    GetTestsRun,
    ReviewTestChange,
    EvaluateAgain,
    AskJudgeAgain,
    VoteAgain,
    NotStrict,
    SplitTheWork,
    SeeWhetherDone,
    ReviseAgain,
    CheckOneCriterion,
    GiveSeedOrTests,
}

impl Remedy {
    pub(crate) fn for_gap(gap: Gap, criterion: usize) -> Self {
        match gap {
            Gap::NoCheck | Gap::NeedsJudge | Gap::CannotFail => Self::GiveCheck(criterion),
            Gap::NeverRed => Self::GiveCheckThatFailsBefore(criterion),
            Gap::LostProof => Self::ReadTheWork(criterion),
            Gap::BadCheck => Self::MendCheck(criterion),
            Gap::TimedOut => Self::RaiseCheckTimeLimit(criterion),
            Gap::JudgeUndecided => Self::JudgeAgain(criterion),
            Gap::TestsChanged => Self::ReviewTestChange,
            Gap::CouldNotRun | Gap::Flaky => Self::EvaluateAgain,
        }
    }

    /// The criterion that a person can settle by checking it themselves, if that is a way on.
    pub fn criterion_to_accept(self) -> Option<usize> {
        match self {
            Self::GiveCheck(number)
            | Self::GiveCheckThatFailsBefore(number)
            | Self::ReadTheWork(number)
            | Self::MendCheck(number)
            | Self::RaiseCheckTimeLimit(number)
            | Self::JudgeAgain(number) => Some(number),
            _ => None,
        }
    }

    /// In words, for a change that was given to `verify`, and so had no run.
    pub fn hint_for_verify(self, id: &str) -> String {
        let with_file = "then run `verify` again with `--checks .ouroboros/mechanical.toml`.";
        match self {
            Self::RaiseProjectTimeLimit => {
                format!("Raise `timeout` in .ouroboros/mechanical.toml, {with_file}")
            }
            Self::GetTestsRun => format!(
                "Remove the cause. Or say how the tests are run, by hand or with `ouroboros detect --ask`, {with_file}"
            ),
            Self::GiveSeedOrTests => format!(
                "Pass `--seed FILE`. Or say how the tests are run, by hand or with `ouroboros detect --ask`, {with_file}"
            ),
            Self::ReviewTestChange => format!(
                "If the change to the tests is right, say so with `ouroboros accept {id} --test-change PATH`."
            ),
            Self::EvaluateAgain => "Remove the cause, then run `verify` again.".into(),
            Self::SeeWhetherDone => "See that `--base` and `--head` name what you meant.".into(),
            _ => self.hint(id),
        }
    }

    /// In words, with commands for the run that has this `id`.
    pub fn hint(self, id: &str) -> String {
        let accept = |number| format!("check it yourself and run `ouroboros accept {id} {number}`");
        match self {
            Self::GiveCheck(number) => {
                format!("Give it a `verify_command` that can fail, or {}.", accept(number))
            }
            Self::GiveCheckThatFailsBefore(number) => format!(
                "Give it a command that fails without the work, mark it `preserves: true`, or {}.",
                accept(number)
            ),
            Self::ReadTheWork(number) => format!(
                "The work may only seem done. Give it a command that tries its behaviour, or {}.",
                accept(number)
            ),
            Self::PinLines => {
                "Add tests that notice those edits, or raise `checks.max_unpinned`.".into()
            }
            Self::MendCheck(number) => format!(
                "Correct the command, whose fault `ouroboros seed check` names, or {}.",
                accept(number)
            ),
            Self::RaiseCheckTimeLimit(number) => format!(
                "Raise `execution.verify_command_timeout_seconds` and run `ouroboros evaluate \
                 {id}`, or {}. If speed is the criterion, put `timeout N` in its command.",
                accept(number)
            ),
            Self::JudgeAgain(number) => {
                format!("Ask again with `ouroboros evaluate {id}`, or {}.", accept(number))
            }
            Self::RaiseProjectTimeLimit => {
                "Raise `timeout` in .ouroboros/mechanical.toml, and start a new run.".into()
            }
            Self::GetTestsRun => format!(
                "Remove the cause, then run `ouroboros evaluate {id}`. Or say how the tests are run in \
                 .ouroboros/mechanical.toml, which `ouroboros detect --ask` can write, and start a new run."
            ),
            Self::ReviewTestChange => format!(
                "If the change to the tests is right, say so with `ouroboros accept {id} \
                 --test-change PATH`, or list the file under `may_change` in the Seed."
            ),
            Self::EvaluateAgain => format!("Remove the cause, then run `ouroboros evaluate {id}`."),
            Self::AskJudgeAgain => {
                format!("Look for yourself, or ask again with `ouroboros evaluate {id}`.")
            }
            Self::VoteAgain => {
                format!("Remove the cause, then run `ouroboros evaluate {id} --consensus`.")
            }
            Self::NotStrict => "Remove the cause, or run without `--strict`.".into(),
            Self::SplitTheWork => "Split the work into smaller Seeds.".into(),
            Self::SeeWhetherDone => "See whether the work was already done.".into(),
            Self::ReviseAgain => format!(
                "Say it in other words. If a criterion's check stands against it, change that with \
                 `ouroboros seed amend {id}`."
            ),
            Self::CheckOneCriterion => format!(
                "Give one a `verify_command`, or check one yourself and run `ouroboros accept \
                 {id} N`."
            ),
            Self::GiveSeedOrTests => {
                "Pass `--seed FILE`, or name the test command in .ouroboros/mechanical.toml.".into()
            }
        }
    }
}
