//! Every host. Of those that are installed, the first is the default.
//!
//! A host that prints a known [`Dialect`](crate::Dialect), or speaks ACP, needs nothing but a row.

use serde_json::json;

use super::ExtraFile::{Bridge, OpenCodePlugin, Rules, RulesSection};
use super::installation::SERVER_ARGUMENTS;
use super::{
    Driver, Host, HostFiles, Installation, Invocation, ModelChoice, Registration, ReportedUsage,
    SettingsFormat,
};
use crate::mcp;
use crate::stream::Dialect::{
    Antigravity, Claude, Codex, Copilot, Cursor, Dsh, Gemini, Goose, Grok, Hermes, Kiro, OpenCode,
    Pi, Zcode,
};

/// How long a host waits for one of our tools. A call returns within a minute, but this leaves a
/// person time to answer a question of ours.
const CALL_SECONDS: u32 = 600;
const MAKERS_INSTALLER: &str = "its maker's installer";
const LOG_IN_BY_ITSELF: &str = "Run it once by itself, and log in.";
/// A refreshed login is saved in a file here.
const KEYCHAINS: &str = "$MACOS_LIBRARY/Keychains";
/// Antigravity shares its folder with Gemini CLI, so each could change the other's settings.
const GEMINI_SETTINGS: &[&str] = &[
    "settings.json",
    "GEMINI.md",
    ".env",
    "agents",
    "commands",
    "extensions",
    "skills",
    "policies",
    "trusted_hooks.json",
    "config",
    "antigravity-cli/settings.json",
    "antigravity-cli/skills",
];
const GEMINI_DENY_ALL: &str = "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 900\n";
const GEMINI_ALLOW_READING: &str = "[[rule]]\ndecision = \"allow\"\npriority = 950\n\
    toolName = [\"read_file\", \"glob\", \"grep_search\", \"list_directory\"]\n";
/// Left alone, Codex waits for the network for ever, and prints enough not to seem silent.
const CODEX_GIVES_UP: &str = "features.unbounded_connection_retries=false";
const OPENCODE_ALLOW_READING: &str =
    r#"{"*":"deny","read":"allow","grep":"allow","glob":"allow","list":"allow"}"#;

