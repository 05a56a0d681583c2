"""Keeps a fault that lasts for months from wearing out an SD card through the log."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

BURST = 5
PERIOD_S = 600.0


@dataclass
class _Repeats:
    since_s: float
    count: int = 0


class RepeatLimiter(logging.Filter):
    """Lets each logging call through BURST times in PERIOD_S, then says how many it held back.

    A call that serves several kinds of message keeps them apart with `extra={"kind": ...}`.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self._clock = clock
        self._by_call: dict[tuple[str, int, str], _Repeats] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        now_s, call = self._clock(), (record.pathname, record.lineno, getattr(record, "kind", ""))
        repeats = self._by_call.setdefault(call, _Repeats(now_s))
        if now_s - repeats.since_s >= PERIOD_S:
            if repeats.count > BURST:
                record.msg = f"{record.msg} ({repeats.count - BURST} like this were not logged)"
            repeats.since_s, repeats.count = now_s, 0
        repeats.count += 1
        return repeats.count <= BURST
