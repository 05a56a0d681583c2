import select
import socket
import threading
import tomllib
from contextlib import closing

import numpy as np
import pytest
from click.testing import CliRunner

from breathwise import InputError
from breathwise.cli import main
from breathwise.features import FeatureSettings, Pipeline
from breathwise.sensor.emulator import Emulator, Mr60bha2Voice, R60abd1Voice, TextVoice
from breathwise.sensor.live import radar as radar_module
from breathwise.sensor.live import watchdog
from breathwise.sensor.live.bridge import Bridge, parse_address
from breathwise.sensor.live.radar import Radar
from breathwise.sensor.recording import read_recordings
from breathwise.sensor.samples import MAX_STEP_S, Samples
from tests.support.bridge import Fault, disturbed, dropping, random_faults, received
from tests.support.broker import Broker
from tests.support.processes import Background, daemon
from tests.support.subscriber import Subscriber
from tests.support.waiting import free_port
from tests.support.wire import breathing, bridging, read_until

LINES = b"".join(line for _, line in TextVoice([breathing(2)]).packets())


@pytest.fixture
def server():
    """Bound, but not yet listening."""
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(60)
        yield server


@pytest.fixture
def radar(server, monkeypatch):
    monkeypatch.setattr(Bridge, "retry_s", 0.1)
    monkeypatch.setattr(radar_module, "STALL_S", 1.5)
    monkeypatch.setattr(watchdog, "STALE_S", 0.5)
    with closing(Radar(f"socket://127.0.0.1:{server.getsockname()[1]}", "auto")) as radar:
        yield radar


def says(radar, words):
    return read_until(radar, lambda _: words in radar.problems().get("radar", ""))


def connect(radar, server):
    read_until(radar, lambda _: select.select([server], [], [], 0)[0])
    return server.accept()[0]


def stream(radar, client):
    client.sendall(LINES)
    samples = read_until(radar, len)
    assert radar.problems() == {}
    return samples


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("socket://kit.local:6638", ("kit.local", 6638)),
        ("SOCKET://Kit:1/", ("kit", 1)),
        ("socket://[::1]:6638", ("::1", 6638)),
        ("esphome://kit.local", ("kit.local", 6053)),
    ],
)
def test_an_address_is_read(text, address):
    assert parse_address(text) == address


@pytest.mark.parametrize(
    "text",
    [
        "socket://kit",
        "socket://:1",
        "socket://kit:99999",
        "socket://kit:1/x",
        "tcp://kit:1",
        "socket://a..b:1",
    ],
)
def test_a_wrong_address_is_refused_at_once(text):
    with pytest.raises(InputError, match="write socket://HOST:PORT"):
        Radar(text, "auto")


def test_a_bridge_that_is_down_at_first_and_then_hangs_up_is_named_and_reconnected(radar, server):
    says(radar, "the connection is refused")
    server.listen()
    with connect(radar, server) as client:
        before = stream(radar, client)
    says(radar, "the bridge hung up")
    with connect(radar, server) as client:
        assert stream(radar, client).time_s[0] >= before.time_s[-1] + 1


def test_a_bridge_that_goes_silent_is_named_and_reconnected(radar, server):
    server.listen()
    with connect(radar, server) as client:
        stream(radar, client)
        says(radar, "has gone silent without hanging up")
        with connect(radar, server) as second:
            stream(radar, second)


def test_a_bridge_that_turns_us_away_is_named(radar, server):
    server.listen()
    with connect(radar, server) as client:
        client.sendall(b"Port already in use\r\n")
    says(radar, "allowed_ips")


def test_a_waveform_that_cannot_be_timed_is_not_called_missing(radar, server, monkeypatch):
    monkeypatch.setattr(watchdog, "START_UP_S", 0)
    server.listen()
    with connect(radar, server) as client:
        client.sendall(b"".join(frame for _, frame in Mr60bha2Voice([breathing(5)]).packets()))
        says(radar, "too unevenly to be timed")


def test_a_bridge_that_serves_another_client_is_named_and_taken_when_free(monkeypatch):
    monkeypatch.setattr(watchdog, "STALE_S", 0.5)
    with (
        bridging(TextVoice([breathing(600)])) as address,
        closing(Radar(address, "auto")) as radar,
    ):
        with socket.create_connection(parse_address(address)) as other:
            assert other.recv(1)
            says(radar, "one client at a time")
        read_until(radar, len)


def test_a_name_that_takes_long_to_look_up_holds_up_no_read(monkeypatch):
    answered = threading.Event()

    def look_up(*_):
        answered.wait()
        raise socket.gaierror(socket.EAI_NONAME, "unknown")

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    with closing(Radar("socket://kit.invalid:6638", "auto")) as radar:
        assert len(radar.read()) == 0
        answered.set()
        says(radar, "that name is not known")


