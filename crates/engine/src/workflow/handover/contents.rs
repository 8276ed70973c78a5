//! What a commit of the work holds: the work on top of the user's own commit, and nothing that they
//! have not committed.

use ouroboros_core::id::{CommitId, TreeId};
use ouroboros_core::text;

use super::Handover;
use super::apply::conflict;
use super::kept_checks::KeptChecks;
use crate::{Error, Result};

pub(super) struct CommitContents {
    pub(super) parent: Option<CommitId>,
    pub(super) tree: TreeId,
    pub(super) kept: KeptChecks,
    /// Whether the parent has all of it already.
    pub(super) is_empty: bool,
    /// Whether the checks have passed on these very files.
    pub(super) is_checked: bool,
    pub(super) notes: Vec<String>,
}

/// What the user has asked of a commit's contents.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct ContentChoices {
    pub(super) keep_checks: bool,
    /// Commit it even if it fails without the user's uncommitted changes.
    pub(super) force: bool,
}

impl Handover<'_> {
    pub(super) async fn contents(
        &self,
        parent: Option<CommitId>,
        choices: ContentChoices,
    ) -> Result<CommitContents> {
        let (repository, work) = (&self.repository, &self.work);
        let before = repository.tree_or_empty(parent.as_ref())?;
        let uncommitted = self.uncommitted_and_missing_from(&before)?;

        // If an earlier version is committed there, only what is new since then is to be added.
        let mut made = self.session.engine.reader.commits_of(work)?.into_iter();
        let earlier = made.find(|made| {
            parent.as_ref().is_some_and(|parent| repository.descends_from(parent, &made.commit))
        });
        let since = earlier.map_or_else(|| work.base.commit.clone(), |made| made.candidate);
        let merged = repository.merge(&since, &before, &work.candidate.commit)?;
        if !merged.conflicts.is_empty() {
            let mut needed = merged.conflicting_names();
            needed.retain(|path| uncommitted.contains(path));
            return Err(match needed.as_slice() {
                [] => conflict(&work.run, &merged.conflicting_names()),
                needed => self.needs_uncommitted("it changes them further", needed),
            });
        }

        let mut differing = repository.changes(&work.candidate.commit, &merged.tree)?;
        differing.retain(|change| !work.base.withheld.contains(&change.path));
        let mut is_checked = differing.is_empty();
        let mut notes = Vec::new();
        if !uncommitted.is_empty() && merged.tree != before {
            let files = text::some_of(&uncommitted);
            self.session.engine.say(format!("Running the checks without your uncommitted {files}"));
            match self.first_failure_on(&merged.tree).await? {
                None => is_checked = true,
                Some(failure) if choices.force => notes.push(format!("Without them, {failure}.")),
                Some(failure) => {
                    let why = format!("without them, {failure}");
                    return Err(self.needs_uncommitted(&why, &uncommitted));
                }
            }
            notes.insert(0, format!("Left out, as your own uncommitted changes: {files}."));
        }

        let kept = self.kept_checks(choices.keep_checks).await?;
        let tree = repository.edit(&merged.tree, &kept.edits)?;
        Ok(CommitContents { parent, is_empty: tree == before, tree, kept, is_checked, notes })
    }

    /// The files that the run's base had otherwise than the user's last commit, and than `tree`.
    fn uncommitted_and_missing_from(&self, tree: &TreeId) -> Result<Vec<String>> {
        let (repository, base) = (&self.repository, &self.work.base);
        let committed =
            repository.tree_or_empty(repository.committed_part(&base.commit)?.as_ref())?;
        let (files, mut changes) =
            (repository.files(tree)?, repository.changes(&committed, &base.commit)?);
        changes.retain(|change| {
            !base.withheld.contains(&change.path)
                && files.get(&change.path) == change.before.as_ref()
        });
        Ok(changes.into_iter().map(|change| change.path).collect())
    }

    fn needs_uncommitted(&self, why: &str, files: &[String]) -> Error {
        let run = &self.work.run;
        Error::refused(
            format!(
                "the work needs changes of yours that are not committed ({}): {why}",
                text::some_of(files)
            ),
            format!(
                "Nothing was written. Commit what it needs, and go on with `ouroboros rebase {run}`. \
                 Or take it without a commit: `ouroboros apply {run}`."
            ),
        )
    }
}
