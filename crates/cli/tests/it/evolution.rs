use serde_json::{Value, json};

use crate::server::Server;
use crate::support::{PROGRAM, Ran, Scratch, content_judge, eventually, file_criterion, say};

/// Makes the file of its criterion, but only once the generation has reached that number.
const ONE_MORE: &str =
    "[ $OUROBOROS_CRITERIA -le $OUROBOROS_GENERATION ] && touch f$OUROBOROS_CRITERIA";
const NOISE: &str = "echo $RANDOM$RANDOM > noise";

fn files(count: usize, worker: &str) -> Scratch {
    let scratch = Scratch::new();
    let criteria: Value = (1..=count).map(|n| file_criterion(&format!("f{n}"), &[])).collect();
    scratch.seed(&criteria).worker(worker).configure("orchestrator.max_parallel_workers", "1");
    scratch
}

/// With every model role, each of which is content with anything.
fn with_models(worker: &str, before_each: &str) -> Scratch {
    let scratch = files(1, &format!("{before_each}\n{worker}"));
    for (role, reply) in [
        ("check-author", json!({"criteria": [{"number": 1}]})),
        ("judge", content_judge(1)),
        ("voter", json!({"reason": "Fine.", "approve": true})),
        ("wonder", json!({"questions": []})),
        ("reflect", json!({})),
    ] {
        scratch.role(role, &format!("{before_each}\n{}", say(&reply)));
    }
    scratch.configure("execution.ac_retry_attempts", "0");
    scratch
}

#[track_caller]
fn stops(ran: Ran, status: i32, reason: &str, generations: usize) -> Value {
    let report = ran.exits(status).json();
    assert_eq!(
        (&report["stop_reason"], &report["generations"]),
        (&json!(reason), &json!(generations)),
        "{report}"
    );
    report
}

