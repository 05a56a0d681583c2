"""The History tab in real Chromium."""

import csv
import json
import re
import time
from collections import Counter
from zoneinfo import ZoneInfo

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from breathwise.cli import main
from breathwise.demo.past import write_past
from breathwise.sensor.session import read_session
from breathwise.storage.folder import DataFolder
from tests.dashboard.chain import DOUBLE_PRESS_S, Chain, click, follow, legend_of
from tests.dashboard.examples import publish
from tests.dashboard.served import Dashboard
from tests.dashboard.stand_in import NO_LABELS, StandIn
from tests.support.broker import Broker
from tests.support.history import Rememberer, unix_s
from tests.support.subscriber import Subscriber
from tests.support.waiting import wait_until

STEP_S = 5
PHONE = {"width": 390, "height": 844}
TO = "\N{EN DASH}"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A broker, and the address of a dashboard on it. Starting those is most of a test's work."""
    with Broker(tmp_path_factory.mktemp("broker")) as broker, Dashboard(broker) as dashboard:
        yield broker, f"{dashboard.url}?device=desk&view=history"


@pytest.fixture
def device(page, served, start, tmp_path):
    """Ada and Ben shared 31 October 2027, on which Berlin's clocks went back. It is now two days later.

    As in a history of release 0.2.0, there are no levels.
    """
    past = Rememberer(tmp_path / "data", "2027-10-31T00:00+02:00", step_s=60)
    past.live(300, person="Ada", steady="calm", rate_bpm=12)
    past.live(40, person="Ada", steady="stressed", rate_bpm=20)
    for status in ("moving", "no_signal", "paused", "sensor_lost"):
        past.live(80, person="Ada", status=status)
    past.live(120, person="Ben", steady="stressed", rate_bpm=17)
    now_s = unix_s("2027-11-02T12:00+01:00")
    broker, url = served
    stand_in = start(StandIn(broker, tmp_path / "data", now_s, person="Ada", people=["Ada", "Ben"]))
    page.goto(f"{url}&at=2027-10-31")
    expect(page.locator("#history-title")).to_have_text("Sunday, 31 October")
    return stand_in


def changes_asked_of(device):
    return [name for name, _ in device.asked if name not in ("history", "labels", "clock", "diagnostics")]


def downloaded_rows(page):
    with page.expect_download() as download:
        follow(page, "Download CSV")
    return list(csv.DictReader(download.value.path().read_text().splitlines()))


def signal_s(page):
    return legend_of(page.locator("#history-timeline .signal"))


def states_s(page):
    return legend_of(page.locator("#history-timeline .state"))


def test_a_day_has_its_real_hours_names_its_gaps_and_keeps_people_apart(page, device):
    expect(page.locator("#history-headline")).to_contain_text("Ada was measured for 5 h 40 min, at about 12")
    expect(page.locator("#history-detail")).to_contain_text("“stressed” episode lasted 40 min")
    gaps = ["moving", "no breathing seen", "paused", "radar lost", "someone else", "device off"]
    assert page.locator("#history-timeline .gap span:visible").all_text_contents() == gaps
    assert states_s(page) == {"calm": 300 * 60, "stressed": 40 * 60}
    assert sum(signal_s(page).values()) == pytest.approx(25 * 3600, abs=1)
    expect(page.locator("#history-cautions")).to_contain_text("so it has 25 hours")
    assert page.locator("#history-timeline text").all_text_contents()[:4] == [
        "00:00",
        "02:00",
        "02:00",
        "04:00",
    ]

    page.get_by_label("Whose history").select_option("Ben")
    expect(page.locator("#history-headline")).to_contain_text("Ben was measured for 2 h, at about 17")
    assert states_s(page) == {"stressed": 7200}
    rows = downloaded_rows(page)
    assert {row["person"] for row in rows} == {"Ben"}
    assert sum(float(row["arousal:stressed_s"]) for row in rows) == 7200
    assert sum(float(row["off_s"]) for row in rows) == pytest.approx(signal_s(page)["device off"])


