"""Hands readings to the history, and answers from it, with all of the disk's work off the loop's thread."""

from collections.abc import Callable

from breathwise.device.config import DaemonConfig
from breathwise.device.disk import Disk, Job
from breathwise.device.part import DevicePart, HealthFields, obeys
from breathwise.device.system.host import Clock
from breathwise.errors import InputError
from breathwise.messages.history import AskHistory, History, Today
from breathwise.messages.reports import Reading
from breathwise.storage.folder import DataFolder
from breathwise.storage.history.collector import EntryCollector
from breathwise.storage.history.store import HistoryStore, read_history

TODAY_PERIOD_S = 300


class HistoryKeeper(DevicePart):
    """Keeps the history and publishes `today`. With the history turned off it refuses to answer."""

    def __init__(
        self,
        config: DaemonConfig,
        disk: Disk,
        clock: Clock,
        step_s: float,
        publish_today: Callable[[Today], None],
    ) -> None:
        self._is_on, self._device = config.history, config.device_id
        self._folder = DataFolder(config.data_dir)
        self._store = HistoryStore(self._folder, config.history_max_mb)
        self._collector = EntryCollector(step_s)
        self._disk = disk
        self._clock = clock
        self._step_s = step_s
        self._publish_today = publish_today
        self._today_age_s = 0.0
        self._today_job = self._ask_today() if self._is_on else None

    def take(self, reading: Reading) -> None:
        if not self._is_on:
            return
        self._collector.add(reading, self._clock.boot_unix_s())
        self._today_age_s += self._step_s
        if self._collector.is_due:
            self.save()
            if self._today_age_s >= TODAY_PERIOD_S and self._today_job is None:
                self._today_age_s, self._today_job = 0.0, self._ask_today()
        if self._today_job and self._today_job.future.done():
            job, self._today_job = self._today_job, None
            if today := job.future.result():
                self._publish_today(today)

    def save(self) -> None:
        """Also for when the person changes: what was left in memory would outlive their deletion."""
        self._disk.in_background(self._store.save, self._collector.take_updates())

    def close(self) -> None:
        self.save()

    def forget(self, person_id: str | None) -> None:
        self.save()
        if person_id is None:
            # What a full disk has kept waiting may lie in the span that is deleted.
            self._disk.in_background(self._store.drop_waiting)
        if self._is_on:
            self._today_job = self._ask_today()

    def health(self) -> HealthFields:
        problem = self._store.problem
        return {"problems": {"history": problem} if problem else {}}

    @obeys(AskHistory)
    async def answer(self, question: AskHistory) -> History:
        if not self._is_on:
            raise InputError("this device keeps no history; set `history = true` in its configuration")
        self.save()
        return await self._disk.submit(read_history, self._folder, question, self._clock.unix_s())

    async def reassign(
        self, from_unix_s: float, to_unix_s: float, old_person: str | None, new_person: str | None
    ) -> list[tuple[float, float]]:
        """Give a span of one person's history to another. Returns the spans to give back, to undo that."""
        self.save()
        return await self._disk.submit(self._store.reassign, from_unix_s, to_unix_s, old_person, new_person)

    def _ask_today(self) -> Job[Today | None]:
        return self._disk.submit(self._store.today, self._device, self._clock.unix_s())
