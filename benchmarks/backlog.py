"""A backlog of 10,000 through Mosquitto's default settings, to a subscriber that returns two minutes late."""

import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.broker import Broker
from tests.support.subscriber import Subscriber
from tests.support.uplink import HEALTH, Device, fill_outbox

N_READINGS = 10_000
AWAY_S = 120
STEP_S = 5


def main():
    with ExitStack() as stack:
        folder, start = Path(stack.enter_context(TemporaryDirectory())), stack.enter_context
        fill_outbox(folder, N_READINGS)
        broker = start(Broker(folder, "allow_anonymous true\nset_tcp_nodelay false\n"))
        archive = start(Subscriber(broker, persistent=True))
        display = start(Subscriber(broker, topics="breathwise/+/state"))
        delays_s = []

        def measure_one():
            measured_s = time.monotonic()
            device.measure()
            display.wait_for("state", lambda state: state["seq"] == device.n_made)
            delays_s.append(display.arrivals_s["breathwise/desk/state"][-1] - measured_s)
            time.sleep(STEP_S)

        with archive.away():
            started_s = time.monotonic()
            device = start(Device(folder, broker, capacity=100_000, n_made=N_READINGS))
            device.send(HEALTH)
            while time.monotonic() < started_s + AWAY_S:
                measure_one()
        while device.counters()["readings_waiting"]:
            measure_one()
        seqs = [reading["seq"] for reading in archive.heard("reading")]
        took_s = archive.arrivals_s["breathwise/desk/reading"][-1] - started_s
        print(f"{len(set(seqs)):,} of {device.n_made:,} readings arrived, in {took_s:.0f} s.")
        print(f"In order: {seqs == sorted(seqs)}. Repeats: {len(seqs) - len(set(seqs))}.")
        print(f"Meanwhile `state` was at most {max(delays_s) * 1000:.0f} ms late.")


if __name__ == "__main__":
    main()
