"""pandas data frames as numbers. pandas is no dependency, so a frame is known by what it can do."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from breathwise.arrays import Floats
from breathwise.errors import InputError
from breathwise.models.manifest import Feature

NUMBER_KINDS = "biuf"


def is_frame(rows: object) -> bool:
    return hasattr(rows, "iloc") and hasattr(rows, "columns")


def category_text(value: object) -> str:
    """A column of whole numbers turns into floats when a cell is empty; its categories stay the same."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def column_numbers(column: Any, categories: Sequence[str] | None) -> Floats:
    """A frame's column as numbers or codes. NaN where a cell is empty or holds none of the `categories`."""
    if categories is not None and not _holds_codes(column, categories):
        code_of = {text: code for code, text in enumerate(categories)}
        indices, values = column.factorize()
        # An empty cell has the index -1.
        codes: Floats = np.array([*(code_of.get(category_text(each), np.nan) for each in values), np.nan])
        return codes.take(np.asarray(indices))
    if column.dtype.kind in "mMc":
        raise InputError(
            f"column {column.name!r} is of type {column.dtype}; turn it into numbers, or drop it"
        )
    try:
        cells = column if column.dtype.kind in NUMBER_KINDS else column.astype(object)
        return np.asarray(cells.to_numpy(na_value=np.nan, dtype=float))
    except (TypeError, ValueError):
        stray = next(cell for cell in column.dropna() if not is_number(cell))
        raise InputError(
            f"column {column.name!r} holds {stray!r} where a number belongs; mend it, or empty the cell"
        ) from None


def frame_rows(frame: Any, features: Sequence[Feature]) -> Floats:
    """The features' columns, found by name. A frame that names none of them is taken in its own order."""
    names, wanted = list(frame.columns), [feature.name for feature in features]
    if set(names).isdisjoint(wanted) and len(names) == len(wanted):
        if any(isinstance(name, str) for name in names):
            warnings.warn(
                f"the columns are not named as the model's; taken as {', '.join(wanted)}", stacklevel=3
            )
        names = wanted
    if faulty := [name for name in wanted if names.count(name) != 1]:
        raise InputError(f"the model needs exactly one column called each of: {', '.join(faulty)}")
    return np.column_stack(
        [column_numbers(frame.iloc[:, names.index(each.name)], each.values) for each in features]
    )


def is_number(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError):
        return False
    return True


def _holds_codes(column: Any, categories: Sequence[str]) -> bool:
    return column.dtype.kind in NUMBER_KINDS and not all(
        is_number(text) or text in ("True", "False") for text in categories
    )
