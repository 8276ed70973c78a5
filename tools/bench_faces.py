#!/usr/bin/env python3
"""Measure start-up, the MCP server, the terminal UI and a long lineage.

    tools/bench_faces.py target/dist/ouroboros [start] [server] [views] [lineage]

`start` and `server` compare with the Python Ouroboros that benchmark.py installs. It needs the
Python package pexpect. Linux only: everything runs in a scratch home and a network namespace.
"""

import json
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

import pexpect
import sample_runs
from benchmark import ORIGINAL, lay_out, measure
from scratch import COMMIT, REPOSITORY, Scratch, only_loopback, scratch

FRAME_END = b"\x1b[?25l"


def timed(act: Callable[[], object], times: int = 21) -> float:
    """The median, in milliseconds."""

    def once() -> float:
        began = time.perf_counter()
        act()
        return (time.perf_counter() - began) * 1000

    return median(once() for _ in range(times))


def call(box: Scratch, *command: Any) -> Callable[[], object]:
    return lambda: subprocess.run(command, env=box.env, capture_output=True, check=True)


def idle_share(pid: int) -> float:
    """Of one core, in percent, over five seconds."""

    def used() -> int:
        return sum(
            int(t.read_text().split()[0]) for t in Path(f"/proc/{pid}/task").glob("*/schedstat")
        )

    time.sleep(1)
    before = used()
    time.sleep(5)
    return (used() - before) / 5e9 * 100


