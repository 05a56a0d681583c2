"""Bytes and their arrival times to samples on one timeline, for a live port and a capture alike."""

from collections import Counter

import numpy as np

from breathwise.sensor.live.clock_check import LEG_S, ClockCheck
from breathwise.sensor.protocols import AUTO, DECODERS, known_kind
from breathwise.sensor.protocols.decoder import Decoder, SampleBatch
from breathwise.sensor.samples import TIME_DECIMALS, Samples

MIN_GAP_S = 1.0  # long enough that nothing downstream bridges it
COUNTERS = ("bytes", "samples", "frames", "bad_frames", "junk_bytes", "clock_restarts")


class Receiver:
    """Decodes a sensor's bytes into samples on one timeline.

    Times start at zero and rise strictly, whatever the sensor's clock and the connection do.

    With `auto`, every decoder hears the bytes until one recognises them, so detection costs no sample.
    `clock` judges the times of a sensor that sends its own.
    """

    def __init__(self, kind: str, clock_leg_s: float = LEG_S) -> None:
        self.clock = ClockCheck(clock_leg_s)
        self._decoder_types = list(DECODERS.values()) if kind == AUTO else [DECODERS[known_kind(kind)]]
        self._candidates = [decoder_type() for decoder_type in self._decoder_types]
        self._counters = Counter(dict.fromkeys(COUNTERS, 0))
        self._offset_s = 0.0
        self._last_time_s: float | None = None
        self._last_arrival_s = 0.0

    @property
    def decoder(self) -> Decoder | None:
        """The decoder in use; None while detecting."""
        return self._candidates[0] if len(self._candidates) == 1 else None

    @property
    def is_recognised(self) -> bool:
        return self._candidates[0].is_recognised

    @property
    def complaint(self) -> str:
        """Why bytes that are in a sensor's format give no samples, if that is so."""
        return max(decoder.complaint for decoder in self._candidates)

    @property
    def bauds(self) -> tuple[int, ...]:
        """The speeds at which these sensors are sold, the commonest first."""
        return tuple(dict.fromkeys(baud for decoder in self._decoder_types for baud in decoder.bauds))

    def counters(self) -> dict[str, int]:
        total = self._counters.copy()
        total.update(self._candidates[0].counters)
        return dict(total)

    def restart(self) -> None:
        """Begin a new connection: what follows may be another sensor, and comes after a gap."""
        self._counters.update(self._candidates[0].counters)
        self.clock = ClockCheck(self.clock.leg_s)
        self._candidates = [decoder_type() for decoder_type in self._decoder_types]

    def feed(self, data: bytes, arrival_s: float) -> list[Samples]:
        self._counters["bytes"] += len(data)
        for decoder in self._candidates:
            batches = decoder.feed(data, arrival_s)
            if decoder.is_recognised:
                self._candidates = [decoder]
                chunks = [samples for batch in batches if len(samples := self._place(batch, arrival_s))]
                if chunks and decoder.sends_time:
                    is_played = decoder.is_replay or decoder.is_simulated
                    self.clock.add(float(chunks[-1].time_s[-1]), arrival_s, may_be_replay=is_played)
                return chunks
        return []

    def _place(self, batch: SampleBatch, arrival_s: float) -> Samples:
        own_time_s = batch.samples.time_s
        if self._last_time_s is None:
            self._offset_s, self._last_time_s = -own_time_s[0], -np.inf
        elif batch.is_new_clock:
            gap_s = arrival_s - (own_time_s[-1] - own_time_s[0]) - self._last_arrival_s
            self._offset_s = self._last_time_s + max(gap_s, MIN_GAP_S) - own_time_s[0]
            self._counters["clock_restarts"] += 1
        time_s = np.round(own_time_s + self._offset_s, TIME_DECIMALS)
        rises = np.diff(time_s, prepend=self._last_time_s) > 0  # rounding can make two times equal
        self._last_time_s, self._last_arrival_s = float(time_s[-1]), arrival_s
        self._counters["samples"] += int(rises.sum())
        return Samples(time_s[rises], batch.samples.values[rises])
