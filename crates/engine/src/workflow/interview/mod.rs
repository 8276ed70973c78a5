//! The interview: rounds of questions until the request is clear, then a Seed.

mod product;
mod round;
mod seed;

use std::path::Path;

use jiff::Timestamp;
use ouroboros_core::id::SessionId;
use ouroboros_core::interview::{Answer, Goal, Manner, Question, Request, Round, Transcript};
use ouroboros_core::{regex, text};

use crate::durable::keys;
use crate::durable::session::Session;
use crate::names::{INTERVIEW_PREFIX, new_id};
use crate::roles::{ExcerptRequest, Place};
use crate::{Engine, Error, InterviewStatus, Result, Role};

const LONGEST_REQUEST: usize = 50_000;
const LONGEST_ANSWER: usize = 10_000;
const MOST_REFERENCES: usize = 3;
const EXCERPT_BYTES: usize = 16_000;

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
    /// The GitHub issue that the request is from, as `owner/name#12`.
    pub issue: Option<&'a str>,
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
    pub async fn start_interview(&self, asked: InterviewRequest<'_>) -> Result<Interview<'_>> {
        let request = self.surveyed_request(asked).await?;
        let stamp = format!("{INTERVIEW_PREFIX}{}", Timestamp::now().strftime("%Y%m%d_%H%M%S"));
        // Another interview may have begun in the same second.
        let session = match self.try_session(&SessionId::new(&stamp))? {
            Some(session) if session.history()?.records.is_empty() => session,
            _ => self.session(&SessionId::new(new_id(&format!("{stamp}_"), 4)))?,
        };
        session.commit(&keys::INTERVIEW_REQUEST, request)?;
        Interview::open(session)
    }

    /// The interview with this whole id, which is started if there is none yet.
    pub(crate) async fn open_or_start_interview(
        &self,
        id: &str,
        asked: InterviewRequest<'_>,
    ) -> Result<Interview<'_>> {
        if !regex!(r"^interview_[\w-]{1,64}$").is_match(id) {
            return Err(Error::input(format!("`{id}` is not an interview's id"), "Leave it out."));
        }
        let session = self.session(&SessionId::new(id))?;
        if session.recall(&keys::INTERVIEW_REQUEST)?.is_none() {
            session.commit(&keys::INTERVIEW_REQUEST, self.surveyed_request(asked).await?)?;
        }
        Interview::open(session)
    }

    pub fn resume_interview(&self, id: &str) -> Result<Interview<'_>> {
        Interview::open(self.session(&self.find_or_adopt_interview(id)?)?)
    }

    /// The whole id of the interview that `typed` is the start of. One that Python Ouroboros began
    /// is copied into the journal first.
    pub(crate) fn find_or_adopt_interview(&self, typed: &str) -> Result<SessionId> {
        let own = self.reader.interview_id(typed);
        own.or_else(|unknown| self.original().adopt_interview(typed)?.ok_or(unknown))
    }

    /// The request as it is recorded: with what the code says about it, here and in the registry.
    async fn surveyed_request(
        &self,
        InterviewRequest { request, folder, product, issue }: InterviewRequest<'_>,
    ) -> Result<Request> {
        let text = self.checked_text("request", request, LONGEST_REQUEST)?;
        self.settings.agents.agent(Role::Interviewer)?;
        let mut references = Vec::new();
        let mut others = self.registry().list()?;
        others.retain(|other| other.is_default && !folder.starts_with(&other.path));
        for other in others.iter().take(MOST_REFERENCES) {
            let titled = |code| format!("{}: {}\n{code}", other.name, other.desc);
            references.extend(self.code_summary(&other.path, &text, 3_000).await?.map(titled));
        }
        Ok(Request {
            codebase: self.code_summary(folder, &text, 6_000).await?,
            folder: folder.into(),
            references,
            product,
            issue: issue.map(String::from),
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
        let place = match self.place_in(folder).await {
            // Talking an idea over needs no project.
            Err(Error::Input(_)) => return Ok(None),
            place => place?,
        };
        if !place.files()?.paths().any(ouroboros_toolchains::is_source) {
            return Ok(None);
        }
        Ok(Some(place.excerpt(self, ExcerptRequest::new(topic.into(), budget)).await?))
    }

    pub(crate) fn checked_answer(&self, text: &str) -> Result<String> {
        self.checked_text("answer", text, LONGEST_ANSWER)
    }

    /// What the user typed as their `what`, without its secrets, if its length will do.
    pub(crate) fn checked_text(&self, what: &str, text: &str, longest: usize) -> Result<String> {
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

impl<'a> Interview<'a> {
    fn open(session: Session<'a>) -> Result<Self> {
        Ok(Self { transcript: session.history()?.into_transcript(), session })
    }

    pub fn id(&self) -> &SessionId {
        &self.session.id
    }

    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    pub fn status(&self) -> InterviewStatus {
        InterviewStatus::of(self.id(), &self.transcript)
    }

    /// The round under way. A new one is asked for only when every question has an answer.
    pub async fn round(&mut self) -> Result<Round> {
        match self.transcript.rounds.last() {
            Some(round) if !self.transcript.pending.is_empty() => Ok(round.clone()),
            _ => self.score().await,
        }
    }

    /// Saves the reply to a question, or with none, an unprompted addition. Nothing is asked of a
    /// model.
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
        let text = self.session.engine.checked_text("goal", goal, LONGEST_ANSWER)?;
        self.session.note(Goal { text: text.clone() })?;
        self.transcript.goal = Some(text);
        Ok(())
    }

    /// The project's code as it is now, if it has any and is still there.
    async fn place(&self) -> Result<Option<Place<'static>>> {
        let request = &self.transcript.request;
        if request.codebase.is_none() || !request.folder.is_dir() {
            return Ok(None);
        }
        self.session.engine.place_in(&request.folder).await.map(Some)
    }

    /// An excerpt about the request, and all that has been said and found since.
    fn excerpt_request(&self) -> ExcerptRequest {
        let transcript = &self.transcript;
        let mut topic = vec![transcript.request.text.as_str()];
        topic.extend(transcript.answers.iter().map(|said| said.answer.as_str()));
        topic.extend(transcript.facts().map(|fact| fact.finding.as_str()));
        ExcerptRequest::new(topic.join("\n"), EXCERPT_BYTES)
    }

    fn record(
        &mut self,
        question: &Question,
        reply: InterviewReply,
        replaces: Option<usize>,
    ) -> Result<()> {
        let typed = |text: &str| self.session.engine.checked_answer(text);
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
