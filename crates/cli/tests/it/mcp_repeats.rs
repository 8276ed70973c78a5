//! MCP clients as they really are: they repeat calls, send broken lines, and read our text.

use std::io::{BufRead, BufReader, Read, Write};

use serde_json::{Value, json};

use crate::auto::{language, scripted};
use crate::mcp::McpClient;
use crate::rounds::round;
use crate::support::{PROGRAM, Scratch, file_criterion};

#[test]
fn a_pending_interview_or_run_that_is_asked_for_again_is_the_same_job() {
    let scratch = scripted(&language(), "sleep 600");
    scratch.seed(&json!([file_criterion("a", &[])])).configure("mcp.patience_seconds", "0");
    let mut client = McpClient::plain(&scratch);
    for (tool, arguments, other) in [
        ("interview", json!({"initial_context": "greet"}), json!({"initial_context": "wave"})),
        (
            "start_execute_seed",
            json!({"seed_path": "seed.yaml"}),
            json!({"seed_path": "seed.yaml", "checks_only": true}),
        ),
    ] {
        let jobs =
            [&arguments, &arguments, &other].map(|one| client.call(tool, one)["job_id"].take());
        for job in &jobs {
            client.raw("cancel_job", &json!({"job_id": job}));
        }
        assert!(jobs[0] == jobs[1] && jobs[1] != jobs[2], "{jobs:?}");
    }
}

#[test]
fn an_answer_that_is_sent_again_is_not_taken_for_the_next_questions() {
    let scratch = Scratch::new();
    let questions = ["Where?", "Which jars?", "Labelled?", "Sealed?", "Sold?"]
        .map(|text| json!({"text": text}));
    scratch.worker("").reply("interviewer", &round(0.5, &json!(questions[..3])));
    let mut client = McpClient::plain(&scratch);
    let id = client.finish("interview", &json!({"initial_context": "jars"}))["session_id"].take();
    scratch.reply("interviewer", &round(0.5, &json!(questions[3..])));

    for (answer, last_question, recorded) in [
        ("In the cellar", None, 1),
        ("In the cellar", None, 1),
        ("In the cellar", Some("Q2. Which jars?"), 2),
        ("yes", None, 3),
        ("yes", Some("Labelled?"), 3),
        ("yes", None, 4),
    ] {
        let turn = json!({"session_id": id, "answer": answer, "last_question": last_question});
        client.finish("interview", &turn);
        let answers = scratch.run(&["init", "list", "--json"]).json()[0]["answers"].take();
        assert_eq!(answers, recorded, "{turn}");
    }
}

#[test]
fn a_line_that_cannot_be_parsed_gets_an_error_and_the_server_goes_on() {
    let scratch = Scratch::new();
    let hello = json!({"id": 1, "jsonrpc": "2.0", "method": "initialize", "params": hello("test")});
    let half_a_pair = r#"{"jsonrpc": "2.0", "id": 2, "method": "ping", "params": {"a": "\ud83d"}}"#;
    let ping = r#"{"jsonrpc": "2.0", "id": 3, "method": "ping"}"#;
    scratch.write("lines", format!("\u{feff}{hello}\r\n\nnot JSON\n{half_a_pair}\n{ping}\n"));

    let replies = scratch.sh("$OUROBOROS mcp serve <lines").exits(0).stdout;
    let mut codes: Vec<_> = replies
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .map(|reply| format!("{} {}", reply["id"], reply["error"]["code"]))
        .collect();
    codes.sort();
    assert_eq!(codes, ["1 null", "2 -32700", "3 null", "null -32700"]);
}

