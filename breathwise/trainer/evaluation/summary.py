"""An evaluation's figures: what `evaluate --json` prints, and what the text and the report are made from."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import BaseModel

from breathwise.arrays import Ints
from breathwise.trainer.data.examples import UNNAMED, Examples, Unit
from breathwise.trainer.evaluation.caveats import caveats
from breathwise.trainer.evaluation.scores import REJECT, Confusion, RankTest, mann_whitney
from breathwise.trainer.evaluation.trial import Trial
from breathwise.trainer.evaluation.verdict import Finding, advise, interval_of, judge

SUMMARY_FORMAT = 1
METHODS = ("majority", "rules", "assistant", "voting")
SWEEP_PERCENTS = range(5, 55, 5)


class MethodScores(BaseModel):
    """One method's scores.

    All None for a method that could not be scored. `answered` counts unmeasured windows too.
    """

    accuracy: float | None = None
    balanced_accuracy: float | None = None
    interval: tuple[float, float] | None = None
    kappa: float | None = None
    f_measure: dict[str, float] | None = None
    answered: dict[str, float] | None = None
    rejected: int | None = None
    confusion: list[list[int]] | None = None


class RowCount(BaseModel):
    person: str
    label: str
    rows: int
    unmeasured: int


class PersonScores(BaseModel):
    person: str
    rows: int
    majority_accuracy: float
    accuracy: float
    balanced_accuracy: float


class SweepPoint(BaseModel):
    assist_share: float
    accuracy: float
    balanced_accuracy: float


class Summary(BaseModel):
    format: int = SUMMARY_FORMAT
    task: str
    classes: tuple[str, ...]
    features: list[str]
    simulated: bool
    verdict: Finding
    explanation: str
    advice: str
    notes: list[str]
    methods: dict[str, MethodScores]
    model: str | None = None
    held_out: Unit | None = None
    n_units: int | None = None
    n_folds: int | None = None
    n_rules: int | None = None
    rules_share: float | None = None
    mann_whitney: dict[str, RankTest] = {}
    sweep: list[SweepPoint] = []
    per_person: list[PersonScores] = []
    row_noun: str
    counts: list[RowCount]

    @property
    def beats_guessing(self) -> bool:
        return self.verdict == "better than guessing"

    @property
    def rank_tests(self) -> dict[str, RankTest]:
        """Voting against its two parts. Against the constant guess there is the verdict."""
        return {name: test for name, test in self.mann_whitney.items() if name != "majority"}

    @property
    def has_people(self) -> bool:
        return any(count.person != UNNAMED for count in self.counts)

    @property
    def n_unmeasured(self) -> int:
        return sum(count.unmeasured for count in self.counts)

    def rows_by_person(self) -> dict[str, list[int]]:
        """Each person's rows of each of `classes`."""
        rows = {(count.person, count.label): count.rows for count in self.counts}
        return {person: [rows.get((person, label), 0) for label in self.classes] for person, _ in rows}


def summarise(examples: Examples, trial: Trial | None) -> Summary:
    """Score and judge a trial. `trial` is None where nothing could be held out."""
    methods = dict.fromkeys(METHODS, MethodScores())
    if trial is not None:
        methods |= {name: _score(examples, trial, answers) for name, answers in _by_method(trial).items()}
    verdict = judge(examples, trial)
    return Summary(
        task=examples.task,
        classes=examples.classes if trial is None else trial.classes,
        features=[feature.name for feature in examples.features],
        simulated=examples.simulated,
        verdict=verdict.finding,
        explanation=verdict.explanation,
        advice=advise(verdict.finding, examples, trial),
        notes=[*examples.notes, *caveats(examples, trial)],
        methods=methods,
        row_noun=examples.row_noun,
        counts=_counts(examples),
        **({} if trial is None else _details(examples, trial, verdict.finding)),
    )


def _details(examples: Examples, trial: Trial, finding: Finding) -> dict[str, Any]:
    return {
        "model": trial.model and trial.model.id,
        "held_out": trial.unit,
        "n_units": len(np.unique(examples.groupings[trial.unit])),
        "n_folds": None if trial.model else len(np.unique(trial.fold_of_row)),
        "n_rules": trial.n_rules,
        "rules_share": trial.answers.by_rules.mean(),
        "mann_whitney": {} if trial.model else _compare(trial, finding),
        "sweep": list(_sweep(trial)) if trial.has_assistant else [],
        "per_person": list(_per_person(examples, trial)),
    }


