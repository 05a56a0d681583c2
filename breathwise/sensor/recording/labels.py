"""Label and person cells as spans and names."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

from breathwise.arrays import Floats
from breathwise.sensor.samples import LabelSpan
from breathwise.spreadsheet import from_text


def cell_text(cell: str) -> str:
    return unicodedata.normalize("NFC", from_text(cell))


def spelling_key(cell: str) -> str:
    """The same for texts that differ only in letter case, character width or a full stop."""
    return unicodedata.normalize("NFKC", cell_text(cell)).casefold().rstrip(".")


class SpanCollector:
    """A span runs from its first row to the first row with another label, or to the last row."""

    def __init__(self, tasks: Sequence[str]) -> None:
        self._tasks = tasks
        self._changes: list[list[tuple[float, str]]] = [[] for _ in tasks]
        self.spellings: Counter[str] = Counter()
        self._end_s = 0.0

    def add(self, time_s: Floats, rows: Sequence[tuple[str, ...]]) -> None:
        row = 0
        for cells, run in itertools.groupby(rows):
            n_rows = sum(1 for _ in run)
            for changes, cell in zip(self._changes, cells, strict=True):
                self.spellings[cell] += n_rows
                if not changes or changes[-1][1] != spelling_key(cell):
                    changes.append((float(time_s[row]), spelling_key(cell)))
            row += n_rows
        self._end_s = float(time_s[-1])

    def spans(self, spellings: Counter[str]) -> Iterator[LabelSpan]:
        """Each label is written in the commonest of its `spellings`."""
        commonest = {spelling_key(cell): cell_text(cell) for cell, _ in reversed(spellings.most_common())}
        for task, changes in zip(self._tasks, self._changes, strict=True):
            for (start_s, key), (end_s, _) in itertools.pairwise([*changes, (self._end_s, "")]):
                if key and end_s > start_s:
                    yield LabelSpan(task, commonest[key], start_s, end_s)
