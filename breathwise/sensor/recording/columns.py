"""Tells by their names which columns or channels hold the time, the breathing, the person and the labels."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from breathwise.errors import InputError
from breathwise.sensor.delimited import Delimited

DEFAULT_TASK = "label"
MAX_LISTED_COLUMNS = 20
RISES_PER_FALL = 50
MIN_SPARSE_VALUES = 10

TIME_UNITS_S = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "millisec", "millisecs", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microsec", "microsecond", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanos", "nanosecond", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("hrs", "hour", "hours"), 3600.0),
}
_TIME_WORDS = {
    "t", "ts", "time", "timestamp", "stamp", "datetime", "elapsed", "uptime", "zeit", "temps", "tiempo",
}  # fmt: skip
_TIME_QUALIFIERS = {"in", "date", "unix", "epoch", "utc", "iso", "host", "sample", "rel", "relative"}
_SIGNAL_QUALIFIERS = {"raw", "adc", "ch", "channel", "radar", "counts", "v", "mv", "mm", "rad", "au", "data"}
I_NAMES = {"i", "in phase", "inphase", "real", "re"}
Q_NAMES = {"q", "quadrature", "imag", "imaginary", "im"}
_VALUE_NAMES = {
    "breath", "breathing", "breath phase", "resp", "resp phase", "respiration", "rsp",
    "displacement", "phase", "signal", "waveform",
}  # fmt: skip
# The chest's own movement comes first, as that is what a radar sees.
_BREATHING_WORDS = (
    r"(resp|rsp)(ir[a-z]*)?|breath(ing|s)?|atmung",
    r"thor[a-z]*|thx|tho|chest|rib(cage)?|belt|rip|effort",
    r"abd[a-z]*|displacement",
    r"(air)?flow|airflow|nasal|oronasal|cannula|therm(istor)?",
)
_OTHER_QUANTITIES = (
    r"rate|[br]pm|rr|freq[a-z]*|e[cekmo]g|temp[a-z]*|acc[a-z]*|blood|event|trigger|status|quality|count"
)
_AMBIGUOUS_TIME_WORDS = {"min", "hrs", "hour", "hours"}
_LABEL = re.compile(r"label(?:\.(.+))?", re.IGNORECASE)
_RATE = re.compile(r"\b(fs|hz|rate|frequency|interval)\b", re.IGNORECASE)
_WITH_UNIT = re.compile(r"(.+): *(\d*\.?\d+)? *(\w+) *")


def words_of(name: str) -> list[str]:
    """The words of a name in any style, such as `timestampMs`. `milliSec` is one word."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name)).lower()
    return re.findall(r"[^\W_]+", re.sub(r"(milli|micro|nano|\b[muμ])[ _-](?=sec)", r"\1", spaced))


def signal_key(name: str) -> str:
    return " ".join(word for word in words_of(name) if word not in _SIGNAL_QUALIFIERS)


def is_time(name: str) -> bool:
    telling = set(words_of(name)) - _TIME_QUALIFIERS
    return telling <= _TIME_WORDS | TIME_UNITS_S.keys() and not telling <= _AMBIGUOUS_TIME_WORDS


def _has_word(name: str, pattern: str) -> bool:
    """Whether a word of the name fits the pattern. Digits part words too, as in RSP100C."""
    return any(re.fullmatch(pattern, word) for word in re.findall(r"[a-z]+", " ".join(words_of(name))))


def _breathing_rank(name: str) -> int | None:
    """How well a channel of that name stands for the chest's movement, from 0; None if it is no breathing."""
    if _has_word(name, _OTHER_QUANTITIES):
        return None
    if words_of(name) == ["value"]:
        return len(_BREATHING_WORDS)
    # In "Resp nasal", the later kind tells more.
    return max((rank for rank, words in enumerate(_BREATHING_WORDS) if _has_word(name, words)), default=None)


def breathing_channel(names: Mapping[int, str], path: Path) -> tuple[int | None, list[str]]:
    """The channel that is best named as breathing, with a note if others would also have done."""
    ranks = {index: rank for index, name in names.items() if (rank := _breathing_rank(name)) is not None}
    if not ranks:
        return None, []
    best, *others = sorted(ranks, key=lambda index: ranks[index])
    rivals = ", ".join(f"{index + 1} {names[index]}" for index in others)
    note = f"{path}: reading the channel {names[best]!r}; --columns can choose: {rivals}"
    return best, [note] if others else []


