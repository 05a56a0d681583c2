"""A radar behind a network bridge, such as an ESP32 that passes its UART's bytes on over Wi-Fi."""

import errno
import socket
import threading
from concurrent.futures import Future, wait
from urllib.parse import urlsplit

from breathwise.errors import InputError
from breathwise.sensor.live.link import SensorLink

SOCKET_SCHEME, ESPHOME_SCHEME = "socket://", "esphome://"
ESPHOME_PORT = 6053
# Wi-Fi may hold bytes up for five seconds, and TCP's retries for some more. They still come, in a burst.
STALL_S = 8.0
CONNECT_TIMEOUT_S = 5.0
FAREWELL_BYTES = 100  # some bridges say "port in use" before they hang up

_HUNG_UP = "the bridge hung up; if that recurs, check its power, its Wi-Fi and that nothing else reads it"
_NO_ANSWER = (
    "nothing answers there; check the bridge's power, Wi-Fi and address, and that no other program reads it"
)
_BARRED = "this computer does not let the program connect; check its firewall and the service's sandbox"
_CAUSES: dict[int | None, str] = {
    errno.ECONNREFUSED: "the connection is refused; check the port's number, and that the bridge's firmware "
    "is flashed and running",
    errno.ENETUNREACH: "this computer has no network that leads there; check its cable or Wi-Fi",
    errno.EPERM: _BARRED,
    errno.EACCES: _BARRED,
}
_UNKNOWN_NAME = "that name is not known; check it and the bridge's power, or give the bridge's IP address"
_TURNED_AWAY = (
    "the bridge hangs up at once; add this computer's address to its allowed_ips, or stop the other "
    "program that reads it"
)


class BridgeRefusal(Exception):
    """The bridge answers, but does not hand its radar over. The message gives the cause and the remedy."""


def is_bridge(port: str) -> bool:
    return "://" in port


def is_esphome(port: str) -> bool:
    return port.lower().startswith(ESPHOME_SCHEME)


def parse_address(text: str) -> tuple[str, int]:
    """The host and port of `socket://HOST:PORT`, `esphome://HOST[:PORT]` or `HOST:PORT`."""
    scheme, _, address = text.rpartition("://")
    if "?" in address or "@" in address:
        # The address is not repeated, since it holds a secret.
        raise InputError("keep keys and options out of a bridge's address; give the key with --kit-key-file")
    try:
        parts = urlsplit(f"//{address}")
        port = ESPHOME_PORT if parts.port is None and is_esphome(text) else parts.port
        is_known = f"{scheme.lower()}://" in ("://", SOCKET_SCHEME, ESPHOME_SCHEME)
        if is_known and parts.hostname and port is not None and parts.netloc == address.rstrip("/"):
            return parts.hostname.encode("idna").decode(), port
    except ValueError:
        pass
    raise InputError(
        f"{text} is no bridge's address; write {SOCKET_SCHEME}HOST:PORT, or {ESPHOME_SCHEME}HOST for the kit"
    )


class Bridge(SensorLink):
    """Raw bytes over TCP. The speed of the radar's wire is the bridge's own setting, so `baud` is ignored."""

    retry_s = 2.0

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._address = parse_address(name)
        self._socket: socket.socket | None = None
        self._attempt: Future[socket.socket] | None = None
        self._n_bytes = 0

    @property
    def is_open(self) -> bool:
        return self._socket is not None

    def fileno(self) -> int:
        assert self._socket is not None
        return self._socket.fileno()

    def open(self, baud: int | None, wait_s: float | None = None) -> None:
        if self._attempt is None:
            self._attempt = Future()
            # Looking up a name has no time limit, and must hold up neither the reader nor the program's end.
            threading.Thread(target=self._connect, args=(self._attempt,), name="bridge", daemon=True).start()
        if not wait([self._attempt], wait_s).done:
            return
        attempt, self._attempt = self._attempt, None
        try:
            self._socket, self._n_bytes = attempt.result(), 0
        except BridgeRefusal as error:
            raise InputError(f"cannot open {self.name}: {error}") from error
        except socket.gaierror as error:
            raise InputError(f"cannot open {self.name}: {_UNKNOWN_NAME}") from error
        except OSError as error:
            raise InputError(f"cannot open {self.name}: {_CAUSES.get(error.errno, _NO_ANSWER)}") from error

    def _connect(self, attempt: Future[socket.socket]) -> None:
        try:
            connection = socket.create_connection(self._address, CONNECT_TIMEOUT_S)
            connection.setblocking(False)
        except OSError as error:
            attempt.set_exception(error)
        else:
            self._hand_over(connection, attempt)

    def _hand_over(self, connection: socket.socket, attempt: Future[socket.socket]) -> None:
        """Give the reader a socket that carries the radar's bytes. This runs in the connecting thread."""
        attempt.set_result(connection)

    def read(self) -> bytes:
        data = super().read()
        self._n_bytes += len(data)
        return data

    def explain_silence(self) -> str:
        if self._n_bytes:
            return "has gone silent without hanging up; check the bridge's power and Wi-Fi signal"
        return (
            "takes the connection but sends nothing. A bridge serves one client at a time, so stop any other "
            "daemon or probe that reads it; or else check its pins and the radar's power"
        )

    def _loss(self) -> OSError:
        return OSError(errno.ECONNRESET, _HUNG_UP if self._n_bytes > FAREWELL_BYTES else _TURNED_AWAY)

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        if self._attempt:  # a connection that comes too late would keep the bridge from its next client
            self._attempt.add_done_callback(_discard)
        self._socket = self._attempt = None


def _discard(attempt: Future[socket.socket]) -> None:
    if not attempt.exception():
        attempt.result().close()
