"""What the raw signal shows besides breaths: body movement, a still chest, vibration and creep.

Sensors have no common unit, so each is known by contrast: with the rest of the window, or with the
person's usual breathing.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from breathwise.arrays import Bools, Floats
from breathwise.features.ars import LONGEST_PIECE_S
from breathwise.features.evidence import STRONG_RHYTHM
from breathwise.features.resampling import GRID_HZ
from breathwise.features.rhythm import Rhythm
from breathwise.features.settings import FeatureSettings
from breathwise.features.traces import (
    TINY,
    Trace,
    block_means,
    differences,
    ranked,
    reciprocal,
    strides,
)

SPEED_SPAN_S = 5  # evens out a breath
MOVEMENT_RATIO = 5.0  # times the calm speed; a sigh stays below
SPAN_BREATHS = 1.3  # longer than a rest between two breaths
SMOOTHING_BREATHS = 0.4  # takes out most of a heartbeat. With the span, a hold shows within two breaths
LONGEST_SMOOTHING_S = 2.0  # more would take out a return from slow to ordinary breathing too
STILL_SIZE = 0.2  # of the usual breath; a heartbeat is half that
SLOWEST_HEART_BPM = 32.0
USUAL_LASTS_S = 600.0
MAX_HUM = 4.0  # times the slow motion
BREATH_HARMONICS = (0.8, 2.4)  # a long arc can move all of a breath into its second harmonic
ONE_WAY_SHARE = 0.9
BREATH_ON_A_SLOPE_CV = (0.02, 0.9)  # a ramp's strides are more even than this, a staircase's less


@dataclass(frozen=True, eq=False)
class Motion:
    """What the body does in one window. Speeds and sizes are in the sensor's units.

    It `is_moving` just now or for most of the window, and `is_settling` if it moved within the window
    and is still there. `movements_s` are the times of movement from the start of the trace, and
    `excursion` is the median size of a breath.
    """

    is_moving: bool
    is_settling: bool
    is_still: bool
    movements_s: Floats
    calm_speed: Floats
    excursion: float


@dataclass(frozen=True, eq=False)
class UsualBreathing:
    """What later windows are held against, as of the last reading that had a rate."""

    t_s: float
    rate_bpm: float
    calm_speed: Floats
    excursion: float


class MotionWatcher:
    """Watches successive windows of one signal."""

    def __init__(self, settings: FeatureSettings) -> None:
        self.usual: UsualBreathing | None = None
        self._window_s = settings.rate_window_s

    def watch(self, trace: Trace, scale: float, views: Floats, rhythm: Rhythm, t_s: float) -> Motion:
        if self.usual and t_s - self.usual.t_s > USUAL_LASTS_S:
            self.usual = None
        usual, is_rhythmic = self.usual, rhythm.strength > STRONG_RHYTHM

        speeds = _speeds(trace, scale)
        calm_speed = _calm_speed(speeds, self._window_s)
        moved_ago_s = _seconds_since_movements(speeds, calm_speed)
        movements_s = len(trace) / GRID_HZ - SPEED_SPAN_S / 2 - moved_ago_s[::-1]
        if usual and not is_rhythmic:
            # Movement that fills the window has nothing there to stand out from.
            moved_ago_s = _seconds_since_movements(speeds, np.minimum(calm_speed, usual.calm_speed))
        last_moved_s = moved_ago_s[0] if len(moved_ago_s) else math.inf
        moving_s = int((moved_ago_s < self._window_s).sum()) / 2
        is_there = usual is not None and speeds[0, -1] > usual.calm_speed[0] / 2

        position = (views[0].cumsum() if len(views) == 1 else trace)[-round(self._window_s * GRID_HZ) :]
        spans = scale * _spans(position, (usual or rhythm).rate_bpm)
        excursions = _excursions(spans)
        # The middle of a far slower breath is straight too, but sweeps further than a usual breath.
        is_small = usual is not None and max(excursions[-1] / STILL_SIZE, spans[-1].std()) < usual.excursion
        # Once the large breaths are out of sight, a small rhythm that is no heart is someone further off.
        is_out_of_sight = usual is not None and t_s - usual.t_s > LONGEST_PIECE_S
        is_further_off = is_out_of_sight and is_rhythmic and rhythm.rate_bpm < SLOWEST_HEART_BPM
        return Motion(
            is_moving=last_moved_s < SPEED_SPAN_S / 2 or (is_there and moving_s > self._window_s / 2),
            is_settling=is_there and last_moved_s < self._window_s - SPEED_SPAN_S,
            is_still=speeds[0, -1] == 0 or (is_small and not is_further_off),
            movements_s=movements_s,
            calm_speed=calm_speed,
            excursion=float(ranked(excursions, 1 / 2)),
        )

    def learn(self, motion: Motion, rate_bpm: float, t_s: float) -> None:
        """Take a window that had a rate as usual breathing."""
        self.usual = UsualBreathing(t_s, rate_bpm, motion.calm_speed, motion.excursion)


def _speeds(trace: Trace, scale: float) -> Floats:
    """The mean speed over `SPEED_SPAN_S`, every half second.

    I and Q have a second row, of their reciprocal. Movement shows in both, whereas a radio that reports
    the reciprocal of its echo swells in one with no help from the person.
    """
    planes = [trace * scale, reciprocal(trace) / scale] if np.iscomplexobj(trace) else [trace * scale]
    weights = np.full(2 * SPEED_SPAN_S, 1 / (2 * SPEED_SPAN_S))
    return np.array(
        [np.convolve(block_means(np.abs(differences(each))), weights, "valid") for each in planes]
    )


def _calm_speed(speeds: Floats, window_s: float) -> Floats:
    """The lower quartile over double spans, since slow breaths can have long rests between them."""
    n_span = 2 * SPEED_SPAN_S
    recent = speeds[:, n_span - 2 * int(window_s) :]
    return ranked(recent[:, n_span:] + recent[:, :-n_span], 1 / 4) / 2


def _seconds_since_movements(speeds: Floats, calm_speed: Floats) -> Floats:
    is_moving: Bools = (speeds > MOVEMENT_RATIO * calm_speed[:, np.newaxis]).min(axis=0)
    return is_moving[::-1].nonzero()[0] / 2


def _spans(position: Trace, rate_bpm: float) -> Trace:
    """A row for each span of a breath or so, half a second apart."""
    n_per_breath = 2 * 60 / rate_bpm
    n_smoothed = round(min(SMOOTHING_BREATHS * n_per_breath, 2 * LONGEST_SMOOTHING_S))
    smooth = np.convolve(block_means(position), np.full(n_smoothed, 1 / n_smoothed), "valid")
    n_span = min(round(SPAN_BREATHS * n_per_breath), len(smooth))
    spans: Trace = smooth[np.arange(len(smooth) - n_span + 1)[:, np.newaxis] + np.arange(n_span)]
    return spans


def _excursions(spans: Trace) -> Floats:
    """How far each span strays from its straight line, which drift does not add to."""
    n_span = spans.shape[1]
    excursions: Floats = np.sqrt((np.abs(spans @ _detrending(n_span)) ** 2).sum(axis=1) / n_span) + TINY
    return excursions


@lru_cache
def _detrending(n_points: int) -> Floats:
    """The matrix that takes its least-squares line out of a row."""
    line = np.vander(np.arange(n_points), 2)
    return np.eye(n_points) - line @ np.linalg.pinv(line)


def is_artefact(window: Trace, hum: float, rate_bpm: float) -> bool:
    """Whether a rhythm may be no more than a by-product of fast vibration or of creep.

    A little of any `hum` leaks onto the grid, demodulating I and Q mixes a fast tone down, and steady
    drift crosses an ADC's levels like clockwork.
    """
    sizes = np.abs(strides(window))
    travel = sizes.sum()
    if hum > MAX_HUM * travel / len(sizes):
        return True
    if abs(window[-1] - window[0]) > ONE_WAY_SHARE * travel:
        least, most = np.multiply(BREATH_ON_A_SLOPE_CV, sizes.mean())
        return not least < sizes.std() < most
    return np.iscomplexobj(window) and _has_louder_tone(window, rate_bpm)


def _has_louder_tone(window: Trace, rate_bpm: float) -> bool:
    power = np.abs(np.fft.fft((window - window.mean()) * np.hanning(len(window)))) ** 2
    harmonic = np.abs(np.fft.fftfreq(len(power), 1 / GRID_HZ)) * 60 / rate_bpm
    breath = power[(harmonic > BREATH_HARMONICS[0]) & (harmonic < BREATH_HARMONICS[1])].sum()
    return bool(power[harmonic > BREATH_HARMONICS[1]].max() > MAX_HUM * breath)
