//! Discover: what the project is, and what its checks say before any work.

use std::path::Path;

use ouroboros_core::contract::{Action, Contract};
use ouroboros_core::document::Problem;
use ouroboros_core::event::{Stop, StopKind};
use ouroboros_core::id::CommitId;
use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::Status;
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_workspace::Repository;

use super::Run;
use crate::durable::keys;
use crate::{Error, Result};

impl Run<'_> {
    pub(super) async fn discover(&self) -> Result<()> {
        let engine = self.engine();
        engine.phase("Discover");
        let mut hopeless = None;
        let mut any_passes = false;
        for check in &self.project.checks {
            let outcome = self.check(&self.base_tree, &Action::command(&check.command)).await?;
            let result = if outcome.passed() { "passes" } else { &outcome.cause };
            engine.say(format!("{} before the work: {result}", check.kind.name()));
            if check.kind == CheckKind::Test {
                any_passes |= outcome.passed() || outcome.tests.passes() > 0;
                if outcome.status == Status::Failed && !outcome.tests.failing().is_empty() {
                    hopeless = Some(outcome);
                }
            }
        }
        let Some(outcome) = hopeless.filter(|_| !any_passes) else { return Ok(()) };
        for check in
            Contract::of_seed(self.seed()).checks().filter(|check| check.action.script().is_some())
        {
            if self.check(&self.base_tree, &check.action).await?.status == Status::Failed {
                return Ok(());
            }
        }
        let first = self.session.generation(1);
        if first.recall(&keys::ENVIRONMENT_PAUSE)?.is_some() {
            return Ok(());
        }
        let cause = format!(
            "none of the project's tests passes in the sandbox, so nothing has been spent:\n{}",
            text::clip(outcome.output.trim(), 1_200)
        );
        first.commit(
            &keys::ENVIRONMENT_PAUSE,
            Stop { cause: cause.clone(), kind: StopKind::Paused },
        )?;
        Err(Error::Paused(Problem::new(
            cause,
            "If they pass for you, give them what they need with `ouroboros config set`: `checks.network` for a \
             port, `checks.env` for a variable, `checks.files` for an ignored file. Resuming goes on either way.",
        )))
    }
}

/// The files of `commit` that would give the Seed away: itself, its copies and its relatives.
pub(super) fn seed_files(
    repository: &Repository,
    commit: &CommitId,
    seed: &Seed,
    path: Option<&Path>,
) -> Result<Vec<String>> {
    let files = repository.files(commit)?;
    let mut withheld = Vec::new();
    for file in repository.grep(commit, &["acceptance_criteria"])? {
        let other =
            files.get(&file).map(|entry| repository.read(entry)).transpose()?.unwrap_or_default();
        let shares_a_criterion = |other: &Seed| {
            other.criteria().any(|(_, theirs)| {
                seed.criteria().any(|(_, ours)| ours.description == theirs.description)
            })
        };
        if Seed::parse(&other)
            .is_ok_and(|other| other.goal == seed.goal || shares_a_criterion(&other))
        {
            withheld.push(file);
        }
    }
    let own = path.and_then(|path| path.strip_prefix(repository.root()).ok());
    let is_seed =
        |file: &&String| file.contains(".ouroboros/seeds/") || own == Some(Path::new(file));
    withheld.extend(files.keys().filter(is_seed).cloned());
    withheld.sort();
    withheld.dedup();
    Ok(withheld)
}
