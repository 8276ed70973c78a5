//! A worker of our own, for users who have an HTTP model and no coding agent.

mod tools;

use genai::chat::{
    ChatMessage, ChatOptions, ChatRequest, ContentPart, Tool, ToolCall, ToolResponse,
};
use ouroboros_core::usage::Usage;
use ouroboros_core::{regex, text};
use ouroboros_workspace::End;

use crate::mcp::{self, Connection};
use crate::{AgentContext, Api, FaultKind, Reply};

const MOST_TURNS: usize = 60;
const LONGEST_RESULT: usize = 12_000;
/// Past this, the oldest results and edits are taken out of the conversation.
const CONTEXT_BYTES: usize = 120_000;
const INSTRUCTIONS: &str = include_str!("instructions.md");

/// `spent` is kept up to date, so that it is known even if the work fails.
pub(crate) async fn work(
    api: &Api,
    prompt: String,
    context: &AgentContext<'_>,
    spent: &mut Usage,
    on_activity: &mut (dyn FnMut(&str) + Send),
) -> Result<Reply, FaultKind> {
    let conversation = async {
        let connections = mcp::connect(context, on_activity).await;
        let offered: Vec<_> = tools::definitions()
            .into_iter()
            .chain(foreign(&connections).map(|(tool, ..)| tool))
            .collect();
        let mut messages = vec![ChatMessage::system(INSTRUCTIONS), ChatMessage::user(prompt)];
        for _ in 0..MOST_TURNS {
            if context.tokens.is_some_and(|most| spent.tokens() >= most) {
                return Err(FaultKind::Stopped("it was stopped at the token limit".into()));
            }
            let request = ChatRequest::new(messages.clone()).with_tools(offered.clone());
            let (response, usage) = api
                .chat(&request, &ChatOptions::default(), context.silence.unwrap_or(context.timeout))
                .await?;
            *spent += usage;
            (context.on_usage)(*spent);
            let calls: Vec<_> = response.tool_calls().into_iter().cloned().collect();
            if calls.is_empty() {
                return Ok(Reply { text: response.into_texts().concat(), usage: *spent });
            }
            messages.push(ChatMessage::assistant(response.content));
            let mut results = Vec::new();
            for call in &calls {
                let subject = ["path", "command", "pattern"]
                    .iter()
                    .find_map(|key| call.fn_arguments[key].as_str());
                on_activity(&format!("{} {}", call.fn_name, subject.unwrap_or_default()));
                let result = answer(call, context, &connections, on_activity)
                    .await
                    .unwrap_or_else(|fault| format!("Error: {fault}"));
                results.push(ToolResponse::from_tool_call(
                    call,
                    text::clip(&context.redactor.redact_known(&result), LONGEST_RESULT),
                ));
            }
            messages.push(results.into());
            forget(&mut messages);
        }
        Err(FaultKind::Stopped(format!("it was stopped after {MOST_TURNS} turns")))
    };
    let out_of_time = |_| Err(FaultKind::Stopped(End::TimedOut(context.timeout).to_string()));
    tokio::time::timeout(context.timeout, Box::pin(conversation)).await.unwrap_or_else(out_of_time)
}

/// The tools of MCP servers, each as it is offered, with its connection and as its server knows it.
fn foreign<'a>(
    connections: &'a [Connection<'a>],
) -> impl Iterator<Item = (Tool, &'a Connection<'a>, &'a rmcp::model::Tool)> {
    connections.iter().flat_map(|connection| {
        connection.tools.iter().map(move |tool| {
            let name = format!("{}__{}", connection.server.name, tool.name);
            let name: String =
                regex!(r"[^A-Za-z0-9_-]").replace_all(&name, "_").chars().take(64).collect();
            let description = text::clip(tool.description.as_deref().unwrap_or_default(), 1_000);
            (
                Tool::new(name)
                    .with_description(description)
                    .with_schema(serde_json::json!(tool.input_schema)),
                connection,
                tool,
            )
        })
    })
}

async fn answer(
    call: &ToolCall,
    context: &AgentContext<'_>,
    connections: &[Connection<'_>],
    on_activity: &mut (dyn FnMut(&str) + Send),
) -> Result<String, String> {
    let found = foreign(connections).find(|(offered, ..)| offered.name.as_str() == call.fn_name);
    match found {
        Some((_, connection, tool)) => {
            connection.call(tool, &call.fn_arguments).await.inspect_err(|fault| on_activity(fault))
        }
        None => tools::call(&call.fn_name, &call.fn_arguments, context).await,
    }
}

/// Empties the oldest exchanges, half the budget at a time: every change costs the provider's cache.
fn forget(messages: &mut [ChatMessage]) {
    let mut size: usize = messages[2..].iter().map(ChatMessage::size).sum();
    if size <= CONTEXT_BYTES {
        return;
    }
    let newest = messages.len() - 2;
    for message in &mut messages[2..newest] {
        size -= message.size();
        for part in &mut message.content {
            match part {
                ContentPart::ToolResponse(response) => {
                    response.content = "[Old output removed. Look again if you need it.]".into();
                }
                ContentPart::ToolCall(call) if call.size() > 500 => {
                    call.fn_arguments = serde_json::json!({"path": call.fn_arguments["path"]});
                }
                _ => {}
            }
        }
        size += message.size();
        if size <= CONTEXT_BYTES / 2 {
            break;
        }
    }
}
