"""The whole of `train`: cross-validate, learn from every row, and write the model with its scores."""

from typing import Any

from breathwise.errors import InputError
from breathwise.features import FEATURE_VERSION
from breathwise.models import Model
from breathwise.models.familiarity import unproven_confidence
from breathwise.trainer.data.examples import Examples, Progress
from breathwise.trainer.data.seen import stored_fingerprints, stored_spans
from breathwise.trainer.evaluation.summary import Summary, summarise
from breathwise.trainer.evaluation.trial import cross_validate
from breathwise.trainer.export import export_model
from breathwise.trainer.recipe import Recipe, familiarity_for, fit_voting


def train_model(
    examples: Examples, recipe: Recipe, n_folds: int, progress: Progress
) -> tuple[Model, Summary]:
    summary = summarise(examples, cross_validate(examples, recipe, n_folds, progress))
    return fit_model(examples, recipe, summary, progress), summary


def fit_model(examples: Examples, recipe: Recipe, summary: Summary, progress: Progress) -> Model:
    if len(examples.classes) < 2:
        raise InputError(
            f"all usable {examples.row_noun} of {examples.sources[0].name} are {examples.classes[0]!r}, and "
            f"a model needs two classes; add data with another label for {examples.task!r}"
        )
    progress(f"Learning from all {len(examples.rows):,} {examples.row_noun}")
    windows = examples.windows
    content = export_model(
        fit_voting(examples, recipe, progress),
        task=examples.task,
        features=examples.features,
        trained_on="simulated" if examples.simulated else "recorded",
        feature_settings=None if examples.settings is None else examples.settings.model_dump(),
        feature_version=None if examples.settings is None else FEATURE_VERSION,
        sessions=[source.id for source in examples.sources],
        fingerprints=stored_fingerprints(examples),
        spans=None if windows is None else stored_spans(windows.spans),
        person=None if windows is None else windows.person,
        activities=None if windows is None else sorted(set(windows.activity.tolist()) - {""}) or None,
        familiarity=familiarity_for(examples, recipe),
        max_confidence=1.0 if summary.beats_guessing else unproven_confidence(len(examples.classes)),
        scores=_stored_scores(summary),
    )
    return Model.from_bytes(content, "the trained model")


def _stored_scores(summary: Summary) -> dict[str, Any] | None:
    if summary.held_out is None:
        return None
    return {
        "held_out": summary.held_out if summary.held_out == "rows" else f"whole {summary.held_out}",
        "verdict": f"{summary.verdict.capitalize()}. {summary.explanation}",
        "methods": {name: scores.model_dump() for name, scores in summary.methods.items()},
    }
