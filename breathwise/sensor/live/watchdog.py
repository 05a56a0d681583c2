"""Judges a connection by the age of its last bytes, frames and samples. It reads no clock."""

from typing import Literal

Condition = Literal["starting", "streaming", "no_waveform", "babbling", "silent", "unplugged", "wrong_clock"]

STALE_S = 4.0
START_UP_S = 10.0  # an R60ABD1 may need every start-up command before its waveform comes
WRONG_BAUD_S = 1.5
WRONG_BAUD_READS = 5  # a boot message followed by a pause is no reason to change speed
# Reopening restarts an Arduino and repeats a module's settings, so it is tried less and less often.
FIRST_PATIENCE_S = 15.0
MAX_PATIENCE_S = 240.0

_NEVER = float("-inf")


class Watchdog:
    """Tells a connection's condition, and when to reopen it.

    `stall_s` is for a link that may hold bytes up for so long, and can die without a sign.
    """

    def __init__(self, now_s: float, stall_s: float | None = None) -> None:
        self._stall_s = stall_s
        self._patience_s = FIRST_PATIENCE_S
        self._sample_s = self._byte_s = self._junk_from_s = _NEVER
        self.connected(now_s)

    def connected(self, now_s: float) -> None:
        self._connected_s = now_s
        self._first_byte_s = self._frame_s = _NEVER
        self._n_reads = 0

    def heard(self, now_s: float, *, frames: bool, samples: bool) -> None:
        """Bytes have come, with or without valid frames and waveform samples in them."""
        if not self._n_reads:
            self._first_byte_s = now_s
        if frames or now_s - self._byte_s > STALE_S:
            self._junk_from_s = now_s
        self._byte_s = now_s
        self._n_reads += 1
        if frames:
            self._frame_s = now_s
        if samples:
            self._sample_s, self._patience_s = now_s, FIRST_PATIENCE_S

    def condition(self, now_s: float) -> Condition | None:
        """The connection's condition; None while it is too early to say."""
        if self._sample_s >= self._connected_s and now_s - self._sample_s <= (self._stall_s or STALE_S):
            return "streaming"
        if now_s - self._frame_s <= STALE_S:
            return "no_waveform" if now_s - self._connected_s > START_UP_S else None
        if now_s - self._byte_s <= STALE_S:
            # Hunting for the baud reconnects all the time, so this wait runs across connections.
            return "babbling" if self._byte_s - self._junk_from_s > STALE_S else None
        return "silent" if now_s - self._connected_s > STALE_S else None

    def suspects_baud(self) -> bool:
        is_all_junk = self._frame_s == _NEVER and self._n_reads >= WRONG_BAUD_READS
        return is_all_junk and self._byte_s - self._first_byte_s >= WRONG_BAUD_S

    def gives_up(self, now_s: float) -> bool:
        """Whether to reopen the port and detect the sensor afresh."""
        if self._frame_s != _NEVER and now_s - self._frame_s > (self._stall_s or STALE_S):
            return True
        if self._stall_s and now_s - max(self._byte_s, self._connected_s) > self._stall_s:
            return True
        if now_s - max(self._sample_s, self._connected_s) <= self._patience_s:
            return False
        self._patience_s = min(2 * self._patience_s, MAX_PATIENCE_S)
        return True
