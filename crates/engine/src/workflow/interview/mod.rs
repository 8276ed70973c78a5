//! The interview: rounds of questions until the request is clear, then a Seed.

mod product;
mod round;
mod seed;

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use ouroboros_checks::survey;
use ouroboros_core::event::{Event, WrittenSeed};
use ouroboros_core::interview::{Answer, Goal, Manner, Question, Request, Round, Transcript};
use ouroboros_core::{regex, text};
use ouroboros_journal::History;
use ouroboros_workspace::TreeFiles;
use serde::Serialize;

pub use self::product::WrittenProduct;
use crate::durable::keys;
use crate::durable::session::Session;
use crate::names::{INTERVIEW_PREFIX, new_id};
use crate::{Engine, Error, Result, Role};

const LONGEST_REQUEST: usize = 50_000;
const LONGEST_ANSWER: usize = 10_000;
const MOST_REFERENCES: usize = 3;

pub struct Interview<'a> {
    pub(crate) session: Session<'a>,
    transcript: Transcript,
}

/// What an interview starts from.
#[derive(Debug, Clone, Copy)]
pub struct InterviewRequest<'a> {
    pub request: &'a str,
    pub folder: &'a Path,
    /// Ask about the product, not about its engineering.
    pub product: bool,
}

/// What is said to a question.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum InterviewReply {
    Text(String),
    /// One of its options, from 1.
    Option(usize),
    YouDecide,
    Later,
    /// What an agent found in code or by research.
    Observation(String),
}

#[derive(Debug, Serialize)]
pub struct InterviewSummary {
    pub interview_id: String,
    pub started_at: Timestamp,
    pub request: String,
    pub answers: usize,
    pub ambiguity: Option<f64>,
    pub seed_path: Option<PathBuf>,
}

impl InterviewReply {
    /// Only a whole `/word` is a command, so that no sentence is ever taken for one.
    pub fn parse(typed: &str) -> Self {
        let tagged = regex!(r"(?s)^\[from-(\w+)\]\s*(.+)").captures(typed.trim());
        match (typed.trim(), tagged) {
            ("/decide", _) => Self::YouDecide,
            ("/later", _) => Self::Later,
            (_, Some(found)) if &found[1] == "user" => Self::parse(&found[2]),
            (_, Some(found)) => Self::Observation(found[2].into()),
            (text, None) => {
                let option = text.strip_prefix('/').and_then(|number| number.parse().ok());
                option.map_or_else(|| Self::Text(text.into()), Self::Option)
            }
        }
    }
}

impl Engine {
    pub async fn start_interview(&self, brief: InterviewRequest<'_>) -> Result<Interview<'_>> {
        let request = self.request(brief).await?;
        let stamp = format!("{INTERVIEW_PREFIX}{}", Timestamp::now().strftime("%Y%m%d_%H%M%S"));
        let session = match self.session(&stamp) {
            Ok(session) if session.history()?.records.is_empty() => session,
            _ => self.session(&new_id(&format!("{stamp}_"), 4))?,
        };
        session.commit(&keys::INTERVIEW_REQUEST, request)?;
        Interview::open(session)
    }

    /// The interview with this whole id, which is started if there is none yet.
    pub(crate) async fn keep_interview(
        &self,
        id: &str,
        brief: InterviewRequest<'_>,
    ) -> Result<Interview<'_>> {
        if !regex!(r"^interview_[\w-]{1,64}$").is_match(id) {
            return Err(Error::input(format!("`{id}` is not an interview's id"), "Leave it out."));
        }
        let session = self.session(id)?;
        if session.recall(&keys::INTERVIEW_REQUEST)?.is_none() {
            session.commit(&keys::INTERVIEW_REQUEST, self.request(brief).await?)?;
        }
        Interview::open(session)
    }

