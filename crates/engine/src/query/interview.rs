//! An interview as its user sees it.

use ouroboros_core::ambiguity::Clarity;
use ouroboros_core::event::WrittenSeed;
use ouroboros_core::interview::{Answer, Fact, Question, Transcript};
use ouroboros_core::ledger::{EntryStatus, LedgerEntry, Section};
use ouroboros_core::seed::Seed;
use serde::{Deserialize, Serialize};

use crate::workflow::interview::{Interview, transcript};
use crate::{Engine, Result};

/// Where an interview stands, between two answers.
#[derive(Debug, Serialize, Deserialize)]
pub struct Standing {
    pub interview_id: String,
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
pub struct Account {
    pub interview_id: String,
    pub sections: Vec<Chapter>,
    pub criteria: Vec<Origin>,
}

#[derive(Debug, Serialize)]
pub struct Chapter {
    pub section: Section,
    pub status: EntryStatus,
    pub entries: Vec<LedgerEntry>,
}

#[derive(Debug, Serialize)]
pub struct Origin {
    pub number: usize,
    pub description: String,
    pub from: Vec<LedgerEntry>,
}

impl Interview<'_> {
    pub fn standing(&self) -> Standing {
        Standing::of(self.id(), self.transcript())
    }
}

impl Standing {
    pub fn of(id: &str, transcript: &Transcript) -> Self {
        let last = transcript.rounds.last();
        Self {
            interview_id: id.into(),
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

impl Engine {
    /// Without a `seed`, the criteria are those of the last that the interview wrote.
    pub fn account(&self, id: &str, seed: Option<Seed>) -> Result<Account> {
        let interview_id = self.interview_id(id)?;
        let history = self.journal.history(&interview_id)?;
        let seed =
            seed.or_else(|| history.last::<WrittenSeed>().map(|written| written.seed.clone()));
        let ledger = transcript(history).ledger();
        let chapter = |section| Chapter {
            section,
            status: ledger.status(section),
            entries: ledger.section(section).cloned().collect(),
        };
        let criteria = seed.iter().flat_map(Seed::criteria).map(|(number, criterion)| Origin {
            number,
            description: criterion.description.clone(),
            from: criterion.origins().filter_map(|id| ledger.entry(id)).cloned().collect(),
        });
        Ok(Account {
            interview_id,
            sections: Section::ALL.map(chapter).into(),
            criteria: criteria.collect(),
        })
    }
}
