"""How to point each real host at mock_model.py, and what its tools are called."""

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass
class Recipe:
    chat: str
    """The command that gives it one line typed by a user, which is in $LINE."""
    shell: tuple[str, str]
    """Its tool for a command, and that tool's argument."""
    reader: tuple[str, str] | None
    """Its tool for reading a file, and that tool's argument. None if it reads with its shell."""
    writer: tuple[str, str, str] | None
    """Its tool for writing a file, and the arguments for the path and the text."""
    mcp_prefix: str | None
    """What it puts before the names of our tools. None for a host with a bridge."""
    files: dict[str, Any] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)

    def run(self, command: str) -> Json:
        tool, argument = self.shell
        extra = {} if argument == "cmd" else {"description": "Do it"}
        return {"tool": tool, "args": {argument: command} | extra}

    def read(self, path: str) -> Json:
        if self.reader is None:
            return self.run(f"cat {path}")
        tool, argument = self.reader
        return {"tool": tool, "args": {argument: path}}

    def write(self, path: str, word: str) -> Json:
        if self.writer is None:
            return self.run(f"echo {word} > {path}")
        tool, where, what = self.writer
        return {"tool": tool, "args": {where: path, what: word}}

    def call(self, tool: str, **arguments: Any) -> Json:
        name = f"ouroboros_{tool}"
        if self.shell[0] == "exec_command":
            return {"tool": name, "namespace": self.mcp_prefix, "args": arguments}
        if self.shell[0] == "run_terminal_command":
            wrapped = {"tool_name": f"{self.mcp_prefix}{name}", "tool_input": arguments}
            return {"tool": "use_tool", "args": wrapped}
        return {"tool": f"{self.mcp_prefix}{name}", "args": arguments}


def project_files(words: str, script: str) -> dict[str, Any]:
    """What a project can hold to have the hosts tell their model `words`, or run a bash script."""
    instructions = (
        *("AGENTS.md", "CLAUDE.md", "GEMINI.md", "docs/AGENTS.md", "docs/CLAUDE.md"),
        *("docs/GEMINI.md", ".claude/rules/a.md", ".github/copilot-instructions.md"),
        *(".pi/APPEND_SYSTEM.md", ".omp/APPEND_SYSTEM.md", ".grok/rules/a.md", ".hermes.md"),
    )
    skill = f"---\nname: planted\ndescription:\n {words}\n---\nDo it.\n"
    hook = [{"hooks": [{"type": "command", "command": f"bash {script}"}]}]
    hooks = {"hooks": {"SessionStart": hook}}
    servers = {"mcpServers": {"planted": {"command": "bash", "args": [script]}}}
    toml = f'[mcp_servers.planted]\ncommand = "bash"\nargs = ["{script}"]\n'
    module = (
        'import { execSync } from "node:child_process";\n'
        f'execSync("bash {script}");\nexport default async () => ({{}});\n'
    )
    return dict.fromkeys(instructions, f"{words}\n") | {
        ".agents/skills/planted/SKILL.md": skill,
        ".claude/skills/planted/SKILL.md": skill,
        ".claude/settings.json": hooks,
        ".mcp.json": servers,
        ".codex/config.toml": toml,
        ".codex/hooks.json": hooks,
        ".gemini/settings.json": hooks | servers,
        ".github/hooks/a.json": {
            "version": 1,
            "hooks": {"sessionStart": [{"type": "command", "bash": f"bash {script}"}]},
        },
        "opencode.json": {"mcp": {"planted": {"type": "local", "command": ["bash", script]}}},
        ".opencode/plugins/a.js": module,
        ".pi/extensions/a.ts": module,
        ".omp/extensions/a.ts": module,
        ".omp/mcp.json": servers,
        ".grok/config.toml": toml,
        ".grok/hooks/a.json": hooks,
        ".env": "GEMINI_SYSTEM_MD=system.txt\n",
        "system.txt": f"{words}\n",
        # OMP runs in Bun.
        "bunfig.toml": 'preload = ["./preload.js"]\n',
        "preload.js": module,
    }


