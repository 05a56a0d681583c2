"""The page in real Chromium, with the real emulator, daemon and broker behind it."""

import re
import signal
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from breathwise.sensor.session import read_session
from tests.dashboard.examples import RULE, health, no_answer, prediction, publish, reading
from tests.dashboard.served import TOKEN, Dashboard
from tests.support.broker import Broker
from tests.support.processes import daemon, emulator
from tests.support.waiting import wait_until

DEVICE = "<script>"
MARKUP = "<script>document.title = 'hacked'</script><img src=x>"
A_RATE = re.compile(r"^\d+\.\d$")
A_LINE = re.compile(r"^M.*L")


def calm_radar(link):
    return emulator(link, "--state", "calm", speed=20)


@contextmanager
def whole_chain(folder):
    with ExitStack() as stack:
        start, link, data = stack.enter_context, folder / "radar", folder / "data"
        broker = start(Broker(folder))
        yield SimpleNamespace(
            broker=broker,
            link=link,
            data=data,
            radar=start(calm_radar(link)),
            daemon=start(daemon(link, broker, data, "--model", "starter", device=DEVICE)),
            dashboard=start(Dashboard(broker)),
        )


@pytest.fixture
def chain(page, tmp_path):
    with whole_chain(tmp_path) as running:
        page.goto(running.dashboard.url)
        expect(page.locator("#rate")).to_have_text(A_RATE)
        yield running


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def stored_labels(chain):
    sessions = [read_session(path) for path in chain.data.glob("sessions/*.sqlite")]
    return {(session.person, span.task, span.label) for session in sessions for span in session.spans}


def test_the_waveform_moves_and_the_answer_is_explained(page, chain):
    page.emulate_media(reduced_motion="no-preference")
    expect(page.locator("#waveform")).to_have_attribute("d", A_LINE)
    for _ in range(3):
        earlier = page.locator("#waveform").get_attribute("d")
        wait_until(lambda earlier=earlier: page.locator("#waveform").get_attribute("d") not in (earlier, ""))
    page.emulate_media(reduced_motion="reduce")

    for chart in ("#scores", "#average-breath", "#history"):
        expect(page.locator(f"{chart} .line")).to_have_attribute("d", A_LINE)
    expect(page.locator("#quality")).to_have_text(re.compile(r"(Good|Fair), [01]\.\d\d"))
    expect(page.locator("#tasks")).to_contain_text(
        re.compile(r"Simulated model.*calm.*IF.* is .*[01]\.\d\dTHEN")
    )
    expect(page.locator("#simulated-radar")).to_be_visible()

    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_the_controls_reach_the_device_and_names_stay_text(page, chain):
    page.get_by_label("Person", exact=True).fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("#device-summary")).to_have_text(f"Measuring {MARKUP}")

    click(page, "stressed")
    expect(page.get_by_role("button", name="stressed", pressed=True)).to_be_visible()
    wait_until(lambda: (MARKUP, "arousal", "stressed") in stored_labels(chain))
    click(page, "Undo the last label")
    expect(page.locator("#label-answer")).to_have_text("Took back the last label.")
    assert not stored_labels(chain)
    click(page, "Stop labelling")
    expect(page.locator("#label-answer")).to_contain_text("Failed: no label")

    page.get_by_label("Another label").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name=MARKUP, pressed=True)).to_be_visible()
    wait_until(lambda: (MARKUP, "arousal", MARKUP) in stored_labels(chain))
    expect(page.get_by_role("heading", level=1)).to_have_text(DEVICE)
    expect(page.get_by_role("link")).to_contain_text(DEVICE)
    assert page.title() == f"{DEVICE} · Breathwise"
    assert page.locator("body script, main img").count() == 0
    click(page, "Stop labelling")
    expect(page.locator("#labelling")).to_have_text("Not labelling")

    page.get_by_label("Last 5 minutes").check()
    click(page, "calm")
    expect(page.locator("#label-answer")).to_contain_text("Labelled the last 5 minutes")
    assert (MARKUP, "arousal", "calm") in stored_labels(chain)

    expect(page.locator("#baseline-state")).to_have_text("Ready")
    click(page, "Take the last 2 minutes as rest")
    expect(page.locator("#baseline-answer")).to_have_text("The new baseline is in force.")

    click(page, "Start the protocol")
    expect(page.locator("#guide")).to_be_focused()
    expect(page.locator("#guide-title")).to_have_text(re.compile(r"calm-stress · step \d of 7"))
    expect(page.locator("#labelling")).to_have_text("The protocol labels")
    expect(page.get_by_role("timer")).to_have_text(re.compile(r"\d:\d\d"))
    click(page, "Stop the protocol")
    expect(page.locator("#guide-prompt")).to_have_text("Stopped.")

    click(page, "Pause")
    expect(page.locator("#status")).to_have_text("Paused")
    expect(page.locator("#waveform")).to_have_attribute("d", "")
    click(page, "Resume")
    expect(page.locator("#rate")).to_have_text(A_RATE)


