from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
import pytest

from breathwise import InputError
from breathwise.features import FEATURES, FeatureSettings, Pipeline, replay
from breathwise.sensor.samples import LabelSpan, Samples, StoredBaseline
from breathwise.sensor.simulator import ChestDisplacement, Scene
from breathwise.status import Activity
from breathwise.trainer.data.fingerprints import mostly_shared, signal_fingerprints
from breathwise.trainer.data.from_recordings import (
    assemble,
    default_features,
    examples_from_recordings,
    measure,
)
from breathwise.trainer.data.gathering import Skipped, open_recordings
from breathwise.trainer.data.labels import Bins
from breathwise.trainer.data.windows import Span, Windows
from breathwise.trainer.simulated import simulated_recording
from tests.support.paced import FASTER, paced

SESSION_IDS = count()
SCRIPT = [(Scene("calm", 82), {"arousal": "calm"}), (Scene("stressed", 80), {"arousal": "stressed"})]


def recording(seed=0, script=SCRIPT):
    return simulated_recording(seed, script, seed=seed, front_end=ChestDisplacement())


def test_rows_are_the_daemons_features_of_windows_inside_one_label():
    examples = examples_from_recordings([recording()], features=["rate_mean_bpm"])
    rate_at = {each.t_s: each.features["rate_mean_bpm"] for each in replay(recording(), FeatureSettings())}
    inside = {"calm": range(60, 85, 5), "stressed": range(145, 165, 5)}
    for label, times_s in inside.items():
        rates = [rate_at[t_s] for t_s in times_s if rate_at[t_s] is not None]
        assert rates
        assert examples.rows[examples.labels == label, 0].tolist() == rates
        assert examples.unmeasured["sim-0", label] == len(times_s) - len(rates)
    per_span = examples_from_recordings([recording()], features=["rate_mean_bpm"], per_span=True)
    assert per_span.rows[:, 0] == pytest.approx([examples.rows[examples.labels == x].mean() for x in inside])


def test_no_window_that_holds_paced_breathing_gives_a_row(monkeypatch):
    def with_exercise(*arguments):
        for reading in replay(*arguments):
            yield replace(reading, activity=Activity.EXERCISE) if 100 <= reading.t_s <= 120 else reading

    monkeypatch.setattr("breathwise.trainer.data.windows.replay", with_exercise)
    times_s = measure([paced({"calm": 12}, 1, seed=0, span_s=200)]).t_s.tolist()
    assert times_s[:10] == [*range(60, 100, 5), 180, 185]


def test_a_rare_activity_gives_no_rows_and_a_model_scores_only_in_its_own():
    windows = measure([paced(FASTER, 6, seed=0)])
    activity = np.where(windows.labels == "stressed", "talking", "quiet")
    activity[0] = "asleep"
    windows = replace(windows, activity=activity)
    examples = assemble(windows, ["rate_mean_bpm"])
    assert set(examples.windows.activity) == {"quiet", "talking"}
    assert examples.notes == ("The model gives no label while someone is asleep. Windows left out: 1.",)
    assert assemble(windows, ["rate_mean_bpm"], activities=["quiet"]).classes == ("calm",)
    with pytest.raises(InputError, match="the person is asleep or quiet or talking"):
        assemble(windows, ["rate_mean_bpm"], activities=["exercise"])


def test_a_copy_counts_once_and_stays_simulated():
    copy = replace(recording(), id="a", source="copy.csv", person="other", simulated=False)
    examples = examples_from_recordings([copy, recording()])
    assert [source.simulated for source in examples.sources] == [True]
    assert "copy.csv" in examples.notes[0]


def test_one_simulated_recording_makes_a_mixture_simulated():
    assert examples_from_recordings([recording(0), replace(recording(1), simulated=False)]).simulated


@pytest.mark.parametrize(
    ("spans", "task", "message"),
    [
        ((), None, "no labels in"),
        ((LabelSpan("a", "x", 0, 70), LabelSpan("b", "x", 0, 70)), None, "--task: a, b"),
        ((LabelSpan("a", "x", 0, 70),), "b", "no labels for 'b'"),
        ((LabelSpan("a", "x", 0, 50),), None, "too short for a window of 60 s"),
    ],
)
def test_labels_that_give_no_windows_are_explained(spans, task, message):
    with pytest.raises(InputError, match=message):
        examples_from_recordings([replace(recording(), spans=spans)], task=task)


def test_a_bare_label_column_takes_the_name_of_the_task():
    bare = replace(recording(), spans=(LabelSpan("label", "calm", 0, 70),))
    assert examples_from_recordings([bare], task="mood").task == "mood"


def test_fingerprints_survive_other_chunks_times_and_ends_but_tell_recordings_apart():
    def fingerprints(samples, size=500):
        return signal_fingerprints(samples[start : start + size] for start in range(0, len(samples), size))

    whole, other = (Samples.join(list(recording(seed).chunks())) for seed in (0, 1))
    assert fingerprints(whole, 7) == fingerprints(Samples(whole.time_s + 9, whole.values.astype(np.float32)))
    assert mostly_shared(fingerprints(whole), fingerprints(whole[1000:]))
    assert fingerprints(whole).isdisjoint(fingerprints(other))
    assert not fingerprints(Samples(whole.time_s, np.zeros_like(whole.values)))


def session(person, n_spans=2, learned_under="calm", lacking=()):
    values = np.array([[np.nan if name in lacking else 1.0 for name in FEATURES]] * n_spans)
    spans = (Span(learned_under, person, str(next(SESSION_IDS)), taught_baseline=True),) * n_spans
    columns = np.arange(n_spans), np.zeros(n_spans), np.full(n_spans, ""), values
    return Windows(*columns, spans, sources=(), task="arousal", settings=FeatureSettings())


