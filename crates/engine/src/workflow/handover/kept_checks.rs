//! The check author's test files, as the project can keep them.

use std::collections::HashSet;

use ouroboros_core::contract::{Action, TestFile};
use ouroboros_core::follow_up::Change;
use ouroboros_core::text;
use ouroboros_workspace::TreeEdit;

use super::Handover;
use crate::Result;

#[derive(Default)]
pub(super) struct KeptChecks {
    /// Whether the user has asked for any.
    pub(super) are_wanted: bool,
    pub(super) edits: Vec<TreeEdit>,
    /// What cannot be kept, and why.
    pub(super) notes: Vec<String>,
}

impl KeptChecks {
    pub(super) fn paths(&self) -> Vec<String> {
        self.edits.iter().map(|(path, _)| path.clone()).collect()
    }
}

impl Handover<'_> {
    /// Those that pass, and with which the project's own checks do no worse than without.
    pub(super) async fn kept_checks(&self, are_wanted: bool) -> Result<KeptChecks> {
        if !are_wanted {
            return Ok(KeptChecks::default());
        }
        let KeptChecks { edits: offered, mut notes, .. } = self.offered_checks()?;
        let run = self.context()?;
        let failure_with = async |edits: &[TreeEdit]| {
            let tree = self.repository.edit(&self.work.candidate.commit, edits)?;
            self.first_project_failure_on(&run, &tree, &HashSet::new()).await
        };
        if offered.is_empty() {
            return Ok(KeptChecks { are_wanted, edits: offered, notes });
        }

        let count = text::counted(offered.len(), "test file");
        self.session.engine.say(format!("Running the project's checks with {count} more"));
        if offered.len() > 1 && failure_with(&offered).await?.is_none() {
            return Ok(KeptChecks { are_wanted, edits: offered, notes });
        }
        // Each is tried with those before it, since two may clash that are each in order.
        let mut edits = Vec::new();
        for edit in offered {
            self.session.engine.say(format!("Trying {}", edit.0));
            edits.push(edit);
            if let Some(failure) = failure_with(&edits).await?
                && let Some((path, _)) = edits.pop()
            {
                let failure = failure.trim_end_matches('.');
                notes.push(format!("{path} is not kept: with it, {failure}."));
            }
        }
        Ok(KeptChecks { are_wanted, edits, notes })
    }

    /// The files as a change that can be applied together with the work.
    pub(super) fn change_for(&self, kept: &KeptChecks) -> Result<Option<Change>> {
        if kept.edits.is_empty() {
            return Ok(None);
        }
        let from = self.work.candidate.commit.clone();
        let tree = self.repository.edit(&from, &kept.edits)?;
        Ok(Some(Change {
            to: self.repository.commit(&tree, Some(&from), "Keep the checks")?,
            from,
        }))
    }

    /// The authored test files that passed on the candidate, and that can stand by themselves.
    fn offered_checks(&self) -> Result<KeptChecks> {
        let repository = &self.repository;
        let files = repository.files(&self.work.candidate.commit)?;
        let (mut kept, mut others) = (KeptChecks::default(), 0);
        let checks = self.work.evaluation.criteria.iter().flat_map(|criterion| &criterion.checks);
        for seen in checks.filter(|seen| seen.check.action.is_authored()) {
            let action = &seen.check.action;
            let Action::TestFile(TestFile { path, content, .. }) = action else {
                others += 1;
                continue;
            };
            let path = format!("{}{}", repository.prefix(), path.trim_start_matches("./"));
            let entry = repository.write("100644", content.as_bytes())?;
            let offered = kept.edits.iter().find(|(other, _)| *other == path);
            let existing = files.get(&path).or(offered.and_then(|(_, entry)| entry.as_ref()));
            let obstacle = match existing {
                Some(existing) if *existing == entry => continue,
                Some(_) => "another file has that name",
                None if !seen.trial.candidate.passed() => "it does not pass",
                None if action.server().is_some() => "it needs a server to be started for it",
                None => {
                    kept.edits.push((path, Some(entry)));
                    continue;
                }
            };
            kept.notes.push(format!("{path} is not kept: {obstacle}."));
        }

        if others > 0 {
            let others = text::counted(others, "check");
            kept.notes.push(format!("Not kept, as commands or visits and no files: {others}."));
        } else if kept.edits.is_empty() && kept.notes.is_empty() {
            kept.notes.push("There is no authored test file to add.".into());
        }
        Ok(kept)
    }
}
