"""Each held-out row with every method's answer, as CSV for a researcher's own statistics."""

import csv
import io

import numpy as np

from breathwise.spreadsheet import as_text
from breathwise.trainer.data.examples import UNNAMED, Examples
from breathwise.trainer.evaluation.scores import REJECT
from breathwise.trainer.evaluation.trial import Trial

FIRST_COLUMNS = ("fold", "truth", "voting", "confidence", "decided_by", "rules", "assistant")
COLUMN_BY_UNIT = {"people": "person", "sessions": "session", "spans": "span", "groups": "group"}


def predictions_csv(examples: Examples, trial: Trial | None) -> str:
    """A method's cell is empty where it gave no answer. The last columns say where the row came from."""
    origins = {
        **{COLUMN_BY_UNIT[unit]: names for unit, names in examples.groupings.items() if unit != "rows"},
        **examples.places,
    }
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*FIRST_COLUMNS, *origins])
    if trial is not None:
        answers, names = trial.answers, np.array([*trial.classes, ""])
        answered = answers.voting != REJECT
        highest = 1.0 if trial.model is None else trial.model.manifest.highest_confidence
        confidence = np.minimum(answers.voting_confidence, highest)
        columns = [
            trial.fold_of_row + 1,
            names[trial.truth],
            names[answers.voting],
            np.where(answered, confidence.round(3).astype(str), ""),
            np.where(answered, np.where(answers.by_rules, "rules", "assistant"), ""),
            names[answers.rules],
            names[answers.assistant],
            *origins.values(),
        ]
        writer.writerows(zip(*(map(_cell, column.tolist()) for column in columns), strict=True))
    return text.getvalue()


def _cell(value: object) -> object:
    return as_text(None if value == UNNAMED else value) if isinstance(value, str) else value
