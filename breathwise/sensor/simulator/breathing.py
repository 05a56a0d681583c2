"""The breaths a person takes: the simulator's ground truth."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from breathwise.arrays import Floats
from breathwise.sensor.simulator.people import DREAMING, Cues, Person, Scene, State, with_end_times

PERIOD_MEMORY = 0.4  # correlation between the lengths of successive breaths
UNREST_MEMORY = 0.95  # likewise of how uneven they are: a spell lasts about twenty breaths
HASTE_MEMORY = 0.98  # and of the rate, which wanders over minutes
MAX_CV = 0.5  # the most uneven minutes of real people
INHALE_SHARE_SD = 0.02
SLEEP_CYCLE_S, DREAM_S = 5400.0, 1200.0  # each cycle ends in a dream
SIGH_DEPTH = 2.6
SIGH_LENGTH = 1.5
EXHALE_EASING = 0.75  # below 1, the chest falls fast at first and then lingers, as a passive exhale does


@dataclass(frozen=True)
class Breath:
    """One inhale and the exhale after it."""

    start_s: float
    duration_s: float
    depth_mm: float
    inhale_share: float
    sigh: bool
    state: State

    @property
    def end_s(self) -> float:
        return self.start_s + self.duration_s

    def chest_mm(self, time_s: Floats) -> Floats:
        """How far this breath lifts the chest; zero before and after it."""
        phase = (time_s - self.start_s) / self.duration_s
        inhaled = np.clip(phase / self.inhale_share, 0, 1)
        exhaled = np.clip((phase - self.inhale_share) / (1 - self.inhale_share), 0, 1) ** EXHALE_EASING
        lift: Floats = self.depth_mm * (np.cos(np.pi * exhaled) - np.cos(np.pi * inhaled)) / 2
        return lift


def true_breaths(
    person: Person, scenes: Iterable[Scene], *, seed: int = 0, cues: Cues | None = None
) -> Iterator[Breath]:
    """The breaths behind `simulate` with the same arguments, including those taken out of sight."""
    rng = np.random.default_rng(seed)
    start_s = 0.0
    slowness = rng.normal()
    moods = np.random.default_rng([seed, 1])
    unrest, haste = moods.normal(size=2).tolist()
    for state, end_s in with_end_times(scenes):
        feeling, scene_start_s = person.feeling(state), start_s
        while start_s < end_s:
            now = _breathing_now(feeling, state, start_s - scene_start_s, cues)
            slowness = _wandered(slowness, PERIOD_MEMORY, rng)
            sigh = rng.random() < now.sighs_per_min / now.rate_bpm
            unrest, haste = _wandered(unrest, UNREST_MEMORY, moods), _wandered(haste, HASTE_MEMORY, moods)
            spell = math.exp(now.restlessness * unrest)
            length = SIGH_LENGTH if sigh else math.exp(min(spell * now.period_cv, MAX_CV) * slowness)
            depth = SIGH_DEPTH if sigh else math.exp(min(spell * now.depth_cv, MAX_CV) * rng.normal())
            breath = Breath(
                start_s=start_s,
                duration_s=length * 60 / (now.rate_bpm * math.exp(now.rate_wander * haste)),
                depth_mm=depth * now.depth_mm,
                inhale_share=rng.normal(now.inhale_share, INHALE_SHARE_SD),
                sigh=sigh,
                state=state,
            )
            yield breath
            start_s = breath.end_s


def _breathing_now(person: Person, state: State, into_scene_s: float, cues: Cues | None) -> Person:
    if cues and (pace_bpm := cues.pace_bpm):
        return replace(person.steadied(), rate_bpm=pace_bpm, rate_wander=0.0, depth_mm=1.6 * person.depth_mm)
    is_dreaming = state == "asleep" and into_scene_s % SLEEP_CYCLE_S > SLEEP_CYCLE_S - DREAM_S
    return person.responding(DREAMING) if is_dreaming else person


def _wandered(value: float, memory: float, rng: np.random.Generator) -> float:
    """The next value of a series with a deviation of one."""
    return memory * value + math.sqrt(1 - memory**2) * rng.normal()
