"""The one broker connection that all browsers share."""

import asyncio
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from breathwise.dashboard.devices import REPORT_BY_LEAF, Devices
from breathwise.messages.broker import BrokerSettings
from breathwise.messages.commands import DIAGNOSTICS_LEASE_S, AskDiagnostics, Command
from breathwise.messages.connection import Connected, Connection, ConnectionEvent, Disconnected, Link, Message
from breathwise.messages.remote import ANSWER_TIMEOUT_S, command_message, parse_report
from breathwise.messages.reports import Ack
from breathwise.messages.topics import address_of, topic

MAX_MESSAGE_BYTES = 64 * 1024
MAX_WAITING_MESSAGES = 500
MAX_UNANSWERED_COMMANDS = 32
DIAGNOSTICS_RENEWAL_S = DIAGNOSTICS_LEASE_S / 3

log = logging.getLogger(__name__)


class Hub:
    """Everything but `_hand_over` runs on the event loop."""

    def __init__(self, settings: BrokerSettings) -> None:
        self.broker = settings.broker
        self.devices = Devices()
        self.outage: str | None = None
        """Why the broker cannot be reached; None also before the first attempt has ended."""
        self.news = asyncio.Event()
        """Set at the next change, and then replaced."""
        self._link: Link | None = None
        self._is_closing = False
        self._answers: dict[tuple[str, str | None], asyncio.Future[Ack]] = {}
        self._room = threading.Semaphore(MAX_WAITING_MESSAGES)
        filters = [topic(None, leaf) for leaf in ("availability", "ack", *REPORT_BY_LEAF)]
        self._connection = Connection(settings, filters, self._hand_over)

    @contextmanager
    def running(self) -> Iterator[None]:
        self._loop = asyncio.get_running_loop()
        self._connection.start()
        try:
            yield
        finally:
            self._is_closing = True
            self._connection.close()

    @property
    def is_connected(self) -> bool:
        return self._link is not None

    async def send(self, name: str, command: Command) -> str | None:
        """Return why the device did not carry out the command, or None if it did."""
        device = self.devices.by_name.get(name)
        if self._link is None:
            return "the broker is out of reach"
        if device is None or not device.is_online:
            return "the device is offline"
        if len(self._answers) >= MAX_UNANSWERED_COMMANDS:
            return "too many commands are waiting for an answer"
        answer = self._answers[name, command.id] = self._loop.create_future()
        try:
            self._link.publish(command_message(name, command))
            ack = await asyncio.wait_for(answer, ANSWER_TIMEOUT_S)
        except TimeoutError:
            return f"the device did not answer within {ANSWER_TIMEOUT_S:.0f} s"
        finally:
            del self._answers[name, command.id]
        return None if ack.ok else ack.error or "the device refused"

    def renew_diagnostics(self, name: str, now_s: float) -> None:
        """Call this often while someone looks at the device; its diagnostics end soon after the calls do."""
        device = self.devices.by_name.get(name)
        if self._link is None or device is None or not device.is_online:
            return
        if now_s >= device.diagnostics_asked_s + DIAGNOSTICS_RENEWAL_S:
            device.diagnostics_asked_s = now_s
            self._link.publish(command_message(name, AskDiagnostics.new()))

    def _hand_over(self, event: ConnectionEvent) -> None:
        """Messages that come faster than the loop takes them are dropped."""
        if self._is_closing:
            return
        if isinstance(event, Connected | Disconnected):
            self._loop.call_soon_threadsafe(self._note_link, event)
        elif isinstance(event, Message) and _is_small(event) and self._room.acquire(blocking=False):
            self._loop.call_soon_threadsafe(self._hear, event)

    def _note_link(self, event: Connected | Disconnected) -> None:
        if isinstance(event, Connected):
            self._link, self.outage = event.link, None
            log.info("connected to %s", self.broker)
        else:
            if self.outage is None:
                log.warning("%s; trying again", event.reason)
            self._link, self.outage = None, event.reason
            self.devices.lose_all()
        self._announce()

    def _hear(self, message: Message) -> None:
        self._room.release()
        name, leaf = address_of(message.topic)
        if leaf != "ack":
            self.devices.hear(message, time.monotonic())
            self._announce()
        elif ack := parse_report(Ack, message.payload):
            answer = self._answers.get((name, ack.id))
            if answer and not answer.done():
                answer.set_result(ack)

    def _announce(self) -> None:
        self.news.set()
        self.news = asyncio.Event()


def _is_small(message: Message) -> bool:
    return len(message.topic) + len(message.payload) <= MAX_MESSAGE_BYTES
