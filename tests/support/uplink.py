"""The daemon's uplink alone, on a real outbox, with readings made to order."""

from breathwise.device import DaemonConfig
from breathwise.device.publishing.uplink import Uplink
from breathwise.messages import Reading
from breathwise.messages.connection import Message
from breathwise.storage.folder import DataFolder
from breathwise.storage.outbox import Outbox
from tests.support.waiting import wait_until

HEALTH = Message("breathwise/desk/health", b"{}", retain=True)


def reading(seq, person=None):
    unknown = dict.fromkeys(("time", "clock_synced", "rate_bpm", "quality", "module", "activity", "level"))
    known = {
        "device": "desk",
        "run": "run",
        "seq": seq,
        "t_s": 5.0 * seq,
        "baseline": "ready",
        "status": "moving",
    }
    return Reading(**known, **unknown, learning_left_s=None, person=person, features={}, predictions={})


def open_outbox(folder, capacity=100_000):
    return Outbox(DataFolder(folder).database, capacity)


def fill_outbox(folder, n_readings):
    """Leave a backlog, as an outage does."""
    outbox = open_outbox(folder)
    for seq in range(1, n_readings + 1):
        outbox.add(reading(seq).to_bytes())
        if seq % 1000 == 0:
            outbox.save(0)
    outbox.close()


def seqs_up_to(subscriber, last):
    """The readings heard, in order and without repeats, once `last` is among them."""
    subscriber.wait_for("reading", lambda reading: reading["seq"] == last)
    return list(dict.fromkeys(reading["seq"] for reading in subscriber.heard("reading")))


class Device(Uplink):
    def __init__(self, folder, broker, capacity=1000, n_made=0, **settings):
        self.commands, self.n_made, self.outbox = [], n_made, open_outbox(folder, capacity)
        config = DaemonConfig(port="none", broker=broker.url, device_id="desk", **settings)
        super().__init__(config, self.outbox, self.commands.append)

    def measure(self, n_readings=1, person=None):
        for _ in range(n_readings):
            self.n_made += 1
            self.send_reading(reading(self.n_made, person))

    def counters(self):
        return self.health()["counters"]

    def problems(self):
        return self.health()["problems"]

    def await_count(self, name, count):
        wait_until(lambda: self.counters()[name] == count, lambda: f"{name} {count} in {self.counters()}")

    def await_problem(self, kind):
        return wait_until(lambda: self.problems().get(kind), lambda: f"{kind} in {self.problems()}")

    def await_no_problem(self):
        wait_until(lambda: not self.problems(), lambda: f"the end of {self.problems()}")
