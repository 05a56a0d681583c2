"""Scenes in, samples out."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from breathwise.sensor.samples import Samples
from breathwise.sensor.simulator.body import Body
from breathwise.sensor.simulator.breathing import true_breaths
from breathwise.sensor.simulator.front_ends import CwRadar, FrontEnd
from breathwise.sensor.simulator.people import Cues, Person, Scene, with_end_times

CHUNK_SAMPLES = 500
CUED_CHUNK_S = 0.5  # a cue cannot change a chunk that is already made
DEFAULT_FRONT_END = CwRadar()


def simulate(
    person: Person,
    scenes: Iterable[Scene],
    *,
    front_end: FrontEnd = DEFAULT_FRONT_END,
    seed: int = 0,
    cues: Cues | None = None,
) -> Iterator[Samples]:
    """Stream what `front_end` sees of `person`, from time zero and in constant memory.

    The same seed gives the same body motion through every front end. No chunk spans two scenes.
    """
    scenes_seen, scenes_breathed = itertools.tee(scenes)
    body_rng, sensor_rng = np.random.default_rng(seed).spawn(2)
    body = Body(person, true_breaths(person, scenes_breathed, seed=seed, cues=cues), body_rng)
    front_end = copy.deepcopy(front_end)  # one with filters starts afresh
    n_sent = 0
    n_in_chunk = math.ceil(CUED_CHUNK_S * front_end.sample_rate_hz) if cues else CHUNK_SAMPLES
    for state, end_s in with_end_times(scenes_seen):
        while n_sent / front_end.sample_rate_hz < end_s:
            time_s = np.arange(n_sent, n_sent + n_in_chunk) / front_end.sample_rate_hz
            time_s = time_s[time_s < end_s]
            n_sent += len(time_s)
            chest_mm = body.chest_mm(time_s, state)
            is_present = state != "absent" and not (cues and cues.is_away)
            yield Samples(time_s, front_end.observe(chest_mm, is_present, sensor_rng))
