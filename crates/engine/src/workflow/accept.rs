//! A person's own word on a criterion, or on a change to the tests.

use ouroboros_core::candidate::Acceptance;
use ouroboros_core::event::Evaluated;
use ouroboros_core::evidence::ObservedCheck;
use ouroboros_core::id::SessionId;
use ouroboros_core::text;

use crate::{Engine, Error, Result};

impl Engine {
    /// The verdict follows when the run is next resumed.
    pub(crate) fn record_acceptance(
        &self,
        id: &SessionId,
        mut acceptance: Acceptance,
    ) -> Result<()> {
        let session = self.session(id)?.kept_generation()?;
        let history = session.history()?;
        let Some(Evaluated { evaluation, .. }) = history.last() else {
            return Err(Error::unfinished(id));
        };
        for number in &acceptance.criteria {
            let Some(criterion) =
                evaluation.criteria.iter().find(|criterion| criterion.number == *number)
            else {
                let hint =
                    format!("Its criteria are numbered from 1 to {}.", evaluation.criteria.len());
                return Err(Error::input(format!("{id} has no criterion {number}"), hint));
            };
            if !criterion.checks.iter().all(ObservedCheck::can_be_overruled) {
                let cause = format!("criterion {number} fails the Seed's own check");
                return Err(Error::input(
                    cause,
                    "If that check is wrong, correct it in the Seed and run again.",
                ));
            }
        }
        for path in &mut acceptance.test_changes {
            *path = path.trim_start_matches("./").into();
            // The user's path may start from the project's folder, and ours from the repository's.
            let is_meant =
                |changed: &String| changed == path || changed.ends_with(&format!("/{path}"));
            if !evaluation.changed_files.iter().any(is_meant) {
                let hint = format!("It changed: {}.", text::some_of(&evaluation.changed_files));
                return Err(Error::input(format!("{id} did not change {path}"), hint));
            }
        }
        acceptance.note = acceptance.note.map(|note| self.settings.redactor.redact(&note));
        session.reopen()?;
        session.note(acceptance)
    }
}
