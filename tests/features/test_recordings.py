"""Other people's real recordings, as they are and with made faults."""

import neurokit2
import numpy as np
import pytest

from tests.support.rates import FAULTS, beside_belts, errors, scored_recordings, through_r60abd1
from tests.support.readings import SETTINGS, load, measure

WRONG_BPM = 2
BELT_RATE_HZ = 25


@pytest.fixture(scope="module")
def recordings(real_data):
    return scored_recordings(real_data)


def errors_of(recordings, group):
    return errors(each for each in recordings if each.group == group)


def answered(found):
    return np.isfinite(found).mean()


@pytest.mark.parametrize(
    ("radar", "min_answered", "max_error"),
    [("mr60bha2", 0.9, 0.2), ("fmcw60", 0.9, 0.5), ("ofdm28", 0.85, 0.15)],
)
def test_paced_breathing(recordings, radar, min_answered, max_error):
    found = errors_of(recordings, radar)
    assert answered(found) >= min_answered
    assert np.nanmean(found) <= max_error
    assert np.nanmax(found) <= WRONG_BPM


def test_shallow_breathing_is_right_or_unanswered(recordings):
    assert np.nanmax(errors_of(recordings, "rate-or-none")) <= WRONG_BPM


def test_natural_breathing_is_answered(recordings):
    assert answered(errors_of(recordings, "breathing")) >= 0.9


def test_empty_and_frozen_recordings_have_no_rate(recordings):
    assert answered(errors_of(recordings, "none")) == 0


def test_a_near_radar_agrees_with_a_belt_and_is_silent_before_anyone_enters(real_data):
    found, n_in_empty_room = beside_belts(real_data)
    assert answered(found) >= 0.8
    assert np.nanmean(found) <= 0.6
    assert np.nanmax(found) <= WRONG_BPM
    assert n_in_empty_room == 0


@pytest.mark.parametrize("fault", FAULTS)
def test_through_a_fault_the_rate_is_right_or_unanswered(recordings, fault):
    rng = np.random.default_rng(0)
    found = errors(FAULTS[fault](each, rng) for each in recordings if each.is_paced)
    assert answered(found) > 0.4
    assert np.nanmax(found) <= WRONG_BPM


def test_six_a_minute_through_an_r60abd1_is_not_doubled(recordings):
    (slow,) = (each for each in recordings if each.is_paced and each.rate_bpm < 7)
    found = errors(through_r60abd1(slow, from_s) for from_s in (0, 21, 40))
    assert answered(found) > 0.7
    assert np.nanmax(found) <= WRONG_BPM


def test_a_driver_breathes_less_evenly_than_at_rest_and_is_still_answered(real_data):
    readings = measure([load(real_data / "labelled" / "drive-a.csv")])
    rest, driving = (
        np.array([each.features["rate_sd_bpm"] or np.nan for each in readings if from_s <= each.t_s <= to_s])
        for from_s, to_s in [(90, 915), (1000, 1685)]
    )
    assert np.isnan(driving).mean() < 0.15
    assert np.nanmedian(driving) > 1.5 * np.nanmedian(rest)


def test_talking_is_breathing(real_data):
    readings = measure([load(real_data / "people" / "talking.csv")])[11:]
    assert np.mean([each.rate_bpm is not None for each in readings]) > 0.9


def beside_neurokit(samples):
    """Rate and variability of each window with features: ours, then from NeuroKit2's troughs."""
    cleaned = neurokit2.rsp_clean(samples.values[:, 0], sampling_rate=BELT_RATE_HZ)
    troughs_s = samples.time_s[neurokit2.rsp_findpeaks(cleaned, sampling_rate=BELT_RATE_HZ)["RSP_Troughs"]]
    ours, theirs = [], []
    for reading in measure([samples]):
        if reading.features["rate_mean_bpm"] is not None:
            inside = (troughs_s > reading.t_s - SETTINGS.feature_window_s) & (troughs_s < reading.t_s)
            duration_s = np.diff(troughs_s[inside])
            ours.append([reading.features["rate_mean_bpm"], reading.features["rate_sd_bpm"]])
            theirs.append([60 / duration_s.mean(), np.std(60 / duration_s, ddof=1)])
    return np.array(ours), np.array(theirs)


@pytest.mark.parametrize("name", ["resting-5min", "concert-listener-1"])
def test_rate_and_variability_agree_with_neurokit(real_data, name):
    ours, theirs = beside_neurokit(load(real_data / "belt" / f"{name}.csv"))
    rate_apart, variability_apart = np.median(np.abs(ours / theirs - 1), axis=0)
    assert rate_apart < 0.05
    assert variability_apart < 0.35
