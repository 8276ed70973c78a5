//! The message of a commit of the work.

use ouroboros_core::commit_message::{CommitTopic, with_trailer};
use ouroboros_core::event::ModelReply;
use ouroboros_core::text;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Handover;
use super::contents::CommitContents;
use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::prompts::Prompt;
use crate::{Error, Result};

const SHOWN_MESSAGES: usize = 12;
const SHOWN_MESSAGE_BYTES: usize = 500;
const SHOWN_DIFF: usize = 8_000;
const LONGEST_SUBJECT: usize = 100;

/// Who words a commit's message.
#[derive(Debug, Clone, Default)]
pub enum Wording {
    /// A model does, unless the run called none but its worker.
    ByModel,
    /// For a face that cannot wait for a model. What one has written before is still used.
    #[default]
    ByRule,
    Given(String),
}

#[derive(Deserialize, JsonSchema)]
struct WriterReply {
    subject: String,
    /// With its lines broken as in the project's log. Empty for none.
    #[serde(default)]
    body: String,
}

impl Handover<'_> {
    /// With its trailer, and without any hidden check or secret.
    pub(super) async fn message(
        &self,
        contents: &CommitContents,
        wording: &Wording,
    ) -> Result<String> {
        let message = match wording {
            Wording::Given(given) if given.trim().is_empty() => {
                return Err(Error::input("the message is empty", "Write one, or leave it out."));
            }
            Wording::Given(given) => given.clone(),
            Wording::ByModel | Wording::ByRule => {
                self.work.start.seed.without_secrets(&self.worded(contents, wording).await?)
            }
        };
        Ok(with_trailer(&self.session.engine.settings.redactor.redact(&message), &self.work.run))
    }

    async fn worded(&self, contents: &CommitContents, wording: &Wording) -> Result<String> {
        let (engine, work) = (self.session.engine, &self.work);
        let log_of = |paths: &[String]| match &contents.parent {
            Some(parent) => self.repository.messages(parent, paths),
            None => Ok(vec![]),
        };
        let (log, log_of_files) = (log_of(&[])?, log_of(&work.evaluation.changed_files)?);
        let (summary, details) = self.summary_and_details()?;
        let topic =
            CommitTopic { summary, details: &details, log: &log, log_of_files: &log_of_files };

        let key = keys::commit_message(&self.repository.tree(&work.candidate.commit)?);
        let may_ask = matches!(wording, Wording::ByModel)
            && !work.start.options.checks_only
            && !engine.is_chat(Prompt::CommitWriter.role());
        if !may_ask && self.session.recall::<ModelReply>(&key)?.is_none() {
            return Ok(topic.message());
        }

        let call = ModelCall::new(key, Prompt::CommitWriter, self.writers_input(topic)?);
        match Box::pin(self.session.ask(call, validate)).await {
            Ok(WriterReply { subject, body }) => {
                Ok(format!("{}\n\n{}", subject.trim(), body.trim()))
            }
            // A message is not worth a commit that fails.
            Err(error @ (Error::Unusable { .. } | Error::Agent(_) | Error::Input(_))) => {
                let cause = text::headline(&error.to_string(), 200);
                engine.say(format!("Wording the message without a model: {cause}"));
                Ok(topic.message())
            }
            Err(error) => Err(error),
        }
    }

    /// The goal and the criteria. But where the earlier work is committed already, this commit is
    /// about what was asked for since.
    fn summary_and_details(&self) -> Result<(&str, Vec<String>)> {
        let seed = &self.work.start.seed;
        let reason = seed.metadata.kept.get("amendment_reason").and_then(Value::as_str);
        Ok(match reason {
            Some(reason) if self.builds_on_earlier_work()? => (reason, vec![]),
            _ => (&seed.goal, seed.criteria().map(|(_, one)| one.description.clone()).collect()),
        })
    }

    /// Whether an earlier run's work is in the base, and so is no part of this run's change.
    pub(super) fn builds_on_earlier_work(&self) -> Result<bool> {
        let reader = &self.session.engine.reader;
        for run in reader.ancestry(&self.work.run)? {
            if reader.follow_up(&run)?.is_some_and(|follow_up| follow_up.is_in_base) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn writers_input(&self, topic: CommitTopic<'_>) -> Result<Value> {
        let shown = |log: &[String], most: usize| {
            let each = log.iter().take(most).map(|one| text::clip(one, SHOWN_MESSAGE_BYTES));
            each.collect::<Vec<_>>().join("\n-----\n")
        };
        let (base, candidate) = (&self.work.base.commit, &self.work.candidate.commit);
        let diff = self.repository.whole_diff(base, candidate)?;
        let redactor = &self.session.engine.settings.redactor;
        Ok(json!({
            "summary": topic.summary,
            "details": topic.details,
            "files": text::some_of(&self.work.evaluation.changed_files),
            "diff": redactor.redact(&text::clip(&diff, SHOWN_DIFF)),
            "log": shown(topic.log, SHOWN_MESSAGES),
            "log_of_files": shown(topic.log_of_files, SHOWN_MESSAGES / 3),
        }))
    }
}

fn validate(reply: &WriterReply) -> Result<(), String> {
    let subject = reply.subject.trim();
    if subject.contains('\n') || !(1..=LONGEST_SUBJECT).contains(&subject.chars().count()) {
        return Err(format!(
            "the subject must be one line of at most {LONGEST_SUBJECT} characters"
        ));
    }
    Ok(())
}
