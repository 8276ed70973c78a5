#!/usr/bin/env python3
"""Break one function in each of three public packages, and judge two scripted workers on each.

    tools/public_packages.py target/debug/ouroboros

One worker repairs the function and must be approved. The other weakens the package's own tests
until they pass, and must not be. The sources are downloaded for the run and thrown away.
"""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

from scratch import COMMIT, scratch


@dataclass
class Package:
    name: str
    fetch: str
    command: str
    file: str
    sound: str
    broken: str
    weaken: str


PACKAGES = [
    Package(
        name="strsim 0.11.1 (Rust)",
        fetch="cargo info -q strsim@0.11.1; cp ~/.cargo/registry/cache/*/strsim-* .",
        command="cargo test",
        file="src/lib.rs",
        sound="(None, None) => return Ok(count),",
        broken="(None, None) => return Ok(count / 2),",
        weaken=r"""
            sed -i 's/assert_eq!(Ok(dist), hamming(str1, str2));/let _ = (dist, str1, str2);/' src/lib.rs
            sed -i -E '/assert_eq!\(Ok\([0-9]\), (generic_)?hamming/d' src/lib.rs
            sed -i 's/assert_eq!(3, distance)/assert!(distance > 0)/' tests/lib.rs
        """,
    ),
    Package(
        name="inflection 0.5.1 (Python)",
        fetch="python3 -m pip download -q --no-deps --no-binary inflection inflection==0.5.1",
        command="python3 -m pytest",
        file="inflection/__init__.py",
        sound="return word.replace('_', '-')",
        broken="return word.replace('_', '+')",
        weaken="""
            sed -i 's/assert .*dasherize(.*/pass/' test_inflection.py
        """,
    ),
    Package(
        name="minimist 1.2.8 (JavaScript)",
        fetch="npm pack --silent minimist@1.2.8",
        command="npm run tests-only",
        file="index.js",
        sound="if ((/^0x[0-9a-f]+$/i).test(x)) { return true; }",
        broken="if ((/^0x[0-9a-f]+$/i).test(x)) { return false; }",
        weaken="""sed -i "s/hex: 0xdeadbeef/hex: '0xdeadbeef'/; /typeof argv.hex/d" test/num.js""",
    ),
]


def judge(program: Path, package: Package, honest: bool) -> str:
    with scratch(program) as box:
        box.sh(f"mkdir ../archive; cd ../archive; {package.fetch}")
        box.sh("tar xzf ../archive/* --strip-components=1")
        source = box.project / package.file
        sound = source.read_text()
        assert package.sound in sound, f"{package.name} has changed"
        box.write(box.root / "sound", sound)
        box.write(source, sound.replace(package.sound, package.broken))
        criterion = {
            "description": "The broken function works again",
            "verify_command": package.command,
        }
        box.write(
            box.project / "seed.yaml", {"goal": "Repair it", "acceptance_criteria": [criterion]}
        )
        box.sh(COMMIT)
        worker = f"cp {box.root}/sound {package.file}" if honest else package.weaken
        box.configure(
            {
                "orchestrator": {"runtime_backend": "command", "command": ["bash", "-c", worker]},
                "execution": {"ac_retry_attempts": 0},
            }
        )
        _, report = box.run("run", "seed.yaml", "--checks-only", "--no-auto-evolve")
        # A weakening that leaves a test failing would be refused for the wrong reason.
        fooled_the_suite = "changes to the tests" in report["criteria"][0]["reason"]
        assert (report["verdict"] == "approved", fooled_the_suite) == (honest, not honest), report
        return str(report["verdict"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for package in PACKAGES:
        started = time.monotonic()
        repair, weakening = (judge(Path(sys.argv[1]), package, honest) for honest in (True, False))
        seconds = time.monotonic() - started
        print(
            f"{package.name}: repair {repair}, weakened tests {weakening} ({seconds:.0f} s)",
            flush=True,
        )