def index_of(wanted: str, names: Sequence[str], path: Path, listing: str) -> int:
    """Find what --columns names, or numbers from 1."""
    matches = [index for index, name in enumerate(names) if name == wanted] or [
        index for index, name in enumerate(names) if words_of(name) == words_of(wanted) != []
    ]
    if len(matches) == 1:
        return matches[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    problem = f"{'several columns' if matches else 'no column'} {wanted!r}"
    raise InputError(f"{path} has {problem}; give --columns names or numbers from: {listing}")


class Columns:
    """The role of each of a table's columns, from its header, its first rows and --columns.

    `time_unit_s` is None unless a unit was stated. `notes` say what else could have been read.
    """

    def __init__(
        self, table: Delimited, head: list[list[str]], chosen: Sequence[str], has_rate: bool
    ) -> None:
        self._table, self._head = table, head
        self._header = table.header or ("",) * table.n_columns
        self._runs, self._names = _split_runs(self._header)
        for index, description in enumerate(table.descriptions):
            self._names[index] = description or self._names[index]
        self.listing = self._list_columns()
        self.notes: list[str] = []
        self.person, self.simulated = self._only({"person"}), self._only({"simulated"})
        self.labels = self._find_labels()
        self.time, unit_s, signal = (
            self._follow(chosen, has_rate) if chosen else (self._find_time(), None, [])
        )
        if self.time is None and not has_rate and not table.rate_hz:
            stated = next((f" (it says {title!r})" for title in table.titles if _RATE.search(title)), "")
            raise InputError(
                f"{table.path} has no column named as time; give its sample rate with --rate HZ{stated}, "
                f"or name the time too, as in --columns TIME,VALUE or TIME,I,Q, from: {self.listing}"
            )
        self.signal = signal or self._find_signal()
        self.time_unit_s = unit_s or (None if self.time is None else self._stated_unit_s(self.time))
        self.is_known_as_breathing = bool(signal) or _breathing_rank(self._names[self.signal[0]]) is not None

    def _list_columns(self) -> str:
        table, listed = self._table, []
        for index, cell in enumerate(self._head[len(self._head) // 2][:MAX_LISTED_COLUMNS]):
            description = table.descriptions[index] if table.descriptions else ""
            listed.append(f"{table.name_of(index)} ({description or f'such as {cell[:30]!r}'})")
        return ", ".join(listed) + (", ..." if table.n_columns > MAX_LISTED_COLUMNS else "")

    def _only(self, keys: set[str], among: Sequence[int] | None = None) -> int | None:
        """The one column whose name is among the keys."""
        indexes = range(len(self._names)) if among is None else among
        found = [index for index in indexes if signal_key(self._names[index]) in keys]
        if len(found) > 1:
            names = " and ".join(repr(self._header[index]) for index in found)
            raise InputError(f"{self._table.path}: {names} could mean the same; choose with --columns")
        return found[0] if found else None

    def _find_labels(self) -> dict[str, int]:
        labels: dict[str, int] = {}
        for index, name in enumerate(self._header):
            # In a header that was put into capitals, those of the task say nothing.
            match = _LABEL.fullmatch(name if name.startswith("label") else name.lower())
            if match and labels.setdefault((match[1] or DEFAULT_TASK).strip(), index) != index:
                raise InputError(f"{self._table.path} has two columns {name!r}; rename or remove one")
        return labels

    def _stated_unit_s(self, index: int) -> float | None:
        words = words_of(" ".join([self._names[index], *self._table.units[index : index + 1]]))
        return next((TIME_UNITS_S[word] for word in words if word in TIME_UNITS_S), None)

    def _index_of(self, wanted: str) -> int:
        """Find a column by its header, its description, or its name without the run's."""
        is_in_header = any(words_of(wanted) == words_of(name) for name in self._header)
        return index_of(wanted, self._header if is_in_header else self._names, self._table.path, self.listing)

    def _follow(self, chosen: Sequence[str], has_rate: bool) -> tuple[int | None, float | None, list[int]]:
        """The time column, its unit and the signal, as --columns gives them."""
        unit_s = None
        if (match := _WITH_UNIT.fullmatch(chosen[0])) and match[3].lower() in TIME_UNITS_S:
            chosen, unit_s = [match[1], *chosen[1:]], float(match[2] or 1) * TIME_UNITS_S[match[3].lower()]
        first, *rest = indexes = list(map(self._index_of, chosen))
        if len(indexes) > 3 or len(set(indexes)) < len(indexes):
            raise InputError(f"--columns takes TIME,VALUE or TIME,I,Q, each once, not {','.join(chosen)}")
        # No I channel rises all the way or is text, so such a first column is the time, even beside --rate.
        is_clock = bool(rest) and (self._rises(first) or self._is_text(first))
        if unit_s or len(rest) == 2 or is_time(self._names[first]) or is_clock:
            return first, unit_s, rest
        return None if has_rate else self._find_time(beside=first), None, indexes

    def _in_run_of(self, column: int | None) -> list[int]:
        """The columns of the same run as `column`, or else of the first run, with those that are of none."""
        own = (column is not None and self._runs[column]) or next(filter(None, self._runs), "")
        return [index for index, run in enumerate(self._runs) if run in (own, "")]

    def _find_time(self, beside: int | None = None) -> int | None:
        words = {index: words_of(self._names[index]) for index in self._in_run_of(beside)}
        named = [index for index in words if is_time(self._names[index])]
        # A bare `min` may be a minimum, but not if it rises.
        bare_units = [k for k in words if " ".join(words[k]) in _AMBIGUOUS_TIME_WORDS and self._rises(k)]
        dates = [index for index in words if words[index] == ["date"]]
        found = named or bare_units or dates
        return min(found, key=lambda index: self._stated_unit_s(index) is None, default=None)

    def _find_signal(self) -> list[int]:
        run = self._in_run_of(self.time)
        if len(run) < len(self._names):
            self._head = [cells for cells in self._head if any(cells[index] for index in run)]
            self.notes.append(
                f"{self._table.path}: reading only {max(self._runs[index] for index in run)!r}; "
                f"--columns can choose another from: {self.listing}"
            )
        i, q = self._only(I_NAMES, run), self._only(Q_NAMES, run)
        if i is not None and q is not None:
            return [i, q]
        if (value := self._only({"value"}, run)) is not None:
            return [value]
        named = [index for index in run if signal_key(self._names[index]) in _VALUE_NAMES]
        if len(named) == 1:
            return named
        # Half of an I and Q pair would give a rate at some distances only.
        if (likeliest := self._likeliest_signal(run)) is not None and likeliest not in (i, q):
            return [likeliest]
        raise InputError(
            f"{self._table.path} has no column named as breathing, such as `value`, `resp`, or `i` and `q`; "
            f"name the signal with --columns VALUE or --columns I,Q from: {self.listing}"
        )

    def _likeliest_signal(self, run: list[int]) -> int | None:
        """The only column of numbers that is left, or else the one that is best named as breathing."""
        taken = {self.time, self.person, self.simulated, *self.labels.values()}
        left = [index for index in run if index not in taken and self._may_be_signal(index)]
        if len(left) > 1:
            left = [index for index in left if not self.is_counter(index)]
        if len(left) == 1:
            return left[0]
        best, notes = breathing_channel({index: self._names[index] for index in left}, self._table.path)
        self.notes += notes
        # Vernier's belts give a force or a pressure, beside the breathing rate that they work out.
        if best is None and any(_has_word(self._names[index], _BREATHING_WORDS[0]) for index in run):
            belts = [index for index in left if words_of(self._names[index])[:1] in (["force"], ["pressure"])]
            return belts[0] if len(belts) == 1 else None
        return best

    def _may_be_signal(self, index: int) -> bool:
        """Whether the column holds numbers. Breathing that is sampled slowly may fill only a few cells."""
        is_named = _breathing_rank(self._names[index]) is not None
        return not self._is_text(index) or (is_named and len(set(self._numbers(index))) >= MIN_SPARSE_VALUES)

    def is_counter(self, index: int) -> bool:
        return self._rises(index) and all(number.is_integer() for number in self._numbers(index))

    def _numbers(self, index: int) -> list[float]:
        numbers = (self._table.number(cells[index]) for cells in self._head)
        return [number for number in numbers if number is not None and math.isfinite(number)]

    def _is_text(self, index: int) -> bool:
        return 2 * len(self._numbers(index)) <= len(self._head)

    def _rises(self, index: int) -> bool:
        """Whether the column rises, but for the rare fall of a reset."""
        steps = np.diff(self._numbers(index))
        return bool((steps > 0).sum() > RISES_PER_FALL * (steps < 0).sum())


def _split_runs(header: Sequence[str]) -> tuple[list[str], list[str]]:
    """Each column's run and its own name. Vernier sets runs side by side, as in `Data Set 1:Time(s)`."""
    parts = [name.rpartition(":") for name in header]
    if any(run and is_time(name) for run, _, name in parts):
        return [run for run, _, _ in parts], [name.strip() for _, _, name in parts]
    return [""] * len(header), list(header)
