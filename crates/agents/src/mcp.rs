//! The user's MCP servers, whose tools workers get.

use std::time::Duration;

use ouroboros_workspace::{Env, ProcessSpec, Running};
use rmcp::model::{CallToolRequestParams, ProtocolVersion, Tool};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use crate::{ActivitySink, AgentContext};

/// All that one server may send to one attempt.
const MOST_BYTES: u64 = 64 << 20;

/// A server that the user has listed. It has no `Debug`, because its variables may hold keys.
#[derive(Clone)]
pub struct UserMcpServer {
    pub name: String,
    pub transport: McpTransport,
    /// The limit for connecting, and again for each call.
    pub timeout: Duration,
}

#[derive(Clone)]
pub enum McpTransport {
    Stdio { argv: Vec<String>, env: Env },
    Http { url: String, headers: Env },
}

pub(crate) struct McpConnection<'a> {
    pub(crate) server: &'a UserMcpServer,
    pub(crate) tools: Vec<Tool>,
    client: RunningService<RoleClient, ()>,
    /// The server ends when this is dropped.
    _process: Option<Running>,
}

/// Connects to all of the context's servers at once. One that fails is named, and left out.
pub(crate) async fn connect<'a>(
    context: &AgentContext<'a>,
    on_activity: ActivitySink<'_>,
) -> Vec<McpConnection<'a>> {
    let open = |server: &'a UserMcpServer| async move {
        let opened = timeout(server.timeout, Box::pin(McpConnection::open(server, context))).await;
        opened
            .unwrap_or_else(|_| Err(format!("no answer in {} s", server.timeout.as_secs()).into()))
    };
    let results = futures::future::join_all(context.servers.iter().map(open)).await;

    let mut connections = Vec::new();
    for (server, result) in context.servers.iter().zip(results) {
        tracing::debug!(server = server.name, is_up = result.is_ok(), "an MCP server was tried");
        match result {
            Ok(connection) => connections.push(connection),
            Err(cause) => {
                on_activity(&format!("MCP server `{}` is left out: {cause}", server.name));
            }
        }
    }
    connections
}

impl<'a> McpConnection<'a> {
    async fn open(
        server: &'a UserMcpServer,
        context: &AgentContext<'_>,
    ) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        let (client, process) = match &server.transport {
            // The server is confined like the worker, or its tools could read hidden checks.
            McpTransport::Stdio { argv, env } => {
                let env = context.tool_env().into_iter().chain(env.clone()).collect();
                let job = ProcessSpec {
                    argv: argv.clone(),
                    env,
                    stdin: String::new(),
                    timeout: context.timeout,
                    silence: None,
                };
                let mut process = context.sandbox.spawn(&job, &context.policy_for(argv))?;
                let (output, input) = process.pipes().ok_or("it has no pipes")?;
                let pipes = (output.take(MOST_BYTES), input);
                (().serve_with_lifecycle(pipes, lifecycle).await?, Some(process))
            }
            McpTransport::Http { url, headers } => {
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                for (name, value) in headers {
                    config.custom_headers.insert(name.parse()?, value.parse()?);
                }
                let transport = StreamableHttpClientTransport::from_config(config);
                (().serve_with_lifecycle(transport, lifecycle).await?, None)
            }
        };
        Ok(Self { server, tools: client.list_all_tools().await?, client, _process: process })
    }

    /// The tool's text, or what went wrong, for the model to read.
    pub(crate) async fn call(&self, tool: &Tool, arguments: &Value) -> Result<String, String> {
        let mut call = CallToolRequestParams::new(tool.name.clone());
        call.arguments = arguments.as_object().cloned();
        let UserMcpServer { name, timeout: limit, .. } = self.server;
        let result = timeout(*limit, self.client.call_tool(call)).await;
        let result = result
            .map_err(|_| format!("MCP server `{name}` gave no answer in {} s", limit.as_secs()))?;
        let result = result.map_err(|error| format!("MCP server `{name}` failed: {error}"))?;
        let texts: Vec<_> = result
            .content
            .iter()
            .filter_map(|block| Some(block.as_text()?.text.as_str()))
            .collect();
        Ok(if texts.is_empty() {
            json!(result.structured_content).to_string()
        } else {
            texts.join("\n")
        })
    }
}

/// The arguments that give Claude Code these servers. Secrets go into `env`, because any user can
/// read a command line.
pub(crate) fn claude_arguments(servers: &[&UserMcpServer], env: &mut Env) -> Vec<String> {
    let mut config = json!({});
    for (n, server) in servers.iter().enumerate() {
        let mut by_variable = |values: &Env| -> Value {
            move_to_variables(env, n, values)
                .map(|(name, variable)| (name, format!("${{{variable}}}")))
                .collect()
        };
        config[&server.name] = match &server.transport {
            McpTransport::Stdio { argv, env } => {
                json!({"command": argv[0], "args": argv[1..], "env": by_variable(env)})
            }
            McpTransport::Http { url, headers } => {
                json!({"type": "http", "url": url, "headers": by_variable(headers)})
            }
        };
    }
    let allowed: Vec<_> = servers.iter().map(|server| format!("mcp__{}", server.name)).collect();
    vec![
        "--mcp-config".into(),
        json!({"mcpServers": config}).to_string(),
        "--allowedTools".into(),
        allowed.join(","),
    ]
}

/// The arguments that give Codex these servers, each as an inline TOML table. Secrets go into
/// `env`.
pub(crate) fn codex_arguments(servers: &[&UserMcpServer], env: &mut Env) -> Vec<String> {
    let mut arguments = Vec::new();
    for (n, UserMcpServer { name, transport, timeout }) in servers.iter().enumerate() {
        let connection = match transport {
            McpTransport::Stdio { argv, env: own } => {
                env.extend(own.clone());
                format!(
                    "command={},args={},env_vars={}",
                    json!(argv[0]),
                    json!(argv[1..]),
                    json!(own.keys().collect::<Vec<_>>())
                )
            }
            McpTransport::Http { url, headers } => {
                let headers: Vec<_> = move_to_variables(env, n, headers)
                    .map(|(name, variable)| format!("{}={}", json!(name), json!(variable)))
                    .collect();
                format!("url={},env_http_headers={{{}}}", json!(url), headers.join(","))
            }
        };
        let common = format!(
            "default_tools_approval_mode=\"approve\",tool_timeout_sec={}",
            timeout.as_secs()
        );
        arguments.extend(["-c".into(), format!("mcp_servers.{name}={{{connection},{common}}}")]);
    }
    arguments
}

/// Puts each of a server's `values` into a new variable of `env`, and yields the value's name with
/// the name of that variable.
fn move_to_variables(
    env: &mut Env,
    server: usize,
    values: &Env,
) -> impl Iterator<Item = (String, String)> {
    values.iter().enumerate().map(move |(n, (name, value))| {
        let variable = format!("OUROBOROS_MCP_{server}_{n}");
        env.insert(variable.clone(), value.clone());
        (name.clone(), variable)
    })
}
