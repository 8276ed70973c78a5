//! A host's trouble is never the work's fault, and a run gets over it with nobody there.

use serde_json::{Value, json};

use crate::agents::install;
use crate::run::counting;
use crate::support::{Scratch, content_judge, eventually, say};

/// Claude Code at its usage limit, which resets after this many seconds.
fn at_limit(seconds: u32) -> String {
    format!(
        r#"echo '{{"type": "rate_limit_event", "rate_limit_info":' \
            '{{"status": "rejected", "resetsAt": '$(($(date +%s) + {seconds}))'}}}}'
        echo '{{"type": "result", "is_error": true, "result": "Sorry"}}'; exit 1"#
    )
}

/// Installs a Claude Code that has `trouble` in the first call of each role, and then does its work.
fn troubled_once(scratch: &Scratch, trouble: &str) {
    let work = format!(
        "seen=~/.claude/$OUROBOROS_ROLE; if [ ! -e $seen ]; then touch $seen; {trouble}\nfi
        echo 2 >n"
    );
    install(scratch, "claude", &work, "success");
}

fn told(scratch: &Scratch) -> Vec<Value> {
    let lines = fs_err::read_to_string(scratch.home.join("told")).unwrap_or_default();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn assert_one_attempt_on_the_first_tier(report: &Value) {
    let calls = report["attempts"].as_array().unwrap();
    let calls: Vec<_> =
        calls.iter().map(|call| format!("{} {}", call["number"], call["agent"])).collect();
    assert_eq!(calls, [r#"1 "Claude Code (haiku)""#; 2]);
}

#[test]
fn a_limit_a_login_or_a_refusal_pauses_with_its_cause_and_costs_no_attempt() {
    let denial = json!({"tool_name": "Write", "tool_input": {"file_path": ".claude/a.md"}});
    let denied = say(&json!({"type": "result", "result": "No.", "permission_denials": [denial]}));
    let asleep = json!({"type": "system", "error": "rate_limit", "usage_limit": {"resets_at": 1}});
    for (trouble, words) in [
        (at_limit(3_600), "With `--wait`"),
        (format!("{}sleep 600", say(&asleep)), "usage limit"),
        ("echo 'Error: Authentication required.' >&2; exit 1".into(), "not logged in"),
        (format!("{denied}exit"), "refused permission for: Write .claude/a.md"),
        (format!("touch other; {denied}exit"), "refused permission for: Write .claude/a.md"),
    ] {
        let scratch = counting("");
        troubled_once(&scratch, &trouble);
        scratch.configure("notify.command", "cat >>told");
        let id = scratch.run_checks_only().exits(4).says(words).id();
        assert_one_attempt_on_the_first_tier(
            &scratch.run(&["resume", &id, "--json"]).exits(0).json(),
        );

        scratch.run(&["replay", &id]).exits(0);

        // Asking for the end of a run that has ended tells nobody again.
        scratch.run(&["resume", &id]).exits(0);
        let [paused, ended] = &told(&scratch)[..] else { panic!("{:?}", told(&scratch)) };
        assert!(paused["event"] == "paused" && paused["cause"].to_string().contains(words));
        assert_eq!([&ended["session_id"], &ended["verdict"]], [&id, "approved"]);
    }
}

#[test]
fn a_run_waits_for_a_limit_to_reset_and_that_time_is_not_its_own() {
    let scratch = counting("");
    troubled_once(&scratch, &at_limit(31));
    scratch.configure("notify.command", "[sh, -c, 'cat >>told']");
    let flags = ["--checks-only", "--wait", "--max-time", "30s", "--detach", "--json"];
    let id = scratch.run(&[&["run", "seed.yaml"], &flags[..]].concat()).exits(0).id();

    let report = scratch.run(&["job", "wait", &id, "--json"]).exits(0).json();
    assert_one_attempt_on_the_first_tier(&report);
    assert!(report["active_seconds"].as_u64().unwrap() < 30, "{report}");
    eventually(|| told(&scratch).len() == 2);
    assert!(told(&scratch)[0]["event"] == "waiting" && told(&scratch)[0]["resumes_at"].is_string());
    scratch.run(&["replay", &id]).exits(0);
}

#[test]
fn a_wait_has_a_bound_and_can_be_paused() {
    let scratch = counting("");
    install(&scratch, "claude", &at_limit(3_600), "success");
    scratch.configure("limits.wait", "true").configure("limits.wait_seconds", "60");
    let id = scratch.run_checks_only().exits(4).never_says("Waiting").id();

    scratch.configure("limits.wait_seconds", "7200").configure("notify.command", "cat >>told");
    let mut resume = scratch.command(crate::support::PROGRAM);
    let resumed = resume.args(["resume", &id]).spawn().unwrap();
    eventually(|| !told(&scratch).is_empty());
    scratch.run(&["pause", &id]).exits(0);
    crate::support::Ran::of(resumed).exits(4).says("Waiting until").says("you asked for a pause");
}

#[test]
fn overload_is_tried_again_and_a_failing_notifier_changes_nothing() {
    let scratch = counting("");
    let overloaded = json!({"type": "result", "is_error": true, "api_error_status": 529});
    troubled_once(&scratch, &format!("{}exit 1", say(&overloaded)));
    scratch.configure("notify.command", "echo no such channel >&2; false");
    let ran =
        scratch.run_checks_only().exits(0).says("Trying again in 2 s").says("no such channel");
    assert_one_attempt_on_the_first_tier(&ran.json());
}

#[test]
fn every_role_goes_to_a_backup_host_and_only_to_one_that_was_named() {
    let scratch = counting("");
    install(&scratch, "claude", &at_limit(3_600), "success");
    let turn = |reply: &Value| {
        let item = json!({"type": "agent_message", "text": reply.to_string()});
        say(&json!({"type": "item.completed", "item": item}))
            + &say(&json!({"type": "turn.completed"}))
    };
    let checks = json!({"criteria": [{"number": 1, "cases": []}]});
    let roles = format!(
        "case $OUROBOROS_ROLE in judge) {} exit ;; check-author) {} exit ;; esac; echo 2 >n",
        turn(&content_judge(1)),
        turn(&checks),
    );
    install(&scratch, "codex", &roles, "success");
    let id = scratch.run(&["run", "seed.yaml", "--json"]).exits(4).id();

    scratch.configure("orchestrator.backup_hosts", "gemini,codex");
    let report =
        scratch.run(&["resume", &id, "--json"]).exits(0).says("Going on with Codex").json();
    assert_eq!(report["attempts"][0]["agent"], "Codex", "{report}");
    assert!(scratch.events(&id, "attempted")[0]["route"].is_null());
    scratch.run_checks_only().exits(0).says("Gemini CLI was not found");

    install(&scratch, "codex", "echo \"You’ve hit your usage limit.\" >&2; exit 1", "success");
    scratch.run_checks_only().exits(4).says("Codex has reached a rate or usage limit");
}

#[test]
fn a_host_that_stays_after_its_last_event_is_ended() {
    let scratch = counting("");
    let done = say(&json!({"type": "result", "result": "Done."}));
    install(
        &scratch,
        "claude",
        &format!("echo 2 >n; {done}while sleep 1; do echo {{}}; done"),
        "success",
    );
    let report = scratch.run_checks_only().exits(0).json();
    assert!(report["attempts"][0]["cut_short"].is_null(), "{report}");
    eventually(|| scratch.processes().is_empty());
}

#[test]
fn a_refusal_that_the_worker_has_got_round_is_only_named() {
    let scratch = counting("");
    let denial = json!({"tool_name": "Bash", "tool_input": {"command": "curl x"}});
    let done = say(&json!({"type": "result", "result": "Done.", "permission_denials": [denial]}));
    install(&scratch, "claude", &format!("echo 2 >n; {done}exit"), "success");
    scratch.run_checks_only().exits(0).says("refused permission for: Bash curl x");
}

#[test]
fn a_refusal_that_stays_holds_up_failing_work_only_once_an_attempt() {
    let scratch = counting("");
    let denial = json!({"tool_name": "Bash", "tool_input": {"command": "curl x"}});
    let done = say(&json!({"type": "result", "result": "Done.", "permission_denials": [denial]}));
    let work = format!("echo $((4 - OUROBOROS_ATTEMPT)) >n; {done}exit");
    install(&scratch, "claude", &work, "success");
    let id = scratch.run_checks_only().exits(4).id();
    scratch.run(&["resume", &id]).exits(0).says("attempt 2");
}

#[test]
fn an_old_host_is_named_as_such() {
    for (version, is_old) in [("2.0.9", true), ("2.10.0", false)] {
        let scratch = counting("");
        let host = format!(
            "[ $1 = --version ] && echo '{version} (Claude Code)' && exit; echo 'unknown option' >&2; exit 1"
        );
        install(&scratch, "claude", &host, "success");
        let words = format!("Claude Code {version} is older than");
        for ran in
            [scratch.run_checks_only().exits(1).says("unknown option"), scratch.run(&["doctor"])]
        {
            assert_eq!(format!("{}{}", ran.stdout, ran.stderr).contains(&words), is_old);
        }
    }
}
