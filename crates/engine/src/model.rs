//! Asks a model. One Rust type gives a reply both its schema and its parser.

use ouroboros_agents::{Agent, Fault, Question, Room};
use ouroboros_core::event::ModelReply;
use ouroboros_core::text;
use ouroboros_workspace::Policy;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::session::Session;
use crate::{Engine, Error, Result, prompts};

const TRIES: usize = 3;

pub(crate) struct Ask<'a> {
    /// The step's key.
    pub(crate) key: String,
    /// The name of the prompt.
    pub(crate) role: &'static str,
    pub(crate) agent: &'a Agent,
    pub(crate) input: Value,
}

impl Session<'_> {
    /// A reply that parses and that `vet` accepts. Anything else is asked for again, with the fault named.
    pub(crate) async fn ask<T: DeserializeOwned + JsonSchema>(
        &self,
        ask: Ask<'_>,
        vet: impl Fn(&T) -> Result<(), String>,
    ) -> Result<T> {
        let Ask { key, role, agent, input } = ask;
        if let Some(ModelReply { reply: Some(reply), .. }) = self.recall(&key)? {
            return Ok(serde_json::from_value(reply).map_err(ouroboros_journal::Error::from)?);
        }
        let redactor = &self.engine.settings.redactor;
        let schema = schema::<T>();
        let instructions = prompts::instructions(role, &schema);
        let first = redactor.redact_known(&prompts::input(role, &input)?);
        let (mut input, mut cause) = (first.clone(), String::new());
        for _ in 0..TRIES {
            let question =
                Question { role, instructions: &instructions, input: &input, schema: &schema };
            let reply = Box::pin(agent.ask(&question, self.engine.study()))
                .await
                .map_err(|f| self.engine.redacted(f))?;
            let mut record = ModelReply {
                role: role.into(),
                model: agent.name(),
                reply: None,
                usage: reply.usage,
            };
            match parse(&redactor.redact_known(&reply.text), &vet) {
                Ok((value, parsed)) => {
                    record.reply = Some(value);
                    self.commit(&key, record)?;
                    return Ok(parsed);
                }
                Err(fault) => cause = fault,
            }
            self.note(record)?;
            self.engine.say(format!("The {role}'s reply cannot be used: {cause}"));
            input = format!(
                "{first}\n\nYour last reply could not be used: {cause}\nReply again, in full."
            );
        }
        Err(Error::Unusable { model: agent.name(), role, tries: TRIES, cause })
    }
}

impl Engine {
    /// Where a host runs when it is only asked something: in an empty folder.
    fn study(&self) -> Room<'_> {
        let mut env = self.settings.env.clone();
        env.retain(|name, _| !name.starts_with("OUROBOROS_"));
        let policy = Policy { hidden: vec![self.settings.state.clone()], ..Policy::default() };
        Room { sandbox: self.sandbox(), policy, env, timeout: self.settings.model_timeout }
    }

    /// An API's refusal may quote the key that it refused.
    pub(crate) fn redacted(&self, mut fault: Fault) -> Fault {
        let message = fault.trouble.message_mut();
        *message = self.settings.redactor.redact(message);
        fault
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

/// Models put JSON in code fences, after prose, and after drafts of itself. The last usable one stands.
fn parse<T: DeserializeOwned>(
    reply: &str,
    vet: &impl Fn(&T) -> Result<(), String>,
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
            Ok(parsed) => return vet(&parsed).map(|()| (object, parsed)),
            Err(error) => faults.push(error.to_string()),
        }
    }
    let broken = broken.map(|error| format!("it is not valid JSON: {error}"));
    let prose = || format!("it holds no JSON object: \"{}\"", text::headline(reply, 120));
    Err(broken.or(faults.into_iter().next()).unwrap_or_else(prose))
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
