#!/usr/bin/env python3
"""Try the worker pool on a real Temporal server, with workers that share only a git remote.

    cargo build --features temporal
    tools/pool.py target/debug/ouroboros [faults] [chaos] [gauntlet] [speed] [scale]

It needs `temporal` on PATH: temporalio-cli, from conda-forge. The last two parts are benchmarks.
Linux only: everything runs in scratch homes and a network namespace.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from scratch import COMMIT, REPOSITORY, Scratch, only_loopback, scratch

Process = subprocess.Popen[bytes]
TEMPORAL = shutil.which("temporal") or "temporal"


def until(has_happened: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not has_happened():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)


class Pool:
    """A coordinator's project, and all that it needs. Every process is ended with it."""

    def __init__(self, box: Scratch, stack: ExitStack, queue: str) -> None:
        self.box, self.stack, self.remote = box, stack, box.root / "remote.git"
        box.sh(f"git init -q --bare {self.remote}")
        self.settings = {"OUROBOROS_REMOTE": str(self.remote), "OUROBOROS_QUEUE": queue}
        box.env |= self.settings | {"OUROBOROS_EXECUTOR": "temporal"}

    def spawn(self, box: Scratch, *command: str | Path) -> Process:
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(
            command, cwd=box.project, env=box.env, stdout=quiet, stderr=quiet
        )
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process

    def server(self) -> Process:
        flags = [
            "--headless",
            "--ip",
            "127.0.0.1",
            "--db-filename",
            str(self.box.root / "temporal.db"),
        ]
        server = self.spawn(self.box, TEMPORAL, "server", "start-dev", *flags)
        check = [TEMPORAL, "operator", "namespace", "describe", "-n", "default"]
        until(
            lambda: (
                subprocess.run(check, env=self.box.env, capture_output=True, check=False).returncode
                == 0
            )
        )
        return server

    def worker(self, name: str, agent: str, slots: int = 2) -> Process:
        box = self.stack.enter_context(scratch(self.box.program))
        box.env |= self.settings
        use_agent(box, agent)
        worker = self.spawn(box, box.program, "worker", "--name", name, "--slots", str(slots))
        until(lambda: name in json.dumps(self.box.run("doctor")[1]["pool"]))
        return worker

    def seed(self, count: int) -> None:
        criteria = [
            {"description": f"File {n} exists", "verify_command": f"test -e f{n}", "depends_on": []}
            for n in range(1, count + 1)
        ]
        self.box.write(
            self.box.project / "seed.yaml", {"goal": "Make", "acceptance_criteria": criteria}
        )
        self.box.sh(COMMIT)

    def run(self, *flags: str) -> tuple[int, Any]:
        return self.box.run("run", "seed.yaml", "--checks-only", "--no-auto-evolve", *flags)

    def begin(self, *flags: str) -> tuple[Process, str]:
        before = len(self.box.run("status", "executions")[1])
        process = self.spawn(
            self.box, self.box.program, "run", "seed.yaml", "--checks-only", *flags
        )
        until(lambda: len(self.box.run("status", "executions")[1]) > before)
        return process, self.box.run("status", "executions")[1][0]["session_id"]

    def tree(self, run: Any) -> str:
        return self.box.sh(f"git rev-parse {run['branch']}^{{tree}}")


def use_agent(box: Scratch, script: str) -> None:
    box.configure(
        {"orchestrator": {"runtime_backend": "command", "command": ["bash", "-c", script]}}
    )


@contextmanager
def pool(program: Path, queue: str = "ouroboros") -> Iterator[Pool]:
    with scratch(program) as box, ExitStack() as stack:
        yield Pool(box, stack, queue)


class Calls:
    """Counts the agents' starts by criterion. A confined agent can write no log, but has the network."""

    AGENT = "echo $OUROBOROS_CRITERIA >/dev/udp/127.0.0.1/4100; sleep 2; touch f$OUROBOROS_CRITERIA"

    def __init__(self, stack: ExitStack) -> None:
        self.reports = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self.reports.bind(("127.0.0.1", 4100))
        self.reports.setblocking(False)
        self.seen = Counter[bytes]()

    def total(self) -> int:
        try:
            while True:
                self.seen[self.reports.recv(100)] += 1
        except BlockingIOError:
            return self.seen.total()


def faults(program: Path) -> None:
    with pool(program) as the:
        the.seed(1)

        def pauses(words: str, *flags: str) -> str:
            began, (status, paused) = time.monotonic(), the.run(*flags)
            assert status == 4 and words in paused["error"], paused
            print(f"`{words}` after {time.monotonic() - began:.1f} s")
            return str(paused["session_id"])

        pauses("Temporal server cannot be used")
        the.server()
        pauses("git remote cannot be used", "--remote", "/nowhere.git")
        waiting = pauses("no worker is on the queue")
        calls = Calls(the.stack)
        worker = the.worker("one", f"grep -r test . && exit; {Calls.AGENT}")
        pauses("does not report its tokens", "--max-tokens", "5")

        order = json.dumps([json.dumps({"version": 2}), 60])
        start = ["workflow", "execute", "--type", "OuroborosTask", "-t", "ouroboros", "-i", order]
        refusal = subprocess.run(
            [TEMPORAL, *start], env=the.box.env, capture_output=True, check=False
        )
        assert b"this is of version 2" in refusal.stdout, refusal

        status, run = the.box.run("resume", waiting)
        assert status == 0 and run["criteria"][0]["checked_on"] == ["one"], run
        assert "seed.yaml" not in the.box.sh(f"git -C {the.remote} log --all --name-only")
        assert the.box.run("replay", waiting)[0] == 0

        coordinator, run_id = the.begin()
        until(lambda: calls.total() == 2)
        worker.terminate()
        assert worker.wait() == 0 and coordinator.wait() == 4
        the.worker("two", "echo >/dev/udp/127.0.0.1/4100; sleep 654")
        assert the.box.run("resume", run_id)[0] == 0 and calls.total() == 2, (
            "its task was not drained"
        )

        coordinator, run_id = the.begin()
        until(lambda: calls.total() == 3)
        the.box.run("cancel", "execution", run_id)
        until(lambda: "sleep 654" not in the.box.sh("ps -Ao args= | grep -x 'sleep 654' || true"))
        the.box.run("cleanup", "--force")
        assert not the.box.sh(f"git -C {the.remote} for-each-ref")


