"""When a model answers, and what a reading says when it does not."""

from dataclasses import replace

import pytest

from breathwise.features import FEATURES, Measurement
from breathwise.models import Model, load_model
from breathwise.readings.maker import ReadingMaker, replay_readings
from breathwise.sensor import Recording
from breathwise.sensor.simulator import ChestDisplacement
from breathwise.status import Activity, Status
from tests.support.days import RATE_HZ, read_days, record
from tests.support.readings import SETTINGS
from tests.support.signals import starter_with, wave

STARTER = load_model("starter")


def measured(rate_rel=1.0, unevenness_rel=1.0, activity=Activity.QUIET):
    known = {"rate_mean_rel": rate_rel, "unevenness_rel": unevenness_rel, "unevenness": 0.14 * unevenness_rel}
    features = dict.fromkeys(FEATURES) | known
    return Measurement(5, Status.BREATHING, 15, 1, features, "ready", depth=1, activity=activity)


def answers(measurements, model=STARTER):
    maker = ReadingMaker(None, "run", SETTINGS.step_s)
    readings = (maker.make(each, {"arousal": model}, person=None, time=None) for each in measurements)
    return [each.predictions["arousal"] for each in readings]


def replayed(recording):
    return list(replay_readings(recording, SETTINGS, {"arousal": STARTER}))


@pytest.mark.parametrize(
    ("rate_rel", "unevenness_rel", "label"),
    [
        (1, 1, "calm"),
        (1.3, 1.1, "calm"),
        (0.4, 0.6, "calm"),
        (0.7, 1.4, "calm"),
        (1.25, 2.1, "stressed"),
        (0.8, 2, None),
        (0.6, 4, None),
    ],
)
def test_the_starter_calls_only_faster_and_more_uneven_breathing_stress(rate_rel, unevenness_rel, label):
    assert answers([measured(rate_rel, unevenness_rel)])[0].label == label


def test_the_starter_never_calls_far_uneven_breathing_calm_but_another_model_may():
    windows = [measured(rate_rel / 10, 2) for rate_rel in range(4, 20)]
    assert {each.label for each in answers(windows)} == {None, "stressed"}
    assert "calm" in {each.label for each in answers(windows, Model.from_bytes(starter_with(task="a"), "a"))}


@pytest.mark.parametrize(
    ("trained_on", "answered"),
    [
        (["quiet"], {"quiet"}),
        (["asleep", "talking"], {"asleep", "talking"}),
        (None, {"quiet", "talking"}),
    ],
)
def test_a_model_answers_in_the_activities_that_it_was_trained_on(trained_on, answered):
    model = Model.from_bytes(starter_with(activities=trained_on), "a")
    assert {each for each in Activity if answers([measured(activity=each)], model)[0].label} == answered


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"activity": Activity.TALKING}, "talking"),
        ({"activity": Activity.ASLEEP}, "asleep"),
        ({"activity": Activity.EXERCISE}, "breathing to a set pace"),
        ({"status": Status.SENSOR_LOST, "activity": None}, "no breathing is measured (sensor_lost)"),
    ],
)
def test_the_state_goes_at_once_and_has_to_be_earned_again(change, reason):
    *_, before, gone, after = answers([*6 * [measured()], replace(measured(), **change), measured()])
    assert (before.steady, gone.steady, gone.reason, after.steady) == ("calm", None, reason, None)


def test_unsure_labels_take_longer_to_change_the_state():
    sure, unsure = (answers(6 * [measured()] + 8 * [measured(1.2, uneven)])[-1] for uneven in (3, 1.75))
    assert (sure.steady, unsure.label, unsure.steady) == ("stressed", "stressed", "calm")


def test_a_new_person_is_told_how_long_the_learning_will_take():
    readings = replayed(Recording("a", "a", lambda: iter([wave(0, 126)])))
    assert [each.learning_left_s for each in readings] == [*range(115, 0, -5), 5, None]
    assert readings[15].predictions["arousal"].reason == "learning your breathing, about 40 s left"
    assert (readings[-1].predictions["arousal"].label, readings[-1].level) == (
        "calm",
        pytest.approx(50, abs=2),
    )


def test_a_real_drivers_silent_stress_is_found_and_raises_the_level(real_data):
    rest, drive = read_days(real_data, only="drive")["drive"]
    readings = replayed(record([rest, drive], ChestDisplacement(RATE_HZ)))
    for part, state, levels in ((rest, "calm", range(40, 60)), (drive, "stressed", range(70, 101))):
        inside = [each for each in readings if part.start_s + 180 < each.t_s <= part.end_s]
        assert sum(each.predictions["arousal"].steady == state for each in inside) > 0.85 * len(inside)
        assert sorted(each.level or 0 for each in inside)[len(inside) // 2] in levels
