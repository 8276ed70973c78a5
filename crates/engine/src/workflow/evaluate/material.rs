//! What judges and voters are shown: the diff and the evidence, and never the worker's own account.

use ouroboros_core::mechanical::Standing;
use ouroboros_core::redact::Redactor;
use ouroboros_core::seed::Seed;
use ouroboros_core::verdict::{CriterionResult, Evaluation};
use ouroboros_core::{regex, text};
use ouroboros_workspace::{Repository, in_background};
use serde_json::{Value, json};

use crate::Result;
use crate::workflow::run::Run;

const PART_BYTES: usize = 60_000;
const MOST_PARTS: usize = 20;

pub(super) struct ReviewMaterial {
    seed: Seed,
    pub(super) parts: Vec<String>,
    pub(super) criteria: Vec<CriterionResult>,
    stage_one: Vec<String>,
}

impl ReviewMaterial {
    /// The dossier, or why the change is too large to be judged.
    pub(super) async fn new(
        run: &Run<'_>,
        evaluation: &Evaluation,
    ) -> Result<Result<Self, String>> {
        let (repository, redactor) =
            (run.repository().clone(), run.engine().settings.redactor.clone());
        let change = evaluation.clone();
        let diffs = in_background(move || diffs_of(&change, &repository, &redactor)).await?;
        let parts = split(&diffs, PART_BYTES);
        if parts.len() > MOST_PARTS {
            let (size, most) = (diffs.concat().len() / 1000, PART_BYTES * MOST_PARTS / 1000);
            return Ok(Err(format!(
                "the diff has {size} kB, and the judge reads at most {most} kB"
            )));
        }
        let ran =
            evaluation.mechanical.iter().filter(|finding| finding.standing != Standing::Skipped);
        let mut stage_one: Vec<_> = ran
            .map(|f| format!("{}: {}: {}", f.kind.name(), text::name(&f.standing), f.reason))
            .collect();
        if !evaluation.removed_tests.is_empty() {
            stage_one.push(format!(
                "Tests removed or skipped although they pass: {}",
                evaluation.removed_tests.join(", ")
            ));
        }
        Ok(Ok(Self {
            seed: run.seed().clone(),
            parts,
            criteria: evaluation.criteria.clone(),
            stage_one,
        }))
    }

    /// The input of a prompt about some criteria and one part of the diff.
    pub(super) fn page(&self, part: usize, criteria: &[CriterionResult]) -> Value {
        let evidence =
            criteria.iter().map(|c| format!("criterion {}: {}", c.number, c.assessment.reason));
        let evidence: Vec<_> = self.stage_one.iter().cloned().chain(evidence).collect();
        let criteria: Vec<_> = criteria
            .iter()
            .map(|c| json!({"number": c.number, "description": c.description}))
            .collect();
        json!({
            "seed": self.seed, "criteria": criteria, "evidence": evidence.join("\n"),
            "diff": self.parts[part], "part": part + 1, "parts": self.parts.len(),
        })
    }
}

/// One for each changed file.
fn diffs_of(
    evaluation: &Evaluation,
    repository: &Repository,
    redactor: &Redactor,
) -> Result<Vec<String>> {
    let is_lockfile = regex!(
        r"(?:^|/)(?:(?:Cargo|yarn|uv|poetry|bun)\.lock|package-lock\.json|pnpm-lock\.yaml|go\.sum)$"
    );
    let diff_of = |path: &String| {
        if is_lockfile.is_match(path) {
            return Ok(format!("{path} changed. It is a lockfile, and is not shown."));
        }
        Ok(redactor.redact(&repository.diff(&evaluation.base, &evaluation.candidate, path)?))
    };
    evaluation.changed_files.iter().map(diff_of).collect()
}

/// Packs files' diffs into parts. One that is too large goes on in the next part, under its first line.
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
