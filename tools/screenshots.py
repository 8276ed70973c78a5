#!/usr/bin/env python3
"""Take pictures of the terminal UI, the report and the dashboard, for scripted runs.

    tools/screenshots.py target/release/ouroboros FOLDER [NAME...]

A name is a view, such as `report-rejected`, `dashboard-paused` or `tui-lineage`. `-phone` after it
makes it narrow, and `-dark` after that makes a page dark. Named pictures are of the first screen,
and with no name each view is taken whole in each form.

The README's are `docs/images tui-criterion report-approved`. It needs Chromium, and the Python
packages playwright, pexpect and pyte.
"""

import html
import sys
from contextlib import suppress
from pathlib import Path

import pexpect
import pyte
import sample_runs
from browsers import chromium, dashboard
from playwright.sync_api import Page
from scratch import Scratch, scratch

COLOURS = {
    "cd0000": "#ff7b72",
    "00cd00": "#56d364",
    "cdcd00": "#e3b341",
    "cd00cd": "#d2a8ff",
    "00cdcd": "#76c7e0",
}
PHONE_PIXELS, PHONE_COLUMNS, PHONE_ROWS = 360, 44, 32
FINISHED = ("approved", "rejected", "unverified", "breaks_a_test", "evolved")
# The running one comes last, since its process reads the settings that each of these writes.
UNFINISHED = ("paused", "cancelled", "running")
STYLE = "margin: 0; padding: 12px; background: #0e1116; font: 14px/16px 'DejaVu Sans Mono'"


def terminal(box: Scratch, arguments: list[str], keys: str, columns: int, rows: int) -> str:
    """What the UI shows after these keys, as HTML."""
    screen = pyte.Screen(columns, rows)
    stream, env = pyte.ByteStream(screen), box.env | {"TERM": "xterm-256color"}
    child: pexpect.spawn[bytes] = pexpect.spawn(
        str(box.program), ["tui", *arguments], env=env, dimensions=(rows, columns)
    )
    for typed in ("", keys):
        child.send(typed)
        with suppress(pexpect.TIMEOUT):
            for _ in range(20):
                # pyte knows no dim text, so it is passed off as blinking.
                written = child.read_nonblocking(1 << 16, 0.2).replace(b"[2m", b"[5m")
                stream.feed(written.replace(b"[22m", b"[22;25m"))
    child.close()

    def cell(char: pyte.screens.Char) -> str:
        ink = COLOURS.get(char.fg, "#e6edf3")
        style = f"color: #0e1116; background: {ink}" if char.reverse else f"color: {ink}"
        style += "; font-weight: bold" * char.bold + "; opacity: .6" * char.blink
        style += "; display: inline-block; width: 1ch"
        return f'<span style="{style}">{html.escape(char.data)}</span>'

    lines = ("".join(cell(screen.buffer[y][x]) for x in range(columns)) for y in range(rows))
    return f'<pre style="{STYLE}; width: max-content">' + "\n".join(lines) + "</pre>"


Screen = tuple[list[str], str, int, int]


def screens_of(runs: dict[str, str]) -> dict[str, Screen]:
    """Each with its arguments, its keys, its columns and its rows."""
    return {f"tui-{name}": ([run], "", 80, 24) for name, run in runs.items()} | {
        "tui-sessions": ([], "", 80, 24),
        "tui-wide": ([runs["approved"]], "", 132, 24),
        "tui-criterion": ([runs["approved"]], "jjj\r", 132, 26),
        "tui-lineage": ([runs["breaks-a-test"]], "e", 80, 24),
        "tui-lineage-evolved": ([runs["evolved"]], "e", 80, 24),
        "tui-log": ([runs["approved"]], "l/check\r", 80, 24),
        "tui-settings": ([], "4", 80, 24),
        "tui-help": ([], "?", 80, 24),
    }


def pages_of(box: Scratch, url: str, runs: dict[str, str]) -> dict[str, str]:
    pages = {f"dashboard-{name}": f"{url}run/{runs[name]}" for name in UNFINISHED} | {
        "dashboard-sessions": url,
        "dashboard-log": f"{url}log/{runs['approved']}",
        "dashboard-settings": f"{url}settings",
        "dashboard-missing": f"{url}run/orch_none",
    }
    for name in runs.keys() - UNFINISHED:
        box.run("report", runs[name], "--html", str(box.root / f"{name}.html"))
        pages[f"report-{name}"] = (box.root / f"{name}.html").as_uri()
    return pages


def photograph_screen(page: Page, box: Scratch, screen: Screen, file: Path) -> None:
    arguments, keys, columns, rows = screen
    if "-phone" in file.name:
        columns, rows = PHONE_COLUMNS, PHONE_ROWS
    page.set_content(terminal(box, arguments, keys, columns, rows))
    page.locator("pre").screenshot(path=file)


def photograph_page(page: Page, url: str, file: Path, *, whole: bool) -> None:
    page.emulate_media(color_scheme="dark" if "-dark" in file.name else "light")
    page.set_viewport_size(
        {"width": PHONE_PIXELS if "-phone" in file.name else 1000, "height": 760}
    )
    page.goto(url)
    page.screenshot(path=file, full_page=whole)


def main(program: Path, folder: Path, names: list[str]) -> None:
    with scratch(program) as box, chromium() as browser, dashboard(box) as url:
        try:
            makers = FINISHED + UNFINISHED
            runs = {name.replace("_", "-"): getattr(sample_runs, name)(box) for name in makers}
            screens, pages = screens_of(runs), pages_of(box, url, runs)
            every = [view + form for view in screens for form in ("", "-phone")]
            every += [
                view + form for view in pages for form in ("", "-dark", "-phone", "-phone-dark")
            ]
            for name in names or every:
                view, file = (
                    name.removesuffix("-dark").removesuffix("-phone"),
                    folder / f"{name}.png",
                )
                with browser.new_page() as page:
                    if view in screens:
                        photograph_screen(page, box, screens[view], file)
                    else:
                        photograph_page(page, pages[view], file, whole=not names)
        finally:
            box.run("cancel", "execution", "--all")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