def multiply(box: Scratch, run: str, events: int = 1_000_000) -> None:
    """Adds this many events, by copying a run under new ids."""
    with closing(sqlite3.connect(box.home / ".ouroboros/journal.db")) as journal, journal:
        journal.execute(
            "CREATE TEMP TABLE own AS SELECT * FROM events WHERE instr(session, ?)", [run]
        )
        [[size]] = journal.execute("SELECT count(*) FROM own")
        copy = "SELECT NULL, replace(session, ?, ?), step, began, at, event FROM own"
        for n in range(events, events + events // size + 1):
            journal.execute(f"INSERT INTO events {copy}", [run, f"orch_{n:012x}"])


class Server:
    def __init__(self, box: Scratch, program: Path) -> None:
        began, pipe = time.perf_counter(), subprocess.PIPE
        command = [str(program), "mcp", "serve"]
        self.process = subprocess.Popen(
            command,
            env=box.env,
            cwd=box.project,
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
        )
        client = {"name": "bench", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.send(method="notifications/initialized")
        self.list_bytes = len(self.ask("tools/list"))
        self.ready_ms = (time.perf_counter() - began) * 1000
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        self.resident_mb = int(status.split("VmRSS:")[1].split()[0]) * 1024 / 1e6

    def send(self, **message: object) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method: str, **params: object) -> bytes:
        assert self.process.stdout
        self.send(id=time.monotonic_ns() % 10**12, method=method, params=params)
        reply: bytes = self.process.stdout.readline()
        assert not json.loads(reply)["result"].get("isError"), reply
        return reply

    def close(self) -> None:
        self.process.communicate()


def started(box: Scratch, program: Path, times: int) -> str:
    servers = []
    for _ in range(times):
        servers.append(Server(box, program))
        servers[-1].close()
    ready, last = median(one.ready_ms for one in servers), servers[-1]
    return f"tools/list after {ready:.1f} ms, {last.resident_mb:.1f} MB, {last.list_bytes} bytes"


def start(program: Path) -> None:
    with scratch(program) as box:
        ours = timed(call(box, box.program, "--version"))
        theirs = timed(call(box, ORIGINAL / "bin/ouroboros", "--version"), 5)
    print(
        f"--version: {ours:.1f} ms against {theirs:.0f} ms; {program.stat().st_size / 1e6:.1f} MB"
    )


def server(program: Path) -> None:
    skills = sum(file.stat().st_size for file in REPOSITORY.glob("integrations/**/SKILL.md"))
    with scratch(program) as box:
        lay_out(box, 1)
        print(f"original: {started(box, ORIGINAL / 'bin/ouroboros', 3)}")
    with scratch(program) as box:
        run = sample_runs.approved(box)
        for journal in ("one run", "a million events"):
            with closing(Server(box, box.program)) as open_server:
                job = {"name": "ouroboros_job_status", "arguments": {"job_id": run}}
                status = timed(lambda: open_server.ask("tools/call", **job))  # noqa: B023
                idle = idle_share(open_server.process.pid)
            print(f"{journal}: {started(box, box.program, 21)}")
            print(f"  job_status {status:.1f} ms, idle {idle:.3f}%")
            if journal == "one run":
                multiply(box, run)
        with closing(Server(box, box.program)) as open_server:
            opening = {"name": "ouroboros_interview", "arguments": {"initial_context": "an app"}}
            print(f"an interview's reply: {len(open_server.ask('tools/call', **opening))} bytes")
    print(f"skills: {skills} bytes")


@contextmanager
def tui(box: Scratch, *arguments: str) -> Iterator[tuple["pexpect.spawn[bytes]", float]]:
    """The UI, and the milliseconds from its start to the end of its first frame."""
    line = (
        f"stty cols 120 rows 40; echo ready; read -r; exec {box.program} tui {' '.join(arguments)}"
    )
    child: pexpect.spawn[bytes] = pexpect.spawn(
        "bash", ["-c", line], env=box.env | {"TERM": "xterm"}
    )
    child.delaybeforesend = child.delayafterread = None
    child.expect_exact(b"ready")
    yield child, timed(lambda: (child.sendline(), child.expect_exact(FRAME_END)), 1)
    child.send("q")
    child.expect(pexpect.EOF)


def first_frame(box: Scratch, *arguments: str) -> float:
    times = []
    for _ in range(11):
        with tui(box, *arguments) as (_, took):
            times.append(took)
    return median(times)


def views(program: Path) -> None:
    with scratch(program) as box:
        run = sample_runs.approved(box)
        multiply(box, run, 5_000)
        version, few = timed(call(box, box.program, "--version")), first_frame(box)
        multiply(box, run)
        print(f"--version {version:.1f} ms; first frame {few:.1f} ms with 5,000 events")
        with tui(box) as (child, _):
            print(
                f"a million events: {first_frame(box):.1f} ms, idle {idle_share(child.pid or 0):.2f}%"
            )
    with scratch(program) as box:
        lay_out(box, 400)
        measure(box, "--checks-only")
        run = box.run("status", "executions")[1][0]["session_id"]
        with tui(box, run) as (child, opened):
            key = timed(lambda: (child.send("\x04"), child.expect_exact(FRAME_END)))
        print(f"400 criteria: opened in {opened:.0f} ms, a page scrolled in {key:.1f} ms")


def lineage(program: Path) -> None:
    """Each generation meets one more criterion, and Reflect changes the ontology."""
    fields = '{"ontology": [{"action": "modify", "name": "file", "type": "kind%s"}]}'
    agent = f"""
        prompt=$(cat); echo $OUROBOROS_ROLE ${{#prompt}} >/dev/udp/127.0.0.1/4100
        each() {{ sed -nE "s/^Criterion ([0-9]+):.*/$1/p" <<<"$prompt" | paste -sd,; }}
        case $OUROBOROS_ROLE in
        worker) touch $(seq $OUROBOROS_GENERATION) ;;
        planner) echo '{{"units": ['$(each '{{"criteria": [\\1]}}')']}}' ;;
        check-author) echo '{{"criteria": ['$(each '{{"number": \\1}}')']}}' ;;
        wonder) echo '{{"questions": ["What about '$RANDOM$RANDOM'?"]}}' ;;
        reflect) printf '{fields}' $RANDOM$RANDOM ;;
        esac"""
    criteria = [
        {"description": f"File {n} exists", "verify_command": f"test -e {n}"} for n in range(1, 32)
    ]
    with scratch(program) as box, socket.socket(type=socket.SOCK_DGRAM) as reports:
        reports.bind(("127.0.0.1", 4100))
        reports.setblocking(False)
        orchestrator = {"runtime_backend": "command", "command": ["bash", "-c", agent]}
        box.configure({"orchestrator": orchestrator, "execution": {"ac_retry_attempts": 0}})
        chained = [one | {"depends_on": [n] if n else []} for n, one in enumerate(criteria)]
        seed = {"goal": "Make files", "ontology_schema": {"fields": [{"name": "file"}]}}
        box.write(box.project / "seed.yaml", seed | {"acceptance_criteria": chained})
        box.sh(COMMIT)
        for generation in range(1, 31):
            made = box.run(
                "evolve", "long" if generation > 1 else "seed.yaml", "--lineage", "long"
            )[1]
            largest: dict[str, int] = {}
            with suppress(BlockingIOError):
                while True:
                    role, size = reports.recv(100).decode().split()
                    largest[role] = max(largest.get(role, 0), int(size))
            assert made["generations"] == generation, made
            if generation in (3, 30):
                rebuilt = timed(call(box, box.program, "lineage", "show", "long"))
                print(
                    f"generation {generation}: prompt bytes {largest}, rebuilt in {rebuilt:.1f} ms"
                )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, server, views, lineage)}
    wanted = sys.argv[2:] or list(parts)
    if len(sys.argv) < 2 or not set(wanted) <= set(parts):
        sys.exit(__doc__)
    only_loopback()
    for name in wanted:
        parts[name](Path(sys.argv[1]))
