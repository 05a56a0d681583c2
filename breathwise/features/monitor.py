"""One reading from the newest signal: status, rate and features."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from breathwise.arrays import Floats
from breathwise.features.activity import SPAN_S, Activity
from breathwise.features.ars import LONGEST_PIECE_S, RATES_BPM, average_breath
from breathwise.features.breaths import MIN_BREATHS, Breaths, breath_features
from breathwise.features.counting import Count, Counter
from breathwise.features.demodulation import demodulate, levelled
from breathwise.features.evidence import Evidence, Verdict
from breathwise.features.excursion import Excursion, Motion
from breathwise.features.measurement import Diagnostics, MeasuredBreath
from breathwise.features.orientation import Orientation
from breathwise.features.resampling import GRID_HZ, GriddedSignal
from breathwise.features.settings import FeatureSettings
from breathwise.features.spectra import Spectra
from breathwise.features.traces import HALF_SECOND, TINY, Trace, as_trace, ranked
from breathwise.features.tracking import TYPICAL_RATE_BPM, Rhythm, RhythmTracker
from breathwise.status import Status

MIN_COVERAGE = 0.5  # of the feature window, by whole undisturbed breaths
BREATHING_MEMORY_S = 600.0
CLEAR_SCORE = 0.6  # a fold this good is no movement or stillness, however unlike the breaths before
FIRST_ONSET_S = 0.5  # an inhale that seems to begin sooner had begun before the signal did
FIT_POINTS = round(LONGEST_PIECE_S * GRID_HZ)
DISPLAY_HZ = 10
DISPLAY_BINS = 32


@dataclass(frozen=True, eq=False)
class Observation:
    """What one window shows. `velocity` is the chest's over the rate window, in any unit and sign."""

    status: Status
    rate_bpm: float | None = None
    quality: float | None = None
    features: dict[str, float] = field(default_factory=dict)
    depth: float | None = None
    breaths: tuple[MeasuredBreath, ...] = ()
    velocity: Floats | None = None


@dataclass(frozen=True, eq=False)
class LastBreathing:
    """What later windows are held against. It went on from `from_s` to `until_s`."""

    from_s: float
    until_s: float
    rate_bpm: float
    excursion: float
    calm_speed: Floats