def test_each_period_steps_back_and_forth_and_fits_a_phone(page, device):
    def shows(title, headline):
        expect(page.locator("#history-title")).to_have_text(title)
        expect(page.locator("#history-headline")).to_contain_text(headline)
        assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.set_viewport_size(PHONE)
    click(page, "Later")
    shows("Yesterday, 1 November", "Ada was not measured")
    click(page, "Later")
    shows("Today, 2 November", "Ada was not measured")
    follow(page, "Week")
    shows(f"27 Oct {TO} 2 Nov", "5 h 40 min")
    follow(page, "Month")
    shows("November 2027", "Ada was not measured")
    click(page, "Earlier")
    shows("October 2027", "5 h 40 min")
    expect(page.get_by_role("button", name="Earlier")).to_be_disabled()
    follow(page, "Sun 31")
    shows("Sunday, 31 October", "5 h 40 min")
    page.locator("#episodes li", has_text="stressed").get_by_role("button", name="Select").click()
    follow(page, "Open this hour")
    shows(f"31 October, 04:00{TO}05:00", "measured for 40 min")
    for period, title in (
        ("Month", "October 2027"),
        ("Week", f"25 Oct {TO} 31 Oct"),
        ("Day", "Sunday, 31 October"),
    ):
        follow(page, period)
        shows(title, "5 h 40 min")
    page.go_back()
    shows(f"25 Oct {TO} 31 Oct", "5 h 40 min")


def test_a_span_is_selected_by_dragging_or_by_keyboard_and_sent_in_real_time(page, device):
    def sent_span(label):
        click(page.locator("#mend"), label)
        command = wait_until(lambda: (last := device.last("relabel")) and last["label"] == label and last)
        assert command["person"] == "Ada"
        return command["from_time"], command["to_time"]

    box = page.locator("#history-chart").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 2.54 / 25, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 3.46 / 25, box["y"] + 50)
    page.mouse.up()
    expect(page.locator("#mend-title")).to_have_text(f"Ada · 02:30{TO}02:30 · 1 h")
    assert sent_span("stressed") == ("2027-10-31T00:30:00Z", "2027-10-31T01:30:00Z")
    expect(page.locator("#answer")).to_have_text("Relabel is done.")

    page.locator("#history-chart").focus()
    for key in ("Home", "ArrowRight", "Shift+ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert sent_span("calm") == ("2027-10-30T22:05:00Z", "2027-10-30T22:15:00Z")

    page.get_by_label("From", exact=True).fill("")
    click(page.locator("#mend"), "stressed")
    expect(page.locator("#answer")).to_contain_text("fill in both From and To")
    assert len(changes_asked_of(device)) == 2

    # What is stored of a span on another day is asked for, and that day had another offset.
    page.get_by_label("To", exact=True).fill("2027-03-01T10:30")
    page.get_by_label("From", exact=True).fill("2027-03-01T10:00")
    expect(page.locator("#mend-title")).to_have_text(f"Ada · Mon 1, 10:00{TO}10:30 · 30 min")
    expect(page.locator("#mend-shortfall")).to_contain_text("stores no signal")
    assert device.last("labels")["from_time"] == "2027-03-01T09:00:00Z"
    assert sent_span("stressed") == ("2027-03-01T09:00:00Z", "2027-03-01T09:30:00Z")


def test_a_label_that_begins_a_sample_before_the_minute_shows_at_that_minute(page, device, monkeypatch):
    times = {"from_time": "2027-10-31T08:59:59.950Z", "to_time": "2027-10-31T09:29:59.850Z"}
    label = {
        "task": "arousal",
        "label": "calm",
        "person": "Ada",
        "labelled_s": 1800,
        "measured_s": 0,
        **times,
    }
    monkeypatch.setitem(NO_LABELS, "labels", [label])
    page.reload()
    expect(page.locator("#stored-labels")).to_contain_text(f"10:00{TO}10:300 s measured")
    click(page.locator("#stored-labels"), re.compile("^Select"))
    expect(page.get_by_label("From", exact=True)).to_have_value("2027-10-31T10:00")


def test_what_is_shown_stays_in_colour_when_the_device_goes_offline(page, device):
    paths, fills = (
        page.locator("#history-timeline .state path"),
        "(all) => all.map((each) => getComputedStyle(each).fill)",
    )
    while_online = paths.evaluate_all(fills)
    publish(device, "availability", b"offline")
    expect(page.locator("#history-note")).to_contain_text("as it was when the device was last reached")
    assert paths.evaluate_all(fills) == while_online
    assert len(set(while_online)) == 2


def test_taps_on_the_chart_at_ten_scroll_positions_send_no_command(page, device):
    with page.context.browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True) as context:
        phone = context.new_page()
        phone.goto(page.url)
        expect(phone.locator("#history-title")).to_have_text("Sunday, 31 October")
        chart = phone.locator("#history-timeline > .chart")
        for top_px in range(10, 700, 70):
            chart.evaluate(f"(chart) => scrollBy(0, chart.getBoundingClientRect().top - {top_px})")
            box = chart.bounding_box()
            for _ in range(2):
                phone.touchscreen.tap(box["x"] + box["width"] / 8, box["y"] + 80)
            expect(phone.locator("#mend-title")).to_contain_text("5 h")
            assert chart.bounding_box() == box
            phone.locator("#mend").press("Escape")

        # This button scrolls the editor under the finger, and so the second half of a double tap lands in it.
        select = phone.locator("#episodes").get_by_role("button", name="Select").first
        target = phone.locator("#mend-choices button").first
        phone.evaluate(DOUBLE_TAP, [select.element_handle(), target.element_handle()])
        time.sleep(DOUBLE_PRESS_S)
        assert changes_asked_of(device) == []
        target.tap()
        assert wait_until(lambda: changes_asked_of(device)) == ["relabel"]


