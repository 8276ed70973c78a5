//! Define: every criterion gets its checks, which are tried on the base and then frozen.

use ouroboros_checks::survey;
use ouroboros_core::contract::{Action, Browser, BrowserStep, Case, Contract, Terms, TestFile};
use ouroboros_core::evolution::InheritedWork;
use ouroboros_core::outcome::Status;
use ouroboros_core::seed::artifact_fault;
use ouroboros_core::text;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Run;
use crate::durable::keys;
use crate::durable::model::{ModelCall, each_once};
use crate::prompts::Prompt;
use crate::{Result, Role};

const BATCH: usize = 10;
const MOST_CHECKS: usize = 6;

#[derive(Deserialize, JsonSchema)]
struct Authored {
    /// What the checks of several criteria rely on.
    #[serde(default)]
    interface: Vec<String>,
    criteria: Vec<Proposal>,
}

#[derive(Deserialize, JsonSchema)]
struct Proposal {
    number: usize,
    /// What only this criterion's checks rely on.
    #[serde(default)]
    interface: Vec<String>,
    #[serde(default)]
    preserves: bool,
    judge_only: Option<String>,
    #[serde(default)]
    may_change: Vec<String>,
    #[serde(flatten)]
    checks: AuthoredChecks,
    by_hand: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct AuthoredChecks {
    cases: Vec<Case>,
    test_files: Vec<TestFile>,
    browser: Vec<Browser>,
}

impl AuthoredChecks {
    pub(super) fn actions(&self) -> impl Iterator<Item = Action> {
        let cases = self.cases.iter().cloned().map(Action::Case);
        let files = self.test_files.iter().cloned().map(Action::TestFile);
        cases
            .chain(files)
            .chain(self.browser.iter().cloned().map(Action::Browser))
            .take(MOST_CHECKS)
    }
}

/// A criterion to write checks for, and what was wrong with the last ones.
type Wanted = (usize, Vec<String>);

impl Run<'_> {
    pub(super) async fn define(&self) -> Result<Contract> {
        self.engine().phase("Define");
        let contract = self.session.derive(&keys::CONTRACT, async {
            let InheritedWork { mut contract, unwritten, .. } = self.inherited();
            if !self.start.options.checks_only {
                let mut wanted: Vec<Wanted> =
                    unwritten.into_iter().map(|number| (number, vec![])).collect();
                for pass in [keys::AuthorPass::Write, keys::AuthorPass::Repair] {
                    let mut faulty = Vec::new();
                    for batch in wanted.chunks(BATCH) {
                        faulty.extend(self.author(pass, batch, &mut contract).await?);
                    }
                    wanted = faulty;
                }
            }
            Ok(contract)
        });
        let contract = contract.await?;
        let count = text::counted(contract.checks().count(), "check");
        self.engine().say(format!("{count} frozen as {}", &contract.hash()[..12]));
        Ok(contract)
    }

    /// Writes one batch's checks into the contract. Returns the criteria that need another pass.
    async fn author(
        &self,
        pass: keys::AuthorPass,
        batch: &[Wanted],
        contract: &mut Contract,
    ) -> Result<Vec<Wanted>> {
        let seed = self.seed();
        let numbers: Vec<_> = batch.iter().map(|(number, _)| *number).collect();
        self.engine().say(format!(
            "Asking the check author to {} checks for {}",
            pass.verb(),
            text::criteria(&numbers)
        ));
        let is_overheard = self.engine().is_chat(Role::CheckAuthor);
        let criteria: Vec<_> = batch.iter().map(|(number, faults)| {
            let criterion = seed.criterion(*number);
            json!({
                "number": number, "faults": faults, "description": criterion.description,
                "example": criterion.example(), "verify_command": criterion.verify_command.as_ref().filter(|_| !is_overheard),
                "expected_artifacts": criterion.expected_artifacts,
            })
        }).collect();
        let topic: Vec<_> =
            numbers.iter().map(|&n| seed.criterion(n).description.as_str()).collect();
        let (base, topic) = (self.base_files()?, topic.join("\n"));
        let survey = base.in_background(move |base| survey(base, &topic, 24_000)).await?;
        let ask = ModelCall::new(
            keys::authored_checks(pass, &numbers),
            Prompt::CheckAuthor,
            json!({
                "seed": seed, "project": self.project, "interface": contract.interface, "criteria": criteria,
                "survey": self.engine().settings.redactor.redact(&survey),
            }),
        );
        let validate =
            |authored: &Authored| each_once(&numbers, authored.criteria.iter().map(|p| p.number));
        let authored = self.session.ask(ask, validate).await?;

        for line in authored.interface.iter().map(|line| seed.without_secrets(line)) {
            if !contract.interface.contains(&line) {
                contract.interface.push(line);
            }
        }
        let mut faulty = Vec::new();
        for proposal in authored.criteria {
            let number = proposal.number;
            let (terms, faults) = self.settle(proposal).await?;
            contract
                .dropped
                .extend(faults.iter().map(|fault| format!("criterion {number}: {fault}")));
            let decidable = terms.checks.iter().any(|check| check.action.script().is_some());
            if !faults.is_empty() || (!decidable && terms.judge_only.is_none()) {
                let none =
                    || vec!["there was neither a check nor a reason to leave it to a judge".into()];
                faulty.push((number, if faults.is_empty() { none() } else { faults }));
            }
            // A repair that comes back empty must not cost the checks that were sound.
            if decidable
                || contract.terms(number).checks.iter().all(|check| !check.action.is_authored())
            {
                contract.criteria[number - 1] = terms;
            }
        }
        Ok(faulty)
    }

