use serde_json::json;

use crate::run::counting;
use crate::support::Scratch;

const ORIGINAL: &str = include_str!("../../testdata/config-0.59.9.yaml");

#[test]
fn the_file_of_python_ouroboros_is_used_and_keeps_its_shape() {
    let scratch = Scratch::new();
    let original = format!("# mine\n{ORIGINAL}");
    scratch.write(scratch.state("config.yaml"), &original).run(&["config", "validate"]).exits(0);
    assert_eq!(scratch.run(&["config", "show", "llm", "--json"]).json()["llm"]["backend"], "codex");

    // It would not understand these, so they go elsewhere.
    scratch
        .configure("orchestrator.runtime_backend", "command")
        .configure("orchestrator.command", "[sh, -c, 'a: b']");
    assert_eq!(scratch.read(scratch.state("config.yaml")), original);
    scratch.configure("execution.ac_retry_attempts", "5");
    assert_eq!(
        scratch.read(scratch.state("config.yaml")),
        original.replace("ac_retry_attempts: 2", "ac_retry_attempts: 5")
    );

    let shown = || scratch.run(&["config", "show", "--json"]).json()["orchestrator"].take();
    assert_eq!(
        (&shown()["runtime_backend"], &shown()["command"]),
        (&json!("command"), &json!(["sh", "-c", "a: b"]))
    );
    scratch.run(&["config", "backend", "claude_code"]).exits(0);
    assert_eq!(shown()["runtime_backend"], "claude");
}

#[test]
fn a_faulty_file_names_its_line() {
    for (content, words) in [
        ("llm:\n  backend: a: b", "not valid YAML"),
        ("orchestrator:\n  runtime_backnd: codex", "Did you mean `runtime_backend`"),
        ("\nruntime_backend: codex", "indented under `orchestrator:`"),
        ("execution:\n  ac_retry_attempts: many", "must be a whole number"),
        ("orchestrator:\n  runtime_backend: clod", "`clod` is not an agent"),
        ("orchestrator:\n  runtime_backend: command", "no `orchestrator.command`"),
    ] {
        let scratch = counting("");
        scratch.write(scratch.state("config.yaml"), content);
        for arguments in [&["config", "validate"], &["run", "seed.yaml"]] {
            scratch.run(arguments).exits(2).says("config.yaml:2: ").says(words);
        }
    }
}

#[test]
fn a_value_is_checked_before_it_is_written() {
    let scratch = Scratch::new();
    scratch
        .run(&["config", "set", "checks.netwrk", "true"])
        .exits(2)
        .says("Did you mean `checks.network`");
    scratch.run(&["config", "set", "checks.sandbox", "docker"]).exits(2).says("one of auto");
    scratch.run(&["config", "backend", "ollama"]).exits(2).says("cannot edit files");
    assert_eq!(scratch.run(&["config", "init", "--json"]).exits(0).json()["created"], true);
    scratch
        .configure("checks.network", "true")
        .run(&["config", "show", "checks"])
        .says("checks.network = true");
    assert_eq!(scratch.run(&["config", "init", "--json"]).exits(0).json()["created"], false);
    assert!(scratch.read(scratch.state("settings.yaml")).contains("# Names of variables"));
}

#[test]
fn a_repository_chooses_no_agent() {
    let scratch = counting("echo 2 >n");
    scratch
        .write(".env", "OUROBOROS_AGENT_RUNTIME=codex")
        .write(".ouroboros/config.yaml", "orchestrator: {runtime_backend: codex}");
    scratch.run_checks_only().exits(0).says("Worker: the command");
    scratch
        .sh("OUROBOROS_AGENT_RUNTIME=codex $OUROBOROS run seed.yaml")
        .exits(2)
        .says("Codex was not found");
}
