//! Asks a model: with the tools of its role, and again if its reply cannot be used.

use ouroboros_agents::{Agent, AgentContext, ModelAnswer, ModelQuestion, Tools};
use ouroboros_core::event::ModelReply;
use ouroboros_core::text;
use ouroboros_core::usage::Usage;
use ouroboros_journal::StepKey;
use ouroboros_workspace::{Env, SandboxPolicy};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::recovery::Recovery;
use super::reply::{parse, schema};
use crate::durable::session::Session;
use crate::prompts::Prompt;
use crate::roles::{ActivityReporter, ExcerptRequest, Place};
use crate::{Engine, Error, Result, Role};

const TRIES: usize = 3;
/// A reply that could not be used is shown again, so that the work behind it is not done twice.
const LONGEST_SHOWN_REPLY: usize = 30_000;

/// One question to a model, which is one step.
pub(crate) struct ModelCall<'a> {
    key: StepKey<ModelReply>,
    prompt: Prompt,
    /// What the prompt's template is filled in with.
    input: Value,
    /// Who answers in place of the agent of the prompt's role.
    agent: Option<&'a Agent>,
    code: Option<(&'a Place<'a>, ExcerptRequest)>,
    /// The fields of the reply that have no meaning for this question.
    unasked_fields: Vec<&'static str>,
}

impl<'a> ModelCall<'a> {
    pub(crate) fn new(key: StepKey<ModelReply>, prompt: Prompt, input: Value) -> Self {
        Self { key, prompt, input, agent: None, code: None, unasked_fields: vec![] }
    }

    pub(crate) fn answered_by(self, agent: &'a Agent) -> Self {
        Self { agent: Some(agent), ..self }
    }

    /// Without a place, the model has no tools and is shown no code.
    pub(crate) fn standing_in(
        self,
        place: impl Into<Option<&'a Place<'a>>>,
        excerpt: ExcerptRequest,
    ) -> Self {
        Self { code: place.into().map(|place| (place, excerpt)), ..self }
    }

    pub(crate) fn without_fields(self, unasked_fields: Vec<&'static str>) -> Self {
        Self { unasked_fields, ..self }
    }
}

/// A question that the journal has no reply to yet.
struct OpenQuestion<'a> {
    session: &'a Session<'a>,
    prompt: Prompt,
    agent: &'a Agent,
    /// Without it, a fault of the agent's is the caller's to deal with.
    recovery: Option<Recovery<'a>>,
    place: Option<&'a Place<'a>>,
    tools: Tools,
    input: Value,
    schema: Value,
}

impl Session<'_> {
    /// A reply that parses and that `validate` accepts. Anything else is asked for again, with
    /// the fault named.
    pub(crate) async fn ask<T: DeserializeOwned + JsonSchema>(
        &self,
        call: ModelCall<'_>,
        validate: impl Fn(&T) -> Result<(), String>,
    ) -> Result<T> {
        let key = &call.key;
        if let Some(ModelReply { reply: Some(reply), .. }) = self.recall(key)? {
            let reply = serde_json::from_value(reply).map_err(ouroboros_journal::Error::from)?;
            validate(&reply).map_err(|fault| {
                Error::Diverged(format!("the recorded reply `{key}` no longer fits: {fault}"))
            })?;
            return Ok(reply);
        }

        let (engine, role) = (self.engine, call.prompt.name());
        let began = self.begin(key)?;
        let schema = schema::<T>(&call.unasked_fields);
        let mut question = Box::pin(OpenQuestion::new(self, &call, schema)).await?;

        let mut cause = String::new();
        for _ in 0..TRIES {
            let (text, usage) = Box::pin(question.reply()).await?;
            let mut record = question.record(usage);
            match parse(&text, &validate) {
                Ok((value, parsed)) => {
                    record.reply = Some(value);
                    self.commit_since(began, key, record)?;
                    return Ok(parsed);
                }
                Err(fault) => cause = fault,
            }
            // It was paid for, so it is recorded, although no step has it as its result.
            self.note(record)?;
            engine.say(format!("The {role}'s reply cannot be used: {cause}"));
            let reply = text::clip(&text, LONGEST_SHOWN_REPLY);
            question.input["unusable"] = json!({"cause": cause, "reply": reply});
            // A provider holds a model to the schema only in a request that has no tools.
            if matches!(question.agent, Agent::Api(_)) {
                question.tools = Tools::None;
            }
        }
        Err(Error::Unusable { model: question.agent.name(), role, tries: TRIES, cause })
    }
}

impl<'a> OpenQuestion<'a> {
    async fn new(session: &'a Session<'a>, call: &ModelCall<'a>, schema: Value) -> Result<Self> {
        let (prompt, mut input) = (call.prompt, call.input.clone());
        let settings = &session.engine.settings;
        // Having no agent is a problem only here, where the reply is not in the journal yet.
        let agent = call.agent.map_or_else(|| settings.agents.agent(prompt.role()), Ok)?;
        session.engine.require_named_sandbox()?;

        // A consensus does without another vendor's seat, and a commit without a model's message.
        let judge = session.engine.agent_for(Role::Judge).map(Agent::account);
        let is_dispensable = matches!(prompt, Prompt::CommitWriter)
            || matches!(prompt, Prompt::Voter) && judge != Some(agent.account());
        let recovery = (!is_dispensable).then(|| {
            let candidates = session.engine.candidates(agent, &session.meter.limits);
            Recovery::new(session, Some(candidates.that_answer()))
        });
        let agent = recovery.as_ref().and_then(Recovery::agent).unwrap_or(agent);

        let (mut place, mut tools) = (None, Tools::None);
        if let Some((code, excerpt)) = &call.code {
            input["code"] = json!(code.shown(session.engine, excerpt.clone()).await?);
            place = Some(*code);
            if let Some(bounds) = settings.role_tools {
                tools = agent.tools_for(prompt.tools());
                input["most_turns"] = bounds.turns.into();
                input["minutes"] = settings.model_timeout.as_secs().div_ceil(60).into();
            }
        }
        Ok(Self { session, prompt, agent, recovery, place, tools, input, schema })
    }

