"""Samples in each sensor's words. A voice does no I/O: it says which bytes are due when."""

import itertools
import struct
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from breathwise.errors import InputError
from breathwise.sensor.capture import Capture
from breathwise.sensor.protocols import mr60bha2, r60abd1
from breathwise.sensor.protocols.decoder import SIMULATED_MARK
from breathwise.sensor.protocols.frames import FrameCutter
from breathwise.sensor.protocols.mr60bha2 import FrameType
from breathwise.sensor.protocols.text import TextDecoder, encode_lines
from breathwise.sensor.samples import MAX_STEP_S, Samples

Packet = tuple[float, bytes]

USUAL_REPORT_RATE_HZ = 16.4
# The emulated modules measure nothing: these stand in for their own estimates.
DISTANCE_CM = 80
HEART_RATE_BPM = 68
_MARK = SIMULATED_MARK.encode()


class Voice(ABC):
    """Encodes samples in one sensor's wire format, and answers commands as that sensor does."""

    kind: str | None = None  # of the decoder that understands it
    sends_time = False

    @abstractmethod
    def packets(self) -> Iterator[Packet]:
        """Bytes, each with the second at which it is due."""

    def greeting(self) -> bytes:
        """What each new reader gets first."""
        return b""

    def answer(self, commands: bytes) -> bytes:
        return b""

    def require_speed(self, speed: float) -> None:
        if not speed > 0:
            raise InputError(f"--speed must be above 0, not {speed}")
        if speed != 1 and not self.sends_time:
            raise InputError(
                "--speed needs --sensor text: a module sends no time, so fast frames mean fast breaths"
            )


class TextVoice(Voice):
    kind = TextDecoder.kind
    sends_time = True

    def __init__(self, chunks: Iterable[Samples], *, simulated: bool = False) -> None:
        self._chunks = chunks
        self._is_simulated = simulated

    def greeting(self) -> bytes:
        return b"# " + _MARK + b"\n" if self._is_simulated else b""

    def packets(self) -> Iterator[Packet]:
        for chunk in self._chunks:
            yield from zip(chunk.time_s.tolist(), encode_lines(chunk), strict=True)


class CaptureVoice(Voice):
    """The very bytes of a capture, at their arrival times."""

    def __init__(self, capture: Capture, duration_s: float = np.inf) -> None:
        self._capture = capture
        self._duration_s = duration_s
        self.sends_time = capture.kind == TextDecoder.kind

    def packets(self) -> Iterator[Packet]:
        return itertools.takewhile(lambda packet: packet[0] < self._duration_s, self._capture.records())


class Mr60bha2Voice(Voice):
    """One channel as the breath phase, `report_rate_hz` times a second."""

    kind = mr60bha2.Mr60bha2Decoder.kind

    def __init__(
        self,
        chunks: Iterable[Samples],
        *,
        report_rate_hz: float = USUAL_REPORT_RATE_HZ,
        simulated: bool = False,
    ) -> None:
        self._waveform = _resample(chunks, report_rate_hz)
        self._is_simulated = simulated
        self._counter = itertools.count()
        self._cutter = FrameCutter(mr60bha2.Mr60bha2Decoder.framing, Counter())

    def _frame(self, frame_type: FrameType, payload: bytes) -> bytes:
        return mr60bha2.encode_frame(next(self._counter), frame_type, payload)

    def greeting(self) -> bytes:
        return self._frame(FrameType.DEBUG_TEXT, _MARK) if self._is_simulated else b""

    def answer(self, commands: bytes) -> bytes:
        n_queries = self._cutter.cut(commands).count(mr60bha2.FIRMWARE_QUERY)
        return self._frame(FrameType.FIRMWARE, bytes(4)) if n_queries else b""

    def packets(self) -> Iterator[Packet]:
        reported_s = -1
        for time_s, value in self._waveform:
            packet = self._frame(FrameType.PHASES, np.array([value, value, 0], "<f4").tobytes())
            if int(time_s) > reported_s:
                reported_s = int(time_s)
                packet += self._frame(FrameType.PRESENCE, b"\x01\x00")
                packet += self._frame(FrameType.DISTANCE, struct.pack("<If", 1, DISTANCE_CM))
                packet += self._frame(FrameType.HEART_RATE, struct.pack("<f", HEART_RATE_BPM))
                packet += self._frame(FrameType.BREATH_RATE, struct.pack("<f", 0))
            yield time_s, packet


