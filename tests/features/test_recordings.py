"""Other people's real recordings."""

import csv
from collections import defaultdict

import numpy as np
import pytest

from benchmarks.breath_features import beside_neurokit
from tests.support.readings import load, measure


@pytest.fixture(scope="module")
def rates(real_data):
    """Measured and paced rate of every scored reading, by kind of recording."""
    groups = defaultdict(list)
    with (real_data / "radar" / "manifest.csv").open() as manifest:
        for row in csv.DictReader(manifest):
            group = row["file"].split("-")[0] if row["expect"] == "rate" else row["expect"]
            groups[group] += [
                (each.rate_bpm or np.nan, float(row["rate_bpm"] or np.nan))
                for each in measure([load(real_data / "radar" / row["file"])])
                if int(row["from_s"]) < each.t_s <= int(row["to_s"]) - 5
            ]
    return {group: np.transpose(pairs) for group, pairs in groups.items()}


@pytest.mark.parametrize(("radar", "min_answered"), [("mr60bha2", 0.9), ("fmcw60", 0.9), ("ofdm28", 0.75)])
def test_paced_breathing(rates, radar, min_answered):
    measured, paced = rates[radar]
    errors = np.abs(measured - paced)[~np.isnan(measured)]
    assert len(errors) >= min_answered * len(measured)
    assert errors.mean() <= 0.5
    assert np.mean(errors > 2) <= 0.02


def test_shallow_breathing_is_right_or_unanswered(rates):
    measured, paced = rates["rate-or-none"]
    assert np.mean(np.abs(measured - paced) > 2) <= 0.05


def test_natural_breathing_is_answered(rates):
    assert np.isnan(rates["breathing"][0]).mean() <= 0.2


def test_empty_and_frozen_recordings_have_no_rate(rates):
    assert set(np.isnan(rates["none"][0])) == {True}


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


@pytest.mark.parametrize("name", ["resting-5min", "resting-8min", "concert-listener-1", "concert-listener-4"])
def test_rate_and_variability_agree_with_neurokit(real_data, name):
    ours, theirs = beside_neurokit(load(real_data / "belt" / f"{name}.csv"))
    rate_apart, variability_apart = np.median(np.abs(ours / theirs - 1), axis=0)
    assert rate_apart < 0.05
    assert variability_apart < 0.35
