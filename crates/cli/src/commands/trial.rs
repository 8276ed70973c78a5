//! `doctor --try`: whether the chosen agents really work on this machine.

use anyhow::Result;
use ouroboros_engine::TrialStep;
use serde_json::json;

use super::context::CommandContext;
use super::doctor::{DETAILS, render_sandbox};
use crate::args::AgentArgs;
use crate::console::{BAD, Console, DIM, Exit, GOOD, Page};

pub(super) async fn try_agents(runtime: Option<String>, console: &Console) -> Result<Exit> {
    let engine = CommandContext::open(&AgentArgs { runtime, ..AgentArgs::default() })?.engine;
    let (worker, judge) = engine.agents_to_try()?;
    let cost = format!(
        "This makes one tiny attempt with {} and one role call with {}, on your account: about \
         five turns of a model. With a host's own prompt that is up to 100,000 input tokens, most \
         of them cached, and usually a few cents.",
        worker.name(),
        judge.name()
    );
    Page::default().styled(DIM, cost).tell();

    let trial = Box::pin(engine.try_agents()).await?;
    let is_healthy = trial.steps.iter().all(|step| step.ok);
    let result = json!({
        "healthy": is_healthy,
        "steps": trial.steps,
        "usage": trial.usage,
        "sandbox": engine.confinement(),
    });
    console.show(&result, |page| {
        render_sandbox(page, &engine);
        for TrialStep { name, ok, detail, fix } in &trial.steps {
            let (style, word) = if *ok { (GOOD, "ok") } else { (BAD, "fault") };
            page.span(style, format!("{word:8}")).line(format!("{name:12} {detail}").trim_end());
            page.indented(DETAILS, DIM, fix.as_deref().unwrap_or_default());
        }
        page.styled(DIM, format!("Spent: {}", trial.usage));
    });
    Ok(if is_healthy { Exit::Done } else { Exit::Failed })
}
