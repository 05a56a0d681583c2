"""The streaming pipeline that the daemon, `analyze` and the trainer share."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from breathwise.errors import InputError
from breathwise.features.baseline import Baseline
from breathwise.features.catalogue import FEATURES
from breathwise.features.checkpoint import Checkpoint, read_row
from breathwise.features.learning import BaselineLearner, median_baseline
from breathwise.features.measurement import Diagnostics, Measurement
from breathwise.features.monitor import Monitor, Observation
from breathwise.features.resampling import GriddedSignal, extend
from breathwise.features.settings import FeatureSettings
from breathwise.sensor.samples import MAX_STEP_S, Recording, Samples, StoredBaseline
from breathwise.status import Activity

# A clock that jumps by years must not be answered with a reading for every step of them.
MAX_READINGS_PER_GAP = 720


class Pipeline:
    """Samples in, a `Measurement` out at each multiple of `step_s` of sample time.

    A reading uses only the samples before its time, so it does not depend on how they were chunked.
    `baseline` may be assigned. While it is None the pipeline learns one, and then improves it; each applies
    from the reading after the one that completed it. Without `learns`, baselines only gain what they lack.
    `paced` may be assigned too: it says that the person is breathing to a pace that the device sets.
    """

    def __init__(
        self, settings: FeatureSettings, baseline: Baseline | None = None, *, learns: bool = True
    ) -> None:
        self.settings = settings
        self.baseline = baseline
        self.paced = False
        self._paced_until_s = -math.inf
        self._restored: Checkpoint | None = None
        self._checkpoint: Checkpoint | None = None
        self._learner = BaselineLearner(settings, improves=learns)
        self._monitor = Monitor(settings, -math.inf)
        self._signal: GriddedSignal | None = None
        self._waiting: list[Samples] = []
        self._n_channels = 0
        self._last_sample_s = -math.inf
        self._next_step: int | None = None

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

    def restore(self, row: Checkpoint | Baseline) -> None:
        """Put a session's row in force. Beside a bare baseline, sleep is found from the signal."""
        self._restored = row if isinstance(row, Checkpoint) else None
        self.baseline = row.baseline if isinstance(row, Checkpoint) else row

    def baseline_from(self, measurements: Iterable[Measurement]) -> Baseline:
        """The baseline of a span that the person marked as rest."""
        baseline = median_baseline(each for each in measurements if each.activity is not Activity.EXERCISE)
        if baseline is None:
            raise InputError(
                f"a baseline needs at least {self.settings.feature_window_s:g} s of unbroken breathing; "
                "sit still in front of the radar for two minutes, then mark it again"
            )
        return baseline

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
            Observation("sensor_lost")
            if self._signal is None
            else self._monitor_of(self._signal).read(self._signal, t_s)
        )
        if self.paced:
            self._paced_until_s = t_s + self.settings.step_s
        is_paced = t_s - self._paced_until_s < self.settings.feature_window_s
        activity = self._restored.activity if self._restored else Activity.EXERCISE if is_paced else None
        measurement = replace(_measurement(t_s, observation, self.baseline), activity=activity)
        checkpoint = Checkpoint(baseline=self.baseline, activity=activity)
        if checkpoint != self._checkpoint:
            self._checkpoint = checkpoint
            from_s = (round(t_s / self.settings.step_s) - 1) * self.settings.step_s
            measurement = replace(
                measurement, checkpoint=StoredBaseline(from_s, checkpoint.model_dump(mode="json"))
            )
        learnt = self._learner.learn(measurement, self.baseline)
        if learnt is None:
            return measurement
        self.baseline = learnt
        return replace(measurement, new_baseline=learnt)


def _steps_until(t_s: float, step_s: float) -> int:
    """The last step whose time, as multiplied out, is at most `t_s`; a quotient can round the other way."""
    nearest = round(t_s / step_s)
    return nearest - (nearest * step_s > t_s)


def _measurement(t_s: float, observation: Observation, baseline: Baseline | None) -> Measurement:
    known = dict(observation.features)
    if baseline is not None and observation.depth is not None:
        known |= baseline.relative_features(
            known["rate_mean_bpm"], known["rate_sd_bpm"], observation.depth, known["unevenness"]
        )
    return Measurement(
        t_s=round(t_s, 6),
        status=observation.status,
        rate_bpm=_rounded(observation.rate_bpm, 2),
        quality=_rounded(observation.quality, 2),
        features={name: _rounded(known.get(name), 3) for name in FEATURES},
        baseline="learning" if baseline is None else "ready",
        depth=observation.depth,
        breaths=observation.breaths,
    )


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(float(value), digits)


def replay(recording: Recording, settings: FeatureSettings) -> Iterator[Measurement]:
    """The readings that the daemon gave, or would have given, for a recording."""
    return (each for each in replay_with_lead_in(recording, settings) if each.t_s > recording.own_from_s)


def replay_with_lead_in(recording: Recording, settings: FeatureSettings) -> Iterator[Measurement]:
    pipeline = Pipeline(settings, learns=not recording.baselines)
    changes = deque(sorted(recording.baselines, key=lambda stored: stored.from_s))
    if changes and changes[0].from_s <= recording.own_from_s:
        pipeline.restore(read_row(changes.popleft().values, recording.source))
    started = False
    for samples in recording.chunks():
        while changes and len(samples) and changes[0].from_s < samples.time_s[-1]:
            change = changes.popleft()
            n_before = int(np.searchsorted(samples.time_s, change.from_s, side="right"))
            yield from pipeline.stream(samples[:n_before])
            if started or n_before:
                started = True
                yield from pipeline.advance(change.from_s)
            pipeline.restore(read_row(change.values, recording.source))
            samples = samples[n_before:]
        started = started or len(samples) > 0
        yield from pipeline.stream(samples)
