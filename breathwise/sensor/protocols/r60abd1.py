"""MicRadar R60ABD1 and Seeed MR60BHA1: `53 59` frames with a sum check, in two dialects."""

from collections import deque
from collections.abc import Callable
from typing import Literal, NamedTuple

from breathwise.sensor.protocols.frames import Framing, ModuleDecoder, Report

Dialect = Literal["current", "2022"]

START, END = b"\x53\x59", b"\x54\x43"
HEADER_BYTES = 6
TRAILER_BYTES = 1 + len(END)
MAX_PAYLOAD_BYTES = 64  # the header has no check, so a false one must not hold up frames for long
QUERY_BIT = 0x0080
WAVEFORM_ZERO = 128
SAMPLES_PER_FRAME = 5


def encode_frame(code: int, payload: bytes) -> bytes:
    """A whole frame. `code` is the control byte followed by the command byte."""
    body = START + code.to_bytes(2) + len(payload).to_bytes(2) + payload
    return body + bytes([sum(body) % 256]) + END


def _frame_bytes(header: bytes) -> int | None:
    length = int.from_bytes(header[4:])
    return HEADER_BYTES + length + TRAILER_BYTES if length <= MAX_PAYLOAD_BYTES else None


def _is_intact(frame: bytes) -> bool:
    return frame.endswith(END) and sum(frame[:-TRAILER_BYTES]) % 256 == frame[-TRAILER_BYTES]


def _estimate(payload: bytes) -> int | None:
    """The module's own estimate; None for zero, which is its word for none."""
    return int.from_bytes(payload) or None


def _waveform(payload: bytes) -> list[int]:
    return [level - WAVEFORM_ZERO for level in payload]


class Field(NamedTuple):
    name: str
    code: int
    n_bytes: int
    read: Callable[[bytes], object] = int.from_bytes


FIRMWARE_CODE = 0x02A4
_SHARED_FIELDS = (
    Field("keep_alive", 0x0101, 1),
    Field("started", 0x0501, 1),
    Field("present", 0x8001, 1, any),
    Field("motion", 0x8002, 1),
    Field("movement", 0x8003, 1),
)
# No code has the same length in both dialects, except 8102: the breath rate now, the heart rate in 2022.
AMBIGUOUS_CODE = 0x8102
FIELDS: dict[Dialect | None, tuple[Field, ...]] = {
    None: _SHARED_FIELDS,
    "current": (
        *_SHARED_FIELDS,
        Field("distance_cm", 0x8004, 2, _estimate),
        Field("breath_status", 0x8101, 1),
        Field("breath_rate_bpm", AMBIGUOUS_CODE, 1, _estimate),
        Field("waveform", 0x8105, SAMPLES_PER_FRAME, _waveform),
        Field("heart_rate_bpm", 0x8502, 1, _estimate),
        Field("heart_waveform", 0x8505, SAMPLES_PER_FRAME, _waveform),
    ),
    "2022": (
        *_SHARED_FIELDS,
        Field("heart_rate_bpm", AMBIGUOUS_CODE, 1, _estimate),
        Field("heart_waveform", 0x8103, SAMPLES_PER_FRAME, _waveform),
        Field("breath_status", 0x8104, 1),
        Field("breath_rate_bpm", 0x8105, 1, _estimate),
        Field("waveform", 0x8106, SAMPLES_PER_FRAME, _waveform),
        Field("position_warning", 0x8107, 1),
        Field("distance_cm", 0x8108, 2, _estimate),
        Field("angle", 0x8109, 2),
    ),
}
_DIALECT_BY_SHAPE: dict[tuple[int, int], Dialect] = {
    (0x8004, 2): "current",
    (0x8105, SAMPLES_PER_FRAME): "current",
    (0x8502, 1): "current",
    (0x8105, 1): "2022",
    (0x8106, SAMPLES_PER_FRAME): "2022",
}

FIRMWARE_QUERY = encode_frame(FIRMWARE_CODE, b"\x0f")
PRESENCE_QUERY = encode_frame(0x8081, b"\x0f")
PRESENCE_ON = encode_frame(0x8000, b"\x01")
BREATHING_ON = encode_frame(0x8100, b"\x01")
WAVEFORM_ON = encode_frame(0x810C, b"\x01")
REAL_TIME_MODE = encode_frame(0x840F, b"\x00")


class _Step(NamedTuple):
    frame: bytes
    then_wait_s: float
    is_setting: bool = True


# Repeated settings can hang a module, so each goes out once, and only while there is no waveform.
_START_UP = (
    _Step(FIRMWARE_QUERY, 0.3, is_setting=False),
    _Step(PRESENCE_QUERY, 1.0, is_setting=False),
    _Step(PRESENCE_ON, 0.3),
    _Step(BREATHING_ON, 0.3),
    _Step(WAVEFORM_ON, 3.0),
    _Step(REAL_TIME_MODE, 0.0),
)


class R60abd1Decoder(ModuleDecoder):
    kind = "r60abd1"
    framing = Framing(START, HEADER_BYTES, _frame_bytes, _is_intact)
    lasting_reports = frozenset({"firmware", "dialect", "present", "motion", "breath_status"})

    def __init__(self) -> None:
        super().__init__()
        self._dialect: Dialect | None = None
        self._steps = deque(_START_UP)
        self._next_step_s = float("-inf")

    def interpret(self, frame: bytes) -> Report:
        code, payload = int.from_bytes(frame[2:4]), frame[HEADER_BYTES:-TRAILER_BYTES]
        if code == FIRMWARE_CODE:
            return {"firmware": payload.decode("ascii", "replace").strip("\0 ")}
        shape = (code & ~QUERY_BIT, len(payload))
        self._dialect = _DIALECT_BY_SHAPE.get(shape, self._dialect)
        for field in FIELDS[self._dialect]:
            if (field.code, field.n_bytes) == shape:
                if field.name == "started" and self.has_waveform:  # a power cut has undone the settings
                    self._steps, self.has_waveform = deque(_START_UP), False
                return {field.name: field.read(payload), "dialect": self._dialect}
        return {"dialect": self._dialect}  # header, sum and trailer identify the family by themselves

    def due_command(self, now_s: float) -> bytes:
        if not self._steps or now_s < self._next_step_s:
            return b""
        step = self._steps.popleft()
        self._next_step_s = now_s + step.then_wait_s
        return b"" if step.is_setting and self.has_waveform else step.frame
