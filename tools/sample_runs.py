"""Runs to look at: the demo's, and others that its scripted agent gets wrong in various ways."""

import json

from scratch import Scratch

HOSTILE = "<script>window.hit = 1</script><img src=x onerror='window.hit = 1'> \x1b[2J 한국어 🙂"


def approved(box: Scratch) -> str:
    box.lay_out_demo()
    answers = "Add an item, and mark one as done by its number. Bash only.\n/1\n/decide\n"
    seed = box.run("interview", "a to-do app", typed=answers)[1]["seed_id"]
    session: str = box.run("run", seed)[1]["session_id"]
    assert box.run("evaluate", session, "--consensus")[0] == 0
    return session


def scripted(box: Scratch, goal: str, checks: dict[str, str], worker: str, *flags: str) -> str:
    criteria = [
        {"description": d, "verify_command": c, "depends_on": []} for d, c in checks.items()
    ]
    seed = box.root / "seed.json"
    box.write(seed, json.dumps({"goal": goal, "acceptance_criteria": criteria}))
    box.configure({"orchestrator": {"runtime_backend": "command", "command": ["sh", "-c", worker]}})
    run = box.run("run", str(seed), "--checks-only", "--project-dir", ".", *flags)[1]
    return str(run["session_id"])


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


def running(box: Scratch) -> str:
    """It goes on once the file `go` exists beside the project."""
    checks = {"Items can be removed": "test -e 1", "Items can be renamed": "test -e 2"}
    wait = f"until [ -e {box.root}/go ]; do sleep 0.1; done"
    worker = f"{wait}; touch $OUROBOROS_CRITERIA"
    return scripted(box, "Let items be edited", checks, worker, "--detach")
