//! The five personas, for any problem or decision.

use ouroboros_core::evolution::{Pattern, Persona};
use ouroboros_core::text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::durable::keys;
use crate::durable::model::ModelCall;
use crate::names::new_id;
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

impl Engine {
    /// Each persona's guidance. It costs nothing.
    pub fn outlooks(&self, impasse: &StuckProblem) -> Result<Vec<PersonaAdvice>> {
        if impasse.problem.trim().is_empty() || json!(impasse).to_string().len() > MOST_BYTES {
            return Err(Error::input(
                format!("the problem must have from 1 to {MOST_BYTES} bytes"),
                "Say in a few sentences what is stuck.",
            ));
        }
        let personas =
            match (&impasse.personas[..], impasse.pattern.and_then(|pattern| pattern.nudge(&[]))) {
                ([], Some(nudge)) => vec![nudge.persona],
                ([], None) => Persona::ALL.into(),
                (named, _) => {
                    Persona::ALL.into_iter().filter(|persona| named.contains(persona)).collect()
                }
            };
        let outlook = |persona| {
            Ok(PersonaAdvice {
                persona,
                guidance: self.agent(&text::name(&persona))?.prompt,
                advice: None,
            })
        };
        personas.into_iter().map(outlook).collect()
    }

    /// The same, each applied to the problem by a model.
    pub async fn consult(&self, impasse: &StuckProblem) -> Result<Vec<PersonaAdvice>> {
        let session = self.session(&new_id("unstuck_", 12))?;
        let advised = async |outlook: PersonaAdvice| {
            let mut input = json!(impasse);
            input["persona"] = json!(outlook.persona);
            let ask = ModelCall::new(keys::persona_advice(outlook.persona), Prompt::Unstuck, input);
            Ok(PersonaAdvice { advice: Some(session.ask(ask, |_| Ok(())).await?), ..outlook })
        };
        futures::future::try_join_all(self.outlooks(impasse)?.into_iter().map(advised)).await
    }
}
