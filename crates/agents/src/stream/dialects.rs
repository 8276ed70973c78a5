//! What each host's events mean.

use ouroboros_workspace::End;
use serde_json::Value;

use super::{TIME_TO_GO_ON, Turn, change};
use crate::FaultKind;
use crate::fault::{retry_after_header, until_unix_time};
use crate::json::{ANTHROPIC_INPUT, items, sum, text};

const CAMEL_CASE_INPUT: [&str; 3] = ["inputTokens", "cacheReadTokens", "cacheWriteTokens"];

impl Turn {
    pub(super) fn claude(&mut self, kind: &str, event: &Value) {
        let message = &event["message"];
        match kind {
            "assistant" => {
                // Each block of a message is an event, with the whole message's count. The result
                // has the true total, so this stands only for a call that never gets that far.
                if self.counted_message != message["id"] {
                    self.counted_message = message["id"].clone();
                    self.add_tokens(&message["usage"], &ANTHROPIC_INPUT, "output_tokens");
                }
                self.error_code = event["error"].as_str().map(String::from);
                let calls = items(&message["content"]).filter(|block| block["type"] == "tool_use");
                calls.for_each(|call| self.begin_tool_call(&call["name"], &call["input"]));
            }
            "rate_limit_event" => {
                let limit = &event["rate_limit_info"];
                let is_reached = limit["status"] == "rejected" && limit["isUsingOverage"] != true;
                self.resets_in =
                    limit["resetsAt"].as_i64().filter(|_| is_reached).and_then(until_unix_time);
                if is_reached {
                    self.error_code.get_or_insert("rate_limit".into());
                }
            }
            "system" if let Some(error) = event["error"].as_str() => {
                self.activity = Some(format!("retrying after {error}"));
                let resets_in =
                    event["usage_limit"]["resets_at"].as_i64().and_then(until_unix_time);
                let fault = FaultKind::classify(Some(error), event["error_status"].as_u64(), error);
                self.retrying = Some(fault.resetting_in(resets_in));
                // It would sleep for hours, with the clock of the attempt running.
                if resets_in.is_some() {
                    self.close();
                }
            }
            // `subtype` is "success" even after an API error.
            "result" if event["is_error"] == true => {
                let said = [&event["result"], &event["errors"][0], &event["subtype"]].map(text);
                self.fail(
                    &event["api_error_status"],
                    said.into_iter().find(|said| !said.is_empty()).unwrap_or_default(),
                );
                self.close();
            }
            "result" => {
                *self = Self {
                    end: Some(Ok(())),
                    cost: event["total_cost_usd"].as_f64(),
                    ..Self::default()
                };
                self.set_reply(&event["result"]);
                self.add_tokens(&event["usage"], &ANTHROPIC_INPUT, "output_tokens");
                for denial in items(&event["permission_denials"]) {
                    self.deny(change(&denial["tool_name"], &denial["tool_input"]));
                }
                self.close();
            }
            _ => {}
        }
    }

    pub(super) fn codex(&mut self, kind: &str, event: &Value) {
        let item = &event["item"];
        match kind {
            "item.started" => {
                let edited = || Some(format!("Edit {}", item["changes"][0]["path"].as_str()?));
                self.activity = item["command"].as_str().map(String::from).or_else(edited);
            }
            "item.completed" if item["type"] == "agent_message" => self.set_reply(&item["text"]),
            // A retry or a warning. Only the end of the turn is final.
            "error" => {
                self.activity = Some(text(&event["message"]).into());
                self.retrying = Some(FaultKind::classify(None, None, text(&event["message"])));
            }
            "item.completed" if item["status"] == "declined" => {
                self.deny(change(&item["type"], item));
            }
            "turn.failed" => {
                self.fail(&Value::Null, text(&event["error"]["message"]));
                self.close();
            }
            "turn.completed" => {
                self.add_tokens(&event["usage"], &["input_tokens"], "output_tokens");
                self.end = Some(Ok(()));
                self.close();
            }
            _ => {}
        }
    }

