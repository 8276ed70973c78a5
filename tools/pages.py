#!/usr/bin/env python3
"""Look at the report and the dashboard in a real Chromium, and at their updates in Firefox too.

    tools/pages.py target/debug/ouroboros AXE_SCRIPT [WORD]

AXE_SCRIPT is axe.min.js of the npm package axe-core. With WORD, only the tests whose names have it
are run. It needs chromium, firefox-esr and geckodriver on PATH, and the Python packages playwright
and selenium.
"""

import sys
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import page_contents
import page_costs
import page_updates
import tabs
from browsers import chromium, dashboard
from playwright.sync_api import Error, expect
from scratch import scratch
from selenium.common.exceptions import WebDriverException

Test = tuple[str, Callable[[], None]]


def tests(program: Path, axe: str) -> Iterator[Test]:
    """Each test is run while this waits, with its browser and its folder still there."""

    def live_tests(name: str, tab: tabs.Tab) -> Iterator[Test]:
        for live_test in page_updates.TESTS:
            yield (
                f"{live_test.__name__} in {name}",
                partial(page_updates.run, live_test, program, tab),
            )

    with chromium() as browser:
        with scratch(program) as box, dashboard(box) as url:
            site = page_contents.Site(box, browser, url, axe)
            for test in [*page_costs.TESTS, *page_contents.TESTS]:
                yield test.__name__, partial(test, site)
        yield from live_tests("Chromium", tabs.ChromiumTab(browser.new_page()))
    with tabs.firefox() as tab:
        yield from live_tests("Firefox", tab)


def main(program: Path, axe: str, word: str = "") -> None:
    expect.set_options(timeout=30_000)
    passed, failed = 0, list[str]()
    for name, test in tests(program, axe):
        if word in name:
            try:
                began = time.monotonic()
                test()
                passed += 1
                print(f"ok      {name} ({time.monotonic() - began:.0f} s)", flush=True)
            except (AssertionError, Error, WebDriverException):
                failed.append(name)
                print(f"FAILED  {name}\n{traceback.format_exc()}", flush=True)
    if failed or not passed:
        sys.exit(f"{passed} passed, and {len(failed)} failed: {', '.join(failed)}")
    print("The pages are sound.")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]).read_text(), *sys.argv[3:])
