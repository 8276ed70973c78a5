#!/usr/bin/env python3
"""Look at the report and the dashboard in a real Chromium.

    tools/pages.py target/debug/ouroboros AXE_SCRIPT

AXE_SCRIPT is axe.min.js of the npm package axe-core. It needs the Python package playwright.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sample_runs
from playwright.sync_api import Browser, Page, expect, sync_playwright
from scratch import Scratch, scratch


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def dashboard(box: Scratch) -> Iterator[str]:
    command = [str(box.program), "dashboard"]
    with subprocess.Popen(command, env=box.env, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


@contextmanager
def watched(browser: Browser, url: str) -> Iterator[Page]:
    """Fails on any request to another origin, any console error, and any script of the runs'."""
    page, faults = browser.new_page(), list[str]()
    own = (url if url.startswith("file:") else url[: url.index("/", 8) + 1], "data:")
    page.on("request", lambda sent: None if sent.url.startswith(own) else faults.append(sent.url))
    page.on("console", lambda said: faults.append(said.text) if said.type == "error" else None)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.goto(url)
    yield page
    assert not faults and not page.evaluate("window.hit"), (url, faults)
    page.close()


def scan(page: Page, axe: str) -> None:
    page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
    assert page.locator("main script, main img[src=x]").count() == 0
    page.evaluate(axe)
    for is_dark, width in ((False, 1200), (True, 360)):
        page.emulate_media(color_scheme="dark" if is_dark else "light")
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url
        found = page.evaluate("axe.run()")["violations"]
        serious = [one for one in found if one["impact"] in ("serious", "critical")]
        assert not serious, (page.url, [(one["id"], one["nodes"][0]) for one in serious])


def main(program: Path, axe: str) -> None:
    with scratch(program) as box, chromium() as browser:
        makers = (sample_runs.approved, sample_runs.rejected, sample_runs.unverified)
        runs = {make.__name__: make(box) for make in makers}
        for verdict, run in runs.items():
            file = box.root / f"{verdict}.html"
            box.run("report", run, "--html", str(file))
            with watched(browser, file.as_uri()) as page:
                scan(page, axe)
            page = browser.new_page(java_script_enabled=False)
            page.goto(file.as_uri())
            expect(page.locator("main > :first-child")).to_contain_text(verdict)
            page.locator("#criterion-2 > summary").click()
            page.emulate_media(media="print")
            expect(page.locator("#criterion-2 .body")).to_be_visible()

        with dashboard(box) as url:
            with watched(browser, url) as page:
                run = sample_runs.running(box)
                page.get_by_role("link", name="Let items be edited").click()
                expect(page.locator("main")).to_contain_text("Attempt 1", timeout=30_000)
                page.locator("#criterion-2 > summary").click()
                scan(page, axe)
                (box.root / "go").touch()
                expect(page.locator("header")).to_contain_text("approved", timeout=30_000)
                expect(page.locator("#criterion-2 .body")).to_be_visible()
            for path in ("", "?q=fast", f"run/{runs['unverified']}", f"log/{run}", "settings"):
                with watched(browser, url + path) as page:
                    scan(page, axe)
    print("The pages are sound.")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]).read_text())
