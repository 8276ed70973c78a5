//! Every host. Of those that are installed, the first is the default.

use super::{Call, Host, ModelBy, Reports, Transport};
use crate::mcp;
use crate::stream::Dialect::{
    self, Antigravity, Claude, Codex, Copilot, Dsh, Gemini, Goose, Grok, Hermes, Kiro, OpenCode,
    Pi, Zcode,
};

const fn stream(dialect: Dialect, arguments: &'static [&'static str]) -> Call {
    Call { transport: Transport::Stream(dialect), arguments, env: &[], files: &[] }
}

const fn acp(arguments: &'static [&'static str]) -> Call {
    Call { transport: Transport::Acp, arguments, env: &[], files: &[] }
}

/// An agent that the user has added, and what the other rows do not say.
pub(crate) const ANY_ACP: Host = Host {
    name: "acp",
    aliases: &[],
    program: "",
    title: "",
    vendor: None,
    install: "its maker's installer",
    tried: None,
    tiers: None,
    reports: Reports::Tokens,
    working: acp(&[]),
    asking: Some(acp(&[])),
    log_in: "Run it once by itself, and log in.",
    model: ModelBy::Flag,
    with_servers: None,
    self_confined: &[],
    confined_by_us: &[],
    env: &[],
    folder: &[],
    state: &[],
    transcripts: &[],
    settings: &[],
};

