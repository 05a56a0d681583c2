"""Finds a table's layout from its first lines: the separator, the decimal mark and the header.

People's tables have titles, rows of units and greetings above them. The later half of those first lines is
taken to be data, and shows which columns hold numbers; the header is the last row with words in those.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, pairwise, takewhile
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from breathwise.errors import InputError
from breathwise.sensor.delimited import (
    HEAD_LINES,
    MISSING,
    Delimited,
    Row,
    filled_width,
    is_comment,
    read_lines,
    split_rows,
)

SEPARATORS = ("\t", ";", "|", ",", " ")  # the rarer in a cell, the earlier
UNSPLIT = "\t"  # leaves a single column whole, even with decimal commas
AGREEING_SHARE = 0.8
FIRST_DATA_ROWS = 3

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_SPELT_NUMBER = re.compile(r"[-+\u2212(]?\d[\d.,'\s]*[)-]?")  # not read, but no column's name either
_CLOCK = re.compile(r"[\d./ T-]*\d:\d\d[\d:.,+ ZAPMUTC-]*", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[].*[)\]]|[mµμun]?s|sec|seconds|min|hz|bpm|m?v|[mc]?m|rad|deg|counts?|a\.?u\.?|units?|%|-|"
)

# BIOPAC's AcqKnowledge writes `5 msec/sample`, `2 channels`, and then a name and a unit for each channel.
_INTERVAL = re.compile(rf"(?P<number>{_NUMBER.pattern}) *(?P<prefix>[muµμ]?)sec/sample", re.IGNORECASE)
_N_CHANNELS = re.compile(r"(\d+) channels?", re.IGNORECASE)
_CHANNEL = re.compile(r"CH ?\d+")
_SPACED_CHANNELS = re.compile(r"\w+( +CH\d+)+")
_SECONDS_BY_PREFIX = {"": 1.0, "m": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6}


class _Heading(NamedTuple):
    """Indexes into the rows that are not empty: of the header, if there is one, and of the first data."""

    header_at: int | None
    data_at: int
    units: Sequence[str] = ()


def open_delimited(path: Path) -> Delimited:
    """The table in a text file, with its layout worked out."""
    lines = list(islice(read_lines(path), HEAD_LINES))
    separator = _find_separator(lines, path)
    if not (rows := _filled_rows(lines, separator, path)):
        raise InputError(f"{path} is empty; export it again")
    cells = [row_cells for _, row_cells in rows]
    heading = _amplifier_heading(cells) or _find_heading(cells)
    if not (data := cells[heading.data_at :]):
        raise InputError(f"{path} has no rows below its header; export it again")
    top = heading.data_at if heading.header_at is None else heading.header_at
    header = None if heading.header_at is None else _names(cells[top])
    title_lines = [line.strip() for line in lines[: rows[top][0] - 1]]
    table = Delimited(
        path,
        n_columns=len(header) if header else max(map(filled_width, data[:FIRST_DATA_ROWS])),
        header=header,
        first_line=rows[heading.data_at][0],
        separator=separator,
        decimal_mark=_find_decimal_mark(data, separator),
        titles=tuple(filter(None, title_lines)),
        units=heading.units,
    )
    return _with_amplifier_titles(table, title_lines)


def _filled_rows(lines: list[str], separator: str, path: Path) -> list[Row]:
    return [row for row in split_rows(lines, separator, path) if any(row[1])]


def _names(cells: list[str]) -> tuple[str, ...]:
    """The header's names. NumPy and MATLAB write the header as a comment."""
    return (cells[0].lstrip("#% "), *cells[1 : filled_width(cells)])


def _is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell.strip()) for pattern in (_NUMBER, _SPELT_NUMBER, _CLOCK))


