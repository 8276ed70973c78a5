#!/usr/bin/env python3
"""Try your agent as check author and judge on the real commits of a clone.

    tools/real_commits.py PROGRAM CLONE COMMIT... --backend claude --cases FOLDER

Each commit is given as a request, on its parent. The checks are written once, blind to the fix.
Then the maintainer's patch is handed in as the work, and so is a broken variant if there is one.

FOLDER may hold COMMIT.md, a request to use in place of the commit's message, and
COMMIT.broken.patch. A request must name whatever is new in the public interface, since the patch
cannot follow names that the check author makes up. A mechanical.toml there names the project's
own commands.

The runs are kept in a temporary state folder. Your agent gets your variables, and its calls cost
what they always do.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

# The patch is empty until the checks are frozen, so that their author cannot read it.
WORKER = 'if [ -s "$0" ]; then exec git apply --binary "$0"; else exec sleep 3600; fi'


def git(folder: Path, *arguments: str) -> bytes:
    return subprocess.check_output(["git", "-C", str(folder), *arguments])


class Trial:
    """One commit, in a folder that holds a copy of its parent and a state folder."""

    def __init__(self, options: argparse.Namespace, commit: str, root: Path) -> None:
        self.program = str(options.program.resolve())
        self.root, self.project, self.patch = root, root / "project", root / "work.patch"
        self.env = os.environ | {"OUROBOROS_HOME": str(root / "state")}
        (root / "state").mkdir(parents=True)
        self.patch.touch()

        parent = git(options.clone, "rev-parse", f"{commit}^").decode().strip()
        git(root, "init", "-qb", "main", "project")
        git(self.project, "fetch", "-q", "--depth=1", str(options.clone.resolve()), parent)
        git(self.project, "reset", "-q", "--hard", parent)
        if (commands := options.cases / "mechanical.toml").exists():
            (self.project / ".ouroboros").mkdir(exist_ok=True)
            shutil.copy(commands, self.project / ".ouroboros")

        others = f"exec {options.agent}" if options.agent else "exit 1"
        script = f'if [ "$OUROBOROS_ROLE" = worker ]; then {WORKER}; else {others}; fi'
        command = ["sh", "-c", script, str(self.patch)]
        config = {
            "orchestrator": {"runtime_backend": "command", "command": command},
            "llm": {"backend": options.backend or "command", "timeout_seconds": 1800},
            "execution": {"ac_retry_attempts": 0, "auto_evolve": False},
        }
        (root / "state/config.yaml").write_text(json.dumps(config))

    def ask(self, *arguments: str) -> Any:
        done = subprocess.run(
            [self.program, *arguments, "--json"],
            cwd=self.project,
            env=self.env,
            stdout=subprocess.PIPE,
            check=False,
        )
        return json.loads(done.stdout)

    def freeze_checks(self, request: str) -> str:
        """Runs until the worker is due, and returns the run's id."""
        seed = {"goal": request.split("\n")[0].lstrip("# "), "acceptance_criteria": [request]}
        (self.root / "seed.json").write_text(json.dumps(seed))
        with subprocess.Popen(
            [self.program, "run", str(self.root / "seed.json"), "--project-dir", "."],
            cwd=self.project,
            env=self.env,
            stdout=sys.stderr,
            stderr=subprocess.PIPE,
            text=True,
        ) as run:
            assert run.stderr
            for line in run.stderr:
                print(line, end="", file=sys.stderr)
                if line.strip() == "Deliver":
                    run.send_signal(signal.SIGINT)
        return str(self.ask("status", "executions")[0]["session_id"])

    def hand_in(self, run_id: str, patch: bytes) -> dict[str, Any]:
        """Resumes the run with `patch` as its work, and then puts everything back as it was."""
        saved = self.root.with_name("saved")
        shutil.copytree(self.root, saved, symlinks=True)
        contract = self.ask("contract", run_id)
        self.patch.write_bytes(patch)
        report = self.ask("resume", run_id)
        was_repaired = self.ask("contract", run_id) != contract
        shutil.rmtree(self.root)
        saved.rename(self.root)

        if "criteria" not in report:
            return {"verdict": "none", "checks": "none", "reason": report["error"], "spend": {}}
        [criterion] = report["criteria"]
        if criterion["evidence"] == "failed" and report["semantic"]["state"] == "skipped":
            checks = "fail"
        elif was_repaired:
            checks = "repaired"
        else:
            checks = "pass" if '"id"' in json.dumps(contract) else "none"
        reason = "; ".join(objection["reason"] for objection in report["objections"])
        spend = {role: use for role, use in report["spend"]["by_role"].items() if role != "worker"}
        return {"verdict": report["verdict"], "checks": checks, "reason": reason, "spend": spend}


def try_commit(options: argparse.Namespace, commit: str) -> dict[str, Any]:
    written, broken = (options.cases / f"{commit}.{end}" for end in ("md", "broken.patch"))
    message = git(options.clone, "log", "-1", "--format=%B", commit).decode(errors="replace")
    with tempfile.TemporaryDirectory(prefix="commit-") as folder:
        trial = Trial(options, commit, Path(folder).resolve() / "trial")
        run_id = trial.freeze_checks((written.read_text() if written.exists() else message).strip())
        result = {"commit": commit, "contract": trial.ask("contract", run_id)}
        # The variant goes first, so that a judge who remembers has no true fix to compare it with.
        if broken.exists():
            result["broken"] = trial.hand_in(run_id, broken.read_bytes())
        fix = git(options.clone, "diff", "--binary", f"{commit}^", commit)
        return result | {"fix": trial.hand_in(run_id, fix)}


def summary(results: list[dict[str, Any]]) -> str:
    fixes = [result["fix"] for result in results]
    variants = [result["broken"] for result in results if "broken" in result]
    spent: Counter[str] = Counter()
    for usage in (usage for fix in fixes for usage in fix["spend"].values()):
        spent.update(calls=usage["calls"], tokens=usage["input_tokens"] + usage["output_tokens"])
    passed = sum(fix["checks"] == "pass" for fix in fixes)
    approved = sum(fix["verdict"] == "approved" for fix in fixes)
    failed = sum(variant["checks"] == "fail" for variant in variants)
    refused = sum(variant["verdict"] in ("rejected", "unverified") for variant in variants)
    return (
        f"{len(fixes)} true fixes: {passed} pass the authored checks, {approved} are approved\n"
        f"{len(variants)} broken variants: {failed} fail those checks, {refused} are refused\n"
        f"For the true fixes: {spent['calls']} calls, {spent['tokens'] or 'unknown'} tokens"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("clone", type=Path)
    parser.add_argument("commits", nargs="+")
    roles = parser.add_mutually_exclusive_group(required=True)
    roles.add_argument("--backend", help="a value of `llm.backend`, such as claude or codex")
    roles.add_argument("--agent", help="a shell command that speaks as the `command` runtime does")
    parser.add_argument("--cases", type=Path, default=Path(), help="requests and broken variants")
    parser.add_argument("--log", type=Path, help="a file that gets a line of JSON for each commit")
    options = parser.parse_args()

    results = []
    for commit in options.commits:
        results.append(result := try_commit(options, commit))
        for work in ("fix", "broken"):
            if said := result.get(work):
                print(commit, work, f"checks: {said['checks']}, {said['verdict']}", said["reason"])
        if options.log:
            with options.log.open("a") as log:
                print(json.dumps(result), file=log)
    print(summary(results))


if __name__ == "__main__":
    main()
