"""What the report and the dashboard say of runs that are no longer changing."""

import re
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import sample_runs
from browsers import scan, watched
from playwright.sync_api import Browser, Page, expect
from scratch import Scratch

Sample = Callable[[Scratch], str]


class Site:
    """One project and its dashboard. Each sample run is made when a test first asks for it."""

    def __init__(self, box: Scratch, browser: Browser, url: str, axe: str) -> None:
        self.box, self.browser, self.url, self.axe = box, browser, url, axe
        self.runs: dict[Sample, str] = {}
        box.lay_out_demo()

    def run(self, sample: Sample) -> str:
        if sample not in self.runs:
            self.runs[sample] = sample(self.box)
        return self.runs[sample]

    def page(self, path: str) -> AbstractContextManager[Page]:
        return watched(self.browser, self.url + path)

    def report(self, run: str, *flags: str) -> Path:
        file = self.box.root / f"{run}.html"
        assert self.box.run("report", run, "--html", str(file), *flags)[0] == 0
        return file


def a_report_is_sound_and_needs_no_script(site: Site) -> None:
    for sample in (sample_runs.approved, sample_runs.rejected, sample_runs.unverified):
        file = site.report(site.run(sample))
        with watched(site.browser, file.as_uri()) as page:
            assert page.locator("script").count() == 0
            scan(page, site.axe)
        with site.browser.new_page(java_script_enabled=False) as page:
            page.goto(file.as_uri())
            expect(page.locator("main > :first-child")).to_contain_text(sample.__name__)
            page.locator("#criterion-2 > summary").click()
            page.emulate_media(media="print")
            expect(page.locator("#criterion-2 .body")).to_be_visible()


def each_page_of_the_dashboard_is_sound(site: Site) -> None:
    unverified, paused = site.run(sample_runs.unverified), site.run(sample_runs.paused)
    for path in ("", "?q=fast", f"run/{unverified}", f"run/{paused}", f"log/{paused}", "settings"):
        with site.page(path) as page:
            scan(page, site.axe)


def a_run_names_its_folder_and_branch(site: Site) -> None:
    run = site.run(sample_runs.approved)
    with site.page(f"run/{run}") as page:
        expect(page.locator("#place code")).to_have_text([str(site.box.project), f"ooo/{run}"])
        expect(page.locator("#place")).not_to_contain_text("removed")
    with watched(site.browser, site.report(run).as_uri()) as page:
        expect(page.locator("#place code")).to_have_text(["project", f"ooo/{run}"])


def a_failed_criterion_gives_its_cause_or_the_command_for_it(site: Site) -> None:
    checks = {"It counts to three": "echo counted-to-$((1 + 1)); exit 7"}
    run = sample_runs.scripted(site.box, "Count", checks, "touch count", "--no-auto-evolve")
    command = f"ouroboros status {run} --checks"
    with site.page(f"run/{run}") as page:
        expect(page.locator("#criterion-1").get_by_text("status 7").last).to_be_visible()
        expect(page.locator("#criterion-1").get_by_text(command)).to_be_visible()
        assert "counted-to" not in page.content()
        page.locator("header").get_by_role("link", name="It counts to three").click()
        expect(page.locator("#criterion-1:target")).to_be_in_viewport()
    with watched(site.browser, site.report(run, "--show-checks").as_uri()) as page:
        expect(page.locator("#criterion-1").get_by_text("counted-to-2").last).to_be_visible()
        expect(page.locator("#criterion-1")).not_to_contain_text(command)


def a_broken_test_is_named_at_the_top_with_its_output(site: Site) -> None:
    with site.page(f"run/{site.run(sample_runs.breaks_a_test)}") as page:
        top = page.locator("header")
        expect(top).to_contain_text("rejected")
        expect(top.locator(".tests code")).to_have_text(
            ["a new list is empty", "items are numbered"]
        )
        top.get_by_text("What the project's test check printed").click()
        expect(top.get_by_text("not ok 2 - items are numbered")).to_be_visible()
        scan(page, site.axe)


def the_lineage_says_what_each_generation_changed(site: Site) -> None:
    with site.page(f"run/{site.run(sample_runs.breaks_a_test)}") as page:
        row = page.locator("#matrix tr", has_text="The project's own checks")
        expect(row.locator("td")).to_have_text(["✗ test"] * 3)
        expect(page.locator("#generation-1 code").first).to_have_text("notes-1.md")
        expect(page.locator("#generation-2")).to_contain_text("notes-2.md new")
        expect(page.locator("#generation-2")).not_to_contain_text("notes-1.md")
        expect(page.locator("#generation-2")).to_contain_text("items are numbered")
        expect(page.locator("#generation-3")).to_contain_text(re.compile(r"Persona\s*\w+, because"))
        expect(page.locator("#why-stopped")).to_contain_text("every generation allowed")
    with site.page(f"run/{site.run(sample_runs.evolved)}") as page:
        expect(page.locator("#generation-1")).not_to_contain_text("exit status")
        expect(page.locator("#generation-2")).to_contain_text("It names each exit status.")
        expect(page.locator("#generation-2")).to_contain_text("Which exit statuses are there?")
        assert "Part 9" not in page.content()


