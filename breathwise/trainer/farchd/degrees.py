"""Sums of matching degrees, where mining and pre-screening spend their time."""

from typing import Any, cast

import numpy as np
from numba import njit

from breathwise.arrays import Floats
from breathwise.trainer.farchd.items import ALWAYS
from breathwise.trainer.jit import Function, kernel, subkernel

# A kernel returns to Python after about this many rows summed, so that Ctrl-C is heard.
WORK_PER_CALL = 500_000_000

ItemSet = tuple[int, int, int]


def _reorderable(function: Function) -> Function:
    """A subkernel whose additions may be reordered, without which a sum cannot be vectorised."""
    options: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "_nrt": False, "no_cfunc_wrapper": True}
    return cast("Function", njit(**options)(function))


@_reorderable
def degree_sum(memberships: Floats, items: ItemSet, weights: Floats, start: int, stop: int) -> float:
    """The weighted sum, over rows `start` to `stop`, of the product of three items' memberships."""
    first = memberships[items[0], start:stop]
    second = memberships[items[1], start:stop]
    third = memberships[items[2], start:stop]
    row_weights = weights[start:stop]
    total = 0.0
    for row in range(len(first)):
        total += first[row] * second[row] * third[row] * row_weights[row]
    return total


@subkernel
def other_sum(memberships: Floats, items: ItemSet, weights: Floats, start: int, stop: int) -> float:
    """The same sum over the rows outside `start` to `stop`."""
    before = degree_sum(memberships, items, weights, np.intp(0).item(), start)
    return before + degree_sum(memberships, items, weights, stop, len(weights))


@kernel
def sum_pairs(memberships: Floats, item: int, start: int, stop: int, sums: Floats) -> None:
    """Fill in the degree sum of `item` with each later item, over rows `start` to `stop`."""
    for other in range(item + 1, len(memberships)):
        sums[other] = degree_sum(
            memberships, (item, other, np.intp(ALWAYS).item()), memberships[ALWAYS], start, stop
        )
