"""What the scores mean, in plain words, and what to record next."""

import math
from typing import Literal, NamedTuple

import numpy as np

from breathwise.arrays import Ints
from breathwise.messages.retraining import MIN_SPANS_PER_LABEL, what_to_record
from breathwise.trainer.data.examples import Examples
from breathwise.trainer.data.windows import span_length
from breathwise.trainer.evaluation.scores import REJECT, Confusion, balanced_interval
from breathwise.trainer.evaluation.trial import Trial

# With fewer spans than this, even a good model's interval usually reaches down to chance.
MIN_SPANS = 16

Finding = Literal["better than guessing", "no better than guessing", "too little data"]


class Judgement(NamedTuple):
    finding: Finding
    explanation: str


def interval_of(examples: Examples, trial: Trial, answers: Ints) -> tuple[float, float]:
    spans = None if trial.unit == "groups" else examples.spans
    return balanced_interval(trial.truth, answers == trial.truth, examples.codes(trial.unit), spans)


def judge(examples: Examples, trial: Trial | None) -> Judgement:
    """Judge voting's balanced accuracy: its whole interval must lie above a constant guess."""
    if trial is None:
        return Judgement(
            "too little data",
            "Nothing can be held out while leaving two classes to learn from, so there are no scores. "
            + _what_to_record(examples),
        )
    if len(examples.classes) < 2:
        return Judgement(
            "too little data",
            f"Every label is {examples.classes[0]!r}, so a constant guess cannot be beaten. "
            "Add data of the other classes.",
        )
    answers = trial.answers.voting
    score = Confusion.of(trial.truth, answers, len(trial.classes)).balanced_accuracy
    low, high = interval_of(examples, trial, answers)
    chance = 1 / len(examples.classes)
    figures = (
        f"Balanced accuracy is {score:.2f} (95% interval {low:.2f} to {high:.2f}); "
        f"guessing gives {chance:.2f}."
    )
    if low > chance:
        return Judgement("better than guessing", figures)
    if high < chance:
        return Judgement("no better than guessing", f"{figures} {_why_worse(examples, trial)}")
    meaning = "That may be luck." if score > chance else "Guessing does at least as well."
    n_spans = examples.n_per_class(examples.spans)
    if sum(n_spans.values()) < MIN_SPANS or min(n_spans.values()) < MIN_SPANS_PER_LABEL:
        return Judgement("too little data", f"{figures} {meaning} {_what_to_record(examples)}")
    if balanced_interval(trial.truth, answers == trial.truth, examples.spans, examples.spans)[0] > chance:
        or_else = ", or give each a model of their own with --person" if trial.unit == "people" else ""
        return Judgement(
            "too little data",
            f"{figures} It works for some {trial.unit} and not for others; add more {trial.unit}{or_else}.",
        )
    remedy = (
        "Check the labels and the features."
        if examples.settings is None
        else "Check the labels, choose states that differ more in arousal, or record more people and days."
    )
    return Judgement("no better than guessing", f"{figures} {meaning} {remedy}")


def _why_worse(examples: Examples, trial: Trial) -> str:
    """The cause of a score that lies too far below guessing for luck."""
    n_unanswered = np.sum(trial.answers.voting == REJECT)
    n_wrong = np.sum(trial.answers.voting != trial.truth) - n_unanswered
    if n_unanswered > n_wrong:
        return (
            f"That is worse than guessing, because {n_unanswered / len(trial.truth):.0%} of the "
            f"{examples.row_noun} got no label: they are unlike what the model learned from."
        )
    return (
        "That is worse than guessing: the classes differ in another way here than where the model learned "
        "them. Check that no labels are swapped; people can also react in opposite ways."
    )


def advise(finding: Finding, examples: Examples, trial: Trial | None) -> str:
    """How far the model can be relied on."""
    if finding == "too little data" and trial and trial.model and trial.model.manifest.beats_guessing:
        return "The model beat guessing when it was trained; this data is too little to confirm that."
    if finding == "too little data":
        return "Do not rely on this model yet."
    if finding == "no better than guessing":
        return "Do not rely on this model."
    if examples.simulated:
        return "Use this model for trials only; it has been shown to work on simulated data alone."
    assert trial is not None
    score = Confusion.of(trial.truth, trial.answers.voting, len(trial.classes)).balanced_accuracy
    where = "this data" if trial.model else f"held-out {trial.unit}"
    return (
        f"It beat guessing on {where}, and missed {1 - score:.0%} of each class on average. Whether that is "
        "good enough depends on its use; score it again on new data before you rely on it."
    )


def _what_to_record(examples: Examples) -> str:
    n_spans = examples.n_per_class(examples.spans)
    if examples.settings is not None:
        advice = what_to_record(n_spans, span_length(examples.settings))
        return f"{advice} `breathwise guide` leads you through a recording."
    wanted = max(MIN_SPANS_PER_LABEL, math.ceil(MIN_SPANS / max(len(n_spans), 2)))
    lacking = [f"{wanted - count} more of {label!r}" for label, count in n_spans.items() if count < wanted]
    if len(n_spans) < 2:
        lacking.append(f"{wanted} of another class")
    return f"Add {'groups' if 'groups' in examples.groupings else 'rows'}: {', '.join(lacking)}."
