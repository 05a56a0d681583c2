"""Every method's answers for rows that it has not seen."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from breathwise.arrays import Bools, Floats, Ints
from breathwise.models import Model
from breathwise.models.voter import Voter
from breathwise.trainer.data.examples import Examples, Progress, Unit
from breathwise.trainer.evaluation.scores import REJECT
from breathwise.trainer.evaluation.splits import held_out_unit, make_folds
from breathwise.trainer.familiarity_fit import are_unfamiliar
from breathwise.trainer.recipe import Recipe, familiarity_for, fit_voting


class Answers(NamedTuple):
    """Per row: each method's class or REJECT, and whether voting left the row to the rules.

    `sureness` is the gate's score, and `confidence` the chance that it stands for that the rules are right.
    `voting_confidence` is the chance that voting is. No method answers an `unfamiliar` row.
    """

    rules: Ints
    assistant: Ints
    voting: Ints
    by_rules: Bools
    sureness: Floats
    confidence: Floats
    voting_confidence: Floats
    unfamiliar: Bools


@dataclass(frozen=True, eq=False)
class Trial:
    """The held-out answers for every row, beside the truth.

    `truth` and `answers` index `classes`. `model` is None where each fold had a model of its own.
    """

    classes: tuple[str, ...]
    truth: Ints
    answers: Answers
    unit: Unit
    fold_of_row: Ints
    n_rules: int
    has_assistant: bool
    model: Model | None = None


def cross_validate(
    examples: Examples, recipe: Recipe, n_folds: int, progress: Progress, unit: Unit | None = None
) -> Trial | None:
    """Answer every row from a fold that has not seen it.

    None where no `unit` is given and the data is too little to hold anything out.
    """
    unit = unit or held_out_unit(examples)
    if unit is None:
        return None
    folds = make_folds(examples, unit, n_folds, recipe.seed)
    progress(f"Cross-validating in {len(folds)} folds (the first run after installing also compiles)")
    jobs = (
        delayed(_run)(
            examples.take(fold.train),
            recipe,
            _unlabelled(examples.take(fold.test)),
            examples.classes,
            progress,
        )
        for fold in folds
    )
    results = []
    for result in Parallel(return_as="generator")(jobs):
        results.append(result)
        progress(f"Fold {len(results)} of {len(folds)} done")
    parts, rule_counts = zip(*results, strict=True)
    in_row_order = np.argsort(np.concatenate([fold.test for fold in folds]))
    return Trial(
        classes=examples.classes,
        truth=np.searchsorted(examples.classes, examples.labels),
        answers=Answers._make(np.concatenate(column)[in_row_order] for column in zip(*parts, strict=True)),
        unit=unit,
        fold_of_row=np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])[in_row_order],
        n_rules=max(rule_counts),
        has_assistant=recipe.assistant is not None,
    )


def try_model(examples: Examples, model: Model) -> Trial:
    classes = tuple(sorted({*examples.classes, *model.manifest.classes}))
    voter, rows = model.voter, examples.rows
    unfamiliar = are_unfamiliar(model.manifest.familiarity, examples)
    assistant = None if voter.assistant is None else voter.assistant.answer(rows)[0]
    return Trial(
        classes=classes,
        truth=np.searchsorted(classes, examples.labels),
        answers=_answers(
            voter, rows, assistant, np.searchsorted(classes, model.manifest.classes), unfamiliar
        ),
        unit=held_out_unit(examples) or list(examples.groupings)[-1],
        fold_of_row=np.zeros(len(rows), dtype=int),
        n_rules=len(model.rules),
        has_assistant=assistant is not None,
        model=model,
    )


def _unlabelled(examples: Examples) -> Examples:
    """A fold is never shown the labels of its held-out rows."""
    return replace(examples, labels=np.full(len(examples.rows), ""))


def _run(
    training: Examples, recipe: Recipe, held_out: Examples, classes: tuple[str, ...], progress: Progress
) -> tuple[Answers, int]:
    seen, rows = training.classes, held_out.rows
    if len(seen) == 1:
        # No model can be trained on one class, so these rows go unanswered.
        nothing, zeros, never = np.full(len(rows), REJECT), np.zeros(len(rows)), np.full(len(rows), False)
        return Answers(nothing, nothing, nothing, never, zeros - np.inf, zeros, zeros, never), 0
    voting = fit_voting(training, recipe, progress)
    assistant = None if recipe.assistant is None else np.searchsorted(seen, voting.assistant_predict(rows))
    unfamiliar = are_unfamiliar(familiarity_for(training, recipe), held_out)
    answers = _answers(voting.voter_, rows, assistant, np.searchsorted(classes, seen), unfamiliar)
    return answers, len(voting.voter_.rules.rules)


def _answers(voter: Voter, rows: Floats, assistant: Ints | None, codes: Ints, unfamiliar: Bools) -> Answers:
    """Every method's answers for these rows. `codes` turns the voter's classes into the trial's."""
    recode = np.append(codes, REJECT)  # the rules' own mark for no answer, -1, picks the last
    verdicts, decisions = voter.rules.decide(rows), voter.decide(rows)
    sureness = voter.gate.scores(verdicts)
    fired, answered = np.isfinite(sureness), decisions.answered & ~unfamiliar
    return Answers(
        rules=np.where(unfamiliar, REJECT, recode[verdicts.label]),
        assistant=np.where(unfamiliar, REJECT, REJECT if assistant is None else codes[assistant]),
        voting=np.where(answered, codes[decisions.label], REJECT),
        by_rules=decisions.by_rules & answered,
        sureness=sureness,
        confidence=fired * voter.gate.calibration.chance(np.where(fired, sureness, 0)),
        voting_confidence=decisions.confidence,
        unfamiliar=unfamiliar,
    )
