"""What every decoder takes and gives. None does I/O or reads a clock."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

from breathwise.sensor.samples import Samples

# A stream or table that holds this text comes from the simulator, and what is logged from it says so.
SIMULATED_MARK = "breathwise: simulated"
# A text stream that holds this is played at another speed on purpose, so its clock is not wrong.
REPLAY_MARK = "breathwise: replay"


@dataclass(frozen=True)
class SampleBatch:
    """Samples on the sensor's own clock. With `is_new_clock`, their times say nothing about earlier ones."""

    samples: Samples
    is_new_clock: bool


class Decoder(ABC):
    """Turns one connection's bytes into samples, in bounded memory and without ever raising.

    `counters` has `frames` (valid lines or frames), `bad_frames` and `junk_bytes`.
    """

    kind: ClassVar[str]
    sends_time: ClassVar[bool] = False
    bauds: ClassVar[tuple[int, ...]] = (115_200,)

    def __init__(self) -> None:
        self.counters: Counter[str] = Counter()
        self.is_recognised = False
        self.is_simulated = False
        self.is_replay = False
        self.is_catching_up = False  # waveform has just come, and is held for the rest of a backlog
        self.is_untimed = False  # the last waveform that came has not been given a time
        self.complaint = ""  # why bytes in this format give no samples; completes "The radar ..."

    @abstractmethod
    def feed(self, data: bytes, arrival_s: float) -> list[SampleBatch]:
        """Take the bytes that had arrived by `arrival_s`, cut anywhere."""

    def due_command(self, now_s: float) -> bytes:
        """What to send to the sensor now; mostly nothing."""
        return b""

    def reports(self, now_s: float) -> dict[str, object]:
        """What the sensor has lately said besides its waveform."""
        return {}
