"""What an open page of the dashboard does while things change. Each test runs in both browsers."""

import json
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import sample_runs
from browsers import dashboard, dashboard_process
from sample_runs import wait_until
from scratch import Scratch, scratch
from tabs import Tab

LIVE = "● live"


def element(selector: str) -> str:
    return f"document.querySelector({json.dumps(selector)})"


def text(tab: Tab, selector: str) -> str:
    return str(tab.evaluate(f"{element(selector)}?.textContent ?? ''"))


def wait_for_text(tab: Tab, selector: str, words: str) -> None:
    wait_until(lambda: words in text(tab, selector), f"`{words}` in {selector}")


def top_of(tab: Tab, selector: str) -> Any:
    return tab.evaluate(f"{element(selector)}.getBoundingClientRect().top")


def scroll_to(tab: Tab, selector: str) -> None:
    tab.evaluate(f"{element(selector)}.scrollIntoView({{block: 'center'}})")
    assert tab.evaluate("scrollY") > 0


def gated_run(box: Scratch, criteria: int, worker: str, *flags: str) -> str:
    """The worker on criterion N waits for the file `go-N` beside the project."""
    checks = {f"Feature {n} works": f"test -e made-{n}" for n in range(1, criteria + 1)}
    wait = f"until [ -e {box.root}/go-$OUROBOROS_CRITERIA ]; do sleep 0.1; done"
    flags = ("--detach", "--no-auto-evolve", *flags)
    run = sample_runs.scripted(box, "Add features", checks, f"{wait}; {worker}", *flags)
    return sample_runs.begun(box, run)


def release(box: Scratch, *criteria: int) -> None:
    for number in criteria:
        (box.root / f"go-{number}").touch()


def the_reader_keeps_their_place_when_a_run_ends(box: Scratch, tab: Tab) -> None:
    # Criterion 1 fails, so the verdict grows and that criterion opens, both above the reader.
    run = gated_run(box, 3, "test $OUROBOROS_CRITERIA = 1 || touch made-$OUROBOROS_CRITERIA")
    with dashboard(box) as url:
        tab.open(f"{url}run/{run}")
        wait_for_text(tab, "#progress", "attempt 1")
        tab.click("#criterion-3 > summary")
        scroll_to(tab, "#criterion-3")
        tab.evaluate(f"getSelection().selectAllChildren({element('#criterion-3-text')})")
        before = top_of(tab, "#criterion-3")

        release(box, 1, 2, 3)
        wait_for_text(tab, ".standing", "rejected")
        assert abs(top_of(tab, "#criterion-3") - before) <= 2
        assert tab.evaluate("getSelection().toString()").strip() == "3. Feature 3 works"
        assert tab.evaluate("document.activeElement.parentElement.id") == "criterion-3"
        opened = tab.evaluate("[...document.querySelectorAll('#criteria [open]')].map((o) => o.id)")
        assert opened == ["criterion-1", "criterion-3"], opened
        assert text(tab, "#connection") == LIVE and not text(tab, "#progress")
        assert tab.evaluate("document.title").startswith("rejected")


def time_and_attempts_go_on_between_events(box: Scratch, tab: Tab) -> None:
    run = gated_run(box, 1, "touch made-1")
    with dashboard(box) as url:
        tab.open(f"{url}run/{run}")
        wait_for_text(tab, "#timeline .in-flight", "unit 1, attempt 1")
        wait_for_text(tab, "#progress", "once it has ended")
        times = set[str]()

        def has_gone_on() -> bool:
            times.add(text(tab, "#tile-time"))
            return len(times) > 2

        wait_until(has_gone_on, "the time to go on")
        release(box, 1)
        wait_for_text(tab, ".standing", "approved")
        assert tab.evaluate(f"{element('.in-flight')} === null")


def an_open_output_stays_open_through_another_evaluation(box: Scratch, tab: Tab) -> None:
    run = sample_runs.scripted(box, "Make it", {"It is made": "test -e made"}, "touch made")
    output = "#project-3-candidate"
    with dashboard(box) as url:
        tab.open(f"{url}run/{run}")
        for section in ("#criterion-1", "#stage-3", output):
            tab.click(f"{section} > summary")
        stamp = f"{element('main')}.dataset.stamp"
        tab.evaluate(f"window.known = {stamp}")
        assert box.run("evaluate", run)[0] == 0
        wait_until(lambda: tab.evaluate(f"window.known !== {stamp}"), "an update")
        wait_for_text(tab, ".standing", "approved")
        assert tab.evaluate(f"{element(output + ' pre')}.checkVisibility()")
        assert not tab.evaluate(f"{element('#criterion-1')}.open"), "the reader had closed it"


