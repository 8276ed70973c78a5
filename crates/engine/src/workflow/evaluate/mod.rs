//! The three stages, and the verdict that follows from them.

mod consensus;
mod material;
mod semantic;
mod subject;

use ouroboros_agents::Agent;
use ouroboros_core::confinement::Confinement;
use ouroboros_core::consensus::Signals;
use ouroboros_core::contract::{Contract, Dispute, Ruling};
use ouroboros_core::event::{Acceptance, Attempt, Candidate, Evaluated, EvaluationRequest, Start};
use ouroboros_core::evidence::{Assessment, Evidence, Gap, ObservedCheck};
use ouroboros_core::mechanical::Standing;
use ouroboros_core::outcome::Status;
use ouroboros_core::seed::Seed;
use ouroboros_core::verdict::{CriterionResult, Evaluation, Stage, Verdict};

use self::material::ReviewMaterial;
pub(crate) use self::subject::Subject;
use crate::durable::keys;
use crate::durable::session::Session;
use crate::workflow::run::Run;
use crate::{Engine, Error, Result, Role};

impl Engine {
    /// Has the run evaluated afresh when it is next resumed.
    pub(crate) fn order_evaluation(
        &self,
        id: &str,
        consensus: bool,
        deliberative: bool,
    ) -> Result<()> {
        let session = self.session(&self.run_id(id)?)?.kept()?;
        session.candidate()?;
        let start: Start = session.require(&keys::START)?;
        if (consensus || deliberative) && start.seed.acceptance_criteria.is_empty() {
            return Err(Error::input(
                format!("{id} has no criteria to vote on"),
                "Run `ouroboros verify` with `--seed`.",
            ));
        } else if consensus || deliberative || !start.options.checks_only {
            self.settings.agents.agent(Role::Judge)?;
        }
        let on_disk = start.seed_path.and_then(|path| fs_err::read(path).ok());
        let pinned = session.generation(1).require(&keys::START)?.seed_hash;
        let seed_edited = on_disk
            .is_some_and(|bytes| Seed::parse(&bytes).is_ok_and(|seed| seed.hash() != pinned));
        if seed_edited {
            self.say("The Seed's file has changed. This run is still judged by the Seed that it began with");
        }
        let number = session.history()?.all::<EvaluationRequest>().count() + 1;
        let request = EvaluationRequest {
            number,
            consensus: consensus || deliberative,
            deliberative: deliberative || self.settings.deliberative,
            seed_edited,
        };
        session.reopen()?;
        session.commit(&keys::evaluation(number), request).map(drop)
    }
}

impl Session<'_> {
    pub(crate) fn candidate(&self) -> Result<Candidate> {
        self.recall(&keys::CANDIDATE)?.ok_or_else(|| Error::unfinished(&self.run))
    }
}

