//! Our own worker on an HTTP model, and MCP servers.

use serde_json::{Value, json};

use crate::agents::install;
use crate::run::counting;
use crate::server::Server;
use crate::support::Scratch;

/// A model that makes these tool calls, one a turn, and then says that it is done.
fn model(calls: Vec<(&'static str, Value)>) -> Server {
    Server::start(move |_, turn| {
        let message = match calls.get(turn) {
            Some((name, arguments)) => {
                let function = json!({"name": name, "arguments": arguments.to_string()});
                let id = format!("c{turn}");
                let call = json!({"id": id, "type": "function", "function": function});
                json!({"role": "assistant", "tool_calls": [call]})
            }
            None => json!({"role": "assistant", "content": "Done."}),
        };
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 20});
        (200, json!({"choices": [{"message": message}], "usage": usage}))
    })
}

pub(crate) fn project(model: &Server) -> Scratch {
    let mut scratch = counting("");
    scratch.sh("rm ~/.ouroboros/config.yaml").exits(0);
    scratch.set_env("OPENAI_API_KEY", "dummy-key-1234");
    scratch
        .configure("llm.backend", "openai")
        .configure("models.default", "m")
        .configure("llm.base_url", &model.url);
    scratch.configure("execution.ac_retry_attempts", "0");
    scratch
}

/// What the tools returned, as the model's last request had it.
fn results(model: &Server) -> Vec<String> {
    let body: Value = serde_json::from_str(&model.requests().last().unwrap().body).unwrap();
    let tools =
        body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool");
    tools.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn it_reads_searches_edits_and_runs_inside_the_sandbox() {
    let model = model(vec![
        ("read", json!({"path": "n"})),
        ("search", json!({"pattern": "^[0-9]"})),
        ("edit", json!({"path": "n", "old": "7", "new": "2"})),
        ("edit", json!({"path": "n", "old": "1", "new": "2"})),
        ("edit", json!({"path": "a b/$(new)", "new": "text"})),
        ("run", json!({"command": "cat n; echo key=$OPENAI_API_KEY; exit 3"})),
        ("read", json!({"path": "seed.yaml"})),
        ("fly", json!({})),
    ]);
    let report = project(&model).run_checks_only().exits(0).json();
    assert_eq!(
        (&report["changed_files"], &report["usage"]["calls"]),
        (&json!(["a b/$(new)", "n"]), &json!(9))
    );
    let expected = [
        "1\t1",
        "n:1:1",
        "0 times",
        "Written",
        "Written",
        "2\nkey=\n\n[it exited with status 3]",
        "No such file",
        "no tool `fly`",
    ];
    for (result, expected) in results(&model).iter().zip(expected) {
        assert!(result.contains(expected), "{result}");
    }
}

#[test]
fn its_turns_its_context_and_its_tokens_are_bounded() {
    let endless = || model(vec![("run", json!({"command": "seq 100000"})); 99]);
    let model = endless();
    project(&model).run_checks_only().exits(1).says("after 60 turns");
    assert!(model.requests().iter().all(|request| request.body.len() < 200_000));

    let model = endless();
    project(&model)
        .run(&["run", "seed.yaml", "--checks-only", "--max-tokens", "300"])
        .exits(4)
        .says("360 are spent");
}

/// An MCP server of the older protocol, with one tool that answers and one that never does.
fn mcp(request: &Value) -> Value {
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}});
    let result = match request["method"].as_str().unwrap_or_default() {
        "initialize" => {
            json!({
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "t", "version": "1"},
            })
        }
        "tools/list" => json!({"tools": [tool("next"), tool("stall")]}),
        "tools/call" if request["params"]["name"] == "next" => {
            json!({"content": [{"type": "text", "text": "two"}]})
        }
        "tools/call" => loop {
            std::thread::park();
        },
        _ => {
            let error = json!({"code": -32601, "message": "no"});
            return json!({"jsonrpc": "2.0", "id": request["id"], "error": error});
        }
    };
    json!({"jsonrpc": "2.0", "id": request["id"], "result": result})
}

fn with_servers(scratch: &mut Scratch) -> Server {
    let server = Server::start(|request, _| match serde_json::from_str::<Value>(&request.body) {
        _ if !request.head.contains("Bearer open-sesame") => (401, json!({})),
        Ok(call) if call["id"].is_null() => (202, json!({})),
        Ok(call) => (200, mcp(&call)),
        Err(_) => (405, json!({})),
    });
    let servers = json!([
        {
            "name": "count",
            "transport": "streamable-http",
            "url": server.url,
            "headers": {"Authorization": "Bearer ${SESAME}"},
            "timeout": 4,
        },
        {"name": "dead", "command": "false"},
        {"name": "slow", "command": "sleep", "args": ["600"], "timeout": 1},
    ]);
    scratch.set_env("SESAME", "open-sesame");
    scratch.write(scratch.state("mcp_servers.yaml"), json!({"mcp_servers": servers}).to_string());
    server
}

#[test]
fn it_uses_mcp_tools_and_a_bad_server_is_named_and_passed_over() {
    let model = model(vec![
        ("count__next", json!({})),
        ("count__stall", json!({})),
        ("edit", json!({"path": "n", "new": "2"})),
    ]);
    let mut scratch = project(&model);
    let _server = with_servers(&mut scratch);
    scratch
        .run_checks_only()
        .exits(0)
        .says("`dead` is left out")
        .says("`slow` is left out: no answer in 1 s");
    assert_eq!(results(&model)[..2], ["two", "Error: MCP server `count` gave no answer in 4 s"]);

    scratch
        .sh("unset SESAME; $OUROBOROS run seed.yaml")
        .exits(2)
        .says("mcp_servers.yaml:1: the variable SESAME is not set");
}

#[test]
fn a_host_is_given_the_servers_that_answer_and_no_secret_on_its_command_line() {
    for (host, expected) in [("claude", "mcp__count"), ("codex", "mcp_servers.count=")] {
        let mut scratch = counting("");
        let _server = with_servers(&mut scratch);
        install(
            &scratch,
            host,
            "echo 2 >n; echo \"$*\" >arguments; echo $OUROBOROS_MCP_0_0 >header",
            "success",
        );
        scratch.run(&["run", "seed.yaml", "--checks-only", "--apply"]).exits(0);
        let arguments = scratch.read("arguments");
        assert!(
            arguments.contains(expected)
                && !arguments.contains("dead")
                && !arguments.contains("sesame"),
            "{arguments}"
        );
        assert_eq!(scratch.read("header"), "Bearer open-sesame\n");
    }
}
