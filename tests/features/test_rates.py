"""Rates and statuses on simulated signals."""

import numpy as np
import pytest

from breathwise.sensor import Samples
from breathwise.sensor.simulator import (
    ChestDisplacement,
    CwRadar,
    FilteringModule,
    Person,
    Scene,
    simulate,
    true_breaths,
)
from tests.support.readings import measure, true_features
from tests.support.signals import wave
from tests.support.silence import SOURCES, readings_of

TIME_S = np.arange(1800) / 20


def rates_of(values, time_s=TIME_S):
    return [each.rate_bpm for each in measure([Samples(time_s, np.column_stack(values))]) if each.t_s >= 50]


def steady(rate_bpm, time_s=TIME_S):
    return np.sin(2 * np.pi * rate_bpm / 60 * time_s)


@pytest.mark.parametrize("rate_bpm", [5, 6, 11, 23, 40])
@pytest.mark.parametrize(
    "front_end", [ChestDisplacement(), CwRadar(carrier_ghz=5.8), CwRadar(carrier_ghz=61)]
)
def test_five_to_forty_a_minute(rate_bpm, front_end):
    person = Person(rate_bpm=rate_bpm, period_cv=0.01, sighs_per_min=0)
    readings = measure(simulate(person, [Scene("calm", 80)], front_end=front_end))[9:]
    assert [each.rate_bpm for each in readings] == pytest.approx([rate_bpm] * 6, abs=0.4)


@pytest.mark.parametrize("sample_rate_hz", [5, 8, 16, 128, 1000])
def test_any_sample_rate_with_uneven_timing(sample_rate_hz):
    rng = np.random.default_rng(0)
    time_s = np.cumsum(rng.uniform(0.5, 1.5, 62 * sample_rate_hz)) / sample_rate_hz
    assert rates_of([steady(17, time_s)], time_s) == pytest.approx([17] * 3, abs=0.2)


@pytest.mark.parametrize(("rate_bpm", "lag_s"), [(6, 0), (6, 1.3), (11, 0.5), (18, 1)])
def test_a_second_harmonic_stronger_than_the_breath_does_not_double_the_rate(rate_bpm, lag_s):
    values = 0.6 * steady(rate_bpm) + steady(2 * rate_bpm, TIME_S - lag_s)
    readings = measure([Samples(TIME_S, values[:, np.newaxis])])[9:]
    assert [each.rate_bpm for each in readings] == pytest.approx([rate_bpm] * 8, abs=0.5)
    assert readings[-1].features["rate_mean_bpm"] == pytest.approx(rate_bpm, abs=0.3)


@pytest.mark.parametrize(
    ("rate_bpm", "heart_bpm", "front_end"),
    [
        (6, 38, ChestDisplacement()),
        (12, 38, CwRadar()),
        (15, 70, ChestDisplacement()),
        (20, 60, CwRadar(carrier_ghz=61)),
        (30, 38, ChestDisplacement()),
    ],
)
def test_a_held_breath_ends_the_rate_although_the_heart_shows(rate_bpm, heart_bpm, front_end):
    time_s, held_s, resumed_s = np.arange(4200) / 20, 71.3, 171.3
    breathing_s = np.where(time_s < held_s, time_s, np.maximum(held_s, time_s - (resumed_s - held_s)))
    chest_mm = 1.5 * (steady(rate_bpm, breathing_s) + 0.1 * steady(heart_bpm, time_s))
    readings = measure([Samples(time_s, front_end.observe(chest_mm, True, np.random.default_rng(0)))])
    rates = {each.t_s: each.rate_bpm for each in readings if each.rate_bpm}
    assert not [t_s for t_s in rates if held_s + 2 * 60 / rate_bpm < t_s < resumed_s]
    assert [rates[70], rates[205]] == pytest.approx([rate_bpm] * 2, abs=1)
    assert max(rates.values()) < 1.2 * rate_bpm


@pytest.mark.parametrize("pause_s", [6, 12])
@pytest.mark.parametrize("front_end", [ChestDisplacement(), CwRadar()])
def test_a_short_pause_is_not_taken_for_an_empty_room(pause_s, front_end):
    time_s = np.arange(2600) / 20
    chest_mm = 1.5 * steady(16, time_s - np.clip(time_s - 71.3, 0, pause_s))
    readings = measure([Samples(time_s, front_end.observe(chest_mm, True, np.random.default_rng(0)))])[5:]
    assert {each.status for each in readings} == {"breathing"}
    assert readings[-1].rate_bpm == pytest.approx(16, abs=0.3)


def test_someone_who_comes_after_long_noise_is_found_within_the_window():
    scenes = [Scene("absent", 1200), Scene("calm", 36)]
    assert measure(simulate(Person(), scenes, front_end=ChestDisplacement(sample_rate_hz=10)))[-1].rate_bpm


def test_breathing_is_found_again_at_a_twentieth_of_its_size():
    time_s = np.arange(3600) / 20
    assert rates_of([steady(14, time_s) * np.where(time_s < 70, 1, 0.05)], time_s)[-3:] == pytest.approx(
        [14] * 3, abs=0.3
    )


def test_someone_who_talks_from_the_start_is_measured():
    readings = measure(simulate(Person(), [Scene("talking", 240)], front_end=ChestDisplacement()))[11:]
    assert np.mean([each.features["rate_mean_bpm"] is not None for each in readings]) > 0.9


