from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import stats

from breathwise.messages.retraining import TRAINING_ADVICE, RetrainingNote
from breathwise.models import Model
from breathwise.trainer.data.from_recordings import assemble, measure
from breathwise.trainer.data.request import DataRequest
from breathwise.trainer.data.windows import Span
from breathwise.trainer.evaluation.summary import summarise
from breathwise.trainer.recipe import Recipe
from breathwise.trainer.retraining.attempt import retrain, retrain_on
from breathwise.trainer.retraining.comparison import SpanCensus, compare
from breathwise.trainer.training import fit_model
from tests.support.paced import FASTER, SLOWER, grid_rules, paced  # noqa: F401

QUICK = Recipe(assistant=None)
RATE = ["rate_mean_bpm"]

pytestmark = pytest.mark.usefixtures("grid_rules")


def model_of(windows):
    examples = assemble(windows, RATE)
    return fit_model(examples, QUICK, summarise(examples, None), print)


def with_spans(windows, change):
    return replace(windows, spans=tuple(change(windows.spans)))


def first(n_spans, windows):
    return windows.of_spans(np.arange(len(windows.spans)) < n_spans)


def attempt(windows, current):
    return retrain_on(windows, current, QUICK, print, RATE)


@cache
def slower():
    return measure([paced(SLOWER, 12, seed=0)], person="Ada")


@cache
def faster_model():
    return model_of(measure([paced(FASTER, 4, seed=1)]))


def test_a_clear_winner_is_built_from_every_span():
    result, winner = attempt(slower(), faster_model())
    assert (result.outcome, result.n_spans, result.guess_score) == ("better", 12, 0.5)
    assert result.current_score < 0.1 < 0.9 < result.candidate_score
    assert (winner.id, winner.manifest.person, winner.manifest.beats_guessing) == (
        result.candidate,
        "Ada",
        True,
    )
    assert len(winner.manifest.spans["paced-0"]) == 12


def test_against_a_model_that_always_says_calm_one_recording_is_promising_and_two_are_enough():
    always_calm = Model.from_bytes(faster_model().content, "a model")
    always_calm.predict = lambda _: replace(always_calm.abstain(""), label="calm")
    one, _ = attempt(first(6, slower()), always_calm)
    assert (one.outcome, one.candidate_score, one.current_score) == ("too little data", 1, 0.5)
    assert one.headline.startswith("Promising")
    assert one.advice.startswith(TRAINING_ADVICE)
    assert "3 more of 'calm', 3 more of 'stressed'" in one.advice
    assert attempt(slower(), always_calm).result.outcome == "better"


def test_a_general_model_that_suits_someone_is_said_to_and_its_score_on_them_is_noted():
    result, _ = attempt(measure([paced(FASTER, 6, seed=2)], person="Ada"), faster_model())
    assert (result.outcome, result.headline) == ("not better", "The general model already suits Ada")
    note = result.as_note("now")
    assert (note.score_of(faster_model().id), note.score_of("another")) == (result.current_score, None)
    assert note.with_nothing_new("later").score_of(faster_model().id) == result.current_score


def test_a_stored_note_without_a_headline_gets_one():
    note = attempt(first(2, slower()), None).result.as_note("now")
    assert RetrainingNote.model_validate(note.model_dump(exclude={"headline", "current"})) == note


def test_labels_that_name_nobody_do_not_replace_a_model_that_others_use():
    def retrained(also_serves):
        request, recordings = DataRequest([], "arousal", RATE), [paced(SLOWER, 6, seed=0, person=None)]
        return retrain(request, faster_model(), QUICK, print, recordings, also_serves=also_serves)

    result, winner = retrained(["Ben"])
    assert (result.outcome, winner, "name nobody" in result.summary) == ("not trained", None, True)
    result, winner = retrained([])
    assert (winner.manifest.person, "serves everyone" in result.summary) == (None, True)


def test_only_measured_time_counts():
    values = np.where((slower().labels == "calm")[:, np.newaxis], np.nan, slower().values)
    result, _ = attempt(replace(slower(), values=values), faster_model())
    assert (result.outcome, result.usable_s) == ("too little data", {"stressed": 480})


