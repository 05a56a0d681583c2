"""What the broker shows of the device as it is now, and who must be told it again."""

from collections.abc import Callable

from breathwise.device.config import DaemonConfig
from breathwise.device.publishing.refusals import Refusals
from breathwise.device.publishing.twins import TwinWatch
from breathwise.messages.connection import Message
from breathwise.messages.remote import parse_report
from breathwise.messages.reports import Health
from breathwise.messages.topics import OFFLINE, ONLINE


class Presence:
    """`online` follows this run's first state, or a display would show the last run's as current."""

    def __init__(
        self,
        config: DaemonConfig,
        publish: Callable[..., None],
        publish_state: Callable[[Message], None],
        refusals: Refusals,
        twins: TwinWatch,
    ) -> None:
        self.offline = Message(config.topics.of(config.device_id, "availability"), OFFLINE, retain=True)
        self._state = Message(config.topics.of(config.device_id, "state"), b"", qos=0)
        self._health_topic = config.topics.of(config.device_id, "health")
        self._birth_topics = _birth_topics(config)
        self.subscriptions = [self._health_topic, self.offline.topic, *self._birth_topics]
        self._publish = publish
        self._publish_state = publish_state
        self._refusals = refusals
        self._twins = twins
        self._standing: dict[str, tuple[Message, ...]] = {}

    def missed(self, refused_filters: tuple[str, ...]) -> list[str]:
        """One birth topic will do, and the device's own topics serve only to tell a twin."""
        return self._birth_topics * all(birth in refused_filters for birth in self._birth_topics)

    def keep(self, messages: tuple[Message, ...]) -> None:
        self._standing[messages[0].topic] = messages

    def show(self, reading: bytes) -> None:
        is_first = not self._state.payload
        self._state = self._state._replace(payload=reading)
        self._publish_state(self._state)
        if is_first:
            self.repeat(self.offline.topic)

    def announce(self) -> None:
        """What is refused waits for its retry."""
        for standing, messages in self._standing.items():
            if standing not in self._refusals:
                self._publish(*messages)
        if self._state.payload:
            self._publish_state(self._state)
        self.repeat(self.offline.topic)

    def repeat(self, wanted_topic: str) -> None:
        self._publish(*self._standing.get(wanted_topic, ()))
        if wanted_topic == self.offline.topic and self._state.payload:
            self._publish(self.offline._replace(payload=ONLINE))

    def hear(self, message: Message, now_s: float) -> None:
        if message.topic == self._health_topic:
            self._hear_health(message.payload, now_s)
        elif message.topic == self.offline.topic:
            self._hear_availability(message)
        elif message.payload == ONLINE:
            self.announce()

    def _hear_availability(self, message: Message) -> None:
        if message.retain:
            # The broker went down with the last run, and so never sent its will.
            if message.payload == ONLINE and not self._state.payload:
                self._publish(self.offline)
        elif message.payload == OFFLINE and self._state.payload:
            # A twin has stopped, or the will of a dead connection has come late.
            self._twins.note_twin_gone()
            self.announce()

    def _hear_health(self, payload: bytes, now_s: float) -> None:
        own = self._standing.get(self._health_topic)
        theirs, ours = parse_report(Health, payload), own and parse_report(Health, own[-1].payload)
        if not theirs or not ours:
            return
        if theirs.run == ours.run:
            self._twins.note_own_health()
        elif self._twins.note_twin(now_s):
            self.repeat(self._health_topic)


def _birth_topics(config: DaemonConfig) -> list[str]:
    """A configuration from before `birth_topic` may count on the topic under its `discovery_prefix`."""
    implied = [] if "birth_topic" in config.model_fields_set else [f"{config.discovery_prefix}/status"]
    return list(dict.fromkeys([config.birth_topic, *implied])) if config.home_assistant else []
