//! The log that `OUROBOROS_LOG` turns on: what it shows, where it goes, and what it never holds.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::run::counting;
use crate::server::{Server, model_says};
use crate::support::{PROGRAM, Ran, Scratch, eventually};

const FIRST_LINE: &str = "the log begins";

#[test]
fn it_is_off_unless_asked_for_and_leaves_stdout_alone() {
    let mut scratch = counting("echo 2 >n");
    scratch.set_env("RUST_LOG", "trace");
    scratch.run_checks_only().exits(0).never_says(FIRST_LINE).never_says("git has ended");

    scratch.set_env("OUROBOROS_LOG", "debug");
    let ran = scratch.run_checks_only().exits(0);
    assert_eq!(ran.json()["verdict"], "approved");
    for event in [FIRST_LINE, "git has ended", "a process has ended", "an agent has replied"] {
        assert!(ran.stderr.contains(event), "no `{event}` in:\n{}", ran.stderr);
    }

    scratch.set_env("OUROBOROS_LOG", "ouroboros_agents=info");
    scratch.run_checks_only().exits(0).says("an agent has replied").never_says("git has ended");
}

#[test]
fn a_bad_value_is_refused_with_the_values_that_work() {
    let mut scratch = Scratch::new();
    scratch.set_env("OUROBOROS_LOG", "loud");
    let ran = scratch.run(&["config", "show", "--json"]).exits(2).says("debug or trace");
    assert!(ran.json()["error"].as_str().unwrap().starts_with("OUROBOROS_LOG: `loud`"));
}

#[test]
fn it_holds_no_prompt_or_check_and_is_not_passed_to_either() {
    let mut scratch = Scratch::new();
    let is_unset = "test -z \"$OUROBOROS_LOG\"";
    let criterion = json!({
        "description": "words-of-the-prompt",
        "verify_command": format!(": words-of-the-check; {is_unset} && cat answer"),
        "output_assertion": "words-of-the-output",
    });
    scratch.seed(&json!([criterion])).commit();
    scratch.worker(&format!("echo \"$PROMPT\"; {is_unset} && echo words-of-the-output >answer"));
    scratch.configure("checks.env", "OUROBOROS_LOG");
    scratch.set_env("OUROBOROS_LOG", "trace");

    let ran = scratch.run_checks_only().exits(0);
    // Progress is on stderr too. Only the lines of the log begin with a date.
    let log: Vec<_> = ran.stderr.lines().filter(|line| line.starts_with("20")).collect();
    assert!(log.iter().any(|line| line.contains("a process has ended")), "{}", ran.stderr);
    assert_eq!(log.iter().find(|line| line.contains("words-of-the")), None);
}

#[test]
fn a_retry_is_shown_without_the_key_or_the_servers_words() {
    let server = Server::start(|request, earlier| match earlier {
        0 => (429, json!({"error": {"message": format!("too many like {}", request.body)}})),
        _ => model_says(request, &json!({"reasoning": "r", "score": 1})),
    });
    let mut scratch = Scratch::new();
    scratch.configure("llm.backend", "openai").configure("models.default", "m");
    // The address is logged, so a key in it would be too. It is known only from the state folder.
    scratch.configure("llm.base_url", &format!("{}/dummy-key-1234", server.url));
    scratch.write(scratch.state(".env"), "OPENAI_API_KEY=dummy-key-1234\n");
    scratch.set_env("OUROBOROS_LOG", "trace");

    scratch
        .run(&["qa", "words-of-the-prompt"])
        .exits(0)
        .says("an HTTP request is tried again")
        .says("status=429")
        .says(&format!("{}/[redacted]", server.url))
        .never_says("dummy-key-1234")
        .never_says("too many like")
        .never_says("words-of-the-prompt")
        .never_says("hyper");
}

#[test]
fn a_detached_job_writes_it_to_its_own_log() {
    let mut scratch = counting("echo 2 >n");
    scratch.set_env("OUROBOROS_LOG", "info");
    let id =
        scratch.run(&["run", "seed.yaml", "--checks-only", "--detach", "--json"]).exits(0).id();
    scratch.run(&["job", "wait", &id]).exits(0);
    assert!(
        scratch.read(scratch.state(&format!("logs/{id}.log"))).contains("an agent has replied")
    );
}

#[test]
fn the_terminal_ui_writes_it_to_a_file_that_uninstall_removes() {
    let mut scratch = Scratch::new();
    if !scratch.has("script --version") {
        return;
    }
    scratch.set_env("OUROBOROS_LOG", "debug");
    let line = format!("stty cols 80 rows 24; exec '{PROGRAM}' tui");
    let mut terminal = scratch.command("timeout");
    terminal.args(["120", "script", "-qefc", &line, "../screen"]).env("TERM", "xterm");
    let mut child = terminal.stdin(Stdio::piped()).spawn().unwrap();

    let screen = || fs_err::read_to_string(scratch.root.join("screen")).unwrap_or_default();
    eventually(|| screen().contains("\x1b[?25l"));
    child.stdin.as_mut().unwrap().write_all(b"q").unwrap();
    Ran::of(child).exits(0).never_says(FIRST_LINE);

    let log = scratch.state("logs/tui-debug.log");
    assert!(scratch.read(&log).contains(FIRST_LINE));
    scratch.run(&["uninstall", "--yes"]).exits(0);
    assert!(!log.exists());
}