def test_a_model_keeps_the_activities_that_it_learned_and_is_judged_as_a_device_runs_it():
    is_stressed = slower().labels == "stressed"
    quiet = model_of(replace(first(4, slower()), activity=np.full(len(first(4, slower()).span), "quiet")))
    result, _ = attempt(replace(slower(), activity=np.where(is_stressed, "talking", "quiet")), quiet)
    assert (quiet.manifest.activities, result.current_score) == (("quiet",), 0.5)
    assert any("talking in 100% of 'stressed'" in note for note in result.notes)
    talking = replace(slower(), activity=np.full(len(is_stressed), "talking"))
    summary = attempt(talking, quiet).result.summary
    assert "gives a state while the person is talking" in summary
    assert "gives no state while the person is quiet" in summary


def test_one_label_that_ran_for_hours_does_not_drown_the_others():
    rows = np.repeat(np.arange(len(slower().span)), np.where(slower().span == 0, 300, 1))
    assert attempt(slower().take(rows), faster_model()).result.outcome == "better"


def test_a_model_is_judged_only_on_the_spans_of_its_session_that_are_new_to_it():
    current = model_of(first(4, slower()))
    result, winner = attempt(slower(), current)
    assert (result.outcome, result.n_spans, winner) == ("not better", 8, None)
    assert result.headline == "The current model already suits Ada"
    result, _ = attempt(slower(), model_of(first(10, slower())))
    assert (result.outcome, result.candidate_score) == ("too little data", None)
    assert "there are 1 of 'calm', 1 of 'stressed'" in result.summary
    assert "5 more of 'calm', 5 more of 'stressed'" in result.advice


def test_a_copy_of_a_session_under_another_name_is_not_new():
    copy = measure([replace(paced(SLOWER, 12, seed=0), id="copy")])
    assert not SpanCensus.of(copy, model_of(slower())).is_fair.any()


def test_beating_a_model_that_is_worse_than_guessing_is_not_enough():
    def often_wrong(spans):
        return (replace(span, label=label) for span, label in zip(spans, "yxyxyxyxxyxy", strict=True))

    result, winner = attempt(with_spans(slower(), often_wrong), faster_model())
    assert (result.current_score, result.p < 0.05) == (0, True)
    assert winner is None


def test_corrections_teach_but_do_not_judge():
    def corrected(n):
        return with_spans(
            slower(), lambda spans: (replace(span, is_correction=i < n) for i, span in enumerate(spans))
        )

    result, winner = attempt(corrected(4), faster_model())
    assert (result.n_spans, len(winner.manifest.spans["paced-0"])) == (8, 12)
    result, _ = attempt(corrected(12), faster_model())
    assert (result.outcome, "Corrections" in result.summary) == ("too little data", True)


@pytest.mark.parametrize(
    ("labels", "n_spans", "can_learn"),
    [
        (["Calm", "STRESSED"], {"calm": 6, "stressed": 6}, True),
        (["calm"], {"calm": 12, "stressed": 0}, False),
        (["calm", "busy"], {"busy": 6, "calm": 6}, True),
        (["calm", "stressed"] * 5 + ["clam", "calm"], {"calm": 6, "stressed": 5}, True),
    ],
)
def test_which_labels_a_candidate_must_know(labels, n_spans, can_learn):
    relabelled = with_spans(
        slower(), lambda spans: (replace(span, label=labels[n % len(labels)]) for n, span in enumerate(spans))
    )
    census = SpanCensus.of(relabelled.spelt_as(["calm", "stressed"]), faster_model())
    assert (census.n_spans, census.can_learn) == (n_spans, can_learn)


def test_a_new_task_has_only_guessing_to_beat():
    result, _ = attempt(slower(), None)
    assert (result.outcome, result.current, result.current_score) == ("better", None, None)


def test_the_comparison_agrees_with_an_exact_permutation_test():
    spans = [Span(label, None, "id") for label in "aaabbbbbb"]
    candidate, current = np.random.default_rng(0).random((2, 9)) + np.array([[0.2], [0]])

    def balanced_lead(first, second):
        return ((first - second)[:3].mean() + (first - second)[3:].mean()) / 2

    exact = stats.permutation_test(
        (candidate, current), balanced_lead, permutation_type="samples", alternative="greater"
    )
    comparison = compare(spans, candidate, current)
    assert comparison.candidate - comparison.current == pytest.approx(exact.statistic, abs=1e-4)
    assert comparison.p == pytest.approx(exact.pvalue)
    assert compare(spans, current, current).p == 1
