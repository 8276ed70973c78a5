//! The repositories that interviews draw on.

use anyhow::Result;
use ouroboros_core::event::Registered;

use super::context::open_engine;
use crate::args::BrownfieldCommand;
use crate::console::{BOLD, Console, DIM, Exit, Page};

/// Every subcommand ends by listing the repositories.
pub(super) fn brownfield(command: BrownfieldCommand, console: &Console) -> Result<Exit> {
    let engine = open_engine()?;
    let all = match command {
        BrownfieldCommand::Scan { root } => engine.registry().scan(&root),
        BrownfieldCommand::Register { path, name, desc, default } => {
            engine.registry().register(&path, name, desc, default)
        }
        BrownfieldCommand::List => engine.registry().list(),
        // With `--none`, the list is empty.
        BrownfieldCommand::Default { repositories, .. } => {
            engine.registry().set_defaults(&repositories)
        }
        BrownfieldCommand::Remove { repository } => engine.registry().unregister(&repository),
    }?;
    console.show(&all, |page| render(page, &all));
    Ok(Exit::Done)
}

fn render(page: &mut Page, all: &[Registered]) {
    for (number, repository) in (1..).zip(all) {
        page.span(BOLD, format!("{number:>3}  {}", repository.name));
        page.span(DIM, format!("  {}", repository.path.display()));
        page.line(if repository.is_default { "  (default)" } else { "" });
        page.indented(5, DIM, &repository.desc);
    }

    if all.is_empty() {
        page.line(
            "No repository is registered. Find some with `ouroboros brownfield scan FOLDER`.",
        );
    } else if !all.iter().any(|repository| repository.is_default) {
        let hint =
            "Interviews draw on none of them until you choose: `ouroboros brownfield default N`.";
        page.styled(DIM, hint);
    }
}
