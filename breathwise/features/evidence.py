"""Whether a signal is breathing, and how its rate is best measured.

Noise does not repeat, looks the same upside down, and has a velocity spectrum that is flat (drift) or
rises (hiss). So a strong rhythm is proof of breathing. So is a lopsided waveform with a hump in its
spectrum, which speech and stress keep when they break the rhythm. Proof earns trust, and while that
lasts, less will do.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum, auto

from breathwise.arrays import Floats
from breathwise.features.rhythm import Rhythm
from breathwise.features.spectra import BREATHING_HZ, DRIFT_HZ, NOISE_HZ, PEAK_WIDTH, Spectra, band_around
from breathwise.features.traces import TINY, block_means

# A rhythm's strength. In hours of drift it hardly ever gets strong, and it is often weak.
STRONG_RHYTHM = 0.2
WEAK_RHYTHM = 0.07
# A peak further out of the spectrum than drift's ever are adds to the strength, by so much a decade.
PROMINENT_DECADES = 0.8
PROMINENCE_WEIGHT = 0.2

MIN_HUMP_DECADES = 0.3  # of the breathing band over both drift and noise
FILTERED_DECADES = 1.65  # of the breathing band over the noise; a chest's own overtones leave less
# Squared skewness times hump. Fading, filters and demodulation make a lopsided view of an even chest too.
LOPSIDED_IF_FAITHFUL = 0.15
LOPSIDED_OTHERWISE = 0.25
SHAPE_MEMORY_S = 17.0

# Each second of proof earns some of trust, and each without costs one. It sinks slowly on below zero,
# so that a signal which has long been noise is not believed for a fluke.
TRUST_PER_S = 5.0
MAX_TRUST_S = 180.0
LONG_NOISE_TRUST_S = -MAX_TRUST_S / TRUST_PER_S  # where it has sunk to after as long again


class Method(Enum):
    """Where the rate comes from. Folding is right through noise, and counting through uneven breaths."""

    FOLD = auto()
    FOLD_CHECKED_BY_COUNT = auto()
    COUNT_CHECKED_BY_FOLD = auto()
    COUNT = auto()


@dataclass(frozen=True)
class Signs:
    """The signs of breathing in one window.

    A view `is_faithful` if it follows the chest closely enough to count on: it is the only one, and
    no module has filtered it to the breathing band.
    """

    strength: float
    is_prominent: bool
    has_hump: bool
    is_lopsided: bool
    is_filtered: bool
    is_faithful: bool


class BreathingDetector:
    """Weighs successive windows of one signal."""

    def __init__(self, step_s: float) -> None:
        self._step_s = step_s
        self._weight = 1 - math.exp(-step_s / SHAPE_MEMORY_S)
        self._hump = self._skew = self._prominence = self._trust_s = 0.0
        self._followed_bpm: float | None = None

    def interrupt(self) -> None:
        """Pass over a window with movement or a stop. Someone may have come, so distrust ends."""
        self._trust_s = max(self._trust_s - self._step_s, 0)

    def choose_method(self, rhythm: Rhythm, spectra: Spectra) -> Method | None:
        """How to measure the rate; None unless this is breathing."""
        signs = self._signs(rhythm, spectra)
        followed_bpm = self._followed_bpm or rhythm.rate_bpm
        is_same = followed_bpm / PEAK_WIDTH < rhythm.rate_bpm < followed_bpm * PEAK_WIDTH
        # Sway is prominent too. So a rhythm takes over without that help, and once the other has gone.
        has_other_gone = rhythm.score_at(followed_bpm) < rhythm.score / 2
        takes_over = rhythm.strength > STRONG_RHYTHM and has_other_gone
        is_strong = signs.strength > STRONG_RHYTHM if is_same else takes_over
        is_weak = is_same and signs.strength > WEAK_RHYTHM

        self._earn_trust(is_strong or signs.is_lopsided)
        if self._trust_s <= 0:
            self._followed_bpm = None
            return None
        if is_strong or is_weak:
            self._followed_bpm = rhythm.rate_bpm

        if not is_strong and (signs.is_lopsided or (signs.is_faithful and signs.has_hump)):
            return Method.COUNT
        if not (is_strong or is_weak):
            return None
        if signs.is_faithful:
            return Method.COUNT_CHECKED_BY_FOLD
        if signs.is_prominent and not signs.is_filtered:
            return Method.FOLD_CHECKED_BY_COUNT
        return Method.FOLD

    def _earn_trust(self, has_proof: bool) -> None:
        if has_proof:
            self._trust_s = min(self._trust_s + TRUST_PER_S * self._step_s, MAX_TRUST_S)
        elif self._trust_s > 0:
            self._trust_s -= self._step_s
        else:
            self._trust_s = max(self._trust_s - self._step_s / TRUST_PER_S, -MAX_TRUST_S)

    def _signs(self, rhythm: Rhythm, spectra: Spectra) -> Signs:
        view = rhythm.view
        breathing, noise = spectra.level(view, BREATHING_HZ), spectra.level(view, NOISE_HZ)
        is_filtered = breathing - noise > FILTERED_DECADES
        is_faithful = len(spectra.views) == 1 and not is_filtered

        peak_hz = band_around(rhythm.rate_bpm)
        below = spectra.level(view, (0, peak_hz[0] / PEAK_WIDTH))
        prominence = spectra.level(view, peak_hz) - max(below, noise)
        hump = breathing - max(spectra.level(view, DRIFT_HZ), noise)
        # A chest fills faster than it empties, and rests empty. Only a faithful view shows the second,
        # and so does one large swing of drift, so it is not heeded in a signal that has long been noise.
        skew = _skewness(spectra.views[view])
        if is_faithful and self._trust_s > LONG_NOISE_TRUST_S:
            skew = max(skew, _skewness(spectra.whitened[view]))
        self._prominence += self._weight * (prominence - self._prominence)
        self._hump += self._weight * (hump - self._hump)
        self._skew += self._weight * (skew - self._skew)

        extra_decades = max(min(prominence, self._prominence) - PROMINENT_DECADES, 0)
        credit = PROMINENCE_WEIGHT * extra_decades if rhythm.strength > 0 else 0
        lopsided = LOPSIDED_IF_FAITHFUL if is_faithful else LOPSIDED_OTHERWISE
        return Signs(
            strength=rhythm.strength + credit,
            is_prominent=extra_decades > 0,
            has_hump=self._hump > MIN_HUMP_DECADES,
            is_lopsided=self._skew**2 * self._hump > lopsided,
            is_filtered=is_filtered,
            is_faithful=is_faithful,
        )


def _skewness(series: Floats) -> float:
    """How unlike itself a series is upside down. Half-second means leave out most of the noise."""
    means = block_means(series)
    centred = means - means.sum() / len(means)
    return float(abs(centred**2 @ centred) * len(means) ** 0.5 / ((centred @ centred) ** 1.5 + TINY))