def test_default_features_grow_with_the_data():
    def chosen(*sessions):
        return set(default_features(Windows.join(sessions)))

    plain, many = {"rate_mean_bpm", "rate_sd_bpm", "unevenness"}, partial(session, n_spans=8)
    relative = {"rate_mean_rel", "rate_sd_rel", "unevenness_rel"}
    assert chosen(session("ada")) == plain
    assert chosen(session("ada"), session("ada")) == chosen(session("ada"), session("bo")) == plain | relative
    assert chosen(session("ada"), session("bo", learned_under="stressed")) == plain
    assert chosen(many("ada"), many("bo")) == set(FEATURES)
    assert chosen(many("ada"), many("bo", lacking=["inhale_share"])) == set(FEATURES) - {"inhale_share"}


def test_a_folder_gives_its_tables_whatever_the_case_of_their_names(tmp_path):
    for name in ("LOG01.CSV", "log02.csv", "log03.tsv", "notes.md"):
        (tmp_path / name).write_text("time_s\tvalue\n" + "".join(f"{n / 10}\t{n % 7}\n" for n in range(20)))
    assert len(open_recordings([tmp_path], Skipped(), None, None)) == 3


def stored(original):
    """With the baselines that a daemon would have logged."""
    pipeline, baselines = Pipeline(FeatureSettings()), []
    for chunk in original.chunks():
        for reading in pipeline.stream(chunk):
            values = pipeline.baseline and pipeline.baseline.model_dump()
            if values and values != (baselines and baselines[-1].values):
                baselines.append(StoredBaseline(reading.t_s, values))
    return replace(original, baselines=tuple(baselines))


def test_only_labelled_spans_are_replayed_and_give_the_rows_of_the_whole():
    script = [(Scene("calm", 900), {}), *SCRIPT, (Scene("calm", 600), {})]
    whole, n_read = Samples.join(list(recording(script=script).chunks())), []

    def seek(start_s, end_s):
        n_read.append(np.sum((start_s <= whole.time_s) & (whole.time_s <= end_s)))
        return iter([whole])

    logged = replace(stored(recording(script=script)), seek=seek)
    examples = examples_from_recordings([logged], features=["rate_mean_bpm"])
    features_at = {each.t_s: each.features for each in replay(logged, FeatureSettings())}
    expected = [[features_at[t_s][name] for name in FEATURES] for t_s in examples.places["t_s"]]
    np.testing.assert_allclose(examples.windows.values, np.array(expected, float), atol=2e-3)
    assert 0 < sum(n_read) < len(whole) / 2


@pytest.mark.parametrize("label_covers_lead_in", [True, False])
def test_a_session_that_rolls_over_inside_a_label_gives_no_row_twice(label_covers_lead_in):
    whole = stored(recording(script=[(Scene("calm", 600), {"arousal": "calm"})]))
    (span,), lead_in_from_s = whole.spans, 400 - FeatureSettings().lead_in_s
    first = replace(whole, chunks=partial(whole.chunks_between, 0, 400), spans=(replace(span, end_s=400),))
    second = replace(
        whole,
        id="second",
        chunks=partial(whole.chunks_between, lead_in_from_s, 600),
        spans=(replace(span, start_s=lead_in_from_s if label_covers_lead_in else 400),),
        own_from_s=400,
    )
    examples = examples_from_recordings([first, second], features=["rate_mean_bpm"])
    times_s = examples.places["t_s"].tolist()
    assert len(examples.sources) == 2
    assert len(set(times_s)) == len(times_s)
    assert min(times_s) < 100 and max(times_s) > 560


def test_one_person_is_chosen_in_any_spelling():
    people = [replace(recording(seed), person=name) for seed, name in enumerate(["Ada", "ADA", "Ben", None])]
    windows = measure(people, person="ada")
    assert {span.session for span in windows.spans} == {each.id for each in people[:2]}
    assert len({span.person for span in windows.spans}) == 1
    assert any("name nobody" in note for note in windows.notes)
    with pytest.raises(InputError, match="no recording is of 'Cy'; the data names ADA, Ada, Ben"):
        measure(people, person="Cy")


def test_ratings_that_change_faster_than_a_window_are_binned_into_spans():
    ratings = ["1", "3", "2,5", "2", "5", "9", "7", "8"]
    spans = tuple(LabelSpan("arousal", each, 20 * n, 20 * n + 20) for n, each in enumerate(ratings))
    windows = measure([replace(recording(), spans=spans)], bins=Bins.parse("low=..3, high=7..9"))
    assert [(span.label, span.extent_s) for span in windows.spans] == [("low", (0, 80)), ("high", (100, 160))]
    assert "Labels outside --bins are left out: 5." in windows.notes


def test_a_rating_that_two_bins_share_belongs_to_the_upper():
    bins = Bins.parse("high=5..,low=-2..5")
    assert [bins.class_of(each) for each in ("-3", "4.99", "5", "low", "nan")] == [
        None,
        "low",
        "high",
        "low",
        None,
    ]


@pytest.mark.parametrize(
    "text", ["", "1..3,7..9", "a=1..3", "a=1..5,b=4..9", "a=3..1,b=7", "a=1-3,b=7-9", "a=nan,b=1"]
)
def test_unclear_bins_are_refused_with_an_example(text):
    with pytest.raises(InputError, match=r"low=1\.\.3"):
        Bins.parse(text)
