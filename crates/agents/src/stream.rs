//! Reads the events that hosts print.
//!
//! An event that is not known is skipped, so that a newer host still works. A call has succeeded
//! only if the host's last event says so.

use ouroboros_core::usage::Usage;
use ouroboros_workspace::{End, Finished};
use serde_json::Value;

use crate::{AgentReply, FaultKind};

/// The format of a host's events.
#[derive(Debug, Clone, Copy)]
pub enum Dialect {
    Claude,
    Codex,
    Copilot,
    OpenCode,
    Gemini,
    /// OMP and GJC speak it too.
    Pi,
    Grok,
    Dsh,
    Goose,
    Kiro,
    Antigravity,
    Zcode,
    /// Plain text.
    Hermes,
}

/// What the events so far add up to.
#[derive(Default)]
pub(crate) struct Turn {
    text: String,
    input_tokens: u64,
    output_tokens: u64,
    cost: Option<f64>,
    /// The id of the last message whose tokens were counted.
    counted_message: Value,
    activity: Option<String>,
    end: Option<Result<(), FaultKind>>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn sum(counts: &Value, keys: &[&str]) -> u64 {
    keys.iter().filter_map(|key| counts[key].as_u64()).sum()
}

impl Dialect {
    /// Adds an event to `turn`, and returns what the agent is doing if the event tells.
    pub(crate) fn follow(self, event: &Value, turn: &mut Turn) -> Option<String> {
        self.read_event(event, turn);
        turn.activity.take()
    }

    /// How the call ended, if the host got as far as saying so.
    pub(crate) fn result(
        self,
        Finished { stdout, end, .. }: &Finished,
    ) -> Option<Result<AgentReply, FaultKind>> {
        let mut turn = Turn::default();
        for event in stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            // With `verbose` in its settings, Claude Code prints all events as one array.
            for event in event.as_array().map_or(std::slice::from_ref(&event), Vec::as_slice) {
                self.read_event(event, &mut turn);
            }
        }
        if matches!(self, Self::Hermes) {
            turn.hermes(stdout, *end);
        }
        let usage = turn.usage();
        Some(turn.end?.map(|()| AgentReply { text: turn.text, usage }))
    }

    fn read_event(self, event: &Value, turn: &mut Turn) {
        let kind = text(event.get("type").unwrap_or(&event["event"]));
        match self {
            Self::Claude => turn.claude(kind, event),
            Self::Codex => turn.codex(kind, event),
            Self::Copilot => turn.copilot(kind, event),
            Self::OpenCode => turn.opencode(kind, event),
            Self::Gemini => turn.gemini(kind, event),
            Self::Pi => turn.pi(kind, event),
            Self::Grok => turn.grok(kind, event),
            Self::Dsh => turn.dsh(kind, event),
            Self::Goose => turn.goose(kind, event),
            Self::Kiro => turn.kiro(kind, &event["data"]),
            Self::Antigravity => turn.antigravity(kind, &event[kind]),
            Self::Zcode => turn.zcode(kind, event),
            Self::Hermes => {}
        }
    }
}

impl Turn {
    pub(crate) fn usage(&self) -> Usage {
        if self.input_tokens + self.output_tokens == 0 {
            Usage::unknown()
        } else {
            Usage::of_call(self.input_tokens, self.output_tokens, self.cost)
        }
    }

    /// Notes the activity, and drops the text so far: the reply is what follows the last tool call.
    fn begin_tool_call(&mut self, name: &Value, arguments: &Value) {
        let keys =
            ["file_path", "filePath", "path", "TargetFile", "command", "CommandLine", "pattern"];
        let subject = keys.iter().find_map(|key| arguments[key].as_str()).unwrap_or_default();
        self.activity = Some(format!("{} {subject}", text(name)));
        self.text.clear();
    }

    /// Adds the counts in `usage`. Some hosts count cached input apart, under keys of its own.
    fn add_tokens(&mut self, usage: &Value, input_keys: &[&str], output_key: &str) {
        self.input_tokens += sum(usage, input_keys);
        self.output_tokens += sum(usage, &[output_key]);
    }

    fn add_cost(&mut self, cost: &Value) {
        self.cost = cost.as_f64().map(|cost| cost + self.cost.unwrap_or(0.0)).or(self.cost);
    }

