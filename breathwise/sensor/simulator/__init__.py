"""Simulated people in front of a simulated radar, with the truth about every breath."""

from breathwise.sensor.simulator.breathing import Breath, true_breaths
from breathwise.sensor.simulator.front_ends import ChestDisplacement, CwRadar, FilteringModule, FrontEnd
from breathwise.sensor.simulator.people import EMOTIONS, Cues, Person, Response, Scene, State
from breathwise.sensor.simulator.stream import simulate

__all__ = [
    "EMOTIONS",
    "Breath",
    "ChestDisplacement",
    "Cues",
    "CwRadar",
    "FilteringModule",
    "FrontEnd",
    "Person",
    "Response",
    "Scene",
    "State",
    "simulate",
    "true_breaths",
]
