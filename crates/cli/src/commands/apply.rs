//! Bringing work into the user's files, and taking it out again.

use std::path::Path;

use anyhow::Result;
use ouroboros_engine::ApplyReport;
use ouroboros_workspace::platform::outlast_terminal;

use super::context::open_engine;
use crate::console::{Console, DIM, Exit};

pub(super) async fn apply(id: &str, force: bool, console: &Console) -> Result<Exit> {
    outlast_terminal()?;
    Ok(show(&open_engine()?.apply(id, force).await?, console))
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
        for note in &report.notes {
            page.line(note);
        }
        if !report.undone && !report.files.is_empty() {
            let id = &report.session_id;
            page.styled(DIM, format!("`ouroboros apply {id} --undo` takes it back."));
        }
    });
    Exit::Done
}
