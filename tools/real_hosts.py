#!/usr/bin/env python3
"""Take the demo's request from interview to applied work through real Claude Code and real Codex.

    npm install --prefix target/hosts @anthropic-ai/claude-code @openai/codex \\
        @modelcontextprotocol/server-filesystem
    tools/real_hosts.py target/release/ouroboros target/hosts

The hosts are real and edit with their own tools. The model behind them is mock_model.py.
Then each host, and the built-in worker, does a task with the tool of a real MCP server alone.
Linux only: everything runs in a scratch home and a network namespace.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from scratch import COMMIT, REPOSITORY, Scratch, only_loopback, scratch

DEMO = REPOSITORY / "crates/cli/demo"
CODEX_CONFIG = """
model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"
request_max_retries = 0
stream_max_retries = 0
"""


def script(host: str, project: Path) -> dict[str, list[dict[str, Any]]]:
    solution = (DEMO / "work/2.sh").read_text()
    added = "".join(f"+{line}\n" for line in solution.splitlines())
    patch = (
        f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: todo.sh\n{added}*** End Patch\nEND"
    )
    steps: dict[str, list[dict[str, Any]]] = {
        "claude": [
            {"tool": "Bash", "args": {"command": "rm todo.sh"}},
            {"tool": "Write", "args": {"file_path": str(project / "todo.sh"), "content": solution}},
        ],
        "codex": [
            {"tool": "exec_command", "args": {"cmd": "unlink todo.sh"}},
            {"tool": "exec_command", "args": {"cmd": patch}},
        ],
    }
    replies = {
        "Interviewer": "interviewer-2",
        "Seed writer": "seed-writer",
        "Check author": "check-author",
        "Planner": "planner",
        "Judge": "judge",
        "Voter": "voter",
    }
    roles = {
        f"# {role}": [{"text": (DEMO / f"replies/{name}.json").read_text()}]
        for role, name in replies.items()
    }
    return roles | {"# Worker": [*steps[host], {"text": "Done."}]}


def journey(box: Scratch, host: str) -> None:
    roles = script(host, box.project)
    box.write(box.root / "script.json", roles | {"# Interviewer": [{"status": 401}]})
    status, refused = box.run("interview", "a to-do app")
    assert status == 4 and "401" in refused["error"], refused

    box.write(box.root / "script.json", roles)
    status, seed = box.run("interview", "--resume", refused["interview_id"], typed="Bash only.\n")
    assert status == 0, seed
    status, run = box.run("run", seed["seed_id"])
    assert (status, run["verdict"]) == (0, "approved"), run
    status, again = box.run("evaluate", run["session_id"], "--consensus")
    assert (status, again["consensus"]["independence"]) == (0, "same_vendor"), again
    assert box.run("apply", run["session_id"]) == (0, {"files": ["todo.sh"]})
    assert box.sh("bash todo.sh add Tea; bash todo.sh list") == "1. [ ] Tea\n"
    # A later worker could read whatever the host kept of the check author's reply.
    assert not box.sh("grep -rlF 'add Milk' ~ --exclude-dir=.ouroboros || true")
    print(f"{box.sh(f'{host} --version').strip()}: approved and applied, {run['usage']}")


def through_mcp(box: Scratch, runtime: str, server: Path) -> None:
    arguments = {"path": str(box.project / "made"), "content": "by MCP"}
    calls = {
        "claude": {"tool": "mcp__files__write_file"},
        "codex": {"tool": "write_file", "namespace": "mcp__files"},
        "builtin": {"tool": "files__write_file"},
    }
    steps = [calls[runtime] | {"args": arguments}, {"text": "Done."}]
    box.write(box.root / "script.json", {"# Worker": steps})
    files = {"name": "files", "command": str(server), "args": [str(box.project)]}
    box.write(box.root / "servers.yaml", {"mcp_servers": [files]})
    criterion = {"description": "It is made", "verify_command": "grep 'by MCP' made"}
    box.write(box.project / "seed.yaml", {"goal": "Make it", "acceptance_criteria": [criterion]})
    flags = ["--checks-only", "--runtime", runtime, "--mcp-config", "../servers.yaml"]
    status, run = box.run("run", "seed.yaml", *flags)
    assert status == 0, run
    print(f"{runtime}: approved through MCP")


def main(program: Path, hosts: Path) -> None:
    programs = hosts.resolve() / "node_modules/.bin"
    for host in ("claude", "codex", "builtin"):
        with scratch(program) as box:
            shutil.copytree(DEMO / "project", box.project, dirs_exist_ok=True)
            box.sh(f"mkdir .ouroboros; mv mechanical.toml .ouroboros; {COMMIT}")
            (box.root / "bin" / host).symlink_to(programs / host)
            command = [
                sys.executable,
                str(REPOSITORY / "tools/mock_model.py"),
                str(box.root / "script.json"),
            ]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as model:
                assert model.stdout
                url = model.stdout.readline().strip()
                box.write(box.home / ".codex/config.toml", CODEX_CONFIG.format(url=url))
                box.env |= {
                    "ANTHROPIC_BASE_URL": url,
                    "ANTHROPIC_API_KEY": "dummy",
                    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
                    "MOCK_KEY": "dummy",
                }
                try:
                    if host == "builtin":
                        model_settings = {"backend": "anthropic", "base_url": f"{url}/v1"}
                        box.configure({"llm": model_settings, "models": {"default": "mock"}})
                    else:
                        journey(box, host)
                    through_mcp(box, host, programs / "mcp-server-filesystem")
                finally:
                    model.terminate()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    only_loopback()
    main(Path(sys.argv[1]), Path(sys.argv[2]))
