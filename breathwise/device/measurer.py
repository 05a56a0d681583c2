"""Measures whoever is in front of the radar, and keeps their baseline and the pause."""

from collections import deque
from dataclasses import dataclass, replace

from breathwise.device.part import DevicePart, HealthFields
from breathwise.device.recorder import Recorder
from breathwise.device.system.host import Clock
from breathwise.device.timeline import Timeline
from breathwise.features import Baseline, FeatureSettings, Measurement, Pipeline
from breathwise.messages.commands import MAX_BASELINE_S
from breathwise.messages.names import is_same_person
from breathwise.readings.maker import ReadingMaker
from breathwise.sensor.live.radar import Radar
from breathwise.sensor.samples import Samples
from breathwise.storage.changes import BaselineFields, Swap
from breathwise.storage.labels.labeller import Moment


@dataclass
class Measurer(DevicePart):
    radar: Radar
    settings: FeatureSettings
    maker: ReadingMaker
    recorder: Recorder
    timeline: Timeline
    clock: Clock
    person: str | None = None
    is_paused: bool = False

    def __post_init__(self) -> None:
        self.pipeline = Pipeline(self.settings)
        self._recent: deque[Measurement] = deque(maxlen=round(MAX_BASELINE_S / self.settings.step_s))
        # Gives the readings that are due before the first sample has started the run's time.
        self._prelude = Pipeline(self.settings)
        self._prelude.advance(0.0)

    @property
    def t_s(self) -> float:
        return self.timeline.t_s if self.timeline.has_started else 0.0

    @property
    def now(self) -> Moment:
        return Moment(self.t_s, self.unix_s(self.t_s), self.person)

    def unix_s(self, t_s: float) -> float:
        """The wall time at which a moment of the newest step was measured."""
        if not self.timeline.has_started:
            return self.clock.unix_s()
        return self.clock.boot_unix_s() + self.timeline.measured_s(t_s)

    def restart(self, person: str | None, baseline: Baseline | None, *, paused: bool) -> None:
        """Empty the windows and begin a new session."""
        self.person, self.is_paused = person, paused
        self.restarted = self.now
        self.pipeline = Pipeline(self.settings, baseline)
        if self.timeline.has_started:
            self.pipeline.advance(self.t_s)
        self._recent.clear()
        self.maker.begin_afresh()
        self.recorder.begin_session(person)

    def health(self) -> HealthFields:
        return {
            "device": self.maker.device,
            "run": self.maker.run,
            "step_s": self.settings.step_s,
            "sensor": self.radar.details(),
            "counters": self.radar.counters() | {"readings": self.maker.n_made},
            "problems": self.radar.problems(),
        }

    def step(self) -> list[Measurement]:
        """Read the radar, and give the measurements that have become due."""
        samples, is_lost = self.radar.read(), "radar" in self.radar.problems()
        samples = self.timeline.place(samples, self.clock.now_s(), is_lost=is_lost)
        if not self.timeline.has_started:
            return [replace(each, t_s=0.0) for each in self._prelude.advance(self.timeline.t_s)]
        if self.is_paused:
            samples = Samples.empty()
        measurements = self.pipeline.push(samples) + self.pipeline.advance(self.t_s)
        for measurement in measurements:
            self._recent.append(measurement)
            self.recorder.note(measurement)
            if measurement.new_baseline:
                self.recorder.remember(self.person, measurement.new_baseline)
        self.recorder.add(samples, self.timeline)
        return measurements

    async def mark_baseline(self, start_s: float, end_s: float) -> tuple[Swap[BaselineFields], float]:
        """Put a span's breathing in force as rest. Gives the baselines, and the seconds that were used."""
        settings, before = self.settings, self.pipeline.baseline
        inside = [each for each in self._recent if start_s + settings.feature_window_s <= each.t_s <= end_s]
        marked = self.pipeline.baseline_from(inside)
        await self._set_baseline(self.person, marked)
        n_used = sum(each.depth is not None for each in inside)
        swap = Swap[BaselineFields](before=before and before.model_dump(), after=marked.model_dump())
        return swap, settings.feature_window_s + (n_used - 1) * settings.step_s

    async def put_back_baseline(self, person: str | None, stored: BaselineFields) -> None:
        await self._set_baseline(person, None if stored is None else Baseline.from_stored(stored, "undo"))

    async def _set_baseline(self, person: str | None, baseline: Baseline | None) -> None:
        """It is in force first, so that no baseline which is learnt meanwhile is stored over it."""
        before, is_current = self.pipeline.baseline, is_same_person(person, self.person)
        self.pipeline.baseline = baseline if is_current else before
        try:
            await self.recorder.remember(person, baseline)
        except OSError:
            self.pipeline.baseline = before
            raise
