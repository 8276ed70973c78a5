//! The Ledger: every decision behind a Seed, with where it came from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Section {
    Goal,
    Actors,
    Inputs,
    Outputs,
    Constraints,
    NonGoals,
    #[default]
    AcceptanceCriteria,
    VerificationPlan,
    FailureModes,
    RuntimeContext,
}

impl Section {
    pub const ALL: [Self; 10] = [
        Self::Goal,
        Self::Actors,
        Self::Inputs,
        Self::Outputs,
        Self::Constraints,
        Self::NonGoals,
        Self::AcceptanceCriteria,
        Self::VerificationPlan,
        Self::FailureModes,
        Self::RuntimeContext,
    ];
}

/// Where an entry came from. Of two that disagree, the one that is listed earlier here stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    UserGoal,
    RepoFact,
    NonGoal,
    UserPreference,
    ConservativeDefault,
    Inference,
    Assumption,
    Blocker,
}

impl Source {
    /// Whether a requirement may rest on it alone. A fact says only what is.
    pub fn binds(self) -> bool {
        matches!(self, Self::UserGoal | Self::NonGoal | Self::UserPreference)
    }

    pub fn is_guess(self) -> bool {
        matches!(self, Self::ConservativeDefault | Self::Inference | Self::Assumption)
    }
}

/// A section has the first of these that any of its entries has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryStatus {
    Blocked,
    Conflicting,
    Confirmed,
    Defaulted,
    Inferred,
    /// Put off, or overruled by a stronger entry.
    Weak,
    Missing,
}

impl EntryStatus {
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Confirmed | Self::Defaulted | Self::Inferred)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct LedgerEntry {
    /// What a Seed cites it by: `R` for the request, `A1` for an answer, `F1` for a fact.
    pub id: String,
    pub section: Section,
    pub key: String,
    pub value: String,
    pub source: Source,
    pub confidence: f64,
    pub status: EntryStatus,
    /// The question that it answers, or the file and line that show it.
    pub evidence: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Ledger(Vec<LedgerEntry>);

impl Ledger {
    /// Adds an entry, and settles it against those that decide the same thing otherwise.
    ///
    /// Say that the storage was assumed to be "a file", and the user then answers "SQLite". The
    /// answer has the stronger source, so the assumption becomes weak. Had both been guesses of one
    /// source and confidence, both would be conflicting.
    pub fn enter(&mut self, mut new: LedgerEntry) {
        for old in &mut self.0 {
            if (old.section, &old.key) != (new.section, &new.key) || old.status == EntryStatus::Weak
            {
                continue;
            }
            // What a person said is changed only by going back to it.
            let both_said = old.source.binds() && new.source.binds();
            if old.value == new.value || both_said || new.status == EntryStatus::Weak {
                continue;
            }
            let rank = |entry: &LedgerEntry| (std::cmp::Reverse(entry.source), entry.confidence);
            if new.status == EntryStatus::Blocked {
                old.status = if old.source.binds() { old.status } else { EntryStatus::Weak };
            } else if old.status == EntryStatus::Blocked || rank(&new) > rank(old) {
                old.status = EntryStatus::Weak;
            } else if rank(&new) < rank(old) {
                new.status = EntryStatus::Weak;
            } else {
                (old.status, new.status) = (EntryStatus::Conflicting, EntryStatus::Conflicting);
            }
        }
        self.0.push(new);
    }

    pub fn entries(&self) -> &[LedgerEntry] {
        &self.0
    }

    pub fn entry(&self, id: &str) -> Option<&LedgerEntry> {
        self.0.iter().find(|entry| entry.id == id)
    }

    pub fn section(&self, section: Section) -> impl Iterator<Item = &LedgerEntry> {
        self.0.iter().filter(move |entry| entry.section == section)
    }

    pub fn status(&self, section: Section) -> EntryStatus {
        self.section(section).map(|entry| entry.status).min().unwrap_or(EntryStatus::Missing)
    }

    pub fn open_sections(&self) -> Vec<Section> {
        Section::ALL.into_iter().filter(|section| self.status(*section).is_open()).collect()
    }

    /// Everything that nobody said, and that still stands.
    pub fn guesses(&self) -> impl Iterator<Item = &LedgerEntry> {
        self.0.iter().filter(|entry| entry.source.is_guess() && entry.status != EntryStatus::Weak)
    }
}

#[cfg(test)]
mod tests {
    use super::EntryStatus::{Blocked, Confirmed, Conflicting, Defaulted, Inferred, Weak};
    use super::Source::{Assumption, Blocker, ConservativeDefault, UserGoal, UserPreference};
    use super::*;

    #[test]
    fn the_stronger_entry_stands() {
        let (said, stated) = ((UserPreference, 1.0, Confirmed), (UserGoal, 1.0, Confirmed));
        let (default, surer) =
            ((ConservativeDefault, 0.6, Defaulted), (ConservativeDefault, 0.7, Defaulted));
        let (assumed, blocked) = ((Assumption, 0.9, Inferred), (Blocker, 1.0, Blocked));
        for (entries, expected, section) in [
            ([assumed, default], [Weak, Defaulted], Defaulted),
            ([said, default], [Confirmed, Weak], Confirmed),
            ([default, surer], [Weak, Defaulted], Defaulted),
            ([default, default], [Conflicting, Conflicting], Conflicting),
            ([default, blocked], [Weak, Blocked], Blocked),
            ([blocked, said], [Weak, Confirmed], Confirmed),
            ([stated, said], [Confirmed, Confirmed], Confirmed),
        ] {
            let mut ledger = Ledger::default();
            for (n, (source, confidence, status)) in entries.into_iter().enumerate() {
                let (id, key, value) = (String::new(), "store".into(), n.to_string());
                let (section, evidence) = (Section::Inputs, None);
                ledger.enter(LedgerEntry {
                    id,
                    section,
                    key,
                    value,
                    source,
                    confidence,
                    status,
                    evidence,
                });
            }
            let statuses: Vec<_> = ledger.entries().iter().map(|entry| entry.status).collect();
            assert_eq!(statuses, expected, "{entries:?}");
            assert_eq!(ledger.status(Section::Inputs), section, "{entries:?}");
            assert_eq!(ledger.status(Section::Actors), EntryStatus::Missing);
        }
    }
}
