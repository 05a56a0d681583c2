"""The radar's end of a pseudo-terminal."""

import fcntl
import os
import select
import struct
import termios
import tty
from contextlib import suppress

_INT = struct.Struct("i")
# Linux's termios2, which alone can tell a speed such as 1382400; the output speed is its last field.
_TCGETS2 = 0x802C542A
_TERMIOS2 = struct.Struct("40xI")
_READ_BYTES = 4096


class Terminal:
    """A pseudo-terminal that never blocks. It keeps no reader open itself, so it sees one come and go."""

    def __init__(self) -> None:
        self._master, slave = os.openpty()
        self.path = os.ttyname(slave)
        tty.setraw(slave, termios.TCSANOW)
        os.close(slave)
        fcntl.ioctl(self._master, termios.TIOCPKT, _INT.pack(1))  # reports the reader's flushes
        os.set_blocking(self._master, False)

    def _poll(self, events: int, timeout_s: float) -> int:
        poller = select.poll()
        poller.register(self._master, events)
        return sum(happened for _, happened in poller.poll(timeout_s * 1000))

    def has_reader(self) -> bool:
        return not self._poll(select.POLLIN, 0) & select.POLLHUP

    def receive(self) -> tuple[bool, bytes]:
        """Whether the reader has flushed its input, and what it has written."""
        has_flushed, data = False, b""
        with suppress(OSError):  # nothing more to read, or no reader
            while packet := os.read(self._master, _READ_BYTES):
                has_flushed |= bool(packet[0] & termios.TIOCPKT_FLUSHREAD)
                data += packet[1:]
        return has_flushed, data

    def send(self, data: bytes, timeout_s: float) -> int:
        """Write as much as there is room for within the time, and say how much that was."""
        self._poll(select.POLLOUT, timeout_s)
        try:
            return os.write(self._master, data)
        except BlockingIOError:
            return 0

    def reader_baud(self) -> int:
        return int(_TERMIOS2.unpack(fcntl.ioctl(self._master, _TCGETS2, bytes(_TERMIOS2.size)))[0])

    def unread_bytes(self) -> int:
        try:
            slave = os.open(self.path, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
        except OSError:  # the reader has locked others out; give it the benefit of the time that has passed
            return 0
        try:
            select.select([slave], [], [], 0)  # makes the kernel hand over what is still on its way
            return int(_INT.unpack(fcntl.ioctl(slave, termios.FIONREAD, _INT.pack(0)))[0])
        finally:
            os.close(slave)

    def close(self) -> None:
        os.close(self._master)
