"""The Now tab and the page's frame in real Chromium."""

import re
import signal

import pytest
from playwright.sync_api import expect

from tests.dashboard.chain import A_LINE, A_RATE, NO_RATE, Chain, click, follow
from tests.dashboard.examples import MARKUP, RULE, health, no_answer, prediction, publish, reading
from tests.dashboard.served import TOKEN, Dashboard
from tests.support.waiting import wait_until

MODULE = {"heart_rate_bpm": 61.0}


@pytest.fixture
def chain(tmp_path):
    with Chain(tmp_path) as running:
        yield running


@pytest.fixture
def dictated(page, broker, subscriber, start):
    """The page of a device whose readings never grow stale, and whose messages the test publishes."""
    publish(subscriber, "health", health(step_s=3600), retain=True)
    page.goto(f"{start(Dashboard(broker)).url}?device=desk")
    publish(subscriber, "state", reading(module=MODULE))
    expect(page.locator("#rate")).to_have_text("19.4")
    return subscriber


def test_the_breath_moves_and_is_explained_and_each_lost_link_takes_the_old_values_with_it(page, chain):
    chain.open(page)
    page.emulate_media(reduced_motion="no-preference")
    expect(page.locator("#waveform")).to_have_attribute("d", A_LINE)
    for _ in range(3):
        earlier = page.locator("#waveform").get_attribute("d")
        wait_until(lambda earlier=earlier: page.locator("#waveform").get_attribute("d") not in (earlier, ""))
    page.emulate_media(reduced_motion="reduce")

    for chart in ("#scores", "#average-breath", "#recent"):
        expect(page.locator(f"{chart} .line")).to_have_attribute("d", A_LINE)
    expect(page.locator("#quality")).to_have_text(re.compile(r"(Good|Fair), [01]\.\d\d"))
    expect(page.locator("#tasks")).to_contain_text(
        re.compile(r"Simulated model.*calm.*IF.* is .*[01]\.\d\dTHEN")
    )
    expect(page.locator("#simulated-radar")).to_be_visible()

    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    def shows(title):
        expect(page.locator("#notice-title")).to_have_text(title)
        expect(page.get_by_role("alert")).to_have_text(title)
        expect(page.locator("#rate")).to_have_text(NO_RATE)
        expect(page.locator("#waveform")).to_have_attribute("d", "")
        expect(page.locator("#tasks")).not_to_contain_text("confidence")

    def recovers():
        expect(page.locator("#rate")).to_have_text(A_RATE)
        expect(page.locator("#waveform")).to_have_attribute("d", A_LINE)
        expect(page.locator("#notice")).to_be_hidden()

    chain.unplug_radar()
    shows("Radar lost")
    chain.plug_in_radar()
    recovers()

    chain.broker.kill()
    shows("The broker is lost")
    expect(page.locator("#notice-detail")).to_contain_text("cannot connect (Connection refused)")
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
    expect(page.locator("#recent .line")).to_have_attribute("d", A_LINE)


@pytest.mark.parametrize(
    ("change", "title"),
    [({"paused": True}, "Paused"), ({"sensor": {"condition": "silent"}}, "Radar lost")],
)
def test_no_value_outlasts_a_pause_or_the_radar(page, dictated, change, title):
    expect(page.get_by_role("region", name="The module's own values")).to_contain_text("Heart rate61/min")
    publish(dictated, "health", health(step_s=3600, **change))
    expect(page.locator("#notice-title")).to_have_text(title)
    # Without waiting: they go with the update that brings the notice.
    assert page.locator("#module-card").is_hidden()
    assert page.locator("#rate").text_content() == NO_RATE
    assert "stressed" not in page.locator("#tasks").text_content()

    status = "paused" if title == "Paused" else "sensor_lost"
    publish(dictated, "state", reading(t_s=10, status=status, rate_bpm=None, predictions={}, module=MODULE))
    expect(page.locator("#recent .signal")).to_contain_text(re.compile("paused|radar lost"))
    assert page.locator("#module-card").is_hidden()


def test_an_offline_device_keeps_the_colours_of_its_past(page, dictated):
    def colours():
        paths = page.locator("#recent .state path")
        expect(paths).to_have_count(2)
        return paths.evaluate_all("(all) => all.map((path) => getComputedStyle(path).fill)")

    publish(dictated, "state", reading(t_s=65, predictions={"arousal": prediction(label="calm")}))
    while_online = colours()
    publish(dictated, "availability", b"offline")
    page.reload()
    expect(page.locator("#notice-title")).to_have_text("The device is offline")
    assert colours() == while_online
    assert len(set(while_online)) == 2


