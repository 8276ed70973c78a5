//! A verdict with everything that is needed to reach it again.

use std::path::Path;
use std::time::Duration;

use ouroboros_core::candidate::{Acceptance, Candidate};
use ouroboros_core::contract::Contract;
use ouroboros_core::event::{Base, Evaluated, Options, Start};
use ouroboros_core::id::{CommitId, SessionId};
use ouroboros_core::log::OrLog;
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_core::verdict::{AllowedTestChange, Evaluation, Stage, Verdict};
use ouroboros_journal::Journal;
use ouroboros_workspace::{Repository, TempFolder};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::durable::keys;
use crate::names::{RUN_PREFIX, new_session_id};
use crate::workflow::run::Beginning;
use crate::workflow::run::run_generation;
use crate::{Engine, Error, Reader, Result, RunRequest};

const FORMAT: u64 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub session_id: SessionId,
    pub verdict: Verdict,
    /// The project's folder, from the repository's root.
    pub folder: String,
    pub seed: Seed,
    pub contract: Contract,
    pub candidate: Candidate,
    pub accepted: Acceptance,
    pub evaluation: Evaluation,
    /// What `verify` was given in place of the base's `mechanical.toml`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overrides: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Recheck {
    pub session_id: SessionId,
    pub holds: bool,
    pub recorded: Verdict,
    pub verdict: Verdict,
    pub differences: Vec<String>,
    /// What only a model or a person could say, and was taken from the receipt as it is.
    pub taken_on_trust: Vec<&'static str>,
}

impl Receipt {
    /// The digest shows damage. It is no signature: anyone can compute it.
    pub fn to_json(&self) -> Value {
        let digest = text::sorted_fingerprint(self);
        serde_json::json!({"format": FORMAT, "sha256": digest, "receipt": self})
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let mut file: Value =
            serde_json::from_str(text).map_err(|error| format!("it is not whole JSON: {error}"))?;
        match file["format"].as_u64() {
            None => return Err("it is not a receipt".into()),
            Some(FORMAT) => {}
            Some(other) => {
                return Err(format!("it has format {other}, which needs a newer Ouroboros"));
            }
        }
        let body = file["receipt"].take();
        if file["sha256"] != text::sorted_fingerprint(&body) {
            return Err("it was changed after it was written".into());
        }
        let receipt: Self =
            serde_path_to_error::deserialize(body).map_err(|error| error.to_string())?;
        // A receipt may come from anyone, and these become arguments of git and a path.
        let is_hash =
            |id: &CommitId| id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let spans = receipt.candidate.contributions.iter().flat_map(|span| [&span.from, &span.to]);
        let sound = spans.chain([&receipt.evaluation.base, &receipt.candidate.commit]).all(is_hash)
            && receipt.contract.criteria.len() == receipt.seed.acceptance_criteria.len()
            && !receipt.folder.starts_with('/')
            && !receipt.folder.contains("..");
        if sound { Ok(receipt) } else { Err("its parts do not fit together".into()) }
    }
}

impl Reader {
    pub fn receipt(&self, typed: &str) -> Result<Receipt> {
        let history = self.kept_history(typed)?;
        let unfinished = || Error::unfinished(typed);
        let start: &Start = history.last().ok_or_else(unfinished)?;
        let base: &Base = history.last().ok_or_else(unfinished)?;
        let candidate: &Candidate = history.last().ok_or_else(unfinished)?;
        let evaluated: &Evaluated = history.last().ok_or_else(unfinished)?;
        Ok(Receipt {
            session_id: history.session.clone(),
            verdict: evaluated.verdict,
            folder: self.repository(start, base)?.prefix().into(),
            seed: start.seed.clone(),
            contract: history.contract().unwrap_or_else(|| Contract::of_seed(&start.seed)),
            candidate: candidate.clone(),
            accepted: history.accepted(),
            evaluation: evaluated.evaluation.clone(),
            overrides: base.overrides.clone(),
        })
    }
}

