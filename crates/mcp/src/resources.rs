//! Seeds, sessions and events, a page at a time. None holds a hidden check.

use ouroboros_core::seed::Seed;
use ouroboros_core::{regex, text};
use ouroboros_engine::Result;
use serde_json::{Value, json};

use crate::call::{Call, refuse};
use crate::tools;

const PAGE: usize = 50;
const KINDS: [(&str, &str); 3] = [
    ("seeds", "Seeds, without their checks"),
    ("sessions", "Runs, newest first"),
    ("events", "A run's events, without their content"),
];

pub(crate) fn list() -> Value {
    let all = KINDS.into_iter().chain([("sessions/current", "The latest run")]);
    let resource = |(name, about)| json!({"uri": format!("ouroboros://{name}"), "name": name, "description": about, "mimeType": "application/json"});
    json!({"resources": all.map(resource).collect::<Value>()})
}

pub(crate) fn templates() -> Value {
    let template = |(name, about)| json!({"uriTemplate": format!("ouroboros://{name}/{{resource_id}}"), "name": name, "description": about, "mimeType": "application/json"});
    json!({"resourceTemplates": KINDS.map(template)})
}

/// A list has `next`, the address of its next page.
pub(crate) fn read(call: &Call<'_>, uri: &str) -> Result<Value> {
    let address =
        regex!(r"^(ouroboros://(seeds|sessions|events)(?:/([\w.-]+))?)(?:\?offset=(\d{1,9}))?$");
    let Some(found) = address.captures(uri) else {
        return refuse(format!("there is no resource {uri}"), "List the resources.");
    };
    let (engine, id) = (&call.engine, found.get(3).map(|id| id.as_str()));
    let offset = found.get(4).and_then(|offset| offset.as_str().parse().ok()).unwrap_or(0);
    let next = |total: usize| {
        (offset + PAGE < total).then(|| format!("{}?offset={}", &found[1], offset + PAGE))
    };
    let session = |id: &String| tools::session(engine, &engine.listed_report(id)?);
    Ok(match (&found[2], id) {
        ("seeds", None) => {
            let seeds: Vec<_> =
                engine.seeds()?.into_iter().filter_map(|(_, seed)| seed.ok()).collect();
            let line = |seed: &Seed| {
                json!({
                    "id": seed.id(), "goal": text::headline(&seed.without_secrets(&seed.goal), 200), "task_type": seed.task_type,
                    "ambiguity_score": seed.metadata.ambiguity_score, "created_at": seed.metadata.kept.get("created_at"),
                })
            };
            json!({"count": seeds.len(), "seeds": seeds.iter().skip(offset).take(PAGE).map(line).collect::<Value>(), "next": next(seeds.len())})
        }
        ("seeds", Some(id)) => {
            let stored =
                fs_err::read(engine.seed_path(id)).ok().and_then(|bytes| Seed::parse(&bytes).ok());
            let runs = engine
                .run_ids()?
                .into_iter()
                .filter_map(|run| engine.start(&call.job(&run).ok()?).ok());
            let Some(seed) =
                stored.or_else(|| runs.map(|start| start.seed).find(|seed| seed.id() == id))
            else {
                return refuse(format!("there is no Seed {id}"), "Read ouroboros://seeds.");
            };
            json!(seed.public())
        }
        ("sessions", None) => {
            let ids: Vec<_> = engine
                .run_ids()?
                .into_iter()
                .filter(|id| call.server.roots.is_empty() || call.job(id).is_ok())
                .collect();
            let page =
                ids.iter().skip(offset).take(PAGE).map(session).collect::<Result<Value>>()?;
            json!({"count": ids.len(), "sessions": page, "next": next(ids.len())})
        }
        ("sessions", Some("current")) => {
            json!({"session": call.run(None).ok().as_ref().map(session).transpose()?})
        }
        ("sessions", id) => session(&call.run(id)?)?,
        (_, None) if call.run(None).is_err() => json!({"count": 0, "events": []}),
        (_, id) => {
            let mut page = tools::events(
                engine,
                &id.map_or_else(|| call.run(None), |id| call.job(id))?,
                None,
                offset,
                PAGE,
            )?;
            page["next"] = json!(next(
                page["total"].as_u64().and_then(|total| total.try_into().ok()).unwrap_or(0)
            ));
            page
        }
    })
}
