"""What entries add up to: time in each situation, and the spread of rates and levels."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from breathwise.messages.commands import DEFAULT_LABELS
from breathwise.status import Activity
from breathwise.storage.history.entries import MISSING, TENTHS_PER_BPM, Entries, Situation
from breathwise.storage.history.periods import MINUTE_MS

CALM, STRESSED = DEFAULT_LABELS
# A figure that rests on less time than this is not given.
ENOUGH_MS = 5 * MINUTE_MS


@dataclass(frozen=True)
class TimeHistogram:
    """Milliseconds spent at each whole value, which keeps the quantiles of any span exact."""

    by_value_ms: NDArray[np.float64]
    values_per_unit: int

    @classmethod
    def of(cls, values: NDArray[np.int64], signal_ms: NDArray[np.int64], per_unit: int) -> "TimeHistogram":
        return cls(np.bincount(values - MISSING, signal_ms)[1:].astype(float), per_unit)

    @classmethod
    def sum(cls, parts: list["TimeHistogram"], per_unit: int) -> "TimeHistogram":
        by_value_ms = np.zeros(max((len(part.by_value_ms) for part in parts), default=0))
        for part in parts:
            by_value_ms[: len(part.by_value_ms)] += part.by_value_ms
        return cls(by_value_ms, per_unit)

    @property
    def total_ms(self) -> float:
        return float(self.by_value_ms.sum())

    def quantiles(self, *shares: float) -> list[float | None]:
        """A share that falls between two values gives their middle, as a median does."""
        if not len(self.by_value_ms):
            return [None] * len(shares)
        below_ms = self.by_value_ms.cumsum()
        marks_ms = below_ms[-1] * np.array(shares)
        doubled = below_ms.searchsorted(marks_ms, "left") + below_ms.searchsorted(marks_ms, "right")
        return [value / (2 * self.values_per_unit) for value in doubled.tolist()]

    def median_if_enough(self) -> float | None:
        return self.quantiles(0.5)[0] if self.total_ms >= ENOUGH_MS else None


@dataclass(frozen=True)
class EntryTally:
    """The sum of some entries. Tallies add up without loss."""

    situation_ms: Counter[Situation]
    rates: TimeHistogram
    levels: TimeHistogram

    @classmethod
    def of(cls, entries: Entries) -> "EntryTally":
        totals_ms = np.bincount(entries.situation, entries.signal_ms).tolist()
        return cls(
            Counter({entries.situations[index]: int(ms) for index, ms in enumerate(totals_ms) if ms}),
            TimeHistogram.of(entries.rate_tenths, entries.signal_ms, TENTHS_PER_BPM),
            TimeHistogram.of(entries.level, entries.signal_ms, 1),
        )

    @classmethod
    def sum(cls, tallies: Iterable["EntryTally"]) -> "EntryTally":
        parts = list(tallies)
        situation_ms = Counter[Situation]()
        for part in parts:
            situation_ms.update(part.situation_ms)
        return cls(
            situation_ms,
            TimeHistogram.sum([part.rates for part in parts], TENTHS_PER_BPM),
            TimeHistogram.sum([part.levels for part in parts], 1),
        )

    def time_ms(self, test: Callable[[Situation], bool] = bool) -> int:
        return sum(ms for situation, ms in self.situation_ms.items() if test(situation))

    @cached_property
    def quiet_ms(self) -> int:
        return self.time_ms(lambda situation: situation.activity == Activity.QUIET)

    @cached_property
    def stressed_ms(self) -> int:
        """Of the quiet waking time."""
        return self.time_ms(lambda situation: _is_quietly(STRESSED, situation))

    @cached_property
    def stressed_share(self) -> float | None:
        """None with too little quiet time, and where no model told calm from stressed."""
        is_judged = self.stressed_ms or self.time_ms(lambda situation: _is_quietly(CALM, situation))
        return self.stressed_ms / self.quiet_ms if is_judged and self.quiet_ms >= ENOUGH_MS else None


def _is_quietly(wanted: str, situation: Situation) -> bool:
    is_quiet = situation.activity == Activity.QUIET
    return is_quiet and any(label.casefold() == wanted for _, label in situation.states)


class Stretch(NamedTuple):
    """Unbroken wall time, and the signal in it."""

    from_ms: int
    to_ms: int
    signal_ms: int


def stretches_of(entries: Entries) -> list[Stretch]:
    return [Stretch(each.start_ms, each.end_ms, int(each.signal_ms.sum())) for each in entries.unbroken()]


def joined(stretches: Iterable[Stretch]) -> list[Stretch]:
    """Make one of those that follow each other without a break, as across midnight."""
    whole: list[Stretch] = []
    for stretch in sorted(stretches):
        if whole and whole[-1].to_ms == stretch.from_ms:
            whole[-1] = Stretch(whole[-1].from_ms, stretch.to_ms, whole[-1].signal_ms + stretch.signal_ms)
        else:
            whole.append(stretch)
    return whole
