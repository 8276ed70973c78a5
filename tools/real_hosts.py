#!/usr/bin/env python3
"""Take the demo's request from interview to applied work through real Claude Code and real Codex.

    npm install --prefix target/hosts @anthropic-ai/claude-code @openai/codex
    tools/real_hosts.py target/release/ouroboros target/hosts

The hosts are real and edit with their own tools. The model behind them is mock_model.py.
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


def main(program: Path, hosts: Path) -> None:
    for host in ("claude", "codex"):
        with scratch(program) as box:
            shutil.copytree(DEMO / "project", box.project, dirs_exist_ok=True)
            box.sh(f"mkdir .ouroboros; mv mechanical.toml .ouroboros; {COMMIT}")
            (box.root / "bin" / host).symlink_to(hosts.resolve() / "node_modules/.bin" / host)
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
                    journey(box, host)
                finally:
                    model.terminate()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    only_loopback()
    main(Path(sys.argv[1]), Path(sys.argv[2]))
