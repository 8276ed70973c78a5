#!/usr/bin/env python3
"""Record what a released program stores, in mid-flight and at the end, for later versions to resume.

    tools/record_release.py PROGRAM FOLDER

FOLDER is a new crates/cli/testdata/<release>. Add its name to RELEASES in
crates/cli/tests/it/released.rs. Each fixture in it has:

    journal.sql       the journal
    files.json        the other files of the project and of the state folder, without checkouts
    project.bundle    the project's repository, or
    history.bundle    the one that the state folder keeps for a project without git

@ROOT@ stands for the folder above the home and the project, and @FOLDER_KEY@ for the digest of the
project's path. A commit that no ref held is under refs/dangling/, since a bundle would lose it.
"""

import hashlib
import itertools
import json
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from scratch import COMMIT, REPOSITORY, Scratch, scratch

AGENT = REPOSITORY / "crates/cli/testdata/released-agent.sh"
REQUEST = "a script that greets"
PATIENCE_SECONDS = 120
# A lock holds the id of a process. No process has this one, so a test cannot disturb a stranger's.
NO_PROCESS = "2147483647"


def wait_until(happened: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not happened():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def state_folder(box: Scratch) -> Path:
    return box.home / ".ouroboros"


def open_journal(box: Scratch) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(state_folder(box) / "journal.db"))


def count_steps(box: Scratch, pattern: str) -> int:
    with open_journal(box) as journal:
        return len(journal.execute("SELECT 1 FROM events WHERE step GLOB ?", [pattern]).fetchall())


def install_agent(
    box: Scratch,
    story: str,
    before_call: Callable[[str], None] = lambda _: None,
    runtime: str = "command",
    **settings: Any,
) -> None:
    """Each call of the agent waits until `before_call` has returned."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            before_call(self.path[1:])

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    request = r"printf 'GET /%s HTTP/1.0\r\n\r\n' $1 >&3; cat <&3 >/dev/null"
    tell = f"tell() {{ {{ {request}; }} 3<>/dev/tcp/127.0.0.1/{server.server_port}; }}"
    agent, host = box.root / "agent.sh", box.root / "hosts/claude"
    for path in (agent, host):
        box.write(path, f"#!/usr/bin/env bash\nstory={story}\n{tell}\n{AGENT.read_text()}")
        path.chmod(0o755)
    command = ["bash", str(agent)]
    orchestrator = {"runtime_backend": runtime, "command": command, "cli_path": str(host)}
    box.configure({"orchestrator": orchestrator, "llm": {"backend": "command"}, **settings})


def write_seed(box: Scratch, goal: str, *criteria: str) -> None:
    box.write(box.project / "seed.yaml", {"goal": goal, "acceptance_criteria": criteria})


def lay_out_list(box: Scratch, hold: Callable[[str], None] = lambda _: None) -> None:
    """A project with uncommitted work, in which unit 2 is always the one that conflicts."""

    def before_call(call: str) -> None:
        if call == "generation-1-criterion-2-attempt-1":
            wait_until(lambda: count_steps(box, "unit/[13]/merge/1") == 2)
        hold(call)

    install_agent(box, "list", before_call)
    box.write(box.project / "list", "0\n")
    box.write(box.project / "notes", "committed\n")
    test = "echo test on $(grep -H '' * | cksum); grep -qx 0 list"
    box.write(box.project / ".ouroboros/mechanical.toml", f'test = "{test}"\n')
    write_seed(box, "Fill the list", "list has 1", "list has 2", "third exists", "copy has 2")
    box.sh(f"{COMMIT}; echo uncommitted >>notes; echo untracked >ideas")


def lay_out_greeting(box: Scratch) -> None:
    install_agent(box, "greeting")
    box.write(box.project / "greet.sh", "echo\n")


def run_greeting(box: Scratch) -> str:
    write_seed(box, "Greet the user", "greet.sh prints hello")
    status, report = box.run("run", "seed.yaml")
    assert status == 0, report
    return str(report["session_id"])


def kill_list_run(box: Scratch, is_fatal: Callable[[str], bool]) -> None:
    """Send SIGKILL while the first call for which `is_fatal` holds is in flight."""
    in_flight, killed = threading.Event(), threading.Event()

    def hold(call: str) -> None:
        if is_fatal(call):
            in_flight.set()
            killed.wait()

    lay_out_list(box, hold)
    command = [str(box.program), "run", "seed.yaml"]
    with subprocess.Popen(command, cwd=box.project, env=box.env, stdin=subprocess.DEVNULL) as run:
        try:
            wait_until(lambda: in_flight.is_set() or run.poll() is not None)
        finally:
            run.kill()
    assert in_flight.is_set(), "the run ended before it could be killed"
    # The agent ends with the program, and must not be answered before it has.
    wait_until(lambda: str(box.root / "agent.sh") not in box.sh("ps -A -ww -o args="))
    killed.set()


def killed_in_a_conflict(box: Scratch) -> None:
    kill_list_run(box, lambda call: call == "generation-1-criterion-2-attempt-2")


def killed_in_a_vote(box: Scratch) -> None:
    """A finished run has the vote's result, so only this one needs the keys of the seats."""
    voters = itertools.count(1)

    def is_last_voter(call: str) -> bool:
        if call != "voter" or next(voters) < 3:
            return False
        wait_until(lambda: count_steps(box, "evaluation/1/seat/*") == 2)
        return True

    kill_list_run(box, is_last_voter)


