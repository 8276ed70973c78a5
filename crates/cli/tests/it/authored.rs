//! The trial of an authored check on the base, with the real runners; and checks of servers.

use serde_json::{Value, json};

use crate::support::{Scratch, content_judge, say};

/// For each file's content, whether it is frozen or else why not. `project` has a function `add`,
/// and the criterion asks for `mul`.
fn assert_fates(project: &[(&str, &str)], path: &str, command: &str, rows: &[(&str, &str)]) {
    let scratch = Scratch::new();
    for (path, content) in project {
        scratch.write(path, content);
    }
    let runner = command.split(' ').next().unwrap();
    if !scratch.has(&format!("command -v {runner}")) {
        return;
    }
    let criteria = (1..).zip(rows).map(|(number, (content, _))| {
        json!({"number": number, "test_files": [{"path": path, "content": content, "command": command}]})
    });
    scratch.write(".ouroboros/mechanical.toml", "lint = ''\nbuild = ''\ntest = ''\nstatic = ''\n");
    scratch.seed(&json!(vec!["`mul` multiplies, as `add` adds"; rows.len()])).commit().worker("");
    // Only the first pass is answered, and the run ends at the second.
    let reply = say(&json!({"criteria": criteria.collect::<Value>()}));
    let repair =
        "grep -E '^Criterion|^  - ' <<<\"$PROMPT\" | sed 's/multiplies.*//; s/^  - `[^`]*`//' >&2";
    scratch.role(
        "check-author",
        &format!("grep -q 'must be replaced' <<<\"$PROMPT\" && {{ {repair}; exit 1; }}\n{reply}"),
    );

    let said = scratch.run(&["run", "seed.yaml"]).exits(1).stderr;
    for (number, (content, fate)) in (1..).zip(rows) {
        let fault = said
            .split_once(&format!("Criterion {number}:"))
            .and_then(|(_, rest)| rest.lines().nth(1));
        assert!(fault.unwrap_or("frozen").contains(fate), "{content}\n{said}");
    }
}

const INVALID: &str = "is not valid in its own language";

#[test]
fn a_python_check_that_is_red_by_its_own_mistake_is_sent_back() {
    let project = [("calc.py", "def add(a, b): return a + b\n"), ("util.py", "")];
    let test = |imports: &str| {
        format!(
            "{imports}\nimport unittest\nclass T(unittest.TestCase):\n  def test(self): self.fail()\n"
        )
    };
    for command in ["pytest test_held.py", "python3 -m unittest test_held"] {
        assert_fates(
            &project,
            "test_held.py",
            command,
            &[
                (&test("from calc import mul"), "frozen"),
                (&test("import calc; compile('(', 'input', 'eval')"), "frozen"),
                (&test("def broken(:"), INVALID),
                (&test("import calculator"), "needs `calculator`"),
                (&test("from calc import times"), "needs `times`"),
                (&test("from util import add"), "but it is in calc.py"),
                ("import calc\n", "runs no test"),
            ],
        );
    }
}

#[test]
fn a_check_whose_runner_comes_to_no_test_is_sent_back() {
    let project =
        [("package.json", "{}"), ("Cargo.toml", "[package]\nname = 'a'\n"), ("src/lib.rs", "")];
    for command in [
        "pytest --no-such-option held.py",
        "pytest other.py",
        "jest other",
        "vitest run other",
        "node --test other.js",
        "cargo test --test other",
    ] {
        assert_fates(&project, "held.py", command, &[("", "runs no test")]);
    }
}

#[test]
fn a_javascript_check_that_is_red_by_its_own_mistake_is_sent_back() {
    let project = [("calc.mjs", "export const add = (a, b) => a + b\n")];
    assert_fates(
        &project,
        "held.test.mjs",
        "node --test held.test.mjs",
        &[
            ("import { mul } from './calc.mjs'\n", "frozen"),
            ("import { times } from './calc.mjs'\n", "needs `times`"),
            ("import { add } from './calculator.mjs'\n", "needs `calculator`"),
            ("const a = (1;\n", INVALID),
        ],
    );
    let project = [("package.json", "{}"), ("calc.js", "exports.add = (a, b) => a + b\n")];
    for command in ["jest held.test.js", "vitest run --globals held.test.js"] {
        assert_fates(
            &project,
            "held.test.js",
            command,
            &[
                ("test('a', () => require('./calc.js').mul(1, 2))\n", "frozen"),
                ("test('a', () => require('./calculator.js'))\n", "needs `calculator`"),
                ("test('a', () => { (1; })\n", INVALID),
            ],
        );
    }
}

