//! Asks a model. One Rust type gives a reply both its schema and its parser.

use ouroboros_agents::{Agent, AgentContext, ModelQuestion};
use ouroboros_core::event::ModelReply;
use ouroboros_core::text;
use ouroboros_journal::StepKey;
use ouroboros_workspace::{Env, SandboxPolicy};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::durable::session::Session;
use crate::prompts::Prompt;
use crate::{Engine, Error, Result};

const TRIES: usize = 3;

/// One question to a model, which is one step.
pub(crate) struct ModelCall<'a> {
    key: StepKey<ModelReply>,
    prompt: Prompt,
    /// What the prompt's template is filled in with.
    input: Value,
    /// Who answers in place of the agent of the prompt's role.
    agent: Option<&'a Agent>,
}

impl<'a> ModelCall<'a> {
    pub(crate) fn new(key: StepKey<ModelReply>, prompt: Prompt, input: Value) -> Self {
        Self { key, prompt, input, agent: None }
    }

    pub(crate) fn answered_by(self, agent: &'a Agent) -> Self {
        Self { agent: Some(agent), ..self }
    }
}

impl Session<'_> {
    /// A reply that parses and that `validate` accepts. Anything else is asked for again, with
    /// the fault named.
    pub(crate) async fn ask<T: DeserializeOwned + JsonSchema>(
        &self,
        call: ModelCall<'_>,
        validate: impl Fn(&T) -> Result<(), String>,
    ) -> Result<T> {
        let ModelCall { key, prompt, input, agent } = call;
        if let Some(ModelReply { reply: Some(reply), .. }) = self.recall(&key)? {
            let reply = serde_json::from_value(reply).map_err(ouroboros_journal::Error::from)?;
            validate(&reply).map_err(|fault| {
                Error::Diverged(format!("the recorded reply `{key}` no longer fits: {fault}"))
            })?;
            return Ok(reply);
        }

        let (engine, role) = (self.engine, prompt.name());
        let began = self.begin(&key)?;
        // Having no agent is a problem only here, where the reply is not in the journal yet.
        let agent = agent.map_or_else(|| engine.settings.agents.agent(prompt.role()), Ok)?;
        engine.require_named_sandbox()?;
        let redactor = &engine.settings.redactor;
        let schema = schema::<T>();
        let instructions = engine.prompts.instructions(prompt, &input, &schema)?;
        let first_input = redactor.redact_known(&engine.prompts.input(prompt, &input)?);

        let mut input = first_input.clone();
        let mut cause = String::new();
        for _ in 0..TRIES {
            self.meter.require_budget_left()?;
            let question =
                ModelQuestion { role, instructions: &instructions, input: &input, schema: &schema };
            let reply = Box::pin(agent.ask(&question, engine.model_context()?)).await?;

            let mut record = ModelReply {
                role: role.into(),
                model: agent.name(),
                reply: None,
                usage: reply.usage,
            };
            match parse(&redactor.redact_known(&reply.text), &validate) {
                Ok((value, parsed)) => {
                    record.reply = Some(value);
                    self.commit_since(began, &key, record)?;
                    return Ok(parsed);
                }
                Err(fault) => cause = fault,
            }
            // It was paid for, so it is recorded, although no step has it as its result.
            self.note(record)?;
            engine.say(format!("The {role}'s reply cannot be used: {cause}"));
            input = format!(
                "{first_input}\n\nYour last reply could not be used: {cause}\nReply again, in full."
            );
        }
        Err(Error::Unusable { model: agent.name(), role, tries: TRIES, cause })
    }
}

impl Engine {
    /// A model's agent has no checkout, and may read anything but the state folder.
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

fn schema<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::default();
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    settings.transforms.push(Box::new(schemars::transform::RecursiveTransform(
        |schema: &mut schemars::Schema| {
            for noise in ["title", "format", "default"] {
                schema.remove(noise);
            }
        },
    )));
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// Models put JSON in code fences, after prose, and after drafts of itself. The last usable one
/// stands.
fn parse<T: DeserializeOwned>(
    reply: &str,
    validate: &impl Fn(&T) -> Result<(), String>,
) -> Result<(Value, T), String> {
    let mut objects = Vec::new();
    let mut rest = reply;
    let mut broken = None;
    for _ in 0..100 {
        let Some(start) = rest.find('{') else { break };
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        match values.next() {
            Some(Ok(object)) => {
                objects.push(object);
                rest = &rest[start + values.byte_offset()..];
            }
            other => {
                let looks_like_json = rest[start + 1..].trim_start().starts_with('"');
                broken = broken.or(other.and_then(Result::err).filter(|_| looks_like_json));
                rest = &rest[start + 1..];
            }
        }
    }
    let mut faults = Vec::new();
    for object in objects.into_iter().rev() {
        match serde_path_to_error::deserialize(&object) {
            Ok(parsed) => return validate(&parsed).map(|()| (object, parsed)),
            Err(error) => faults.push(error.to_string()),
        }
    }
    let broken = broken.map(|error| format!("it is not valid JSON: {error}"));
    let prose = || format!("it holds no JSON object: \"{}\"", text::headline(reply, 120));
    Err(broken.or(faults.into_iter().next()).unwrap_or_else(prose))
}

/// The schema of a score. Servers that ignore a number's bounds still keep to a list of values.
pub(crate) fn tenths(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({
        "type": "number",
        "enum": [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1],
    })
}

/// A score on another scale must not be mistaken for a high one.
pub(crate) fn fraction(name: &str, value: f64) -> Result<(), String> {
    if (0.0..=1.0).contains(&value) {
        Ok(())
    } else {
        Err(format!("`{name}` must be from 0 to 1, but is {value}"))
    }
}

/// Each of `wanted` must be in `given` once, and nothing else.
pub(crate) fn each_once(
    wanted: &[usize],
    given: impl Iterator<Item = usize>,
) -> Result<(), String> {
    let (mut wanted, mut given) = (wanted.to_vec(), given.collect::<Vec<_>>());
    wanted.sort_unstable();
    given.sort_unstable();
    if wanted == given {
        Ok(())
    } else {
        Err(format!("it must cover the criteria {wanted:?}, but covers {given:?}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(serde::Deserialize)]
    struct Scored {
        score: f64,
    }

    #[test]
    fn a_reply_is_found_or_its_fault_is_named() {
        for (reply, expected) in [
            (r#"{"score": 0.5}"#, "0.5"),
            ("Use {braces}.\n```json\n{\"score\": 0.5}\n```\nDone {}", "0.5"),
            (r#"<think>{"score": 1}</think> {"score": 0.5}"#, "0.5"),
            (r#"{"score": 85}"#, "from 0 to 1"),
            (r#"{"score": "high"}"#, "score: invalid type"),
            (r#"{"score": 0.5, "why": "cut o"#, "not valid JSON"),
            ("API Error: overloaded", "no JSON object: \"API Error: overloaded\""),
        ] {
            let parsed = parse(reply, &|scored: &Scored| fraction("score", scored.score));
            let said = parsed.map_or_else(|fault| fault, |(_, scored)| scored.score.to_string());
            assert!(said.contains(expected), "{reply}: {said}");
        }
    }
}
