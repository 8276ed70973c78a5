//! Google's Gemini API.

use reqwest::RequestBuilder;
use secrecy::SecretString;
use serde_json::{Value, json};

use super::{Protocol, list_mut, with_key};
use crate::api::{Api, Ending, Reply, Request, ToolCall};
use crate::json::{items, sum, text};

#[derive(Debug)]
pub(in crate::api) struct Gemini;

impl Protocol for Gemini {
    fn path(&self, api: &Api, streams: bool) -> String {
        let method = if streams { "streamGenerateContent?alt=sse" } else { "generateContent" };
        format!("models/{}:{method}", api.model)
    }

    fn authorize(&self, request: RequestBuilder, key: Option<&SecretString>) -> RequestBuilder {
        with_key(request, "x-goog-api-key", key)
    }

    /// It caches the start of a conversation unasked.
    fn body(&self, _: &Api, request: Request<'_>, _: bool) -> Value {
        let mut contents = vec![json!({"role": "user", "parts": [{"text": request.prompt}]})];
        for turn in request.turns {
            let results = turn.calls_with_results().map(|(call, result)| {
                let mut response = json!({"name": call.name, "response": {"output": result}});
                if call.id.is_string() {
                    response["id"] = call.id.clone();
                }
                json!({"functionResponse": response})
            });
            contents.push(json!({"role": "model", "parts": turn.reply.original}));
            contents.push(json!({"role": "user", "parts": results.collect::<Value>()}));
        }

        let instructions = json!({"parts": [{"text": request.instructions}]});
        let mut body = json!({"systemInstruction": instructions, "contents": contents});
        if !request.tools.is_empty() {
            let functions = request.tools.iter().map(|tool| {
                json!({
                    "name": tool.name,
                    "description": tool.description,
                    "parametersJsonSchema": tool.schema,
                })
            });
            body["tools"] = json!([{"functionDeclarations": functions.collect::<Value>()}]);
        }
        if let Some(schema) = request.schema {
            body["generationConfig"] =
                json!({"responseMimeType": "application/json", "responseJsonSchema": schema});
        }
        body
    }

    fn read(&self, event: &Value, reply: &mut Reply) {
        let candidate = &event["candidates"][0];
        // A stream often closes with a part that holds nothing.
        let parts = items(&candidate["content"]["parts"]);
        let parts = parts.filter(|part| **part != json!({"text": ""}));
        list_mut(&mut reply.original).extend(parts.cloned());

        let blocked = event["promptFeedback"]["blockReason"].as_str();
        let blocked = blocked.map(|reason| Ending::Refused(reason.to_lowercase()));
        reply.ending =
            blocked.or(Ending::named(&candidate["finishReason"])).or(reply.ending.take());
        if let Some(usage) = event.get("usageMetadata") {
            reply.input_tokens = sum(usage, &["promptTokenCount"]);
            reply.output_tokens = sum(usage, &["candidatesTokenCount", "thoughtsTokenCount"]);
        }
    }

    fn finish(&self, reply: &mut Reply) {
        for part in items(&reply.original).filter(|part| part["thought"] != true) {
            reply.text += text(&part["text"]);
            if let Some(call) = part.get("functionCall") {
                reply.calls.push(ToolCall::new(&call["id"], &call["name"], &call["args"]));
            }
        }
    }
}
