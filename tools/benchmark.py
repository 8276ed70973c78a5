#!/usr/bin/env python3
"""Measure what a run costs, beside Python Ouroboros, with the instant agent of bench_agent.py.

    tools/benchmark.py target/dist/ouroboros [PART...]

The parts are compare, parallel, scale, checkout, excerpt, apply, cleanup and blobless.

`compare` installs ouroboros-ai 0.59.9 into target/original, and needs Python 3.12 or later for
that. Linux only: everything else runs in a scratch home and a network namespace.
"""

import ctypes
import os
import re
import resource
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from scratch import COMMIT, REPOSITORY, Scratch, only_loopback, scratch

ORIGINAL = REPOSITORY / "target/original"
TEST = "import unittest\n{}\n\nclass T(unittest.TestCase):\n    def test_f(self):\n        self.assertEqual({})\n"
SUITE = "python3 -m unittest discover -s tests -t ."
# After a large commit, git would go on packing in the background while we measure.
COMMIT_WITHOUT_MAINTENANCE = COMMIT.replace("commit", "-c maintenance.auto=false commit")


@dataclass
class Cost:
    wall: float = 0
    calls: int = 0
    prompt_bytes: int = 0
    # Of every process but the agent's.
    cpu: float = 0
    own_cpu: float = 0
    peak_mb: float = 0


def lay_out(box: Scratch, criteria: int) -> None:
    agent = box.root / "bin/codex"
    box.write(agent, "#!/usr/bin/python3 -IS\n" + (REPOSITORY / "tools/bench_agent.py").read_text())
    agent.chmod(0o755)
    box.configure(
        {
            "llm": {"backend": "codex"},
            "orchestrator": {"runtime_backend": "codex", "codex_cli_path": str(agent)},
        }
    )
    box.write(box.home / ".gitconfig", "[user]\nname = t\nemail = t@t\n")
    box.env |= {
        "PATH": f"{agent.parent}:/usr/bin:/bin",
        "DO_NOT_TRACK": "1",
        "OUROBOROS_DASHBOARD": "0",
        # The search for unpinned lines would fill its time, however fast the engine is.
        "OUROBOROS_PROBE_SECONDS": "0",
    }
    numbers = range(1, criteria + 1)
    files = {f"m{n}.py": "def f(x):\n    return x\n" for n in numbers}
    files |= {
        f"tests/test_m{n}.py": TEST.format(f"import m{n}\n", f"m{n}.f(0), {n}") for n in numbers
    }
    files |= {
        "tests/__init__.py": "",
        "tests/test_smoke.py": TEST.format("", "1 + 1, 2"),
        "check.py": f"import subprocess\nraise SystemExit(subprocess.call({SUITE.split()}))\n",
        ".gitignore": "__pycache__/\n",
        ".ouroboros/mechanical.toml": f'test = "{SUITE}"\n',
    }
    for path, content in files.items():
        box.write(box.project / path, content)
    seed = {
        "goal": "Make each module add its own number",
        "constraints": ["Standard library only"],
        "acceptance_criteria": [
            {
                "description": f"m{n}.f(x) returns x plus {n}",
                "verify_command": f"python3 -B -c \"import m{n}; print('got', m{n}.f(4100))\"",
                "output_assertion": f"got {4100 + n}",
                "depends_on": [],
            }
            for n in numbers
        ],
        "ontology_schema": {
            "name": "Adders",
            "description": "Small functions",
            "fields": [{"name": "x", "field_type": "number", "description": "Input"}],
        },
        "metadata": {"seed_id": "stress", "ambiguity_score": 0.1},
    }
    box.write(box.project / "seed.yaml", seed)
    box.sh(COMMIT)


