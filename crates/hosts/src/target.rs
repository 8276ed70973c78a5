//! What each host gets, and where: the server's registration, the skills, and what else it needs.

use std::path::{Path, PathBuf};

use ouroboros_agents::{Host, resolve};
use ouroboros_workspace::Env;
use serde_json::{Value, json};

use crate::SKILLS;
use crate::edit::{Format, Part};

const RULES: &str = include_str!("rules.md");
const BRIDGE: &str = include_str!("../../../integrations/bridge.ts");
const OPENCODE_PLUGIN: &str = include_str!("../../../integrations/opencode.ts");
/// A call returns within a minute. This leaves a person time to answer a question of ours.
const SECONDS: u32 = 600;

/// How a host is to start the server.
pub struct Launcher {
    pub program: String,
    /// Our state folder, if it is not the usual one.
    pub home: Option<String>,
}

/// Our part of one file.
pub(crate) struct Artefact {
    pub(crate) path: PathBuf,
    pub(crate) what: &'static str,
    pub(crate) part: Part,
    pub(crate) content: Value,
}

pub(crate) fn artefacts(host: &Host, launcher: &Launcher, env: &Env) -> Vec<Artefact> {
    let Some(folder) = host.folder(env) else { return vec![] };
    let text = |what, path: PathBuf, part, content: &str| Artefact {
        path,
        what,
        part,
        content: content.into(),
    };
    let rules = |path: &str| text("rules", folder.join(path), Part::Whole, RULES);
    let section = |names: &[&str]| {
        text("rules", first_existing(&folder, names), Part::Section(Format::Markdown), RULES)
    };
    let bridge = |path: &str| {
        let constants = format!(
            "const PROGRAM = {};\nconst VARIABLES = {};",
            json!(launcher.program),
            variables(host, launcher)
        );
        text(
            "bridge",
            folder.join(path),
            Part::Whole,
            &BRIDGE.replace("const PROGRAM = \"ouroboros\";\nconst VARIABLES = {};", &constants),
        )
    };
    let mut all = vec![registration(host, launcher, &folder, env)];
    all.extend(match host.name {
        // Codex's `rules` folder is for command policy: Markdown there never reaches its model.
        "codex" => vec![section(&["AGENTS.override.md", "AGENTS.md"])],
        "copilot" => vec![rules("instructions/ouroboros.instructions.md")],
        "opencode" => vec![
            section(&["AGENTS.md"]),
            text("plugin", folder.join("plugins/ouroboros.ts"), Part::Whole, OPENCODE_PLUGIN),
        ],
        "pi" | "omp" => vec![bridge("extensions/ouroboros.ts")],
        "gjc" => {
            vec![bridge("extensions/ouroboros-ooo-bridge/index.ts"), rules("rules/ouroboros.md")]
        }
        "grok" => vec![rules("rules/ouroboros.md")],
        "kiro" => vec![rules("steering/ouroboros.md")],
        "goose" | "zcode" => vec![section(&["AGENTS.md"])],
        _ => vec![],
    });
    let skills = folder.join(match host.name {
        "hermes" => "skills/ouroboros",
        "antigravity" => "antigravity-cli/skills",
        _ => "skills",
    });
    all.extend(SKILLS.iter().map(|skill| {
        text("skills", skills.join(skill.folder()).join("SKILL.md"), Part::Whole, &skill.file())
    }));
    all
}

fn variables(host: &Host, launcher: &Launcher) -> Value {
    let mut variables = json!({"OUROBOROS_CALLER": host.name});
    if host.name == "kiro" {
        (variables["OUROBOROS_RUNTIME"], variables["OUROBOROS_LLM_BACKEND"]) =
            ("kiro".into(), "kiro".into());
    }
    if let Some(home) = &launcher.home {
        variables["OUROBOROS_HOME"] = home.as_str().into();
    }
    variables
}

