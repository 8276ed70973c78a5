//! The tools around the loop: opinions, personas, events and the registry.

use std::collections::BTreeSet;

use ouroboros_core::drift::ACCEPTABLE;
use ouroboros_core::event::JobRequest;
use ouroboros_core::evolution::{Persona, share};
use ouroboros_core::qa::{PASS, Submission};
use ouroboros_core::seed::Seed;
use ouroboros_core::text;
use ouroboros_engine::{Engine, Result, StuckProblem};
use serde_json::{Value, json};

use crate::call::{Call, Reply, Step, refuse};

pub(super) fn qa(call: &Call<'_>) -> Result<Step> {
    let arguments = &call.arguments;
    let pass_threshold = arguments.get("pass_threshold").as_f64().unwrap_or(PASS);
    if !(0.0..=1.0).contains(&pass_threshold) {
        return refuse("`pass_threshold` must be from 0 to 1", "Correct it, and call again.");
    }
    let optional = |name| arguments.text(name).map(String::from);
    // The prompt may be handed to the chat.
    let seed = optional("seed_content").map(|text| {
        Seed::parse(text.as_bytes()).map_or(text.clone(), |seed| seed.without_secrets(&text))
    });
    call.errand(JobRequest::Review(Submission {
        artifact: arguments.given("artifact").into(),
        kind: optional("artifact_type").unwrap_or_else(|| "code".into()),
        bar: arguments.given("quality_bar").into(),
        reference: optional("reference"),
        session: optional("qa_session_id"),
        seed,
        pass_threshold,
    }))
}

pub(super) fn drift(call: &Call<'_>) -> Result<Step> {
    let arguments = &call.arguments;
    let seed = Seed::parse(arguments.given("seed_content").as_bytes())
        .map_err(|problem| problem.in_file("the Seed"))?;
    let fields: BTreeSet<_> =
        seed.ontology_schema.fields.iter().map(|field| field.name.to_lowercase()).collect();
    let concepts: BTreeSet<_> =
        arguments.texts("current_concepts").iter().map(|name| name.to_lowercase()).collect();
    let is_comparable = !fields.is_empty() && !concepts.is_empty();
    let apart =
        share(fields.symmetric_difference(&concepts).count(), fields.union(&concepts).count());
    let violations = arguments.list("constraint_violations").len();
    let alignment = Submission {
        artifact: arguments.given("current_output").into(),
        kind: "output".into(),
        bar: format!("All of it serves this goal, and nothing else: {}", seed.goal),
        reference: None,
        seed: None,
        pass_threshold: PASS,
        session: None,
    };
    let constraint = share(violations, seed.constraints.len().max(violations));
    call.errand(JobRequest::Drift {
        alignment,
        constraint,
        ontology: if is_comparable { apart } else { 0.0 },
    })
}

pub(super) fn reviewed(result: &Value) -> Reply {
    let (review, drift) = (&result["review"], &result["drift"]);
    let fields = if review.is_null() {
        json!({
            "goal_drift": drift["goal"], "constraint_drift": drift["constraint"], "ontology_drift": drift["ontology"],
            "combined_drift": drift["combined"], "is_acceptable": drift["acceptable"], "threshold": ACCEPTABLE, "suggestions": result["suggestions"],
        })
    } else {
        let action = [("pass", "done"), ("revise", "continue")]
            .into_iter()
            .find(|(verdict, _)| review["verdict"] == *verdict);
        let mut fields = review.clone();
        (fields["qa_session_id"], fields["iteration"]) =
            (result["qa_session_id"].clone(), result["iteration"].clone());
        (fields["loop_action"], fields["passed"]) = (
            action.map_or("escalate", |(_, action)| action).into(),
            (review["verdict"] == "pass").into(),
        );
        fields["iteration_entry"] = json!({"iteration": result["iteration"], "score": review["score"], "verdict": review["verdict"]});
        fields["dimensions"] = json!({});
        fields
    };
    Reply::new(fields.to_string(), fields)
}

