"""The one broker connection that all browsers share."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from breathwise.dashboard.devices import REPORT_BY_LEAF, Devices
from breathwise.messages.broker import BrokerSettings
from breathwise.messages.commands import DIAGNOSTICS_LEASE_S, AskClock, AskDiagnostics, Command
from breathwise.messages.connection import (
    Connected,
    Connection,
    ConnectionEvent,
    Disconnected,
    Link,
    Message,
    Refused,
    explain_refused_filters,
)
from breathwise.messages.remote import ACK_ALLOWANCE_S, command_message, parse_report
from breathwise.messages.reports import Ack
from breathwise.messages.results import DeviceClock
from breathwise.messages.topics import address_of, topic

MAX_MESSAGE_BYTES = 64 * 1024
MAX_ANSWER_BYTES = 4 * 1024 * 1024
MAX_WAITING_MESSAGES = 500
MAX_UNANSWERED_COMMANDS = 32
DIAGNOSTICS_RENEWAL_S = DIAGNOSTICS_LEASE_S / 3

log = logging.getLogger(__name__)


class NotDoneError(Exception):
    """Why a command was not carried out, or is not known to have been."""


class NoAnswerError(NotDoneError):
    """The device was silent, so it may have carried the command out."""


class Hub:
    """Everything but `_hand_over` and its test runs on the event loop."""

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
        self._published: dict[int, tuple[str, asyncio.Future[Ack]]] = {}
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

    @property
    def refusal(self) -> str | None:
        """What the broker does not let us hear."""
        filters = self._link.refused_filters if self._link else ()
        return explain_refused_filters(filters) if filters else None

    async def send(
        self, name: str, command: Command, deadline_s: float | None = None
    ) -> dict[str, Any] | None:
        """Return the command's result. The device does not carry it out once this has given up."""
        deadline_s = min(
            time.monotonic() + command.patience_s, math.inf if deadline_s is None else deadline_s
        )
        device = self.devices.by_name.get(name)
        if command.is_question:
            silence = "the device did not answer in time"
        elif device is None or device.is_first_release:
            silence = "the device did not answer in time, and its release may still carry this out later"
        else:
            lead_s = await self._clock_lead_s(name, deadline_s - ACK_ALLOWANCE_S)
            command = command.model_copy(update={"deadline_s": deadline_s - ACK_ALLOWANCE_S + lead_s})
            silence = "the device did not answer in time; it may have done this, but will not from now on"
        return await self._exchange(name, command, deadline_s, silence)

    async def _clock_lead_s(self, name: str, deadline_s: float) -> float:
        """How far the device's clock is ahead of ours at least."""
        silence = "the device did not answer in time, so nothing was done"
        result = await self._exchange(name, AskClock.new(), deadline_s, silence)
        try:
            return DeviceClock.model_validate(result).clock_s - time.monotonic()
        except ValidationError as error:
            raise NotDoneError("the device did not tell its clock, so nothing was done") from error

    async def _exchange(
        self, name: str, command: Command, deadline_s: float, silence: str
    ) -> dict[str, Any] | None:
        device = self.devices.by_name.get(name)
        if self._link is None:
            raise NotDoneError("the broker is out of reach")
        if device is None or not device.is_online:
            raise NotDoneError("the device is offline")
        if len(self._answers) >= MAX_UNANSWERED_COMMANDS:
            raise NotDoneError("too many commands are waiting for an answer")
        if time.monotonic() >= deadline_s:
            raise NotDoneError("the command came too late, so nothing was done")
        message = command_message(name, command)
        number = self._link.publish(message)
        answer: asyncio.Future[Ack] = self._loop.create_future()
        self._answers[name, command.id], self._published[number] = answer, (message.topic, answer)
        try:
            ack = await asyncio.wait_for(answer, deadline_s - time.monotonic())
        except TimeoutError:
            raise NoAnswerError(silence) from None
        finally:
            del self._answers[name, command.id]
            self._published.pop(number, None)
        if not ack.ok:
            raise NotDoneError(ack.error or "the device refused")
        return ack.result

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
        elif isinstance(event, Refused):
            self._loop.call_soon_threadsafe(self._note_refusal, event)
        elif isinstance(event, Message) and self._is_wanted(event) and self._room.acquire(blocking=False):
            self._loop.call_soon_threadsafe(self._hear, event)

    def _is_wanted(self, message: Message) -> bool:
        """Only an answer may be large, as a month of history is, and only while one is awaited."""
        may_be_large = bool(self._answers) and address_of(message.topic).leaf == "ack"
        size = len(message.topic) + len(message.payload)
        return size <= (MAX_ANSWER_BYTES if may_be_large else MAX_MESSAGE_BYTES)

    def _note_link(self, event: Connected | Disconnected) -> None:
        if isinstance(event, Connected):
            self._link, self.outage = event.link, None
            log.info("connected to %s", self.broker)
        else:
            if self.outage is None:
                log.warning("%s; trying again", event.reason)
            self._link, self.outage = None, event.reason
            self._published.clear()
            self.devices.lose_all()
        self._announce()

    def _note_refusal(self, event: Refused) -> None:
        refused_topic, answer = self._published.get(event.number, ("", None))
        if answer and not answer.done():
            answer.set_exception(NotDoneError(event.explain(refused_topic)))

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
