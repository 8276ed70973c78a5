//! One attempt: a worker in a checkout of its own. If it is interrupted, it takes several calls.

use ouroboros_agents::{Agent, Fault, FaultKind};
use ouroboros_core::candidate::Contribution;
use ouroboros_core::event::{Attempt, Salvage};
use ouroboros_core::evidence::Evidence;
use ouroboros_core::id::{CommitId, TreeId};
use ouroboros_core::routing::Route;
use ouroboros_core::{left_out, text};
use ouroboros_journal::StepKey;

use super::worker_prompt::WorkerPrompt;
use crate::durable::keys;
use crate::durable::recovery::Recovery;
use crate::workflow::context::RunContext;
use crate::workflow::task::{Assignment, RecoveredCall, WorkerChoice, WorkerResult, recover_call};
use crate::{ActiveAttempt, Result};

/// An attempt that the journal does not have yet.
pub(super) struct PendingAttempt<'a> {
    pub(super) run: &'a RunContext<'a>,
    pub(super) key: &'a StepKey<Attempt>,
    pub(super) unit: usize,
    /// Among the unit's attempts, from 1.
    pub(super) number: usize,
    /// The files that the worker is given.
    pub(super) start: &'a CommitId,
    /// The parent of its commit, so that all of a unit's attempts add up to one commit.
    pub(super) unit_base: &'a CommitId,
    pub(super) commit_message: String,
    pub(super) worker: WorkerChoice,
    pub(super) route: Option<Route>,
    pub(super) prompt: WorkerPrompt<'a>,
}

