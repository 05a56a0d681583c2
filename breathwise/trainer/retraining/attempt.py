"""One retraining: train a candidate, compare it with the current model, and decide.

The candidate is judged by cross-validation, so that every span can both teach and judge, but never in the
same fold. A winner is then fitted to all of them, as `train` does. The dashboard shows the words too.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from breathwise.arrays import Bools
from breathwise.messages.retraining import (
    HEADLINES,
    MIN_SPANS_PER_LABEL,
    WANTED_SPANS_PER_LABEL,
    Outcome,
    what_to_record,
)
from breathwise.models import Model
from breathwise.sensor.samples import Recording
from breathwise.status import Activity
from breathwise.trainer.data.examples import Examples, Progress, Unit
from breathwise.trainer.data.from_recordings import assemble
from breathwise.trainer.data.gathering import TooLittleData
from breathwise.trainer.data.request import DataRequest, load_windows
from breathwise.trainer.data.windows import Windows, span_length
from breathwise.trainer.evaluation.summary import Summary, summarise
from breathwise.trainer.evaluation.trial import cross_validate
from breathwise.trainer.recipe import Recipe
from breathwise.trainer.retraining.comparison import Comparison, SpanCensus, compare, shares_right
from breathwise.trainer.retraining.result import Result
from breathwise.trainer.training import fit_model

N_FOLDS = 5
# Else one label that ran for hours would outweigh all the others, and make every night slow.
MAX_WINDOWS_PER_SPAN = 24
# From this balanced accuracy on, another model could gain too little to be worth a recording.
SUITABLE_SCORE = 0.85
WORTHWHILE_LEAD = 0.1
CHECK_LABELS = (
    "Check that the labels are right, and that the states differ in arousal, which is what breathing shows."
)
KEEP_LABELLING = "Go on labelling each state now and then, on different days."
NOTHING_NEEDED = "No more recordings are needed. Correct a state when it is wrong."


class Retrained(NamedTuple):
    result: Result
    winner: Model | None = None


class _Ruling(NamedTuple):
    outcome: Outcome
    headline: str
    reason: str
    advice: str


def retrain(
    request: DataRequest,
    current: Model | None,
    recipe: Recipe,
    progress: Progress,
    recordings: Sequence[Recording] | None = None,
    *,
    also_serves: Sequence[str] = (),
) -> Retrained:
    """Train a candidate on the request's data, and decide on it.

    `request` names the task. Without a `current` model, there is only guessing to beat.
    `also_serves` are the people who would get a general model without having asked for one.
    """
    assert request.task is not None
    if request.person is None and also_serves:
        reason = (
            "These labels name nobody. A model of them would replace the general one, "
            "which other people on this device use too."
        )
        advice = "Choose a person before you record or label, so that they get a model of their own."
        return Retrained(Result.not_trained(None, request.task, reason, advice))
    try:
        windows = load_windows(request, progress, recordings)
        return retrain_on(windows, current, recipe, progress, request.feature_names)
    except TooLittleData as lack:
        no_spans = dict.fromkeys(current.manifest.classes if current else (), 0)
        return Retrained(
            Result(
                outcome="too little data",
                headline=HEADLINES["too little data"],
                task=request.task,
                person=request.person,
                current=current and current.id,
                summary=f"Too few labelled spans hold {request.settings.feature_window_s:g} s of breathing.",
                advice=what_to_record(no_spans, span_length(request.settings)),
                notes=str(lack).splitlines(),
            )
        )


def retrain_on(
    windows: Windows,
    current: Model | None,
    recipe: Recipe,
    progress: Progress,
    features: Sequence[str] | None = None,
) -> Retrained:
    windows = windows.spelt_as(current.manifest.classes if current else ())
    census = SpanCensus.of(windows, current)
    result = Result(
        outcome="too little data",
        headline=HEADLINES["too little data"],
        task=windows.task,
        person=windows.person,
        current=current and current.id,
        summary=_why_too_little(census),
        advice=what_to_record(census.n_new, span_length(windows.settings)),
        usable_s=_measured_s(windows),
        notes=list(windows.notes),
    )
    if not (census.can_learn and census.can_judge):
        return Retrained(result)
    teaching = windows.thinned(MAX_WINDOWS_PER_SPAN).of_spans(census.can_teach)
    examples = assemble(teaching, features)
    n_complete = examples.n_per_class(examples.spans)
    if any(n_complete.get(label, 0) < 2 for label in census.n_spans):
        names = ", ".join(feature.name for feature in examples.features)
        return Retrained(result.model_copy(update={"summary": f"Too few spans have all of {names}."}))

    is_fair = census.is_fair[census.can_teach]
    summary, comparison = _contest(teaching, examples, is_fair, current, recipe, progress)
    ruling = _rule(comparison, summary, census, result, current)
    winner = fit_model(examples, recipe, summary, progress) if ruling.outcome == "better" else None
    reason = ruling.reason if winner is None else ruling.reason + _what_else_changes(winner, current)
    decided = {
        "outcome": ruling.outcome,
        "headline": ruling.headline,
        "summary": f"{_scores(comparison, int(is_fair.sum()), current is not None)} {reason}",
        "advice": ruling.advice,
        "candidate": winner and winner.id,
        "candidate_score": comparison.candidate,
        "current_score": current and comparison.current,
        "guess_score": comparison.guess,
        "p": comparison.p,
        "n_spans": int(is_fair.sum()),
        "notes": [*summary.notes, *(f"{label!r} has too few spans to learn." for label in census.too_rare)],
    }
    return Retrained(result.model_copy(update=decided), winner)


def _contest(
    teaching: Windows,
    examples: Examples,
    is_fair: Bools,
    current: Model | None,
    recipe: Recipe,
    progress: Progress,
) -> tuple[Summary, Comparison]:
    """Cross-validate a candidate, and compare its held-out answers with the current model's."""
    trial = cross_validate(examples, recipe, N_FOLDS, progress, _unit_to_hold_out(examples))
    assert trial is not None and examples.windows is not None
    # A measured window that lacks one of the candidate's features gets no label from it.
    candidate = examples.windows.count_by_span(trial.answers.voting == trial.truth) / teaching.count_by_span()
    fair = teaching.of_spans(is_fair)
    by_guessing = np.full(len(fair.spans), 1 / len(examples.classes))
    to_beat = by_guessing if current is None else shares_right(current, fair)
    return summarise(examples, trial), compare(fair.spans, candidate[is_fair], to_beat)