def test_a_module_behind_a_bridge_is_switched_on_and_probed():
    with bridging(R60abd1Voice([breathing(600)])) as address:
        result = CliRunner().invoke(main, ["probe", address])
    assert tomllib.loads(result.stdout) == {"port": address, "sensor": "r60abd1"}


def test_a_capture_is_taken_through_a_bridge(tmp_path):
    with bridging(TextVoice([breathing(60)]), speed=1000) as address:
        CliRunner().invoke(main, ["probe", address, "--capture", str(tmp_path / "raw"), "--seconds", "2"])
    (recording,) = read_recordings(tmp_path / "raw")
    heard = np.concatenate([chunk.values for chunk in recording.chunks()])
    np.testing.assert_array_equal(heard, breathing(60).values[: len(heard)])


def test_a_port_in_use_cannot_be_listened_on(server):
    server.listen()
    with pytest.raises(InputError, match="already in use"):
        Emulator(listen=f"127.0.0.1:{server.getsockname()[1]}")


@pytest.mark.parametrize(
    "voice",
    [Mr60bha2Voice([breathing(200)], report_rate_hz=8), R60abd1Voice([breathing(200)], dialect="2022")],
)
def test_stalls_lose_no_sample_and_bend_no_time(voice):
    packets = list(voice.packets())
    stalled = received(disturbed(packets, random_faults(["stall", "trickle"], 180, seed=0)))
    np.testing.assert_allclose(stalled.time_s, received(packets).time_s, atol=0.06)


def test_a_link_that_only_ever_delivers_in_bursts_is_timed_too():
    packets = [(3 * (time_s // 3 + 1), data) for time_s, data in Mr60bha2Voice([breathing(60)]).packets()]
    time_s = received(packets).time_s
    assert time_s[-1] > 55
    np.testing.assert_allclose(np.diff(time_s), 1 / 16.4, rtol=0.03)


@pytest.mark.parametrize("kind", ["overflow", "hang-up"])
def test_what_a_bridge_has_lost_is_a_gap_and_the_rest_keeps_its_time(kind):
    packets = list(Mr60bha2Voice([breathing(60)]).packets())
    samples = received(disturbed(packets, [Fault(kind, 20, 4)]))
    assert (np.diff(samples.time_s) > 1).sum() == 1
    np.testing.assert_allclose(samples.values[:, 0], np.sin(np.pi / 2 * samples.time_s), atol=0.15)


@pytest.mark.parametrize(("apart_s", "longest_s"), [((20, 60), 7), ((3, 10), 3), ((1, 3), 1)])
def test_bytes_that_are_dropped_without_a_sign_are_a_gap_and_bend_no_time(apart_s, longest_s):
    true_s = np.arange(0, 130, 0.05)
    packets = Mr60bha2Voice([Samples(true_s, true_s[:, np.newaxis])]).packets()
    samples = received(dropping(packets, 0, apart_s, longest_s))
    runs = np.split(np.arange(len(samples)), np.flatnonzero(np.diff(samples.time_s) > MAX_STEP_S) + 1)
    assert len(runs) > 2
    for run in runs:
        assert np.diff(samples.values[run, 0]).max() < 0.55
        assert np.ptp(samples.time_s[run] - samples.values[run, 0]) < 0.75


def test_a_real_recording_reads_the_same_through_stalls_and_a_hang_up(real_data):
    chunks = read_recordings(real_data / "radar/mr60bha2-paced-12.csv")[0].chunks()
    packets = list(Mr60bha2Voice(chunks).packets())
    faults = [
        *random_faults(["stall", "trickle"], 80, seed=1),
        Fault("hang-up", 100, 5),
        Fault("stall", 160, 5),
    ]
    serial, bridged = (
        np.array([each.rate_bpm for each in Pipeline(FeatureSettings()).push(received(heard))][:45], float)
        for heard in (packets, disturbed(packets, faults))
    )
    assert np.isfinite(bridged).sum() >= 28
    assert np.nanmax(abs(bridged - serial)) <= 0.5


def test_the_daemon_starts_without_its_bridge_says_why_and_reads_it_once_it_is_there(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    with (
        Broker(tmp_path) as broker,
        Subscriber(broker) as subscriber,
        daemon(f"socket://{address}", broker, tmp_path / "data"),
    ):
        subscriber.wait_for("health", lambda health: "refused" in health["problems"].get("radar", ""))
        with Background("emulate", "--listen", address, "--speed", 50) as emulator:
            assert emulator.first_line() == f"socket://{address}"
            subscriber.wait_for("reading", lambda reading: reading["status"] == "breathing")
        subscriber.wait_for("reading", lambda reading: reading["status"] == "sensor_lost", fresh=True)
