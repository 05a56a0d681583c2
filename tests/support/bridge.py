"""A radar on bad Wi-Fi: what reaches the reader when."""

import itertools
from typing import NamedTuple

import numpy as np

from breathwise.sensor.live.link import READ_INTERVAL_S
from breathwise.sensor.live.receiver import Receiver
from breathwise.sensor.samples import Samples

HANG_UP = None
TRICKLE_SPEED = 3


class Fault(NamedTuple):
    """A `stall` ends in one burst and a `trickle` in a slow one. An `overflow` loses its second half."""

    kind: str
    start_s: float
    duration_s: float


def random_faults(kinds, end_s, seed, apart_s=(10, 30)):
    rng, faults, start_s = np.random.default_rng(seed), [], 0.0
    while (start_s := start_s + rng.uniform(*apart_s)) < end_s:
        faults.append(Fault(str(rng.choice(kinds)), start_s, rng.uniform(0.3, 5)))
    return faults


def disturbed(packets, faults):
    """(arrival, bytes or HANG_UP). Unlike the emulator, the radar goes on while nobody listens."""
    for kind, start_s, duration_s in faults:
        end_s = start_s + duration_s
        lost_from_s = {"hang-up": start_s, "overflow": start_s + duration_s / 2}.get(kind, end_s)
        packets = [
            (max(time_s, end_s + (kind == "trickle") * (time_s - start_s) / TRICKLE_SPEED), data)
            if time_s > start_s
            else (time_s, data)
            for time_s, data in packets
            if not lost_from_s < time_s < end_s
        ]
        if kind == "hang-up":
            packets = sorted([*packets, (start_s, HANG_UP)], key=lambda packet: packet[0])
    return packets


def dropping(packets, seed, apart_s, longest_s):
    """As ESPHome's API does: each stall keeps what fits its buffer, and drops the rest without a sign."""
    rng, end_s, arrivals = np.random.default_rng(seed), 0.0, []
    for time_s, data in packets:
        if time_s >= end_s:
            start_s = time_s + rng.uniform(*apart_s)
            end_s, room_bytes = start_s + rng.uniform(0.2, longest_s), int(1500 * rng.uniform() ** 2)
        if time_s < start_s:
            arrivals.append((time_s, data))
        else:
            arrivals.append((end_s, data[:room_bytes]))
            room_bytes = max(room_bytes - len(data), 0)
    return arrivals


def received(packets):
    """The samples that a reader gets, worked out without waiting."""
    receiver, chunks = Receiver("auto"), []
    for turn, gulp in itertools.groupby(packets, lambda packet: packet[0] // READ_INTERVAL_S + 1):
        pieces = [data for _, data in gulp]
        if HANG_UP in pieces:
            receiver.restart()
        else:
            chunks += receiver.feed(b"".join(pieces), turn * READ_INTERVAL_S)
    return Samples.join(chunks)