    /// The Seed's terms for a criterion with the proposal's sound checks, and the faults of the rest.
    async fn settle(&self, mut proposal: Proposal) -> Result<(Terms, Vec<String>)> {
        let seed = self.seed();
        let mut terms = match &self.inherited_work {
            Some(inherited_work) => inherited_work.contract.terms(proposal.number).clone(),
            None => Terms::of_criterion(proposal.number, seed.criterion(proposal.number)),
        };
        if self
            .inherited_work
            .as_ref()
            .is_some_and(|inherited_work| inherited_work.sharpened.contains(&proposal.number))
        {
            // What it was held to before, it is held to still.
            (proposal.preserves, proposal.judge_only, proposal.may_change) = (false, None, vec![]);
        }
        terms.preserves |= proposal.preserves;
        terms.interface.extend(proposal.interface.iter().map(|line| seed.without_secrets(line)));
        terms.by_hand = proposal.by_hand.map(|text| seed.without_secrets(&text));
        // The author may free the tests that it has seen, not whole classes of files.
        let base = self.base_files()?;
        terms.may_change.extend(proposal.may_change.into_iter().filter(|path| base.has(path)));

        let mut faults = Vec::new();
        for action in proposal.checks.actions() {
            match self.fault(&action).await? {
                Some(fault) if self.engine().is_chat(Role::CheckAuthor) => {
                    faults.push(format!("one check {fault}"));
                }
                Some(fault) => faults.push(format!(
                    "`{}` {fault}",
                    text::headline(action.script().unwrap_or_default(), 80)
                )),
                None => terms.add(action),
            }
        }
        let mut red = false;
        for check in terms.checks.iter().rev().filter(|check| check.action.script().is_some()) {
            red = red || !self.check(&self.base_tree, &check.action).await?.passed();
        }
        if terms.checks.iter().all(|check| check.action.script().is_none()) {
            let reason = proposal.judge_only.filter(|reason| !reason.trim().is_empty());
            terms.judge_only =
                terms.judge_only.or(reason.map(|reason| seed.without_secrets(&reason)));
        } else if !red && !terms.preserves {
            faults
                .push("every check passes already, so none can show that the work was done".into());
        }
        Ok((terms, faults))
    }

    /// Why an authored check is of no use.
    pub(super) async fn fault(&self, action: &Action) -> Result<Option<String>> {
        let expects = |step: &BrowserStep| {
            matches!(step, BrowserStep::ExpectText { .. } | BrowserStep::ExpectCount { .. })
        };
        match action {
            Action::TestFile(file) if artifact_fault(&file.path).is_some() => {
                return Ok(Some("writes its file outside the project".into()));
            }
            Action::TestFile(file) if self.base_files()?.has(&file.path) => {
                return Ok(Some(format!("would replace {}, which exists", file.path)));
            }
            Action::Browser(visit) if !visit.steps.iter().any(expects) => {
                return Ok(Some("expects nothing".into()));
            }
            // Without a browser it is still a good check: the verdict will say what to install.
            Action::Browser(_) => return Ok(None),
            _ => {}
        }
        let outcome = self.check(&self.base_tree, action).await?;
        let is_empty = self.base_files()?.paths().next().is_none();
        Ok(match outcome.status {
            // In an empty project, the work will bring its own tools.
            Status::CouldNotRun if !is_empty => Some(format!("cannot run: {}", outcome.cause)),
            Status::Failed
                if outcome.output.starts_with("bash: eval: ")
                    && outcome.output.contains("unexpected") =>
            {
                Some(format!("is not valid bash: {}", text::headline(&outcome.output, 160)))
            }
            Status::Passed
                if self.check(&self.repository().empty_tree()?, action).await?.passed() =>
            {
                Some("cannot fail: it passes in an empty folder".into())
            }
            _ => None,
        })
    }
}
