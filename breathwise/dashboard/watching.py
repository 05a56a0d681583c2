"""Following a broker's readings for as long as someone reads them."""

import logging
from collections.abc import Iterator

from breathwise.messages.broker import BrokerSettings
from breathwise.messages.connection import Connected, Disconnected
from breathwise.messages.remote import Heard, Remote, parse_report
from breathwise.messages.reports import Reading
from breathwise.messages.topics import OFFLINE, ONLINE
from breathwise.terminal_text import printable

log = logging.getLogger(__name__)


def follow_readings(settings: BrokerSettings, device: str | None) -> Iterator[Reading]:
    """Yield each new reading of one device or of all. Outages are logged, and outlasted."""
    is_connected = False
    with Remote(settings, ["state"], device=device) as remote:
        remote.require_hearing("state", "availability")
        for event in remote.events():
            match event:
                case Connected():
                    is_connected = True
                    log.info("connected to %s; waiting for readings", settings.broker)
                case Disconnected(reason) if is_connected:
                    is_connected = False
                    log.warning("%s; trying again", reason)
                case Heard(name, "availability", payload) if payload in (ONLINE, OFFLINE):
                    log.info("%s is %s", printable(name), payload.decode())
                # A retained reading may be of any age.
                case Heard(_, "state", payload, False) if reading := parse_report(Reading, payload):
                    yield reading