DOUBLE_TAP = """(buttons) => buttons.forEach((button) => button.dispatchEvent(
    new MouseEvent("click", { bubbles: true, cancelable: true, detail: 1, clientX: 5, clientY: 5 })))"""


def test_the_page_stays_its_persons_when_the_device_turns_to_another(page, device):
    n_asked = len(device.asked)
    device.report(person="Ben")
    wait_until(lambda: any(name == "history" for name, _ in device.asked[n_asked:]))
    assert device.last("history")["person"] == "Ada"
    page.reload()
    expect(page.locator("#history-headline")).to_contain_text("Ada was measured")


def test_the_command_prints_what_the_page_says(page, served, start, tmp_path):
    def shows_what_is_printed(since, until):
        span = [
            "--since",
            since,
            "--until",
            until,
            "--person",
            "Ada",
            "--zone",
            "Europe/Berlin",
            "--by",
            "day",
        ]
        printed = CliRunner().invoke(main, ["history", "--data-dir", str(tmp_path), *span]).stdout
        expect(page.locator("#history-headline")).to_have_text(printed.splitlines()[1])
        said = page.locator("#history-detail, .figure, #sleep-card h2").all_inner_texts()
        assert len(said) == 10
        for text in said:
            assert " ".join(text.split()) in " ".join(printed.split())
        return printed

    now_s = unix_s("2026-03-12T19:00+01:00")
    write_past(DataFolder(tmp_path), 11, now_s, ZoneInfo("Europe/Berlin"))
    broker, url = served
    start(StandIn(broker, tmp_path, now_s, person="Ada"))
    page.goto(f"{url}&at=2026-03-11")
    table_row = shows_what_is_printed("2026-03-11", "2026-03-12").splitlines()[-1]
    expect(page.locator("#chart-name")).to_have_text("Level")
    assert {"asleep", "talking", "exercise"} <= set(page.locator(".gap span").all_text_contents())
    for entry in page.locator("#history-timeline .legend .light").all():
        if not entry.inner_text().startswith(("quiet", "someone else")):
            assert f" {entry.locator('data').inner_text()} " in f"{table_row} "

    follow(page, "Week")
    expect(page.locator("#history-title")).to_have_text(f"5 Mar {TO} 11 Mar")
    assert "Stress recurred from 10:00" in " ".join(shows_what_is_printed("2026-03-05", "2026-03-12").split())
    expect(page.locator("#hours-card")).to_be_visible()
    calm = page.locator("#episodes li:has(.light)", has_text="calm")
    show_all = page.get_by_role("button", name=re.compile("Show .*“calm”"))
    n_episodes = int(re.search(r"\d+", show_all.inner_text())[0])
    show_all.press("Enter")
    expect(calm).to_have_count(n_episodes)
    expect(show_all).to_be_focused()
    assert n_episodes > 20

    follow(page, "Month")
    expect(page.locator("#history-figures")).to_contain_text("from 12 days")
    expect(page.locator("#history-body")).not_to_contain_text("no usual yet")


