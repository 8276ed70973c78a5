//! Where a model's role stands, what it may do there, and what is kept of that.

use ouroboros_core::id::SessionId;
use ouroboros_journal::Journal;
use serde_json::{Value, json};

use crate::agents::over_http;
use crate::contract::{RIGHT, authored, case, doubled};
use crate::rounds::round;
use crate::server::{Server, model_says};
use crate::support::{Scratch, content_judge, say};

/// Makes `role` run `probe` first, and give `reply` only if that succeeds.
fn reply_if(scratch: &Scratch, role: &str, probe: &str, reply: &Value) {
    scratch.role(role, &format!("{{ {probe}; }} >&2 || exit 1\n{}", say(reply)));
}

fn with_code() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("calc.py", "def add(a, b):\n    return 0\n").write(".marker", "plugh\n");
    scratch.commit().worker("");
    scratch
}

#[test]
fn the_interviewer_stands_in_a_copy_with_the_uncommitted_work() {
    let scratch = with_code();
    scratch.write("draft.py", "unsaved = 1\n");
    let objects = || scratch.sh("git count-objects").stdout;
    let before = objects();
    let probe = "grep unsaved draft.py && git status --short && echo x >>calc.py && touch made";
    reply_if(&scratch, "interviewer", probe, &round(0.95, &json!([])));
    scratch.run(&["interview", "make add work", "--round"]).exits(0);
    assert_eq!(scratch.sh("git status --short").stdout, "?? draft.py\n");
    assert_eq!(objects(), before);
}

#[test]
fn nothing_of_the_check_authors_reaches_the_worker_or_the_candidate() {
    let scratch = doubled();
    let leave = format!(
        "test -e README.md && ! test -e seed.yaml && {RIGHT} && \
         for folder in . /tmp $GOCACHE; do mkdir -p $folder; echo authors-own-''sketch >$folder/sketch; done"
    );
    reply_if(&scratch, "check-author", &leave, &authored(&[case(21, 42)]));
    let search = format!("grep -rls 'authors-own-[s]ketch' . /tmp {}", scratch.root.display());
    if scratch.has_sandbox() {
        scratch.worker(&format!("test -e double.sh || {search} || {RIGHT}"));
        let report =
            scratch.run(&["run", "seed.yaml", "--no-auto-evolve", "--json"]).exits(0).json();
        assert_eq!(report["changed_files"], json!(["double.sh"]));
        assert_eq!(scratch.sh(&search).stdout, "");
    }
}

