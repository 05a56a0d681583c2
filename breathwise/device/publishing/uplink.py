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
from breathwise.device.publishing.presence import Presence
from breathwise.device.publishing.refusals import Refusals
from breathwise.device.publishing.troubles import Troubles
from breathwise.device.publishing.twins import SHORT_CONNECTION_S, TwinWatch
from breathwise.messages.connection import (
    Connected,
    Connection,
    ConnectionEvent,
    Delivered,
    Disconnected,
    Link,
    Message,
    Refused,
    explain_refused_filters,
)
from breathwise.messages.reports import Reading, Report
from breathwise.messages.topics import COMMAND_PREFIX
from breathwise.storage.outbox import Outbox

log = logging.getLogger(__name__)

MAX_WAITING_EVENTS = 10_000
MAX_UNANSWERED = 1000
# A broker nearby acknowledges well within this, and then nothing is written.
SAVE_AFTER_S = 0.05
HANDOVER_S = 0.5
# `state` goes out unacknowledged, but for one in this time, which shows whether the broker takes it.
STATE_CHECK_S = 60.0
STATE_EXPIRES_S = 2
STALL_S = 20.0
DRAIN_S = 1.5
TICK_S = 1.0


@dataclass(frozen=True)
class _Send:
    messages: tuple[Message, ...]
    is_standing: bool


@dataclass(frozen=True)
class _NewReading:
    payload: bytes
    is_safe: threading.Event


@dataclass(frozen=True)
class _Stop:
    pass


_Event = ConnectionEvent | _Send | _NewReading | _Stop


class _Sent(NamedTuple):
    topic: str
    is_only_copy: bool


