"""What to hold out, and the folds that keep each held-out unit whole."""

import warnings
from typing import NamedTuple

from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from breathwise.arrays import Ints
from breathwise.trainer.data.examples import UNNAMED, Examples, Unit


class Fold(NamedTuple):
    train: Ints
    test: Ints


def held_out_unit(examples: Examples) -> Unit | None:
    """The coarsest unit of which one can be held out while the others still show two of its classes."""
    for unit, names in examples.groupings.items():
        # Someone unnamed may well be the one named person.
        if unit == "people" and len(set(names.tolist()) - {UNNAMED}) < 2:
            continue
        if sum(count >= 2 for count in examples.n_per_class(examples.codes(unit)).values()) >= 2:
            return unit
    return None


def make_folds(examples: Examples, unit: Unit, n_folds: int, seed: int) -> list[Fold]:
    """Up to `n_folds` folds with classes as even as whole units allow; each row is tested once."""
    units = examples.codes(unit)
    n_folds = min(n_folds, max(examples.n_per_class(units).values()))
    with warnings.catch_warnings():
        # A class too rare for every fold is named in the evaluation's notes.
        warnings.filterwarnings("ignore", "The least populated class")
        splitter = StratifiedKFold if unit == "rows" else StratifiedGroupKFold
        groups = None if unit == "rows" else units
        pairs = list(
            splitter(n_folds, shuffle=True, random_state=seed).split(examples.rows, examples.labels, groups)
        )
    return [Fold(train, test) for train, test in pairs if len(train) and len(test)]
