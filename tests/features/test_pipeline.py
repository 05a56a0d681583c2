"""Timing, chunking, gaps and odd input."""

import dataclasses
import itertools
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from breathwise.features import FEATURES, FeatureSettings, Pipeline
from breathwise.features.pipeline import MAX_READINGS_PER_GAP
from breathwise.sensor import Samples
from breathwise.sensor.simulator import ChestDisplacement, Person, Scene, simulate, true_breaths
from tests.support.readings import measure
from tests.support.signals import wave

CALM = Samples.join(list(simulate(Person(), [Scene("calm", 140)])))
GAPPED = CALM[(CALM.time_s < 41.3) | (CALM.time_s > 53)]


def statuses(readings):
    return {reading.t_s: reading.status for reading in readings}


def test_the_rate_and_then_the_features_come_as_their_windows_fill():
    readings = measure([wave(0, 60.1)])
    assert [each.t_s for each in readings] == list(range(5, 65, 5))
    assert [each.status for each in readings] == 5 * ["warming_up"] + 7 * ["breathing"]
    assert [each.features["rate_mean_bpm"] is not None for each in readings] == 11 * [False] + [True]
    assert all(each.features.keys() == FEATURES.keys() for each in readings)


def test_the_first_sample_may_have_any_time():
    later = dataclasses.replace(wave(0, 40), time_s=wave(0, 40).time_s + 1_700_000_002)
    readings = measure([later])
    assert readings[0].t_s == 1_700_000_005
    assert readings[-1].rate_bpm == pytest.approx(15, abs=0.2)


@settings(max_examples=8)
@given(st.lists(st.integers(0, len(GAPPED)), max_size=40), st.sampled_from([5.0, 7.7]))
def test_neither_chunking_nor_watching_changes_a_reading(cuts, step_s):
    chosen = FeatureSettings(step_s=step_s)
    pipeline, readings, edges = Pipeline(chosen), [], [0, *sorted(cuts), len(GAPPED)]
    for first, last in itertools.pairwise(edges):
        readings += pipeline.push(GAPPED[first:last])
        pipeline.diagnostics()
    assert readings == Pipeline(chosen).push(GAPPED)


def test_one_sample_at_a_time_changes_no_reading():
    samples, chosen = wave(0, 35), FeatureSettings(step_s=0.7)
    pipeline = Pipeline(chosen)
    readings = [each for row in range(len(samples)) for each in pipeline.push(samples[row : row + 1])]
    assert readings == Pipeline(chosen).push(samples)


def test_the_caller_may_reuse_its_arrays():
    pipeline, readings = Pipeline(FeatureSettings()), []
    for first in range(0, 2000, 100):
        chunk = Samples.join([CALM[first : first + 100]])
        readings += pipeline.push(chunk)
        chunk.values[:] = 0
    assert readings == measure([CALM[:2000]])


def test_a_gap_is_never_bridged():
    found = statuses(measure([GAPPED]))
    assert [found[t_s] for t_s in (40, 45, 50, 55, 80, 85)] == [
        "breathing", "sensor_lost", "sensor_lost", "warming_up", "warming_up", "breathing",
    ]  # fmt: skip


def test_a_gap_between_two_readings_empties_the_windows_too():
    assert statuses(measure([wave(0, 41), wave(42, 50)]))[45] == "warming_up"


def test_advance_gives_what_a_later_push_would():
    pipeline = Pipeline(FeatureSettings())
    readings = pipeline.push(GAPPED[GAPPED.time_s < 50]) + pipeline.advance(47) + pipeline.advance(52)
    assert readings + pipeline.push(GAPPED[GAPPED.time_s > 50]) == measure([GAPPED])


def test_readings_go_on_for_a_sensor_that_never_spoke():
    pipeline = Pipeline(FeatureSettings())
    assert pipeline.advance(0) == []
    assert statuses(pipeline.advance(11)) == {5: "sensor_lost", 10: "sensor_lost"}


