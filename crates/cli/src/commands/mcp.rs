//! The MCP server's command line.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use ouroboros_core::document::Problem;
use ouroboros_core::text;
use ouroboros_engine::{Engine, Role};
use ouroboros_mcp::{Http, Listing, Server, TOOLS, Tool, reference};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::args::{McpCommand, Overrides, ServeArgs, Transport};
use crate::config::{Config, environment};
use crate::console::{BOLD, Console, DIM, Exit, GOOD, Page};

pub(super) async fn mcp(command: McpCommand, console: &Console) -> Result<Exit> {
    match command {
        McpCommand::Serve(arguments) => serve(*arguments).await?,
        McpCommand::Info { markdown: true } => console.show(&reference(), |page| {
            page.line(reference().trim_end());
        }),
        McpCommand::Info { markdown: false } => {
            let tools: Vec<_> =
                Tool::listed(server(Overrides::new()).listing).map(Tool::definition).collect();
            console.show(&json!({"name": "ouroboros-mcp", "tools": tools}), |page| {
                for tool in &tools {
                    let [name, about] =
                        ["name", "description"].map(|key| tool[key].as_str().unwrap_or_default());
                    page.styled(BOLD, name).indented(2, DIM, about);
                }
                page.line(format!(
                    "{} are listed, and {} can be called.",
                    tools.len(),
                    TOOLS.len()
                ));
            });
        }
        McpCommand::Doctor => doctor(console).await?,
    }
    Ok(Exit::Done)
}

/// A faulty configuration does not keep it from starting: each call then says what is wrong.
fn server(mut overrides: Overrides) -> Server {
    let config = Config::load(environment(), &overrides).ok();
    if config
        .as_ref()
        .is_some_and(|config| config.is_detected() && config.agents().agent(Role::Worker).is_err())
    {
        overrides.insert("--runtime".into(), "host".into());
    }
    let listing = match &config {
        Some(config) if config.count("limits.nesting") == 0 || is_under_a_worker() => Listing::None,
        Some(config) if config.flag("mcp.all_tools") => Listing::All,
        _ => Listing::Loop,
    };
    let open = |flags: &Overrides| {
        let config = Config::load(environment(), flags)?;
        Ok((Engine::open(config.settings()?, Arc::new(|_| {}))?, config.options(false)))
    };
    let patience = config.map_or(Duration::ZERO, |config| config.seconds("mcp.patience_seconds"));
    Server {
        open: Arc::new(open),
        overrides,
        listing,
        patience,
        roots: vec![],
        beginning: Arc::default(),
    }
}

/// Some hosts keep their variables from the servers that they start.
fn is_under_a_worker() -> bool {
    let parent = |process: &String| {
        let status = fs_err::read_to_string(format!("/proc/{process}/status")).ok()?;
        Some(status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().into())
    };
    let mut ancestors = std::iter::successors(Some("self".to_owned()), parent).skip(1).take(3);
    ancestors.any(|process| {
        fs_err::read(format!("/proc/{process}/environ"))
            .is_ok_and(|all| all.split(|byte| *byte == 0).any(|one| one == b"OUROBOROS_NESTING=0"))
    })
}

async fn serve(arguments: ServeArgs) -> Result<()> {
    if arguments.db.is_some() {
        bail!(Problem::new(
            "`--db` has no meaning here",
            "Set OUROBOROS_HOME to the folder that is to hold the journal."
        ));
    }
    let mut server = server(arguments.agents.overrides());
    for root in &arguments.workspace_root {
        server.roots.push(
            fs_err::canonicalize(root)
                .map_err(|error| Problem::new(error.to_string(), "Check `--workspace-root`."))?,
        );
    }
    match arguments.transport {
        Transport::Stdio => return Ok(server.serve_stdio().await?),
        Transport::Sse => bail!(Problem::new(
            "MCP has replaced the `sse` transport",
            "Use `--transport streamable-http`."
        )),
        Transport::StreamableHttp if server.roots.is_empty() => {
            server.roots.push(std::env::current_dir()?.canonicalize()?);
        }
        Transport::StreamableHttp => {}
    }
    let unusable = |error| {
        Problem::new(
            format!("{}:{} cannot be used: {error}", arguments.host, arguments.port),
            "Choose another `--host` or `--port`.",
        )
    };
    let addresses: Vec<_> = tokio::net::lookup_host((&*arguments.host, arguments.port))
        .await
        .map_err(unusable)?
        .collect();
    if !arguments.allow_remote && addresses.iter().any(|address| !address.ip().is_loopback()) {
        let hint = "Whoever has the token can run agents as you. If you want that, add `--allow-remote` and `--allowed-host`, behind TLS.";
        bail!(Problem::new(format!("other machines can reach {}", arguments.host), hint));
    }
    let listener = tokio::net::TcpListener::bind(&*addresses).await.map_err(unusable)?;
    let given = arguments
        .auth_token
        .or_else(|| std::env::var("OUROBOROS_MCP_AUTH_TOKEN").ok())
        .filter(|token| !token.trim().is_empty());
    let mut page = Page::default();
    page.line(format!("Listening on http://{}/mcp", listener.local_addr()?));
    let token = given.unwrap_or_else(|| {
        let token = uuid::Uuid::new_v4().simple().to_string();
        page.line(format!("Authorization: Bearer {token}"));
        token
    });
    page.tell();
    Ok(server
        .serve_http(
            listener,
            Http { token, hosts: arguments.allowed_host, origins: arguments.allowed_origin },
        )
        .await?)
}

async fn doctor(console: &Console) -> Result<()> {
    let server = server(Overrides::new());
    let (engine, _) = (server.open)(&server.overrides)?;
    let began = Instant::now();
    let mut command = tokio::process::Command::new(std::env::current_exe()?);
    let piped = std::process::Stdio::piped;
    let mut child =
        command.args(["mcp", "serve"]).stdin(piped()).stdout(piped()).kill_on_drop(true).spawn()?;
    let (Some(mut input), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
        bail!("the server has no pipes")
    };
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "doctor", "version": "1"}});
    let (mut lines, mut reply) = (BufReader::new(output).lines(), String::new());
    for (method, params) in [("initialize", hello), ("tools/list", json!({}))] {
        let request = json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
        input.write_all(format!("{request}\n").as_bytes()).await?;
        reply = tokio::time::timeout(Duration::from_secs(10), lines.next_line())
            .await??
            .unwrap_or_default();
    }
    let Some(tools) = serde_json::from_str::<Value>(&reply)
        .ok()
        .and_then(|reply| Some(reply["result"]["tools"].as_array()?.len()))
    else {
        bail!("the server did not list its tools: {}", text::headline(&reply, 200));
    };
    let (time, worker, judge) =
        (began.elapsed().as_millis(), engine.player(Role::Worker), engine.player(Role::Judge));
    let (Some(worker), Some(judge)) = (worker, judge) else {
        bail!("the server answers, but its agents are not set up\nRun `ouroboros status health`.");
    };
    console.show(&json!({"healthy": true, "tools": tools, "bytes": reply.len(), "milliseconds": time, "worker": worker, "judge": judge}), |page| {
        page.span(GOOD, "ok").line(format!("  The server listed {tools} tools in {time} ms. Worker: {worker}. Judge: {judge}."));
    });
    Ok(())
}
