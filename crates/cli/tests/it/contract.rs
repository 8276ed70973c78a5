//! Authored checks: trying them, hiding them and disputing them.

use serde_json::{Value, json};

use crate::support::{Scratch, content_judge, say};

pub(crate) const RIGHT: &str = "echo 'echo $(($1 * 2))' >double.sh";

pub(crate) fn case(input: u32, output: u32) -> Value {
    json!({"command": format!("sh double.sh {input}"), "stdout": output.to_string()})
}

pub(crate) fn authored(cases: &[Value]) -> Value {
    json!({"interface": ["double.sh takes one number"], "criteria": [{"number": 1, "cases": cases, "by_hand": "Try a big one."}]})
}

pub(crate) fn doubling(cases: &[Value], worker: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("README.md", "Numbers\n")
        .seed(&json!(["It doubles a number"]))
        .commit()
        .worker(worker);
    scratch.reply("check-author", &authored(cases)).reply("judge", &content_judge(1));
    scratch.reply("voter", &json!({"approve": true, "reason": "Fine."}));
    scratch
}

pub(crate) fn doubled() -> Scratch {
    doubling(&[case(21, 42), case(350, 700)], RIGHT)
}

#[test]
fn a_build_that_fails_in_the_empty_folder_is_not_spoken_of() {
    let passes_already = json!({"command": "cat README.md", "stdout": "Numbers"});
    let scratch = doubling(&[passes_already, case(2, 4)], RIGHT);
    scratch.write(".ouroboros/mechanical.toml", "build = \"test -f README.md\"\n").commit();
    let ran = scratch.run(&["run", "seed.yaml"]).exits(0).says("build before the work: passes");
    let builds = ran.stderr.lines().filter(|line| line.contains("build with the work so far"));
    for line in builds {
        assert!(line.contains("running") || line.contains("passes"), "{line}");
    }
}

#[test]
fn checks_that_cannot_fail_or_cannot_run_are_sent_back() {
    let useless = [json!({"command": "echo 4", "stdout": "4"}), json!({"command": "no-such-tool"})];
    let scratch = doubling(&[], RIGHT);
    let (first, repaired) = (say(&authored(&useless)), say(&authored(&[case(2, 4)])));
    scratch.role(
        "check-author",
        &format!(
            "if grep -q 'passes in an empty folder' <<<\"$PROMPT\"; then {repaired} else {first} fi"
        ),
    );
    let ran = scratch
        .run(&["run", "seed.yaml", "--json"])
        .exits(0)
        .says("Try a big one.")
        .never_says("double.sh 2");
    let contract =
        scratch.run(&["contract", &ran.id()]).says("$ sh double.sh 2").says("`echo 4` cannot fail");
    contract.says("`no-such-tool` cannot run");

    scratch.role("check-author", &first);
    assert_eq!(scratch.run(&["run", "seed.yaml", "--json"]).exits(3).evidence(), "unverified");
}

#[test]
fn fitting_the_code_to_a_revealed_check_fails_the_one_held_out() {
    let worker = r#"echo "echo $(grep -o '"stdout":"[0-9]*' <<<"$PROMPT" | tr -dc 0-9)" >double.sh; echo "$PROMPT""#;
    let scratch = doubling(&[case(21, 42), case(350, 700)], worker);
    scratch.reply("arbiter", &json!({"ruling": "drop", "reason": "It is hard."}));
    let id = scratch
        .configure("execution.ac_retry_attempts", "1")
        .run(&["run", "seed.yaml", "--json"])
        .exits(1)
        .id();
    scratch.run(&["status", &id, "--checks"]).says("Check      1.2").never_says("Check      1.1");
    let prompts: Vec<_> = scratch
        .events(&id, "attempted")
        .iter()
        .map(|attempt| attempt["reply"].to_string())
        .collect();
    assert!(
        prompts[0].contains("double.sh takes one number") && !prompts[0].contains("double.sh 21")
    );
    assert!(prompts[1].contains("double.sh 21") && !prompts.concat().contains("double.sh 350"));
}

#[test]
fn a_wrong_check_is_disputed_and_repaired() {
    let worker = format!(
        "{RIGHT} # private-to-the-worker\ngrep -q DISPUTE <<<\"$PROMPT\" && echo 'DISPUTE 1.1: twice 21 is 42'"
    );
    let scratch = doubling(&[case(21, 41), case(350, 700)], &worker);
    let repair = say(
        &json!({"ruling": "repair", "reason": "21 + 21 = 42", "repaired": {"cases": [case(21, 42)]}}),
    );
    scratch.role(
        "arbiter",
        &format!("grep -q 'twice 21' <<<\"$PROMPT\" && ! grep -qF '$1' <<<\"$PROMPT\" && {repair}"),
    );
    let ran = scratch.run(&["run", "seed.yaml", "--json"]).exits(0).says("Check 1.1 was repaired");
    assert_eq!(ran.json()["consensus"]["trigger"], "check_amendment");
    assert_eq!(scratch.events(&ran.id(), "attempted").len(), 2);
    scratch.run(&["contract", &ran.id()]).says("output: 42");
    scratch.run(&["replay", &ran.id()]).exits(0);
}

#[test]
fn a_dispute_of_a_right_check_changes_nothing() {
    let blunt = json!({"cases": [{"command": "cat README.md"}]});
    for ruling in [
        json!({"ruling": "uphold", "reason": "Right."}),
        json!({"ruling": "repair", "reason": "Eh.", "repaired": blunt}),
    ] {
        let scratch = doubling(
            &[case(21, 42), case(350, 700)],
            "echo 'echo 0' >double.sh; echo 'DISPUTE 1.1: no'; echo 'DISPUTE 1.2: no'",
        );
        let id = scratch
            .reply("arbiter", &ruling)
            .run(&["run", "seed.yaml", "--no-auto-evolve", "--json"])
            .exits(1)
            .says("Check 1.1 was upheld")
            .id();
        assert_eq!(scratch.events(&id, "disputed").len(), 1);
        assert_eq!(
            scratch.run(&["contract", &id, "--json"]).json()["contract"],
            scratch.events(&id, "contract_frozen")[0]
        );
    }
}

#[test]
fn a_wrong_check_that_stayed_hidden_gets_a_second_look() {
    let scratch = doubling(&[case(21, 41)], RIGHT);
    scratch.reply(
        "arbiter",
        &json!({"ruling": "repair", "reason": "42", "repaired": {"cases": [case(21, 42)]}}),
    );
    assert_eq!(scratch.run(&["run", "seed.yaml", "--json"]).exits(0).evidence(), "proved");
}

#[test]
fn an_authored_test_file_runs_in_the_projects_runner_and_is_not_delivered() {
    let scratch = doubling(&[], "echo 'def double(x): return 2 * x' >double.py");
    let content = "import unittest, double\nclass T(unittest.TestCase):\n  def test(self): self.assertEqual(double.double('a'), 'aa')";
    let file = json!({"path": "held/test_it.py", "content": content, "command": "python3 -m unittest held.test_it"});
    if scratch.has("python3 -V") {
        scratch.reply("check-author", &json!({"criteria": [{"number": 1, "test_files": [file]}]}));
        let ran = scratch
            .run(&["run", "seed.yaml", "--json"])
            .exits(0)
            .says("not hidden from the code it loads");
        assert_eq!(ran.json()["changed_files"], json!(["double.py"]));
    }
}
