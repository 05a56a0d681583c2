"""A person's own model: how many recordings it takes, beside the starter, facing strangers, and on noise.

python -m benchmarks.personal_models [recordings] [later] [strangers] [shuffled]
"""

import sys
from collections import Counter
from dataclasses import replace
from functools import cache, partial

import numpy as np

from benchmarks.common import data_folder, print_table
from breathwise.features import FeatureSettings, replay
from breathwise.messages.protocol import load_protocol
from breathwise.models import load_model
from breathwise.sensor.recording import read_recordings
from breathwise.sensor.samples import LabelSpan, Samples
from breathwise.sensor.simulator import Person, Scene
from breathwise.sensor.simulator.people import Response
from breathwise.trainer.data.from_recordings import assemble, measure
from breathwise.trainer.evaluation.summary import summarise
from breathwise.trainer.recipe import Recipe
from breathwise.trainer.retraining.attempt import retrain_on
from breathwise.trainer.retraining.comparison import balancing_weights, shares_right
from breathwise.trainer.simulated import simulated_recording
from breathwise.trainer.training import fit_model

SPAN_S = 95
WESAD_STATES_S = {"calm": (180, 1170), "stressed": (1270, 1847)}
WESAD = ("wesad-s14", "wesad-s16")
N_GUIDED_PEOPLE = 10
N_SHUFFLES = 20
N_MIXTURES = 6
MIXTURE_TIMES_S = np.arange(1000, 3800) / 10


def quietly(_line):
    pass


@cache
def wesad(name):
    """Each state is cut into spans, as a person would label them."""
    (recording,) = read_recordings(data_folder() / "people" / f"{name}.csv")
    spans = [
        LabelSpan("arousal", label, start_s, start_s + SPAN_S)
        for label, (from_s, to_s) in WESAD_STATES_S.items()
        for start_s in range(from_s, to_s - SPAN_S + 1, SPAN_S)
    ]
    return measure([replace(recording, spans=tuple(spans))])


def own_model(windows):
    examples = assemble(windows, None)
    return fit_model(examples, Recipe(), summarise(examples, None), quietly)


@cache
def own_model_and_later_spans(name):
    """It learns from the first half of each state, or from the start of the drive."""
    if name == "driver":
        start, end = (measure(read_recordings(data_folder() / f"labelled/drive-{x}.csv")) for x in "ab")
        return own_model(start), measured(end)
    windows = measured(wesad(name))
    middle_s = {label: np.mean(extent_s) for label, extent_s in WESAD_STATES_S.items()}
    is_early = np.array([np.mean(span.extent_s) < middle_s[span.label] for span in windows.spans])
    return own_model(windows.of_spans(is_early)), windows.of_spans(~is_early)


def measured(windows):
    return windows.take(windows.is_measured).of_spans(windows.count_by_span(windows.is_measured) > 0)


def guided_recording(number, day):
    """Under stress half of the people breathe faster and half slower. None grows uneven."""
    response = Response(rate=0.78, depth=1.5) if number % 2 else Response(rate=1.3, depth=0.9)
    person = replace(Person.random(number), stress=response)
    script = [
        (Scene(block.labels.get("arousal", "calm"), block.duration_s), block.labels)
        for block in load_protocol("calm-stress").blocks
    ]
    return simulated_recording(number, script, seed=10 * number + day, draw=lambda _: person)


def recordings():
    starter, rows = load_model("starter"), []
    for n_recordings in (1, 2):
        headlines = Counter()
        for number in range(N_GUIDED_PEOPLE):
            windows = measure([guided_recording(number, day) for day in range(n_recordings)])
            headlines[retrain_on(windows, starter, Recipe(), quietly).result.headline] += 1
        rows += [[n_recordings, *each] for each in headlines.most_common()]
    print_table(["Guided recordings", "Outcome", f"Of {N_GUIDED_PEOPLE} simulated people"], rows)


def later():
    starter, rows = load_model("starter"), []
    for name in WESAD:
        model, windows = own_model_and_later_spans(name)
        scores = (
            f"{balancing_weights(windows.spans) @ shares_right(each, windows):.2f}"
            for each in (model, starter)
        )
        outcome = retrain_on(wesad(name), starter, Recipe(), quietly).result.headline
        rows.append([name, len(windows.spans), *scores, "0.50", outcome])
    print_table(["Person", "Later spans", "Own model", "Starter", "Guess", "`retrain` on all spans"], rows)


def measured_features(recording):
    readings = replay(recording, FeatureSettings())
    return [each.features for each in readings if each.features["rate_mean_bpm"] is not None]


def standardised(recording):
    samples = Samples.join(list(recording.chunks()))
    values = np.interp(MIXTURE_TIMES_S, samples.time_s - samples.time_s[0], samples.values[:, 0])
    return (values - values.mean()) / values.std()


def together(first, second):
    both = Samples(MIXTURE_TIMES_S, (standardised(first) + standardised(second))[:, np.newaxis])
    return replace(first, chunks=partial(iter, [both]), spans=())


def strangers():
    patients = [read_recordings(path)[0] for path in sorted(data_folder().glob("people/patients/??.csv"))]
    of_patients = [features for patient in patients for features in measured_features(patient)]
    files = {name: f"people/{name}.csv" for name in WESAD} | {"driver": "labelled/drive-b.csv"}
    rows = []
    for name, file in files.items():
        model, windows = own_model_and_later_spans(name)
        (own,) = read_recordings(data_folder() / file)
        groups = (
            list(windows.features()),
            of_patients,
            [each for other in patients[:N_MIXTURES] for each in measured_features(together(own, other))],
        )
        objection = model.manifest.familiarity.objection
        rows.append(
            [name, *(f"{np.mean([bool(objection(each)) for each in group]):.0%}" for group in groups)]
        )
    print("Measured windows that are declined as unfamiliar\n")
    print_table(["Model of", "Their own, later", f"{len(patients)} strangers", "With a second person"], rows)


@cache
def simulated(n_spans):
    script = [(Scene(state, 120), {"arousal": state}) for state in ("calm", "stressed") * (n_spans // 2)]
    return measure([simulated_recording(n_spans, [(Scene("calm", 180), {}), *script], seed=0)])


def shuffled_outcome(source, seed):
    windows = wesad(source) if source in WESAD else simulated(source)
    labels = np.random.default_rng(seed).permutation([span.label for span in windows.spans]).tolist()
    spans = (replace(span, label=label) for span, label in zip(windows.spans, labels, strict=True))
    return retrain_on(
        replace(windows, spans=tuple(spans)), load_model("starter"), Recipe(), quietly
    ).result.outcome


def shuffled():
    outcomes, rows = ("better", "not better", "too little data"), []
    sources = {"Simulated, 6 spans": 6, "Simulated, 12 spans": 12, "wesad-s16, 16 spans": "wesad-s16"}
    for name, source in sources.items():
        counts = Counter(shuffled_outcome(source, seed) for seed in range(N_SHUFFLES))
        rows.append([name, *(counts[outcome] for outcome in outcomes)])
    print_table([f"{N_SHUFFLES} shuffles of", *map(str.capitalize, outcomes)], rows)


if __name__ == "__main__":
    for part in (recordings, later, strangers, shuffled):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
