"""Prints the environment that Poetry keeps outside the project that is named, if there is one."""

from __future__ import annotations

import base64
import configparser
import glob
import hashlib
import os
import sys

LONGEST_NAME = 42


def environments_in(folder: str, name: str) -> list[str]:
    """Those of this project, with the one that Poetry would use last."""
    digest = hashlib.sha256(os.path.realpath(os.getcwd()).encode()).digest()
    own = f"{name}-{base64.urlsafe_b64encode(digest).decode()[:8]}"
    # Where a checkout is not at the path of the project, only the name is left to go by.
    stems = [own] if name == "non-package-mode" else [own, f"{name}-????????"]

    chosen = configparser.ConfigParser()
    chosen.read(os.path.join(folder, "envs.toml"))

    def preference(path: str) -> tuple[bool, float]:
        stem, _, version = os.path.basename(path).rpartition("-py")
        is_chosen = chosen.get(stem, "minor", fallback="").strip('"') == version
        return is_chosen, os.path.getmtime(path)

    for stem in stems:
        found = glob.glob(os.path.join(glob.escape(folder), f"{stem}-py3*"))
        if found:
            return sorted(found, key=preference)
    return []


def main(name: str) -> None:
    if "VIRTUAL_ENV" in os.environ:
        return
    caches = [os.environ.get("XDG_CACHE_HOME", "~/.cache"), "~/.cache", "~/Library/Caches"]
    folders = [f"{cache}/pypoetry/virtualenvs" for cache in caches]
    if "POETRY_CACHE_DIR" in os.environ:
        folders.insert(0, os.environ["POETRY_CACHE_DIR"] + "/virtualenvs")
    if "POETRY_VIRTUALENVS_PATH" in os.environ:
        folders.insert(0, os.environ["POETRY_VIRTUALENVS_PATH"])
    for folder in folders:
        found = environments_in(os.path.expanduser(folder), name[:LONGEST_NAME])
        if found:
            print(os.path.realpath(found[-1]))
            return


main(sys.argv[1])
