//! One round: one model call gives the score, the next questions and what the code answers.

use std::path::Path;

use ouroboros_core::ambiguity::Clarity;
use ouroboros_core::interview::{Fact, Manner, Point, Question, Round, Stakes, Transcript};
use ouroboros_core::text;
use ouroboros_journal::StepKey;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Interview;
use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::durable::reply::{fraction, tenths};
use crate::prompts::Prompt;
use crate::roles::{ExcerptRequest, Place};
use crate::{Error, Result};

const MOST_QUESTIONS: usize = 3;
const MOST_FACTS: usize = 20;
/// Of the answers, a round is shown the latest that fit in this.
const SHOWN_ANSWERS: usize = 16_000;
/// At this ambiguity or less, the interviewer is told to bring the questions to an end.
const CLOSING: f64 = 0.25;

#[derive(Deserialize, JsonSchema)]
struct RoundReply {
    #[serde(default)]
    #[schemars(length(max = 6))]
    facts: Vec<Fact>,
    /// In the first round: what the request settles, each copied word for word from it.
    #[serde(default)]
    #[schemars(length(max = 8))]
    stated: Vec<Point>,
    /// What the request and the answers still take for granted without saying so.
    #[serde(default)]
    #[schemars(length(max = 5))]
    assumptions: Vec<Point>,
    /// The goal as you now understand it, in one sentence.
    #[serde(default)]
    #[schemars(length(max = 400))]
    restated_goal: String,
    /// The acceptance criteria as far as they are known.
    #[serde(default)]
    #[schemars(length(max = 10), inner(length(max = 200)))]
    criteria: Vec<String>,
    #[schemars(schema_with = "tenths")]
    goal: f64,
    #[schemars(schema_with = "tenths")]
    constraints: f64,
    #[schemars(schema_with = "tenths")]
    success: f64,
    #[serde(default)]
    #[schemars(schema_with = "tenths")]
    context: Option<f64>,
    /// What is still to be settled, each in a few words.
    #[serde(default)]
    #[schemars(length(max = 5), inner(length(max = 120)))]
    open_points: Vec<String>,
    #[serde(default)]
    #[schemars(length(max = 3), !default)]
    questions: Vec<Question>,
    /// A lone question, as `command` agents may give it.
    #[serde(default)]
    #[schemars(skip)]
    question: String,
}