def test_a_gap_of_centuries_gives_a_bounded_number_of_readings():
    readings = measure([wave(0, 1), wave(1e10, 1e10 + 31)])
    assert len(readings) == MAX_READINGS_PER_GAP + 6
    assert readings[-1].rate_bpm == pytest.approx(15, abs=0.2)


def test_another_number_of_channels_starts_afresh():
    found = statuses(measure([wave(0, 40), wave(40, 71, n_channels=2)]))
    assert (found[45], found[70]) == ("warming_up", "breathing")


@pytest.mark.filterwarnings("error")
@settings(max_examples=30)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=12),
    st.integers(1, 200),
    st.sampled_from([1, 2]),
)
def test_any_finite_values_give_finite_readings(levels, repeats, n_channels):
    values = np.resize(np.repeat(levels, repeats), (n_channels, 660)).T
    pipeline = Pipeline(FeatureSettings())
    results = [*pipeline.push(Samples(np.arange(660) / 10, values)), pipeline.diagnostics()]
    assert json.dumps([dataclasses.asdict(each) for each in results], allow_nan=False)


@pytest.mark.parametrize("gain", [1e-30, -1, 1e30])
def test_the_unit_and_sign_do_not_matter(gain):
    scaled = measure([Samples(CALM.time_s, gain * CALM.values)])[-1]
    assert scaled.features == pytest.approx(measure([CALM])[-1].features, abs=0.002)


@pytest.mark.parametrize(("rate_window_s", "feature_window_s"), [(20, 20), (45.5, 90), (120, 120)])
def test_other_windows(rate_window_s, feature_window_s):
    chosen = FeatureSettings(step_s=10, rate_window_s=rate_window_s, feature_window_s=feature_window_s)
    last = Pipeline(chosen).push(wave(0, 131))[-1]
    assert [last.rate_bpm, last.features["rate_mean_bpm"]] == pytest.approx([15, 15], abs=0.2)


@pytest.mark.parametrize(
    "wrong", [{"step_s": 0}, {"step_s": 40}, {"rate_window_s": 90}, {"rate_window_s": np.nan}, {"window": 1}]
)
def test_wrong_settings_are_refused(wrong):
    with pytest.raises(ValidationError):
        FeatureSettings(**wrong)


def test_diagnostics_show_the_chest_the_scores_and_the_average_breath():
    pipeline = Pipeline(FeatureSettings())
    assert pipeline.diagnostics() is None
    pipeline.push(wave(0, 73.05))
    shown = pipeline.diagnostics()
    time_s = shown.waveform_end_s - np.arange(len(shown.waveform))[::-1] / shown.waveform_rate_hz
    assert shown.waveform_end_s == pytest.approx(73, abs=0.6)
    assert abs(np.corrcoef(shown.waveform, np.sin(2 * np.pi * time_s / 4))[0, 1]) > 0.98
    assert shown.ars_rates_bpm[np.argmax(shown.ars_scores)] == pytest.approx(15, abs=0.4)
    assert np.argmax(shown.average_breath) / len(shown.average_breath) == pytest.approx(0.5, abs=0.1)


def test_each_breath_is_listed_once():
    person, scenes = Person(sighs_per_min=0), [Scene("calm", 200)]
    readings = measure(simulate(person, scenes, front_end=ChestDisplacement()))
    listed = [breath for each in readings for breath in each.breaths]
    true = [each for each in true_breaths(person, scenes) if listed[0].start_s < each.end_s][: len(listed)]
    assert listed[-1].start_s > 180
    for field, true_field, error in [
        ("start_s", "start_s", 0.8),
        ("duration_s", "duration_s", 0.3),
        ("depth", "depth_mm", 0.4),
    ]:
        expected = [getattr(each, true_field) for each in true]
        assert [getattr(each, field) for each in listed] == pytest.approx(expected, abs=error)
