use serde_json::json;

use crate::support::Scratch;

/// A project in which the file `n` must come to hold a 2.
pub(crate) fn counting(worker: &str) -> Scratch {
    let scratch = Scratch::new();
    let criterion =
        json!({"description": "n is one more", "verify_command": "cat n", "output_assertion": "2"});
    scratch.write("n", "1\n").seed(&json!([criterion])).commit().worker(worker);
    scratch
}

#[test]
fn the_demo_catches_its_first_attempt_and_ends_approved() {
    let scratch = Scratch::new();
    let ran = scratch
        .run(&["demo", "--json"])
        .exits(0)
        .says("are scripted")
        .says("criterion 2 is not met")
        .says("attempt 2");
    assert_eq!(
        (ran.evidence().as_str(), &ran.json()["verdict"]),
        ("proved proved proved", &json!("approved"))
    );
    assert!(!scratch.state("").exists());
}

#[test]
fn work_stays_on_its_branch_until_it_is_applied() {
    let scratch = counting("echo 2 >n");
    scratch.write("notes", "mine");
    let ran = scratch.run_checks_only().exits(0);
    let (id, report) = (ran.id(), ran.json());
    assert_eq!(
        (&report["branch"], &report["generations"]),
        (&json!(format!("ooo/{id}")), &json!(1))
    );
    assert_eq!(
        scratch.sh(&format!("git show ooo/{id}:n; cat n; git status -s")).stdout,
        "2\n1\n?? notes\n"
    );

    scratch.write("n", "5\n").run(&["apply", &id]).exits(1).says("conflicts: n");
    scratch.write("n", "1\n").run(&["apply", &id[..9]]).exits(0);
    assert_eq!(scratch.sh("cat n notes; git status -s").stdout, "2\nmine M n\n?? notes\n");
    let listed = scratch.run(&["status", "executions", "--json"]).json();
    assert_eq!(
        [&listed[0]["session_id"], &listed[0]["state"], &listed[0]["applied"]],
        [&json!(id), &json!("completed"), &json!(true)]
    );
}

#[test]
fn rejected_work_is_applied_only_by_force() {
    let scratch = counting("echo 3 >n");
    let id = scratch
        .run(&["run", "workflow", "seed.yaml", "--checks-only", "--apply", "--json"])
        .exits(1)
        .id();
    assert_eq!(scratch.events(&id, "attempted").len(), 9);
    scratch.run(&["apply", &id]).exits(2).says("is rejected");
    assert_eq!(scratch.read("n"), "1\n");
    scratch.run(&["apply", &id, "--force"]).exits(0);
    assert_eq!(scratch.read("n"), "3\n");
}

#[test]
fn a_retry_is_told_what_failed_and_nothing_that_is_hidden() {
    let scratch = Scratch::new();
    let criterion = json!({"description": "It sums", "verify_command": "sh sum.sh 4711", "output_assertion": "9422"});
    scratch.seed(&json!([criterion])).write("copy.json", scratch.read("seed.yaml")).commit();
    scratch.worker(
        r#"echo 'echo "got $1"' >sum.sh; echo "$PROMPT"; grep -rs verify_command . | head -1"#,
    );
    let ran = scratch.run_checks_only().exits(1).never_says("4711").never_says("9422");
    let prompt = scratch.events(&ran.id(), "attempted")[1]["reply"].to_string();
    assert!(prompt.contains("its output lacks the expected text"), "{prompt}");
    assert!(
        !["4711", "9422", "verify_command"].iter().any(|secret| prompt.contains(secret)),
        "{prompt}"
    );
}

