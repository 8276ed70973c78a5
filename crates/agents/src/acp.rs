//! The Agent Client Protocol: JSON-RPC, a message on each line.

use std::time::Duration;

use ouroboros_core::log::OrLog;
use ouroboros_core::usage::Usage;
use ouroboros_workspace::{End, Env, ProcessSpec, SandboxPolicy};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::time::timeout;

use crate::json::{items, sum, text};
use crate::mcp::{McpTransport, UserMcpServer};
use crate::program::{fault_of_host, not_started};
use crate::{ActivitySink, AgentContext, AgentReply, FaultKind};

const PROTOCOL_VERSION: u64 = 1;
const LONGEST_MESSAGE: u64 = 64 << 20;
const LONGEST_REPLY: usize = 4 << 20;
const AUTHENTICATION_REQUIRED: i64 = -32_000;
const METHOD_NOT_FOUND: i64 = -32_601;
/// How long an agent has to end a turn that was cancelled, before its process is ended.
const TIME_TO_CANCEL: Duration = Duration::from_secs(1);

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
    /// `spent` is kept up to date, so that it is known even if the call fails.
    pub(crate) async fn run(
        &self,
        context: &AgentContext<'_>,
        spent: &mut Usage,
        on_activity: ActivitySink<'_>,
    ) -> Result<AgentReply, FaultKind> {
        let mut process = context.sandbox.spawn(self.job, self.policy).map_err(not_started)?;
        let (output, input) =
            process.pipes().ok_or_else(|| FaultKind::Failed("it has no pipes".into()))?;
        let mut agent = Connection {
            session: self,
            context,
            on_activity,
            input,
            output: BufReader::new(output),
            last_request: 0,
            session_id: Value::Null,
            text: String::new(),
            has_used_tools: false,
        };

        let limit = self.job.timeout;
        let out_of_time = |_| Err(FaultKind::Stopped(End::TimedOut(limit).to_string()));
        match timeout(limit, self.prompt(&mut agent)).await.unwrap_or_else(out_of_time) {
            Ok(result) => {
                *spent = usage_in(&result);
                (context.on_usage)(*spent);
                agent.reply(&result).map(|text| AgentReply::new(text, *spent))
            }
            Err(stopped @ FaultKind::Stopped(_)) => {
                timeout(TIME_TO_CANCEL, agent.cancel()).await.or_log("a turn was not cancelled");
                Err(stopped)
            }
            // If the process has died, what it printed says more than the closed pipe does.
            Err(closed @ FaultKind::Ended(_)) => {
                Err(process.failure().await.as_ref().map_or(closed, fault_of_host))
            }
            Err(fault) => Err(fault),
        }
    }

    /// Opens a session, chooses its model and sends the prompt. It returns when the turn is over.
    async fn prompt(&self, agent: &mut Connection<'_>) -> Result<Value, FaultKind> {
        let client = json!({"name": "ouroboros", "version": env!("CARGO_PKG_VERSION")});
        let greeting = json!({
            "protocolVersion": PROTOCOL_VERSION,
            "clientCapabilities": {},
            "clientInfo": client,
        });
        let about = agent.call("initialize", greeting).await?;
        if about["protocolVersion"] != PROTOCOL_VERSION {
            let version = &about["protocolVersion"];
            return Err(FaultKind::Failed(format!("it speaks version {version} of ACP")));
        }

        let mut servers = Vec::new();
        for server in self.servers {
            let takes_http = about["agentCapabilities"]["mcpCapabilities"]["http"] == true;
            if takes_http || matches!(server.transport, McpTransport::Stdio { .. }) {
                servers.push(server_entry(server));
            } else {
                let name = &server.name;
                (agent.on_activity)(&format!("MCP server `{name}` is left out: it needs HTTP"));
            }
        }
        let opening = json!({"cwd": self.policy.cwd, "mcpServers": servers});
        let session = agent.call("session/new", opening).await?;
        let id = &session["sessionId"];
        agent.session_id = id.clone();

        if let Some(model) = self.model {
            let is_model =
                |option: &&Value| option["category"] == "model" || option["id"] == "model";
            if let Some(option) = items(&session["configOptions"]).find(is_model) {
                let choice = json!({"sessionId": id, "configId": option["id"], "value": model});
                agent.call("session/set_config_option", choice).await?;
            } else {
                agent.call("session/set_model", json!({"sessionId": id, "modelId": model})).await?;
            }
        }

        let prompt = json!([{"type": "text", "text": self.job.stdin}]);
        agent.call("session/prompt", json!({"sessionId": id, "prompt": prompt})).await
    }
}

/// Our end of an agent's pipes, and what has come through them.
struct Connection<'a> {
    session: &'a AcpSession<'a>,
    context: &'a AgentContext<'a>,
    on_activity: ActivitySink<'a>,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    last_request: u64,
    session_id: Value,
    /// What the agent has said since its last tool call.
    text: String,
    has_used_tools: bool,
}

