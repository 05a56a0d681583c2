"""A radar behind ESPHome's encrypted API, as on Seeed's kit, through ESPHome's own client library."""

import asyncio
import base64
import errno
import logging
import os
import socket
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from aioesphomeapi.client import APIClient
from aioesphomeapi.core import (
    APIConnectionError,
    EncryptionPlaintextAPIError,
    InvalidEncryptionKeyAPIError,
    RequiresEncryptionAPIError,
)
from aioesphomeapi.model import SerialProxyDataReceived, SerialProxyStatus

from breathwise.errors import InputError
from breathwise.sensor.live.bridge import Bridge, BridgeRefusal

KEY_VARIABLE = "BREATHWISE_KIT_KEY"
KEY_BYTES = 32
PROXY_NAME = "Radar"  # as in firmware/esphome
HANDSHAKE_TIMEOUT_S = 10.0
# A new subscriber first gets what was left in the UART's buffer, which may be hours old.
STALE_BYTES_S = 0.5
COMMAND_BYTES = 4096

_GIVE_KEY = f"give radar_api_key from the kit's secrets.yaml with --kit-key-file or {KEY_VARIABLE}"
_CAUSES: dict[type[Exception], str] = {
    InvalidEncryptionKeyAPIError: f"the key is wrong; {_GIVE_KEY}",
    RequiresEncryptionAPIError: f"the kit needs its key; {_GIVE_KEY}",
    EncryptionPlaintextAPIError: "the kit does not encrypt, though a key was given; flash firmware/esphome",
}
_NO_HANDSHAKE = "it takes the connection but does not answer as ESPHome; check the address and the Wi-Fi"
_NO_PROXY = f"its firmware has no serial_proxy named {PROXY_NAME}; flash firmware/esphome"
_PORT_HELD = (
    "another program holds the kit's radar; stop the other daemon or probe. After a lost link, the kit "
    "may hold it for the old connection for up to 3 minutes"
)
_LINK_LOST = "the link to the kit broke; if that recurs, check its power and Wi-Fi signal"

log = logging.getLogger(__name__)
# The library would log each failed attempt, while the radar logs a fault once, with its remedy.
logging.getLogger("aioesphomeapi").setLevel(logging.CRITICAL)


def read_key(key_file: Path | None) -> str | None:
    """The kit's key, from the file or else from the environment."""
    try:
        key = (key_file.read_text("utf-8-sig") if key_file else os.environ.get(KEY_VARIABLE, "")).strip()
        key = key.strip("\"'")  # secrets.yaml has it in quotes
        if not key and not key_file:
            return None
        if len(base64.b64decode(key, validate=True)) == KEY_BYTES:
            return key
    except OSError as error:
        raise InputError(f"cannot read the kit's key from {key_file}: {error.strerror}") from error
    except ValueError:
        pass
    raise InputError(
        f"{key_file or KEY_VARIABLE} holds no ESPHome key; it must hold only the 44 characters of "
        "radar_api_key from the kit's secrets.yaml"
    )


class EsphomeBridge(Bridge):
    """The serial port of an ESPHome device.

    The library is asynchronous, so it runs in the connecting thread and relays through a socket pair.

    The kit drops bytes without a sign when the Wi-Fi stalls. The decoders make a gap of that.
    """

    def __init__(self, name: str, key_file: Path | None) -> None:
        super().__init__(name)
        self._key = read_key(key_file)
        if self._key is None:
            log.warning("No key is given for %s, so it can be read only if it does not encrypt", name)

    def _hand_over(self, connection: socket.socket, attempt: Future[socket.socket]) -> None:
        try:
            asyncio.run(self._run_client(connection, attempt))
        except Exception as error:  # whatever it is, the reader must not wait for ever
            if not attempt.done():
                attempt.set_exception(_as_refusal(error))

    async def _run_client(self, connection: socket.socket, attempt: Future[socket.socket]) -> None:
        client = APIClient(*self._address, client_info="Breathwise", noise_psk=self._key, provide_time=False)
        try:
            async with asyncio.timeout(HANDSHAKE_TIMEOUT_S):
                client.start_connection_from_socket(connection)
                await client.finish_connection(login=True)
                instance = await _subscribe(client)
            await asyncio.sleep(STALE_BYTES_S)
            readers_end, own_end = socket.socketpair()
            with own_end:
                readers_end.setblocking(False)
                attempt.set_result(readers_end)
                await _relay(client, instance, own_end)
        finally:
            client.force_disconnect()

    def explain_silence(self) -> str:
        if self._n_bytes:
            return super().explain_silence()
        return "sends nothing, though the kit answers; check the radar's power and the UART's pins"

    def _loss(self) -> OSError:
        return OSError(errno.ECONNRESET, _LINK_LOST)


def _as_refusal(error: Exception) -> BridgeRefusal:
    if isinstance(error, BridgeRefusal):
        return error
    causes = (cause for kind, cause in _CAUSES.items() if isinstance(error, kind))
    return BridgeRefusal(next(causes, _NO_HANDSHAKE))


async def _subscribe(client: APIClient) -> int:
    """Take the radar's serial port, and return its number. A device's only port may have any name."""
    names = [proxy.name for proxy in (await client.device_info()).serial_proxies]
    if len(names) != 1 and PROXY_NAME not in names:
        raise BridgeRefusal(_NO_PROXY)
    instance = names.index(PROXY_NAME) if PROXY_NAME in names else 0
    answer = await client.serial_proxy_subscribe_await_response(instance)
    if answer and answer.status == SerialProxyStatus.PORT_IN_USE:
        raise BridgeRefusal(_PORT_HELD)
    return instance


async def _relay(client: APIClient, instance: int, own_end: socket.socket) -> None:
    """Pass the radar's bytes to the reader and its commands back, until either side has gone."""

    def end(*_: object) -> None:
        with suppress(OSError):
            own_end.shutdown(socket.SHUT_RDWR)

    def pass_on(message: SerialProxyDataReceived) -> None:
        try:
            if message.instance == instance:
                own_end.sendall(message.data)
        except OSError:  # the reader has left, or lags so far that bytes would be lost
            end()

    own_end.setblocking(False)
    with suppress(APIConnectionError, OSError):
        client.subscribe_serial_proxy_data(pass_on)
        client.add_connection_closed_callback(end)
        while command := await asyncio.get_running_loop().sock_recv(own_end, COMMAND_BYTES):
            client.serial_proxy_write(instance, command)
