//! Units side by side: order, merges, conflicts, splitting and routing.

use std::sync::Barrier;

use serde_json::{Value, json};

use crate::agents::install;
use crate::run::counting;
use crate::server::Server;
use crate::support::{Scratch, content_judge, file_criterion};

fn column(rows: &Value, pointer: &str) -> String {
    let cells = rows
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row.pointer(pointer).unwrap_or(&Value::Null).to_string());
    cells.collect::<Vec<_>>().join(" ").replace('"', "")
}

#[test]
fn independent_units_overlap_and_a_dependant_starts_on_the_merged_work() {
    // Units 1 and 2 are answered only once both have asked.
    let both = Barrier::new(2);
    let server = Server::start(move |_, _| (200, json!(both.wait().is_leader())));
    let scratch = Scratch::new();
    scratch.seed(&json!([
        file_criterion("f1", &[]),
        file_criterion("f2", &[]),
        file_criterion("f3", &[1, 2])
    ]));
    scratch.worker(&(server.tell() + "[ $OUROBOROS_CRITERIA = 3 ] && cat f1 f2 >f3 || { tell here; echo $OUROBOROS_CRITERIA >f$OUROBOROS_CRITERIA; }"));
    scratch
        .run(&["run", "seed.yaml", "--checks-only", "--jobs", "2", "--max-time", "2m", "--apply"])
        .exits(0);
    assert_eq!(scratch.read("f3"), "1\n2\n");
}

#[test]
fn a_failed_unit_blocks_only_its_dependants() {
    let scratch = Scratch::new();
    let kept = json!({"description": "It stays", "verify_command": "test -e old", "preserves": true, "depends_on": [1]});
    scratch.write("old", "").seed(&json!([
        file_criterion("never", &[]),
        kept,
        file_criterion("f3", &[])
    ]));
    let ran = scratch
        .worker("touch f$OUROBOROS_CRITERIA")
        .run_checks_only()
        .exits(1)
        .says("because unit 1 failed");
    assert_eq!(
        (ran.evidence().as_str(), &ran.json()["changed_files"]),
        ("failed failed proved", &json!(["f1", "f3"]))
    );
}

fn appending() -> Scratch {
    let scratch = Scratch::new();
    let line = |n| json!({"description": format!("list has {n}"), "verify_command": format!("grep -qx {n} list"), "depends_on": []});
    scratch.write("list", "0\n").seed(&json!([line(1), line(2)]));
    scratch
}

#[test]
fn a_conflict_goes_back_to_the_worker_with_both_sides() {
    let scratch = appending();
    scratch.worker("if grep -q 'conflicts with yours in: list' <<<\"$PROMPT\"; then sorted=$(grep '^[0-9]' list | sort); echo \"$sorted\" >list; else echo $OUROBOROS_CRITERIA >>list; fi");
    let id = scratch.run(&["run", "seed.yaml", "--checks-only", "--apply", "--json"]).exits(0).id();
    assert_eq!(scratch.read("list"), "0\n1\n2\n");
    scratch.run(&["replay", &id]).exits(0);
}

#[test]
fn conflict_markers_never_reach_the_branch() {
    let scratch = appending();
    let ran = scratch
        .worker("echo $OUROBOROS_CRITERIA >>list")
        .run_checks_only()
        .exits(1)
        .says("conflicts with the rest");
    scratch.run(&["apply", &ran.id(), "--force"]).exits(0);
    assert_eq!(scratch.read("list").lines().count(), 2);
}

#[test]
fn the_merge_that_broke_earlier_work_is_found_and_its_unit_mends_it() {
    let scratch = Scratch::new();
    let chain: Vec<_> = (1..=5).map(|n| json!({"description": format!("f{n} exists"), "verify_command": format!("test -e f{n}")})).collect();
    scratch.seed(&json!(chain));
    scratch.worker("touch f$OUROBOROS_CRITERIA; [ $OUROBOROS_CRITERIA = 4 ] && rm -f f2; grep -q 'broke criterion 2' <<<\"$PROMPT\" && touch f2");
    let ran = scratch.run_checks_only().exits(0);
    assert_eq!(column(&ran.json()["attempts"], "/unit"), "1 2 3 4 5 4");
    scratch.run(&["replay", &ran.id()]).exits(0);
}

