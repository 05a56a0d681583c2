"""Recognises sleep: a long stretch of even breathing, and the uneven spells that follow inside it."""

import math
from collections import deque

from breathwise.features.baseline import Baseline

# A window is sleep-like if it is even and about as quick out as in. The stillest desk worker whom we have
# comes close in evenness, but breathes in much more sharply than sleepers do.
MAX_UNEVENNESS = 0.125
MAX_SKEW = 0.6
# A filtering module makes all breathing look uneven. There, this share of the usual is even enough, once the
# usual rests on so much breathing that it cannot be a restless start.
MAX_UNEVENNESS_REL = 0.65
SETTLED_S = 1800.0
# Sleep begins when most of a stretch is sleep-like, and is confirmed whenever half of one is.
STRETCH_S = 1200.0
SHARE_TO_BEGIN, SHARE_TO_CONFIRM = 0.8, 0.5
# Dreams are as uneven as stress, and can last most of an hour.
UNCONFIRMED_S = 3600.0
# Turning over or mumbling is shorter than this. Getting up or a conversation is longer.
WAKING_S = 120.0


def is_sleep_like(unevenness: float, skew: float, baseline: Baseline | None) -> bool:
    limit = MAX_UNEVENNESS
    if baseline and (baseline.learns == "nothing" or baseline.learnt_s >= SETTLED_S):
        limit = max(limit, MAX_UNEVENNESS_REL * baseline.unevenness)
    return unevenness < limit and skew < MAX_SKEW


class SleepDetector:
    """Follows one person's readings, a step apart."""

    def __init__(self, step_s: float) -> None:
        self._step_s = step_s
        self._sleep_like_at_s: deque[float] = deque()
        self._confirmed_s = -math.inf
        self._last_silent_s = -math.inf

    def wake(self) -> None:
        self._sleep_like_at_s.clear()
        self._confirmed_s = -math.inf

    def follow(self, t_s: float, *, breathes_silently: bool, sleep_like: bool) -> bool:
        """Take the next reading, and say whether the person is asleep."""
        if t_s - self._last_silent_s > WAKING_S:
            self.wake()
        if breathes_silently:
            self._last_silent_s = t_s

        recent = self._sleep_like_at_s
        if sleep_like:
            recent.append(t_s)
        while recent and recent[0] <= t_s - STRETCH_S:
            recent.popleft()

        is_asleep = t_s - self._confirmed_s <= UNCONFIRMED_S
        if len(recent) * self._step_s / STRETCH_S >= (SHARE_TO_CONFIRM if is_asleep else SHARE_TO_BEGIN):
            self._confirmed_s, is_asleep = t_s, True
        return is_asleep
