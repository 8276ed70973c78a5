//! What the user can have done. Long work goes to a process of its own, so that leaving stops nothing.

use ouroboros_core::event::Acceptance;
use ouroboros_core::limits::Limits;
use ouroboros_engine::{Engine, Error, Result, State};

pub(super) enum Action {
    Pause,
    Resume,
    Cancel,
    Accept(Acceptance),
    Apply,
    Rewind(usize),
    /// With nothing, what was typed.
    Answer(Option<String>),
    NextRound,
    Finish,
    Search,
    Set(&'static str),
}

impl Action {
    /// Does it to the run `id`, and says what came of that.
    pub(super) async fn steer(self, engine: &Engine, id: &str, typed: String) -> Result<String> {
        match self {
            Self::Pause => {
                engine.pause(id)?;
                Ok("It pauses once the calls in flight have ended.".into())
            }
            Self::Resume => match engine.state(id)? {
                State::Running => Err(Error::input("it is running", "")),
                State::Completed => Err(Error::input("it has ended", "")),
                _ => engine.detach(id, Limits::default()).await.map(|_| "Resumed.".into()),
            },
            Self::Cancel => {
                engine.cancel(id, "the user asked for it").await?;
                Ok("Cancelled. Press r to resume it.".into())
            }
            Self::Accept(acceptance) => {
                let note = Some(typed).filter(|note| !note.trim().is_empty());
                engine.record_acceptance(id, Acceptance { note, ..acceptance })?;
                engine.detach(id, Limits::default()).await?;
                Ok("Accepted. The verdict is being drawn again.".into())
            }
            Self::Apply => {
                let report = engine.apply(id, false).await?;
                Ok(format!("{}. {}", report.headline(), report.notes.join(" ")).trim_end().into())
            }
            Self::Rewind(to) => {
                engine.rewind(id, to)?;
                Ok(format!("The next generation will descend from generation {to}."))
            }
            _ => Ok(String::new()),
        }
    }
}
