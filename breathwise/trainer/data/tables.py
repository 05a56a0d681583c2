"""Feature tables, CSV or KEEL, as the numbers that the estimators take."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from breathwise.arrays import Floats
from breathwise.errors import InputError
from breathwise.features import FEATURES
from breathwise.models.rule_table import MAX_LEVELS
from breathwise.sensor.delimited import MISSING, Delimited, Row, is_set, read_lines
from breathwise.sensor.layout import open_delimited
from breathwise.spreadsheet import from_text
from breathwise.trainer.data.labels import Texts, one_spelling

# Words such as "NA" can be a class or a person's initials, so only these leave a row unlabelled.
UNLABELLED = frozenset({"", "?", "<null>"})
NO_CATEGORY = MISSING - {"none", "-"}
# A number with a unit or a thousands separator must not turn its column into categories.
DRESSED_NUMBER = re.compile(r"[-+\u2212(]?[$€£]?\d+([.,'\u2019\s]\d+)*(\s*%|\s+\D+|[)-])?|[-+]?\d+[.,]\d+\D+")
SIMULATED_COLUMN = "simulated"
# What `analyze --csv` has written in every release.
READING_COLUMNS = {"t_s", "rate_mean_bpm", "rate_sd_bpm", "rate_mean_rel", "depth_cv", "inhale_share"}
BOUND = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*"
ATTRIBUTE = re.compile(
    r"(?P<name>'[^']*'|[^\s{]+)\s*"
    rf"(?:\{{(?P<values>.*)\}}|(?:real|integer|numeric)\s*(?:\[{BOUND},{BOUND}\])?)",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class TableColumn:
    """One column of a feature table.

    `values` and `bounds` are what a header declares: a nominal column's values, a numeric one's range.
    """

    index: int
    name: str
    values: tuple[str, ...] | None = None
    bounds: tuple[float, float] | None = None
    is_input: bool = True


@dataclass(frozen=True, eq=False)
class FeatureTable:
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
    simulated: bool

    @property
    def nominal_features(self) -> tuple[int, ...]:
        return tuple(self.categories)


def read_table(
    path: Path, label: str | None = None, group: str | None = None, features: Sequence[str] | None = None
) -> FeatureTable:
    """Read the rows that have a label.

    `label` defaults to the output that a KEEL header names, and `features` to all other columns but `group`.
    """
    table, columns, output = _open_keel(path) if _is_keel(path) else _open_with_header(path)
    if not (rows := list(map(table.fit, table.rows()))):
        raise InputError(f"{path} has no rows below its header; export it again")
    label_column = _column(columns, label or output, "--label", path)
    group_column = None if group is None else _column(columns, group, "--group", path)
    marks = [column for column in columns if column.name.casefold() == SIMULATED_COLUMN]
    inputs = _inputs(columns, features, (label_column, group_column, *marks), path)
    is_labelled = np.array([cell not in UNLABELLED for cell in _cells(rows, label_column)])
    if not is_labelled.any():
        raise InputError(f"{path}: column {label_column.name!r} holds no labels; name another with --label")
    numbers, values = zip(*(_encode(table, rows, column) for column in inputs), strict=True)
    bounds = [(0.0, len(column.values) - 1.0) if column.values else column.bounds for column in inputs]
    return FeatureTable(
        rows=np.column_stack(numbers)[is_labelled],
        labels=np.array([from_text(cell) for cell in _cells(rows, label_column)])[is_labelled],
        groups=None if group_column is None else np.array(_cells(rows, group_column))[is_labelled],
        label_name=label_column.name,
        feature_names=tuple(column.name for column in inputs),
        categories={index: texts for index, texts in enumerate(values) if texts is not None},
        ranges=None if None in bounds else tuple(pair for pair in bounds if pair),
        simulated=any(is_set(cell) for column in marks for cell in _cells(rows, column)),
    )


def _inputs(
    columns: list[TableColumn],
    features: Sequence[str] | None,
    reserved: Sequence[TableColumn | None],
    path: Path,
) -> list[TableColumn]:
    if features is None:
        inputs = [column for column in columns if column.is_input and column not in reserved]
        # `analyze --csv` also writes times and predictions, which would give the label away.
        if {column.name for column in inputs} >= READING_COLUMNS:
            inputs = [column for column in inputs if column.name in FEATURES]
    else:
        inputs = [_column(columns, name, "the features", path) for name in features]
    if not inputs:
        raise InputError(f"{path} has no feature columns beside its label")
    for index, column in enumerate(inputs):
        if column in reserved:
            raise InputError(f"{path}: column {column.name!r} cannot also be a feature; leave it out")
        if any(column.name == earlier.name for earlier in inputs[:index]):
            raise InputError(f"{path}: two features are called {column.name!r}; rename or remove one")
    return inputs


def _open_with_header(path: Path) -> tuple[Delimited, list[TableColumn], None]:
    table = open_delimited(path)
    if table.header is None:
        raise InputError(f"{path} has no header; add a first line that names the columns")
    # A column without a name is the row numbers that pandas and R write.
    return (
        table,
        [TableColumn(index, name, is_input=bool(name)) for index, name in enumerate(table.header)],
        None,
    )


def _cells(rows: list[Row], column: TableColumn) -> list[str]:
    return [cells[column.index] for _, cells in rows]


def _column(columns: list[TableColumn], name: str | None, flag: str, path: Path) -> TableColumn:
    for column in sorted(columns, key=lambda column: column.name != name):
        if name is not None and column.name.casefold() == name.casefold():
            return column
    problem = f"needs {flag}" if name is None else f"has no column {name!r} for {flag}"
    raise InputError(f"{path} {problem}; name one of: {', '.join(column.name for column in columns)}")


def _encode(table: Delimited, rows: list[Row], column: TableColumn) -> tuple[Floats, tuple[str, ...] | None]:
    """The column as numbers, and its values if it is nominal."""
    cells, values = _cells(rows, column), column.values
    if values is None:
        numbers = list(map(table.number, cells))
        pairs = zip(cells, numbers, strict=True)
        n_words = sum(number is None and not DRESSED_NUMBER.fullmatch(cell) for cell, number in pairs)
        if column.bounds or n_words <= sum(each is not None and not math.isnan(each) for each in numbers):
            return table.numbers(rows, column.index), None
        spelling, _ = one_spelling(cells)
        cells = [spelling[cell] for cell in cells]
        values = tuple(sorted({cell for cell in cells if cell.lower() not in NO_CATEGORY}))
    if len(values) > MAX_LEVELS:
        raise InputError(
            f"{table.path}: column {column.name!r} holds {len(values)} different texts, and a nominal "
            f"feature may have {MAX_LEVELS}; pass it as --group, or choose other columns with --features"
        )
    code_of = {value: float(code) for code, value in enumerate(values)}
    for row, cell in zip(rows, cells, strict=True):
        if cell not in code_of and cell.lower() not in MISSING:
            raise table.fault(row, column.index, "is no declared value; mend it, or add it to its @attribute")
    return np.array([code_of.get(cell, math.nan) for cell in cells]), values


class KeelTable(Delimited):
    """A KEEL data file: `@attribute` declarations, then a comma-separated table."""

    def rows(self, from_line: int = 0) -> Iterator[Row]:
        for line, text in _statements(self.path):
            if line >= max(from_line, self.first_line):
                if len(cells := _values(text)) != self.n_columns:
                    raise InputError(
                        f"{self.path}, line {line}: {len(cells)} values for {self.n_columns} attributes; "
                        "mend the line, writing ? for a missing value"
                    )
                yield line, cells


def _is_keel(path: Path) -> bool:
    _, first = next(_statements(path), (0, ""))
    return first.lower().startswith(("@relation", "@attribute"))


def _open_keel(path: Path) -> tuple[Delimited, list[TableColumn], str]:
    """The table, its columns, and the name of the one that holds the labels."""
    columns: list[TableColumn] = []
    listed: dict[str, list[str]] = {}
    for line, text in _statements(path):
        keyword, rest = (*text.split(maxsplit=1), "")[:2]
        names = tuple(column.name for column in columns)
        match keyword.lower().removesuffix("s"):
            case "@relation":
                pass
            case "@attribute":
                columns.append(_declared_column(len(columns), rest, f"{path}, line {line}"))
            case "@input" | "@output" as role:
                listed[role] = _values(rest)
                if unknown := set(listed[role]) - set(names):
                    raise InputError(f"{path}, line {line}: no @attribute above declares {min(unknown)!r}")
            case "@data" if columns:
                return (
                    KeelTable(path, len(names), names, line + 1, may_group_digits=False),
                    [replace(each, is_input=each.name in listed.get("@input", names)) for each in columns],
                    listed.get("@output", names[-1:])[0],
                )
            case _:
                raise InputError(f"{path}, line {line}: expected @attribute lines and then @data")
    raise InputError(f"{path} has no @data line; add one between the attributes and the rows")


def _statements(path: Path) -> Iterator[tuple[int, str]]:
    lines = enumerate(map(str.strip, read_lines(path)), start=1)
    return ((line, text) for line, text in lines if text and not text.startswith("%"))


def _values(text: str) -> list[str]:
    return [cell.strip().strip("'\"") for cell in text.split(",")]


def _declared_column(index: int, declaration: str, place: str) -> TableColumn:
    found = ATTRIBUTE.fullmatch(declaration)
    if found is None:
        raise InputError(f"{place}: write an attribute as `name real [low, high]` or `name {{one, two}}`")
    name, values, low, high = found.groups()
    nominal = None if values is None else tuple(dict.fromkeys(_values(values)))
    return TableColumn(index, name.strip("'"), nominal, None if low is None else (float(low), float(high)))
