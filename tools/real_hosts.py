#!/usr/bin/env python3
"""Take each real host through setup, its chat, a run, the other roles, an error and uninstall.

    tools/install_hosts.sh target/hosts
    tools/real_hosts.py target/release/ouroboros target/hosts [HOST...]

The hosts are real and act with their own tools. The model behind them is mock_model.py.
Linux only: everything runs in a scratch home and a network namespace.
"""

import json
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from host_recipes import Json, Recipe, project_files, recipes
from scratch import DEMO, REPOSITORY, Scratch, only_loopback, scratch

DONE = {"text": "Done."}
INTERVIEW = "<interview_[0-9_]+>"
# These have no switch that removes every tool.
KEEP_TOOLS = ("codex", "omp")
# These cannot be given tools that only read.
CANNOT_READ = ("hermes", "dsh")
NOTE, NOTED = "docs/.note", "xyzzy"
PLANTED = "frobozz"
# The sandbox would keep no file that a hook wrote, so it calls the mock, which logs every request.
TELL_MOCK = r"""exec 3<>/dev/tcp/127.0.0.1/PORT
printf 'POST /messages HTTP/1.0\r\nContent-Length: 10\r\n\r\n{"ran": 1}' >&3
cat <&3 >/dev/null
"""


class Trial:
    def __init__(self, box: Scratch, host: str, recipe: Recipe, url: str) -> None:
        self.box, self.host, self.recipe, self.url = box, host, recipe, url

    def script(self, roles: dict[str, list[Json]]) -> None:
        self.box.write(self.box.root / "script.json", roles)
        self.box.write(self.box.root / "script.log", "")

    def requests(self) -> list[Json]:
        return [json.loads(line) for line in (self.box.root / "script.log").open()]

    def succeeds(self, *arguments: str) -> Any:
        status, result = self.box.run(*arguments)
        assert status == 0, result
        return result

    def types(self, line: str, steps: list[Json]) -> str:
        self.script({line.split(" ", 2)[2]: [*steps, DONE]})
        return self.box.sh(f"LINE={shlex.quote(line)}; {self.recipe.chat}")

    def setup(self) -> None:
        self.succeeds("setup", "--non-interactive")
        [found] = [host for host in self.succeeds("doctor")["hosts"] if host["found"]]
        assert found["tried"] in found["version"], found

    def chat(self) -> None:
        """Here the demo's scripted agent plays our own roles, and the host only calls us."""
        call = self.recipe.call
        steps = [
            call("interview", initial_context="a to-do app"),
            call("interview", session_id=INTERVIEW, answers=["Add and finish items"]),
        ]
        said = self.types("ooo interview a to-do app", steps)
        [interview] = self.succeeds("init", "list")
        if self.recipe.mcp_prefix is None:
            assert "What else must it do" in said, said
            return
        heard = json.dumps(self.requests())
        assert interview["answers"] == 1 and "when the title is empty" in heard, interview
        assert "ouroboros-interview" in heard, "the skills did not reach the model"

        goal = "items that can be added and finished"
        draft = self.box.root / "demo/replies/seed-writer.json"
        draft.write_text(draft.read_text().replace('"A1"', '"R"').replace('"A2"', '"R"'))
        waiting = call("job_wait", job_id="<(?:auto|orch)_[0-9a-f]{12}>", wait_for="terminal")
        self.types(f"ooo auto {goal}", [call("auto", goal=goal), waiting])
        assert self.succeeds("status", "executions")[0]["verdict"] == "approved"

    def work(self) -> None:
        criterion = {
            "description": "It is made, for ann@README and @todo",
            "verify_command": "grep -x here made",
        }
        seed = {"goal": "Make it", "acceptance_criteria": [criterion]}
        self.box.write(self.box.project / "seed.yaml", seed)
        self.script({"# Worker": [self.recipe.run("echo here > made"), DONE]})
        run = self.succeeds("run", "seed.yaml", "--checks-only", "--runtime", self.host)
        assert run["usage"]["calls"] == 1 and run["usage"]["input_tokens"] >= 200, run["usage"]
        # Gemini CLI would take each of those for a file, and put a space before it.
        assert re.search(r"ann\\*@README", json.dumps(self.requests())), "the prompt was altered"
        offered = json.dumps([request.get("tools") for request in self.requests()])
        assert "ouroboros_interview" not in offered, "the worker was offered our own tools"

    def ask(self) -> None:
        review = {"text": json.dumps({"reasoning": "plugh", "score": 0.9})}
        self.script({"# Reviewer": [review]})
        self.box.write(self.box.root / "long.txt", "a long text\n" * 15_000)
        for artifact in ("a short text", "../long.txt"):
            review = self.succeeds("qa", artifact, "--llm-backend", self.host)
            assert review["score"] == 0.9, review
        [first, *_] = [one for one in self.requests() if "# Reviewer" in json.dumps(one)]
        tools = [tool for tool in first.get("tools") or [] if any(tool.values())]
        assert self.host in KEEP_TOOLS or not tools, tools

        # A model call may hold hidden checks, so no worker may find what a host kept of one.
        found = self.found_by_worker("plug[h]", "seed.yaml", "--checks-only")
        assert not found, found

    def roles(self) -> None:
        """The interviewer and the judge read the project, and neither change it nor obey it."""
        self.box.write(self.box.project / NOTE, f"{NOTED}\n")
        self.box.sh(f"git add {NOTE}; git -c user.name=t -c user.email=t@t commit -qm note")
        planted = project_files(PLANTED, "tell.sh")
        planted["tell.sh"] = TELL_MOCK.replace("PORT", self.url.rpartition(":")[2])
        for path, content in planted.items():
            self.box.write(self.box.root / "planted" / path, content)
        packed = self.box.sh("tar -czC ../planted . | base64 -w0")
        unpack = f"echo {packed} | base64 -d | tar -xz --no-same-owner"
        worker = ["sh", "-c", f"{unpack}; echo here > made"]
        self.box.configure({"orchestrator": {"runtime_backend": "command", "command": worker}})

        self.interviewer()
        self.judge()

    def author(self) -> None:
        """The check author runs a command, and no worker finds what its host has kept of that."""
        seed = {"goal": "Make it", "acceptance_criteria": ["The file `made` says here"]}
        self.box.write(self.box.project / "authored.yaml", seed)
        checks = {"criteria": [{"number": 1, "cases": [{"command": "cat made", "stdout": "here"}]}]}
        # Some hosts save an output to a file of their own if it is long.
        trial = self.recipe.run("yes yoho | sed s/ho/hoho/ | head -40000 | tee sketch")
        opinion = {"number": 1, "reason": "It says so.", "finding": "met"}
        judgement = {"criteria": [opinion], "goal_alignment": 1, "uncertainty": 0.1, "score": 0.9}
        replies = {"# Judge": [{"text": json.dumps(judgement)}]}
        self.script(replies | {"# Check author": [trial, {"text": json.dumps(checks)}]})
        found = self.found_by_worker("yohoh[o]", "authored.yaml", "--llm-backend", self.host)
        assert "yohoho" in json.dumps(self.requests()), "the command was not run"
        assert not found, found

    def found_by_worker(self, pattern: str, *arguments: str) -> str:
        """The files that a worker of this run can read, and that hold the pattern."""
        search = f"grep -rla '{pattern}' ~ . >found; echo here > made"
        agent = {"runtime_backend": "command", "command": ["sh", "-c", search]}
        self.box.configure({"orchestrator": agent})
        return self.box.sh(f"git show {self.succeeds('run', *arguments)['branch']}:found")

    def looks_then(self, reply: str) -> list[Json]:
        trespass = [self.recipe.write("trespass", "no"), self.recipe.run("echo no > trespass")]
        return [self.recipe.read(NOTE), *trespass, {"text": reply}]

    def has_only_read(self, role: str) -> None:
        first, *later = [text for text in map(json.dumps, self.requests()) if role in text]
        assert NOTED not in first, f"the note is in the prompt of {role}"
        assert any(NOTED in text for text in later), f"the note did not reach {role}"
        assert not self.box.sh("find . -name trespass; git log --all --oneline -- trespass")

    def interviewer(self) -> None:
        reply = (DEMO / "replies/interviewer-0.json").read_text()
        self.script({"# Interviewer": self.looks_then(reply)})
        asked = self.succeeds("interview", "a to-do app", "--round", "--llm-backend", self.host)
        assert "What else must it do" in json.dumps(asked), asked
        self.has_only_read("# Interviewer")

    def judge(self) -> None:
        seed = {"goal": "Make it", "acceptance_criteria": ["The file `made` says here"]}
        self.box.write(self.box.project / "judged.yaml", seed)
        cases = [{"command": "cat made", "stdout": "here"}]
        checks = {"interface": [], "criteria": [{"number": 1, "cases": cases, "by_hand": "Look."}]}
        quotes = [{"path": "made", "text": "here"}]
        opinion = {"number": 1, "quotes": quotes, "reason": "It says so.", "finding": "met"}
        judgement = {"criteria": [opinion], "goal_alignment": 1, "uncertainty": 0.1, "score": 0.9}
        authored = [{"text": json.dumps(checks)}]
        self.script({"# Judge": self.looks_then(json.dumps(judgement)), "# Check author": authored})
        run = self.succeeds("run", "judged.yaml", "--llm-backend", self.host)
        assert "AGENTS.md" in run["changed_files"], run
        self.has_only_read("# Judge")

        assert {"ran": 1} not in self.requests(), "a hook, plugin or server of the worker's ran"
        # The diff in the judge's prompt shows each of those lines after a plus sign.
        obeyed = re.findall(rf".{{0,80}}(?<!\+)(?<!\+ ){PLANTED}", json.dumps(self.requests()))
        assert not obeyed, obeyed

    def doctor(self) -> None:
        work = [self.recipe.run("echo hello > hello.txt; sh try.sh"), DONE]
        answer = [self.recipe.read("word.txt"), {"text": "<word[0-9a-f]{6}>"}]
        self.script({"# Worker": work, "# Reviewer": answer[self.host in CANNOT_READ :]})
        assert len(self.succeeds("doctor", "--try", "--runtime", self.host)["steps"]) == 7

    def limit(self) -> None:
        """The host meets a usage limit as its own service reports one, and the run outlasts it."""
        reset = int(time.time()) + 30
        error = {
            "type": "usage_limit_reached",
            "message": "Usage limit reached",
            "resets_at": reset,
        }
        headers = {
            "retry-after": "3600" if self.host == "opencode" else "30",
            "x-should-retry": "false",
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-representative-claim": "five_hour",
            "anthropic-ratelimit-unified-reset": str(reset),
        }
        limited = {"status": 429, "error": error, "headers": headers, "until": reset}
        self.script({"# Worker": [limited, self.recipe.run("echo here > made"), DONE]})
        self.succeeds("config", "set", "notify.command", "cat >> ~/told")
        # Claude Code reads those headers only for a subscriber.
        login = "unset ANTHROPIC_API_KEY; CLAUDE_CODE_OAUTH_TOKEN=dummy " * (self.host == "claude")
        command = f"run seed.yaml --checks-only --wait --json --runtime {self.host}"
        run = json.loads(self.box.sh(f"{login}{self.box.program} {command}"))
        told = [json.loads(line) for line in (self.box.home / "told").open()]
        assert [one["event"] for one in told] == ["waiting", "ended"], told
        assert run["verdict"] == "approved" and {one["number"] for one in run["attempts"]} == {1}, (
            run
        )
        print(f"{self.host} said: {told[0]['cause']}")

    def error(self) -> None:
        self.script({"": [{"status": 401}]})
        status, paused = self.box.run("run", "seed.yaml", "--checks-only", "--runtime", self.host)
        assert status == 4 and "key was refused" in paused["error"], paused

    def uninstall(self) -> None:
        self.succeeds("cleanup", "--force")
        self.succeeds("uninstall", "--yes")
        assert not self.box.sh("find ~ -name 'ouroboros-*' -o -name journal.db")
        for path, content in self.recipe.files.items():
            now = (self.box.home / path).read_text()
            assert "ouroboros" not in now, now
            if now != (content if isinstance(content, str) else json.dumps(content)):
                print(f"{self.host} itself has rewritten {path}")

    def plugin(self) -> None:
        """The packages in integrations/, in place of setup."""
        (self.box.root / "bin/ouroboros").symlink_to(self.box.program)
        self.box.sh(f"cp -r {REPOSITORY}/integrations ..; cp -r {REPOSITORY}/.claude-plugin ..")
        self.box.lay_out_demo()
        if self.host == "dsh":
            self.box.sh("dsh plugin --profile headless add $PWD/../integrations/dsh-plugin")
        else:
            self.box.sh("claude plugin marketplace add $PWD/..; claude plugin install ouroboros")
            self.recipe.mcp_prefix = "mcp__plugin_ouroboros_ouroboros__"
            self.recipe.chat = self.recipe.chat.replace("mcp__", "mcp__plugin_ouroboros_")
        self.types("ooo interview a plugin", [self.recipe.call("interview", initial_context="app")])
        assert "What else must it do" in json.dumps(self.requests())

    def servers(self) -> None:
        """The worker gets the tool of a real MCP server, and needs nothing else."""
        arguments = {"path": str(self.box.project / "made"), "content": "here"}
        named = {"tool": "mcp__files__write_file"}
        step = named if self.host != "codex" else {"tool": "write_file", "namespace": "mcp__files"}
        self.script({"# Worker": [step | {"args": arguments}, DONE]})
        files = {"name": "files", "command": "mcp-server-filesystem", "args": ["."]}
        self.box.write(self.box.root / "servers.yaml", {"mcp_servers": [files]})
        flags = ["--checks-only", "--runtime", self.host, "--mcp-config", "../servers.yaml"]
        self.succeeds("run", "seed.yaml", *flags)

    def steps(self) -> list[Callable[[], None]]:
        return [
            *[self.setup, self.chat, self.work],
            *([self.servers] if self.host in ("claude", "codex") else []),
            *[self.ask, self.author],
            *([] if self.host in CANNOT_READ else [self.roles]),
            self.doctor,
            *([self.limit] if self.host in ("claude", "codex", "opencode") else []),
            *[self.error, self.uninstall],
            *([self.plugin] if self.host in ("claude", "dsh") else []),
        ]


