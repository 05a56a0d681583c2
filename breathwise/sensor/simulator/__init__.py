"""Simulated people in front of a simulated radar, with the truth about every breath."""

from breathwise.sensor.simulator.breathing import Breath, true_breaths
from breathwise.sensor.simulator.front_ends import ChestDisplacement, CwRadar, FrontEnd
from breathwise.sensor.simulator.people import EMOTIONS, Person, Scene, State
from breathwise.sensor.simulator.stream import simulate

__all__ = [
    "EMOTIONS",
    "Breath",
    "ChestDisplacement",
    "CwRadar",
    "FrontEnd",
    "Person",
    "Scene",
    "State",
    "simulate",
    "true_breaths",
]
