"""Reads the rows and numbers of delimited text whose layout is known. `layout.py` finds that layout."""

import csv
import gzip
import math
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from breathwise.arrays import Floats
from breathwise.errors import InputError

HEAD_LINES = 500
MAX_LINE_CHARACTERS = 1_000_000
MAX_UNPACKED_MB = 500
MISSING = frozenset({"", "?", "-", "<null>", "null", "none", "na", "n/a", "#n/a", "nan"})
MAX_MAGNITUDE = 1e30  # assistants and fingerprints compute in 32-bit floats
SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")

_NOT_SET = MISSING | {"0", "0.0", "0,0", "false", "no"}
_THOUSANDS = re.compile(r"-?[1-9]\d?[.,]\d{3}")
_COMMENT_AFTER_NUMBERS = r"^([-+\d\s.,:;|eE]*\d)(?: *#(?!\d)|[\s,;]{0,8}(?:#[ *]|//)).*"
_COMMENT_AFTER_TEXT = r'^(-?\d[^"#]*) # [^\d,;\t\n][^,;\t\n]*$'
_END_COMMENT = re.compile(f"{_COMMENT_AFTER_NUMBERS}|{_COMMENT_AFTER_TEXT}")

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells without the blanks around them."""
CellReader = Callable[[str], float | None]


@dataclass(frozen=True)
class Delimited:
    """A table on disk. `titles` are the lines above it; `decimal_mark` is empty if no fraction was seen.

    An amplifier's export also states its `rate_hz`, and `descriptions` of columns that it names only CH1.
    """

    path: Path
    n_columns: int
    header: tuple[str, ...] | None
    first_line: int = 1
    separator: str = ","
    decimal_mark: str = "."
    titles: tuple[str, ...] = ()
    units: Sequence[str] = ()
    may_group_digits: bool = True
    descriptions: Sequence[str] = ()
    rate_hz: float | None = None

    def rows(self, from_line: int = 0) -> Iterator[Row]:
        """Stream the rows that hold data."""
        return (row for row in self.all_rows(from_line) if any(row[1]))

    def all_rows(self, from_line: int = 0) -> Iterator[Row]:
        """Stream the rows, with the empty ones. A blank line has no cells."""
        n_skipped = max(from_line, self.first_line) - 1
        lines = islice(read_lines(self.path), n_skipped, None)
        header = list(self.header) if self.header else None  # logs that were joined repeat it
        for line, cells in split_rows(lines, self.separator, self.path, n_skipped):
            if cells[: self.n_columns] != header and not is_comment(cells):
                yield line, cells

    def is_double_spaced(self) -> bool:
        """Whether an empty row follows every row, as some programs write on Windows."""
        # In a single column, a cell that is there but empty is a missing value.
        head = [cells for _, cells in islice(self.all_rows(), HEAD_LINES)]
        is_row = [bool(cells) if self.n_columns == 1 else any(cells) for cells in head]
        are_apart = not any(row and next_row for row, next_row in pairwise(is_row))
        return are_apart and 3 * sum(is_row) > len(is_row)

    def fit(self, row: Row) -> Row:
        """The row with exactly `n_columns` cells."""
        line, cells = row
        if any(cells[self.n_columns :]):
            raise InputError(
                f"{self.path}, line {line}: {filled_width(cells)} cells in a table of {self.n_columns} "
                "columns; mend it, delete a greeting above it, or with decimal commas use semicolons"
            )
        return line, cells[: self.n_columns] + [""] * (self.n_columns - len(cells))

    def number(self, cell: str) -> float | None:
        """The cell's number; NaN for a missing value, and None for anything else."""
        if self.decimal_mark == "," and "." in cell:
            return None  # it would be a thousands separator
        try:
            return float(cell if self.decimal_mark == "." else cell.replace(",", "."))
        except ValueError:
            return math.nan if cell.lower() in MISSING else None

    def numbers(self, rows: Sequence[Row], column: int, read: CellReader | None = None) -> Floats:
        """A column of `rows`, with NaN for a missing value."""
        cells = [row_cells[column] for _, row_cells in rows]
        numbers = np.array([math.inf if each is None else each for each in map(read or self.number, cells)])
        if (is_wrong := np.abs(numbers) > MAX_MAGNITUDE).any():
            complaint = "is not a plain number; mend it, empty the cell, or choose other columns"
            raise self.fault(rows[int(is_wrong.argmax())], column, complaint)
        if self.may_group_digits and (grouped := _first_grouped(cells)) is not None:
            raise self.fault(rows[grouped], column, "has a thousands separator; save numbers without one")
        return numbers

    def fault(self, row: Row, column: int, complaint: str) -> InputError:
        line, cell, name = row[0], row[1][column][:40], self.name_of(column)
        return InputError(f"{self.path}, line {line}: {cell!r} in column {name!r} {complaint}")

    def name_of(self, column: int) -> str:
        """What to write in an option for this column."""
        name = self.header[column] if self.header else ""
        return name if name and "," not in name else str(column + 1)


