//! Each provider's protocol, against a mock that refuses what the real services refuse.

use std::io::{BufRead, BufReader};
use std::process::Child;

use serde_json::{Value, json};

use crate::rounds::{draft, round};
use crate::run::counting;
use crate::server::{Server, model_says};
use crate::support::{Scratch, content_judge};

/// Each model, and where its requests have the schema of a reply.
const MODELS: [(&str, &str); 7] = [
    ("anthropic/claude-x", "/output_config/format/schema"),
    ("openai/gpt-6-sol", "/text/format/schema"),
    ("openai/qwen-max", "/response_format/json_schema/schema"),
    ("gemini/gemini-x", "/generationConfig/responseJsonSchema"),
    ("deepseek/deepseek-x", "/response_format/type"),
    ("openrouter/anthropic/claude-x", "/response_format/json_schema/schema"),
    ("ollama/qwen3", "/format"),
];

/// `tools/mock_model.py`, as the backend and the worker of a project.
pub(crate) struct MockModel<'a> {
    scratch: &'a Scratch,
    process: Child,
}

impl<'a> MockModel<'a> {
    pub(crate) fn start(scratch: &'a Scratch, model: &str, script: &Value) -> Self {
        scratch.write("../script.json", script.to_string()).sh("rm -f ~/.ouroboros/*.yaml");
        let program = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools/mock_model.py");
        let mut process =
            scratch.command("python3").args(["-B", program, "../script.json"]).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        scratch.configure("llm.backend", "api").configure("llm.base_url", &url);
        scratch.configure("models.default", model).configure("execution.ac_retry_attempts", "0");
        Self { scratch, process }
    }

    fn requests(&self) -> Vec<Value> {
        let log = self.scratch.read("../script.log");
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Drop for MockModel<'_> {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn edit() -> Value {
    json!({"tool": "edit", "args": {"path": "n", "new": "2"}, "thinks": true})
}

#[test]
fn a_model_that_reasons_works_on_past_its_context_with_every_provider() {
    let long = json!({"tool": "run", "args": {"command": "seq 9999"}, "thinks": true});
    let script = json!({"What you have done so far": [edit(), {"text": "Done."}], "": [long]});
    for (model, _) in MODELS {
        let scratch = counting("");
        let mock = MockModel::start(&scratch, model, &script);
        let usage = scratch.run_checks_only().exits(0).json()["usage"].take();
        assert_eq!(
            (&usage["calls"], &usage["input_tokens"]),
            (&json!(12), &json!(1_200)),
            "{model}"
        );

        let last = mock.requests().pop().unwrap();
        // Gemini has both of these in its address.
        if !model.starts_with("gemini") {
            assert_eq!(last["stream"], true, "{model}");
            assert!(model.ends_with(&format!("/{}", last["model"].as_str().unwrap())), "{model}");
        }
        let cache = match model {
            "anthropic/claude-x" => "/messages/2/content/0/cache_control",
            "openrouter/anthropic/claude-x" => "/cache_control",
            "openai/gpt-6-sol" => "/prompt_cache_key",
            _ => continue,
        };
        assert!(last.pointer(cache).is_some(), "{model}: {last}");
    }
}

#[test]
fn the_schema_of_each_role_is_taken_by_every_provider() {
    let says = |reply: Value| json!([{"text": reply.to_string()}]);
    let case = json!({"command": "cat n", "stdout": "2"});
    let script = json!({
        "# Interviewer": says(round(0.9, &json!([]))),
        "# Seed writer": says(draft(&[("n holds 2", "R")])),
        "# Check author": says(json!({"criteria": [{"number": 1, "cases": [case]}]})),
        "# Judge": says(content_judge(1)),
        "# Worker": [edit(), {"text": "Done."}],
    });
    for (model, schema) in MODELS {
        let scratch = counting("");
        let mock = MockModel::start(&scratch, model, &script);
        let takes_both = ["anthropic/claude-x", "openai/gpt-6-sol"].contains(&model);
        scratch.configure("llm.tools", &takes_both.to_string());
        scratch.run(&["auto", "make n hold 2"]).exits(0);

        let mut requests = mock.requests();
        requests.retain(|request| !request.to_string().contains("# Worker"));
        // A proxy of OpenAI's asks for the newer protocol only once it is offered tools.
        requests.retain(|request| model != "openai/gpt-6-sol" || request["input"].is_array());
        assert!(requests.len() >= 2, "{model}");
        for request in requests {
            assert!(request.pointer(schema).is_some(), "{model}: {request}");
        }
    }
}

#[test]
fn a_reply_that_is_cut_off_is_neither_work_nor_paid_for_three_times() {
    let mut cut = edit();
    cut["cut"] = true.into();
    let review = json!({"text": "{\"reasoning\": \"It is", "cut": true});
    for (model, _) in MODELS {
        let scratch = counting("");
        let mock = MockModel::start(&scratch, model, &json!({"# Reviewer": [review], "": [cut]}));
        scratch.run(&["qa", "some text"]).exits(1).says("its reply was cut off");
        assert_eq!(mock.requests().len(), 1, "{model}");

        let report = scratch.run_checks_only().exits(1).says("its reply was cut off").json();
        assert_eq!((&report["changed_files"], &report["usage"]["calls"]), (&json!([]), &json!(2)));
        assert!(mock.requests().pop().unwrap().to_string().contains("Do less in each reply"));
    }
}

#[test]
fn a_refusal_or_an_empty_reply_is_no_finished_work() {
    for (choice, words) in [
        (json!({"message": {"content": "No."}, "finish_reason": "content_filter"}), "declined"),
        (json!({"message": {"content": ""}, "finish_reason": "stop"}), "reply was empty"),
    ] {
        let server = Server::start(move |_, _| (200, json!({"choices": [choice]})));
        crate::builtin::project(&server).run_checks_only().exits(1).says(words);
    }
}

#[test]
fn overload_and_a_server_that_cannot_stream_are_got_over() {
    let server = Server::start(|request, earlier| match earlier {
        0 => (529, json!({"error": {"type": "overloaded_error", "message": "Overloaded"}})),
        1 => (200, json!({"error": {"code": 502, "message": "The provider went away"}})),
        _ if request.body.contains(r#""stream":true"#) => {
            (400, json!({"error": {"message": "This model cannot stream"}}))
        }
        _ => model_says(request, &json!({"score": 0.9, "reasoning": "Good."})),
    });
    crate::agents::over_http(&server, "openai/x").run(&["qa", "text"]).exits(0);
    assert!(server.requests()[3].body.contains("json_schema"));
}
