//! Reads the events that hosts print.
//!
//! An event that is not known is skipped, so that a newer host still works. A call has succeeded
//! only if the host's last event says so.

mod dialects;
mod follow;

use std::time::Duration;

use ouroboros_core::regex;
use ouroboros_core::usage::Usage;
use ouroboros_workspace::Finished;
use serde_json::Value;

use crate::json::{sum, text};
use crate::{AgentReply, FaultKind};

/// How long a host has after its last event to save its state and exit.
const TIME_TO_EXIT: Duration = Duration::from_secs(5);
/// The same where an event only seems to be the last. It is also longer than any pause between
/// OpenCode's own retries, unless a provider has asked for one.
const TIME_TO_GO_ON: Duration = Duration::from_secs(45);
const MOST_DENIALS: usize = 10;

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
    Cursor,
    /// Plain text.
    Hermes,
}

/// What the events so far add up to.
#[derive(Default)]
struct Turn {
    text: String,
    input_tokens: u64,
    output_tokens: u64,
    cost: Option<f64>,
    /// The id of the last message whose tokens were counted.
    counted_message: Value,
    activity: Option<String>,
    /// The latest tool call that changes or runs something.
    last_change: Option<String>,
    /// The calls of that kind that the host's own permissions have refused.
    denied: Vec<String>,
    /// What an earlier event has said of the error that a later one may end with.
    error_code: Option<String>,
    error_message: String,
    resets_in: Option<Duration>,
    /// The error that the host is trying to get over by itself, if nothing has come since.
    retrying: Option<FaultKind>,
    end: Option<Result<(), FaultKind>>,
    /// How much longer its process is waited for, if the turn is over or the host is asleep.
    patience: Option<Duration>,
}

impl Dialect {
    /// What all of the output adds up to.
    fn turn_of(self, Finished { stdout, end, .. }: &Finished) -> Turn {
        let mut turn = Turn::default();
        for event in stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            self.read(&event, &mut turn);
        }
        if matches!(self, Self::Hermes) {
            turn.hermes(stdout, *end);
        }
        turn
    }

    /// OpenCode prints no event when it sleeps for as long as a provider asks, only a line of log.
    fn read_log(self, line: &str, turn: &mut Turn) {
        let failed_try = regex!(r#"message="stream error".* small=false .*error\.error="?(.*)"#);
        if let (Self::OpenCode, Some(found)) = (self, failed_try.captures(line)) {
            let fault = FaultKind::classify(None, None, found[1].trim_end_matches(['"', '\n']));
            turn.patience = matches!(fault, FaultKind::Limited { .. }).then_some(TIME_TO_GO_ON);
            turn.retrying = Some(fault);
        }
    }

    fn read(self, event: &Value, turn: &mut Turn) {
        // With `verbose` in its settings, Claude Code prints all events as one array.
        if let Some(events) = event.as_array() {
            return events.iter().for_each(|event| self.read(event, turn));
        }
        if turn.retrying.take().is_some() {
            turn.patience = None;
        }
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
            Self::Cursor => turn.cursor(kind, event),
            Self::Hermes => {}
        }
    }
}

impl Turn {
    fn usage(&self) -> Usage {
        if self.input_tokens + self.output_tokens == 0 {
            Usage::unknown()
        } else {
            Usage::of_call(self.input_tokens, self.output_tokens, self.cost)
        }
    }

    /// How the call ended, if the host got as far as saying so.
    fn result(self) -> Option<Result<AgentReply, FaultKind>> {
        let usage = self.usage();
        Some(match self.end? {
            Ok(()) => Ok(AgentReply { text: self.text, usage, denied: self.denied }),
            Err(FaultKind::Ended(_)) if !self.denied.is_empty() => {
                Err(FaultKind::Denied(self.denied.join("; ")))
            }
            Err(fault) => Err(fault.resetting_in(self.resets_in)),
        })
    }

    /// Notes the activity, and drops the text so far: the reply is what follows the last tool call.
    fn begin_tool_call(&mut self, name: &Value, arguments: &Value) {
        self.activity = Some(tool_call(name, arguments));
        self.last_change = change(name, arguments);
        self.text.clear();
        self.patience = None;
    }

    fn deny(&mut self, call: Option<String>) {
        let has_room = self.denied.len() < MOST_DENIALS;
        let is_new = |call: &String| has_room && !self.denied.contains(call);
        self.denied.extend(call.filter(is_new));
    }

    /// The host has sent its last event.
    fn close(&mut self) {
        self.patience = Some(TIME_TO_EXIT);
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

    fn fail_with_code(&mut self, code: &Value, status: &Value, message: &str) {
        self.error_code = code.as_str().map(String::from);
        self.fail(status, message);
    }

    fn fail(&mut self, status: &Value, message: &str) {
        let code = self.error_code.take();
        self.end = Some(Err(FaultKind::classify(code.as_deref(), status.as_u64(), message)));
    }

    /// Ends the turn. Unless the host `is_done`, that is a fault, which quotes the host's `reason`.
    fn stop(&mut self, is_done: bool, reason: &Value) {
        self.end = Some(if is_done {
            Ok(())
        } else {
            Err(FaultKind::Ended(format!("it stopped with {reason}")))
        });
    }
}

fn tool_call(name: &Value, arguments: &Value) -> String {
    let keys = ["file_path", "filePath", "path", "TargetFile", "command", "CommandLine", "pattern"];
    let subject = keys.iter().find_map(|key| arguments[key].as_str()).unwrap_or_default();
    format!("{} {subject}", text(name))
}

/// The call in a line, if it changes or runs something. Work can be done without any other.
fn change(name: &Value, arguments: &Value) -> Option<String> {
    let changes = regex!(r"(?i)write|edit|replace|patch|create|delete|bash|shell|command|terminal");
    let call = || ouroboros_core::text::headline(&tool_call(name, arguments), 120);
    changes.is_match(text(name)).then(call)
}

#[cfg(test)]
mod tests {
    use ouroboros_workspace::End;
    use serde_json::json;