def measure(box: Scratch, *flags: str) -> Cost:
    cost, agent_cpu, ended = Cost(), [], threading.Event()

    def listen(reports: socket.socket) -> None:
        while not ended.is_set():
            with suppress(TimeoutError):
                size, cpu = reports.recv(100).split()
                cost.calls += int(size) > 0
                cost.prompt_bytes += int(size)
                agent_cpu.append(float(cpu))

    with socket.socket(type=socket.SOCK_DGRAM) as reports, open(box.root / "log", "w") as log:
        reports.bind(("127.0.0.1", 4100))
        reports.settimeout(0.2)
        threading.Thread(target=listen, args=[reports]).start()
        began, command = time.monotonic(), [str(box.program), "run", "seed.yaml", *flags]
        run = subprocess.Popen(
            command, cwd=box.project, env=box.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        # Left unreaped at its end, so that its own times can still be read.
        while not os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            for line in Path(f"/proc/{run.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM"):
                    cost.peak_mb = int(line.split()[1]) * 1024 / 1e6
            time.sleep(0.02)
        cost.wall = time.monotonic() - began
        ticks = Path(f"/proc/{run.pid}/stat").read_text().rsplit(") ")[-1].split()[11:13]
        cost.own_cpu = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        with suppress(ChildProcessError):
            while True:
                pid, status, usage = os.wait4(-1, 0)
                cost.cpu += usage.ru_utime + usage.ru_stime
                if pid == run.pid:
                    run.returncode = os.waitstatus_to_exitcode(status)
        ended.set()
        time.sleep(0.3)
    output = (box.root / "log").read_text()
    assert run.returncode == 0 and re.search(r"(?m)^approved|\[ALL PASSED\]", output), output[
        -3000:
    ]
    cost.cpu -= sum(agent_cpu)
    return cost


def task(program: Path, criteria: int, *flags: str, delay: int = 0, more_files: int = 0) -> Cost:
    with scratch(program) as box:
        for n in range(more_files):
            box.write(box.project / f"other{n}.py", f"NUMBER = {n}\n")
        lay_out(box, criteria)
        box.env["BENCH_DELAY"] = str(delay)
        return measure(box, *flags)


def compare(program: Path) -> None:
    ours, theirs = task(program, 40), task(ORIGINAL / "bin/ouroboros", 40)
    print("40 criteria        ours   original   ratio")
    for name, value in vars(ours).items():
        other = theirs.cpu if name == "own_cpu" else vars(theirs)[name]
        print(f"{name:12} {value:10.2f} {other:10.2f}   1/{other / value:.1f}")


def parallel(program: Path) -> None:
    for flags in (["--checks-only"], []):
        wall = task(program, 12, "--jobs", "4", *flags, delay=2).wall
        print(f"12 units of 2 s on 4 jobs {flags}: {wall:.2f} s, {wall / 6:.2f} times the ideal")


def scale(program: Path) -> None:
    """The project has two files for each criterion, so the small one is also padded to match."""
    many = task(program, 400).cpu / 400
    for files in (0, 720):
        few = task(program, 40, more_files=files).cpu / 40
        print(
            f"CPU per criterion: {few:.3f} s at 40 with {files} more files, "
            f"{many:.3f} s at 400, {many / few:.2f} times"
        )


def checkout(program: Path) -> None:
    with scratch(program) as box:
        for n in range(50_000):
            box.write(box.project / f"d{n // 100}/f{n}.txt", f"line {n}\n" * 100)
        box.sh(f"{COMMIT_WITHOUT_MAINTENANCE}; git gc -q")
        began = time.monotonic()
        box.sh("git worktree add -q --detach ../own")
        own, began = time.monotonic() - began, time.monotonic()
        run = approved_run(box, "date +%s.%N")
        whole = time.monotonic() - began
        events = box.run("job", "events", run)[1]
        attempt = next(event for event in events if event["type"] == "attempted")
        ours = (
            float(attempt["data"]["reply"]) - datetime.fromisoformat(attempt["began"]).timestamp()
        )
        print(
            f"checkout of 50,000 files: {ours:.2f} s, git's own {own:.2f} s, the whole run {whole:.1f} s"
        )


def excerpt(program: Path) -> None:
    """The project is ten copies of our own source, or the clone that $BENCH_CLONE names."""
    with scratch(program) as box:
        clone = os.environ.get("BENCH_CLONE")
        for copy in range(1 if clone else 10):
            box.sh(f"git -C {clone or REPOSITORY} archive --prefix=copy{copy}/ HEAD | tar -x")
        # With no network, the run would pause over packages that it cannot install.
        for manifest in "Cargo.toml", "package.json", "pyproject.toml", "setup.py", "go.mod":
            box.sh(f"find . -name {manifest} -delete")
        box.write(box.project / ".ouroboros/mechanical.toml", 'test = "true"\n')
        box.sh(f"{COMMIT_WITHOUT_MAINTENANCE}; git gc -q")
        agent = {"runtime_backend": "command", "command": ["echo", "no"]}
        box.configure({"orchestrator": agent, "llm": {"tools": False}})
        wish = "A page that is locked shows who locked it, and the report lists each failed check"
        box.write(box.root / "seed.yaml", {"goal": wish, "acceptance_criteria": [wish]})
        command = [str(box.program), "run", "../seed.yaml", "--project-dir", "."]
        with subprocess.Popen(
            command, cwd=box.project, env=box.env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as run:
            assert run.stderr
            asked, answered, *_ = (time.monotonic() for line in run.stderr if b"author" in line)
        files = box.sh("git ls-files").count("\n")
        print(f"a role's first call on {files} files, with its excerpt: {answered - asked:.2f} s")


def approved_run(box: Scratch, worker: str) -> str:
    command = ["sh", "-c", f"{worker}; touch made"]
    box.configure({"orchestrator": {"runtime_backend": "command", "command": command}})
    criterion = {"description": "It is made", "verify_command": "test -e made"}
    box.write(box.project / "seed.yaml", {"goal": "Make it", "acceptance_criteria": [criterion]})
    status, run = box.run("run", "seed.yaml", "--checks-only")
    assert status == 0, run
    return str(run["session_id"])


def timed(box: Scratch, *arguments: str) -> tuple[float, float, Any]:
    """The wall time, the CPU time with every child's, and the result of a command."""

    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, cpu_before = time.monotonic(), cpu()
    status, result = box.run(*arguments)
    assert status == 0, result
    return time.monotonic() - began, cpu() - cpu_before, result


def apply(program: Path) -> None:
    """The work changes the first line of every file, and the user has changed the last of one."""
    for count in (1_250, 5_000, 20_000):
        with scratch(program) as box:
            for n in range(count):
                box.write(box.project / f"d{n // 100}/f{n}.txt", f"line {n}\n" * 100)
            box.sh(COMMIT_WITHOUT_MAINTENANCE)
            run = approved_run(box, "find d* -type f | xargs sed -i 1s/^/new/")
            box.sh("echo mine >>d0/f0.txt; sync")
            for flags in ([], ["--undo"]):
                wall, _, result = timed(box, "apply", run, *flags)
                assert len(result["files"]) == count + 1
                print(
                    f"apply {flags} of {count} files: {wall:.2f} s, {wall / count * 1e3:.2f} ms each"
                )


def cleanup(program: Path) -> None:
    """One real run, with its events and its refs copied under 1,999 more ids."""
    with scratch(program) as box:
        box.sh(f"touch old; {COMMIT}")
        run = approved_run(box, "true")
        refs = box.sh(
            "git for-each-ref --format='create %(refname) %(objectname)' '**/orch_*' refs/ouroboros"
        )
        copies = [f"orch_{n:012x}" for n in range(1_999)]
        with sqlite3.connect(box.home / ".ouroboros/journal.db") as journal:
            journal.executemany(
                "INSERT INTO events (session, step, began, at, event)"
                " SELECT replace(session, :run, :copy), step, began, at, replace(event, :run, :copy)"
                " FROM events WHERE session IN (:run, :run || '/lineage') ORDER BY sequence",
                [{"run": run, "copy": copy} for copy in copies],
            )
        box.write(box.root / "refs", "".join(refs.replace(run, copy) for copy in copies))
        box.sh("git update-ref --stdin <../refs")
        wall, cpu, swept = timed(box, "cleanup", "--dry-run")
        assert [one["kept"] for one in swept] == ["its work is not applied"] * 2_000
        print(f"cleanup --dry-run over 2,000 runs: {wall:.2f} s, {cpu:.2f} s of CPU")


def blobless(program: Path) -> None:
    """A sparse clone that has none of the files. Each fetch leaves a pack."""
    with scratch(program) as box:
        for n in range(5_000):
            box.write(box.root / f"origin/d{n // 100}/f{n}.txt", f"line {n}\n" * 100)
        box.sh(f"cd ../origin; {COMMIT}; git config uploadpack.allowFilter true")
        box.sh(f"git clone -q --filter=blob:none --sparse file://{box.root}/origin .")
        packs = box.project / ".git/objects/pack"
        before, began = len(list(packs.glob("*.pack"))), time.monotonic()
        approved_run(box, "test -e d0/f0.txt || exit")
        wall, fetches = time.monotonic() - began, len(list(packs.glob("*.pack"))) - before
        print(f"a run in a blobless clone of 5,000 files: {wall:.1f} s, fetches: {fetches}")


if __name__ == "__main__":
    every = (compare, parallel, scale, checkout, excerpt, apply, cleanup, blobless)
    parts = {part.__name__: part for part in every}
    wanted = sys.argv[2:] or list(parts)
    if len(sys.argv) < 2 or not set(wanted) <= set(parts):
        sys.exit(__doc__)
    if "compare" in wanted and not (ORIGINAL / "bin/ouroboros").exists():
        subprocess.check_call([sys.executable, "-m", "venv", str(ORIGINAL)])
        subprocess.check_call(
            [str(ORIGINAL / "bin/pip"), "install", "-q", "ouroboros-ai[mcp,tui]==0.59.9"]
        )
    only_loopback()
    # PR_SET_CHILD_SUBREAPER: a descendant that outlives its parent is still counted.
    ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)
    for name in wanted:
        parts[name](Path(sys.argv[1]))