impl PendingAttempt<'_> {
    /// Calls the worker until it has finished, or has fallen short by its own doing.
    ///
    /// A call that is interrupted in any other way is recorded as a salvage, and the next call
    /// goes on from its files. That call may be another process's, after a resume.
    pub(super) async fn perform(&self) -> Result<Attempt> {
        let (run, session) = (self.run, self.run.session);
        let engine = run.engine();
        // Having no worker is a problem only once one is called.
        let local = if engine.pool()?.is_none() { engine.worker(self.worker).ok() } else { None };
        let candidates = local.map(|agent| engine.candidates(agent, &session.meter.limits));
        let mut recovery = Recovery::new(session, candidates);
        loop {
            let (call, salvaged) = self.next_call()?;
            let start = salvaged.as_ref().map_or(self.start, |attempt| &attempt.commit);
            let given = run.repository().tree(start)?;

            let record = run.attempt_record(self.key);
            let recovered = recover_call(&record, run.dispatcher.runner(), call, &given).await?;
            let RecoveredCall { result, is_finished } = if let Some(recovered) = recovered {
                recovered
            } else {
                let called = self.call_worker(call, &given, salvaged.as_ref(), recovery.agent());
                RecoveredCall { result: Box::pin(called).await?, is_finished: true }
            };
            let attempt = self.commit_files(&result, call)?;

            let has_changed_files = result.files != run.repository().tree(self.start)?;
            let was_denied = match &result.reply {
                Ok(reply) => !reply.denied.is_empty(),
                Err(fault) => matches!(fault.kind, FaultKind::Denied(_)),
            };
            // A refusal may have nothing to do with a failing check, so a resume gets past that.
            let is_held_up = was_denied
                && (!has_changed_files
                    || call == 1 && Box::pin(self.fails_a_criterion(&attempt.commit)).await?);
            let fault = match result.reply {
                Ok(reply) if is_held_up => Fault::denied(result.agent, &reply.denied, reply.usage),
                Ok(reply) if is_finished => {
                    for call in reply.denied {
                        self.say(&format!("{} was refused permission for: {call}", result.agent));
                    }
                    return Ok(attempt);
                }
                Ok(_) => {
                    session.commit(&keys::salvage(self.key, call), Salvage(attempt))?;
                    self.say("going on from the files of the attempt that was interrupted");
                    continue;
                }
                Err(fault) => fault,
            };
            if !is_held_up
                && let Some(how) = self.workers_own_shortfall(&fault, has_changed_files, local)
            {
                self.say(&format!("attempt {} was cut short: {how}", self.number));
                return Ok(Attempt { cut_short: Some(how), ..attempt });
            }

            session.commit(&keys::salvage(self.key, call), Salvage(attempt))?;
            // An agent that never got started has nothing in its checkout to come back to.
            if call == 1 && fault.usage.tokens() == 0 && !has_changed_files {
                run.attempt_record(self.key).discard()?;
            }
            // If it was a limit of ours that stopped the worker, that is the cause to report.
            session.meter.require_budget_left()?;
            Box::pin(recovery.get_over(fault)).await?;
        }
    }

    async fn fails_a_criterion(&self, commit: &CommitId) -> Result<bool> {
        let (criteria, from) = (self.prompt.criteria, self.unit_base.clone());
        let work = [Contribution { criteria: criteria.into(), from, to: commit.clone() }];
        let verifier = self.run.verifier(self.prompt.contract, commit, &work, &[]).await?;
        for &number in criteria {
            if verifier.criterion(number).await?.assessment.evidence == Evidence::Failed {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The number of the next call, and the attempt as the call before it left it.
    fn next_call(&self) -> Result<(usize, Option<Attempt>)> {
        let mut call = 1;
        let mut last = None;
        while let Some(Salvage(attempt)) =
            self.run.session.recall(&keys::salvage(self.key, call))?
        {
            call += 1;
            last = Some(attempt);
        }
        Ok((call, last))
    }

    async fn call_worker(
        &self,
        call: usize,
        tree: &TreeId,
        salvaged: Option<&Attempt>,
        local: Option<&Agent>,
    ) -> Result<WorkerResult> {
        let (run, engine, meter) = (self.run, self.run.engine(), &self.run.session.meter);
        let prompt = self.prompt.render(run, salvaged.map(|attempt| &*attempt.left_out))?;
        meter.require_budget_left()?;

        let agent = match engine.pool()? {
            Some(_) => "the pool".into(),
            None => local.map_or_else(|| engine.worker(self.worker), Ok)?.name(),
        };
        self.announce(&agent);
        let tier = self.route_for(&agent).map(|route| route.tier);
        let active = ActiveAttempt {
            unit: self.unit,
            attempt: self.number,
            agent,
            tier,
            since: jiff::Timestamp::now(),
            activity: None,
        };
        let mut shown =
            engine.progress.show_attempt(&engine.folders.work(&run.session.run), active);

        let assignment = Assignment {
            prompt,
            worker: self.worker,
            variables: self.variables(),
            tokens: meter.tokens_left(),
            limits: meter.limits,
            record: run.attempt_record(self.key),
            call_number: call,
        };
        let timeout = engine.settings.attempt_timeout.min(meter.time_left());
        let mut on_activity = |action: &str| shown.report_action(action);
        let key = keys::salvage(self.key, call);
        run.dispatcher.attempt(&key, tree, assignment, timeout, &mut on_activity).await
    }

    fn announce(&self, agent: &str) {
        let criteria = text::criteria(self.prompt.criteria);
        let mut parts = vec![format!("attempt {} at {criteria}", self.number)];
        parts.extend(
            self.prompt.nudge.map(|nudge| format!("as the {}", text::name(&nudge.persona))),
        );
        parts.push(format!("by {agent}"));
        self.say(&parts.join(", "));
        if let Some(route) = self.route_for(agent) {
            self.run.engine().say_detail(format!("Unit {}: {route}", self.unit));
        }
    }

    /// A backup has no tiers, so the router must learn nothing from its work.
    fn route_for(&self, agent: &str) -> Option<&Route> {
        let backups = &self.run.engine().settings.agents.backups;
        self.route.as_ref().filter(|_| backups.iter().all(|backup| backup.name() != agent))
    }

    /// What the agent is told in its environment, by the names without their `OUROBOROS_`.
    fn variables(&self) -> Vec<(String, String)> {
        let criteria: Vec<_> = self.prompt.criteria.iter().map(usize::to_string).collect();
        let mut variables = vec![
            ("CRITERIA".into(), criteria.join(",")),
            ("ATTEMPT".into(), self.number.to_string()),
            ("GENERATION".into(), self.run.session.number.to_string()),
        ];
        variables.extend(self.route.as_ref().map(|route| ("TIER".into(), text::name(&route.tier))));
        variables
    }

    fn commit_files(&self, result: &WorkerResult, call: usize) -> Result<Attempt> {
        let Self { run, unit, number, .. } = *self;
        let commit =
            run.repository().commit(&result.files, Some(self.unit_base), &self.commit_message)?;
        run.refs().hold(&format!("{}-{unit}-{number}-{call}", run.session.number), &commit)?;
        for sentence in left_out::sentences(&result.left_out) {
            self.say(&format!("left out of the work. {sentence}"));
        }

        let (reply, usage) = match &result.reply {
            Ok(reply) => (reply.text.clone(), reply.usage),
            Err(fault) => (String::new(), *fault.usage),
        };
        Ok(Attempt {
            unit,
            criteria: self.prompt.criteria.into(),
            number,
            agent: result.agent.clone(),
            route: self.route_for(&result.agent).cloned(),
            nudge: self.prompt.nudge,
            cut_short: None,
            commit,
            left_out: result.left_out.clone(),
            reply,
            usage,
        })
    }

    /// How the worker fell short, if that was its own doing and so uses up the attempt.
    fn workers_own_shortfall(
        &self,
        fault: &Fault,
        has_changed_files: bool,
        local: Option<&Agent>,
    ) -> Option<String> {
        let meter = &self.run.session.meter;
        let is_run_spent = meter.time_left().is_zero()
            || meter.tokens_left().is_some_and(|left| fault.usage.tokens() >= left);
        let never_reached_model =
            fault.usage.tokens() == 0 && local.is_some_and(Agent::reports_tokens);
        match &fault.kind {
            FaultKind::Stopped(how) if !is_run_spent => Some(how.clone()),
            // Its files decide. But an agent that fails before it has done anything is set up
            // wrongly.
            FaultKind::Ended(how)
                if has_changed_files || self.number > 1 && !never_reached_model =>
            {
                Some(how.clone())
            }
            FaultKind::Denied(_) => Some(format!("it {}", fault.kind)),
            _ => None,
        }
    }

    fn say(&self, what: &str) {
        self.run.engine().say(format!("Unit {}: {what}", self.unit));
    }
}
