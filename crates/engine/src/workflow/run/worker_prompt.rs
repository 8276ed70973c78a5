//! All that a worker is told. No check can reach it but through a hint.

use ouroboros_core::contract::Contract;
use ouroboros_core::evolution::PersonaNudge;
use ouroboros_core::id::CheckId;
use ouroboros_core::left_out::{self, LeftOut};
use ouroboros_core::text;
use serde::Serialize;
use serde_json::{Value, json};

use super::hints::RetryHint;
use crate::Result;
use crate::prompts::Prompt;
use crate::roles::{Brief, ProjectNotes};
use crate::workflow::context::RunContext;

const LONGEST_LIST: usize = 400;

/// What sets one attempt's prompt apart from another's.
pub(super) struct WorkerPrompt<'a> {
    pub(super) criteria: &'a [usize],
    pub(super) contract: &'a Contract,
    pub(super) files_hold: FilesHold,
    pub(super) hints: &'a [RetryHint],
    /// The checks that the hints reveal, and that nobody has ruled on yet.
    pub(super) disputable: Vec<&'a CheckId>,
    pub(super) nudge: Option<PersonaNudge>,
    /// What the last attempt did that could not be carried.
    pub(super) left_out: &'a [LeftOut],
}

/// What a worker finds in its checkout of the work on its criteria.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum FilesHold {
    NothingYet,
    /// That of an earlier generation, or of the Seed before it was amended.
    EarlierWork,
    FailedAttempt,
    Conflict,
    MergedWork,
}

impl WorkerPrompt<'_> {
    /// If an earlier call of the same attempt was interrupted, `interrupted` is what that left out.
    pub(super) fn render(
        &self,
        run: &RunContext<'_>,
        interrupted: Option<&[LeftOut]>,
    ) -> Result<String> {
        let (seed, redactor) = (run.seed(), &run.engine().settings.redactor);
        let criteria: Vec<_> = self.criteria.iter().map(|&n| self.criterion(run, n)).collect();

        let input = json!({
            "brief": Brief::new(seed, self.contract.interface_for(self.criteria)),
            "code": {"notes": ProjectNotes::of(&run.base_files()?, redactor)?},
            "task_type": seed.task_type,
            "summary": repository_summary(run, self.contract)?,
            "amendments": run.inherited_work.as_ref().map(|inherited| &inherited.amendments),
            "is_alone": self.criteria.len() == seed.acceptance_criteria.len(),
            "only_preserves": self.criteria.iter().all(|&n| self.contract.terms(n).preserves),
            "files_hold": self.files_hold,
            "criteria": criteria,
            "persona": self.nudge.map(|nudge| nudge.persona),
            "hints": self.hints,
            "disputable": self.disputable,
            "interrupted": interrupted.is_some(),
            "left_out": left_out::sentences(interrupted.unwrap_or(self.left_out)),
        });
        run.engine().prompts.input(Prompt::Worker, &input)
    }

    fn criterion(&self, run: &RunContext<'_>, number: usize) -> Value {
        let criterion = run.seed().criterion(number);
        let context = criterion.kept.get("context").and_then(Value::as_str);
        json!({
            "number": number,
            "description": criterion.description,
            "example": criterion.example(),
            "context": context.map(|context| run.seed().without_secrets(context)),
            "expected_artifacts": criterion.expected_artifacts,
            "may_change": self.contract.terms(number).may_change,
        })
    }
}

/// What the project holds, what of it cannot be changed, and which of its checks must keep passing.
fn repository_summary(run: &RunContext<'_>, contract: &Contract) -> Result<String> {
    let list = |names: &[&str]| text::headline(&names.join(" "), LONGEST_LIST);
    let base = run.base_files()?;
    let mut lines = Vec::new();

    let mut at_top: Vec<_> = base.paths().filter_map(|p| p.split_inclusive('/').next()).collect();
    at_top.dedup();
    if !at_top.is_empty() {
        lines.push(format!("The project has: {}", list(&at_top)));
    }

    let folder = run.repository().prefix();
    if !folder.is_empty() {
        lines.push(
            "This folder is part of a larger repository. Changes outside it cannot be kept, \
             but for a workspace's manifest and lockfile."
                .into(),
        );
    }
    let submodules = base.submodules();
    let foreign = submodules.iter().chain(&run.base.repositories);
    let foreign: Vec<_> = foreign.filter_map(|path| path.strip_prefix(folder)).collect();
    if !foreign.is_empty() {
        let names = list(&foreign);
        lines.push(format!("Changes in submodules and other repositories cannot be kept: {names}"));
    }

    let project = contract.applied_to(run.project.clone());
    for command in project.checks.iter().map(|check| &check.command) {
        // Our own way of asking for reports would only confuse, and a Seed's command is secret.
        if !command.contains("OUROBOROS_") && run.seed().without_secrets(command) == *command {
            lines.push(if contract.test_command.as_ref() == Some(command) {
                format!("Must run the project's tests when you are done: {command}")
            } else if run.failure_on_base(command)?.is_some() {
                format!("Fails already, and must get no worse: {command}")
            } else {
                format!("Must keep passing: {command}")
            });
        }
    }
    Ok(lines.join("\n"))
}
