"""Names unittest's results and pytest's reports for Ouroboros, and measures a runner's coverage.

Unittest itself names only the failures. Python imports this at start-up. Unless coverage is asked
for, it loads no module that the program has not asked for.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

REPORT = "OUROBOROS_UNITTEST_REPORT"
PYTEST_RUN = "OUROBOROS_PYTEST_RUN"
COVERAGE_REPORT = "OUROBOROS_COVERAGE_REPORT"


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


class Measurement:
    """Coverage.py at work in this process. It gives no figure rather than a wrong one."""

    def __init__(self, report: str) -> None:
        self.report, self.folder, self.process = report, os.getcwd(), os.getpid()
        self.coverage: Any = None

    def start(self) -> None:
        import atexit

        measurer = __import__("coverage").Coverage
        if measurer.current():
            return
        coverage = measurer(data_file=None)
        concurrency = set(coverage.get_option("run:concurrency") or [])
        # Such a project counts on what its child processes cover.
        if "multiprocessing" in concurrency or getattr(coverage.config, "patch", None):
            return

        self.narrow(coverage.config)
        if hasattr(sys, "monitoring") and concurrency <= {"thread"}:
            start_monitoring(coverage)
        else:
            start_tracing(coverage)
        self.coverage = coverage
        atexit.register(quietly, self.write_report)

        # The project may measure too, as with pytest-cov, and two at once disturb each other.
        start_other = measurer.start

        def give_way(other: Any) -> Any:
            measurer.start = start_other
            quietly(self.stop)
            return start_other(other)

        measurer.start = give_way

    def narrow(self, config: Any) -> None:
        # Only lines are read, and they are much cheaper to measure than branches and contexts.
        config.branch = config.parallel = config.sigterm = False
        config.dynamic_context = None

        # Coverage.py would take this file, and the packages in the store, for the project's.
        def is_apart(folder: str) -> bool:
            return os.path.commonpath([folder, self.folder]) not in (folder, self.folder)

        folders = map(os.path.abspath, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        others = [f"{folder}/*" for folder in folders if is_apart(folder)]
        config.run_omit = [*(config.run_omit or []), *others]

    def stop(self) -> Any:
        coverage, self.coverage = self.coverage, None
        if coverage:
            coverage.stop()
        return coverage

    def write_report(self) -> None:
        coverage = self.stop()
        # Under xdist, the tests have run in other processes.
        if not coverage or os.getpid() != self.process or "xdist.dsession" in sys.modules:
            return
        os.chdir(self.folder)
        draft = f"{self.report}.draft"
        coverage.lcov_report(outfile=draft, ignore_errors=True)
        with open(draft, encoding="utf-8") as file:
            if any(line.startswith("DA:") for line in file):
                os.replace(draft, self.report)


def start_monitoring(coverage: Any) -> None:
    """Use sys.monitoring, for which older versions of coverage.py have only a variable."""
    coverage.config.core = os.environ["COVERAGE_CORE"] = "sysmon"
    try:
        coverage.start()
    finally:
        del os.environ["COVERAGE_CORE"]


def start_tracing(coverage: Any) -> None:
    coverage.start()
    # At each call the tracer takes a lock in Python code. That is slow, and a test that reaches the
    # limit of recursion finds that code in its traceback. No lock is needed for data that is read
    # only at the end, so a built-in whose call does not count towards that limit takes its place.
    for tracer in getattr(getattr(coverage, "_collector", None), "tracers", []):
        if hasattr(tracer, "lock_data"):
            tracer.lock_data = tracer.unlock_data = tuple


def quietly(action: Callable[[], Any]) -> None:
    """Whatever goes wrong in our own work, the tests must not notice."""
    import contextlib
    import warnings

    with warnings.catch_warnings(), contextlib.suppress(Exception):
        warnings.simplefilter("ignore")
        action()


def measure_if_asked() -> None:
    # The variable goes, so that no runner that a test starts is measured.
    report = os.environ.pop(COVERAGE_REPORT, None)
    if report:
        quietly(Measurement(report).start)


def name_pytest_run() -> None:
    """Give this run a report of its own, whose name sorts after those of earlier runs."""
    # A pytest that a test starts keeps the name, so that the outer one writes over its report.
    folder = os.environ.get("OUROBOROS_REPORTS", "")
    if PYTEST_RUN in os.environ or not os.path.isdir(folder):
        return
    import time
    import zlib

    arguments = getattr(sys, "argv", [])
    # A shell changes these two by itself, as when it starts its last command in its own place.
    variables = sorted(item for item in os.environ.items() if item[0] not in ("_", "SHLVL"))
    call = (sys.executable, arguments, os.getcwd(), variables)
    mark = zlib.crc32(ascii(call).encode())
    # In `pytest || pytest --lf`, and in a loop of one call, only a test's last try counts.
    is_repeated = any(name.endswith(f"-{mark}.xml") for name in os.listdir(folder))
    is_retry = is_repeated or "--lf" in arguments or "--last-failed" in arguments
    os.environ[PYTEST_RUN] = f"{time.time_ns()}-{mark}{'-again' if is_retry else ''}"


class Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in ("pytest", "unittest.__main__"):
            measure_if_asked()
        if name == "pytest":
            quietly(name_pytest_run)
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
# Django loads the project before it loads any runner.
if [os.path.basename(word) for word in getattr(sys, "argv", [])[:2]] == ["manage.py", "test"]:
    measure_if_asked()
