use serde_json::{Value, json};

use crate::support::{Scratch, say};

fn inquiry(clarity: f64, question: &str) -> Value {
    json!({"goal": clarity, "constraints": clarity, "success": clarity, "context": 0, "open_points": ["storage"], "question": question})
}

/// Its request is clear once an answer has said "SQLite".
fn interviewer() -> Scratch {
    let scratch = Scratch::new();
    let (clear, vague) = (say(&inquiry(0.9, "Why?")), say(&inquiry(0.5, "Where is it stored?")));
    scratch.worker("").role(
        "interviewer",
        &format!("if grep -q SQLite <<<\"$PROMPT\"; then {clear} else {vague} fi"),
    );
    let ontology = json!({"name": "Item", "description": "A thing", "fields": []});
    scratch.reply("seed-writer", &json!({"goal": "Keep: a list", "acceptance_criteria": ["007", "no"], "ontology": ontology}));
    scratch
}

fn interview_id(scratch: &Scratch) -> String {
    scratch.run(&["init", "list", "--json"]).json()[0]["interview_id"].as_str().unwrap().into()
}

#[test]
fn piped_answers_end_in_a_seed_that_loads() {
    let scratch = interviewer();
    let answers = r"printf '\xef\xbb\xbfnot sure\r\n\r\nin \\\nSQLite\r\n'";
    let ran =
        scratch.sh(&format!("{answers} | $OUROBOROS init start 'a to-do app' --json")).exits(0);
    let written =
        ran.says("Ambiguity 0.50").says("Still open: storage").says("Ambiguity 0.10").json();

    let seed = scratch
        .run(&["seed", "check", written["seed_path"].as_str().unwrap(), "--json"])
        .exits(0)
        .json()["seed"]
        .take();
    assert_eq!(seed, written["seed"]);
    assert_eq!(seed["acceptance_criteria"][0]["description"], "007");
    assert_eq!(
        [0, 1].map(|n| seed["requester_answers"][n]["answer"].clone()),
        ["not sure", "in \nSQLite"]
    );
    assert_eq!(seed["metadata"]["gate_forced"], false);
    assert_eq!(scratch.run(&["seed", &interview_id(&scratch), "--json"]).exits(0).json(), written);
}

#[test]
fn a_vague_request_gets_a_seed_only_by_force() {
    let scratch = interviewer();
    scratch.sh("echo /done | $OUROBOROS interview 'a to-do app'").exits(4).says("0.50, above 0.2");
    assert!(!scratch.state("seeds").exists());
    let id = interview_id(&scratch);
    scratch.run(&["seed", &id]).exits(4);
    let forced = scratch.run(&["seed", &id, "--force", "--json"]).exits(0).json();
    assert_eq!(forced["seed"]["metadata"]["gate_forced"], true);
    scratch.run(&["seed", "check", forced["seed_path"].as_str().unwrap()]).exits(0).says("Grade C");
}

#[test]
fn existing_code_is_shown_and_its_context_is_scored() {
    let scratch = interviewer();
    scratch.write("store.py", "# SQLite\n").write(".env", "TOKEN=SQLite");
    // 1 - (0.85 × 0.9 + 0.15 × 0)
    scratch
        .run(&["interview", "a to-do app", "-v"])
        .exits(4)
        .says("Ambiguity 0.23")
        .says("context 0.00");
}

#[test]
fn an_answer_survives_the_failure_of_the_next_call() {
    let scratch = interviewer();
    let working = scratch.read(scratch.root.join("roles/interviewer"));
    scratch.role(
        "interviewer",
        &format!(
            "grep -q SQLite <<<\"$PROMPT\" && {{ echo out of memory >&2; exit 9; }}\n{working}"
        ),
    );
    scratch
        .sh("echo SQLite | $OUROBOROS interview app")
        .exits(1)
        .says("status 9: out of memory")
        .says("--resume");
    scratch.role("interviewer", &working);
    let written =
        scratch.run(&["interview", "--resume", &interview_id(&scratch), "--json"]).exits(0).json();
    assert_eq!(written["seed"]["requester_answers"][0]["answer"], "SQLite");
}

#[test]
fn a_malformed_reply_is_asked_for_again_and_never_scored() {
    let scratch = interviewer();
    scratch.reply("interviewer", &inquiry(85.0, "Q?"));
    scratch
        .run(&["interview", "app"])
        .exits(1)
        .says("in 3 tries: `goal` must be from 0 to 1")
        .never_says("Ambiguity");

    let second = say(&inquiry(0.5, "Q?"));
    scratch.role(
        "interviewer",
        &format!(
            "if grep -q 'could not be used' <<<\"$PROMPT\"; then {second} else echo Sure!; fi"
        ),
    );
    scratch.run(&["interview", "app"]).exits(4).says("Ambiguity 0.50");
}

#[test]
fn input_that_cannot_be_used_is_refused_before_any_call() {
    let scratch = interviewer();
    scratch.run(&["interview", " "]).exits(2).says("the request is empty");
    scratch.run(&["interview", &"x".repeat(50_001)]).exits(2).says("the limit is 50000");
    scratch.run(&["interview", "--resume", "nope"]).exits(2).says("init list");
    assert_eq!(scratch.run(&["init", "list", "--json"]).json(), json!([]));
}
