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
    mcp_prefix: str | None
    """What it puts before the names of our tools. None for a host with a bridge."""
    files: dict[str, Any] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)

    def run(self, command: str) -> Json:
        tool, argument = self.shell
        extra = {} if argument == "cmd" else {"description": "Do it"}
        return {"tool": tool, "args": {argument: command} | extra}

    def call(self, tool: str, **arguments: Any) -> Json:
        name = f"ouroboros_{tool}"
        if self.shell[0] == "exec_command":
            return {"tool": name, "namespace": self.mcp_prefix, "args": arguments}
        if self.shell[0] == "run_terminal_command":
            wrapped = {"tool_name": f"{self.mcp_prefix}{name}", "tool_input": arguments}
            return {"tool": "use_tool", "args": wrapped}
        return {"tool": f"{self.mcp_prefix}{name}", "args": arguments}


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
            None,
            {".pi/agent/models.json": models},
            {"PI_OFFLINE": "1"},
        ),
        # Its bridge hears input only at a terminal.
        "omp": Recipe(
            '{ sleep 12; printf %s "$LINE"; sleep 1; printf "\\r"; sleep 6; } '
            '| TERM=xterm timeout 20 script -qec "stty cols 100 rows 40; omp" /dev/null || true',
            ("bash", "command"),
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
            "mcp__ouroboros__",
            env={
                "DSH_HOME": f"{home}/.dsh",
                "DEEPSEEK_BASE_URL": url,
                "DEEPSEEK_API_KEY": "dummy",
                "DSH_TELEMETRY_DISABLED": "1",
            },
        ),
    }
