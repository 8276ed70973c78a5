//! The engine's [`CheckRunner`]: each check on each tree is a step, and so is run once in a round.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::lock::Mutex as AsyncMutex;
use ouroboros_checks::CheckOptions;
use ouroboros_core::contract::Action;
use ouroboros_core::id::TreeId;
use ouroboros_core::outcome::Outcome;
use ouroboros_journal::StepKey;
use ouroboros_verifier::CheckRunner;

use super::RunContext;
use crate::durable::keys::{self, CheckRound};
use crate::{Error, Result};

/// A lock for each check's key, so that of two units which need the same one, the second waits.
#[derive(Default)]
pub(super) struct ChecksInFlight(Mutex<HashMap<String, Arc<AsyncMutex<()>>>>);

impl ChecksInFlight {
    fn lock_of(&self, key: &StepKey<Outcome>) -> Arc<AsyncMutex<()>> {
        let mut locks = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        locks.entry(key.to_string()).or_default().clone()
    }
}

impl CheckRunner for RunContext<'_> {
    type Error = Error;

    async fn run(&self, tree: &TreeId, action: &Action) -> Result<Outcome> {
        let key = keys::check(self.check_round, tree, action);
        if let Some(outcome) = self.outcome_from_first_generation(tree, &key)? {
            return Ok(outcome);
        }

        let options = CheckOptions {
            timeout: self.time_limit(action),
            // Any later round was asked for because something may have been mended.
            may_use_cache: self.check_round == CheckRound::First,
            defers_second_run: self.is_only_for_stage_one(action),
        };
        self.run_as_step(&key, tree, action, options).await
    }

    async fn run_again(&self, tree: &TreeId, action: &Action) -> Result<Outcome> {
        let key = keys::second_run(&keys::check(self.check_round, tree, action));
        let timeout = self.time_limit(action);
        let options = CheckOptions { timeout, may_use_cache: false, defers_second_run: true };
        self.run_as_step(&key, tree, action, options).await
    }

    async fn run_probe(
        &self,
        tree: &TreeId,
        action: &Action,
        limit: Duration,
    ) -> Result<Option<Outcome>> {
        let key = keys::probe(&keys::check(self.check_round, tree, action));
        if self.session.replaying {
            return self.session.recall(&key);
        }
        self.check_names.add_probe(tree);
        let timeout = limit.min(self.time_limit(action));
        let options = CheckOptions { timeout, may_use_cache: false, defers_second_run: true };
        self.run_as_step(&key, tree, action, options).await.map(Some)
    }

    /// A replay must ask for nothing on the mere chance that it will be needed.
    fn runs_side_by_side(&self) -> bool {
        self.dispatcher.runner().config().gives_own_ports() && !self.session.replaying
    }

    fn concurrency(&self) -> usize {
        match self.engine().pool() {
            Ok(Some(_)) => self.options().jobs.max(1),
            Ok(None) if self.runs_side_by_side() => self.dispatcher.runner().checks_at_once(),
            Ok(None) | Err(_) => 1,
        }
    }
}

impl RunContext<'_> {
    async fn run_as_step(
        &self,
        key: &StepKey<Outcome>,
        tree: &TreeId,
        action: &Action,
        options: CheckOptions,
    ) -> Result<Outcome> {
        let lock = self.checks_in_flight.lock_of(key);
        let _turn = lock.lock().await;
        let run = async {
            self.session.meter.require_time_left()?;
            Box::pin(self.dispatcher.check(key, tree, action, options)).await
        };
        self.session.step(key, run).await
    }

    /// A criterion's evidence is drawn from outcomes as they are, so those must leave no doubt.
    fn is_only_for_stage_one(&self, action: &Action) -> bool {
        let mut of_seed = self.seed().criteria().map(|(_, one)| one.verify_command.as_deref());
        // A strict verdict refuses old failures too, so for it every failure matters.
        !self.options().strict
            && self.project.has_check(action)
            && !of_seed.any(|command| command == action.script())
    }

    pub(crate) async fn run_on_base(&self, action: &Action) -> Result<Outcome> {
        self.run(&self.base_tree, action).await
    }

    /// Why one of the project's commands does not pass, if Discover found that.
    pub(crate) fn failure_on_base(&self, command: &str) -> Result<Option<String>> {
        let key = keys::check(self.check_round, &self.base_tree, &Action::command(command));
        let outcome = match self.session.recall(&key)? {
            None => self.outcome_from_first_generation(&self.base_tree, &key)?,
            known => known,
        };
        Ok(outcome.filter(|outcome| !outcome.passed()).map(|outcome| outcome.cause))
    }

    /// The base is the same in every generation, so its outcomes are too, until a person asks for
    /// a fresh evaluation.
    fn outcome_from_first_generation(
        &self,
        tree: &TreeId,
        key: &StepKey<Outcome>,
    ) -> Result<Option<Outcome>> {
        let is_afresh = matches!(self.check_round, CheckRound::LaterEvaluation(_));
        if self.session.number == 1 || *tree != self.base_tree || is_afresh {
            return Ok(None);
        }
        self.session.generation(1).recall(key)
    }

    /// A criterion whose command is one of the project's gets the project's limit, since the two
    /// share one outcome.
    pub(crate) fn time_limit(&self, action: &Action) -> Duration {
        let mut commands = self.project.checks.iter().map(|check| check.command.as_str());
        if commands.any(|command| Some(command) == action.script()) {
            Duration::from_secs(self.project.timeout_seconds)
        } else {
            self.engine().settings.check_timeout
        }
    }
}