#[test]
fn every_id_that_is_handed_out_can_be_looked_up() {
    let scratch = scripted(&language(), "");
    scratch.reply("reviewer", &json!({"score": 0.9, "reasoning": "It is fine."}));
    let mut client = McpClient::plain(&scratch);
    let job = client.call("start_auto", &json!({"goal": "greet", "skip_run": true}));
    scratch.run(&["job", "wait", job["job_id"].as_str().unwrap()]).exits(0);
    let auto = scratch.run(&["job", "result", job["job_id"].as_str().unwrap(), "--json"]).json();
    let review = client.finish("qa", &json!({"artifact": "a text", "quality_bar": "Fine"}));

    let ids = ["auto_session_id", "interview_id", "seed_id"].map(|name| &auto[name]);
    for id in ids.into_iter().chain([&review["qa_session_id"], &review["job_id"]]) {
        let id = id.as_str().unwrap();
        scratch.run(&["status", "execution", id]).exits(0);
        scratch.run(&["status", "execution", id, "--events"]).exits(0);
        scratch.run(&["job", "status", id]).exits(0);
        client.call("session_status", &json!({"session_id": id}));
        client.call("job_status", &json!({"job_id": id}));
    }
    scratch
        .run(&["status", "execution", review["qa_session_id"].as_str().unwrap()])
        .says("It is fine.");
    scratch.run(&["status", "execution", "qa-none"]).exits(2).says("nothing has the id");
}

fn hello(client: &str) -> Value {
    let client = json!({"name": client, "version": "1"});
    json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
}

/// Calls a tool as ourocode does: with no token, in a session of its own, reading a raw socket.
fn call_as_ourocode(address: &str, tool: &str, arguments: &Value) -> (String, Value) {
    let post = |session: &str, mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        let (body, mut response) = (message.to_string(), String::new());
        let mut socket = std::net::TcpStream::connect(address).unwrap();
        write!(
            socket,
            "POST /mcp HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\n{session}\
             Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n\
             Content-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        socket.read_to_string(&mut response).unwrap();
        response
    };
    let opened = post("", json!({"id": "i", "method": "initialize", "params": hello("ourocode")}));
    let session = opened.lines().find(|line| line.starts_with("mcp-session-id")).unwrap();
    let session = format!("{session}\r\n");
    post(&session, json!({"method": "notifications/initialized"}));

    let params = json!({"name": format!("ouroboros_{tool}"), "arguments": arguments});
    let response = post(&session, json!({"id": "c", "method": "tools/call", "params": params}));
    // It gives up on a stream whose first event is not JSON.
    let first = response.lines().find_map(|line| line.strip_prefix("data:")).unwrap();
    let mut result = serde_json::from_str::<Value>(first).unwrap()["result"].take();
    (result["content"][0]["text"].as_str().unwrap().into(), result["_meta"].take())
}

#[test]
fn ourocode_finds_what_it_looks_for_from_the_first_question_to_the_seed() {
    let scratch = scripted(&language(), "while [ -e ~/hold ]; do sleep 0.1; done");
    scratch.configure("mcp.require_token", "false").configure("mcp.patience_seconds", "3");
    scratch.sh("touch ~/hold").exits(0);
    let arguments = ["mcp", "serve", "--transport", "streamable-http", "--port", "0"];
    let mut server = scratch.command(PROGRAM).args(arguments).spawn().unwrap();
    let mut said = BufReader::new(server.stderr.take().unwrap()).lines().map(Result::unwrap);
    let address = said.next().unwrap().split('/').nth(2).unwrap().to_owned();
    let call = |tool, arguments: &Value| call_as_ourocode(&address, tool, arguments);

    let (waiting, fields) = call("interview", &json!({"initial_context": "ooo interview greet"}));
    scratch.sh("rm ~/hold").exits(0);
    let poll = json!({"session_id": fields["session_id"]});
    let settled = |tool, arguments: &Value| loop {
        let (text, fields) = call(tool, arguments);
        if fields["is_terminal"] != false {
            break text;
        }
    };
    let question = settled("interview", &poll);
    let answer = json!({"session_id": poll["session_id"], "answer": "[from-user] Dash"});
    let end = settled("interview", &answer);
    let seed = settled(
        "generate_seed",
        &json!({"session_id": poll["session_id"], "ambiguity_score": 0.1}),
    );
    server.kill().unwrap();
    server.wait().unwrap();

    assert!(serde_json::from_str::<Value>(&waiting).unwrap()["next_action"].is_string());
    assert!(question.contains("(ambiguity: 0.50) Q1.") && !question.contains("Ready for Seed"));
    assert!(end.contains("Ready for Seed generation"), "{end}");
    scratch.write("saved.yaml", seed.split_once("--- Seed YAML ---").unwrap().1);
    scratch.run(&["seed", "check", "saved.yaml"]).exits(0);
}
