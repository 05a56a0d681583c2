"""The Models tab in real Chromium, with the real trainer behind it."""

import re

from playwright.sync_api import expect

from breathwise.messages.retraining import TRAINING_ADVICE
from tests.dashboard.chain import Chain, Obedience, click, double_click, follow, undo_newest
from tests.support.subscriber import Subscriber
from tests.support.waiting import wait_until

LONG_PATIENCE_MS = 240_000
# Faster under stress but just as even, which the starter misses.
RATES_BPM = {False: 12, True: 19}


def rate_for(progress):
    return RATES_BPM["count down" in progress["prompt"]]


def installed(chain):
    """The ids of the stored personal models that are in force."""
    return [each for tasks in chain.state().own_deployed.values() for each in tasks["arousal"].model_ids]


def test_a_newcomer_gets_a_model_of_their_own_on_the_page_alone_and_each_step_is_undone_after_a_restart(
    page, tmp_path, start
):
    chain = start(Chain(tmp_path, speed=80))
    chain.start_broker_and_dashboard()
    chain.sitter.rate_bpm = RATES_BPM[False]
    chain.sitter.allow(0)
    start(Subscriber(chain.broker, prepare=Obedience(chain.sitter, rate_for)))
    chain.plug_in_radar(simulated=False)  # or the page would give no score
    chain.start_daemon()
    page.goto(f"{chain.dashboard.url}?view=models")
    page.get_by_label("A new person's name").fill("Ada")
    click(page, "Measure me")
    card = page.get_by_role("region", name="Ada")
    expect(card).to_contain_text(re.compile(f"Not measured on this person.*None.*{TRAINING_ADVICE}"))
    chain.sitter.stay(200)
    follow(page, "Now")
    click(page, "Take the last 2 minutes as rest")
    marked = wait_until(chain.marked_baselines)
    follow(page, "Models")

    for _ in range(2):
        double_click(card, "Record “calm-stress” as Ada")
        expect(page.locator("#guide-title")).to_contain_text("step")
        expect(page.locator("#guide-title")).to_contain_text("finished", timeout=LONG_PATIENCE_MS)
        expect(page.locator("#guide-prompt")).to_contain_text(
            re.compile(f"now the baseline.*{TRAINING_ADVICE}")
        )
    expect(card).to_contain_text("There are labels that no training has seen")
    assert chain.marked_baselines() != marked
    # Signal at this speed would only compete with the trainer.
    click(page, "Pause")
    double_click(page, "Train now")
    expect(page.get_by_role("button", name="Training…")).to_be_disabled()
    expect(card).to_contain_text("Last training", timeout=LONG_PATIENCE_MS)
    own_model = re.compile(r"Ada's own.*This model\d+%Guessing50%.*and it runs now")
    expect(card).to_contain_text(own_model)
    trained = installed(chain)

    double_click(card, "Go back to the one before")
    expect(card).to_contain_text(re.compile("The general one.*it is not the one that runs"))
    assert installed(chain) == []

    chain.restart_daemon(page)
    undo_newest(page)
    expect(card).to_contain_text(own_model)
    assert installed(chain) == trained != []
    undo_newest(page)
    assert installed(chain) == []
    for _ in range(2):
        undo_newest(page)
    assert (chain.exported_s(), chain.marked_baselines()) == ({}, marked)
