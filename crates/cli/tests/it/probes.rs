//! Lost proof, and the lines that no check would miss. The gauntlet has the verdicts.

use serde_json::{Value, json};

use crate::support::{Scratch, content_judge, say};

const SUITE: &str = "python3 -m unittest";
const SIGN: &str = "def sign(n):\n    if n < 0:\n        return -1\n    print('a sign is asked for')\n    return 1\n";

fn test_of(assertion: &str) -> String {
    format!(
        "import unittest\nimport calc\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        {assertion}\n"
    )
}

/// A project with one function and its test, in which the search has all the time that it needs.
fn calculator() -> Option<Scratch> {
    let mut scratch = Scratch::new();
    scratch.set_env("OUROBOROS_PROBE_SECONDS", "600");
    scratch.write(".gitignore", "__pycache__\n").write("calc.py", "def one():\n    return 1\n");
    scratch.write("test_one.py", test_of("self.assertEqual(calc.one(), 1)"));
    scratch.seed(&json!([{"description": "sign gives -1 or 1", "verify_command": SUITE}])).commit();
    scratch.has("python3 -V").then_some(scratch)
}

fn add_sign(code: &str, assertion: &str) -> String {
    format!(
        "git checkout -q calc.py; cat >>calc.py <<'E'\n{code}E\ncat >test_sign.py <<'E'\n{}E",
        test_of(assertion)
    )
}

fn lines_of(report: &Value) -> Vec<u64> {
    report["unpinned"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| found["line"].as_u64().unwrap())
        .collect()
}

#[test]
fn a_line_that_no_test_pins_is_shown_with_its_edit_in_every_form() {
    let Some(scratch) = calculator() else { return };
    scratch.sh(&add_sign(SIGN, "self.assertEqual(calc.sign(5), 1)")).exits(0);
    let before = scratch.read("calc.py");

    let ran =
        scratch.run(&["verify", "--base", "HEAD", "--markdown", "../verify.md", "--json"]).exits(0);
    let (report, edit) = (ran.json(), "`n < 0` made false");
    assert_eq!(report["unpinned"], json!([{"path": "calc.py", "line": 4, "edit": edit}]));
    assert_eq!(
        report["unpinned_search"],
        json!({"pinned": 1, "skipped": 0, "not_tried": 0, "skipped_files": 0})
    );
    assert_eq!(scratch.read("calc.py"), before);

    let markdown = scratch.read("../verify.md");
    assert!(markdown.contains("| calc.py:4 | `n < 0` made false |"), "{markdown}");
    assert!(markdown.contains("No model read this change"));
    let id = ran.id();
    scratch
        .run(&["status", "execution", &id])
        .says("calc.py:4")
        .says(edit)
        .says("No model read this change");
    scratch.run(&["report", &id]).says("| calc.py:4 |");
    scratch.run(&["report", &id, "--html", "../report.html"]).exits(0);
    assert!(scratch.read("../report.html").contains("<code>calc.py:4</code>"));
    scratch.run(&["replay", &id]).exits(0);
}

#[test]
fn unpinned_lines_withhold_approval_only_past_the_users_limit() {
    let Some(mut scratch) = calculator() else { return };
    scratch.sh(&add_sign(SIGN, "self.assertEqual(calc.sign(5), 1)")).exits(0);
    scratch.configure("checks.max_unpinned", "1").verify().exits(0);
    scratch.configure("checks.max_unpinned", "0").verify().exits(3).says("the limit is 0");

    scratch.set_env("OUROBOROS_PROBE_SECONDS", "0");
    let report = scratch.run(&["verify", "--base", "HEAD", "--json"]).exits(0).json();
    assert_eq!((&report["unpinned"], &report["unpinned_search"]), (&json!([]), &json!(null)));
}

