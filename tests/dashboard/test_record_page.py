"""The Record panel in Chromium, on a real daemon: what the page says is stored, and can be taken back."""

import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.chain import (
    A_RATE,
    Chain,
    click,
    double_click,
    follow,
    legend_of,
    seconds_in,
    undo_newest,
)
from tests.dashboard.examples import MARKUP
from tests.support.waiting import wait_until

DEVICE = "<script>"
# The page rounds each answer to a second.
ROUNDING_S = 1.5


def said_s(page, pattern):
    """The length of time in an answer, once it has come."""
    answer = page.locator("#answer")
    expect(answer).to_contain_text(re.compile(pattern))
    return seconds_in(re.search(pattern, answer.text_content())[0])


def assert_stored(chain, said, person, marked):
    """The newest samples reach the file a little later than their label."""
    labels = {(whose, "arousal", label): seconds for (whose, label), seconds in said.items()}
    wanted = (pytest.approx(labels, abs=ROUNDING_S), person, marked)

    def stored():
        return chain.exported_s(), chain.state().person, set(chain.marked_baselines())

    wait_until(lambda: stored() == wanted, lambda: f"{wanted}, not {stored()}")


def test_each_button_pressed_twice_stores_what_it_says_once_and_is_undone_after_a_restart(
    page, tmp_path, start
):
    chain = start(Chain(tmp_path, DEVICE)).open(page)
    person, rows = page.get_by_label("Person", exact=True), page.locator("#changes li")
    stages = [({}, None, set())]

    def reached(labels, whose, marked):
        stages.append((labels, whose, marked))
        expect(rows).to_have_count(len(stages) - 1)

    chain.sitter.stay(330)
    person.fill("Ada")
    double_click(page, "Take the last 2 minutes as rest")
    expect(page.locator("#answer")).to_contain_text("Not sent: the device still measures nobody")
    page.get_by_label("Last 5 minutes").check()
    double_click(page, "calm")
    said = {("Ada", "calm"): said_s(page, "Labelled .* as calm")}
    assert said["Ada", "calm"] == pytest.approx(300, abs=ROUNDING_S)
    reached(said, "Ada", set())
    chain.sitter.stay(200)
    double_click(page, "Take the last 2 minutes as rest")
    assert 60 < said_s(page, "Marked .* as the baseline") <= 120
    reached(said, "Ada", {"Ada"})

    person.fill("Ben")
    double_click(page, "Set the person")
    reached(said, "Ben", {"Ada"})
    expect(page.locator(".verdict strong")).to_have_text("calm")
    double_click(page, "That was wrong")
    said = said | {("Ben", "stressed"): said_s(page, "Labelled .* as stressed")}
    reached(said, "Ben", {"Ada"})

    person.fill(MARKUP)
    page.get_by_label("From now on").check()
    page.get_by_label("Another label", exact=True).fill(MARKUP)
    double_click(page, "Apply this label")
    expect(page.locator("#labelling")).to_contain_text(f"Labelling “{MARKUP}” since")
    # A label that runs has no length to compare.
    reached(None, MARKUP, {"Ada"})
    assert page.title() == f"{DEVICE} · Breathwise"
    assert page.locator("body script, main img").count() == 0
    chain.sitter.stay(60)
    double_click(page, "Stop labelling arousal")
    said = said | {(MARKUP, MARKUP): said_s(page, "Ended .* after .*")}
    reached(said, MARKUP, {"Ada"})

    follow(page, "Models")
    page.get_by_label("A new person's name").fill("Cy")
    double_click(page, "Measure me")
    reached(said, "Cy", {"Ada"})
    double_click(page, "Pause")
    expect(page.locator("#notice-title")).to_have_text("Paused")
    assert_stored(chain, *stages[-1])
    [(label, measured_s)] = legend_of(page.get_by_role("region", name="Ada", exact=True)).items()
    assert label == "calm"
    assert 240 < measured_s <= 300

    chain.restart_daemon(page)
    expect(page.locator("#notice-title")).to_have_text("Paused")
    double_click(page, "Resume")
    for stage in reversed(stages[:-1]):
        undo_newest(page)
        if stage[0] is not None:
            assert_stored(chain, *stage)
    click(page.locator("#answer-bar"), re.compile("^Redo the label calm"))
    assert_stored(chain, *stages[1])
    follow(page, "Now")
    expect(page.locator("#rate")).to_have_text(A_RATE)
