"""Signals that hold no breathing."""

import numpy as np
from scipy import signal

from breathwise.sensor.samples import Samples
from breathwise.sensor.simulator import ChestDisplacement, CwRadar
from tests.support.readings import measure

FAN_MM = 0.3


def white_noise(time_s, n_channels, rng):
    return rng.normal(size=(len(time_s), n_channels))


def random_walk(time_s, n_channels, rng):
    return white_noise(time_s, n_channels, rng).cumsum(axis=0)


def ac_coupled_drift(time_s, n_channels, rng):
    return filtered(random_walk(time_s, n_channels, rng), time_s, order=1, band_hz=(0.1, 1))


def band_passed_noise(time_s, n_channels, rng):
    return filtered(white_noise(time_s, n_channels, rng), time_s, order=4, band_hz=(0.1, 0.5))


def filtered(values, time_s, order, band_hz):
    sections = signal.butter(order, band_hz, "bandpass", fs=1 / (time_s[1] - time_s[0]), output="sos")
    return signal.sosfilt(sections, values, axis=0)


def fan(vibration_hz):
    def values(time_s, n_channels, rng):
        front_end = CwRadar() if n_channels == 2 else ChestDisplacement()
        return front_end.observe(FAN_MM * np.sin(2 * np.pi * vibration_hz * time_s), True, rng)

    return values


SOURCES = {
    "White noise": white_noise,
    "Random walk": random_walk,
    "AC-coupled drift": ac_coupled_drift,
    "Fan at 1 Hz": fan(1.0),
    "Fan at 4.75 Hz": fan(4.75),
    "Fan at 19.7 Hz": fan(19.7),
}


def readings_of(source, n_channels, duration_s, rate_hz=50, seed=0):
    time_s = np.arange(duration_s * rate_hz + 1) / rate_hz
    return measure([Samples(time_s, source(time_s, n_channels, np.random.default_rng(seed)))])
