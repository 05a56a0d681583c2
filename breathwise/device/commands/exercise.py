"""Paced breathing: the pace at each moment, whether it is kept, and what came of it.

Keeping the pace is judged by rate alone, since a radar module's filter shifts the phase.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from breathwise.features import FeatureSettings
from breathwise.messages.commands import Breathe
from breathwise.messages.protocol import Block, Protocol
from breathwise.messages.reports import ExerciseResult, Pace, Reading
from breathwise.status import Activity, Status
from breathwise.wording import duration_text

INHALE_SHARE = 0.4
MAX_EASING_S = 45.0
MAX_EASING_SHARE = 1 / 4
# People who follow a metronome miss it by about half of this.
MIN_TOLERANCE_BPM = 1.0
TOLERANCE_SHARE = 0.1
# "Before" and "after" are each the median of the readings of this long.
COMPARED_S = 30.0
# Three people at their desks wandered by less than this in about four of five spans as long as an exercise.
CLEAR_RATE_CHANGE_BPM = 4.0
CLEAR_LEVEL_CHANGE = 17


def exercise_protocol(command: Breathe, settings: FeatureSettings) -> Protocol:
    paced = Block(
        prompt="Breathe with the pacer: in through the nose, and slowly out.",
        duration_s=command.for_s,
        pace_bpm=command.rate_bpm,
    )
    # The paced breaths must have left the window before "after" can be measured.
    free = Block(
        prompt="Let your breath find its own pace, and stay still.",
        duration_s=settings.feature_window_s + COMPARED_S,
    )
    return Protocol(name=Breathe.name, blocks=[paced, free])


@dataclass
class Pacer:
    """The pace of one block, which eases evenly from `from_bpm` down to `target_bpm`."""

    start_s: float
    end_s: float
    from_bpm: float
    target_bpm: float
    rate_window_s: float

    def __post_init__(self) -> None:
        self.from_bpm = max(self.from_bpm, self.target_bpm)
        needs_easing = not self.is_target(self.from_bpm)
        longest_s = min(MAX_EASING_S, MAX_EASING_SHARE * (self.end_s - self.start_s))
        self.easing_s = longest_s if needs_easing else 0.0

    def is_target(self, rate_bpm: float | None) -> bool:
        tolerance_bpm = max(MIN_TOLERANCE_BPM, TOLERANCE_SHARE * self.target_bpm)
        return rate_bpm is not None and abs(rate_bpm - self.target_bpm) <= tolerance_bpm

    def judges(self, reading: Reading) -> bool:
        """Whether the reading's whole window was breathed to the target pace."""
        return self.start_s + self.easing_s + self.rate_window_s <= reading.t_s <= self.end_s

    def at(self, t_s: float, newest: Reading | None) -> Pace:
        elapsed_s = max(t_s - self.start_s, 0)
        eased_s = min(elapsed_s, self.easing_s)
        eased_share = eased_s / self.easing_s if self.easing_s else 1
        rate_bpm = self.from_bpm + eased_share * (self.target_bpm - self.from_bpm)
        breaths = (eased_s * (self.from_bpm + rate_bpm) / 2 + (elapsed_s - eased_s) * self.target_bpm) / 60
        is_judged = newest is not None and self.judges(newest) and not _is_settling(newest)
        return Pace(
            rate_bpm=round(rate_bpm, 2),
            target_bpm=self.target_bpm,
            breaths=round(breaths, 3),
            inhale_share=INHALE_SHARE,
            is_kept=self.is_target(newest.rate_bpm) if newest and is_judged else None,
        )


def free_rate_bpm(readings: Iterable[Reading]) -> float | None:
    """The median rate of those readings in which the person neither talked nor followed a pace."""
    steered = (Activity.TALKING, Activity.EXERCISE)
    return _median(reading.rate_bpm for reading in readings if reading.activity not in steered)


def exercise_result(
    pacers: Sequence[Pacer], readings: Sequence[Reading], settings: FeatureSettings
) -> ExerciseResult:
    """A reading that saw no breathing counts as not following, so that an empty room follows nothing."""
    judged = [(pacer, reading) for pacer in pacers for reading in readings if pacer.judges(reading)]
    n_kept = sum(pacer.is_target(reading.rate_bpm) for pacer, reading in judged)
    n_decided = sum(not _is_settling(reading) for _, reading in judged)
    start_s, free_from_s = pacers[0].start_s, pacers[-1].end_s + settings.feature_window_s
    before = [reading for reading in readings if start_s - COMPARED_S <= reading.t_s <= start_s]
    after = [reading for reading in readings if free_from_s <= reading.t_s <= free_from_s + COMPARED_S]
    return ExerciseResult(
        followed=round(n_kept / max(n_decided, 1), 2) if judged else None,
        pace_bpm=pacers[-1].target_bpm,
        rate_bpm=_median(reading.rate_bpm for _, reading in judged),
        rate_before_bpm=free_rate_bpm(before),
        rate_after_bpm=free_rate_bpm(after),
        level_before=_level(before),
        level_after=_level(after),
    )


def exercise_summary(result: ExerciseResult, paced_s: float) -> str:
    pace = f"the pace of {result.pace_bpm:g} a minute"
    if result.followed is None:
        return f"{duration_text(paced_s)} was too short to tell whether you kept {pace}."
    if result.rate_bpm is None:
        return f"No breathing was measured during {pace}, so none of it counts as followed."
    rate = _comparison("rate", result.rate_before_bpm, result.rate_after_bpm, CLEAR_RATE_CHANGE_BPM)
    level = _comparison("level", result.level_before, result.level_after, CLEAR_LEVEL_CHANGE)
    kept = f"You kept {pace} for {result.followed:.0%} of the time, breathing at {result.rate_bpm:.1f}."
    return f"{kept} {rate} {level}"


def _is_settling(reading: Reading) -> bool:
    """A slow pace takes a while to get its rate, and that time says nothing of the person."""
    return reading.status == Status.BREATHING and reading.rate_bpm is None


def _comparison(name: str, before: float | None, after: float | None, clear_change: float) -> str:
    if before is None or after is None:
        when = "before or after" if before is after else "before" if before is None else "afterwards"
        return f"Your {name} was not measured {when}."
    if abs(after - before) < clear_change:
        return f"Your {name} did not clearly change: {before:g} before, {after:g} after."
    return f"Your {name} {'fell' if after < before else 'rose'} from {before:g} to {after:g}."


def _level(readings: Iterable[Reading]) -> int | None:
    level = _median(reading.level for reading in readings)
    return None if level is None else round(level)


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(median(known), 1) if known else None
