//! `mcp_servers.yaml`: the MCP servers whose tools workers get.

use std::time::Duration;

use ouroboros_agents::mcp::{McpTransport, UserMcpServer};
use ouroboros_core::document::{Node, Problem};
use ouroboros_core::regex;
use ouroboros_workspace::Env;

use super::{Config, document};

const DEFAULT_SECONDS: usize = 30;
/// This is small enough to add to a clock.
const MOST_SECONDS: usize = 1 << 30;

impl Config {
    /// Reads the file that the user named, or else the state folder's. A project's is never read.
    pub(crate) fn servers(&self) -> Result<Vec<UserMcpServer>, Problem> {
        let named = self.path("mcp.config");
        if let Some(path) = named.as_ref().filter(|path| !path.exists()) {
            let problem =
                Problem::new(format!("{} does not exist", path.display()), "Check the path.");
            return Err(self.blame("mcp.config", problem));
        }
        let path = named.unwrap_or_else(|| self.state.join("mcp_servers.yaml"));
        let Some(root) = document(&path)? else { return Ok(vec![]) };
        read(&root, &self.env).map_err(|problem| problem.in_file(path.display()))
    }
}

fn read(root: &Node, env: &Env) -> Result<Vec<UserMcpServer>, Problem> {
    let entries = root.entries("this file")?;
    if !entries.is_empty() && entries.iter().all(|entry| entry.key != "mcp_servers") {
        return Err(Problem::at(
            root.line,
            "there is no `mcp_servers` list",
            "List the servers under `mcp_servers:`.",
        ));
    }

    let common_timeout = root.get("connection").and_then(|common| common.get("timeout_seconds"));
    let mut servers: Vec<UserMcpServer> = Vec::new();
    for node in root.get("mcp_servers").map_or(&[][..], Node::items) {
        let transport = read_transport(node, env)?;

        // The name goes into tools' names and into hosts' command lines.
        let name = required_text(node, "name")?;
        let name = regex!(r"[^A-Za-z0-9_-]").replace_all(&name, "_").into_owned();
        if servers.iter().any(|server| server.name == name) {
            let cause = format!("two servers are named `{name}`");
            return Err(Problem::at(node.line, cause, "Rename one."));
        }

        let seconds = match node.get("timeout").or(common_timeout) {
            Some(seconds) => seconds.count("the timeout")?.min(MOST_SECONDS),
            None => DEFAULT_SECONDS,
        };
        let timeout = Duration::from_secs(seconds as u64);
        servers.push(UserMcpServer { name, transport, timeout });
    }
    Ok(servers)
}

fn read_transport(server: &Node, env: &Env) -> Result<McpTransport, Problem> {
    let implied = if server.get("url").is_some() { "http" } else { "stdio" };
    match required_text(server, "transport").as_deref().unwrap_or(implied) {
        "stdio" => {
            let mut argv = vec![required_text(server, "command")?];
            for argument in server.get("args").map_or(&[][..], Node::items) {
                argv.push(argument.text("an argument")?.into());
            }
            Ok(McpTransport::Stdio { argv, env: read_values(server.get("env"), env)? })
        }
        "http" | "streamable-http" => {
            let url = required_text(server, "url")?;
            Ok(McpTransport::Http { url, headers: read_values(server.get("headers"), env)? })
        }
        other => {
            let cause = format!("the transport `{other}` is not supported");
            Err(Problem::at(server.line, cause, "Use `stdio` or `streamable-http`."))
        }
    }
}

fn required_text(server: &Node, key: &str) -> Result<String, Problem> {
    match server.get(key) {
        Some(value) => Ok(value.text(&format!("`{key}`"))?.into()),
        None => Err(Problem::at(server.line, format!("this server has no `{key}`"), "Add it.")),
    }
}

/// Reads a mapping of texts, with each `${NAME}` replaced by that variable.
fn read_values(mapping: Option<&Node>, env: &Env) -> Result<Env, Problem> {
    let mut values = Env::new();
    let Some(mapping) = mapping else { return Ok(values) };
    for entry in mapping.entries("this part")? {
        let written = entry.node.text(&format!("`{}`", entry.key))?;
        let mut value = written.to_owned();
        for found in regex!(r"\$\{(\w+)\}").captures_iter(written) {
            let (reference, [name]) = found.extract();
            let Some(variable) = env.get(name) else {
                let cause = format!("the variable {name} is not set");
                return Err(Problem::at(entry.line, cause, "Set it, or remove this line."));
            };
            value = value.replace(reference, variable);
        }
        values.insert(entry.key.clone(), value);
    }
    Ok(values)
}
