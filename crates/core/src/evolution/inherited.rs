//! What a run takes over from an earlier one, so that it pays only for what is new or unmet.

use serde::{Deserialize, Serialize};

use super::{Persona, PersonaNudge};
use crate::candidate::Contribution;
use crate::contract::{Contract, Terms};
use crate::evidence::CriterionResult;
use crate::id::{CheckId, CommitId};
use crate::revision::Outdated;
use crate::seed::Seed;
use crate::verdict::Evaluation;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct InheritedWork {
    /// Where the work starts.
    pub commit: CommitId,
    pub contract: Contract,
    /// Criteria that need checks written.
    pub unwritten: Vec<usize>,
    /// The unwritten criteria that an earlier generation had in other words. They keep the checks
    /// that they had, and can only gain more.
    pub sharpened: Vec<usize>,
    /// Criteria that need a worker. The others are only checked again.
    pub open: Vec<usize>,
    pub contributions: Vec<Contribution>,
    /// Earlier work that conflicts with `commit`. The first unit merges it before anything else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conflicting: Option<Contribution>,
    /// Authored checks that a worker has been shown.
    pub revealed: Vec<CheckId>,
    /// What was wrong with the earlier work. A note with a number is for the workers on that
    /// criterion, and one without is for all.
    pub notes: Vec<(Option<usize>, String)>,
    /// How the Seed differs from the one that the earlier work was for, as a worker may know it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub amendments: Vec<String>,
    #[serde(rename = "aid")]
    pub nudge: Option<PersonaNudge>,
    pub used_personas: Vec<Persona>,
}

impl InheritedWork {
    /// Nothing but the commit to start from.
    pub fn new(seed: &Seed, commit: &CommitId) -> Self {
        let all: Vec<_> = seed.criteria().map(|(number, _)| number).collect();
        Self {
            commit: commit.clone(),
            contract: Contract::of_seed(seed),
            unwritten: all.clone(),
            sharpened: vec![],
            open: all,
            contributions: vec![],
            conflicting: None,
            revealed: vec![],
            notes: vec![],
            amendments: vec![],
            nudge: None,
            used_personas: vec![],
        }
    }

    /// Takes over the checks of each criterion that `old` has too. In a lineage, a criterion that
    /// Reflect has reworded keeps its checks as well.
    pub fn keep_checks(&mut self, seed: &Seed, old: &Seed, contract: &Contract, in_lineage: bool) {
        self.contract.interface.clone_from(&contract.interface);
        if !old.has_criterion_missing_from(seed) {
            self.contract.test_command.clone_from(&contract.test_command);
        }
        for (number, _) in seed.criteria() {
            let same = same_criterion_in(seed, number, old);
            let Some(was) =
                same.or((in_lineage && number <= contract.criteria.len()).then_some(number))
            else {
                continue;
            };
            let mut terms = Terms { number, ..contract.terms(was).clone() };
            for check in &mut terms.checks {
                check.id = CheckId::of(number, check.id.position());
            }
            self.contract.criteria[number - 1] = terms;
            match same {
                Some(_) => self.unwritten.retain(|other| *other != number),
                None => self.sharpened.push(number),
            }
        }
    }

    /// Gives up what a revision has made wrong of the checks that were kept from `old`. Their
    /// criteria get new checks, and a worker.
    pub fn drop_outdated(&mut self, seed: &Seed, old: &Seed, outdated: &Outdated) {
        let lines = (1..).zip(std::mem::take(&mut self.contract.interface));
        self.contract.interface = lines
            .filter(|(n, line)| !outdated.interface.contains(n) && outdated.name_in(line).is_none())
            .map(|(_, line)| line)
            .collect();

        for (number, criterion) in seed.criteria() {
            let Some(was) = same_criterion_in(seed, number, old) else { continue };
            let terms = &mut self.contract.criteria[number - 1];
            let definitions = terms.checks.iter().flat_map(|check| check.action.definition());
            let mut sources = definitions.chain(terms.interface.iter().cloned());
            if outdated.checks_of.contains(&was) || sources.any(|s| outdated.name_in(&s).is_some())
            {
                *terms = Terms::of_criterion(number, criterion);
                self.revealed.retain(|check| check.criterion() != number);
                self.unwritten.push(number);
                self.open.push(number);
            }
        }
        for numbers in [&mut self.unwritten, &mut self.open] {
            numbers.sort_unstable();
            numbers.dedup();
        }
    }

    /// Takes over the work that `evaluation` judged. Returns the criteria that it met.
    pub fn keep_work(
        &mut self,
        seed: &Seed,
        old: &Seed,
        evaluation: &Evaluation,
        contributions: &[Contribution],
    ) -> Vec<usize> {
        let same_criteria: Vec<_> = seed
            .criteria()
            .filter_map(|(n, _)| Some((n, same_criterion_in(seed, n, old)?)))
            .collect();
        let result = |was: usize| evaluation.criteria.get(was - 1);
        self.open.retain(|number| {
            let was =
                same_criteria.iter().find(|(n, _)| n == number).and_then(|(_, was)| result(*was));
            was.is_none_or(CriterionResult::needs_work)
        });
        let renumbered = |old: &Contribution| Contribution {
            criteria: same_criteria
                .iter()
                .filter(|(_, was)| old.criteria.contains(was))
                .map(|(n, _)| *n)
                .collect(),
            ..old.clone()
        };
        self.contributions = contributions.iter().map(renumbered).collect();
        same_criteria
            .into_iter()
            .filter(|(_, was)| result(*was).is_some_and(CriterionResult::is_met))
            .map(|(n, _)| n)
            .collect()
    }
}

/// The number that a criterion of `seed` has in `old`, if it is the same there.
fn same_criterion_in(seed: &Seed, number: usize, old: &Seed) -> Option<usize> {
    let in_place = old.criteria().nth(number - 1).into_iter();
    in_place
        .chain(old.criteria())
        .find(|(_, other)| other.is_same(seed.criterion(number)))
        .map(|(was, _)| was)
}
