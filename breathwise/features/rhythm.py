"""Following one rhythm from reading to reading."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from breathwise.arrays import Floats
from breathwise.features.ars import RATE_RATIO, RATES_BPM, fold_bank
from breathwise.features.settings import FeatureSettings

REPORTED_BPM = (4.8, 41.0)  # 5 to 40, and the error of measuring them
TYPICAL_RATE_BPM = 15.0
MEMORY_S = 30.0
WINDOW_WEIGHT = 0.2  # how much one window counts beside the memory
CHANCE_SCORE = 0.2  # about what noise scores at its best rate
BEST_VIEW_LUCK = 0.03  # what the best of several views gains on that
SEARCH_REACH = 4  # rates on either side of the remembered peak, about 12%


@dataclass(frozen=True, eq=False)
class Rhythm:
    """The strongest rhythm of the last minute or so.

    `score` is its ARS score in this window, and `scores` are its view's at every rate. `strength` is
    how far it scores above chance, both now and in memory; it is 0 outside the rates that are reported.
    """

    view: int
    rate_bpm: float
    score: float
    scores: Floats
    strength: float

    def score_at(self, rate_bpm: float) -> float:
        return float(np.interp(rate_bpm, RATES_BPM, self.scores))


class RhythmTracker:
    """Blends each window's ARS scores with a fading memory of the earlier ones."""

    def __init__(self, settings: FeatureSettings) -> None:
        self._bank = fold_bank(settings.rate_window_s)
        self._weight = 1 - math.exp(-settings.step_s / MEMORY_S)
        self._memory: Floats | None = None

    def forget(self) -> None:
        self._memory = None

    def follow(self, waveforms: Floats) -> Rhythm:
        scores = self._bank.scores(waveforms)
        memory = self._remember(scores)
        support = memory + WINDOW_WEIGHT * (scores - memory)
        view, peak = divmod(int(support.argmax()), len(RATES_BPM))
        near = slice(max(peak - SEARCH_REACH, 0), peak + SEARCH_REACH + 1)
        score = min(float(scores[view, near].max()), 1.0)
        # A clear window speaks for itself; a noisy one leans on memory.
        rate_bpm = _peak_rate(memory[view] + score**3 * (scores[view] - memory[view]), near)

        chance = CHANCE_SCORE + (BEST_VIEW_LUCK if len(scores) > 1 else 0)
        above_chance = min(float(support[view, peak]), score) - chance
        # Luck averages out with the root of the number of breaths seen.
        strength = above_chance * math.sqrt(rate_bpm / TYPICAL_RATE_BPM) if is_reported(rate_bpm) else 0.0
        return Rhythm(view, rate_bpm, score, scores[view], strength)

    def _remember(self, scores: Floats) -> Floats:
        if self._memory is None:
            earlier: Floats = CHANCE_SCORE + WINDOW_WEIGHT * (scores - CHANCE_SCORE)
        elif self._memory.shape == scores.shape:
            earlier = self._memory
        else:
            earlier = self._memory.max(axis=0)  # the views have changed
        self._memory = earlier + self._weight * (scores - earlier)
        return self._memory


def is_reported(rate_bpm: float) -> bool:
    return REPORTED_BPM[0] <= rate_bpm <= REPORTED_BPM[1]


def _peak_rate(scores: Floats, near: slice) -> float:
    peak = near.start + int(scores[near].argmax())
    return float(RATES_BPM[peak] * RATE_RATIO ** _peak_offset(scores, peak))


def _peak_offset(scores: Floats, peak: int) -> float:
    """Where the parabola through a peak and its neighbours has its top."""
    if not 0 < peak < len(scores) - 1:
        return 0.0
    before, top, after = scores[peak - 1 : peak + 2].tolist()
    return 0.0 if top <= max(before, after) else float((after - before) / (2 * (2 * top - before - after)))