impl Engine {
    /// Runs a receipt's checks again, in a fresh clone of the repository in `folder`.
    pub async fn recheck(
        &self,
        receipt: &Receipt,
        folder: &Path,
        receipt_path: &Path,
    ) -> Result<Recheck> {
        self.require_named_sandbox()?;
        let folder = self.folders.project(folder)?;
        let history = self.folders.history_if_untracked(&folder)?;
        let source = match history {
            Some(history) => history,
            None => Repository::open(&folder, None, &self.folders.state)?.storage().into(),
        };
        let scratch = TempFolder::new()?;
        let clone = scratch.path().join("clone");
        fs_err::create_dir(&clone)?;
        let Receipt { candidate, evaluation: recorded, .. } = receipt;
        Repository::clone_at(&source, &candidate.commit, &clone)
            .or_log("no clone was made")
            .ok_or_else(|| {
                let cause = format!(
                    "the repository in {} does not have commit {}",
                    folder.display(),
                    candidate.commit
                );
                Error::input(cause, format!("Fetch the branch {} first.", candidate.branch))
            })?;

        // It has a journal of its own: the clone will be gone, so there is nothing to come back to.
        let mut engine = self.with_journal(Journal::open(&scratch.path().join("journal.db"))?);
        engine.settings.probe_time = Some(Duration::ZERO);
        let request = RunRequest {
            seed: receipt.seed.clone(),
            seed_path: receipt_path.canonicalize().ok(),
            folder: clone.join(&receipt.folder),
            options: Options { checks_only: true, strict: recorded.strict, ..Options::default() },
        };
        let repository = Repository::open(&request.folder, None, &self.folders.state)?;
        let id = new_session_id(RUN_PREFIX);
        let base = Base { overrides: receipt.overrides.clone(), ..Base::at(recorded.base.clone()) };
        let session = engine
            .create_run(&id, request, None, &repository, Beginning::at(base, &candidate.commit))
            .await?;
        session.commit(&keys::CONTRACT, with_arbiters_rulings(receipt))?;
        session.commit(&keys::CANDIDATE, candidate.clone())?;
        session.note(receipt.accepted.clone())?;
        let mut now = run_generation(&session).await?.evaluation;

        // What models said cannot be had again, so it is taken from the receipt.
        if let Stage::Done(judgement) = &recorded.semantic {
            now.add_judgement(judgement.clone());
        } else {
            now.semantic = recorded.semantic.clone();
        }
        now.consensus = recorded.consensus.clone();
        now.unpinned.clone_from(&recorded.unpinned);
        Ok(compare(receipt, &now))
    }
}

/// The contract, in which each change to the tests that the arbiter allowed is declared.
fn with_arbiters_rulings(receipt: &Receipt) -> Contract {
    let mut contract = receipt.contract.clone();
    let requested =
        receipt.evaluation.allowed_test_changes.iter().filter(|change| change.is_requested());
    if let Some(terms) = contract.criteria.first_mut() {
        terms.may_change.extend(requested.map(|change| change.path.clone()));
    }
    contract
}

fn compare(receipt: &Receipt, now: &Evaluation) -> Recheck {
    let before = &receipt.evaluation;
    let mut differences = Vec::new();
    for (before, now) in before.criteria.iter().zip(&now.criteria) {
        let [was, is] = [before, now].map(|result| text::name(&result.assessment.evidence));
        if was != is {
            let (number, reason) = (now.number, &now.assessment.reason);
            differences.push(format!("criterion {number} was {was} and is {is}: {reason}"));
        }
    }
    for (before, now) in before.mechanical.iter().zip(&now.mechanical) {
        let [was, is] = [before, now].map(|result| text::name(&result.standing));
        if was != is {
            differences.push(format!("{} was {was} and is {is}: {}", now.kind.name(), now.reason));
        }
    }

    let mut taken_on_trust = Vec::new();
    taken_on_trust.extend(before.semantic.done().map(|_| "the judge's findings"));
    taken_on_trust.extend(before.consensus.done().map(|_| "the votes"));
    if before.allowed_test_changes.iter().any(AllowedTestChange::is_requested) {
        taken_on_trust.push("the arbiter's ruling on changed tests");
    }
    if before.unpinned.as_ref().is_some_and(|search| search.limit.is_some()) {
        taken_on_trust.push("the unpinned lines");
    }
    if receipt.accepted != Acceptance::default() {
        taken_on_trust.push("what a person accepted");
    }
    Recheck {
        session_id: receipt.session_id.clone(),
        holds: now.verdict() == receipt.verdict,
        recorded: receipt.verdict,
        verdict: now.verdict(),
        differences,
        taken_on_trust,
    }
}