def _first_grouped(cells: list[str]) -> int | None:
    """The first cell with a thousands separator. Among whole numbers such as 998, 1.024 must mean 1024."""
    marked = (index for index, cell in enumerate(cells) if "." in cell or "," in cell)
    first = next(marked, None)
    if first is None or not _THOUSANDS.fullmatch(cells[first]):
        return None
    all_fit = all(_THOUSANDS.fullmatch(cells[index]) for index in marked)
    has_hundreds = any(len(cell.lstrip("-")) == 3 and cell[-1].isdecimal() for cell in cells)
    return first if all_fit and has_hundreds else None


def is_set(cell: str) -> bool:
    """Whether a cell says yes.

    Any word but a plain no counts, so that a translated TRUE cannot hide that data is simulated.
    """
    return cell.lower() not in _NOT_SET


def is_comment(cells: list[str]) -> bool:
    """A row that starts with `#`, unless that begins a cell such as #N/A, or a Markdown fence."""
    first = cells[0] if cells else ""
    if first.startswith("#"):
        return first == "#" or first.startswith("# ") or not any(cells[1:])
    return first.startswith("```")


def filled_width(cells: list[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    return max((index + 1 for index, cell in enumerate(cells) if cell), default=0)


def split_rows(lines: Iterable[str], separator: str, path: Path, n_skipped: int = 0) -> Iterator[Row]:
    lines = (_END_COMMENT.sub(r"\1\2", text) if "#" in text or "//" in text else text for text in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), n_skipped + 1
    try:
        for raw_cells in reader:
            yield line, list(map(str.strip, raw_cells))
            line = n_skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}; look for a quote that is not closed") from error


def read_lines(path: Path) -> Iterator[str]:
    """The lines of UTF-8 text, which is gzipped if its name ends in .gz."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is no regular file; save the table to a file first")
    if path.suffix.lower() in SPREADSHEET_SUFFIXES:
        raise InputError(f"{path} is a spreadsheet; save it as CSV ('CSV UTF-8')")
    if is_gzipped := path.suffix.lower() == ".gz":
        _check_gzip(path)
    try:
        with (gzip.open if is_gzipped else open)(path, "rt", encoding="utf-8-sig") as stream:
            while text := stream.readline(MAX_LINE_CHARACTERS):
                if len(text) == MAX_LINE_CHARACTERS:
                    raise InputError(f"{path} has a line of over {MAX_LINE_CHARACTERS:,} characters")
                yield text
    except UnicodeDecodeError as error:
        place = error.object[max(error.start - 20, 0) : error.end + 5]
        raise InputError(
            f"{path} is not UTF-8 text (at {place!r}); save or export it as 'CSV UTF-8', or mend that line"
        ) from error


def _check_gzip(path: Path) -> None:
    """Refuse a damaged or oversized gzip file at once, since unpacking is far quicker than parsing."""
    try:
        with gzip.open(path) as stream:
            if stream.seek(MAX_UNPACKED_MB * 10**6 + 1) > MAX_UNPACKED_MB * 10**6:
                raise InputError(
                    f"{path} unpacks to more than the limit of {MAX_UNPACKED_MB} MB; unpack it yourself"
                )
    except EOFError as error:
        raise InputError(f"{path} is truncated; copy it again, or unpack what it holds with zcat") from error
    except (zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} cannot be unpacked: {error}; if it is plain text, drop the .gz") from error
