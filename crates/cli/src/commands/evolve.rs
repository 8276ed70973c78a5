//! `evolve` and `ralph`, lineages, personas and agents.

use anyhow::Result;
use ouroboros_core::document::Problem;
use ouroboros_core::evolution::MOST_GENERATIONS;
use ouroboros_core::text;
use ouroboros_engine::StuckProblem;

use super::{App, engine, run};
use crate::args::{AgentsCommand, EvolveArgs, LineageCommand, UnstuckArgs};
use crate::console::{BOLD, Console, DIM, Exit, PLAIN};
use crate::render;

/// `usual` is how many generations to make if the user names no number.
pub(super) async fn evolve(arguments: EvolveArgs, usual: usize, console: &Console) -> Result<Exit> {
    let EvolveArgs { target, lineage, work, .. } = &arguments;
    let mut app = App::open(&work.agents)?;
    let id = if app.engine.seed_file(target).is_file() || target.starts_with("/dev") {
        let mut order = run::order(&app, target, work, true)?;
        order.options.lineage.clone_from(lineage);
        app.engine.found_lineage(order).await?
    } else {
        let id = app.engine.lineage_id(&target.to_string_lossy())?;
        let options = app.engine.options(&id)?;
        if (work.checks_only && !options.checks_only)
            || (work.strict && !options.strict)
            || (work.apply && !options.apply)
        {
            let cause = "a lineage keeps `--checks-only`, `--strict` and `--apply` as it began";
            return Err(Problem::new(cause, "Leave the flag out, or start a new lineage.").into());
        }
        app = App::for_session(&id, &work.agents)?;
        id
    };
    let more = if arguments.is_loop {
        Some(MOST_GENERATIONS)
    } else {
        arguments.max_generations.map(usize::from)
    };
    app.engine.steer(&id, more, usual, !arguments.no_execute)?;
    run::launch(&app, &id, work, console).await
}

pub(super) fn lineage(command: LineageCommand, console: &Console) -> Result<Exit> {
    let engine = engine()?;
    let report = match command {
        LineageCommand::Show { id } => engine.lineage_report(&id)?,
        LineageCommand::Rewind { id, generation } => {
            let rewound = engine.rewind(&id, generation)?;
            super::plugin::shelf()?.announce_rewind(&engine.start(&rewound.session_id)?.folder);
            rewound
        }
        LineageCommand::Diff { id, from, to } => {
            let differences = engine.lineage_diff(&id, from, to)?;
            console.show(&differences, |page| render::differences(page, &differences));
            return Ok(Exit::Done);
        }
        LineageCommand::List => {
            let all = engine.lineages()?;
            console.show(&all, |page| render::lineages(page, &all));
            return Ok(Exit::Done);
        }
    };
    console.show(&report, |page| render::lineage(page, &report));
    Ok(Exit::Done)
}

pub(super) async fn unstuck(arguments: UnstuckArgs, console: &Console) -> Result<Exit> {
    let UnstuckArgs { problem, approach, tried, persona, pattern, decision, ask, agents } =
        arguments;
    let impasse = StuckProblem {
        problem,
        approach,
        tried,
        is_decision: decision,
        personas: persona.concat(),
        pattern,
    };
    let engine = App::open(&agents)?.engine;
    let outlooks = if ask { engine.consult(&impasse).await? } else { engine.outlooks(&impasse)? };
    console.show(&outlooks, |page| {
        page.line(text::headline(&impasse.problem, 200));
        for outlook in &outlooks {
            page.heading(text::name(&outlook.persona));
            page.indented(
                2,
                PLAIN,
                outlook.advice.as_ref().map_or(&outlook.guidance, |advice| &advice.diagnosis),
            );
            for (n, step) in (1..).zip(outlook.advice.iter().flat_map(|advice| &advice.steps)) {
                page.line(format!("  {n}. {step}"));
            }
        }
        if !ask {
            page.line("").styled(DIM, "With `--ask`, a model applies each to your problem.");
        }
    });
    Ok(Exit::Done)
}

pub(super) fn agents(command: AgentsCommand, console: &Console) -> Result<Exit> {
    if let AgentsCommand::Show { name } = command {
        let agent = engine()?.agent(&name)?;
        console.show(&agent, |page| {
            page.line(&agent.prompt);
        });
        return Ok(Exit::Done);
    }
    let agents = engine()?.agents()?;
    console.show(&agents, |page| {
        for agent in &agents {
            let replaced = agent
                .replaced_by
                .as_ref()
                .map(|path| format!("  (replaced by {})", path.display()));
            page.span(BOLD, format!("{:22}", agent.name))
                .span(PLAIN, agent.about)
                .styled(DIM, replaced.unwrap_or_default());
        }
    });
    Ok(Exit::Done)
}
