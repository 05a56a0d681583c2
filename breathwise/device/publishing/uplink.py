"""The one thread that owns the outbox and publishes, so that a slow broker or disk holds up nothing else."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import NamedTuple, Self

from breathwise.device.config import DaemonConfig
from breathwise.device.part import HealthFields
from breathwise.device.publishing.delivery import ReadingDelivery
from breathwise.device.publishing.presence import Presence
from breathwise.device.publishing.refusals import Refusals
from breathwise.messages.connection import (
    BrokerLink,
    Connected,
    Connection,
    ConnectionEvent,
    Delivered,
    Disconnected,
    Message,
    Refused,
    explain_refused_filters,
)
from breathwise.messages.part import Report
from breathwise.messages.reports import Ack, Reading
from breathwise.messages.topics import COMMAND_PREFIX
from breathwise.storage.outbox import Outbox

log = logging.getLogger(__name__)

MAX_WAITING_EVENTS = 10_000
MAX_UNANSWERED = 1000
# A broker nearby passes a reading well within this, and then nothing is written.
SAVE_AFTER_S = 0.05
HANDOVER_S = 0.5
# A topic at QoS 0 has one message in this time sent at QoS 1, which shows whether the broker takes it.
CHECK_PERIOD_S = 60.0
CHECK_EXPIRES_S = 2
STALL_S = 20.0
DRAIN_S = 1.5
TICK_S = 1.0

OVERFLOW = (
    "the outbox is full, so its oldest readings are dropped, and counted as readings_dropped; "
    "bring the broker back, free the disk or raise outbox_max_readings"
)


@dataclass(frozen=True)
class _Send:
    messages: tuple[Message, ...]
    is_standing: bool


@dataclass(frozen=True)
class _NewReading:
    payload: bytes
    is_safe: threading.Event


@dataclass(frozen=True)
class _Forget:
    person_id: str | None


@dataclass(frozen=True)
class _Stop:
    pass


_UplinkEvent = ConnectionEvent | _Send | _NewReading | _Forget | _Stop


class _Sent(NamedTuple):
    topic: str
    is_only_copy: bool


class Uplink:
    """Its public methods only queue, and may be called from any thread; `send_reading` from one alone.

    `on_command` is called on the connection's thread, and must do no more than queue the message.
    """

    def __init__(self, config: DaemonConfig, outbox: Outbox, on_command: Callable[[Message], None]) -> None:
        self._config = config
        self._outbox = outbox
        self._on_command = on_command
        self._events: SimpleQueue[_UplinkEvent] = SimpleQueue()
        self._command_filter = self._topic(f"{COMMAND_PREFIX}+")
        self._refusals = Refusals()
        self._presence = Presence(config, self._publish)
        self._readings = ReadingDelivery(
            outbox,
            self._topic("reading"),
            self._publish_reading,
            self._refusals,
            awaits_echo=config.confirm_readings,
        )
        echoes = [self._readings.topic] if config.confirm_readings else []
        self._connection = Connection(
            config,
            [self._command_filter, *echoes, *self._presence.subscriptions],
            self._hear,
            client_id=self._presence.client_id(time.monotonic()),
            will=self._presence.offline,
        )
        self._link: BrokerLink | None = None
        self._unanswered: dict[int, _Sent] = {}
        self._check_at_s: dict[str, float] = {}
        self._last_handover = threading.Event()
        self._last_handover.set()
        self._handovers: list[threading.Event] = []
        self._save_at_s = math.inf
        self._tick_at_s = self._progress_at_s = 0.0
        self._last_complaint = ""
        self._problems: dict[str, str] = {}
        self._n_connections = self._n_dropped = self._n_turned_away = 0
        self._dropping = threading.Lock()
        self.thread = threading.Thread(target=self._run, name="uplink", daemon=True)

    def __enter__(self) -> Self:
        self._connection.start()
        self.thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._events.put(_Stop())
        self.thread.join(STALL_S)

    def send_reading(self, reading: Reading) -> None:
        """Return once a crash can no longer lose it uncounted: the broker or the outbox has it.

        A hung disk holds up the caller once, for HANDOVER_S.
        """
        if self._events.qsize() >= MAX_WAITING_EVENTS:
            with self._dropping:
                self._n_turned_away += 1
            return
        is_keeping_up, self._last_handover = self._last_handover.is_set(), threading.Event()
        self._events.put(_NewReading(reading.to_bytes(), self._last_handover))
        if is_keeping_up:
            self._last_handover.wait(HANDOVER_S)

    def send(self, *messages: Message, standing: bool = False) -> None:
        """Send these on one topic. Any before the last are steps that lead to it.

        Retained and standing ones go again at each connection, before `online`. Others are lost without
        a connection, and counted unless their QoS is 0.
        """
        if self._events.qsize() < MAX_WAITING_EVENTS:
            self._events.put(_Send(messages, standing or messages[-1].retain))
        else:
            self._count_dropped(len(messages))

    def report(self, leaf: str, report: Report, *, retain: bool = False) -> None:
        message, link = Message(self._topic(leaf), report.to_bytes(), retain=retain), self._link
        if isinstance(report, Ack) and report.ok and link and (cause := link.size_refusal(message)):
            # Otherwise whoever asked would wait in vain, and never learn why.
            error = f"the device did this, but its answer is too large for the broker {cause}"
            message = message._replace(payload=Ack(id=report.id, ok=False, error=error).to_bytes())
        self.send(message)

    def forget(self, person_id: str | None) -> None:
        """Never send the last state again, nor any reading of this person that still waits."""
        self._events.put(_Forget(person_id))

    def health(self) -> HealthFields:
        counters = {
            "broker_connections": self._n_connections,
            "readings_waiting": len(self._outbox),
            "readings_dropped": self._outbox.n_dropped + self._n_turned_away,
            "messages_dropped": self._n_dropped,
        }
        return {"counters": counters, "problems": dict(self._problems)}

    def _topic(self, leaf: str) -> str:
        return self._config.topics.of(self._config.device_id, leaf)

    def _hear(self, event: ConnectionEvent) -> None:
        if not isinstance(event, Message):
            self._events.put(event)
        elif event.topic.startswith(self._command_filter.removesuffix("+")):
            self._on_command(event)
        elif self._events.qsize() < MAX_WAITING_EVENTS:
            self._events.put(event)

    def _count_dropped(self, count: int) -> None:
        with self._dropping:
            self._n_dropped += count

    def _run(self) -> None:
        while not isinstance(event := self._next_event(self._due_at_s()), _Stop):
            self._handle(event, time.monotonic())
            now_s = time.monotonic()
            if self._handovers and (self._outbox.is_saved or now_s >= self._save_at_s):
                self._finish_handovers(now_s)
            if now_s >= self._tick_at_s and not self._handovers:
                self._tick(now_s)
            self._connection.use_client_id(self._presence.client_id(now_s))
            self._review_problems(now_s)
        self._say_goodbye()

    def _due_at_s(self) -> float:
        return self._save_at_s if self._handovers else self._tick_at_s

    def _next_event(self, until_s: float) -> _UplinkEvent | None:
        try:
            return self._events.get(timeout=max(until_s - time.monotonic(), 0))
        except Empty:
            return None

    def _finish_handovers(self, now_s: float) -> None:
        self._outbox.save(now_s)
        self._save_at_s = math.inf
        while self._handovers:
            self._handovers.pop().set()

    def _tick(self, now_s: float) -> None:
        self._tick_at_s = now_s + TICK_S
        self._count_turned_away()
        self._outbox.tend(now_s)
        if self._link is None:
            return
        # Until the queue is empty, the answers that seem overdue may be waiting in it behind a slow disk.
        if self._events.empty():
            may_read = self._readings.topic not in self._link.refused_filters
            self._readings.give_up_on_echoes(now_s, can_hear=may_read and self._presence.hears_own_health)
            if self._unanswered and now_s - self._progress_at_s > STALL_S:
                self._link.abort()
        for topic in self._refusals.due(now_s):
            self._presence.repeat(topic)
        self._readings.send(now_s)

    def _count_turned_away(self) -> None:
        with self._dropping:
            self._outbox.n_dropped, self._n_turned_away = self._outbox.n_dropped + self._n_turned_away, 0

    def _handle(self, event: _UplinkEvent | None, now_s: float) -> None:
        match event:
            case _NewReading(payload, is_safe):
                self._handovers.append(is_safe)
                self._on_reading(payload, now_s)
            case _Send(messages, is_standing):
                if is_standing:
                    self._presence.keep(messages)
                self._publish(*messages)
            case _Forget(person_id):
                self._presence.forget_measurements()
                self._outbox.forget(person_id)
            case Delivered(number) | Refused(number) if number in self._unanswered:
                self._on_answer(event, now_s)
            case Connected(link):
                self._on_connected(link, now_s)
            case Disconnected():
                self._on_disconnected(event, now_s)
            case Message():
                self._on_message(event, now_s)

    def _on_reading(self, payload: bytes, now_s: float) -> None:
        self._outbox.add(payload)
        if self._link is None or len(self._outbox) > 1 or self._readings.topic in self._refusals:
            self._outbox.save(now_s)
        self._save_at_s = min(self._save_at_s, now_s + SAVE_AFTER_S)
        self._readings.send(now_s)
        self._presence.show(payload)

    def _on_message(self, message: Message, now_s: float) -> None:
        if message.topic == self._readings.topic:
            self._readings.note_echo(message.payload)
            self._readings.send(now_s)
        else:
            self._presence.hear(message, now_s)

    def _on_answer(self, answer: Delivered | Refused, now_s: float) -> None:
        sent, self._progress_at_s = self._unanswered.pop(answer.number), now_s
        if isinstance(answer, Refused):
            note = self._refusals.note_answer if answer.was_sent else self._refusals.note
            note(sent.topic, answer.cause, now_s)
            self._count_dropped(sent.is_only_copy)
            self._readings.note_refused(answer.number)
        elif sent.topic == self._readings.topic:
            self._readings.note_acknowledged(answer.number, now_s)
            self._readings.send(now_s)
        elif all(other.topic != sent.topic for other in self._unanswered.values()):
            self._refusals.lift(sent.topic)
            self._presence.note_delivered(sent.topic)

    def _on_connected(self, link: BrokerLink, now_s: float) -> None:
        broker, device = self._config.broker, self._config.device_id
        log.info("connected to %s as %s; %d readings waited", broker, device, len(self._outbox))
        self._link, self._last_complaint = link, ""
        self._n_connections += 1
        self._check_at_s.clear()
        self._refusals.note_connected(now_s)
        self._presence.note_connected()
        self._readings.connect(link.window, now_s)
        self._readings.send(now_s)

    def _on_disconnected(self, event: Disconnected, now_s: float) -> None:
        if event.reason != self._last_complaint:
            log.warning("%s (retrying; readings are kept meanwhile)", event.reason)
        if self._link:
            oldest_topic = next((sent.topic for sent in self._unanswered.values()), None)
            self._refusals.note_hang_up(oldest_topic, event.objection, now_s)
        else:
            self._refusals.note_broker_away(now_s)
        self._count_dropped(sum(sent.is_only_copy for sent in self._unanswered.values()))
        self._link, self._last_complaint = None, event.reason
        self._unanswered.clear()
        self._readings.disconnect()

    def _publish(self, *messages: Message) -> None:
        """Send messages of one topic, or count those that are thereby lost."""
        link, now_s = self._link, time.monotonic()
        is_admitted = link and messages and self._refusals.admits(messages[0].topic, now_s)
        for message in messages:
            is_only_copy = bool(message.qos) and not messages[-1].retain
            if link is None or not is_admitted:
                self._count_dropped(is_only_copy)
            elif len(self._unanswered) >= MAX_UNANSWERED:
                self._count_dropped(1)
            elif message.qos:
                self._await_answer(link.publish(message), _Sent(message.topic, is_only_copy))
            else:
                self._publish_at_qos_0(link, message, now_s)

    def _publish_at_qos_0(self, link: BrokerLink, message: Message, now_s: float) -> None:
        # Under MQTT 3.1.1 a check cannot expire, and all that it can show is what the broker hangs up on.
        is_telling = link.tells_refusals or self._refusals.expects_hang_up(now_s)
        is_due = is_telling and now_s >= self._check_at_s.get(message.topic, 0)
        if (is_due or message.topic in self._refusals) and len(self._unanswered) < link.window:
            self._check_at_s[message.topic] = now_s + CHECK_PERIOD_S
            expires_s = CHECK_EXPIRES_S if link.tells_refusals else None
            number = link.publish(message._replace(qos=1), expires_s=expires_s)
            self._await_answer(number, _Sent(message.topic, is_only_copy=False))
        else:
            link.publish(message)

    def _publish_reading(self, payload: bytes) -> int:
        assert self._link, "the window is shut while there is no connection"
        number = self._link.publish(Message(self._readings.topic, payload))
        self._await_answer(number, _Sent(self._readings.topic, is_only_copy=False))
        return number

    def _await_answer(self, number: int, sent: _Sent) -> None:
        if not self._unanswered:
            self._progress_at_s = time.monotonic()
        self._unanswered[number] = sent

    def _review_problems(self, now_s: float) -> None:
        """Each problem is logged when it begins and when it ends."""
        before, self._problems = self._problems, self._find_problems(now_s)
        for kind, text in self._problems.items() - before.items():
            log.error("%s", text, extra={"kind": kind})
        for kind in before.keys() - self._problems.keys():
            log.info("no longer a problem: %s", kind.replace("_", " "))

    def _find_problems(self, now_s: float) -> dict[str, str]:
        problems, outbox, causes = {}, self._outbox, self._refusals.causes()
        if cause := causes.pop(self._readings.topic, None):
            problems["readings_refused"] = f"{cause}. Readings are kept until then"
        if causes:
            problems["messages_refused"] = ". Also ".join(causes.values())
        if self._readings.is_unconfirmed:
            problems["readings_unconfirmed"] = (
                "the broker sends nothing back, so readings may be lost there, and are kept as well as sent; "
                f"let this user write and read {self._topic('#')}, or set confirm_readings = false"
            )
        if missed := self._missed_subscriptions():
            problems["subscription_refused"] = explain_refused_filters(missed)
        if duplicate := self._presence.duplicate_problem(now_s):
            problems["duplicate_id"] = duplicate
        if outbox.is_overflowing:
            problems["outbox_full"] = OVERFLOW
        if outbox.disk_error:
            problems["outbox_disk"] = (
                f"the outbox cannot use the disk ({outbox.disk_error}); readings wait in memory meanwhile"
            )
        return problems

    def _missed_subscriptions(self) -> list[str]:
        """One birth topic will do, and the device's own topics have their own problem."""
        refused = self._link.refused_filters if self._link else ()
        missed = [self._command_filter] if self._command_filter in refused else []
        if all(birth in refused for birth in self._presence.birth_topics):
            missed += self._presence.birth_topics
        return missed

    def _say_goodbye(self) -> None:
        deadline_s = time.monotonic() + DRAIN_S
        while not self._readings.is_idle and time.monotonic() < deadline_s:
            self._handle(self._next_event(deadline_s), time.monotonic())
        self._count_turned_away()
        self._outbox.close()
        if self._link:
            # A clean disconnection withdraws the last will.
            number = self._link.publish(self._presence.offline)
            deadline_s = time.monotonic() + DRAIN_S
            while event := self._next_event(deadline_s):
                if isinstance(event, Delivered | Refused) and event.number == number:
                    break
        self._connection.close()
