//! Anthropic's Messages.

use reqwest::RequestBuilder;
use secrecy::SecretString;
use serde_json::{Value, json};

use super::{Protocol, append, list_mut, with_key};
use crate::api::schema::{Bounds, strict};
use crate::api::{Api, Ending, Reply, Request, ToolCall};
use crate::json::{ANTHROPIC_INPUT, items, sum, text};

/// The protocol requires a limit, and every model that is still served can write this much.
const MOST_OUTPUT_TOKENS: u32 = 32_000;

#[derive(Debug)]
pub(in crate::api) struct Messages;

impl Protocol for Messages {
    fn path(&self, _: &Api, _: bool) -> String {
        "messages".into()
    }

    fn authorize(&self, request: RequestBuilder, key: Option<&SecretString>) -> RequestBuilder {
        with_key(request, "x-api-key", key).header("anthropic-version", "2023-06-01")
    }

    fn takes_schema_with_tools(&self) -> bool {
        true
    }

    fn body(&self, api: &Api, request: Request<'_>, streams: bool) -> Value {
        let cached = json!({"type": "ephemeral"});
        let mut messages = Vec::new();
        let mut from_user = vec![json!({"type": "text", "text": request.prompt})];
        for turn in request.turns {
            messages.push(json!({"role": "user", "content": from_user}));
            messages.push(json!({"role": "assistant", "content": turn.reply.original}));
            let results = turn.calls_with_results().map(|(call, result)| {
                json!({"type": "tool_result", "tool_use_id": call.id, "content": result})
            });
            from_user = results.collect();
        }
        // Writing to the cache costs extra, which pays only if another turn may follow.
        if let Some(last) = from_user.last_mut().filter(|_| !request.tools.is_empty()) {
            last["cache_control"] = cached.clone();
        }
        messages.push(json!({"role": "user", "content": from_user}));

        let mut body = json!({
            "model": api.model,
            "max_tokens": MOST_OUTPUT_TOKENS,
            "stream": streams,
            "system": [{"type": "text", "text": request.instructions, "cache_control": cached}],
            "messages": messages,
        });
        for tool in request.tools {
            list_mut(&mut body["tools"]).push(json!({
                "name": tool.name,
                "description": tool.description,
                "input_schema": tool.schema,
            }));
        }
        if let Some(schema) = request.schema {
            let schema = strict(schema, Bounds::Removed);
            body["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
        }
        body
    }

    fn read(&self, event: &Value, reply: &mut Reply) {
        let (blocks, delta) = (list_mut(&mut reply.original), &event["delta"]);
        let message = event.get("message").unwrap_or(event);
        blocks.extend(items(&message["content"]).cloned());
        blocks.extend(event.get("content_block").filter(|block| block.is_object()).cloned());
        if let Some(block) = blocks.last_mut().filter(|block| block.is_object()) {
            for field in ["text", "thinking", "signature", "partial_json"] {
                if let Some(piece) = delta.get(field) {
                    append(&mut block[field], piece);
                }
            }
        }

        // Each count is the total so far, and a later event may leave the input out.
        reply.input_tokens = reply.input_tokens.max(sum(&message["usage"], &ANTHROPIC_INPUT));
        reply.output_tokens = reply.output_tokens.max(sum(&message["usage"], &["output_tokens"]));
        let reason = delta.get("stop_reason").unwrap_or(&message["stop_reason"]);
        reply.ending = Ending::named(reason).or(reply.ending.take());
    }

    fn finish(&self, reply: &mut Reply) {
        let blocks = list_mut(&mut reply.original);
        // A block without text is sent to us now and then, and would be refused from us.
        blocks.retain(|block| block["type"] != "text" || !text(&block["text"]).trim().is_empty());
        for block in blocks {
            reply.text += text(&block["text"]);
            if block["type"] == "tool_use" {
                let pieces = block.as_object_mut().and_then(|block| block.remove("partial_json"));
                let input = pieces.as_ref().unwrap_or(&block["input"]);
                let call = ToolCall::new(&block["id"], &block["name"], input);
                if call.arguments.is_object() {
                    block["input"] = call.arguments.clone();
                }
                reply.calls.push(call);
            }
        }
    }
}
