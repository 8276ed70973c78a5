//! One tiny attempt and one role call, in the real sandbox, on a project that is thrown away.

use std::path::Path;

use ouroboros_agents::{Agent, AgentContext, Fault, ModelAnswer, ModelQuestion, Tools};
use ouroboros_checks::LocalCheckRunner;
use ouroboros_core::routing::Tier;
use ouroboros_core::text;
use ouroboros_core::usage::Usage;
use ouroboros_workspace::TempFolder;
use serde::Serialize;
use serde_json::json;

use super::task::WorkerChoice;
use crate::names::new_id;
use crate::roles::Place;
use crate::{Engine, Result, Role};

const SCRIPT: &str = include_str!("try.sh");
const WORKER_PROMPT: &str = include_str!("worker.md");
const ROLE_INSTRUCTIONS: &str = include_str!("reviewer.md");
const MOST_TURNS: usize = 4;
const SANDBOX_HINT: &str = "If `checks.sandbox: none` makes it pass, our sandbox is in its way. \
    Please report that, with this output.";

/// What came of trying the agents.
#[derive(Debug, Default, Serialize)]
pub struct AgentTrial {
    pub steps: Vec<TrialStep>,
    pub usage: Usage,
}

#[derive(Debug, Serialize)]
pub struct TrialStep {
    pub name: String,
    pub ok: bool,
    /// What went wrong, or for a call that went well, who took it.
    pub detail: String,
    pub fix: Option<String>,
}

impl AgentTrial {
    fn pass(&mut self, name: &str, detail: String) {
        self.steps.push(TrialStep { name: name.into(), ok: true, detail, fix: None });
    }

    fn fail(&mut self, name: &str, detail: &str, fix: &str) {
        let detail = text::headline(detail, 600);
        self.steps.push(TrialStep { name: name.into(), ok: false, detail, fix: Some(fix.into()) });
    }

    fn fail_with(&mut self, name: &str, fault: &Fault) {
        self.fail(name, &format!("{} {}", fault.agent, fault.kind), &fault.hint);
    }
}

impl Engine {
    /// The worker on its cheapest tier, and the judge.
    pub fn agents_to_try(&self) -> Result<(&Agent, &Agent)> {
        let worker = self.worker(WorkerChoice::Tier(Tier::Frugal))?;
        Ok((worker, self.settings.agents.agent(Role::Judge)?))
    }

    pub async fn try_agents(&self) -> Result<AgentTrial> {
        self.require_named_sandbox()?;
        let (worker, judge) = self.agents_to_try()?;
        let (project, word) = (TempFolder::new()?, new_id("word", 6));
        fs_err::write(project.path().join("try.sh"), SCRIPT)?;
        fs_err::write(project.path().join("word.txt"), format!("{word}\n"))?;
        let place = self.place_in(project.path()).await?;

        let mut trial = AgentTrial::default();
        Box::pin(self.try_worker(worker, &place, &mut trial)).await?;
        Box::pin(self.try_role(judge, &place, &word, &mut trial)).await?;
        Ok(trial)
    }

    async fn try_worker(
        &self,
        agent: &Agent,
        place: &Place<'_>,
        trial: &mut AgentTrial,
    ) -> Result<()> {
        let config = place.config().clone();
        let evidence = config.scratch.join("evidence");
        let runner = LocalCheckRunner::new(config, evidence)?;
        let prepared = runner.prepared(&place.files()?.id, None).await?;
        let mut context = AgentContext {
            silence: Some(self.settings.silence),
            ..self.agent_context(prepared.policy.clone(), prepared.env.clone())?
        };
        // A worker of the `command` runtime is promised these.
        for name in ["CRITERIA", "ATTEMPT", "GENERATION"] {
            context.env.insert(format!("OUROBOROS_{name}"), "1".into());
        }
        let redactor = &self.settings.redactor;
        let mut on_activity =
            |action: &str| self.say(text::headline(&redactor.redact(action), 160));

        let reply = match agent.work(WORKER_PROMPT.into(), context, &mut on_activity).await {
            Ok(reply) => reply,
            Err(fault) => {
                trial.usage += *fault.usage;
                trial.fail_with("attempt", &fault);
                return Ok(());
            }
        };
        trial.usage += reply.usage;
        if reply.denied.is_empty() {
            trial.pass("attempt", agent.name());
        } else {
            trial.fail_with("attempt", &Fault::denied(agent.name(), &reply.denied, reply.usage));
        }
        read_traces(prepared.checkout.path(), &redactor.redact(&reply.text), trial);
        Ok(())
    }

    async fn try_role(
        &self,
        agent: &Agent,
        place: &Place<'_>,
        word: &str,
        trial: &mut AgentTrial,
    ) -> Result<()> {
        let tools = self.settings.role_tools.map_or(Tools::None, |_| agent.tools_for(Tools::Read));
        let checkout = place.checkout(agent, tools).await?;
        let (context, input) = match &checkout {
            Some(checkout) => {
                let (policy, env) = (&checkout.prepared.policy, &checkout.prepared.env);
                let input = "The word is in the file `word.txt`. Read it.".into();
                (self.agent_context(policy.clone(), env.clone())?, input)
            }
            None => (self.model_context()?, format!("The word is {word}.")),
        };
        let question = ModelQuestion {
            role: "reviewer",
            instructions: ROLE_INSTRUCTIONS,
            input: &input,
            schema: &json!({"type": "object", "properties": {"word": {"type": "string"}}}),
            tools,
            most_turns: MOST_TURNS,
        };

        let (name, no_tools) = ("role call", "`llm.tools: false` has roles answer without tools.");
        match agent.ask(&question, context, &mut |_| {}).await {
            Ok(ModelAnswer::Given(reply)) => {
                trial.usage += reply.usage;
                if reply.text.contains(word) {
                    trial.pass(name, agent.name());
                } else {
                    let said = self.settings.redactor.redact(&reply.text);
                    let cause = format!("it did not give the word that it was to read: {said}");
                    trial.fail(name, &cause, SANDBOX_HINT);
                }
            }
            Ok(ModelAnswer::CutShort { why, usage, .. }) => {
                trial.usage += usage;
                trial.fail(name, &why, no_tools);
            }
            Ok(ModelAnswer::ToolsRefused { why }) => trial.fail(name, &why, no_tools),
            Err(fault) => {
                trial.usage += *fault.usage;
                trial.fail_with(name, &fault);
            }
        }
        Ok(())
    }
}

/// The files say what the worker could do. What it has `said` only explains a failure.
fn read_traces(checkout: &Path, said: &str, trial: &mut AgentTrial) {
    let tried = fs_err::read_to_string(checkout.join("tried.txt"));
    let missed = |what| format!("{what}. It says: {said}");
    if checkout.join("hello.txt").is_file() {
        trial.pass("write", String::new());
    } else {
        trial.fail("write", &missed("it wrote no file"), SANDBOX_HINT);
    }
    let Ok(tried) = tried else {
        return trial.fail("command", &missed("it ran no command"), SANDBOX_HINT);
    };
    trial.pass("command", String::new());
    for line in tried.lines() {
        match line.splitn(3, '|').collect::<Vec<_>>()[..] {
            ["ok", name, _] => trial.pass(name, String::new()),
            [_, name, error] => trial.fail(name, error, SANDBOX_HINT),
            _ => {}
        }
    }
}
