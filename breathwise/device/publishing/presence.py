"""What the broker shows of the device as it is now, who must be told it again, and who else claims its id."""

import math
import secrets
from collections.abc import Callable

from breathwise.device.config import DaemonConfig
from breathwise.messages.connection import Message
from breathwise.messages.remote import parse_report
from breathwise.messages.reports import Health
from breathwise.messages.topics import OFFLINE, ONLINE

# Longer than two of the minutes at which another daemon would send its health.
DUPLICATE_S = 130.0
# Once may be a broker that has restarted from an old copy of its retained messages.
OVERWRITES_TO_STEP_ASIDE = 2


class Presence:
    """Keeps the standing messages. `online` follows this run's first state, so no display shows an old one.

    A broker allows one connection for each client id, so two daemons with one device id throw each other
    off. Each then finds the other's `health` retained, and steps aside to a client id of its own. Both stay
    connected, both obey commands, and both report the problem.
    """

    def __init__(self, config: DaemonConfig, publish: Callable[..., None]) -> None:
        topics, self._device = config.topics, config.device_id
        self.offline = Message(topics.of(self._device, "availability"), OFFLINE, retain=True)
        self.birth_topics = _birth_topics(config)
        self.hears_own_health = False
        """Whether this connection has sent it back."""
        self._health_topic = topics.of(self._device, "health")
        self.subscriptions = [self._health_topic, self.offline.topic, *self.birth_topics]
        self._state_topic = topics.of(self._device, "state")
        self._publish = publish
        self._standing: dict[str, tuple[Message, ...]] = {}
        self._state: tuple[Message, ...] = ()
        self._is_online = False
        self._plain_client_id = f"{topics.prefix.replace('/', '-')}-{self._device}"
        self._own_client_id = f"{self._plain_client_id}-{secrets.token_hex(3)}"
        self._had_own_health_retained = False
        self._n_overwrites = 0
        self._duplicate_until_s = self._aside_until_s = -math.inf

    def client_id(self, now_s: float) -> str:
        """Return the plain id where possible, since a broker's access list may name it."""
        return self._own_client_id if now_s < self._aside_until_s else self._plain_client_id

    def duplicate_problem(self, now_s: float) -> str | None:
        if now_s >= self._duplicate_until_s:
            return None
        return (
            f"another daemon uses the same device id, {self._device!r}, so their readings mix; "
            "give each its own device_id (--device-id)"
        )

    def keep(self, messages: tuple[Message, ...]) -> None:
        self._standing[messages[0].topic] = messages

    def note_delivered(self, topic: str) -> None:
        """Drop the steps that led to a standing message, since they may name what has been removed."""
        if topic in self._standing:
            self._standing[topic] = self._standing[topic][-1:]

    def forget_measurements(self) -> None:
        """Drop the last state and whatever else shows it. The next reading brings them anew."""
        self._state = ()
        self._standing = {topic: kept for topic, kept in self._standing.items() if kept[-1].retain}

    def show(self, reading: bytes) -> None:
        self._state = (Message(self._state_topic, reading, qos=0),)
        self._publish(*self._state)
        if not self._is_online:
            self._is_online = True
            self.repeat(self.offline.topic)

    def note_connected(self) -> None:
        self._had_own_health_retained, self.hears_own_health = self.hears_own_health, False
        self._announce()

    def repeat(self, topic: str) -> None:
        self._publish(*self._standing.get(topic, ()))
        if topic == self.offline.topic and self._is_online:
            self._publish(self.offline._replace(payload=ONLINE))

    def hear(self, message: Message, now_s: float) -> None:
        if message.topic == self._health_topic:
            self._hear_health(message, now_s)
        elif message.topic == self.offline.topic:
            self._hear_availability(message)
        elif message.payload == ONLINE and not message.retain:
            self._announce()

    def _announce(self) -> None:
        for messages in (*self._standing.values(), self._state):
            self._publish(*messages)
        self.repeat(self.offline.topic)

    def _hear_availability(self, message: Message) -> None:
        if message.retain:
            # The broker went down with the last run, and so never sent its will.
            if message.payload == ONLINE and not self._is_online:
                self._publish(self.offline)
        elif message.payload == OFFLINE and self._is_online:
            # Another daemon with this id has stopped, or the will of a dead connection has come late.
            self._duplicate_until_s = -math.inf
            self._announce()

    def _hear_health(self, message: Message, now_s: float) -> None:
        own = self._standing.get(self._health_topic)
        if not own:
            return
        is_own = message.payload == own[-1].payload or _run_of(message) in (None, _run_of(own[-1]))
        if message.retain:
            is_overwritten = self._had_own_health_retained and not is_own
            self._n_overwrites = self._n_overwrites + 1 if is_overwritten else 0
            if self._n_overwrites >= OVERWRITES_TO_STEP_ASIDE:
                self._aside_until_s = now_s + DUPLICATE_S
        elif is_own:
            self.hears_own_health = True
        else:
            if now_s >= self._duplicate_until_s:
                self.repeat(self._health_topic)
            self._duplicate_until_s = now_s + DUPLICATE_S
            if now_s < self._aside_until_s:
                self._aside_until_s = now_s + DUPLICATE_S


def _run_of(message: Message) -> str | None:
    health = parse_report(Health, message.payload)
    return health.run if health else None


def _birth_topics(config: DaemonConfig) -> list[str]:
    """A configuration from before `birth_topic` may count on the topic under its `discovery_prefix`."""
    implied = [] if "birth_topic" in config.model_fields_set else [f"{config.discovery_prefix}/status"]
    return list(dict.fromkeys([config.birth_topic, *implied])) if config.home_assistant else []
