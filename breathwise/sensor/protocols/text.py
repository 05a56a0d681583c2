"""The `text` wire format: a line of `millis,i,q` or `millis,value` for each sample.

Lines carry no checksum, so a damaged one may still parse. A line that fits the one before it passes at
once. Any other is held until the following lines show whether it was damage, a gap or a new clock.
"""

import re
from collections import deque
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from breathwise.sensor.protocols.decoder import REPLAY_MARK, SIMULATED_MARK, Decoder, SampleBatch
from breathwise.sensor.samples import MAX_STEP_S, Samples

MAX_LINE_BYTES = 256
WRAP_MS = 2**32
MAX_GAP_MS = 3_600_000  # a longer leap is taken for another clock
USUAL_STEPS = 2.5  # lets one lost line pass without delay
STEP_SMOOTHING = 0.05
EVEN_LINES = 3  # so many held lines confirm each other if their steps are alike,
UNEVEN_LINES = 8  # and so many whatever their steps
EVEN_STEP_RATIO = 4
RECENT_VALUES = 32
CUT_VALUE_SPREADS = 4
UNTIMED_LINES = 20  # so many dropped in a row are no damage
UNTIMED = (
    "prints numbers, but its clock stands still from line to line, as whole seconds do, or leaps, as "
    "microseconds do; each line must start with the time in milliseconds: `millis,i,q`"
)

# The bounded digits keep every value finite, even as a 32-bit float.
_VALUE = rb"[ \t]*([-+]?(?:\d{1,18}(?:\.\d*)?|\.\d+)(?:[eE](?:-\d+|\+?[01]?\d))?)[ \t]*"
_LINE = re.compile(rb"[ \t]*(\d{1,15}(?:\.\d*)?)[ \t]*," + _VALUE + rb"(?:," + _VALUE + rb")?")


class _Line(NamedTuple):
    millis: float
    values: tuple[float, ...]
    last_field_bytes: int


def _step_ms(earlier: _Line, later: _Line) -> float:
    """Time between two lines across a wrap; vast if it runs backwards or the channels differ."""
    if len(earlier.values) != len(later.values):
        return WRAP_MS
    return (later.millis - earlier.millis) % WRAP_MS or WRAP_MS


class TextDecoder(Decoder):
    kind = "text"
    sends_time = True

    def __init__(self) -> None:
        super().__init__()
        self._unfinished = b""
        self._last: _Line | None = None
        self._held: list[_Line] = []
        self._recent: deque[float] = deque(maxlen=RECENT_VALUES)
        self._n_dropped_in_a_row = 0
        self._usual_step_ms = 0.0
        self._origin_ms = 0.0
        self._is_new_clock = True
        self._rows: list[tuple[float, ...]] = []
        self._batches: list[SampleBatch] = []

    def feed(self, data: bytes, arrival_s: float) -> list[SampleBatch]:
        *lines, unfinished = (self._unfinished + data).replace(b"\r", b"\n").split(b"\n")
        # One byte over the limit is kept, so that the end of an overlong line cannot pass for a line.
        self._unfinished = unfinished[: MAX_LINE_BYTES + 1]
        self.counters["junk_bytes"] += len(unfinished) - len(self._unfinished)
        for text in filter(None, lines):
            self._read(text)
        self._close_batch()
        self.complaint = UNTIMED if self._n_dropped_in_a_row >= UNTIMED_LINES else ""
        batches, self._batches = self._batches, []
        return batches

    def _read(self, text: bytes) -> None:
        if len(text) <= MAX_LINE_BYTES and (match := _LINE.fullmatch(text)):
            millis, first, second = match.groups()
            values = (float(first),) if second is None else (float(first), float(second))
            self._judge(_Line(float(millis), values, len(second or first)))
        elif text.endswith(SIMULATED_MARK.encode()):
            self.is_simulated = True
        elif text.endswith(REPLAY_MARK.encode()):
            self.is_replay = True
        elif not text.startswith(b"#"):
            self.counters["junk_bytes"] += len(text)

    def _judge(self, line: _Line) -> None:
        if self._last is not None:
            step_ms = _step_ms(self._last, line)
            if step_ms <= USUAL_STEPS * self._usual_step_ms and not self._looks_cut(self._last, line):
                self._usual_step_ms += STEP_SMOOTHING * (step_ms - self._usual_step_ms)
                self._drop_held()
                self._accept(line)
                return
        if self._held and _step_ms(self._held[-1], line) > 1000 * MAX_STEP_S:
            self._drop_held()
        self._held.append(line)
        steps_ms = [_step_ms(*pair) for pair in pairwise(self._held)]
        is_even = len(self._held) >= EVEN_LINES and max(steps_ms) <= EVEN_STEP_RATIO * min(steps_ms)
        if is_even or len(self._held) >= UNEVEN_LINES:
            self._usual_step_ms = sum(steps_ms) / len(steps_ms)
            self._accept_held()

    def _looks_cut(self, last: _Line, line: _Line) -> bool:
        """Whether the last field has lost its end: it is shorter than before, and far from recent values."""
        if line.last_field_bytes >= last.last_field_bytes or len(self._recent) < RECENT_VALUES:
            return False
        spread = max(self._recent) - min(self._recent)
        return 0 < CUT_VALUE_SPREADS * spread < abs(line.values[-1] - last.values[-1])

    def _drop_held(self) -> None:
        if self._held:
            self.counters["bad_frames"] += len(self._held)
            self._n_dropped_in_a_row += len(self._held)
            self._held.clear()

    def _accept_held(self) -> None:
        if self._last is None or _step_ms(self._last, self._held[0]) > MAX_GAP_MS:
            self._close_batch()
            self._is_new_clock, self._origin_ms, self._last = True, self._held[0].millis, None
        for line in self._held:
            self._accept(line)
        self._held.clear()
        self.is_recognised = True

    def _accept(self, line: _Line) -> None:
        if self._last is not None and abs(line.millis - self._last.millis) > MAX_GAP_MS:
            self._origin_ms += WRAP_MS * round((line.millis - self._last.millis) / WRAP_MS)
        self._last, self._n_dropped_in_a_row = line, 0
        self._recent.append(line.values[-1])
        self._rows.append((line.millis - self._origin_ms, *line.values))

    def _close_batch(self) -> None:
        if self._rows:
            rows = np.array(self._rows)
            self._batches.append(SampleBatch(Samples(rows[:, 0] / 1000, rows[:, 1:]), self._is_new_clock))
            self.counters["frames"] += len(rows)
            self._rows, self._is_new_clock = [], False


def encode_lines(samples: Samples) -> list[bytes]:
    """A line for each sample, exact to the microsecond and with every digit of the values."""
    millis = np.round(samples.time_s * 1000 % WRAP_MS, 3)
    rows = np.column_stack([millis, samples.values]).tolist()
    return [(",".join(repr(number).removesuffix(".0") for number in row) + "\n").encode() for row in rows]