    fn set_reply(&mut self, whole: &Value) {
        text(whole).clone_into(&mut self.text);
    }

    fn fail(&mut self, status: &Value, message: &str) {
        self.end = Some(Err(FaultKind::classify(status.as_u64(), message)));
    }

    /// Ends the turn. Unless the host `is_done`, that is a fault, which quotes the host's `reason`.
    fn stop(&mut self, is_done: bool, reason: &Value) {
        self.end = Some(if is_done {
            Ok(())
        } else {
            Err(FaultKind::Ended(format!("it stopped with {reason}")))
        });
    }

    fn claude(&mut self, kind: &str, event: &Value) {
        let input = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
        let message = &event["message"];
        match kind {
            "assistant" => {
                // Each block of a message is an event, with the whole message's count. The result
                // has the true total, so this stands only for a call that never gets that far.
                if self.counted_message != message["id"] {
                    self.counted_message = message["id"].clone();
                    self.add_tokens(&message["usage"], &input, "output_tokens");
                }
                let calls = items(&message["content"]).filter(|block| block["type"] == "tool_use");
                calls.for_each(|call| self.begin_tool_call(&call["name"], &call["input"]));
            }
            "system" => {
                self.activity =
                    event["error"].as_str().map(|error| format!("retrying after {error}"));
            }
            // `subtype` is "success" even after an API error.
            "result" if event["is_error"] == true => {
                let said = [&event["result"], &event["errors"][0], &event["subtype"]].map(text);
                self.fail(
                    &event["api_error_status"],
                    said.into_iter().find(|said| !said.is_empty()).unwrap_or_default(),
                );
            }
            "result" => {
                *self = Self {
                    end: Some(Ok(())),
                    cost: event["total_cost_usd"].as_f64(),
                    ..Self::default()
                };
                self.set_reply(&event["result"]);
                self.add_tokens(&event["usage"], &input, "output_tokens");
            }
            _ => {}
        }
    }

    fn codex(&mut self, kind: &str, event: &Value) {
        let item = &event["item"];
        match kind {
            "item.started" => {
                let edited = || Some(format!("Edit {}", item["changes"][0]["path"].as_str()?));
                self.activity = item["command"].as_str().map(String::from).or_else(edited);
            }
            "item.completed" if item["type"] == "agent_message" => self.set_reply(&item["text"]),
            // A retry or a warning. Only the end of the turn is final.
            "error" => self.activity = Some(text(&event["message"]).into()),
            "turn.failed" => self.fail(&Value::Null, text(&event["error"]["message"])),
            "turn.completed" => {
                self.add_tokens(&event["usage"], &["input_tokens"], "output_tokens");
                self.end = Some(Ok(()));
            }
            _ => {}
        }
    }

    fn copilot(&mut self, kind: &str, event: &Value) {
        let data = &event["data"];
        match kind {
            "assistant.message" => self.set_reply(&data["content"]),
            "tool.execution_start" => self.begin_tool_call(&data["toolName"], &data["arguments"]),
            "session.error" => self.fail(&data["statusCode"], text(&data["message"])),
            "result" if event["exitCode"] == 0 => self.end = Some(Ok(())),
            _ => {}
        }
    }

    fn opencode(&mut self, kind: &str, event: &Value) {
        let part = &event["part"];
        match kind {
            "text" => self.set_reply(&part["text"]),
            "tool_use" => self.begin_tool_call(&part["tool"], &part["state"]["input"]),
            "step_start" => self.end = None,
            // It has no last event. After a refused tool, the last step ends with `tool-calls`.
            "step_finish" => {
                self.add_tokens(&part["tokens"], &["input"], "output");
                self.input_tokens += sum(&part["tokens"]["cache"], &["read", "write"]);
                self.add_cost(&part["cost"]);
                self.end = (part["reason"] == "stop").then_some(Ok(()));
            }
            "error" => self.fail(
                &event["error"]["data"]["statusCode"],
                text(&event["error"]["data"]["message"]),
            ),
            _ => {}
        }
    }