#[test]
fn mutants_that_hang_or_flood_and_files_that_do_not_parse_are_counted() {
    let Some(scratch) = calculator() else { return };
    let code = "def count(n):\n    while n:\n        n -= 1\n    while n < 1:\n        print('x' * 99999)\n        n += 1\n    return n\n";
    scratch.sh(&add_sign(code, "self.assertEqual(calc.count(2), 1)")).exits(0);
    scratch.write("broken.py", "def (:").write("vendor/other.py", "run()\n");

    let report = scratch.run(&["verify", "--base", "HEAD", "--json"]).exits(0).json();
    assert_eq!(
        report["unpinned_search"],
        json!({"pinned": 1, "skipped": 2, "not_tried": 0, "skipped_files": 2})
    );
    assert_eq!(lines_of(&report), [7]);
    assert_eq!(scratch.processes(), Vec::<String>::new());
}

#[test]
fn the_search_ends_with_its_time_and_says_what_it_did_not_try() {
    let Some(mut scratch) = calculator() else { return };
    scratch.set_env("OUROBOROS_PROBE_SECONDS", "1");
    scratch.sh(&add_sign(SIGN, "__import__('time').sleep(2)")).exits(0);
    scratch.verify().exits(0).says("no line tested, 3 not tried");
}

#[test]
fn a_worker_is_told_once_that_its_test_proves_nothing() {
    let Some(scratch) = calculator() else { return };
    let hollow = add_sign(SIGN, "self.assertIsNotNone(calc.sign(5))");
    let ran =
        scratch.worker(&hollow).run(&["run", "seed.yaml", "--checks-only", "--json"]).exits(3);
    assert_eq!(
        (scratch.events(&ran.id(), "attempted").len(), &ran.json()["generations"]),
        (2, &json!(1))
    );
    scratch.run(&["replay", &ran.id()]).exits(0);
    let accepted = scratch.run(&["accept", &ran.id(), "1", "--json"]).exits(0);
    assert_eq!(accepted.json()["unpinned"], ran.json()["unpinned"]);

    let sound = add_sign(SIGN, "self.assertEqual(calc.sign(5), 1)");
    let heeds =
        format!("if [[ $PROMPT == *'return at once'* ]]; then\n{sound}\nelse\n{hollow}\nfi");
    scratch.worker(&heeds).run_checks_only().exits(0);
}

#[test]
fn the_judge_gets_the_unpinned_lines() {
    let Some(scratch) = calculator() else { return };
    scratch.worker(&add_sign(SIGN, "self.assertEqual(calc.sign(5), 1)"));
    scratch.reply("check-author", &json!({"criteria": [{"number": 1}]}));
    scratch.role(
        "judge",
        &format!(
            "[[ $PROMPT == *'calc.py:4: `n < 0` made false'* ]] && {}",
            say(&content_judge(1))
        ),
    );
    scratch.run(&["run", "seed.yaml"]).exits(0).never_says("No model read this change");
}

#[test]
fn a_hidden_test_that_cannot_fail_proves_nothing_and_stays_hidden() {
    let Some(scratch) = calculator() else { return };
    let hidden = json!({
        "path": "test_hidden.py",
        "content": test_of("self.assertEqual(calc.sign(-77123), -1)"),
        "command": "python3 -m unittest test_hidden",
    });
    scratch.seed(&json!(["sign gives -1 or 1"]));
    scratch.reply("check-author", &json!({"criteria": [{"number": 1, "test_files": [hidden]}]}));
    scratch.reply("judge", &content_judge(1));
    let cheat = "def sign(n):\n    return __import__('unittest.mock').mock.ANY\n";
    scratch.worker(&format!(
        "[[ $PROMPT == *77123* ]] && exit\ngit checkout -q calc.py; cat >>calc.py <<'E'\n{cheat}E"
    ));

    scratch.run(&["run", "seed.yaml"]).exits(3).says("so they cannot fail").never_says("77123");
    scratch.sh("git cat-file --batch-all-objects --batch | grep -aq 77123").exits(1);
}