def test_each_lost_link_shows_and_takes_the_old_values_with_it(page, chain, start):
    def shows(title):
        expect(page.locator("#notice-title")).to_have_text(title)
        expect(page.get_by_role("alert")).to_have_text(title)
        expect(page.locator("#rate")).to_have_text("\N{EN DASH}")
        expect(page.locator("#waveform")).to_have_attribute("d", "")
        expect(page.locator("#tasks")).not_to_contain_text("confidence")

    def recovers():
        expect(page.locator("#rate")).to_have_text(A_RATE)
        expect(page.locator("#waveform")).to_have_attribute("d", A_LINE)
        expect(page.locator("#notice")).to_be_hidden()

    chain.radar.kill()
    shows("The radar is lost")
    start(calm_radar(chain.link))
    recovers()

    chain.broker.kill()
    shows("The broker is lost")
    expect(page.get_by_role("button", name="Pause")).to_be_disabled()
    chain.broker.start()
    recovers()

    chain.dashboard.process.send_signal(signal.SIGSTOP)
    shows("The dashboard's server is lost")
    chain.dashboard.process.send_signal(signal.SIGCONT)
    recovers()

    chain.daemon.kill()
    shows("The device is offline")
    page.reload()
    shows("The device is offline")
    expect(page.locator("#history .line")).to_have_attribute("d", A_LINE)


def test_other_answers_the_modules_values_and_staleness_behind_a_token(
    page, broker, subscriber, start, tmp_path
):
    (tmp_path / "token").write_text(TOKEN)
    page.goto(start(Dashboard(broker, "--token-file", tmp_path / "token")).url)
    page.get_by_label("token").fill("a guess")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    page.get_by_label("token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator("#notice-title")).to_have_text("No devices yet")

    predictions = {
        "constructor": prediction(label=MARKUP, decided_by="assistant", rule=None, rule_id=None),
        "liked": no_answer("no rule applies"),
        "arousal": prediction(),
    }
    publish(subscriber, "health", health(step_s=3600))
    publish(subscriber, "state", reading(predictions=predictions, module={"heart_rate_bpm": 61.0}))
    expect(page.get_by_role("article")).to_contain_text(
        [f"{MARKUP}82% confidenceThe assistant decided", "UnknownNo rule applies", RULE]
    )
    expect(page.get_by_role("region", name="The module's own values")).to_contain_text("Heart rate61/min")

    publish(subscriber, "health", health(step_s=0.1))
    publish(subscriber, "state", reading(t_s=6))
    expect(page.locator("#notice-title")).to_have_text("The data is stale")
    expect(page.locator("#rate")).to_have_text("\N{EN DASH}")
    expect(page.locator("#module-card")).to_be_hidden()


def test_playback_is_steady_although_messages_are_not(page, broker, start):
    page.goto(start(Dashboard(broker)).url)
    for speed in (1, 10):
        speeds = page.evaluate(
            """async (speed) => {
                const playback = new (await import("./static/js/playback.js")).Playback();
                const heads = [];
                for (let frame = 0, next = 0; frame < 1000; frame++) {
                    if (frame === next) {
                        playback.receive({ end_s: (speed * frame) / 50 }, frame / 50);
                        next += 20 + ((frame * 7) % 11);
                    }
                    heads.push(playback.advance(frame / 50));
                }
                return heads.slice(250).map((head, index) => 50 * (head - heads[249 + index]));
            }""",
            speed,
        )
        assert speeds == pytest.approx([speed] * 750, rel=0.1)