def _by_method(trial: Trial) -> dict[str, Ints]:
    answers = {
        # The best constant in hindsight: one chosen fold by fold would score below chance, and flatter us.
        "majority": np.full(len(trial.truth), np.bincount(trial.truth).argmax()),
        "rules": trial.answers.rules,
        "assistant": trial.answers.assistant,
        "voting": trial.answers.voting,
    }
    return {name: each for name, each in answers.items() if trial.has_assistant or name != "assistant"}


def _score(examples: Examples, trial: Trial, answers: Ints) -> MethodScores:
    confusion = Confusion.of(trial.truth, answers, len(trial.classes))
    n_labelled = dict(zip(trial.classes, confusion.sizes.tolist(), strict=True))
    for (_, label), n_unmeasured in examples.unmeasured.items():
        n_labelled[label] = n_labelled.get(label, 0) + n_unmeasured
    answered_labels = examples.labels[answers != REJECT]
    return MethodScores(
        accuracy=confusion.accuracy,
        balanced_accuracy=confusion.balanced_accuracy,
        interval=interval_of(examples, trial, answers),
        kappa=confusion.kappa,
        f_measure=dict(zip(trial.classes, confusion.f_measures.tolist(), strict=True)),
        answered={label: np.sum(answered_labels == label) / n for label, n in n_labelled.items() if n},
        rejected=confusion.n_rejected,
        confusion=confusion.counts.tolist(),
    )


def _counts(examples: Examples) -> list[RowCount]:
    rows = examples.counts()
    return [
        RowCount(person=key[0], label=key[1], rows=rows[key], unmeasured=examples.unmeasured.get(key, 0))
        for key in sorted({*rows, *examples.unmeasured}, key=lambda key: (_natural_order(key[0]), key))
    ]


def _compare(trial: Trial, finding: Finding) -> dict[str, RankTest]:
    """Voting against each other method, by their accuracies in the folds, as in the voting paper."""
    by_fold = {
        name: np.bincount(trial.fold_of_row, answers == trial.truth) / np.bincount(trial.fold_of_row)
        for name, answers in _by_method(trial).items()
    }
    voting = by_fold.pop("voting")
    tests = {name: mann_whitney(voting, other) for name, other in by_fold.items()}
    # Folds share training rows, and plain accuracy favours the larger class. So whether voting beats guessing
    # is for the verdict alone to say.
    tests["majority"].outcome = int(finding == "better than guessing")
    return tests


def _sweep(trial: Trial) -> Iterator[SweepPoint]:
    """Hand the assistant the least sure share of each fold's held-out rows, as the paper does."""
    place = np.empty(len(trial.truth))
    for fold in np.unique(trial.fold_of_row):
        rows = np.flatnonzero(trial.fold_of_row == fold)
        least_sure_first = rows[np.argsort(trial.answers.sureness[rows], kind="stable")]
        place[least_sure_first] = (np.arange(len(rows)) + 0.5) / len(rows)
    for percent in SWEEP_PERCENTS:
        answers = np.where(place < percent / 100, trial.answers.assistant, trial.answers.rules)
        confusion = Confusion.of(trial.truth, answers, len(trial.classes))
        yield SweepPoint(
            assist_share=percent / 100,
            accuracy=confusion.accuracy,
            balanced_accuracy=confusion.balanced_accuracy,
        )


def _per_person(examples: Examples, trial: Trial) -> Iterator[PersonScores]:
    people = sorted(np.unique(examples.owners).tolist(), key=_natural_order)
    for person in [] if people == [UNNAMED] else people:
        own = examples.owners == person
        confusion = Confusion.of(trial.truth[own], trial.answers.voting[own], len(trial.classes))
        yield PersonScores(
            person=person,
            rows=own.sum(),
            majority_accuracy=confusion.sizes.max() / own.sum(),
            accuracy=confusion.accuracy,
            balanced_accuracy=confusion.balanced_accuracy,
        )


def _natural_order(name: str) -> str:
    """Puts P2 before P10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name.casefold())
