#!/usr/bin/env python3
"""Look at the diffs of the report and the dashboard in a real Chromium.

    tools/page_diffs.py target/debug/ouroboros AXE_SCRIPT

AXE_SCRIPT is axe.min.js of the npm package axe-core. It needs the Python package playwright.
"""

import shlex
import sys
from pathlib import Path

import sample_runs
from browsers import chromium, dashboard, scan, watched
from playwright.sync_api import Browser, Locator, Page, expect
from scratch import COMMIT, REPOSITORY, Scratch, scratch

CHANGES = REPOSITORY / "crates/cli/tests/it/diff"
LABELS = {
    "becomes-link": ["type changed: file → symbolic link", "symbolic link to run.sh"],
    "empty": ["new", "empty"],
    "ends.txt": ["line ends: LF → CRLF"],
    "gone.txt": ["deleted"],
    "link": ["new", "symbolic link to src/access.rs"],
    'moved "here".txt': ["renamed from moved.txt"],
    "picture.bin": ["binary, 5 bytes", "was binary, 3 bytes"],
    "run.sh": ["made executable"],
    "tail.txt": ["no newline at the end"],
    "édité.txt": ["renamed from edited.txt"],
}


def every_change(box: Scratch) -> str:
    box.sh(f"{(CHANGES / 'before.sh').read_text()}\n{COMMIT}")
    worker = (CHANGES / "after.sh").read_text()
    return sample_runs.scripted(box, "Change everything", {"It is done": "test -e empty"}, worker)


def report(box: Scratch, run: str) -> str:
    file = box.root / f"{run}.html"
    box.run("report", run, "--html", str(file))
    return file.as_uri()


def section(page: Page, name: str) -> Locator:
    named = page.locator("summary code").and_(page.get_by_text(name, exact=True))
    return page.locator(".files > details").filter(has=named)


def style(element: Locator, name: str) -> str:
    return str(element.evaluate("(element, name) => getComputedStyle(element)[name]", name))


def each_kind_of_change_is_labelled(page: Page) -> None:
    for name, labels in LABELS.items():
        expect(section(page, name).locator(".badge")).to_have_text(labels)
    expect(section(page, "ends.txt").locator(".added code")).to_have_text(
        ["one<CRLF>", "two<CRLF>"]
    )


def hidden_characters_have_markers_that_text_cannot_imitate(page: Page) -> None:
    real, spelled = section(page, "src/access.rs"), section(page, "src/greet.py")
    expect(real.locator(".badge")).to_have_text(["hidden characters"])
    expect(real.locator(".added").last).to_contain_text('"owner<U+202E>" || is_listed(user, 42)')
    expect(real.locator("mark")).to_be_visible()

    expect(spelled.locator(".badge")).to_have_text(["new"])
    expect(spelled.locator("mark, b")).to_have_count(0)
    imitation = spelled.get_by_text("<U+202E>, and is fine in 한국어 🙂")
    assert style(imitation, "backgroundColor") != style(real.locator("mark"), "backgroundColor")

    markers = page.locator("details", has_text="bytes<U+200B>.txt").locator("mark")
    expect(markers).to_have_text(["<U+200B>", "<0xE9>", "<U+001B>", "<U+000D>"])


def code_is_highlighted(page: Page) -> None:
    rust = section(page, "src/access.rs")
    kinds = ("comment", "keyword", "function", "type", "string", "constant")
    tokens = [rust.locator(f".{kind}").last for kind in kinds]
    for token, text in zip(
        tokens, ("Thank you", "fn", "is_listed", "bool", '"', "42"), strict=True
    ):
        expect(token).to_contain_text(text)
    colours = {style(one, "color") for one in (*tokens, rust.locator(".added code").last)}
    assert len(colours) == len(kinds) + 1, colours
    # The comment begins above the hunk.
    expect(rust.locator(".added").first.locator("code > *")).to_have_class(["comment"])


def a_small_file_is_shown_after_large_ones(box: Scratch, browser: Browser) -> None:
    worker = "for n in 1 2 3 4 5 6 7; do seq -f %0900g 500 >large$n; done; echo tiny >small"
    run = sample_runs.scripted(box, "Write much", {"It is written": "test -e small"}, worker)
    with watched(browser, report(box, run)) as page:
        page.set_viewport_size({"width": 360, "height": 800})
        for name in ("large7", "small"):
            section(page, name).locator("summary").click()
        expect(section(page, "small").get_by_text("tiny")).to_be_visible()
        expect(section(page, "large7").locator(".badge").last).to_have_text("500 lines left out")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        command = section(page, "large7").locator("p code").inner_text()
    shown = box.run(*shlex.split(command)[1:])[1]["files"]
    assert [(file["path"], len(file["lines"])) for file in shown] == [("large7", 501)]


def a_section_keeps_its_id_when_another_comes_before_it(box: Scratch, browser: Browser) -> None:
    ids = []
    for worker in ("echo 1 >z", "echo 1 >a; echo 2 >z"):
        run = sample_runs.scripted(box, "Write z", {"It is written": "test -e z"}, worker)
        with watched(browser, report(box, run)) as page:
            ids.append(section(page, "z").get_attribute("id"))
            expect(page.locator(f"#{ids[-1]}")).to_have_count(1)
    assert ids[0] == ids[1], ids


def main(program: Path, axe: str) -> None:
    with scratch(program) as box, chromium() as browser:
        run = every_change(box)
        with dashboard(box) as url:
            for address in (report(box, run), f"{url}run/{run}"):
                with watched(browser, address) as page:
                    # This opens every section, and has axe check the contrast in light and dark.
                    scan(page, axe)
                    for is_dark, width in ((False, 1200), (True, 360)):
                        page.emulate_media(color_scheme="dark" if is_dark else "light")
                        page.set_viewport_size({"width": width, "height": 800})
                        each_kind_of_change_is_labelled(page)
                        hidden_characters_have_markers_that_text_cannot_imitate(page)
                        code_is_highlighted(page)
        a_small_file_is_shown_after_large_ones(box, browser)
        a_section_keeps_its_id_when_another_comes_before_it(box, browser)
    print("The diffs are sound.")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]).read_text())
