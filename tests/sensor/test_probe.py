import itertools
import tomllib

import pytest
import serial
from click.testing import CliRunner

from breathwise.cli import main
from breathwise.sensor.emulator import Emulator, Mr60bha2Voice, TextVoice, Voice
from breathwise.sensor.live import probe
from breathwise.sensor.protocols import r60abd1
from breathwise.sensor.recording import read_recordings
from tests.support.wire import breathing, playing


class Repeating(Voice):
    def __init__(self, data):
        self._data = data

    def packets(self):
        return ((count / 20, self._data) for count in itertools.count())


@pytest.fixture
def link(tmp_path):
    return tmp_path / "radar"


def run(*arguments):
    return CliRunner().invoke(main, ["probe", *map(str, arguments)])


def test_a_module_is_found_at_its_baud_and_the_output_is_its_configuration(link):
    with playing(Mr60bha2Voice([breathing(600)]), link, baud=1_382_400):
        result = run(link)
    assert tomllib.loads(result.stdout) == {"port": str(link), "sensor": "mr60bha2", "baud": 1_382_400}
    assert "heart_rate_bpm: 68" in result.stdout
    assert "phase" not in result.stdout


def test_without_a_port_all_free_ports_are_tried(tmp_path, monkeypatch):
    busy, missing, free = (str(tmp_path / name) for name in ("busy", "missing", "free"))
    with Emulator(tmp_path / "busy"), serial.Serial(busy):
        monkeypatch.setattr(probe, "list_ports", lambda: [busy, missing])
        assert "in use by" in run().stderr
        monkeypatch.setattr(probe, "list_ports", lambda: [busy, missing, free])
        with playing(TextVoice([breathing(600, 100, n_channels=2)]), tmp_path / "free", speed=10):
            result = run()
    assert tomllib.loads(result.stdout)["port"] == free
    assert "I and Q, 100.0 samples a second" in result.stdout


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "login console is on"),
        (b"\x1b[0;36m[D][sensor:094]: 'Heart rate': Sending state 70\x1b[0m\r\n", "firmware/seeed_bridge"),
        (b"\xf8\x80\xe0", "no known wire format at 115200 baud"),
        (b"2000,5\n2010,6\n2020,7\n", "must start with the time"),
        (r60abd1.encode_frame(0x8003, b"\x50"), "sends no breathing waveform"),
    ],
)
def test_a_port_without_a_waveform_gets_its_cause(link, data, message, monkeypatch):
    monkeypatch.setattr(probe, "START_UP_S", 0)
    with playing(Repeating(data), link):
        result = run(link, "--baud", 115_200)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("heard", "message"),
    [
        (b"total_phase: 0.01\tbreath_phase: 0.02\theart_phase: 0.00\n", "example sketch"),
        (b"\r\nraspberrypi login: ", "login console"),
        (b">Waveform:12\r\n" * 4, "lines such as '>Waveform:12'"),
    ],
)
def test_readable_text_is_explained(heard, message):
    assert message in probe.explain_text(heard)


def test_a_capture_is_saved(link, tmp_path):
    with playing(TextVoice([breathing(600)]), link, speed=10):
        result = run(link, "--capture", tmp_path / "raw", "--seconds", 3)
    (recording,) = read_recordings(tmp_path / "raw")
    assert f"{sum(map(len, recording.chunks()))} samples" in result.stdout
