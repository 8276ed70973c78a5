//! Showing what a run has changed.

use anyhow::Result;

use super::context::open_engine;
use crate::args::DiffArgs;
use crate::console::{BOLD, Console, Exit};

pub(super) fn diff(arguments: &DiffArgs, console: &Console) -> Result<Exit> {
    let patches = open_engine()?.reader().patches(&arguments.id, None)?;
    console.show(&patches, |page| {
        for patch in &patches {
            page.styled(BOLD, &patch.path).line(&patch.text);
        }
    });
    Ok(Exit::Done)
}
