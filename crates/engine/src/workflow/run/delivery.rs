//! What the units of one delivery share while they are worked on side by side.

use std::sync::{Mutex, PoisonError};

use ouroboros_core::contract::{Contract, Dispute};
use ouroboros_core::event::Merge;
use ouroboros_core::evolution::InheritedWork;
use ouroboros_core::id::CommitId;

use crate::Result;
use crate::workflow::context::RunContext;

pub(super) struct Delivery {
    pub(super) starting_point: InheritedWork,
    /// A ruling on one unit's dispute changes it for all.
    contract: Mutex<Contract>,
    branch_tip: Mutex<CommitId>,
    /// Held from a unit's merge until any conflict in it is resolved, so that it cannot conflict
    /// twice.
    pub(super) merging: futures::lock::Mutex<()>,
}

impl Delivery {
    pub(super) fn new(run: &RunContext<'_>, contract: Contract) -> Result<Self> {
        let starting_point = run.starting_point();
        let branch_tip = match merges_onto_branch(run)?.pop() {
            Some(last) => last.commit,
            None => starting_point.commit.clone(),
        };
        Ok(Self {
            starting_point,
            contract: Mutex::new(contract),
            branch_tip: Mutex::new(branch_tip),
            merging: futures::lock::Mutex::new(()),
        })
    }

    /// The contract as it stands now.
    pub(super) fn contract(&self) -> Contract {
        self.contract.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn amend_contract(&self, dispute: &Dispute) {
        self.contract.lock().unwrap_or_else(PoisonError::into_inner).amend(dispute);
    }

    pub(super) fn branch_tip(&self) -> CommitId {
        self.branch_tip.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn set_branch_tip(&self, commit: &CommitId) {
        self.branch_tip.lock().unwrap_or_else(PoisonError::into_inner).clone_from(commit);
    }
}

/// The recorded merges that had no conflict, in their order.
pub(super) fn merges_onto_branch(run: &RunContext<'_>) -> Result<Vec<Merge>> {
    let history = run.session.history()?;
    Ok(history.all::<Merge>().filter(|merge| merge.conflicts.is_empty()).cloned().collect())
}
