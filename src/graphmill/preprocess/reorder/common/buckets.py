"""A queue that gives the item of the highest score, where scores move by one.

An item waits in a bucket no lower than its score. A rise moves it only if it outgrows the bucket. A fall
moves nothing: the item sinks when it is found at the top. So each change costs O(1), amortised.
Buckets are rings through one table, whose rows are the items and then a head for each bucket.
"""

from typing import NamedTuple

import numpy as np

from ....runtime.arrays import Array, index_dtype
from ....runtime.jit import helper

_SCORE, _BUCKET, _BEFORE, _AFTER = 0, 1, 2, 3
_FIELDS = 4


class Buckets(NamedTuple):
    table: Array
    top: Array  # no item is in a bucket above `top[0]`
    items: int
    taken: int  # the bucket of an item that has left: higher than any score


def new_buckets(items: Array, highest: int) -> Buckets:
    """`items` is a permutation. All score 0, and come out in this order until a score changes."""
    size, rows = len(items), len(items) + highest + 1
    table = np.zeros((rows, _FIELDS), index_dtype(rows))
    table[size:, _BEFORE] = table[size:, _AFTER] = np.arange(size, rows)
    ring = np.concatenate([[size], items, [size]])
    table[ring[:-1], _AFTER], table[ring[1:], _BEFORE] = ring[1:], ring[:-1]
    return Buckets(table.ravel(), np.zeros(1, np.int64), size, highest + 1)


@helper
def _unlink(table: Array, item: int) -> None:
    before, after = table[_FIELDS * item + _BEFORE], table[_FIELDS * item + _AFTER]
    table[_FIELDS * before + _AFTER], table[_FIELDS * after + _BEFORE] = after, before


@helper
def _move(queue: Buckets, item: int, bucket: int) -> None:
    table, row, head = queue.table, _FIELDS * item, queue.items + bucket
    _unlink(table, item)
    after = table[_FIELDS * head + _AFTER]
    table[row + _BUCKET], table[row + _BEFORE], table[row + _AFTER] = bucket, head, after
    table[_FIELDS * head + _AFTER] = table[_FIELDS * after + _BEFORE] = item


@helper
def change(queue: Buckets, item: int, step: int) -> bool:
    """Add `step`, 1 or -1, to an item's score. False if the item has left the queue."""
    score, bucket = queue.table[_FIELDS * item + _SCORE] + step, queue.table[_FIELDS * item + _BUCKET]
    queue.table[_FIELDS * item + _SCORE] = score
    if score > bucket:
        _move(queue, item, score)
        if score > queue.top[0]:
            queue.top[0] = score
    return bucket != queue.taken


@helper
def change_row(queue: Buckets, items: Array, first: int, last: int, step: int) -> int:
    """Change `items[first:last]`, keep there only those still in the queue, and return their new end."""
    kept = first
    for place in range(first, last):
        item = items[place]
        items[kept] = item
        kept += change(queue, item, step)
    return kept


@helper
def take_best(queue: Buckets) -> int:
    """The queue must not be empty."""
    table, top = queue.table, queue.top[0]
    while True:
        item = table[_FIELDS * (queue.items + top) + _AFTER]
        if item >= queue.items:
            top -= 1
        elif table[_FIELDS * item + _SCORE] < top:
            _move(queue, item, table[_FIELDS * item + _SCORE])
        else:
            break
    _unlink(table, item)
    table[_FIELDS * item + _BUCKET], queue.top[0] = queue.taken, top
    return item
