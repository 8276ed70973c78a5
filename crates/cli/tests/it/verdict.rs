//! Endings that are neither a pass nor a plain failure, and verdicts that are drawn from a record.

use serde_json::{Value, json};

use crate::agents::install;
use crate::contract::doubled;
use crate::run::counting;
use crate::support::{Ran, Scratch, content_judge, file_criterion};

fn with_command(command: &str, worker: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.seed(&json!([{"description": "It works", "verify_command": command}])).worker(worker);
    scratch
}

/// With every retry and generation that a user gets, so that a needless one would be counted.
fn run_to_the_end(scratch: &Scratch) -> Ran {
    scratch.run(&["run", "seed.yaml", "--checks-only", "--json"])
}

#[test]
fn a_suite_that_times_out_pauses_before_any_spend_and_is_never_approved() {
    let scratch = counting("echo 2 >n");
    scratch.write(".ouroboros/mechanical.toml", "test = 'sleep 600'\ntimeout = 1");
    let paused = run_to_the_end(&scratch).exits(4).says("does not finish within 1 s");
    let id = paused.says("`timeout` in .ouroboros/mechanical.toml").id();
    assert!(scratch.events(&id, "attempted").is_empty());

    let resumed = scratch.run(&["resume", &id, "--json"]).exits(3).says("Raise `timeout`");
    assert_eq!(resumed.never_says("pre_existing").evidence(), "proved");
}

#[test]
fn a_command_that_only_timed_out_on_the_base_proves_nothing() {
    let scratch = with_command("sleep $(cat delay) && grep -q hello greeting", "echo 0 >delay");
    scratch.write("delay", "600").write("greeting", "hello");
    scratch.configure("execution.verify_command_timeout_seconds", "3");
    let ran = run_to_the_end(&scratch).exits(3).says("only timed out on the old code");
    assert_eq!(ran.says("execution.verify_command_timeout_seconds").evidence(), "unverified");
}

/// The second attempt is right only if its prompt names the mistake.
#[test]
fn a_typo_in_the_workers_script_is_a_failure_that_is_retried() {
    let worker = r#"grep -q ad_item <<<"$PROMPT" && call=add_item || call=ad_item
        printf 'add_item() { echo added; }\n%s\n' $call >todo.sh"#;
    let scratch = with_command("bash todo.sh | grep -q added", worker);
    let ran = scratch.write("todo.sh", "exit 2\n").run_checks_only().exits(0);
    let ran = ran.says("criterion 1 is not met").never_says("not installed");
    assert_eq!(ran.evidence(), "proved");
    assert_eq!(scratch.events(&ran.id(), "attempted").len(), 2);
}

#[test]
fn a_typo_that_stays_is_rejected_and_no_tool_is_blamed() {
    let scratch = with_command("bash todo.sh | grep -q added", "echo ad_item >todo.sh");
    scratch.write("todo.sh", "exit 2\n").configure("execution.ac_retry_attempts", "0");
    let ran = scratch.run(&["run", "seed.yaml", "--checks-only", "--no-auto-evolve"]).exits(1);
    ran.says("the work calls `ad_item`").never_says("not installed");
}

/// The base stops before it comes to the tool, and the work names it too, as it would a typo.
#[test]
fn a_tool_that_the_seeds_command_misses_is_not_blamed_on_the_work() {
    let scratch = with_command("test -e app && no-such-linter app", "echo '# no-such-linter' >app");
    let ran = run_to_the_end(&scratch).exits(3).says("`no-such-linter` is not installed");
    assert_eq!(ran.evidence(), "unverified");
    assert_eq!([&ran.json()["usage"]["calls"], &ran.json()["generations"]], [1, 1]);
}

#[test]
fn a_command_that_is_not_valid_bash_is_found_early_and_costs_one_attempt() {
    let scratch = with_command("if grep -q plum label; then true", "echo plum >label");
    let review = scratch.run(&["seed", "check", "seed.yaml", "--json"]).exits(0).json();
    let mut findings = review["findings"].as_array().unwrap().iter();
    let finding = findings.find(|finding| finding["code"] == "bad_syntax").unwrap();
    assert_eq!((&finding["criterion"], &review["grade"]), (&json!(1), &json!("C")));

    let ran = run_to_the_end(&scratch).exits(3).says("not valid bash").says("seed check");
    assert_eq!(ran.evidence(), "unverified");
    assert_eq!([&ran.json()["usage"]["calls"], &ran.json()["generations"]], [1, 1]);
}

#[test]
fn no_break_spaces_in_a_command_are_named_before_any_work() {
    let scratch = with_command("grep\u{a0}-q\u{a0}plum label", "echo plum >label");
    scratch.run(&["seed", "check", "seed.yaml"]).exits(0).says("no-break spaces").says("Grade B");
    let progress = scratch.run_checks_only().stderr;
    assert!(progress.split("Deliver").next().unwrap().contains("no-break spaces"), "{progress}");
}

