//! A one-shot check of a text against a quality bar.

use ouroboros_core::id::SessionId;
use ouroboros_core::qa::{Quality, Review, Submission};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::durable::reply::fraction;
use crate::names::{QA_PREFIX, new_id};
use crate::prompts::Prompt;
use crate::{Engine, Error, Result, Role};

const MOST_BYTES: usize = 400_000;

#[derive(Deserialize, JsonSchema)]
struct ReviewerReply {
    #[serde(default)]
    differences: Vec<String>,
    #[serde(default)]
    suggestions: Vec<String>,
    reasoning: String,
    score: f64,
}

impl Engine {
    /// Returns the session's id and the review.
    pub async fn qa(&self, submission: Submission) -> Result<(SessionId, Review)> {
        let input = serde_json::json!(submission);
        if submission.artifact.trim().is_empty() {
            return Err(Error::input("the artifact is empty", "Give a file or a text to check."));
        } else if input.to_string().len() > MOST_BYTES {
            return Err(Error::input(
                format!("there is more than {MOST_BYTES} bytes to read"),
                "Check it in parts.",
            ));
        }
        let id = SessionId::new(submission.session.unwrap_or_else(|| new_id(QA_PREFIX, 8)));
        if !ouroboros_core::regex!(r"^qa-[\w-]{1,64}$").is_match(&id) {
            return Err(Error::input(
                format!("`{id}` is not a QA session's id"),
                "Leave it out to start a new session.",
            ));
        }
        self.settings.agents.agent(Role::Reviewer)?;
        let session = self.session(&id)?;
        let number = session.history()?.all::<Review>().count() + 1;
        let call = ModelCall::new(keys::review_reply(number, &input), Prompt::Reviewer, input);
        let reply =
            session.ask(call, |reply: &ReviewerReply| fraction("score", reply.score)).await?;
        let ReviewerReply { differences, suggestions, reasoning, score } = reply;
        let pass_threshold = submission.pass_threshold;
        let verdict = Quality::of(score, pass_threshold);
        let review = session.commit(
            &keys::review(number),
            Review { verdict, score, pass_threshold, reasoning, differences, suggestions },
        )?;
        Ok((id, review))
    }
}
