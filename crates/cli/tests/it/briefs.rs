//! What each role is told, and what follows from the ratings and objections that it may give.

use serde_json::{Value, json};

use crate::contract::{RIGHT, authored, case, doubled, doubling};
use crate::server::Server;
use crate::support::{Scratch, content_judge, file_criterion, say};

/// Keeps the prompt of every call of the scripted agent.
pub(crate) struct Prompts(Server);

impl Prompts {
    /// This must follow [`Scratch::worker`].
    pub(crate) fn of(scratch: &Scratch) -> Self {
        let server = Server::start(|_, _| (200, Value::Null));
        let port = server.url.rsplit(':').next().unwrap();
        let post = format!(
            r#"PROMPT=$(cat); {{ printf 'POST /%s HTTP/1.0\r\nContent-Length: %s\r\n\r\n%s' \
            $OUROBOROS_ROLE $(printf %s "$PROMPT" | wc -c) "$PROMPT" >&3; cat <&3 >/dev/null; }} 3<>/dev/tcp/127.0.0.1/{port}"#
        );
        let agent = scratch.root.join("agent.sh");
        scratch.write(&agent, scratch.read(&agent).replacen("PROMPT=$(cat)", &post, 1));
        Self(server)
    }

    pub(crate) fn to(&self, role: &str) -> Vec<String> {
        let calls = self.0.told().into_iter().zip(self.0.requests());
        calls.filter(|(called, _)| called == role).map(|(_, request)| request.body).collect()
    }
}

#[track_caller]
pub(crate) fn assert_holds(prompt: &str, present: &[&str], absent: &[&str]) {
    for words in present {
        assert!(prompt.contains(words), "no `{words}` in:\n{prompt}");
    }
    for words in absent {
        assert!(!prompt.contains(words), "`{words}` in:\n{prompt}");
    }
}

#[test]
fn every_role_gets_the_same_brief_and_each_seat_a_side_of_its_own() {
    let scratch = doubled();
    let seed = json!({
        "goal": "Do the task",
        "acceptance_criteria": ["It doubles", {"description": "It is there", "verify_command": "test -s ./double.sh"}],
        "assumptions": ["The variable is BOOKMARKS_DB"],
        "requester_answers": [{"question": "Which shell?", "answer": "Plain dash"}],
        "repo_facts": [{"question": "docs", "answer": "There is only a README"}],
    });
    scratch.write("seed.yaml", seed.to_string()).write("docs/notes", "Indent with tabs.\n");
    scratch.sh("ln -s docs/notes AGENTS.md").exits(0);
    let mut checks = authored(&[case(21, 41)]);
    checks["criteria"].as_array_mut().unwrap().push(json!({"number": 2}));
    let repair = json!({"ruling": "repair", "reason": "42", "repaired": {"cases": [case(21, 42)]}});
    scratch
        .reply("check-author", &checks)
        .reply("planner", &json!({"units": [{"criteria": [1, 2]}]}))
        .reply("arbiter", &repair)
        .reply("judge", &content_judge(2))
        .configure("execution.ac_retry_attempts", "0");
    let prompts = Prompts::of(&scratch);
    let ran = scratch.run(&["run", "seed.yaml"]).exits(0);
    ran.says("found the hidden check itself wrong").says("because a check was repaired");

    let brief = ["BOOKMARKS_DB", "Plain dash", "only a README", "AGENTS.md", "Indent with tabs."];
    assert_holds(&prompts.to("check-author")[0], &brief, &[]);
    for role in ["planner", "worker", "arbiter", "judge", "voter"] {
        assert_holds(&prompts.to(role)[0], &brief, &["test -s ./double.sh"]);
        assert_holds(&prompts.to(role)[0], &["takes one number"], &[]);
    }
    assert_holds(&prompts.to("judge")[0], &["damage"], &["broken_constraints", "ontology"]);
    let votes = prompts.to("voter").concat();
    assert_holds(&votes, &["requester's side", "tester's side", "maintainer's side"], &[]);
}

#[test]
fn the_arbiter_gets_the_failure_but_no_line_of_the_work() {
    let worker = "echo 'set -v\nprivate_total=$(($1 * 2)) && echo sum $private_total' >double.sh";
    let scratch = doubling(&[case(21, 42)], worker);
    let ruling = say(&json!({"ruling": "uphold", "reason": "Right."}));
    scratch.role("arbiter", &format!("test -e README.md && ! test -e double.sh && {ruling}"));
    let prompts = Prompts::of(&scratch);
    scratch.configure("execution.ac_retry_attempts", "0");
    scratch.run(&["run", "seed.yaml", "--no-auto-evolve"]).exits(1).says("rejected");
    assert_holds(
        &prompts.to("arbiter")[0],
        &["sum 42", "[a line of the work]"],
        &["private_total"],
    );
}

