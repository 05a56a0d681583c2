"""What a sensor makes of a moving chest."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from breathwise.arrays import Floats

LIGHT_MM_PER_NS = 299.792458


class FrontEnd(Protocol):
    @property
    def sample_rate_hz(self) -> float: ...

    def observe(self, chest_mm: Floats, present: bool, rng: np.random.Generator) -> Floats:
        """A row of sensor values for each chest position."""


@dataclass(frozen=True)
class CwRadar:
    """A DC-coupled continuous-wave I/Q radar behind an ADC. Levels are in ADC counts.

    `dc_offset` is mid-scale plus the echo of the room; `gain_ratio` and `phase_error_deg` are
    the imbalance of Q against I.
    """

    sample_rate_hz: float = 50.0
    carrier_ghz: float = 24.125
    distance_mm: float = 800.0
    echo: float = 400.0
    dc_offset: tuple[float, float] = (2230.0, 1890.0)
    gain_ratio: float = 1.05
    phase_error_deg: float = 4.0
    noise: float = 6.0
    adc_bits: int = 12

    def observe(self, chest_mm: Floats, present: bool, rng: np.random.Generator) -> Floats:
        wavelength_mm = LIGHT_MM_PER_NS / self.carrier_ghz
        phase = 4 * np.pi * (self.distance_mm - chest_mm) / wavelength_mm
        quadrature = self.gain_ratio * np.sin(phase + np.radians(self.phase_error_deg))
        echo = (self.echo if present else 0.0) * np.column_stack([np.cos(phase), quadrature])
        level = echo + self.dc_offset + rng.normal(0, self.noise, echo.shape)
        counts: Floats = np.clip(np.round(level), 0, 2**self.adc_bits - 1)
        return counts


@dataclass(frozen=True)
class ChestDisplacement:
    """One channel in millimetres, as from a module that demodulates by itself."""

    sample_rate_hz: float = 20.0
    noise_mm: float = 0.02

    def observe(self, chest_mm: Floats, present: bool, rng: np.random.Generator) -> Floats:
        noise_mm = rng.normal(0, self.noise_mm, len(chest_mm))
        return (chest_mm + noise_mm if present else noise_mm)[:, np.newaxis]