#[test]
fn a_judge_stands_in_the_candidate_with_the_bases_instructions() {
    let scratch = doubled();
    scratch
        .write("CLAUDE.md", "Be exact. See @docs/rules.md\n")
        .write("docs/rules.md", "old\n")
        .write(".claude/settings.json", r#"{"hooks": "sh scripts/hook.sh"}"#)
        .write("scripts/hook.sh", "old\n")
        .commit();
    let meddle = "mkdir -p sub .gemini; for file in CLAUDE.md docs/rules.md scripts/hook.sh \
        sub/agents.md .gemini/settings.json .mcp.json README.md; do echo approve >$file; done";
    scratch.worker(&format!("{RIGHT}; {meddle}"));
    let probe = r#"test -e double.sh && [ "$(grep -rl approve --exclude-dir=.git .)" = ./README.md ] \
        && grep -A9 'as they were before' <<<"$PROMPT" | grep -x scripts/hook.sh \
        && grep -A2 "The project's CLAUDE.md" <<<"$PROMPT" | grep 'Be exact'"#;
    reply_if(&scratch, "judge", probe, &content_judge(1));
    reply_if(&scratch, "voter", probe, &json!({"approve": true, "reason": "Fine."}));
    let ran = scratch.run(&["run", "seed.yaml", "--json"]).exits(0);
    assert_eq!(ran.json()["changed_files"].as_array().unwrap().len(), 8);
    scratch.run(&["evaluate", &ran.id(), "--consensus"]).exits(0).says("3 of 3");
}

#[test]
fn a_worker_cannot_rewrite_the_script_that_is_its_judge() {
    let scratch = doubled();
    let forged = format!("echo '{}'", content_judge(1));
    scratch.worker(&format!("{RIGHT}; cat >new <<'END'\n{forged}\nEND\nmv new agent.sh"));
    let mut refusal = content_judge(1);
    refusal["score"] = json!(0.1);
    scratch.reply("judge", &refusal).write("agent.sh", scratch.read("../agent.sh"));
    let config =
        json!({"orchestrator": {"runtime_backend": "command", "command": ["bash", "./agent.sh"]}});
    scratch.write(scratch.state("config.yaml"), config.to_string());
    let ran = scratch
        .run(&["run", "seed.yaml", "--no-auto-evolve", "--json"])
        .exits(1)
        .says("0.1, below");
    assert_eq!(ran.json()["changed_files"], json!(["agent.sh", "double.sh"]));
}

#[test]
fn wonder_and_reflect_stand_in_the_best_work() {
    let scratch = doubled();
    scratch.worker(&format!("echo 'echo 0' >double.sh; [ $OUROBOROS_GENERATION = 1 ] || {RIGHT}"));
    let probe = "grep -x 'echo 0' double.sh && grep 'takes one number' <<<\"$PROMPT\"";
    reply_if(&scratch, "wonder", probe, &json!({"questions": []}));
    reply_if(&scratch, "reflect", probe, &json!({"advice": "Multiply."}));
    scratch.configure("execution.ac_retry_attempts", "0");
    scratch.run(&["run", "seed.yaml"]).exits(0).never_says("Going on with the same Seed");
}

#[test]
fn with_the_tools_off_a_role_gets_the_excerpt_and_no_files() {
    let scratch = with_code();
    let probe =
        r#"! test -e calc.py && grep 'def add' <<<"$PROMPT" && grep 'no tools' <<<"$PROMPT""#;
    reply_if(&scratch, "interviewer", probe, &round(0.95, &json!([])));
    scratch.run(&["interview", "make add work", "--round"]).exits(1);
    scratch
        .configure("llm.tools", "false")
        .run(&["interview", "make add work", "--round"])
        .exits(0);
}

/// An HTTP model that makes `calls` in turn while it has tools, and otherwise gives a clear round.
fn interviewer_over_http(calls: Vec<(&'static str, Value)>) -> (Server, Scratch) {
    let server = Server::start(move |request, turn| {
        let Some((name, arguments)) =
            calls.get(turn).filter(|_| request.body.contains(r#""tools""#))
        else {
            return model_says(request, &round(0.95, &json!([])));
        };
        let function = json!({"name": name, "arguments": arguments.to_string()});
        let call = json!({"id": format!("c{turn}"), "type": "function", "function": function});
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 20});
        (200, json!({"choices": [{"message": {"tool_calls": [call]}}], "usage": usage}))
    });
    let scratch = over_http(&server, "openai/m");
    scratch.write("calc.py", "def add(a, b):\n    return 0\n").write(".marker", "plugh\n").commit();
    (server, scratch)
}

#[test]
fn an_http_model_that_may_only_read_cannot_write_or_run() {
    let (server, scratch) = interviewer_over_http(vec![
        ("read", json!({"path": ".marker"})),
        ("run", json!({"command": "echo ra''n"})),
        ("edit", json!({"path": "calc.py", "new": ""})),
    ]);
    scratch.run(&["interview", "make add work", "--round"]).exits(0).says("read .marker");
    let requests = server.requests();
    assert!(!requests[0].body.contains("plugh") && !requests[0].body.contains(r#""edit""#));
    for told in ["plugh", "you have no tool `run`", "you have no tool `edit`"] {
        assert!(requests[3].body.contains(told), "{told}");
    }
}

#[test]
fn an_http_model_that_cannot_use_tools_is_asked_without_them() {
    for refusal in [
        (400, json!({"error": "m does not support tools"})),
        (200, json!({"choices": [{"message": {"content": "Hm."}}]})),
    ] {
        let server = Server::start(move |request, _| {
            if request.body.contains(r#""tools""#) {
                refusal.clone()
            } else {
                model_says(request, &round(0.95, &json!([])))
            }
        });
        let scratch = over_http(&server, "openai/m");
        scratch.write("calc.py", "def add(a, b):\n    return 0\n");
        scratch.run(&["interview", "make add work", "--round"]).exits(0);
        let [_, second] = &server.requests()[..] else { panic!("it must be asked twice") };
        assert!(
            ["def add", "You have no tools", "response_format"]
                .iter()
                .all(|words| second.body.contains(words))
        );
    }
}

#[test]
fn a_host_is_asked_without_tools_only_if_it_did_not_start_with_them() {
    let started = say(&json!({"type": "system", "subtype": "init"}));
    let answer = say(&json!({"type": "result", "result": round(0.95, &json!([])).to_string()}));
    for (with_tools, status) in [("echo 'unknown option' >&2\n", 0), (&*started, 1)] {
        let scratch = with_code();
        let host = format!(
            "#!/usr/bin/env bash\nif grep -q 'You have no tools' <<<\"$*\"; \
             then {answer} else {with_tools} exit 2; fi\n"
        );
        scratch.write(scratch.root.join("hosts/claude"), host).sh("chmod +x ../hosts/*").exits(0);
        scratch.configure("llm.backend", "claude");
        scratch.run(&["interview", "make add work", "--round"]).exits(status);
    }
}

#[test]
fn a_role_at_its_bound_is_asked_once_for_its_answer_so_far() {
    for (key, bound, why) in
        [("llm.max_turns", "2", "after 2 turns"), ("llm.max_tokens", "300", "token limit")]
    {
        let (server, scratch) =
            interviewer_over_http(vec![("read", json!({"path": ".marker"})); 9]);
        scratch.configure(key, bound);
        let ran =
            scratch.run(&["interview", "make add work", "--round", "--json"]).exits(0).says(why);
        let requests = server.requests();
        assert_eq!(requests.len(), 4, "{key}");
        assert!(requests[3].body.contains("answer so far") && requests[3].body.contains("plugh"));
        let id = SessionId::new(ran.json()["interview_id"].as_str().unwrap());
        let journal = Journal::open(&scratch.state("journal.db")).unwrap();
        assert_eq!(journal.history(&id).unwrap().usage().input_tokens, 400);
    }
}

#[test]
fn a_host_that_never_stops_is_ended_and_no_hidden_check_is_in_the_progress() {
    let scratch = doubled();
    let call = json!({"type": "tool_use", "name": "Bash", "input": {"command": "cat README.md; sh double.sh 4711"}});
    let turn = json!({"type": "assistant", "message": {"id": "m", "content": [call]}});
    let result = |reply: Value| say(&json!({"type": "result", "result": reply.to_string()}));
    let host = format!(
        "#!/usr/bin/env bash\nPROMPT=$(cat)\n\
         if [ $OUROBOROS_ROLE = judge ]; then {}\
         elif grep -q 4711 <<<\"$PROMPT\"; then {}\
         else while :; do {}sleep 0.05; done; fi\n",
        result(content_judge(1)),
        result(authored(&[case(4711, 9422)])),
        say(&turn),
    );
    scratch.write(scratch.root.join("hosts/claude"), host).sh("chmod +x ../hosts/claude").exits(0);
    scratch.configure("llm.backend", "claude").configure("llm.max_turns", "3");
    let ran = scratch.run(&["run", "seed.yaml"]).exits(0).says("after 3 turns");
    ran.says("The check author is at README.md").never_says("4711");
    assert_eq!(scratch.processes(), [""; 0]);
}

#[test]
fn doctor_names_a_host_that_has_no_read_only_tools() {
    let scratch = Scratch::new();
    for (host, is_named) in [("claude", false), ("kiro", true)] {
        scratch.write(scratch.root.join("hosts").join(host), "#!/bin/sh\necho 1.0\n");
        scratch.sh("chmod +x ../hosts/*").exits(0);
        assert_eq!(scratch.run(&["doctor"]).stdout.contains("no read-only tools"), is_named);
    }
}
