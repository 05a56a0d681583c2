"""A broker connection that renews itself and reports everything as events.

Each attempt gets a new paho client. paho therefore never holds a backlog or resends on its own, and the
order of messages stays with the caller. MQTT 5 is tried first, since only there does a broker say why it
refused a message.
"""

import math
import socket
import ssl
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal, NamedTuple

from paho.mqtt.client import Client, DisconnectFlags, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from breathwise.messages.broker import PASSWORD_VARIABLE, BrokerSettings

KEEPALIVE_S = 15
RESUBSCRIBE_S = 10.0
MAX_WINDOW = 20
FIRST_RETRY_S = 0.25
LAST_RETRY_S = 5.0
CLOSE_TIMEOUT_S = 1.0
# A broker that lacks MQTT 5 may misread the greeting, and wait in silence for more of it.
GREETING_S = 0.5
# The most that a packet adds to its topic and payload: its header, their lengths, a number and an expiry.
PACKET_OVERHEAD_BYTES = 15

UNANSWERED = "the broker hung up or was silent; check whether it wants TLS (mqtts://) or a client certificate"
UNOBJECTIONABLE = ("Session taken over", "Server shutting down", "Keep alive timeout")
ALLOW_IT = "allow it for this user in the broker's access list"
RAISE_THE_LIMIT = "raise the broker's limit on the size of a message"
REMEDY_BY_REASON = {
    "Not authorized": ALLOW_IT,
    "Packet too large": RAISE_THE_LIMIT,
    "Retain not supported": "allow retained messages on the broker",
    "QoS not supported": "allow QoS 1 on the broker",
    # Mosquitto refuses such a message with a code that MQTT does not allow in an acknowledgement.
    "Protocol error": "if the broker has a message_size_limit, raise it",
}


class Message(NamedTuple):
    topic: str
    payload: bytes
    qos: Literal[0, 1] = 1
    retain: bool = False


@dataclass(frozen=True)
class Connected:
    """The subscriptions are in place, but for `link.refused_filters`."""

    link: "BrokerLink"


@dataclass(frozen=True)
class Disconnected:
    """A connection ended, or an attempt failed."""

    reason: str
    objection: str | None = None
    """The cause and its remedy, if the broker ended a working connection over something that it was sent."""


@dataclass(frozen=True)
class Delivered:
    number: int


@dataclass(frozen=True)
class Refused:
    """The broker dropped a message and said so, or the message was past its stated limit and never left."""

    number: int
    cause: str
    """In brackets, followed by its remedy."""

    @property
    def was_sent(self) -> bool:
        return self.number > 0

    def explain(self, topic: str) -> str:
        return f"the broker refuses messages on {topic} {self.cause}"


ConnectionEvent = Connected | Disconnected | Delivered | Refused | Message
Deliver = Callable[[ConnectionEvent], object]


def explain_refused_filters(filters: Sequence[str]) -> str:
    return f"the broker refuses the subscription to {', '.join(filters)}; {ALLOW_IT}"


class BrokerLink:
    """One live connection. After its `Disconnected`, whatever is published on it goes nowhere."""

    def __init__(self, client: Client, ended: threading.Event, deliver: Deliver) -> None:
        self.max_packet_bytes: float = math.inf
        self.refused_filters: tuple[str, ...] = ()
        """The subscriptions that the broker refuses. They are asked for again until it grants them."""
        self._client = client
        self._ended = ended
        self._deliver = deliver
        self._unsent_numbers = count(-1, -1)
        self._subscribing: dict[int | None, tuple[Sequence[str], Callable[[], object]]] = {}
        self._subscribing_lock = threading.Lock()
        client.on_subscribe = self._on_subscribe

    @property
    def tells_refusals(self) -> bool:
        """Under MQTT 3.1.1 a broker acknowledges even what it drops."""
        return self._client.protocol == MQTTProtocolVersion.MQTTv5

    @property
    def window(self) -> int:
        """How many messages may await their answer. Further ones wait in paho, where QoS 0 overtakes them."""
        return self._client.max_inflight_messages

    def size_refusal(self, message: Message) -> str | None:
        """Say why a message is too large for this broker, which would hang up on it."""
        n_bytes = len(message.topic.encode()) + len(message.payload) + PACKET_OVERHEAD_BYTES
        if n_bytes <= self.max_packet_bytes:
            return None
        return f"(over its limit of {self.max_packet_bytes:,} bytes); {RAISE_THE_LIMIT}"

    def publish(self, message: Message, *, expires_s: int | None = None) -> int:
        """Return the number that `Delivered` or `Refused` will carry. Expiry needs MQTT 5."""
        if cause := self.size_refusal(message):
            number = next(self._unsent_numbers)
            self._deliver(Refused(number, cause))
            return number
        properties = None
        if expires_s is not None:
            properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
            properties.MessageExpiryInterval = expires_s
        return self._client.publish(*message, properties).mid

    def subscribe(self, filters: Sequence[str], on_answer: Callable[[], object] = lambda: None) -> None:
        """Add subscriptions for as long as this connection lasts. Retained messages come anew."""
        with self._subscribing_lock:
            _, number = self._client.subscribe([(topic_filter, 1) for topic_filter in filters])
            self._subscribing[number] = filters, on_answer

    def abort(self) -> None:
        """Cut a connection that has stalled; a new one follows."""
        open_socket = self._client.socket()
        if isinstance(open_socket, socket.socket):
            with suppress(OSError):
                # The plain call, since TLS state belongs to paho's thread.
                socket.socket.shutdown(open_socket, socket.SHUT_RDWR)
        # paho would report the cut, unless its thread has died.
        self._ended.set()

    def _on_subscribe(
        self, _client: Client, _data: Any, number: int, answers: list[ReasonCode], _: Any
    ) -> None:
        with self._subscribing_lock:
            asked, on_answer = self._subscribing.pop(number, ((), lambda: None))
        others = [each for each in self.refused_filters if each not in asked]
        refused = [each for each, answer in zip(asked, answers, strict=False) if answer.is_failure]
        self.refused_filters = (*others, *refused)
        on_answer()