impl Connection<'_> {
    async fn call(&mut self, method: &str, params: Value) -> Result<Value, FaultKind> {
        tracing::debug!(method, "an ACP request is sent");
        self.last_request += 1;
        self.send(json!({"id": self.last_request, "method": method, "params": params})).await?;

        let mut response = self.response().await?;
        match response.get("error").filter(|error| !error.is_null()) {
            Some(error) => Err(fault_in(method, error)),
            None => Ok(response["result"].take()),
        }
    }

    /// Serves the agent's own messages until it answers our last request.
    async fn response(&mut self) -> Result<Value, FaultKind> {
        loop {
            let message = self.receive().await?;
            let (id, params) = (&message["id"], &message["params"]);
            match message["method"].as_str() {
                None if *id == self.last_request => return Ok(message),
                Some("session/update") => self.read_update(&params["update"]),
                Some("session/request_permission") => {
                    let outcome = choose_permission(&params["options"], self.session.may_use_tools);
                    self.send(json!({"id": id, "result": {"outcome": outcome}})).await?;
                }
                Some(_) if !id.is_null() => {
                    let error = json!({"code": METHOD_NOT_FOUND, "message": "Method not found"});
                    self.send(json!({"id": id, "error": error})).await?;
                }
                Some(_) | None => {}
            }
        }
    }

    /// An agent that works through a process of its own, outside ours, would otherwise go on.
    async fn cancel(&mut self) {
        let params = json!({"sessionId": self.session_id});
        if self.send(json!({"method": "session/cancel", "params": params})).await.is_ok() {
            self.response().await.or_log("a cancelled turn did not end");
        }
    }

    async fn send(&mut self, mut message: Value) -> Result<(), FaultKind> {
        message["jsonrpc"] = "2.0".into();
        let sent = self.input.write_all(format!("{message}\n").as_bytes()).await;
        sent.map_err(|error| FaultKind::Ended(format!("it takes no more input: {error}")))
    }

    /// A line that is not JSON, such as a banner, is an empty message.
    async fn receive(&mut self) -> Result<Value, FaultKind> {
        let silence = self.session.job.silence.unwrap_or(self.session.job.timeout);
        let (mut line, mut output) = (Vec::new(), (&mut self.output).take(LONGEST_MESSAGE));
        match timeout(silence, output.read_until(b'\n', &mut line)).await {
            Ok(Ok(1..)) => Ok(serde_json::from_slice(&line).unwrap_or_default()),
            Ok(_) => Err(FaultKind::Ended("it closed its output".into())),
            Err(_) => Err(FaultKind::Stopped(End::Silent(silence).to_string())),
        }
    }

    fn read_update(&mut self, update: &Value) {
        (self.context.on_event)(update);
        match text(&update["sessionUpdate"]) {
            "agent_message_chunk" if self.text.len() < LONGEST_REPLY => {
                self.text += text(&update["content"]["text"]);
            }
            "tool_call" => {
                self.text.clear();
                self.has_used_tools = true;
                (self.on_activity)(text(&update["title"]));
            }
            _ => {}
        }
    }

    fn reply(&self, result: &Value) -> Result<String, FaultKind> {
        let said = self.text.trim();
        // Some agents end the turn as usual after an API error, and give the error as their answer.
        let api_error = ouroboros_core::regex!(
            r"(?i)^(?:error: |API call failed.{0,30})?(?:HTTP|error code:) [45]\d\d\b"
        );
        match text(&result["stopReason"]) {
            _ if api_error.is_match(said) => Err(FaultKind::classify(None, None, said)),
            "end_turn" if said.is_empty() && !self.has_used_tools => {
                Err(FaultKind::Ended("it ended its turn without a word".into()))
            }
            "end_turn" => Ok(said.into()),
            reason => Err(FaultKind::Ended(format!("it stopped with `{reason}`"))),
        }
    }
}

/// Some agents give every error the code that asks for a login, so the words come first.
fn fault_in(method: &str, error: &Value) -> FaultKind {
    let details = error.get("data").map(Value::to_string).unwrap_or_default();
    match FaultKind::classify(None, None, &format!("{} {details}", text(&error["message"]))) {
        FaultKind::Failed(message) if error["code"] == AUTHENTICATION_REQUIRED => {
            FaultKind::Unauthorized(message)
        }
        FaultKind::Failed(message) => FaultKind::Failed(format!("{method}: {message}")),
        other => other,
    }
}

/// An option is found by its kind, as each agent has its own ids. An agent may save a choice that
/// is for always, so that is the last resort.
fn choose_permission(options: &Value, is_allowed: bool) -> Value {
    let kinds =
        if is_allowed { ["allow_once", "allow_always"] } else { ["reject_once", "reject_always"] };
    match kinds.iter().find_map(|kind| items(options).find(|option| option["kind"] == *kind)) {
        Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
        None => json!({"outcome": "cancelled"}),
    }
}

/// Agents differ on whether their input includes what was cached, but their total always does.
fn usage_in(result: &Value) -> Usage {
    let usage = result.get("usage").unwrap_or(&result["_meta"]["usage"]);
    let [input, output, total] =
        ["inputTokens", "outputTokens", "totalTokens"].map(|key| sum(usage, &[key]));
    Usage::of_call(input.max(total.saturating_sub(output)), output, None)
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
