"""Keeps a fault that lasts for months from wearing out an SD card through the log."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

BURST = 5
PERIOD_S = 600.0


@dataclass
class _Tally:
    since_s: float
    count: int = 0


class RepeatLimiter(logging.Filter):
    """Lets each logging call through BURST times in PERIOD_S, then says how many it held back."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self._clock = clock
        self._tallies: dict[tuple[str, int], _Tally] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        now_s = self._clock()
        tally = self._tallies.setdefault((record.pathname, record.lineno), _Tally(now_s))
        if now_s - tally.since_s >= PERIOD_S:
            if tally.count > BURST:
                record.msg = f"{record.msg} ({tally.count - BURST} like this were not logged)"
            tally.since_s, tally.count = now_s, 0
        tally.count += 1
        return tally.count <= BURST
