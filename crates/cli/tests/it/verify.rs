//! Other people's branches, and receipts.

use serde_json::json;

use crate::contract::doubled;
use crate::support::Scratch;

const SUITE: &str =
    "echo 1..9; for t in tests/*; do sh $t && echo ok 1 - $t || echo not ok 1 - $t; done";

/// `main` has one passing test, and `change` is made on the branch `topic`.
fn branch(change: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("suite", SUITE).write(".ouroboros/mechanical.toml", "test = 'sh suite'");
    scratch
        .write("app", "a\n")
        .write("tests/a", "grep -q a app\n")
        .commit()
        .sh(&format!("git switch -qc topic; {change}"))
        .exits(0);
    scratch.commit().sh("git switch -q main; echo later >other").exits(0);
    scratch.commit();
    scratch
}

#[test]
fn a_branch_is_judged_with_no_agent_and_no_key() {
    for (change, status, words) in [
        ("echo b >>app; echo 'grep -q b app' >tests/b", 0, "tests/b: fails on the old code"),
        ("echo b >>app; echo true >tests/b", 0, "tests/b: passes on the old code too"),
        ("echo b >app", 1, "newly failing: tests/a"),
        ("echo b >app; echo true >tests/a", 3, "Undeclared change to tests/a"),
        ("git mv tests/a tests/b", 0, "Tests removed or skipped"),
    ] {
        branch(change)
            .run(&["verify", "--base", "main", "--head", "topic"])
            .exits(status)
            .says(words);
    }
}

#[test]
fn the_way_on_is_neither_to_apply_nor_to_evolve() {
    for (change, status, words) in
        [("echo b >>app", 0, "Merge it."), ("echo b >app", 1, "run `verify` again")]
    {
        let scratch = branch(change);
        let arguments = ["verify", "--base", "main", "--head", "topic", "--json"];
        let ran = scratch.run(&arguments).exits(status);
        assert!(ran.json()["way_on"].as_str().unwrap().contains(words));
        scratch.run(&["status", "execution", &ran.id()]).says(words);
    }
}

#[test]
fn the_result_is_written_for_ci() {
    let scratch = branch("echo b >app");
    scratch.seed(&json!([{"description": "<b> & \"c\" | d", "verify_command": "grep -q b app"}]));
    let arguments = [
        "verify",
        "--base",
        "main",
        "--head",
        "topic",
        "--seed",
        "seed.yaml",
        "--junit",
        "out/r.xml",
        "--markdown",
        "r.md",
        "--json",
    ];
    let ran = scratch.run(&arguments).exits(1);
    assert_eq!(
        (ran.evidence().as_str(), &ran.json()["changed_files"]),
        ("proved", &json!(["app"]))
    );
    scratch.run(&["replay", &ran.id()]).exits(0);
    let xml = scratch.read("out/r.xml");
    let junit = roxmltree::Document::parse(&xml).unwrap();
    let cases: Vec<_> = junit.descendants().filter(|node| node.has_tag_name("testcase")).collect();
    assert_eq!(cases[0].attribute("name"), Some("criterion 1: <b> & \"c\" | d"));
    let failed =
        cases.iter().filter(|case| case.children().any(|child| child.has_tag_name("failure")));
    assert_eq!(
        failed.filter_map(|case| case.attribute("name")).collect::<Vec<_>>(),
        ["test", "verdict"]
    );
    assert!(scratch.read("r.md").contains(r#"| criterion 1: \<b\> \& "c" \| d | proved |"#));
    scratch.run(&["verify", "--base", "trunk"]).exits(2).says("no commit `trunk`");
}

#[test]
fn a_change_with_nothing_to_check_it_is_not_approved() {
    let scratch = Scratch::new();
    scratch
        .write("a", "1")
        .commit()
        .write("a", "2")
        .run(&["verify", "--base", "main"])
        .exits(3)
        .says("--seed");
}

#[test]
fn a_receipt_holds_in_a_fresh_clone_on_another_machine() {
    let scratch = doubled();
    let id = scratch.run(&["run", "seed.yaml", "--json"]).exits(0).id();
    let other = Scratch::new();
    other.write("../receipt.json", scratch.run(&["receipt", &id]).exits(0).stdout);
    let verify = || other.run(&["verify", "--receipt", "../receipt.json"]);
    other
        .sh(&format!("git clone -q --no-local --single-branch '{}' .", scratch.project.display()))
        .exits(0);
    verify().exits(2).says(&format!("Fetch the branch ooo/{id}"));
    other.sh(&format!("git fetch -q origin ooo/{id}:work")).exits(0);
    verify().exits(0).says("holds").says("not repeated: the judge's findings");

    let receipt = other.read("../receipt.json");
    for damaged in [receipt.replace("700", "701"), receipt[..200].into(), "{}".into()] {
        other.write("../receipt.json", damaged);
        verify().exits(2).says("receipt.json is damaged");
    }
}

#[test]
fn a_verdict_that_rested_on_an_ignored_file_does_not_hold() {
    let scratch = Scratch::new();
    scratch.write(".gitignore", "local").write("local", "2").worker("echo 'cat local' >app");
    scratch.seed(
        &json!([{"description": "It prints", "verify_command": "sh app", "output_assertion": "2"}]),
    );
    let id = scratch.configure("checks.files", "local").run_checks_only().exits(0).id();
    scratch.run(&["receipt", &id, "-o", "../r.json"]).exits(0);
    scratch
        .run(&["verify", "--receipt", "../r.json"])
        .exits(1)
        .says("criterion 1 was proved and is failed");
}

#[test]
fn no_vote_is_held_on_a_change_that_has_no_criteria() {
    let scratch = branch("echo b >>app");
    let id = scratch.run(&["verify", "--base", "main", "--head", "topic", "--json"]).exits(0).id();
    scratch
        .worker("")
        .run(&["evaluate", &id, "--consensus"])
        .exits(2)
        .says("no criteria to vote on");
    scratch.run(&["report", &id]).exits(0).says("Merge it");
}
