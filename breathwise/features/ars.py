"""ARS: fold a waveform at many periods, and see at which it adds up."""

from __future__ import annotations

from functools import lru_cache, reduce

import numpy as np

from breathwise.arrays import Floats
from breathwise.features.resampling import GRID_HZ
from breathwise.features.traces import RESOLUTION, TINY

# Wider than the rates that are reported, so that a rhythm outside them peaks outside them.
RATE_RATIO = 1.03
RATES_BPM = 4.0 * RATE_RATIO ** np.arange(86)
PHASE_BINS = 8
PERIODS_PER_PIECE = 4  # natural breathing keeps its phase for about this long
PIECE_POINTS = PERIODS_PER_PIECE * 60 * GRID_HZ / RATES_BPM
LONGEST_PIECE_S = float(PIECE_POINTS[0]) / GRID_HZ
N_HARMONICS = 3
OCTAVE = int(np.log(2) / np.log(RATE_RATIO))  # twice a rate lies between this many rates on and the next
MIN_FUNDAMENTAL = 0.15  # of the overtone's power; less is breaths that alternate in depth


class FoldBank:
    """One serial-to-parallel converter per rate, over overlapping pieces of the newest signal.

    Rates too slow for one piece to fit into `window_s` look further back.
    """

    def __init__(self, window_s: float) -> None:
        n_periods = np.maximum(np.round(window_s * RATES_BPM / 60).astype(int), PERIODS_PER_PIECE)
        rate_of_period = np.repeat(np.arange(len(RATES_BPM)), n_periods)
        periods_ago = np.concatenate([np.arange(n) for n in n_periods])
        period_length = 60 * GRID_HZ / RATES_BPM[rate_of_period]
        phases = np.linspace(0, 1, PHASE_BINS + 1)[:, np.newaxis]
        # All rates' periods stand in one row; a column holds a period's bin edges, in points before now.
        self._edges = np.round((periods_ago + phases) * period_length).astype(np.intp)
        self._pieces = np.flatnonzero(periods_ago + PERIODS_PER_PIECE <= n_periods[rate_of_period])
        self._piece_length = PERIODS_PER_PIECE * period_length[self._pieces]
        self._n_pieces = n_periods - PERIODS_PER_PIECE + 1
        self._first_pieces = np.cumsum(self._n_pieces) - self._n_pieces
        self._piece_ends = np.array(
            [self._edges[0, self._pieces], self._edges[-1, self._pieces + PERIODS_PER_PIECE - 1]]
        )
        # A bin is the difference of a running total at its edges; one matrix takes those to harmonics.
        angles = 2 * np.pi * np.outer(np.arange(N_HARMONICS) + 1, np.arange(PHASE_BINS)) / PHASE_BINS
        binning = np.diff(np.eye(PHASE_BINS + 1), axis=0)
        self._to_harmonics = np.vstack([np.cos(angles), np.sin(angles)]) @ binning

    def scores(self, waveforms: Floats) -> Floats:
        """The share of each waveform (row) that the average breath explains, at each rate (column).

        Overtones count only as far as the fundamental backs them, or two breaths would score as well
        as one. They may come from another view, since a view can show a breath twice.
        """
        shares = self._harmonic_shares(waveforms)
        fundamental = shares[:, 0]
        overtones = shares[:, 1:].sum(axis=1).max(axis=0)
        scores: Floats = fundamental + np.minimum(overtones, fundamental)
        # Just after a start the slowest pieces are not yet full, and score that much less.
        unfilled = np.maximum(PIECE_POINTS / waveforms.shape[1], 1)
        rivals = scores if len(scores) == 1 else fundamental
        return np.maximum(scores, _under_a_stronger_overtone(fundamental * unfilled, rivals))

    def _harmonic_shares(self, waveforms: Floats) -> Floats:
        """By waveform, harmonic and rate. Each piece is scored alone, so a sigh spoils only its own."""
        newest_first = waveforms[:, ::-1]
        totals = np.zeros((2, len(waveforms), waveforms.shape[1] + 1))
        np.cumsum([newest_first, newest_first**2], axis=2, out=totals[:, :, 1:])
        running_sum, running_energy = totals
        by_period = self._to_harmonics @ running_sum.take(self._edges, axis=1, mode="clip")
        n_starts = by_period.shape[2] - PERIODS_PER_PIECE + 1
        folded = reduce(np.add, (by_period[:, :, ago : ago + n_starts] for ago in range(PERIODS_PER_PIECE)))
        power = folded.take(self._pieces, axis=2) ** 2

        energy = running_energy.take(self._piece_ends, axis=1, mode="clip")
        piece_energy = energy[:, 1:] - energy[:, :1] + RESOLUTION * running_energy[:, -1:, np.newaxis] + TINY
        shares = (power[:, :N_HARMONICS] + power[:, N_HARMONICS:]) * (2 / self._piece_length / piece_energy)
        mean_shares: Floats = np.add.reduceat(shares, self._first_pieces, axis=2) / self._n_pieces
        return mean_shares


def _under_a_stronger_overtone(fundamental: Floats, scores: Floats) -> Floats:
    """A rate takes over the score of its double, if it is of some size and explains half of the rest."""
    doubled = np.zeros_like(scores)
    doubled[:, : -OCTAVE - 1] = np.maximum(scores[:, OCTAVE:-1], scores[:, OCTAVE + 1 :])
    is_breath = fundamental > np.maximum(MIN_FUNDAMENTAL * doubled, (1 - doubled) / 2)
    return np.where(is_breath, fundamental + doubled, 0)


@lru_cache(maxsize=4)
def fold_bank(window_s: float) -> FoldBank:
    return FoldBank(window_s)


def average_breath(waveform: Floats, rate_bpm: float, n_bins: int) -> Floats:
    """The contents of the winning converter, over the newest piece, from trough to trough."""
    period_length = 60 * GRID_HZ / rate_bpm
    phases = np.arange(PERIODS_PER_PIECE, 0, -1)[:, np.newaxis] - np.linspace(0, 1, n_bins + 1)
    periods = np.interp(len(waveform) - phases * period_length, np.arange(len(waveform)), waveform)
    mean = periods.mean(axis=0)
    # Drift would leave a step where the end of the period meets its start.
    breath: Floats = (mean - np.linspace(0, mean[-1] - mean[0], n_bins + 1))[:-1]
    return np.roll(breath, -int(breath.argmin()))
