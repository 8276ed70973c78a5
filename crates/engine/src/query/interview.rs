//! An interview as its user sees it.

use std::path::PathBuf;

use jiff::Timestamp;
use ouroboros_core::ambiguity::Clarity;
use ouroboros_core::event::WrittenSeed;
use ouroboros_core::id::SessionId;
use ouroboros_core::interview::{Answer, Fact, Question, Transcript};
use ouroboros_core::ledger::{EntryStatus, LedgerEntry, Section};
use ouroboros_core::seed::Seed;
use serde::{Deserialize, Serialize};

use crate::names::INTERVIEW_PREFIX;
use crate::{Reader, Result};

/// Where an interview stands, between two answers.
#[derive(Debug, Serialize, Deserialize)]
pub struct InterviewStatus {
    pub interview_id: SessionId,
    pub round: usize,
    pub ambiguity: Option<f64>,
    pub clarity: Option<Clarity>,
    /// A Seed can be written.
    pub ready: bool,
    /// Every side has reached its floor too.
    pub complete: bool,
    pub questions: Vec<Question>,
    pub goal: String,
    pub criteria: Vec<String>,
    pub assumptions: Vec<String>,
    pub facts: Vec<Fact>,
    pub answers: Vec<Answer>,
}

/// The Ledger by section, and what each criterion rests on.
#[derive(Debug, Serialize)]
pub struct InterviewLedger {
    pub interview_id: SessionId,
    pub sections: Vec<LedgerSection>,
    pub criteria: Vec<CriterionOrigin>,
}

#[derive(Debug, Serialize)]
pub struct LedgerSection {
    pub section: Section,
    pub status: EntryStatus,
    pub entries: Vec<LedgerEntry>,
}

#[derive(Debug, Serialize)]
pub struct CriterionOrigin {
    pub number: usize,
    pub description: String,
    pub from: Vec<LedgerEntry>,
}

#[derive(Debug, Serialize)]
pub struct InterviewSummary {
    pub interview_id: SessionId,
    pub started_at: Timestamp,
    pub request: String,
    pub answers: usize,
    pub ambiguity: Option<f64>,
    pub seed_path: Option<PathBuf>,
}

impl InterviewStatus {
    pub fn of(id: &SessionId, transcript: &Transcript) -> Self {
        let last = transcript.rounds.last();
        Self {
            interview_id: id.clone(),
            round: transcript.rounds.len(),
            ambiguity: last.map(|round| round.ambiguity),
            clarity: last.map(|round| round.clarity),
            ready: last.is_some_and(|round| round.clarity.passes_gate()),
            complete: last.is_some_and(|round| round.clarity.is_complete()),
            questions: transcript.pending.clone(),
            goal: last.map(|round| round.goal.clone()).unwrap_or_default(),
            criteria: last.map(|round| round.criteria.clone()).unwrap_or_default(),
            assumptions: transcript.ledger().guesses().map(|guess| guess.value.clone()).collect(),
            facts: transcript.facts().cloned().collect(),
            answers: transcript.answers.clone(),
        }
    }
}

impl Reader {
    /// The whole id of the interview that `typed` is the start of.
    pub(crate) fn interview_id(&self, typed: &str) -> Result<SessionId> {
        self.find(INTERVIEW_PREFIX, typed, "init list")
    }

    /// What has been said, even while another process has the interview.
    pub fn transcript(&self, id: &SessionId) -> Result<Transcript> {
        Ok(self.journal.history(id)?.into_transcript())
    }

    /// Newest first.
    pub fn interviews(&self) -> Result<Vec<InterviewSummary>> {
        let ids = self.journal.sessions(INTERVIEW_PREFIX)?;
        self.readable(ids.into_iter().map(|id| self.interview_summary(id)))
    }

    /// Without a `seed`, the criteria are those of the last that the interview wrote.
    pub fn ledger(&self, typed: &str, seed: Option<Seed>) -> Result<InterviewLedger> {
        let interview_id = self.interview_id(typed)?;
        let history = self.journal.history(&interview_id)?;
        let seed =
            seed.or_else(|| history.last::<WrittenSeed>().map(|written| written.seed.clone()));
        let ledger = history.into_transcript().ledger();

        let sections = Section::ALL.map(|section| LedgerSection {
            section,
            status: ledger.status(section),
            entries: ledger.section(section).cloned().collect(),
        });
        let mut criteria = Vec::new();
        for (number, criterion) in seed.iter().flat_map(Seed::criteria) {
            criteria.push(CriterionOrigin {
                number,
                description: criterion.description.clone(),
                from: criterion.origins().filter_map(|id| ledger.entry(id)).cloned().collect(),
            });
        }
        Ok(InterviewLedger { interview_id, sections: sections.into(), criteria })
    }

    fn interview_summary(&self, id: SessionId) -> Result<InterviewSummary> {
        let history = self.journal.history(&id)?;
        let started_at = history.started_at();
        let seed_path = history.last::<WrittenSeed>().map(|written| written.path.clone());
        let Transcript { request, rounds, answers, .. } = history.into_transcript();
        Ok(InterviewSummary {
            interview_id: id,
            started_at,
            request: request.text,
            answers: answers.len(),
            ambiguity: rounds.last().map(|round| round.ambiguity),
            seed_path,
        })
    }
}
