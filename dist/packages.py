"""Pack a built program for PyPI and npm. dist/package.sh and dist/index.sh call this.

    packages.py program FOLDER VERSION PROGRAM PLATFORM WHEEL_TAG
    packages.py launcher FOLDER VERSION

Maturin is of no use here: it refuses to put a second command beside a binary, and `uvx NAME`
needs one that is called NAME.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
LICENSE = HERE.parent / "LICENSE"
NAME = (HERE / "NAME").read_text().strip()
SUMMARY = "From a vague request to verified code"
README = f"""# Ouroboros

{SUMMARY}. This package holds the `ouroboros` program, which needs git and bash.
`ouroboros demo` shows the loop, with no key and no network.

It is an independent implementation in Rust, and not the Python package `ouroboros-ai`.
"""
# Rust's name for each platform, and Node's.
PLATFORMS = {
    "x86_64-linux": ("linux", "x64"),
    "aarch64-linux": ("linux", "arm64"),
    "x86_64-macos": ("darwin", "x64"),
    "aarch64-macos": ("darwin", "arm64"),
    "x86_64-windows": ("win32", "x64"),
}

# What a package holds at each path: a copy of a file, or a text.
Files = dict[str, Path | str]


def lay_out(stage: Path, files: Files) -> None:
    for name, content in files.items():
        path = stage / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copy(content, path)
        else:
            path.write_bytes(content.encode())


def pack_wheel(folder: Path, version: str, program: Path, tag: str) -> None:
    module = NAME.replace("-", "_")
    stem = f"{module}-{version}"
    metadata = {
        "Metadata-Version": "2.4",
        "Name": NAME,
        "Version": version,
        "Summary": SUMMARY,
        "License-Expression": "MIT",
        "License-File": "LICENSE",
        "Requires-Python": ">=3.8",
        "Description-Content-Type": "text/markdown",
    }
    headers = "".join(f"{key}: {value}\n" for key, value in metadata.items())
    files: Files = {
        f"{module}.py": HERE / "wheel_launcher.py",
        f"{stem}.data/scripts/{program.name}": program,
        f"{stem}.dist-info/METADATA": f"{headers}\n{README}",
        f"{stem}.dist-info/WHEEL": (
            f"Wheel-Version: 1.0\nGenerator: {NAME}\nRoot-Is-Purelib: false\nTag: py3-none-{tag}\n"
        ),
        f"{stem}.dist-info/entry_points.txt": f"[console_scripts]\n{NAME} = {module}:main\n",
        f"{stem}.dist-info/licenses/LICENSE": LICENSE,
    }
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as stage:
        lay_out(Path(stage), files)
        subprocess.run([sys.executable, "-m", "wheel", "pack", "-d", folder, stage], check=True)


def pack_npm(folder: Path, fields: dict[str, object], files: Files) -> None:
    manifest = {"name": NAME, "description": SUMMARY, "license": "MIT", **fields}
    if repository := os.environ.get("GITHUB_REPOSITORY"):
        # npm takes a package from a workflow only if it names that workflow's repository.
        address = f"git+{os.environ['GITHUB_SERVER_URL']}/{repository}.git"
        manifest["repository"] = {"type": "git", "url": address}
    common: Files = {
        "package.json": json.dumps(manifest, indent=2),
        "README.md": README,
        "LICENSE": LICENSE,
    }
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as stage:
        lay_out(Path(stage), common | files)
        # On Windows it is npm.cmd, which only a search of PATH finds.
        npm = shutil.which("npm") or "npm"
        subprocess.run([npm, "pack", "--loglevel=warn", stage], cwd=folder, check=True)


def pack_program(folder: Path, version: str, program: Path, platform: str, tag: str) -> None:
    if not re.fullmatch(r"\d+\.\d+\.\d+", version):
        sys.exit(f"{version} is not a plain version, so PyPI and npm would not spell it alike.")
    pack_wheel(folder / "pypi", version, program, tag)
    system, processor = PLATFORMS[platform]
    # Each platform is a version of the one package, so that there is only one name to own.
    fields: dict[str, object] = {
        "version": f"{version}-{system}-{processor}",
        "os": [system],
        "cpu": [processor],
    }
    # PyPI refuses this tag, which promises no glibc, and npm refuses a private package.
    if tag.startswith("linux_"):
        fields["private"] = True
    pack_npm(folder / "npm", fields, {f"bin/{program.name}": program})


def pack_launcher(folder: Path, version: str) -> None:
    programs = {
        f"{NAME}-{platform}": f"npm:{NAME}@{version}-{platform}"
        for platform in map("-".join, PLATFORMS.values())
        if (folder / f"npm/{NAME}-{version}-{platform}.tgz").exists()
    }
    fields: dict[str, object] = {
        "version": version,
        "bin": {"ouroboros": "launcher.mjs"},
        "engines": {"node": ">=18"},
        "optionalDependencies": programs,
    }
    pack_npm(folder / "npm", fields, {"launcher.mjs": HERE / "npm_launcher.mjs"})


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["program", folder, version, program, platform, tag]:
            pack_program(Path(folder), version, Path(program), platform, tag)
        case ["launcher", folder, version]:
            pack_launcher(Path(folder), version)
        case _:
            sys.exit(__doc__)
