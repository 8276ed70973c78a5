//! Ways of being stuck, told by results alone, and the persona that suits each.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use self::Persona::{Architect, Contrarian, Hacker, Researcher, Simplifier};
use crate::id::{CheckId, TreeId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pattern {
    /// Attempts leave the very same files.
    Spinning,
    /// The files change, and the same checks fail.
    NoDrift,
    /// Each attempt gains much less than the one before.
    DiminishingReturns,
    /// Results go back and forth.
    Oscillation,
    /// A generation gained nothing.
    Stagnation,
    /// Wonder keeps asking the same.
    RepetitiveFeedback,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Persona {
    Hacker,
    Researcher,
    Simplifier,
    Architect,
    Contrarian,
}

impl Persona {
    pub const ALL: [Self; 5] = [Hacker, Researcher, Simplifier, Architect, Contrarian];
}

/// A persona, and why it was brought in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PersonaNudge {
    pub pattern: Pattern,
    pub persona: Persona,
}

/// What one attempt came to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AttemptTrace {
    pub tree: TreeId,
    pub failing: BTreeSet<CheckId>,
}

impl Pattern {
    /// The pattern that the latest failed attempts at one unit show. The unit has `checks` checks,
    /// all of which count as failing before the first attempt.
    ///
    /// For example, with 10 checks, attempts that leave 4 and then 3 failing gain 6 and then 1.
    /// That is less than half, and another gain of 1 would not finish, so returns are diminishing.
    pub fn within(attempts: &[AttemptTrace], checks: usize) -> Option<Self> {
        let [.., before, last] = attempts else { return None };
        let earlier = attempts.len().checked_sub(3).map(|at| &attempts[at].failing);
        let gain = before.failing.len().saturating_sub(last.failing.len());
        let earlier_gain =
            earlier.map_or(checks, BTreeSet::len).saturating_sub(before.failing.len());
        if before.tree == last.tree {
            Some(Self::Spinning)
        } else if before.failing == last.failing {
            Some(Self::NoDrift)
        } else if earlier == Some(&last.failing) {
            Some(Self::Oscillation)
        } else {
            (gain * 2 < earlier_gain && last.failing.len() > gain)
                .then_some(Self::DiminishingReturns)
        }
    }

    /// The persona that suits this pattern best, among those that have not been `used`.
    pub fn nudge(self, used: &[Persona]) -> Option<PersonaNudge> {
        let suited: &[Persona] = match self {
            Self::Spinning => &[Hacker, Contrarian],
            Self::Oscillation => &[Simplifier, Architect, Contrarian],
            Self::NoDrift | Self::Stagnation => &[Researcher, Architect, Contrarian],
            Self::DiminishingReturns => &[Researcher, Simplifier, Contrarian],
            Self::RepetitiveFeedback => &[Contrarian, Hacker],
        };
        let persona = suited.iter().chain(&Persona::ALL).find(|persona| !used.contains(persona))?;
        Some(PersonaNudge { pattern: self, persona: *persona })
    }
}
