//! `mcp_servers.yaml`: the MCP servers whose tools workers get.

use std::path::Path;
use std::time::Duration;

use ouroboros_agents::mcp::{McpTransport, UserMcpServer};
use ouroboros_core::document::{Node, Problem};
use ouroboros_core::regex;
use ouroboros_workspace::Env;

use super::{Config, document, expand};

impl Config {
    /// From the file that was named, or else from the state folder's. Never from the project's.
    pub(crate) fn servers(&self) -> Result<Vec<UserMcpServer>, Problem> {
        let named = self.text("mcp.config").map(|path| expand(&self.env, path));
        if let Some(path) = named.as_ref().filter(|path| !path.exists()) {
            let problem =
                Problem::new(format!("{} does not exist", path.display()), "Check the path.");
            return Err(self.blame("mcp.config", problem));
        }
        let path = named.unwrap_or_else(|| self.state.join("mcp_servers.yaml"));
        let Some(root) = document(&path)? else { return Ok(vec![]) };
        read(&root, &self.env).map_err(|problem| problem.in_file(Path::display(&path)))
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
    let mut servers: Vec<UserMcpServer> = Vec::new();
    for node in root.get("mcp_servers").map_or(&[][..], Node::items) {
        let text = |key: &str| match node.get(key) {
            Some(value) => value.text(&format!("`{key}`")).map(String::from),
            None => Err(Problem::at(node.line, format!("this server has no `{key}`"), "Add it.")),
        };
        let transport = match text("transport").as_deref().unwrap_or(if node.get("url").is_some() {
            "http"
        } else {
            "stdio"
        }) {
            "stdio" => {
                let arguments = node.get("args").map_or(&[][..], Node::items).iter();
                let arguments =
                    arguments.map(|argument| argument.text("an argument").map(String::from));
                let argv =
                    [text("command")].into_iter().chain(arguments).collect::<Result<_, _>>()?;
                McpTransport::Stdio { argv, env: values(node.get("env"), env)? }
            }
            "http" | "streamable-http" => {
                McpTransport::Http { url: text("url")?, headers: values(node.get("headers"), env)? }
            }
            other => {
                let cause = format!("the transport `{other}` is not supported");
                return Err(Problem::at(node.line, cause, "Use `stdio` or `streamable-http`."));
            }
        };
        let name = regex!(r"[^A-Za-z0-9_-]").replace_all(&text("name")?, "_").into_owned();
        if servers.iter().any(|server| server.name == name) {
            return Err(Problem::at(
                node.line,
                format!("two servers are named `{name}`"),
                "Rename one.",
            ));
        }
        let seconds =
            node.get("timeout").or_else(|| root.get("connection")?.get("timeout_seconds"));
        let seconds = seconds.map_or(Ok(30), |seconds| seconds.count("the timeout"))?;
        servers.push(UserMcpServer {
            name,
            transport,
            timeout: Duration::from_secs(seconds.min(1 << 30) as u64),
        });
    }
    Ok(servers)
}

/// A mapping of texts, with each `${NAME}` replaced by that variable.
fn values(node: Option<&Node>, env: &Env) -> Result<Env, Problem> {
    let mut values = Env::new();
    for entry in node.map(|node| node.entries("this part")).transpose()?.unwrap_or_default() {
        let written = entry.node.text(&format!("`{}`", entry.key))?;
        let mut value = written.to_owned();
        for (whole, [name]) in
            regex!(r"\$\{(\w+)\}").captures_iter(written).map(|found| found.extract())
        {
            let unset = || {
                Problem::at(
                    entry.line,
                    format!("the variable {name} is not set"),
                    "Set it, or remove this line.",
                )
            };
            value = value.replace(whole, env.get(name).ok_or_else(unset)?);
        }
        values.insert(entry.key.clone(), value);
    }
    Ok(values)
}
