//! A conversation with an HTTP model, and tools of our own for users who have no coding agent.

mod history;
mod tools;

use ouroboros_core::usage::Usage;
use ouroboros_core::{regex, text};
use ouroboros_workspace::End;
use serde_json::{Value, json};

use self::history::History;
use crate::api::{Ending, ModelClient, Request, ToolCall, ToolDefinition, ToolTurn};
use crate::mcp::{self, McpConnection};
use crate::{ActivitySink, AgentContext, AgentReply, Api, FaultKind, ModelQuestion, Tools};

const MOST_WORKER_TURNS: usize = 60;
const LONGEST_RESULT: usize = 12_000;
const INSTRUCTIONS: &str = include_str!("instructions.md");
const CUT_OFF_REMARK: &str = "Your last reply was cut off, and none of its tool calls was made. \
    Do less in each reply: write a long file in several parts.";

/// What an HTTP model is to do.
pub(crate) struct Conversation<'a> {
    instructions: &'a str,
    prompt: &'a str,
    tools: Tools,
    most_turns: usize,
    /// A question has one. A worker has none: its files are its answer.
    schema: Option<&'a Value>,
}

impl<'a> Conversation<'a> {
    pub(crate) fn of_worker(prompt: &'a str) -> Self {
        Self {
            instructions: INSTRUCTIONS,
            prompt,
            tools: Tools::All,
            most_turns: MOST_WORKER_TURNS,
            schema: None,
        }
    }

    /// The turn after its last with a tool is the one in which it answers.
    pub(crate) fn of_question(question: &ModelQuestion<'a>) -> Self {
        let ModelQuestion { instructions, input, tools, most_turns, schema, .. } = *question;
        let most_turns = most_turns.saturating_add(1);
        Self { instructions, prompt: input, tools, most_turns, schema: Some(schema) }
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

        let mut client = ModelClient::new(api, context.silence.unwrap_or(context.timeout))?;
        let mut history = History::new(self.prompt);
        let mut may_be_cut_off = self.is_work();
        for _ in 0..self.most_turns {
            if context.tokens.is_some_and(|most| spent.tokens() >= most) {
                return Err(FaultKind::Stopped("it was stopped at the token limit".into()));
            }
            let request = Request {
                instructions: self.instructions,
                prompt: &history.prompt,
                turns: &history.turns,
                tools: &offered,
                schema: self.schema,
            };
            let reply = client.send(request).await?;
            *spent += reply.usage();
            (context.on_usage)(*spent);

            match &reply.ending {
                Some(Ending::Refused(reason)) => {
                    return Err(FaultKind::Failed(format!("the model declined (`{reason}`)")));
                }
                Some(Ending::CutOff(_)) if may_be_cut_off => {
                    may_be_cut_off = false;
                    history.begin_anew(CUT_OFF_REMARK);
                    continue;
                }
                Some(Ending::CutOff(reason)) => {
                    return Err(FaultKind::Stopped(format!("its reply was cut off (`{reason}`)")));
                }
                Some(Ending::Complete) | None => may_be_cut_off = self.is_work(),
            }
            if reply.calls.is_empty() || offered.is_empty() {
                if self.is_work() && reply.text.trim().is_empty() {
                    return Err(FaultKind::Ended("its last reply was empty".into()));
                }
                return Ok(AgentReply::new(reply.text, *spent));
            }

            let mut results = Vec::new();
            for call in &reply.calls {
                results
                    .push(call_tool(call, self.tools, context, &server_tools, on_activity).await);
            }
            history.add(ToolTurn { reply, results });
        }
        Err(FaultKind::Stopped(format!("it was stopped after {} turns", self.most_turns)))
    }

    fn is_work(&self) -> bool {
        self.schema.is_none()
    }
}

/// A tool that fails does not end the work. The model is told, and may try something else.
async fn call_tool(
    call: &ToolCall,
    allowed: Tools,
    context: &AgentContext<'_>,
    server_tools: &[ServerTool<'_>],
    on_activity: ActivitySink<'_>,
) -> String {
    let arguments = &call.arguments;
    let subject = ["path", "command", "pattern"].iter().find_map(|key| arguments[key].as_str());
    on_activity(&format!("{} {}", call.name, subject.unwrap_or_default()));

    let result = match server_tools.iter().find(|tool| tool.offered_name == call.name) {
        Some(ServerTool { connection, tool, .. }) => {
            connection.call(tool, arguments).await.inspect_err(|fault| on_activity(fault))
        }
        None => tools::call(&call.name, arguments, allowed, context).await,
    };
    let result = result.unwrap_or_else(|fault| format!("Error: {fault}"));
    let result = context.redactor.redact_known(&result);
    (context.on_event)(&json!([arguments, {"output": result}]));
    text::clip(&result, LONGEST_RESULT).into()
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

    fn definition(&self) -> ToolDefinition {
        let description = self.tool.description.as_deref().unwrap_or_default();
        ToolDefinition {
            name: self.offered_name.clone(),
            description: text::clip(description, 1_000).into(),
            schema: json!(self.tool.input_schema),
        }
    }
}
