//! One attempt: a worker in a checkout of its own, on the tier that the router picks.

use ouroboros_agents::{Fault, FaultKind};
use ouroboros_core::event::{Attempt, Salvage};
use ouroboros_core::id::TreeId;
use ouroboros_core::left_out;
use ouroboros_core::routing::{Complexity, Experience, Route};
use ouroboros_core::text;
use ouroboros_journal::{NewEvent, StepKey};
use serde_json::json;

use super::hints::RetryHint;
use super::unit::UnitRun;
use crate::durable::keys;
use crate::folder::folder_key;
use crate::prompts::Prompt;
use crate::workflow::task::{Assignment, Done, Pick, Recovered, Work, Worked};
use crate::{Progress, Result, Worker};

/// Every worker is told every answer, so a pasted document is cut to this.
const LONGEST_ANSWER: usize = 2_000;

/// One call of a worker.
#[derive(Clone, Copy)]
struct Call<'a> {
    /// The attempt's step, and which of its calls this is.
    key: &'a StepKey<Attempt>,
    number: usize,
    criteria: &'a [usize],
    pick: Pick,
    route: Option<&'a Route>,
}

impl UnitRun<'_> {
    /// The effect of the step `key`. Whatever interrupts it, the files so far are there for its resume.
    pub(super) async fn work(
        &self,
        key: &StepKey<Attempt>,
        criteria: &[usize],
        hints: &[RetryHint],
    ) -> Result<Attempt> {
        let run = self.delivery.run;
        let (session, repository) = (run.session, run.repository());
        let (pick, route) = self.choose(criteria)?;
        loop {
            let (number, salvaged) = self.salvaged(key)?;
            let start = salvaged.as_ref().map_or(&self.commit, |attempt| &attempt.commit);
            let before = repository.tree(start)?;
            let recovered = run.attempt_record(key).recover(&run.runner, number, &before).await?;
            let Recovered { worked, is_finished } = if let Some(recovered) = recovered {
                recovered
            } else {
                let prompt = self.prompt(criteria, hints, salvaged.as_ref())?;
                let call = Call { key, number, criteria, pick, route: route.as_ref() };
                let worked = Box::pin(self.call_worker(call, &before, prompt)).await?;
                Recovered { worked, is_finished: true }
            };
            let attempt = self.commit_files(&worked, number, criteria, route.clone())?;
            if let Err(fault) = &worked.reply {
                if let Some(how) =
                    self.workers_own_shortfall(fault, worked.files != before || salvaged.is_some())
                {
                    self.say(format!("attempt {} was cut short: {how}", self.attempts));
                    return Ok(Attempt { cut_short: Some(how), ..attempt });
                }
            } else if is_finished {
                return Ok(attempt);
            }
            session.commit(&keys::salvage(key, number), Salvage(attempt))?;
            if let Err(fault) = worked.reply {
                // An agent that never got started has nothing in its checkout to come back to.
                if number == 1 && fault.usage.tokens() == 0 && worked.files == before {
                    run.attempt_record(key).discard()?;
                }
                session.meter.afford()?;
                return Err(fault.into());
            }
            self.say("going on from the files of the attempt that was interrupted");
        }
    }

    async fn call_worker(&self, call: Call<'_>, tree: &TreeId, prompt: String) -> Result<Worked> {
        let (run, Call { key, number, criteria, pick, route }) = (self.delivery.run, call);
        let (session, engine) = (run.session, run.engine());
        session.meter.afford()?;
        let agent =
            if engine.pool()?.is_some() { "the pool".into() } else { engine.worker(pick)?.name() };
        let tier = route.map(|route| format!(", {route}"));
        let persona = self
            .nudge
            .map(|nudge| format!(", as the {}", text::name(&nudge.persona)))
            .unwrap_or_default();
        let what = format!("attempt {} at {}{persona}", self.attempts, text::criteria(criteria));
        self.say(format!("{what}, by {agent}{}", tier.unwrap_or_default()));

        let worker = Worker {
            unit: self.unit.number,
            attempt: self.attempts,
            agent,
            tier: route.map(|route| route.tier),
            since: jiff::Timestamp::now(),
            activity: None,
        };
        let _shift = engine.begin_shift(&session.run, &worker);

        let numbers: Vec<_> = criteria.iter().map(usize::to_string).collect();
        let facts = [
            ("CRITERIA", numbers.join(",")),
            ("ATTEMPT", self.attempts.to_string()),
            ("GENERATION", session.number.to_string()),
        ];
        let facts = facts.into_iter().chain(route.map(|route| ("TIER", text::name(&route.tier))));
        let facts = facts.map(|(name, value)| (name.into(), value)).collect();
        let (tokens, limits) = (session.meter.tokens_left(), session.meter.limits);
        let (record, call_number) = (run.attempt_record(key), number);
        let assignment = Assignment { prompt, pick, facts, tokens, limits, record, call_number };
        let work = Work::Attempt(assignment.into());
        let timeout = engine.settings.attempt_timeout.min(session.meter.time_left());
        let mut tell = |activity: &str| engine.tell(Progress::Activity(self.unit.number, activity));
        match run
            .execute(keys::salvage(key, number).as_str(), tree, work, timeout, &mut tell)
            .await?
        {
            Done::Worked(worked) => Ok(worked),
            _ => Err(ouroboros_journal::Error::Mismatch(key.to_string()).into()),
        }
    }

    fn commit_files(
        &self,
        worked: &Worked,
        call_number: usize,
        criteria: &[usize],
        route: Option<Route>,
    ) -> Result<Attempt> {
        let (run, unit, number) = (self.delivery.run, self.unit.number, self.attempts);
        let commit =
            run.repository().commit(&worked.files, Some(&self.unit_base), &self.message())?;
        run.refs()
            .hold(&format!("{}-{unit}-{number}-{call_number}", run.session.number), &commit)?;
        for sentence in left_out::sentences(&worked.left_out) {
            self.say(format!("left out of the work. {sentence}"));
        }
        let (reply, usage) = match &worked.reply {
            Ok(reply) => (reply.text.clone(), reply.usage),
            Err(fault) => (String::new(), *fault.usage),
        };
        Ok(Attempt {
            unit,
            criteria: criteria.into(),
            number,
            agent: worked.agent.clone(),
            route,
            nudge: self.nudge,
            cut_short: None,
            commit,
            left_out: worked.left_out.clone(),
            reply,
            usage,
        })
    }

    /// How the worker fell short, if that was its own doing and so uses up the attempt.
    fn workers_own_shortfall(&self, fault: &Fault, changed_files: bool) -> Option<String> {
        let meter = &self.delivery.run.session.meter;
        let run_is_spent = meter.time_left().is_zero()
            || meter.tokens_left().is_some_and(|left| fault.usage.tokens() >= left);
        match &fault.kind {
            FaultKind::Stopped(how) if !run_is_spent => Some(how.clone()),
            // Its files decide. But an agent that fails at its first touch is set up wrongly.
            FaultKind::Ended(how) if changed_files || self.attempts > 1 => Some(how.clone()),
            _ => None,
        }
    }

    /// The number of this attempt's next call, and the attempt as it was last salvaged.
    fn salvaged(&self, key: &StepKey<Attempt>) -> Result<(usize, Option<Attempt>)> {
        let (mut number, mut last) = (1, None);
        while let Some(Salvage(attempt)) =
            self.delivery.run.session.recall(&keys::salvage(key, number))?
        {
            (number, last) = (number + 1, Some(attempt));
        }
        Ok((number, last))
    }

    fn choose(&self, criteria: &[usize]) -> Result<(Pick, Option<Route>)> {
        let run = self.delivery.run;
        let agents = &run.engine().settings.agents;
        if agents.fallback_worker.is_some() && self.attempts >= run.start.options.attempts.max(2) {
            return Ok((Pick::Fallback, None));
        } else if agents.tiers.is_none() && run.engine().pool()?.is_none() {
            return Ok((Pick::Usual, None));
        }
        let descriptions =
            criteria.iter().map(|&number| run.seed().criterion(number).description.as_str());
        let text = descriptions
            .chain(self.delivery.contract().interface_for(criteria))
            .collect::<Vec<_>>()
            .join("\n");
        let base = run.base_files()?;
        let named = text::possible_paths(&text).map(|path| base.text(path));
        let named: usize =
            named.map(|content| content.map(|text| text.len())).sum::<Result<_, _>>()?;
        let complexity = Complexity {
            tokens: (text.len() + named) / 4,
            parts: criteria.len(),
            depth: self.depth,
        };
        let route = self.experience()?.route(complexity, &self.failed_tiers);
        Ok((Pick::Tier(route.tier), Some(route)))
    }

    /// The project's own session in the journal, which outlives its runs.
    fn project(&self) -> String {
        format!("project_{}", folder_key(&self.delivery.run.start.folder))
    }

    fn experience(&self) -> Result<Experience> {
        match self.delivery.run.engine().journal.latest(&self.project()) {
            // Beginning again at the usual tier is better than refusing every run in the project.
            Err(error) if error.is_unreadable() => Ok(Experience::default()),
            latest => Ok(latest?.unwrap_or_default()),
        }
    }

    /// Tells the router how an attempt went. A resume tells it nothing twice.
    pub(super) fn learn(&mut self, attempt: &Attempt, passed: bool) -> Result<()> {
        let Some(route) = &attempt.route else { return Ok(()) };
        if passed {
            self.failed_tiers.clear();
        } else {
            self.failed_tiers.push(route.tier);
        }
        let (session, project) = (self.delivery.run.session, self.project());
        let key = keys::experience(&session.id, attempt);
        if !session.replaying
            && session.engine.journal.recall::<Experience>(&project, &key)?.is_none()
        {
            let event = self.experience()?.after(route, passed);
            session.engine.journal.append(&project, &[NewEvent::step(&key, event)])?;
        }
        Ok(())
    }

    fn prompt(
        &self,
        criteria: &[usize],
        hints: &[RetryHint],
        salvaged: Option<&Attempt>,
    ) -> Result<String> {
        let left_out = salvaged.map_or(&self.left_out, |attempt| &attempt.left_out);
        let (seed, contract) = (self.delivery.run.seed(), self.delivery.contract());
        let criterion = |&number: &usize| {
            let criterion = seed.criterion(number);
            json!({
                "number": number, "description": criterion.description, "example": criterion.example(),
                "context": criterion.kept.get("context").and_then(|context| Some(seed.without_secrets(context.as_str()?))),
                "expected_artifacts": criterion.expected_artifacts, "may_change": contract.terms(number).may_change,
            })
        };
        let disputable: Vec<_> = hints
            .iter()
            .filter_map(|hint| hint.check.as_ref())
            .filter(|id| !self.ruled.contains(*id))
            .collect();
        let told = |text: &str| seed.without_secrets(&text::clip(text, LONGEST_ANSWER));
        let answers: Vec<_> = seed
            .answers("requester_answers")
            .map(|(question, answer)| json!({"question": told(question), "answer": told(answer)}))
            .collect();
        let facts: Vec<_> = seed.answers("repo_facts").map(|(_, fact)| told(fact)).collect();
        // Only these parts of the Seed, so that no template can reach a check.
        let seed_part = json!({
            "goal": seed.goal, "constraints": seed.constraints, "assumptions": seed.assumptions,
            "ontology_schema": seed.ontology_schema,
        });
        self.delivery.run.engine().prompts.input(
Prompt::Worker,
            &json!({
                "seed": seed_part, "task_type": seed.task_type, "answers": answers, "facts": facts,
                "summary": self.delivery.summary,
                "interface": contract.interface_for(criteria), "criteria": criteria.iter().map(criterion).collect::<Vec<_>>(),
                "persona": self.nudge.map(|nudge| nudge.persona), "hints": hints, "disputable": disputable, "interrupted": salvaged.is_some(),
                "left_out": left_out::sentences(left_out),
            }),
        )
    }
}
