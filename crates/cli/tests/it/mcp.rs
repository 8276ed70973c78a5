//! The MCP server, spoken to in plain JSON-RPC. `tools/mcp_clients.py` uses the official clients.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::auto::{RISKY_GOAL, language, scripted};
use crate::rounds::{draft, round};
use crate::support::{PROGRAM, Scratch, content_judge, eventually, file_criterion};

pub(crate) struct McpClient {
    server: Child,
    output: BufReader<ChildStdout>,
    /// What the user says when they are asked.
    user: Value,
    progress: usize,
}

impl McpClient {
    fn connect(scratch: &Scratch, flags: &[&str], capabilities: &Value) -> Self {
        let mut command = scratch.command(PROGRAM);
        let mut server =
            command.args(["mcp", "serve"]).args(flags).stdin(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self { server, output, user: json!({"action": "cancel"}), progress: 0 };
        let hello = hello("2025-11-25", capabilities);
        assert_eq!(client.request("initialize", &hello)["serverInfo"]["name"], "ouroboros-mcp");
        client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    pub(crate) fn plain(scratch: &Scratch) -> Self {
        Self::connect(scratch, &[], &json!({}))
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn request(&mut self, method: &str, params: &Value) -> Value {
        self.send(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        self.response()
    }

    fn response(&mut self) -> Value {
        loop {
            let mut line = String::new();
            self.output.read_line(&mut line).unwrap();
            let message: Value = serde_json::from_str(&line).unwrap();
            match message["method"].as_str() {
                None => return message.get("result").unwrap_or(&message).clone(),
                Some("elicitation/create") => {
                    self.send(&json!({"jsonrpc": "2.0", "id": message["id"], "result": self.user}));
                }
                Some(_) => self.progress += 1,
            }
        }
    }

    pub(crate) fn raw(&mut self, tool: &str, arguments: &Value) -> Value {
        let name = format!("ouroboros_{tool}");
        let params = json!({"name": name, "arguments": arguments, "_meta": {"progressToken": 7}});
        self.request("tools/call", &params)
    }

    #[track_caller]
    pub(crate) fn call(&mut self, tool: &str, arguments: &Value) -> Value {
        let mut result = self.raw(tool, arguments);
        assert_eq!(result["isError"], false, "{result}");
        result["structuredContent"].take()
    }

    #[track_caller]
    pub(crate) fn refuses(&mut self, tool: &str, arguments: &Value, words: &str) {
        let result = self.raw(tool, arguments);
        assert!(
            result["isError"] == true && result["content"].to_string().contains(words),
            "{result}"
        );
    }

    /// Calls a tool, which must go on, and must say that something had no effect.
    #[track_caller]
    fn notes(&mut self, tool: &str, arguments: &Value, words: &str) {
        let result = self.call(tool, arguments);
        assert!(result["notes"].to_string().contains(words), "{result}");
    }

    /// Calls a tool, and follows any job to its end.
    #[track_caller]
    pub(crate) fn finish(&mut self, tool: &str, arguments: &Value) -> Value {
        let mut result = self.call(tool, arguments);
        while result["is_terminal"] == false || result["next"].to_string().contains("job_result") {
            result = self
                .call("job_wait", &json!({"job_id": result["job_id"], "cursor": result["cursor"]}));
        }
        result
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}

/// The parameters of `initialize`.
fn hello(version: &str, capabilities: &Value) -> Value {
    json!({
        "protocolVersion": version,
        "capabilities": capabilities,
        "clientInfo": {"name": "test", "version": "1"},
    })
}

fn seed(criteria: &Value) -> String {
    json!({"goal": "Do the task", "acceptance_criteria": criteria}).to_string()
}

#[test]
fn the_loop_goes_on_while_servers_come_and_go() {
    let scratch = scripted(&language(), "sleep 0.2");
    scratch.configure("mcp.patience_seconds", "0");
    let fresh = || McpClient::plain(&scratch);
    let request = json!({"initial_context": "a script that greets"});
    let id = fresh().finish("interview", &request)["session_id"].take();
    let gaps = fresh().finish("generate_seed", &json!({"session_id": id}));
    assert_eq!(
        [&gaps["status"], &gaps["gap_questions"][0]],
        ["gap_questions_required", "Which language?"]
    );

    let answer = json!({"session_id": id, "answer": "[from-user] Dash"});
    assert_eq!(fresh().call("interview", &answer)["status"], "running");
    assert_eq!(fresh().finish("interview", &answer)["milestone"], "ready");
    let written = fresh().finish("generate_seed", &json!({"session_id": id, "goal": "Greet"}));
    assert_eq!(written["seed_yaml"].as_str().unwrap().matches("Dash").count(), 1);

    let start = json!({"seed_path": written["seed_id"], "idempotency_key": "once"});
    let job = fresh().call("start_execute_seed", &start)["job_id"].take();
    let mut client = fresh();
    let done = client
        .call("job_wait", &json!({"job_id": job, "wait_for": "terminal", "timeout_seconds": "50"}));
    assert!(done["acceptance_state"] == "approved" && client.progress > 0, "{done}");
    assert_eq!(client.call("start_execute_seed", &start)["job_id"], job);
    let again = client.finish("evaluate", &json!({"session_id": job, "artifact": "trust me"}));
    assert_eq!((&again["final_approved"], &again["highest_stage"]), (&json!(true), &json!(2)));
    scratch.run(&["job", "result", job.as_str().unwrap()]).exits(0);
    assert_eq!(client.call("apply", &json!({"session_id": job}))["files"], json!(["greet.sh"]));
    let undone = client.call("apply", &json!({"session_id": job, "undo": true}));
    assert!(undone["files"] == json!(["greet.sh"]) && !scratch.project.join("greet.sh").exists());
}

#[test]
fn with_no_agent_installed_the_chat_does_everything_but_sees_no_check() {
    let scratch = Scratch::new();
    let mut client = McpClient::plain(&scratch);
    let criterion =
        json!({"description": "It greets", "verify_command": "grep -q hello greet.sh # xyzzy"});
    let mut result =
        client.call("execute_seed", &json!({"seed_content": seed(&json!([criterion]))}));
    let mut roles = Vec::new();
    while let Some(handoff) = result["handoffs"].get(0).cloned() {
        assert!(!result.to_string().contains("xyzzy"), "{result}");
        let content = match handoff["role"].as_str().unwrap() {
            "check-author" => json!({"criteria": [{"number": 1}]}),
            "judge" => content_judge(1),
            _ => {
                scratch.write(
                    format!("{}/greet.sh", handoff["directory"].as_str().unwrap()),
                    "echo hello",
                );
                json!("Done.")
            }
        };
        let results = json!([{"key": handoff["key"], "content": content}]);
        result = client.call(
            "submit_fanout_results",
            &json!({"fanout_id": result["job_id"], "results": results.to_string()}),
        );
        roles.push(handoff["role"].clone());
    }
    assert_eq!(roles, ["check-author", "worker", "judge"]);
    for words in ["approved", "was not confined", "was not independent"] {
        assert!(result["summary"].to_string().contains(words), "{result}");
    }
    assert!(!scratch.project.join("greet.sh").exists());

    let id = result["session_id"].as_str().unwrap();
    let seed_id = result["seed_id"].as_str().unwrap();
    for uri in [
        "seeds",
        &format!("seeds/{seed_id}"),
        "sessions",
        "sessions/current",
        "events",
        &format!("events/{id}?offset=3"),
    ] {
        let read = client
            .request("resources/read", &json!({"uri": format!("ouroboros://{uri}")}))
            .to_string();
        assert!((read.contains(id) || read.contains(seed_id)) && !read.contains("xyzzy"), "{read}");
    }
}

#[test]
fn every_tool_can_be_called_and_few_are_listed() {
    let scratch = scripted(&language(), "");
    scratch
        .reply("reviewer", &json!({"reasoning": "Fine", "score": 0.5}))
        .reply("seed-writer", &draft(&[("It greets", "R")]));
    let mut client = McpClient::plain(&scratch);
    let listed = client.request("tools/list", &json!({}));
    assert!(listed["tools"].as_array().unwrap().len() <= 20 && listed.to_string().len() <= 14_000);
    assert_eq!(
        scratch.run(&["mcp", "info", "--markdown"]).stdout,
        include_str!("../../../../docs/mcp-tools.md")
    );
    scratch.run(&["mcp", "doctor"]).exits(0).says("listed 20 tools");

    let auto = json!({"goal": "greet", "commit_policy": "none"});
    let id = client.finish("start_auto", &auto)["session_id"].take();
    let text = seed(&json!([file_criterion("greet.sh", &[])]));
    let run = json!({"session_id": id});
    let lineage = json!({
        "lineage_id": "lin_1",
        "seed_content": text,
        "checks_only": "True",
        "to_generation": "1",
    });
    let review = json!({
        "artifact": "a",
        "quality_bar": "b",
        "pass_threshold": "0.4",
        "iteration_history": "[]",
    });
    for (tools, arguments, field, expected) in [
        ("session_status ac_tree_hud query_projection", &run, "is_completed", json!(true)),
        ("start_evaluate checklist_verify", &run, "pass_rate", json!(1.0)),
        ("job_status job_result", &json!({"job_id": id}), "ac_completed", json!(1)),
        ("query_events", &json!({"session_id": id, "event_type": "attempted"}), "total", json!(1)),
        ("project_status", &json!({}), "standings", json!({"approved": 1})),
        ("start_evolve_step evolve_step ralph start_ralph", &lineage, "action", json!("converged")),
        ("lineage_status ac_dashboard evolve_rewind", &lineage, "generations", json!(1)),
        ("qa", &review, "passed", json!(true)),
        (
            "measure_drift",
            &json!({"current_output": "a", "seed_content": text}),
            "combined_drift",
            json!(0.25),
        ),
        (
            "lateral_think",
            &json!({"problem_context": "p", "stagnation_pattern": "spinning"}),
            "personas",
            json!(["hacker"]),
        ),
        ("brownfield", &json!({"action": "register", "path": "."}), "count", json!(1)),
        ("pm_interview", &json!({"initial_context": "shop"}), "seed_ready", json!(false)),
        (
            "generate_seed",
            &json!({"session_context": {"goal": "g", "acceptance_criteria": ["a"]}}),
            "grade",
            json!("B"),
        ),
    ] {
        for tool in tools.split(' ') {
            assert_eq!(client.finish(tool, arguments)[field], expected, "{tool}");
        }
    }
    client.notes("session_status", &json!({"skip_qa": true}), "checks_only");
    for (tool, arguments, words) in [
        ("session_signal", json!({}), "seed amend"),
        ("fetch_artifact", json!({}), "job_result"),
        ("record_conductor_decision", json!({}), "nothing was recorded"),
        ("auto", json!({"goal": "g", "attach_job": "j"}), "resume"),
        ("cancel_execution", json!({"execution_id": id}), "already ended"),
        ("job_wait", json!({"job_id": "job_none"}), "nothing has the id"),
        ("job_wait", json!({"job_id": id, "cursor": "soon"}), "must be of type integer"),
        ("qa", json!({"artifact": "a"}), "`quality_bar` is missing"),
    ] {
        client.refuses(tool, &arguments, words);
    }
}

#[test]
fn a_call_that_is_repeated_before_it_is_answered_begins_one_job() {
    let scratch = scripted(&language(), "sleep 600");
    let mut client = McpClient::plain(&scratch);
    let params = json!({"name": "ouroboros_start_auto", "arguments": {"goal": "greet"}});
    for id in [2, 3] {
        client.send(&json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}));
    }
    let jobs = [(); 2].map(|()| client.response()["structuredContent"]["job_id"].take());
    for job in &jobs {
        client.raw("cancel_job", &json!({"job_id": job}));
    }
    assert!(jobs[0].is_string() && jobs[0] == jobs[1], "{jobs:?}");
}

#[test]
fn an_interview_with_a_chosen_id_is_started_once() {
    let scratch = scripted(&language(), "");
    let mut client = McpClient::plain(&scratch);
    let start = json!({"initial_context": "greet", "interview_id": "interview_mine"});
    for _ in 0..2 {
        let round = client.finish("interview", &start);
        assert!(round["session_id"] == "interview_mine" && round["notes"].is_null(), "{round}");
    }
    assert_eq!(scratch.run(&["init", "list", "--json"]).json().as_array().unwrap().len(), 1);
}

#[test]
fn a_long_round_stays_small() {
    let scratch = Scratch::new();
    let long = |n: usize| format!("{n}{}", "long words ".repeat(17));
    let question = |n| json!({"text": long(n), "options": [long(1), long(2), long(3)]});
    let mut reply = round(0.5, &json!([question(1), question(2), question(3)]));
    reply["criteria"] = (0..10).map(long).collect();
    scratch.worker("").reply("interviewer", &reply);
    let result = McpClient::plain(&scratch).raw("interview", &json!({"initial_context": "app"}));
    assert!(
        result["structuredContent"]["questions"][2].is_string() && result.to_string().len() < 4_096,
        "{result}"
    );
}

#[test]
fn only_the_user_can_accept() {
    let scratch = Scratch::new();
    let id = scratch.worker("touch a").seed(&json!(["It is nice"])).run_checks_only().exits(3).id();
    let arguments = json!({"session_id": id, "criteria": [1], "answer": true});
    McpClient::plain(&scratch).refuses("accept", &arguments, "only the user");
    let mut client = McpClient::connect(&scratch, &[], &json!({"elicitation": {"form": {}}}));
    client.refuses("accept", &arguments, "only the user");
    client.user = json!({"action": "accept", "content": {"answer": true}});
    assert_eq!(client.finish("accept", &arguments)["acceptance_state"], "approved");
}

#[test]
fn a_slow_call_is_a_task_for_a_client_that_has_them() {
    let scratch = Scratch::new();
    scratch.worker("sleep 600").configure("mcp.patience_seconds", "0");
    let mut client = McpClient::connect(
        &scratch,
        &[],
        &json!({"extensions": {"io.modelcontextprotocol/tasks": {}}}),
    );
    let started = client
        .raw("execute_seed", &json!({"seed_content": seed(&json!(["a"])), "checks_only": true}));
    let task = json!({"taskId": started["taskId"]});
    assert_eq!(client.request("tasks/get", &task)["status"], "working");
    client.request("tasks/cancel", &task);
    assert_eq!(
        McpClient::plain(&scratch).call("job_status", &json!({"job_id": task["taskId"]}))["status"],
        "cancelled"
    );
    eventually(|| scratch.processes().is_empty());
}

#[test]
fn twenty_busy_servers_share_one_journal_and_lose_nothing() {
    let scratch = Scratch::new();
    scratch.worker("").reply(
        "interviewer",
        &round(0.5, &json!([{"text": "a?"}, {"text": "b?"}, {"text": "c?"}])),
    );
    let interview = |n: usize| {
        let mut client = McpClient::plain(&scratch);
        let request = json!({"initial_context": format!("app {n}")});
        let id = client.finish("interview", &request)["session_id"].take();
        for turn in 0..6 {
            client.finish("interview", &json!({"session_id": id, "answer": turn}));
        }
    };
    std::thread::scope(|scope| (0..20).for_each(|n| drop(scope.spawn(move || interview(n)))));
    let all = scratch.run(&["init", "list", "--json"]).json();
    assert_eq!(
        all.as_array().unwrap().iter().map(|one| &one["answers"]).collect::<Vec<_>>(),
        [6; 20]
    );
}

#[test]
fn it_ends_with_its_input_or_its_parent_and_offers_a_worker_nothing() {
    let mut scratch = Scratch::new();
    assert_eq!(scratch.run(&["mcp", "serve"]).exits(0).stdout, "");
    // The server's input stays open, in the hands of the outer shell.
    let orphaning = r#"
        mkfifo in out
        exec 3<>in
        bash -c '$OUROBOROS mcp serve --workspace-root "$PWD" <in >out &
            echo {\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"} >in; read <out'
        while pgrep -f "[s]erve --workspace-root $PWD" >/dev/null; do sleep 0.1; done"#;
    scratch.sh(&format!("cat >script <<'END'\n{orphaning}\nEND\ntimeout 60 bash script")).exits(0);

    scratch.set_env("OUROBOROS_NESTING", "0");
    assert_eq!(McpClient::plain(&scratch).request("tools/list", &json!({}))["tools"], json!([]));
}

#[test]
fn over_http_it_needs_its_token_and_keeps_to_its_workspace() {
    let scratch = Scratch::new();
    scratch.write("../seed.yaml", seed(&json!(["a"]))).sh("ln -s ../seed.yaml link.yaml").exits(0);
    scratch
        .run(&["mcp", "serve", "-t", "streamable-http", "--host", "0.0.0.0"])
        .exits(2)
        .says("--allow-remote");
    let mut rooted = McpClient::connect(&scratch, &["--workspace-root", "."], &json!({}));
    for arguments in [
        json!({"seed_path": "link.yaml"}),
        json!({"seed_content": seed(&json!(["a"])), "cwd": ".."}),
    ] {
        rooted.refuses("start_execute_seed", &arguments, "--workspace-root");
    }

    let mut server = scratch
        .command(PROGRAM)
        .args(["mcp", "serve", "-t", "streamable-http", "-p", "0"])
        .spawn()
        .unwrap();
    let mut said = BufReader::new(server.stderr.take().unwrap()).lines().map(Result::unwrap);
    let (address, token) =
        (said.next().unwrap().split('/').nth(2).unwrap().to_owned(), said.next().unwrap());
    let hello = hello("2025-06-18", &json!({}));
    let hello =
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}).to_string();
    let status = |headers: &str, body: &str| {
        let mut stream = std::net::TcpStream::connect(&address).unwrap();
        let usual = "Content-Type: application/json\r\nAccept: application/json, text/event-stream";
        // The server may refuse a large body and hang up before all of it is written.
        let written = write!(
            stream,
            "POST /mcp HTTP/1.1\r\n{headers}\r\n{usual}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut head = [0; 12];
        stream.read_exact(&mut head).unwrap_or_else(|error| panic!("{error}, after {written:?}"));
        String::from_utf8_lossy(&head[9..]).into_owned()
    };
    let statuses = [
        status(&format!("Host: {address}\r\n{token}"), &hello),
        status(&format!("Host: {address}\r\n{token}0"), &hello),
        status(&format!("Host: other.example\r\n{token}"), &hello),
        status(&format!("Host: {address}\r\nOrigin: https://other.example\r\n{token}"), &hello),
        status(&format!("Host: {address}\r\n{token}"), &" ".repeat((4 << 20) + 1)),
    ];
    server.kill().unwrap();
    server.wait().unwrap();
    assert_eq!(statuses, ["200", "401", "403", "403", "413"]);
}

#[test]
fn typed_lines_are_dispatched_and_other_text_is_left_alone() {
    let scratch = scripted(&language(), "");
    assert_eq!(scratch.run(&["dispatch", "fix the bug"]).exits(78).stdout, "");
    let first = scratch
        .run(&["dispatch", "--runtime", "command", "--json", "ooo interview Ann's app"])
        .exits(0)
        .json();
    let id = first["interview_id"].as_str().unwrap();
    scratch
        .sh(&format!("ln -s $OUROBOROS ../ooo; ../ooo interview {id} in Dash"))
        .exits(0)
        .says(&format!("ooo seed {id}"));
    scratch.sh("../ooo cleanup").exits(78);
}

/// Clients and skills depend on every name and type here.
#[test]
fn every_tool_that_was_released_is_as_it_was() {
    let scratch = Scratch::new();
    scratch.configure("mcp.all_tools", "true");
    let listed = McpClient::plain(&scratch).request("tools/list", &json!({}));

    let tools = listed["tools"].as_array().unwrap();
    for line in include_str!("../../testdata/mcp-tools.jsonl").lines() {
        let released: Value = serde_json::from_str(line).unwrap();
        let mut tool = tools.iter().find(|tool| tool["name"] == released["name"]).unwrap().clone();
        // A tool may gain arguments, and say what they do. One that it required would show as a difference.
        let known = &released["inputSchema"]["properties"];
        let arguments = tool["inputSchema"]["properties"].as_object_mut().unwrap();
        if arguments.keys().any(|name| known.get(name).is_none()) {
            arguments.retain(|name, _| known.get(name).is_some());
            tool["description"] = released["description"].clone();
            tool["annotations"]["openWorldHint"] = released["annotations"]["openWorldHint"].clone();
        }
        assert_eq!(tool, released);
    }
}

/// A stored result is found by its id, so another id for the same request would be paid for twice.
#[test]
fn a_short_job_has_the_id_and_the_result_that_were_released() {
    let scratch = Scratch::new();
    scratch.worker("").reply("reviewer", &json!({"reasoning": "Fine", "score": 0.5}));
    let mut client = McpClient::plain(&scratch);

    let review = client.finish("qa", &json!({"artifact": "a", "quality_bar": "b"}));
    assert_eq!([&review["job_id"], &review["job_type"]], ["job_19460e778e0c", "errand"]);
    let stored = scratch.run(&["job", "result", "job_19460e778e0c"]).exits(0).json();
    assert_eq!(stored["result"]["review"]["verdict"], "revise");

    let drift = client.finish(
        "measure_drift",
        &json!({
            "current_output": "a",
            "seed_content": "{goal: g, acceptance_criteria: [c], constraints: [a, b], \
                             ontology_schema: {fields: [{name: Title}, {name: done}]}}",
            "constraint_violations": ["a"],
            "current_concepts": ["title", "due"],
        }),
    );
    assert_eq!(drift["job_id"], "job_ca8e4bd7f25a");
    let parts = ["goal_drift", "constraint_drift", "ontology_drift"].map(|part| &drift[part]);
    assert_eq!(parts, [0.5, 0.5, 0.6667]);
}

#[test]
fn an_auto_that_skips_its_run_still_does_after_an_answer() {
    let scratch = scripted(&language(), "");
    let mut client = McpClient::plain(&scratch);
    for filled_in in [Value::Null, json!(false)] {
        let paused = client.finish("auto", &json!({"goal": RISKY_GOAL, "skip_run": true}));
        let id = &paused["auto_session_id"];

        let answer = json!({"resume": id, "answers": ["A fake one"], "skip_run": filled_in});
        let written = client.finish("auto", &answer);
        assert!(written["seed_id"].is_string() && written["session_id"].is_null(), "{written}");

        assert_eq!(client.finish("auto", &json!({"resume": id}))["verdict"], "approved");
    }
}

#[test]
fn a_seed_is_built_in_the_folder_that_the_command_line_would_choose() {
    let scratch = Scratch::new();
    let text = seed(&json!([file_criterion("f", &[])]));
    scratch.worker("touch f").write("app/.ouroboros/seeds/a.yaml", text);

    let start = json!({"seed_path": "app/.ouroboros/seeds/a.yaml", "checks_only": true});
    let done = McpClient::plain(&scratch).finish("execute_seed", &start);
    let report = scratch.run(&["job", "result", done["job_id"].as_str().unwrap(), "--json"]).json();
    assert_eq!(report["folder"], json!(scratch.project.join("app")));
}

#[test]
fn a_parameter_that_cannot_take_effect_is_refused_or_named() {
    let scratch = scripted(&language(), "");
    scratch.configure("mcp.patience_seconds", "0");
    let mut client = McpClient::plain(&scratch);
    let done = client.finish("auto", &json!({"goal": "greet"}));
    let (run, interview) = (&done["session_id"], &done["interview_id"]);
    let other_seed = seed(&json!([file_criterion("f", &[])]));

    for (tool, arguments, words) in [
        ("evolve_step", json!({"lineage_id": run, "checks_only": true}), "`checks_only` cannot"),
        ("ralph", json!({"lineage_id": run, "seed_content": other_seed}), "another Seed"),
        ("execute_seed", json!({"session_id": run, "auto_evolve": false}), "`auto_evolve: false`"),
        ("execute_seed", json!({"session_id": run, "cwd": ".."}), "works in"),
    ] {
        client.refuses(tool, &arguments, words);
    }
    for (tool, arguments, words) in [
        ("execute_seed", json!({"session_id": run, "model_tier": "large"}), "already ended"),
        ("execute_seed", json!({"session_id": run, "idempotency_key": "k"}), "`idempotency_key`"),
        ("job_wait", json!({"job_id": run, "wait_for": "phase_change"}), "`wait_for`"),
        ("job_status", json!({"job_id": run, "view": "full"}), "no such parameter"),
        ("generate_seed", json!({"session_context": {}, "force": true}), "`force`"),
        ("brownfield", json!({"action": "query", "indices": "1"}), "`indices`"),
        ("interview", json!({"session_id": interview, "initial_context": "x"}), "begun already"),
    ] {
        client.notes(tool, &arguments, words);
    }

    scratch.worker("sleep 600");
    let start = json!({"seed_content": other_seed, "checks_only": true});
    let busy = client.call("start_execute_seed", &start)["job_id"].take();
    for (tool, arguments, words) in [
        ("evaluate", json!({"session_id": busy, "trigger_consensus": true}), "`trigger_consensus`"),
        ("ralph", json!({"lineage_id": busy, "max_generations": 2}), "generations had no effect"),
        ("execute_seed", json!({"session_id": busy, "max_total_seconds": 9}), "limits had no"),
        ("execute_seed", json!({"session_id": busy, "checks_only": false}), "`checks_only: false`"),
    ] {
        client.notes(tool, &arguments, words);
    }
    client.call("cancel_job", &json!({"job_id": busy}));
}
