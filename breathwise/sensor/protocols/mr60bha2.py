"""Seeed MR60BHA2 and Hi-Link HLK-LD6002: big-endian headers, little-endian payloads, XOR checks."""

import math
import struct
from collections.abc import Callable
from enum import IntEnum
from functools import reduce
from operator import xor

from breathwise.sensor.protocols.frames import Framing, ModuleDecoder, Report

START = 0x01
HEADER = struct.Struct(">BHHH")  # start, frame counter, payload length, type; its check follows
HEADER_BYTES = HEADER.size + 1
MAX_PAYLOAD_BYTES = 1024
MAX_LOST_FRAMES = 7  # one round of reports, or half a second of phases, which the arrival clock absorbs
COUNTER_PERIOD = 2**15  # this also fits a counter that wraps at 2**16
TARGET_LAYOUTS = ("<ffii", "<ff4xii")  # the second has a height, which these modules do not measure


class FrameType(IntEnum):
    DEBUG_TEXT = 0x0100
    TARGETS = 0x0A04
    PHASES = 0x0A13
    BREATH_RATE = 0x0A14
    HEART_RATE = 0x0A15
    DISTANCE = 0x0A16
    POSITION = 0x0A17
    PRESENCE = 0x0F09
    FIRMWARE = 0xFFFF


def _check(data: bytes) -> int:
    return reduce(xor, data, 0xFF)


def encode_frame(counter: int, frame_type: int, payload: bytes = b"") -> bytes:
    header = HEADER.pack(START, counter % 2**16, len(payload), frame_type)
    return b"".join(part + bytes([_check(part)]) for part in (header, payload) if part)


# The only frame ever sent. Other types start the updater or raw mode, which take the module out of service.
FIRMWARE_QUERY = encode_frame(1, FrameType.FIRMWARE)


def _frame_bytes(header: bytes) -> int | None:
    length: int = HEADER.unpack_from(header)[2]
    if length > MAX_PAYLOAD_BYTES or _check(header[:-1]) != header[-1]:
        return None
    return HEADER_BYTES + length + (length > 0)  # an empty payload has no check


def _is_intact(frame: bytes) -> bool:
    return len(frame) == HEADER_BYTES or _check(frame[HEADER_BYTES:-1]) == frame[-1]


def _estimate(payload: bytes) -> float | None:
    """The module's own estimate; None for zero, which is its word for none."""
    value: float = struct.unpack("<f", payload)[0]
    return round(value, 2) if 0 < value < math.inf else None


def _phases(payload: bytes) -> Report:
    # The total phase means different things on different firmware, so the breath phase is the waveform.
    total, breath, heart = struct.unpack("<fff", payload)
    return {"total_phase": total, "heart_phase": heart, "waveform": [breath] if math.isfinite(breath) else []}


def _distance(payload: bytes) -> Report:
    (has_target,) = struct.unpack_from("<I", payload)
    return {"distance_cm": _estimate(payload[4:]) if has_target else None}


def _targets(payload: bytes) -> Report:
    (count,), body = struct.unpack_from("<I", payload), payload[4:]
    for layout in TARGET_LAYOUTS:
        if len(body) == count * struct.calcsize(layout):
            names = ("x_m", "y_m", "doppler_index", "cluster_id")
            return {
                "targets": [dict(zip(names, row, strict=True)) for row in struct.iter_unpack(layout, body)]
            }
    return {}


def _firmware(payload: bytes) -> Report:
    project, *version = struct.unpack("4B", payload)
    return {"project": project, "firmware": ".".join(map(str, version))}


_READERS: dict[int, Callable[[bytes], Report]] = {
    FrameType.DEBUG_TEXT: lambda payload: {"text": payload.decode("ascii", "replace")},
    FrameType.TARGETS: _targets,
    FrameType.PHASES: _phases,
    FrameType.BREATH_RATE: lambda payload: {"breath_rate_bpm": _estimate(payload)},
    FrameType.HEART_RATE: lambda payload: {"heart_rate_bpm": _estimate(payload)},
    FrameType.DISTANCE: _distance,
    FrameType.POSITION: lambda payload: {"position_m": struct.unpack_from("<ff", payload)},
    FrameType.PRESENCE: lambda payload: {"present": struct.unpack_from("?", payload)[0]},
    FrameType.FIRMWARE: _firmware,
}


class Mr60bha2Decoder(ModuleDecoder):
    kind = "mr60bha2"
    bauds = (115_200, 1_382_400)
    framing = Framing(bytes([START]), HEADER_BYTES, _frame_bytes, _is_intact)
    lasting_reports = frozenset({"project", "firmware"})

    def __init__(self) -> None:
        super().__init__()
        self._has_asked = False
        self._expected_counter: int | None = None

    def follows_a_loss(self, frame: bytes) -> bool:
        """Whether the module's frame counter has leapt. Only phase frames tell, as answers may echo ours."""
        _, counter, _, frame_type = HEADER.unpack_from(frame)
        expected = self._expected_counter
        if frame_type != FrameType.PHASES:
            self._expected_counter = None if expected is None else expected + 1
            return False
        self._expected_counter = counter + 1
        return (
            expected is not None
            and MAX_LOST_FRAMES < (counter - expected) % COUNTER_PERIOD < COUNTER_PERIOD / 2
        )

    def interpret(self, frame: bytes) -> Report:
        reader = _READERS.get(HEADER.unpack_from(frame)[3])
        try:
            return reader(frame[HEADER_BYTES:-1]) if reader else {}
        except struct.error:  # a known type with a layout of some other firmware
            return {}

    def due_command(self, now_s: float) -> bytes:
        # Sent at a wrong baud, the query would reach the module as some other frame.
        if self._has_asked or not self.is_recognised:
            return b""
        self._has_asked = True
        return FIRMWARE_QUERY
