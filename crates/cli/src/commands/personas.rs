//! `unstuck` and `agents`: the personas, and the other prompts that models are given.

use anyhow::Result;
use ouroboros_core::text;
use ouroboros_engine::{PersonaAdvice, StuckProblem};

use super::context::{CommandContext, open_engine};
use crate::args::{AgentsCommand, UnstuckArgs};
use crate::console::{BOLD, Console, DIM, Exit, PLAIN, Page};

pub(super) async fn unstuck(arguments: UnstuckArgs, console: &Console) -> Result<Exit> {
    let engine = CommandContext::open(&arguments.agents)?.engine;
    let stuck = StuckProblem {
        problem: arguments.problem,
        approach: arguments.approach,
        tried: arguments.tried,
        is_decision: arguments.decision,
        personas: arguments.persona.concat(),
        pattern: arguments.pattern,
    };
    let all = if arguments.ask {
        engine.persona_advice(&stuck).await?
    } else {
        engine.persona_guidance(&stuck)?
    };

    console.show(&all, |page| {
        page.line(text::headline(&stuck.problem, 200));
        for one in &all {
            persona_advice(page, one);
        }
        if !arguments.ask {
            page.line("").styled(DIM, "With `--ask`, a model applies each to your problem.");
        }
    });
    Ok(Exit::Done)
}

fn persona_advice(page: &mut Page, PersonaAdvice { persona, guidance, advice }: &PersonaAdvice) {
    page.heading(text::name(persona));
    let Some(advice) = advice else {
        page.indented(2, PLAIN, guidance);
        return;
    };
    page.indented(2, PLAIN, &advice.diagnosis);
    for (number, step) in (1..).zip(&advice.steps) {
        page.line(format!("  {number}. {step}"));
    }
}

pub(super) fn agents(command: AgentsCommand, console: &Console) -> Result<Exit> {
    let engine = open_engine()?;
    match command {
        AgentsCommand::Show { name } => {
            let agent = engine.prompts().agent(&name)?;
            console.show(&agent, |page| {
                page.line(&agent.prompt);
            });
        }
        AgentsCommand::List => {
            let agents = engine.prompts().agents()?;
            console.show(&agents, |page| {
                for agent in &agents {
                    let remark = match &agent.replaced_by {
                        Some(path) => format!("  (replaced by {})", path.display()),
                        None => String::new(),
                    };
                    page.span(BOLD, format!("{:22}", agent.name));
                    page.span(PLAIN, agent.about).styled(DIM, remark);
                }
            });
        }
    }
    Ok(Exit::Done)
}