    use super::*;

    /// The exit status is 0 whatever happened, as it is with some hosts.
    fn result(dialect: Dialect, stdout: &str) -> Option<Result<AgentReply, FaultKind>> {
        let stdout = format!("a banner\n{{\"type\": \"something_new\"}}\n7\n{stdout}");
        dialect.turn_of(&Finished { end: End::Exited(0), stdout, stderr: String::new() }).result()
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
            let AgentReply { text, usage, .. } = result(dialect, &output).unwrap().unwrap();
            assert_eq!((&*text, usage.input_tokens), (reply, input), "{host}");
            let finished =
                Finished { end: End::Killed, stdout: output.clone(), stderr: <_>::default() };
            assert!(dialect.turn_of(&finished).patience.is_some(), "{host} would be waited for");
            let first_tool = output.lines().position(|line| {
                let mut turn = Turn::default();
                dialect.read(&serde_json::from_str(line).unwrap_or_default(), &mut turn);
                turn.activity.is_some_and(|seen| seen.contains("hello.txt"))
            });
            let cut_short: Vec<_> = output.lines().take(first_tool.unwrap() + 1).collect();
            assert_eq!(result(dialect, &cut_short.join("\n")), None, "{host}");

            let refused = result(dialect, &recorded(&format!("{host}-error-401")));
            assert!(
                matches!(refused, Some(Err(FaultKind::Unauthorized(_)))),
                "{host}: {refused:?}"
            );
        }
        let refused = result(Dialect::Grok, &recorded("grok-denied"));
        assert!(matches!(refused, Some(Err(FaultKind::Denied(_)))), "{refused:?}");
    }

    fn lines(events: &Value) -> String {
        let lines: Vec<_> = crate::json::items(events).map(Value::to_string).collect();
        lines.join("\n")
    }

    #[test]
    fn a_typed_error_is_sorted_whatever_its_words() {
        let in_an_hour = jiff::Timestamp::now().as_second() + 3_630;
        let claude_fails = json!({"type": "result", "is_error": true, "result": "Sorry."});
        let limit = json!({"status": "rejected", "resetsAt": in_an_hour});
        let late =
            json!({"message": "no", "statusCode": 429, "responseHeaders": {"retry-after": "3600"}});
        let goose_says = |block| json!({"type": "message", "message": {"role": "assistant", "content": [block]}});
        for (dialect, events, expected, minutes) in [
            (
                Dialect::Claude,
                json!([
                    {"type": "rate_limit_event", "rate_limit_info": limit},
                    {"type": "assistant", "error": "rate_limit"},
                    claude_fails,
                ]),
                "limited",
                Some(60),
            ),
            (
                Dialect::Claude,
                json!([{"type": "rate_limit_event", "rate_limit_info": limit}, claude_fails]),
                "limited",
                Some(60),
            ),
            (
                Dialect::Claude,
                json!([{"type": "assistant", "error": "overloaded"}, claude_fails]),
                "overloaded",
                None,
            ),
            (
                Dialect::Copilot,
                json!([{"type": "session.error", "data": {"errorType": "quota", "message": "no"}}]),
                "limited",
                None,
            ),
            (
                Dialect::OpenCode,
                json!([{"type": "error", "error": {"name": "APIError", "data": late}}]),
                "limited",
                Some(60),
            ),
            (
                Dialect::OpenCode,
                json!([{"type": "error", "error": {"name": "ProviderAuthError", "data": {}}}]),
                "unauthorized",
                None,
            ),
            (
                Dialect::Gemini,
                json!([
                    {"type": "error", "severity": "error", "message": "a transient API issue"},
                    {"type": "result", "status": "error"},
                ]),
                "overloaded",
                None,
            ),
            (
                Dialect::Goose,
                json!([
                    goose_says(json!({"text": "Sure. Please resend your message to try again."})),
                    {"type": "complete"},
                ]),
                "unreachable",
                None,
            ),
        ] {
            let fault = result(dialect, &lines(&events)).unwrap().unwrap_err();
            let wait = fault.resets_in().map(|wait| wait.as_secs() / 60);
            assert_eq!((fault.label(), wait), (expected, minutes), "{events}");
        }
    }

    /// These events are written from Cursor's documentation, and are no recording.
    #[test]
    fn cursors_reply_is_its_last_message_and_a_refused_command_is_named() {
        let says = |text| json!({"type": "assistant", "message": {"content": [{"text": text}]}});
        let call = json!({"args": {"command": "make"}, "result": {"rejected": {}}});
        let usage = json!({"inputTokens": 10, "cacheReadTokens": 90, "outputTokens": 5});
        let events = json!([
            says("Looking."),
            {"type": "tool_call", "subtype": "started", "tool_call": {"shellToolCall": call}},
            {"type": "tool_call", "subtype": "completed", "tool_call": {"shellToolCall": call}},
            says("Done."),
            {"type": "result", "is_error": false, "result": "Looking.Done.", "usage": usage},
        ]);
        let reply = result(Dialect::Cursor, &lines(&events)).unwrap().unwrap();
        assert_eq!((&*reply.text, reply.usage.tokens()), ("Done.", 105));
        assert_eq!(reply.denied, ["shell make"]);
    }
}
