#!/usr/bin/env python3
"""Pack a release, serve it on loopback, install it into an empty home, and update it.

    tools/releases.py PROGRAM [NEWER_PROGRAM]

Without a newer build, the second release is a script that passes for one.
"""

import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from scratch import REPOSITORY, Scratch, scratch


def runs_a_seed(box: Scratch) -> None:
    assert box.run("demo")[1]["verdict"] == "approved"
    box.configure({"orchestrator": {"runtime_backend": "command", "command": ["touch", "made"]}})
    criterion = {"description": "It is made", "verify_command": "test -e made"}
    box.write(box.project / "seed.yaml", {"goal": "Make it", "acceptance_criteria": [criterion]})
    assert box.run("run", "seed.yaml", "--checks-only")[1]["verdict"] == "approved"


def main(program: Path, newer: Path | None) -> None:
    with scratch(program) as box:
        folder = box.root / "release"
        server = ThreadingHTTPServer(
            ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=str(folder))
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        install = f"curl -fsS {url}/install.sh | sh"

        def release(built: Path) -> Path:
            box.sh(f"OUROBOROS_RELEASES={url} {REPOSITORY}/dist/package.sh {folder} {built}")
            [checksum] = folder.glob("*.sha256")
            return checksum

        checksum = release(box.program)
        honest = checksum.read_text()
        assert honest[:64] in (folder / "ouroboros.rb").read_text()
        checksum.write_text("0" * 64)
        assert "checksum" in box.sh(f"! {install} 2>&1") and not (box.home / ".local").exists()
        checksum.write_text(honest)
        assert "ouroboros setup" in box.sh(install)
        assert (box.home / ".local/share/man/man1/ouroboros-run.1").exists()
        box.program = box.home / ".local/bin/ouroboros"
        runs_a_seed(box)

        box.run("config", "set", "update.url", url)
        assert box.run("update")[1]["available"] is False
        if newer is None:
            newer = box.root / "newer"
            version = '[ "$1" != --version ] || exec echo ouroboros 99.0.0'
            box.write(
                newer,
                f'#!/bin/sh\n{version}\necho "$@" >> ~/calls\nexec {program.resolve()} "$@"\n',
            )
            newer.chmod(0o755)
        checksum, before = release(newer.resolve()), box.program.read_bytes()
        honest = checksum.read_text()
        assert box.run("update", "--check")[1]["available"]
        checksum.write_text("0" * 64)
        status, refusal = box.run("update")
        assert status == 1 and "checksum" in refusal["error"], refusal
        checksum.write_text(honest)
        box.write(box.home / ".local/.crates.toml", '"ouroboros-cli 0.1.0" = []')
        assert "cargo install" in box.run("update")[1]["error"]
        assert box.program.read_bytes() == before

        (box.home / ".local/.crates.toml").unlink()
        assert box.run("update")[1]["updated"]
        assert box.program.read_bytes() == newer.read_bytes()
        if (calls := box.home / "calls").exists():
            assert calls.read_text().endswith("setup refresh --yes\n")
        runs_a_seed(box)
        print(
            f"Installed, and updated to {subprocess.check_output([box.program, '--version']).decode()}"
        )


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else None)