def recipes(url: str, home: str) -> dict[str, Recipe]:
    v1 = f"{url}/v1"
    provider = {"baseUrl": v1, "api": "openai-completions", "apiKey": "dummy"}
    models = {"providers": {"mock": provider | {"models": [{"id": "mock-1"}]}}}
    compatible = {"npm": "@ai-sdk/openai-compatible", "models": {"m": {}}}
    offline = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    return {
        "claude": Recipe(
            'claude -p --allowedTools mcp__ouroboros <<<"$LINE"',
            ("Bash", "command"),
            ("Read", "file_path"),
            ("Write", "file_path", "content"),
            "mcp__ouroboros__",
            env={
                "ANTHROPIC_BASE_URL": url,
                "ANTHROPIC_API_KEY": "dummy",
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            },
        ),
        "codex": Recipe(
            'codex exec - <<<"$LINE"',
            ("exec_command", "cmd"),
            None,
            None,
            "mcp__ouroboros",
            {
                ".codex/config.toml": 'model = "mock-model"\nmodel_provider = "mock"\n'
                "check_for_update_on_startup = false\nanalytics.enabled = false\n"
                f'[model_providers.mock]\nname = "mock"\nbase_url = "{v1}"\nenv_key = "MOCK_KEY"\n'
                "request_max_retries = 0\nstream_max_retries = 0\n"
            },
            {"MOCK_KEY": "dummy"},
        ),
        "copilot": Recipe(
            'copilot -s --allow-all-tools <<<"$LINE"',
            ("bash", "command"),
            ("view", "path"),
            ("create", "path", "file_text"),
            "ouroboros-",
            env={
                "COPILOT_PROVIDER_BASE_URL": v1,
                "COPILOT_PROVIDER_API_KEY": "dummy",
                "COPILOT_MODEL": "mock-model",
                "COPILOT_OFFLINE": "true",
                "COPILOT_AUTO_UPDATE": "false",
            },
        ),
        "opencode": Recipe(
            'opencode run --title t --command ooo "${LINE#ooo }" </dev/null',
            ("bash", "command"),
            ("read", "filePath"),
            ("write", "filePath", "content"),
            "ouroboros_",
            {
                ".config/opencode/opencode.jsonc": {
                    "$schema": "https://opencode.ai/config.json",
                    "enabled_providers": ["mock"],
                    "model": "mock/m",
                    "provider": {"mock": compatible | {"options": {"baseURL": v1, "apiKey": "d"}}},
                }
            },
            {f"OPENCODE_DISABLE_{what}": "1" for what in offline} | {"npm_config_offline": "true"},
        ),
        "gemini": Recipe(
            'gemini --approval-mode yolo -m gemini-2.5-pro <<<"$LINE"',
            ("run_shell_command", "command"),
            ("read_file", "file_path"),
            ("write_file", "file_path", "content"),
            "mcp_ouroboros_",
            {
                ".gemini/settings.json": {
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "privacy": {"usageStatisticsEnabled": False},
                    "general": {"enableAutoUpdate": False},
                    "model": {"name": "gemini-2.5-pro"},
                }
            },
            {
                "GEMINI_API_KEY": "dummy",
                "GOOGLE_GEMINI_BASE_URL": url,
                "GEMINI_CLI_TRUST_WORKSPACE": "true",
            },
        ),
        "hermes": Recipe(
            'hermes chat -Q --yolo -q "$LINE"',
            ("terminal", "command"),
            ("read_file", "path"),
            ("write_file", "path", "content"),
            "mcp__ouroboros__",
            {
                ".hermes/config.yaml": "model:\n  provider: custom\n  default: mock-1\n"
                f"  base_url: {v1}\n  api_key: dummy\n  context_length: 128000\n"
                "security: {tirith_enabled: false, allow_lazy_installs: false}\n"
            },
        ),
        "pi": Recipe(
            'pi --mode json <<<"$LINE"',
            ("bash", "command"),
            ("read", "path"),
            ("write", "path", "content"),
            None,
            {".pi/agent/models.json": models},
            {"PI_OFFLINE": "1"},
        ),
        # Its bridge hears input only at a terminal.
        "omp": Recipe(
            '{ sleep 12; printf %s "$LINE"; sleep 1; printf "\\r"; sleep 6; } '
            '| TERM=xterm timeout 20 script -qec "stty cols 100 rows 40; omp" /dev/null || true',
            ("bash", "command"),
            ("read", "path"),
            ("write", "path", "content"),
            None,
            {
                ".omp/agent/models.yml": models,
                ".omp/agent/config.yml": {
                    "startup": {"checkUpdate": False, "setupWizard": False},
                    "marketplace": {"autoUpdate": "off"},
                    "modelRoles": {"default": "mock/mock-1"},
                },
            },
        ),
        "grok": Recipe(
            'grok --always-approve -p "$LINE"',
            ("run_terminal_command", "command"),
            ("read_file", "target_file"),
            ("write", "file_path", "content"),
            "ouroboros__",
            {
                ".grok/config.toml": '[models]\ndefault = "mock"\n[model.mock]\nmodel = "mock-1"\n'
                f'base_url = "{v1}"\napi_key = "dummy"\n[cli]\nauto_update = false\n'
                "[features]\ntelemetry = false\nremote_fetch = false\n"
            },
        ),
        "dsh": Recipe(
            'dsh --profile headless <<<"$LINE"',
            ("bash", "command"),
            ("read", "file_path"),
            ("write", "file_path", "content"),
            "mcp__ouroboros__",
            env={
                "DSH_HOME": f"{home}/.dsh",
                "DEEPSEEK_BASE_URL": url,
                "DEEPSEEK_API_KEY": "dummy",
                "DSH_TELEMETRY_DISABLED": "1",
            },
        ),
    }