def a_diff_stays_open_when_an_earlier_file_arrives(box: Scratch, tab: Tab) -> None:
    # Long files are closed at first. The second unit's sorts before the first unit's.
    worker = "seq 300 > long-$((3 - OUROBOROS_CRITERIA)); touch made-$OUROBOROS_CRITERIA"
    run = gated_run(box, 2, worker)

    def section(name: str) -> str:
        sections = "[...document.querySelectorAll('#diff details')]"
        return f"{sections}.find((one) => one.firstElementChild.textContent.includes('{name}'))"

    with dashboard(box) as url:
        tab.open(f"{url}run/{run}")
        release(box, 1)
        wait_for_text(tab, "#diff", "long-2")
        assert not tab.evaluate(f"{section('long-2')}.open")
        tab.click(f"[id={json.dumps(tab.evaluate(section('long-2') + '.id'))}] > summary")
        release(box, 2)
        wait_for_text(tab, ".standing", "approved")
        assert tab.evaluate(f"[{section('long-1')}.open, {section('long-2')}.open]") == [
            False,
            True,
        ]


def typed_text_stays_while_the_list_is_updated(box: Scratch, tab: Tab) -> None:
    run = gated_run(box, 1, "touch made-1")
    with dashboard(box) as url:
        tab.open(url)
        wait_for_text(tab, f"#session-{run}", "running")
        tab.type("#search", "half a wo")
        tab.evaluate(f"{element('#search')}.setSelectionRange(5, 6)")
        release(box, 1)
        wait_for_text(tab, f"#session-{run}", "approved")
        state = "((box) => [box.id, box.value, box.selectionStart, box.selectionEnd])"
        assert tab.evaluate(f"{state}(document.activeElement)") == ["search", "half a wo", 5, 6]


def a_row_of_the_log_stays_in_place_under_new_ones(box: Scratch, tab: Tab) -> None:
    run = gated_run(box, 4, "touch made-$OUROBOROS_CRITERIA", "--jobs", "1")
    with dashboard(box) as url:
        tab.open(f"{url}log/{run}")
        release(box, 1, 2)
        wait_for_text(tab, "tbody", "unit 3")
        scroll_to(tab, "#event-2")
        before = top_of(tab, "#event-2")
        release(box, 3, 4)
        wait_for_text(tab, "tbody", "approved")
        assert abs(top_of(tab, "#event-2") - before) <= 2


def the_indicator_says_live_only_while_it_is(box: Scratch, tab: Tab) -> None:
    settings = box.home / ".ouroboros/config.yaml"
    with dashboard_process(box) as (server, url):
        tab.open(f"{url}settings")
        wait_for_text(tab, "#connection", LIVE)

        sound = settings.read_text()
        settings.write_text("orchestrator: [")
        wait_for_text(tab, "#connection.stale", "config.yaml")
        assert "Not updated" in text(tab, "#connection")
        settings.write_text(sound)
        wait_for_text(tab, "#connection:not(.stale)", LIVE)

        server.send_signal(signal.SIGSTOP)
        wait_for_text(tab, "#connection.stale", "Waiting")
        server.send_signal(signal.SIGCONT)
        wait_for_text(tab, "#connection", LIVE)

        # No driver can put a headless tab in the background, so the page is only told that it is.
        hidden = "Object.defineProperty(document, 'hidden', {value: %s, configurable: true}).hidden"
        tab.evaluate(hidden % "true")
        wait_for_text(tab, "#connection.stale", "Paused")
        tab.evaluate(hidden % "false")
        wait_for_text(tab, "#connection", LIVE)
    wait_for_text(tab, "#connection.stale", "has stopped")
    with dashboard(box, "--port", str(urlsplit(url).port)):
        wait_for_text(tab, "#connection.stale", "Refused")


def run(test: Callable[[Scratch, Tab], None], program: Path, tab: Tab) -> None:
    with scratch(program) as box:
        box.lay_out_demo()
        try:
            test(box, tab)
        finally:
            tab.open("about:blank")
            box.run("cancel", "execution", "--all")


TESTS = [
    the_reader_keeps_their_place_when_a_run_ends,
    time_and_attempts_go_on_between_events,
    an_open_output_stays_open_through_another_evaluation,
    a_diff_stays_open_when_an_earlier_file_arrives,
    typed_text_stays_while_the_list_is_updated,
    a_row_of_the_log_stays_in_place_under_new_ones,
    the_indicator_says_live_only_while_it_is,
]
