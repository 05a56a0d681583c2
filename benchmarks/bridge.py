"""Real recordings through a bridge that stalls, drops bytes and hangs up, beside the same over serial."""

import numpy as np

from benchmarks.common import data_folder, print_table
from breathwise.features import FeatureSettings, Pipeline
from breathwise.sensor.emulator import Mr60bha2Voice, R60abd1Voice, TextVoice
from breathwise.sensor.recording import read_recordings
from tests.support.bridge import disturbed, random_faults, received

RECORDINGS = ("paced-06", "paced-12", "paced-15", "paced-20-shallow", "resting")
VOICES = {
    "MR60BHA2": Mr60bha2Voice,
    "R60ABD1": lambda chunks: R60abd1Voice(chunks, dialect="2022"),
    "text": TextVoice,
}
# The kinds of fault, and the seconds from one to the next. A loss empties the window, so those are rarer.
WEATHERS = {
    "Stalls": (["stall", "trickle"], (10, 30)),
    "Stalls that overflow": (["overflow"], (40, 80)),
    "Stalls and hang-ups": (["stall", "trickle", "hang-up"], (15, 45)),
}
N_SEEDS = 2
PLAYED_S = 230
TOLERANCE_BPM = 0.5
HEADER = ["Rates over serial", "Also over the bridge", "Largest difference", f"Over {TOLERANCE_BPM}"]


def voice(sensor, recording):
    return VOICES[sensor](read_recordings(data_folder() / "radar" / f"mr60bha2-{recording}.csv")[0].chunks())


def faulty_packets(sensor, recording, weather, seed):
    kinds, apart_s = WEATHERS[weather]
    faults = random_faults(kinds, PLAYED_S, [RECORDINGS.index(recording), seed], apart_s)
    return disturbed(list(voice(sensor, recording).packets()), faults)


def summary(pairs):
    """Each pair holds the rates by second over serial, and over the bridge."""
    rates_bpm = np.array(
        [(serial.get(t_s), bridged.get(t_s)) for serial, bridged in pairs for t_s in range(PLAYED_S)], float
    )
    errors_bpm = abs(rates_bpm[:, 0] - rates_bpm[:, 1])
    n_serial, n_both = np.isfinite(rates_bpm[:, 0]).sum(), np.isfinite(errors_bpm).sum()
    return n_serial, n_both, f"{np.nanmax(errors_bpm):.2f}", (errors_bpm > TOLERANCE_BPM).sum()


def computed_rates(packets):
    return {round(each.t_s): each.rate_bpm for each in Pipeline(FeatureSettings()).push(received(packets))}


def main():
    rows = []
    for sensor in VOICES:
        serial = {name: computed_rates(voice(sensor, name).packets()) for name in RECORDINGS}
        for weather in WEATHERS:
            pairs = [
                (serial[name], computed_rates(faulty_packets(sensor, name, weather, seed)))
                for name in RECORDINGS
                for seed in range(N_SEEDS)
            ]
            rows.append((sensor, weather, *summary(pairs)))
    print_table(["Sensor", "Faults, at computed arrival times", *HEADER], rows)


if __name__ == "__main__":
    main()
