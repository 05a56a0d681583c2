"""Labels as classes: one spelling for each word, and bins for ratings such as 1 to 9."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from breathwise.errors import InputError
from breathwise.messages.names import Name
from breathwise.sensor.recording.labels import spelling_key
from breathwise.sensor.samples import LabelSpan

Texts = NDArray[np.str_]

EXAMPLE = "write them like low=1..3,high=7..9"
MAX_LABELS_NAMED = 8


def word_key(name: str) -> str:
    """The same for every spelling of a word. Single letters differ, since `a` and `A` may be two classes."""
    return spelling_key(name) if len(name) > 1 else name


def one_spelling(
    names: Iterable[str], preferred: Iterable[str] = (), key: Callable[[str], str] = word_key
) -> tuple[dict[str, str], list[str]]:
    """Map each name to its `preferred` spelling, or else its commonest, with a note on each that changes."""
    chosen = {key(name): name for name in preferred}
    commonest_first = [name for name, _ in Counter(map(str, names)).most_common()]
    spelling = {name: chosen.setdefault(key(name), name) for name in commonest_first}
    notes = [f"{name!r} is counted as {usual!r}." for name, usual in spelling.items() if name != usual]
    return spelling, notes


class Bin(NamedTuple):
    low: float
    high: float
    label: str


@dataclass(frozen=True)
class Bins:
    """Ranges of ratings. Each holds both its ends, but a shared end belongs to the upper one."""

    text: str
    ascending: tuple[Bin, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        bins = sorted(map(_parse_bin, text.split(",")))
        if len({each.label for each in bins}) < 2:
            raise InputError(f"--bins needs two classes or more; {EXAMPLE}")
        for lower, upper in pairwise(bins):
            if upper.low < lower.high or upper.low == lower.low:
                raise InputError(f"--bins: {lower.label!r} and {upper.label!r} overlap; {EXAMPLE}")
        return cls(text, tuple(bins))

    def class_of(self, label: str) -> str | None:
        """A label that names a class already is kept."""
        try:
            rating = float(label.replace(",", "."))
        except ValueError:
            return next(
                (each.label for each in self.ascending if word_key(each.label) == word_key(label)), None
            )
        return next(
            (each.label for each in reversed(self.ascending) if each.low <= rating <= each.high), None
        )

    def of_spans(self, spans: Iterable[LabelSpan]) -> tuple[LabelSpan, ...]:
        """Neighbours of one class are joined, since a rating may change faster than a window is long."""
        binned: list[LabelSpan] = []
        for span in sorted(spans, key=lambda span: span.start_s):
            if (label := self.class_of(span.label)) is None:
                continue
            if binned and binned[-1].label == label and binned[-1].end_s == span.start_s:
                binned[-1] = replace(binned[-1], end_s=span.end_s)
            else:
                binned.append(replace(span, label=label))
        return tuple(binned)

    def notes_on(self, labels: Iterable[str]) -> list[str]:
        """Say which labels are left out. Raises InputError if all are."""
        distinct = sorted(set(labels))
        outside = [label for label in distinct if self.class_of(label) is None]
        if len(outside) == len(distinct):
            raise InputError(f"--bins holds none of the labels ({_listed(outside)}); {EXAMPLE}")
        return [f"Labels outside --bins are left out: {_listed(outside)}."] if outside else []


def _parse_bin(text: str) -> Bin:
    label, _, extent = text.rpartition("=")
    low, dots, high = extent.strip().partition("..")
    try:
        ends = float(low or -math.inf), float((high if dots else low) or math.inf)
        if not (low or high) or not ends[0] <= ends[1]:
            raise ValueError(extent)
        return Bin(*ends, TypeAdapter(Name).validate_python(label))
    except ValueError as error:
        raise InputError(f"--bins: {text.strip()!r} is no name with a rising range; {EXAMPLE}") from error


def _listed(labels: Sequence[str]) -> str:
    more = f" and {len(labels) - MAX_LABELS_NAMED} more" if len(labels) > MAX_LABELS_NAMED else ""
    return ", ".join(labels[:MAX_LABELS_NAMED]) + more
