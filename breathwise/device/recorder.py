"""The loop's side of the sessions: it batches samples and hands all writing to the disk's worker."""

import logging
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from itertools import groupby
from typing import Any

from breathwise.device.config import DaemonConfig
from breathwise.device.disk import Arguments, Disk, Job, Outcome
from breathwise.device.part import DevicePart, HealthFields
from breathwise.device.system.host import Clock
from breathwise.device.timeline import Timeline
from breathwise.errors import InputError
from breathwise.features import Baseline, FeatureSettings, Measurement
from breathwise.messages.part import utc_text
from breathwise.sensor.samples import Samples
from breathwise.sensor.session.coverage import Covered
from breathwise.sensor.session.strokes import Stroke
from breathwise.storage.folder import DataFolder
from breathwise.storage.labels.catalogue import Catalogue
from breathwise.storage.labels.labeller import Labeller
from breathwise.storage.live_session import absorb_leftover_tails
from breathwise.storage.people import Met, People
from breathwise.storage.session_log import Batch, LogState, SessionLog

log = logging.getLogger(__name__)

# As rare as the promise allows that a crash costs at most 10 s.
BATCH_S = 8.5
MAX_WAITING_BATCHES = 200
BYTES_PER_MB = 1_000_000
LOGGING_PROBLEMS = {
    "full": "Signal is not being logged, since labelled sessions fill the size cap. "
    "Raise sessions_max_mb, or move sessions away.",
    "failing": "Signal is not being logged, since the disk refuses writes. Free space, or check the card.",
}


class Recorder(DevicePart):
    """The worker alone touches the files' objects. The attributes here are what its jobs reported back."""

    def __init__(
        self,
        config: DaemonConfig,
        settings: FeatureSettings,
        sensor: Callable[[], Mapping[str, Any]],
        clock: Clock,
        disk: Disk,
    ) -> None:
        folder, cap_bytes = DataFolder(config.data_dir), int(config.sessions_max_mb * BYTES_PER_MB)
        self.is_on = config.log_sessions
        self.log_state: LogState = "on"
        self._n_samples_lost = 0
        self._running: dict[str, Stroke] = {}
        self._step_s = settings.step_s
        self._t_s = 0.0
        # Since when no breathing has been measured; None while it is.
        self._unmeasured_from_s: float | None = 0.0
        self._sessions = SessionLog(folder, config.device_id, cap_bytes, settings.lead_in_s)
        self.catalogue = Catalogue(folder.session_paths)
        self.labeller = Labeller(folder, self._sessions)
        self._people = People(folder)
        self._sensor = sensor
        self._clock = clock
        self._disk = disk
        self._batch: list[Samples] = []
        # When the batch's first and last sample were measured, on the monotonic clock.
        self._first_measured_s = self._last_measured_s = 0.0
        self._writes: deque[tuple[Job[LogState], int]] = deque()
        disk.in_background(absorb_leftover_tails, folder)

    @property
    def running(self) -> dict[str, str]:
        """The label that is being recorded, by task."""
        return {task: str(stroke.label) for task, stroke in self._running.items()}

    def health(self) -> HealthFields:
        problem = LOGGING_PROBLEMS.get(self.log_state)
        return {
            "logging": self.log_state if self.is_on else "off",
            "labels": self.running,
            "labels_since": {task: utc_text(each.made_unix_s or 0) for task, each in self._running.items()},
            "counters": {"samples_not_logged": self._n_samples_lost},
            "problems": {"logging": problem} if problem else {},
        }

    def forget(self, person_id: str | None) -> None:
        self.flush()
        self._disk.in_background(self._sessions.let_go)

    def close(self) -> None:
        self.flush()
        self._disk.in_background(self._sessions.close)

    def add(self, samples: Samples, timeline: Timeline) -> None:
        self._t_s = timeline.t_s
        if self.is_on and len(samples):
            if not self._batch:
                self._first_measured_s = timeline.measured_s(samples.time_s[0])
            self._last_measured_s = timeline.measured_s(samples.time_s[-1])
            self._batch.append(samples)
        if self._batch and timeline.t_s - self._batch[0].time_s[0] >= BATCH_S:
            self.flush()
        while self._writes and self._writes[0][0].future.done():
            job, n_samples = self._writes.popleft()
            self.log_state = job.future.result()
            self._n_samples_lost += 0 if self.log_state == "on" else n_samples

    def flush(self) -> None:
        waiting, self._batch = self._batch, []
        n_samples = sum(map(len, waiting))
        if waiting and len(self._writes) >= MAX_WAITING_BATCHES:
            self._n_samples_lost += n_samples
            log.error("the disk is too slow; samples are left out of the session")
        elif waiting:
            chunks = [Samples.join(list(run)) for _, run in groupby(waiting, lambda chunk: chunk.n_channels)]
            boot_unix_s = self._clock.boot_unix_s()
            covered = Covered(
                float(waiting[0].time_s[0]),
                float(waiting[-1].time_s[-1]),
                boot_unix_s + self._first_measured_s,
                boot_unix_s + self._last_measured_s,
            )
            batch = Batch(chunks, covered, self._sensor(), boot_unix_s, self._clock.is_synced())
            self._note_unmeasured(self._t_s)
            self._writes.append((self._disk.submit(self._sessions.write, batch), n_samples))

    def begin_session(self, person: str | None) -> None:
        self.flush()
        self._running, self._unmeasured_from_s = {}, self._t_s
        self._disk.in_background(self._sessions.begin, person)

    def note(self, measurement: Measurement) -> None:
        """Keep with the session what its samples alone do not tell, or only by a replay."""
        if self.is_on and measurement.checkpoint:
            self._disk.in_background(self._sessions.note_baseline, measurement.checkpoint)
        step_start_s = measurement.t_s - self._step_s
        if measurement.rate_bpm is not None:
            self._note_unmeasured(step_start_s)
            self._unmeasured_from_s = None
        elif self._unmeasured_from_s is None:
            self._unmeasured_from_s = step_start_s

    def remember(self, person: str | None, baseline: Baseline | None) -> Job[None]:
        return self._disk.submit(self._people.remember, person, baseline)

    def meet(self, person: str | None) -> Job[Met]:
        return self._disk.submit(self._people.meet, person)

    def require_on(self) -> None:
        if not self.is_on:
            raise InputError("logging is off on this device, so there is no session to label")

    def with_labels(
        self, work: Callable[[*Arguments], Outcome], *arguments: *Arguments
    ) -> Awaitable[Outcome]:
        """Have the labeller or the catalogue do something, once every sample so far is in its session."""
        self.flush()
        self._disk.in_background(self._sessions.absorb_tail)
        return self._then_read_running(self._disk.submit(work, *arguments))

    async def _then_read_running(self, job: Job[Outcome]) -> Outcome:
        try:
            return await job
        finally:
            self._running = await self._disk.submit(lambda: dict(self._sessions.running))

    def _note_unmeasured(self, until_s: float) -> None:
        if self.is_on and (from_s := self._unmeasured_from_s) is not None and from_s < until_s:
            self._disk.in_background(self._sessions.note_unmeasured, from_s, until_s)
            self._unmeasured_from_s = until_s
