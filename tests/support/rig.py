"""The daemon's loop with real files, turned by hand: no thread, no broker and no sleep."""

import json
import uuid
from collections import defaultdict, deque
from concurrent.futures import Executor, Future
from datetime import datetime
from pathlib import Path

import numpy as np

from breathwise.device import DaemonConfig
from breathwise.device.commands.inbox import Inbox
from breathwise.device.disk import Disk
from breathwise.device.loop import Loop
from breathwise.messages.connection import Message
from breathwise.messages.part import utc_text
from breathwise.sensor import Samples
from breathwise.sensor.session import read_session
from breathwise.storage.folder import DataFolder
from tests.support.signals import wave

BOOT_UNIX_S = 1_800_000_000.0


def unix_s(time):
    return datetime.fromisoformat(time).timestamp()


def at(t_s, boot_unix_s=BOOT_UNIX_S):
    """The wall time, as commands spell it, so long after a rig's start."""
    return utc_text(boot_unix_s + t_s)


def empty_room(start_s, end_s):
    time_s = wave(start_s, end_s).time_s
    return Samples(time_s, np.random.default_rng(start_s).normal(0, 1e-3, (len(time_s), 1)))


class HandClock:
    def __init__(self, boot_unix_s):
        self.time_s, self.booted_unix_s, self.synced = 0.0, boot_unix_s, True

    def now_s(self):
        return self.time_s

    def unix_s(self):
        return self.booted_unix_s + self.time_s

    def boot_unix_s(self):
        return self.booted_unix_s

    def is_synced(self):
        return self.synced


class HandRadar:
    def __init__(self):
        self.waiting, self.faults = deque(), {}

    def read(self):
        return self.waiting.popleft() if self.waiting else Samples.empty()

    def details(self):
        return {"simulated": True, "sample_rate_hz": 10, "clock_speed": 1.0}

    def module(self):
        return None

    def problems(self):
        return self.faults

    counters = staticmethod(dict)


class HandWorker(Executor):
    """Does each job at once, unless it hangs."""

    def __init__(self):
        self.hangs, self._jobs = False, deque()

    def submit(self, work, *arguments):
        self._jobs.append((future := Future(), work, arguments))
        self.catch_up()
        return future

    def catch_up(self):
        while self._jobs and not self.hangs:
            future, work, arguments = self._jobs.popleft()
            try:
                future.set_result(work(*arguments))
            except Exception as error:
                future.set_exception(error)


class KeptMessages:
    def __init__(self, n_kept):
        self.problems = {}
        self.by_leaf = defaultdict(lambda: deque(maxlen=n_kept))

    def send(self, *messages, standing=False):
        for message in messages:
            self.by_leaf[message.topic.rpartition("/")[2]].append(message.payload)

    def report(self, leaf, report, retain=False):
        self.by_leaf[leaf].append(report.to_bytes())

    def send_reading(self, reading):
        self.report("reading", reading)

    def health(self):
        return {"counters": {"broker_connections": 1}, "problems": self.problems}

    def forget(self, person_id):
        """Nothing waits here to be sent."""


class Rig:
    def __init__(self, root, boot_unix_s=BOOT_UNIX_S, n_kept=None, **settings):
        self.folder = DataFolder(root)
        self.folder.create()
        config = DaemonConfig(**{"port": "none", "device_id": "desk", "data_dir": root, **settings})
        self.clock, self.radar, self.worker = HandClock(boot_unix_s), HandRadar(), HandWorker()
        self.inbox, self.uplink = Inbox(self.clock), KeptMessages(n_kept)
        self.loop = Loop(config, self.radar, self.clock, self.uplink, self.inbox, Disk(self.worker))
        self.sensor_s = 0

    def play(self, seconds, signal=wave, **options):
        """Turn once a second, with that second of `signal(start_s, end_s)`."""
        for _ in range(seconds):
            self.radar.waiting.append(signal(self.sensor_s, self.sensor_s + 1, **options))
            self.sensor_s += 1
            self.wait(1)

    def wait(self, seconds):
        for _ in range(seconds):
            self.clock.time_s += 1
            self.loop.turn()

    def heard(self, leaf):
        return [json.loads(payload) for payload in self.uplink.by_leaf[leaf]]

    def newest(self, leaf):
        payloads = self.uplink.by_leaf[leaf]
        return json.loads(payloads[-1]) if payloads else None

    @property
    def health(self):
        return self.newest("health")

    def offer(self, name, payload):
        self.inbox.offer(Message(f"breathwise/desk/cmd/{name}", payload))

    def send(self, name, payload):
        self.offer(name, payload)
        self.loop.turn()
        return json.loads(self.uplink.by_leaf["ack"][-1])

    def command(self, name, **fields):
        """Its acknowledgement."""
        return self.send(name, json.dumps({"id": uuid.uuid4().hex, **fields}).encode())

    def do(self, name, **fields):
        """The result of a command that must succeed."""
        ack = self.command(name, **fields)
        assert ack["ok"], ack["error"]
        return ack["result"]

    def sessions(self):
        sessions = [read_session(path) for path in self.folder.session_paths()]
        return sorted(sessions, key=lambda each: (Path(each.source).name[:16], next(each.chunks()).time_s[0]))

    def finish(self):
        self.loop.close()
        return self.sessions()
