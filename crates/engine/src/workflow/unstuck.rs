//! The five personas, for any problem or decision.

use futures::future::try_join_all;
use ouroboros_core::evolution::{Pattern, Persona};
use ouroboros_core::text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::names::new_session_id;
use crate::prompts::Prompt;
use crate::{Engine, Error, Result};

const MOST_BYTES: usize = 100_000;

#[derive(Debug, Default, Serialize)]
pub struct StuckProblem {
    pub problem: String,
    pub approach: Option<String>,
    pub tried: Vec<String>,
    pub is_decision: bool,
    /// If there are none: the one that suits `pattern`, or with no pattern all five.
    pub personas: Vec<Persona>,
    pub pattern: Option<Pattern>,
}

#[derive(Debug, Serialize)]
pub struct PersonaAdvice {
    pub persona: Persona,
    pub guidance: String,
    /// What a model made of it, if one was asked.
    pub advice: Option<Advice>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Advice {
    pub diagnosis: String,
    #[schemars(length(max = 3))]
    pub steps: Vec<String>,
}

impl StuckProblem {
    fn chosen_personas(&self) -> Vec<Persona> {
        if !self.personas.is_empty() {
            return Persona::ALL.into_iter().filter(|one| self.personas.contains(one)).collect();
        }
        match self.pattern.and_then(|pattern| pattern.nudge(&[])) {
            Some(nudge) => vec![nudge.persona],
            None => Persona::ALL.into(),
        }
    }
}

impl Engine {
    /// Each persona's guidance. It costs nothing.
    pub fn persona_guidance(&self, stuck: &StuckProblem) -> Result<Vec<PersonaAdvice>> {
        if stuck.problem.trim().is_empty() || json!(stuck).to_string().len() > MOST_BYTES {
            return Err(Error::input(
                format!("the problem must have from 1 to {MOST_BYTES} bytes"),
                "Say in a few sentences what is stuck.",
            ));
        }
        let guidance_of = |persona| {
            let guidance = self.prompts.agent(&text::name(&persona))?.prompt;
            Ok(PersonaAdvice { persona, guidance, advice: None })
        };
        stuck.chosen_personas().into_iter().map(guidance_of).collect()
    }

    /// The same, each applied to the problem by a model.
    pub async fn persona_advice(&self, stuck: &StuckProblem) -> Result<Vec<PersonaAdvice>> {
        let session = self.session(&new_session_id("unstuck_"))?;
        let with_advice = async |guidance: PersonaAdvice| {
            let mut input = json!(stuck);
            input["persona"] = json!(guidance.persona);
            let key = keys::persona_advice(guidance.persona);
            let advice =
                session.ask(ModelCall::new(key, Prompt::Unstuck, input), |_| Ok(())).await?;
            Ok(PersonaAdvice { advice: Some(advice), ..guidance })
        };
        try_join_all(self.persona_guidance(stuck)?.into_iter().map(with_advice)).await
    }
}
