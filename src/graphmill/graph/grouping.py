"""A stable parallel counting sort: the one primitive behind building, transposing and grouping.

Each slice of the input counts its own keys, so the scatter needs no atomics and keeps input order.
"""

import numpy as np

from ..runtime.arrays import Array, frozen, index_dtype
from ..runtime.intrinsics import prefetch
from ..runtime.parallel import parallel
from ..runtime.threads import get_threads

_SMALLEST_SLICE = 1 << 15
_AHEAD = 32


@parallel
def _count(start: int, stop: int, keys: Array, counts: Array, slice_size: int) -> None:
    own = counts[start // slice_size]
    for item in range(start, stop):
        own[keys[item]] += 1


@parallel
def _assign_slots(start: int, stop: int, keys: Array, cursors: Array, slice_size: int, slots: Array) -> None:
    own = cursors[start // slice_size]
    for item in range(start, stop):
        if item + _AHEAD < stop:
            prefetch(own, keys[item + _AHEAD])
        key = keys[item]
        slot = own[key]
        own[key] = slot + 1
        slots[item] = slot


@parallel
def _scatter(start: int, stop: int, values: Array, slots: Array, out: Array) -> None:
    for item in range(start, stop):
        if item + _AHEAD < stop:
            prefetch(out, slots[item + _AHEAD])
        out[slots[item]] = values[item]


@parallel
def _gather(start: int, stop: int, values: Array, indices: Array, out: Array) -> None:
    for item in range(start, stop):
        out[item] = values[indices[item]]


def _is_plain(values: Array) -> bool:
    return values.ndim == 1 and values.dtype in (np.int32, np.int64, np.float64) and values.flags.contiguous


def take(values: Array, indices: Array, out: Array | None = None) -> Array:
    """`values[indices]` for valid indices, in parallel and without widening them. `out` may be `indices`."""
    if len(indices) < _SMALLEST_SLICE or not _is_plain(values):
        return values[indices]
    if out is None:
        out = np.empty(len(indices), values.dtype)
    _gather(len(indices), frozen(values), frozen(indices), out)
    return out


def inverse_permutation(permutation: Array) -> Array:
    return place(np.arange(len(permutation), dtype=permutation.dtype), permutation)


def place(values: Array, slots: Array) -> Array:
    """The array that has `values[i]` at `slots[i]`, for a permutation."""
    out = np.empty(values.shape, values.dtype)
    if len(values) >= _SMALLEST_SLICE and _is_plain(values):
        _scatter(len(values), frozen(values), frozen(slots), out)
    else:
        out[slots] = values
    return out


def slices_for(size: int, groups: int) -> int:
    """How many threads share the items. More would spend more memory on their tables than on the items."""
    return max(1, min(get_threads(), size // _SMALLEST_SLICE, size // max(2 * groups, 1)))


def _count_in_slices(keys: Array, groups: int) -> tuple[Array, int]:
    size, slices = len(keys), slices_for(len(keys), groups)
    slice_size = max(1, -(-size // slices))
    counts = np.zeros((slices, groups), index_dtype(size))
    _count(size, frozen(keys), counts, slice_size, grain=slice_size)
    return counts, slice_size


def count_keys(keys: Array, groups: int) -> Array:
    return _count_in_slices(keys, groups)[0].sum(axis=0, dtype=np.int64)


class Grouping:
    """Items sorted by their key, which must lie in [0, groups).

    `offsets[k]` is where group k starts. With `consume`, the memory of `keys` is reused.
    """

    def __init__(self, keys: Array, groups: int, *, consume: bool = False) -> None:
        size = len(keys)
        dtype = index_dtype(size)
        counts, slice_size = _count_in_slices(keys, groups)
        self.offsets = np.zeros(groups + 1, np.int64)
        np.cumsum(counts.sum(axis=0, dtype=dtype), out=self.offsets[1:])

        self.slots: Array | None = None
        if not is_sorted(keys):
            cursor = self.offsets[:-1].astype(dtype)
            for row in counts:
                row[:], cursor = cursor, cursor + row
            self.slots = keys if consume and keys.dtype == dtype else np.empty(size, dtype)
            _assign_slots(size, frozen(keys), counts, slice_size, self.slots, grain=slice_size)

    @property
    def was_sorted(self) -> bool:
        return self.slots is None

    def arrange(self, values: Array) -> Array:
        """`values`, one for each item, in sorted order; the same array if that is their order already."""
        return values if self.slots is None else place(values, self.slots)

    def order(self) -> Array:
        """For each sorted position, the item that lands there."""
        size = int(self.offsets[-1])
        return self.arrange(np.arange(size, dtype=index_dtype(size)))


def rising_order(keys: Array) -> Array:
    """The items by rising key, and in their present order where keys are equal. Keys are small counts."""
    return Grouping(keys, int(keys.max(initial=0)) + 1).order()


def falling_order(keys: Array) -> Array:
    return rising_order(np.subtract(keys.max(initial=0), keys, dtype=np.int64))


def is_sorted(keys: Array) -> bool:
    return all(bool((part[:-1] <= part[1:]).all()) for part in (keys[:1024], keys))
