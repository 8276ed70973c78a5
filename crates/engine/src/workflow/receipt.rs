//! A verdict with everything that is needed to reach it again.

use std::path::Path;

use ouroboros_core::candidate::{Acceptance, Candidate};
use ouroboros_core::contract::Contract;
use ouroboros_core::event::{Base, Evaluated, Options, Start};
use ouroboros_core::id::CommitId;
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_core::verdict::{Evaluation, Stage, Verdict};
use ouroboros_journal::Journal;
use ouroboros_workspace::{Repository, TempFolder};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::durable::keys;
use crate::{Engine, Error, Result, RunRequest};

const FORMAT: u64 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub session_id: String,
    pub verdict: Verdict,
    /// The project's folder, from the repository's root.
    pub folder: String,
    pub seed: Seed,
    pub contract: Contract,
    pub candidate: Candidate,
    pub accepted: Acceptance,
    pub evaluation: Evaluation,
}

#[derive(Debug, Serialize)]
pub struct Recheck {
    pub session_id: String,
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
        serde_json::json!({"format": FORMAT, "sha256": text::sorted_fingerprint(self), "receipt": self})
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

impl Engine {
    pub fn receipt(&self, id: &str) -> Result<Receipt> {
        let history = self.kept_history(id)?;
        let parts = || {
            Some((
                history.last::<Start>()?,
                history.last::<Base>()?,
                history.last::<Candidate>()?,
                history.last::<Evaluated>()?,
            ))
        };
        let Some((start, base, candidate, evaluated)) = parts() else {
            return Err(Error::unfinished(id));
        };
        Ok(Receipt {
            session_id: history.session.clone(),
            verdict: evaluated.verdict,
            folder: self.repository(start, base)?.prefix().into(),
            seed: start.seed.clone(),
            contract: history.contract().unwrap_or_else(|| Contract::of_seed(&start.seed)),
            candidate: candidate.clone(),
            accepted: history.accepted(),
            evaluation: evaluated.evaluation.clone(),
        })
    }

    /// Runs a receipt's checks again, in a fresh clone of the repository in `folder`.
    pub async fn recheck(
        &self,
        receipt: &Receipt,
        folder: &Path,
        receipt_path: &Path,
    ) -> Result<Recheck> {
        self.require_named_sandbox()?;
        let folder = self.project_folder(folder)?;
        let history = self.history_folder(&folder)?;
        let source = match history {
            Some(history) => history,
            None => Repository::open(&folder, None, &self.settings.state)?.storage().into(),
        };
        let scratch = TempFolder::new()?;
        let clone = scratch.path().join("clone");
        fs_err::create_dir(&clone)?;
        let Receipt { candidate, evaluation: recorded, .. } = receipt;
        Repository::clone_at(&source, &candidate.commit, &clone).map_err(|_| {
            let cause = format!(
                "the repository in {} does not have commit {}",
                folder.display(),
                candidate.commit
            );
            Error::input(cause, format!("Fetch the branch {} first.", candidate.branch))
        })?;

        // Its own journal: the clone will be gone, so there is nothing to come back to.
        let engine = Self {
            prompts: crate::Prompts::new(None),
            journal: Journal::open(&scratch.path().join("journal.db"))?,
            settings: self.settings.clone(),
            sandbox: self.sandbox().clone().into(),
            watcher: self.watcher.clone(),
            listeners: <_>::default(),
        };
        let order = RunRequest {
            seed: receipt.seed.clone(),
            seed_path: receipt_path.canonicalize().ok(),
            folder: clone.join(&receipt.folder),
            options: Options { checks_only: true, strict: recorded.strict, ..Options::default() },
        };
        let repository = Repository::open(&order.folder, None, &self.settings.state)?;
        let (id, base) =
            (crate::names::new_id(crate::names::RUN_PREFIX, 12), Base::at(recorded.base.clone()));
        let session =
            engine.create_run(&id, order, None, &repository, base, &candidate.commit).await?;
        session.commit(&keys::CONTRACT, receipt.contract.clone())?;
        session.commit(&keys::CANDIDATE, candidate.clone())?;
        session.note(receipt.accepted.clone())?;
        let mut now = crate::workflow::run::run_generation(&session).await?.evaluation;
        if let Stage::Done(judgement) = &recorded.semantic {
            now.add_judgement(judgement.clone());
        } else {
            now.semantic = recorded.semantic.clone();
        }
        now.consensus = recorded.consensus.clone();
        Ok(compare(receipt, &now))
    }
}

fn compare(receipt: &Receipt, now: &Evaluation) -> Recheck {
    let before = &receipt.evaluation;
    let criteria =
        before.criteria.iter().zip(&now.criteria).map(|(before, now)| (&before.assessment, now));
    let criteria = criteria.filter(|(before, now)| before.evidence != now.assessment.evidence).map(
        |(before, now)| {
            let (was, is) = (text::name(&before.evidence), text::name(&now.assessment.evidence));
            format!("criterion {} was {was} and is {is}: {}", now.number, now.assessment.reason)
        },
    );
    let findings = before
        .mechanical
        .iter()
        .zip(&now.mechanical)
        .filter(|(before, now)| before.standing != now.standing);
    let findings = findings.map(|(before, now)| {
        format!(
            "{} was {} and is {}: {}",
            now.kind.name(),
            text::name(&before.standing),
            text::name(&now.standing),
            now.reason
        )
    });
    let trusted = [
        (before.semantic.done().is_some(), "the judge's findings"),
        (before.consensus.done().is_some(), "the votes"),
        (receipt.accepted != Acceptance::default(), "what a person accepted"),
    ];
    Recheck {
        session_id: receipt.session_id.clone(),
        holds: now.verdict() == receipt.verdict,
        recorded: receipt.verdict,
        verdict: now.verdict(),
        differences: criteria.chain(findings).collect(),
        taken_on_trust: trusted
            .into_iter()
            .filter_map(|(used, what)| used.then_some(what))
            .collect(),
    }
}
