"""Where the chest is: breaths, heartbeat, sway and fidgeting added up."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from breathwise.arrays import Floats
from breathwise.sensor.simulator.breathing import Breath
from breathwise.sensor.simulator.people import Person, State

SWAY_MM = 0.3
SWAY_BAND_HZ = (0.002, 0.04)
FIDGET_MM = 12.0
FIDGET_BAND_HZ = (0.1, 2.5)
TONES_PER_BAND = 32


class _RandomMotion:
    """Band-limited motion as a sum of random tones, so that it can be read at any times."""

    def __init__(self, rms_mm: float, band_hz: tuple[float, float], rng: np.random.Generator) -> None:
        low_hz, high_hz = band_hz
        self._frequency_hz = low_hz * (high_hz / low_hz) ** rng.random(TONES_PER_BAND)
        self._phase = rng.uniform(0, 2 * np.pi, TONES_PER_BAND)
        self._amplitude_mm = rms_mm * np.sqrt(2 / TONES_PER_BAND)

    def at(self, time_s: Floats) -> Floats:
        tones = np.sin(2 * np.pi * np.outer(time_s, self._frequency_hz) + self._phase)
        motion_mm: Floats = self._amplitude_mm * tones.sum(axis=1)
        return motion_mm


class Body:
    """Turns a stream of breaths into chest positions, for times that only move forward."""

    def __init__(self, person: Person, breaths: Iterator[Breath], rng: np.random.Generator) -> None:
        self._person = person
        self._breaths = breaths
        self._breath: Breath | None = None
        self._sway = _RandomMotion(SWAY_MM, SWAY_BAND_HZ, rng)
        self._fidget = _RandomMotion(FIDGET_MM, FIDGET_BAND_HZ, rng)
        self._beats = rng.random()
        self._time_s = 0.0

    def chest_mm(self, time_s: Floats, state: State) -> Floats:
        """Displacement towards the radar."""
        chest_mm = self._breathing_mm(time_s) + self._heartbeat_mm(time_s, state) + self._sway.at(time_s)
        return chest_mm + self._fidget.at(time_s) if state == "moving" else chest_mm

    def _breathing_mm(self, time_s: Floats) -> Floats:
        self._breath = self._breath or next(self._breaths)
        lift_mm = self._breath.chest_mm(time_s)
        while self._breath.end_s < time_s[-1]:
            self._breath = next(self._breaths)
            lift_mm += self._breath.chest_mm(time_s)
        return lift_mm

    def _heartbeat_mm(self, time_s: Floats, state: State) -> Floats:
        beats = self._beats + (time_s - self._time_s) * self._person.feeling(state).heart_rate_bpm / 60
        self._beats, self._time_s = beats[-1] % 1, time_s[-1]
        pulse_mm: Floats = self._person.heartbeat_mm * np.sin(np.pi * beats) ** 6
        return pulse_mm