def the_log_names_each_check_and_its_tree(site: Site) -> None:
    with site.page(f"log/{site.run(sample_runs.approved)}") as page:
        rows = page.locator("tbody tr", has=page.get_by_text(re.compile("^check (passed|failed)$")))
        lines = [" ".join(row.split()[1:]) for row in rows.all_inner_texts()]
        named = r"check \w+ (criterion (\d), check \2\.\d|project's test), (before the|on unit) "
        assert len(lines) > 12 and all(re.match(named, line) for line in lines), lines
        for line in (
            "check failed criterion 1, check 1.1, before the work: it exited with status 2",
            "check passed criterion 3, check 3.2, on unit 1, attempt 2",
            "check passed project's test, before the work",
        ):
            assert line in lines, (line, lines)
        assert "add Milk" not in page.content()

    worker = "touch tested; echo '# More to come.' >> test.sh; echo 'echo ok 3 - new' >> test.sh"
    run = sample_runs.scripted(site.box, "Test more", {"It is tested": "test -e tested"}, worker)
    with site.page(f"log/{run}") as page:
        expect(page.locator("tbody")).to_contain_text("test, on the work with the old tests")


def the_log_is_searched_by_what_happened(site: Site) -> None:
    with site.page(f"log/{site.run(sample_runs.rejected)}") as page:
        shown_time = page.locator("tbody td").first.inner_text()

        def search(words: str) -> list[str]:
            page.get_by_role("searchbox").fill(words)
            with page.expect_navigation():
                page.get_by_role("button", name="Search").click()
            return page.locator("tbody td:last-child").all_inner_texts()

        found = search("Unit 2")
        assert found and all("unit 2" in line for line in found), found
        assert search(shown_time) == []
        expect(page.locator("main")).to_contain_text("No event has these words")


def idle_time_is_no_work(site: Site) -> None:
    box, checks = site.box, {"It is late": "test -e late"}
    run = sample_runs.scripted(box, "Be late", checks, "sleep 0.3; touch early", "--no-auto-evolve")
    # This is the idle time. Nothing is waited for, and any longer time gives the same result.
    time.sleep(4)
    assert box.run("lineage", "rewind", run, "1")[0] == 0
    box.run("evolve", run)

    worked = box.run("status", "execution", run)[1]["active_seconds"]
    with site.page(f"run/{run}") as page:
        clock = f"{worked // 60}:{worked % 60:02}"
        expect(page.locator("#tile-time dd")).to_contain_text(f"{clock} of")
        expect(page.locator("#timeline h2")).to_contain_text(f"{clock} of work")
        expect(page.locator("#generation-2")).to_be_attached()
        # A stretch has its length in its title, and that as a share of the axis in its width.
        measure = (
            "(one) => [Number(one.title.match(/([\\d.]+) s$/)[1]), parseFloat(one.style.width)]"
        )
        seconds, percent = page.locator("#timeline span[title^=unit]").first.evaluate(measure)
        shortest_axis = 100 * (seconds - 0.05) / (percent + 0.005)
        assert shortest_axis < worked + 1, (shortest_axis, worked)


def a_wrong_address_leads_back(site: Site) -> None:
    run = site.run(sample_runs.approved)
    with site.browser.new_page() as page:
        page.goto(site.url.removesuffix("/"))
        expect(page).to_have_url(site.url)
        for path, status, words in (
            ("run/orch_none", 404, "Nothing has the id"),
            ("log/orch_none", 404, "Nothing has the id"),
            (f"run/{run}/", 404, "no page at this address"),
            ("?page=many", 400, "no page at this address"),
        ):
            response = page.goto(site.url + path)
            assert response and response.status == status, path
            expect(page.locator("main")).to_contain_text(words)
            page.get_by_role("link", name="See all sessions").click()
            expect(page.locator(f"#session-{run}")).to_be_visible()
        for path, row in (("?page=5", f"#session-{run}"), (f"log/{run}?page=5", "#event-0")):
            page.goto(site.url + path)
            expect(page.locator("main")).to_contain_text("does not have this many pages")
            page.get_by_role("link", name="Go to its beginning").click()
            expect(page.locator(row)).to_be_visible()


def a_run_that_was_cleaned_up_has_no_raw_error(site: Site) -> None:
    run = site.run(sample_runs.cancelled)
    assert site.box.run("cleanup", "--force")[0] == 0
    with site.page(f"log/{run}") as page:
        expect(page.locator("tbody")).to_contain_text("cancelled")
    with site.page(f"run/{run}") as page:
        expect(page.locator("#place")).to_contain_text("which has been removed")
        raw_error = re.compile("fatal|rev-parse")
        expect(page.locator("main > :not(#diff)", has_text=raw_error)).to_have_count(0)
        diff = page.locator("#diff").inner_text()
        assert "branch was removed" in diff and not raw_error.search(diff), diff


# The last one removes the branches of the others' runs.
TESTS = [
    a_report_is_sound_and_needs_no_script,
    each_page_of_the_dashboard_is_sound,
    a_run_names_its_folder_and_branch,
    a_failed_criterion_gives_its_cause_or_the_command_for_it,
    a_broken_test_is_named_at_the_top_with_its_output,
    the_lineage_says_what_each_generation_changed,
    the_log_names_each_check_and_its_tree,
    the_log_is_searched_by_what_happened,
    idle_time_is_no_work,
    a_wrong_address_leads_back,
    a_run_that_was_cleaned_up_has_no_raw_error,
]
