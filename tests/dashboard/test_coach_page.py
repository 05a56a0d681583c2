"""The breathing exercise and the check of the set-up in Chromium, on a phone's width and a real daemon."""

import json

import pytest
from playwright.sync_api import expect

from tests.dashboard.chain import A_LINE, Chain, Obedience, click
from tests.support.processes import Background
from tests.support.subscriber import Subscriber
from tests.support.waiting import PATIENCE_S

PHONE = {"width": 390, "height": 844}
FREE_BPM = 14


def rate_for(progress):
    if progress["pace"]:
        return progress["pace"]["rate_bpm"]
    is_sent_away = progress["kind"] == "check" and progress["phase"] == "running"
    return None if is_sent_away else FREE_BPM


def reload_midway(page, obedience):
    """The person's time stands nearly still meanwhile, so that a busy host cannot let the pace end."""
    expect(page.locator("#coach-kept")).to_have_text("You are keeping the pace")
    page.reload()
    expect(page.locator("#coach-kept")).to_have_text("You are keeping the pace")
    expect(page.locator("#coach-breath")).to_have_attribute("d", A_LINE)
    expect(page.locator("#pacer-word")).to_contain_text("Breathe")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    obedience.carry_on()


def test_the_check_and_an_exercise_run_to_their_results_and_a_reload_loses_nothing(page, tmp_path, start):
    page.set_viewport_size(PHONE)
    chain = start(Chain(tmp_path)).open(page, "--person", "Ada")
    obedience = Obedience(chain.sitter, rate_for)
    start(Subscriber(chain.broker, prepare=obedience))

    click(page, "Check it now")
    expect(page.locator("#guide-findings")).to_contain_text("Passed")
    expect(page.locator("#guide-prompt")).to_have_text("The set-up works.")
    expect(page.locator("#check-offer")).to_be_hidden()
    page.context.grant_permissions(["clipboard-read"])
    click(page, "Copy the report")
    pasted = page.evaluate("navigator.clipboard.readText()")
    assert pasted == page.locator("#report-text").text_content()
    assert "Ada" not in pasted

    chain.sitter.stay(240)
    obedience.linger_when(lambda progress: progress["pace"] and progress["pace"]["is_kept"])
    page.get_by_label("Length").select_option("2 min")
    click(page, "Breathe")
    expect(page.locator("#pacer")).to_be_in_viewport(ratio=1)
    reload_midway(page, obedience)
    expect(page.locator("#guide-title")).to_contain_text("Breathing exercise · finished")
    expect(page.locator("#guide-figures .value").first).to_have_text("100%")

    obedience.linger_when(lambda progress: progress["pace"] and progress["pace"]["is_kept"])
    command = start(Background("breathe", "--rate", 7, "--for", "2m", "--json", "--broker", chain.broker.url))
    reload_midway(page, obedience)
    assert command.process.wait(PATIENCE_S) == 0
    result = json.loads(command.output.splitlines()[-1])
    assert result["rate_bpm"] == pytest.approx(7, abs=0.5)
    shown = [
        "{followed:.0%}",
        "{rate_bpm:.1f}",
        "{rate_before_bpm:.1f} → {rate_after_bpm:.1f}",
        "{level_before} → {level_after}",
    ]
    expect(page.locator("#guide-figures .value")).to_have_text([each.format(**result) for each in shown])
