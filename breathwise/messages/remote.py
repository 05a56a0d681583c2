"""The one client of devices: it finds them, hears them and sends them commands."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Self, TypeVar

from pydantic import ValidationError

from breathwise.errors import InputError
from breathwise.messages.broker import BrokerSettings
from breathwise.messages.commands import AskClock, Command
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
from breathwise.messages.reports import Ack, Health
from breathwise.messages.results import DeviceClock
from breathwise.messages.topics import COMMAND_PREFIX, OFFLINE, ONLINE

BROKER_TIMEOUT_S = 20.0
# A command that starts at its deadline has this long to finish and be answered.
ACK_ALLOWANCE_S = 3.0
# MQTT does not say when the retained messages are through, so a quiet spell has to.
RETAINED_QUIET_S = 0.7
ROLL_CALL_LIMIT_S = 10.0
# Within this time a device publishes a `state`, at the usual step of 5 s.
STATE_WAIT_S = 6.0
MAX_DEVICES = 1000
MAX_UNANSWERED_COMMANDS = 32
# Behind a pager nobody may read for hours; beyond this, the oldest events are dropped.
MAX_UNREAD_EVENTS = 1000
RETAINED_LEAVES = ("availability", "health")
NOTHING_DONE = "nothing was done"

AnyReport = TypeVar("AnyReport", bound=Report)
CommandResult = dict[str, Any] | None
Seal = Callable[[Any], Command]


class Heard(NamedTuple):
    """A message from a device. If it was retained, it may be of any age."""

    device: str
    leaf: str
    payload: bytes
    retain: bool = False


RemoteEvent = Connected | Disconnected | Heard


class CommandError(InputError):
    """Why a command was not carried out or, if `is_uncertain`, is not known to have been."""

    def __init__(self, device: str, reason: str, *, is_uncertain: bool = False) -> None:
        super().__init__(f"{device}: {reason}")
        self.reason = reason
        self.is_uncertain = is_uncertain


def parse_report(kind: type[AnyReport], payload: bytes) -> AnyReport | None:
    """Return None for whatever else was published on the topic."""
    try:
        return kind.model_validate_json(payload)
    except ValidationError:
        return None


class Remote:
    """Hears `availability`, `health` and `leaves` from one `device` or from all. Any thread may call it.

    A `with` block needs the broker to be there; `start` and `close` wait for it. Events are read from
    `events`, or handed to `on_event` on the connection's thread, where it must not block.
    """

    def __init__(
        self,
        settings: BrokerSettings,
        leaves: Sequence[str] = (),
        *,
        device: str | None = None,
        on_event: Callable[[RemoteEvent], object] | None = None,
    ) -> None:
        self.broker = settings.broker
        self.link: BrokerLink | None = None
        self._topics = settings.topics
        self._device = device
        self._on_event = on_event
        filters = [self._topics.of(device, leaf) for leaf in (*RETAINED_LEAVES, "ack", *leaves)]
        self._connection = Connection(settings, filters, self._hear)
        self._senders = ThreadPoolExecutor(MAX_UNANSWERED_COMMANDS, thread_name_prefix="command")
        # It guards all below. paho reports under a lock of its own, so never publish while holding it.
        self._news = threading.Condition()
        self._is_closed = False
        self._submitted: list[Future[CommandResult]] = []
        self._outage: Disconnected | None = None
        self._unread: deque[RemoteEvent] = deque(maxlen=MAX_UNREAD_EVENTS)
        self._availability: dict[str, bytes] = {}
        self._health: dict[str, Health] = {}
        self._asked_by_name: set[str] = set()
        self._last_retained_s = -math.inf
        self._listeners: dict[object, list[ConnectionEvent]] = {}

    def start(self) -> None:
        self._connection.start()

    def close(self) -> None:
        with self._news:
            self._is_closed = True
            self._news.notify_all()
        self._connection.close()
        self._senders.shutdown(wait=False)

    def __enter__(self) -> Self:
        self.start()
        self._wait_for(lambda: self.link or self._outage, time.monotonic() + BROKER_TIMEOUT_S)
        if self.link is None:
            reason = self._outage.reason if self._outage else f"{self.broker}: the broker does not answer"
            self.close()
            raise InputError(reason)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def events(self, until_s: float = math.inf) -> Iterator[RemoteEvent]:
        """Yield what has happened since the start, and then what happens until a monotonic time."""
        while self._wait_for(lambda: self._unread, until_s):
            yield self._unread.popleft()

    def listen(self, device: str, leaf: str, kind: type[AnyReport], patience_s: float) -> Iterator[AnyReport]:
        """Yield one device's reports on one topic, until none has come for `patience_s`."""
        self.require_hearing(leaf)
        while report := self._next_report(device, leaf, kind, time.monotonic() + patience_s):
            yield report

    def require_hearing(self, *leaves: str) -> None:
        filters = [self._topics.of(self._device, leaf) for leaf in leaves]
        if refused := [each for each in filters if each in self._live_link().refused_filters]:
            raise InputError(f"{self.broker}: {explain_refused_filters(refused)}")

    def roll_call(self, wanted: Sequence[str] = ()) -> dict[str, Health]:
        """Return the health of each device that is online, early if all that are `wanted` are."""
        self.require_hearing(*RETAINED_LEAVES)
        for device in wanted:
            self._ask_by_name(device)
        self._await_retained(wanted)
        if not wanted and self._last_retained_s == -math.inf:
            # Some brokers give a wildcard no retained messages, so devices must be known by their voice.
            self._live_link().subscribe([self._topics.of(self._device, "state")])
            time.sleep(STATE_WAIT_S)
            self._await_retained()
        with self._news:
            return self._online()

    def choose_device(self, wanted: str | None) -> str:
        """Return the wanted device, else the only one that is online."""
        online = list(self.roll_call([] if wanted is None else [wanted]))
        if wanted in online:
            return wanted
        unreadable = [name for name in self._unreadable_devices() if wanted in (name, None)]
        if unreadable and (wanted or not online):
            raise InputError(
                f"{unreadable[0]!r} is online, but its health cannot be read; "
                "run the same release there as here, and check the broker's access list and size limit"
            )
        if not online:
            place = f"{self.broker} under {self._topics.prefix}/"
            subject = "no device is" if wanted is None else f"{wanted!r} is not"
            raise InputError(f"{subject} online at {place}; start it with: breathwise run")
        if wanted is not None:
            raise InputError(f"{wanted!r} is not online; give --device one of: {', '.join(online)}")
        if len(online) > 1:
            raise InputError(f"several devices are online; choose one with --device: {', '.join(online)}")
        return online[0]

    def health_of(self, device: str) -> Health:
        """Return the newest health heard from a device that the roll call found."""
        return self._health[device]

    def send(
        self, device: str, command: Command, deadline_s: float = math.inf, seal: Seal = lambda each: each
    ) -> CommandResult:
        """Have a device carry out a command, and return its result or raise CommandError.

        This gives up at the monotonic `deadline_s`, or after the command's own patience, and the device does
        not start on the command after that. `seal` gets the command in its final form, to sign it.
        """
        deadline_s = min(deadline_s, time.monotonic() + command.patience_s)
        if command.is_question:
            return self._exchange(device, command, deadline_s)
        start_by_s = deadline_s - ACK_ALLOWANCE_S
        clock = self._exchange(device, AskClock.new(), start_by_s)
        try:
            lead_s = DeviceClock.model_validate(clock).clock_s - time.monotonic()
        except ValidationError as error:
            raise CommandError(device, f"the device did not tell its clock; {NOTHING_DONE}") from error
        command = seal(command.model_copy(update={"deadline_s": start_by_s + lead_s}))
        return self._exchange(device, command, deadline_s)

    def submit(
        self, device: str, command: Command, deadline_s: float = math.inf, seal: Seal = lambda each: each
    ) -> Future[CommandResult]:
        """Do as `send` does, without blocking. An event loop awaits it through `asyncio.wrap_future`."""
        with self._news:
            self._submitted = [each for each in self._submitted if not each.done()]
            if len(self._submitted) >= MAX_UNANSWERED_COMMANDS:
                raise CommandError(device, "too many commands are waiting for an answer")
            self._submitted.append(self._senders.submit(self.send, device, command, deadline_s, seal))
            return self._submitted[-1]

    def _next_report(self, device: str, leaf: str, kind: type[AnyReport], until_s: float) -> AnyReport | None:
        for event in self.events(until_s):
            if not isinstance(event, Heard) or (event.device, event.leaf) != (device, leaf):
                continue
            if report := parse_report(kind, event.payload):
                return report
        return None

    def _exchange(self, device: str, command: Command, deadline_s: float) -> CommandResult:
        link = self.link
        if link is None:
            raise CommandError(device, f"the broker is out of reach; {NOTHING_DONE}")
        if (ack_filter := self._topics.of(self._device, "ack")) in link.refused_filters:
            raise CommandError(device, explain_refused_filters([ack_filter]))
        if self._availability.get(device) == OFFLINE:
            raise CommandError(device, f"the device is offline; {NOTHING_DONE}")
        if time.monotonic() >= deadline_s:
            raise CommandError(device, f"the command came too late; {NOTHING_DONE}")
        ack = self._publish_and_await_ack(link, device, command, deadline_s)
        if ack is None:
            outcome = (
                NOTHING_DONE if command.is_question else "it may have done this, but will not from now on"
            )
            reason = f"the device did not answer in time; {outcome}"
            raise CommandError(device, reason, is_uncertain=not command.is_question)
        if not ack.ok:
            raise CommandError(device, ack.error or "the device refused")
        return ack.result

    def _publish_and_await_ack(
        self, link: BrokerLink, device: str, command: Command, deadline_s: float
    ) -> Ack | None:
        message, ack_topic = self._command_message(device, command), self._topics.of(device, "ack")
        with self._listening() as events:
            unanswered_number: int | None = link.publish(message)
            while self._wait_for(lambda: events, deadline_s):
                match event := events.pop(0):
                    case Message() if event.topic == ack_topic:
                        if (ack := parse_report(Ack, event.payload)) and ack.id == command.id:
                            return ack
                    case Refused() if event.number == unanswered_number:
                        raise CommandError(device, f"{event.explain(message.topic)}. Nothing was done")
                    case Delivered() if event.number == unanswered_number:
                        unanswered_number = None
                    case Disconnected() if event.objection and unanswered_number is not None:
                        raise CommandError(device, f"the broker hung up on the command {event.objection}")
                    case Disconnected():
                        # The next connection numbers its messages afresh, and may yet bring the answer.
                        unanswered_number = None
        return None

    def _command_message(self, device: str, command: Command) -> Message:
        return Message(self._topics.of(device, COMMAND_PREFIX + command.name), command.to_bytes())

    def _live_link(self) -> BrokerLink:
        if link := self.link:
            return link
        raise InputError(f"{self.broker}: the connection was lost")

    def _online(self) -> dict[str, Health]:
        return {
            name: self._health[name]
            for name in sorted(self._health)
            if self._availability.get(name) == ONLINE
        }

    def _unreadable_devices(self) -> list[str]:
        with self._news:
            online = [name for name, availability in self._availability.items() if availability == ONLINE]
            return [name for name in online if name not in self._health]

    def _ask_by_name(self, device: str) -> None:
        """Subscribe without a wildcard, for which every broker hands over what it retains."""
        filters = [self._topics.of(device, leaf) for leaf in RETAINED_LEAVES]
        if (
            (link := self.link)
            and device not in self._asked_by_name
            and len(self._asked_by_name) < MAX_DEVICES
        ):
            self._asked_by_name.add(device)
            link.subscribe(filters)

    def _await_retained(self, wanted: Sequence[str] = ()) -> None:
        """Wait until retained messages stop coming, or until the `wanted` devices are known to be online."""

        def has_all_wanted() -> bool:
            return bool(wanted) and all(device in self._online() for device in wanted)

        began_s = time.monotonic()
        while True:
            quiet_at_s = max(began_s, self._last_retained_s) + RETAINED_QUIET_S
            until_s = min(quiet_at_s, began_s + ROLL_CALL_LIMIT_S)
            if time.monotonic() >= until_s or self._wait_for(has_all_wanted, until_s):
                return

    def _wait_for(self, condition: Callable[[], object], until_s: float) -> bool:
        timeout_s = None if until_s == math.inf else until_s - time.monotonic()
        with self._news:
            self._news.wait_for(lambda: self._is_closed or condition(), timeout_s)
            return bool(condition())

    @contextmanager
    def _listening(self) -> Iterator[list[ConnectionEvent]]:
        """Give a list to which each event of the connection is added, for as long as the block lasts."""
        key = object()
        with self._news:
            events = self._listeners[key] = []
        try:
            yield events
        finally:
            with self._news:
                del self._listeners[key]

    def _hear(self, event: ConnectionEvent) -> None:
        with self._news:
            for events in self._listeners.values():
                events.append(event)
            news = self._note(event)
            if news and not self._on_event:
                self._unread.append(news)
            self._news.notify_all()
        if isinstance(news, Heard) and not news.retain and news.device not in self._availability:
            # Nothing is asked where a stranger's topic holds what no device id may.
            with suppress(InputError):
                self._ask_by_name(news.device)
        if news and self._on_event and not self._is_closed:
            self._on_event(news)

    def _note(self, event: ConnectionEvent) -> RemoteEvent | None:
        """Bring what is known up to date, and return the event as callers get it."""
        match event:
            case Connected():
                self.link = event.link
                return event
            case Disconnected():
                self.link, self._outage = None, event
                self._availability.clear()
                self._asked_by_name.clear()
                return event
            case Message():
                heard = Heard(*self._topics.address(event.topic), event.payload, event.retain)
                self._note_presence(heard)
                return None if heard.leaf == "ack" else heard
        return None

    def _note_presence(self, heard: Heard) -> None:
        if heard.retain:
            self._last_retained_s = time.monotonic()
        if heard.leaf == "availability":
            self._availability.pop(heard.device, None)
            if heard.payload in (ONLINE, OFFLINE) and len(self._availability) < MAX_DEVICES:
                self._availability[heard.device] = heard.payload
        # A caller with `on_event` runs for months, and keeps what it needs of `health` itself.
        elif heard.leaf == "health" and not self._on_event:
            has_room = heard.device in self._health or len(self._health) < MAX_DEVICES
            if has_room and (health := parse_report(Health, heard.payload)):
                self._health[heard.device] = health
