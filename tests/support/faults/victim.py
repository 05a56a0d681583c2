"""The real daemon in a process that starts quickly, tells what it produced, and has a clock to throw."""

import ctypes
import multiprocessing
import os
import signal
import time

from breathwise.cli import main
from breathwise.device.publishing.uplink import Uplink
from breathwise.device.system.host import Clock
from tests.support.waiting import PATIENCE_S

CLOCK_JUMP_S = 36_000

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload([__name__, "breathwise.device.daemon", "onnxruntime"])


class Produced(ctypes.Structure):
    """In shared memory, which no kill or full disk can touch. `n_begun` leads while one is handed over."""

    _fields_ = (("run", ctypes.c_char * 32), ("n_begun", ctypes.c_long), ("n_readings", ctypes.c_long))


class Victim:
    def __init__(self, arguments, log_path):
        self.produced = _processes.RawValue(Produced)
        self.process = _processes.Process(
            target=_run, args=(list(map(str, arguments)), log_path, self.produced), daemon=True
        )
        self.process.start()

    @property
    def run(self):
        return self.produced.run.decode()

    def throw_clock(self, is_forward):
        os.kill(self.process.pid, signal.SIGUSR1 if is_forward else signal.SIGUSR2)

    def stop(self):
        """Return the exit status."""
        self.process.terminate()
        self.process.join(PATIENCE_S)
        return self.process.exitcode

    def kill(self):
        self.process.kill()
        self.process.join()


def _run(arguments, log_path, produced):
    os.dup2(os.open(log_path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    real_time, jumps, send_reading = time.time, [], Uplink.send_reading

    def tapped(uplink, reading):
        produced.run, produced.n_begun = reading.run.encode(), reading.seq
        send_reading(uplink, reading)
        produced.n_readings = reading.seq

    Uplink.send_reading = tapped
    time.time = lambda: real_time() + sum(jumps)
    Clock.unix_s = staticmethod(time.time)
    signal.signal(signal.SIGUSR1, lambda *_: jumps.append(CLOCK_JUMP_S))
    signal.signal(signal.SIGUSR2, lambda *_: jumps.append(-CLOCK_JUMP_S))
    main(arguments)
