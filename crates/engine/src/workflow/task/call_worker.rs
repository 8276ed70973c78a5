//! One call of a worker, on whichever machine this is.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ouroboros_agents::{Agent, AgentContext, AgentReply};
use ouroboros_checks::{CheckoutConfig, Collected, LocalCheckRunner};
use ouroboros_core::id::{CommitId, TreeId};
use ouroboros_core::log::OrLog;
use ouroboros_core::text;
use ouroboros_core::usage::Usage;
use ouroboros_workspace::{Repository, platform};

use super::message::{Assignment, WorkerChoice, WorkerResult};
use crate::durable::attempt_record::CallRecord;
use crate::durable::meter::require_measurable_by;
use crate::{Engine, Result, Role};

const LONGEST_ACTIVITY: usize = 160;
const LONGEST_REPLY: usize = 4_000;

/// Is told each thing that a worker does, in one line.
pub type OnActivity<'a> = &'a mut (dyn FnMut(&str) + Send);

/// Has a worker work on a checkout of `tree`. The checkout stays until the record is discarded.
pub(super) async fn call_worker(
    engine: &Engine,
    runner: &LocalCheckRunner,
    tree: &TreeId,
    assignment: Assignment,
    timeout: Duration,
    on_activity: OnActivity<'_>,
) -> Result<WorkerResult> {
    let Assignment { prompt, worker, variables, tokens, limits, mut record, call_number } =
        assignment;
    let (chosen, settings) = (engine.worker(worker)?, &engine.settings);
    let agent = engine.candidates(chosen, &limits).best().unwrap_or(chosen);
    require_measurable_by(agent, &limits)?;

    let place = record.place_for(call_number, agent.is_chat())?;
    let prepared = runner.prepared(tree, Some(&place)).await?;
    let save = |usage, reply| {
        let (agent, lent) = (agent.name(), prepared.lent.clone());
        record.save_call(CallRecord { number: call_number, agent, lent, usage, reply })
    };
    save(Usage::unknown(), None)?;

    // A count that cannot be saved is no reason to stop the worker.
    let on_usage = |usage| {
        save(usage, None).or_log("a worker's usage so far was not saved");
    };
    let mut context = AgentContext {
        timeout,
        silence: Some(settings.silence),
        tokens,
        servers: &settings.servers,
        on_usage: &on_usage,
        ..engine.agent_context(prepared.policy.clone(), prepared.env.clone())?
    };
    for (name, value) in variables {
        context.env.insert(format!("OUROBOROS_{name}"), value);
    }
    let redactor = &settings.redactor;
    let mut on_action =
        |action: &str| on_activity(&text::headline(&redactor.redact(action), LONGEST_ACTIVITY));
    let reply = Box::pin(agent.work(prompt, context, &mut on_action)).await.map(|reply| {
        AgentReply { text: redactor.redact(&text::clip(&reply.text, LONGEST_REPLY)), ..reply }
    });

    // A worker that could not write has not finished, whatever it says.
    let is_disk_full = platform::is_disk_full(&place);
    match &reply {
        Ok(reply) => save(reply.usage, (!is_disk_full).then(|| reply.text.clone()))?,
        Err(fault) => save(*fault.usage, None)?,
    }
    if is_disk_full {
        let cause = format!("No space is left on the disk of {}", place.display());
        return Err(io::Error::new(io::ErrorKind::StorageFull, cause).into());
    }

    let Collected { tree: files, left_out } =
        runner.collect(&prepared.checkout, tree, &prepared.lent).await?;
    Ok(WorkerResult { files, left_out, agent: agent.name(), reply })
}

impl Engine {
    /// A machine that has no tiers or no fallback gives the work to its usual agent.
    pub(crate) fn worker(&self, choice: WorkerChoice) -> Result<&Agent> {
        let agents = &self.settings.agents;
        let chosen = match choice {
            WorkerChoice::Usual => None,
            WorkerChoice::Tier(tier) => agents.tiers.as_ref().map(|tiers| &tiers[tier as usize]),
            WorkerChoice::Fallback => agents.fallback_worker.as_ref(),
        };
        Ok(chosen.map_or_else(|| agents.agent(Role::Worker), Ok)?)
    }

    /// How this machine makes the checkouts of a run, before anything that is the run's own.
    pub(crate) fn checkout_config(
        &self,
        repository: Repository,
        base: &CommitId,
        scratch: PathBuf,
    ) -> CheckoutConfig {
        let settings = &self.settings;
        CheckoutConfig {
            sandbox: self.sandbox().clone(),
            env: settings.env.clone(),
            redactor: settings.redactor.clone(),
            allowances: settings.allowances.clone(),
            own_program: settings.own_program.clone(),
            scratch,
            base: base.clone(),
            tag: None,
            withheld: vec![],
            repositories: vec![],
            hidden: vec![settings.state.clone()],
            project: None,
            cache: Some(self.cache()).filter(|cache| cache.most_bytes > 0),
            watcher: Arc::new(|_| {}),
            found: Arc::default(),
            repository,
        }
    }
}
