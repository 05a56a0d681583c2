"""The measurements of a stream or a file, and the simulator's true features to hold them against."""

import numpy as np

from breathwise.features import FeatureSettings, Pipeline
from breathwise.sensor import Samples, read_recordings

SETTINGS = FeatureSettings()
MIN_VARIATION = 0.04


def measure(chunks):
    pipeline = Pipeline(SETTINGS)
    return [measurement for chunk in chunks for measurement in pipeline.push(chunk)]


def load(path):
    (recording,) = read_recordings(path)
    return Samples.join(list(recording.chunks()))


def true_features(breaths, end_s, window_s=SETTINGS.feature_window_s):
    """The features of the breaths that had ended, and been followed by an inhale, within the window."""
    seen = [
        breath
        for breath in breaths
        if breath.start_s > end_s - window_s
        and breath.end_s + breath.inhale_share * breath.duration_s < end_s
    ]
    duration_s = np.array([breath.duration_s for breath in seen])
    depths = np.array([breath.depth_mm for breath in seen if not breath.sigh])
    shorter, longer = np.sort([duration_s[1:], duration_s[:-1]], axis=0)
    all_depths = np.array([breath.depth_mm for breath in seen])
    shallower, deeper = np.sort([all_depths[1:], all_depths[:-1]], axis=0)
    variations = [
        np.std(60 / duration_s, ddof=1) * duration_s.mean() / 60,
        1 - np.mean(shorter / longer),
        depths.std(ddof=1) / depths.mean(),
        1 - np.mean(shallower / deeper),
    ]
    return {
        "unevenness": np.exp(np.log(np.maximum(variations, MIN_VARIATION)).mean()),
        "rate_mean_bpm": 60 / duration_s.mean(),
        "rate_sd_bpm": np.std(60 / duration_s, ddof=1),
        "depth": np.median([breath.depth_mm for breath in seen]),
        "depth_cv": depths.std(ddof=1) / depths.mean(),
        "inhale_share": np.average([breath.inhale_share for breath in seen], weights=duration_s),
        "regularity": np.mean(shorter / longer),
        "sighs_per_min": 60 * sum(breath.sigh for breath in seen) / duration_s.sum(),
    }


def true_relative_features(breaths, end_s, rest_end_s):
    now, rest = true_features(breaths, end_s), true_features(breaths, rest_end_s, window_s=rest_end_s)
    return {
        "rate_mean_rel": now["rate_mean_bpm"] / rest["rate_mean_bpm"],
        "rate_sd_rel": now["rate_sd_bpm"] / rest["rate_sd_bpm"],
        "depth_rel": now["depth"] / rest["depth"],
        "unevenness_rel": now["unevenness"] / rest["unevenness"],
    }
