"""Names each unittest result for Ouroboros: unittest itself names only the failures.

Python imports this at start-up. It loads no module that the program has not asked for.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

REPORT = "OUROBOROS_UNITTEST_REPORT"


def watch(results: Any, report: str) -> None:
    start, stop, add_error = results.startTest, results.stopTest, results.addError
    running: list[tuple[Any, tuple[int, int]]] = []

    def write(test: Any, state: str) -> None:
        name = " ".join(test.id().split())
        with open(report, "a", encoding="utf-8") as file:
            file.write(f"{state} {name}\n")

    def counts(result: Any) -> tuple[int, int]:
        bad = result.failures + result.errors + result.unexpectedSuccesses
        return len(bad), len(result.skipped) + len(result.expectedFailures)

    def start_test(result: Any, test: Any) -> None:
        # A suite that a test runs, here or in a child, is that test's own business.
        os.environ.pop(REPORT, None)
        if not running:
            write(test, "started")
        running.append((test, counts(result)))
        start(result, test)

    def stop_test(result: Any, test: Any) -> None:
        stop(result, test)
        if running and running[-1][0] is test:
            (failed, skipped), now = running.pop()[1], counts(result)
            if not running:
                state = "skipped" if now[1] > skipped else "passed"
                write(test, "failed" if now[0] > failed else state)

    def add_fixture_error(result: Any, test: Any, error: Any) -> None:
        if not running:
            write(test, "unloaded")
        add_error(result, test, error)

    results.startTest, results.stopTest = start_test, stop_test
    results.addError = add_fixture_error


class Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = find_elsewhere(name, path) if name == "unittest.runner" else None
        if spec and spec.loader and REPORT in os.environ:
            loader: Any = spec.loader
            load, report = loader.exec_module, os.environ[REPORT]

            def load_and_watch(module: ModuleType) -> None:
                load(module)
                watch(module.TextTestResult, report)

            loader.exec_module = load_and_watch
        return spec


def find_elsewhere(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    others = (finder for finder in sys.meta_path if not isinstance(finder, Finder))
    return next(filter(None, (finder.find_spec(name, path) for finder in others)), None)


def run_displaced() -> None:
    """Run the sitecustomize that this file stands in front of, if there is one."""
    here = os.path.dirname(__file__)
    spec = find_elsewhere("sitecustomize", [entry for entry in sys.path if entry != here])
    if spec and spec.loader:
        module = type(sys)("sitecustomize")
        module.__file__ = spec.origin
        spec.loader.exec_module(module)


sys.meta_path.insert(0, Finder())
run_displaced()
