"""What the radar sees and what the person is doing, with the words that people read for each."""

from enum import StrEnum
from typing import Self


class Status(StrEnum):
    """Whether breathing is measured. `words` name the status, and `advice` says what to do about it."""

    words: str
    advice: str

    WARMING_UP = "warming_up", "warming up", "Sit still; the first rate takes about half a minute."
    BREATHING = "breathing", "breathing", ""
    MOVING = "moving", "moving", "Breathing is measured again once you sit still."
    NO_SIGNAL = "no_signal", "no breathing seen", "Point the radar at the chest, from 0.5 to 1.5 m away."
    SENSOR_LOST = "sensor_lost", "radar lost", "Check the radar's cable or its link."
    PAUSED = "paused", "paused", "Nothing is measured or stored until you resume."

    def __new__(cls, value: str, words: str = "", advice: str = "") -> Self:
        status = str.__new__(cls, value)
        status._value_, status.words, status.advice = value, words, advice
        return status


class Activity(StrEnum):
    """What the person is doing. Only quiet breathing says anything of stress."""

    QUIET = "quiet"
    TALKING = "talking"
    ASLEEP = "asleep"
    EXERCISE = "exercise"
    """The person is breathing to a pace that the device sets."""
