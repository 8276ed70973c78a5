//! Both interviews, and what they end in.

use std::fmt::Write;

use ouroboros_core::event::{JobRequest, WrittenSeed};
use ouroboros_core::interview::Transcript;
use ouroboros_core::product::Product;
use ouroboros_core::seed::{Grade, Seed};
use ouroboros_core::text;
use ouroboros_engine::{InterviewRequest, Reply as Said, Result, Standing, review_in};
use serde_json::{Value, json};

use crate::call::{Call, Reply, Step, User, refuse};

/// The draft is shown only while a reply, which says everything twice, stays under 4 kB.
const ROOM: usize = 1_300;

pub(super) async fn interview(call: &Call<'_>, product: bool) -> Result<Step> {
    let (engine, arguments) = (&call.engine, &call.arguments);
    let id = match (arguments.text("session_id"), arguments.text("initial_context")) {
        (Some(id), _) => known(call, id)?,
        (None, Some(request)) => {
            let brief = InterviewRequest { request, folder: &call.path("cwd")?, product };
            match arguments.text("interview_id") {
                Some(id) => match known(call, id) {
                    Ok(id) => id,
                    Err(_) => engine.keep_interview(id, brief).await?.id().into(),
                },
                None => engine.start_interview(brief).await?.id().into(),
            }
        }
        (None, None) => {
            return refuse(
                "there is neither `initial_context` nor `session_id`",
                "Ask the user what they want built.",
            );
        }
    };
    let typed =
        arguments.texts("answers").into_iter().chain(arguments.text("answer").map(String::from));
    let replies: Vec<_> = typed.map(|typed| Said::parse(&typed)).collect();
    let next_round = |transcript: &Transcript| JobRequest::Round {
        interview: id.clone(),
        turns: transcript.turns,
    };
    let mut transcript = engine.transcript(&id)?;
    let repeats = |last: &Said| match last {
        Said::Text(text) | Said::Observation(text) => {
            transcript.answers.iter().any(|said| said.answer == *text)
        }
        _ => true,
    };
    // Whoever has not been shown the next questions cannot be answering them.
    if engine.is_undelivered(&next_round(&transcript))? && replies.last().is_none_or(repeats) {
        return call.errand(next_round(&transcript));
    }
    if !replies.is_empty() {
        let mut interview = engine.resume_interview(&id)?;
        let mut waiting = interview.transcript().pending.clone().into_iter();
        for reply in replies {
            match arguments.whole("revise") {
                Some(number) => interview.revise(number, reply)?,
                None => interview.answer(waiting.next().as_ref(), reply)?,
            }
        }
        transcript = interview.transcript().clone();
    }
    if transcript.pending.is_empty() {
        call.errand(next_round(&transcript))
    } else {
        Ok(round(&Standing::of(&id, &transcript)).into())
    }
}

pub(super) fn status(call: &Call<'_>, typed: &str) -> Result<Step> {
    let id = known(call, typed)?;
    Ok(round(&Standing::of(&id, &call.engine.transcript(&id)?)).into())
}

pub(super) fn known(call: &Call<'_>, typed: &str) -> Result<String> {
    let id = call.engine.interview_id(typed)?;
    if !call.server.roots.is_empty() {
        call.admit(&call.engine.transcript(&id)?.request.folder)?;
    }
    Ok(id)
}

pub(super) fn round(standing: &Standing) -> Reply {
    let (id, ambiguity) = (&standing.interview_id, standing.ambiguity.unwrap_or(1.0));
    let milestone = [(0.2, "ready"), (0.3, "refined"), (0.4, "progress")]
        .into_iter()
        .find(|(most, _)| ambiguity <= *most);
    let mut asked = Vec::new();
    for (number, question) in (standing.answers.len() + 1..).zip(&standing.questions) {
        let options: Vec<_> =
            question.options.iter().take(4).map(|option| text::headline(option, 80)).collect();
        let options =
            if options.is_empty() { String::new() } else { format!(" [{}]", options.join(" | ")) };
        asked.push(format!("Q{number}. {}{options}", text::headline(&question.text, 300)));
    }
    let mut reply = Reply::new(
        format!("Session {id}\n(ambiguity: {ambiguity:.2}) {}", asked.join("\n")),
        json!({
            "session_id": id, "ambiguity_score": ambiguity, "milestone": milestone.map_or("initial", |(_, name)| name),
            "seed_ready": standing.ready, "completed": standing.complete,
        }),
    );
    reply = reply.detail("questions", asked);
    let facts: Vec<_> =
        standing.facts.iter().map(|fact| format!("{} ({})", fact.finding, fact.place())).collect();
    let goal = Vec::from_iter(Some(standing.goal.clone()).filter(|_| standing.ready));
    for (name, label, items) in [
        ("goal", "Goal", &goal),
        ("criteria", "Criteria so far", &standing.criteria),
        ("assumptions", "Assumed", &standing.assumptions),
        ("facts", "In the code", &facts),
    ] {
        let items = items.join("; ");
        if !items.is_empty() && reply.text.len() + items.len() <= ROOM {
            reply = reply.say(name, format!("{label}: {items}"));
        }
    }
    reply.say(
        "next",
        if standing.ready {
            "It is clear enough. Ask the user whether to finish with this goal, or to answer more."
        } else {
            "Ask the user, and call again with session_id and their answers."
        },
    )
}

