#!/usr/bin/env python3
"""Pack a release, serve it on loopback, and install it each way into an empty home.

    tools/releases.py [--cargo] PROGRAM [NEWER_PROGRAM]

It needs uv, pipx, npm and what dist/requirements.txt lists. Without a newer build, the release that
the archive's copy updates to is a script that passes for one. With --cargo, the last commit is also
built and installed by Cargo, which takes many minutes, and the CPU time of that is printed.
"""

import hashlib
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from scratch import REPOSITORY, Scratch, scratch

NAME = (REPOSITORY / "dist/NAME").read_text().strip()


@dataclass
class Release:
    """A release's folder, which is also served as an index for pip and a registry for npm."""

    packer: Scratch
    folder: Path
    url: str

    def command(self, program: Path) -> str:
        return f"OUROBOROS_RELEASES={self.url} {REPOSITORY}/dist/package.sh {self.folder} {program}"

    def pack(self, program: Path) -> None:
        self.packer.sh(f"OUROBOROS_TRIAL=1 {self.command(program)}")
        shutil.copytree(self.folder / "pypi", self.folder / "simple" / NAME, dirs_exist_ok=True)
        versions = {}
        for package in (self.folder / "npm").iterdir():
            with tarfile.open(package) as archive:
                manifest = archive.extractfile("package/package.json")
                assert manifest
                fields = json.load(manifest)
            digest = hashlib.sha1(package.read_bytes()).hexdigest()
            source = {"tarball": f"{self.url}/npm/{package.name}", "shasum": digest}
            versions[fields["version"]] = fields | {"dist": source}
        tags = {"latest": (self.folder / "VERSION").read_text().strip()}
        listing = {"name": NAME, "dist-tags": tags, "versions": versions}
        self.packer.write(self.folder / "registry" / NAME, listing)

    @property
    def checksum(self) -> Path:
        [checksum] = self.folder.glob("*.sha256")
        return checksum

    @contextmanager
    def user(self) -> Iterator[Scratch]:
        """An empty home, whose package managers know of no package but ours."""
        with scratch(self.packer.program) as box:
            for tool in "uv", "uvx", "pipx", "npx":
                found = shutil.which(tool) or sys.exit(f"{tool} is not installed.")
                (box.root / "bin" / tool).symlink_to(found)
            box.env |= {
                "PIP_INDEX_URL": f"{self.url}/simple",
                "UV_DEFAULT_INDEX": f"{self.url}/simple",
                "UV_PYTHON_DOWNLOADS": "never",
                "npm_config_registry": f"{self.url}/registry",
                "npm_config_prefix": str(box.home / ".local"),
                "npm_config_audit": "false",
                "npm_config_update_notifier": "false",
            }
            box.program = box.home / ".local/bin/ouroboros"
            yield box


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object, **__: object) -> None:
        pass


def script(box: Scratch, name: str, lines: str) -> Path:
    path = box.root / name
    box.write(path, f"#!/bin/sh\n{lines}\n")
    path.chmod(0o755)
    return path


def runs_a_seed(box: Scratch) -> None:
    assert box.run("demo")[1]["verdict"] == "approved"
    box.configure({"orchestrator": {"runtime_backend": "command", "command": ["touch", "made"]}})
    # A check must get the user's Python, and not that of the environment which holds the program.
    python = box.sh("command -v python3").strip()
    check = f'test -e made && test "$(command -v python3)" = {python}'
    criterion = {"description": "It is made", "verify_command": check}
    box.write(box.project / "seed.yaml", {"goal": "Make it", "acceptance_criteria": [criterion]})
    assert box.run("run", "seed.yaml", "--checks-only")[1]["verdict"] == "approved"
    assert box.run("seed", "check", "no such file")[0] == 2


