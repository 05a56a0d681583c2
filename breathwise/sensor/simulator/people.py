"""Who is breathing, and what each state does to their breath."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from breathwise.errors import InputError

State = Literal[
    "calm", "stressed", "excited", "sad", "working", "slow", "talking", "asleep", "moving", "absent"
]


@dataclass(frozen=True)
class Response:
    """Factors on a person's resting breathing."""

    rate: float = 1.0
    depth: float = 1.0
    unevenness: float = 1.0
    inhale_share: float = 1.0
    sighs: float = 1.0
    heart_rate: float = 1.0


# The textbook: arousal raises the rate, and unpleasantness unevenness and sighing. The sizes are our choice.
_RESPONSES = {
    "calm": Response(),
    "stressed": Response(rate=1.3, depth=0.8, unevenness=2.4, inhale_share=1.1, sighs=4, heart_rate=1.25),
    "excited": Response(rate=1.45, depth=1.25, unevenness=1.1, inhale_share=1.15, heart_rate=1.3),
    "sad": Response(rate=0.85, depth=0.9, unevenness=2.1, inhale_share=0.9, sighs=5, heart_rate=0.95),
}
EMOTIONS = tuple(_RESPONSES)
# Sleep is as even as this, whoever sleeps. Dreams are faster and as uneven as stress.
SLEEP_CV = 0.05
DREAMING = Response(rate=1.2, depth=0.8, unevenness=3.5, heart_rate=1.1)


@dataclass(frozen=True)
class Person:
    """Breathing at rest. `period_cv` and `depth_cv` are breath-to-breath deviations over the mean.

    `reactivity` scales every emotion's effect: at 0 this person's breath shows nothing. `stress` is their own
    way of meeting it, and `work` their breathing at a desk. `restlessness` and `rate_wander` are how much
    the logarithms of unevenness and rate deviate over minutes.
    """

    rate_bpm: float = 14.0
    depth_mm: float = 3.0
    period_cv: float = 0.07
    depth_cv: float = 0.08
    inhale_share: float = 0.4
    sighs_per_min: float = 0.15
    heart_rate_bpm: float = 68.0
    heartbeat_mm: float = 0.1
    reactivity: float = 1.0
    stress: Response = _RESPONSES["stressed"]
    work: Response = Response(rate=1.2, depth=0.9, unevenness=1.1, heart_rate=1.1)
    slow_rate_bpm: float = 7.0
    restlessness: float = 0.0
    rate_wander: float = 0.0

    @classmethod
    def random(cls, seed: int) -> Person:
        """An even breather who reacts by the textbook, so that states are easy to tell apart.

        They breathe in briskly, or such even breathing could not be told from sleep.
        """
        uniform = np.random.default_rng(seed).uniform
        return cls(
            rate_bpm=uniform(11, 17),
            depth_mm=uniform(1.5, 4.5),
            period_cv=uniform(0.05, 0.09),
            depth_cv=uniform(0.06, 0.11),
            inhale_share=uniform(0.33, 0.37),
            sighs_per_min=uniform(0.08, 0.22),
            heart_rate_bpm=uniform(55, 80),
            heartbeat_mm=uniform(0.05, 0.15),
            reactivity=uniform(0.75, 1.2),
        )

    @classmethod
    def lifelike(cls, seed: int) -> Person:
        """Someone as uneven and changeable as real people. Silent stress makes them faster and less even."""
        rng = np.random.default_rng(seed)

        def around(median: float, spread: float) -> float:
            return median * math.exp(spread * rng.normal())

        unevenness = around(1, 0.3)
        return replace(
            cls.random(seed),
            rate_bpm=around(16, 0.15),
            period_cv=unevenness * around(0.125, 0.15),
            depth_cv=unevenness * around(0.16, 0.25),
            inhale_share=around(0.42, 0.06),
            sighs_per_min=around(0.25, 0.5),
            reactivity=1.0,
            restlessness=0.35,
            rate_wander=0.1,
            stress=Response(
                rate=around(1.5, 0.06),
                depth=around(1.0, 0.15),
                unevenness=around(3.0, 0.12),
                sighs=3,
                heart_rate=1.25,
            ),
            work=Response(rate=around(1.33, 0.1), depth=0.9, unevenness=around(1.0, 0.15), heart_rate=1.1),
            slow_rate_bpm=around(9, 0.2),
        )

    def feeling(self, state: State) -> Person:
        """This person's breathing in `state`; someone moving or absent breathes as at rest."""
        match state:
            case "talking":  # Speech sets the pace: a quick breath in, and a long one out.
                return replace(
                    self, rate_bpm=12.5, period_cv=0.38, depth_cv=0.4, inhale_share=0.2, restlessness=0.0
                )
            case "slow":
                return replace(self, rate_bpm=self.slow_rate_bpm, depth_mm=1.6 * self.depth_mm)
            case "asleep":
                return replace(
                    self.steadied(),
                    rate_bpm=0.95 * self.rate_bpm,
                    inhale_share=0.44,
                    rate_wander=self.rate_wander / 3,
                )
        own_responses = {"stressed": self.stress, "working": self.work}
        return self.responding((_RESPONSES | own_responses).get(state, Response()))

    def steadied(self) -> Person:
        """This person breathing as evenly as in sleep, or to a pace."""
        return replace(self, period_cv=SLEEP_CV, depth_cv=SLEEP_CV, sighs_per_min=0.02, restlessness=0.0)

    def responding(self, response: Response) -> Person:
        return replace(
            self,
            rate_bpm=self.rate_bpm * response.rate**self.reactivity,
            depth_mm=self.depth_mm * response.depth**self.reactivity,
            period_cv=self.period_cv * response.unevenness**self.reactivity,
            depth_cv=self.depth_cv * response.unevenness**self.reactivity,
            inhale_share=self.inhale_share * response.inhale_share**self.reactivity,
            sighs_per_min=self.sighs_per_min * response.sighs**self.reactivity,
            heart_rate_bpm=self.heart_rate_bpm * response.heart_rate**self.reactivity,
        )


@dataclass(frozen=True)
class Scene:
    """A stretch of time spent in one state. `math.inf` makes it endless."""

    state: State
    duration_s: float

    def __post_init__(self) -> None:
        if self.state not in get_args(State):
            raise InputError(f"unknown state {self.state!r}; choose from {', '.join(get_args(State))}")
        if math.isnan(self.duration_s) or self.duration_s <= 0:
            raise InputError(f"a scene must last longer than 0 s, not {self.duration_s}")


@dataclass
class Cues:
    """What a simulated person is asked to do while they breathe. Any thread may assign these.

    They follow `pace_bpm` from their next breath on, and are out of the radar's sight while `is_away`.
    """

    pace_bpm: float | None = None
    is_away: bool = False


def with_end_times(scenes: Iterable[Scene]) -> Iterator[tuple[State, float]]:
    end_s = 0.0
    for scene in scenes:
        end_s += scene.duration_s
        yield scene.state, end_s
