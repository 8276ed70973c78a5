//! The user's MCP servers, whose tools workers get.

use std::time::Duration;

use ouroboros_workspace::{Env, Job, Running};
use rmcp::model::{CallToolRequestParams, ProtocolVersion, Tool};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use crate::AgentContext;

/// All that one server may send to one attempt.
const MOST_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub struct Server {
    pub name: String,
    pub transport: Transport,
    /// For connecting, and for each call.
    pub timeout: Duration,
}

#[derive(Clone)]
pub enum Transport {
    Stdio { argv: Vec<String>, env: Env },
    Http { url: String, headers: Env },
}

pub(crate) struct Connection<'a> {
    pub(crate) server: &'a Server,
    pub(crate) tools: Vec<Tool>,
    client: RunningService<RoleClient, ()>,
    _process: Option<Running>,
}

/// Connects to all of the room's servers at once. One that does not answer is named and left out.
pub(crate) async fn connect<'a>(
    context: &AgentContext<'a>,
    on_activity: &mut (dyn FnMut(&str) + Send),
) -> Vec<Connection<'a>> {
    let attempts = context
        .servers
        .iter()
        .map(|server| timeout(server.timeout, Box::pin(Connection::open(server, context))));
    let mut connections = Vec::new();
    for (server, result) in context.servers.iter().zip(futures::future::join_all(attempts).await) {
        match result
            .unwrap_or_else(|_| Err(format!("no answer in {} s", server.timeout.as_secs()).into()))
        {
            Ok(connection) => connections.push(connection),
            Err(cause) => {
                on_activity(&format!("MCP server `{}` is left out: {cause}", server.name));
            }
        }
    }
    connections
}

impl<'a> Connection<'a> {
    async fn open(
        server: &'a Server,
        context: &AgentContext<'_>,
    ) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        let (client, process) = match &server.transport {
            // Confined like the worker: its tools must not read what the worker may not.
            Transport::Stdio { argv, env } => {
                let env = context.tool_env().into_iter().chain(env.clone()).collect();
                let job = Job {
                    argv: argv.clone(),
                    env,
                    stdin: String::new(),
                    timeout: context.timeout,
                    silence: None,
                };
                let mut process = context.sandbox.spawn(&job, &context.policy_for(argv))?;
                let (output, input) = process.pipes().ok_or("it has no pipes")?;
                (
                    ().serve_with_lifecycle((output.take(MOST_BYTES), input), lifecycle).await?,
                    Some(process),
                )
            }
            Transport::Http { url, headers } => {
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                for (name, value) in headers {
                    config.custom_headers.insert(name.parse()?, value.parse()?);
                }
                (
                    ().serve_with_lifecycle(
                        StreamableHttpClientTransport::from_config(config),
                        lifecycle,
                    )
                    .await?,
                    None,
                )
            }
        };
        Ok(Self { server, tools: client.list_all_tools().await?, client, _process: process })
    }

    /// The tool's text, or what went wrong, for the model to read.
    pub(crate) async fn call(&self, tool: &Tool, arguments: &Value) -> Result<String, String> {
        let mut call = CallToolRequestParams::new(tool.name.clone());
        call.arguments = arguments.as_object().cloned();
        let Server { name, timeout: limit, .. } = self.server;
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

/// The arguments that give Claude Code these servers. Secrets go by variable, not on the command line.
pub(crate) fn for_claude(servers: &[&Server], env: &mut Env) -> Vec<String> {
    let mut config = json!({});
    for (n, server) in servers.iter().enumerate() {
        let mut by_variable = |values: &Env| -> Value {
            pass(env, n, values)
                .map(|(name, variable)| (name, format!("${{{variable}}}")))
                .collect()
        };
        config[&server.name] = match &server.transport {
            Transport::Stdio { argv, env } => {
                json!({"command": argv[0], "args": argv[1..], "env": by_variable(env)})
            }
            Transport::Http { url, headers } => {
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

/// The same for Codex, which takes TOML.
pub(crate) fn for_codex(servers: &[&Server], env: &mut Env) -> Vec<String> {
    let mut arguments = Vec::new();
    for (n, Server { name, transport, timeout }) in servers.iter().enumerate() {
        let reach = match transport {
            Transport::Stdio { argv, env: own } => {
                env.extend(own.clone());
                format!(
                    "command={},args={},env_vars={}",
                    json!(argv[0]),
                    json!(argv[1..]),
                    json!(own.keys().collect::<Vec<_>>())
                )
            }
            Transport::Http { url, headers } => {
                let headers: Vec<_> = pass(env, n, headers)
                    .map(|(name, variable)| format!("{}={}", json!(name), json!(variable)))
                    .collect();
                format!("url={},env_http_headers={{{}}}", json!(url), headers.join(","))
            }
        };
        let common = format!(
            "default_tools_approval_mode=\"approve\",tool_timeout_sec={}",
            timeout.as_secs()
        );
        arguments.extend(["-c".into(), format!("mcp_servers.{name}={{{reach},{common}}}")]);
    }
    arguments
}

/// Puts each value in a variable of its own. Yields its name and that variable's.
fn pass(env: &mut Env, server: usize, values: &Env) -> impl Iterator<Item = (String, String)> {
    values.iter().enumerate().map(move |(n, (name, value))| {
        let variable = format!("OUROBOROS_MCP_{server}_{n}");
        env.insert(variable.clone(), value.clone());
        (name.clone(), variable)
    })
}