def paused_in_generation_2(box: Scratch) -> None:
    install_agent(box, "files", runtime="claude", execution={"ac_retry_attempts": 0})
    box.write(box.project / "notes", "committed\n")
    write_seed(box, "Make two files", "first exists", "second exists")
    box.sh(COMMIT)
    status, report = box.run("run", "seed.yaml", "--jobs", "1")
    assert status == 4 and "usage limit" in json.dumps(report), report


def auto_awaiting_an_answer(box: Scratch) -> None:
    lay_out_greeting(box)
    box.sh(COMMIT)
    status, report = box.run("auto", REQUEST)
    assert status == 4 and len(report["questions"]) == 1, report


def half_answered_interview(box: Scratch) -> None:
    lay_out_greeting(box)
    box.sh(COMMIT)
    interview = box.run("interview", REQUEST, "--round")[1]["interview_id"]
    status, standing = box.run("interview", "--resume", interview, "--answer", "Dash, please")
    assert status == 0 and len(standing["questions"]) == 2, standing


def approved(box: Scratch) -> None:
    lay_out_list(box)
    status, report = box.run("run", "seed.yaml")
    assert status == 0, report


def approved_without_git(box: Scratch) -> None:
    lay_out_greeting(box)
    run_greeting(box)


def applied(box: Scratch) -> None:
    lay_out_greeting(box)
    box.sh(COMMIT)
    assert box.run("apply", run_greeting(box))[0] == 0


def portable(box: Scratch, text: str) -> str:
    folder_key = hashlib.sha256(bytes(box.project)).hexdigest()[:16]
    text = text.replace(str(box.root), "@ROOT@").replace(folder_key, "@FOLDER_KEY@")
    for own in (box.root.name, str(box.program), f"{Path.home()}/", str(REPOSITORY)):
        assert own not in text, f"a fixture would hold {own}"
    return text


def other_files(box: Scratch) -> dict[str, str]:
    files = {}
    for path in sorted([*box.project.rglob("*"), *state_folder(box).rglob("*")]):
        # The checkouts that a kill leaves are many, and a resume only removes them.
        is_in_checkout = state_folder(box) / "work" in path.parents[2:]
        is_in_git = any(part.endswith(".git") for part in path.relative_to(box.root).parts)
        if path.is_file() and not (is_in_checkout or is_in_git or path.match("journal.*")):
            text = path.read_text()
            is_lock = path.parent.name == "locks" and text.isdigit()
            files[str(path.relative_to(box.root))] = NO_PROCESS if is_lock else text
    return files


def save(box: Scratch, folder: Path) -> None:
    folder.mkdir(parents=True)
    with open_journal(box) as journal:
        [(version,)] = journal.execute("PRAGMA user_version")
        dump = "\n".join([*journal.iterdump(), f"PRAGMA user_version = {version};\n"])
    (folder / "journal.sql").write_text(portable(box, dump))
    files = json.dumps(other_files(box), indent=2, ensure_ascii=False)
    (folder / "files.json").write_text(portable(box, files) + "\n")

    history = next(state_folder(box).glob("history/*.git"), None)

    def git(*arguments: str) -> str:
        command = ["git", f"--git-dir={history or box.project / '.git'}", *arguments]
        return subprocess.check_output(command, env=box.env, text=True)

    for line in git("fsck", "--dangling", "--no-reflogs", "--no-progress").splitlines():
        if line.startswith("dangling commit "):
            commit = line.split()[-1]
            git("update-ref", f"refs/dangling/{commit}", commit)
    bundle = folder / ("history.bundle" if history else "project.bundle")
    git("bundle", "create", "--quiet", str(bundle), "--glob=refs/*")


def main(program: Path, folder: Path) -> None:
    if folder.exists():
        sys.exit(f"{folder} exists, and what a release has stored is never recorded anew.")
    for stage in (
        killed_in_a_conflict,
        killed_in_a_vote,
        paused_in_generation_2,
        auto_awaiting_an_answer,
        half_answered_interview,
        approved,
        approved_without_git,
        applied,
    ):
        with scratch(program) as box:
            stage(box)
            save(box, folder / stage.__name__.replace("_", "-"))
    print(f"Recorded in {folder}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]).resolve())
