//! What the user can have done.
//!
//! Long work goes to a process of its own, so that leaving the terminal UI stops nothing.

use ouroboros_core::candidate::Acceptance;
use ouroboros_core::id::SessionId;
use ouroboros_core::revision::RevisionText;
use ouroboros_engine::{
    ContinueJob, Destination, Engine, Error, InterviewReply, PullRequestPlan, Result,
    ReviewComments, RewindLineage, Sender, State,
};

use super::dialog::Dialog;
use super::handover;

/// What a key or a dialog leads to. Some of these use the text that was typed into the dialog.
pub(super) enum UserAction {
    Run(RunAction),
    Interview(InterviewAction),
    /// Filter the list on the screen by the typed words.
    Search,
    /// Give the setting with this key the typed value.
    Set(&'static str),
}

pub(super) enum RunAction {
    Pause,
    Resume,
    Cancel,
    /// The typed text is its note.
    Accept(Acceptance),
    Apply,
    /// The typed text is its message, or with none typed, one is made by rule.
    Commit,
    /// The typed text is the name of the branch.
    CommitOnBranch,
    /// The typed text says what to change, or answers the revision's question.
    Revise,
    ReviseFromReview(ReviewComments),
    Rebase,
    /// Fetch the review comments, or work out the pull request, so as to ask about it.
    ReadReview,
    PlanPullRequest,
    SendPullRequest(Box<PullRequestPlan>),
    /// Go back to the generation with this number.
    Rewind(usize),
}

/// What a [`RunAction`] leads to on the screen.
pub(super) enum RunOutcome {
    Say(String),
    /// Another run has begun, with these remarks.
    Follow(SessionId, String),
    Ask(Dialog),
}

pub(super) enum InterviewAction {
    /// Answer with one of the offered choices.
    Choose(InterviewReply),
    /// Answer with the typed text.
    Answer,
    NextRound,
    /// Close the interview, with the typed text as its goal.
    Finish,
}

impl RunAction {
    /// Sends the request for the run `id`, and says what came of it.
    pub(super) async fn perform(
        self,
        engine: &Engine,
        id: &SessionId,
        typed: String,
    ) -> Result<RunOutcome> {
        let sender = Sender::terminal();
        let say = |words: &str| Ok(RunOutcome::Say(words.into()));
        match self {
            Self::Pause => {
                engine.jobs().pause(id)?;
                say("It pauses once the calls in flight have ended.")
            }
            Self::Resume => match engine.reader().state(id)? {
                State::Running => Err(Error::input("it is running", "")),
                State::Completed => Err(Error::input("it has ended", "")),
                State::Paused
                | State::Failed
                | State::Cancelled
                | State::Interrupted
                | State::Unreadable => {
                    let job = engine.continue_job(ContinueJob::unchanged(id), &sender)?;
                    engine.jobs().detach(&job).await?;
                    say("Resumed.")
                }
            },
            Self::Cancel => {
                engine.jobs().cancel(id, None, &sender).await?;
                say("Cancelled. Press r to resume it.")
            }
            Self::Accept(acceptance) => {
                let note = Some(typed).filter(|note| !note.trim().is_empty());
                let job = engine.accept(id, Acceptance { note, ..acceptance })?;
                engine.jobs().detach(&job).await?;
                say("Accepted. The verdict is being drawn again.")
            }
            Self::Apply => handover::apply(engine, id, Destination::Files, "").await,
            Self::Commit => handover::apply(engine, id, Destination::Commit, &typed).await,
            Self::CommitOnBranch => {
                handover::apply(engine, id, Destination::Branch(typed.trim().into()), "").await
            }
            Self::Revise => {
                handover::revise(engine, id, RevisionText { text: typed, comments: vec![] }).await
            }
            Self::ReviseFromReview(review) => {
                let id = review.session_id.clone();
                handover::revise(engine, &id, review.into_revision(None)).await
            }
            Self::Rebase => handover::rebase(engine, id).await,
            Self::ReadReview => handover::ask_about_review(engine, id).await,
            Self::PlanPullRequest => handover::ask_about_pull_request(engine, id).await,
            Self::SendPullRequest(plan) => {
                let sent = engine.send_pull_request(*plan).await?;
                say(format!("{}. {}", sent.headline(), sent.notes.join(" ")).trim_end())
            }
            Self::Rewind(to_generation) => {
                engine.rewind(
                    &RewindLineage { lineage_id: id.to_string(), to_generation },
                    &sender,
                )?;
                say(&format!("The next generation will descend from generation {to_generation}."))
            }
        }
    }
}
