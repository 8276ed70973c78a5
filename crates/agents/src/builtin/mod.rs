//! A tool loop of our own, for users who have an HTTP model and no coding agent.

mod tools;

use genai::chat::{
    ChatMessage, ChatOptions, ChatRequest, ContentPart, Tool, ToolCall, ToolResponse,
};
use ouroboros_core::usage::Usage;
use ouroboros_core::{regex, text};
use ouroboros_workspace::End;

use crate::mcp::{self, McpConnection};
use crate::{ActivitySink, AgentContext, AgentReply, Api, FaultKind, ModelQuestion, Tools};

const MOST_WORKER_TURNS: usize = 60;
const LONGEST_RESULT: usize = 12_000;
/// Past this, the oldest results and edits are taken out of the conversation.
const CONTEXT_BYTES: usize = 120_000;
const INSTRUCTIONS: &str = include_str!("instructions.md");

/// What a model with tools is to do.
pub(crate) struct Conversation<'a> {
    instructions: &'a str,
    prompt: &'a str,
    tools: Tools,
    most_turns: usize,
}

impl<'a> Conversation<'a> {
    pub(crate) fn of_worker(prompt: &'a str) -> Self {
        Self {
            instructions: INSTRUCTIONS,
            prompt,
            tools: Tools::All,
            most_turns: MOST_WORKER_TURNS,
        }
    }

    /// The turn after its last with a tool is the one in which it answers.
    pub(crate) fn of_question(question: &ModelQuestion<'a>) -> Self {
        let ModelQuestion { instructions, input, tools, most_turns, .. } = *question;
        Self { instructions, prompt: input, tools, most_turns: most_turns.saturating_add(1) }
    }

    /// Lets the model call tools until it answers without one, or meets a limit.
    ///
    /// `spent` is kept up to date, so that it is known even if the work fails.
    pub(crate) async fn run(
        &self,
        api: &Api,
        context: &AgentContext<'_>,
        spent: &mut Usage,
        on_activity: ActivitySink<'_>,
    ) -> Result<AgentReply, FaultKind> {
        let turns = Box::pin(self.take_turns(api, context, spent, on_activity));
        let out_of_time = |_| Err(FaultKind::Stopped(End::TimedOut(context.timeout).to_string()));
        tokio::time::timeout(context.timeout, turns).await.unwrap_or_else(out_of_time)
    }

    async fn take_turns(
        &self,
        api: &Api,
        context: &AgentContext<'_>,
        spent: &mut Usage,
        on_activity: ActivitySink<'_>,
    ) -> Result<AgentReply, FaultKind> {
        let connections = mcp::connect(context, on_activity).await;
        let server_tools = ServerTool::all(&connections);
        let mut offered = tools::definitions(self.tools);
        offered.extend(server_tools.iter().map(ServerTool::definition));

        let turn_timeout = context.silence.unwrap_or(context.timeout);
        let mut messages =
            vec![ChatMessage::system(self.instructions), ChatMessage::user(self.prompt)];
        for _ in 0..self.most_turns {
            if context.tokens.is_some_and(|most| spent.tokens() >= most) {
                return Err(FaultKind::Stopped("it was stopped at the token limit".into()));
            }
            let request = ChatRequest::new(messages.clone()).with_tools(offered.clone());
            let answered = api.chat(&request, &ChatOptions::default(), turn_timeout).await;
            let (response, usage) = answered.map_err(|failure| failure.kind)?;
            *spent += usage;
            (context.on_usage)(*spent);

            let calls: Vec<_> = response.tool_calls().into_iter().cloned().collect();
            if calls.is_empty() {
                return Ok(AgentReply { text: response.into_texts().concat(), usage: *spent });
            }
            let mut results = Vec::new();
            for call in &calls {
                results
                    .push(call_tool(call, self.tools, context, &server_tools, on_activity).await);
            }
            messages.push(ChatMessage::assistant(response.content));
            messages.push(results.into());
            shrink_old_turns(&mut messages);
        }
        Err(FaultKind::Stopped(format!("it was stopped after {} turns", self.most_turns)))
    }
}

/// A tool that fails does not end the work. The model is told, and may try something else.
async fn call_tool(
    call: &ToolCall,
    allowed: Tools,
    context: &AgentContext<'_>,
    server_tools: &[ServerTool<'_>],
    on_activity: ActivitySink<'_>,
) -> ToolResponse {
    let arguments = &call.fn_arguments;
    let subject = ["path", "command", "pattern"].iter().find_map(|key| arguments[key].as_str());
    on_activity(&format!("{} {}", call.fn_name, subject.unwrap_or_default()));

    let result = match server_tools.iter().find(|tool| tool.offered_name == call.fn_name) {
        Some(ServerTool { connection, tool, .. }) => {
            connection.call(tool, arguments).await.inspect_err(|fault| on_activity(fault))
        }
        None => tools::call(&call.fn_name, arguments, allowed, context).await,
    };
    let result = result.unwrap_or_else(|fault| format!("Error: {fault}"));
    let result = context.redactor.redact_known(&result);
    (context.on_event)(&serde_json::json!([arguments, {"output": result}]));
    ToolResponse::from_tool_call(call, text::clip(&result, LONGEST_RESULT))
}

/// A tool of one of the user's MCP servers.
struct ServerTool<'a> {
    /// It includes the server's name, and has only the characters that every provider accepts.
    offered_name: String,
    connection: &'a McpConnection<'a>,
    tool: &'a rmcp::model::Tool,
}

impl<'a> ServerTool<'a> {
    fn all(connections: &'a [McpConnection<'a>]) -> Vec<Self> {
        let mut all = Vec::new();
        for connection in connections {
            for tool in &connection.tools {
                let name = format!("{}__{}", connection.server.name, tool.name);
                let name = regex!(r"[^A-Za-z0-9_-]").replace_all(&name, "_");
                all.push(Self { offered_name: name.chars().take(64).collect(), connection, tool });
            }
        }
        all
    }

    fn definition(&self) -> Tool {
        let description = self.tool.description.as_deref().unwrap_or_default();
        Tool::new(self.offered_name.clone())
            .with_description(text::clip(description, 1_000))
            .with_schema(serde_json::json!(self.tool.input_schema))
    }
}

/// Empties the oldest tool calls and results once the conversation is over its budget.
///
/// It frees half the budget at a time, because every change costs the provider's cache. The first
/// two messages, which are the instructions and the prompt, stay whole. So do the last two.
fn shrink_old_turns(messages: &mut [ChatMessage]) {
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
