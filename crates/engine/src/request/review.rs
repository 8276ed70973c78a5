//! A model's opinion of a text, as a short job: against a quality bar, or against a Seed.

use std::collections::BTreeSet;

use ouroboros_core::drift::{constraint_drift, ontology_drift};
use ouroboros_core::event::JobRequest;
use ouroboros_core::qa::{PASS, Submission};
use ouroboros_core::seed::Seed;
use schemars::JsonSchema;
use serde::Deserialize;

use super::seed::parse_seed_text;
use crate::{Engine, Error, PendingJob, Result};

/// Say how far an output is from a Seed.
///
/// These are the parameters of the MCP tool too, where documentation of a field would be shown.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct MeasureDrift {
    pub current_output: String,
    pub seed_content: String,
    pub session_id: Option<String>,
    #[serde(default)]
    pub constraint_violations: Vec<String>,
    #[serde(default)]
    pub current_concepts: Vec<String>,
}

impl Engine {
    /// Has a text checked against a quality bar.
    pub fn review_text(&self, mut submission: Submission) -> Result<PendingJob> {
        if !(0.0..=1.0).contains(&submission.pass_threshold) {
            let cause = "`pass_threshold` must be from 0 to 1";
            return Err(Error::input(cause, "Correct it, and call again."));
        }
        // The reviewer may be the chat's own agent, which must not see a Seed's hidden checks.
        if let Some(text) = &mut submission.seed
            && let Ok(seed) = Seed::parse(text.as_bytes())
        {
            *text = seed.without_secrets(text);
        }
        self.record_short_job(JobRequest::Review(submission))
    }

    /// The sender reports on constraints and concepts. Only the goal's part takes a model.
    pub fn measure_drift(&self, request: &MeasureDrift) -> Result<PendingJob> {
        let seed = parse_seed_text(&request.seed_content)?;
        let fields = seed.ontology_schema.fields.iter();
        let original: BTreeSet<_> = fields.map(|field| field.name.to_lowercase()).collect();
        let present: BTreeSet<_> =
            request.current_concepts.iter().map(|name| name.to_lowercase()).collect();

        // A sender that names no concepts has not looked, which is not to say that all are lost.
        let ontology = if present.is_empty() { 0.0 } else { ontology_drift(&original, &present) };
        let constraint =
            constraint_drift(request.constraint_violations.len(), seed.constraints.len());
        let alignment = Submission {
            artifact: request.current_output.clone(),
            kind: "output".into(),
            bar: format!("All of it serves this goal, and nothing else: {}", seed.goal),
            reference: None,
            seed: None,
            pass_threshold: PASS,
            session: None,
        };

        let mut job =
            self.record_short_job(JobRequest::Drift { alignment, constraint, ontology })?;
        if request.session_id.is_some() {
            job.notes.push(
                "`session_id` had no effect: only the text is measured; \
                 `ouroboros_session_status` has a run's drift"
                    .into(),
            );
        }
        if original.is_empty() && !present.is_empty() {
            job.notes.push("`current_concepts` had no effect: the Seed has no ontology".into());
        }
        Ok(job)
    }
}