    fn gemini(&mut self, kind: &str, event: &Value) {
        match kind {
            "message" if event["role"] == "assistant" => self.text += text(&event["content"]),
            "tool_use" => self.begin_tool_call(&event["tool_name"], &event["parameters"]),
            "result" if event["status"] == "success" => {
                self.add_tokens(&event["stats"], &["input_tokens"], "output_tokens");
                self.end = Some(Ok(()));
            }
            "result" => self.fail(&Value::Null, text(&event["error"]["message"])),
            _ => {}
        }
    }

    fn pi(&mut self, kind: &str, event: &Value) {
        let message = &event["message"];
        match kind {
            "tool_execution_start" => self.begin_tool_call(&event["toolName"], &event["args"]),
            "message_end" if message["role"] == "assistant" => {
                self.add_tokens(&message["usage"], &["input", "cacheRead", "cacheWrite"], "output");
                self.add_cost(&message["usage"]["cost"]["total"]);
                self.text = items(&message["content"]).map(|block| text(&block["text"])).collect();
                match text(&message["stopReason"]) {
                    "error" => self.fail(&Value::Null, text(&message["errorMessage"])),
                    "toolUse" => self.end = None,
                    reason => self.stop(reason == "stop", &message["stopReason"]),
                }
            }
            "agent_failed" => self.fail(&Value::Null, &event["error"].to_string()),
            _ => {}
        }
    }

    fn grok(&mut self, kind: &str, event: &Value) {
        match kind {
            "text" => self.text += text(&event["data"]),
            "tool_call" => self.begin_tool_call(&event["toolName"], &event["rawInput"]),
            "error" => self.fail(&Value::Null, text(&event["message"])),
            "end" => {
                self.add_tokens(
                    &event["usage"],
                    &["input_tokens", "cache_read_input_tokens"],
                    "output_tokens",
                );
                self.add_cost(&event["total_cost_usd"]);
                self.stop(event["stopReason"] == "end_turn", &event["stopReason"]);
            }
            _ => {}
        }
    }

    fn dsh(&mut self, kind: &str, event: &Value) {
        let (reason, error) = (&event["reason"]["kind"], &event["reason"]["error"]);
        match (kind, text(&event["phase"])) {
            ("tool_call", _) => self.begin_tool_call(&event["tool"], &event["input"]),
            ("status", "step_end") => {
                self.add_tokens(&event["usage"], &["inputTokens"], "outputTokens");
            }
            ("status", "turn_end") if error["code"] == "MISSING_CREDENTIAL" => {
                self.fail(&401.into(), text(&error["message"]));
            }
            ("status", "turn_end") if !error.is_null() => {
                self.fail(&error["status"], text(&error["message"]));
            }
            ("status", "turn_end") => self.stop(reason == "completed", reason),
            ("final", _) => self.set_reply(&event["text"]),
            _ => {}
        }
    }

    fn goose(&mut self, kind: &str, event: &Value) {
        match kind {
            "message" if event["message"]["role"] == "assistant" => {
                for block in items(&event["message"]["content"]) {
                    let call = &block["toolCall"]["value"];
                    if call.is_null() {
                        self.text += text(&block["text"]);
                    } else {
                        self.begin_tool_call(&call["name"], &call["arguments"]);
                    }
                }
            }
            "error" => self.fail(&Value::Null, text(&event["error"])),
            // A provider's failure comes as its answer, with status 0.
            "complete" if self.text.trim_start().starts_with("Ran into this error") => {
                self.fail(&Value::Null, &self.text.clone());
            }
            "complete" => {
                self.add_tokens(event, &["input_tokens"], "output_tokens");
                self.add_cost(&event["cost_usd"]);
                self.end.get_or_insert(Ok(()));
            }
            _ => {}
        }
    }

    fn kiro(&mut self, kind: &str, data: &Value) {
        let update = &data["update"];
        match (kind, text(&update["sessionUpdate"])) {
            (_, "tool_call") => self.begin_tool_call(&update["title"], &Value::Null),
            (_, "agent_message_chunk") => self.text += text(&update["content"]["text"]),
            ("runError", _) => self.fail(&Value::Null, text(&data["message"])),
            ("runFinished", _) => {
                if data["finalText"].is_string() && data["finalTextTruncated"] != true {
                    self.set_reply(&data["finalText"]);
                }
                self.stop(data["status"] == "success", &data["status"]);
            }
            _ => {}
        }
    }

