//! A unit's commits, and their way onto the run's branch.

use ouroboros_core::event::Merge;
use ouroboros_core::id::CommitId;
use ouroboros_core::plan::Unit;
use ouroboros_core::text;
use ouroboros_workspace::Merged;

use crate::Result;
use crate::durable::keys;
use crate::workflow::context::RunContext;
use crate::workflow::run::delivery::Delivery;

pub(super) struct UnitCommits<'a> {
    run: &'a RunContext<'a>,
    delivery: &'a Delivery,
    unit: &'a Unit,
    /// The tip of the branch as it was when the work began.
    pub(super) unit_base: CommitId,
    /// The work as it stands.
    pub(super) latest: CommitId,
    merges_tried: usize,
    given_conflicts: Vec<GivenConflict>,
}

/// A conflict that the worker was given to resolve. Its markers must be gone at the next merge.
struct GivenConflict {
    merged: Merged,
    branch_side: CommitId,
    unit_side: CommitId,
}

impl<'a> UnitCommits<'a> {
    pub(super) fn new(
        run: &'a RunContext<'a>,
        delivery: &'a Delivery,
        unit: &'a Unit,
        unit_base: CommitId,
    ) -> Self {
        let latest = unit_base.clone();
        Self { run, delivery, unit, unit_base, latest, merges_tried: 0, given_conflicts: vec![] }
    }

    pub(super) fn start_from(&mut self, commit: &CommitId) {
        self.unit_base.clone_from(commit);
        self.latest.clone_from(commit);
    }

    /// Makes the files of a merge that conflicts, with both sides in them, the work as it stands.
    pub(super) fn start_from_conflict(&mut self, merge: Merge) -> Result<()> {
        let with_both_sides = self.commit_with_both_sides(&merge)?;
        let tree = self.run.repository().tree(&with_both_sides)?;
        self.given_conflicts.push(GivenConflict {
            merged: Merged { tree, conflicts: merge.conflicts },
            branch_side: merge.onto.clone(),
            unit_side: self.latest.clone(),
        });
        self.unit_base = merge.onto;
        self.latest = with_both_sides;
        Ok(())
    }

    /// The branch moves only if there is no conflict.
    pub(super) async fn merge_onto_branch(&mut self) -> Result<Merge> {
        self.merges_tried += 1;
        let work = self.run.repository().tree(&self.latest)?;
        let key = keys::merge(self.unit.number, self.merges_tried).with_input(&work);
        self.run.session.step(&key, async { self.merge_now() }).await
    }

    /// What the unit has done to these files.
    pub(super) fn diff_of(&self, paths: &[String]) -> Result<String> {
        let repository = self.run.repository();
        let diffs = paths.iter().map(|path| repository.diff(&self.unit_base, &self.latest, path));
        Ok(diffs.collect::<Result<Vec<_>, _>>()?.join("\n"))
    }

    pub(super) fn message(&self) -> String {
        let description = |number: usize| &self.run.seed().criterion(number).description;
        let criteria = &self.unit.criteria;
        let subject = text::headline(description(criteria[0]), 70);
        let lines: Vec<_> =
            criteria.iter().map(|&n| format!("Criterion {n}: {}", description(n))).collect();
        format!("{subject}\n\n{}", lines.join("\n"))
    }

    fn merge_now(&self) -> Result<Merge> {
        let (repository, onto) = (self.run.repository(), self.delivery.branch_tip());
        let Merged { tree, mut conflicts } =
            repository.merge(&self.unit_base, &onto, &self.latest)?;
        // To git, a file with markers left in it merges cleanly.
        for GivenConflict { merged, branch_side, unit_side } in &self.given_conflicts {
            conflicts.extend(repository.open_conflicts(merged, [branch_side, unit_side], &tree)?);
        }

        let commit = if tree == repository.tree(&onto)? {
            onto.clone()
        } else if onto == self.unit_base {
            self.latest.clone()
        } else {
            repository.commit(&tree, Some(&onto), &self.message())?
        };
        if conflicts.is_empty() {
            self.run.refs().move_branch(&commit)?;
            self.delivery.set_branch_tip(&commit);
        }
        if commit != onto && commit != self.latest {
            self.hold_merge(&commit)?;
        }
        Ok(Merge { unit: self.unit.number, onto, commit, conflicts })
    }

    /// The commit of a merge that conflicts. Not every version gave that a ref, so git may have
    /// pruned it, and then it is made again.
    fn commit_with_both_sides(&self, merge: &Merge) -> Result<CommitId> {
        let repository = self.run.repository();
        if repository.tree(&merge.commit).is_ok() {
            return Ok(merge.commit.clone());
        }
        let tree = repository.merge(&self.unit_base, &merge.onto, &self.latest)?.tree;
        let commit = repository.commit(&tree, Some(&merge.onto), &self.message())?;
        self.hold_merge(&commit)?;
        Ok(commit)
    }

    /// The branch may be moved back, renamed or deleted, and a conflict is never on it.
    fn hold_merge(&self, commit: &CommitId) -> Result<()> {
        let (generation, unit) = (self.run.session.number, self.unit.number);
        self.run.refs().hold(&format!("{generation}-{unit}-merge-{}", self.merges_tried), commit)
    }
}
