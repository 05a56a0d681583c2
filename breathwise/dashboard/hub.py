"""The one broker connection that all browsers share."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from breathwise.dashboard.devices import Device, Devices
from breathwise.messages.broker import BrokerSettings
from breathwise.messages.commands import DIAGNOSTICS_LEASE_S, AskDiagnostics, Command
from breathwise.messages.connection import Connected, Disconnected, explain_refused_filters
from breathwise.messages.remote import CommandError, CommandResult, Heard, Remote, RemoteEvent

# A `health` that lists many people's models and changes is the largest.
MAX_MESSAGE_BYTES = 256 * 1024
MAX_WAITING_MESSAGES = 500
DIAGNOSTICS_RENEWAL_S = DIAGNOSTICS_LEASE_S / 3

log = logging.getLogger(__name__)


class Hub:
    """Keeps `devices` up to date and sends them commands. All but `_hand_over` runs on the event loop."""

    def __init__(self, settings: BrokerSettings) -> None:
        self.broker = settings.broker
        self.devices = Devices()
        self.is_connected = False
        self.outage: str | None = None
        """Why the broker cannot be reached; None also before the first attempt has ended."""
        self.news = asyncio.Event()
        """Set at the next change, and then replaced."""
        self._askings: set[asyncio.Task[None]] = set()
        self._room = threading.Semaphore(MAX_WAITING_MESSAGES)
        self._remote = Remote(settings, ["state", "diagnostics", "guide"], on_event=self._hand_over)

    @contextmanager
    def running(self) -> Iterator[None]:
        self._loop = asyncio.get_running_loop()
        self._remote.start()
        try:
            yield
        finally:
            self._remote.close()

    @property
    def refusal(self) -> str | None:
        """What the broker does not let us hear."""
        link = self._remote.link
        return explain_refused_filters(link.refused_filters) if link and link.refused_filters else None

    async def send(self, name: str, command: Command, deadline_s: float = math.inf) -> CommandResult:
        """Return the command's result or raise CommandError. The deadline is on the monotonic clock."""
        if self.is_connected and name not in self.devices.by_name:
            raise CommandError(name, "there is no such device")
        return await asyncio.wrap_future(self._remote.submit(name, command, deadline_s))

    def renew_diagnostics(self, name: str, now_s: float) -> None:
        """Call this often while someone looks at the device; its diagnostics end soon after the calls do."""
        device = self.devices.by_name.get(name)
        if device and device.is_online and now_s >= device.diagnostics_asked_s + DIAGNOSTICS_RENEWAL_S:
            device.diagnostics_asked_s = now_s
            asking = asyncio.create_task(self._ask_for_diagnostics(name, device))
            # The event loop holds its tasks only weakly.
            self._askings.add(asking)
            asking.add_done_callback(self._askings.discard)

    async def _ask_for_diagnostics(self, name: str, device: Device) -> None:
        try:
            await self.send(name, AskDiagnostics.new(), time.monotonic() + DIAGNOSTICS_RENEWAL_S)
            device.diagnostics_error = None
        except CommandError as error:
            device.diagnostics_error = error.reason

    def _hand_over(self, event: RemoteEvent) -> None:
        """Messages that are too large, or come faster than the loop takes them, are dropped."""
        if not isinstance(event, Heard):
            self._loop.call_soon_threadsafe(self._note_link, event)
        elif len(event.payload) <= MAX_MESSAGE_BYTES and self._room.acquire(blocking=False):
            self._loop.call_soon_threadsafe(self._hear, event)

    def _note_link(self, event: Connected | Disconnected) -> None:
        self.is_connected = isinstance(event, Connected)
        if isinstance(event, Connected):
            self.outage = None
            log.info("connected to %s", self.broker)
        else:
            if self.outage is None:
                log.warning("%s; trying again", event.reason)
            self.outage = event.reason
            self.devices.lose_all()
        self._announce()

    def _hear(self, heard: Heard) -> None:
        self._room.release()
        self.devices.hear(heard, time.monotonic())
        self._announce()

    def _announce(self) -> None:
        self.news.set()
        self.news = asyncio.Event()
