//! The JSON events that hosts print.

use ouroboros_core::usage::Usage;
use serde_json::Value;

use crate::{Reply, Trouble};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Dialect {
    Claude,
    Codex,
}

impl Dialect {
    /// What the agent is doing, if this line tells.
    pub(crate) fn activity(self, line: &str) -> Option<String> {
        let event: Value = serde_json::from_str(line).ok()?;
        match (self, event["type"].as_str()?) {
            (Self::Claude, "assistant") => {
                let call = event["message"]["content"]
                    .as_array()?
                    .iter()
                    .find(|b| b["type"] == "tool_use")?;
                let subject = ["file_path", "command", "pattern"]
                    .iter()
                    .find_map(|k| call["input"][k].as_str());
                Some(format!("{} {}", call["name"].as_str()?, subject.unwrap_or_default()))
            }
            (Self::Claude, "system") => {
                Some(format!("retrying after {}", event["error"].as_str()?))
            }
            (Self::Codex, "item.started") => {
                let edited =
                    || Some(format!("Edit {}", event["item"]["changes"][0]["path"].as_str()?));
                event["item"]["command"].as_str().map(String::from).or_else(edited)
            }
            (Self::Codex, "error") => event["message"].as_str().map(String::from),
            _ => None,
        }
    }

    /// How the call ended, if the host got as far as saying so.
    pub(crate) fn result(self, output: &str) -> Option<Result<Reply, Trouble>> {
        let mut events = Vec::new();
        for line in output.lines() {
            match serde_json::from_str(line) {
                // With `verbose` in its settings, Claude Code prints all events as one array.
                Ok(Value::Array(all)) => events.extend(all),
                Ok(event) => events.push(event),
                Err(_) => {}
            }
        }
        match self {
            Self::Claude => claude(&events),
            Self::Codex => codex(&events),
        }
    }
}

fn claude(events: &[Value]) -> Option<Result<Reply, Trouble>> {
    let result = events.iter().rfind(|event| event["type"] == "result")?;
    let text = result["result"].as_str().or(result["errors"][0].as_str()).unwrap_or_default();
    // `subtype` is "success" even after an API error.
    if result["is_error"] == true {
        let message = if text.is_empty() { result["subtype"].as_str()? } else { text };
        return Some(Err(Trouble::of(result["api_error_status"].as_u64(), message)));
    }
    let tokens = |key: &str| result["usage"][key].as_u64().unwrap_or(0);
    let input = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    let usage = Usage::of_call(
        input.into_iter().map(tokens).sum(),
        tokens("output_tokens"),
        result["total_cost_usd"].as_f64(),
    );
    Some(Ok(Reply { text: text.into(), usage }))
}

fn codex(events: &[Value]) -> Option<Result<Reply, Trouble>> {
    // Its `error` events are retries and warnings. Only the end of the turn is final.
    let end = events
        .iter()
        .rfind(|event| event["type"] == "turn.completed" || event["type"] == "turn.failed")?;
    if end["type"] == "turn.failed" {
        return Some(Err(Trouble::of(None, end["error"]["message"].as_str().unwrap_or_default())));
    }
    let message = events.iter().rfind(|event| event["item"]["type"] == "agent_message");
    let text = message.and_then(|event| event["item"]["text"].as_str()).unwrap_or_default();
    let tokens = |key: &str| end["usage"][key].as_u64().unwrap_or(0);
    let (input_tokens, output_tokens) = (tokens("input_tokens"), tokens("output_tokens"));
    Some(Ok(Reply { text: text.into(), usage: Usage::of_call(input_tokens, output_tokens, None) }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recorded_work_gives_its_reply_usage_and_activity() {
        for (dialect, output, cost_usd, activity) in [
            (
                Dialect::Claude,
                include_str!("../testdata/claude-success.jsonl"),
                Some(0.0016),
                "Write",
            ),
            (Dialect::Codex, include_str!("../testdata/codex-success.jsonl"), None, "Edit"),
        ] {
            let usage = Usage::of_call(200, 40, cost_usd);
            assert_eq!(dialect.result(output), Some(Ok(Reply { text: "done".into(), usage })));
            let seen: Vec<_> = output.lines().filter_map(|line| dialect.activity(line)).collect();
            assert_eq!(seen, [format!("{activity} /project/hello.txt")]);

            let (cut_short, _) = output.trim_end().rsplit_once('\n').unwrap();
            assert_eq!(dialect.result(cut_short), None);
        }
    }

    #[test]
    fn a_recorded_refusal_is_never_a_reply() {
        for (dialect, output) in [
            (Dialect::Claude, include_str!("../testdata/claude-error-401.jsonl")),
            (Dialect::Codex, include_str!("../testdata/codex-error-401.jsonl")),
        ] {
            assert!(matches!(dialect.result(output), Some(Err(Trouble::Unauthorized(_)))));
        }
    }
}
