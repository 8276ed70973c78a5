//! Asking for a run to be evaluated afresh.

use std::path::Path;

use ouroboros_core::event::EvaluationRequest;
use ouroboros_core::follow_up::FollowUpKind;
use ouroboros_core::id::SessionId;
use ouroboros_core::log::OrLog;
use ouroboros_core::seed::Seed;

use crate::durable::keys;
use crate::{Engine, Error, EvaluateRun, Result, Role};

impl Engine {
    /// Records the request for the run `id`. The evaluation follows when the run is next resumed.
    pub(crate) fn request_evaluation(&self, id: &SessionId, asked: &EvaluateRun) -> Result<()> {
        let session = self.session(id)?.kept_generation()?;
        session.candidate()?;
        let start = session.start()?;
        let consensus = asked.consensus || asked.deliberative;
        if consensus && start.seed.acceptance_criteria.is_empty() {
            return Err(Error::input(
                format!("{id} has no criteria to vote on"),
                "Run `ouroboros verify` with `--seed`.",
            ));
        }
        if consensus || !start.options.checks_only {
            self.settings.agents.agent(Role::Judge)?;
        }

        let pinned = session.generation(1).start()?.seed_hash;
        // The file of a revision, or of a rebased one, holds the Seed that it all began with.
        let is_own_file =
            self.reader.follow_up(id)?.is_none_or(|f| f.kind == FollowUpKind::Amendment);
        let on_disk = start.seed_path.as_deref().filter(|_| is_own_file).and_then(read_seed);
        let seed_edited = on_disk.is_some_and(|seed| seed.hash() != pinned);
        if seed_edited {
            self.say(
                "The Seed's file has changed. \
                 This run is still judged by the Seed that it began with",
            );
        }

        let number = session.history()?.all::<EvaluationRequest>().count() + 1;
        let deliberative = asked.deliberative || self.settings.deliberative;
        session.reopen()?;
        let request = EvaluationRequest { number, consensus, deliberative, seed_edited };
        session.commit(&keys::evaluation(number), request).map(drop)
    }
}

/// A file that is gone or no longer loads is no other Seed.
fn read_seed(path: &Path) -> Option<Seed> {
    let bytes = fs_err::read(path).or_log("the Seed's file cannot be compared")?;
    Seed::parse(&bytes).ok()
}
