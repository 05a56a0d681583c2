"""KEEL data files: `@attribute` declarations, then comma-separated rows."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from breathwise.errors import InputError
from breathwise.sensor.delimited import MISSING
from breathwise.trainer.data.columns import Column, Sheet

NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*"
ATTRIBUTE = re.compile(
    r"(?P<name>'[^']*'|[^\s{]+)\s*"
    rf"(?:\{{(?P<values>.*)\}}|(?:real|integer|numeric)\s*(?:\[{NUMBER},{NUMBER}\])?)",
    re.IGNORECASE,
)


def is_keel(path: Path) -> bool:
    _, first = next(_lines(path), (0, ""))
    return first.lower().startswith(("@relation", "@attribute"))


def read_keel(path: Path) -> Sheet:
    lines = _lines(path)
    columns, inputs, outputs = _read_header(path, lines)
    line_numbers, rows = [], []
    for number, line in lines:
        cells = _split(line)
        if len(cells) != len(columns):
            raise InputError(
                f"{path}, line {number}: {len(cells)} values for {len(columns)} attributes; "
                "mend the line, writing ? for a missing value"
            )
        line_numbers.append(number)
        rows.append(cells)
    if not rows:
        raise InputError(f"{path} has no rows after its @data line")
    filled = (
        replace(column, cells=cells, is_input=not inputs or column.name in inputs)
        for column, cells in zip(columns, zip(*rows, strict=True), strict=True)
    )
    return Sheet(tuple(filled), tuple(line_numbers), _number, outputs[0] if outputs else columns[-1].name)


def _number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return math.nan if cell.lower() in MISSING else None


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        for number, line in enumerate(stream, start=1):
            if line.strip() and not line.lstrip().startswith("%"):
                yield number, line.strip()


def _split(text: str) -> tuple[str, ...]:
    return tuple(cell.strip().strip("'\"") for cell in text.split(","))


def _read_header(
    path: Path, lines: Iterator[tuple[int, str]]
) -> tuple[list[Column], tuple[str, ...], tuple[str, ...]]:
    columns: list[Column] = []
    listed: dict[str, tuple[str, ...]] = {}
    for number, line in lines:
        keyword, rest = (*line.split(maxsplit=1), "")[:2]
        match keyword.lower().removesuffix("s"):
            case "@relation":
                pass
            case "@attribute":
                columns.append(_declared_column(rest, f"{path}, line {number}"))
            case "@input" | "@output" as role:
                listed[role] = _split(rest)
                if unknown := set(listed[role]) - {column.name for column in columns}:
                    raise InputError(f"{path}, line {number}: no @attribute above declares {min(unknown)!r}")
            case "@data" if columns:
                return columns, listed.get("@input", ()), listed.get("@output", ())
            case _:
                raise InputError(f"{path}, line {number}: expected @attribute lines and then @data")
    raise InputError(f"{path} has no @data line; add one between the attributes and the rows")


def _declared_column(declaration: str, place: str) -> Column:
    found = ATTRIBUTE.fullmatch(declaration)
    if found is None:
        raise InputError(f"{place}: write an attribute as `name real [low, high]` or `name {{one, two}}`")
    name, values, low, high = found.groups()
    return Column(
        name.strip("'"),
        cells=(),
        values=None if values is None else tuple(dict.fromkeys(_split(values))),
        bounds=None if low is None else (float(low), float(high)),
    )