class R60abd1Voice(Voice):
    """One channel as five 8-bit samples a second. The current dialect sends them only once switched on."""

    kind = r60abd1.R60abd1Decoder.kind
    AGC_SAMPLES = 100
    FULL_SCALE = 100

    def __init__(
        self, chunks: Iterable[Samples], *, dialect: r60abd1.Dialect = "current", simulated: bool = False
    ) -> None:
        self._waveform = _resample(chunks, r60abd1.SAMPLES_PER_FRAME)
        self._fields = {field.name: field for field in r60abd1.FIELDS[dialect]}
        self._is_waveform_on = dialect == "2022"
        self._is_simulated = simulated
        self._cutter = FrameCutter(r60abd1.R60abd1Decoder.framing, Counter())

    def _frame(self, name: str, value: int) -> bytes:
        field = self._fields[name]
        return r60abd1.encode_frame(field.code, value.to_bytes(field.n_bytes))

    def _firmware(self) -> bytes:
        return r60abd1.encode_frame(r60abd1.FIRMWARE_CODE, _MARK if self._is_simulated else b"emulated")

    def greeting(self) -> bytes:
        return self._firmware() if self._is_simulated else b""

    def answer(self, commands: bytes) -> bytes:
        frames = self._cutter.cut(commands)
        self._is_waveform_on |= r60abd1.WAVEFORM_ON in frames
        replies = {
            r60abd1.FIRMWARE_QUERY: self._firmware(),
            r60abd1.PRESENCE_QUERY: self._frame("present", 1),
        }
        return b"".join(replies.get(frame, frame) for frame in frames)  # a setting is confirmed by its echo

    def packets(self) -> Iterator[Packet]:
        levels = bytearray()
        for time_s, level in self._levels():
            levels.append(level)
            if len(levels) == r60abd1.SAMPLES_PER_FRAME:
                estimates = {
                    "distance_cm": DISTANCE_CM,
                    "heart_rate_bpm": HEART_RATE_BPM,
                    "breath_rate_bpm": 0,
                }
                yield time_s, b"".join(itertools.starmap(self._frame, {"movement": 1, **estimates}.items()))
                if self._is_waveform_on:
                    yield time_s, self._frame("waveform", int.from_bytes(levels))
                levels.clear()

    def _levels(self) -> Iterator[tuple[float, int]]:
        """Follow the signal's centre and peak, so that any scale fills the eight bits."""
        centre = peak = 0.0
        for count, (time_s, value) in enumerate(self._waveform, start=1):
            centre += (value - centre) / min(count, self.AGC_SAMPLES)
            peak = max(abs(value - centre), peak * (1 - 1 / self.AGC_SAMPLES))
            yield time_s, r60abd1.WAVEFORM_ZERO + round(self.FULL_SCALE * (value - centre) / (peak or 1))


VOICES: dict[str, Callable[..., Voice]] = {
    voice.kind: voice for voice in Voice.__subclasses__() if voice.kind
}


def _resample(chunks: Iterable[Samples], rate_hz: float) -> Iterator[tuple[float, float]]:
    """One channel at an even rate, with nothing inside its gaps. Two channels are refused at once."""
    filled = filter(len, chunks)
    first = list(itertools.islice(filled, 1))
    if first and first[0].n_channels != 1:
        raise InputError(
            "a module sends one channel, not I and Q; use --sensor text, or pick one with --columns"
        )
    return _interpolate(itertools.chain(first, filled), rate_hz)


def _interpolate(chunks: Iterable[Samples], rate_hz: float) -> Iterator[tuple[float, float]]:
    known = Samples.empty()
    n_done = 0
    for chunk in chunks:
        known = Samples.join([known[-1:], chunk])
        time_s = np.arange(n_done, int(known.time_s[-1] * rate_hz) + 1) / rate_hz
        n_done += len(time_s)
        steps_s = np.diff(known.time_s, append=known.time_s[-1])
        time_s = time_s[steps_s[np.searchsorted(known.time_s, time_s, side="right") - 1] <= MAX_STEP_S]
        values = np.interp(time_s, known.time_s, known.values[:, 0])
        yield from zip(time_s.tolist(), values.tolist(), strict=True)
