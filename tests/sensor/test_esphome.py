"""Keys and faults of `esphome://`, against a stand-in. tests/esphome has ESPHome's own server."""

import base64
import sys
from contextlib import closing

import numpy as np
import pytest
from click.testing import CliRunner

from breathwise import InputError
from breathwise.cli import main
from breathwise.sensor.emulator import Mr60bha2Voice, TextVoice
from breathwise.sensor.live import esphome
from breathwise.sensor.live.radar import Radar
from breathwise.sensor.protocols.mr60bha2 import FIRMWARE_QUERY
from tests.support.esphome import KEY, StandInKit
from tests.support.waiting import wait_until
from tests.support.wire import breathing, read_until

WRONG_KEY = base64.b64encode(bytes(32)).decode()


def as_bytes(voice):
    return b"".join(packet for _, packet in voice.packets())


@pytest.fixture
def kit(monkeypatch):
    monkeypatch.setenv(esphome.KEY_VARIABLE, KEY)
    with StandInKit(("Other", "Radar"), stale=as_bytes(TextVoice([breathing(2, n_channels=2)]))) as kit:
        yield kit


def test_the_radar_is_read_encrypted_and_without_stale_bytes(kit, tmp_path, monkeypatch):
    monkeypatch.setenv(esphome.KEY_VARIABLE, WRONG_KEY)
    (key_file := tmp_path / "key").write_text(f'"{KEY}"\r\n')
    with closing(Radar(kit.address, "auto", kit_key_file=key_file)) as radar:
        radar.open()
        kit.send(lines := as_bytes(TextVoice([breathing(2)])))
        samples = read_until(radar, len)
    np.testing.assert_array_equal(samples.values, breathing(2).values[: len(samples)])
    assert lines[:40] not in kit.wire


def test_commands_reach_the_radar_and_a_lost_link_is_named_and_mended(kit, monkeypatch):
    monkeypatch.setattr(esphome.EsphomeBridge, "retry_s", 0.1)
    with closing(Radar(kit.address, "auto")) as radar:
        radar.open()
        kit.send(as_bytes(Mr60bha2Voice([breathing(1)])))
        read_until(radar, lambda _: kit.commands == FIRMWARE_QUERY)
        kit.hang_up()
        read_until(radar, lambda _: "the link to the kit broke" in radar.problems().get("radar", ""))
        read_until(radar, lambda _: radar.counters()["reconnects"])
        kit.send(as_bytes(TextVoice([breathing(2)])))
        read_until(radar, len)
        assert radar.problems() == {}


def test_a_held_port_is_named_and_closing_frees_it(kit):
    with closing(Radar(kit.address, "auto")) as first, closing(Radar(kit.address, "auto")) as second:
        first.open()
        with pytest.raises(InputError, match="another program holds the kit's radar"):
            second.open()
        first.close()
        wait_until(lambda: kit.holder is None)
        second.open()


@pytest.mark.parametrize(
    ("key", "words"),
    [(WRONG_KEY, "the key is wrong"), ("", "the kit needs its key"), (KEY[:-4], "holds no ESPHome key")],
)
def test_a_bad_key_is_named_but_never_shown(kit, key, words):
    refused = CliRunner().invoke(main, ["probe", kit.address], env={esphome.KEY_VARIABLE: key})
    assert refused.exit_code == 2
    assert words in refused.stderr
    assert not key or key not in refused.output


def test_a_key_in_the_address_is_refused_and_never_shown(kit):
    refused = CliRunner().invoke(main, ["probe", f"{kit.address}/?key={KEY}"])
    assert "--kit-key-file" in refused.stderr
    assert KEY not in refused.output


def test_other_firmware_and_a_missing_extra_are_named(kit, monkeypatch):
    kit.proxies = ()
    with pytest.raises(InputError, match="has no serial_proxy"):
        Radar(kit.address, "auto").open()
    monkeypatch.setitem(sys.modules, esphome.__name__, None)
    with pytest.raises(InputError, match=r"breathwise\[esphome\]"):
        Radar(kit.address, "auto")