pub(super) fn generate(call: &Call<'_>) -> Result<Step> {
    let (engine, arguments) = (&call.engine, &call.arguments);
    let Some(typed) = arguments.text("session_id") else { return of_context(call) };
    let id = known(call, typed)?;
    let transcript = engine.transcript(&id)?;
    let restated =
        transcript.rounds.last().map(|round| &round.goal).filter(|goal| !goal.is_empty());
    let is_confirmed = transcript.goal.is_some()
        || arguments.get("client_gates").to_string().contains("restate_goal_approved");
    let goal = match (arguments.text("goal"), &call.user, restated) {
        (Some(goal), ..) => Some(goal),
        (None, User::Said(said), _) => said.as_str(),
        (None, User::Unasked, Some(goal)) if !is_confirmed => {
            let field = json!({"type": "string", "title": "Goal", "default": goal});
            return Ok(Step::Ask {
                message: "Is this the goal? Edit it if it is not.".into(),
                field,
            });
        }
        (None, User::Declined, _) => {
            return refuse(
                "the user has not confirmed the goal",
                "Ask them in the chat, and pass it as `goal`.",
            );
        }
        _ => None,
    };
    if let Some(goal) = goal.filter(|goal| transcript.goal.as_deref() != Some(goal.trim())) {
        engine.resume_interview(&id)?.confirm_goal(goal)?;
    }
    let Transcript { turns, goal, .. } = engine.transcript(&id)?;
    call.errand(JobRequest::Close {
        interview: id,
        turns,
        goal,
        force: arguments.flag("force") == Some(true),
    })
}

/// A Seed from what the chat has settled already. No model is asked.
fn of_context(call: &Call<'_>) -> Result<Step> {
    let context = call.arguments.get("session_context");
    if context.is_null() {
        return refuse(
            "there is neither `session_id` nor `session_context`",
            "Hold an interview first.",
        );
    }
    let needed = [
        ("goal", "What is to be built?"),
        ("acceptance_criteria", "How will anyone see that it works?"),
    ];
    let is_missing = |key: &str| [Value::Null, json!(""), json!([])].contains(&context[key]);
    let gaps: Vec<_> = needed
        .into_iter()
        .filter(|(key, _)| is_missing(key))
        .map(|(_, question)| question)
        .collect();
    if !gaps.is_empty() {
        return Ok(gap_questions(&gaps).into());
    }
    let constraints = ["constraints", "decisions"]
        .map(|key| context[key].as_array().cloned().unwrap_or_default());
    let document = json!({
        "goal": context["goal"], "acceptance_criteria": context["acceptance_criteria"], "constraints": constraints.concat(),
        "brownfield_context": {"project_type": context["project_type"].as_str().unwrap_or("greenfield")},
    });
    let mut seed = Seed::parse(document.to_string().as_bytes())?;
    seed.metadata.seed_id = Some(seed.id());
    Ok(written(&WrittenSeed { path: call.engine.store_seed(&seed)?, seed }).into())
}

/// The result of closing an interview: a Seed, a product's requirements, or what is still open.
pub(super) fn closed(result: Value) -> Result<Reply> {
    if let Ok(seed) = serde_json::from_value(result.clone()) {
        return Ok(written(&seed));
    } else if let Ok(product) = serde_json::from_value::<Product>(result["pm_seed"].clone()) {
        let fields = json!({"pm_id": product.pm_id, "session_id": product.interview_id, "prd_path": result["prd_path"]});
        return Ok(Reply::new(product.pm_id.clone(), fields).say("document", product.to_markdown()));
    }
    let standing: Standing = serde_json::from_value(result).map_err(std::io::Error::from)?;
    let questions: Vec<_> =
        standing.questions.iter().map(|question| question.text.as_str()).collect();
    Ok(gap_questions(&questions)
        .with(json!({"session_id": standing.interview_id, "ambiguity_score": standing.ambiguity})))
}

fn gap_questions(questions: &[&str]) -> Reply {
    let fields = json!({"status": "gap_questions_required", "gap_questions": questions});
    Reply::new(format!("No Seed was written. Still open:\n{}", questions.join("\n")), fields)
        .say("next", "Ask the user these.")
}

fn written(WrittenSeed { path, seed }: &WrittenSeed) -> Reply {
    let (id, findings) = (seed.id(), review_in(seed, &Ok(".".into())));
    let mut reply = Reply::new(format!("Seed {id}, grade {:?}", Grade::of(&findings)), json!({
        "seed_id": id, "seed_path": path, "interview_id": seed.metadata.interview_id, "grade": Grade::of(&findings),
        "ambiguity_score": seed.metadata.ambiguity_score, "gate_forced": seed.metadata.gate_forced,
    }))
    .say("next", format!("Show it to the user. To build it, call ouroboros_start_execute_seed with seed_path {id}."));
    let _ = write!(reply.text, "\n\n--- Seed YAML ---\n{}", seed.to_yaml());
    reply.detail("seed_yaml", seed.to_yaml())
}
