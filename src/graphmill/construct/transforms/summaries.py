"""Small summaries of a batch. `+` merges them, and the result never depends on the order or the cuts."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...runtime.arrays import Array
from . import values

_SAMPLES = 5
_MOST_COUNTED = 4096  # beyond this many distinct values the engine counts, since it can spill
_UNIT = 1126  # every float64 is a whole number of 2**-1126
_CHUNK = 1 << 16


@dataclass(frozen=True)
class Tally:
    """How many rows have some fault, with the position and value of the first few."""

    count: int = 0
    samples: tuple[tuple[int, str], ...] = ()

    @classmethod
    def of(cls, batch: pa.RecordBatch, column: str, marked: Array | None, forward: int) -> "Tally":
        """Flipped copies, the rows from `forward` on, are not counted again."""
        if marked is None or not marked.any():
            return cls()
        rows = values.positions(batch)
        found = np.flatnonzero(marked & (rows < forward))
        first = found[np.argsort(rows[found])[:_SAMPLES]]
        shown = [
            "" if value is None else str(value)[:80] for value in batch.column(column).take(first).to_pylist()
        ]
        return cls(len(found), tuple(zip(rows[first].tolist(), shown, strict=True)))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.count + other.count, tuple(sorted(self.samples + other.samples)[:_SAMPLES]))


@dataclass(frozen=True)
class Span:
    """The least and the greatest, element by element."""

    low: Array
    high: Array

    @classmethod
    def of(cls, matrix: Array, where: Array | bool = True) -> "Span":
        # Adding zero turns -0.0, which compares equal to 0.0, into it.
        low = np.min(matrix, axis=0, where=where, initial=np.inf) + 0.0
        return cls(low, np.max(matrix, axis=0, where=where, initial=-np.inf) + 0.0)

    def __add__(self, other: "Span") -> "Span":
        return Span(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


@dataclass(frozen=True)
class Counts:
    """How often each string occurs. `found` is None once there are too many."""

    found: Counter[str] | None

    @classmethod
    def of(cls, strings: pa.Array) -> "Counts":
        pairs = pc.value_counts(strings.drop_null())
        if len(pairs) > _MOST_COUNTED:
            return cls(None)
        return cls(Counter(dict(zip(pairs.field(0).to_pylist(), pairs.field(1).to_pylist(), strict=True))))

    def __add__(self, other: "Counts") -> "Counts":
        if self.found is None or other.found is None:
            return Counts(None)
        found = self.found + other.found
        return Counts(found if len(found) <= _MOST_COUNTED else None)


def exact_sums(matrix: Array, finite: Array) -> Array:
    """Each column's sum over its `finite` entries, with no rounding, as an array of `Fraction`."""
    width = matrix.shape[1]
    totals = [0] * width
    step = max(_CHUNK // max(width, 1), 1024)
    for start in range(0, len(matrix) if width else 0, step):
        rows = slice(start, start + step)
        fraction, exponent = np.frexp(np.where(finite[rows], matrix[rows], 0.0))
        least = int(exponent.min())
        spread = int(exponent.max()) - least + 1
        bins = (exponent - least + np.arange(width) * spread).ravel()
        # Halves of a mantissa have 27 bits, so those of one exponent add up exactly in a float64.
        scaled = fraction.ravel() * 2.0**27
        upper = np.floor(scaled)
        uppers, lowers = np.bincount(bins, upper), np.bincount(bins, (scaled - upper) * 2.0**26)
        for index in np.flatnonzero((uppers != 0) | (lowers != 0)).tolist():
            position, offset = divmod(index, spread)
            mantissa = (int(uppers[index]) << 26) + int(lowers[index])
            totals[position] += mantissa << (least + offset - 53 + _UNIT)
    return np.array([Fraction(total, 1 << _UNIT) for total in totals], dtype=object)