pub(super) fn lateral(call: &Call<'_>) -> Result<Step> {
    fn named<T: serde::de::DeserializeOwned>(word: &str) -> Result<T> {
        serde_json::from_value(word.into())
            .or_else(|error| refuse(error.to_string(), "Correct it, and call again."))
    }
    let arguments = &call.arguments;
    let words: Vec<_> = arguments
        .texts("personas")
        .into_iter()
        .chain(arguments.text("persona").map(String::from))
        .collect();
    let personas = if words.iter().any(|word| word == "all") {
        Persona::ALL.into()
    } else {
        words.iter().map(|word| named(word)).collect::<Result<_>>()?
    };
    let pattern = arguments.text("stagnation_pattern").map(named).transpose()?;
    let impasse = StuckProblem {
        problem: arguments.given("problem_context").into(),
        personas,
        pattern,
        ..StuckProblem::default()
    };
    let outlooks = call.engine.outlooks(&impasse)?;
    let guidance: Vec<_> = outlooks
        .iter()
        .map(|outlook| format!("{}: {}", text::name(&outlook.persona), outlook.guidance))
        .collect();
    let fields =
        json!({"personas": outlooks.iter().map(|outlook| outlook.persona).collect::<Vec<_>>()});
    Ok(Reply::new("", fields)
        .say("guidance", guidance.join("\n\n"))
        .say("next", "Apply each to the problem, then recommend one step.")
        .into())
}

pub(super) fn query(call: &Call<'_>) -> Result<Step> {
    let arguments = &call.arguments;
    let id = match arguments.text("session_id") {
        Some(id) if id.starts_with("interview_") => super::interview::known(call, id)?,
        Some(id) if id.starts_with("qa-") => id.into(),
        Some(id) => call.job(id)?,
        None => call.run(None)?,
    };
    let (offset, limit) =
        (arguments.whole("offset").unwrap_or(0), arguments.whole("limit").unwrap_or(50));
    let mut page = events(&call.engine, &id, arguments.text("event_type"), offset, limit)?;
    let (text, listed) = (page.to_string(), page["events"].take());
    Ok(Reply::new(text, page).detail("events", listed).into())
}

/// Without their content, which may hold hidden checks.
pub(crate) fn events(
    engine: &Engine,
    id: &str,
    kind: Option<&str>,
    offset: usize,
    limit: usize,
) -> Result<Value> {
    let records = engine.events(id)?.records;
    let all = records
        .iter()
        .map(|record| json!({"type": record.event.name(), "step": record.step, "at": record.at}));
    let all: Vec<_> = all.filter(|event| kind.is_none_or(|kind| event["type"] == kind)).collect();
    let page: Vec<_> = all.iter().skip(offset).take(limit.min(200)).collect();
    let next = Some(offset + page.len()).filter(|next| *next < all.len());
    Ok(
        json!({"session_id": id, "total": all.len(), "count": page.len(), "next_offset": next, "events": page}),
    )
}

pub(super) fn brownfield(call: &Call<'_>) -> Result<Step> {
    let (engine, arguments) = (&call.engine, &call.arguments);
    let optional = |name| arguments.text(name).map(String::from);
    let mut all = match arguments.text("action").unwrap_or(if arguments.text("path").is_some() {
        "register"
    } else {
        "query"
    }) {
        "query" => engine.repositories(),
        "scan" => engine.scan(&call.path("scan_root")?),
        "register" => engine.register(
            &call.path("path")?,
            optional("name"),
            optional("desc"),
            arguments.flag("is_default") == Some(true),
        ),
        "set_default" => {
            let path = call.path("path")?;
            let others = engine
                .repositories()?
                .into_iter()
                .filter(|known| known.is_default && known.path != path)
                .map(|known| known.path);
            let chosen = others
                .chain(Some(path.clone()).filter(|_| arguments.flag("is_default") != Some(false)));
            engine.set_defaults(&chosen.map(|path| path.display().to_string()).collect::<Vec<_>>())
        }
        "set_defaults" => engine.set_defaults(
            &arguments
                .given("indices")
                .split([',', ' '])
                .filter(|n| !n.is_empty())
                .map(String::from)
                .collect::<Vec<_>>(),
        ),
        other => refuse(
            format!("`{other}` is not an action"),
            "Use query, scan, register, set_default or set_defaults.",
        ),
    }?
    .into_iter()
    .zip(1_usize..)
    .collect::<Vec<_>>();
    all.retain(|(known, _)| {
        call.server.admits(&known.path)
            && (known.is_default || arguments.flag("default_only") != Some(true))
            && format!("{} {}", known.name, known.desc).contains(arguments.given("text"))
    });
    let page = all
        .iter()
        .skip(arguments.whole("offset").unwrap_or(0))
        .take(arguments.whole("limit").unwrap_or(100));
    let lines = page.map(|(known, n)| {
        format!(
            "{n}. {} {}{}",
            known.name,
            known.path.display(),
            if known.is_default { " (default)" } else { "" }
        )
    });
    Ok(Reply::new(format!("{} registered", all.len()), json!({"count": all.len()}))
        .say("repositories", lines.collect::<Vec<_>>().join("\n"))
        .into())
}
