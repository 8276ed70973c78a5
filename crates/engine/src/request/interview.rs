//! Finding an interview, answering it, and ending it.
//!
//! The command line waits for the model, so it works on an open [`Interview`]. The other faces
//! cannot wait, so they get a short job that does the same to it.

use ouroboros_core::event::{JobRequest, WrittenSeed};
use ouroboros_core::id::SessionId;
use ouroboros_core::interview::{Answer, Transcript};
use ouroboros_core::log::OrLog;
use ouroboros_core::product::WrittenProduct;
use ouroboros_core::text;

use crate::names::INTERVIEW_PREFIX;
use crate::{
    Engine, Error, Face, Interview, InterviewReply, InterviewRequest, InterviewStatus, PendingJob,
    Result, Sender,
};

/// A call is repeated within minutes, so only this many are looked at.
const RECENT_INTERVIEWS: usize = 50;
/// In characters, so that it covers `yes`, `no` and `none`.
const LONGEST_COMMON_ANSWER: usize = 4;

/// What the user says in one turn of an interview.
#[derive(Debug, Clone, Default)]
pub struct InterviewAnswers {
    /// One for each waiting question, in order. Any beyond those are unprompted additions.
    pub replies: Vec<InterviewReply>,
    /// Each replaces the earlier answer with that number.
    pub revisions: Vec<(usize, InterviewReply)>,
    /// The text of the question that the last reply is meant for, if the sender says.
    pub last_question: Option<String>,
}

/// What follows a turn of an interview.
#[derive(Debug)]
pub enum AfterAnswers {
    /// Some questions of this round are still waiting.
    MoreQuestions(Box<InterviewStatus>),
    /// The answers were recorded already, and these questions are not theirs.
    Repeated(Box<InterviewStatus>),
    /// The job asks the model for the next round.
    NextRound(PendingJob),
}

/// End an interview, and write its Seed or its requirements.
#[derive(Debug, Clone, Default)]
pub struct CloseInterview {
    /// The goal in the user's own words.
    pub goal: Option<String>,
    /// Write it although the request is not clear enough.
    pub force: bool,
}

/// What an interview ends in.
#[derive(Debug)]
pub enum InterviewDocument {
    Seed(Box<WrittenSeed>),
    Product(Box<WrittenProduct>),
}

impl Engine {
    /// The whole id of the interview that `typed` is the start of, if the sender may reach it.
    pub fn find_interview(&self, typed: &str, sender: &Sender) -> Result<SessionId> {
        let id = self.find_or_adopt_interview(typed)?;
        if !sender.roots.is_empty() {
            sender.require_reach(&self.reader.transcript(&id)?.request.folder)?;
        }
        Ok(id)
    }

    /// Starts an interview, unless this very request has begun one whose first questions have
    /// reached nobody yet: a host that tires of waiting makes the same call again.
    pub async fn join_or_start_interview(&self, asked: InterviewRequest<'_>) -> Result<SessionId> {
        let text = self.settings.redactor.redact(asked.request.trim());
        for id in self.journal.sessions(INTERVIEW_PREFIX)?.into_iter().take(RECENT_INTERVIEWS) {
            let first_round = JobRequest::Round { interview: id.clone(), turns: 0 };
            if self.is_undelivered(&first_round)?
                && let Some(earlier) = self.reader.transcript(&id).or_log("it cannot be joined")
                && earlier.turns == 0
                && (&earlier.request.text, &*earlier.request.folder) == (&text, asked.folder)
                && earlier.request.product == asked.product
            {
                return Ok(id);
            }
        }
        Ok(self.start_interview(asked).await?.id().clone())
    }

    /// The interview with an id of the sender's own choice, which is started if there is none yet.
    pub async fn find_or_start_interview(
        &self,
        chosen_id: &str,
        request: InterviewRequest<'_>,
        sender: &Sender,
    ) -> Result<SessionId> {
        match self.find_or_adopt_interview(chosen_id) {
            Ok(id) => self.find_interview(&id, sender),
            Err(Error::Input(_)) => {
                Ok(self.open_or_start_interview(chosen_id, request).await?.id().clone())
            }
            Err(error) => Err(error),
        }
    }