def _surely_data(rows: list[list[str]]) -> list[list[str]]:
    """The later half of the rows, which is data however long the title is."""
    return [cells for cells in rows[len(rows) // 2 :] if not is_comment(cells)]


def _find_separator(lines: list[str], path: Path) -> str:
    """The first separator that splits most rows of data."""
    for separator in SEPARATORS:
        rows = [cells for _, cells in _filled_rows(lines, separator, path)]
        data = _surely_data(rows)
        if not data or sum(len(cells) > 1 for cells in data) < AGREEING_SHARE * len(data):
            continue
        if separator == "," and any(_SPACED_CHANNELS.fullmatch(line.strip()) for line in lines):
            continue  # the header shows that spaces separate, so the commas are decimal marks
        if separator == ",":
            return UNSPLIT if _is_one_column_with_decimal_commas(rows) else ","
        # Otherwise this separator merely stands inside a text cell of a comma-separated row.
        if not any(map(_holds_comma_separated_numbers, data[0])):
            return separator
    has_commas = any("," in line for line in lines[len(lines) // 2 :])
    return UNSPLIT if has_commas else ","


def _holds_comma_separated_numbers(cell: str) -> bool:
    parts = cell.split(",")
    return len(parts) > 2 and sum(map(_is_number, parts)) > 1


def _is_one_column_with_decimal_commas(rows: list[list[str]]) -> bool:
    """Whether rows such as `1,05`, which were split at the comma, are one number each."""
    data = _surely_data(rows)
    texts = [",".join(cells) for cells in data]
    if not all(re.fullmatch(r"-?\d+(,\d+([eE][-+]?\d+)?)?", text) for text in texts):
        return False
    if all(int(earlier[0]) < int(later[0]) for earlier, later in pairwise(data)):
        return False  # the part before the comma is a clock
    titles = list(takewhile(lambda cells: not _is_number(cells[0]), rows))
    if titles and not is_comment(titles[-1]):
        return len(titles[-1]) == 1
    # No whole number is written as -0 or 05.
    return any(re.match(r"-0,|.*,0\d", text) for text in texts)


def _find_decimal_mark(data: list[list[str]], separator: str) -> str:
    marks = Counter("".join(cell for cells in data for cell in cells if _NUMBER.fullmatch(cell)))
    if marks[","] > marks["."]:
        return ","
    return "." if marks["."] or separator == "," else ""


def _find_heading(rows: list[list[str]]) -> _Heading:
    widths = list(map(filled_width, rows))
    numeric = _numeric_columns(rows)
    if not numeric:  # in a table of words, only its width tells the header from a title
        header_at = next(index for index, width in enumerate(widths) if width >= mode(widths))
        return _Heading(header_at, header_at + 1)

    values = [_values_in(cells, numeric) for cells in rows]
    data_at = _first_data_row([bool(cells) and all(map(_is_number, cells)) for cells in values])
    above = [index for index in range(data_at) if widths[index] > 1 or numeric == [0]]
    reaches_last_number = any(widths[index] > numeric[-1] for index in above[-2:])
    if data_at > FIRST_DATA_ROWS and not reaches_last_number:
        return _Heading(None, data_at)  # a board's greetings, too narrow to name its numbers

    wordy = [index for index in above if values[index] and not any(map(_is_number, values[index]))]
    if wordy:
        last = wordy[-1]
        if last - 1 in wordy and _are_units(rows[last], numeric):
            return _Heading(last - 1, last + 1, rows[last])
        return _Heading(last, last + 1)
    # Columns may be named by numbers, but a row that also starts with one is damaged data.
    if above and not _is_number(rows[above[0]][0]):
        return _Heading(above[0], above[0] + 1)
    return _Heading(None, data_at)


def _numeric_columns(rows: list[list[str]]) -> list[int]:
    data = _surely_data(rows)
    counts = Counter(column for cells in data for column, cell in enumerate(cells) if _is_number(cell))
    return sorted(column for column, count in counts.items() if 2 * count > len(data))


def _values_in(cells: list[str], columns: list[int]) -> list[str]:
    return [cells[k] for k in columns if k < len(cells) and cells[k].lower() not in MISSING]


def _first_data_row(is_data: list[bool]) -> int:
    """The first of several rows of numbers. One alone may be a title, such as `Rate,100`."""
    for index in range(len(is_data)):
        if all(is_data[index : index + FIRST_DATA_ROWS]):
            return index
    return is_data.index(True) if any(is_data) else 1


def _are_units(cells: list[str], columns: list[int]) -> bool:
    return all(_UNIT.fullmatch(cells[column].lower()) for column in columns if column < len(cells))


def _amplifier_heading(rows: list[list[str]]) -> _Heading | None:
    """A header of channels such as CH1, above a row that counts each one's samples and is no data."""
    for index, (names, counts) in enumerate(pairwise(rows[: len(rows) // 2 + 1])):
        channels = [column for column, name in enumerate(names) if _CHANNEL.fullmatch(name)]
        counted = " ".join(counts).replace("samples", "").split()
        if len(counted) != len(channels) or not channels or not all(map(str.isdecimal, counted)):
            continue
        # A converter's whole numbers look like counts, so something else must tell them apart.
        states_interval = any(_INTERVAL.search(" ".join(cells)) for cells in rows[:index])
        later = [cell for cells in _surely_data(rows) for cell in _values_in(cells, channels)]
        has_fractions = not all(cell.lstrip("-").isdecimal() for cell in later)
        are_alike = len(set(counted)) == 1 and int(counted[0]) >= len(rows) - index - 2
        lacks_time = channels[0] > 0
        if states_interval or lacks_time or (has_fractions and are_alike):
            return _Heading(index, index + 2)
    return None


def _with_amplifier_titles(table: Delimited, title_lines: list[str]) -> Delimited:
    """The table with the rate and the channels' descriptions, if its title states them as BIOPAC does."""
    # A spreadsheet pads the title's lines with separators, and quotes those that hold one.
    texts = [line.strip(',;\t" ') for line in title_lines]
    for index, (first, second) in enumerate(pairwise(texts)):
        interval, n_channels = _INTERVAL.fullmatch(first), _N_CHANNELS.fullmatch(second)
        if interval and n_channels and table.header:
            interval_s = float(interval["number"].replace(",", "."))
            interval_s *= _SECONDS_BY_PREFIX[interval["prefix"].lower()]
            described = iter(texts[index + 2 :: 2])
            is_channel = [bool(_CHANNEL.fullmatch(name)) for name in table.header]
            # If a column was deleted, nothing tells which description went with it.
            is_whole = sum(is_channel) == int(n_channels[1])
            descriptions = [next(described, "") if each and is_whole else "" for each in is_channel]
            return replace(table, descriptions=descriptions, rate_hz=1 / interval_s if interval_s else None)
    return table