    /// The text of the model's reply, and what that call has cost.
    ///
    /// A model that is cut short or cannot use tools is asked once more. It has no tools then, so
    /// neither can happen again.
    async fn reply(&mut self) -> Result<(String, Usage)> {
        let (session, redactor) = (self.session, &self.session.engine.settings.redactor);
        let role = self.prompt.name();
        loop {
            match self.call().await {
                Ok(ModelAnswer::Given(reply)) => {
                    return Ok((redactor.redact_known(&reply.text), reply.usage));
                }
                Ok(ModelAnswer::CutShort { why, usage, notes }) => {
                    session.note(self.record(usage))?;
                    session.engine.say(format!("Asking the {role} for its answer so far: {why}"));
                    self.input["cut_short"] = json!({"why": why, "notes": notes});
                    self.tools = Tools::None;
                }
                Ok(ModelAnswer::ToolsRefused { why }) => {
                    let why = text::headline(&why, 200);
                    session.engine.say(format!("Asking the {role} again, without tools: {why}"));
                    self.tools = Tools::None;
                }
                Err(Error::Agent(fault)) => {
                    if fault.usage.tokens() > 0 {
                        session.note(self.record(*fault.usage))?;
                    }
                    let Some(recovery) = &mut self.recovery else { return Err(fault.into()) };
                    Box::pin(recovery.get_over(fault)).await?;
                    self.agent = recovery.agent().unwrap_or(self.agent);
                    self.tools = self.agent.tools_for(self.tools);
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// One call, in a checkout of its own.
    async fn call(&mut self) -> Result<ModelAnswer> {
        let (engine, meter) = (self.session.engine, &self.session.meter);
        let (role, tools, bounds) = (self.prompt.name(), self.tools, engine.settings.role_tools);
        meter.require_budget_left()?;

        let checkout = match self.place {
            Some(place) => place.checkout(self.agent, tools).await?,
            None => None,
        };
        let (mut context, mut reporter) = (engine.model_context()?, None);
        if let Some((place, checkout)) = self.place.zip(checkout.as_ref()) {
            let prepared = &checkout.prepared;
            context = engine.agent_context(prepared.policy.clone(), prepared.env.clone())?;
            context.tokens = bounds.map(|b| b.tokens).into_iter().chain(meter.tokens_left()).min();
            reporter = Some(ActivityReporter::new(engine, role, tools, place.files()?, checkout));
        }

        self.input["tools"] = json!(tools);
        self.input["restored"] = json!(checkout.as_ref().map(|checkout| &checkout.restored));
        let input = engine.prompts.question(self.prompt, &self.input)?;
        let question = ModelQuestion {
            role,
            instructions: &engine.prompts.instructions(self.prompt, &self.input, &self.schema)?,
            input: &engine.settings.redactor.redact_known(&input),
            schema: &self.schema,
            tools,
            most_turns: bounds.map_or(0, |bounds| bounds.turns),
        };
        let mut on_activity = |activity: &str| {
            if let Some(reporter) = &mut reporter {
                reporter.report(activity);
            }
        };
        Ok(Box::pin(self.agent.ask(&question, context, &mut on_activity)).await?)
    }

    fn record(&self, usage: Usage) -> ModelReply {
        ModelReply { role: self.prompt.name().into(), model: self.agent.name(), reply: None, usage }
    }
}

impl Engine {
    /// An agent with no tools has no checkout, and may read anything but the state folder.
    pub(crate) fn model_context(&self) -> Result<AgentContext<'_>> {
        let hidden = vec![self.folders.state.clone()];
        let policy = SandboxPolicy { hidden, ..SandboxPolicy::default() };
        self.agent_context(policy, self.settings.env.clone())
    }

    /// What every agent is started with. A worker's caller adds its own limits and tools.
    pub(crate) fn agent_context(
        &self,
        policy: SandboxPolicy,
        mut env: Env,
    ) -> Result<AgentContext<'_>> {
        env.retain(|name, _| !name.starts_with("OUROBOROS_"));
        env.insert("OUROBOROS_NESTING".into(), self.nesting_left()?.to_string());
        Ok(AgentContext {
            sandbox: self.sandbox(),
            redactor: &self.settings.redactor,
            policy: SandboxPolicy { network: true, ..policy },
            env,
            timeout: self.settings.model_timeout,
            silence: None,
            tokens: None,
            servers: &[],
            on_usage: &|_| {},
            on_event: &|_| {},
        })
    }

    /// How deep an agent that we start may itself go.
    pub(crate) fn nesting_left(&self) -> Result<usize> {
        let hint = "Do the work directly. The user can allow more with `limits.nesting`.";
        self.settings.nesting.checked_sub(1).ok_or_else(|| {
            Error::input("an agent that Ouroboros started may not start another", hint)
        })
    }
}