def passes_on_input_and_signals(box: Scratch, launcher: Path) -> None:
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    # A shell's background job starts with this ignored, and the program would inherit that.
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    for sent, status in (signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGQUIT, -3):
        with subprocess.Popen(
            [launcher, "mcp", "serve"],
            cwd=box.project,
            env=box.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            assert server.stdin and server.stdout
            print(json.dumps(request), file=server.stdin, flush=True)
            assert "serverInfo" in json.loads(server.stdout.readline())["result"]
            server.send_signal(sent)
            assert server.wait(timeout=30) == status, (sent, server.returncode)


def leaves_updates_to(box: Scratch, command: str) -> None:
    status, refusal = box.run("update")
    assert status == 2 and command in json.dumps(refusal), refusal


def refuses_an_unfit_program(release: Release) -> None:
    # This system's own programs need its glibc, which is newer than a release may.
    unfit = release.packer.root / "unfit"
    shutil.copy("/bin/true", unfit)
    os.truncate(unfit, 35_000_001)
    refusal = release.packer.sh(f"! {release.command(unfit)} 2>&1")
    assert "more than 35000000 bytes" in refusal and "glibc newer" in refusal, refusal
    assert not release.folder.exists()


def through_managers(release: Release) -> None:
    for install, launcher, update in (
        ("uv tool install", NAME, f"uv tool upgrade {NAME}"),
        ("pipx install", NAME, f"pipx upgrade {NAME}"),
        ("npm install -g", "ouroboros", f"npm install -g {NAME}"),
    ):
        with release.user() as box:
            box.sh(f"{install} {NAME}")
            runs_a_seed(box)
            passes_on_input_and_signals(box, box.program.with_name(launcher))
            leaves_updates_to(box, update)
        print(f"Installed with `{install}`.")
    for run, update in ("uvx", f"uvx {NAME}@latest"), ("npx --yes", f"npm install -g {NAME}"):
        with release.user() as box:
            box.program = script(box, "once", f'exec {run} {NAME} "$@"')
            runs_a_seed(box)
            leaves_updates_to(box, update)
        print(f"Ran with `{run}`.")


def through_the_installer(release: Release, newer: Path | None) -> None:
    with release.user() as box:
        install = f"curl -fsS {release.url}/install.sh | sh"
        honest = release.checksum.read_text()
        assert honest[:64] in (release.folder / "ouroboros.rb").read_text()
        release.checksum.write_text("0" * 64)
        assert "checksum" in box.sh(f"! {install} 2>&1") and not (box.home / ".local").exists()
        release.checksum.write_text(honest)
        assert "ouroboros setup" in box.sh(install)
        assert (box.home / ".local/share/man/man1/ouroboros-run.1").exists()
        runs_a_seed(box)

        # The link that an earlier `uv tool install` left does not make this copy uv's.
        box.program.with_name(NAME).symlink_to("/bin/true")
        box.run("config", "set", "update.url", release.url)
        assert box.run("update")[1]["available"] is False
        if newer is None:
            version = '[ "$1" != --version ] || exec echo ouroboros 99.0.0'
            passed_on = f'echo "$@" >> ~/calls\nexec {release.packer.program} "$@"'
            newer = script(box, "newer", f"{version}\n{passed_on}")
        release.pack(newer.resolve())
        honest, before = release.checksum.read_text(), box.program.read_bytes()
        assert box.run("update", "--check")[1]["available"]
        release.checksum.write_text("0" * 64)
        status, refusal = box.run("update")
        assert status == 1 and "checksum" in refusal["error"], refusal
        release.checksum.write_text(honest)
        box.write(box.home / ".local/.crates.toml", '"ouroboros-cli 0.1.0" = []')
        leaves_updates_to(box, "cargo install")
        assert box.program.read_bytes() == before

        (box.home / ".local/.crates.toml").unlink()
        assert box.run("update")[1]["updated"]
        assert box.program.read_bytes() == newer.read_bytes()
        if (calls := box.home / "calls").exists():
            assert calls.read_text().endswith("setup refresh --yes\n")
        runs_a_seed(box)
        print(
            f"Installed the archive, and updated to {box.sh(f'{box.program} --version').strip()}."
        )


def through_cargo(release: Release) -> None:
    with release.user() as box:
        # Cargo keeps its own home, with the registry's settings, but reuses no earlier build.
        cold = {"CARGO_TARGET_DIR": str(box.root / "target"), "RUSTC_WRAPPER": ""}
        source = ["--git", REPOSITORY.as_uri(), "ouroboros-cli"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(
            ["cargo", "install", "--locked", "--root", str(box.home / ".local"), *source],
            cwd=box.project,
            env=os.environ | cold,
            check=True,
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        user, system = after.ru_utime - before.ru_utime, after.ru_stime - before.ru_stime
        runs_a_seed(box)
        leaves_updates_to(box, "cargo install")
        print(
            f"Installed {box.program.stat().st_size} bytes with Cargo in {user + system:.0f} s "
            f"of CPU time ({user:.0f} user, {system:.0f} system)."
        )


def main(program: Path, newer: Path | None, with_cargo: bool) -> None:
    assert f"uvx {NAME} " in (REPOSITORY / "docs/install.md").read_text(), "rename it in the docs"
    with scratch(program) as packer:
        packer.env["npm_config_update_notifier"] = "false"
        folder = packer.root / "release"
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=str(folder)))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        release = Release(packer, folder, f"http://127.0.0.1:{server.server_port}")

        refuses_an_unfit_program(release)
        release.pack(packer.program)
        through_managers(release)
        through_the_installer(release, newer)
        if with_cargo:
            through_cargo(release)


if __name__ == "__main__":
    paths = [Path(word) for word in sys.argv[1:] if word != "--cargo"]
    if len(paths) not in (1, 2):
        sys.exit(__doc__)
    main(paths[0], paths[1] if paths[1:] else None, "--cargo" in sys.argv)
