"""Days and nights beside the usual, and the words for them."""

import pytest

from breathwise.storage.history.words import duration, rounded
from tests.support.history import Rememberer

ASLEEP = {"activity": "asleep", "rate_bpm": 12}


def quiet(level, steady="calm", rate_bpm=15):
    return {"activity": "quiet", "level": level, "steady": steady, "rate_bpm": rate_bpm}


def work(root, day, level, stressed_minutes):
    """From 09:00 to 12:30, with stress from 10:00 and half an hour of talk at the end."""
    device = Rememberer(root, f"2027-03-{day:02}T09:00Z", step_s=60)
    device.live(60, saves=False, **quiet(level))
    device.live(stressed_minutes, saves=False, **quiet(80, "stressed", 19))
    device.live(120 - stressed_minutes, saves=False, **quiet(level))
    device.live(30, activity="talking", steady="stressed", rate_bpm=10)
    return device


def figures(words):
    everything = [*words.figures, *(figure for group in words.sleep for figure in group.figures)]
    return {figure.name: (figure.value, figure.note) for figure in everything}


def test_a_week_is_set_beside_the_weeks_before_it(tmp_path):
    for day in range(1, 6):
        work(tmp_path, day, level=48, stressed_minutes=45 if day == 2 else 0)
    for day in range(8, 13):
        device = work(tmp_path, day, level=57, stressed_minutes=0 if day == 9 else 45)
    answer = device.ask(unnamed=True, since="2027-03-06", until="2027-03-13", by="day")
    assert answer.words.headline == "Quiet breathing was more activated than usual."
    assert answer.words.detail.endswith("Stress recurred from 10:00 to 11:00.")
    assert figures(answer.words)["Level"] == ("57", "above the usual 48")
    assert figures(answer.words)["Stressed"] == ("20%", "above the usual 5%")
    ten = answer.summary.trends.hours[10]
    assert (ten.stressed_share, ten.usual_share, ten.n_days, ten.n_stressed_days) == (0.6, 0.15, 5, 4)
    assert [day.stressed_share for day in answer.summary.trends.days] == [
        None,
        None,
        0.25,
        0,
        0.25,
        0.25,
        0.25,
    ]


def test_a_first_month_has_a_usual_from_its_own_days_and_a_second_day_has_none(tmp_path):
    for day in range(1, 11):
        device = work(tmp_path, day, level=50, stressed_minutes=0)
    month = device.ask(unnamed=True, since="2027-03-01", until="2027-04-01", by="day").words
    assert figures(month)["Resting rate, by day"] == ("15.0", "usual so far 15.0, from 10 days")
    assert month.headline.startswith("Breathing was measured")
    second_day = device.ask(unnamed=True, since="2027-03-02", until="2027-03-03").words
    assert figures(second_day)["Level"] == ("50", "no usual yet")
    assert "A usual takes 3 earlier days." in second_day.notes


def test_a_model_that_knows_no_stress_gives_no_share_of_it(tmp_path):
    device = Rememberer(tmp_path, "2027-03-01T09:00Z")
    device.live(30, **quiet(50, "focused"))
    assert "Stressed" not in figures(device.ask(unnamed=True).words)


def test_a_night_runs_across_midnight_and_counts_what_interrupted_it(tmp_path):
    for day in range(1, 4):
        Rememberer(tmp_path, f"2027-03-0{day}T01:00Z", step_s=60).live(420, **ASLEEP | {"rate_bpm": 13})
    device = Rememberer(tmp_path, "2027-03-03T23:00Z")
    for minutes, fields in (
        (50, ASLEEP),
        (25, quiet(40)),
        (100, ASLEEP),
        (1, ASLEEP | {"status": "moving"}),
        (59, ASLEEP),
        (10, {"status": "sensor_lost"}),
        (60, ASLEEP),
        (5, {"status": "no_signal"}),
        (90, ASLEEP),
        (480, {"status": "no_signal"}),
        (30, ASLEEP),
    ):
        device.live(minutes, **fields)
    words = device.ask(unnamed=True, since="2027-03-04", by="day").words
    night, nap = words.sleep
    assert night.title == "Sleep, Wed 3, 23:00\N{EN DASH}Thu 4, 05:40"
    assert [(figure.value, figure.note) for figure in night.figures] == [
        ("6 h", "below the usual 7 h"), ("2", "30 min in all"), ("12.0", "below the usual 13.0"),
    ]  # fmt: skip
    assert (nap.figures[0].value, nap.figures[0].note) == ("30 min", "")
    assert device.ask(unnamed=True, since="2027-03-04T10:00", until="2027-03-04T11:00").words.sleep == []
    evening_before = device.ask(unnamed=True, since="2027-03-03", until="2027-03-04").summary.trends
    assert [sleep.asleep_s for sleep in evening_before.sleeps] == [7 * 3600]


@pytest.mark.parametrize("activity", ["asleep", "talking", "exercise"])
def test_only_waking_rest_makes_the_resting_rate(tmp_path, activity):
    device = Rememberer(tmp_path, "2027-03-01T12:00Z")
    device.live(10, **quiet(50, rate_bpm=16))
    if activity == "asleep":
        device.live(20, **quiet(35, rate_bpm=12))
    device.live(120, activity=activity, rate_bpm=11)
    assert device.ask(unnamed=True).summary.resting_day.rate_bpm == 16
    assert device.store.today("desk", device.time_s).people[0].resting_rate_bpm == 16
    (next_week,) = device.store.today("desk", device.time_s + 7 * 86400).people
    assert (next_week.measured_s, next_week.resting_rate_bpm) == (0, None)


def test_halves_round_up():
    assert [rounded(12.5), rounded(12.25, 1)] == ["13", "12.3"]
    assert [duration(each) for each in (0.5, 90, 630, 3590, 5400)] == [
        "1 s", "1 min 30 s", "11 min", "1 h", "1 h 30 min",
    ]  # fmt: skip
