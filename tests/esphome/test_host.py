"""The kit's link against ESPHome's own server, built for this computer: `make test-esphome`.

That server cannot encrypt, and listens on every address, so the target gives it a network of its own.
"""

import os
import re
import select
import socket
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest

from breathwise import InputError
from breathwise.features import FeatureSettings, Pipeline
from breathwise.sensor import Radar, Samples, read_recordings
from breathwise.sensor.emulator import Emulator, Mr60bha2Voice
from breathwise.sensor.live.bridge import ESPHOME_PORT
from breathwise.sensor.live.esphome import KEY_VARIABLE
from tests.support.esphome import KEY
from tests.support.waiting import is_listening, wait_until
from tests.support.wire import playing

ESPHOME = os.environ.get("BREATHWISE_ESPHOME")
KIT_FILE = Path(__file__).parents[2] / "firmware/esphome/mr60bha2-kit.yaml"
HOST_FILE = """
esphome:
  name: radar-host
host:
logger:
api:
  reboot_timeout: 0s
uart:
  id: radar
  port: {uart}
  baud_rate: 115200
"""
PLAYED_S = 230
# The short ones fit into the server's buffers. The long ones lose bytes, and stay under the reader's limit.
STALLS_S = [(40, 41), (55, 56.2), (80, 87), (160, 166)]
PADDING = bytes(150)  # fills Linux's buffers as quickly as a radar fills the ESP32's

pytestmark = pytest.mark.skipif(not ESPHOME, reason="needs ESPHome's own server: make test-esphome")


class PaddedVoice(Mr60bha2Voice):
    def packets(self):
        return ((time_s, packet + PADDING) for time_s, packet in super().packets())


@pytest.fixture(scope="module")
def host_build():
    """The program, and the path of its serial port, which may have only two parts."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder, uart = Path(name), Path(f"{name}-uart")
        (proxy,) = re.findall(r"^serial_proxy:\n(?: .*\n)+", KIT_FILE.read_text(), re.MULTILINE)
        (folder / "host.yaml").write_text(HOST_FILE.format(uart=uart) + proxy)
        subprocess.run([ESPHOME, "compile", folder / "host.yaml"], check=True)
        yield next(folder.rglob("program")), uart


@contextmanager
def running(program):
    with subprocess.Popen([program], env={"HOME": program.parent}) as process:
        try:
            wait_until(lambda: is_listening(ESPHOME_PORT))
            yield
        finally:
            process.kill()


@contextmanager
def stalling_relay():
    """The address of a relay to the server, which reads nothing during the stalls."""

    def relay():
        with listener.accept()[0] as reader, socket.socket() as kit:
            kit.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            kit.connect(("127.0.0.1", ESPHOME_PORT))
            start_s = time.monotonic()
            while True:
                if any(from_s < time.monotonic() - start_s < to_s for from_s, to_s in STALLS_S):
                    time.sleep(0.01)
                    continue
                for source in select.select([reader, kit], [], [])[0]:
                    if not (data := source.recv(65_536)):
                        return
                    (kit if source is reader else reader).sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, daemon=True).start()
        yield f"esphome://127.0.0.1:{listener.getsockname()[1]}"


def listen(port):
    """The rate of each reading, and the radar's counters."""
    chunks, end_s = [], time.monotonic() + PLAYED_S
    with closing(Radar(str(port), "auto")) as radar:
        radar.open()
        while time.monotonic() < end_s:
            chunks.append(radar.read())
    readings = Pipeline(FeatureSettings()).push(Samples.join(chunks))
    return np.array([each.rate_bpm for each in readings if each.t_s < PLAYED_S - 5], float), radar.counters()


@pytest.mark.timeout(900)
def test_a_real_recording_reads_as_over_serial_or_not_at_all(host_build, real_data, tmp_path):
    program, uart = host_build
    (recording,) = read_recordings(real_data / "radar/mr60bha2-paced-12.csv")
    with (
        playing(PaddedVoice(recording.chunks()), uart),
        running(program),
        playing(Mr60bha2Voice(recording.chunks()), tmp_path / "serial"),
        stalling_relay() as address,
        ThreadPoolExecutor() as threads,
    ):
        (serial_bpm, _), (kit_bpm, counters) = threads.map(listen, [tmp_path / "serial", address])
    n_serial, n_kit = np.isfinite(serial_bpm).sum(), np.isfinite(kit_bpm).sum()
    largest_bpm = np.nanmax(abs(kit_bpm - serial_bpm))
    print(f"{n_kit} of {n_serial} rates, at most {largest_bpm:.2f} apart; {counters}")
    assert (counters["reconnects"], counters["clock_restarts"]) == (0, 2)
    assert n_serial / 2 < n_kit < n_serial
    assert largest_bpm <= 0.5


def test_a_held_port_a_lost_link_and_a_kit_without_encryption_are_named(host_build, monkeypatch):
    (program, uart), address = host_build, "esphome://127.0.0.1"
    with Emulator(uart), closing(Radar(address, "auto")) as radar:
        with running(program):
            radar.open()
            with pytest.raises(InputError, match="another program holds"):
                Radar(address, "auto").open()
            monkeypatch.setenv(KEY_VARIABLE, KEY)
            with pytest.raises(InputError, match="does not encrypt"):
                Radar(address, "auto").open()
        wait_until(lambda: not len(radar.read()) and "the link to the kit broke" in str(radar.problems()))
