"""Installs into $STORE/python what a tree declares and the environment of this Python lacks.

Its argument is a `Wanted` of packages.rs, as JSON. It runs with -IS, because an editable install
puts the project on the path of an ordinary Python, and none of the code there may run here. It runs
for every verdict, so what only an installation needs is imported late.
"""

from __future__ import annotations

import importlib
import json
import os
import re
import site
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

TARGET = os.path.join(os.environ["STORE"], "python")
# The Python that a virtual environment was made from has no editable install of the project.
BASE_PYTHON = os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def read(*path: str) -> str:
    try:
        with open(os.path.join(*path), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def packages_in(folders: Iterable[str]) -> dict[str, str]:
    """The path of the metadata of each package, by its name. An earlier folder comes first."""
    found: dict[str, str] = {}
    for folder in filter(os.path.isdir, folders):
        for entry in os.listdir(folder):
            stem, extension = os.path.splitext(entry)
            if extension in (".dist-info", ".egg-info"):
                found.setdefault(normalised(stem.split("-")[0]), os.path.join(folder, entry))
    return found


def fields(metadata: str, name: str) -> list[str]:
    text = read(metadata, "METADATA") or read(metadata, "PKG-INFO") or read(metadata)
    return re.findall(rf"(?m)^{name}: (.*)", text.partition("\n\n")[0])


class Environment:
    """What an ordinary start of this Python would find."""

    def __init__(self) -> None:
        prefix = os.path.dirname(os.path.dirname(sys.executable))
        self.settings = read(prefix, "pyvenv.cfg")
        self.base_folders = [site.getusersitepackages(), *site.getsitepackages([sys.base_prefix])]
        self.folders = self.base_folders
        if self.settings:
            sys.prefix = prefix
            sees_base = "include-system-site-packages = true" in self.settings
            self.folders = site.getsitepackages([prefix]) + (self.folders if sees_base else [])
        self.packages = packages_in(self.folders)

    def version(self, name: str) -> str:
        return "".join(fields(self.packages[name], "Version")[:1])

    def is_synced(self, name: str) -> bool:
        """Whether a tool that follows the lock installed the package."""
        return read(self.packages[name], "INSTALLER").lower().startswith(("uv", "poetry"))

    def satisfies(self, requirement: Any) -> bool:
        name = normalised(requirement.name)
        if name not in self.packages:
            return False
        if requirement.specifier and not allows(requirement, self.version(name)):
            return False
        needed = fields(self.packages[name], "Requires-Dist") if requirement.extras else []
        by_extras = [found for extra in requirement.extras for found in parse(needed, extra)]
        return all(normalised(found.name) in self.packages for found in by_extras)

    def pip_folders(self) -> list[str]:
        """Where pip can be imported from. An environment that uv made has none of its own."""
        folders = self.folders + self.base_folders
        found = [folder for folder in folders if os.path.isdir(os.path.join(folder, "pip"))]
        bundled = os.path.join(os.path.dirname(os.__file__), "ensurepip", "_bundled")
        for folder in filter(os.path.isdir, [bundled, "/usr/share/python-wheels"]):
            found += [f"{folder}/{name}" for name in os.listdir(folder) if name.startswith("pip-")]
        return found[:1]


def load_requirement_class() -> Any:
    """Import the reader of requirements from wherever there is one, or else fetch it."""
    sys.path += ENVIRONMENT.folders + ENVIRONMENT.pip_folders()
    for package in ["packaging", "pip._vendor.packaging"]:
        try:
            return importlib.import_module(f"{package}.requirements").Requirement
        except ImportError:
            continue

    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        install(["packaging"], [[]], folder)
        sys.path.insert(0, folder)
        return importlib.import_module("packaging.requirements").Requirement


def parse(lines: Iterable[str], extra: str = "") -> list[Any]:
    """The requirements that apply to this Python, without their markers."""
    requirements = []
    for line in lines:
        try:
            requirement = Requirement(line)
            if requirement.marker and not requirement.marker.evaluate({"extra": extra}):
                continue
        except ValueError as error:
            print(f"{line} is no valid requirement: {error}", file=sys.stderr)
            continue
        requirement.marker = None
        requirements.append(requirement)
    return requirements


def allows(requirement: Any, version: str) -> bool:
    try:
        return bool(requirement.specifier.contains(version, prereleases=True))
    except ValueError:
        return False


def locked_versions(lines: list[str], declared: list[Any]) -> dict[str, str]:
    """The one version of each package that the lock has for this Python.

    The work may have changed a requirement and not the lock, and then the requirement holds.
    """
    versions: dict[str, set[str]] = {}
    for line in lines:
        if ";" not in line or parse([line]):
            name, _, version = line.partition(";")[0].partition("==")
            versions.setdefault(normalised(name), set()).add(version)
    locked = {name: min(found) for name, found in versions.items() if len(found) == 1}
    return agreeing(locked, declared)


def agreeing(versions: dict[str, str], declared: list[Any]) -> dict[str, str]:
    named = ((normalised(requirement.name), requirement) for requirement in declared)
    refused = {name for name, one in named if name in versions and not allows(one, versions[name])}
    return {name: version for name, version in versions.items() if name not in refused}


def as_pins(versions: dict[str, str]) -> list[str]:
    return [f"{name}=={version}" for name, version in versions.items() if version]


def installers() -> list[list[str]]:
    """The one that made the environment comes first, since the user has set it up."""
    import shutil

    run_pip = (
        "import runpy, sys; sys.path.append(sys.argv.pop(1));"
        "runpy.run_module('pip', run_name='__main__', alter_sys=True)"
    )
    options = ["--no-cache-dir", "--disable-pip-version-check", "--retries", "1"]
    pip = [
        [BASE_PYTHON, "-ISc", run_pip, folder, "install", *options]
        for folder in ENVIRONMENT.pip_folders()
    ]
    uv = [["uv", "pip", "install", "--no-cache", "--compile-bytecode", "--python", BASE_PYTHON]]
    if not shutil.which("uv"):
        return pip
    return uv + pip if "\nuv = " in ENVIRONMENT.settings else pip + uv


def install(requirements: list[str], constraints: list[list[str]], target: str) -> None:
    """Install under the first of `constraints` that can be met, or else exit with the cause."""
    import shutil
    import subprocess
    import tempfile

    causes = []
    # In the project, an installer would read its settings, and take a name for a file there.
    with tempfile.TemporaryDirectory() as folder:
        for installer in installers():
            for lines in constraints:
                with open(os.path.join(folder, "constraints"), "w", encoding="utf-8") as file:
                    file.write("\n".join(lines))
                command = [*installer, "-q", "-c", "constraints", "--target", "new", *requirements]
                run = subprocess.run(
                    command, cwd=folder, capture_output=True, text=True, check=False
                )
                if run.returncode == 0:
                    use_python_on_path(os.path.join(folder, "new", "bin"))
                    os.makedirs(target, exist_ok=True)
                    subprocess.run(["cp", "-Rp", "new/.", target], cwd=folder, check=True)
                    return
                shutil.rmtree(os.path.join(folder, "new"), ignore_errors=True)
                if not re.search("ResolutionImpossible|No solution found", run.stderr):
                    break
            causes.append(run.stderr.strip())
    sys.exit(causes[0] if causes else f"neither pip nor uv is there to install {requirements[0]}")


def use_python_on_path(programs: str) -> None:
    """Make scripts start with the Python of the check, which sees the environment too."""
    start = re.compile(rb"\A#!(?:.*python.*|/bin/sh\n'''exec' .*\n' ''')\n")
    for name in os.listdir(programs) if os.path.isdir(programs) else []:
        with open(os.path.join(programs, name), "r+b") as file:
            content, is_script = start.subn(b"#!/usr/bin/env python3\n", file.read())
            if is_script:
                file.seek(0)
                file.write(content)
                file.truncate()


def remove_from_store(names: list[str]) -> None:
    """A tool may depend on the project itself, whose published code must not be what is tested."""
    import shutil

    packages = packages_in([TARGET])
    for metadata in (packages[name] for name in names if name in packages):
        for line in read(metadata, "RECORD").splitlines():
            path = os.path.normpath(os.path.join(TARGET, line.rsplit(",", 2)[0]))
            if path.startswith(TARGET + os.sep) and os.path.isfile(path):
                os.remove(path)
        shutil.rmtree(metadata, ignore_errors=True)
    for folder, _, _ in os.walk(TARGET, topdown=False):
        if not os.listdir(folder):
            os.rmdir(folder)


def main(wanted: dict[str, list[str]]) -> None:
    present, local = ENVIRONMENT.packages, wanted["local_names"]
    is_users = ENVIRONMENT.settings or "CONDA_PREFIX" in os.environ or present.keys() & local

    required, development = parse(wanted["required"]), parse(wanted["development"])
    optional = development + parse(wanted["if_present"])
    declared = required + [one for one in optional if normalised(one.name) in present]
    declared += [] if is_users else development
    lacking = {str(one) for one in declared if not ENVIRONMENT.satisfies(one)}

    # An environment that uv or Poetry made may be older than the lock beside it.
    locked = locked_versions(wanted["pins"], declared)
    changed = {normalised(line.partition("==")[0]) for line in wanted["changed_pins"]}
    for name in (locked.keys() & present.keys()).difference(local):
        if ENVIRONMENT.version(name) != locked[name]:
            (pin,) = parse(as_pins({name: locked[name]}))
            if (name in changed or ENVIRONMENT.is_synced(name)) and not ENVIRONMENT.satisfies(pin):
                lacking.add(str(pin))
    if not lacking:
        return

    # What is installed hides the versions that the user has, so it should keep to them if it can.
    bounds = [f"{one.name}{one.specifier}" for one in declared if str(one) not in lacking]
    current = {name: ENVIRONMENT.version(name) for name in present if name not in local}
    kept = {name: version for name, version in current.items() if re.match(r"[\d.]+$", version)}
    preferences = [{**agreeing(kept, declared), **locked}, locked, {}]
    install(sorted(lacking), [bounds + as_pins(versions) for versions in preferences], TARGET)
    remove_from_store(local)


ENVIRONMENT = Environment()
Requirement = load_requirement_class()
main(json.loads(sys.argv[1]))