    pub(super) fn copilot(&mut self, kind: &str, event: &Value) {
        let data = &event["data"];
        match kind {
            "assistant.message" => self.set_reply(&data["content"]),
            "tool.execution_start" => self.begin_tool_call(&data["toolName"], &data["arguments"]),
            "tool.execution_complete"
                if text(&data["error"]["message"]).contains("could not request permission") =>
            {
                self.deny(self.last_change.clone());
            }
            "session.error" => {
                self.fail_with_code(
                    &data["errorType"],
                    &data["statusCode"],
                    text(&data["message"]),
                );
            }
            "result" => {
                if event["exitCode"] == 0 || self.end.is_none() {
                    self.stop(event["exitCode"] == 0, &event["exitCode"]);
                }
                self.close();
            }
            _ => {}
        }
    }

    pub(super) fn opencode(&mut self, kind: &str, event: &Value) {
        let part = &event["part"];
        match kind {
            "text" => self.set_reply(&part["text"]),
            "tool_use" => {
                self.begin_tool_call(&part["tool"], &part["state"]["input"]);
                if text(&part["state"]["error"]).contains("this specific tool call") {
                    self.deny(self.last_change.clone());
                }
            }
            "step_start" => (self.end, self.patience) = (None, None),
            // It has no last event. After a refused tool, the last step ends with `tool-calls`.
            "step_finish" => {
                self.add_tokens(&part["tokens"], &["input"], "output");
                self.input_tokens += sum(&part["tokens"]["cache"], &["read", "write"]);
                self.add_cost(&part["cost"]);
                self.end = (part["reason"] == "stop").then_some(Ok(()));
                self.patience = self.end.is_some().then_some(TIME_TO_GO_ON);
            }
            "error" => {
                let (name, data) = (&event["error"]["name"], &event["error"]["data"]);
                self.resets_in = retry_after_header(text(&data["responseHeaders"]["retry-after"]));
                let message = data["message"].as_str().unwrap_or(text(name));
                self.fail_with_code(name, &data["statusCode"], message);
                self.patience = Some(TIME_TO_GO_ON);
            }
            _ => {}
        }
    }

    pub(super) fn gemini(&mut self, kind: &str, event: &Value) {
        match kind {
            "message" if event["role"] == "assistant" => self.text += text(&event["content"]),
            "tool_use" => self.begin_tool_call(&event["tool_name"], &event["parameters"]),
            "tool_result" if event["error"]["type"] == "policy_violation" => {
                self.deny(self.last_change.clone());
            }
            "error" => text(&event["message"]).clone_into(&mut self.error_message),
            "result" => {
                self.add_tokens(&event["stats"], &["input_tokens"], "output_tokens");
                self.end = Some(Ok(()));
                if event["status"] != "success" {
                    // After a reply that it could not use, only an earlier event says why.
                    let earlier = std::mem::take(&mut self.error_message);
                    self.fail(&Value::Null, event["error"]["message"].as_str().unwrap_or(&earlier));
                }
                self.close();
            }
            _ => {}
        }
    }

