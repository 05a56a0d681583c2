"""Local minutes, hours and days, across changes of the clock. A zone of None is this machine's."""

import os
from datetime import UTC, datetime, tzinfo
from itertools import count
from pathlib import Path
from zoneinfo import ZoneInfo

from breathwise.messages.history import Period

MINUTE_MS = 60_000
# Every time zone's hours and days begin on a quarter of an hour.
QUARTER_MS = 15 * MINUTE_MS
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS
MINUTES: dict[Period, int] = {"minute": 1, "5min": 5, "15min": 15, "30min": 30, "hour": 60, "day": 1440}


def local_zone_name() -> str | None:
    name = os.environ.get("TZ", "").removeprefix(":") or "/etc/localtime"
    try:
        return ZoneInfo(str(Path(name).resolve()).partition("zoneinfo/")[2] or name).key
    except (KeyError, ValueError, OSError):
        return None


def local(time_ms: int, zone: tzinfo | None) -> datetime:
    return datetime.fromtimestamp(time_ms / 1000, UTC).astimezone(zone)


def to_ms(time: datetime, zone: tzinfo | None) -> int:
    """A time without an offset is local."""
    return round((time if time.tzinfo else time.replace(tzinfo=zone)).timestamp() * 1000)


def edges_between(from_ms: int, until_ms: int, by: Period, zone: tzinfo | None) -> list[int]:
    """The bounds of the whole periods that cover a span."""
    grain_ms = min(MINUTES[by] * MINUTE_MS, QUARTER_MS)

    def wall(at_ms: int) -> datetime:
        return datetime.fromtimestamp(at_ms // 1000, zone)

    def is_edge(at_ms: int) -> bool:
        if by == "day":
            # Not "is midnight": some zones skip theirs, and some have it twice.
            return wall(at_ms).day != wall(at_ms - grain_ms).day
        return MINUTES[by] * MINUTE_MS == grain_ms or wall(at_ms).minute % MINUTES[by] < 15

    first_ms = next(filter(is_edge, count(from_ms - from_ms % grain_ms, -grain_ms)))
    last_ms = next(filter(is_edge, count(until_ms + -until_ms % grain_ms, grain_ms)))
    return list(filter(is_edge, range(first_ms, last_ms + 1, grain_ms)))
