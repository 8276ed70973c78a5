//! The generations of one run, and the rules that end them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{CONVERGED, Pattern, Persona, PersonaNudge, share, similarity};
use crate::evidence::{CriterionResult, Evidence};
use crate::id::CommitId;
use crate::seed::Field;
use crate::usage::Usage;
use crate::verdict::{Evaluation, Verdict};

pub const MOST_GENERATIONS: usize = 30;
/// This many generations in a row without a gain end a lineage.
const PATIENCE: usize = 3;

/// How far the user has asked a lineage to go.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct EvolutionTarget {
    /// The number of the last generation to make.
    pub until: usize,
    pub execute: bool,
    /// Go on only after a rejection, as a plain run does.
    pub is_repair: bool,
}

/// All that is needed of a finished generation to decide on the next.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Generation {
    pub number: usize,
    pub parent: Option<usize>,
    pub seed_id: String,
    pub fields: Vec<Field>,
    /// Of its ontology and its parent's, if Reflect was asked.
    pub similarity: Option<f64>,
    pub questions: Vec<String>,
    #[serde(rename = "aids")]
    pub nudges: Vec<PersonaNudge>,
    /// The criteria that a worker was paid for.
    pub worked: Vec<usize>,
    /// Absent when it was not executed.
    pub verdict: Option<Verdict>,
    pub commit: Option<CommitId>,
    pub evidence: Vec<Evidence>,
    pub score: Score,
    /// Whether a worker could change its verdict.
    pub is_mendable: bool,
    pub drift: Option<f64>,
    pub usage: Usage,
}

/// Results, the weightiest first. A model's score is not among them: its noise would pass for gain.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Score {
    pub approved: bool,
    pub reached_judge: bool,
    /// Of the first Seed's criteria.
    pub own_met: usize,
    pub met: usize,
    /// Minus the number of objections that are not to one criterion.
    pub soundness: isize,
    pub checks_passed: usize,
}

/// The lineage goes on from `to`. Numbers up to `spent` are never used again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rewind {
    pub to: usize,
    pub spent: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Approved,
    /// Nothing failed, and what is not shown takes a person.
    Unverified,
    OntologyStable,
    Stagnated,
    Oscillation,
    RepetitiveFeedback,
    GenerationLimit,
    Exhausted,
}