#[test]
fn code_cannot_smuggle_a_hidden_input_out_as_a_test_result() {
    let scratch = Scratch::new();
    scratch.seed(&json!([{"description": "It sums", "verify_command": "sh sum.sh 4711", "output_assertion": "9422"}]));
    scratch
        .worker(r#"echo 'echo 1..1; echo not ok 1 - $1; echo a.c:1: $1' >sum.sh; echo "$PROMPT""#);
    let attempts = scratch.events(&scratch.run_checks_only().exits(1).id(), "attempted");
    let prompt = attempts[1]["reply"].to_string();
    assert!(prompt.contains("fails a hidden check") && !prompt.contains("4711"), "{prompt}");
}

#[test]
fn a_dry_run_spends_and_changes_nothing() {
    let scratch = counting("exit 9");
    scratch.run(&["run", "seed.yaml", "--dry-run"]).exits(0).says("Unit 1: criterion 1");
    assert_eq!(scratch.run(&["status", "executions", "--json"]).json(), json!([]));
    assert_eq!(scratch.sh("git for-each-ref | wc -l").stdout.trim(), "1");
}

#[test]
fn a_faulty_seed_is_refused_with_its_line() {
    let scratch = counting("echo 2 >n");
    scratch.write(
        "seed.yaml",
        "goal: g\nacceptance_criteria:\n  - description: d\n    verify_comand: x\n",
    );
    for arguments in
        [&["run", "seed.yaml", "--json"][..], &["seed", "check", "seed.yaml", "--json"]]
    {
        let ran = scratch
            .run(arguments)
            .exits(2)
            .says("seed.yaml:4: ")
            .says("Did you mean `verify_command`?");
        assert!(ran.json()["error"].is_string());
    }
    scratch.run(&["run", "/dev/zero"]).exits(2).says("at most 1000000 bytes");
    scratch.run(&["run", "absent.yaml"]).exits(2).says("absent.yaml cannot be read");
    assert_eq!(scratch.run(&["status", "executions", "--json"]).json(), json!([]));
}

#[test]
fn a_run_keeps_the_seed_that_it_began_with() {
    let scratch = counting("echo 3 >n");
    let id = scratch.run_checks_only().exits(1).id();
    scratch.write("seed.yaml", scratch.read("seed.yaml").replace("\"2\"", "\"3\""));
    scratch.run(&["evaluate", &id]).exits(1).says("has changed");
}

#[test]
fn a_project_may_be_one_folder_of_a_repository_or_an_empty_one() {
    let scratch = counting("");
    scratch.sh("mkdir app; git mv n seed.yaml app; echo 2 >shared").exits(0);
    scratch.commit().worker("cp ../shared n");
    scratch.run(&["run", "app/seed.yaml", "--checks-only", "--apply"]).exits(0);
    assert_eq!(scratch.read("app/n"), "2\n");

    scratch.worker("test -e ../.git/HEAD || echo 2 >n").sh("mkdir new").exits(0);
    scratch
        .run(&["run", "app/seed.yaml", "--project-dir", "new", "--checks-only", "--apply"])
        .exits(0);
    assert_eq!(scratch.sh("ls -A new").stdout, "n\n");
    scratch
        .run(&["run", "app/seed.yaml", "--project-dir", scratch.home.to_str().unwrap()])
        .exits(2)
        .says("far more than a project");
}

#[test]
fn a_run_that_stopped_goes_on_without_repeating_its_work() {
    let scratch = Scratch::new();
    let criterion = |file| json!({"description": format!("{file} exists"), "verify_command": format!("test -e {file}")});
    scratch.seed(&json!([criterion("a"), criterion("b")]));
    scratch.worker("[ $OUROBOROS_CRITERIA = 1 ] && touch a || { echo no such model >&2; exit 3; }");
    let stopped =
        scratch.run_checks_only().exits(1).says("status 3: no such model").says("ouroboros resume");
    assert_eq!(stopped.json()["verdict"], json!(null));
    assert_eq!(scratch.run(&["resume", "--json"]).json()[0]["state"], "failed");

    scratch.worker("[ $OUROBOROS_CRITERIA = 2 ] && touch b");
    assert_eq!(
        scratch.run(&["resume", &stopped.id(), "--json"]).exits(0).evidence(),
        "proved proved"
    );
    assert_eq!(scratch.events(&stopped.id(), "attempted").len(), 2);
}

#[test]
fn text_from_a_seed_gives_the_terminal_no_orders() {
    let scratch = counting("echo 2 >n");
    scratch.write(
        "seed.yaml",
        scratch.read("seed.yaml").replace("n is one", r"\u001b]0;x\u0007\u001b[2Jn is $(one)"),
    );
    scratch
        .sh("CLICOLOR_FORCE=1 $OUROBOROS run seed.yaml --checks-only")
        .exits(0)
        .says("n is $(one) more")
        .never_says("[2J")
        .never_says("]0;");
}

#[test]
#[cfg(not(feature = "temporal"))]
fn a_build_without_temporal_says_how_to_get_it() {
    let scratch = Scratch::new();
    scratch.seed(&json!(["It works"])).worker("");
    for line in [&["run", "seed.yaml", "--executor", "temporal"][..], &["worker"]] {
        scratch.run(line).exits(2).says("--features temporal");
    }
    scratch.run(&["status", "executions"]).says("No runs yet");
}