def _rule(
    comparison: Comparison, summary: Summary, census: SpanCensus, so_far: Result, current: Model | None
) -> _Ruling:
    """A current model may be worse than guessing, so beating it is not enough."""
    if comparison.is_clear_win and summary.beats_guessing:
        return _Ruling("better", HEADLINES["better"], "Its lead is more than luck.", KEEP_LABELLING)
    if current is not None and comparison.current >= SUITABLE_SCORE:
        kind = "general" if current.manifest.person is None else "current"
        headline = f"The {kind} model already suits {so_far.person or 'these recordings'}"
        return _Ruling("not better", headline, "There is little to gain.", NOTHING_NEEDED)
    lead = comparison.candidate - max(comparison.current, comparison.guess)
    if lead >= WORTHWHILE_LEAD:
        reason = "So few spans do not show that its lead is more than luck."
        return _Ruling("too little data", "Promising, but too little data to be sure", reason, so_far.advice)
    if min(census.n_new.values()) < WANTED_SPANS_PER_LABEL:
        reason = "So few spans do not show whether a new model can do better."
        return _Ruling("too little data", HEADLINES["too little data"], reason, so_far.advice)
    if not summary.beats_guessing:
        reason = "The new model is not clearly better than guessing."
        return _Ruling("not better", HEADLINES["not better"], reason, CHECK_LABELS)
    reason = "Its lead is small, and may be luck." if lead > 0 else "The new model is no better."
    return _Ruling("not better", HEADLINES["not better"], reason, KEEP_LABELLING)


def _what_else_changes(winner: Model, current: Model | None) -> str:
    """What a score does not show of taking up the winner, as sentences to append."""
    words = ""
    if winner.manifest.person is None:
        words += " It is a general model, so it serves everyone who has none of their own."
    for activity in Activity:
        answers = winner.manifest.answers_during(activity)
        if current is not None and answers != current.manifest.answers_during(activity):
            state, spans = ("a", "such") if answers else ("no", "too few such")
            words += (
                f" Unlike the current one it gives {state} state while the person is {activity}, "
                f"since {spans} spans were labelled."
            )
    return words


def _unit_to_hold_out(examples: Examples) -> Unit:
    """Whole sessions are the harder test, but a few would leave the folds too little to learn from."""
    n_sessions = examples.n_per_class(examples.codes("sessions"))
    return "sessions" if min(n_sessions.values()) >= N_FOLDS else "spans"


def _measured_s(windows: Windows) -> dict[str, float]:
    """By label, each span's length times the share of its windows that were measured."""
    shares = windows.count_by_span(windows.is_measured) / windows.count_by_span()
    measured_s: dict[str, float] = defaultdict(float)
    for span, share in zip(windows.spans, shares.tolist(), strict=True):
        measured_s[span.label] += share * (span.extent_s[1] - span.extent_s[0])
    return {label: round(seconds, 1) for label, seconds in sorted(measured_s.items()) if seconds}


def _why_too_little(census: SpanCensus) -> str:
    if not census.can_learn:
        return f"There are too few measured spans to learn from: {_counted(census.n_spans)}."
    corrections = " Corrections teach a model, but are no fair test." if census.n_corrections else ""
    return (
        f"A comparison needs {MIN_SPANS_PER_LABEL} spans of each of two labels that the current model "
        f"has not seen; there are {_counted(census.n_new)}.{corrections}"
    )


def _scores(comparison: Comparison, n_spans: int, has_current: bool) -> str:
    candidate, current, guess, _ = comparison
    if has_current:
        return (
            f"On {n_spans} spans that neither was trained on, a new model scored {candidate:.2f}, "
            f"the current one {current:.2f} and guessing {guess:.2f}."
        )
    return (
        f"On {n_spans} spans that it was not trained on, a new model scored {candidate:.2f} "
        f"and guessing {guess:.2f}."
    )


def _counted(n_by_label: Mapping[str, int]) -> str:
    return ", ".join(f"{count} of {label!r}" for label, count in n_by_label.items()) or "none"
