"""One reading from the newest signal: status, rate and features."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from breathwise.arrays import Floats
from breathwise.features.activity import SPAN_S, Activity
from breathwise.features.ars import LONGEST_PIECE_S, RATES_BPM, average_breath
from breathwise.features.breaths import MIN_BREATHS, Breaths, breath_features, find_breaths
from breathwise.features.demodulation import demodulate, levelled
from breathwise.features.measurement import Diagnostics, Status
from breathwise.features.orientation import Orientation
from breathwise.features.resampling import GRID_HZ, Stretch
from breathwise.features.settings import FeatureSettings
from breathwise.features.spectra import Spectra
from breathwise.features.traces import TINY, Trace, as_trace, ranked, strides
from breathwise.features.tracking import TYPICAL_RATE_BPM, Rhythm, Tracker

REPORTED_BPM = (4.8, 41.0)  # 5 to 40, and the error of measuring them
# How far the counted rate may lie from the folded one, as a share: the better the fold, the less.
DISAGREEMENT_BY_SCORE = ((0.5, 0.8), (0.25, 0.06))
MIN_COVERAGE = 0.5  # of the feature window, by whole undisturbed breaths
CALM_MEMORY_S = 600.0
CLEAR_SCORE = 0.6  # a fold this good is no movement, however much stronger than before
FIT_POINTS = round(LONGEST_PIECE_S * GRID_HZ)
DISPLAY_HZ = 10
DISPLAY_BINS = 32


@dataclass(frozen=True)
class Finding:
    status: Status
    rate_bpm: float | None = None
    quality: float | None = None
    features: dict[str, float] = field(default_factory=dict)
    depth: float | None = None


class Monitor:
    """Reads successive windows of the one stretch that began at `start_s`."""

    def __init__(self, settings: FeatureSettings, start_s: float) -> None:
        self.start_s = start_s
        self.memory_s = max(settings.feature_window_s, LONGEST_PIECE_S)
        self._settings = settings
        self._tracker = Tracker(settings)
        self._orientation = Orientation()
        self._rhythm: Rhythm | None = None
        self._rate_bpm: float | None = None
        self._breathing_from_s = self._breathing_until_s = -math.inf
        self._calm_speed: Floats | None = None

    def read(self, stretch: Stretch, t_s: float) -> Finding:
        window_s = self._settings.rate_window_s
        if t_s - self.start_s < window_s:
            return Finding("warming_up")
        trace, scale = as_trace(stretch.values)
        activity = Activity(trace, stretch.hum, scale, window_s)
        views = demodulate(trace, FIT_POINTS)
        folded = views[:, -max(FIT_POINTS, round(window_s * GRID_HZ)) :]
        rhythm = self._rhythm = self._tracker.follow(Spectra(levelled(folded, window_s)))
        if t_s - self._breathing_until_s > CALM_MEMORY_S:
            self._calm_speed = None
        if (status := self._status(rhythm, activity)) != "breathing":
            self._rate_bpm = None
            return Finding(status)

        if t_s - self._breathing_until_s > window_s:
            self._breathing_from_s = t_s - window_s
        self._rate_bpm, self._breathing_until_s = rhythm.rate_bpm, t_s
        self._calm_speed = activity.calm_speed
        waveform = Spectra(views[[rhythm.view]]).position(rhythm.rate_bpm)
        waveform = _as_far_as(trace, self._orientation.upright(waveform, stretch.n_resampled))
        return self._count(waveform, rhythm, activity, scale)

    def _status(self, rhythm: Rhythm, activity: Activity) -> Status:
        if activity.is_moving(self._calm_speed if rhythm.score < CLEAR_SCORE else None):
            return "moving"
        if activity.has_faded(60 / rhythm.rate_bpm):
            self._tracker.forget()
        elif (
            rhythm.is_convincing
            and REPORTED_BPM[0] <= rhythm.rate_bpm <= REPORTED_BPM[1]
            and not activity.is_vibration(rhythm.rate_bpm)
            and not activity.is_creep()
        ):
            return "breathing"
        return (
            "moving"
            if self._calm_speed is not None and activity.is_settling(self._calm_speed)
            else "no_signal"
        )

    def _count(self, waveform: Floats, rhythm: Rhythm, activity: Activity, scale: float) -> Finding:
        """Counting is the more exact for uneven breaths, and folding for noisy ones."""
        rate_window_s, feature_window_s = self._settings.rate_window_s, self._settings.feature_window_s
        breaths, is_distinct = find_breaths(waveform, rhythm.rate_bpm, round(rate_window_s * GRID_HZ))
        breaths = breaths.without(activity.movement_times_s())
        end_s = len(waveform) / GRID_HZ
        recent = breaths[breaths.start_s + breaths.duration_s / 2 > end_s - rate_window_s]
        is_certain = is_distinct and recent.leave_no_hole(rate_window_s)
        agrees = _agree(recent, rhythm)
        rate_bpm = float(
            np.clip(recent.rate_bpm if is_certain and agrees else rhythm.rate_bpm, *REPORTED_BPM)
        )

        breathing_s = self._breathing_until_s - self._breathing_from_s
        breaths = breaths[breaths.start_s > end_s - min(feature_window_s, breathing_s)]
        if (
            self._breathing_until_s - self.start_s < feature_window_s
            or len(breaths) < MIN_BREATHS
            or breaths.duration_s.sum() < MIN_COVERAGE * feature_window_s
            or not (is_distinct or agrees)
        ):
            return Finding("breathing", rate_bpm, rhythm.score)
        features, depth = breath_features(breaths)
        return Finding("breathing", rate_bpm, rhythm.score, features, depth * scale)

    def diagnostics(self, stretch: Stretch) -> Diagnostics | None:
        if len(stretch.values) < SPAN_S * GRID_HZ:
            return None
        rhythm, rate_bpm = self._rhythm, self._rate_bpm
        views = demodulate(as_trace(stretch.values[-FIT_POINTS:])[0], FIT_POINTS)
        view = rhythm.view if rhythm and rhythm.view < len(views) else 0
        waveform = Spectra(views[[view]]).position(rate_bpm or TYPICAL_RATE_BPM)
        waveform = self._orientation.as_before(waveform, stretch.n_resampled)
        return Diagnostics(
            waveform=_for_display(waveform[:: -GRID_HZ // DISPLAY_HZ][::-1]),
            waveform_rate_hz=float(DISPLAY_HZ),
            waveform_end_s=round(stretch.end_s, 3),
            ars_rates_bpm=RATES_BPM.round(2).tolist() if rhythm else [],
            ars_scores=np.minimum(rhythm.scores, 1).round(3).tolist() if rhythm else [],
            average_breath=_for_display(average_breath(waveform, rate_bpm, DISPLAY_BINS)) if rate_bpm else [],
        )


def _agree(breaths: Breaths, rhythm: Rhythm) -> bool:
    tolerance = float(np.interp(rhythm.score, *DISAGREEMENT_BY_SCORE))
    return len(breaths) > 0 and abs(breaths.rate_bpm / rhythm.rate_bpm - 1) < tolerance


def _as_far_as(trace: Trace, waveform: Floats) -> Floats:
    """Scale a view so that it travels as far as the trace does, which makes all views' depths comparable."""
    trace_moves, view_moves = (ranked(np.abs(strides(series)), 3 / 4) for series in (trace, waveform))
    scaled: Floats = waveform * trace_moves / (view_moves + TINY)
    return scaled


def _for_display(waveform: Floats) -> list[float]:
    points: list[float] = (waveform / (np.abs(waveform).max() + TINY)).round(3).tolist()
    return points
