"""The streaming pipeline that the daemon, `analyze` and the trainer share."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from breathwise.errors import InputError
from breathwise.features.baseline import Baseline
from breathwise.features.checkpoint import read_row
from breathwise.features.interpreter import Interpreter
from breathwise.features.learning import median_baseline
from breathwise.features.measurement import Diagnostics, Measurement
from breathwise.features.monitor import Monitor, Observation
from breathwise.features.resampling import GriddedSignal, extend
from breathwise.features.settings import FeatureSettings
from breathwise.sensor.samples import MAX_STEP_S, Recording, Samples, StoredBaseline
from breathwise.status import Activity, Status

# A clock that jumps by years must not be answered with a reading for every step of them.
MAX_READINGS_PER_GAP = 720


class Pipeline:
    """Samples in, a `Measurement` out at each multiple of `step_s` of sample time.

    A reading uses only the samples before its time, so it does not depend on how they were chunked.
    """

    def __init__(self, settings: FeatureSettings, baseline: Baseline | None = None) -> None:
        self.settings = settings
        self._interpreter = Interpreter(settings)
        self.baseline = baseline
        self._monitor = Monitor(settings, -math.inf)
        self._signal: GriddedSignal | None = None
        self._waiting: list[Samples] = []
        self._n_channels = 0
        self._last_sample_s = -math.inf
        self._next_step: int | None = None

    @property
    def baseline(self) -> Baseline | None:
        """The baseline for the next reading. It may be assigned; while it is None, one is being learnt."""
        return self._interpreter.learner.baseline

    @baseline.setter
    def baseline(self, baseline: Baseline | None) -> None:
        self._interpreter.learner.adopt(baseline)

    @property
    def paced(self) -> bool:
        """Whether the person is breathing to a pace that the device sets. It may be assigned."""
        return self._interpreter.paced

    @paced.setter
    def paced(self, paced: bool) -> None:
        self._interpreter.paced = paced

    def push(self, samples: Samples) -> list[Measurement]:
        """Take the next samples, and return the readings that they have reached."""
        return list(self.stream(samples))

    def stream(self, samples: Samples) -> Iterator[Measurement]:
        """`push`, one reading at a time, for chunks that may span very many."""
        while len(samples):
            yield from self.advance(float(samples.time_s[0]))
            n_before = max(int(np.searchsorted(samples.time_s, self._due_s())), 1)
            self._keep(samples[:n_before])
            samples = samples[n_before:]

    def advance(self, t_s: float) -> list[Measurement]:
        """Return the readings due up to `t_s`, given that no more samples came before it.

        The first call, or the first sample, starts the clock.
        """
        last_step = _steps_until(t_s, self.settings.step_s)
        if self._next_step is None:
            self._next_step = last_step + 1
        measurements = []
        while self._next_step <= last_step:
            measurements.append(self._measure(self._due_s()))
            self._next_step = max(self._next_step + 1, last_step - MAX_READINGS_PER_GAP + 2)
        return measurements

    def restore(self, row: StoredBaseline, source: str) -> None:
        """Put a row of the session `source` in force, and learn nothing further."""
        self._interpreter.restore(read_row(row.values, source))

    def baseline_from(self, measurements: Iterable[Measurement]) -> Baseline:
        """The baseline of a span that the person marked as rest."""
        unfit = (Activity.TALKING, Activity.EXERCISE)
        resting = [each for each in measurements if each.skew is not None and each.activity not in unfit]
        if not resting:
            raise InputError(
                f"a baseline needs at least {self.settings.feature_window_s:g} s of quiet, unbroken "
                "breathing; sit still and silent in front of the radar for two minutes, then mark it again"
            )
        return median_baseline(resting)

    def diagnostics(self) -> Diagnostics | None:
        """The waveform up to the newest sample and the last ARS scores; None before there is signal."""
        signal = self._extended_signal()
        return None if signal is None else self._monitor_of(signal).diagnostics(signal)

    def _due_s(self) -> float:
        assert self._next_step is not None
        return self._next_step * self.settings.step_s

    def _keep(self, samples: Samples) -> None:
        if samples.n_channels != self._n_channels:
            self._n_channels, self._signal, self._waiting = samples.n_channels, None, []
        # Copied, since the caller may reuse its arrays before the next reading.
        self._waiting.append(Samples(samples.time_s.astype(float), samples.values.astype(float)))
        self._last_sample_s = float(samples.time_s[-1])

    def _extended_signal(self) -> GriddedSignal | None:
        if not self._waiting:
            return self._signal
        return extend(self._signal, Samples.join(self._waiting), self._monitor.memory_s)

    def _monitor_of(self, signal: GriddedSignal) -> Monitor:
        if self._monitor.start_s != signal.start_s:
            self._monitor = Monitor(self.settings, signal.start_s)
        return self._monitor

    def _measure(self, t_s: float) -> Measurement:
        if t_s - self._last_sample_s > MAX_STEP_S:
            self._signal, self._waiting = None, []
        self._signal, self._waiting = self._extended_signal(), []
        observation = (
            Observation(Status.SENSOR_LOST)
            if self._signal is None
            else self._monitor_of(self._signal).read(self._signal, t_s)
        )
        return self._interpreter.interpret(t_s, observation)


def _steps_until(t_s: float, step_s: float) -> int:
    """The last step whose time, as multiplied out, is at most `t_s`; a quotient can round the other way."""
    nearest = round(t_s / step_s)
    return nearest - (nearest * step_s > t_s)


def replay(recording: Recording, settings: FeatureSettings) -> Iterator[Measurement]:
    """The readings that the daemon gave, or would have given, for a recording."""
    return (each for each in replay_with_lead_in(recording, settings) if each.t_s > recording.own_from_s)


def replay_with_lead_in(recording: Recording, settings: FeatureSettings) -> Iterator[Measurement]:
    """`replay`, with the readings of the signal that was copied from the session before."""
    pipeline = Pipeline(settings)
    changes = deque(sorted(recording.baselines, key=lambda stored: stored.from_s))
    if changes and changes[0].from_s <= recording.own_from_s:
        pipeline.restore(changes.popleft(), recording.source)
    started = False
    for samples in recording.chunks():
        while changes and len(samples) and changes[0].from_s < samples.time_s[-1]:
            change = changes.popleft()
            n_before = int(np.searchsorted(samples.time_s, change.from_s, side="right"))
            yield from pipeline.stream(samples[:n_before])
            if started or n_before:
                started = True
                yield from pipeline.advance(change.from_s)
            pipeline.restore(change, recording.source)
            samples = samples[n_before:]
        started = started or len(samples) > 0
        yield from pipeline.stream(samples)
