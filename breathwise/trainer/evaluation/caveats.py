"""What the scores do not show, said beside them."""

from collections.abc import Iterator

import numpy as np

from breathwise.messages.names import is_same_person
from breathwise.status import Activity
from breathwise.trainer.data.examples import UNNAMED, Examples
from breathwise.trainer.evaluation.trial import Trial
from breathwise.trainer.missing_codes import missing_code_notes

# Between two classes, in the share of their windows that an activity fills.
TELLING_DIFFERENCE = 0.25
SCOPE_BY_UNIT = {
    "sessions": "The scores hold for new sessions of the same people, not for someone new.",
    "spans": (
        "The scores hold within these sessions only. Record every class again on another day "
        "to learn whether they last."
    ),
    "rows": (
        "Rows were held out one by one. If several come from one person, or overlap in time, "
        "the scores are too high: name that column with --group."
    ),
}


def caveats(examples: Examples, trial: Trial | None) -> Iterator[str]:
    n_simulated = sum(source.simulated for source in examples.sources)
    if n_simulated == len(examples.sources):
        yield "The data is simulated, so the scores say nothing about real people."
    elif n_simulated:
        yield (
            f"{n_simulated} of {len(examples.sources)} sources are simulated, "
            "so the scores and the model count as simulated."
        )
    for label in sorted({label for _, label in examples.unmeasured} - set(examples.classes)):
        yield f"No window of {label!r} was measured, so that class is left out."
    yield from missing_code_notes(examples.rows, [feature.name for feature in examples.features])
    yield from _of_activities(examples)
    if trial is None:
        return
    if n_unfamiliar := trial.answers.unfamiliar.sum():
        yield (
            f"{n_unfamiliar:,} of {len(trial.truth):,} {examples.row_noun} were unlike the breathing that "
            "the model was trained on. They got no label, which counts as an error."
        )
    yield from _of_cross_validation(examples, trial) if trial.model is None else _of_model(examples, trial)


def _of_activities(examples: Examples) -> Iterator[str]:
    """Talking changes breathing more than any state does, so it can stand in for a label."""
    if examples.windows is None:
        return
    for activity in (Activity.TALKING, Activity.ASLEEP):
        is_so = examples.windows.activity == activity
        shares = {label: is_so[examples.labels == label].mean() for label in examples.classes}
        most, least = max(shares, key=shares.__getitem__), min(shares, key=shares.__getitem__)
        if shares[most] - shares[least] >= TELLING_DIFFERENCE:
            yield (
                f"The person is {activity} in {shares[most]:.0%} of {most!r} and {shares[least]:.0%} of "
                f"{least!r}, so a model may be detecting that, and not the state."
            )


def _of_cross_validation(examples: Examples, trial: Trial) -> Iterator[str]:
    if trial.unit in SCOPE_BY_UNIT:
        yield SCOPE_BY_UNIT[trial.unit]
    if trial.unit == "people" and UNNAMED in examples.owners:
        yield "Sessions without a person count as one more person. If they are a named one's, say so."
    for label, n_folds in examples.n_per_class(trial.fold_of_row).items():
        if n_folds == 1:
            yield (
                f"All of {label!r} fell into one fold, where no model had seen it, so it counts as missed. "
                f"It needs more {trial.unit}."
            )
    if trial.unit == "spans":
        sessions = examples.codes("sessions")
        if all(len(np.unique(trial.truth[sessions == session])) == 1 for session in np.unique(sessions)):
            yield "No session holds two classes, so the model may be telling sessions apart, not states."


def _of_model(examples: Examples, trial: Trial) -> Iterator[str]:
    assert trial.model is not None
    manifest = trial.model.manifest
    if manifest.trained_on == "simulated":
        yield "The model was trained on simulated data."
    named = set(examples.owners.tolist()) - {UNNAMED}
    if manifest.person and not all(is_same_person(name, manifest.person) for name in named):
        yield f"The model is {manifest.person}'s own, and others are scored too; choose one with --person."
    for label in sorted(set(examples.classes) - set(manifest.classes)):
        yield f"The model does not know {label!r}, so it counts as missed."
    if not trial.has_assistant:
        yield "The model has no assistant; its rules decide alone."