#[rustfmt::skip]
fn registration(host: &Host, launcher: &Launcher, folder: &Path, user: &Env) -> Artefact {
    use Format::{Json, Toml, Yaml};
    let (program, args, env) = (&launcher.program, ["mcp", "serve"], variables(host, launcher));
    let usual = |mut more: Value| {
        let mut entry = json!({"command": program, "args": args, "env": env});
        entry.as_object_mut().into_iter().for_each(|entry| entry.extend(more.as_object_mut().map(std::mem::take).unwrap_or_default()));
        entry
    };
    let file = |name: &str| folder.join(name);
    let (path, format, parent, content) = match host.name {
        "claude" => {
            let path = ["$CLAUDE_CONFIG_DIR/.claude.json", "$HOME/.claude.json"].iter().find_map(|place| resolve(place, user));
            (path.unwrap_or_default(), Json, "mcpServers", usual(json!({"type": "stdio"})))
        }
        // It passes on next to no variables unless they are named, and cancels calls that nobody approves.
        "codex" => (file("config.toml"), Toml, "mcp_servers", usual(json!({
            "env_vars": ["OUROBOROS_NESTING", "CODEX_HOME", "CODEX_API_KEY", "OPENAI_API_KEY"],
            "default_tools_approval_mode": "approve", "tool_timeout_sec": SECONDS,
        }))),
        "copilot" => (file("mcp-config.json"), Json, "mcpServers", usual(json!({"type": "local", "tools": ["*"]}))),
        "opencode" => (
            resolve("$OPENCODE_CONFIG", user).unwrap_or_else(|| first_existing(folder, &["opencode.jsonc", "opencode.json"])),
            Json, "mcp", json!({"type": "local", "command": [program, args[0], args[1]], "environment": env}),
        ),
        "gemini" => (file("settings.json"), Json, "mcpServers", usual(Value::Null)),
        "hermes" => (file("config.yaml"), Yaml, "mcp_servers", usual(json!({"timeout": SECONDS}))),
        "pi" => (file("mcp.json"), Json, "mcpServers", usual(json!({"exposure": "direct", "timeout": SECONDS}))),
        "omp" | "gjc" => (file("mcp.json"), Json, "mcpServers", usual(json!({"type": "stdio", "timeout": SECONDS * 1_000}))),
        "grok" => (file("config.toml"), Toml, "mcp_servers", usual(Value::Null)),
        "goose" => (file("config.yaml"), Yaml, "extensions", json!({
            "type": "stdio", "name": "ouroboros", "enabled": true, "cmd": program, "args": args, "envs": env, "env_keys": [], "timeout": SECONDS,
        })),
        "kiro" => (file("settings/mcp.json"), Json, "mcpServers", usual(json!({"disabled": false}))),
        "antigravity" => (file("config/mcp_config.json"), Json, "mcpServers", usual(Value::Null)),
        "zcode" => (file("cli/config.json"), Json, "mcp.servers", usual(json!({"type": "stdio", "timeoutMs": SECONDS * 1_000}))),
        // dsh has a list of patches, not a mapping. It drops secrets and its own variables unless they are named.
        _ => {
            let patch = include_str!("../../../integrations/dsh-plugin/cordis.patch.yml");
            let home = launcher.home.as_ref().map(|home| format!("          OUROBOROS_HOME: {}\n", json!(home))).unwrap_or_default();
            let content = patch.replace("command: ouroboros", &format!("command: {}", json!(program))) + &home;
            return Artefact { path: file("cordis.patch.yml"), what: "server", part: Part::Section(Yaml), content: content.into() };
        }
    };
    let keys = parent.split('.').chain(["ouroboros"]).map(String::from).collect();
    Artefact { path, what: "server", part: Part::Entry(format, keys), content }
}

/// The one that the host reads, or else the last.
fn first_existing(folder: &Path, names: &[&str]) -> PathBuf {
    let paths = || names.iter().map(|name| folder.join(name));
    paths().find(|path| path.exists()).or_else(|| paths().next_back()).unwrap_or_default()
}