    pub fn resume_interview(&self, id: &str) -> Result<Interview<'_>> {
        Interview::open(self.session(&self.interview_id(id)?)?)
    }

    pub(crate) fn interview_id(&self, typed: &str) -> Result<String> {
        self.find(INTERVIEW_PREFIX, typed, "init list")
            .or_else(|unknown| self.adopt_interview(typed)?.ok_or(unknown))
    }

    /// What has been said, even while another process has the interview.
    pub fn transcript(&self, id: &str) -> Result<Transcript> {
        Ok(transcript(self.journal.history(id)?))
    }

    pub fn interviews(&self) -> Result<Vec<InterviewSummary>> {
        let summary = |id: String| {
            let history = self.journal.history(&id)?;
            let started_at = history.started_at();
            let seed_path = history.last::<WrittenSeed>().map(|written| written.path.clone());
            let Transcript { request, rounds, answers, .. } = transcript(history);
            Ok(InterviewSummary {
                interview_id: id,
                started_at,
                request: request.text,
                answers: answers.len(),
                ambiguity: rounds.last().map(|round| round.ambiguity),
                seed_path,
            })
        };
        let own =
            self.readable(self.journal.sessions(INTERVIEW_PREFIX)?.into_iter().map(summary))?;
        Ok(own.into_iter().chain(self.original_interviews()?).collect())
    }

    async fn request(
        &self,
        InterviewRequest { request, folder, product }: InterviewRequest<'_>,
    ) -> Result<Request> {
        let text = self.typed("request", request, LONGEST_REQUEST)?;
        self.settings.agents.agent(Role::Interviewer)?;
        let mut references = Vec::new();
        let others = self
            .repositories()?
            .into_iter()
            .filter(|r| r.is_default && !folder.starts_with(&r.path));
        for other in others.take(MOST_REFERENCES) {
            let titled = |survey| format!("{}: {}\n{survey}", other.name, other.desc);
            references.extend(self.code_summary(&other.path, &text, 3_000).await?.map(titled));
        }
        Ok(Request {
            codebase: self.code_summary(folder, &text, 6_000).await?,
            folder: folder.into(),
            references,
            product,
            text,
        })
    }

    /// What the code in `folder` has on `topic`, in about `budget` bytes, if there is any code.
    async fn code_summary(
        &self,
        folder: &Path,
        topic: &str,
        budget: usize,
    ) -> Result<Option<String>> {
        let topic = topic.to_owned();
        let surveyed = self.search(folder, move |tree| {
            Ok(has_code(tree).then(|| survey(tree, &topic, budget)).transpose()?)
        });
        match surveyed.await {
            // Talking an idea over needs no project.
            Err(Error::Input(_)) => Ok(None),
            other => Ok(other?.map(|survey| self.settings.redactor.redact(&survey))),
        }
    }

    pub(crate) fn typed_answer(&self, text: &str) -> Result<String> {
        self.typed("answer", text, LONGEST_ANSWER)
    }

    fn typed(&self, what: &str, text: &str, longest: usize) -> Result<String> {
        match text.trim().chars().count() {
            0 => Err(Error::input(
                format!("the {what} is empty"),
                "Say in a sentence what you want.",
            )),
            length if length > longest => Err(Error::input(
                format!("the {what} has {length} characters, and the limit is {longest}"),
                "Shorten it, or put the details in a file of the project.",
            )),
            _ => Ok(self.settings.redactor.redact(text.trim())),
        }
    }
}

fn has_code(tree: &TreeFiles<'_>) -> bool {
    tree.paths().any(ouroboros_toolchains::is_source)
}

pub(crate) fn transcript(history: History) -> Transcript {
    let mut transcript = Transcript::default();
    for record in history.records {
        match record.event {
            Event::InterviewStarted(request) => transcript.request = *request,
            Event::RoundAsked(round) => transcript.ask(*round),
            Event::Answered(answer) => transcript.answer(*answer),
            Event::GoalConfirmed(goal) => transcript.goal = Some(goal.text),
            _ => {}
        }
    }
    transcript
}

impl<'a> Interview<'a> {
    fn open(session: Session<'a>) -> Result<Self> {
        Ok(Self { transcript: transcript(session.history()?), session })
    }

    pub fn id(&self) -> &str {
        &self.session.id
    }

    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    /// The round under way. A new one is asked for only when every question has an answer.
    pub async fn round(&mut self) -> Result<Round> {
        match self.transcript.rounds.last() {
            Some(round) if !self.transcript.pending.is_empty() => Ok(round.clone()),
            _ => self.score().await,
        }
    }

    /// Saves the reply to a question, or with none, an unprompted addition. Nothing is asked of a model.
    pub fn answer(&mut self, question: Option<&Question>, reply: InterviewReply) -> Result<()> {
        let addition = Question { text: "Is there anything to add?".into(), ..Question::default() };
        self.record(question.unwrap_or(&addition), reply, None)
    }

    /// Changes the answer with this number.
    pub fn revise(&mut self, number: usize, reply: InterviewReply) -> Result<()> {
        let answers = &self.transcript.answers;
        let Some(Answer { question: text, .. }) = answers.get(number.wrapping_sub(1)) else {
            let hint =
                format!("There are {}, numbered from 1.", text::counted(answers.len(), "answer"));
            return Err(Error::input(format!("there is no answer {number}"), hint));
        };
        let unlisted = || Question { text: text.clone(), ..Question::default() };
        let question = self.transcript.question(text).cloned().unwrap_or_else(unlisted);
        self.record(&question, reply, Some(number))
    }

    /// The Seed will have these very words as its goal.
    pub fn confirm_goal(&mut self, goal: &str) -> Result<()> {
        let text = self.session.engine.typed("goal", goal, LONGEST_ANSWER)?;
        self.session.note(Goal { text: text.clone() })?;
        self.transcript.goal = Some(text);
        Ok(())
    }

    fn record(
        &mut self,
        question: &Question,
        reply: InterviewReply,
        replaces: Option<usize>,
    ) -> Result<()> {
        let typed = |text: &str| self.session.engine.typed_answer(text);
        let option = |number: usize| question.options.get(number.wrapping_sub(1)).cloned();
        let (answer, manner) = match reply {
            InterviewReply::Text(text) => (typed(&text)?, Manner::Said),
            InterviewReply::Observation(text) => (typed(&text)?, Manner::Observed),
            InterviewReply::Option(number) => {
                let missing = || {
                    Error::input(
                        format!("there is no option {number}"),
                        "Answer in your own words.",
                    )
                };
                (option(number).ok_or_else(missing)?, Manner::Said)
            }
            InterviewReply::YouDecide => {
                (option(1).unwrap_or_else(|| "Whatever is simplest".into()), Manner::Guessed)
            }
            InterviewReply::Later => (String::new(), Manner::Deferred),
        };
        let answer = Answer { question: question.text.clone(), answer, manner, replaces };
        let key = keys::answer(self.transcript.turns + 1);
        self.transcript.answer(self.session.commit(&key, answer)?);
        Ok(())
    }
}
