//! What the user can have done.
//!
//! Long work goes to a process of its own, so that leaving the terminal UI stops nothing.

use ouroboros_core::candidate::Acceptance;
use ouroboros_core::id::SessionId;
use ouroboros_engine::{
    ContinueJob, Engine, Error, InterviewReply, Result, RewindLineage, Sender, State,
};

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
    /// Go back to the generation with this number.
    Rewind(usize),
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
    ) -> Result<String> {
        let sender = Sender::terminal();
        match self {
            Self::Pause => {
                engine.jobs().pause(id)?;
                Ok("It pauses once the calls in flight have ended.".into())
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
                    Ok("Resumed.".into())
                }
            },
            Self::Cancel => {
                engine.jobs().cancel(id, None, &sender).await?;
                Ok("Cancelled. Press r to resume it.".into())
            }
            Self::Accept(acceptance) => {
                let note = Some(typed).filter(|note| !note.trim().is_empty());
                let job = engine.accept(id, Acceptance { note, ..acceptance })?;
                engine.jobs().detach(&job).await?;
                Ok("Accepted. The verdict is being drawn again.".into())
            }
            Self::Apply => {
                let report = engine.apply(id, false).await?;
                Ok(format!("{}. {}", report.headline(), report.notes.join(" ")).trim_end().into())
            }
            Self::Rewind(to_generation) => {
                engine.rewind(
                    &RewindLineage { lineage_id: id.to_string(), to_generation },
                    &sender,
                )?;
                Ok(format!("The next generation will descend from generation {to_generation}."))
            }
        }
    }
}