impl Run<'_> {
    /// A person's acceptance gives a new verdict, but from the same checks and judges.
    pub(crate) async fn evaluate(
        &mut self,
        candidate: &Candidate,
        request: EvaluationRequest,
    ) -> Result<Evaluated> {
        if request.number > 1 {
            self.round = keys::CheckRound::LaterEvaluation(request.number);
        }
        let history = self.session.history()?;
        let key = keys::verdict(request.number, history.all::<Acceptance>().count());
        let amended = history.all::<Dispute>().any(|dispute| dispute.ruling != Ruling::Upheld);
        let accepted = history.accepted();
        drop(history);
        // The machine that replays need not have the sandbox that the run had.
        let recorded =
            self.session.recall::<Evaluated>(&key)?.map(|recorded| recorded.evaluation.confinement);
        let evaluated = async {
            self.engine().phase("Evaluate");
            let mut evaluation = self.mechanical(candidate, &accepted).await?;
            evaluation.confinement = recorded.map_or_else(|| self.confinement(), Ok)?;
            self.judge_and_vote(&mut evaluation, request, amended).await?;
            Ok(Evaluated { verdict: evaluation.verdict(), evaluation })
        };
        self.session.derive(&key, Box::pin(evaluated)).await
    }

    fn confinement(&self) -> Result<Confinement> {
        let (engine, mut confinement) = (self.engine(), self.engine().confinement());
        let whole = engine.journal.family(&self.session.run)?;
        // The weakest machine speaks for a pool.
        let staff = whole
            .all::<ouroboros_core::event::PoolWorkerUsed>()
            .map(|staffed| &staffed.confinement);
        let own = engine.pool()?.is_none().then_some(&confinement);
        let weakest = staff.chain(own).max_by_key(|each| each.not_enforced.len());
        confinement = weakest.unwrap_or(&confinement).clone();
        if whole.all::<Attempt>().any(|attempt| attempt.agent == Agent::CHAT) {
            confinement
                .not_enforced
                .push("the worker was the chat's own agent, and was not confined".into());
        }
        if engine.is_chat(Role::Judge) && !self.start.options.checks_only {
            confinement.not_enforced.push(
                "that chat wrote the checks and judged, so its judge was not independent".into(),
            );
        }
        Ok(confinement)
    }

    async fn mechanical(&self, candidate: &Candidate, accepted: &Acceptance) -> Result<Evaluation> {
        self.engine().say("Stage 1: running the checks on a clean checkout");
        let (contract, base) = (self.contract()?, self.base_files()?);
        let subject = Subject::new(
            self,
            &base,
            &candidate.commit,
            &contract,
            &accepted.test_changes,
            &candidate.contributions,
        )
        .await?;
        let mechanical = subject.stage_one().await?;
        let mut criteria =
            subject.criteria(self.seed().criteria().map(|(number, _)| number)).await?;
        for result in &mut criteria {
            reconsider(result, candidate, &contract, accepted);
        }
        let guard_failed = criteria.iter().any(|c| c.assessment.gap == Some(Gap::TestsChanged))
            || mechanical.iter().any(|finding| finding.standing == Standing::TestsChanged);
        let trials = mechanical.iter().filter_map(|finding| finding.trial.as_ref());
        let removed = trials.filter_map(|trial| {
            Some(trial.candidate.tests.lost_since(&trial.guard.as_ref()?.tests))
        });
        Ok(Evaluation {
            base: self.base.commit.clone(),
            candidate: candidate.commit.clone(),
            contract_hash: contract.hash(),
            is_code: self.seed().is_code(),
            strict: self.start.options.strict,
            changed_files: subject.changed_files(),
            test_changes: if guard_failed { subject.test_changes()? } else { vec![] },
            removed_tests: removed.flatten().collect(),
            new_tests: if criteria.is_empty() {
                subject.new_tests(&mechanical).await?
            } else {
                vec![]
            },
            criteria,
            mechanical,
            semantic: Stage::skipped("checks only"),
            drift: None,
            consensus: Stage::skipped("checks only"),
            confinement: Confinement::default(),
        })
    }

    async fn judge_and_vote(
        &self,
        evaluation: &mut Evaluation,
        request: EvaluationRequest,
        amended: bool,
    ) -> Result<()> {
        let skip = |evaluation: &mut Evaluation, why| {
            (evaluation.semantic, evaluation.consensus) =
                (Stage::skipped(why), Stage::skipped(why));
            Ok(())
        };
        if self.start.options.checks_only && !request.consensus {
            return skip(evaluation, "checks only");
        } else if evaluation.verdict() == Verdict::Rejected {
            return skip(evaluation, "stage 1 failed");
        } else if evaluation.changed_files.is_empty() && evaluation.is_code {
            return skip(evaluation, "nothing was changed");
        }

        let material = match ReviewMaterial::new(self, evaluation).await? {
            Ok(material) => material,
            Err(reason) => {
                (evaluation.semantic, evaluation.consensus) =
                    (Stage::Impossible { reason }, Stage::skipped("stage 2 was not possible"));
                return Ok(());
            }
        };
        let judgement = self.judge(request.number, &material, evaluation).await?;
        let first = self.session.generation(1).require(&keys::START)?.seed;
        let drift = judgement.drift(self.seed(), &first);
        let is_aided =
            self.session.history()?.all::<Attempt>().any(|attempt| attempt.nudge.is_some());
        let is_reshaped = self.seed().ontology_schema != first.ontology_schema;
        let demands =
            |seed: &Seed| seed.criteria().map(|(_, c)| c.description.clone()).collect::<Vec<_>>();
        let is_amended =
            demands(self.seed()) != demands(&first) || first.metadata.parent_seed_id.is_some();
        let signals = Signals {
            requested: request.consensus,
            seed_modified: request.seed_edited || amended || is_amended,
            ontology_changed: judgement.ontology_changed || is_reshaped,
            goal_reinterpreted: judgement.goal_reinterpreted,
            drift: drift.combined,
            uncertainty: judgement.uncertainty,
            alternative_adopted: judgement.alternative_approach || is_aided,
        };
        evaluation.admit(judgement);
        evaluation.drift = Some(drift);
        evaluation.consensus = match signals.trigger() {
            _ if evaluation.verdict() == Verdict::Rejected && !request.consensus => {
                Stage::skipped("stage 2 failed")
            }
            Some(trigger) => {
                let consensus = Box::pin(self.consensus(
                    request.number,
                    &material,
                    trigger,
                    request.deliberative,
                ));
                Stage::Done(self.session.step(&keys::consensus(request.number), consensus).await?)
            }
            None => Stage::skipped("nothing called for it"),
        };
        Ok(())
    }
}

/// Adds what the checks cannot know: that the work is missing, or that a person has vouched for it.
fn reconsider(
    result: &mut CriterionResult,
    candidate: &Candidate,
    contract: &Contract,
    accepted: &Acceptance,
) {
    // Where tests may change anyway, it may be one of those that made the check pass.
    let vouched = !accepted.test_changes.is_empty()
        && contract.criteria.iter().all(|terms| terms.may_change.is_empty());
    let assessment = &mut result.assessment;
    let was_red = result
        .checks
        .iter()
        .any(|seen| seen.trial.base.status == Status::Failed && seen.trial.rebased.is_some());
    if accepted.criteria.contains(&result.number)
        && result.checks.iter().all(ObservedCheck::can_be_overruled)
    {
        *assessment = Assessment::new(Evidence::Accepted, "a person checked it");
    } else if assessment.gap == Some(Gap::NeverRed) && was_red && vouched {
        *assessment = Assessment::new(
            Evidence::Accepted,
            "it passes with a change to the tests that a person accepted",
        );
    } else if let Some((_, why)) =
        candidate.undone.iter().find(|(number, _)| *number == result.number)
        && assessment.evidence != Evidence::Proved
    {
        *assessment = Assessment::new(Evidence::Failed, why);
    }
}
