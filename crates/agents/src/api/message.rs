//! What is sent to a model and what comes back, whatever the protocol.

use ouroboros_core::usage::Usage;
use serde_json::Value;

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) instructions: &'a str,
    pub(crate) prompt: &'a str,
    pub(crate) turns: &'a [ToolTurn],
    pub(crate) tools: &'a [ToolDefinition],
    /// What the model's last reply must look like.
    pub(crate) schema: Option<&'a Value>,
}

pub(crate) struct ToolDefinition {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) schema: Value,
}

/// A reply that called tools, and what they returned.
pub(crate) struct ToolTurn {
    pub(crate) reply: Reply,
    /// One for each of the reply's calls.
    pub(crate) results: Vec<String>,
}

impl ToolTurn {
    pub(crate) fn calls_with_results(&self) -> impl Iterator<Item = (&ToolCall, &String)> {
        self.reply.calls.iter().zip(&self.results)
    }
}

#[derive(Default)]
pub(crate) struct Reply {
    /// The reply in its protocol's own form, with its reasoning and its signatures.
    pub(super) original: Value,
    pub(crate) text: String,
    pub(crate) calls: Vec<ToolCall>,
    /// It is absent until the server has said why the reply ends.
    pub(crate) ending: Option<Ending>,
    pub(super) input_tokens: u64,
    pub(super) output_tokens: u64,
}

impl Reply {
    pub(crate) fn usage(&self) -> Usage {
        Usage::of_call(self.input_tokens, self.output_tokens, None)
    }
}

pub(crate) struct ToolCall {
    /// Some protocols have none.
    pub(super) id: Value,
    pub(crate) name: String,
    pub(crate) arguments: Value,
}

impl ToolCall {
    /// Arguments come as an object or as the text of one. A text that is not JSON stays text, and
    /// the tool then tells the model so.
    pub(super) fn new(id: &Value, name: &Value, arguments: &Value) -> Self {
        let arguments = match arguments.as_str() {
            Some("") => serde_json::json!({}),
            Some(text) => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
            None => arguments.clone(),
        };
        Self { id: id.clone(), name: name.as_str().unwrap_or_default().into(), arguments }
    }
}

/// Why a reply ends. Any but the first has the server's own word for it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Ending {
    Complete,
    CutOff(String),
    Refused(String),
}

impl Ending {
    /// No two protocols use one word in two senses. A word that is not known is no objection.
    pub(super) fn named(reason: &Value) -> Option<Self> {
        let word = reason.as_str().filter(|word| !word.is_empty())?.to_lowercase();
        Some(match word.as_str() {
            "length"
            | "max_tokens"
            | "max_output_tokens"
            | "model_context_window_exceeded"
            | "insufficient_system_resource"
            | "malformed_function_call" => Self::CutOff(word),
            "refusal" | "content_filter" | "safety" | "recitation" | "blocklist"
            | "prohibited_content" | "spii" => Self::Refused(word),
            _ => Self::Complete,
        })
    }
}