    pub fn answer_interview(
        &self,
        id: &str,
        answers: InterviewAnswers,
        sender: &Sender,
    ) -> Result<AfterAnswers> {
        let id = self.find_interview(id, sender)?;
        let next_round = |transcript: &Transcript| JobRequest::Round {
            interview: id.clone(),
            turns: transcript.turns,
        };

        // A host that gave up on its last call has never seen the next questions. If it sends the
        // same answers again, they must not be taken for answers to those.
        let mut transcript = self.reader.transcript(&id)?;
        let is_repeated_call = sender.face == Face::Mcp
            && self.is_undelivered(&next_round(&transcript))?
            && answers.may_repeat(&transcript);

        if sender.face == Face::Mcp && !is_repeated_call && answers.repeat_last(&transcript) {
            return Ok(AfterAnswers::Repeated(Box::new(InterviewStatus::of(&id, &transcript))));
        }

        if !is_repeated_call && answers.last().is_some() {
            let mut interview = self.resume_interview(&id)?;
            interview.record_answers(answers)?;
            transcript = interview.transcript().clone();
        }
        if is_repeated_call || transcript.pending.is_empty() {
            return Ok(AfterAnswers::NextRound(self.record_short_job(next_round(&transcript))?));
        }
        Ok(AfterAnswers::MoreQuestions(Box::new(InterviewStatus::of(&id, &transcript))))
    }

    pub fn close_interview(
        &self,
        id: &str,
        request: &CloseInterview,
        sender: &Sender,
    ) -> Result<PendingJob> {
        let id = self.find_interview(id, sender)?;

        // A repeated call must not need the interview's lock, which the first call's job may hold.
        if let Some(goal) = &request.goal
            && self.reader.transcript(&id)?.goal.as_deref() != Some(goal.trim())
        {
            self.resume_interview(&id)?.confirm_goal(goal)?;
        }
        let Transcript { turns, goal, .. } = self.reader.transcript(&id)?;
        let force = request.force;
        self.record_short_job(JobRequest::Close { interview: id, turns, goal, force })
    }
}

impl Interview<'_> {
    /// The replies answer the questions that the user has seen, so no round comes between them.
    pub fn record_answers(&mut self, answers: InterviewAnswers) -> Result<()> {
        let mut waiting = self.transcript().pending.clone().into_iter();
        for reply in answers.replies {
            self.answer(waiting.next().as_ref(), reply)?;
        }
        for (number, reply) in answers.revisions {
            self.revise(number, reply)?;
        }
        Ok(())
    }

    /// Pauses if the request is not clear enough, and is not forced.
    pub async fn close(&mut self, request: &CloseInterview) -> Result<InterviewDocument> {
        if let Some(goal) = &request.goal {
            self.confirm_goal(goal)?;
        }
        Ok(if self.transcript().request.product {
            InterviewDocument::Product(Box::new(self.write_product(request.force).await?))
        } else {
            InterviewDocument::Seed(Box::new(self.write_seed(request.force).await?))
        })
    }
}

impl InterviewAnswers {
    fn last(&self) -> Option<&InterviewReply> {
        self.revisions.last().map(|(_, reply)| reply).or(self.replies.last())
    }

    /// Whether these are the last answers over again, although the next questions were sent: a
    /// reply can be lost on its way.
    ///
    /// The same words may truly answer two questions in a row, if they are as short as `yes` or
    /// are among the next question's options. Only `last_question` can tell those cases apart.
    fn repeat_last(&self, transcript: &Transcript) -> bool {
        let (Some(next), Some(last)) = (transcript.pending.first(), transcript.answers.last())
        else {
            return false;
        };
        if self.replies.is_empty() {
            return false;
        }
        if let Some(named) = self.last_question.as_deref().map(text::squeeze) {
            let names =
                |question: &str| !question.is_empty() && named.contains(&text::squeeze(question));
            if transcript.pending.iter().any(|question| names(&question.text)) {
                return false;
            } else if names(&last.question) && self.may_repeat(transcript) {
                return true;
            }
        }

        let recorded = transcript.answers.iter().rev();
        let is_same = |(reply, earlier): (&InterviewReply, &Answer)| {
            matches!(reply, InterviewReply::Text(text) | InterviewReply::Observation(text)
                if *text == earlier.answer)
        };
        let is_an_option = next.options.iter().any(|one| one.eq_ignore_ascii_case(&last.answer));
        let could_answer_next = self.replies.len() == 1
            && (is_an_option || last.answer.chars().count() <= LONGEST_COMMON_ANSWER);
        self.replies.len() <= transcript.answers.len()
            && self.replies.iter().rev().zip(recorded).all(is_same)
            && !could_answer_next
    }

    /// Whether these could be the answers that the interview has already recorded.
    fn may_repeat(&self, transcript: &Transcript) -> bool {
        match self.last() {
            Some(InterviewReply::Text(text) | InterviewReply::Observation(text)) => {
                transcript.answers.iter().any(|earlier| earlier.answer == *text)
            }
            Some(InterviewReply::Option(_) | InterviewReply::YouDecide | InterviewReply::Later)
            | None => true,
        }
    }
}