#[test]
fn a_unit_is_tried_whole_and_split_only_when_it_proves_too_big() {
    let scratch = Scratch::new();
    let numbers = [1, 2, 3, 4];
    scratch.seed(&json!(numbers.map(|n| file_criterion(&format!("f{n}"), &[]))));
    scratch.reply("check-author", &json!({"criteria": numbers.map(|n| json!({"number": n}))}));
    scratch
        .reply("planner", &json!({"units": [{"criteria": numbers}]}))
        .reply("judge", &content_judge(4));
    scratch.worker("[ ${#OUROBOROS_CRITERIA} -lt 4 ] && for n in ${OUROBOROS_CRITERIA/,/ }; do touch f$n; done");
    let ran = scratch.run(&["run", "seed.yaml", "--json"]).exits(0);
    assert_eq!(column(&ran.json()["attempts"], "/criteria"), "[1,2,3,4] [1,2,3,4] [1,2] [3,4]");
}

#[test]
fn a_workers_prompt_does_not_grow_with_other_criteria() {
    let first_prompt = |count: usize| {
        let scratch = Scratch::new();
        let criteria: Vec<_> = (1..=count).map(|n| file_criterion(&format!("f{n}"), &[])).collect();
        scratch.seed(&json!(criteria)).worker("touch f$OUROBOROS_CRITERIA; echo \"$PROMPT\"");
        let attempts = scratch.events(&scratch.run_checks_only().exits(0).id(), "attempted");
        attempts.iter().find(|attempt| attempt["unit"] == 1).unwrap()["reply"].clone()
    };
    assert_eq!(first_prompt(2), first_prompt(8));
}

#[test]
fn the_router_goes_up_and_down_and_the_host_gets_its_models() {
    let server = Server::start(|_, _| (200, json!({})));
    let scratch = counting("");
    let host = |work: &str| {
        install(
            &scratch,
            "claude",
            &format!("{}model=${{*: -1}}; tell ${{model#-}}; {work}", server.tell()),
            "success",
        );
    };
    host("[ $model = opus ] && echo 2 >n");
    scratch.configure("execution.ac_retry_attempts", "4");
    let line = ["run", "seed.yaml", "--checks-only", "--no-auto-evolve", "--verbose", "--json"];
    let ran = scratch.run(&line).exits(0).says("standard at 10x: 2 failures in a row");
    assert_eq!(server.told(), ["haiku", "haiku", "sonnet", "sonnet", "opus"]);
    assert_eq!(ran.json()["spend"]["by_tier"]["standard"]["input_tokens"], 400);
    scratch
        .run(&["status", "execution", &ran.id(), "--spend"])
        .says("frontier at 30x")
        .says("$0.0032");

    // The project remembers, and comes down after five successes in a row.
    host("echo 2 >n");
    for _ in 0..5 {
        scratch.run_checks_only().exits(0);
    }
    scratch.run(&["run", "seed.yaml", "--checks-only", "--model", "mine"]).exits(0);
    assert_eq!(server.told()[5..], ["opus", "opus", "opus", "opus", "sonnet", "mine"]);
}

#[test]
fn a_file_that_only_shows_a_conflict_marker_is_no_conflict() {
    let scratch = appending();
    scratch.write("NOTES", "A conflict begins with\n<<<<<<< merged\n");
    scratch.worker("{ grep '^[0-9]' list; echo $OUROBOROS_CRITERIA; } | sort -u >new; mv new list");
    scratch.run_checks_only().exits(0).says("conflicts");
}

#[test]
fn a_conflict_can_be_resolved_in_a_file_that_always_had_markers() {
    let scratch = appending();
    scratch.write("list", "<<<<<<< merged\n>>>>>>> yours\n0\n");
    scratch.worker("{ head -2 list; { grep '^[0-9]' list; echo $OUROBOROS_CRITERIA; } | sort -u; } >new; mv new list");
    scratch.run(&["run", "seed.yaml", "--checks-only", "--apply"]).exits(0).says("conflicts");
    assert_eq!(scratch.read("list"), "<<<<<<< merged\n>>>>>>> yours\n0\n1\n2\n");
}
