//! The Agent Client Protocol.
//!
//! Its SDK changes fast, so no other module names it, and messages stay plain JSON.

use std::time::Duration;

use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    Agent, ByteStreams, Client, Error, UntypedMessage, on_receive_notification, on_receive_request,
};
use ouroboros_core::usage::Usage;
use ouroboros_workspace::{End, Env, ProcessSpec, SandboxPolicy};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use crate::mcp::{McpTransport, UserMcpServer};
use crate::program::{fault_of_ending, not_started};
use crate::{ActivitySink, AgentContext, AgentReply, FaultKind};

const LONGEST_REPLY: usize = 4 << 20;

/// One prompt, in a session and a process of its own.
pub(crate) struct AcpSession<'a> {
    pub(crate) job: &'a ProcessSpec,
    pub(crate) policy: &'a SandboxPolicy,
    pub(crate) model: Option<&'a str>,
    pub(crate) servers: &'a [&'a UserMcpServer],
    /// Whether the agent's requests to use a tool are granted.
    pub(crate) may_use_tools: bool,
}

impl AcpSession<'_> {
    pub(crate) async fn run(
        &self,
        context: &AgentContext<'_>,
        on_activity: ActivitySink<'_>,
    ) -> Result<AgentReply, FaultKind> {
        let mut process = context.sandbox.spawn(self.job, self.policy).map_err(not_started)?;
        let (output, input) =
            process.pipes().ok_or_else(|| FaultKind::Failed("it has no pipes".into()))?;
        let (sender, mut updates) = mpsc::unbounded_channel();
        let permission = if self.may_use_tools { "allow_once" } else { "reject_once" };
        let turn = Client
            .v1()
            .on_receive_notification(
                async move |mut message: UntypedMessage, _| {
                    let update = message.params.get_mut("update").map(Value::take);
                    if sender.send(update.unwrap_or_default()).is_err() {
                        tracing::debug!("an update came after its turn had ended");
                    }
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: UntypedMessage, responder: Responder<Value>, _| {
                    if request.method != "session/request_permission" {
                        return responder.respond_with_error(Error::method_not_found());
                    }
                    responder.respond(choose_permission(&request.params["options"], permission))
                },
                on_receive_request!(),
            )
            .connect_with(
                ByteStreams::new(input.compat_write(), output.compat()),
                async |agent: ConnectionTo<Agent>| self.prompt(&agent).await,
            );

        let mut turn = std::pin::pin!(turn);
        let mut text = String::new();
        let deadline = Instant::now() + self.job.timeout;
        let silence = self.job.silence.unwrap_or(Duration::from_hours(24));
        let stopped = |end: End| Err(FaultKind::Stopped(end.to_string()));
        let ended = loop {
            tokio::select! {
                biased;
                () = sleep_until(deadline) => return stopped(End::TimedOut(self.job.timeout)),
                Some(update) = updates.recv() => {
                    (context.on_event)(&update);
                    read_update(&update, &mut text, on_activity);
                }
                ended = &mut turn => break ended,
                () = tokio::time::sleep(silence) => return stopped(End::Silent(silence)),
            }
        };
        while let Ok(update) = updates.try_recv() {
            read_update(&update, &mut text, on_activity);
        }

        let error = match ended {
            Ok(result) => return reply_of(&result, text.trim()),
            Err(error) => error,
        };
        // If the process has died, what it printed says more than the broken connection does.
        if let Some(finished) = process.failure().await {
            return Err(fault_of_ending(&finished));
        }
        let details = error.data.map(|data| data.to_string()).unwrap_or_default();
        Err(FaultKind::classify(None, &format!("{} {details}", error.message)))
    }

    /// Opens a session, chooses its model and sends the prompt. It returns when the turn is over.
    async fn prompt(&self, agent: &ConnectionTo<Agent>) -> Result<Value, Error> {
        let call = async |method: &str, params: Value| {
            tracing::debug!(method, "an ACP request is sent");
            agent.send_request(UntypedMessage::new(method, params)?).block_task().await
        };

        let client = json!({"name": "ouroboros", "version": env!("CARGO_PKG_VERSION")});
        let greeting =
            json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": client});
        call("initialize", greeting).await?;

        let servers: Vec<_> = self.servers.iter().map(|server| server_entry(server)).collect();
        let session =
            call("session/new", json!({"cwd": self.policy.cwd, "mcpServers": servers})).await?;
        let id = &session["sessionId"];

        if let Some(model) = self.model {
            let mut options = items(&session["configOptions"]);
            if let Some(option) = options.find(|option| option["category"] == "model") {
                let choice = json!({"sessionId": id, "configId": option["id"], "value": model});
                call("session/set_config_option", choice).await?;
            } else {
                call("session/set_model", json!({"sessionId": id, "modelId": model})).await?;
            }
        }

        let prompt = json!([{"type": "text", "text": self.job.stdin}]);
        call("session/prompt", json!({"sessionId": id, "prompt": prompt})).await
    }
}

/// Answers a request for permission. An option is found by its kind, as each agent has its own ids.
fn choose_permission(options: &Value, kind: &str) -> Value {
    let outcome = match items(options).find(|option| option["kind"] == kind) {
        Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
        None => json!({"outcome": "cancelled"}),
    };
    json!({"outcome": outcome})
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Collects the reply in `text`. Only what the agent says after its last tool call counts.
fn read_update(update: &Value, text: &mut String, on_activity: ActivitySink<'_>) {
    match update["sessionUpdate"].as_str() {
        Some("agent_message_chunk") if text.len() < LONGEST_REPLY => {
            text.push_str(update["content"]["text"].as_str().unwrap_or_default());
        }
        Some("tool_call") => {
            text.clear();
            on_activity(update["title"].as_str().unwrap_or_default());
        }
        _ => {}
    }
}

fn reply_of(result: &Value, text: &str) -> Result<AgentReply, FaultKind> {
    let usage = result.get("usage").unwrap_or(&result["_meta"]["usage"]);
    let tokens = usage["inputTokens"].as_u64().zip(usage["outputTokens"].as_u64());
    // Some agents end the turn as usual after an API error, and give the error as their answer.
    let is_api_error = ouroboros_core::regex!(
        r"(?i)^(?:error: |API call failed.{0,30})?(?:HTTP|error code:) [45]\d\d\b"
    )
    .is_match(text);
    match result["stopReason"].as_str() {
        _ if is_api_error => Err(FaultKind::classify(None, text)),
        Some("end_turn") => Ok(AgentReply {
            text: text.into(),
            usage: tokens
                .map_or(Usage::unknown(), |(input, output)| Usage::of_call(input, output, None)),
        }),
        reason => {
            Err(FaultKind::Ended(format!("it stopped with `{}`", reason.unwrap_or_default())))
        }
    }
}

fn server_entry(server: &UserMcpServer) -> Value {
    let pairs = |values: &Env| {
        values.iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>()
    };
    match &server.transport {
        McpTransport::Stdio { argv, env } => {
            json!({"name": server.name, "command": argv[0], "args": argv[1..], "env": pairs(env)})
        }
        McpTransport::Http { url, headers } => {
            json!({"type": "http", "name": server.name, "url": url, "headers": pairs(headers)})
        }
    }
}
