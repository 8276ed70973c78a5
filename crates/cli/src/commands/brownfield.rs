//! The registry of repositories.

use anyhow::Result;

use super::engine;
use crate::args::BrownfieldCommand::{self, Default, List, Register, Remove, Scan};
use crate::console::{BOLD, Console, DIM, Exit};

pub(super) fn brownfield(command: BrownfieldCommand, console: &Console) -> Result<Exit> {
    let engine = engine()?;
    let all = match command {
        Scan { root } => engine.scan(&root),
        Register { path, name, desc, default } => engine.register(&path, name, desc, default),
        List => engine.repositories(),
        Default { repositories, .. } => engine.set_defaults(&repositories),
        Remove { repository } => engine.unregister(&repository),
    }?;
    console.show(&all, |page| {
        for (n, known) in (1..).zip(&all) {
            page.span(BOLD, format!("{n:>3}  {}", known.name)).span(DIM, format!("  {}", known.path.display()));
            page.line(if known.is_default { "  (default)" } else { "" }).indented(5, DIM, &known.desc);
        }
        if all.is_empty() {
            page.line("No repository is registered. Find some with `ouroboros brownfield scan FOLDER`.");
        } else if !all.iter().any(|known| known.is_default) {
            page.styled(DIM, "Interviews draw on none of them until you choose: `ouroboros brownfield default N`.");
        }
    });
    Ok(Exit::Done)
}
