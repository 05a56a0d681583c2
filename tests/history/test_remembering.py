"""What goes into the history, and what a question gets out of it."""

from collections import Counter
from statistics import median

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breathwise.errors import InputError
from breathwise.status import Activity, Status
from tests.support.history import Rememberer

MORNING = "2027-03-01T09:00Z"
READINGS = st.fixed_dictionaries(
    {
        "person": st.sampled_from([None, "ada", "ben"]),
        "status": st.sampled_from(["breathing"] * 4 + list(Status)),
        "rate_bpm": st.integers(40, 400).map(lambda tenths: tenths / 10),
        "steady": st.sampled_from([None, "calm", "stressed"]),
        "activity": st.sampled_from([None, *Activity]),
        "level": st.none() | st.integers(0, 100),
    }
)


@settings(max_examples=15)
@given(
    st.lists(st.tuples(READINGS, st.integers(1, 20), st.booleans()), min_size=1, max_size=15),
    st.sampled_from(["minute", "5min", "hour", "day"]),
)
def test_totals_equal_those_counted_from_the_readings(tmp_path_factory, spells, by):
    device = Rememberer(tmp_path_factory.mktemp("data"), "2027-03-01T23:20Z")
    for fields, minutes, saves in spells:
        device.live(minutes, saves=saves, **fields)
    device.save()
    for person in (None, "ada", "ben"):
        theirs = [
            fields for fields, minutes, _ in spells if fields["person"] == person for _ in range(minutes)
        ]
        rates = [fields["rate_bpm"] for fields in theirs if fields["status"] == "breathing"]
        unpaused = [fields for fields in theirs if fields["status"] != "paused"]
        states, activities = (Counter(fields[key] for fields in unpaused) for key in ("steady", "activity"))
        levels = [fields["level"] for fields in unpaused if fields["level"] is not None]
        answer = device.ask(since="2027-03-01T23:00Z", by=by, person=person, unnamed=person is None)
        total = answer.summary.total
        for status in Status:
            field = "measured_s" if status == "breathing" else f"{status}_s"
            counted_s = 60 * sum(fields["status"] == status for fields in theirs)
            assert getattr(total, field) == sum(getattr(row, field) for row in answer.rows) == counted_s
        assert total.states.get("arousal", {}) == {label: 60 * n for label, n in states.items() if label}
        assert total.rate_bpm == (pytest.approx(median(rates)) if rates else None)
        assert total.activities == {activity: 60 * n for activity, n in activities.items() if activity}
        assert total.level == (median(levels) if levels else None)


def test_two_people_stay_apart_and_every_gap_has_its_name(tmp_path):
    device = Rememberer(tmp_path, MORNING)
    device.live(20, person="Ada", rate_bpm=12, steady="calm")
    device.live(10, person="ben", rate_bpm=20, steady="stressed")
    device.live(5, person="ADA", status="paused")
    device = Rememberer(tmp_path, "2027-03-01T09:50Z")
    device.live(10, person="ada", status="sensor_lost")

    ada, ben = device.ask().rows
    assert (ada.person, ada.measured_s, ada.rate_bpm, ada.states) == (
        "Ada",
        1200,
        12,
        {"arousal": {"calm": 1200}},
    )
    assert (ben.person, ben.rate_bpm, ben.states) == ("ben", 20, {"arousal": {"stressed": 600}})
    assert (ada.paused_s, ada.sensor_lost_s, ada.others_s, ada.off_s) == pytest.approx((300, 600, 600, 900))
    assert device.ask(person="ada", since=MORNING).rows == [ada]


def test_an_episode_runs_across_quarters_and_ends_at_a_gap(tmp_path):
    device = Rememberer(tmp_path, MORNING)
    for minutes, steady in ((10, "calm"), (40, "stressed"), (2, None), (5, "stressed")):
        device.live(minutes, steady=steady)
    episodes = device.ask(unnamed=True).summary.episodes
    assert [(each.label, each.duration_s) for each in episodes] == [
        ("stressed", 2400), ("calm", 600), ("stressed", 300),
    ]  # fmt: skip
    assert episodes[0].start.startswith("2027-03-01T09:09:59")