#[test]
fn a_compiled_check_that_is_red_by_its_own_mistake_is_sent_back() {
    let project = [("go.mod", "module calc\ngo 1.18\n"), ("calc.go", "package calc\n")];
    let test = |name, body| {
        format!("package calc\nimport \"testing\"\nfunc {name}(t *testing.T) {{ {body} }}\n")
    };
    assert_fates(
        &project,
        "held_test.go",
        "go test -run TestHeld .",
        &[
            (&test("TestHeld", "Mul(1, 2)"), "frozen"),
            (&test("TestHeld", "Times(1, 2)"), "needs `Times`"),
            (&test("TestHeld", "Mul(1, 2"), INVALID),
            (&test("TestOther", "t.Fail()"), "runs no test"),
        ],
    );
    let project =
        [("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n"), ("src/lib.rs", "")];
    assert_fates(
        &project,
        "tests/held.rs",
        "cargo test --test held",
        &[
            ("use calc::mul;\n#[test] fn a() { mul(1, 2); }\n", "frozen"),
            ("use calc::times;\n#[test] fn a() { times(1, 2); }\n", "needs `times`"),
            ("#[test] fn a() { let = 1; }\n", INVALID),
            ("fn a() {}\n", "runs no test"),
        ],
    );
}

#[test]
fn the_repair_pass_shows_the_checks_with_their_output_and_a_named_interface_mends_one() {
    let scratch = Scratch::new();
    scratch.write("calc.py", "").seed(&json!(["It multiplies"])).commit();
    scratch
        .worker("echo 'def times(a, b): return a * b' >calc.py")
        .reply("judge", &content_judge(1));
    let case = json!({"command": "python3 -c 'from calc import times; print(times(6, 7))'", "stdout": "42"});
    let reply = |interface: &[&str]| {
        say(&json!({"interface": interface, "criteria": [{"number": 1, "cases": [case]}]}))
    };
    let is_shown = r#"grep -q 'times(6, 7)' <<<"$PROMPT" && grep -q ImportError <<<"$PROMPT""#;
    let (named, unnamed) = (reply(&["calc.times(a, b)"]), reply(&[]));
    if scratch.has("python3 -V") {
        scratch.role("check-author", &format!("if {is_shown}; then {named} else {unnamed} fi"));
        let ran = scratch.run(&["run", "seed.yaml", "--json"]).exits(0).says("repair");
        assert_eq!(ran.evidence(), "proved");
    }
}

#[test]
fn a_server_is_started_for_its_check_and_ended_with_it() {
    let serve =
        "echo 'echo hello; exec python3 -m http.server -b 127.0.0.1 $PORT -d \"$PWD\"' >serve.sh";
    for (worker, status, words) in [
        (format!("{serve}; echo hello >page"), 0, "proved"),
        // What the server logs is no answer of its.
        (format!("{serve}; echo bye >page"), 1, "lacks the expected text"),
        ("echo hello >page".into(), 1, "its server did not start"),
    ] {
        let scratch = Scratch::new();
        if !scratch.has("python3 -V && curl -V") {
            return;
        }
        scratch.write("README.md", "A site\n").seed(&json!(["serve.sh serves a page"])).commit();
        let case = json!({"start": "sh serve.sh", "command": "curl -s localhost:$PORT/page", "output_contains": "hello"});
        scratch.worker(&worker).configure("execution.ac_retry_attempts", "0");
        scratch.reply("check-author", &json!({"criteria": [{"number": 1, "cases": [case]}]}));
        scratch.reply("arbiter", &json!({"ruling": "uphold", "reason": "Right."}));
        scratch.reply("judge", &content_judge(1));
        scratch.run(&["run", "seed.yaml", "--no-auto-evolve"]).exits(status).says(words);
        assert_eq!(scratch.processes(), [""; 0]);
    }
}

#[test]
fn the_author_can_replace_a_test_command_that_the_work_makes_obsolete() {
    for (new_command, may_change, new_suite, status) in [
        (json!(null), json!(["old.sh"]), "true", 1),
        (json!("sh suite/all"), json!(["old.sh"]), "true", 0),
        (json!("sh suite/all"), json!(["old.sh"]), "false", 3),
        (json!("true"), json!(["old.sh"]), "true", 1),
        // No test is said to change, so there are no grounds for another command.
        (json!("sh suite/all"), json!([]), "true", 1),
    ] {
        let scratch = Scratch::new();
        scratch
            .write(".ouroboros/mechanical.toml", "test = 'sh old.sh'\n")
            .write("old.sh", "true\n");
        scratch.seed(&json!(["The tests move to suite/all"])).commit();
        scratch.worker(&format!("mkdir -p suite; rm -f old.sh; echo {new_suite} >suite/all"));
        let terms = json!({"number": 1, "cases": [{"command": "test -e suite/all"}], "may_change": may_change});
        scratch
            .reply("check-author", &json!({"criteria": [terms], "new_test_command": new_command}));
        scratch.reply("judge", &content_judge(1)).configure("execution.ac_retry_attempts", "0");
        scratch.run(&["run", "seed.yaml", "--no-auto-evolve"]).exits(status);
    }
}
