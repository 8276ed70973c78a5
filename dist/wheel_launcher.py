"""The command that has the package's name, which is the one that `uvx` and `pipx run` look for.

The command `ouroboros` is the program itself, and starts no Python.
"""

import os
import signal
import subprocess
import sys
from importlib.metadata import files
from pathlib import Path


def main() -> None:
    [entry] = (file for file in files(__name__) or [] if file.stem == "ouroboros")
    program = Path(entry.locate()).resolve()

    # uvx puts its own environment first on PATH, where its Python would run the project's checks
    # without the project's packages. An environment that the user has activated stays.
    first, _, rest = os.environ.get("PATH", "").partition(os.pathsep)
    is_from_uvx = "UV" in os.environ and os.environ.get("VIRTUAL_ENV") != sys.prefix
    if is_from_uvx and Path(first).resolve() == program.parent:
        os.environ["PATH"] = rest

    command = [str(program), *sys.argv[1:]]
    if sys.platform == "win32":
        # Windows cannot replace a process, and its console sends Ctrl-C to the program as well.
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(command))
    # Python ignores these two, and every process that the program starts would inherit that.
    for ignored in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(program, command)
