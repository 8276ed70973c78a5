//! The one workflow that touches the user's files.

use ouroboros_core::event::{Applied, Base, Evaluated};
use ouroboros_core::text;
use ouroboros_core::verdict::Verdict;

use crate::session::Session;
use crate::{Engine, Error, Result};

impl Engine {
    /// Brings a run's candidate into the project's folder. Work that is not approved needs `force`.
    pub fn apply(&self, id: &str, force: bool) -> Result<Applied> {
        let session = self.session(&self.run_id(id)?)?.kept()?;
        session.candidate()?;
        let verdict = session.history()?.last::<Evaluated>().map(|evaluated| evaluated.verdict);
        if verdict != Some(Verdict::Approved) && !force {
            let standing = verdict
                .map_or("has no verdict".into(), |verdict| format!("is {}", text::name(&verdict)));
            let way_on = format!(
                "See why with `ouroboros status execution {id}`, or add `--force` to apply it anyway."
            );
            return Err(Error::input(format!("{id} {standing}"), way_on));
        }
        let applied = session.apply()?;
        session.note(applied.clone())?;
        Ok(applied)
    }
}

impl Session<'_> {
    pub(crate) fn apply(&self) -> Result<Applied> {
        let base: Base = self.require("base")?;
        let repository = self.engine.repository(&self.require("start")?, &base)?;
        Ok(Applied { files: repository.apply(&base.commit, &self.candidate()?.commit)? })
    }
}
