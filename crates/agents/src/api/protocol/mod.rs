//! The five protocols in which models are served.

mod chat_completions;
mod gemini;
mod messages;
mod ollama;
mod responses;

use reqwest::RequestBuilder;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

pub(super) use self::chat_completions::ChatCompletions;
pub(super) use self::gemini::Gemini;
pub(super) use self::messages::Messages;
pub(super) use self::ollama::Ollama;
pub(super) use self::responses::Responses;
use super::{Api, Reply, Request};

pub(super) trait Protocol: std::fmt::Debug + Sync {
    /// What follows the server's address.
    fn path(&self, api: &Api, streams: bool) -> String;

    fn authorize(&self, request: RequestBuilder, key: Option<&SecretString>) -> RequestBuilder {
        match key {
            Some(key) => request.bearer_auth(key.expose_secret()),
            None => request,
        }
    }

    /// Most servers that are given a schema either refuse tools or never call one.
    fn takes_schema_with_tools(&self) -> bool {
        false
    }

    fn body(&self, api: &Api, request: Request<'_>, streams: bool) -> Value;

    /// Adds one event of a stream to the reply's original form, its ending and its counts. A
    /// response that comes in one piece is one event.
    fn read(&self, event: &Value, reply: &mut Reply);

    /// Takes the text and the tool calls out of the original form, once that is complete.
    fn finish(&self, reply: &mut Reply);
}

fn with_key(request: RequestBuilder, header: &str, key: Option<&SecretString>) -> RequestBuilder {
    request.header(header, key.map_or("none", ExposeSecret::expose_secret))
}

/// Adds a piece of text to what `whole` has so far.
fn append(whole: &mut Value, piece: &Value) {
    match (whole, piece) {
        (Value::String(whole), Value::String(piece)) => whole.push_str(piece),
        (whole, Value::String(_)) => whole.clone_from(piece),
        _ => {}
    }
}

/// The items of `list`, which is made an empty list if it is none yet.
fn list_mut(list: &mut Value) -> &mut Vec<Value> {
    match list {
        Value::Array(items) => items,
        other => {
            *other = Value::Array(Vec::new());
            list_mut(other)
        }
    }
}
