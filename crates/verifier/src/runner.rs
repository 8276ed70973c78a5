//! The one way in which the verifier has anything run.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use ouroboros_core::confinement::Confinement;
use ouroboros_core::contract::Action;
use ouroboros_core::id::TreeId;
use ouroboros_core::outcome::Outcome;

/// Runs one check on one tree. The engine's runner records each outcome in the journal, and the
/// one in this crate's tests works it out from files in memory.
pub trait CheckRunner {
    type Error: From<ouroboros_workspace::Error> + From<ouroboros_toolchains::Error>;

    /// The verifier asks for the same pair again and again, and must get the same outcome.
    fn run(
        &self,
        tree: &TreeId,
        action: &Action,
    ) -> impl Future<Output = Result<Outcome, Self::Error>>;

    /// A second run, for an outcome that has a doubt. It is remembered apart from the first.
    fn run_again(
        &self,
        tree: &TreeId,
        action: &Action,
    ) -> impl Future<Output = Result<Outcome, Self::Error>>;

    /// A run on a probe, which is expected to fail, and so gets no second run and at most `limit`.
    /// It has no outcome where it cannot be made, as in the replay of a run that had no probes.
    fn run_probe(
        &self,
        tree: &TreeId,
        action: &Action,
        limit: Duration,
    ) -> impl Future<Output = Result<Option<Outcome>, Self::Error>>;

    /// Whether checks on different trees can run at once without disturbing one another.
    fn runs_side_by_side(&self) -> bool;

    /// How many checks it is worth having in flight at once.
    fn concurrency(&self) -> usize;
}

/// A runner that keeps track of what confined the outcomes which it has handed out.
pub(crate) struct ConfinementTracker<'a, R> {
    pub(crate) runner: &'a R,
    /// The distinct ones. `None` stands for an outcome that does not say.
    seen: Mutex<Vec<Option<Confinement>>>,
}

impl<'a, R: CheckRunner> ConfinementTracker<'a, R> {
    pub(crate) fn new(runner: &'a R) -> Self {
        Self { runner, seen: Mutex::default() }
    }

    pub(crate) async fn run(&self, tree: &TreeId, action: &Action) -> Result<Outcome, R::Error> {
        Ok(self.noted(self.runner.run(tree, action).await?))
    }

    pub(crate) async fn run_again(
        &self,
        tree: &TreeId,
        action: &Action,
    ) -> Result<Outcome, R::Error> {
        Ok(self.noted(self.runner.run_again(tree, action).await?))
    }

    fn noted(&self, outcome: Outcome) -> Outcome {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if !seen.contains(&outcome.confinement) {
            seen.push(outcome.confinement.clone());
        }
        outcome
    }

    /// The same on a tree that may not be needed.
    pub(crate) async fn run_on_any(
        &self,
        tree: Option<&TreeId>,
        action: &Action,
    ) -> Result<Option<Outcome>, R::Error> {
        match tree {
            Some(tree) => Ok(Some(self.run(tree, action).await?)),
            None => Ok(None),
        }
    }

    /// What held for every outcome. `assumed` stands in for one that does not say, and for none.
    pub(crate) fn weakest(&self, assumed: &Confinement) -> Confinement {
        let seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let each = seen.iter().map(|own| own.as_ref().unwrap_or(assumed).clone());
        each.reduce(Confinement::weakest_with).unwrap_or_else(|| assumed.clone())
    }
}
