"""The figures that a page shows for what real hosts have printed.

The streams were recorded against a mock model, which counts few tokens and caches none. So some
tests put larger figures into the fields that the host printed.
"""

import json
from typing import Any

import sample_runs
from browsers import scan
from page_contents import Site
from playwright.sync_api import Page, expect
from scratch import REPOSITORY, Scratch

RECORDINGS = REPOSITORY / "crates/agents/testdata"
PROGRAM_KEYS = {"claude": "cli_path", "codex": "codex_cli_path"}
CLAUDE_WITH_A_CACHE = {
    "input_tokens": 1_200,
    "cache_creation_input_tokens": 345_000,
    "cache_read_input_tokens": 13_000_000,
    "output_tokens": 234_037,
}
# Codex counts its cached tokens among its input tokens, and its reasoning among its output tokens.
CODEX_WITH_A_CACHE = {
    "input_tokens": 2_500_000,
    "cached_input_tokens": 2_400_000,
    "output_tokens": 31_000,
    "reasoning_output_tokens": 20_000,
}


def stand_in(box: Scratch, host: str, usage: dict[str, int], **totals: float) -> dict[str, Any]:
    """The settings for a program that makes the file `made`, and prints the host's recording."""
    lines = (RECORDINGS / f"{host}-success.jsonl").read_text().splitlines()
    last = json.loads(lines.pop())
    assert usage.keys() <= last["usage"].keys() and totals.keys() <= last.keys()
    last |= totals | {"usage": last["usage"] | usage}
    stream, program = box.root / f"{host}.jsonl", box.root / f"stand-in-{host}"
    box.write(stream, "\n".join([*lines, json.dumps(last), ""]))
    box.write(program, f"#!/bin/sh\ncat >/dev/null; touch made; cat {stream}\n")
    program.chmod(0o755)
    return {"runtime_backend": host, PROGRAM_KEYS[host]: str(program)}


def replayed(box: Scratch, settings: dict[str, Any], *flags: str) -> str:
    box.configure(settings)
    return sample_runs.run_seed(box, "Make it", {"It is made": "test -e made"}, *flags)


def expect_figures(page: Page, tokens: list[str], cost: list[str], in_all: list[str]) -> None:
    expect(page.locator("#tile-tokens dd")).to_have_text(tokens)
    expect(page.locator("#tile-cost dd")).to_have_text(cost)
    expect(page.locator("#cost tfoot td")).to_have_text(in_all)


def row(page: Page, name: str) -> list[str]:
    return page.locator("#cost tbody tr", has_text=name).locator("td").all_inner_texts()


def each_host_shows_what_it_reported(site: Site) -> None:
    cases: list[tuple[str, dict[str, int], dict[str, float], str, list[str]]] = [
        ("claude", {}, {}, "240", ["1", "200", "40", "$0.0016"]),
        ("codex", {}, {}, "240", ["1", "200", "40", "unknown"]),
        ("codex", CODEX_WITH_A_CACHE, {}, "2,531,000", ["1", "2,500,000", "31,000", "unknown"]),
        (
            "claude",
            CLAUDE_WITH_A_CACHE,
            {"total_cost_usd": 1204.5},
            "13,580,237",
            ["1", "13,346,200", "234,037", "$1,204.50"],
        ),
    ]
    for host, usage, totals, tokens, figures in cases:
        settings = {"orchestrator": stand_in(site.box, host, usage, **totals)}
        with site.page(f"run/{replayed(site.box, settings, '--checks-only')}") as page:
            expect_figures(page, [tokens], figures[-1:], figures)
            assert row(page, "Worker") == figures
            page.set_viewport_size({"width": 360, "height": 800})
            for holder in ("html", "#cost .wide"):
                assert page.locator(holder).evaluate("(one) => one.scrollWidth <= one.clientWidth")


def a_part_of_the_cost_is_not_shown_as_the_whole(site: Site) -> None:
    """Claude Code does the work, and the other roles go to a command that reports nothing."""
    box = site.box
    worker = stand_in(box, "claude", CLAUDE_WITH_A_CACHE, total_cost_usd=12.5)
    opinion = {"number": 1, "finding": "met", "reason": "It is there."}
    box.write(box.root / "silent/check-author.json", {"criteria": [{"number": 1}]})
    box.write(
        box.root / "silent/judge.json",
        {"criteria": [opinion], "score": 1, "uncertainty": 0, "goal_alignment": 1},
    )
    silent = ["sh", "-c", f'cat "{box.root}/silent/$OUROBOROS_ROLE.json"']
    settings = {"orchestrator": worker | {"command": silent}, "llm": {"backend": "command"}}
    run = replayed(box, settings)
    calls = box.run("status", "execution", run)[1]["usage"]["calls"]
    gap = f"unknown for {calls - 1} of {calls} calls"
    with site.page(f"run/{run}") as page:
        in_all = [str(calls), "≥13,346,200", "≥234,037", "≥$12.50"]
        expect_figures(page, ["≥13,580,237", gap], ["≥$12.50", gap], in_all)
        assert row(page, "Worker") == ["1", "13,346,200", "234,037", "$12.50"]
        assert row(page, "Judge") == ["1", "unknown", "unknown", "unknown"]
        scan(page, site.axe)


def an_attempt_that_was_cut_off_is_not_shown_as_free(site: Site) -> None:
    with site.page(f"run/{site.run(sample_runs.cancelled)}") as page:
        expect_figures(page, ["unknown"], ["unknown"], ["1", "unknown", "unknown", "unknown"])


TESTS = [
    each_host_shows_what_it_reported,
    a_part_of_the_cost_is_not_shown_as_the_whole,
    an_attempt_that_was_cut_off_is_not_shown_as_free,
]