    pub(super) fn pi(&mut self, kind: &str, event: &Value) {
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
            // It may begin again by itself: after an error, or once it has made room in its context.
            "agent_end" if self.end == Some(Ok(())) => self.close(),
            "agent_start" | "turn_start" => self.patience = None,
            "agent_failed" => self.fail(&Value::Null, &event["error"].to_string()),
            _ => {}
        }
    }

    pub(super) fn grok(&mut self, kind: &str, event: &Value) {
        match kind {
            "text" => self.text += text(&event["data"]),
            "tool_call" => self.begin_tool_call(&event["toolName"], &event["rawInput"]),
            "error" => self.fail(&Value::Null, text(&event["message"])),
            "end" => {
                self.add_tokens(&event["usage"], &ANTHROPIC_INPUT, "output_tokens");
                self.add_cost(&event["total_cost_usd"]);
                // Nobody is there to cancel a turn but its own permissions.
                if event["stopReason"] == "cancelled" {
                    self.deny(self.last_change.clone());
                }
                self.stop(event["stopReason"] == "end_turn", &event["stopReason"]);
                self.close();
            }
            _ => {}
        }
    }

    pub(super) fn dsh(&mut self, kind: &str, event: &Value) {
        let (reason, error) = (&event["reason"]["kind"], &event["reason"]["error"]);
        match (kind, text(&event["phase"])) {
            ("tool_call", _) => self.begin_tool_call(&event["tool"], &event["input"]),
            ("status", "step_end") => {
                self.add_tokens(&event["usage"], &CAMEL_CASE_INPUT, "outputTokens");
            }
            ("status", "turn_end") if !error.is_null() => {
                self.fail_with_code(&error["code"], &error["status"], text(&error["message"]));
            }
            ("status", "turn_end") => self.stop(reason == "completed", reason),
            ("final", _) => {
                self.set_reply(&event["text"]);
                self.close();
            }
            _ => {}
        }
    }

    pub(super) fn goose(&mut self, kind: &str, event: &Value) {
        match kind {
            "message" if event["message"]["role"] == "assistant" => {
                for block in items(&event["message"]["content"]) {
                    let call = &block["toolCall"]["value"];
                    if block["notificationType"] == "creditsExhausted" {
                        self.fail_with_code(
                            &block["notificationType"],
                            &Value::Null,
                            text(&block["msg"]),
                        );
                    } else if call.is_null() {
                        self.text += text(&block["text"]);
                    } else {
                        self.begin_tool_call(&call["name"], &call["arguments"]);
                    }
                }
            }
            "error" => self.fail(&Value::Null, text(&event["error"])),
            "complete" => {
                self.add_tokens(event, &["input_tokens"], "output_tokens");
                self.add_cost(&event["cost_usd"]);
                // A provider's failure comes as the end of its answer, with status 0.
                let signs = ["Ran into this error", "Please resend your message to try again"];
                if signs.iter().any(|sign| self.text.contains(sign)) {
                    self.fail(&Value::Null, &self.text.clone());
                }
                self.end.get_or_insert(Ok(()));
                self.close();
            }
            _ => {}
        }
    }

    pub(super) fn kiro(&mut self, kind: &str, data: &Value) {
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
                self.close();
            }
            _ => {}
        }
    }

    pub(super) fn antigravity(&mut self, kind: &str, data: &Value) {
        if kind == "result" {
            self.close();
        }
        match kind {
            "step_update" if data["state"] == "ACTIVE" && data["step_type"] == "tool" => {
                self.begin_tool_call(&data["tool_name"], &data["tool_info"]["parameters"]);
            }
            "result" if !text(&data["error"]).is_empty() => {
                self.fail(&Value::Null, text(&data["error"]));
            }
            "result" if !data["denied_actions"][0].is_null() => {
                items(&data["denied_actions"])
                    .for_each(|action| self.deny(Some(action.to_string())));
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
    pub(super) fn hermes(&mut self, stdout: &str, end: End) {
        let output = stdout.trim_start().trim_start_matches("Warning: Unknown toolsets: none");
        self.text = output.trim().into();
        match end {
            _ if self.text.is_empty() => {}
            End::Exited(0) => self.end = Some(Ok(())),
            End::Exited(_) => self.end = Some(Err(FaultKind::classify(None, None, &self.text))),
            End::Killed | End::TimedOut(_) | End::Silent(_) | End::Flooded | End::Swarmed => {}
        }
    }

    pub(super) fn zcode(&mut self, kind: &str, event: &Value) {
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
                self.close();
            }
            _ => {}
        }
    }

    /// Its result has all of its messages run together, so the reply is the last message.
    pub(super) fn cursor(&mut self, kind: &str, event: &Value) {
        match kind {
            "assistant" => {
                let blocks = items(&event["message"]["content"]);
                self.text = blocks.map(|block| text(&block["text"])).collect();
            }
            "tool_call" => {
                for (key, call) in event["tool_call"].as_object().into_iter().flatten() {
                    let Some(name) = key.strip_suffix("ToolCall").map(Value::from) else {
                        continue;
                    };
                    if event["subtype"] == "started" {
                        self.begin_tool_call(&name, &call["args"]);
                    } else if call["result"].get("rejected").is_some() {
                        self.deny(self.last_change.clone());
                    }
                }
            }
            "result" => {
                self.add_tokens(&event["usage"], &CAMEL_CASE_INPUT, "outputTokens");
                self.end = Some(Ok(()));
                if event["is_error"] == true {
                    self.fail(&Value::Null, text(&event["result"]));
                }
                self.close();
            }
            _ => {}
        }
    }
}
