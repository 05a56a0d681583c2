"""What the daemon writes in a day, with a broker and in an outage. It takes 39 minutes of real time.

TMPDIR must be on a disk, since Linux counts no writes to memory.
"""

import os
import time
import tty
from contextlib import ExitStack
from itertools import pairwise, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import print_table
from benchmarks.procfs import written_bytes
from breathwise.sensor.samples import Samples
from breathwise.sensor.simulator import CwRadar, Person, Scene, simulate
from breathwise.storage.session_log import MAX_SESSION_S
from tests.support.broker import Broker
from tests.support.processes import daemon

RATE_HZ = 100
# Each daemon gets every sample, or every fifth.
STRIDES = (1, 5)
WARM_UP_S = 150
# A session's tail fills in this time, and is absorbed. The first round grows the file, and so costs more.
ROUND_S = round(128 * 8.6)
FIRST_ROUND_SHARE = ROUND_S / MAX_SESSION_S
DAY_S = 86_400


def sensor_lines(duration_s):
    scenes = [Scene("calm", 0.6 * duration_s), Scene("stressed", 0.4 * duration_s)]
    chunks = simulate(Person.random(1), scenes, front_end=CwRadar(sample_rate_hz=RATE_HZ))
    values = Samples.join(list(chunks)).values
    return [b"%d,%d,%d\n" % (1000 * index // RATE_HZ, i, q) for index, (i, q) in enumerate(values)]


def play(lines, ports):
    """`ports` are pairs of a descriptor and a stride. Lines go out ten times a second."""
    started_s, n_at_once = time.monotonic(), RATE_HZ // 10
    for first in range(0, len(lines), n_at_once):
        time.sleep(max(started_s + first / RATE_HZ - time.monotonic(), 0))
        for descriptor, stride in ports:
            os.write(descriptor, b"".join(lines[first : first + n_at_once : stride]))


def main():
    lines = sensor_lines(WARM_UP_S + 2 * ROUND_S)
    with ExitStack() as stack:
        root = Path(stack.enter_context(TemporaryDirectory()))
        brokers = {}
        for name in ("answers", "is away"):
            (root / name).mkdir()
            brokers[name] = stack.enter_context(Broker(root / name))
        cases, ports, daemons = list(product(STRIDES, brokers)), [], []
        for number, (stride, broker) in enumerate(cases):
            master, slave = os.openpty()
            tty.setraw(slave)
            flags = ("--model", "starter", "--person", "ada")
            started = daemon(os.ttyname(slave), brokers[broker], root / f"{number}", *flags, device=number)
            ports.append((master, stride))
            daemons.append(stack.enter_context(started))
            started.wait_for_log("connected to")
        brokers["is away"].kill()
        totals = []
        for start_s, end_s in pairwise((0, WARM_UP_S, WARM_UP_S + ROUND_S, WARM_UP_S + 2 * ROUND_S)):
            play(lines[start_s * RATE_HZ : end_s * RATE_HZ], ports)
            totals.append([written_bytes(running.process.pid) for running in daemons])
    written = [FIRST_ROUND_SHARE, 1 - FIRST_ROUND_SHARE] @ np.diff(totals, axis=0)
    print_table(
        ["I/Q samples a second", "The broker", "MB written a day"],
        [
            [RATE_HZ // stride, broker, round(n_bytes / ROUND_S * DAY_S / 1e6)]
            for (stride, broker), n_bytes in zip(cases, written, strict=True)
        ],
    )


if __name__ == "__main__":
    main()
