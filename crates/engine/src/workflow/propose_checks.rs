//! `detect --ask`: a model proposes how a project is checked, and the engine tries that out.

use std::path::Path;

use ouroboros_checks::{CheckOptions, CheckoutConfig, LocalCheckRunner};
use ouroboros_core::contract::Action;
use ouroboros_core::id::SessionId;
use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::outcome::Outcome;
use ouroboros_core::project::Project;
use ouroboros_core::usage::Usage;
use ouroboros_core::{regex, text};
use ouroboros_toolchains::{ProjectFiles, detect_with_overrides, is_main_manifest, to_toml};
use ouroboros_workspace::{TempFolder, TreeFiles};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::context::CheckNames;
use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::names::new_id;
use crate::prompts::Prompt;
use crate::roles::{ExcerptRequest, Place};
use crate::{Engine, Result};

const ROUNDS: usize = 3;
const SHOWN_PATHS: usize = 150;
const SHOWN_OF_EACH_FILE: usize = 6_000;
const SHOWN_OF_ALL_FILES: usize = 36_000;
const SHOWN_OUTPUT: usize = 2_500;

#[derive(Deserialize, JsonSchema)]
struct CheckFinderReply {
    /// Where the commands come from, and anything that you left out, in two or three sentences.
    explanation: String,
    /// The whole text of the file.
    mechanical_toml: String,
}

/// The last proposal, and what came of it.
#[derive(Debug, Serialize)]
pub struct ProposedChecks {
    #[serde(flatten)]
    pub project: Project,
    pub mechanical_toml: String,
    pub explanation: String,
    /// Whether every command ran, and some test passed in each suite.
    pub works: bool,
    pub faults: Vec<CommandFault>,
    pub usage: Usage,
}

/// A proposed command that is of no use as it is.
#[derive(Debug, Serialize)]
pub struct CommandFault {
    pub command: String,
    pub cause: String,
    pub output: String,
}

impl Engine {
    /// Asks again with each fault, until a proposal works or the rounds are used up.
    pub async fn propose_checks(&self, folder: &Path) -> Result<ProposedChecks> {
        self.settings.agents.agent(Prompt::CheckFinder.role())?;
        let place = self.place_in(folder).await?;
        let files = place.files()?;
        let session = self.session(&SessionId::new(new_id("detect-", 8)))?;
        let mut input = json!({
            "detected": to_toml(&detect_with_overrides(&files, "")?),
            "programs": place.config().programs(),
            "paths": shallowest_paths(&files),
            "files": self.files_that_tell(&files)?,
            "earlier": null,
        });

        let mut round = 1;
        loop {
            self.heading("Asking how the project is checked");
            let call =
                ModelCall::new(keys::proposed_checks(round), Prompt::CheckFinder, input.clone())
                    .standing_in(&place, ExcerptRequest::default());
            let read =
                |reply: &CheckFinderReply| detect_with_overrides(&files, &reply.mechanical_toml);
            let reply = session
                .ask(call, |reply| match read(reply) {
                    Ok(project) if project.checks.iter().any(|c| c.kind == CheckKind::Test) => {
                        Ok(())
                    }
                    Ok(_) => Err("it has no `test` command".into()),
                    Err(fault) => Err(format!("the file cannot be read: {fault}")),
                })
                .await?;

            self.heading("Trying the commands");
            let project = read(&reply)?;
            let faults = Box::pin(self.try_checks(&place, &project)).await?;
            let is_unchanged = input["earlier"]["file"] == reply.mechanical_toml;
            if faults.is_empty() || is_unchanged || round == ROUNDS {
                let CheckFinderReply { explanation, mechanical_toml } = reply;
                let (works, usage) = (faults.is_empty(), session.history()?.usage());
                return Ok(ProposedChecks {
                    project,
                    mechanical_toml,
                    explanation,
                    works,
                    faults,
                    usage,
                });
            }
            input["earlier"] = json!({"file": reply.mechanical_toml, "faults": faults});
            round += 1;
        }
    }

