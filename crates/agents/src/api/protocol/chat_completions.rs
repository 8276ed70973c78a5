//! OpenAI's Chat Completions, as DeepSeek, OpenRouter and most other servers speak it.

use serde_json::{Value, json};

use super::{Protocol, append, list_mut};
use crate::api::schema::{Bounds, strict};
use crate::api::{Api, Ending, Reply, Request, ToolCall, ToolDefinition};
use crate::json::{items, sum, text};

/// What goes back of a reply. DeepSeek and OpenRouter refuse a turn without its reasoning.
const RETURNED_FIELDS: [&str; 4] =
    ["content", "tool_calls", "reasoning_content", "reasoning_details"];
/// The fields that arrive in pieces. Any other has its whole value each time.
const PIECED_FIELDS: [&str; 5] = ["content", "reasoning_content", "arguments", "text", "summary"];

#[derive(Debug)]
pub(in crate::api) struct ChatCompletions;

impl Protocol for ChatCompletions {
    fn path(&self, _: &Api, _: bool) -> String {
        "chat/completions".into()
    }

    fn body(&self, api: &Api, request: Request<'_>, streams: bool) -> Value {
        let mut body = chat_body(api, request, streams, |call| ("tool_call_id", call.id.clone()));
        if streams {
            body["stream_options"] = json!({"include_usage": true});
        }
        let is_anthropics = api.vendor() == Some("anthropic");
        // Other vendors' models cache unasked.
        if !request.tools.is_empty() && is_anthropics && api.provider.name == "openrouter" {
            body["cache_control"] = json!({"type": "ephemeral"});
        }
        if let Some(schema) = request.schema {
            let schema = strict(schema, if is_anthropics { Bounds::Removed } else { Bounds::Kept });
            let format = json!({"name": "reply", "strict": true, "schema": schema});
            // DeepSeek promises JSON, and refuses a schema.
            body["response_format"] = match api.provider.name {
                "deepseek" => json!({"type": "json_object"}),
                _ => json!({"type": "json_schema", "json_schema": format}),
            };
        }
        body
    }

    fn read(&self, event: &Value, reply: &mut Reply) {
        let choice = &event["choices"][0];
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        if delta.is_object() && reply.original.is_null() {
            reply.original = json!({"role": "assistant", "content": ""});
        }
        for field in RETURNED_FIELDS.into_iter().filter(|field| !delta[field].is_null()) {
            merge(&mut reply.original[field], field, &delta[field]);
        }

        let refusal =
            (!text(&delta["refusal"]).is_empty()).then(|| Ending::Refused("refusal".into()));
        reply.ending = reply.ending.take().or(refusal).or(Ending::named(&choice["finish_reason"]));
        if event["usage"].is_object() {
            reply.input_tokens = sum(&event["usage"], &["prompt_tokens"]);
            reply.output_tokens = sum(&event["usage"], &["completion_tokens"]);
        }
    }

    fn finish(&self, reply: &mut Reply) {
        reply.text = text(&reply.original["content"]).into();
        let calls = reply.original.get_mut("tool_calls").map(list_mut).into_iter().flatten();
        for (number, call) in calls.filter_map(Value::as_object_mut).enumerate() {
            call.remove("index");
            let id = call.entry("id").or_insert_with(|| format!("call_{number}").into()).clone();
            let function = call.get("function").unwrap_or(&Value::Null);
            reply.calls.push(ToolCall::new(&id, &function["name"], &function["arguments"]));
        }
    }
}

/// The part of a request that Ollama's protocol has too. `reference_to` gives the field, and its
/// value, by which a tool's result names its call.
pub(super) fn chat_body(
    api: &Api,
    request: Request<'_>,
    streams: bool,
    reference_to: fn(&ToolCall) -> (&'static str, Value),
) -> Value {
    let mut messages = vec![
        json!({"role": "system", "content": request.instructions}),
        json!({"role": "user", "content": request.prompt}),
    ];
    for turn in request.turns {
        messages.push(turn.reply.original.clone());
        for (call, result) in turn.calls_with_results() {
            let (field, reference) = reference_to(call);
            messages.push(json!({"role": "tool", field: reference, "content": result}));
        }
    }

    let mut body = json!({"model": api.model, "stream": streams, "messages": messages});
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(function_tool).collect();
    }
    body
}

fn function_tool(ToolDefinition { name, description, schema }: &ToolDefinition) -> Value {
    let function = json!({"name": name, "description": description, "parameters": schema});
    json!({"type": "function", "function": function})
}

/// Adds a part of `field` to what has come of it so far.
fn merge(whole: &mut Value, field: &str, part: &Value) {
    match part {
        Value::Null => {}
        Value::String(_) if PIECED_FIELDS.contains(&field) => append(whole, part),
        Value::String(empty) if empty.is_empty() => {}
        // Some servers give text as a list of typed parts.
        Value::Array(_) if field == "content" => {
            items(part).for_each(|part| append(whole, &part["text"]));
        }
        Value::Array(parts) => {
            let list = list_mut(whole);
            for part in parts {
                match list.iter_mut().rfind(|item| continues(item, part)) {
                    Some(item) => merge(item, field, part),
                    None => list.push(part.clone()),
                }
            }
        }
        Value::Object(fields) if whole.is_object() => {
            for (field, part) in fields {
                merge(&mut whole[field], field, part);
            }
        }
        _ => whole.clone_from(part),
    }
}

/// Whether `part` is more of `item`. Some servers give every item the index 0.
fn continues(item: &Value, part: &Value) -> bool {
    let agrees = |key| {
        let (earlier, now) = (text(&item[key]), text(&part[key]));
        earlier.is_empty() || now.is_empty() || earlier == now
    };
    part["index"].is_number() && item["index"] == part["index"] && agrees("id") && agrees("type")
}