def test_what_was_measured_is_there_after_a_kill_and_each_mending_can_then_be_undone(page, tmp_path, start):
    def stored():
        sessions = map(read_session, DataFolder(chain.data).session_paths())
        return [span for session in sessions for span in session.spans]

    def press_twice(button, answer):
        n_changes = page.locator("#changes li").count()
        button.press("Enter")
        page.keyboard.press("Enter")
        expect(page.locator("#answer")).to_contain_text(answer)
        expect(page.locator("#changes li")).to_have_count(n_changes + 1)
        time.sleep(DOUBLE_PRESS_S)
        assert page.evaluate("document.activeElement.closest('#history-body') !== null")
        return stored()

    chain = start(Chain(tmp_path))
    chain.plug_in_radar()
    chain.start_broker_and_dashboard()
    heard = start(Subscriber(chain.broker))
    chain.start_daemon("--person", "Ada")
    heard.wait_for("reading", lambda reading: reading["predictions"]["arousal"]["steady"])
    chain.sitter.stay(60)
    heard.command("pause")
    heard.wait_for("reading", lambda reading: reading["status"] == "paused")
    counted_s = Counter()
    for reading in heard.heard("reading"):
        counted_s.update(
            dict.fromkeys([reading["status"], reading["predictions"]["arousal"]["steady"]], STEP_S)
        )

    page.goto(f"{chain.dashboard.url}?view=history&period=hour")
    corrected = press_twice(page.get_by_role("button", name="That was wrong").first, "stressed")
    assert [(span.label, span.is_correction) for span in corrected] == [("stressed", True)]
    expect(page.locator("#episodes")).to_contain_text("corrected")
    page.locator("#history-chart").press("End")
    for key in ("Shift+Home", "Enter"):
        page.keyboard.press(key)
    labelled = press_twice(page.locator("#mend").get_by_role("button", name="calm"), "calm")
    assert {(span.label, span.is_correction) for span in labelled} == {("calm", False)}
    assert press_twice(page.get_by_role("button", name=re.compile("^Remove “calm”")), "Removed") == []

    chain.daemon.kill()
    run = heard.heard("health")[-1]["run"]
    chain.start_daemon("--person", "Ada")
    heard.wait_for("health", lambda health: health["run"] != run)
    page.reload()
    expect(page.locator("#history-headline")).to_contain_text("Ada was measured")
    assert signal_s(page)["breathing"] == counted_s["breathing"]
    assert states_s(page) == {"calm": counted_s["calm"]}
    by_broker = CliRunner().invoke(main, ["history", "--json", "--broker", chain.broker.url]).stdout
    for rows in (map(json.loads, by_broker.splitlines()), chain.json_lines("history")):
        assert sum(row["measured_s"] for row in rows) == counted_s["breathing"]
    for n_undone, before in enumerate((labelled, corrected, [])):
        page.locator("#changes li").nth(n_undone).get_by_role("button", name="Undo").dblclick()
        expect(page.locator("#changes .undone")).to_have_count(n_undone + 1)
        time.sleep(DOUBLE_PRESS_S)
        assert stored() == before
