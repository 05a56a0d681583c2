"""Feature tables, CSV or KEEL, as the numbers that the estimators take."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from breathwise.arrays import Floats
from breathwise.errors import InputError
from breathwise.models.rule_table import MAX_LEVELS
from breathwise.trainer.columns import Column, Sheet
from breathwise.trainer.keel import is_keel, read_keel

Texts = NDArray[np.str_]

MISSING = frozenset({"", "?", "<null>", "null", "na", "n/a", "#n/a", "nan"})
# Words such as "NA" can be a class or a person's initials, so only these leave a row unlabelled.
UNLABELLED = frozenset({"", "?", "<null>"})


@dataclass(frozen=True, eq=False)
class Table:
    """Labelled rows, with NaN for a missing value.

    A nominal column holds codes: `categories[column][code]` is the value's text. `ranges` has a (low, high)
    for every column where the file declares them all.
    """

    rows: Floats
    labels: Texts
    groups: Texts | None
    label_name: str
    feature_names: tuple[str, ...]
    categories: Mapping[int, tuple[str, ...]]
    ranges: tuple[tuple[float, float], ...] | None

    @property
    def nominal_features(self) -> tuple[int, ...]:
        return tuple(self.categories)


def read_table(path: Path, label: str | None = None, group: str | None = None) -> Table:
    """Read every column but `label` and `group` as a feature. Rows without a label are left out.

    `label` defaults to the output that a KEEL header names.
    """
    sheet = read_keel(path) if is_keel(path) else _read_delimited(path)
    label_column = _column(sheet, label or sheet.output, "--label", path)
    group_column = None if group is None else _column(sheet, group, "--group", path)
    inputs = [
        column for column in sheet.columns if column.is_input and column not in (label_column, group_column)
    ]
    if not inputs:
        raise InputError(f"{path} has no feature columns beside its label")
    is_labelled = np.array([cell not in UNLABELLED for cell in label_column.cells])
    if not is_labelled.any():
        raise InputError(f"{path}: column {label_column.name!r} holds no labels; name another with --label")
    numbers, values = zip(*(_encode(column, sheet, path) for column in inputs), strict=True)
    bounds = [(0.0, len(column.values) - 1.0) if column.values else column.bounds for column in inputs]
    return Table(
        rows=np.column_stack(numbers)[is_labelled],
        labels=np.array(label_column.cells)[is_labelled],
        groups=None if group_column is None else np.array(group_column.cells)[is_labelled],
        label_name=label_column.name,
        feature_names=tuple(column.name for column in inputs),
        categories={index: texts for index, texts in enumerate(values) if texts is not None},
        ranges=None if None in bounds else tuple(pair for pair in bounds if pair),
    )


def _read_delimited(path: Path) -> Sheet:
    import csv

    header, *rows = csv.reader(path.read_text().splitlines())
    columns = (Column(name, cells) for name, cells in zip(header, zip(*rows, strict=True), strict=True))
    return Sheet(tuple(columns), tuple(range(2, len(rows) + 2)))


def _column(sheet: Sheet, name: str | None, flag: str, path: Path) -> Column:
    for column in sorted(sheet.columns, key=lambda column: column.name != name):
        if name is not None and column.name.casefold() == name.casefold():
            return column
    problem = f"needs {flag}" if name is None else f"has no column {name!r} for {flag}"
    raise InputError(f"{path} {problem}; name one of: {', '.join(column.name for column in sheet.columns)}")


def _number(cell: str, decimal_comma: bool) -> float | None:
    if cell.lower() in MISSING:
        return math.nan
    try:
        return float(cell.replace(",", ".") if decimal_comma else cell)
    except ValueError:
        return None


def _encode(column: Column, sheet: Sheet, path: Path) -> tuple[Floats, tuple[str, ...] | None]:
    """The column as numbers, and its values if it is nominal."""
    if column.values is not None:
        return _codes(column, column.values, sheet, path), column.values
    numbers = [_number(cell, sheet.decimal_comma) for cell in column.cells]
    n_words = numbers.count(None)
    n_numbers = sum(number is not None and not math.isnan(number) for number in numbers)
    if column.bounds is None and n_words > n_numbers:
        values = tuple(sorted({cell for cell in column.cells if cell.lower() not in MISSING}))
        return _codes(column, values, sheet, path), values
    for line, cell, number in zip(sheet.lines, column.cells, numbers, strict=True):
        if number is None or math.isinf(number):
            raise InputError(
                f"{path}, line {line}: {cell!r} in column {column.name!r} is not a finite number; "
                "mend it, or leave the cell empty for a missing value"
            )
    return np.array(numbers), None


def _codes(column: Column, values: tuple[str, ...], sheet: Sheet, path: Path) -> Floats:
    if len(values) > MAX_LEVELS:
        raise InputError(
            f"{path}: column {column.name!r} holds {len(values)} different texts, and a nominal feature may "
            f"have {MAX_LEVELS}; remove the column, or pass it as --group"
        )
    code_of = {value: float(code) for code, value in enumerate(values)}
    for line, cell in zip(sheet.lines, column.cells, strict=True):
        if cell not in code_of and cell.lower() not in MISSING:
            raise InputError(
                f"{path}, line {line}: {cell!r} is not a declared value of {column.name!r}; "
                "mend it, or add it to the @attribute line"
            )
    return np.array([code_of.get(cell, math.nan) for cell in column.cells])
