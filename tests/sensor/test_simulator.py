import itertools
import math

import numpy as np
import pytest

from breathwise.errors import InputError
from breathwise.sensor import Samples
from breathwise.sensor.simulator import (
    ChestDisplacement,
    Cues,
    CwRadar,
    FilteringModule,
    Person,
    Scene,
    simulate,
    true_breaths,
)

EXACT_CHEST = ChestDisplacement(sample_rate_hz=50, noise_mm=0)


def record(scenes, person=None, **options):
    return Samples.join(list(simulate(person or Person(), scenes, **options)))


def test_samples_are_evenly_timed_across_scenes():
    samples = record([Scene("calm", 10.01), Scene("moving", 0.001), Scene("absent", 9.989)])
    assert samples.time_s == pytest.approx(np.arange(1000) / 50)


def test_the_seed_decides_the_signal():
    first, again, other = (record([Scene("stressed", 20)], seed=seed).values for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("scenes", [[Scene("calm", math.inf)], itertools.cycle([Scene("sad", 1)])])
def test_endless_scenes_stream(scenes):
    assert len(list(itertools.islice(simulate(Person(), scenes), 20))) == 20


def test_the_radar_turns_by_four_pi_a_wavelength():
    ideal = CwRadar(echo=1500, dc_offset=(2048, 2048), gain_ratio=1, phase_error_deg=0, noise=0)
    i, q = (record([Scene("calm", 20)], front_end=ideal).values - 2048).T
    chest_mm = record([Scene("calm", 20)], front_end=EXACT_CHEST).values[:, 0]
    degrees_per_mm = np.polyfit(chest_mm, np.degrees(np.unwrap(np.arctan2(q, i))), 1)[0]
    assert degrees_per_mm == pytest.approx(-57.94, abs=0.05)


def test_imbalance_shows_in_the_circle_that_movement_draws():
    radar = CwRadar(gain_ratio=1.3, phase_error_deg=20)
    i, q = record([Scene("moving", 200)], front_end=radar).values.T
    assert q.std() / i.std() == pytest.approx(1.3, abs=0.05)
    assert np.corrcoef(i, q)[0, 1] == pytest.approx(np.sin(np.radians(20)), abs=0.05)


def test_the_adc_rounds_and_clips():
    values = record([Scene("moving", 10)], front_end=CwRadar(echo=5000)).values
    assert np.array_equal(values, values.round())
    assert (values.min(), values.max()) == (0, 4095)


def test_an_empty_room_is_offset_and_noise():
    values = record([Scene("absent", 60)]).values
    assert values.mean(axis=0) == pytest.approx(CwRadar().dc_offset, abs=1)
    assert values.std(axis=0) == pytest.approx(CwRadar().noise, rel=0.1)


def test_the_chest_follows_the_true_breaths():
    person, scenes = Person(heartbeat_mm=0), [Scene("calm", 30), Scene("stressed", 30)]
    chest = record(scenes, person, front_end=EXACT_CHEST, seed=3)
    for breath in list(true_breaths(person, scenes, seed=3))[:-1]:
        times_s = breath.start_s + breath.duration_s * np.array([0, breath.inhale_share, 1])
        start, top, end = np.interp(times_s, chest.time_s, chest.values[:, 0])
        assert top - (start + end) / 2 == pytest.approx(breath.depth_mm, abs=0.1)


def test_the_heart_beats_at_its_rate():
    chest = record([Scene("calm", 60)], Person(depth_mm=0, heart_rate_bpm=72), front_end=EXACT_CHEST)
    assert np.abs(np.fft.rfft(np.gradient(chest.values[:, 0]))).argmax() == 72


def test_stress_is_faster_more_uneven_and_sighs_more():
    calm, stressed = (list(true_breaths(Person(), [Scene(state, 3600)])) for state in ("calm", "stressed"))
    unevenness = [np.std(np.log([each.duration_s for each in run])) for run in (calm, stressed)]
    assert len(stressed) > 1.2 * len(calm)
    assert unevenness[1] > 1.8 * unevenness[0]
    assert sum(each.sigh for each in stressed) > 2 * sum(each.sigh for each in calm)


def test_people_differ():
    assert Person.random(1) == Person.random(1)
    assert np.ptp([Person.random(seed).rate_bpm for seed in range(10)]) > 3


@pytest.mark.parametrize(("state", "duration_s"), [("bored", 1), ("calm", 0), ("calm", math.nan)])
def test_an_impossible_scene_is_refused(state, duration_s):
    with pytest.raises(InputError):
        Scene(state, duration_s)


def pace_and_unevenness(person, state, duration_s=1800, from_s=0):
    breaths = [each for each in true_breaths(person, [Scene(state, duration_s)]) if each.start_s >= from_s]
    durations_s = np.array([each.duration_s for each in breaths])
    return np.array([60 / durations_s.mean(), np.log(durations_s).std()])


@pytest.mark.parametrize(
    ("state", "pace", "unevenness"),
    [
        ("stressed", (1.15, 1.6), (1.7, 3.5)),
        ("working", (1.1, 1.6), (0.7, 1.3)),
        ("slow", (0.4, 0.8), (0.7, 1.3)),
        ("talking", (0.6, 0.95), (1.7, 3.5)),
        ("asleep", (0.85, 1.05), (0.2, 0.5)),
    ],
)
def test_lifelike_people_change_from_rest_as_real_ones_do(state, pace, unevenness):
    people = map(Person.lifelike, range(5))
    ratios = np.median([pace_and_unevenness(p, state) / pace_and_unevenness(p, "calm") for p in people], 0)
    assert pace[0] < ratios[0] < pace[1]
    assert unevenness[0] < ratios[1] < unevenness[1]


def test_a_sleep_cycle_ends_in_a_faster_and_more_uneven_dream():
    dream = pace_and_unevenness(Person(), "asleep", 5400, from_s=4300)
    assert (dream / pace_and_unevenness(Person(), "asleep") > [1.1, 2.5]).all()


def test_a_person_follows_cues_that_are_given_while_they_breathe():
    cues = Cues()
    chunks = simulate(Person(), [Scene("stressed", math.inf)], front_end=EXACT_CHEST, cues=cues)

    def next_s(duration_s):
        return Samples.join(list(itertools.islice(chunks, 2 * duration_s))).values[:, 0]

    next_s(20)
    cues.pace_bpm = 6
    assert np.abs(np.fft.rfft(np.gradient(next_s(60)))).argmax() == 6
    cues.is_away = True
    assert not next_s(1).any()


def test_a_filtering_module_passes_only_the_breathing_band_and_starts_afresh():
    module = FilteringModule()
    first, again = (record([Scene("calm", 200)], front_end=module).values[:, 0] for _ in range(2))
    power = np.abs(np.fft.rfft(first * np.hanning(len(first)))) ** 2
    assert power[np.fft.rfftfreq(len(first), 0.1) > 0.8].sum() < 0.001 * power.sum()
    assert np.array_equal(first, again)
