"""Publishes the device's health, each minute and on any change. Each part reports its own share."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from breathwise import __version__
from breathwise.device.part import DevicePart, HealthFields, Publish
from breathwise.device.system.host import Clock, peak_memory_mb
from breathwise.messages.part import utc_text
from breathwise.messages.reports import Health

PERIOD_S = 60.0
CHECK_PERIOD_S = 0.5
ALIVE_PERIOD_S = 10.0
MERGED_FIELDS = ("counters", "problems")


class HealthReporter:
    def __init__(self, sources: Sequence[Callable[[], HealthFields]], clock: Clock, publish: Publish) -> None:
        self._sources = sources
        self._clock = clock
        self._publish = publish
        self._started_s = self._due_s = self._check_due_s = clock.now_s()
        self._published: object = None

    def tick(self) -> None:
        if (now_s := self._clock.now_s()) >= self._check_due_s:
            self._check_due_s = now_s + CHECK_PERIOD_S
            self.publish(only_news=now_s < self._due_s)

    def publish(self, *, only_news: bool = False) -> None:
        health = self._gather()
        if (noteworthy := _noteworthy(health)) != self._published or not only_news:
            self._published, self._due_s = noteworthy, self._clock.now_s() + PERIOD_S
            self._publish("health", health, retain=True)

    def _gather(self) -> Health:
        shares = [source() for source in self._sources]
        fields = {name: value for share in shares for name, value in share.items()}
        for name in MERGED_FIELDS:
            fields[name] = {key: value for share in shares for key, value in share.get(name, {}).items()}
        return Health(
            time=utc_text(self._clock.unix_s()),
            version=__version__,
            uptime_s=round(self._clock.now_s() - self._started_s),
            peak_memory_mb=round(peak_memory_mb(), 1),
            **fields,
        )


class AliveFile(DevicePart):
    """Touches a file for as long as the loop turns, which is what a container's health check looks at."""

    def __init__(self, path: Path | None, clock: Clock) -> None:
        self._path = path
        self._clock = clock
        self._due_s = clock.now_s()

    def tick(self) -> None:
        if self._path and self._clock.now_s() >= self._due_s:
            self._due_s = self._clock.now_s() + ALIVE_PERIOD_S
            # A file that cannot be touched fails the health check, which says enough.
            with suppress(OSError):
                self._path.touch()


def _noteworthy(health: Health) -> object:
    """The health without the figures that creep."""
    creeping: Any = dict.fromkeys(("time", "uptime_s", "peak_memory_mb", "counters"), True)
    creeping["sensor"] = {"sample_rate_hz"}
    has_rate = health.sensor["sample_rate_hz"] is not None
    return health.model_dump(exclude=creeping), has_rate, health.counters["broker_connections"]