// It is laid out by hand, because rustfmt would part each flag from its value.
#[rustfmt::skip]
pub static HOSTS: &[Host] = &[
    Host {
        name: "claude",
        aliases: &["claude_code", "claude_mcp", "claude_worker", "claude_sdk"],
        program: "claude",
        title: "Claude Code",
        vendor: Some("anthropic"),
        install: "`npm install -g @anthropic-ai/claude-code`",
        log_in: "Run `claude` and log in, or set ANTHROPIC_API_KEY.",
        tried: Some("2.1.358"),
        tiers: Some(["haiku", "sonnet", "opus"]),
        reports: ReportedUsage::Cost,
        driver: Driver {
            working: Invocation::stream(Claude, &[
                "-p", "--output-format", "stream-json", "--verbose",
                "--permission-mode", "acceptEdits", "--allowedTools", "Bash", "--strict-mcp-config",
                "--no-session-persistence",
            ]),
            // Even in safe mode, a project's settings could name a command that fetches the key.
            reading: Some(Invocation::stream(Claude, &[
                "-p", "--output-format", "stream-json", "--verbose", "--tools", "Read,Grep,Glob",
                "--permission-mode", "dontAsk", "--setting-sources", "user", "--strict-mcp-config",
                "--safe-mode", "--no-session-persistence", "--system-prompt", "{instructions}",
            ])),
            asking: Some(Invocation::stream(Claude, &[
                "-p", "--output-format", "json", "--tools", "", "--strict-mcp-config",
                "--safe-mode", "--no-session-persistence", "--system-prompt", "{instructions}",
            ])),
            server_arguments: Some(mcp::claude_arguments),
            env: &[
                // Left alone, it retries a refused key for three minutes.
                ("CLAUDE_CODE_MAX_RETRIES", "4"),
                // On macOS it would use `/tmp`, whatever `TMPDIR` says, and could run no command.
                ("CLAUDE_CODE_TMPDIR", "{files}"),
            ],
            files: HostFiles {
                folder: &["$CLAUDE_CONFIG_DIR", "$HOME/.claude"],
                state: &[KEYCHAINS],
                transcripts: &["projects", "history.jsonl", "file-history", "paste-cache", "debug"],
                settings: &[
                    "settings.json", "CLAUDE.md", "hooks", "skills", "agents", "commands",
                    "plugins", "$HOME/.claude.json",
                ],
            },
            ..Driver::ANY_ACP
        },
        installation: Installation {
            registration: Registration::Entry {
                files: &["$CLAUDE_CONFIG_DIR/.claude.json", "$HOME/.claude.json"],
                format: SettingsFormat::Json,
                under: &["mcpServers"],
                entry: |server| server.usual_entry_with(json!({"type": "stdio"})),
            },
            variables: &[],
            skills: "skills",
            extra_files: &[],
        },
    },
    Host {
        name: "codex",
        aliases: &["codex_mcp", "codex_mcp_server"],
        program: "codex",
        title: "Codex",
        vendor: Some("openai"),
        install: "`npm install -g @openai/codex`",
        log_in: "Run `codex login`.",
        tried: Some("0.177.3"),
        tiers: Some(["gpt-6-luna", "gpt-6.1-sol", "gpt-6-astra"]),
        reports: ReportedUsage::Tokens,
        driver: Driver {
            working: Invocation::stream(Codex, &[
                "exec", "--json", "--ephemeral", "-c", CODEX_GIVES_UP,
            ]),
            // It has no tool for reading but its shell.
            reading: Some(Invocation::stream(Codex, &[
                "exec", "--json", "--ephemeral", "--ignore-rules", "--disable", "multi_agent",
                "--disable", "goals", "--disable", "view_image", "--disable", "hooks",
                "--disable", "plugins", "--disable", "apps", "-c", "web_search=\"disabled\"",
                "-c", "project_doc_max_bytes=0", "-c", "skills.include_instructions=false",
                "-c", "approval_policy=\"never\"", "-c", CODEX_GIVES_UP,
            ])),
            asking: Some(Invocation::stream(Codex, &[
                "exec", "--json", "--ephemeral", "--sandbox", "read-only", "--skip-git-repo-check",
                "--disable", "shell_tool", "--disable", "multi_agent", "--disable", "goals",
                "--disable", "view_image", "-c", "web_search=\"disabled\"", "-c", CODEX_GIVES_UP,
            ])),
            server_arguments: Some(mcp::codex_arguments),
            self_confined: &["--sandbox", "workspace-write"],
            self_confined_to_reading: &["--sandbox", "read-only"],
            confined_by_us: &["--sandbox", "danger-full-access"],
            env: &[("CODEX_SQLITE_HOME", "{files}")],
            files: HostFiles {
                folder: &["$CODEX_HOME", "$HOME/.codex"],
                state: &[KEYCHAINS],
                transcripts: &[
                    "sessions", "archived_sessions", "history.jsonl", "session_index.jsonl",
                    "*.sqlite",
                ],
                settings: &["config.toml", "AGENTS.md", "hooks.json", "rules"],
            },
            ..Driver::ANY_ACP
        },
        installation: Installation {
            registration: Registration::Entry {
                files: &["config.toml"],
                format: SettingsFormat::Toml,
                under: &["mcp_servers"],
                entry: |server| server.usual_entry_with(json!({
                    // Codex passes on next to no variables unless they are named.
                    "env_vars": [
                        "OUROBOROS_NESTING", "CODEX_HOME", "CODEX_API_KEY", "OPENAI_API_KEY",
                    ],
                    // It cancels a call that nobody approves.
                    "default_tools_approval_mode": "approve",
                    "tool_timeout_sec": CALL_SECONDS,
                })),
            },
            variables: &[],
            skills: "skills",
            // Its `rules` folder is for command policy. Markdown there never reaches its model.
            extra_files: &[RulesSection(&["AGENTS.override.md", "AGENTS.md"])],
        },
    },
    Host {
        name: "copilot",
        aliases: &[],
        program: "copilot",
        title: "GitHub Copilot CLI",
        vendor: None,
        install: "`npm install -g @github/copilot`",
        log_in: "Run `copilot` and log in with /login.",
        tried: Some("1.0.102"),
        tiers: None,
        reports: ReportedUsage::Tokens,
        driver: Driver {
            working: Invocation::stream(Copilot, &[
                "--output-format", "json", "--allow-all-tools", "--no-ask-user",
                "--disable-builtin-mcps", "--usage-output-file", "{files}/usage.json",
            ]),
            reading: Some(Invocation::stream(Copilot, &[
                "--output-format", "json", "--available-tools=view,grep,glob,rg", "--no-ask-user",
                "--no-custom-instructions", "--disable-builtin-mcps",
                "--usage-output-file", "{files}/usage.json",
            ])),
            // With no value, `--available-tools` would leave every tool on.
            asking: Some(Invocation::stream(Copilot, &[
                "--output-format", "json", "--available-tools=none", "--no-custom-instructions",
                "--disable-builtin-mcps", "--usage-output-file", "{files}/usage.json",
            ])),
            model: ModelChoice::DottedFlag,
            env: &[("COPILOT_AUTO_UPDATE", "false")],
            files: HostFiles {
                folder: &["$COPILOT_HOME", "$HOME/.copilot"],
                state: &[
                    "$XDG_CACHE_HOME/copilot/", "$MACOS_LIBRARY/Caches/copilot/",
                    "$COPILOT_CACHE_HOME", "$COPILOT_PKG_CACHE_HOME",
                ],
                transcripts: &["session-state/", "logs/", "*session-store.db", "*command-history"],
                settings: &[
                    "mcp-config.json", "copilot-instructions.md", "instructions", "skills", "hooks",
                    "settings.json", "lsp-config.json", "permissions-config.json", "agents",
                    "extensions", "installed-plugins",
                ],
            },
            ..Driver::ANY_ACP
        },
        installation: Installation {
            registration: Registration::Entry {
                files: &["mcp-config.json"],
                format: SettingsFormat::Json,
                under: &["mcpServers"],
                entry: |server| server.usual_entry_with(json!({"type": "local", "tools": ["*"]})),
            },
            variables: &[],
            skills: "skills",
            extra_files: &[Rules("instructions/ouroboros.instructions.md")],
        },
    },
    Host {
        name: "opencode",
        aliases: &[],
        program: "opencode",
        title: "OpenCode",
        vendor: None,
        install: "`npm install -g opencode-ai`",
        log_in: "Run `opencode auth login`.",
        tried: Some("1.19.5"),
        tiers: None,
        reports: ReportedUsage::Cost,
        driver: Driver {
            // Without a title it pays a model for one.
            working: Invocation::stream(OpenCode, &[
                "run", "--format", "json", "--auto", "--title", "ouroboros",
            ]),
            reading: Some(Invocation {
                env: &[
                    ("OPENCODE_PERMISSION", OPENCODE_ALLOW_READING),
                    ("OPENCODE_DISABLE_PROJECT_CONFIG", "1"),
                    ("OPENCODE_DISABLE_EXTERNAL_SKILLS", "1"),
                    ("OPENCODE_DISABLE_CLAUDE_CODE", "1"),
                ],
                ..Invocation::stream(OpenCode, &["run", "--format", "json", "--title", "ouroboros"])
            }),
            asking: Some(Invocation {
                env: &[("OPENCODE_PERMISSION", r#"{"*":"deny"}"#)],
                ..Invocation::stream(OpenCode, &["run", "--format", "json", "--title", "ouroboros"])
            }),
            env: &[
                ("OPENCODE_DISABLE_AUTOUPDATE", "1"), ("OPENCODE_DB", ":memory:"),
                // Only its log tells of a limit that it is sleeping through.
                ("OPENCODE_PRINT_LOGS", "1"), ("OPENCODE_LOG_LEVEL", "ERROR"),
            ],
            files: HostFiles {
                folder: &["$OPENCODE_CONFIG_DIR", "$XDG_CONFIG_HOME/opencode"],
                state: &[
                    "$XDG_DATA_HOME/opencode/", "$XDG_STATE_HOME/opencode/",
                    "$XDG_CACHE_HOME/opencode/",
                ],
                transcripts: &[
                    "$XDG_DATA_HOME/opencode/log/", "$XDG_DATA_HOME/opencode/snapshot/",
                    "$XDG_DATA_HOME/opencode/tool-output/", "$XDG_DATA_HOME/opencode/opencode.db",
                    "$XDG_DATA_HOME/opencode/opencode.db-wal",
                    "$XDG_STATE_HOME/opencode/prompt-history.jsonl",
                ],
                settings: &[
                    "opencode.json", "opencode.jsonc", "AGENTS.md", "plugins", "commands", "skills",
                    "config.json", "plugin", "command", "skill", "tool", "tools", "agent", "agents",
                ],
            },
            ..Driver::ANY_ACP
        },
        installation: Installation {
            registration: Registration::Entry {
                files: &["$OPENCODE_CONFIG", "opencode.jsonc", "opencode.json"],
                format: SettingsFormat::Json,
                under: &["mcp"],
                entry: |server| json!({
                    "type": "local",
                    "command": [server.program, SERVER_ARGUMENTS[0], SERVER_ARGUMENTS[1]],
                    "environment": server.variables,
                }),
            },
            variables: &[],
            skills: "skills",
            extra_files: &[RulesSection(&["AGENTS.md"]), OpenCodePlugin("plugins/ouroboros.ts")],
        },
    },
    Host {
        name: "gemini",
        aliases: &[],
        program: "gemini",
        title: "Gemini CLI",
        vendor: Some("google"),
        install: "`npm install -g @google/gemini-cli`",
        log_in: "Set GEMINI_API_KEY. It takes a Google login only with a Code Assist licence.",
        tried: Some("0.72.0"),
        tiers: Some(["flash-lite", "flash", "pro"]),
        reports: ReportedUsage::Tokens,
        driver: Driver {
            working: Invocation::stream(Gemini, &[
                "--output-format", "stream-json", "--approval-mode", "yolo", "--skip-trust",
            ]),
            reading: Some(Invocation {
                env: &[("GEMINI_CLI_TRUST_WORKSPACE", "false")],
                files: &[("deny.toml", GEMINI_DENY_ALL), ("read.toml", GEMINI_ALLOW_READING)],
                ..Invocation::stream(Gemini, &[
                    "--output-format", "stream-json", "--skip-trust", "--extensions", "none",
                    "--allowed-mcp-server-names", "none",
                    "--policy", "{files}/deny.toml", "--policy", "{files}/read.toml",
                ])
            }),
            // Its `plan` mode is not read-only without a terminal.
            asking: Some(Invocation {
                files: &[("deny.toml", GEMINI_DENY_ALL)],
                ..Invocation::stream(Gemini, &[
                    "--output-format", "stream-json", "--skip-trust", "--extensions", "none",
                    "--policy", "{files}/deny.toml",
                ])
            }),
            expands_mentions: true,
            // Its free and personal logins have ended, so many copies of it can no longer answer.
            login_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT"],
            files: HostFiles {
                folder: &["$GEMINI_CLI_HOME/.gemini", "$HOME/.gemini"],
                state: &[],
                transcripts: &["tmp/", "history/", "$HOME/.cache/.gemini"],
                settings: GEMINI_SETTINGS,
            },
            ..Driver::ANY_ACP
        },
        installation: Installation {
            registration: Registration::Entry {
                files: &["settings.json"],
                format: SettingsFormat::Json,
                under: &["mcpServers"],
                entry: |server| server.usual_entry(),
            },
            // It keeps every variable that looks like a key from a server, unless it is named.
            variables: &[
                ("GEMINI_API_KEY", "$GEMINI_API_KEY"), ("GOOGLE_API_KEY", "$GOOGLE_API_KEY"),
            ],
            skills: "skills",
            extra_files: &[],
        },
    },
    Host {
        name: "hermes",
        aliases: &[],
        program: "hermes",
        title: "Hermes",
        vendor: None,
        install: "`pip install 'hermes-agent[mcp,acp]'`",
        log_in: "Run `hermes setup`.",
        tried: Some("0.19.0"),
        tiers: None,
        reports: ReportedUsage::Tokens,
        driver: Driver {
            // Its command line takes a prompt only as an argument, and shows no tool events.
            working: Invocation::acp(&["acp"]),
            asking: Some(Invocation::stream(Hermes, &[
                "chat", "-Q", "--source", "tool", "--ignore-rules", "-t", "none",
                "--max-turns", "1", "--query={prompt}",
            ])),
            files: HostFiles {
                folder: &["$HERMES_HOME", "$HOME/.hermes"],
                state: &[],
                transcripts: &["sessions/", "logs/", "*state.db", "memories", "checkpoints"],
                settings: &["config.yaml", ".env", "hooks", "plugins", "cron", "scripts"],
            },
            ..Driver::ANY_ACP
        },
        installation: Installation {
            registration: Registration::Entry {
                files: &["config.yaml"],
                format: SettingsFormat::Yaml,
                under: &["mcp_servers"],
                entry: |server| server.usual_entry_with(json!({"timeout": CALL_SECONDS})),
            },
            variables: &[],
            skills: "skills/ouroboros",
            extra_files: &[],
        },
    },
    Host {
        name: "pi",
        aliases: &[],
        program: "pi",
        title: "Pi",
        vendor: None,
        install: "`npm install -g @earendil-works/pi-coding-agent`",
        log_in: "Run `pi` and log in with /login.",
        tried: Some("1.10.0"),
        tiers: None,
        reports: ReportedUsage::Cost,
        driver: Driver {
            working: Invocation::stream(Pi, &["--mode", "json", "--no-session"]),
            reading: Some(Invocation::stream(Pi, &[
                "--mode", "json", "--tools", "read,grep,find,ls", "--no-mcp", "--no-session",
                "--no-skills", "--no-context-files", "--no-approve",
                "--system-prompt", "{instructions}",
            ])),
            asking: Some(Invocation::stream(Pi, &[
                "--mode", "json", "--no-tools", "--no-mcp", "--no-session", "--no-skills",
                "--no-context-files", "--system-prompt", "{instructions}",
            ])),
            files: HostFiles {
                folder: &["$PI_CODING_AGENT_DIR", "$HOME/.pi/agent"],
                state: &[],
                transcripts: &["sessions", "$PI_CODING_AGENT_SESSION_DIR"],
                settings: &[
                    "mcp.json", "AGENTS.md", "extensions", "skills", "settings.json", "models.json",
                    "SYSTEM.md", "APPEND_SYSTEM.md", "AGENTS.override.md", "prompts",
                ],
            },
            ..Driver::ANY_ACP
        },
        installation: Installation {
            registration: Registration::Entry {
                files: &["mcp.json"],
                format: SettingsFormat::Json,
                under: &["mcpServers"],
                entry: |server| server.usual_entry_with(json!({
                    "exposure": "direct",
                    "timeout": CALL_SECONDS,
                })),
            },
            variables: &[],
            skills: "skills",
            extra_files: &[Bridge("extensions/ouroboros.ts")],
        },
    },
    Host {
        name: "omp",
        aliases: &[],
        program: "omp",
        title: "OMP",
        vendor: None,
        install: "`bun install -g @oh-my-pi/pi-coding-agent`",
        log_in: "Run `omp` and log in with /login.",
        tried: Some("18.2.3"),
        tiers: None,
        reports: ReportedUsage::Cost,
        driver: Driver {
            working: Invocation::stream(Pi, &[
                "--mode", "json", "--no-session", "--no-title", "--auto-approve",
            ]),
            reading: Some(Invocation::stream(Pi, &[
                "--mode", "json", "--tools", "read,grep,glob", "--no-session", "--no-extensions",
                "--no-skills", "--no-rules", "--no-lsp", "--no-title",
                "--system-prompt", "{instructions}",
            ])),
            asking: Some(Invocation::stream(Pi, &[
                "--mode", "json", "--no-tools", "--no-session", "--no-extensions", "--no-skills",
                "--no-rules", "--no-lsp", "--no-title", "--system-prompt", "{instructions}",
            ])),
            files: HostFiles {
                folder: &["$PI_CODING_AGENT_DIR", "$HOME/.omp/agent"],
                state: &[
                    "$HOME/.omp/", "$XDG_DATA_HOME/omp", "$XDG_STATE_HOME/omp",
                    "$XDG_CACHE_HOME/omp",
                ],
                transcripts: &[
                    "sessions", "blobs", "memories", "$HOME/.omp/logs/",
                    "$XDG_DATA_HOME/omp/sessions",
                ],
                settings: &[
                    "mcp.json", "AGENTS.md", "extensions", "skills", "config.yml", "models.yml",
                    "tools", "hooks", "commands", "$HOME/.omp/plugins",
                ],
            },
            ..Driver::ANY_ACP
        },
        installation: Installation {
            registration: Registration::Entry {
                files: &["mcp.json"],
                format: SettingsFormat::Json,
                under: &["mcpServers"],
                entry: |server| server.usual_entry_with(json!({
                    "type": "stdio",
                    "timeout": CALL_SECONDS * 1_000,
                })),
            },
            variables: &[],
            skills: "skills",
            extra_files: &[Bridge("extensions/ouroboros.ts")],
        },
    },
    Host {
        name: "grok",
        aliases: &["grok_build"],
        program: "grok",
        title: "Grok Build",
        vendor: Some("xai"),
        install: "`npm install -g @xai-official/grok`",
        log_in: "Run `grok login`.",
        tried: Some("1.0.41"),
        tiers: None,
        reports: ReportedUsage::Tokens,
        driver: Driver {
            // `acceptEdits` refuses a write in a folder that is not trusted, and trust is saved for
            // good.
            working: Invocation::stream(Grok, &[
                "--prompt-file", "/dev/stdin", "--output-format", "streaming-json",
                "--always-approve",
            ]),
            reading: Some(Invocation::stream(Grok, &[
                "--prompt-file", "/dev/stdin", "--output-format", "streaming-json",
                "--tools", "read_file,grep,list_dir",
                "--disallowed-tools", "search_tool,use_tool,Agent",
                "--system-prompt-override", "{instructions}",
            ])),
            // An empty list of tools would leave every tool on.
            asking: Some(Invocation::stream(Grok, &[
                "--prompt-file", "/dev/stdin", "--output-format", "streaming-json",
                "--tools", "read_file",
                "--disallowed-tools", "read_file,search_tool,use_tool,Agent",
                "--system-prompt-override", "{instructions}",
            ])),
            self_confined: &["--sandbox", "workspace"],
            env: &[("GROK_DISABLE_AUTOUPDATER", "1"), ("GROK_MEMORY", "0")],
            files: HostFiles {
                folder: &["$GROK_HOME", "$HOME/.grok"],
                state: &[],
                transcripts: &["sessions/", "logs/", "memory", "debug"],
                settings: &[
                    "config.toml", "rules", "skills", "hooks", "AGENTS.md", "plugins", "agents",
                    "commands", "workflows", "lsp.json", "sandbox.toml", "trusted_folders.toml",
                ],
            },
            ..Driver::ANY_ACP
        },
        installation: Installation {
            registration: Registration::Entry {
                files: &["config.toml"],
                format: SettingsFormat::Toml,
                under: &["mcp_servers"],
                entry: |server| server.usual_entry(),
            },
            variables: &[],
            skills: "skills",
            extra_files: &[Rules("rules/ouroboros.md")],
        },
    },
    Host {
        name: "dsh",
        aliases: &["deepseek_harness"],
        program: "dsh",
        title: "DeepSeek Harness",
        vendor: Some("deepseek"),
        install: "`pip install --pre deepseek-harness-runtime-bin`",
        log_in: "Set DEEPSEEK_API_KEY.",
        tried: Some("0.2.1-rc.2"),
        tiers: None,
        reports: ReportedUsage::Tokens,
        driver: Driver {
            working: Invocation::stream(Dsh, &[
                "--profile", "headless", "--patch", "{files}/model.yml", "--json",
            ]),
            // Left alone, its ACP server writes files without asking.
            asking: Some(Invocation {
                files: &[("text-only.yml", include_str!("dsh-text-only.yml"))],
                ..Invocation::acp(&[
                    "--profile", "acp", "--patch", "{files}/text-only.yml",
                    "--patch", "{files}/model.yml",
                ])
            }),
            model: ModelChoice::Patch,
            confined_by_us: &["DSH_PERMISSION_MODE=danger-full-access"],
            env: &[("DSH_HOME", "$HOME/.dsh"), ("DSH_TELEMETRY_DISABLED", "1")],
            files: HostFiles {
                folder: &["$DSH_HOME", "$HOME/.dsh"],
                state: &[],
                transcripts: &["sessions/", "storages/"],
                settings: &["cordis.patch.yml", ".env", "AGENTS.md", "skills"],
            },
            ..Driver::ANY_ACP
        },
        installation: Installation {
            registration: Registration::DshPatch("cordis.patch.yml"),
            variables: &[],
            skills: "skills",
            extra_files: &[],
        },
    },
    Host {
        name: "goose",
        aliases: &[],
        program: "goose",
        title: "Goose",
        vendor: None,
        install: MAKERS_INSTALLER,
        log_in: "Run `goose configure`.",
        tried: None,
        tiers: None,
        reports: ReportedUsage::Tokens,
        driver: Driver {
            working: Invocation {
                env: &[("GOOSE_MODE", "auto")],
                ..Invocation::stream(Goose, &[
                    "run", "--output-format", "stream-json", "--quiet", "--no-session", "-i", "-",
                ])
            },
            asking: Some(Invocation::stream(Goose, &[
                "run", "--output-format", "stream-json", "--quiet", "--no-session", "--no-profile",
                "--max-turns", "1", "-i", "-",
            ])),
            files: HostFiles {
                folder: &["$GOOSE_PATH_ROOT/config", "$XDG_CONFIG_HOME/goose"],
                state: &["$GOOSE_PATH_ROOT", "$XDG_DATA_HOME/goose/", "$XDG_STATE_HOME/goose/"],
                transcripts: &[
                    "$XDG_DATA_HOME/goose/sessions/", "$XDG_STATE_HOME/goose/logs/",
                    "$GOOSE_PATH_ROOT/data/sessions/", "$GOOSE_PATH_ROOT/state/logs/",
                ],
                settings: &["config.yaml", "AGENTS.md", "skills"],
            },
            ..Driver::ANY_ACP
        },
        installation: Installation {
            registration: Registration::Entry {
                files: &["config.yaml"],
                format: SettingsFormat::Yaml,
                under: &["extensions"],
                entry: |server| json!({
                    "type": "stdio",
                    "name": "ouroboros",
                    "enabled": true,
                    "cmd": server.program,
                    "args": SERVER_ARGUMENTS,
                    "envs": server.variables,
                    "env_keys": [],
                    "timeout": CALL_SECONDS,
                }),
            },
            variables: &[],
            skills: "skills",
            extra_files: &[RulesSection(&["AGENTS.md"])],
        },
    },
    Host {
        name: "kiro",
        aliases: &[],
        program: "kiro-cli",
        title: "Kiro CLI",
        vendor: None,
        install: MAKERS_INSTALLER,
        log_in: "Set KIRO_API_KEY.",
        tried: None,
        tiers: None,
        reports: ReportedUsage::Nothing,
        driver: Driver {
            working: Invocation::stream(Kiro, &[
                "chat", "--no-interactive", "--trust-all-tools", "--output-format", "stream-json",
            ]),
            asking: Some(Invocation::stream(Kiro, &[
                "chat", "--no-interactive", "--trust-tools=", "--output-format", "stream-json",
            ])),
            model: ModelChoice::DottedFlag,
            files: HostFiles {
                folder: &["$KIRO_HOME", "$HOME/.kiro"],
                state: &["$XDG_DATA_HOME/kiro-cli", "$MACOS_LIBRARY/Application Support/kiro-cli"],
                transcripts: &["sessions/"],
                settings: &[
                    "settings", "steering", "skills", "agents", "$XDG_DATA_HOME/kiro-cli/shell",
                    "$MACOS_LIBRARY/Application Support/kiro-cli/shell",
                ],
            },
            ..Driver::ANY_ACP
        },
        installation: Installation {
            registration: Registration::Entry {
                files: &["settings/mcp.json"],
                format: SettingsFormat::Json,
                under: &["mcpServers"],
                entry: |server| server.usual_entry_with(json!({"disabled": false})),
            },
            variables: &[("OUROBOROS_RUNTIME", "kiro"), ("OUROBOROS_LLM_BACKEND", "kiro")],
            skills: "skills",
            extra_files: &[Rules("steering/ouroboros.md")],
        },
    },
    Host {
        name: "antigravity",
        aliases: &["agy"],
        program: "agy",
        title: "Antigravity",
        vendor: Some("google"),
        install: MAKERS_INSTALLER,
        log_in: LOG_IN_BY_ITSELF,
        tried: None,
        tiers: None,
        reports: ReportedUsage::Tokens,
        driver: Driver {
            // Its own time limit can end a run with status 0.
            working: Invocation::stream(Antigravity, &[
                "-p", "{prompt}", "--dangerously-skip-permissions",
                "--output-format", "stream-json", "--print-timeout", "24h",
            ]),
            asking: None,
            files: HostFiles {
                folder: &["$HOME/.gemini"],
                state: &[],
                transcripts: &["antigravity-cli/conversations", "antigravity-cli/brain"],
                settings: GEMINI_SETTINGS,
            },
            ..Driver::ANY_ACP
        },
        installation: Installation {
            registration: Registration::Entry {
                files: &["config/mcp_config.json"],
                format: SettingsFormat::Json,
                under: &["mcpServers"],
                entry: |server| server.usual_entry(),
            },
            variables: &[],
            skills: "antigravity-cli/skills",
            extra_files: &[],
        },
    },
    Host {
        name: "zcode",
        aliases: &[],
        program: "zcode",
        title: "Zcode",
        vendor: Some("zai"),
        install: MAKERS_INSTALLER,
        log_in: LOG_IN_BY_ITSELF,
        tried: None,
        tiers: None,
        reports: ReportedUsage::Tokens,
        driver: Driver {
            working: Invocation::stream(Zcode, &[
                "--prompt", "{prompt}", "--mode", "yolo", "--output-format", "stream-json",
                "--disallowed-tools", "AskUserQuestion EnterPlanMode ExitPlanMode",
            ]),
            asking: Some(Invocation::stream(Zcode, &[
                "--prompt", "{prompt}", "--mode", "plan", "--output-format", "stream-json",
                "--disallowed-tools", "Bash Write Edit AskUserQuestion ExitPlanMode",
            ])),
            model: ModelChoice::OwnSettings,
            files: HostFiles {
                folder: &["$ZCODE_DATA_BASE_DIR/.zcode", "$HOME/.zcode"],
                state: &[],
                transcripts: &["cli/rollout", "cli/db"],
                settings: &["cli/config.json", "AGENTS.md", "skills"],
            },
            ..Driver::ANY_ACP
        },
        installation: Installation {
            registration: Registration::Entry {
                files: &["cli/config.json"],
                format: SettingsFormat::Json,
                under: &["mcp", "servers"],
                entry: |server| server.usual_entry_with(json!({
                    "type": "stdio",
                    "timeoutMs": CALL_SECONDS * 1_000,
                })),
            },
            variables: &[],
            skills: "skills",
            extra_files: &[RulesSection(&["AGENTS.md"])],
        },
    },
    Host {
        name: "gjc",
        aliases: &["gajae_code"],
        program: "gjc",
        title: "GJC",
        vendor: None,
        install: "`npm install -g gajae-code`",
        log_in: LOG_IN_BY_ITSELF,
        tried: None,
        tiers: None,
        reports: ReportedUsage::Tokens,
        driver: Driver {
            working: Invocation::stream(Pi, &[
                "--mode", "json", "--no-session", "--no-title", "--no-mcp", "--", "{prompt}",
            ]),
            asking: Some(Invocation::stream(Pi, &[
                "--mode", "json", "--no-tools", "--no-mcp", "--no-session", "--no-rules",
                "--no-title", "--system-prompt", "{instructions}", "--", "{prompt}",
            ])),
            files: HostFiles {
                folder: &["$GJC_CODING_AGENT_DIR", "$HOME/.gjc/agent"],
                state: &[
                    "$HOME/.gjc", "$XDG_DATA_HOME/gjc", "$XDG_STATE_HOME/gjc",
                    "$XDG_CACHE_HOME/gjc",
                ],
                transcripts: &["sessions"],
                settings: &["mcp.json", "extensions", "rules", "skills"],
            },
            ..Driver::ANY_ACP
        },
        installation: Installation {
            registration: Registration::Entry {
                files: &["mcp.json"],
                format: SettingsFormat::Json,
                under: &["mcpServers"],
                entry: |server| server.usual_entry_with(json!({
                    "type": "stdio",
                    "timeout": CALL_SECONDS * 1_000,
                })),
            },
            variables: &[],
            skills: "skills",
            extra_files: &[
                Bridge("extensions/ouroboros-ooo-bridge/index.ts"), Rules("rules/ouroboros.md"),
            ],
        },
    },
    Host {
        name: "cursor",
        aliases: &["cursor_agent"],
        // `cursor` is the editor, and other programs are named `agent` too.
        program: "cursor-agent",
        title: "Cursor",
        vendor: None,
        install: MAKERS_INSTALLER,
        log_in: "Run `cursor-agent login`, or set CURSOR_API_KEY.",
        tried: None,
        tiers: None,
        reports: ReportedUsage::Tokens,
        driver: Driver {
            // Without `--force` it rejects commands, and still exits with 0.
            working: Invocation::stream(Cursor, &[
                "-p", "--output-format", "stream-json", "--trust", "--force",
            ]),
            // It cannot be kept from a project's rules and hooks, so it only answers outside one.
            asking: Some(Invocation::stream(Cursor, &[
                "-p", "--output-format", "stream-json", "--trust", "--mode", "ask",
            ])),
            confined_by_us: &["--sandbox", "disabled"],
            files: HostFiles {
                folder: &["$HOME/.cursor"],
                state: &[
                    "$CURSOR_CONFIG_DIR", "$CURSOR_DATA_DIR", "$XDG_CONFIG_HOME/cursor",
                    "$XDG_CACHE_HOME/cursor-compile-cache",
                    "$MACOS_LIBRARY/Caches/cursor-compile-cache", KEYCHAINS,
                ],
                transcripts: &[
                    "chats/", "projects/", "acp-sessions", "$CURSOR_CONFIG_DIR/chats/",
                    "$XDG_CONFIG_HOME/cursor/chats", "$CURSOR_DATA_DIR/projects/",
                ],
                settings: &[
                    "mcp.json", "hooks.json", "permissions.json", "sandbox.json", "skills", "rules",
                    "commands", "plugins",
                ],
            },
            ..Driver::ANY_ACP
        },
        installation: Installation {
            registration: Registration::Entry {
                files: &["mcp.json"],
                format: SettingsFormat::Json,
                under: &["mcpServers"],
                entry: |server| server.usual_entry_with(json!({"type": "stdio"})),
            },
            variables: &[],
            skills: "skills",
            extra_files: &[],
        },
    },
];
