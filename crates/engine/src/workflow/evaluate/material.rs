//! What judges and voters are shown: the diff, the code and the evidence, but never the worker's
//! own account.

use ouroboros_core::event::ModelReply;
use ouroboros_core::evidence::CriterionResult;
use ouroboros_core::mechanical::{CheckKind, Standing};
use ouroboros_core::redact::Redactor;
use ouroboros_core::text;
use ouroboros_core::verdict::Evaluation;
use ouroboros_journal::StepKey;
use ouroboros_toolchains::is_lockfile;
use ouroboros_workspace::{Repository, in_background};
use serde_json::{Value, json};

use crate::Result;
use crate::durable::model::ModelCall;
use crate::prompts::Prompt;
use crate::roles::{Brief, ExcerptRequest, Place};
use crate::workflow::context::RunContext;

const PART_BYTES: usize = 60_000;
const MOST_PARTS: usize = 20;
const MOST_UNPINNED_LINES: usize = 40;
const EXCERPT_BYTES: usize = 10_000;

pub(super) struct ReviewMaterial<'a> {
    brief: Value,
    /// The candidate.
    place: Place<'a>,
    /// The files that the diff shows whole, from the project's folder.
    new_files: Vec<String>,
    /// The diff, in parts that each fit into one prompt.
    parts: Vec<String>,
    /// As stage 1 left them, so that a voter does not learn what the judge made of them.
    criteria: Vec<CriterionResult>,
    /// A line for each of the project's checks that ran.
    stage_one: Vec<String>,
    unpinned: Vec<String>,
}

impl<'a> ReviewMaterial<'a> {
    /// The material, or why the change is too large to be judged.
    pub(super) async fn new(
        run: &'a RunContext<'a>,
        evaluation: &Evaluation,
    ) -> Result<Result<Self, String>> {
        let repository = run.repository().clone();
        let redactor = run.engine().settings.redactor.clone();
        let change = evaluation.clone();
        let diffs = in_background(move || diffs_of(&change, &repository, &redactor)).await?;
        let parts = split(&diffs, PART_BYTES);
        if parts.len() > MOST_PARTS {
            let (size, most) = (diffs.concat().len() / 1000, PART_BYTES * MOST_PARTS / 1000);
            let reason = format!("the diff has {size} kB, and the judge reads at most {most} kB");
            return Ok(Err(reason));
        }

        let mut stage_one = Vec::new();
        for check in evaluation.mechanical.iter().filter(|c| c.standing != Standing::Skipped) {
            let (kind, standing) = (check.kind.name(), text::name(&check.standing));
            let names_tests = check.trial.as_ref().is_some_and(|run| run.candidate.tests.reported);
            let doubt = if check.kind == CheckKind::Test && !names_tests {
                "; only its exit status was read, so it is not known whether any test ran"
            } else {
                ""
            };
            stage_one.push(format!("{kind}: {standing}: {}{doubt}", check.reason));
        }
        if !evaluation.removed_tests.is_empty() {
            let names = evaluation.removed_tests.join(", ");
            stage_one.push(format!("Tests removed or skipped although they pass: {names}"));
        }
        for change in &evaluation.allowed_test_changes {
            stage_one.push(format!(
                "The change to {} was allowed: {}",
                change.path,
                change.reason()
            ));
        }
        let unpinned = evaluation.unpinned.iter().flat_map(|search| &search.lines);

        let base = run.base_files()?;
        let changed = evaluation.changed_files.iter();
        let in_project = changed.filter_map(|path| path.strip_prefix(run.repository().prefix()));
        Ok(Ok(Self {
            brief: json!(Brief::new(run.seed(), run.contract()?.whole_interface())),
            place: run.place(&evaluation.candidate)?,
            new_files: in_project.filter(|path| !base.has(path)).map(String::from).collect(),
            criteria: evaluation.criteria.clone(),
            parts,
            stage_one,
            unpinned: unpinned.take(MOST_UNPINNED_LINES).map(ToString::to_string).collect(),
        }))
    }

    pub(super) fn part_count(&self) -> usize {
        self.parts.len()
    }

    /// A question about one `page`, to a role that stands in the candidate.
    pub(super) fn call(
        &self,
        key: StepKey<ModelReply>,
        prompt: Prompt,
        page: Value,
    ) -> ModelCall<'_> {
        let excerpt = ExcerptRequest {
            leaves_out: self.new_files.clone(),
            ..ExcerptRequest::new(page["diff"].as_str().unwrap_or_default().into(), EXCERPT_BYTES)
        };
        ModelCall::new(key, prompt, page).standing_in(&self.place, excerpt)
    }

    /// A page for each part of the diff, each with all of the criteria.
    pub(super) fn pages(&self) -> Vec<Value> {
        (1..=self.parts.len()).map(|part| self.page(part, &self.criteria)).collect()
    }

    /// The input of a prompt about some criteria and one part of the diff, from 1.
    pub(super) fn page(&self, part: usize, criteria: &[CriterionResult]) -> Value {
        let mut evidence = self.stage_one.clone();
        let mut listed = Vec::new();
        for CriterionResult { number, description, assessment, .. } in criteria {
            evidence.push(format!("criterion {number}: {}", assessment.reason));
            listed.push(json!({"number": number, "description": description}));
        }
        json!({
            "brief": self.brief,
            "criteria": listed,
            "evidence": evidence.join("\n"),
            "unpinned": self.unpinned,
            "diff": self.parts[part - 1],
            "part": part,
            "parts": self.parts.len(),
        })
    }
}

/// One for each changed file.
fn diffs_of(
    evaluation: &Evaluation,
    repository: &Repository,
    redactor: &Redactor,
) -> Result<Vec<String>> {
    let diff_of = |path: &String| {
        if is_lockfile(path) {
            return Ok(format!("{path} changed. It is a lockfile, and is not shown."));
        }
        Ok(redactor.redact(&repository.diff(&evaluation.base, &evaluation.candidate, path)?))
    };
    evaluation.changed_files.iter().map(diff_of).collect()
}

/// Packs files' diffs into parts. One that is too large goes on in the next part, where its first
/// line, which names the file, is repeated.
fn split(diffs: &[String], size: usize) -> Vec<String> {
    let mut parts = Vec::new();
    let mut part = String::new();
    for diff in diffs {
        let mut rest = diff.as_str();
        if !part.is_empty() && part.len() + rest.len() > size {
            parts.push(std::mem::take(&mut part));
        }
        while rest.len() > size {
            let limit = rest.floor_char_boundary(size);
            let (piece, after) =
                rest.split_at(rest[..limit].rfind('\n').map_or(limit, |end| end + 1));
            parts.push(part + piece);
            part = format!("{} (continued)\n", diff.lines().next().unwrap_or_default());
            rest = after;
        }
        part.extend([rest, "\n"]);
    }
    parts.push(part);
    parts
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_large_diff_is_split_and_nothing_is_cut() {
        let long_line = format!("c\n{}", "é".repeat(70));
        let diffs = ["a\n+1".to_owned(), format!("b\n{}", "+line\n".repeat(30)), long_line];
        let parts = super::split(&diffs, 50);
        assert!(
            parts.len() > 5
                && parts.iter().all(|part| part.len() <= 50 + "b (continued)\n\n".len())
        );
        let joined = parts.concat().replace("b (continued)\n", "").replace("c (continued)\n", "");
        assert_eq!(joined, diffs.join("\n") + "\n");
    }
}
