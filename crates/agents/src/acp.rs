//! The Agent Client Protocol. Its SDK changes fast, so nothing else names it, and messages stay JSON.

use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    Agent, ByteStreams, Client, Error, UntypedMessage, on_receive_notification, on_receive_request,
};
use ouroboros_core::usage::Usage;
use ouroboros_workspace::{End, Env, Job, Policy, Sandbox};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use crate::launch::{ending, unstarted};
use crate::mcp::{Server, Transport};
use crate::{FaultKind, OnActivity, Reply};

const LONGEST_REPLY: usize = 4 << 20;

/// One prompt, in a session and a process of its own.
pub(crate) struct Session<'a> {
    pub(crate) job: &'a Job,
    pub(crate) policy: &'a Policy,
    pub(crate) model: Option<&'a str>,
    pub(crate) servers: &'a [&'a Server],
    /// Whether it gets leave when it asks to use a tool.
    pub(crate) may_act: bool,
}

impl Session<'_> {
    pub(crate) async fn run(
        &self,
        sandbox: &Sandbox,
        on_activity: OnActivity<'_>,
    ) -> Result<Reply, FaultKind> {
        let mut process = sandbox.spawn(self.job, self.policy).map_err(unstarted)?;
        let (output, input) =
            process.pipes().ok_or_else(|| FaultKind::Failed("it has no pipes".into()))?;
        let (sender, mut updates) = mpsc::unbounded_channel();
        let wanted = Arc::<str>::from(if self.may_act { "allow_once" } else { "reject_once" });
        let turn = Client
            .v1()
            .on_receive_notification(
                async move |mut message: UntypedMessage, _| {
                    let _ = sender.send(
                        message.params.get_mut("update").map(Value::take).unwrap_or_default(),
                    );
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: UntypedMessage, responder: Responder<Value>, _| {
                    if request.method != "session/request_permission" {
                        return responder.respond_with_error(Error::method_not_found());
                    }
                    // By kind: the ids are each agent's own.
                    let chosen =
                        items(&request.params["options"]).find(|option| option["kind"] == *wanted);
                    let outcome = chosen.map_or(
                        json!({"outcome": "cancelled"}),
                        |option| json!({"outcome": "selected", "optionId": option["optionId"]}),
                    );
                    responder.respond(json!({"outcome": outcome}))
                },
                on_receive_request!(),
            )
            .connect_with(
                ByteStreams::new(input.compat_write(), output.compat()),
                async |agent: ConnectionTo<Agent>| self.prompt(&agent).await,
            );

        let (mut turn, mut text) = (std::pin::pin!(turn), String::new());
        let (deadline, silence) = (
            Instant::now() + self.job.timeout,
            self.job.silence.unwrap_or(Duration::from_hours(24)),
        );
        let ended = loop {
            tokio::select! {
                biased;
                () = sleep_until(deadline) => return Err(FaultKind::Stopped(End::TimedOut(self.job.timeout).to_string())),
                Some(update) = updates.recv() => hear(&update, &mut text, on_activity),
                ended = &mut turn => break ended,
                () = tokio::time::sleep(silence) => return Err(FaultKind::Stopped(End::Silent(silence).to_string())),
            }
        };
        while let Ok(update) = updates.try_recv() {
            hear(&update, &mut text, on_activity);
        }
        match ended {
            Ok(result) => conclude(&result, text.trim()),
            Err(error) => Err(match process.last_words().await {
                Some(finished) => ending(&finished),
                None => FaultKind::of(
                    None,
                    &format!(
                        "{} {}",
                        error.message,
                        error.data.map(|data| data.to_string()).unwrap_or_default()
                    ),
                ),
            }),
        }
    }

    async fn prompt(&self, agent: &ConnectionTo<Agent>) -> Result<Value, Error> {
        let call = async |method: &str, params: Value| {
            agent.send_request(UntypedMessage::new(method, params)?).block_task().await
        };
        let client = json!({"name": "ouroboros", "version": env!("CARGO_PKG_VERSION")});
        call(
            "initialize",
            json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": client}),
        )
        .await?;
        let servers: Vec<_> = self.servers.iter().map(|server| describe(server)).collect();
        let session =
            call("session/new", json!({"cwd": self.policy.cwd, "mcpServers": servers})).await?;
        let id = &session["sessionId"];
        if let Some(model) = self.model {
            match items(&session["configOptions"]).find(|option| option["category"] == "model") {
                Some(option) => {
                    call(
                        "session/set_config_option",
                        json!({"sessionId": id, "configId": option["id"], "value": model}),
                    )
                    .await?
                }
                None => {
                    call("session/set_model", json!({"sessionId": id, "modelId": model})).await?
                }
            };
        }
        call(
            "session/prompt",
            json!({"sessionId": id, "prompt": [{"type": "text", "text": self.job.stdin}]}),
        )
        .await
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The reply is what it says after its last tool call.
fn hear(update: &Value, text: &mut String, on_activity: OnActivity<'_>) {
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

fn conclude(result: &Value, text: &str) -> Result<Reply, FaultKind> {
    let usage = result.get("usage").unwrap_or(&result["_meta"]["usage"]);
    let tokens = usage["inputTokens"].as_u64().zip(usage["outputTokens"].as_u64());
    // Some end the turn as usual after an API error, and give the error as their answer.
    let is_api_error = ouroboros_core::regex!(
        r"(?i)^(?:error: |API call failed.{0,30})?(?:HTTP|error code:) [45]\d\d\b"
    )
    .is_match(text);
    match result["stopReason"].as_str() {
        _ if is_api_error => Err(FaultKind::of(None, text)),
        Some("end_turn") => Ok(Reply {
            text: text.into(),
            usage: tokens
                .map_or(Usage::unknown(), |(input, output)| Usage::of_call(input, output, None)),
        }),
        reason => {
            Err(FaultKind::Ended(format!("it stopped with `{}`", reason.unwrap_or_default())))
        }
    }
}

fn describe(server: &Server) -> Value {
    let pairs = |values: &Env| {
        values.iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>()
    };
    match &server.transport {
        Transport::Stdio { argv, env } => {
            json!({"name": server.name, "command": argv[0], "args": argv[1..], "env": pairs(env)})
        }
        Transport::Http { url, headers } => {
            json!({"type": "http", "name": server.name, "url": url, "headers": pairs(headers)})
        }
    }
}
