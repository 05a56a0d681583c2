"""Recognises speech, which makes breathing uneven, slower and lopsided: a quick inhale, a long exhale."""

import math
from collections.abc import Mapping

import numpy as np

from breathwise.arrays import Floats
from breathwise.features.baseline import Baseline
from breathwise.features.resampling import GRID_HZ

# This window passes about 1.5 Hz: it keeps a quick inhale, and takes out most noise and heartbeat.
SMOOTHING = np.hanning(round(0.75 * GRID_HZ))
# Speech was more uneven than this in every recording that we have, through any sensor.
MIN_UNEVENNESS = 0.2
# A skew below this is mostly chance, so it is added to both sides of a ratio of two.
CHANCE_SKEW = 0.2
# The most that each cue can count, as a ratio to the baseline. Neither pace nor unevenness suffices alone.
MOST_LOPSIDED, MOST_UNEVEN, MOST_PACE = 3.0, 2.0, 1.2
# Breaths this lopsided are speech whatever the baseline, and before there is one.
SPEECH_SKEW = 1.0
# Evidence is averaged over about this long, since a sigh or a yawn looks like a sentence.
SMOOTHING_S = 30.0
EVIDENCE_TO_BEGIN, EVIDENCE_TO_END = 0.8, 0.3
# Talking outlasts a gesture that hides the breathing for this long.
UNMEASURED_S = 45.0


def velocity_skew(velocity: Floats) -> float:
    """How lopsided breaths are: the absolute skewness of the chest's velocity, whatever its unit or sign."""
    smooth = np.convolve(velocity, SMOOTHING, "valid")
    smooth -= smooth.mean()
    smooth /= np.abs(smooth).max() or 1
    squares = smooth * smooth
    return abs(float(squares @ smooth)) * math.sqrt(len(smooth)) / (math.pow(squares.sum(), 1.5) or 1)


def speech_evidence(features: Mapping[str, float], skew: float, baseline: Baseline | None) -> float:
    """How much a window is like speech: the logarithm of how much more lopsided, uneven and slow it is."""
    if features["unevenness"] < MIN_UNEVENNESS:
        return 0.0
    by_shape_alone = EVIDENCE_TO_BEGIN * min(skew / SPEECH_SKEW, 2)
    # Stress is uneven too, but no more lopsided than usual.
    if baseline is None or skew <= baseline.skew:
        return by_shape_alone
    more_lopsided = min((skew + CHANCE_SKEW) / (baseline.skew + CHANCE_SKEW), MOST_LOPSIDED)
    more_uneven = min(features["unevenness"] / baseline.unevenness, MOST_UNEVEN)
    slower = min(max(baseline.rate_mean_bpm / features["rate_mean_bpm"], 1 / MOST_PACE), MOST_PACE)
    return max(math.log(more_lopsided * more_uneven * slower), by_shape_alone)


class TalkDetector:
    """Follows one person's readings, a step apart."""

    def __init__(self, step_s: float) -> None:
        self._share = 1 - math.exp(-step_s / SMOOTHING_S)
        self._evidence = 0.0
        self._measured_s = -math.inf
        self._is_talking = False

    def follow(self, t_s: float, evidence: float | None) -> bool:
        """Take the next reading's evidence, None if it has no features, and say whether the person talks."""
        if t_s - self._measured_s > UNMEASURED_S:
            self._evidence, self._is_talking = 0.0, False
        if evidence is not None:
            self._measured_s = t_s
            self._evidence += self._share * (evidence - self._evidence)
            self._is_talking = self._evidence >= (EVIDENCE_TO_END if self._is_talking else EVIDENCE_TO_BEGIN)
        return self._is_talking
