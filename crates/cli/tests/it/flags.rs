//! A flag that cannot take effect is refused or named, and is never dropped.

use serde_json::json;

use crate::auto::{language, scripted};
use crate::support::{Ran, Scratch, file_criterion};

/// Runs a command line in which `ID` stands for `id`.
fn run_line(scratch: &Scratch, line: &str, id: &str) -> Ran {
    let line = line.replace("ID", id);
    scratch.run(&line.split(' ').collect::<Vec<_>>())
}

/// A project with one criterion, and another Seed beside it.
fn project(worker: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.seed(&json!([file_criterion("f", &[])])).worker(worker);
    scratch.write("other/seed.yaml", "{goal: Another, acceptance_criteria: [It works]}");
    scratch
}

#[test]
fn a_run_keeps_what_it_began_with_and_may_be_told_that_again() {
    let scratch = project("touch f");
    let id = run_line(&scratch, "run seed.yaml --checks-only --jobs 2 --json", "").exits(0).id();

    for (line, words) in [
        ("run --resume ID --strict", "`--strict` cannot apply"),
        ("run --resume ID --apply", "ouroboros apply"),
        ("run --resume ID --jobs 3", "`--jobs 3` cannot apply"),
        ("run --resume ID --sequential", "`--jobs 1` cannot apply"),
        ("run --resume ID --no-auto-evolve", "`--no-auto-evolve` cannot apply"),
        ("run --resume ID --project-dir other", "not in other"),
        ("run other/seed.yaml --resume ID", "has another Seed"),
        ("ralph ID --jobs 3", "`--jobs 3` cannot apply"),
        ("evolve ID --project-dir other", "not in other"),
        ("evolve ID --lineage name", "cannot be renamed"),
        ("tui ID ID", "second id"),
    ] {
        run_line(&scratch, line, &id).exits(2).says(words);
    }
    assert!(!scratch.project.join("f").exists());

    let repeated = "run seed.yaml --resume ID --checks-only --jobs 2 --project-dir .";
    run_line(&scratch, repeated, &id).exits(0).never_says("warning");
    run_line(&scratch, "resume ID --max-time 5m", &id).exits(0).says("limits had no effect");
    run_line(&scratch, "resume ID --model other", &id).exits(0).says("model had no effect");
    run_line(&scratch, "evolve ID --queue q", &id).exits(0).says("without `--executor temporal`");
}

#[test]
fn a_named_lineage_keeps_its_options_when_its_seed_is_given_again() {
    let scratch = project("touch f");
    let line = "evolve seed.yaml --lineage name --checks-only";
    run_line(&scratch, line, "").exits(0);
    run_line(&scratch, &format!("{line} --strict"), "").exits(2).says("`--strict` cannot apply");
}

#[test]
fn an_auto_and_its_run_keep_what_they_began_with() {
    let scratch = scripted(&language(), "");
    let done = scratch.run(&["auto", "greet", "--json"]).exits(0).json();
    let auto = done["auto_session_id"].as_str().unwrap();
    let run = done["session_id"].as_str().unwrap();

    for (line, id, status, words) in [
        ("auto --resume ID --apply", auto, 2, "`--apply` cannot apply"),
        ("auto --resume ID --no-auto-evolve", auto, 2, "`--no-auto-evolve` cannot apply"),
        ("auto --resume ID --project-dir ..", auto, 2, "not in .."),
        ("auto --resume ID --skip-run", auto, 2, "has begun its run"),
        ("auto --resume ID --max-repair-rounds 1", auto, 0, "rounds had no effect"),
        ("auto --resume ID --requester-timeout 9", auto, 0, "without `--requester-command`"),
        ("run --resume ID --checks-only", run, 2, "`--checks-only` cannot apply"),
    ] {
        run_line(&scratch, line, id).exits(status).says(words);
    }

    let interview = done["interview_id"].as_str().unwrap();
    run_line(&scratch, "pm --resume ID --output pm.md", interview).exits(2).says("ends in a Seed");
}

#[test]
fn a_new_choice_of_agent_reaches_a_job_in_the_background() {
    let scratch = project("echo $RANDOM$RANDOM >noise");
    let id = scratch.run_checks_only().exits(1).id();

    // That agent is not installed here, so the job can only stop by naming it.
    run_line(&scratch, "evolve ID --runtime codex --detach", &id);
    run_line(&scratch, "job wait ID", &id).says("codex");
}

#[test]
fn flags_of_python_ouroboros_that_are_not_read_are_named_on_stderr() {
    let scratch = Scratch::new();
    for (line, flag) in [
        ("auto --status --complete-product", "--complete-product"),
        ("mcp serve --idle-timeout 60", "--idle-timeout"),
        ("setup --opencode-mode plugin undo", "--opencode-mode"),
        ("setup --mcp-mode stdio undo", "--mcp-mode"),
    ] {
        let ran = run_line(&scratch, line, "").exits(0);
        assert!(ran.stderr.contains(&format!("`{flag}` has no effect")), "{}", ran.stderr);
        assert!(!ran.stdout.contains(flag), "{}", ran.stdout);
    }
}

#[test]
fn a_dry_run_that_would_change_something_is_refused() {
    let scratch = Scratch::new();
    scratch.run(&["setup", "register", ".", "--dry-run"]).exits(2).says("`--dry-run`");
    assert_eq!(scratch.run(&["brownfield", "--json"]).json(), json!([]));
}
