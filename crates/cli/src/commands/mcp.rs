//! The MCP server's command line.

use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use ouroboros_core::document::Problem;
use ouroboros_core::log::OrLog;
use ouroboros_core::text;
use ouroboros_engine::{Engine, Role};
use ouroboros_mcp::{HttpAccess, McpServer, TOOLS, Tool, ToolListing, reference};
use ouroboros_workspace::nesting::is_under_a_worker;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use crate::args::{McpCommand, Overrides, ServeArgs, ServeTransport};
use crate::config::{Config, environment};
use crate::console::{BOLD, Console, DIM, Exit, GOOD, Page};

pub(super) async fn mcp(command: McpCommand, console: &Console) -> Result<Exit> {
    match command {
        McpCommand::Serve(arguments) => serve(*arguments).await?,
        McpCommand::Info { markdown: true } => {
            let manual = reference();
            console.show(&manual, |page| {
                page.line(manual.trim_end());
            });
        }
        McpCommand::Info { markdown: false } => list_tools(console),
        McpCommand::Doctor => doctor(console).await?,
    }
    Ok(Exit::Done)
}

/// The server starts even if the configuration is faulty. Each call then says what is wrong.
fn configured_server(mut overrides: Overrides) -> McpServer {
    let mut listing = ToolListing::Loop;
    let mut patience = Duration::ZERO;
    let config = Config::load(environment(), &overrides).or_log("the configuration is faulty");
    if let Some(config) = config {
        // With no agent on this machine, the chat's own does the work.
        if config.is_detected() && config.agents().agent(Role::Worker).is_err() {
            overrides.insert("--runtime".into(), "host".into());
        }
        if config.count("limits.nesting") == 0 || is_under_a_worker() {
            listing = ToolListing::None;
        } else if config.flag("mcp.all_tools") {
            listing = ToolListing::All;
        }
        patience = config.seconds("mcp.patience_seconds");
    }

    let open_engine = Arc::new(move || {
        let config = Config::load(environment(), &overrides)?;
        Engine::open(config.settings()?, Arc::new(|_| {}))
    });
    McpServer { open_engine, listing, patience, roots: Vec::new(), beginning: Arc::default() }
}

fn list_tools(console: &Console) {
    let tools: Vec<_> = Tool::listed(configured_server(Overrides::new()).listing).collect();
    let definitions: Value = tools.iter().map(|tool| tool.definition()).collect();
    console.show(&json!({"name": "ouroboros-mcp", "tools": definitions}), |page| {
        for tool in &tools {
            page.styled(BOLD, tool.full_name()).indented(2, DIM, tool.description);
        }
        page.line(format!("{} are listed, and {} can be called.", tools.len(), TOOLS.len()));
    });
}

async fn serve(arguments: ServeArgs) -> Result<()> {
    if arguments.db.is_some() {
        let hint = "Set OUROBOROS_HOME to the folder that is to hold the journal.";
        bail!(Problem::new("`--db` has no meaning here", hint));
    }
    let mut server = configured_server(arguments.agents.overrides());
    for root in &arguments.workspace_root {
        let real = fs_err::canonicalize(root)
            .map_err(|error| Problem::new(error.to_string(), "Check `--workspace-root`."))?;
        server.roots.push(real);
    }

    match arguments.transport {
        ServeTransport::Stdio => Ok(server.serve_stdio().await?),
        ServeTransport::StreamableHttp => serve_http(server, arguments).await,
        ServeTransport::Sse => {
            let cause = "MCP has replaced the `sse` transport";
            bail!(Problem::new(cause, "Use `--transport streamable-http`."))
        }
    }
}

