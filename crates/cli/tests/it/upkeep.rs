//! The journal over time: replaying, exporting, and opening what was stored.

use serde_json::{Value, json};

use crate::contract::doubled;
use crate::run::counting;
use crate::server::Server;
use crate::support::Scratch;

#[test]
fn a_replay_needs_no_agent_and_names_what_no_longer_follows() {
    let scratch = doubled();
    let id = scratch.run(&["run", "seed.yaml", "--json"]).exits(0).id();
    scratch.run(&["evaluate", &id, "--consensus"]).exits(0);
    let events = || scratch.run(&["job", "events", &id, "--json"]).stdout;
    let before = events();
    scratch.sh("rm ~/.ouroboros/config.yaml").exits(0);
    assert_eq!(scratch.run(&["replay", &id, "--json"]).exits(0).json()["verdict"], "approved");
    assert_eq!(events(), before);

    let journal = rusqlite::Connection::open(scratch.state("journal.db")).unwrap();
    let lower_score = "UPDATE events SET event = json_set(event, '$.data.reply.score', 0.5) WHERE step LIKE 'evaluation/2/judge/%'";
    journal.execute_batch(&format!("DROP TRIGGER events_are_not_updated; {lower_score}")).unwrap();
    scratch.run(&["replay", &id]).exits(1).says("verdict was \"approved\" and is now \"rejected\"");
    journal.execute("UPDATE events SET step = 'gone' WHERE step = 'unit/1/attempt/1'", []).unwrap();
    scratch.run(&["replay", &id]).exits(1).says("`unit/1/attempt/1` is needed");
}

#[test]
fn a_trace_is_sent_only_when_asked_for_and_holds_no_check() {
    let (scratch, collector) = (doubled(), Server::start(|_, _| (200, json!({}))));
    let id = scratch
        .configure("otel.endpoint", &collector.url)
        .run(&["run", "seed.yaml", "--json"])
        .exits(0)
        .id();
    let request = collector.requests().remove(0);
    assert!(request.head.starts_with("POST /v1/traces ") && !request.body.contains("double.sh"));
    let trace: Value = serde_json::from_str(&request.body).unwrap();
    assert_eq!(trace, scratch.run(&["status", "execution", &id, "--otlp"]).json());
    let spans = trace["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap();
    let attempt = spans.iter().find(|span| span["name"] == "attempted").unwrap();
    assert_eq!(attempt["parentSpanId"], spans[0]["spanId"]);
    assert!(attempt["startTimeUnixNano"].as_str() < attempt["endTimeUnixNano"].as_str());
}

#[test]
fn a_journal_and_a_receipt_of_format_1_open_whole() {
    let scratch = Scratch::new();
    scratch.write(scratch.state("journal.db"), "");
    let journal = rusqlite::Connection::open(scratch.state("journal.db")).unwrap();
    journal.execute_batch(include_str!("../../testdata/journal-1.sql")).unwrap();
    let stored: i64 = journal
        .query_row("SELECT count(*) FROM events WHERE session LIKE 'orch_%'", [], |row| row.get(0))
        .unwrap();

    let run = scratch.run(&["status", "executions", "--json"]).exits(0).json()[0].take();
    assert_eq!(
        [&run["state"], &run["verdict"], &run["consensus"]["trigger"]],
        ["completed", "approved", "manual_request"]
    );
    let events =
        scratch.run(&["job", "events", run["session_id"].as_str().unwrap(), "--json"]).json();
    assert_eq!(Ok(events.as_array().unwrap().len()), stored.try_into());
    assert_eq!(scratch.run(&["init", "list", "--json"]).json()[0]["answers"], 2);

    // It is read to the point of looking for its commits.
    scratch.write("r.json", include_str!("../../testdata/receipt-1.json")).commit();
    scratch.run(&["verify", "--receipt", "r.json"]).exits(2).says("does not have commit");
}

#[test]
fn a_journal_of_format_2_opens_whole() {
    let scratch = Scratch::new();
    scratch.write(scratch.state("journal.db"), "");
    let journal = rusqlite::Connection::open(scratch.state("journal.db")).unwrap();
    journal.execute_batch(include_str!("../../testdata/journal-2.sql")).unwrap();

    let run = scratch.run(&["status", "executions", "--json"]).exits(0).json()[0].take();
    assert_eq!((&run["generations"], &run["kept_generation"]), (&2.into(), &1.into()));
    scratch.run(&["lineage", "show", run["session_id"].as_str().unwrap()]).says("(rewound)");
    assert_eq!(scratch.run(&["auto", "--status", "--json"]).json()[0]["grade"], "A");
    scratch.run(&["brownfield", "list"]).says("/home/user/project");
}

#[test]
fn an_event_that_cannot_be_read_costs_only_its_own_run() {
    for damaged in ["start", "unit/1/merge/1"] {
        let scratch = counting("echo 2 >n");
        let [bad, good] = [(); 2].map(|()| scratch.run_checks_only().exits(0).id());
        let journal = rusqlite::Connection::open(scratch.state("journal.db")).unwrap();
        journal.execute_batch("DROP TRIGGER events_are_not_updated").unwrap();
        let damage =
            "UPDATE events SET event = json_set(event, '$.data', 7) WHERE session = ? AND step = ?";
        assert_eq!(journal.execute(damage, [&bad, damaged]), Ok(1));

        let runs = scratch.run(&["status", "executions", "--json"]).exits(0).json();
        assert_eq!([&runs[0]["verdict"], &runs[1]["state"]], ["approved", "unreadable"]);
        scratch.run(&["status", "execution", &bad]).exits(1).says(&format!("{bad} has an event"));
        for listing in [&["resume"][..], &["status", "project"], &["lineage", "list"]] {
            scratch.run(listing).exits(0);
        }
        scratch.run(&["apply", &good]).exits(0);
        scratch.run(&["cleanup"]).exits(0).says("kept: its journal cannot be read");
        scratch.run(&["cleanup", "--force", "--older-than", "0"]).exits(0);
        assert_eq!(scratch.run(&["status", "executions", "--json"]).json(), json!([]));
    }
}
