"""Labelling and mending in real Chromium: what the page says is what an export holds."""

import re
from collections import Counter

import pytest
from playwright.sync_api import expect

from tests.dashboard.chain import A_RATE, Chain, click, follow, legend_of, seconds_in
from tests.dashboard.examples import MARKUP
from tests.support.waiting import wait_until

DEVICE = "<script>"
# The page rounds each answer to a second.
ROUNDING_S = 1.5


@pytest.fixture
def chain(page, tmp_path):
    with Chain(tmp_path, DEVICE) as running:
        yield running.open(page, "--person", "Ada")


def said_s(page, place, pattern):
    """The length of time in an answer, once it has come."""
    answer = page.locator(place)
    expect(answer).to_contain_text(re.compile(pattern))
    return seconds_in(re.search(pattern, answer.text_content())[0])


def assert_exported(chain, said):
    """The newest samples reach the file a little later than their label."""
    wanted = pytest.approx(
        {(person, "arousal", label): s for (person, label), s in said.items()}, abs=ROUNDING_S
    )
    wait_until(lambda: chain.exported_s() == wanted, lambda: f"{wanted}, not {chain.exported_s()}")


def test_the_record_panel_says_what_an_export_holds_also_after_a_restart(page, chain):
    said = Counter()
    page.get_by_label("Last 5 minutes").check()
    click(page, "calm")
    said["Ada", "calm"] = said_s(page, "#answer", "Labelled .* of Ada's breathing as calm")
    assert_exported(chain, said)

    click(page, re.compile("^Undo the label calm .* Ada's"))
    expect(page.locator("#answer")).to_contain_text("Undid the label calm")
    assert_exported(chain, {})
    click(page, re.compile("^Redo the label calm"))
    assert said_s(page, "#answer", "Redid the label calm.*") == said["Ada", "calm"]
    assert_exported(chain, said)

    page.get_by_label("Person", exact=True).fill(MARKUP)
    click(page, "Take the last 2 minutes as rest")
    expect(page.locator("#answer")).to_contain_text("Not sent: the device still measures Ada")
    page.get_by_label("From now on").check()
    page.get_by_label("Another label", exact=True).fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("#device-summary")).to_have_text(f"Measuring {MARKUP}")
    expect(page.locator("#labelling")).to_contain_text(f"Labelling “{MARKUP}” since")
    assert page.title() == f"{DEVICE} · Breathwise"
    assert page.locator("body script, main img").count() == 0
    chain.sitter.stay(150)
    click(page, "Stop labelling arousal")
    said[MARKUP, MARKUP] = said_s(page, "#answer", "Ended .* after .*")
    click(page, "Take the last 2 minutes as rest")
    assert 60 < said_s(page, "#answer", "Marked .* as the baseline") <= 120

    page.get_by_label("Person", exact=True).fill("Ben")
    click(page, "Set the person")
    expect(page.locator("#answer")).to_have_text("The person is now Ben.")
    expect(page.locator("#label-undo")).to_be_empty()
    click(page, "Start the protocol")
    expect(page.locator("#guide")).to_be_focused()
    expect(page.get_by_role("button", name="Take the last 2 minutes as rest")).to_be_disabled()
    expect(page.locator("#guide-kept")).to_contain_text("Kept so far")
    click(page, "Stop the protocol")
    expect(page.locator("#guide-kept")).to_contain_text("not enough to train on")
    for length, label in re.findall(
        r"(\d[\w ]+?) of (calm|stressed)", page.locator("#guide-kept").text_content()
    ):
        said["Ben", label] = seconds_in(length)
    assert ("Ben", "calm") in said
    click(page, "Pause")
    expect(page.locator("#answer")).to_contain_text("Paused: nothing is measured")
    assert_exported(chain, said)

    chain.daemon.kill()
    chain.start_daemon("--person", "Ada")
    assert_exported(chain, said)
    expect(page.locator("#notice-title")).to_have_text("The device is offline")
    expect(page.locator("#notice-title")).to_have_text("Paused")
    follow(page, "Models")
    for person in ("Ada", "Ben", MARKUP):
        card = page.get_by_role("region", name=person, exact=True)
        expect(card.locator(".legend")).to_be_visible()
        theirs = {label: seconds for (whose, label), seconds in said.items() if whose == person}
        assert legend_of(card) == pytest.approx(theirs, abs=ROUNDING_S)

    follow(page, "Now")
    click(page, "Resume")
    expect(page.locator("#rate")).to_have_text(A_RATE)
    click(page, "Start the protocol")
    expect(page.locator("#guide-title")).to_contain_text("step")
    chain.daemon.kill()
    chain.start_daemon("--person", "Ada")
    expect(page.locator("#reports")).to_contain_text("The restart ended the guided recording")


def test_a_wrong_state_is_corrected_now_or_later_and_labels_are_mended_on_the_chart(page, chain):
    expect(page.locator(".verdict strong")).to_have_text("calm")
    click(page, "That was wrong")
    wrong_s = said_s(page, "#answer", "Labelled .* of Ada's breathing as stressed")
    assert_exported(chain, {("Ada", "stressed"): wrong_s})
    chain.sitter.stay(60)
    click(page, "Pause")
    expect(page.locator("#status")).to_have_text("Paused")

    page.goto(f"{chain.dashboard.url}?view=history&period=hour")
    click(page, re.compile("^Remove “stressed”"))
    assert said_s(page, "#answer", "Removed .*") == pytest.approx(wrong_s, abs=ROUNDING_S)
    assert_exported(chain, {})

    page.locator("#episodes li", has_text="calm").get_by_role("button", name="That was wrong").first.click()
    episode_s = said_s(page, "#answer", "Labelled .* as stressed")
    assert_exported(chain, {("Ada", "stressed"): episode_s})
    expect(page.locator("#episodes")).to_contain_text("corrected")

    box = page.locator("#history-chart").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 1, box["y"] + 50)
    page.mouse.up()
    click(page.locator("#mend"), "calm")
    assert_exported(chain, {("Ada", "calm"): said_s(page, "#answer", "Labelled .* as calm")})
    expect(page.locator("#history-timeline .labels .legend")).to_contain_text("calm")
    click(page, re.compile("^Undo the label calm"))
    assert_exported(chain, {("Ada", "stressed"): episode_s})
