//! What each generation of a lineage changed, and what still stood in its way.

use ouroboros_core::contract::Dispute;
use ouroboros_core::event::{Base, Evaluated, Payload, Start};
use ouroboros_core::evolution::{Generation, InheritedWork, Lineage};
use ouroboros_core::log::OrLog;
use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::seed::{Difference, Seed};
use ouroboros_journal::{History, Record};
use ouroboros_workspace::Repository;
use serde::Serialize;

use super::criterion::CheckRedactor;
use super::files::{ChangedFile, changes_between};
use crate::Reader;

#[derive(Debug, Serialize)]
pub struct GenerationDetail {
    /// How its Seed differs from its parent's, each in a line.
    pub seed_changes: Vec<String>,
    /// How its work differs from the work that it began with. Absent if it built nothing, or if
    /// the repository no longer has its commits.
    pub files: Option<Vec<ChangedFile>>,
    /// The project's own checks that stood in the way of its approval.
    pub failed_project_checks: Vec<CheckKind>,
    pub objections: Vec<String>,
}

impl Reader {
    pub(super) fn generations_in_depth(
        &self,
        lineage: &Lineage,
        whole: &History,
        redactor: &CheckRedactor<'_>,
    ) -> Vec<GenerationDetail> {
        let repository = self.repository_if_readable(whole);
        let in_depth =
            |generation| GenerationDetail::of(generation, whole, repository.as_ref(), redactor);
        lineage.generations.iter().map(in_depth).collect()
    }
}

impl GenerationDetail {
    fn of(
        generation: &Generation,
        whole: &History,
        repository: Option<&Repository>,
        redactor: &CheckRedactor<'_>,
    ) -> Self {
        let number = generation.number;
        let seed_of = |number| last_in::<Start>(whole, number).map(|start| &start.seed);
        let seeds = generation.parent.and_then(seed_of).zip(seed_of(number));
        let differences = seeds.iter().flat_map(|(old, new)| differences(old, new, redactor));

        let inherited = last_in::<InheritedWork>(whole, number).map(|work| &work.commit);
        let began_with = inherited.or_else(|| whole.last::<Base>().map(|base| &base.commit));
        let files = repository.zip(began_with.zip(generation.commit.as_ref())).and_then(
            |(repository, (from, to))| {
                changes_between(repository, from, to).or_log("a generation's files are not known")
            },
        );

        let evaluation = last_in::<Evaluated>(whole, number).map(|one| &one.evaluation);
        let results = evaluation.iter().flat_map(|evaluation| &evaluation.mechanical);
        let refusing = results.filter(|result| result.refuses());
        let mut failed_project_checks: Vec<_> = refusing.map(|result| result.kind).collect();
        failed_project_checks.dedup();
        let objections = evaluation.iter().flat_map(|evaluation| evaluation.objections());
        Self {
            seed_changes: differences.map(|one| redactor.redact(&one.to_string())).collect(),
            files,
            failed_project_checks,
            objections: objections.map(|objection| redactor.redact(&objection.reason)).collect(),
        }
    }
}

fn differences(parent: &Seed, child: &Seed, redactor: &CheckRedactor<'_>) -> Vec<Difference> {
    let all = parent.diff(child);
    if redactor.shows_checks() {
        return all;
    }
    // The public differences lack the ontology, which demands nothing. But it is no secret.
    let of_ontology = all.into_iter().filter(|one| one.part.starts_with("ontology"));
    parent.public_diff(child).into_iter().chain(of_ontology).collect()
}

/// A generation inherits its checks as the disputes of its ancestors have left them.
pub(super) fn disputes_behind_kept_work<'a>(
    lineage: &Lineage,
    whole: &'a History,
) -> Vec<&'a Dispute> {
    let kept = lineage.kept();
    let chain = lineage.chain().into_iter().map(|generation| generation.number);
    let generations = chain.filter(|number| *number < kept).chain([kept]);
    generations.flat_map(|number| all_in(whole, number)).collect()
}

/// In the history of a whole run, the steps of a later generation begin with its number.
pub(super) fn generation_of(record: &Record) -> usize {
    let first_part = record.step.as_deref().and_then(|step| step.split('/').next());
    first_part.and_then(|number| number.parse().ok()).unwrap_or(1)
}

fn all_in<'a, T: Payload + 'a>(
    whole: &'a History,
    generation: usize,
) -> impl DoubleEndedIterator<Item = &'a T> {
    let records = whole.records.iter().filter(move |record| generation_of(record) == generation);
    records.filter_map(|record| T::of(&record.event))
}

fn last_in<T: Payload>(whole: &History, generation: usize) -> Option<&T> {
    all_in(whole, generation).next_back()
}