#[rustfmt::skip]
pub static HOSTS: [Host; 15] = [
    Host {
        name: "claude", aliases: &["claude_code", "claude_mcp", "claude_worker", "claude_sdk"], program: "claude", title: "Claude Code",
        vendor: Some("anthropic"), install: "`npm install -g @anthropic-ai/claude-code`", tried: Some("2.1.358"),
        tiers: Some(["haiku", "sonnet", "opus"]), reports: Reports::Cost,
        working: stream(Claude, &[
            "-p", "--output-format", "stream-json", "--verbose", "--permission-mode", "acceptEdits",
            "--allowedTools", "Bash", "--strict-mcp-config", "--no-session-persistence",
        ]),
        asking: Some(stream(Claude, &[
            "-p", "--output-format", "json", "--tools", "", "--strict-mcp-config", "--safe-mode",
            "--no-session-persistence", "--system-prompt", "{instructions}",
        ])),
        log_in: "Run `claude` and log in, or set ANTHROPIC_API_KEY.",
        with_servers: Some(mcp::for_claude),
        // Left alone, it retries a refused key for three minutes.
        env: &[("CLAUDE_CODE_MAX_RETRIES", "4")],
        folder: &["$CLAUDE_CONFIG_DIR", "$HOME/.claude"], state: &["$HOME/.claude.json"],
        transcripts: &["projects", "history.jsonl", "file-history", "paste-cache", "debug"],
        settings: &["settings.json", "CLAUDE.md", "hooks", "skills", "agents", "commands", "plugins"],
        ..ANY_ACP
    },
    Host {
        name: "codex", aliases: &["codex_mcp", "codex_mcp_server"], program: "codex", title: "Codex",
        vendor: Some("openai"), install: "`npm install -g @openai/codex`", tried: Some("0.177.3"),
        tiers: Some(["gpt-6-luna", "gpt-6.1-sol", "gpt-6-astra"]),
        working: stream(Codex, &["exec", "--json", "--ephemeral"]),
        asking: Some(stream(Codex, &[
            "exec", "--json", "--ephemeral", "--sandbox", "read-only", "--skip-git-repo-check",
            "--disable", "shell_tool", "--disable", "multi_agent", "--disable", "goals",
            "--disable", "view_image", "-c", "web_search=\"disabled\"",
        ])),
        log_in: "Run `codex login`.",
        with_servers: Some(mcp::for_codex),
        self_confined: &["--sandbox", "workspace-write"], confined_by_us: &["--sandbox", "danger-full-access"],
        folder: &["$CODEX_HOME", "$HOME/.codex"],
        transcripts: &["sessions", "archived_sessions", "history.jsonl"],
        settings: &["config.toml", "AGENTS.md", "hooks.json", "rules"],
        ..ANY_ACP
    },
    Host {
        name: "copilot", program: "copilot", title: "GitHub Copilot CLI", install: "`npm install -g @github/copilot`", tried: Some("1.0.102"),
        working: stream(Copilot, &[
            "--output-format", "json", "--allow-all-tools", "--no-ask-user", "--disable-builtin-mcps",
            "--usage-output-file", "{files}/usage.json",
        ]),
        // With no value the flag would leave every tool on.
        asking: Some(stream(Copilot, &[
            "--output-format", "json", "--available-tools=none", "--no-custom-instructions", "--disable-builtin-mcps",
            "--usage-output-file", "{files}/usage.json",
        ])),
        log_in: "Run `copilot` and log in with /login.", model: ModelBy::DottedFlag, env: &[("COPILOT_AUTO_UPDATE", "false")],
        folder: &["$COPILOT_HOME", "$HOME/.copilot"], state: &["$XDG_CACHE_HOME/copilot/"],
        transcripts: &["session-state/", "logs/", "session-store.db", "session-store.db-wal", "session-store.db-shm"],
        settings: &["mcp-config.json", "copilot-instructions.md", "instructions", "skills", "hooks"],
        ..ANY_ACP
    },
    Host {
        name: "opencode", program: "opencode", title: "OpenCode", install: "`npm install -g opencode-ai`", tried: Some("1.19.5"),
        reports: Reports::Cost,
        // Without a title it pays a model for one.
        working: stream(OpenCode, &["run", "--format", "json", "--auto", "--title", "ouroboros"]),
        asking: Some(Call {
            env: &[("OPENCODE_PERMISSION", r#"{"*":"deny"}"#)],
            ..stream(OpenCode, &["run", "--format", "json", "--title", "ouroboros"])
        }),
        log_in: "Run `opencode auth login`.", env: &[("OPENCODE_DISABLE_AUTOUPDATE", "1"), ("OPENCODE_DB", ":memory:")],
        folder: &["$OPENCODE_CONFIG_DIR", "$XDG_CONFIG_HOME/opencode"],
        state: &["$XDG_DATA_HOME/opencode/", "$XDG_STATE_HOME/opencode/", "$XDG_CACHE_HOME/opencode/"],
        transcripts: &[
            "$XDG_DATA_HOME/opencode/log/", "$XDG_DATA_HOME/opencode/snapshot/",
            "$XDG_DATA_HOME/opencode/opencode.db", "$XDG_DATA_HOME/opencode/opencode.db-wal",
        ],
        settings: &["opencode.json", "opencode.jsonc", "AGENTS.md", "plugins", "commands", "skills"],
        ..ANY_ACP
    },
    Host {
        name: "gemini", program: "gemini", title: "Gemini CLI", vendor: Some("google"),
        install: "`npm install -g @google/gemini-cli`", tried: Some("0.72.0"), tiers: Some(["flash-lite", "flash", "pro"]),
        working: stream(Gemini, &["--output-format", "stream-json", "--approval-mode", "yolo", "--skip-trust"]),
        // Its `plan` mode is not read-only without a terminal.
        asking: Some(Call {
            files: &[("deny.toml", "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 900\n")],
            ..stream(Gemini, &["--output-format", "stream-json", "--skip-trust", "--extensions", "none", "--policy", "{files}/deny.toml"])
        }),
        log_in: "Run `gemini` and log in, or set GEMINI_API_KEY.",
        folder: &["$GEMINI_CLI_HOME/.gemini", "$HOME/.gemini"], transcripts: &["tmp/", "history/"],
        settings: &["settings.json", "GEMINI.md", "commands", "extensions", "skills", "policies"],
        ..ANY_ACP
    },
    Host {
        name: "hermes", program: "hermes", title: "Hermes", install: "`pip install 'hermes-agent[mcp,acp]'`", tried: Some("0.19.0"),
        // Its command line takes a prompt only as an argument, and shows no tool events.
        working: acp(&["acp"]),
        asking: Some(stream(Hermes, &["chat", "-Q", "--source", "tool", "--ignore-rules", "-t", "none", "--max-turns", "1", "--query={prompt}"])),
        log_in: "Run `hermes setup`.", folder: &["$HERMES_HOME", "$HOME/.hermes"],
        transcripts: &["sessions/", "logs/", "state.db", "state.db-wal", "state.db-shm"], settings: &["config.yaml", "hooks", "plugins"],
        ..ANY_ACP
    },
    Host {
        name: "pi", program: "pi", title: "Pi", install: "`npm install -g @earendil-works/pi-coding-agent`", tried: Some("1.10.0"),
        reports: Reports::Cost,
        working: stream(Pi, &["--mode", "json", "--no-session"]),
        asking: Some(stream(Pi, &[
            "--mode", "json", "--no-tools", "--no-mcp", "--no-session", "--no-skills", "--no-context-files", "--system-prompt", "{instructions}",
        ])),
        log_in: "Run `pi` and log in with /login.", folder: &["$PI_CODING_AGENT_DIR", "$HOME/.pi/agent"],
        transcripts: &["sessions"], settings: &["mcp.json", "AGENTS.md", "extensions", "skills"],
        ..ANY_ACP
    },
    Host {
        name: "omp", program: "omp", title: "OMP", install: "`bun install -g @oh-my-pi/pi-coding-agent`", tried: Some("18.2.3"),
        reports: Reports::Cost,
        working: stream(Pi, &["--mode", "json", "--no-session", "--no-title", "--auto-approve"]),
        asking: Some(stream(Pi, &[
            "--mode", "json", "--no-tools", "--no-session", "--no-extensions", "--no-skills", "--no-rules", "--no-lsp", "--no-title",
            "--system-prompt", "{instructions}",
        ])),
        log_in: "Run `omp` and log in with /login.", folder: &["$PI_CODING_AGENT_DIR", "$HOME/.omp/agent"], state: &["$HOME/.omp/"],
        transcripts: &["sessions", "$HOME/.omp/logs/"], settings: &["mcp.json", "AGENTS.md", "extensions", "skills"],
        ..ANY_ACP
    },
    Host {
        name: "grok", aliases: &["grok_build"], program: "grok", title: "Grok Build", vendor: Some("xai"),
        install: "`npm install -g @xai-official/grok`", tried: Some("1.0.41"),
        // `acceptEdits` refuses a write in a folder that is not trusted, and trust is saved for good.
        working: stream(Grok, &["--prompt-file", "/dev/stdin", "--output-format", "streaming-json", "--always-approve"]),
        // An empty list would leave every tool on.
        asking: Some(stream(Grok, &[
            "--prompt-file", "/dev/stdin", "--output-format", "streaming-json", "--tools", "read_file",
            "--disallowed-tools", "read_file,search_tool,use_tool,Agent", "--system-prompt-override", "{instructions}",
        ])),
        log_in: "Run `grok login`.", self_confined: &["--sandbox", "workspace"],
        folder: &["$GROK_HOME", "$HOME/.grok"], transcripts: &["sessions/", "logs/"], settings: &["config.toml", "rules", "skills", "hooks"],
        ..ANY_ACP
    },
    Host {
        name: "dsh", aliases: &["deepseek_harness"], program: "dsh", title: "DeepSeek Harness", vendor: Some("deepseek"),
        install: "`pip install --pre deepseek-harness-runtime-bin`", tried: Some("0.2.1-rc.2"),
        working: stream(Dsh, &["--profile", "headless", "--patch", "{files}/model.yml", "--json"]),
        // Left alone, its ACP server writes files without asking.
        asking: Some(Call {
            files: &[("text-only.yml", include_str!("dsh-text-only.yml"))],
            ..acp(&["--profile", "acp", "--patch", "{files}/text-only.yml", "--patch", "{files}/model.yml"])
        }),
        log_in: "Set DEEPSEEK_API_KEY.", model: ModelBy::Patch, confined_by_us: &["DSH_PERMISSION_MODE=danger-full-access"],
        env: &[("DSH_HOME", "$HOME/.dsh"), ("DSH_TELEMETRY_DISABLED", "1")],
        folder: &["$DSH_HOME", "$HOME/.dsh"], transcripts: &["sessions/", "storages/"], settings: &["cordis.patch.yml", "AGENTS.md", "skills"],
        ..ANY_ACP
    },
    Host {
        name: "goose", program: "goose", title: "Goose",
        working: Call { env: &[("GOOSE_MODE", "auto")], ..stream(Goose, &["run", "--output-format", "stream-json", "--quiet", "--no-session", "-i", "-"]) },
        asking: Some(stream(Goose, &["run", "--output-format", "stream-json", "--quiet", "--no-session", "--no-profile", "--max-turns", "1", "-i", "-"])),
        log_in: "Run `goose configure`.", folder: &["$GOOSE_PATH_ROOT/config", "$XDG_CONFIG_HOME/goose"],
        state: &["$GOOSE_PATH_ROOT", "$XDG_DATA_HOME/goose/", "$XDG_STATE_HOME/goose/"],
        transcripts: &["$XDG_DATA_HOME/goose/sessions/", "$XDG_STATE_HOME/goose/logs/"], settings: &["config.yaml", "AGENTS.md", "skills"],
        ..ANY_ACP
    },
    Host {
        name: "kiro", program: "kiro-cli", title: "Kiro CLI", reports: Reports::Nothing,
        working: stream(Kiro, &["chat", "--no-interactive", "--trust-all-tools", "--output-format", "stream-json"]),
        asking: Some(stream(Kiro, &["chat", "--no-interactive", "--trust-tools=", "--output-format", "stream-json"])),
        log_in: "Set KIRO_API_KEY.", model: ModelBy::DottedFlag, folder: &["$KIRO_HOME", "$HOME/.kiro"], state: &["$XDG_DATA_HOME/kiro-cli"],
        transcripts: &["sessions/"], settings: &["settings", "steering", "skills", "agents"],
        ..ANY_ACP
    },
    Host {
        name: "antigravity", aliases: &["agy"], program: "agy", title: "Antigravity", vendor: Some("google"),
        // Its own time limit can end a run with status 0.
        working: stream(Antigravity, &["-p", "{prompt}", "--dangerously-skip-permissions", "--output-format", "stream-json", "--print-timeout", "24h"]),
        asking: None, folder: &["$HOME/.gemini"], settings: &["config", "GEMINI.md"],
        ..ANY_ACP
    },
    Host {
        name: "zcode", program: "zcode", title: "Zcode", vendor: Some("zai"),
        working: stream(Zcode, &[
            "--prompt", "{prompt}", "--mode", "yolo", "--output-format", "stream-json", "--disallowed-tools", "AskUserQuestion EnterPlanMode ExitPlanMode",
        ]),
        asking: Some(stream(Zcode, &[
            "--prompt", "{prompt}", "--mode", "plan", "--output-format", "stream-json", "--disallowed-tools", "Bash Write Edit AskUserQuestion ExitPlanMode",
        ])),
        model: ModelBy::Itself, folder: &["$ZCODE_DATA_BASE_DIR/.zcode", "$HOME/.zcode"], settings: &["cli/config.json", "AGENTS.md", "skills"],
        ..ANY_ACP
    },
    Host {
        name: "gjc", aliases: &["gajae_code"], program: "gjc", title: "GJC", install: "`npm install -g gajae-code`",
        working: stream(Pi, &["--mode", "json", "--no-session", "--no-title", "--no-mcp", "--", "{prompt}"]),
        asking: Some(stream(Pi, &[
            "--mode", "json", "--no-tools", "--no-mcp", "--no-session", "--no-rules", "--no-title", "--system-prompt", "{instructions}", "--", "{prompt}",
        ])),
        folder: &["$GJC_CODING_AGENT_DIR", "$HOME/.gjc/agent"], state: &["$HOME/.gjc"],
        transcripts: &["sessions"], settings: &["mcp.json", "extensions", "rules", "skills"],
        ..ANY_ACP
    },
];