def test_breaths_of_alternating_depth_do_not_halve_the_rate():
    assert rates_of([steady(20) + 0.3 * steady(10)]) == pytest.approx([20] * 8, abs=0.5)


def test_a_radio_that_reports_the_reciprocal_of_its_echo():
    noise = np.random.default_rng(0).normal(0, 0.05, (len(TIME_S), 2)) @ [1, 1j]
    trace = 1 / (np.exp(4j * steady(13)) + 1 + noise)
    assert rates_of([trace.real, trace.imag]) == pytest.approx([13] * 8, abs=0.3)


def test_an_ac_coupled_radar():
    echo = np.exp(5j * steady(16))
    trace = echo - np.convolve(echo, np.exp(-np.arange(60) / 6) / 6.5)[: len(echo)]
    assert rates_of([trace.real, trace.imag]) == pytest.approx([16] * 8, abs=0.4)


def test_breathing_shows_through_drift_and_mains_hum():
    time_s = np.arange(90 * 500) / 500
    values = steady(14, time_s) + 3 * time_s + 3 * np.sin(2 * np.pi * 60.2 * time_s)
    assert rates_of([values], time_s) == pytest.approx([14] * 8, abs=0.3)


def test_very_uneven_breathing_is_answered():
    person, scenes = Person(rate_bpm=17, period_cv=0.25, depth_cv=0.25, sighs_per_min=1), [Scene("calm", 600)]
    breaths = list(true_breaths(person, scenes))
    readings = measure(simulate(person, scenes))[11:]
    errors = [
        abs(each.rate_bpm - true_features(breaths, each.t_s, window_s=32)["rate_mean_bpm"])
        for each in readings
        if each.rate_bpm
    ]
    assert len(errors) > 0.9 * len(readings)
    assert np.mean(errors) < 0.8


def test_a_new_pace_is_followed_within_the_window():
    phase = np.cumsum(np.where(TIME_S < 50, 12, 22)) / 20 / 60
    assert rates_of([np.sin(2 * np.pi * phase)])[-2:] == pytest.approx([22, 22], abs=0.5)


@pytest.mark.parametrize(("from_bpm", "to_bpm", "over_s"), [(15, 6, 45), (20, 6, 45), (15, 6, 1), (6, 15, 1)])
@pytest.mark.parametrize("front_end", [ChestDisplacement(), CwRadar(), FilteringModule(sample_rate_hz=20)])
def test_a_change_of_pace_is_no_empty_room(from_bpm, to_bpm, over_s, front_end):
    time_s = np.arange(5200) / 20
    breaths = np.cumsum(np.interp(time_s, [120, 120 + over_s], [from_bpm, to_bpm])) / 20 / 60
    values = front_end.observe(2 * np.sin(2 * np.pi * breaths), True, np.random.default_rng(0))
    readings = measure([Samples(time_s, values)])[12:]
    assert {each.status for each in readings} == {"breathing"}
    assert readings[-1].rate_bpm == pytest.approx(to_bpm, abs=0.3)


@pytest.mark.parametrize("front_end", [ChestDisplacement(), CwRadar()])
def test_movement_and_absence_are_told_apart(front_end):
    states = ["calm", "moving", "calm", "absent", "calm"]
    readings = measure(simulate(Person(), [Scene(state, 60) for state in states], front_end=front_end))

    def statuses(from_s, to_s):
        return {each.status for each in readings if from_s <= each.t_s <= to_s}

    assert statuses(65, 120) == {"moving"}
    assert statuses(200, 240) == {"no_signal"}
    assert statuses(30, 60) == statuses(155, 180) == statuses(275, 300) == {"breathing"}
    assert all(each.rate_bpm == pytest.approx(Person().rate_bpm, abs=2) for each in readings if each.rate_bpm)
    for each in readings:
        if each.status != "breathing":
            assert {each.rate_bpm, each.quality, *each.features.values()} == {None}


def test_frozen_input_is_noticed():
    samples = wave(0, 120)
    samples.values[600:] = samples.values[600]
    assert {each.status for each in measure([samples]) if each.t_s >= 80} == {"no_signal"}


@pytest.mark.parametrize("n_channels", [1, 2])
@pytest.mark.parametrize("name", SOURCES)
def test_no_rate_without_breathing(name, n_channels):
    duration_s = 1800 if "drift" in name else 90 if "Fan" in name else 300
    readings = readings_of(SOURCES[name], n_channels, duration_s)
    assert {each.status for each in readings} == {"warming_up", "no_signal"}


def test_smooth_drift_is_not_counted_as_uneven_breaths():
    walk = np.random.default_rng(0).normal(size=12_000).cumsum()
    assert set(rates_of([np.convolve(walk, np.hanning(30), "same")], np.arange(12_000) / 20)) == {None}


@pytest.mark.parametrize(
    "values",
    [steady(3), steady(4.3), steady(44), np.round(TIME_S / 3), 0.37 * TIME_S],
    ids=["3 a minute", "4.3 a minute", "44 a minute", "ADC staircase", "ramp"],
)
def test_no_rate_for_other_rhythms(values):
    assert set(rates_of([values])) == {None}
