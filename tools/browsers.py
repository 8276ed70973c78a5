"""The browsers that look at the pages, and the dashboard that serves them."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, sync_playwright
from scratch import Scratch


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def dashboard(box: Scratch, *flags: str) -> Iterator[str]:
    with dashboard_process(box, *flags) as (_, url):
        yield url


@contextmanager
def dashboard_process(box: Scratch, *flags: str) -> Iterator[tuple[subprocess.Popen[str], str]]:
    command = [str(box.program), "dashboard", *flags]
    with subprocess.Popen(command, env=box.env, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            yield server, server.stdout.readline().strip()
        finally:
            # Only this signal ends a process that a failed test has left stopped.
            server.kill()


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