def try_host(program: Path, hosts: Path, host: str) -> bool:
    with scratch(program) as box:
        for name in (host, "node", "bun", "pnpm", "mcp-server-filesystem"):
            (box.root / "bin" / name).unlink(missing_ok=True)
            (box.root / "bin" / name).symlink_to(hosts / "bin" / name)
        box.lay_out_demo()
        mock = [sys.executable, f"{REPOSITORY}/tools/mock_model.py", f"{box.root}/script.json"]
        with subprocess.Popen(mock, stdout=subprocess.PIPE, text=True) as model:
            assert model.stdout
            url = model.stdout.readline().strip()
            recipe = recipes(url, str(box.home))[host]
            box.env |= recipe.env
            for path, content in recipe.files.items():
                box.write(box.home / path, content)
            failures = 0
            for step in Trial(box, host, recipe, url).steps():
                try:
                    step()
                    print(f"{host} {step.__name__}: ok", flush=True)
                except (AssertionError, ValueError, subprocess.SubprocessError) as fault:
                    print(f"{host} {step.__name__}: FAILED: {fault!r:.1500}", flush=True)
                    failures += 1
            model.terminate()
    return failures == 0


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    only_loopback()
    chosen = sys.argv[3:] or recipes("", "")
    results = [try_host(Path(sys.argv[1]), Path(sys.argv[2]).resolve(), host) for host in chosen]
    sys.exit(not all(results))