async fn serve_http(mut server: McpServer, arguments: ServeArgs) -> Result<()> {
    if server.roots.is_empty() {
        server.roots.push(std::env::current_dir()?.canonicalize()?);
    }
    let listener = listen(&arguments).await?;

    let mut page = Page::default();
    page.line(format!("Listening on http://{}/mcp", listener.local_addr()?));
    let given = arguments.auth_token.or_else(|| environment().remove("OUROBOROS_MCP_AUTH_TOKEN"));
    let mut token = given.filter(|token| !token.trim().is_empty());
    let may_be_open = listener.local_addr()?.ip().is_loopback()
        && arguments.allowed_host.is_empty()
        && Config::load(environment(), &Overrides::new())
            .is_ok_and(|config| !config.flag("mcp.require_token"));
    if token.is_none() && may_be_open {
        page.line("It needs no token, so any program on this machine can run agents as you.");
    } else if token.is_none() {
        let new = token.insert(uuid::Uuid::new_v4().simple().to_string());
        page.line(format!("Authorization: Bearer {new}"));
    }
    page.tell();

    let access =
        HttpAccess { token, hosts: arguments.allowed_host, origins: arguments.allowed_origin };
    Ok(server.serve_http(listener, access).await?)
}

async fn listen(arguments: &ServeArgs) -> Result<TcpListener, Problem> {
    let ServeArgs { host, port, allow_remote, .. } = arguments;
    let unusable = |error| {
        let cause = format!("{host}:{port} cannot be used: {error}");
        Problem::new(cause, "Choose another `--host` or `--port`.")
    };

    let found = tokio::net::lookup_host((host.as_str(), *port)).await.map_err(unusable)?;
    let addresses: Vec<_> = found.collect();
    if !allow_remote && addresses.iter().any(|address| !address.ip().is_loopback()) {
        let hint = "Whoever has the token can run agents as you. \
                    If you want that, add `--allow-remote` and `--allowed-host`, behind TLS.";
        return Err(Problem::new(format!("other machines can reach {host}"), hint));
    }
    TcpListener::bind(addresses.as_slice()).await.map_err(unusable)
}

async fn doctor(console: &Console) -> Result<()> {
    let engine = (configured_server(Overrides::new()).open_engine)()?;
    let began = Instant::now();
    let reply = ask_new_server_for_tools().await?;
    let milliseconds = began.elapsed().as_millis();

    let parsed: Value = serde_json::from_str(&reply).unwrap_or_default();
    let Some(tools) = parsed["result"]["tools"].as_array().map(Vec::len) else {
        bail!("the server did not list its tools: {}", text::headline(&reply, 200));
    };
    let Some((worker, judge)) = engine.agent_name(Role::Worker).zip(engine.agent_name(Role::Judge))
    else {
        bail!("the server answers, but its agents are not set up\nRun `ouroboros status health`.");
    };

    let value = json!({
        "healthy": true,
        "tools": tools,
        "bytes": reply.len(),
        "milliseconds": milliseconds,
        "worker": worker,
        "judge": judge,
    });
    console.show(&value, |page| {
        page.span(GOOD, "ok").line(format!(
            "  The server listed {tools} tools in {milliseconds} ms. \
             Worker: {worker}. Judge: {judge}."
        ));
    });
    Ok(())
}

/// Starts the server as a host would, and returns the line with which it answers `tools/list`.
async fn ask_new_server_for_tools() -> Result<String> {
    let mut server = tokio::process::Command::new(std::env::current_exe()?)
        .args(["mcp", "serve"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let (Some(mut input), Some(output)) = (server.stdin.take(), server.stdout.take()) else {
        bail!("the server has no pipes");
    };

    let hello = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "doctor", "version": "1"},
    });
    let mut lines = BufReader::new(output).lines();
    let mut reply = None;
    for (method, params) in [("initialize", hello), ("tools/list", json!({}))] {
        let request = json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
        input.write_all(format!("{request}\n").as_bytes()).await?;
        reply = tokio::time::timeout(Duration::from_secs(10), lines.next_line()).await??;
    }
    Ok(reply.unwrap_or_default())
}
