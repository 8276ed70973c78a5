#!/usr/bin/env python3
"""Take pictures of the terminal UI, the report and the dashboard, for scripted runs.

    tools/screenshots.py target/release/ouroboros FOLDER [NAME...]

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
from pages import chromium, dashboard
from scratch import Scratch, scratch

COLOURS = {"cd0000": "#ff7b72", "00cd00": "#56d364", "cdcd00": "#e3b341", "00cdcd": "#76c7e0"}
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


def main(program: Path, folder: Path, names: list[str]) -> None:
    with scratch(program) as box, chromium() as browser, dashboard(box) as url:
        makers = ("approved", "rejected", "unverified", "running")
        runs: dict[str, str] = {name: getattr(sample_runs, name)(box) for name in makers}
        screens = {f"tui-{name}": ([run], "", 80, 24) for name, run in runs.items()} | {
            "tui-sessions": ([], "", 80, 24),
            "tui-wide": ([runs["approved"]], "", 132, 24),
            "tui-criterion": ([runs["approved"]], "jjj\r", 132, 26),
            "tui-lineage": ([runs["rejected"]], "e", 80, 24),
            "tui-log": ([runs["approved"]], "l", 80, 24),
            "tui-settings": ([], "4\r", 80, 24),
        }
        urls = {
            "sessions": url,
            "log": f"{url}log/{runs['approved']}",
            "settings": f"{url}settings",
        }
        urls = {f"dashboard-{name}": address for name, address in urls.items()}
        urls["dashboard-running"] = f"{url}run/{runs['running']}"
        for name in makers[:3]:
            box.run("report", runs[name], "--html", str(box.root / f"{name}.html"))
            urls[f"report-{name}"] = (box.root / f"{name}.html").as_uri()
        urls["report-phone"] = urls["report-rejected"]

        for name in names or [*screens, *urls]:
            page, file = browser.new_page(), folder / f"{name}.png"
            if name in screens:
                page.set_content(terminal(box, *screens[name]))
                page.locator("pre").screenshot(path=file)
            else:
                is_phone = name.endswith("phone")
                page.emulate_media(color_scheme="dark" if is_phone else "light")
                page.set_viewport_size({"width": 380 if is_phone else 1000, "height": 760})
                page.goto(urls[name])
                page.screenshot(path=file, full_page=not names and name.startswith("report"))
        box.run("cancel", "execution", "--all")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
