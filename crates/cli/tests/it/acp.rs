//! An agent that speaks the Agent Client Protocol, played by a script.

use serde_json::{Value, json};

use crate::run::counting;
use crate::support::{Scratch, say};

/// A project whose agent opens a session as usual, and runs the bash of `turn` for its prompt.
fn with_agent(turn: &str) -> Scratch {
    let scratch = counting("");
    let agent = format!(
        "echo a banner; read -r _; {} read -r _; {} read -r _; {turn}",
        say(&json!({"id": 1, "result": {"protocolVersion": 1}})),
        say(&json!({"id": 2, "result": {"sessionId": "s"}})),
    );
    let command = json!({"mine": ["bash", scratch.root.join("acp.sh")]});
    scratch.write("../acp.sh", agent).configure("orchestrator.acp_agents", &command.to_string());
    scratch.configure("orchestrator.runtime_backend", "mine");
    scratch
}

fn update(update: &Value) -> String {
    say(&json!({"method": "session/update", "params": {"update": update}}))
}

#[test]
fn a_permission_is_granted_an_unknown_request_is_refused_and_cached_tokens_count() {
    let options = json!([{"kind": "reject_once", "optionId": "no"}, {"kind": "allow_always", "optionId": "ja"}]);
    let usage = json!({"inputTokens": 10, "outputTokens": 5, "totalTokens": 105});
    let turn = [
        say(&json!({"id": "a", "method": "fs/read_text_file"})),
        "read -r refusal\n".into(),
        say(
            &json!({"id": 3, "method": "session/request_permission", "params": {"options": options}}),
        ),
        "read -r choice; [[ $refusal = *-32601* && $choice = *ja* ]] && echo 2 >n\n".into(),
        update(&json!({"sessionUpdate": "tool_call", "title": "Edit n"})),
        say(&json!({"id": 3, "result": {"stopReason": "end_turn", "usage": usage}})),
    ];
    let ran = with_agent(&turn.concat()).run_checks_only().exits(0).says("Edit n");
    assert_eq!(ran.json()["usage"]["input_tokens"], 100);
}

#[test]
fn its_trouble_is_named() {
    let error = |code, message| say(&json!({"id": 3, "error": {"code": code, "message": message}}));
    for (turn, status, words) in [
        (error(-32_000, "Who are you?"), 4, "not logged in"),
        (error(-32_000, "Your quota is used up"), 4, "usage limit"),
        (error(-32_603, "Broken"), 1, "session/prompt: Broken"),
        (say(&json!({"id": 3, "result": {"stopReason": "end_turn"}})), 1, "without a word"),
        ("echo out of memory >&2; exit 3".into(), 1, "status 3: out of memory"),
    ] {
        with_agent(&turn).run_checks_only().exits(status).says(words);
    }
}
