//! Has the arbiter say whether the Seed asks for a change to the tests that nobody declared.

use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_core::verdict::{AllowedTestChange, Ground, TestChange};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{RunContext, RunVerifier};
use crate::Result;
use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::prompts::Prompt;
use crate::roles::{Brief, ExcerptRequest};

/// A diff that was cut could hide anything, so a longer one is left to a person.
const LONGEST_DIFFS: usize = 60_000;
const EXCERPT_BYTES: usize = 6_000;
/// Anything shorter is in every Seed.
const SHORTEST_QUOTE: usize = 6;

#[derive(Deserialize, JsonSchema)]
struct ArbiterReply {
    /// One for each file.
    files: Vec<FileRuling>,
}

#[derive(Deserialize, JsonSchema)]
struct FileRuling {
    path: String,
    reason: String,
    /// The words of the specification that ask for the change, or null if none do.
    asked_for_by: Option<String>,
}

impl RunContext<'_> {
    /// For work that fails only its guard run. Returns whether `verifier` now allows any change that
    /// it did not, so that its checks are worth asking again.
    ///
    /// The ruling is known by the diffs, so a unit's gate, the integration and the evaluation share it.
    pub(crate) async fn allow_requested_test_changes(
        &self,
        verifier: &mut RunVerifier<'_>,
    ) -> Result<bool> {
        if self.options().checks_only {
            return Ok(false);
        }
        let mut changes = verifier.test_changes_alone().await?;
        let size: usize = changes.iter().map(|change| change.diff.len()).sum();
        let key = keys::test_change_ruling(&changes);
        // A run of an earlier version had no such ruling.
        let is_unrecorded = self.session.replaying && self.session.recall(&key)?.is_none();
        if changes.is_empty() || size > LONGEST_DIFFS || is_unrecorded {
            return Ok(false);
        }

        let seed = self.seed();
        for change in &mut changes {
            change.diff = self.engine().settings.redactor.redact(&change.diff);
        }
        let brief = Brief::new(seed, vec![]);
        let topic = brief.topic(changes.iter().map(|change| change.diff.as_str()));
        let criteria: Vec<_> = seed
            .criteria()
            .map(|(_, one)| json!({"description": one.description, "example": one.example()}))
            .collect();
        let input = json!({"brief": brief, "criteria": criteria, "test_changes": changes});

        let place = self.place(&self.base_tree)?;
        let call = ModelCall::new(key, Prompt::Arbiter, input)
            .standing_in(&place, ExcerptRequest::new(topic, EXCERPT_BYTES));
        let reply =
            Box::pin(self.session.ask(call, |reply| validate(reply, &changes, seed))).await?;

        let allowed =
            reply.files.into_iter().filter_map(|FileRuling { path, reason, asked_for_by }| {
                tracing::debug!(path, reason, "the arbiter has ruled on a change to a test");
                Some(AllowedTestChange {
                    path,
                    ground: Ground::Requested { quote: text::squeeze(&asked_for_by?) },
                })
            });
        let allowed: Vec<_> = allowed.collect();
        let has_allowed = !allowed.is_empty();
        verifier.allow(allowed)?;
        Ok(has_allowed)
    }
}

fn validate(reply: &ArbiterReply, changes: &[TestChange], seed: &Seed) -> Result<(), String> {
    let mut wanted: Vec<_> = changes.iter().map(|change| change.path.as_str()).collect();
    let mut given: Vec<_> = reply.files.iter().map(|file| file.path.as_str()).collect();
    wanted.sort_unstable();
    given.sort_unstable();
    if wanted != given {
        return Err(format!("it must cover the files {wanted:?}, but covers {given:?}"));
    }

    let mut demands = vec![seed.goal.as_str()];
    demands.extend(seed.constraints.iter().map(String::as_str));
    demands.extend(seed.criteria().map(|(_, criterion)| criterion.description.as_str()));
    demands.extend(seed.answers("requester_answers").map(|(_, answer)| answer));
    for quote in
        reply.files.iter().filter_map(|file| file.asked_for_by.as_deref()).map(text::squeeze)
    {
        let is_found = demands.iter().any(|demand| text::squeeze(demand).contains(&quote));
        if !is_found || quote.chars().count() < SHORTEST_QUOTE {
            return Err(format!(
                "{quote:?} is no passage of the goal, a criterion, a constraint or an answer"
            ));
        }
    }
    Ok(())
}
