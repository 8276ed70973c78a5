//! Limits of a run, and of one worker.

use serde_json::json;

use crate::agents::install;
use crate::run::counting;
use crate::support::{Scratch, eventually, file_criterion};

#[test]
fn a_worker_that_gets_out_of_hand_is_stopped_with_the_reason() {
    let spawning = "deeper() { [ $1 = 1200 ] && sleep 600; (deeper $(($1 + 1))); :; }; for _ in 1 2 3 4 5 6 7 8; do deeper 1050 & done; wait";
    for (setting, worker, reason) in [
        (Some("limits.silence_seconds"), "sleep 600", "after 1 s of silence"),
        (
            Some("limits.attempt_seconds"),
            "while sleep 0.1; do echo busy; done",
            "stopped after 1 s",
        ),
        (None, "head -c 100000000 /dev/zero; sleep 600", "printing over 64 MiB"),
        (None, spawning, "over 1000 processes"),
    ] {
        let scratch = counting(worker);
        scratch.configure("execution.ac_retry_attempts", "0");
        if let Some(setting) = setting {
            scratch.configure(setting, "1");
        }
        let report = scratch.run_checks_only().exits(1).json();
        assert_eq!(report["verdict"], "rejected");
        assert!(report["attempts"][0]["cut_short"].as_str().unwrap().contains(reason), "{report}");
        eventually(|| scratch.processes().is_empty());
    }
}

#[test]
fn an_agent_cannot_start_a_run_of_its_own() {
    let scratch = counting("");
    let seed = "echo '{goal: g, acceptance_criteria: [c]}' >$TMPDIR/s.yaml";
    scratch.worker(&format!(
        "{seed}; OUROBOROS_HOME=$TMPDIR/h {} run $TMPDIR/s.yaml 2>&1",
        crate::support::PROGRAM
    ));
    let id = scratch
        .configure(
            "orchestrator.command",
            &json!(["bash", scratch.root.join("agent.sh"), crate::support::PROGRAM]).to_string(),
        )
        .run_checks_only()
        .exits(1)
        .id();
    assert!(
        scratch.events(&id, "attempted")[0]["reply"].to_string().contains("may not start another")
    );
}

#[test]
fn a_spending_limit_pauses_and_holds_until_it_is_raised() {
    for (flag, limit, raised) in
        [("--max-tokens", "400", "--max-tokens 960"), ("--max-cost", "0.003", "--max-cost 0.02")]
    {
        let scratch = Scratch::new();
        scratch.seed(&json!(["f1", "f2", "f3"].map(|name| file_criterion(name, &[]))));
        install(&scratch, "claude", "touch f$OUROBOROS_CRITERIA", "success");
        let ran = scratch
            .run(&["run", "seed.yaml", "--checks-only", "-s", "-m", "mine", flag, limit, "--json"])
            .exits(4);
        let id = ran.id();
        ran.says(&format!("ouroboros resume {id} {raised}"));
        scratch.run(&["resume", &id]).exits(4);
        assert_eq!(scratch.events(&id, "attempted").len(), 2);

        let report = scratch.sh(&format!("$OUROBOROS resume {id} {raised} --json")).exits(0).json();
        assert_eq!(
            (&report["usage"]["calls"], &report["attempts"][2]["agent"]),
            (&json!(3), &json!("Claude Code (mine)"))
        );
    }
}

#[test]
fn the_time_limit_keeps_the_files_of_the_attempt_that_it_interrupts() {
    let scratch = counting(
        "if [ -e half ]; then grep -q interrupted <<<\"$PROMPT\" && echo 2 >n; else touch half; sleep 600; fi",
    );
    let id = scratch
        .run(&["run", "seed.yaml", "--checks-only", "--max-time", "8s", "--json"])
        .exits(4)
        .says("time limit of 8s")
        .id();
    scratch.run(&["resume", &id]).exits(4);
    let report = scratch.run(&["resume", &id, "--max-time", "1h", "--json"]).exits(0).json();
    assert_eq!(
        (&report["changed_files"], scratch.events(&id, "attempted").len()),
        (&json!(["half", "n"]), 1)
    );
    scratch.run(&["replay", &id]).exits(0);
}

#[test]
fn a_limit_that_cannot_be_measured_is_refused() {
    let scratch = counting("echo 2 >n");
    scratch
        .run(&["run", "seed.yaml", "--max-tokens", "5"])
        .exits(2)
        .says("does not report its tokens");
    install(&scratch, "codex", "echo 2 >n", "success");
    scratch
        .run(&["run", "seed.yaml", "--max-cost", "5"])
        .exits(2)
        .says("Codex does not report its cost");
    scratch
        .run(&["run", "seed.yaml", "--checks-only"])
        .exits(0)
        .says("Limits: 4h")
        .says("cost unknown");
}