class Uplink:
    """Its public methods only queue, and may be called from any thread; `send_reading` from one alone.

    `on_command` is called on the connection's thread, and must do no more than queue the message.
    """

    def __init__(self, config: DaemonConfig, outbox: Outbox, on_command: Callable[[Message], None]) -> None:
        self._device = config.device_id
        self._broker = config.broker
        self._topics = config.topics
        self._outbox = outbox
        self._on_command = on_command
        self._events: SimpleQueue[_Event] = SimpleQueue()
        self._command_filter = self._topics.of(self._device, f"{COMMAND_PREFIX}+")
        self._reading_topic = self._topics.of(self._device, "reading")
        self._twins = TwinWatch(self._device)
        self._refusals = Refusals()
        self._presence = Presence(config, self._publish, self._publish_state, self._refusals, self._twins)
        self._connection = Connection(
            config,
            [self._command_filter, *self._presence.subscriptions],
            self._hear,
            client_id=self._twins.client_id(time.monotonic()),
            will=self._presence.offline,
        )
        self._link: Link | None = None
        self._unanswered: dict[int, _Sent] = {}
        self._readings_in_flight: dict[int, int] = {}
        self._last_sent_id = 0
        self._broker_takes_readings = False
        self._last_handover = threading.Event()
        self._last_handover.set()
        self._handovers: list[threading.Event] = []
        self._save_at_s, self._tick_at_s = math.inf, 0.0
        self._connected_at_s = self._progress_at_s = self._state_check_at_s = 0.0
        self._last_complaint = ""
        self._objection: str | None = None
        self._troubles = Troubles(outbox)
        self._refused_subscriptions: str | None = None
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
        """Send these on one topic.

        Retained and standing ones go again at each connection, before `online`. Others are lost without
        a connection, and counted unless their QoS is 0.
        """
        self._offer(_Send(messages, standing or messages[0].retain))

    def report(self, leaf: str, report: Report, *, retain: bool = False) -> None:
        self.send(Message(self._topics.of(self._device, leaf), report.to_bytes(), retain=retain))

    def health(self) -> dict[str, object]:
        return {"counters": self.counters(), "problems": self.problems()}

    def counters(self) -> dict[str, int]:
        return {
            "broker_connections": self._n_connections,
            "readings_waiting": len(self._outbox),
            "readings_dropped": self._outbox.n_dropped + self._n_turned_away,
            "messages_dropped": self._n_dropped,
        }

    def problems(self) -> dict[str, str]:
        """What is wrong now, by kind, each with its remedy."""
        return dict(self._troubles.by_kind)

    def _hear(self, event: ConnectionEvent) -> None:
        if not isinstance(event, Message):
            self._events.put(event)
        elif event.topic.startswith(self._command_filter.removesuffix("+")):
            self._on_command(event)
        elif not event.retain or event.topic == self._presence.offline.topic:
            self._offer(event)

    def _offer(self, event: _Event) -> None:
        if self._events.qsize() < MAX_WAITING_EVENTS:
            self._events.put(event)
        else:
            self._count_dropped(len(event.messages) if isinstance(event, _Send) else 1)

    def _count_dropped(self, count: int) -> None:
        with self._dropping:
            self._n_dropped += count

    def _run(self) -> None:
        while not isinstance(event := self._next_event(self._due_at_s() - time.monotonic()), _Stop):
            self._handle(event)
            now_s = time.monotonic()
            if self._handovers and (self._outbox.is_saved or now_s >= self._save_at_s):
                self._finish_handovers(now_s)
            if now_s >= self._refusals.retry_at_s:
                self._retry_refused()
            if now_s >= self._tick_at_s and not self._handovers:
                self._tick(now_s)
            self._connection.use_client_id(self._twins.client_id(now_s))
            self._review_problems(now_s)
        self._say_goodbye()

    def _due_at_s(self) -> float:
        return min(self._save_at_s if self._handovers else self._tick_at_s, self._refusals.retry_at_s)

    def _finish_handovers(self, now_s: float) -> None:
        self._outbox.save(now_s)
        self._save_at_s = math.inf
        while self._handovers:
            self._handovers.pop().set()

    def _tick(self, now_s: float) -> None:
        self._tick_at_s = now_s + TICK_S
        self._count_turned_away()
        self._outbox.tend(now_s)
        self._send_backlog()
        # Answers may be waiting behind a slow disk.
        if self._link and self._unanswered and now_s - self._progress_at_s > STALL_S and self._events.empty():
            self._link.abort()

    def _count_turned_away(self) -> None:
        with self._dropping:
            self._outbox.n_dropped, self._n_turned_away = self._outbox.n_dropped + self._n_turned_away, 0

    def _next_event(self, timeout_s: float) -> _Event | None:
        try:
            return self._events.get(timeout=max(timeout_s, 0))
        except Empty:
            return None

    def _handle(self, event: _Event | None) -> None:
        match event:
            case _NewReading(payload, is_safe):
                self._handovers.append(is_safe)
                self._on_reading(payload)
            case _Send(messages, is_standing):
                if is_standing:
                    self._presence.keep(messages)
                self._publish(*messages)
            case Delivered(number) | Refused(number) if number in self._unanswered:
                self._on_answer(event)
            case Connected(link):
                self._on_connected(link)
            case Disconnected():
                self._on_disconnected(event)
            case Message():
                self._presence.hear(event, time.monotonic())

    def _on_reading(self, payload: bytes) -> None:
        self._outbox.add(payload)
        now_s = time.monotonic()
        if self._link is None or len(self._outbox) > 1 or self._reading_topic in self._refusals:
            self._outbox.save(now_s)
        self._save_at_s = min(self._save_at_s, now_s + SAVE_AFTER_S)
        self._send_backlog()
        self._presence.show(payload)

    def _on_answer(self, answer: Delivered | Refused) -> None:
        sent = self._unanswered.pop(answer.number)
        entry_id = self._readings_in_flight.pop(answer.number, None)
        self._progress_at_s = time.monotonic()
        if isinstance(answer, Refused):
            self._on_refusal(sent, answer)
        elif entry_id is not None:
            self._refusals.lift(sent.topic)
            self._outbox.acknowledge(entry_id)
            self._broker_takes_readings = True
            self._send_backlog()
        elif sent.topic != self._reading_topic:
            self._refusals.lift(sent.topic)

    def _on_refusal(self, sent: _Sent, refusal: Refused) -> None:
        self._refusals.note(sent.topic, refusal, time.monotonic())
        self._count_dropped(sent.is_only_copy)
        if sent.topic == self._reading_topic:
            # Acknowledging a later reading would give up this one, so all go again from here.
            self._rewind_readings()

    def _rewind_readings(self) -> None:
        """The oldest goes next, and alone: if a refusal ended amid several, the later would overtake it."""
        self._readings_in_flight.clear()
        self._last_sent_id, self._broker_takes_readings = 0, False

    def _retry_refused(self) -> None:
        for refused in self._refusals.begin_retry(time.monotonic()):
            self._presence.repeat(refused)
        self._send_backlog(is_retry=True)

    def _on_connected(self, link: Link) -> None:
        log.info("connected to %s as %s; %d readings waited", self._broker, self._device, len(self._outbox))
        if not link.tells_refusals and not self._n_connections:
            log.info("this broker speaks only MQTT 3.1.1, so it will not tell if it drops readings")
        self._link, self._last_complaint = link, ""
        self._connected_at_s = self._state_check_at_s = time.monotonic()
        self._n_connections += 1
        self._twins.note_connected(self._connected_at_s)
        self._presence.announce()
        self._send_backlog()

    def _on_disconnected(self, event: Disconnected) -> None:
        if event.reason != self._last_complaint:
            log.warning("%s (retrying; readings are kept meanwhile)", event.reason)
        if event.objection:
            self._objection = event.reason
        # Mosquitto 2.0.11 with `max_queued_messages 0` hangs up after each refusal.
        follows_refusal = self._refusals.last_at_s >= self._connected_at_s
        self._twins.note_disconnected(time.monotonic(), is_explained=bool(event.objection) or follows_refusal)
        self._count_dropped(sum(sent.is_only_copy for sent in self._unanswered.values()))
        self._link, self._last_complaint = None, event.reason
        self._unanswered.clear()
        self._rewind_readings()

    def _publish_state(self, state: Message) -> None:
        link, now_s = self._link, time.monotonic()
        if link is None:
            return
        is_due = now_s >= self._state_check_at_s or state.topic in self._refusals
        if is_due and link.tells_refusals and len(self._unanswered) < link.window:
            self._state_check_at_s = now_s + STATE_CHECK_S
            number = link.publish(state._replace(qos=1), expires_s=STATE_EXPIRES_S)
            self._await_answer(number, _Sent(state.topic, is_only_copy=False))
        else:
            link.publish(state)

    def _publish(self, *messages: Message) -> None:
        for message in messages:
            is_only_copy = bool(message.qos) and not message.retain
            if self._link is None:
                self._count_dropped(is_only_copy)
            elif len(self._unanswered) >= MAX_UNANSWERED:
                self._count_dropped(1)
            elif message.qos:
                self._await_answer(self._link.publish(message), _Sent(message.topic, is_only_copy))
            else:
                self._link.publish(message)

    def _await_answer(self, number: int, sent: _Sent) -> None:
        if not self._unanswered:
            self._progress_at_s = time.monotonic()
        self._unanswered[number] = sent

    def _send_backlog(self, *, is_retry: bool = False) -> None:
        """While readings are refused, only a retry sends any: the oldest."""
        if self._link is None or (self._reading_topic in self._refusals and not is_retry):
            return
        room = (self._link.window if self._broker_takes_readings else 1) - len(self._readings_in_flight)
        for entry in self._outbox.after(self._last_sent_id, max(room, 0)):
            number = self._link.publish(Message(self._reading_topic, entry.payload))
            self._await_answer(number, _Sent(self._reading_topic, is_only_copy=False))
            self._readings_in_flight[number] = self._last_sent_id = entry.id

    def _review_problems(self, now_s: float) -> None:
        if self._link:
            refused = self._link.refused_filters
            missed = [self._command_filter] * (self._command_filter in refused) + self._presence.missed(
                refused
            )
            self._refused_subscriptions = explain_refused_filters(missed) if missed else None
            if now_s - self._connected_at_s > SHORT_CONNECTION_S:
                self._objection = None
        found = {
            "duplicate_id": self._twins.problem(now_s),
            **self._refusals.problems(self._reading_topic),
            "subscription_refused": self._refused_subscriptions,
            "broker": self._objection,
        }
        self._troubles.review(found, now_s)

    def _say_goodbye(self) -> None:
        deadline_s = time.monotonic() + DRAIN_S
        while self._readings_in_flight and time.monotonic() < deadline_s:
            self._handle(self._next_event(deadline_s - time.monotonic()))
        self._count_turned_away()
        self._outbox.close()
        if self._link:
            # A clean disconnection withdraws the last will.
            number = self._link.publish(self._presence.offline)
            deadline_s = time.monotonic() + DRAIN_S
            while event := self._next_event(deadline_s - time.monotonic()):
                if isinstance(event, Delivered | Refused) and event.number == number:
                    break
        self._connection.close()
