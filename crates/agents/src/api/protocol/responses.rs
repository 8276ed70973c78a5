//! OpenAI's Responses. Its current models take tools in no other protocol.

use ouroboros_core::regex;
use serde_json::{Value, json};

use super::{Protocol, list_mut};
use crate::api::schema::{Bounds, strict};
use crate::api::{Api, Ending, Reply, Request, ToolCall};
use crate::json::{items, sum, text};

#[derive(Debug)]
pub(in crate::api) struct Responses;

impl Protocol for Responses {
    fn path(&self, _: &Api, _: bool) -> String {
        "responses".into()
    }

    fn takes_schema_with_tools(&self) -> bool {
        true
    }

    fn body(&self, api: &Api, request: Request<'_>, streams: bool) -> Value {
        let mut input = vec![json!({"role": "user", "content": request.prompt})];
        for turn in request.turns {
            input.extend(items(&turn.reply.original).cloned());
            input.extend(turn.calls_with_results().map(|(call, result)| {
                json!({"type": "function_call_output", "call_id": call.id, "output": result})
            }));
        }

        // Caching is on unless it is turned off. The key leads a role's calls to the same cache.
        let mut body = json!({
            "model": api.model,
            "stream": streams,
            "store": false,
            "prompt_cache_key": ouroboros_core::text::digest(request.instructions)[..32],
            "instructions": request.instructions,
            "input": input,
        });
        // Since nothing is stored, reasoning must travel with the conversation. A model that does
        // not reason refuses to be asked for it.
        if !regex!(r"^(?:gpt-[34]|chatgpt)|-chat\b").is_match(&api.model) {
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        for tool in request.tools {
            list_mut(&mut body["tools"]).push(json!({
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.schema,
                "strict": false,
            }));
        }
        if let Some(schema) = request.schema {
            let schema = strict(schema, Bounds::Kept);
            body["text"]["format"] =
                json!({"type": "json_schema", "name": "reply", "strict": true, "schema": schema});
        }
        body
    }

    fn read(&self, event: &Value, reply: &mut Reply) {
        let output = list_mut(&mut reply.original);
        if event["type"] == "response.output_item.done" {
            output.push(event["item"].clone());
        }
        let response = event.get("response").unwrap_or(event);
        let reason = match text(&response["status"]) {
            "completed" => &response["status"],
            "incomplete" => &response["incomplete_details"]["reason"],
            _ => return,
        };
        if output.is_empty() {
            output.extend(items(&response["output"]).cloned());
        }
        reply.ending = Ending::named(reason).or(Some(Ending::CutOff("incomplete".into())));
        reply.input_tokens = sum(&response["usage"], &["input_tokens"]);
        reply.output_tokens = sum(&response["usage"], &["output_tokens"]);
    }

    fn finish(&self, reply: &mut Reply) {
        for item in items(&reply.original) {
            if item["type"] == "function_call" {
                reply.calls.push(ToolCall::new(
                    &item["call_id"],
                    &item["name"],
                    &item["arguments"],
                ));
            }
            for part in items(&item["content"]).filter(|_| item["type"] == "message") {
                reply.text += text(&part["text"]);
                if part["type"] == "refusal" {
                    reply.ending = Some(Ending::Refused("refusal".into()));
                }
            }
        }
    }
}
