"""What a serial port and a network bridge share: a stream of bytes that is read in gulps."""

import os
import select
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import ClassVar

READ_INTERVAL_S = 0.1
BACKLOG_BYTES = 2048  # half of the kernel's line buffer: with so much waiting, the sender may be blocked
BACKLOG_WAIT_S = 0.005
MAX_GULP_BYTES = 65_536


class SensorLink(ABC):
    """A connection that carries a radar's bytes.

    Opening raises InputError, and `read` OSError once the other end is gone; both with the remedy.
    """

    retry_s: ClassVar[float]

    def __init__(self, name: str) -> None:
        self.name = self.place = name  # as the user wrote it, and where that has led
        self._next_read_s = 0.0

    @property
    @abstractmethod
    def is_open(self) -> bool: ...

    @abstractmethod
    def fileno(self) -> int: ...

    @abstractmethod
    def open(self, baud: int | None, wait_s: float | None = None) -> None:
        """Connect.

        With `wait_s`, an attempt that takes longer is left running for the next call to take up.
        """

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def explain_silence(self) -> str:
        """Completes "The radar on PORT ..."."""

    @abstractmethod
    def _loss(self) -> OSError:
        """Why the stream has ended."""

    def read(self) -> bytes:
        """Wait out the read interval, then take what has gathered. A backlog is taken without waiting."""
        time.sleep(max(0.0, self._next_read_s - time.monotonic()))
        self._next_read_s = time.monotonic() + READ_INTERVAL_S
        data = self._take(0.0)
        if data is None:
            raise self._loss()
        # An end after some bytes is left for the next read, so that those bytes are not lost.
        while 0 < len(data) < MAX_GULP_BYTES and time.monotonic() < self._next_read_s:
            if not (more := self._take(BACKLOG_WAIT_S if len(data) >= BACKLOG_BYTES else 0.0)):
                break
            data += more
        if len(data) >= BACKLOG_BYTES:
            self._next_read_s = 0.0
        return data

    def _take(self, wait_s: float) -> bytes | None:
        """The bytes that come within the time; None at the end of the stream."""
        poller = select.poll()
        poller.register(self.fileno(), select.POLLIN)
        if not poller.poll(wait_s * 1000):
            return b""
        with suppress(OSError):
            return os.read(self.fileno(), MAX_GULP_BYTES) or None
        return None

    def write(self, data: bytes) -> None:
        # A sensor that takes no commands must not stall the reader, and the next read finds one that is gone.
        with suppress(OSError):
            os.write(self.fileno(), data)
