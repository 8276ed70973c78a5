//! Seeds, sessions and events, a page at a time. None holds a hidden check.

use ouroboros_core::id::SessionId;
use ouroboros_core::log::OrLog;
use ouroboros_core::seed::Seed;
use ouroboros_core::{regex, text};
use ouroboros_engine::{Result, SeedSource};
use serde_json::{Value, json};

use crate::call::{ToolCall, refuse};
use crate::results::{self, EventPage};

pub(crate) const MIME_TYPE: &str = "application/json";
const PAGE_SIZE: usize = 50;

/// The name and the description of each list. Each also takes `/ID`.
const COLLECTIONS: [(&str, &str); 3] = [
    ("seeds", "Seeds, without their checks"),
    ("sessions", "Runs, newest first"),
    ("events", "A run's events, without their content"),
];

pub(crate) fn list() -> Value {
    let resource = |(name, description)| {
        json!({
            "uri": format!("ouroboros://{name}"),
            "name": name,
            "description": description,
            "mimeType": MIME_TYPE,
        })
    };
    let all = COLLECTIONS.into_iter().chain([("sessions/current", "The latest run")]);
    json!({"resources": all.map(resource).collect::<Value>()})
}

pub(crate) fn templates() -> Value {
    let template = |(name, description)| {
        json!({
            "uriTemplate": format!("ouroboros://{name}/{{resource_id}}"),
            "name": name,
            "description": description,
            "mimeType": MIME_TYPE,
        })
    };
    json!({"resourceTemplates": COLLECTIONS.map(template)})
}

pub(crate) fn read(call: &ToolCall, uri: &str) -> Result<Value> {
    let unknown = || refuse(format!("there is no resource {uri}"), "List the resources.");
    let pattern = regex!(r"^(ouroboros://(\w+)(?:/([\w.-]+))?)(?:\?offset=(\d{1,9}))?$");
    let Some(found) = pattern.captures(uri) else { return unknown() };
    let id = found.get(3).map(|id| id.as_str());
    let offset = found.get(4).and_then(|offset| offset.as_str().parse().ok()).unwrap_or(0);
    let page = PageAddress { uri: &found[1], offset };

    match (&found[2], id) {
        ("seeds", None) => seeds(call, &page),
        ("seeds", Some(id)) => seed(call, id),
        ("sessions", None) => sessions(call, &page),
        ("sessions", Some("current")) => {
            let latest = call.reachable_runs()?.next();
            Ok(json!({"session": latest.map(|id| session(call, &id)).transpose()?}))
        }
        ("sessions", Some(id)) => session(call, &call.engine.reader().find_run(id, &call.sender)?),
        ("events", None) => match call.reachable_runs()?.next() {
            Some(latest) => events(call, &latest, &page),
            None => Ok(json!({"count": 0, "events": []})),
        },
        ("events", Some(id)) => events(call, &call.find_job(id)?, &page),
        _ => unknown(),
    }
}

/// Which page of a list is asked for.
struct PageAddress<'a> {
    /// The list's address, without an offset.
    uri: &'a str,
    offset: usize,
}

impl PageAddress<'_> {
    fn items<'a, T>(&self, all: &'a [T]) -> impl Iterator<Item = &'a T> + use<'a, T> {
        all.iter().skip(self.offset).take(PAGE_SIZE)
    }

    /// The address of the next page, if a list of `total` items has one.
    fn next(&self, total: usize) -> Option<String> {
        let offset = self.offset + PAGE_SIZE;
        (offset < total).then(|| format!("{}?offset={offset}", self.uri))
    }
}

fn seeds(call: &ToolCall, page: &PageAddress<'_>) -> Result<Value> {
    let stored = call.engine.seeds().list()?.into_iter();
    let seeds: Vec<_> =
        stored.filter_map(|(_, seed)| seed.or_log("a stored Seed does not load")).collect();
    let summary = |seed: &Seed| {
        json!({
            "id": seed.id(),
            "goal": text::headline(&seed.without_secrets(&seed.goal), 200),
            "task_type": seed.task_type,
            "ambiguity_score": seed.metadata.ambiguity_score,
            "created_at": seed.metadata.kept.get("created_at"),
        })
    };
    let listed: Value = page.items(&seeds).map(summary).collect();
    Ok(json!({"count": seeds.len(), "seeds": listed, "next": page.next(seeds.len())}))
}

/// A Seed that was run from a file of the user's is not in the state folder, but its run has it.
fn seed(call: &ToolCall, id: &str) -> Result<Value> {
    let engine = &call.engine;
    let stored = engine.seeds().path_of(id);
    if stored.is_file() {
        let loaded = engine.seeds().load(&SeedSource::File(stored), &call.sender);
        if let Some(loaded) = loaded.or_log("a stored Seed does not load") {
            return Ok(json!(loaded.seed.public()));
        }
    }

    for run in call.reachable_runs()? {
        if let Some(start) = engine.reader().start_of(&run).or_log("a run's start cannot be read")
            && start.seed.id() == id
        {
            return Ok(json!(start.seed.public()));
        }
    }
    refuse(format!("there is no Seed {id}"), "Read ouroboros://seeds.")
}

fn sessions(call: &ToolCall, page: &PageAddress<'_>) -> Result<Value> {
    let ids: Vec<_> = call.reachable_runs()?.collect();
    let listed = page.items(&ids).map(|id| session(call, id)).collect::<Result<Value>>()?;
    Ok(json!({"count": ids.len(), "sessions": listed, "next": page.next(ids.len())}))
}

fn session(call: &ToolCall, id: &SessionId) -> Result<Value> {
    results::session_fields(&call.engine, &call.engine.reader().listed_report(id)?)
}

fn events(call: &ToolCall, id: &SessionId, page: &PageAddress<'_>) -> Result<Value> {
    let events = EventPage::read(&call.engine, id, None, page.offset, PAGE_SIZE)?;
    let mut value = json!(events);
    value["next"] = json!(page.next(events.total));
    Ok(value)
}
