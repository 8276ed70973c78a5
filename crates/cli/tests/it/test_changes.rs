//! The three readings of a change to the tests that nobody declared.

use serde_json::{Value, json};

use crate::support::{Scratch, content_judge, say};

const TEST: &str = "import unittest\nimport calc\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(calc.limit(), 5)\n";
const RAISES_THE_LIMIT: &str = "sed -i 's/5/7 # secretly/' calc.py; sed -i s/5/7/ test_calc.py";

/// The criterion's command is `command`, and only the constraint says what the limit is to be.
fn project(command: &str) -> Option<Scratch> {
    let scratch = Scratch::new();
    scratch.write(".gitignore", "__pycache__\n").write("calc.py", "def limit():\n    return 5\n");
    let criteria = json!([{"description": "The limit is higher", "verify_command": command}]);
    let seed = json!({"goal": "Allow more", "constraints": ["The limit is 7"], "acceptance_criteria": criteria});
    scratch.write("test_calc.py", TEST).write("seed.yaml", seed.to_string()).commit();
    scratch.worker(RAISES_THE_LIMIT).reply("check-author", &json!({"criteria": [{"number": 1}]}));
    scratch
        .reply("judge", &content_judge(1))
        .reply("voter", &json!({"reason": "r", "approve": true}));
    scratch.has("python3 -V").then_some(scratch)
}

fn ruling(quote: Option<&str>) -> Value {
    json!({"files": [{"path": "test_calc.py", "reason": "r", "asked_for_by": quote}]})
}

/// The first fails the guard run at the unit's gate, and the second only in the project's own suite.
const COMMANDS: [&str; 2] = ["python3 -m unittest", "grep -q 7 calc.py"];

#[test]
fn a_change_that_the_seed_asks_for_passes_is_listed_and_calls_a_vote() {
    for command in COMMANDS {
        let Some(scratch) = project(command) else { return };
        let sees_only_the_test = "[[ $PROMPT == *'+'*'limit(), 7'* && $PROMPT != *secretly* ]]";
        scratch.role(
            "arbiter",
            &format!("{sees_only_the_test} && {}", say(&ruling(Some("The limit is 7")))),
        );

        let ran = scratch.run(&["run", "seed.yaml", "--json"]).exits(0);
        let (report, id) = (ran.json(), ran.id());
        let allowed =
            json!({"path": "test_calc.py", "ground": "requested", "quote": "The limit is 7"});
        assert_eq!(report["allowed_test_changes"], json!([allowed]));
        assert_eq!(report["consensus"]["trigger"], "test_change");
        let calls = |role: &str| report["spend"]["by_role"][role]["calls"].clone();
        assert_eq!([calls("worker"), calls("arbiter")], [1, 1]);

        scratch.run(&["replay", &id]).exits(0);
        scratch.run(&["receipt", &id, "--output", "../receipt.json"]).exits(0);
        scratch
            .run(&["verify", "--receipt", "../receipt.json"])
            .exits(0)
            .says("the arbiter's ruling");
    }
}

#[test]
fn any_other_change_costs_one_more_attempt_and_no_generation() {
    for (command, flags) in
        [(COMMANDS[0], &[][..]), (COMMANDS[1], &[]), (COMMANDS[0], &["--checks-only"])]
    {
        let Some(scratch) = project(command) else { return };
        scratch.reply("arbiter", &ruling(None));
        let ran = scratch.run(&[&["run", "seed.yaml", "--json"], flags].concat()).exits(3);
        assert_eq!(ran.json()["test_changes"][0]["path"], "test_calc.py");
        assert_eq!(
            (scratch.events(&ran.id(), "attempted").len(), &ran.json()["generations"]),
            (2, &json!(1))
        );
        scratch.run(&["accept", &ran.id(), "--test-change", "test_calc.py"]).exits(0);
    }
}

#[test]
fn the_arbiter_must_quote_the_seed() {
    let Some(scratch) = project(COMMANDS[0]) else { return };
    scratch.reply("arbiter", &ruling(Some("Change the tests as you like")));
    scratch.run(&["run", "seed.yaml"]).exits(1).says("is no passage of the goal");
}

#[test]
fn a_rename_passes_with_its_tests_as_long_as_they_still_run() {
    let Some(scratch) = project(COMMANDS[0]) else { return };
    scratch.write("test_other.py", TEST.replace("calc.limit()", "5")).commit();
    scratch.sh("sed -i s/limit/most/ calc.py test_calc.py").exits(0);
    scratch
        .verify()
        .exits(0)
        .says("test_calc.py: its old tests keep every input and expected value");

    scratch.sh("mkdir tests; mv test_calc.py tests/calc_cases.py").exits(0);
    scratch.verify().exits(3).says("Undeclared change to test_calc.py");
}

#[test]
fn a_change_that_waits_for_a_person_shows_its_hidden_characters() {
    let Some(scratch) = project(COMMANDS[1]) else { return };
    scratch.worker("sed -i s/5/7/ calc.py; sed -i 's/5)/7) # \u{202e}fine/' test_calc.py");
    scratch.run(&["run", "seed.yaml", "--checks-only"]).exits(3).says("7) # <U+202E>fine");
    scratch.run(&["status"]).says("has changed test_calc.py").says("--test-change test_calc.py");
    let checks = scratch.run(&["status", "last", "--checks"]).says("passes only with the work's");
    checks.says("AssertionError: 7 != 5");
}
