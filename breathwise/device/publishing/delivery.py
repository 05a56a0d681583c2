"""Takes readings from the outbox to the broker: in order, paced, and each kept until it is known to pass.

Some brokers acknowledge what they drop, and under MQTT 3.1.1 all do. So the daemon subscribes to its own
readings, and one has passed when the broker has both acknowledged it and sent it back. Time is passed in.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from breathwise.device.publishing.refusals import Refusals
from breathwise.storage.outbox import Outbox

ECHO_S = 3.0
# Mosquitto keeps 1,000 messages for a subscriber that is away, and silently drops the rest. This burst, and
# the trickle during the grace, leave room there for five devices that return at once.
BURST = 150
GRACE_S = 130.0
# Above the usual 0.2 new readings a second, so that even a link that keeps breaking gains ground.
TRICKLE_PER_S = 0.3
# A subscriber that is there, but falls behind, has the same 1,000 places.
CATCH_UP_PER_S = 50.0

DROPPED = (
    "(it acknowledges them but does not pass them on); "
    "let this user write and read that topic in the broker's access list"
)


class BacklogPace:
    """A token bucket that fills slowly in a connection's first two minutes, while subscribers return."""

    def __init__(self) -> None:
        self._tokens = float(BURST)
        self._filled_at_s = self._grace_ends_s = -math.inf

    def begin_grace(self, now_s: float) -> None:
        self._filled_at_s, self._grace_ends_s = now_s, now_s + GRACE_S

    def allowance(self, now_s: float) -> int:
        rate_per_s = TRICKLE_PER_S if self._filled_at_s < self._grace_ends_s else CATCH_UP_PER_S
        self._tokens = min(self._tokens + rate_per_s * (now_s - self._filled_at_s), BURST)
        self._filled_at_s = now_s
        return int(self._tokens)

    def spend(self, n_readings: int) -> None:
        self._tokens -= n_readings

    def refill(self) -> None:
        self._tokens = BURST


@dataclass
class _Flight:
    """A reading that has been published, and whose fate is still open."""

    entry_id: int
    payload: bytes
    is_heard: bool
    acknowledged_at_s: float = math.inf
    is_superseded: bool = False
    """It left before an older one failed, so it does not show that the broker takes readings now."""

    @property
    def is_acknowledged(self) -> bool:
        return self.acknowledged_at_s < math.inf


class ReadingDelivery:
    """`publish` sends a payload and returns the number that the broker's answer will carry."""

    def __init__(
        self,
        outbox: Outbox,
        topic: str,
        publish: Callable[[bytes], int],
        refusals: Refusals,
        *,
        awaits_echo: bool,
    ) -> None:
        self.topic = topic
        self._outbox = outbox
        self._publish = publish
        self._refusals = refusals
        self._awaits_echo = awaits_echo
        self._flights: dict[int, _Flight] = {}
        self._pace = BacklogPace()
        self._window = 0
        self._last_sent_id = 0
        self._broker_takes_readings = False
        self._is_catching_up = True
        self._last_unconfirmed_id = 0

    @property
    def is_idle(self) -> bool:
        return not self._flights

    @property
    def is_unconfirmed(self) -> bool:
        """Nothing of ours comes back, so readings may or may not pass. They are sent, and kept as well."""
        return self._last_unconfirmed_id > 0

    def connect(self, window: int, now_s: float) -> None:
        self._window = window
        self._pace.begin_grace(now_s)

    def disconnect(self) -> None:
        self._window = 0
        self._flights.clear()
        self._start_again()

    def send(self, now_s: float) -> None:
        """Publish what the window and the pace allow. While readings are refused, that is a retry's one."""
        room = self._room()
        if self._is_catching_up:
            room = min(room, self._pace.allowance(now_s))
        if room <= 0 or (self.topic in self._refusals and not self._refusals.take_retry(self.topic, now_s)):
            return
        entries = self._outbox.after(self._last_sent_id, room)
        for entry in entries:
            flight = _Flight(entry.id, entry.payload, is_heard=not self._awaits_echo)
            self._flights[self._publish(entry.payload)] = flight
            self._last_sent_id = entry.id
        if self._is_catching_up:
            self._pace.spend(len(entries))
            if len(entries) < room:
                self._is_catching_up = False
                self._pace.refill()

    def note_acknowledged(self, number: int, now_s: float) -> None:
        if flight := self._flights.get(number):
            flight.acknowledged_at_s = now_s
            self._settle_if_passed(number)

    def note_refused(self, number: int) -> None:
        if self._flights.pop(number, None):
            self._start_again()

    def note_echo(self, payload: bytes) -> None:
        number = next((number for number, each in self._flights.items() if each.payload == payload), None)
        if number is None:
            return
        if self.is_unconfirmed:
            self._last_unconfirmed_id = 0
            self._start_again()
        self._flights[number].is_heard = True
        self._settle_if_passed(number)

    def give_up_on_echoes(self, now_s: float, *, can_hear: bool) -> None:
        """Judge readings that did not come back. `can_hear` is whether other messages of ours do."""
        overdue = [
            number for number, each in self._flights.items() if now_s - each.acknowledged_at_s > ECHO_S
        ]
        for flight in map(self._flights.pop, overdue):
            if can_hear:
                self._refusals.note(self.topic, DROPPED, now_s)
                self._last_unconfirmed_id = 0
                self._start_again()
            elif not flight.is_superseded:
                self._last_unconfirmed_id = flight.entry_id
                self._open_window()

    def _room(self) -> int:
        """Until one has passed, readings go singly, so that none can overtake one that is refused."""
        if not self._broker_takes_readings:
            return min(self._window, 1) - len(self._flights)
        if self.is_unconfirmed:
            return self._window - sum(not flight.is_acknowledged for flight in self._flights.values())
        return self._window - len(self._flights)

    def _settle_if_passed(self, number: int) -> None:
        flight = self._flights[number]
        if flight.is_heard and flight.is_acknowledged:
            del self._flights[number]
            self._outbox.acknowledge(flight.entry_id)
            if not flight.is_superseded:
                self._open_window()

    def _open_window(self) -> None:
        self._broker_takes_readings = True
        self._refusals.lift(self.topic)

    def _start_again(self) -> None:
        """Go back to the oldest reading that is kept, leaving out those that were sent unconfirmed."""
        self._last_sent_id = self._last_unconfirmed_id
        self._broker_takes_readings, self._is_catching_up = False, True
        for flight in self._flights.values():
            flight.is_superseded = True
