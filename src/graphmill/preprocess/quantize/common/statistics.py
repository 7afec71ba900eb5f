"""Exact statistics of a whole matrix, from passes over its windows. None depends on the windows' size."""

from collections.abc import Sequence

import numpy as np

from ....operators.matrix.operands import flat
from ....runtime.arrays import Array, frozen
from ....runtime.jit import kernel
from .source import Source

_DIGITS = 1 << 16
_SIGN, _MAGNITUDE = 1 << 31, (1 << 31) - 1


@kernel
def _count_digits(bits: Array, mask: int, wanted: Array, counts: Array) -> None:
    """A float's key sorts as it does. Count keys' high halves; or low ones, under each `wanted` high."""
    for index in range(len(bits)):
        value = np.int64(bits[index]) & mask
        key = (~value & _MAGNITUDE) if value & _SIGN else value | _SIGN
        if len(wanted) == 0:
            counts[0, key >> 16] += 1
        for number in range(len(wanted)):
            if key >> 16 == wanted[number]:
                counts[number, key & (_DIGITS - 1)] += 1


def _running_counts(source: Source, mask: int, wanted: Array) -> Array:
    counts = np.zeros((max(len(wanted), 1), _DIGITS), np.int64)
    for _, x in source.windows():
        _count_digits(flat(x).view(np.uint32), mask, frozen(wanted), counts)
    return counts.cumsum(axis=1, out=counts)


def _at_ranks(source: Source, ranks: Sequence[int], of_magnitudes: bool) -> list[float]:
    mask = _MAGNITUDE if of_magnitudes else _SIGN | _MAGNITUDE
    (coarse,) = _running_counts(source, mask, np.empty(0, np.int64))
    highs, values = np.searchsorted(coarse, ranks, "right"), []
    for rank, high, fine in zip(ranks, highs.tolist(), _running_counts(source, mask, highs), strict=True):
        key = high << 16 | int(np.searchsorted(fine, rank - (coarse[high] - fine[-1]), "right"))
        values.append(float(np.uint32(key ^ _SIGN if key & _SIGN else ~key & 2**32 - 1).view(np.float32)))
    return values


def inner_range(source: Source, tail: float, of_magnitudes: bool = False) -> tuple[float, float]:
    """The least and greatest value once the share `tail` is cut from each end.

    Where that leaves one value, as in a matrix that is nearly all zeros, nothing is cut.
    """
    last = source.rows * source.width - 1
    if last < 0:
        return 0.0, 0.0
    cut = int(tail * last)
    low, high = _at_ranks(source, [cut, last - cut], of_magnitudes)
    if low == high and cut:
        low, high = _at_ranks(source, [0, last], of_magnitudes)
    return low, high


@kernel
def _add_moments(x: Array, origin: Array, sums: Array, squares: Array) -> None:
    for row in range(len(x)):
        for column in range(len(origin)):
            gap = x[row, column] - origin[column]
            sums[column] += gap
            squares[column] += gap * gap


def column_moments(source: Source, of_magnitudes: bool = False) -> tuple[Array, Array]:
    """Each column's mean and standard deviation."""
    origin, sums, squares = np.zeros((3, source.width))
    for first, window in source.windows():
        x = np.abs(window) if of_magnitudes else window
        if first == 0:  # measured from a value of its own, a column with a large mean keeps its digits
            origin[:] = x[0]
        _add_moments(frozen(x), origin, sums, squares)
    gaps = sums / max(source.rows, 1)
    return origin + gaps, np.sqrt(np.maximum(squares / max(source.rows, 1) - gaps**2, 0))
