//! The tools that give an opinion, and run nothing.

use ouroboros_core::evolution::Persona;
use ouroboros_core::qa::{DEFAULT_KIND, PASS, Submission};
use ouroboros_core::text;
use ouroboros_engine::{Result, StuckProblem};
use serde_json::json;

use crate::call::{ToolAction, ToolCall, refuse};
use crate::parameters::{LateralThinkParameters, QaParameters};
use crate::reply::ToolReply;

pub(super) fn qa(call: &ToolCall, given: &QaParameters) -> Result<ToolAction> {
    let submission = Submission {
        artifact: given.artifact.clone(),
        kind: given.artifact_type.as_deref().unwrap_or(DEFAULT_KIND).into(),
        bar: given.quality_bar.clone(),
        reference: given.reference.clone(),
        seed: given.seed_content.clone(),
        pass_threshold: given.pass_threshold.unwrap_or(PASS),
        session: given.qa_session_id.clone(),
    };
    call.engine.review_text(submission).map(ToolAction::StartJob)
}

/// The caller is a model that knows the problem, so it gets the personas' guidance to apply itself.
pub(super) fn lateral_think(
    call: &mut ToolCall,
    given: &LateralThinkParameters,
) -> Result<ToolAction> {
    let personas = personas(given)?;
    let has_both = !personas.is_empty() && given.stagnation_pattern.is_some();
    call.note_unused(&[("stagnation_pattern", has_both)], "the personas were named");

    let problem = StuckProblem {
        problem: given.problem_context.clone(),
        approach: given.current_approach.clone(),
        personas,
        pattern: given.stagnation_pattern,
        ..StuckProblem::default()
    };
    let mut chosen = Vec::new();
    let mut paragraphs = Vec::new();
    for advice in call.engine.persona_guidance(&problem)? {
        paragraphs.push(format!("{}: {}", text::name(&advice.persona), advice.guidance));
        chosen.push(advice.persona);
    }

    let reply = ToolReply::new("", json!({"personas": chosen}))
        .with_paragraph("guidance", paragraphs.join("\n\n"))
        .with_next_step("Apply each to the problem, then recommend one step.");
    Ok(reply.into())
}

fn personas(given: &LateralThinkParameters) -> Result<Vec<Persona>> {
    let names = || given.personas.iter().chain(&given.persona);
    if names().any(|name| name == "all") {
        return Ok(Persona::ALL.into());
    }
    let parse = |name: &String| {
        serde_json::from_value(name.as_str().into())
            .or_else(|error| refuse(error.to_string(), "Correct it, and call again."))
    };
    names().map(parse).collect()
}