class Monitor:
    """Reads successive windows of the one signal that began at `start_s`."""

    def __init__(self, settings: FeatureSettings, start_s: float) -> None:
        self.start_s = start_s
        self.memory_s = max(settings.feature_window_s, LONGEST_PIECE_S)
        self._settings = settings
        self._tracker = RhythmTracker(settings)
        self._evidence = Evidence(settings.step_s)
        self._orientation = Orientation()
        self._last: LastBreathing | None = None
        self._rhythm: Rhythm | None = None
        self._rate_bpm: float | None = None
        self._listed_until_s = -math.inf

    def read(self, signal: GriddedSignal, t_s: float) -> Observation:
        window_s = self._settings.rate_window_s
        if t_s - self.start_s < window_s:
            return Observation(Status.WARMING_UP)
        self._rate_bpm = None
        last = self._last if self._last and t_s - self._last.until_s <= BREATHING_MEMORY_S else None
        trace, scale = as_trace(signal.values)
        views = demodulate(trace, FIT_POINTS)
        spectra = Spectra(levelled(views[:, -max(FIT_POINTS, round(window_s * GRID_HZ)) :], window_s))
        rhythm = self._rhythm = self._tracker.follow(spectra)
        expected_bpm = last.rate_bpm if last else rhythm.rate_bpm
        motion = Motion(views[0].cumsum() if len(views) == 1 else trace, scale, window_s)
        excursion = motion.excursion(expected_bpm)
        verdict = self._evidence.weigh(rhythm, spectra, excursion.typical / last.excursion if last else 1.0)

        activity = Activity(trace, signal.hum, scale, window_s)
        if activity.is_moving(last.calm_speed if last and rhythm.score < CLEAR_SCORE else None):
            return Observation(Status.MOVING)
        if (last and _has_stopped(motion, excursion, last, rhythm, t_s)) or activity.has_faded(
            60 / expected_bpm
        ):
            self._tracker.forget()
            verdict = None
        counted = None
        if verdict and not (activity.is_vibration(rhythm.rate_bpm) or activity.is_creep()):
            view = Spectra(views[[rhythm.view]])
            counter = Counter(
                view, signal.n_resampled, activity.movement_times_s(), window_s, self._orientation
            )
            counted = _measure(counter, verdict, rhythm, last)
        if verdict is None or counted is None:
            return Observation(
                Status.MOVING if last and activity.is_settling(last.calm_speed) else Status.NO_SIGNAL
            )

        self._rate_bpm, count = counted
        self._last = LastBreathing(
            from_s=last.from_s if last and t_s - last.until_s <= window_s else t_s - window_s,
            until_s=t_s,
            rate_bpm=self._rate_bpm,
            excursion=self._usual_excursion(excursion, last, verdict),
            calm_speed=activity.calm_speed,
        )
        unit = scale * (_travel(trace) / _travel(count.waveform) if len(views) > 1 else 1)
        origin_s = signal.end_s - len(count.waveform) / GRID_HZ
        new = self._new_breaths(count.breaths, origin_s, self._last.from_s, unit)
        breaths = self._feature_window(count, t_s, self._last.from_s)
        velocity = views[rhythm.view, -round(window_s * GRID_HZ) :]
        if breaths is None:
            return Observation(Status.BREATHING, self._rate_bpm, rhythm.score, breaths=new, velocity=velocity)
        features, depth = breath_features(breaths)
        return Observation(
            Status.BREATHING, self._rate_bpm, rhythm.score, features, depth * unit, new, velocity
        )

    def _usual_excursion(self, excursion: Excursion, last: LastBreathing | None, verdict: Verdict) -> float:
        """Only firm evidence moves it, or it would follow a fading signal down into the noise."""
        if last is None or excursion.is_still(last.excursion):
            return excursion.typical
        return (
            excursion.blended_into(last.excursion, self._settings.step_s)
            if verdict.is_firm
            else last.excursion
        )

    def _new_breaths(
        self, breaths: Breaths, origin_s: float, from_s: float, unit: float
    ) -> tuple[MeasuredBreath, ...]:
        """Windows overlap, and each times a breath a little differently, so its middle identifies it."""
        is_whole = origin_s + breaths.start_s > self.start_s + FIRST_ONSET_S
        new = breaths[is_whole & (origin_s + breaths.middle_s > max(self._listed_until_s, from_s))]
        columns = origin_s + new.start_s, new.duration_s, unit * new.depth, new.inhale_s / new.duration_s
        listed = tuple(map(MeasuredBreath, *(column.tolist() for column in columns)))
        if listed:
            self._listed_until_s = listed[-1].start_s + listed[-1].duration_s
        return listed

    def _feature_window(self, count: Count, t_s: float, from_s: float) -> Breaths | None:
        """The breaths that features are made of, if there are enough."""
        window_s = self._settings.feature_window_s
        if t_s - self.start_s < window_s:
            return None
        first_s = len(count.waveform) / GRID_HZ - min(window_s, t_s - from_s)
        breaths = count.breaths[count.breaths.start_s > first_s]
        is_enough = len(breaths) >= MIN_BREATHS and breaths.duration_s.sum() >= MIN_COVERAGE * window_s
        return breaths if is_enough else None

    def diagnostics(self, signal: GriddedSignal) -> Diagnostics | None:
        if len(signal.values) < SPAN_S * GRID_HZ:
            return None
        rhythm, rate_bpm = self._rhythm, self._rate_bpm
        views = demodulate(as_trace(signal.values[-FIT_POINTS:])[0], FIT_POINTS)
        view = rhythm.view if rhythm and rhythm.view < len(views) else 0
        waveform = Spectra(views[[view]]).position(rate_bpm or TYPICAL_RATE_BPM)
        waveform = self._orientation.as_before(waveform, signal.n_resampled)
        return Diagnostics(
            waveform=_for_display(waveform[:: -GRID_HZ // DISPLAY_HZ][::-1]),
            waveform_rate_hz=float(DISPLAY_HZ),
            waveform_end_s=round(signal.end_s, 3),
            ars_rates_bpm=RATES_BPM.round(2).tolist() if rhythm else [],
            ars_scores=np.minimum(rhythm.scores, 1).round(3).tolist() if rhythm else [],
            average_breath=_for_display(average_breath(waveform, rate_bpm, DISPLAY_BINS)) if rate_bpm else [],
        )


def _has_stopped(
    motion: Motion, excursion: Excursion, last: LastBreathing, rhythm: Rhythm, t_s: float
) -> bool:
    """Once the large breaths are out of sight, a small but clear rhythm is breathing further off."""
    is_further_off = t_s - last.until_s > LONGEST_PIECE_S and rhythm.score >= CLEAR_SCORE
    is_still = excursion.is_still(last.excursion) and not is_further_off
    return is_still or motion.is_heartbeat(rhythm.rate_bpm, last.excursion)


def _measure(
    counter: Counter, verdict: Verdict, rhythm: Rhythm, last: LastBreathing | None
) -> tuple[float, Count] | None:
    if verdict.by == "rhythm":
        return counter.by_rhythm(rhythm)
    return counter.one_by_one(last.rate_bpm if last else TYPICAL_RATE_BPM, plain=verdict.by == "plain count")


def _travel(series: Trace) -> float:
    """How far a series usually moves; by this, a view's depths are put into the trace's unit."""
    lag = HALF_SECOND // 2  # long enough to rise above noise, short enough to follow an arc
    return float(ranked(np.abs(series[lag:] - series[:-lag]), 3 / 4)) + TINY


def _for_display(waveform: Floats) -> list[float]:
    points: list[float] = (waveform / (np.abs(waveform).max() + TINY)).round(3).tolist()
    return points
