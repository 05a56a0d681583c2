import json
import struct
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breathwise.features import FeatureSettings, Pipeline
from breathwise.sensor.emulator import Mr60bha2Voice, R60abd1Voice
from breathwise.sensor.protocols import mr60bha2, r60abd1
from breathwise.sensor.protocols.frames import FrameCutter
from breathwise.sensor.protocols.mr60bha2 import FrameType, Mr60bha2Decoder
from breathwise.sensor.protocols.r60abd1 import R60abd1Decoder
from breathwise.sensor.simulator import ChestDisplacement, Person, Scene, simulate
from tests.support.wire import breathing, in_bursts, receive

JUNK = b"\x01\x01\x00it's working\r\n\x53\x53\x59\x81\x05\xff\x01"
EXAMPLES = {
    Mr60bha2Decoder: [
        mr60bha2.encode_frame(257, FrameType.PHASES, struct.pack("<fff", 1, 2, 3)),
        mr60bha2.encode_frame(258, 0x0A38, b"\x01"),
        mr60bha2.FIRMWARE_QUERY,
    ],
    R60abd1Decoder: [r60abd1.encode_frame(0x8105, b"SYTC\x80"), r60abd1.encode_frame(0x8003, b"\x04")],
}


def cut(decoder, pieces):
    cutter = FrameCutter(decoder.framing, Counter())
    return [frame for piece in pieces for frame in cutter.cut(piece)]


def feedings(data):
    yield [data]
    yield [bytes([byte]) for byte in data]
    yield [JUNK + data + JUNK]


def expected_report(values):
    """A test vector's values in the decoders' words."""
    renamed = {
        "beats_per_min": "heart_rate_bpm", "breaths_per_min": "breath_rate_bpm", "version": "firmware",
        "direction": "motion", "status": "breath_status", "angle_raw": "angle",
    }  # fmt: skip
    report = {renamed.get(name, name): value for name, value in values.items()}
    for name in ("id", "type", "len", "control", "command", "payload"):
        report.pop(name, None)
    for name in report.keys() & {"heart_rate_bpm", "breath_rate_bpm"}:
        report[name] = report[name] or None
    if "flag" in report and (flag := report.pop("flag")) is not None and "control" in values:
        report["position_warning"] = flag
    if "breath_phase" in report:
        report["waveform"] = [report.pop("breath_phase")]
    if "samples" in report:
        name = "heart_waveform" if values["command"] == "0x03" else "waveform"
        report[name] = [level - 128 for level in report.pop("samples")]
    if "x_m" in report:
        report["position_m"] = [report.pop("x_m"), report.pop("y_m")]
    return report


def rounded(report):
    return json.loads(json.dumps(report), parse_float=lambda text: round(float(text), 6))


def test_every_known_frame_decodes_to_its_values_or_is_rejected(real_data):
    vectors = [json.loads(line) for line in (real_data / "frames.jsonl").read_text().splitlines()]
    vectors = [vector for vector in vectors if vector["sensor"] != "K-LD7"]
    assert len(vectors) > 100
    for vector in vectors:
        data, values = bytes.fromhex(vector["hex"]), vector["values"]
        decoder = R60abd1Decoder() if data.startswith(r60abd1.START) else Mr60bha2Decoder()
        for pieces in feedings(data):
            frames = cut(decoder, pieces)
            if values.get("stream"):
                assert len(frames) == values["valid_frames"]
                assert len(data) - sum(map(len, frames)) == values["unframed_bytes"]
            else:
                assert frames == ([data] if values.get("valid", True) else []), vector
        if frames != [data]:
            continue
        if "control" in values and "payload" in values:
            code = int(values["control"], 16) << 8 | int(values["command"], 16)
            assert r60abd1.encode_frame(code, bytes.fromhex(values["payload"])) == data
            continue
        # A frame that only one dialect has tells the decoder which it is hearing.
        telling = r60abd1.encode_frame(0x8106 if "2022" in vector["sensor"] else 0x8105, bytes(5))
        decoder.feed(telling, 0.0)
        report = decoder.interpret(data)
        report.pop("dialect", None)
        assert rounded(report) == expected_report(values), vector


@pytest.mark.parametrize("decoder", EXAMPLES)
def test_frames_are_found_whole_byte_by_byte_and_amid_junk(decoder):
    for pieces in feedings(JUNK.join(EXAMPLES[decoder])):
        assert cut(decoder, pieces) == EXAMPLES[decoder]


@pytest.mark.parametrize("decoder", EXAMPLES)
def test_any_flipped_bit_or_lost_byte_costs_that_frame_alone(decoder):
    first, *rest = EXAMPLES[decoder]
    rest = rest * 8
    for index in range(len(first)):
        for byte in [b"", *(bytes([first[index] ^ 1 << bit]) for bit in range(8))]:
            assert cut(decoder, [first[:index] + byte + first[index + 1 :], *rest]) == rest


@given(st.sampled_from(list(FrameType)), st.binary(max_size=48))
def test_any_payload_leaves_the_published_reports_finite(frame_type, payload):
    decoder = Mr60bha2Decoder()
    decoder.feed(mr60bha2.encode_frame(0, frame_type, payload), 0.0)
    assert decoder.counters["frames"] == 1
    estimates = [value for name, value in decoder.reports(0.0).items() if name.endswith(("_bpm", "_cm"))]
    assert all(value is None or np.isfinite(value) for value in estimates)


def test_a_target_list_may_have_heights():
    payload = struct.pack("<Ifffii", 1, 0.5, 1.0, 9.0, -2, 3)
    report = Mr60bha2Decoder().interpret(mr60bha2.encode_frame(0, FrameType.TARGETS, payload))
    assert report == {"targets": [{"x_m": 0.5, "y_m": 1.0, "doppler_index": -2, "cluster_id": 3}]}


