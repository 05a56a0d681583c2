"""The rule table as bytes: a run of arrays, each a type letter, a 32-bit count and little-endian values."""

import struct
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np

from breathwise.models.rule_table import MAX_KNOTS, MAX_LEVELS, Condition, Rule, RuleTable

ARRAY_HEADER = struct.Struct("<cI")
WHOLE_TYPES = {b"B": "<u1", b"H": "<u2", b"I": "<u4"}
REAL_TYPES = {b"e": "<f2", b"f": "<f4", b"d": "<f8"}
# Inference pads every rule to the longest; this bounds the memory that a file can ask for.
MAX_PADDED_CONDITIONS = 1 << 20


def pack_rules(table: RuleTable) -> bytes:
    conditions = [condition for rule in table.rules for condition in rule.conditions]
    forms = {
        form: index for index, form in enumerate(sorted({(term.shift, term.plateau) for term in conditions}))
    }
    return b"".join(
        (
            _pack_whole([table.combine == "sum"]),
            _pack_whole(table.class_counts),
            _pack_real([bound for bounds in table.ranges for bound in bounds]),
            _pack_real([shift for shift, _ in forms]),
            _pack_whole([term.feature for term in conditions]),
            _pack_whole([term.level for term in conditions]),
            _pack_whole([term.n_levels for term in conditions]),
            _pack_whole([forms[term.shift, term.plateau] for term in conditions]),
            _pack_whole([len(rule.conditions) for rule in table.rules]),
            _pack_whole([rule.label for rule in table.rules]),
            _pack_whole([rule.label if rule.rival is None else rule.rival for rule in table.rules]),
            _pack_real([rule.weight for rule in table.rules]),
            _pack_real([plateau for _, plateau in forms]),
            _pack_whole([len(knots) for knots in table.knots]),
            _pack_real([knot for knots in table.knots for knot in knots]),
        )
    )


def unpack_rules(content: bytes) -> RuleTable:
    """Read a rule table. Raises ValueError unless the bytes hold a table that inference can run."""
    reader = _Reader(content)
    is_sum, class_counts = reader.take(WHOLE_TYPES), reader.take(WHOLE_TYPES)
    bounds, shifts = reader.take(REAL_TYPES), reader.take(REAL_TYPES)
    features, levels, n_levels, shift_indices = (reader.take(WHOLE_TYPES) for _ in range(4))
    lengths, labels, rivals = (reader.take(WHOLE_TYPES) for _ in range(3))
    weights = reader.take(REAL_TYPES)
    # A table of format 1 ends here.
    plateaus, knot_counts, all_knots = [0.0] * len(shifts), [], []
    if reader.offset < len(content):
        plateaus, knot_counts, all_knots = map(reader.take, (REAL_TYPES, WHOLE_TYPES, REAL_TYPES))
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
    _require(len(plateaus) == len(shifts), "a shift has no plateau")
    _require(all(0 <= plateau <= MAX_LEVELS for plateau in plateaus), "a term's width is impossible")
    _require(
        len(knot_counts) in (0, len(bounds) // 2) and sum(knot_counts) == len(all_knots), "knots are missing"
    )
    _require(all(n != 1 and n <= MAX_KNOTS for n in knot_counts), "a feature has too few or too many knots")
    unread_knots = iter(all_knots)
    knots = tuple(tuple(islice(unread_knots, count)) for count in knot_counts)
    _require(all(a < b for each in knots for a, b in pairwise(each)), "knots do not rise")

    terms: Iterator[Condition] = map(
        Condition,
        features,
        levels,
        n_levels,
        (shifts[i] for i in shift_indices),
        (plateaus[i] for i in shift_indices),
    )
    rules = tuple(
        Rule(tuple(islice(terms, length)), label, weight, None if rival == label else rival)
        for length, label, weight, rival in zip(lengths, labels, weights, rivals, strict=True)
    )
    ranges = tuple(zip(bounds[::2], bounds[1::2], strict=True))
    return RuleTable(rules, ranges, tuple(class_counts), "sum" if is_sum[0] else "winner", knots=knots)


def _pack(letter: bytes, values: Sequence[float]) -> bytes:
    array = np.array(values, dtype=(WHOLE_TYPES | REAL_TYPES)[letter])
    return ARRAY_HEADER.pack(letter, len(values)) + array.tobytes()


def _pack_whole(values: Sequence[int]) -> bytes:
    largest = max(values, default=0)
    return _pack(
        next(letter for letter, kind in WHOLE_TYPES.items() if largest <= np.iinfo(kind).max), values
    )


def _pack_real(values: Sequence[float]) -> bytes:
    """Pack in the smallest type that loses nothing, so that the loaded table is the one that was learned."""
    with np.errstate(over="ignore"):
        exact = (key for key, kind in REAL_TYPES.items() if np.array(values, kind).tolist() == list(values))
        return _pack(next(exact, b"d"), values)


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
