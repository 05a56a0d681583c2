"""Each feature against the simulator's truth."""

import numpy as np
import pytest

from breathwise.features import FEATURE_SETS, FEATURES, Pipeline
from breathwise.sensor import Samples
from breathwise.sensor.simulator import ChestDisplacement, Person, Scene, simulate, true_breaths
from tests.support.readings import SETTINGS, measure, true_features, true_relative_features

REST_S = 120
SCENES = [Scene("calm", REST_S), *(Scene(state, 150) for state in ("stressed", "excited", "sad"))]
MAX_MEAN_ERROR = {
    "rate_mean_bpm": 0.15,
    "rate_sd_bpm": 0.35,
    "rate_mean_rel": 0.02,
    "rate_sd_rel": 0.5,
    "depth_rel": 0.05,
    "depth_cv": 0.02,
    "inhale_share": 0.03,
    "regularity": 0.03,
    "sighs_per_min": 0.1,
    "unevenness": 0.02,
    "unevenness_rel": 0.3,
}


@pytest.fixture(scope="module")
def measured_and_true():
    pairs = []
    for seed in range(3):
        person = Person.random(seed)
        breaths = list(true_breaths(person, SCENES, seed=seed))
        samples = Samples.join(list(simulate(person, SCENES, seed=seed)))
        pipeline = Pipeline(SETTINGS)
        pipeline.baseline = pipeline.baseline_from(pipeline.push(samples[samples.time_s <= REST_S]))
        pairs += [
            (
                each.features,
                true_features(breaths, each.t_s) | true_relative_features(breaths, each.t_s, REST_S),
            )
            for each in pipeline.push(samples[samples.time_s > REST_S])
            if None not in each.features.values()
        ]
    assert len(pairs) > 0.9 * 3 * 90
    return pairs


@pytest.mark.parametrize("name", FEATURES)
def test_feature_follows_the_truth(name, measured_and_true):
    measured, true = np.array([(ours[name], truth[name]) for ours, truth in measured_and_true]).T
    assert np.abs(measured - true).mean() < MAX_MEAN_ERROR[name]
    # Sighs are few, and one taken as the depth of breathing changes is not twice the median.
    # These people's inhale shares differ little.
    assert np.corrcoef(measured, true)[0, 1] > (0.8 if name in ("sighs_per_min", "inhale_share") else 0.9)


def test_inhaling_is_recognised_whichever_way_the_sensor_is_wired():
    person = Person(inhale_share=0.33)
    chest = Samples.join(list(simulate(person, [Scene("calm", 90)], front_end=ChestDisplacement())))
    for sign in (1, -1):
        last = measure([Samples(chest.time_s, sign * chest.values)])[-1]
        assert last.features["inhale_share"] == pytest.approx(0.33, abs=0.04)


def test_a_fidget_is_left_out_of_the_features():
    person = Person(period_cv=0.02, sighs_per_min=0)
    scenes = [Scene("calm", 70), Scene("moving", 5), Scene("calm", 45)]
    last = measure(simulate(person, scenes, front_end=ChestDisplacement()))[-1]
    assert last.features["rate_sd_bpm"] < 0.6
    assert last.features["sighs_per_min"] == 0


def test_the_two_sets_share_out_the_catalogue():
    assert (
        sorted(FEATURE_SETS["rate"] + FEATURE_SETS["shape"])
        == sorted(FEATURE_SETS["all"])
        == sorted(FEATURES)
    )
