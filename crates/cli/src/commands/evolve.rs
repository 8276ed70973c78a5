//! `evolve` and `ralph`, and looking at the lineages that they make.

use anyhow::Result;
use ouroboros_core::evolution::MOST_GENERATIONS;
use ouroboros_engine::{
    EvolveLineage, GenerationsAsked, LineageTarget, Pace, RewindLineage, SeedSource, Sender,
};

use super::context::{CommandContext, open_engine};
use super::launch::launch_run;
use crate::args::{EvolveArgs, LineageCommand};
use crate::console::{Console, Exit};
use crate::render;

pub(super) async fn evolve(arguments: EvolveArgs, pace: Pace, console: &Console) -> Result<Exit> {
    let EvolveArgs { target, lineage, max_generations, is_loop, no_execute, work } = arguments;
    let sender = Sender::terminal();
    let mut context = CommandContext::open(&work.agents)?;

    // A Seed that comes through a pipe has a path under /dev, and is no file.
    let is_seed =
        context.engine.seeds().file_for(&target, &sender).is_file() || target.starts_with("/dev");
    let target = if is_seed {
        context.config.servers()?;
        LineageTarget::Seed(SeedSource::File(target))
    } else {
        let typed = target.to_string_lossy().into_owned();
        let id = context.engine.reader().find_lineage(&typed, &sender)?;
        context = CommandContext::for_job(&id, &work.agents)?;
        LineageTarget::Existing(typed)
    };

    let count = if is_loop { Some(MOST_GENERATIONS) } else { max_generations.map(usize::from) };
    let request = EvolveLineage {
        target,
        name: lineage,
        project_dir: work.project_dir.clone(),
        generations: GenerationsAsked { pace, count, execute: !no_execute },
        choices: work.choices(),
    };
    let job = context.engine.evolve(request, &sender).await?;
    launch_run(&context, &job, &work, console).await
}

pub(super) fn lineage(command: LineageCommand, console: &Console) -> Result<Exit> {
    let engine = open_engine()?;
    match command {
        LineageCommand::List => {
            let all = engine.reader().lineages()?;
            console.show(&all, |page| render::lineages(page, &all));
        }
        LineageCommand::Show { id } => {
            let report = engine.reader().lineage_report(&id)?;
            console.show(&report, |page| render::lineage(page, &report));
        }
        LineageCommand::Diff { id, from, to } => {
            let differences = engine.reader().lineage_diff(&id, from, to)?;
            console.show(&differences, |page| render::differences(page, &differences));
        }
        LineageCommand::Rewind { id, generation } => {
            let request = RewindLineage { lineage_id: id, to_generation: generation };
            let report = engine.rewind(&request, &Sender::terminal())?;
            console.show(&report, |page| render::lineage(page, &report));
        }
    }
    Ok(Exit::Done)
}