def test_reports_expire_but_presence_lasts_while_the_module_talks():
    decoder = R60abd1Decoder()
    decoder.feed(r60abd1.encode_frame(0x8081, b"\x01") + r60abd1.encode_frame(0x8502, b"\x46"), 0.0)
    assert decoder.reports(9.0) == {"present": True, "heart_rate_bpm": 70, "dialect": "current"}
    decoder.feed(r60abd1.encode_frame(0x0101, b"\x0f"), 15.0)
    assert decoder.reports(15.0).keys() == {"present", "keep_alive", "dialect"}
    assert decoder.reports(26.0) == {}


def test_a_rate_is_withheld_until_the_dialect_says_whose_it_is():
    decoder, rate = R60abd1Decoder(), r60abd1.encode_frame(0x8102, b"\x3c")
    assert decoder.interpret(rate) == {"dialect": None}
    decoder.interpret(r60abd1.encode_frame(0x8105, b"\x0c"))
    assert decoder.interpret(rate) == {"heart_rate_bpm": 60, "dialect": "2022"}


def commands(decoder, from_s=0):
    return [(t, frame) for t in np.arange(from_s, from_s + 60, 0.1) if (frame := decoder.due_command(t))]


def test_an_r60abd1_gets_each_documented_command_once_and_spaced_out():
    times_s, frames = zip(*commands(R60abd1Decoder()), strict=True)
    assert [frame[2:-2].hex() for frame in frames] == [
        "02a400010f62", "808100010fbd", "80000001012e", "81000001012f", "810c0001013b", "840f00010040",
    ]  # fmt: skip
    assert np.diff(times_s).min() > 0.29


def test_settings_are_left_alone_while_the_waveform_flows_and_resent_after_a_power_cut():
    decoder = R60abd1Decoder()
    decoder.feed(r60abd1.encode_frame(0x8105, bytes(5)), 0.0)
    assert [frame for _, frame in commands(decoder)] == [r60abd1.FIRMWARE_QUERY, r60abd1.PRESENCE_QUERY]
    decoder.feed(r60abd1.encode_frame(0x0501, b"\x0f"), 60.0)
    assert r60abd1.WAVEFORM_ON in [frame for _, frame in commands(decoder, 60)]


def test_an_mr60bha2_is_asked_only_for_its_version_and_only_once_it_is_understood():
    decoder = Mr60bha2Decoder()
    assert commands(decoder) == []
    decoder.feed(EXAMPLES[Mr60bha2Decoder][0], 0.0)
    assert [frame.hex() for _, frame in commands(decoder)] == ["0100010000ffffff"]


@pytest.mark.parametrize("rate_hz", [8, 16.4, 20])
def test_bursty_arrivals_get_even_times_at_the_true_rate(rate_hz):
    packets = list(Mr60bha2Voice([breathing(120)], report_rate_hz=rate_hz).packets())
    samples = receive(in_bursts(packets))
    assert len(samples) == len(packets)
    assert samples.time_s[-1] == pytest.approx(packets[-1][0], abs=0.3)
    assert np.diff(samples.time_s)[100:] == pytest.approx(1 / rate_hz, rel=0.05)


def test_lost_frames_do_not_make_time_run_slow():
    packets = list(Mr60bha2Voice([breathing(120)]).packets())
    samples = receive(in_bursts(packet for index, packet in enumerate(packets) if index % 20))
    assert samples.time_s[-1] == pytest.approx(120, abs=0.4)
    assert np.diff(samples.time_s).max() < 0.1


def test_a_pause_is_a_gap_but_a_stalled_reader_is_not():
    packets = list(Mr60bha2Voice([breathing(60)]).packets())
    paused = receive(in_bursts(packet for packet in packets if not 20 < packet[0] < 25))
    stalled = receive(in_bursts((25 if 20 < time_s < 25 else time_s, data) for time_s, data in packets))
    assert np.diff(paused.time_s).max() == pytest.approx(5, abs=0.5)
    assert np.diff(stalled.time_s).max() < 0.1


@pytest.mark.parametrize(("before_hz", "after_hz"), [(8, 20), (20, 8)])
def test_a_new_report_rate_is_learnt(before_hz, after_hz):
    before, after = (
        Mr60bha2Voice([breathing(30)], report_rate_hz=hz).packets() for hz in (before_hz, after_hz)
    )
    samples = receive(in_bursts([*before, *((30 + time_s, data) for time_s, data in after)]))
    assert (np.diff(samples.time_s) > 0).all()
    assert np.diff(samples.time_s)[-100:].mean() == pytest.approx(1 / after_hz, rel=0.02)


def test_the_same_breathing_gives_the_same_rate_through_every_module():
    chunks = list(simulate(Person(rate_bpm=16), [Scene("calm", 91)], front_end=ChestDisplacement()))
    voices = [Mr60bha2Voice(chunks, report_rate_hz=rate_hz) for rate_hz in (8, 16, 20)]
    voices += [R60abd1Voice(chunks), R60abd1Voice(chunks, dialect="2022")]
    voices[3].answer(r60abd1.WAVEFORM_ON)
    rates_bpm = []
    for voice in voices:
        measurements = Pipeline(FeatureSettings()).push(receive(in_bursts(voice.packets())))
        rates_bpm.append([found.rate_bpm for found in measurements if 45 <= found.t_s <= 85])
    assert np.ptp(rates_bpm, axis=0).max() <= 0.5
    assert np.mean(rates_bpm) == pytest.approx(16, abs=1)
