"""Activity, level and the automatic baseline over hours, from made-up observations."""

from typing import NamedTuple

import numpy as np
import pytest

from breathwise.features import FeatureSettings
from breathwise.features.baseline import Baseline
from breathwise.features.checkpoint import read_row
from breathwise.features.interpreter import Interpreter
from breathwise.features.monitor import Observation
from breathwise.features.talking import velocity_skew
from breathwise.status import Status

SETTINGS = FeatureSettings(step_s=20)
MINUTE_S, HOUR_S = 60, 3600
PHASE = np.linspace(0, 4 * np.pi, 200, endpoint=False)


class Breathing(NamedTuple):
    rate_bpm: float
    unevenness: float
    lopsidedness: float = 0.2
    depth: float = 3


REST = Breathing(15, 0.15)
DESK = Breathing(18, 0.17)
STRESS = Breathing(18.5, 0.3)
PACED = Breathing(11, 0.14)
SPEECH = Breathing(12, 0.3, lopsidedness=1)
SLEEP = Breathing(14, 0.07, lopsidedness=0.1)


def velocity(lopsidedness):
    return np.cos(PHASE) + lopsidedness * (np.cos(2 * PHASE) + np.cos(3 * PHASE) * lopsidedness)


class Day:
    """Feeds an interpreter with windows that scatter as real ones do. `last` is the latest spell."""

    def __init__(self, baseline=None):
        self.observations, self.measurements, self.last = [], [], []
        self._rng = np.random.default_rng(0)
        self.interpreter = Interpreter(SETTINGS)
        self.interpreter.learner.adopt(baseline)

    @property
    def baseline(self):
        return self.interpreter.learner.baseline

    def restart(self):
        stored = Baseline.from_stored(self.baseline.model_dump(), "a file")
        self.interpreter = Interpreter(SETTINGS)
        self.interpreter.learner.adopt(stored)
        return self

    def breathe(self, typical, duration_s):
        spells = np.exp(self._rng.normal(0, 0.15, duration_s // 20)).tolist()
        return self._observe([self._observation(typical, spell) for spell in spells])

    def unmeasured(self, status, duration_s):
        return self._observe([Observation(status)] * (duration_s // 20))

    def has_baseline(self, typical, rel=0.12):
        found = self.baseline.rate_mean_bpm, self.baseline.unevenness, self.baseline.depth
        return found == pytest.approx((typical.rate_bpm, typical.unevenness, typical.depth), rel=rel)

    def activities(self, from_s=0):
        return {each.activity for each in self.last[from_s // 20 :]}

    def _observation(self, typical, spell):
        unevenness = spell * typical.unevenness
        features = {
            "rate_mean_bpm": typical.rate_bpm,
            "rate_sd_bpm": typical.rate_bpm * unevenness,
            "unevenness": unevenness,
        }
        return Observation(
            Status.BREATHING, features=features, depth=typical.depth, velocity=velocity(typical.lopsidedness)
        )

    def _observe(self, observations):
        timed = [(20.0 * nth, each) for nth, each in enumerate(observations, len(self.observations) + 1)]
        self.last = [self.interpreter.interpret(*each) for each in timed]
        self.observations += timed
        self.measurements += self.last
        return self


def older(typical, **values):
    """A baseline as a release stored it."""
    measures = {"rate_mean_bpm": typical.rate_bpm, "depth": typical.depth}
    return Baseline.from_stored(measures | {"rate_sd_bpm": 2} | values, "a file")


@pytest.mark.parametrize("gain", [1, -1e-150, 1e150])
def test_skew_is_the_third_standardised_moment_in_any_unit(gain):
    slow = np.repeat(velocity(1), 20)
    assert velocity_skew(gain * slow) == pytest.approx(np.mean(slow**3) / slow.std() ** 3, rel=0.03)
    assert velocity_skew(0 * slow) == 0


@pytest.mark.parametrize(("restless_s", "rest_s"), [(80, 14 * MINUTE_S), (1800, 90 * MINUTE_S)])
def test_a_restless_start_heals(restless_s, rest_s):
    assert (
        Day()
        .breathe(Breathing(18.5, 0.21), restless_s)
        .breathe(REST._replace(unevenness=0.13), rest_s)
        .has_baseline(REST._replace(unevenness=0.13))
    )


@pytest.mark.parametrize("spell", [STRESS, PACED, SPEECH])
def test_no_short_spell_captures_five_ordinary_minutes(spell):
    assert Day().breathe(REST, 5 * MINUTE_S).breathe(spell, 25 * MINUTE_S).has_baseline(REST)


@pytest.mark.parametrize(("rest_s", "stress_s"), [(100, HOUR_S), (3 * HOUR_S, 4 * HOUR_S)])
def test_hours_of_stress_do_not_become_the_usual(rest_s, stress_s):
    assert Day().breathe(REST, rest_s).breathe(STRESS, stress_s).has_baseline(REST)


def test_nor_do_they_every_day():
    day = Day()
    for _ in range(4):
        day.breathe(REST, 3 * HOUR_S).breathe(STRESS, 3 * HOUR_S)
    assert day.has_baseline(REST)


def test_what_lasts_for_longer_does_although_the_daemon_restarts():
    day = Day().breathe(REST, HOUR_S)
    for _ in range(4):
        day.breathe(STRESS, HOUR_S).restart()
    assert day.has_baseline(STRESS)


def test_ordinary_work_joins_the_usual_and_the_level_follows_effort():
    day = Day().breathe(REST, HOUR_S).breathe(DESK, HOUR_S)
    assert day.baseline.rate_mean_bpm == pytest.approx(16.4, abs=0.3)
    spells = [PACED, REST, DESK, Breathing(21, 0.1)]
    levels = [np.mean([each.level for each in day.breathe(spell, 100).last]) for spell in spells]
    assert levels[0] < 25 < levels[1] < 50 < levels[2] < levels[3]


def test_a_moved_radar_is_followed_however_old_the_baseline_with_few_writes():
    day = Day().breathe(REST, 10 * HOUR_S).breathe(REST._replace(depth=9), 45 * MINUTE_S)
    assert day.has_baseline(REST._replace(depth=9))
    assert sum(each.checkpoint is not None for each in day.measurements) < 11 * 6 + 5


def test_a_marked_baseline_stays_as_marked():
    marked = Baseline(rate_mean_bpm=19, rate_sd_bpm=4, depth=1, unevenness=0.3)
    assert Day(marked).breathe(REST, 3 * HOUR_S).breathe(SLEEP, HOUR_S).baseline is marked


def test_a_baseline_of_format_1_keeps_its_values_and_learns_its_unevenness():
    day = Day(older(REST, format=1)).breathe(Breathing(17, 0.18, depth=9), HOUR_S)
    assert day.has_baseline(REST._replace(unevenness=0.18), rel=0.05)


@pytest.mark.parametrize("awake", [REST, DESK, Breathing(18, 0.24)])
def test_a_stored_baseline_that_sleep_has_captured_heals(awake):
    captured = older(SLEEP, format=2, unevenness=0.06, learns="all", learnt_s=86400, stirred_s=600)
    assert Day(captured).breathe(awake, 45 * MINUTE_S).has_baseline(awake)


def test_talking_is_found_has_no_level_and_ends():
    day = Day().breathe(REST, 600).breathe(SPEECH, 300)
    assert day.activities(from_s=40) == {"talking"}
    assert {each.level for each in day.last[2:]} == {None}
    assert day.unmeasured(Status.MOVING, 20).activities() == {"talking"}
    assert day.breathe(REST, 300).activities(from_s=60) == {"quiet"}


def test_neither_stress_nor_a_sigh_nor_lopsided_quiet_breathing_is_talking():
    day = Day().breathe(REST, 600).breathe(Breathing(12, 0.22), 60).breathe(STRESS, 600)
    day.breathe(REST._replace(lopsidedness=1, unevenness=0.13), 600)
    assert {each.activity for each in day.measurements} == {"quiet"}


def test_stress_after_a_call_is_not_more_talking():
    day = Day().breathe(REST._replace(lopsidedness=0.1), 600).breathe(SPEECH, 300)
    assert day.breathe(STRESS._replace(lopsidedness=0.08), 300).activities(from_s=120) == {"quiet"}


def test_talking_from_the_start_gives_no_baseline_and_stalls_the_countdown():
    day = Day().breathe(SPEECH, 600)
    assert day.baseline is None
    assert len({each.learning_left_s for each in day.last[3:]}) == 1


def test_sleep_holds_through_dreams_and_turning_over_and_ends_on_getting_up():
    day = Day().breathe(REST, 600).breathe(SLEEP, 40 * MINUTE_S)
    assert day.activities(from_s=20 * MINUTE_S) == {"asleep"}
    assert day.breathe(STRESS, 45 * MINUTE_S).activities() == {"asleep"}
    assert day.unmeasured(Status.MOVING, 60).breathe(SLEEP, 20 * MINUTE_S).activities() == {"asleep"}
    assert {each.level for each in day.last} == {None}
    assert day.unmeasured(Status.NO_SIGNAL, 140).breathe(SLEEP, 600).activities() == {"quiet"}


@pytest.mark.parametrize(("awake", "within_s"), [(SPEECH, 4 * MINUTE_S), (DESK, 75 * MINUTE_S)])
def test_sleep_ends_for_someone_who_stays_in_bed(awake, within_s):
    day = Day().breathe(REST, 600).breathe(SLEEP, HOUR_S).breathe(awake, within_s + 300)
    assert "asleep" not in day.activities(from_s=within_s)


def test_still_work_with_brisk_inhales_is_not_sleep():
    assert Day().breathe(Breathing(17, 0.1, lopsidedness=0.4), HOUR_S).activities() == {"quiet"}


@pytest.mark.parametrize(("awake_s", "activity"), [(HOUR_S, "asleep"), (600, "quiet")])
def test_behind_a_filter_sleep_is_judged_against_a_settled_baseline(awake_s, activity):
    day = Day().breathe(Breathing(16, 0.31), awake_s).breathe(SLEEP._replace(unevenness=0.16), 30 * MINUTE_S)
    assert day.activities(from_s=25 * MINUTE_S) == {activity}


def test_a_first_baseline_from_falling_asleep_gives_way_at_once_in_the_morning():
    awake = Breathing(18, 0.17)
    assert (
        Day().breathe(SLEEP, HOUR_S).unmeasured(Status.NO_SIGNAL, 180).breathe(awake, 120).has_baseline(awake)
    )


def test_falling_asleep_is_unlearnt():
    day = Day().breathe(REST, 15 * MINUTE_S)
    drowsy = Breathing(14, 0.115, lopsidedness=0.1)
    assert not day.breathe(drowsy, 14 * MINUTE_S).has_baseline(REST, rel=0.06)
    assert day.breathe(SLEEP, 2 * HOUR_S).has_baseline(REST, rel=0.06)


def test_an_exercise_does_not_count_towards_sleep():
    day = Day().breathe(REST, 600)
    day.interpreter.paced = True
    assert day.breathe(SLEEP, 30 * MINUTE_S).activities() == {"exercise"}
    day.interpreter.paced = False
    assert day.breathe(SLEEP, 600).activities(from_s=80) == {"quiet"}


def test_a_session_that_begins_in_a_dream_knows_from_its_row_that_it_is_sleep():
    day = Day().breathe(REST, 600).breathe(SLEEP, HOUR_S).breathe(STRESS, 1200)
    row = [each.checkpoint for each in day.measurements if each.checkpoint][-1]
    again = Interpreter(SETTINGS)
    again.restore(read_row(row.values, "a session"))
    assert [again.interpret(*each) for each in day.observations[-20:]] == day.measurements[-20:]
    assert day.activities() == {"asleep"}
