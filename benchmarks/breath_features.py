"""The features against the simulator's truth, and against NeuroKit2 on real belt recordings."""

import neurokit2
import numpy as np

from benchmarks.common import data_folder, print_table
from breathwise.features import FEATURES
from breathwise.sensor.simulator import EMOTIONS, Person, Scene, simulate, true_breaths
from tests.support.readings import SETTINGS, load, measure, true_features, true_relative_features

N_PEOPLE = 12
REST_S = 120
EMOTION_S = 180
BELT_RATE_HZ = 25


def against_truth():
    measured, true, n_windows = [], [], 0
    for seed in range(N_PEOPLE):
        person = Person.random(seed)
        scenes = [Scene("calm", REST_S), *(Scene(emotion, EMOTION_S) for emotion in EMOTIONS)]
        breaths = list(true_breaths(person, scenes, seed=seed))
        readings = [each for each in measure(simulate(person, scenes, seed=seed)) if each.t_s > REST_S]
        n_windows += len(readings)
        for reading in readings:
            if None not in reading.features.values():
                truth = true_features(breaths, reading.t_s) | true_relative_features(
                    breaths, reading.t_s, REST_S
                )
                measured.append([reading.features[name] for name in FEATURES])
                true.append([truth[name] for name in FEATURES])
    print(f"Simulated: {len(true)} of {n_windows} windows have features\n")
    print_table(
        ["Feature", "True spread (SD)", "Bias", "Mean error", "Correlation"],
        [
            [
                f"`{name}`",
                f"{truth.std():.3f}",
                f"{np.mean(ours - truth):+.3f}",
                f"{np.abs(ours - truth).mean():.3f}",
                f"{np.corrcoef(ours, truth)[0, 1]:.3f}",
            ]
            for name, ours, truth in zip(FEATURES, np.transpose(measured), np.transpose(true), strict=True)
        ],
    )


def beside_neurokit(samples):
    """Rate and variability of each window with features: ours, then from NeuroKit2's troughs."""
    cleaned = neurokit2.rsp_clean(samples.values[:, 0], sampling_rate=BELT_RATE_HZ)
    troughs_s = samples.time_s[neurokit2.rsp_findpeaks(cleaned, sampling_rate=BELT_RATE_HZ)["RSP_Troughs"]]
    ours, theirs = [], []
    for reading in measure([samples]):
        if reading.features["rate_mean_bpm"] is not None:
            inside = (troughs_s > reading.t_s - SETTINGS.feature_window_s) & (troughs_s < reading.t_s)
            duration_s = np.diff(troughs_s[inside])
            ours.append([reading.features["rate_mean_bpm"], reading.features["rate_sd_bpm"]])
            theirs.append([60 / duration_s.mean(), np.std(60 / duration_s, ddof=1)])
    return np.array(ours), np.array(theirs)


def against_neurokit():
    rows = []
    for path in sorted((data_folder() / "belt").glob("*.csv")):
        samples = load(path)
        ours, theirs = beside_neurokit(samples)
        n_windows = int((samples.time_s[-1] - SETTINGS.feature_window_s) / SETTINGS.step_s) + 1
        medians = np.median([ours, theirs, np.abs(ours - theirs)], axis=1).T
        cells = [
            cell for own, other, apart in medians for cell in (f"{own:.1f} / {other:.1f}", f"{apart:.2f}")
        ]
        rows.append([path.stem, f"{len(ours)} of {n_windows}", *cells])
    print_table(
        ["Belt", "Windows", "Rate: ours / NeuroKit2", "Apart", "Variability: ours / NeuroKit2", "Apart"], rows
    )


if __name__ == "__main__":
    against_truth()
    against_neurokit()