#[test]
fn a_worker_is_told_only_what_is_true_of_its_task() {
    let scratch = Scratch::new();
    scratch.write(".ouroboros/mechanical.toml", "lint = 'test -e never'\nbuild = 'test -d .'\n");
    let kept = json!({"description": "It stays", "verify_command": "test -d .ouroboros", "preserves": true});
    scratch.seed(&json!([file_criterion("a", &[]), kept])).commit().worker("touch a");
    let prompts = Prompts::of(&scratch);
    scratch.run(&["run", "seed.yaml", "--checks-only", "--no-auto-evolve"]);
    let [adding, keeping] = &prompts.to("worker")[..] else { panic!("{:?}", prompts.0.told()) };
    let commands = ["must get no worse: test -e never", "Must keep passing: test -d ."];
    assert_holds(adding, &commands, &["earlier"]);
    assert_holds(adding, &["Add a test that fails", "more criteria than yours"], &[]);
    assert_holds(keeping, &["Behaviour is to stay"], &["Add a test that fails"]);

    scratch.seed(&json!([file_criterion("a", &[])])).run_checks_only();
    assert_holds(&prompts.to("worker")[2], &[], &["more criteria than yours"]);
}

#[test]
fn the_worker_on_an_amended_seed_is_told_what_changed() {
    let scratch = Scratch::new();
    scratch
        .seed(&json!([file_criterion("a", &[])]))
        .commit()
        .worker("touch a; [ $OUROBOROS_CRITERIA = 1 ] || touch b");
    let prompts = Prompts::of(&scratch);
    scratch.run_checks_only().exits(0);
    let amend = [
        "seed",
        "amend",
        "seed.yaml",
        "--add-criterion",
        "b exists",
        "--reason",
        "Users miss b",
        "--json",
    ];
    let child = scratch.run(&amend).exits(0).json();
    scratch
        .run(&["run", child["seed_id"].as_str().unwrap(), "--checks-only", "--no-auto-evolve"])
        .exits(3);
    let told = ["Added (criterion 2): b exists", "Users miss b", "earlier work on this task"];
    assert_holds(&prompts.to("worker")[1], &told, &["not accepted", "test -e"]);
}

#[test]
fn damage_outside_the_criteria_refuses_the_work_and_reaches_the_next_worker() {
    for (quote, status, words) in
        [("Numbers", 1, "damage in README.md"), ("Letters", 3, "quotes no line")]
    {
        let scratch = doubling(&[case(21, 42)], &format!("{RIGHT}; rm -f README.md"));
        let mut judgement = content_judge(1);
        judgement["damage"] = json!([{"quotes": [{"path": "README.md", "text": quote}], "reason": "The manual is gone."}]);
        judgement["score"] = json!(if status == 1 { 0.5 } else { 0.9 });
        let prompts = Prompts::of(scratch.reply("judge", &judgement));
        scratch.run(&["run", "seed.yaml"]).exits(status).says(words);
        if status == 1 {
            assert_holds(&prompts.to("worker")[1], &["The manual is gone."], &["It does."]);
        }
    }
}

#[test]
fn a_rating_chooses_the_tier_and_a_plain_plan_needs_no_planner() {
    let declared = json!([file_criterion("a", &[]), file_criterion("b", &[])]);
    let undeclared = json!(["a exists", "b exists"]);
    for (criteria, by_author, planner_calls, tiers) in [
        (&undeclared, json!(null), 1, "frontier"),
        (&undeclared, json!("moderate"), 1, "frontier"),
        (&undeclared, json!("routine"), 0, "frugal"),
        (&declared, json!("moderate"), 0, "standard standard"),
    ] {
        let scratch = Scratch::new();
        scratch.seed(criteria).commit().worker("touch a b").reply("judge", &content_judge(2));
        let terms = [(1, "a"), (2, "b")].map(|(number, name)| {
            json!({"number": number, "cases": [{"command": format!("ls {name}")}], "difficulty": by_author})
        });
        scratch.reply("check-author", &json!({"criteria": terms}));
        scratch.reply("planner", &json!({"units": [{"criteria": [1, 2], "difficulty": "hard"}]}));
        let prompts = Prompts::of(&scratch);
        let report = scratch.run(&["run", "seed.yaml", "--json"]).exits(0).json();
        let attempts = report["attempts"].as_array().unwrap().iter();
        let taken: Vec<_> = attempts.map(|one| one["route"]["tier"].as_str().unwrap()).collect();
        assert_eq!((prompts.to("planner").len(), &*taken.join(" ")), (planner_calls, tiers));
    }
}
