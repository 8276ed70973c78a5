"""Runs to look at: the demo's, and others that its scripted agent gets wrong in various ways."""

import json
import os
import time
from collections.abc import Callable
from typing import Any

from scratch import Scratch

PATIENCE_SECONDS = 60
HOSTILE = "<script>window.hit = 1</script><img src=x onerror='window.hit = 1'> \x1b[2J 한국어 🙂"


def approved(box: Scratch) -> str:
    box.lay_out_demo()
    answers = "Add an item, and mark one as done by its number. Bash only.\n/1\n/decide\n"
    seed = box.run("interview", "a to-do app", typed=answers)[1]["seed_id"]
    session: str = box.run("run", seed)[1]["session_id"]
    assert box.run("evaluate", session, "--consensus")[0] == 0
    return session


def scripted(
    box: Scratch, goal: str, checks: dict[str, str], worker: str, *flags: str, **seed: Any
) -> str:
    """`checks` has each criterion's command, and `seed` any further keys of the Seed."""
    box.configure({"orchestrator": {"runtime_backend": "command", "command": ["sh", "-c", worker]}})
    return run_seed(box, goal, checks, "--checks-only", *flags, **seed)


def run_seed(box: Scratch, goal: str, checks: dict[str, str], *flags: str, **seed: Any) -> str:
    criteria = [
        {"description": d, "verify_command": c, "depends_on": []} for d, c in checks.items()
    ]
    file = box.root / "seed.json"
    box.write(file, json.dumps({"goal": goal, "acceptance_criteria": criteria, **seed}))
    return str(box.run("run", str(file), "--project-dir", ".", *flags)[1]["session_id"])


def wait_until(holds: Callable[[], Any], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.1)


def rejected(box: Scratch) -> str:
    checks = {
        "The manual says how to install it": "grep -q 'Part 1' MANUAL.md",
        "The manual shows every command": "grep -q 'Part 2' MANUAL.md",
        "The manual lists the exit statuses": "grep -q 'Part 3' MANUAL.md",
        "`todo.sh help` prints the manual": "bash todo.sh help | grep -q Part",
    }
    worker = "sleep 0.1; seq -f 'Part %g' $OUROBOROS_GENERATION > MANUAL.md"
    return scripted(box, "Write a manual for todo.sh", checks, worker)


def unverified(box: Scratch) -> str:
    checks = {HOSTILE: "test -e made", "It starts in under a second": "true"}
    worker = f"head -c 9 /dev/zero > made; cat > page.html <<'E'\n{HOSTILE}{'x' * 5000}\nE"
    return scripted(box, f"Make it fast {HOSTILE}", checks, worker)


def breaks_a_test(box: Scratch) -> str:
    """Its criterion is met in each generation, and a test of the project fails in each."""
    worker = """
        echo "Draft $OUROBOROS_GENERATION" > "notes-$OUROBOROS_GENERATION.md"
        echo 'echo "Your list:"; test ! -e todo.txt || cat todo.txt' > todo.sh
    """
    checks = {"`todo.sh list` prints a heading": "bash todo.sh list | grep -q 'Your list'"}
    terms = {"constraints": ["Bash only"], "assumptions": ["The heading is in English"]}
    return scripted(box, "Give the list a heading", checks, worker, **terms)


def evolved(box: Scratch) -> str:
    """Reflect sharpens its criterion for generation 2, and no worker ever meets it."""
    box.lay_out_demo()
    wonder = {"questions": ["Which exit statuses are there?"]}
    sharpening = {"criterion": 1, "sentence": "It names each exit status."}
    reflect = {"sharpen": [sharpening], "advice": "List them."}
    for role, reply in {
        "wonder": wonder,
        "reflect": reflect,
        "check-author": {"criteria": [{"number": 1}]},
    }.items():
        box.write(box.root / f"replies/{role}.json", reply)
    agent = f"""
        test "$OUROBOROS_ROLE" = worker || exec cat "{box.root}/replies/$OUROBOROS_ROLE.json"
        echo "Part $OUROBOROS_GENERATION" > HELP.md
    """
    box.configure({"orchestrator": {"runtime_backend": "command", "command": ["sh", "-c", agent]}})
    return run_seed(box, "Write a help page", {"There is a help page": "grep -q 'Part 9' HELP.md"})


def running(box: Scratch) -> str:
    """It goes on once the file `go` exists beside the project."""
    checks = {"Items can be removed": "test -e 1", "Items can be renamed": "test -e 2"}
    wait = f"until [ -e {box.root}/go ]; do sleep 0.1; done"
    worker = f"{wait}; touch $OUROBOROS_CRITERIA"
    return begun(box, scripted(box, "Let items be edited", checks, worker, "--detach"))


def begun(box: Scratch, run: str) -> str:
    """Waits until a detached run has come as far as its first unit."""

    def has_begun() -> bool:
        return any(unit["is_begun"] for unit in box.run("status", "execution", run)[1]["units"])

    wait_until(has_begun, "a unit to begin")
    return run


def paused(box: Scratch) -> str:
    checks = {"Items can be sorted": "test -e sorted"}
    return scripted(box, "Sort the list", checks, "sleep 600", "--max-time", "2")


def cancelled(box: Scratch) -> str:
    """Its worker is in the middle of an attempt."""
    checks = {"Items can be shared": "test -e shared"}
    run = scripted(box, "Share the list", checks, "touch is-at-work; sleep 600", "--detach")
    # The walk skips folders that the run removes meanwhile, where a glob would raise an error.
    wait_until(
        lambda: any("is-at-work" in files for _, _, files in os.walk(box.root)), "the worker"
    )
    assert box.run("cancel", "execution", run)[0] == 0
    return run