    /// Runs each check on the user's files as they are, confined as it will be in a run.
    async fn try_checks(&self, place: &Place<'_>, project: &Project) -> Result<Vec<CommandFault>> {
        let tree = place.files()?.id;
        let names = CheckNames::default();
        names.add_project(project);
        names.add_tree(&tree, "as proposed");

        let scratch = TempFolder::new_in(&place.config().scratch)?;
        let config = CheckoutConfig {
            project: Some(project.clone()),
            watcher: names.watcher(self),
            scratch: scratch.path().into(),
            found: std::sync::Arc::default(),
            ..place.config().clone()
        };
        let runner = LocalCheckRunner::new(config, scratch.path().join("evidence"))?;
        let timeout = std::time::Duration::from_secs(project.timeout_seconds);
        let options = CheckOptions { timeout, may_use_cache: false, defers_second_run: true };

        let mut faults = Vec::new();
        for check in &project.checks {
            if check.kind == CheckKind::Coverage && project.measures_in_its_tests(&check.command) {
                continue;
            }
            let outcome = runner.run(&tree, &Action::command(&check.command), options).await?;
            // A run skips a detected tool that is missing, so only the tests must work unasked.
            let must_work = !check.detected || check.kind == CheckKind::Test;
            if let Some(cause) = fault_of(check.kind, &outcome).filter(|_| must_work) {
                let output = text::clip(&outcome.output, SHOWN_OUTPUT).into();
                faults.push(CommandFault { command: check.command.clone(), cause, output });
            }
        }
        Ok(faults)
    }

    /// The files in which projects say how they are built and tested, the most telling first.
    fn files_that_tell(&self, files: &TreeFiles<'_>) -> Result<Vec<Value>> {
        let of_ci = regex!(concat!(
            r"^(?:\.github/workflows/[^/]+|\.circleci/config\.yml|\.gitlab-ci\.yml|\.travis\.yml",
            r"|azure-pipelines\.yml|Jenkinsfile|tox\.ini|noxfile\.py|(?:docker-)?compose\.ya?ml)$",
        ));
        let of_people =
            regex!(r"(?i)^(?:\.github/|docs/)?(?:readme|contributing|hacking)(?:\.\w+)?$");
        let rank = |path: &str| match path {
            _ if of_ci.is_match(path) && regex!(r"(?i)test|\bci\b|build").is_match(path) => Some(0),
            _ if of_people.is_match(path) => Some(1),
            _ if is_main_manifest(path) => Some(2),
            _ => of_ci.is_match(path).then_some(3),
        };
        let mut telling: Vec<_> =
            files.paths().filter_map(|path| Some((rank(path)?, path))).collect();
        telling.sort_unstable();

        let (mut shown, mut room) = (Vec::new(), SHOWN_OF_ALL_FILES);
        for (_, path) in telling {
            let whole = self.settings.redactor.redact(&files.text(path)?);
            let content = text::clip(&whole, SHOWN_OF_EACH_FILE);
            if let Some(left) = room.checked_sub(content.len()) {
                room = left;
                shown.push(json!({"path": path, "content": content}));
            }
        }
        Ok(shown)
    }
}

/// Why a command is of no use. One that finds fault with the code as it is does its job.
fn fault_of(kind: CheckKind, outcome: &Outcome) -> Option<String> {
    if kind == CheckKind::Coverage && outcome.passed() && outcome.coverage.is_none() {
        return Some("it gave no coverage figure".into());
    }
    if kind == CheckKind::Test && outcome.passed() && outcome.tests.found_none() {
        return Some("it ran no test".into());
    }
    let finds_fault = match kind {
        CheckKind::Test | CheckKind::Coverage => outcome.is_red() && outcome.tests.passes() > 0,
        CheckKind::Lint | CheckKind::Static => outcome.fails_with_findings(),
        CheckKind::Build => false,
    };
    (!outcome.passed() && !finds_fault).then(|| outcome.cause.clone())
}

fn shallowest_paths(files: &dyn ProjectFiles) -> String {
    let mut paths: Vec<_> = files.paths().collect();
    paths.sort_by_key(|path| path.matches('/').count());
    paths.truncate(SHOWN_PATHS);
    paths.join("\n")
}
