//! Coming from Python Ouroboros, and running in CI.

use serde_json::json;

use crate::rounds::{draft, round};
use crate::support::{ROOT, Scratch, file_criterion};

#[test]
fn old_command_lines_work_or_say_what_replaced_them() {
    let scratch = Scratch::new();
    scratch.seed(&json!([file_criterion("f", &[])])).commit().worker("touch f");
    let line = "run workflow seed.yaml -o -d --no-qa --max-decomposition-depth 3 --mcp-tool-prefix=x \
                --no-auto-evaluate --no-check-package --pin-models --json";
    let id =
        scratch.sh(&format!("$OUROBOROS {line}")).exits(0).says("`--no-qa` is passed over").id();
    for (line, status, words) in [
        (format!("status run --session-id {id}"), 0, "approved"),
        (format!("--json status run --execution-id={id}"), 0, "\"verdict\": \"approved\""),
        (format!("job wait {id} --cursor 3"), 0, "approved"),
        ("resume --all".into(), 0, "nothing to resume"),
        ("detect --backend codex".into(), 0, "Project:"),
        ("zcode qa text".into(), 2, "zcode"),
        ("run seed.yaml --skip-completed done.yaml".into(), 2, "`resume` repeats nothing"),
        ("init start x --state-dir y".into(), 2, "OUROBOROS_HOME"),
        ("harness list".into(), 2, "lineage diff"),
        ("config set execution.exec_sandbox false".into(), 2, "checks.sandbox"),
        ("run seed.yaml --no-such-flag".into(), 2, "unexpected argument"),
        ("stauts".into(), 2, "status"),
    ] {
        scratch.sh(&format!("$OUROBOROS {line}")).exits(status).says(words);
    }
}

#[test]
fn the_originals_home_is_used_and_left_as_it_was() {
    let scratch = Scratch::new();
    scratch.worker("").sh("cd ~/.ouroboros; mv config.yaml settings.yaml").exits(0);
    let config = include_str!("../../testdata/config-0.59.9.yaml")
        .replace("  backend: codex", "  backend: claude_code");
    scratch.write(scratch.state("config.yaml"), config);
    scratch.write(
        scratch.state(".env"),
        "export OUROBOROS_MAX_PARALLEL_WORKERS='7' # mine\nOUROBOROS_EXEC_SANDBOX=0\n",
    );
    let interview = "interview_20261225_170845";
    scratch.write(
        scratch.state(&format!("data/interview_{interview}.json")),
        include_str!("../../testdata/interview-0.59.9.json"),
    );
    let database = rusqlite::Connection::open(scratch.state("data/ouroboros.db")).unwrap();
    database.execute_batch(
        r#"PRAGMA journal_mode = WAL;
           CREATE TABLE events (aggregate_id, event_type, payload, timestamp);
           CREATE TABLE brownfield_repos (path, name, "desc", is_default);
           INSERT INTO brownfield_repos VALUES ('/nowhere/shop', 'shop', NULL, 1);
           INSERT INTO events VALUES ('orch_1', 'orchestrator.session.started', '{"seed_goal": "Old goal"}', '2026-01-01 10:00:00'),
                                     ('orch_1', 'orchestrator.session.failed', '{}', '2026-01-01 10:05:00');"#,
    ).unwrap();
    drop(database);
    let sums = || {
        scratch
            .sh("cd ~/.ouroboros; find config.yaml .env data -type f | sort | xargs cksum")
            .stdout
    };
    let before = sums();

    scratch
        .run(&["config", "validate"])
        .exits(0)
        .says("consensus.threshold is not read")
        .says("OUROBOROS_EXEC_SANDBOX");
    scratch.run(&["config", "show", "orchestrator"]).says("max_parallel_workers = 7");
    scratch.run(&["status", "executions"]).says("--original");
    scratch
        .run(&["status", "executions", "--original"])
        .exits(0)
        .says("orch_1  failed")
        .says("Old goal");
    scratch.run(&["brownfield", "list"]).says("shop");
    scratch.run(&["init", "list"]).says("a slug tool");
    scratch
        .reply("interviewer", &round(0.95, &json!([])))
        .reply("seed-writer", &draft(&[("It drops punctuation", "A1")]));
    scratch.run(&["seed", interview, "--json"]).exits(0).says("ASCII only");
    assert_eq!(scratch.run(&["init", "list", "--json"]).json().as_array().unwrap().len(), 1);
    assert_eq!(sums(), before);
}

#[test]
fn the_action_judges_a_shallow_clone_by_the_seed_of_its_base() {
    let scratch = Scratch::new().with_program_on_path();
    let base =
        scratch.seed(&json!([file_criterion("f", &[])])).commit().sh("git rev-parse HEAD").stdout;
    let action = format!(
        "rm -rf ../ci; git clone -q --depth 1 file://$PWD ../ci; cd ../ci
         RUNNER_TEMP=$HOME GITHUB_OUTPUT=~/output GITHUB_STEP_SUMMARY=~/summary BASE={} SEED=seed.yaml \
         bash {ROOT}/integrations/verify-action/verify.sh",
        base.trim()
    );
    for (file, status, verdict) in [("g", 1, "rejected"), ("f", 0, "approved")] {
        scratch
            .seed(&json!([file_criterion("g", &[])]))
            .write(file, "")
            .commit()
            .sh(&action)
            .exits(status);
        assert!(scratch.read("../home/output").contains(&format!("verdict={verdict}")));
        assert!(scratch.read("../home/summary").contains(&format!("## Ouroboros: {verdict}")));
    }
}
