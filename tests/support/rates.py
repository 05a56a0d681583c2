"""The real radar recordings with what is expected of each, and faults to make in them."""

import csv
from dataclasses import dataclass, replace

import numpy as np
from scipy import signal

from breathwise.sensor.emulator import R60abd1Voice
from breathwise.sensor.samples import Samples
from tests.support.bridge import received
from tests.support.readings import SETTINGS, load, measure

SETTLING_S, APPROACH_S = 40, 5  # after and before someone enters
FAULT_S = (0, 8, 33, 41)  # a fault sets in, is full, eases and ends
SWAY_HZ = (0.04, 0.15)


@dataclass(frozen=True)
class Scored:
    """A recording whose readings count between `from_s` and `to_s`. `rate_bpm` is the pace, if any."""

    group: str
    samples: Samples
    rate_bpm: float | None
    from_s: float
    to_s: float

    @property
    def is_paced(self):
        return self.rate_bpm is not None and self.group != "rate-or-none"

    def readings(self):
        last_s = self.to_s - SETTINGS.step_s
        return [each for each in measure([self.samples]) if self.from_s < each.t_s <= last_s]


def scored_recordings(data):
    with (data / "radar" / "manifest.csv").open() as manifest:
        return [
            Scored(
                group=row["file"].split("-")[0] if row["expect"] == "rate" else row["expect"],
                samples=load(data / "radar" / row["file"]),
                rate_bpm=float(row["rate_bpm"]) if row["rate_bpm"] else None,
                from_s=int(row["from_s"]),
                to_s=int(row["to_s"]),
            )
            for row in csv.DictReader(manifest)
            if row["expect"] != "unscored"
        ]


def errors(recordings):
    """How far each reading is from the pace: NaN if it has no rate, and 0 if there was no pace."""
    return np.array(
        [
            abs(each.rate_bpm - (recording.rate_bpm or each.rate_bpm)) if each.rate_bpm else np.nan
            for recording in recordings
            for each in recording.readings()
        ]
    )


def beside_belts(data):
    """The near radar's errors against a belt once the person has settled, and its rates in the empty room."""
    found, n_in_empty_room = [], 0
    with (data / "near-radar" / "manifest.csv").open() as manifest:
        for row in csv.DictReader(manifest):
            path, enters_s = data / "near-radar" / row["file"], int(row["enters_s"])
            belt = np.loadtxt(path.with_suffix(".belt.csv"), delimiter=",", skiprows=1).T
            for each in measure([load(path)]):
                n_in_empty_room += each.rate_bpm is not None and each.t_s < enters_s - APPROACH_S
                if each.t_s >= enters_s + SETTLING_S:
                    found.append(abs((each.rate_bpm or np.nan) - np.interp(each.t_s, *belt)))
    return np.array(found), n_in_empty_room


def _disturbed(recording, rng, *, gain, sway):
    """For half a minute the signal falls to `gain` while its noise stays, and gains `sway` times its size."""
    time_s, values = recording.samples.time_s, recording.samples.values
    rate_hz = 1 / np.median(np.diff(time_s))
    start_s = rng.uniform(recording.from_s + 10, recording.to_s - 30)
    fault = np.interp(time_s - start_s, FAULT_S, [0, 1, 1, 0])[:, np.newaxis]
    level = signal.sosfiltfilt(signal.butter(2, SWAY_HZ[0], fs=rate_hz, output="sos"), values, axis=0)
    motion, gains = values - level, 1 - (1 - gain) * fault
    noise_size = _size(np.diff(values, 2, axis=0)) / np.sqrt(6)
    noise = rng.normal(0, noise_size, values.shape) * np.sqrt(1 - gains**2)
    band = signal.butter(2, SWAY_HZ, "bandpass", fs=rate_hz, output="sos")
    swaying = signal.sosfilt(band, rng.normal(size=values.shape), axis=0)
    changed = level + gains * motion + noise + fault * sway * _size(motion) * swaying / swaying.std()
    samples = Samples(time_s, changed)[(time_s > recording.from_s - 45) & (time_s < start_s + 70)]
    return replace(recording, samples=samples, from_s=start_s)


def _size(values):
    """A standard deviation that spikes do not move."""
    return 1.5 * np.median(np.abs(values))


def faded(recording, rng):
    return _disturbed(recording, rng, gain=rng.uniform(0.1, 0.35), sway=0)


def swaying(recording, rng):
    return _disturbed(recording, rng, gain=1, sway=rng.uniform(1, 3))


def faded_and_swaying(recording, rng):
    return _disturbed(recording, rng, gain=0.3, sway=1)


def restarted(recording, rng):
    """The first minute after samples were lost."""
    start_s = rng.uniform(recording.from_s - 15, recording.to_s - 50)
    time_s = recording.samples.time_s
    samples = recording.samples[(time_s > start_s) & (time_s < start_s + 60)]
    return replace(recording, samples=samples, from_s=start_s + SETTINGS.rate_window_s)


FAULTS = {"Fading": faded, "Sway": swaying, "Both": faded_and_swaying, "Lost samples": restarted}


def through_r60abd1(recording, start_s):
    """The recording from `start_s` on, as five 8-bit samples a second with the module's automatic gain."""
    rest = recording.samples[recording.samples.time_s >= start_s]
    voice = R60abd1Voice([Samples(rest.time_s - start_s, rest.values)], dialect="2022")
    samples = received(voice.packets())
    return replace(
        recording, samples=samples, from_s=recording.from_s - start_s, to_s=recording.to_s - start_s
    )