def test_the_resting_rate_is_told_by_day_and_night_against_the_usual(tmp_path):
    for day, night_bpm in ((1, 11), (2, 12), (3, 13), (4, 16)):
        for hour, rate_bpm in ((3, night_bpm), (15, 18)):
            device = Rememberer(tmp_path, f"2027-03-0{day}T{hour:02}:00Z")
            device.live(2, rate_bpm=30)
            device.live(6, rate_bpm=rate_bpm)
    summary = device.ask(unnamed=True, since="2027-03-04", by="day").summary
    night = summary.resting_night
    assert (night.rate_bpm, night.resting_s, night.usual_bpm, night.usual_days) == (16, 360, 12, 3)
    assert summary.resting_day.rate_bpm == 18
    third = device.ask(unnamed=True, since="2027-03-03", until="2027-03-04")
    assert third.summary.resting_night.usual_bpm is None
    assert (third.words.figures[-1].name, third.words.figures[-1].value) == ("Resting rate, by night", "13.0")


@pytest.mark.parametrize(
    ("zone", "day", "next_day", "hours"),
    [
        ("Europe/Berlin", "2027-03-28", "2027-03-29", 23),
        ("Europe/Berlin", "2027-10-31", "2027-11-01", 25),
        ("America/Santiago", "2026-09-06", "2026-09-07", 23),
        ("Australia/Lord_Howe", "2027-04-04", "2027-04-05", 24.5),
        ("Pacific/Easter", "2026-09-05", "2026-09-06", 23),
        ("Asia/Kathmandu", "2027-03-28", "2027-03-29", 24),
    ],
)
def test_a_day_with_a_clock_change_has_the_right_hours(tmp_path, zone, day, next_day, hours):
    device = Rememberer(tmp_path, f"{day}T00:00+15:00", step_s=300)
    device.live(48 * 60)
    (whole,) = device.ask(since=day, until=next_day, by="day", zone=zone, unnamed=True).rows
    assert whole.measured_s == hours * 3600
    by_hour = device.ask(since=day, until=next_day, by="hour", zone=zone).rows
    assert len({row.start for row in by_hour}) == int(hours)
    assert sum(row.measured_s for row in by_hour) == hours * 3600


@pytest.mark.parametrize("wrong_start", ["1970-01-01T00:00Z", "2027-02-28T20:40Z", "2031-01-01T00:00Z"])
def test_what_a_wrong_clock_timed_moves_to_its_place_once_the_clock_is_set(tmp_path, wrong_start):
    Rememberer(tmp_path, "2027-02-28T20:30Z").live(30, rate_bpm=10)
    device = Rememberer(tmp_path, wrong_start)
    device.live(20, steady="calm", clock_synced=False)
    assert not any(row.clock_synced for row in device.ask(by="minute").rows[-20:])
    device.set_clock(Rememberer(tmp_path, "2027-03-01T09:20Z").time_s - device.time_s)
    device.live(10, steady="calm")

    answer = device.ask()
    assert [(row.start[:16], row.measured_s, row.rate_bpm, row.clock_synced) for row in answer.rows] == [
        ("2027-02-28T20:00", 1800, 10, True),
        ("2027-03-01T09:00", 1800, 15, True),
    ]
    assert answer.first.startswith("2027-02-28T20:29:59")
    assert [each.duration_s for each in device.ask(unnamed=True).summary.episodes] == [1800]


def test_a_confirmed_clock_that_is_set_moves_nothing(tmp_path):
    device = Rememberer(tmp_path, MORNING)
    device.live(10)
    device.set_clock(7200)
    device.live(10)
    assert [row.start[11:13] for row in device.ask().rows] == ["09", "11"]


@pytest.mark.parametrize(
    ("question", "complaint"),
    [
        ({"since": "2026-01-01"}, "62 days"),
        ({"since": "2027-02-20", "by": "minute"}, "1600 periods"),
        ({"since": "2028-01-01"}, "before until"),
        ({"since": "0001-01-01"}, "between the years"),
        ({"zone": "../Mars"}, "no time zone"),
    ],
)
def test_a_question_past_the_limits_is_refused(tmp_path, question, complaint):
    with pytest.raises(InputError, match=complaint):
        Rememberer(tmp_path, MORNING).ask(**question)
