"""One reading from the newest signal: status, rate and features. `Monitor.read` is the whole decision."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from breathwise.arrays import Floats
from breathwise.features.ars import LONGEST_PIECE_S, RATES_BPM, average_breath
from breathwise.features.breaths import MIN_BREATHS, MIN_COVERAGE, Breaths, breath_features
from breathwise.features.counting import BreathCounter, CountedBreaths
from breathwise.features.demodulation import demodulate
from breathwise.features.evidence import BreathingDetector, Method
from breathwise.features.measurement import Diagnostics, MeasuredBreath
from breathwise.features.motion import SPEED_SPAN_S, Motion, MotionWatcher, is_artefact
from breathwise.features.resampling import GRID_HZ, GriddedSignal
from breathwise.features.rhythm import TYPICAL_RATE_BPM, Rhythm, RhythmTracker, is_reported
from breathwise.features.settings import FeatureSettings
from breathwise.features.spectra import Spectra
from breathwise.features.traces import HALF_SECOND, TINY, Trace, as_trace, ranked
from breathwise.status import Status

PAUSE_S = 10.0  # for this long after the last rate, the person is only between two breaths
CHANGE_OF_PACE_S = 75.0  # a chest that neither stops nor moves off may take this long to settle at a new rate
# By what share a counted rate differs from the folded one.
CLOSE_COUNT = 0.1  # less confirms the fold
MISCOUNT = 0.3  # more has missed or split breaths
FIT_POINTS = round(LONGEST_PIECE_S * GRID_HZ)
DISPLAY_HZ = 10
DISPLAY_BINS = 32


@dataclass(frozen=True, eq=False)
class Observation:
    """What one window shows. In a pause or a change of pace, it is `BREATHING` with all else empty.

    `velocity` is the chest's over the rate window, in any unit and sign.
    """

    status: Status
    rate_bpm: float | None = None
    quality: float | None = None
    features: dict[str, float] = field(default_factory=dict)
    depth: float | None = None
    breaths: tuple[MeasuredBreath, ...] = ()
    velocity: Floats | None = None


class Monitor:
    """Reads successive windows of the one signal that began at `start_s`."""

    def __init__(self, settings: FeatureSettings, start_s: float) -> None:
        self.start_s = start_s
        self.memory_s = max(settings.feature_window_s, LONGEST_PIECE_S)
        self._settings = settings
        self._n_window = round(settings.rate_window_s * GRID_HZ)
        self._tracker = RhythmTracker(settings)
        self._detector = BreathingDetector(settings.step_s)
        self._watcher = MotionWatcher(settings)
        self._counter = BreathCounter(settings.rate_window_s)
        self._rhythm: Rhythm | None = None
        self._rate_bpm: float | None = None
        self._recovery_s = 0.0
        self._breathing_from_s = self._listed_until_s = self._breathing_until_s = -math.inf

    def read(self, signal: GriddedSignal, t_s: float) -> Observation:
        if t_s - self.start_s < self._settings.rate_window_s:
            return Observation(Status.WARMING_UP)
        trace, scale = as_trace(signal.values)
        views = demodulate(trace, FIT_POINTS)
        spectra = Spectra(views[:, -max(FIT_POINTS, self._n_window) :])
        rhythm = self._rhythm = self._tracker.follow(spectra.whitened)
        motion = self._watcher.watch(trace, scale, views, rhythm, t_s)
        usual, self._rate_bpm = self._watcher.usual, None

        if motion.is_moving or self._has_stopped(motion):
            self._detector.interrupt()
            self._breathing_until_s = usual.t_s + PAUSE_S if usual else -math.inf
            return self._without_rate(motion, t_s)
        method = self._detector.choose_method(rhythm, spectra)
        hum = signal.hum[-self._n_window :].sum() / self._n_window / scale
        if method is None or is_artefact(trace[-self._n_window :], hum, rhythm.rate_bpm):
            return self._without_rate(motion, t_s)

        whole = spectra if spectra.views.shape == views.shape else Spectra(views)
        if method is Method.COUNT:
            last_bpm = usual.rate_bpm if usual else TYPICAL_RATE_BPM
            count = self._counter.freely(whole, rhythm.view, last_bpm, signal.n_resampled, motion.movements_s)
        else:
            count = self._counter.by_rhythm(whole, rhythm, signal.n_resampled, motion.movements_s)
        rate_bpm = self._rate_bpm = _rate(method, rhythm.rate_bpm, count)
        if rate_bpm is None:
            return self._without_rate(motion, t_s)

        if usual is None or t_s - usual.t_s > self._settings.rate_window_s:
            self._breathing_from_s = t_s - self._settings.rate_window_s
        self._watcher.learn(motion, rate_bpm, t_s)
        self._breathing_until_s = t_s + CHANGE_OF_PACE_S
        unit = scale * (_travel(trace) / _travel(count.waveform) if len(views) > 1 else 1)
        breaths = count.breaths.in_units(signal.end_s - len(count.waveform) / GRID_HZ, unit)
        features, depth = self._features(breaths, signal.end_s, t_s)
        velocity = views[rhythm.view, -self._n_window :]
        new = self._not_yet_listed(breaths)
        return Observation(Status.BREATHING, rate_bpm, rhythm.score, features, depth, new, velocity)

    def _has_stopped(self, motion: Motion) -> bool:
        """After a stop, breathing must go on for as long as the stop lasted, or for half the window.

        What the fold found meanwhile, such as the heart, is forgotten.
        """
        if motion.is_still:
            self._recovery_s = min(self._recovery_s + self._settings.step_s, self._settings.rate_window_s / 2)
            return True
        self._recovery_s = max(self._recovery_s - self._settings.step_s, 0)
        if self._recovery_s:
            self._tracker.forget()
        return self._recovery_s > 0

    def _without_rate(self, motion: Motion, t_s: float) -> Observation:
        if motion.is_moving or motion.is_settling:
            return Observation(Status.MOVING)
        return Observation(Status.BREATHING if t_s <= self._breathing_until_s else Status.NO_SIGNAL)

    def _features(self, breaths: Breaths, end_s: float, t_s: float) -> tuple[dict[str, float], float | None]:
        """The features and the depth, if the feature window has breaths enough."""
        window_s = self._settings.feature_window_s
        breaths = breaths[breaths.start_s > end_s - min(window_s, t_s - self._breathing_from_s)]
        is_enough = len(breaths) >= MIN_BREATHS and breaths.duration_s.sum() >= MIN_COVERAGE * window_s
        return breath_features(breaths) if is_enough and t_s - self.start_s >= window_s else ({}, None)

    def _not_yet_listed(self, breaths: Breaths) -> tuple[MeasuredBreath, ...]:
        """Windows overlap, and each times a breath a little differently, so its middle identifies it."""
        # An inhale that seems to begin with the signal had begun before it.
        is_whole = breaths.start_s > self.start_s + HALF_SECOND / GRID_HZ
        new = breaths[is_whole & (breaths.middle_s > max(self._listed_until_s, self._breathing_from_s))]
        columns = new.start_s, new.duration_s, new.depth, new.inhale_s / new.duration_s
        listed = tuple(map(MeasuredBreath, *(column.tolist() for column in columns)))
        if listed:
            self._listed_until_s = listed[-1].start_s + listed[-1].duration_s
        return listed

    def diagnostics(self, signal: GriddedSignal) -> Diagnostics | None:
        if len(signal.values) < SPEED_SPAN_S * GRID_HZ:
            return None
        rhythm, rate_bpm = self._rhythm, self._rate_bpm
        views = demodulate(as_trace(signal.values[-FIT_POINTS:])[0], FIT_POINTS)
        view = rhythm.view if rhythm and rhythm.view < len(views) else 0
        waveform = Spectra(views[[view]]).position(0, rate_bpm or TYPICAL_RATE_BPM)
        waveform = self._counter.orientation.as_before(waveform, signal.n_resampled)
        return Diagnostics(
            waveform=_for_display(waveform[:: -GRID_HZ // DISPLAY_HZ][::-1]),
            waveform_rate_hz=float(DISPLAY_HZ),
            waveform_end_s=round(signal.end_s, 3),
            ars_rates_bpm=RATES_BPM.round(2).tolist() if rhythm else [],
            ars_scores=np.minimum(rhythm.scores, 1).round(3).tolist() if rhythm else [],
            average_breath=_for_display(average_breath(waveform, rate_bpm, DISPLAY_BINS)) if rate_bpm else [],
        )


def _rate(method: Method, folded_bpm: float, count: CountedBreaths) -> float | None:
    counted_bpm = count.rate_bpm if count.rate_bpm and is_reported(count.rate_bpm) else None
    if method is Method.COUNT:
        return counted_bpm
    if method is Method.FOLD or counted_bpm is None:
        return folded_bpm
    difference = abs(counted_bpm / folded_bpm - 1)
    if difference > MISCOUNT or count.may_have_missed_one:
        return folded_bpm
    if method is Method.COUNT_CHECKED_BY_FOLD:
        return counted_bpm
    # Either the rate is changing or the count is wrong, and a noisy view cannot say which.
    return folded_bpm if difference < CLOSE_COUNT else None


def _travel(series: Trace) -> float:
    """How far a series usually moves; by this, a view's depths are put into the trace's unit."""
    lag = HALF_SECOND // 2  # long enough to rise above noise, short enough to follow an arc
    return float(ranked(np.abs(series[lag:] - series[:-lag]), 3 / 4)) + TINY


def _for_display(waveform: Floats) -> list[float]:
    points: list[float] = (waveform / (np.abs(waveform).max() + TINY)).round(3).tolist()
    return points
