"""The radar's end of a TCP bridge."""

import fcntl
import os
import select
import socket
import struct
import termios
from contextlib import suppress

from breathwise.errors import InputError
from breathwise.sensor.live.bridge import SOCKET_SCHEME, parse_address

_INT = struct.Struct("i")
_READ_BYTES = 4096


class Listener:
    """A TCP port in the place of a `Terminal`. A second client waits until the first has left."""

    def __init__(self, address: str) -> None:
        host, port = parse_address(address)
        try:
            family, *_, place = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            self._server = socket.create_server(place, family=family, backlog=1)
        except OSError as error:
            cause = "unknown host" if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
            raise InputError(f"cannot listen on {address} ({cause}); give --listen another") from error
        self._server.setblocking(False)
        self._client: socket.socket | None = None
        self._is_new = False
        self.path = f"{SOCKET_SCHEME}{f'[{host}]' if ':' in host else host}:{self._server.getsockname()[1]}"

    def has_reader(self) -> bool:
        if self._client is None:
            with suppress(OSError):  # nobody is waiting
                self._client, self._is_new = self._server.accept()[0], True
                self._client.setblocking(False)
                self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self._client is not None

    def receive(self) -> tuple[bool, bytes]:
        """Whether the reader is a new one, and what it has written."""
        data = b""
        if self._client:
            try:
                data = self._client.recv(_READ_BYTES)
            except BlockingIOError:
                pass
            except OSError:
                self._hang_up()
            else:
                if not data:
                    self._hang_up()
        is_new, self._is_new = self._is_new, False
        return is_new, data

    def send(self, data: bytes, timeout_s: float) -> int:
        """Write as much as there is room for within the time, and say how much that was."""
        if self._client:
            select.select([], [self._client], [], timeout_s)
            with suppress(OSError):  # no room, or no reader, which `receive` finds out
                return self._client.send(data)
        return 0

    def reader_baud(self) -> None:
        """A reader has no say in the speed of a bridge's wire."""

    def unread_bytes(self) -> int:
        self.receive()
        return (
            _INT.unpack(fcntl.ioctl(self._client, termios.TIOCOUTQ, _INT.pack(0)))[0] if self._client else 0
        )

    def _hang_up(self) -> None:
        if self._client:
            self._client.close()
        self._client, self._is_new = None, False

    def close(self) -> None:
        self._hang_up()
        self._server.close()