class Connection:
    """Keeps a connection up. `deliver` is called from other threads, and must not block."""

    def __init__(
        self,
        settings: BrokerSettings,
        subscriptions: Sequence[str],
        deliver: Deliver,
        *,
        client_id: str = "",
        will: Message | None = None,
    ) -> None:
        self._settings = settings
        self._password = settings.password()
        self._tls_context = settings.tls_context()
        self._subscriptions = tuple(subscriptions)
        self._deliver = deliver
        self._client_id = client_id
        self._will = will
        self._window = MAX_WINDOW
        self._closing = threading.Event()
        self._attempt_ended = threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, name="broker", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def use_client_id(self, client_id: str) -> None:
        """Connect anew, unless this is the id in use."""
        if client_id != self._client_id:
            self._client_id = client_id
            self._attempt_ended.set()

    def close(self) -> None:
        self._closing.set()
        self._attempt_ended.set()
        self._thread.join(CLOSE_TIMEOUT_S)

    def _keep_connected(self) -> None:
        retry_s = FIRST_RETRY_S
        while not self._closing.is_set():
            attempt = self._connect_with_best_protocol()
            if attempt.wanted_window:
                self._window = attempt.wanted_window
                continue
            reason = attempt.complaint or ("the connection was lost" if attempt.was_accepted else UNANSWERED)
            self._deliver(Disconnected(f"{self._settings.broker}: {reason}", attempt.objection))
            has_lasted = time.monotonic() - attempt.started_s > LAST_RETRY_S
            went_well = attempt.was_accepted and (has_lasted or not attempt.objection)
            retry_s = FIRST_RETRY_S if went_well else min(2 * retry_s, LAST_RETRY_S)
            self._closing.wait(retry_s)

    def _connect_with_best_protocol(self) -> "_ConnectionAttempt":
        """Silence counts against MQTT 5 only from a broker that has just answered in 3.1.1."""
        attempt = self._attempt(MQTTProtocolVersion.MQTTv5, patience_s=GREETING_S)
        if attempt.is_unanswered:
            probe = self._attempt(MQTTProtocolVersion.MQTTv311, is_probe=True)
            if probe.answered_after_s is None:
                return probe
            patience_s = 2 * GREETING_S + 4 * probe.answered_after_s
            attempt = self._attempt(MQTTProtocolVersion.MQTTv5, patience_s=patience_s)
        if attempt.is_unanswered or attempt.is_protocol_refused:
            attempt = self._attempt(MQTTProtocolVersion.MQTTv311)
        return attempt

    def _attempt(
        self, protocol: MQTTProtocolVersion, *, patience_s: float = KEEPALIVE_S, is_probe: bool = False
    ) -> "_ConnectionAttempt":
        # Set up before the id and `_closing` are read, so that no change of either goes unseen.
        self._attempt_ended = ended = threading.Event()
        subscriptions = () if is_probe else self._subscriptions
        attempt = _ConnectionAttempt(
            self._new_client(protocol, is_probe), ended, subscriptions, self._deliver
        )
        if not self._closing.is_set():
            attempt.run(*self._settings.host_and_port, patience_s)
        return attempt

    def _new_client(self, protocol: MQTTProtocolVersion, is_probe: bool) -> Client:
        """A probe has no id and no will, so it disturbs nothing if the broker gets round to it late."""
        client_id = "" if is_probe else self._client_id
        client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=protocol, reconnect_on_failure=False)
        client.max_inflight_messages = self._window
        if self._settings.username:
            client.username_pw_set(self._settings.username, self._password)  # type: ignore[arg-type]
        if self._tls_context:
            client.tls_set_context(self._tls_context)
        if self._will and not is_probe:
            client.will_set(*self._will)
        return client


