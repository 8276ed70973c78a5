"""A throwaway home and project in which to run the built program as a user would."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parent.parent
DEMO = REPOSITORY / "crates/cli/demo"
COMMIT = "git init -qb main; git add -A; git -c user.name=t -c user.email=t@t commit -qm base"


class Scratch:
    def __init__(self, root: Path, program: Path) -> None:
        self.root, self.program = root, program.resolve()
        self.home, self.project = root / "home", root / "project"
        self.home.mkdir()
        self.project.mkdir()
        # Only named tools are on PATH, so that no agent of the developer's can be found.
        tools = root / "bin"
        tools.mkdir()
        for name in ("cargo", "rustc", "rustdoc", "node", "npm", "jest", "vitest", "bwrap"):
            if found := shutil.which(name):
                (tools / name).symlink_to(found)
        certificates = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "PIP_CERT")
        self.env = {name: os.environ[name] for name in certificates if name in os.environ} | {
            "HOME": str(self.home),
            "PATH": f"{tools}:{Path(sys.executable).parent}:/usr/bin:/bin",
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
            "LANG": "C.UTF-8",
        }

    def write(self, path: Path, content: Any) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def configure(self, settings: dict[str, Any]) -> None:
        self.write(self.home / ".ouroboros/config.yaml", settings)

    def lay_out_demo(self) -> None:
        """The demo's project, with its scripted agent in every role."""
        if not (self.root / "demo").exists():
            shutil.copytree(DEMO, self.root / "demo")
            shutil.copytree(DEMO / "project", self.project, dirs_exist_ok=True)
            self.sh(f"mkdir .ouroboros; mv mechanical.toml .ouroboros; {COMMIT}")
        agent = ["bash", str(self.root / "demo/agent.sh")]
        self.configure({"orchestrator": {"runtime_backend": "command", "command": agent}})

    def sh(self, script: str) -> str:
        return subprocess.check_output(
            ["bash", "-ec", script], cwd=self.project, env=self.env, text=True, timeout=300
        )

    def run(self, *arguments: str, typed: str = "") -> tuple[int, Any]:
        """The exit status and the JSON result. Progress goes to our own stderr."""
        command = [str(self.program), *arguments, "--json"]
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.env,
            input=typed,
            stdout=subprocess.PIPE,
            text=True,
            check=False,
        )
        return done.returncode, json.loads(done.stdout)


@contextmanager
def scratch(program: Path) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="scratch-") as root:
        yield Scratch(Path(root).resolve(), program)


def only_loopback() -> None:
    """Start this script again in a network namespace that has nothing but loopback."""
    if "OUROBOROS_ISOLATED" not in os.environ:
        script = 'ip link set lo up && OUROBOROS_ISOLATED=1 exec "$@"'
        user = [] if os.geteuid() == 0 else ["--map-root-user"]
        os.execvp(
            "unshare",
            ["unshare", *user, "--net", "sh", "-c", script, "-", sys.executable, *sys.argv],
        )
