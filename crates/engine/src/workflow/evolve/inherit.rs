//! What a generation takes from those before it, and an amended Seed from its parent's run.

use ouroboros_core::event::{Base, Candidate, Evaluated, Start};
use ouroboros_core::evolution::{InheritedWork, Lineage};
use ouroboros_core::judgement::{Met, PASS};
use ouroboros_core::mechanical::Standing;
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_core::verdict::Evaluation;
use ouroboros_journal::History;

use crate::Result;
use crate::durable::session::Session;
use crate::workflow::run::{KIND, Run};

impl Session<'_> {
    /// The latest checks, and the best work.
    pub(super) fn inherit(
        &self,
        lineage: &Lineage,
        seed: &Seed,
        base: &Base,
    ) -> Result<InheritedWork> {
        let mut inherited_work = InheritedWork::new(seed, &base.commit);
        inherited_work.used_personas = lineage.used_personas();
        let latest = lineage.chain().into_iter().rfind(|generation| generation.verdict.is_some());
        let Some((latest, best)) = latest.zip(lineage.best()) else { return Ok(inherited_work) };
        let history = self.generation(latest.number).history()?;
        if let Some(((start, candidate, _), contract)) = parts(&history).zip(history.contract()) {
            inherited_work.keep_checks(seed, &start.seed, &contract, true);
            inherited_work.revealed.clone_from(&candidate.revealed);
        }
        let history = self.generation(best.number).history()?;
        if let Some((start, candidate, evaluation)) = parts(&history) {
            inherited_work.commit.clone_from(&candidate.commit);
            inherited_work.keep_work(seed, &start.seed, evaluation, &candidate.contributions);
            inherited_work.notes = notes(seed, evaluation);
        }
        Ok(inherited_work)
    }
}

impl Run<'_> {
    /// What the latest run of this Seed's parent, in this folder, still holds for it.
    pub(crate) fn inherit_from_parent(&self) -> Result<Option<InheritedWork>> {
        let (seed, repository) = (self.seed(), self.repository());
        let Some(history) = self.parents_run()? else { return Ok(None) };
        let Some(((old, candidate, evaluation), contract)) =
            parts(&history).zip(history.contract())
        else {
            return Ok(None);
        };
        let mut inherited_work = InheritedWork::new(seed, &self.base.commit);
        if old.options.checks_only == self.start.options.checks_only {
            inherited_work.keep_checks(seed, &old.seed, &contract, false);
            inherited_work.revealed = inherited_work
                .contract
                .checks()
                .filter(|check| {
                    contract.checks().any(|was| {
                        was.action == check.action && candidate.revealed.contains(&was.id)
                    })
                })
                .map(|check| check.id.clone())
                .collect();
        }
        // It fails if the parent's commits were cleaned up.
        let merged = repository.merge(&evaluation.base, &self.base.commit, &candidate.commit).ok();
        let Some(merged) = merged.filter(|merged| merged.conflicts.is_empty()) else {
            return Ok(Some(inherited_work));
        };
        let is_applied = merged.tree == self.base_tree;
        let is_unwanted = old.seed.goal != seed.goal
            || old.seed.diff(seed).iter().any(|d| {
                d.after.is_none() && d.part.starts_with("criterion") && !d.part.contains(',')
            });
        if is_applied {
            // They were proved then, and pass on this base because of it.
            for number in inherited_work.keep_work(seed, &old.seed, evaluation, &[]) {
                inherited_work.contract.criteria[number - 1].preserves = true;
            }
        } else if !is_unwanted {
            inherited_work.keep_work(seed, &old.seed, evaluation, &candidate.contributions);
            let message = format!("Take over the work of {}", history.session);
            inherited_work.commit =
                repository.commit(&merged.tree, Some(&self.base.commit), &message)?;
            self.refs().hold("inherited", &inherited_work.commit)?;
            self.refs().move_branch(&inherited_work.commit)?;
        }
        let reused = seed.acceptance_criteria.len() - inherited_work.open.len();
        self.engine().say(format!("{} has the work on {reused} of the criteria", history.session));
        Ok(Some(inherited_work))
    }

    fn parents_run(&self) -> Result<Option<History>> {
        let (engine, Some(parent)) = (self.engine(), &self.seed().metadata.parent_seed_id) else {
            return Ok(None);
        };
        for id in engine.journal.sessions(KIND)? {
            // A run that cannot be read is nobody's parent.
            if engine
                .start(&id)
                .is_ok_and(|start| start.folder == self.start.folder && start.seed.id() == *parent)
            {
                let history = engine.kept_history(&id)?;
                if parts(&history).is_some() {
                    return Ok(Some(history));
                }
            }
        }
        Ok(None)
    }
}

fn parts(history: &History) -> Option<(&Start, &Candidate, &Evaluation)> {
    Some((history.last()?, history.last()?, &history.last::<Evaluated>()?.evaluation))
}

/// The objections that a criterion's own checks will not show again, each with its criterion.
pub(super) fn notes(seed: &Seed, evaluation: &Evaluation) -> Vec<(Option<usize>, String)> {
    let failed = evaluation
        .mechanical
        .iter()
        .filter(|f| matches!(f.standing, Standing::Failed | Standing::TestsChanged));
    let mut notes: Vec<_> = failed
        .map(|f| {
            (None, format!("The project's {} check does not pass: {}", f.kind.name(), f.reason))
        })
        .collect();
    if let Some(judgement) = evaluation.semantic.done() {
        let faulted = judgement
            .criteria
            .iter()
            .filter(|o| o.finding == Met::NotMet || judgement.score < PASS);
        notes.extend(faulted.map(|o| {
            (Some(o.number), format!("A reviewer, on criterion {}: {}", o.number, o.reason))
        }));
        notes.extend(
            judgement
                .broken_constraints
                .iter()
                .map(|b| (None, format!("Constraint {} is broken: {}", b.number, b.reason))),
        );
    }
    let refusals = evaluation
        .consensus
        .done()
        .into_iter()
        .flat_map(|c| &c.votes)
        .filter(|vote| vote.approves == Some(false));
    notes.extend(refusals.map(|vote| (None, format!("A reviewer refuses it: {}", vote.reason))));
    notes
        .into_iter()
        .map(|(number, note)| (number, seed.without_secrets(&text::headline(&note, 600))))
        .collect()
}
