"""The rule table as bytes: a run of arrays, each a type letter, a 32-bit count and little-endian values."""

import struct
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from breathwise.models.rule_table import MAX_LEVELS, Condition, Rule, RuleTable

ARRAY_HEADER = struct.Struct("<cI")
WHOLE_TYPES = {b"B": "<u1", b"H": "<u2", b"I": "<u4"}
# Double precision, so that the table that is loaded is the very table that was learned.
REAL_TYPES = {b"d": "<f8"}
# Inference pads every rule to the longest; this bounds the memory that a file can ask for.
MAX_PADDED_CONDITIONS = 1 << 20


def pack_rules(table: RuleTable) -> bytes:
    conditions = [condition for rule in table.rules for condition in rule.conditions]
    shifts = {shift: index for index, shift in enumerate(sorted({term.shift for term in conditions}))}
    return b"".join(
        (
            _pack_whole([table.combine == "sum"]),
            _pack_whole(table.class_counts),
            _pack(b"d", [bound for bounds in table.ranges for bound in bounds]),
            _pack(b"d", list(shifts)),
            _pack_whole([term.feature for term in conditions]),
            _pack_whole([term.level for term in conditions]),
            _pack_whole([term.n_levels for term in conditions]),
            _pack_whole([shifts[term.shift] for term in conditions]),
            _pack_whole([len(rule.conditions) for rule in table.rules]),
            _pack_whole([rule.label for rule in table.rules]),
            _pack_whole([rule.label if rule.rival is None else rule.rival for rule in table.rules]),
            _pack(b"d", [rule.weight for rule in table.rules]),
        )
    )


def unpack_rules(content: bytes) -> RuleTable:
    """Raises ValueError unless the bytes hold a table that inference can run."""
    reader = _Reader(content)
    is_sum, class_counts = reader.take(WHOLE_TYPES), reader.take(WHOLE_TYPES)
    bounds, shifts = reader.take(REAL_TYPES), reader.take(REAL_TYPES)
    features, levels, n_levels, shift_indices = (reader.take(WHOLE_TYPES) for _ in range(4))
    lengths, labels, rivals = (reader.take(WHOLE_TYPES) for _ in range(3))
    weights = reader.take(REAL_TYPES)
    _require(reader.offset == len(content), "bytes follow the last rule")
    _require(is_sum in ([0], [1]), "the way to combine rules is unknown")
    _require(len(bounds) % 2 == 0 and all(map(float.__le__, bounds[::2], bounds[1::2])), "a range is empty")
    _require(len(lengths) == len(labels) == len(rivals) == len(weights), "a rule is incomplete")
    _require(
        sum(lengths) == len(features) == len(levels) == len(n_levels) == len(shift_indices),
        "a condition is incomplete",
    )
    _require(max(lengths, default=0) * len(lengths) <= MAX_PADDED_CONDITIONS, "there are too many conditions")
    _require(all(feature < len(bounds) // 2 for feature in features), "a condition names no feature")
    _require(all(index < len(shifts) for index in shift_indices), "a condition names no shift")
    _require(all(a < b <= MAX_LEVELS for a, b in zip(levels, n_levels, strict=True)), "a term is unknown")
    _require(all(label < len(class_counts) for label in labels + rivals), "a rule names no class")
    _require(len(set(map(int.__eq__, labels, rivals))) < 2, "only some rules name a rival")
    _require(all(abs(shift) <= 1 for shift in shifts), "a term is moved by more than a step")
    _require(all(0 <= weight <= 1 for weight in weights), "a weight is not between 0 and 1")

    terms: Iterator[Condition] = map(
        Condition, features, levels, n_levels, (shifts[i] for i in shift_indices)
    )
    rules = tuple(
        Rule(tuple(islice(terms, length)), label, weight, None if rival == label else rival)
        for length, label, weight, rival in zip(lengths, labels, weights, rivals, strict=True)
    )
    ranges = tuple(zip(bounds[::2], bounds[1::2], strict=True))
    return RuleTable(rules, ranges, tuple(class_counts), "sum" if is_sum[0] else "winner")


def _pack(letter: bytes, values: Sequence[float]) -> bytes:
    array = np.array(values, dtype=(WHOLE_TYPES | REAL_TYPES)[letter])
    return ARRAY_HEADER.pack(letter, len(values)) + array.tobytes()


def _pack_whole(values: Sequence[int]) -> bytes:
    largest = max(values, default=0)
    return _pack(
        next(letter for letter, kind in WHOLE_TYPES.items() if largest <= np.iinfo(kind).max), values
    )


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(f"in the rule table, {problem}")


class _Reader:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self.offset = 0

    def take(self, types: dict[bytes, str]) -> list[Any]:
        start = self.offset + ARRAY_HEADER.size
        _require(start <= len(self.content), "an array is missing")
        letter, count = ARRAY_HEADER.unpack_from(self.content, self.offset)
        _require(letter in types, "an array has the wrong type")
        self.offset = start + count * np.dtype(types[letter]).itemsize
        _require(self.offset <= len(self.content), "an array is cut short")
        array = np.frombuffer(self.content, types[letter], count, start)
        _require(bool(np.isfinite(array).all()), "a number is not finite")
        values: list[Any] = array.tolist()
        return values
