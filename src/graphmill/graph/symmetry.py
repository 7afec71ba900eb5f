"""Whether each arc of a list has its reverse."""

import numpy as np

from ..runtime.arrays import Array
from .grouping import Grouping, take


def _sorted_by_ends(low: Array, high: Array, weights: Array | None, size: int) -> list[Array]:
    order = Grouping(high, size).order()
    order = Grouping(take(low, order), size).arrange(order)
    low, high = take(low, order), take(high, order)
    if weights is None:
        return [low, high]
    weights = take(weights, order)
    has_repeats = ((low[1:] == low[:-1]) & (high[1:] == high[:-1])).any()
    return [low, high, weights[np.lexsort([weights, high, low])] if has_repeats else weights]


def find_unmatched(
    sources: Array, targets: Array, weights: Array | None, size: int
) -> tuple[int, int] | None:
    """An arc that has no reverse of the same weight, or None. Parallel arcs need one each."""
    up, down = sources < targets, sources > targets
    upper = _sorted_by_ends(sources[up], targets[up], None if weights is None else weights[up], size)
    lower = _sorted_by_ends(targets[down], sources[down], None if weights is None else weights[down], size)
    shared = min(len(upper[0]), len(lower[0]))
    differs = np.any([a[:shared] != b[:shared] for a, b in zip(upper, lower, strict=True)], axis=0)
    at = int(differs.argmax()) if differs.any() else shared
    ahead, back = (
        (int(low[at]), int(high[at])) if at < len(low) else None for low, high, *_ in (upper, lower)
    )
    if back and (ahead is None or back < ahead):
        return back[1], back[0]
    return ahead
