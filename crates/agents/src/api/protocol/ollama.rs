//! Ollama's own protocol. Unlike its copy of OpenAI's, it can ask for a larger context.

use serde_json::{Value, json};

use super::chat_completions::chat_body;
use super::{Protocol, append, list_mut};
use crate::api::{Api, Ending, Reply, Request, ToolCall};
use crate::json::{items, sum, text};

/// On most machines its default is 4,096 tokens, and it drops what does not fit without a word.
const LEAST_CONTEXT_TOKENS: usize = 16_384;
const TOKENS_FOR_REPLY: usize = 4_096;
const BYTES_PER_TOKEN: usize = 3;

#[derive(Debug)]
pub(in crate::api) struct Ollama;

impl Protocol for Ollama {
    fn path(&self, _: &Api, _: bool) -> String {
        "api/chat".into()
    }

    fn body(&self, api: &Api, request: Request<'_>, streams: bool) -> Value {
        let mut body = chat_body(api, request, streams, |call| ("tool_name", json!(call.name)));
        // Each new size makes it load the model again, so there are few sizes.
        let needed = body.to_string().len() / BYTES_PER_TOKEN + TOKENS_FOR_REPLY;
        body["options"] = json!({"num_ctx": needed.next_power_of_two().max(LEAST_CONTEXT_TOKENS)});
        if let Some(schema) = request.schema {
            body["format"] = schema.clone();
        }
        body
    }

    fn read(&self, event: &Value, reply: &mut Reply) {
        let (whole, part) = (&mut reply.original, &event["message"]);
        whole["role"] = "assistant".into();
        for field in ["content", "thinking"].into_iter().filter(|field| part[field].is_string()) {
            append(&mut whole[field], &part[field]);
        }
        for call in items(&part["tool_calls"]) {
            list_mut(&mut whole["tool_calls"]).push(call.clone());
        }
        if event["done"] == true {
            reply.ending = Ending::named(&event["done_reason"]).or(Some(Ending::Complete));
            reply.input_tokens = sum(event, &["prompt_eval_count"]);
            reply.output_tokens = sum(event, &["eval_count"]);
        }
    }

    fn finish(&self, reply: &mut Reply) {
        reply.text = text(&reply.original["content"]).into();
        for call in items(&reply.original["tool_calls"]) {
            let function = &call["function"];
            reply.calls.push(ToolCall::new(&call["id"], &function["name"], &function["arguments"]));
        }
    }
}