def test_on_a_phone_every_device_is_in_view_and_keeps_the_focus(page, dictated):
    page.set_viewport_size({"width": 390, "height": 844})
    for name in ("living room", "kitchen", "workshop", "a room with a name that goes on " * 2 + "!"):
        publish(dictated, "availability", b"online", name[-64:].strip())
    links = page.locator("#devices a")
    expect(links).to_have_count(5)
    assert links.evaluate_all("(all) => all.every((link) => link.getBoundingClientRect().right <= 390)")

    assert links.evaluate_all("(all) => all.every((link) => link.scrollWidth <= link.clientWidth)")

    desk = page.get_by_role("link", name="desk")
    desk.focus()
    publish(dictated, "availability", b"online", "attic")
    publish(dictated, "state", reading(t_s=10, rate_bpm=12.5))
    expect(desk).to_contain_text("12.5/min")
    expect(desk).to_be_focused()

    follow(page, "Models")
    page.get_by_role("link", name="kitchen").click()
    expect(page).to_have_url(re.compile(r"\?device=kitchen&view=models$"))


def test_the_steady_state_is_shown_with_what_the_newest_reading_says(page, dictated):
    predictions = {
        "constructor": prediction(
            label=MARKUP, steady=MARKUP, decided_by="assistant", rule=None, rule_id=None
        ),
        "liked": no_answer("no rule applies") | {"steady": None},
        "held": no_answer("breathing is unlike any that the model knows") | {"steady": "yes"},
        "arousal": prediction(steady="calm"),
    }
    publish(dictated, "state", reading(t_s=10, predictions=predictions))
    expect(page.locator(".verdict strong")).to_have_text([MARKUP, "unknown", "yes", "calm"])
    expect(page.get_by_role("article")).to_contain_text(
        [
            "82% confidenceThe assistant decided",
            "No rule applies",
            "Breathing is unlike any that the model knows",
            re.compile(f"The newest reading says “stressed”.*{RULE}"),
        ]
    )

    publish(dictated, "health", health(step_s=0.1))
    publish(dictated, "state", reading(t_s=11, module=MODULE))
    expect(page.locator("#notice-title")).to_have_text("The data is stale")
    expect(page.locator("#rate")).to_have_text(NO_RATE)
    expect(page.locator("#module-card")).to_be_hidden()


def test_activity_level_and_learning_are_said_and_the_page_stays_put(page, dictated):
    learning = "learning your breathing, about 40 s left"
    long_rule = f"IF {' AND '.join(['unevenness against baseline is far higher'] * 6)} THEN stressed"
    cases = [
        ("talking", {"activity": "talking", "level": None}, no_answer("talking"), "says nothing of stress"),
        ("asleep", {"activity": "asleep", "status": "moving", "level": None}, no_answer("asleep"), "Asleep"),
        ("learning", {"baseline": "learning", "level": None}, no_answer(learning), "about 40 s left"),
        ("calm", {"level": 31}, prediction(steady="calm", rule=long_rule), "says “stressed”"),
        ("stressed", {"activity": "talking", "quality": 0.4, "level": None}, prediction(), "talking"),
    ]
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        places = set()
        for word, changes, answer, reason in cases:
            publish(dictated, "state", reading(predictions={"arousal": answer}, **changes))
            expect(page.locator(".verdict strong")).to_have_text(word)
            expect(page.locator("#tasks")).to_contain_text(reason)
            expect(page.locator("#level")).to_have_text(str(changes["level"] or NO_RATE))
            places.add(page.locator("#recent-title").bounding_box()["y"])
        assert len(places) == 1


def test_problems_stay_until_they_are_gone_and_notices_until_dismissed(page, dictated):
    notices = [{"time": "2027-01-09T18:03:25Z", "text": "Nobody was seen for two minutes."}]
    publish(dictated, "health", health(step_s=3600, problems={"history": "Run `df`."}, notices=notices))
    expect(page.locator("#reports li")).to_contain_text(["Run “df”.", "Nobody was seen"])
    click(page, "Dismiss")
    page.reload()
    expect(page.locator("#reports li")).to_have_text(["Run “df”."])
    publish(dictated, "health", health(step_s=3600, problems={}, notices=notices))
    expect(page.locator("#reports li")).to_have_count(0)


def test_signing_in_keeps_the_address(page, broker, subscriber, start, tmp_path):
    for name in ("attic", "desk & bed"):
        publish(subscriber, "availability", b"online", name, retain=True)
    (tmp_path / "token").write_text(TOKEN)
    page.goto(f"{start(Dashboard(broker, '--token-file', tmp_path / 'token')).url}?device=desk+%26+bed")
    page.get_by_label("token").fill("a guess")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    page.get_by_label("token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("desk & bed")
