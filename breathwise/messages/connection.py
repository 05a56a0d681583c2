"""A broker connection that renews itself and reports everything as events.

Each attempt gets a new paho client. paho therefore never holds a backlog or resends on its own, and the
order of messages stays with the caller.
"""

import socket
import ssl
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from breathwise.messages.broker import PASSWORD_VARIABLE, BrokerSettings

KEEPALIVE_S = 15
FIRST_RETRY_S = 0.25
LAST_RETRY_S = 5.0
CLOSE_TIMEOUT_S = 1.0


class Message(NamedTuple):
    topic: str
    payload: bytes
    qos: Literal[0, 1] = 1
    retain: bool = False


class Link:
    """One live connection. After its `Disconnected`, whatever is published on it goes nowhere."""

    def __init__(self, client: Client, ended: threading.Event) -> None:
        self._client = client
        self._ended = ended

    def publish(self, message: Message) -> int:
        """Return the number that `Delivered` will carry."""
        return self._client.publish(message.topic, message.payload, message.qos, message.retain).mid

    def abort(self) -> None:
        """Cut a connection that has stalled; a new one follows."""
        open_socket = self._client.socket()
        if isinstance(open_socket, socket.socket):
            with suppress(OSError):
                # The plain call, since TLS state belongs to paho's thread.
                socket.socket.shutdown(open_socket, socket.SHUT_RDWR)
        # paho would report the cut, unless its thread has died.
        self._ended.set()


@dataclass(frozen=True)
class Connected:
    """The subscriptions are in place."""

    link: Link


@dataclass(frozen=True)
class Disconnected:
    """A connection ended, or an attempt failed."""

    reason: str


@dataclass(frozen=True)
class Delivered:
    number: int


ConnectionEvent = Connected | Disconnected | Delivered | Message


class Connection:
    """`deliver` is called from other threads, and must do no more than queue the event."""

    def __init__(
        self,
        settings: BrokerSettings,
        subscriptions: Sequence[str],
        deliver: Callable[[ConnectionEvent], object],
        *,
        client_id: str = "",
        will: Message | None = None,
    ) -> None:
        self._settings = settings
        self._password = settings.password()
        self._tls_context = settings.tls_context()
        self._subscriptions = [(topic_filter, 1) for topic_filter in subscriptions]
        self._deliver = deliver
        self._client_id = client_id
        self._will = will
        self._closing = threading.Event()
        self._attempt_ended = threading.Event()
        self._was_accepted = False
        self._refusal: str | None = None
        self._thread = threading.Thread(target=self._keep_connected, name="broker", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._attempt_ended.set()
        self._thread.join(CLOSE_TIMEOUT_S)

    def _keep_connected(self) -> None:
        retry_s = FIRST_RETRY_S
        while True:
            self._attempt_ended.clear()
            if self._closing.is_set():
                return
            reason = self._attempt()
            self._deliver(Disconnected(f"{self._settings.broker}: {reason}"))
            retry_s = FIRST_RETRY_S if self._was_accepted else min(2 * retry_s, LAST_RETRY_S)
            self._closing.wait(retry_s)

    def _attempt(self) -> str:
        """Connect and stay connected; return why it ended."""
        self._was_accepted, self._refusal = False, None
        client = self._new_client()
        try:
            client.connect(*self._settings.host_and_port, keepalive=KEEPALIVE_S)
        except (OSError, UnicodeError) as error:
            return _explain_failure(error)
        client.loop_start()
        self._attempt_ended.wait()
        client.disconnect()
        client.loop_stop()
        if self._was_accepted:
            return "the connection was lost"
        return self._refusal or (
            "the broker hung up or was silent; check whether it wants TLS (mqtts://) or a client certificate"
        )

    def _new_client(self) -> Client:
        client = Client(CallbackAPIVersion.VERSION2, self._client_id, reconnect_on_failure=False)
        if self._settings.username:
            client.username_pw_set(self._settings.username, self._password)  # type: ignore[arg-type]
        if self._tls_context:
            client.tls_set_context(self._tls_context)
        if self._will:
            client.will_set(*self._will)
        client.on_socket_open = _send_without_delay
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_message = self._on_message
        client.on_publish = self._on_publish
        client.on_disconnect = lambda *_: self._attempt_ended.set()
        return client

    def _on_connect(
        self, client: Client, _data: Any, _flags: Any, answer: ReasonCode, _properties: Any
    ) -> None:
        if not answer.is_failure:
            client.subscribe(self._subscriptions)
            return
        self._refusal = f"the broker refused the connection ({answer})"
        if answer in ("Not authorized", "Bad user name or password"):
            self._refusal = (
                "the broker refused the username or password; "
                f"check username, and password_file or {PASSWORD_VARIABLE}"
            )
        self._attempt_ended.set()

    def _on_subscribe(self, client: Client, *_: Any) -> None:
        self._was_accepted = True
        self._deliver(Connected(Link(client, self._attempt_ended)))

    def _on_publish(self, _client: Client, _data: Any, number: int, *_: Any) -> None:
        self._deliver(Delivered(number))

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        # An exception here would end paho's thread without a word.
        with suppress(UnicodeDecodeError):
            self._deliver(Message(message.topic, bytes(message.payload), retain=bool(message.retain)))


def _send_without_delay(_client: Client, _data: Any, open_socket: Any) -> None:
    """Otherwise the second of two messages in a row waits some 40 ms."""
    open_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _explain_failure(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"the broker's certificate is not trusted ({error.verify_message}); "
            "set ca_file to the authority that signed it, and use the host name that it names"
        )
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason}); check that this port speaks TLS, and the client certificate"
    return f"cannot connect ({error}); check the address, and that the broker is running"
