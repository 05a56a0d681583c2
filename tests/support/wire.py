"""Samples through a sensor's bytes and back, with and without a pseudo-terminal."""

from contextlib import contextmanager

import numpy as np

from breathwise.sensor.emulator import Emulator
from breathwise.sensor.live.receiver import Receiver
from breathwise.sensor.samples import Samples
from tests.support.waiting import wait_until


def breathing(duration_s, rate_hz=50, n_channels=1, rate_bpm=15):
    time_s = np.round(np.arange(round(duration_s * rate_hz)) / rate_hz, 6)
    angle = 2 * np.pi * rate_bpm / 60 * time_s
    return Samples(time_s, np.column_stack([np.sin(angle), np.cos(angle)][:n_channels]))


def in_bursts(packets, seed=0, longest_s=0.4):
    """(arrival, bytes), gathered over random intervals as a USB adapter and a busy host do."""
    rng = np.random.default_rng(seed)
    arrival_s, burst = 0.0, b""
    for time_s, packet in packets:
        if time_s > arrival_s:
            yield arrival_s, burst
            arrival_s, burst = max(time_s, arrival_s + rng.uniform(0.05, longest_s)), b""
        burst += packet
    yield arrival_s, burst


def receive(arrivals, kind="auto"):
    receiver = Receiver(kind)
    return Samples.join([chunk for time_s, data in arrivals for chunk in receiver.feed(data, time_s)])


@contextmanager
def playing(voice, link, speed=1.0, baud=None):
    """An emulator in a thread, unplugged at the end of the block."""
    with Emulator(link, baud) as emulator, emulator.playing(voice, speed) as thread:
        yield thread


@contextmanager
def bridging(voice, speed=1.0):
    """The same on a TCP port, whose address it gives."""
    with Emulator(listen="127.0.0.1:0") as emulator, emulator.playing(voice, speed):
        yield emulator.path


def read_until(radar, condition):
    """All that the radar gives until `condition(samples so far)` holds."""
    chunks = []

    def is_done():
        chunks.append(radar.read())
        return condition(Samples.join(chunks))

    wait_until(is_done, lambda: f"the radar, which has {radar.details()} and {radar.counters()}")
    return Samples.join(chunks)
