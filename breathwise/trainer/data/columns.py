"""A table's text, column by column, before anything is taken for a number."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Texts = NDArray[np.str_]


@dataclass(frozen=True, eq=False)
class Column:
    """`values` and `bounds` are what a header declares: a nominal column's values, a numeric one's range."""

    name: str
    cells: tuple[str, ...]
    values: tuple[str, ...] | None = None
    bounds: tuple[float, float] | None = None
    is_input: bool = True


@dataclass(frozen=True, eq=False)
class Sheet:
    """`lines` holds each row's line in the file; `output` is the label column, if a header names it.

    `number` reads a cell: NaN for a missing value, and None for a word.
    """

    columns: tuple[Column, ...]
    lines: tuple[int, ...]
    number: Callable[[str], float | None]
    output: str | None = None


def one_spelling(names: Texts) -> tuple[Texts, list[str]]:
    """Give words that differ only in letter case their commonest spelling, with a note on each.

    Single letters stay as they are, since `a` and `A` may well be two classes.
    """
    commonest: dict[str, str] = {}
    spelling = {
        name: commonest.setdefault(name.casefold() if len(name) > 1 else name, name)
        for name, _ in Counter(names.tolist()).most_common()
    }
    notes = [f"{name!r} is counted as {usual!r}." for name, usual in spelling.items() if name != usual]
    return np.array([spelling[name] for name in names.tolist()]), notes