#[track_caller]
fn assert_unconfined(report: &Value) {
    let confinement = &report["confinement"];
    assert_eq!(confinement["mechanism"], "none", "{confinement}");
    let names_network = |list: &str| confinement[list].to_string().contains("network");
    assert!(names_network("not_enforced") && !names_network("enforced"), "{confinement}");
}

#[test]
fn an_acceptance_does_not_claim_a_sandbox_that_was_turned_on_after_the_checks() {
    let scratch = Scratch::new();
    if !scratch.has_sandbox() {
        return;
    }
    scratch.seed(&json!([file_criterion("a", &[]), "It looks right"])).worker("touch a");
    let id = scratch.configure("checks.sandbox", "none").run_checks_only().exits(3).id();

    scratch.configure("checks.sandbox", "bubblewrap");
    assert_unconfined(&scratch.run(&["accept", &id, "2", "--json"]).exits(0).json());
    // A new evaluation runs every check again, and so has earned the claim.
    let afresh = scratch.run(&["evaluate", &id, "--json"]).exits(0).json();
    assert_eq!(afresh["confinement"]["mechanism"], "bubblewrap");
}

/// The judge fails at first, so the checks are on record and no verdict is.
#[test]
fn a_strict_resume_does_not_claim_a_sandbox_that_was_turned_on_after_the_checks() {
    let scratch = doubled();
    if !scratch.has_sandbox() {
        return;
    }
    scratch.role("judge", "echo LGTM").configure("checks.sandbox", "none");
    let id = scratch.run(&["run", "seed.yaml", "--strict", "--json"]).exits(1).id();

    scratch.reply("judge", &content_judge(1)).configure("checks.sandbox", "bubblewrap");
    let resumed = scratch.run(&["resume", &id, "--json"]).exits(3).says("sandbox was missing");
    assert_unconfined(&resumed.json());
}

#[test]
fn an_attempt_that_was_cut_short_is_retried_although_only_a_judge_can_decide() {
    for ending in ["exit 1", "sleep 600"] {
        let scratch = Scratch::new();
        let seed = "{goal: Explain tides, task_type: research, acceptance_criteria: [It says why]}";
        let worker = format!(
            r#"grep -q 'cut short' <<<"$PROMPT" || {{ echo Tides >report.md; {ending}; }}
            echo follow the moon >>report.md"#
        );
        let mut judgement = content_judge(1);
        judgement["criteria"][0]["quotes"] = json!([{"path": "report.md", "text": "the moon"}]);
        scratch
            .write("seed.yaml", seed)
            .worker(&worker)
            .reply("check-author", &json!({"criteria": [{"number": 1, "judge_only": "Prose."}]}))
            .reply("judge", &judgement)
            .configure("limits.attempt_seconds", "3");

        let ran = scratch.run(&["run", "seed.yaml", "--no-auto-evolve", "--json"]).exits(0);
        assert_eq!(ran.evidence(), "judged", "{ending}");
        let attempts = scratch.events(&ran.id(), "attempted");
        let cut_short: Vec<_> = attempts.iter().map(|one| one["cut_short"].is_string()).collect();
        assert_eq!(cut_short, [true, false], "{ending}");
    }
}

/// Only an upgrade leads a resume down another path, so the record is edited to stand for one.
#[test]
fn a_step_that_was_recorded_for_another_input_pauses_the_resume_once() {
    let scratch = counting("");
    install(&scratch, "claude", "echo $OUROBOROS_ATTEMPT >n", "success");
    let limited = ["run", "seed.yaml", "--checks-only", "--max-tokens", "1", "--json"];
    let id = scratch.run(&limited).exits(4).id();
    let journal = rusqlite::Connection::open(scratch.state("journal.db")).unwrap();
    journal.execute_batch("DROP TRIGGER events_are_not_updated").unwrap();
    let edit = "UPDATE events SET event = json_replace(event, '$.input', 'another')
        WHERE step = 'unit/1/attempt/1'";
    assert_eq!(journal.execute(edit, []), Ok(1));

    let resume = || scratch.run(&["resume", &id, "--max-tokens", "5000"]);
    resume()
        .exits(4)
        .says("`unit/1/attempt/1` was recorded for another input")
        .says(&format!("ouroboros resume {id}"));
    assert_eq!(scratch.events(&id, "attempted").len(), 1);
    resume().exits(0).never_says("another input");
    assert_eq!(scratch.events(&id, "attempted").len(), 2);
    scratch.run(&["replay", &id]).exits(0);
}