fn by_generation(scratch: &Scratch, id: &str, field: &str) -> Value {
    let lineage = scratch.run(&["lineage", "show", id, "--json"]).exits(0).json();
    lineage["generations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|generation| generation[field].clone())
        .collect()
}

#[test]
fn a_rejected_run_is_repaired_and_only_what_failed_is_worked_again() {
    let scratch = files(3, ONE_MORE);
    let report =
        stops(scratch.run(&["run", "seed.yaml", "--checks-only", "--json"]), 0, "approved", 3);
    let id = report["session_id"].as_str().unwrap();
    assert_eq!(by_generation(&scratch, id, "worked"), json!([[1, 2, 3], [2, 3], [3]]));
    assert_eq!(report["criteria"][0]["evidence"], "proved");
    assert_eq!(report["spend"]["by_role"].as_object().unwrap().len(), 1);
    assert_eq!(
        scratch.run(&["status", "executions", "--json"]).json().as_array().unwrap().len(),
        1
    );
    scratch.run(&["replay", id]).exits(0).says("approved again");
    scratch.run(&["evaluate", id]).exits(0);
    scratch.run(&["receipt", id, "-o", "../receipt.json"]).exits(0);
    scratch.run(&["verify", "--receipt", "../receipt.json"]).exits(0);
    scratch.run(&["apply", id]).exits(0).says("3 files");
    scratch.run(&["cleanup", "--older-than", "0"]).exits(0).says("history");
    scratch.run(&["lineage", "show", id]).exits(2);
}

#[test]
fn noise_ends_rejected_after_every_persona_has_had_one_turn() {
    let scratch = files(1, NOISE);
    let report = stops(
        scratch.run(&["run", "seed.yaml", "--checks-only", "--json"]),
        1,
        "generation_limit",
        3,
    );
    let id = report["session_id"].as_str().unwrap();
    stops(scratch.run(&["ralph", id, "--json"]), 1, "stagnated", 4);
    let nudges = by_generation(&scratch, id, "personas");
    let nudges = nudges.as_array().unwrap().iter().flat_map(|nudges| nudges.as_array().unwrap());
    assert_eq!(
        nudges.map(|nudge| &nudge["persona"]).collect::<Vec<_>>(),
        ["researcher", "architect", "contrarian", "hacker", "simplifier"]
    );
}

#[test]
fn a_persona_reaches_the_worker_and_can_be_replaced() {
    let mut scratch = files(1, "grep -q 'Try the {{ side }} door' <<<\"$PROMPT\" && touch f1");
    scratch.write("../agents/hacker.md", "Try the {{ side }} door");
    scratch.set_env("OUROBOROS_AGENTS_DIR", "../agents");
    let report = scratch.run_checks_only().exits(0).json();
    assert_eq!(report["attempts"][2]["aid"], json!({"pattern": "spinning", "persona": "hacker"}));
    scratch.run(&["agents", "list"]).exits(0).says("replaced by");
    scratch.run(&["agents", "show", "nobody"]).exits(2).says("agents list");
    scratch
        .run(&["unstuck", "It hangs", "--pattern", "spinning"])
        .exits(0)
        .says("side")
        .never_says("contrarian");
    scratch.reply("unstuck", &json!({"diagnosis": "A lock", "steps": ["Look"]}));
    let all = scratch.run(&["unstuck", "It hangs", "--ask", "--json"]).exits(0).json();
    assert_eq!(
        (all.as_array().unwrap().len(), &all[4]["advice"]["diagnosis"]),
        (5, &json!("A lock"))
    );
}

#[test]
fn the_best_work_is_kept_and_a_rewind_destroys_nothing() {
    let scratch =
        files(2, "case $OUROBOROS_GENERATION in 1) touch f1;; 4) touch f2;; *) rm -f f1;; esac");
    scratch.commit().configure("execution.ac_retry_attempts", "0");
    let report = stops(
        scratch.run(&["run", "seed.yaml", "--checks-only", "--json"]),
        1,
        "generation_limit",
        3,
    );
    let id = report["session_id"].as_str().unwrap();
    assert_eq!(report["kept_generation"], 1);
    scratch.sh(&format!("git cat-file -e ooo/{id}:f1")).exits(0);

    scratch.run(&["lineage", "rewind", id, "9"]).exits(2).says("Known: 1, 2, 3");
    scratch.run(&["evolve", "nope"]).exits(2).says(id);
    scratch.run(&["lineage", "rewind", id, "1"]).exits(0).says("(rewound)");
    stops(scratch.run(&["evolve", id, "--json"]), 0, "approved", 4);
    assert_eq!(by_generation(&scratch, id, "parent"), json!([null, 1, 2, 1]));
}

#[test]
fn each_other_stop_has_its_name() {
    let ralph = |scratch: &Scratch, more: &[&str]| {
        scratch.run(&[&["ralph", "seed.yaml", "--json"], more].concat())
    };
    let swinging = files(2, "rm -f f?; touch f$((OUROBOROS_GENERATION % 2 + 1))");
    stops(
        ralph(swinging.configure("execution.ac_retry_attempts", "0"), &["--checks-only"]),
        1,
        "oscillation",
        4,
    );

    let unchecked = files(1, NOISE);
    stops(ralph(unchecked.seed(&json!(["It is nice"])), &["--checks-only"]), 3, "unverified", 1);
    stops(
        ralph(&files(1, "sleep 9"), &["--checks-only", "--max-time", "1"]),
        4,
        "limit_reached",
        1,
    );

    let scratch = with_models(NOISE, "");
    stops(ralph(&scratch, &["--no-execute"]), 3, "ontology_stable", 2);
    scratch.reply("wonder", &json!({"questions": ["What is f1 for?"]}));
    let report = stops(ralph(&scratch, &[]), 1, "repetitive_feedback", 4);
    assert!(
        report["way_on"]
            .as_str()
            .unwrap()
            .starts_with("The ontology is stable, but the work still fails")
    );

    let retyped =
        r#"echo '{"ontology": [{"action": "modify", "name": "a", "type": "'$RANDOM$RANDOM'"}]}'"#;
    scratch.reply("wonder", &json!({"questions": []})).role("reflect", retyped);
    scratch.write(
        "seed.yaml",
        "goal: g\nacceptance_criteria: [a]\nontology_schema: {fields: [{name: a}]}",
    );
    stops(ralph(&scratch, &["--no-execute", "--loop"]), 3, "exhausted", 30);
}

#[test]
fn a_child_seed_keeps_every_check_and_calls_for_a_consensus() {
    let scratch = with_models("grep -q 'It is empty' <<<\"$PROMPT\" && touch f1; touch other", "");
    let field =
        json!({"action": "add", "name": "size", "type": "number", "description": "In bytes"});
    scratch.reply(
        "reflect",
        &json!({"ontology": [field], "sharpen": [{"criterion": 1, "sentence": "It is empty."}]}),
    );
    let report = stops(
        scratch.run(&["ralph", "seed.yaml", "--lineage", "my line", "--json"]),
        0,
        "approved",
        2,
    );
    assert_eq!(report["consensus"]["trigger"], "seed_modification");
    scratch.run(&["contract", report["session_id"].as_str().unwrap()]).says("test -e f1");
    scratch
        .run(&["lineage", "diff", "my line"])
        .exits(0)
        .says("+ It is empty.")
        .says("+ size (number)");
    assert_eq!(by_generation(&scratch, "my line", "similarity"), json!([null, 0.0]));
}

#[test]
fn reflect_cannot_lower_the_bar() {
    let scratch = with_models(NOISE, "");
    scratch.reply("reflect", &json!({"remove_criteria": [1]}));
    let refused =
        scratch.run(&["ralph", "seed.yaml", "--json"]).says("in 3 tries").says("unknown field");
    let id = stops(refused, 1, "failed", 1)["session_id"].as_str().unwrap().to_owned();
    // A plain run does without.
    stops(scratch.run(&["run", "seed.yaml", "--json"]), 1, "generation_limit", 3);

    scratch.reply("reflect", &json!({"loosen": [{"what": "criterion 1", "why": "It is hard"}]}));
    stops(
        scratch.run(&["resume", &id, "--json"]).says("It is hard").says("seed amend"),
        4,
        "loosening_proposed",
        1,
    );
    scratch.reply("reflect", &json!({}));
    stops(scratch.run(&["resume", &id, "--json"]), 1, "stagnated", 4);
    scratch.run(&["lineage", "diff", &id]).says("do not differ");
}

#[test]
fn ralph_killed_in_any_phase_repeats_only_the_call_that_was_cut_off() {
    let calls =
        ["check-author", "worker", "wonder", "reflect", "check-author", "worker", "judge", "voter"];
    for fatal in 2..calls.len() {
        let server = Server::start(move |_, earlier| {
            if earlier == fatal {
                std::thread::sleep(std::time::Duration::from_mins(1));
            }
            (200, Value::Null)
        });
        let worker = "[ $OUROBOROS_GENERATION = 2 ] && touch f1";
        let scratch = with_models(worker, &format!("{}tell $OUROBOROS_ROLE", server.tell()));
        let sharpen = say(&json!({"sharpen": [{"criterion": 1, "sentence": "It is empty."}]}));
        scratch
            .role("reflect", &format!("{}tell reflect\n{sharpen}", server.tell()))
            .configure("consensus.models", "[command]");
        let mut ralph = scratch
            .command(PROGRAM)
            .args(["ralph", "seed.yaml", "--lineage", "l"])
            .spawn()
            .unwrap();
        eventually(|| server.told().len() > fatal);
        scratch.run(&["evolve", "l"]).exits(2).says("another process");
        ralph.kill().unwrap();
        ralph.wait().unwrap();

        stops(scratch.run(&["ralph", "l", "--json"]), 0, "approved", 2);
        assert_eq!(server.told(), [&calls[..=fatal], &calls[fatal..]].concat());
    }
}

#[test]
fn an_amended_seed_reuses_its_parents_work_whether_or_not_that_was_applied() {
    for applies in [false, true] {
        let scratch = with_models("touch f$OUROBOROS_CRITERIA", "");
        let parent = scratch.run(&["run", "seed.yaml", "--json"]).exits(0).id();
        if applies {
            scratch.run(&["apply", &parent]).exits(0);
        }
        let child = scratch
            .run(&[
                "seed",
                "amend",
                "seed.yaml",
                "--reason",
                "more",
                "--add-criterion",
                "f2 exists",
                "--json",
            ])
            .json();
        let checks = json!({"criteria": [{"number": 2, "cases": [{"command": "test -e f2"}]}]});
        scratch.reply("check-author", &checks).reply("judge", &content_judge(2));
        let ran = scratch.run(&["run", child["seed_id"].as_str().unwrap(), "--json"]).exits(0);
        assert_eq!(ran.evidence(), if applies { "held proved" } else { "proved proved" });
        let report = ran.json();
        assert_eq!(
            report["attempts"]
                .as_array()
                .unwrap()
                .iter()
                .map(|a| &a["criteria"])
                .collect::<Vec<_>>(),
            [&json!([2])]
        );
        assert_eq!(report["consensus"]["trigger"], "seed_modification");
    }
}