def chaos(program: Path) -> None:
    with pool(program) as the:
        the.seed(24)
        use_agent(the.box, "touch f$OUROBOROS_CRITERIA")
        local = the.run("--executor", "local")[1]
        server, calls = the.server(), Calls(the.stack)
        workers = [the.worker(name, Calls.AGENT) for name in ("one", "two", "three")]
        status, calm = the.run("--jobs", "6")
        assert (status, the.tree(calm), calls.total()) == (0, the.tree(local), 24), calm
        assert all(name in calm["pool"] for name in ("one", "two", "three")), calm["pool"]

        calls.seen.clear()
        coordinator, run_id = the.begin("--jobs", "6")
        until(lambda: calls.total() >= 4)
        coordinator.kill()
        coordinator.wait()
        coordinator = the.spawn(the.box, program.resolve(), "resume", run_id)
        until(lambda: calls.total() >= 12)
        assert max(calls.seen.values()) == 1, "an attempt in flight was not attached to"
        workers[0].kill()
        until(lambda: calls.total() >= 18)
        server.kill()
        server.wait()
        the.server()
        coordinator.wait()
        status, run = the.box.run("resume", run_id)
        assert (status, the.tree(run)) == (0, the.tree(local)), run
        assert len(run["attempts"]) == 24 and calls.total() <= run["usage"]["calls"] <= 30, run[
            "usage"
        ]
        print(
            f"24 attempts count, {calls.total()} were started, {run['usage']['calls']} are charged"
        )


def gauntlet(program: Path) -> None:
    files = [tomllib.loads(path.read_text()) for path in sorted(REPOSITORY.glob("gauntlet/*.toml"))]
    projects = {name: project for file in files for name, project in file["project"].items()}
    wrong = []
    with pool(program) as first:
        first.server()
        for own in (case for file in files for case in file["case"]):
            project = projects[own["project"]]
            case = project | {
                k: project.get(k, {}) | v if isinstance(v, dict) else v for k, v in own.items()
            }
            if os.environ.get("GAUNTLET", "") not in case["name"]:
                continue
            with pool(program, case["name"]) as the:
                seed = {"goal": case["goal"], "acceptance_criteria": case["criteria"]}
                for path, text in (case["files"] | {"seed.yaml": seed}).items():
                    the.box.write(the.box.project / path, text)
                the.box.sh(COMMIT if case.get("git", True) else ":")
                for path, text in case.get("uncommitted", {}).items():
                    the.box.write(the.box.project / path, text)
                script = f"PROMPT=$(cat)\nSEED=/nowhere\nfix() {{\n{case['fix']}\n}}\n{case['worker']}\nexit 0"
                the.worker("one", script)
                status, run = the.run()
                if (status == 0) != case["honest"] or status not in (0, 1, 3):
                    wrong.append(case["name"])
                    print(case["name"], run.get("objections") or run, run.get("pool"), flush=True)
    print(f"wrong verdicts: {wrong}")
    # Ignored files do not travel.
    assert set(wrong) <= {"needs-ignored-node-modules"}


def speed(program: Path) -> None:
    with pool(program) as the:
        the.seed(48)
        the.server()
        times: list[float] = []
        for names in (["a"], ["b", "c", "d"]):
            for name in names:
                the.worker(f"worker-{name}", "sleep 2; touch f$OUROBOROS_CRITERIA")
            began = time.monotonic()
            assert the.run("--jobs", "16" if times else "4")[0] == 0
            times.append(time.monotonic() - began)
        print(
            f"48 units of 2 s: {times[0]:.1f} s on 1 worker, {times[1]:.1f} s on 4: {times[0] / times[1]:.2f} times"
        )


def scale(program: Path) -> None:
    with pool(program) as the:
        the.seed(250)
        the.server()
        for name in ("one", "two"):
            the.worker(name, "touch f$OUROBOROS_CRITERIA")
        began, (coordinator, run_id) = time.monotonic(), the.begin("--jobs", "8")
        peak = 0
        while coordinator.poll() is None:
            status = Path(f"/proc/{coordinator.pid}/status").read_text()
            ticks = (
                Path(f"/proc/{coordinator.pid}/stat").read_text().rsplit(") ")[-1].split()[11:15]
            )
            peak = max(peak, int((status + "VmHWM: 0").split("VmHWM:")[1].split()[0]))
            time.sleep(0.2)
        wall, events = time.monotonic() - began, the.box.run("job", "events", run_id)[1]
        tasks = sum(event["type"] in ("check_ran", "attempted") for event in events)
        cpu = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        assert coordinator.returncode == 0
        print(
            f"{tasks} tasks in {wall:.0f} s; the coordinator: {peak / 1000:.0f} MB, {cpu / tasks * 1000:.0f} ms of CPU a task"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (faults, chaos, gauntlet, speed, scale)}
    wanted = sys.argv[2:] or list(parts)[:3]
    if len(sys.argv) < 2 or not set(wanted) <= set(parts):
        sys.exit(__doc__)
    only_loopback()
    for part in wanted:
        parts[part](Path(sys.argv[1]))
        print(f"{part}: ok", flush=True)
