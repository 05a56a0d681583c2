"""Breathing rate on real radar recordings: Breathwise, the module's own, an FFT peak and NeuroKit2.

The rivals run twice: as a textbook would have them, on one rate window, and with our front end on the
60 s of signal that our fold can see. Then come the near radar beside a belt, and made faults.
"""

import csv
import warnings
from collections import defaultdict

import neurokit2
import numpy as np
from scipy import signal

from benchmarks.common import data_folder, print_table
from breathwise.features.demodulation import circle_centre, demodulate
from breathwise.features.monitor import FIT_POINTS
from breathwise.features.resampling import GRID_HZ, extend
from breathwise.features.spectra import Spectra
from breathwise.features.traces import as_trace
from tests.support.rates import FAULTS, beside_belts, errors, scored_recordings
from tests.support.readings import SETTINGS, load, measure

WRONG_BPM = 2
N_SEEDS = 10
RIVAL_RATE_HZ = 10
GROUPS = {
    "mr60bha2": "MR60BHA2, paced",
    "ofdm28": "28 GHz I/Q, paced",
    "fmcw60": "60 GHz FMCW, paced",
    "rate-or-none": "MR60BHA2, paced, shallow or weak",
    "breathing": "Natural breathing",
    "none": "Empty or frozen",
}


def chest_waveform(samples):
    """The textbook front end for both rivals: circle fit, unwrapped arctangent, 10 Hz."""
    values = samples.values[:, 0]
    if samples.n_channels == 2:
        trace = values + 1j * samples.values[:, 1]
        values = np.unwrap(np.angle(trace - circle_centre(trace)))
    return np.interp(
        np.arange(samples.time_s[0], samples.time_s[-1], 1 / RIVAL_RATE_HZ), samples.time_s, values
    )


def our_waveform(samples):
    """Our grid, views and whitening; of the views, the one with the tallest spectral peak."""
    trace, _ = as_trace(extend(None, samples, FIT_POINTS / GRID_HZ).values)
    views = Spectra(demodulate(trace, FIT_POINTS)).whitened
    views = views[:, :: GRID_HZ // RIVAL_RATE_HZ]
    return max(views, key=lambda view: spectrum(view)[1].max() / (view.var() or 1))


def spectrum(waveform):
    hz, power = signal.periodogram(waveform, RIVAL_RATE_HZ, "hann", nfft=4096, detrend="linear")
    in_range = (hz >= 5 / 60) & (hz <= 40 / 60)
    return 60 * hz[in_range], power[in_range]


def fft_peak(waveform):
    rates_bpm, power = spectrum(waveform)
    return rates_bpm[power.argmax()]


def neurokit_troughs(waveform):
    cleaned = neurokit2.rsp_clean(waveform, sampling_rate=RIVAL_RATE_HZ)
    try:
        troughs = neurokit2.rsp_findpeaks(cleaned, sampling_rate=RIVAL_RATE_HZ)["RSP_Troughs"]
    except IndexError:  # its way of finding no breaths
        return None
    return 60 * RIVAL_RATE_HZ / np.diff(troughs).mean() if len(troughs) > 1 else None


def module_rates(path):
    """The module's own rate at each sample, zero where it gives none; None for other radars."""
    with path.open() as file:
        rows = list(csv.DictReader(file))
    return [float(row["module_rate_bpm"] or 0) for row in rows] if "module_rate_bpm" in rows[0] else None


def rates_by_method(path, from_s, to_s):
    """Each method's rate, or None, for every reading inside the span."""
    samples, own_rates = load(path), module_rates(path)
    first_s, last_s = max(from_s + SETTINGS.step_s, SETTINGS.rate_window_s), to_s - SETTINGS.step_s
    for reading in measure([samples]):
        if not first_s <= reading.t_s <= last_s:
            continue
        first, last = np.searchsorted(samples.time_s, [reading.t_s - SETTINGS.rate_window_s, reading.t_s])
        waveform = chest_waveform(samples[first:last])
        yield "Breathwise", reading.rate_bpm
        if own_rates:
            yield "The module's own", own_rates[last - 1] or None
        ours = our_waveform(
            samples[np.searchsorted(samples.time_s, reading.t_s - FIT_POINTS / GRID_HZ) : last]
        )
        for suffix, chest in (("", waveform), (", our front end", ours)):
            yield f"FFT peak{suffix}", fft_peak(chest) if np.ptp(waveform) else None
            yield f"NeuroKit2{suffix}", neurokit_troughs(chest) if np.ptp(waveform) else None


def summary(pairs):
    answered = [(rate, paced) for rate, paced in pairs if rate is not None]
    errors = np.array([abs(rate - float(paced)) for rate, paced in answered if paced])
    accuracy = [f"{errors.mean():.2f}", f"{np.mean(errors > WRONG_BPM):.0%}"] if len(errors) else ["", ""]
    return [f"{len(answered)} of {len(pairs)}", *accuracy]


def beside_rivals():
    warnings.simplefilter("ignore")  # NeuroKit2 warns about every empty room
    folder = data_folder() / "radar"
    results = {group: defaultdict(list) for group in GROUPS}
    with (folder / "manifest.csv").open() as manifest:
        for row in csv.DictReader(manifest):
            group = row["file"].split("-")[0] if row["expect"] == "rate" else row["expect"]
            if group in GROUPS:
                for method, rate in rates_by_method(
                    folder / row["file"], int(row["from_s"]), int(row["to_s"])
                ):
                    results[group][method].append((rate, row["rate_bpm"]))
    print_table(
        ["Recordings", "Method", "Windows answered", "Mean error, per min", f"Off by more than {WRONG_BPM}"],
        [
            [GROUPS[group], method, *summary(pairs)]
            for group, methods in results.items()
            for method, pairs in methods.items()
        ],
    )


def summary_of_errors(found):
    return [
        f"{np.isfinite(found).sum()} of {len(found)}",
        f"{np.nanmean(found):.2f}",
        np.sum(found > WRONG_BPM),
    ]


def under_harder_conditions():
    near, n_in_empty_room = beside_belts(data_folder())
    rows = [[f"Near radar ({n_in_empty_room} rates in the empty room)", *summary_of_errors(near)]]
    recordings = scored_recordings(data_folder())
    for name, fault in FAULTS.items():
        chosen = [each for each in recordings if each.is_paced or (each.rate_bpm and name == "Lost samples")]
        rngs = map(np.random.default_rng, range(N_SEEDS))
        rows.append([name, *summary_of_errors(errors(fault(each, rng) for rng in rngs for each in chosen))])
    print_table(["", "Windows answered", "Mean error, per min", f"Off by more than {WRONG_BPM}"], rows)


if __name__ == "__main__":
    beside_rivals()
    under_harder_conditions()
