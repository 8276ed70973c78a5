//! Bringing work into the user's files or their history, and taking it out again.

use std::path::Path;

use anyhow::Result;
use ouroboros_engine::{ApplyReport, ApplyRun, Destination, Sender};
use ouroboros_workspace::platform::outlast_terminal;

use super::context::{CommandContext, open_engine};
use crate::args::{AgentArgs, ApplyArgs, wording};
use crate::console::{Console, DIM, Exit, PLAIN};

pub(super) async fn apply(arguments: ApplyArgs, console: &Console) -> Result<Exit> {
    let ApplyArgs { id, commit, branch, message, keep_checks, force, .. } = arguments;
    outlast_terminal()?;
    let id = id.unwrap_or_default();
    let destination = Destination::chosen_by(branch, commit);
    // Only a commit's message calls a model, which is the run's own.
    let engine = match destination {
        Destination::Files => open_engine()?,
        Destination::Commit | Destination::Branch(_) => {
            CommandContext::for_job(&id, &AgentArgs::default())?.engine
        }
    };
    let request = ApplyRun { id, destination, force, keep_checks, wording: wording(message) };
    Ok(show(&engine.apply(&request, &Sender::terminal()).await?, console))
}

pub(super) async fn undo(id: Option<String>, console: &Console) -> Result<Exit> {
    outlast_terminal()?;
    let engine = open_engine()?;
    let report = match id {
        Some(id) => engine.undo_apply(&id).await?,
        None => engine.undo_last_apply(Path::new(".")).await?,
    };
    Ok(show(&report, console))
}

fn show(report: &ApplyReport, console: &Console) -> Exit {
    console.show(report, |page| {
        page.line(report.headline() + if report.files.is_empty() { "." } else { ":" });
        page.indented(2, DIM, report.files.join("\n"));
        if let Some(message) = &report.message {
            page.line("").indented(2, PLAIN, message).line("");
        }
        for note in &report.notes {
            page.line(note);
        }
        if !report.undone && report.commit.is_none() && !report.files.is_empty() {
            let id = &report.session_id;
            page.styled(DIM, format!("`ouroboros apply {id} --undo` takes it back."));
        }
    });
    Exit::Done
}
