"""Baselines on real breathing: recovery, an hour of stress, replay from a lead-in, and a released model."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.common import data_folder, print_table
from benchmarks.released import released_environment
from benchmarks.states import breathwise, scored_spans
from breathwise.features import replay
from breathwise.models import load_model
from breathwise.readings.maker import ReadingMaker
from breathwise.sensor import Recording, Samples, read_recordings
from breathwise.sensor.samples import StoredBaseline
from tests.support.readings import SETTINGS, load

RATE_HZ = 10
SETTLING_S = 90
CUT_EVERY_S = 150
N_COMPARED = 6  # readings after each cut


def as_recording(samples):
    return Recording("real", "real", lambda: iter([samples]))


def looped(samples, row, duration_s):
    """A span, repeated as often as it takes."""
    time_s = np.arange(int(row["from_s"]), int(row["to_s"]), 1 / RATE_HZ)
    values = np.interp(time_s, samples.time_s, samples.values[:, 0])
    return np.resize(values - values.mean(), duration_s * RATE_HZ)


def states(*parts):
    """The time, steady state and relative depth of each reading of the parts, played in turn."""
    values = np.concatenate(parts)
    samples = Samples(np.arange(len(values)) / RATE_HZ, values[:, np.newaxis])
    maker, models = ReadingMaker(None, "real", SETTINGS.step_s), {"arousal": load_model("starter")}
    made = [
        maker.make(each, models, person=None, time=None) for each in replay(as_recording(samples), SETTINGS)
    ]
    return [(each.t_s, each.predictions["arousal"].steady, each.features["depth_rel"]) for each in made]


def share(readings, state, from_s, to_s):
    return f"{fmean(found == state for t_s, found, _ in readings if from_s + SETTLING_S <= t_s <= to_s):.0%}"


def recovery(rest_row, stress_row):
    samples = load(Path(rest_row["file"]))
    rest, stress = (lambda s, row=row: looped(samples, row, s) for row in (rest_row, stress_row))
    restless = states(stress(120), rest(660), stress(420))
    moved = states(rest(420), 3 * rest(1200), 3 * stress(420))
    depth_right_s = next(t_s for t_s, _, depth in moved if t_s > 420 + SETTLING_S and (depth or 9) < 1.5)
    long_stress = states(rest(300), stress(3600))
    return [
        Path(rest_row["file"]).stem,
        share(restless, "stressed", 780, 1200),
        f"{share(moved, 'calm', 420, 1620)}, {share(moved, 'stressed', 1620, 2040)}",
        f"{(depth_right_s - 420) / 60:.0f}",
        f"{share(long_stress, 'stressed', 300, 3900)}, {share(long_stress, 'stressed', 3300, 3900)}",
    ]


def replays(file):
    """Pairs of a reading of the whole recording and the same reading made from a lead-in."""
    samples = load(Path(file))
    whole = {each.t_s: each for each in replay(as_recording(samples), SETTINGS)}
    stored = tuple(
        StoredBaseline(t_s, m.new_baseline.model_dump()) for t_s, m in whole.items() if m.new_baseline
    )
    for cut_s in np.arange(SETTINGS.lead_in_s + 30, samples.time_s[-1], CUT_EVERY_S):
        end_s = cut_s + N_COMPARED * SETTINGS.step_s + 1
        part = samples[(samples.time_s >= cut_s - SETTINGS.lead_in_s) & (samples.time_s < end_s)]
        for again in replay(replace(as_recording(part), baselines=stored, own_from_s=cut_s), SETTINGS):
            yield whole[again.t_s], again


def released_model():
    """The balanced accuracy on the driver's second recording, of a model that 0.1.0 made of the first."""
    first, second = (data_folder() / "labelled" / f"drive-{part}.csv" for part in "ab")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "driver.bwm")
        breathwise("train", first, "-o", model, env=released_environment())
        for name, env in (("0.1.0", released_environment()), ("Now", None)):
            yield name, *scores(breathwise("analyze", "--json", "--model", model, second, env=env), second)


def scores(output, file):
    (recording,) = read_recordings(file)
    answers = {span.label: [] for span in recording.spans}
    for reading in map(json.loads, output.splitlines()):
        ((task, prediction),) = reading["predictions"].items()
        if span := recording.span_around(task, reading["t_s"] - SETTINGS.feature_window_s, reading["t_s"]):
            answers[span.label].append(prediction["label"])
    with_unknown = fmean(fmean(each == label for each in given) for label, given in answers.items())
    answered = fmean(fmean(each == label for each in given if each) for label, given in answers.items())
    return f"{with_unknown:.2f}", f"{answered:.2f}"


def main():
    print_table(["Run by", "Unknown counted wrong", "Of the answered"], list(released_model()))
    rows = scored_spans()
    pairs = [pair for file in sorted({row["file"] for row in rows}) for pair in replays(file)]
    n_alike = sum(a.status == b.status for a, b in pairs)
    n_equal = sum((a.rate_bpm, a.features) == (b.rate_bpm, b.features) for a, b in pairs)
    print_table(
        ["Readings from a lead-in", "Same status", "Same rate and features"], [[len(pairs), n_alike, n_equal]]
    )
    stress = [row for row in rows if row["group"] == "stress"]
    print_table(
        [
            "Person",
            "Restless baseline, 11 min of rest, then stress: right",
            "Signal tripled: rest, then stress right",
            "Minutes until `depth_rel` is right",
            "An hour of stress: right in all, at its end",
        ],
        [recovery(*spans) for spans in zip(stress[::2], stress[1::2], strict=True)],
    )


if __name__ == "__main__":
    main()
