//! The coding agents that can be driven, as data.

use std::path::{Path, PathBuf};

use ouroboros_workspace::{Env, Policy};

use crate::mcp::{self, Server};
use crate::stream::Dialect;

#[derive(Debug)]
pub struct Host {
    /// Its name in the configuration, which is its program's name too.
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub title: &'static str,
    pub vendor: &'static str,
    pub install: &'static str,
    /// The configuration key that names its program.
    pub path_key: &'static str,
    /// Its models for the frugal, standard and frontier tiers.
    pub tiers: [&'static str; 3],
    pub(crate) reports_cost: bool,
    /// The arguments that give it MCP servers for one call.
    pub(crate) with_servers: fn(&[&Server], &mut Env) -> Vec<String>,
    pub(crate) log_in: &'static str,
    pub(crate) dialect: Dialect,
    pub(crate) working: &'static [&'static str],
    pub(crate) self_confined: &'static [&'static str],
    pub(crate) confined_by_us: &'static [&'static str],
    /// No tools, and no transcript left behind: a prompt may hold hidden checks.
    pub(crate) asking: &'static [&'static str],
    pub(crate) instructions_flag: Option<&'static str>,
    /// Defaults for variables that the user has not set.
    env: &'static [(&'static str, &'static str)],
    state_variable: &'static str,
    /// From the home folder: the state folder, then any other state.
    state: &'static [&'static str],
    /// In the state folder: earlier conversations, in which the user may have written the Seed.
    transcripts: &'static [&'static str],
    /// In the state folder: what would run the worker's commands later, outside the sandbox.
    settings: &'static [&'static str],
}

#[rustfmt::skip]
pub static HOSTS: [Host; 2] = [
    Host {
        name: "claude",
        aliases: &["claude_code", "claude_cli", "claude_mcp", "claude_worker", "claude_sdk"],
        title: "Claude Code",
        vendor: "anthropic",
        install: "npm install -g @anthropic-ai/claude-code",
        path_key: "orchestrator.cli_path",
        tiers: ["haiku", "sonnet", "opus"],
        reports_cost: true,
        with_servers: mcp::for_claude,
        log_in: "Run `claude` and log in, or set ANTHROPIC_API_KEY.",
        dialect: Dialect::Claude,
        working: &[
            "-p", "--output-format", "stream-json", "--verbose", "--permission-mode", "acceptEdits",
            "--allowedTools", "Bash", "--strict-mcp-config", "--no-session-persistence",
        ],
        self_confined: &[],
        confined_by_us: &[],
        asking: &[
            "-p", "--output-format", "json", "--tools", "", "--strict-mcp-config", "--safe-mode",
            "--no-session-persistence",
        ],
        instructions_flag: Some("--system-prompt"),
        // Left alone, it retries a refused key for three minutes.
        env: &[("CLAUDE_CODE_MAX_RETRIES", "4")],
        state_variable: "CLAUDE_CONFIG_DIR",
        state: &[".claude", ".claude.json"],
        transcripts: &["projects", "history.jsonl", "file-history", "paste-cache", "debug"],
        settings: &["settings.json", "CLAUDE.md", "hooks", "skills", "agents", "commands", "plugins"],
    },
    Host {
        name: "codex",
        aliases: &["codex_cli", "codex_mcp", "codex_mcp_server"],
        title: "Codex",
        vendor: "openai",
        install: "npm install -g @openai/codex",
        path_key: "orchestrator.codex_cli_path",
        tiers: ["gpt-6-luna", "gpt-6.1-sol", "gpt-6-astra"],
        reports_cost: false,
        with_servers: mcp::for_codex,
        log_in: "Run `codex login`.",
        dialect: Dialect::Codex,
        working: &["exec", "--json", "--ephemeral"],
        self_confined: &["--sandbox", "workspace-write"],
        confined_by_us: &["--sandbox", "danger-full-access"],
        asking: &[
            "exec", "--json", "--ephemeral", "--sandbox", "read-only", "--skip-git-repo-check",
            "--disable", "shell_tool", "--disable", "multi_agent", "--disable", "goals",
            "--disable", "view_image", "-c", "web_search=\"disabled\"",
        ],
        instructions_flag: None,
        env: &[],
        state_variable: "CODEX_HOME",
        state: &[".codex"],
        transcripts: &["sessions", "archived_sessions", "history.jsonl"],
        settings: &["config.toml", "AGENTS.md", "hooks.json", "rules"],
    },
];

impl Host {
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.to_lowercase().replace('-', "_");
        HOSTS.iter().find(|host| host.name == name || host.aliases.contains(&name.as_str()))
    }

    /// Whether the user has pointed the host at another provider, which would not know its tiers' names.
    pub fn is_redirected(&self, env: &Env) -> bool {
        let settings = self
            .state_folder(env)
            .and_then(|folder| fs_err::read_to_string(folder.join(self.settings[0])).ok());
        settings.is_some_and(|text| {
            ouroboros_core::regex!(r"(?m)^\s*(?:model_provider|profile)\s*=").is_match(&text)
        })
    }

    fn state_folder(&self, env: &Env) -> Option<PathBuf> {
        let usual = || Some(Path::new(env.get("HOME")?).join(self.state[0]));
        env.get(self.state_variable).map(PathBuf::from).or_else(usual)
    }

    /// Lets the host keep its own state, such as a refreshed token.
    pub(crate) fn admit(&self, policy: &mut Policy, env: &mut Env) -> std::io::Result<()> {
        for (name, value) in self.env {
            env.entry((*name).into()).or_insert_with(|| (*value).into());
        }
        let home = env.get("HOME").map(PathBuf::from);
        let Some((home, folder)) = home.zip(self.state_folder(env)) else { return Ok(()) };
        fs_err::create_dir_all(&folder)?;
        policy.hidden.extend(self.transcripts.iter().map(|name| folder.join(name)));
        policy.readable.extend(self.settings.iter().map(|name| folder.join(name)));
        policy.writable.extend(self.state[1..].iter().map(|name| home.join(name)).chain([folder]));
        Ok(())
    }
}

pub(crate) fn argv(program: &Path, model: Option<&str>, arguments: &[&[&str]]) -> Vec<String> {
    let model = model.into_iter().flat_map(|model| ["--model", model]);
    let words = arguments.concat().into_iter().chain(model).map(String::from);
    [program.display().to_string()].into_iter().chain(words).collect()
}
