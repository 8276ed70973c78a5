#!/usr/bin/env python3
"""Time `verify` on a clone, against the project's own commands run once in place.

    tools/bench_verify.py PROGRAM CLONE COMMANDS SOURCE TEST

COMMANDS is bash that runs the project's checks in CLONE, whose packages you have installed.
SOURCE and TEST are two of its files. One change adds a comment to SOURCE, and another to both.
Each is verified with an empty state folder, and then again with the base in the cache. SOURCE is
edited in place for a moment. Otherwise the clone's files and branches stay as they are.

A comment has no mutants, so the search for unpinned lines is off. If BENCH_CODE holds a function,
the change adds that to SOURCE as well, and the search has its default time.
"""

import os
import shlex
import statistics
import subprocess
import sys
import time
from pathlib import Path

from scratch import Scratch, scratch

REPEATS = int(os.environ.get("BENCH_REPEATS", "3"))
CODE = os.environ.get("BENCH_CODE", "")


def seconds(box: Scratch, *command: str, must_pass: bool = True) -> float:
    began = time.monotonic()
    subprocess.run(command, cwd=box.project, env=box.env, capture_output=True, check=must_pass)
    return time.monotonic() - began


def comment(path: str, words: str) -> str:
    return f"{'#' if path.endswith(('.py', '.rb')) else '//'} {words}"


def after_edit(box: Scratch, commands: str, source: str) -> float:
    """The time of the commands in place, when they too have a changed file to compile."""
    file = box.project / source
    original = file.read_bytes()
    try:
        file.write_bytes(original + f"\n{comment(source, str(time.time()))}\n".encode())
        return seconds(box, "bash", "-c", commands, must_pass=False)
    finally:
        file.write_bytes(original)


def commit_with_comment(box: Scratch, paths: list[str], words: str) -> str:
    """A commit on top of HEAD that no branch holds."""
    script = f"export GIT_INDEX_FILE={box.root}/index; git read-tree HEAD\n"
    for path in paths:
        added = "\n".join([comment(path, words), CODE if path == paths[0] else ""]).rstrip()
        content = f"(git show HEAD:{path}; echo; echo {shlex.quote(added)})"
        blob = f"$({content} | git hash-object -w --stdin)"
        script += f"git update-index --cacheinfo 100644,{blob},{path}\n"
    author = "-c user.name=t -c user.email=t@t"
    return box.sh(f"{script}git {author} commit-tree -p HEAD -m change $(git write-tree)").strip()


def main(program: Path, clone: Path, commands: str, source: str, test: str) -> None:
    with scratch(program) as box:
        box.project = clone.resolve()
        box.env["PATH"] = os.environ["PATH"]
        if not CODE:
            box.env["OUROBOROS_PROBE_SECONDS"] = "0"
        # The first run in place fills the tools' own caches.
        runs = [seconds(box, "bash", "-c", commands, must_pass=False) for _ in range(REPEATS + 1)]
        plain = statistics.median(runs[1:])
        edited = statistics.median(after_edit(box, commands, source) for _ in range(REPEATS))
        print(
            f"{clone.name}: {plain:.1f} s in place, {edited:.1f} s after an edit, "
            f"and {runs[0]:.1f} s the first time"
        )

        for name, paths in ("code", [source]), ("code and tests", [source, test]):
            times: dict[str, list[float]] = {"first": [], "cached": []}
            for repeat in range(REPEATS):
                box.env["OUROBOROS_HOME"] = str(box.root / f"state-{len(paths)}-{repeat}")
                for kind, measured in times.items():
                    head = commit_with_comment(box, paths, f"The {kind} change.")
                    verify = [str(box.program), "verify", "--base", "HEAD", "--head", head]
                    measured.append(seconds(box, *verify))
            medians = {kind: statistics.median(measured) for kind, measured in times.items()}
            shown = (f"{kind} {one:.1f} s, {one / plain:.1f}x" for kind, one in medians.items())
            print(f"  {name}: {'; '.join(shown)}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 6:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