    fn antigravity(&mut self, kind: &str, data: &Value) {
        match kind {
            "step_update" if data["state"] == "ACTIVE" && data["step_type"] == "tool" => {
                self.begin_tool_call(&data["tool_name"], &data["tool_info"]["parameters"]);
            }
            "result" if !text(&data["error"]).is_empty() => {
                self.fail(&Value::Null, text(&data["error"]));
            }
            "result" if !data["denied_actions"][0].is_null() => {
                self.stop(false, &data["denied_actions"]);
            }
            "result" => {
                self.set_reply(&data["response"]);
                self.add_tokens(&data["usage"], &["input_tokens"], "output_tokens");
                self.stop(
                    matches!(text(&data["status"]), "SUCCESS" | "COMPLETED"),
                    &data["status"],
                );
            }
            _ => {}
        }
    }

    /// Hermes prints no events. Its output is the reply, or the error if it exits with a failure.
    fn hermes(&mut self, stdout: &str, end: End) {
        let output = stdout.trim_start().trim_start_matches("Warning: Unknown toolsets: none");
        self.text = output.trim().into();
        match end {
            _ if self.text.is_empty() => {}
            End::Exited(0) => self.end = Some(Ok(())),
            End::Exited(_) => self.end = Some(Err(FaultKind::classify(None, &self.text))),
            End::Killed | End::TimedOut(_) | End::Silent(_) | End::Flooded | End::Swarmed => {}
        }
    }

    fn zcode(&mut self, kind: &str, event: &Value) {
        let payload = event.get("payload").unwrap_or(event);
        match kind {
            "model.streaming" if payload["kind"] == "tool_call" => {
                self.begin_tool_call(&payload["toolName"], &payload["input"]);
            }
            "turn.failed" => self.fail(&Value::Null, text(&payload["error"]["message"])),
            "result" => {
                self.set_reply(&payload["response"]);
                self.add_tokens(&payload["usage"], &["inputTokens"], "outputTokens");
                self.end.get_or_insert(Ok(()));
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The exit status is 0 whatever happened, as it is with some hosts.
    fn result(dialect: Dialect, stdout: &str) -> Option<Result<AgentReply, FaultKind>> {
        let stdout = format!("a banner\n{{\"type\": \"something_new\"}}\n7\n{stdout}");
        dialect.result(&Finished { end: End::Exited(0), stdout, stderr: String::new() })
    }

    fn recorded(name: &str) -> String {
        fs_err::read_to_string(format!("{}/testdata/{name}.jsonl", env!("CARGO_MANIFEST_DIR")))
            .unwrap()
    }

    #[test]
    fn a_recording_gives_its_reply_usage_and_activity_and_a_refusal_is_never_a_reply() {
        for (host, dialect, reply, input) in [
            ("claude", Dialect::Claude, "done", 200),
            ("codex", Dialect::Codex, "done", 200),
            ("copilot", Dialect::Copilot, "done", 0),
            ("opencode", Dialect::OpenCode, "done", 200),
            ("gemini", Dialect::Gemini, "done", 200),
            ("pi", Dialect::Pi, "All done.", 400),
            ("omp", Dialect::Pi, "All done.", 400),
            ("grok", Dialect::Grok, "All done.", 400),
            ("dsh", Dialect::Dsh, "All done.", 400),
        ] {
            let output = recorded(&format!("{host}-success"));
            let AgentReply { text, usage } = result(dialect, &output).unwrap().unwrap();
            assert_eq!((&*text, usage.input_tokens), (reply, input), "{host}");
            let first_tool = output.lines().position(|line| {
                dialect
                    .follow(&serde_json::from_str(line).unwrap_or_default(), &mut Turn::default())
                    .is_some_and(|seen| seen.contains("hello.txt"))
            });
            let cut_short: Vec<_> = output.lines().take(first_tool.unwrap() + 1).collect();
            assert_eq!(result(dialect, &cut_short.join("\n")), None, "{host}");

            let refused = result(dialect, &recorded(&format!("{host}-error-401")));
            assert!(
                matches!(refused, Some(Err(FaultKind::Unauthorized(_)))),
                "{host}: {refused:?}"
            );
        }
        assert!(matches!(
            result(Dialect::Grok, &recorded("grok-denied")),
            Some(Err(FaultKind::Ended(_)))
        ));
    }
}