class _ConnectionAttempt:
    """One paho client, from connecting until the connection ends; without subscriptions, until the answer."""

    def __init__(
        self, client: Client, ended: threading.Event, subscriptions: Sequence[str], deliver: Deliver
    ) -> None:
        self.started_s = time.monotonic()
        self.answered_after_s: float | None = None
        self.was_accepted = self.is_protocol_refused = False
        self.wanted_window: int | None = None
        """The broker's own, where it is smaller. paho cannot take that on once it is connected."""
        self.complaint: str | None = None
        self.objection: str | None = None
        self._client = client
        self._ended = ended
        self._subscriptions = subscriptions
        self._deliver = deliver
        self._link = BrokerLink(client, ended, deliver)
        client.on_socket_open = _send_without_delay
        client.on_connect = self._on_connect
        client.on_message = self._on_message
        client.on_publish = self._on_publish
        client.on_disconnect = self._on_disconnect

    @property
    def is_unanswered(self) -> bool:
        return self.answered_after_s is None and self.complaint is None

    def run(self, host: str, port: int, patience_s: float) -> None:
        try:
            self._client.connect(host, port, keepalive=KEEPALIVE_S)
        except (OSError, UnicodeError) as error:
            self.complaint = _explain_failure(error)
            return
        self._client.loop_start()
        if not self._ended.wait(patience_s) and self.is_unanswered:
            self._ended.set()
        while not self._ended.wait(RESUBSCRIBE_S):
            if self._link.refused_filters:
                self._link.subscribe(self._link.refused_filters)
        self._client.disconnect()
        # paho drops its handle on a thread that ends by itself, which it may do during this call.
        with suppress(AttributeError):
            self._client.loop_stop()

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, answer: ReasonCode, offer: Any) -> None:
        if self._ended.is_set():
            return
        self.answered_after_s = time.monotonic() - self.started_s
        if answer in ("Not authorized", "Bad user name or password"):
            self.complaint = (
                "the broker refused the username or password; "
                f"check username, and password_file or {PASSWORD_VARIABLE}"
            )
        elif answer.is_failure:
            self.complaint = f"the broker refused the connection {_with_remedy(answer)}"
            self.is_protocol_refused = answer == "Unsupported protocol version"
        elif getattr(offer, "ReceiveMaximum", MAX_WINDOW) < self._link.window:
            self.wanted_window = offer.ReceiveMaximum
        elif self._subscriptions:
            self._link.max_packet_bytes = getattr(offer, "MaximumPacketSize", math.inf)
            self._link.subscribe(self._subscriptions, self._on_subscribed)
            return
        self._ended.set()

    def _on_subscribed(self) -> None:
        self.was_accepted = True
        self._deliver(Connected(self._link))

    def _on_publish(self, _client: Client, _data: Any, number: int, answer: ReasonCode, _: Any) -> None:
        self._deliver(Refused(number, _with_remedy(answer)) if answer.is_failure else Delivered(number))

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        # An exception here would end paho's thread without a word.
        with suppress(UnicodeDecodeError):
            self._deliver(Message(message.topic, bytes(message.payload), retain=bool(message.retain)))

    def _on_disconnect(
        self, _client: Client, _data: Any, flags: DisconnectFlags, cause: ReasonCode, _properties: Any
    ) -> None:
        if self._ended.is_set():
            return
        is_told = flags.is_disconnect_packet_from_server and cause.is_failure
        is_objection = cause == "Protocol error" or (is_told and cause not in UNOBJECTIONABLE)
        if not self.is_unanswered and is_objection:
            self.objection = _with_remedy(cause) if self.was_accepted else None
            self.complaint = f"the broker ended the connection {_with_remedy(cause)}"
        elif not self.is_unanswered and not self.was_accepted:
            self.complaint = (
                f"the broker hung up when asked for {', '.join(self._subscriptions)}; "
                "if this lasts, check its access list"
            )
        self._ended.set()


def _with_remedy(reason: ReasonCode) -> str:
    return f"({reason}); {REMEDY_BY_REASON.get(str(reason), 'its log may say more')}"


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
    cause = getattr(error, "strerror", None) or error
    return f"cannot connect ({cause}); check the address, and that the broker is running"
