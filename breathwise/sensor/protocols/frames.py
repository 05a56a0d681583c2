"""What the binary modules share: finding frames amid junk, and keeping what they report for a while."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from breathwise.sensor.protocols.arrival_clock import ArrivalClock
from breathwise.sensor.protocols.decoder import SIMULATED_MARK, Decoder, SampleBatch

REPORT_LIFE_S = 10.0

Report = dict[str, Any]


@dataclass(frozen=True)
class Framing:
    """How a module's frames start, how long they are and how they are checked.

    `frame_bytes` gives a frame's whole length from its header, or None if that is no valid header.
    """

    start: bytes
    header_bytes: int
    frame_bytes: Callable[[bytes], int | None]
    is_intact: Callable[[bytes], bool]


class FrameCutter:
    """Finds frames amid junk. It cuts by length, and moves on by one byte after a failed check."""

    def __init__(self, framing: Framing, counters: Counter[str]) -> None:
        self._framing = framing
        self._counters = counters
        self._unfinished = b""

    def cut(self, data: bytes) -> list[bytes]:
        framing, data = self._framing, self._unfinished + data
        frames: list[bytes] = []
        position = 0
        while (start := data.find(framing.start, position)) >= 0:
            header = data[start : start + framing.header_bytes]
            length = framing.frame_bytes(header) if len(header) == framing.header_bytes else len(header) + 1
            if length is None:
                position = start + 1
            elif start + length > len(data):
                break
            elif framing.is_intact(frame := data[start : start + length]):
                frames.append(frame)
                position = start + length
            else:
                self._counters["bad_frames"] += 1
                position = start + 1
        else:
            start = max(position, len(data) - len(framing.start) + 1)
        self._unfinished = data[start:]
        self._counters["frames"] += len(frames)
        self._counters["junk_bytes"] += start - sum(map(len, frames))
        return frames


class ModuleDecoder(Decoder):
    framing: ClassVar[Framing]
    # Reports that come once or only on change stay true for as long as the module talks at all.
    lasting_reports: ClassVar[frozenset[str]]

    def __init__(self) -> None:
        super().__init__()
        self._cutter = FrameCutter(self.framing, self.counters)
        self._clock = ArrivalClock()
        self._reports: dict[str, tuple[object, float]] = {}
        self._last_frame_s = 0.0
        self.has_waveform = False

    @abstractmethod
    def interpret(self, frame: bytes) -> Report:
        """An intact frame's values; empty for an unknown type. `waveform` lists breathing samples."""

    def follows_a_loss(self, frame: bytes) -> bool:
        """Whether the frame shows that too many before it were lost to join the waveform up."""
        return False

    def feed(self, data: bytes, arrival_s: float) -> list[SampleBatch]:
        waveform: list[float] = []
        for frame in self._cutter.cut(data):
            if self.follows_a_loss(frame):
                self._clock, waveform = ArrivalClock(), []
            report = self.interpret(frame)
            self._last_frame_s = arrival_s
            self.is_recognised |= bool(report)
            self.is_simulated |= SIMULATED_MARK in report.values()
            waveform += report.pop("waveform", [])
            self._reports.update((name, (value, arrival_s)) for name, value in report.items())
        self.has_waveform |= bool(waveform)
        batches = self._clock.stamp(waveform, arrival_s)
        self.is_catching_up = bool(waveform) and self._clock.is_catching_up
        if waveform:
            self.is_untimed = not batches
        return batches

    def reports(self, now_s: float) -> dict[str, object]:
        return {
            name: value
            for name, (value, heard_s) in self._reports.items()
            if now_s - (self._last_frame_s if name in self.lasting_reports else heard_s) <= REPORT_LIFE_S
        }
