//! Hosts, played by their recorded output, and HTTP models, played by a server on loopback.

use serde_json::json;

use crate::run::counting;
use crate::server::{Server, model_says};
use crate::support::Scratch;

/// Installs a stand-in for `host` that does `work`, prints a recorded transcript and exits with 0.
pub(crate) fn install(scratch: &Scratch, host: &str, work: &str, transcript: &str) {
    let recorded =
        format!("{}/../agents/testdata/{host}-{transcript}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let program = scratch.root.join("hosts").join(host);
    scratch.write(
        &program,
        format!("#!/usr/bin/env bash\n{work}\ncat <<'END'\n{}END\n", scratch.read(recorded)),
    );
    scratch.sh(&format!("chmod +x {}; rm -f ~/.ouroboros/config.yaml", program.display())).exits(0);
}

#[test]
fn the_installed_host_is_used_and_named() {
    for (host, title) in [("claude", "Claude Code"), ("codex", "Codex")] {
        let scratch = counting("");
        install(&scratch, host, "grep -q 'n is one more' && echo 2 >n", "success");
        let ran = scratch
            .run_checks_only()
            .exits(0)
            .says(&format!("Worker: {title}. Found on PATH"))
            .says("/project/hello.txt");
        assert_eq!(ran.json()["usage"]["input_tokens"], 200);
    }
}

#[test]
fn a_host_that_is_logged_out_pauses_the_run_even_if_it_exits_with_0() {
    for (host, hint) in [("claude", "log in"), ("codex", "codex login")] {
        let scratch = counting("");
        install(&scratch, host, "", "error-401");
        let ran = scratch.run_checks_only().exits(4).says("401").says(hint);
        assert_eq!(ran.json()["verdict"], json!(null));
        install(&scratch, host, "echo 2 >n", "success");
        scratch.run(&["resume", &ran.id()]).exits(0);
    }
}

#[test]
fn a_missing_agent_is_named_before_anything_starts() {
    let scratch = counting("");
    scratch.sh("rm ~/.ouroboros/config.yaml").exits(0);
    scratch.run_checks_only().exits(2).says("no coding agent was found").says("npm install");
    scratch.run(&["run", "seed.yaml", "--runtime", "codex"]).exits(2).says("Codex was not found");
    scratch.run(&["status", "health"]).exits(1).says("no coding agent");
    assert_eq!(scratch.run(&["status", "executions", "--json"]).json(), json!([]));
}

pub(crate) fn over_http(server: &Server, model: &str) -> Scratch {
    let mut scratch = Scratch::new();
    scratch.set_env(
        &format!("{}_API_KEY", model.split('/').next().unwrap().to_uppercase()),
        "dummy-key-1234",
    );
    scratch
        .configure("llm.backend", "api")
        .configure("models.default", model)
        .configure("llm.base_url", &server.url);
    scratch
}

#[test]
fn each_provider_is_spoken_to_in_its_own_protocol() {
    for (model, path) in [
        ("anthropic/claude-x", "/messages"),
        ("openai/gpt-x", "/chat/completions"),
        ("gemini/gemini-x", "/models/gemini-x:streamGenerateContent?alt=sse"),
        ("deepseek/deepseek-x", "/chat/completions"),
        ("openrouter/vendor/x", "/chat/completions"),
        ("ollama/x:7b", "/api/chat"),
    ] {
        let server = Server::start(|request, _| {
            model_says(request, &json!({"score": 0.9, "reasoning": "Good."}))
        });
        over_http(&server, model).run(&["qa", "some text"]).exits(0);
        let request = &server.requests()[0];
        assert!(request.head.starts_with(&format!("POST {path} ")), "{}", request.head);
        assert!(
            request.head.contains("dummy-key-1234") || model.starts_with("ollama"),
            "{}",
            request.head
        );
        assert!(request.body.contains("# Reviewer") && request.body.contains("some text"));
    }
}

#[test]
fn an_api_fault_gives_its_cause_after_bounded_retries() {
    for (http, status, words, requests) in [
        (401, 4, "Check OPENAI_API_KEY", 1),
        (429, 4, "rate or usage limit", 4),
        (404, 1, "status 404", 1),
    ] {
        let server =
            Server::start(move |_, _| (http, json!({"error": {"message": "no, dummy-key-1234"}})));
        over_http(&server, "openai/x")
            .run(&["qa", "text"])
            .exits(status)
            .says(words)
            .never_says("dummy-key")
            .never_says("score");
        assert_eq!(server.requests().len(), requests);
    }
}

#[test]
fn a_passing_limit_or_a_refused_schema_is_got_over() {
    let server = Server::start(|request, earlier| match earlier {
        0 => (429, json!({})),
        _ if request.body.contains("response_format") => {
            (400, json!({"error": {"message": "no schemas"}}))
        }
        _ => model_says(request, &json!({"score": 0.9, "reasoning": "Good."})),
    });
    over_http(&server, "deepseek/x").run(&["qa", "text"]).exits(0);
}
