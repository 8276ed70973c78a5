//! One attempt: a worker in a checkout of its own, on the tier that the router picks.

use ouroboros_agents::{Fault, Trouble};
use ouroboros_core::event::{Attempt, Payload, Salvage};
use ouroboros_core::routing::{Complexity, Experience, Route};
use ouroboros_core::text;
use ouroboros_journal::Entry;
use serde_json::json;

use super::hints::Hint;
use super::unit::Effort;
use crate::folder::folder_key;
use crate::task::{Assignment, Done, Pick, Work, Worked};
use crate::{Progress, Result, Worker};

/// Every worker is told every answer, so a pasted document is cut to this.
const LONGEST_ANSWER: usize = 2_000;

impl Effort<'_> {
    /// The effect of the step `key`. If the run must pause, the files so far are kept for its resume.
    pub(super) async fn work(
        &self,
        key: &str,
        criteria: &[usize],
        hints: &[Hint],
    ) -> Result<Attempt> {
        let run = self.delivery.run;
        let (session, engine, repository) = (run.session, run.engine(), run.repository());
        session.meter.afford()?;
        let (pick, route) = self.choose(criteria)?;
        let agent =
            if engine.pool()?.is_some() { "the pool".into() } else { engine.worker(pick)?.name() };
        let tier = route.as_ref().map(|route| format!(", {route}"));
        let persona = self
            .aid
            .map(|aid| format!(", as the {}", text::name(&aid.persona)))
            .unwrap_or_default();
        let what = format!("attempt {} at {}{persona}", self.attempts, text::criteria(criteria));
        self.say(format!("{what}, by {agent}{}", tier.unwrap_or_default()));

        let worker = Worker {
            unit: self.unit.number,
            attempt: self.attempts,
            agent,
            tier: route.as_ref().map(|route| route.tier),
            since: jiff::Timestamp::now(),
            activity: None,
        };
        let _shift = engine.begin_shift(&session.run, &worker);

        let (salvage_key, salvaged) = self.salvaged(key)?;
        let before = repository.tree(salvaged.as_ref().unwrap_or(&self.commit))?;
        let prompt = self.prompt(
            criteria,
            hints,
            salvaged.is_some() && before != repository.tree(&self.commit)?,
        )?;
        let numbers: Vec<_> = criteria.iter().map(usize::to_string).collect();
        let facts = [
            ("CRITERIA", numbers.join(",")),
            ("ATTEMPT", self.attempts.to_string()),
            ("GENERATION", session.number.to_string()),
        ];
        let facts =
            facts.into_iter().chain(route.as_ref().map(|route| ("TIER", text::name(&route.tier))));
        let facts = facts.map(|(name, value)| (name.into(), value)).collect();
        let (tokens, limits) = (session.meter.tokens_left(), session.meter.limits);
        let work = Work::Attempt(Assignment { prompt, pick, facts, tokens, limits });
        let timeout = engine.settings.attempt_timeout.min(session.meter.time_left());
        let mut tell = |activity: &str| engine.tell(Progress::Activity(self.unit.number, activity));
        let done = Box::pin(run.execute(&salvage_key, &before, work, timeout, &mut tell)).await?;
        let Done::Worked(Worked { tree, agent, reply: worked }) = done else {
            return Err(ouroboros_journal::Error::Mismatch(key.into()).into());
        };

        let commit = repository.commit(&tree, Some(&self.footing), &self.message())?;
        repository.set_ref(
            &format!(
                "refs/ouroboros/{}/{}-{}-{}",
                session.run, session.number, self.unit.number, self.attempts
            ),
            &commit,
        )?;
        let (reply, usage) = match &worked {
            Ok(reply) => (reply.text.clone(), reply.usage),
            Err(fault) => (String::new(), *fault.usage),
        };
        let (unit, number) = (self.unit.number, self.attempts);
        let attempt = Attempt {
            unit,
            criteria: criteria.into(),
            number,
            agent,
            route,
            aid: self.aid,
            cut_short: None,
            commit,
            reply,
            usage,
        };
        let Err(fault) = worked else { return Ok(attempt) };
        if let Some(how) = self.own_doing(&fault, tree != before || salvaged.is_some()) {
            self.say(format!("attempt {number} was cut short: {how}"));
            return Ok(Attempt { cut_short: Some(how), ..attempt });
        }
        session.commit(&salvage_key, Salvage(attempt))?;
        session.meter.afford()?;
        Err(fault.into())
    }

    /// How the worker fell short, if that was its own doing and so uses up the attempt.
    fn own_doing(&self, fault: &Fault, changed_files: bool) -> Option<String> {
        let meter = &self.delivery.run.session.meter;
        let run_is_spent = meter.time_left().is_zero()
            || meter.tokens_left().is_some_and(|left| fault.usage.tokens() >= left);
        match &fault.trouble {
            Trouble::Stopped(how) if !run_is_spent => Some(how.clone()),
            // Its files decide. But an agent that fails at its first touch is set up wrongly.
            Trouble::Ended(how) if changed_files || self.attempts > 1 => Some(how.clone()),
            _ => None,
        }
    }

    /// The key for saving this attempt's files, and the commit of those that were saved last.
    fn salvaged(&self, key: &str) -> Result<(String, Option<String>)> {
        let (mut n, mut last) = (1, None);
        while let Some(Salvage(attempt)) =
            self.delivery.run.session.recall(&format!("{key}/salvage/{n}"))?
        {
            (n, last) = (n + 1, Some(attempt.commit));
        }
        Ok((format!("{key}/salvage/{n}"), last))
    }

    fn choose(&self, criteria: &[usize]) -> Result<(Pick, Option<Route>)> {
        let run = self.delivery.run;
        let cast = &run.engine().settings.cast;
        if cast.understudy.is_some() && self.attempts >= run.start.options.attempts.max(2) {
            return Ok((Pick::Understudy, None));
        } else if cast.tiers.is_none() && run.engine().pool()?.is_none() {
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
        Ok(self.delivery.run.engine().journal.latest(&self.project())?.unwrap_or_default())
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
        let key = format!("{}/{}/{}", session.id, attempt.unit, attempt.number);
        if !session.replaying
            && session.engine.journal.recall::<Experience>(&project, &key)?.is_none()
        {
            let event = self.experience()?.after(route, passed).into_event();
            session.engine.journal.append(&project, &[Entry::now(&key, event)])?;
        }
        Ok(())
    }

    fn prompt(&self, criteria: &[usize], hints: &[Hint], interrupted: bool) -> Result<String> {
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
"worker",
            &json!({
                "seed": seed_part, "task_type": seed.task_type, "answers": answers, "facts": facts,
                "summary": self.delivery.summary,
                "interface": contract.interface_for(criteria), "criteria": criteria.iter().map(criterion).collect::<Vec<_>>(),
                "persona": self.aid.map(|aid| aid.persona), "hints": hints, "disputable": disputable, "interrupted": interrupted,
            }),
        )
    }
}