impl Score {
    pub fn of(evaluation: &Evaluation, own_criteria: usize) -> Self {
        let met = |criteria: &[CriterionResult]| criteria.iter().filter(|c| c.is_met()).count();
        let criteria = &evaluation.criteria;
        let others =
            evaluation.objections().into_iter().filter(|objection| objection.criterion.is_none());
        Self {
            approved: evaluation.verdict() == Verdict::Approved,
            reached_judge: evaluation.semantic.done().is_some(),
            own_met: met(&criteria[..own_criteria.min(criteria.len())]),
            met: met(criteria),
            soundness: -others.count().cast_signed(),
            checks_passed: criteria
                .iter()
                .flat_map(|c| &c.checks)
                .filter(|seen| seen.failure().is_none())
                .count(),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Lineage {
    pub target: EvolutionTarget,
    /// Every one that was finished, those that a rewind left behind included.
    pub generations: Vec<Generation>,
    /// The one that the next would descend from.
    pub head: Option<usize>,
    spent: usize,
    /// Generations up to this one no longer count against the lineage's patience.
    forgiven: usize,
    /// A generation whose verdict a person has asked to have drawn again.
    pub reopened: Option<usize>,
}

impl Lineage {
    /// `generations` is how many a rejected run may have.
    pub fn new(generations: usize) -> Self {
        let target = EvolutionTarget { until: generations.max(1), execute: true, is_repair: true };
        Self { target, generations: vec![], head: None, spent: 0, forgiven: 0, reopened: None }
    }

    pub fn set_target(&mut self, target: EvolutionTarget) {
        // Whoever goes on after a stop for being stuck knows that it was.
        if self.stuck_generations() >= PATIENCE {
            self.forgiven = self.spent;
        }
        self.target = target;
    }

    /// Adds a generation, or gives one that was reopened its new verdict.
    pub fn end_generation(&mut self, ended: Generation) {
        self.reopened = None;
        if let Some(known) = self.generations.iter_mut().find(|g| g.number == ended.number) {
            *known = ended;
        } else {
            self.head = Some(ended.number);
            self.spent = ended.number;
            self.generations.push(ended);
        }
    }

    pub fn reopen(&mut self, generation: usize) {
        // A new verdict is all that was asked for, even if it is a rejection.
        if self.stop().is_some() {
            self.target.until = self.spent;
        }
        self.reopened = Some(generation);
    }

    pub fn rewind(&mut self, Rewind { to, spent }: Rewind) {
        self.head = Some(to);
        self.spent = spent;
        self.forgiven = spent;
        self.target.until = spent;
    }

    /// The number of the generation whose work the run keeps: the best, or with no verdict yet,
    /// the latest.
    pub fn kept(&self) -> usize {
        self.best().map(|best| best.number).or(self.head).unwrap_or(1)
    }

    pub fn next_number(&self) -> usize {
        self.spent + 1
    }

    pub fn generation(&self, number: usize) -> Option<&Generation> {
        self.generations.iter().find(|generation| generation.number == number)
    }

    /// The head and its ancestors, the first one first.
    pub fn chain(&self) -> Vec<&Generation> {
        let head = self.head.and_then(|number| self.generation(number));
        let mut chain: Vec<_> =
            std::iter::successors(head, |child| self.generation(child.parent?)).collect();
        chain.reverse();
        chain
    }

    /// The one whose work is kept, and built on: the best, and of equals the latest.
    pub fn best(&self) -> Option<&Generation> {
        self.chain().into_iter().filter(|g| g.verdict.is_some()).max_by_key(|g| g.score)
    }

    pub fn has_converged(&self) -> bool {
        self.chain().iter().any(|g| g.similarity.is_some_and(|similarity| similarity >= CONVERGED))
    }

    pub fn used_personas(&self) -> Vec<Persona> {
        self.chain().iter().flat_map(|g| &g.nudges).map(|nudge| nudge.persona).collect()
    }

    /// Why no further generation is made, if none is. Success is tested before any limit.
    pub fn stop(&self) -> Option<StopReason> {
        self.head?;
        let (EvolutionTarget { until, execute, is_repair }, best) = (self.target, self.best());
        let is_for_a_person = |best: &Generation| {
            let latest = self.chain().last().and_then(|latest| latest.verdict);
            let is_unverified = best.verdict == Some(Verdict::Unverified);
            // A plain run repairs only rejections. A steered one goes on while a worker could help.
            is_unverified && (is_repair || (!best.is_mendable && latest.is_some()))
        };
        if best.is_some_and(|best| best.score.approved) {
            Some(StopReason::Approved)
        } else if execute && best.is_some_and(is_for_a_person) {
            Some(StopReason::Unverified)
        } else if !execute && self.has_converged() {
            Some(StopReason::OntologyStable)
        } else if self.spent >= MOST_GENERATIONS {
            Some(StopReason::Exhausted)
        } else if self.stuck_generations() >= PATIENCE {
            Some(match self.pattern() {
                Some(Pattern::Oscillation) => StopReason::Oscillation,
                Some(Pattern::RepetitiveFeedback) => StopReason::RepetitiveFeedback,
                _ => StopReason::Stagnated,
            })
        } else {
            (self.spent >= until).then_some(StopReason::GenerationLimit)
        }
    }

    /// How the latest generation is stuck, if it is.
    pub fn pattern(&self) -> Option<Pattern> {
        pattern(&self.chain())
    }

    /// How many of the latest generations are stuck.
    fn stuck_generations(&self) -> usize {
        let chain = self.chain();
        let is_stuck =
            |end: &usize| chain[*end].number > self.forgiven && pattern(&chain[..=*end]).is_some();
        (0..chain.len()).rev().take(PATIENCE).take_while(is_stuck).count()
    }
}

fn pattern(chain: &[&Generation]) -> Option<Pattern> {
    let (last, earlier) = chain.split_last()?;
    let mut executed = earlier.iter().filter(|g| g.verdict.is_some());
    if last.verdict.is_some() && executed.all(|g| g.score < last.score) {
        return None;
    }
    // A swing is A, B, A: the last is like the one two before it, and unlike the one between.
    let swings = |is_alike: &dyn Fn(&Generation) -> bool| match earlier {
        [.., two_before, between] => is_alike(two_before) && !is_alike(between),
        _ => false,
    };
    if swings(&|g| g.evidence == last.evidence)
        || swings(&|g| similarity(&g.fields, &last.fields) >= CONVERGED)
    {
        Some(Pattern::Oscillation)
    } else if earlier.iter().rev().take(2).any(|g| repeats(&last.questions, &g.questions)) {
        Some(Pattern::RepetitiveFeedback)
    } else {
        last.verdict.map(|_| Pattern::Stagnation)
    }
}

/// Whether 70% of `new` were asked before. Pairs of letters survive rewording, in any script.
fn repeats(new: &[String], old: &[String]) -> bool {
    let is_known = |question: &&String| {
        old.iter().any(|other| {
            strsim::sorensen_dice(&question.to_lowercase(), &other.to_lowercase()) >= 0.8
        })
    };
    let distinct: BTreeSet<_> = new.iter().collect();
    share(distinct.iter().copied().filter(is_known).count(), distinct.len()) >= 0.7
}