impl Interview<'_> {
    /// The round that follows every answer so far.
    pub async fn score(&mut self) -> Result<Round> {
        let key = keys::interview_round(self.transcript.turns + 1);
        if self.session.recall(&key)?.is_none() {
            let round = self.session.step(&key, self.ask_for_round(&key)).await;
            self.transcript.ask(self.session.conclude(round)?);
        }
        self.transcript.rounds.last().cloned().ok_or_else(|| Error::unfinished(self.id()))
    }

    async fn ask_for_round(&self, key: &StepKey<Round>) -> Result<Round> {
        let transcript = &self.transcript;
        let last = transcript.rounds.last();
        let mut input = transcript_for_prompt(transcript, SHOWN_ANSWERS);
        for (name, value) in [
            ("draft", json!(last)),
            ("weakest", json!(last.map(|round| round.clarity.weakest()))),
            ("open_sections", json!(transcript.ledger().open_sections())),
            ("is_closing", json!(last.is_some_and(|round| round.ambiguity <= CLOSING))),
            ("is_long", json!(transcript.rounds.len() >= 2)),
        ] {
            input[name] = value;
        }

        let place = self.place().await?;
        let excerpt = ExcerptRequest { numbers_lines: true, ..self.excerpt_request() };
        let call = ModelCall::new(keys::reply_for(key), Prompt::Interviewer, input)
            .standing_in(&place, excerpt);
        let reply = self.session.ask(call, |reply| self.validate(reply)).await?;

        let (clarity, questions) = (self.clarity(&reply), questions(&reply));
        let RoundReply {
            facts, mut stated, assumptions, restated_goal, criteria, open_points, ..
        } = reply;
        let request = text::squeeze(&transcript.request.text);
        // Only the first round may say what the request states, and only in its own words.
        stated.retain(|point| {
            last.is_none()
                && !point.text.trim().is_empty()
                && request.contains(&text::squeeze(&point.text))
        });
        Ok(Round {
            number: transcript.rounds.len() + 1,
            clarity,
            ambiguity: clarity.ambiguity(),
            open_points,
            question: questions.first().map(|first| first.text.clone()).unwrap_or_default(),
            questions,
            facts: self.confirmed_facts(place.as_ref(), facts)?,
            stated,
            assumptions: assumptions.into_iter().take(5).collect(),
            goal: text::clip(restated_goal.trim(), 1_000).into(),
            criteria: criteria.iter().take(12).map(|draft| text::headline(draft, 300)).collect(),
        })
    }

    fn validate(&self, reply: &RoundReply) -> Result<(), String> {
        fraction("goal", reply.goal)?;
        fraction("constraints", reply.constraints)?;
        fraction("success", reply.success)?;
        fraction("context", reply.context.unwrap_or(0.0))?;
        if reply.context.is_none() && self.transcript.request.codebase.is_some() {
            return Err("`context` is missing".into());
        }
        let unasked = questions(reply).is_empty() && !self.clarity(reply).is_complete();
        if unasked {
            Err("`questions` is empty, although the request is not clear".into())
        } else {
            Ok(())
        }
    }

    fn clarity(&self, reply: &RoundReply) -> Clarity {
        let RoundReply { goal, constraints, success, context, .. } = *reply;
        let context = context.filter(|_| self.transcript.request.codebase.is_some());
        Clarity { goal, constraints, success, context }
    }

    /// The new facts whose quotations are in the files, each with its true line.
    fn confirmed_facts(&self, place: Option<&Place<'_>>, claimed: Vec<Fact>) -> Result<Vec<Fact>> {
        let Some(files) = place.map(Place::files).transpose()? else { return Ok(Vec::new()) };
        let mut facts: Vec<Fact> = self.transcript.facts().cloned().collect();
        let known = facts.len();
        for mut fact in claimed {
            // A host's tools often give a file's whole path.
            if let Ok(within) = Path::new(&fact.path).strip_prefix(&self.transcript.request.folder)
            {
                fact.path = within.display().to_string();
            }
            let Some(line) = fact.locate(&files.text(&fact.path)?) else {
                self.session.engine.say(format!(
                    "A claim about {} is dropped: its quotation is not there",
                    fact.path
                ));
                continue;
            };
            if facts.len() < MOST_FACTS
                && !facts.iter().any(|old| (&old.path, old.line) == (&fact.path, line))
            {
                facts.push(Fact { line, finding: text::headline(&fact.finding, 400), ..fact });
            }
        }
        Ok(facts.split_off(known))
    }
}

/// The distinct questions of a reply. Stakes that the model missed are found by their words.
fn questions(reply: &RoundReply) -> Vec<Question> {
    let lone = Question { text: reply.question.clone(), ..Question::default() };
    let mut questions = Vec::<Question>::new();
    for mut question in reply.questions.iter().cloned().chain([lone]) {
        question.text = question.text.trim().into();
        question.options.retain(|option| !option.trim().is_empty());
        if question.stakes == Stakes::Ordinary {
            question.stakes = Stakes::of(&question.text);
        }
        if !question.text.is_empty() && questions.iter().all(|other| other.text != question.text) {
            questions.push(question);
        }
    }
    questions.truncate(MOST_QUESTIONS);
    questions
}

/// The request, the facts, and the latest answers that fit in `budget` bytes. Those of the last
/// round are there whatever their size.
pub(super) fn transcript_for_prompt(transcript: &Transcript, budget: usize) -> Value {
    let (mut turns, mut used) = (Vec::new(), 0);
    for (at, said) in transcript.answers.iter().enumerate().rev() {
        used += said.question.len() + said.answer.len() + 16;
        if used > budget && turns.len() >= MOST_QUESTIONS {
            break;
        }
        let remark = match said.manner {
            Manner::Said => "",
            Manner::Guessed => "(left to the builder, who assumes) ",
            Manner::Deferred => "(put off; do not ask again)",
            Manner::Observed => "(an observation, not a requirement) ",
        };
        turns.push(json!({
            "number": at + 1,
            "question": said.question,
            "remark": remark,
            "answer": said.answer,
        }));
    }
    turns.reverse();
    json!({
        "request": transcript.request,
        "facts": transcript.facts().collect::<Vec<_>>(),
        "goal": transcript.goal,
        "left_out": transcript.answers.len() - turns.len(),
        "turns": turns,
    })
}
