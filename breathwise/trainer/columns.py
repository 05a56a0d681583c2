"""A table's text, column by column, before anything is taken for a number."""

from dataclasses import dataclass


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
    """`lines` holds each row's line in the file; `output` is the label column, if a header names it."""

    columns: tuple[Column, ...]
    lines: tuple[int, ...]
    output: str | None = None
    decimal_comma: bool = False
