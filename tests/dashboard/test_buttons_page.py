"""What the page's buttons send and say, in real Chromium, to a device that the test dictates."""

import re

import pytest
from playwright.sync_api import expect

from breathwise.messages.retraining import TRAINING_ADVICE
from tests.dashboard.chain import click, follow, legend_of
from tests.dashboard.examples import change, model, note, progress, publish
from tests.dashboard.served import Dashboard
from tests.dashboard.stand_in import NO_LABELS, StandIn
from tests.support.broker import Broker
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker")) as broker, Dashboard(broker) as dashboard:
        yield broker, dashboard


@pytest.fixture
def device(page, served, start, tmp_path):
    broker, dashboard = served
    device = start(StandIn(broker, tmp_path, protocols=["calm-stress"], run=tmp_path.name))
    page.goto(dashboard.url)
    expect(page.get_by_role("button", name="Pause")).to_be_enabled()
    return device


def test_the_second_half_of_a_double_press_reaches_no_button_and_paused_goes_on_a_resume(page, device):
    pause = page.locator("#pause")
    pause.evaluate(
        "(button) => button.addEventListener('click', () => (window.clicks = (window.clicks ?? 0) + 1))"
    )
    pause.dblclick(delay=60)
    expect(page.locator("#answer")).to_have_text("Pause is done.")
    assert page.evaluate("clicks") == 1

    device.report(paused=True)
    expect(pause).to_have_text("Resume")
    device.report(paused=False)
    expect(page.locator("#answer")).to_be_empty(timeout=10_000)

    # A phone counts each tap as the first, and here another button has come under the finger.
    page.locator("#label-choices button").evaluate_all(
        "(all) => all.forEach((each) => each.dispatchEvent(new MouseEvent('click', { detail: 1 })))"
    )
    expect(page.locator("#answer")).to_have_text("Label is done.")
    assert [len(device.all(name)) for name in ("pause", "resume", "label")] == [1, 0, 1]


def test_a_command_whose_answer_was_lost_goes_again_under_the_same_id(page, device):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page.route("**/command", lose_the_answer, times=1)
    click(page, "calm")
    expect(page.locator("#answer")).to_have_text("The dashboard's server did not answer.")
    for _ in range(2):
        click(page, "calm")
        expect(page.locator("#answer")).to_have_text("Label is done.")
    first, again, later = (fields["id"] for fields in device.all("label"))
    assert first == again != later

    # Someone may have resumed since, and then the old answer would be untrue.
    page.route("**/command", lose_the_answer, times=1)
    for answer in ("did not answer", "Pause is done"):
        click(page, "Pause")
        expect(page.locator("#answer")).to_contain_text(answer)
    assert len({fields["id"] for fields in device.all("pause")}) == 2


def test_an_answer_names_its_change_and_undo_acts_on_that_one(page, device):
    choices = {"arousal": ["calm", "stressed"], "liked": ["yes", "no"]}
    device.results["label"] = {"summary": "Labelled; see `breathwise labels`", "change": change()}
    device.report(label_choices=choices, labels={"liked": "yes", "arousal": "Stressed"})
    expect(page.get_by_role("button", name="stressed")).to_have_attribute("aria-pressed", "true")
    click(page, "Stop labelling liked")
    expect(page.locator("#answer")).to_have_text(
        re.compile(r"see “breathwise labels”\. \(9 Jan, \d\d:58.*:03\)")
    )
    assert device.last("label").items() >= {"task": "liked", "label": None}.items()
    device.report(labels={}, changes=[change(), change(id=8, text="the choice of Ben")])
    expect(page.locator("#labelling")).to_be_focused()

    click(page.locator("#answer-bar"), f"Undo {change()['text']}")
    expect(page.locator("#answer")).to_have_text("Undo is done.")
    assert device.last("undo")["change"] == 7

    page.get_by_label("Another label", exact=True).fill("a\u202eb")
    page.keyboard.press("Enter")
    expect(page.locator("#answer")).to_contain_text("Not sent: the label must not hold line breaks")


def test_a_recording_of_nobody_is_asked_about_first_and_a_rating_is_answered(page, device):
    click(page, "Start the recording")
    expect(page.get_by_role("dialog")).to_contain_text("that serves everyone")
    click(page, "Cancel")
    assert device.all("guide") == []
    click(page, "Start the recording")
    page.get_by_label("Your name", exact=True).fill("Ada")
    click(page, "Record me")
    assert wait_until(lambda: device.last("guide"))["person"] == "Ada"

    question = {"text": "Did you like it?", "answers": ["yes", "no"]}
    publish(device, "guide", progress(question=question, block_left_s=None))
    expect(page.locator("#guide")).to_be_focused()
    click(page.get_by_role("group", name="Did you like it?"), "no")
    assert wait_until(lambda: device.last("answer"))["answer"] == "no"
    publish(device, "guide", progress(phase="finished", summary="Kept 3 min of no"))
    page.reload()
    expect(page.locator("#guide-prompt")).to_have_text("Kept 3 min of no.")
    click(page, "Close the outcome")
    page.reload()
    expect(page.locator("#pause")).to_be_enabled()
    expect(page.locator("#guide")).to_be_hidden()


def test_a_card_holds_only_what_was_measured_on_its_person(page, device):
    def span(label, measured_s):
        times = {"from_time": "2027-01-09T17:00:00Z", "to_time": "2027-01-09T17:05:00Z"}
        return {
            "task": "arousal",
            "label": label,
            "person": "Ada",
            "labelled_s": 300,
            "measured_s": measured_s,
            **times,
        }

    spans = [span("stressed", 100), span("Stressed", 20), span("calm", 0)]
    device.results["labels"] = NO_LABELS | {"labels": spans}
    device.report(people=["Ada", "Ben"], general_models={"arousal": model(score=0.99)}, retraining=[note()])
    follow(page, "Models")
    ada, ben = (page.get_by_role("region", name=name) for name in ("Ada", "Ben"))
    expect(ada.locator(".score")).to_have_text(["This model0%", "Guessing50%"])
    expect(ada).not_to_contain_text("Not measured")
    expect(ada.locator(".legend")).to_be_visible()
    assert legend_of(ada) == {"stressed": 120}
    expect(ben).to_contain_text("Not measured on this person")
    expect(ben).to_contain_text(TRAINING_ADVICE)
    expect(ben.locator(".score")).to_have_count(0)


@pytest.mark.parametrize(("speed", "lump_s"), [(1, 1), (10, 0.1)])
def test_the_pacer_is_steady_although_reports_come_unevenly_and_samples_in_lumps(page, served, speed, lump_s):
    page.goto(served[1].url)
    speeds = page.evaluate(
        """async ([speed, lumpS]) => {
            const { SignalClock } = await import("./static/js/now/playback.js");
            const clock = new SignalClock((await import("./static/js/guide/pacer.js")).STEADY);
            const heads = [];
            for (let frame = 0, next = 0; frame < 1000; frame++) {
                if (frame === next) {
                    clock.tell(lumpS * Math.floor((speed * frame) / 50 / lumpS), frame / 50);
                    next += 50 + ((frame * 7) % 23);
                }
                heads.push(clock.advance(frame / 50));
            }
            return heads.slice(250).map((head, index) => 50 * (head - heads[249 + index]));
        }""",
        [speed, lump_s],
    )
    assert speeds == pytest.approx([speed] * 750, rel=0.15)
