import os
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest
import serial
from click.testing import CliRunner

from breathwise.cli import main
from breathwise.sensor.emulator import Emulator, Mr60bha2Voice, TextVoice
from breathwise.sensor.emulator.playlist import in_turn
from breathwise.sensor.live.radar import Radar
from breathwise.sensor.samples import Recording, Samples
from tests.support.processes import Background
from tests.support.waiting import wait_until
from tests.support.wire import breathing, playing, read_until


def test_a_late_and_slow_reader_gets_every_byte_before_the_end(tmp_path):
    voice = TextVoice([breathing(30)])
    sent = b"".join(packet for _, packet in voice.packets())
    with playing(voice, tmp_path / "radar", speed=1000) as thread:
        time.sleep(0.2)
        with serial.Serial(str(tmp_path / "radar"), timeout=60) as port:
            heard = port.read(len(sent) - 100)
            time.sleep(0.3)
            assert thread.is_alive()
            assert heard + port.read(100) == sent
            wait_until(lambda: not thread.is_alive())


def test_a_reader_that_never_flushes_is_served_too(tmp_path):
    with playing(TextVoice([breathing(1)], simulated=True), tmp_path / "radar"):
        descriptor = os.open(tmp_path / "radar", os.O_RDONLY | os.O_NOCTTY)
        with os.fdopen(descriptor, "rb") as port:
            assert [port.readline(), port.readline()] == [b"# breathwise: simulated\n", b"0,0\n"]


def test_each_new_reader_learns_that_the_stream_is_simulated(tmp_path):
    with playing(TextVoice([breathing(600)], simulated=True), tmp_path / "radar"):
        for _ in range(2):
            with closing(Radar(str(tmp_path / "radar"), "text")) as radar:
                read_until(radar, len)
                assert radar.details()["simulated"]


def test_a_module_sends_nothing_inside_a_gap():
    samples = breathing(30)
    chunks = [samples[samples.time_s < 10], samples[samples.time_s >= 20]]
    times_s = [time_s for time_s, _ in Mr60bha2Voice(chunks, report_rate_hz=10).packets()]
    assert times_s == pytest.approx([*np.arange(100) / 10, *np.arange(200, 300) / 10])


def test_recordings_are_played_in_turn_from_zero():
    late = Samples(np.array([50.0, 51.0]), np.zeros((2, 1)))
    played = in_turn([Recording("id", "file", lambda: iter([late]))] * 3)
    assert Samples.join(list(played)).time_s.tolist() == [0, 1, 2, 3, 4, 5]


def test_the_command_plays_a_file_and_ends(tmp_path):
    (tmp_path / "belt.txt").write_text("".join(f"{k}\t{k % 7}\n" for k in range(500)))
    arguments = ("--from", tmp_path / "belt.txt", "--rate", 100, "--speed", 50, "--seconds", 3)
    with Background("emulate", "--sensor", "text", *arguments) as emulator:
        heard = b""
        with serial.Serial(emulator.first_line()) as port, suppress(OSError):
            while True:
                heard += port.readline()
        assert emulator.process.wait(60) == 0
    assert heard.decode().splitlines() == [f"{10 * k},{k % 7}" for k in range(301)]


def test_the_command_simulates_until_it_is_stopped(tmp_path):
    link = tmp_path / "radar"
    with Background("emulate", "--link", link, "--speed", 200) as emulator:
        assert Path(emulator.first_line()) == link
        with closing(Radar(str(link), "auto")) as radar:
            assert read_until(radar, lambda samples: len(samples) > 20_000).n_channels == 2
            assert radar.details()["simulated"]
            assert emulator.stop() == 0
    assert not link.is_symlink()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--sensor mr60bha2 --speed 2", "--speed needs --sensor text"),
        ("--sensor r60abd1 --speed 0.5", "--speed needs --sensor text"),
        ("--report-rate 8", "needs --sensor mr60bha2"),
        ("--rate 8", "need --from"),
        ("--state bored", "choose from calm"),
        ("--state calm:5", "like 90s"),
        ("--sensor mr60bha2 --from iq.csv", "pick one with --columns"),
        ("--link iq.csv", "no symbolic link"),
    ],
)
def test_what_cannot_be_played_is_refused(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("iq.csv").write_text("time_s,i,q\n0,1,2\n0.1,2,1\n")
    result = CliRunner().invoke(main, ["emulate", *arguments.split()])
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_the_speed_can_change_while_it_plays():
    with (
        Emulator() as emulator,
        emulator.playing(TextVoice([breathing(3600, rate_hz=10)])),
        closing(Radar(emulator.path, "text")) as radar,
    ):
        before = read_until(radar, len)
        emulator.speed = 500
        after = read_until(radar, lambda samples: len(samples) > 1000)
    np.testing.assert_allclose(np.diff([*before.time_s, *after.time_s]), 0.1, atol=1e-6)
