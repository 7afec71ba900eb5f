"""A binary heap for compiled code, over items that its user stores and orders."""

from typing import Any, NamedTuple

from ..runtime.portable import portable
from .functions import Function


class HeapOperations(NamedTuple):
    """Place 0 holds the item that precedes all others. The user counts the items.

    `lift(item, place, heap)` puts an item at `place` or nearer the top: for a new item, or one that now
    precedes more. `sink(item, place, size, heap)` puts it at `place` or lower down.
    `remove_first(left, heap)` closes the gap at the top, with `left` items remaining.
    """

    lift: Function
    sink: Function
    remove_first: Function

    def compiled(self) -> "HeapOperations":
        """For a `@kernel` or `@helper` to call. An operator's function calls them as they are."""
        return HeapOperations(
            portable(self.lift, "item, place, heap"),
            portable(self.sink, "item, place, size, heap"),
            portable(self.remove_first, "left, heap"),
        )


def heap_operations(precedes: Function, item_at: Function, put: Function) -> HeapOperations:
    """From plain functions: `precedes(one, other, heap)`, `item_at(place, heap)`, `put(item, place, heap)`.

    `heap` is whatever they need, such as a state. `put` may also note each item's place.
    """

    def lift(item: int, place: int, heap: Any) -> None:
        while place and precedes(item, item_at((place - 1) >> 1, heap), heap):
            put(item_at((place - 1) >> 1, heap), place, heap)
            place = (place - 1) >> 1
        put(item, place, heap)

    def sink(item: int, place: int, size: int, heap: Any) -> None:
        while 2 * place + 1 < size:
            child = 2 * place + 1
            if child + 1 < size and precedes(item_at(child + 1, heap), item_at(child, heap), heap):
                child += 1
                if not precedes(item_at(child, heap), item, heap):
                    break
            elif not precedes(item_at(child, heap), item, heap):  # a test in each branch is faster than one
                break
            put(item_at(child, heap), place, heap)
            place = child
        put(item, place, heap)

    def remove_first(left: int, heap: Any) -> None:
        place = 0
        while 2 * place + 1 < left:  # down to a leaf without a test, since the last item belongs near one
            child = 2 * place + 1
            if child + 1 < left:
                child += precedes(item_at(child + 1, heap), item_at(child, heap), heap)
            put(item_at(child, heap), place, heap)
            place = child
        if left:
            lift(item_at(left, heap), place, heap)

    return HeapOperations(lift, sink, remove_first)
