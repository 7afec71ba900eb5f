"""A leap towards the limit of PageRank's iteration, with fewer and cheaper sweeps.

The changes from one iteration to the next follow a rule of their own: each is the one before, moved along
the edges. They are small beside the ranks, so float32 holds them well enough, in half the cache. After a few
sweeps, the mix of the iterates whose next change is least becomes the new start. No step depends on the
number of threads, and only rounding depends on the order of the vertices.

Paper: Sidi, "Vector Extrapolation Methods with Applications to Solution of Large Systems of Equations and to
PageRank Computations", 2008 (reduced rank extrapolation).
"""

import math
from typing import NamedTuple

import numpy as np

from ...graph.graph import Graph
from ...operators.engine import current_engine, has_plain_rows
from ...operators.neighbor_sum import sum_any_floats
from ...runtime.arrays import Array
from ...runtime.intrinsics import stack_array
from ...runtime.jit import helper
from ...runtime.parallel import DEFAULT_GRAIN, parallel
from ...runtime.phases import progress
from ...runtime.vectors import dot_product
from ._ranks import Ranks, outflow_of

_FEWEST_ARCS, _LEAST_DAMPING = 1 << 15, 0.3  # below either, a leap saves less than it costs
_SWEEPS = 5  # between two mixes
_BLOCK = 256  # vertices whose changes are mixed or multiplied at once, in the first-level cache
_SCRATCH = _BLOCK * (_SWEEPS + 1)
_REACH = 1e-7  # of the first change: beyond it, float32's rounding is all that is left
_RIDGE = 1e-8  # changes that are parallel to within rounding get no huge parts
_NEGLIGIBLE = 1e-12  # far smaller changes would be subnormal, which some processors take long over
_WIDEST_OUTFLOW = 1e12
_outflow = helper(outflow_of)


class _Changes(NamedTuple):
    """As in PageRank, each is kept as a share."""

    following: Array
    factors: Array  # from what a vertex pulls to its share; negated for a sink
    jumping: float
    has_sinks: bool


def can_leap(graph: Graph, state: Ranks) -> bool:
    """A memory limit has no room for the changes, and shares of extreme weights do not fit in float32.

    Personalised ranks fall far below the tolerance away from their sources, where a leap would leave zeros.
    """
    if graph.num_arcs < _FEWEST_ARCS or state.damping < _LEAST_DAMPING or len(state.restart):
        return False
    if not has_plain_rows(current_engine(graph)):
        return False
    outflow = state.out_weights[state.out_weights > 0]
    return bool(outflow.min(initial=1) > 1 / _WIDEST_OUTFLOW and outflow.max(initial=1) < _WIDEST_OUTFLOW)


def _move(vertex: int, pulled: float, state: _Changes) -> tuple[float, float]:
    pulled += state.jumping
    factor = state.factors[vertex]
    if not state.has_sinks:
        state.following[vertex] = pulled * factor
        return abs(pulled), 0.0
    state.following[vertex] = pulled * abs(factor)
    return abs(pulled), pulled * max(math.copysign(1.0, -factor), 0.0)  # a branch would be guessed wrongly


@parallel
def _begin(start: int, stop: int, state: Ranks, scale: float, out: tuple[Array, ...]) -> None:
    (change, factors, sums), at_sinks, sinks = out, 0.0, 0
    for vertex in range(start, stop):
        outflow, step = _outflow(vertex, state), (state.shares[vertex] - state.next_shares[vertex]) * scale
        change[vertex], factors[vertex] = step, state.damping / (outflow - (outflow == 0))
        at_sinks, sinks = at_sinks + step * (outflow == 0), sinks + (outflow == 0)
    sums[start // DEFAULT_GRAIN, 0], sums[start // DEFAULT_GRAIN, 1] = at_sinks, sinks


@parallel
def _multiply(start: int, stop: int, changes: Array, factors: Array, products: Array) -> None:
    """Each pair of changes, in proportion to ranks."""
    ranks, scales = stack_array(_SCRATCH, np.float32), stack_array(_BLOCK, np.float32)
    own = products[start // DEFAULT_GRAIN]
    for first in range(start, stop, _BLOCK):
        count = min(stop - first, _BLOCK)
        for step in range(count):
            scales[step] = np.float32(1) / abs(factors[first + step])
        for row in range(len(changes)):
            for step in range(count):
                ranks[row * _BLOCK + step] = changes[row, first + step] * scales[step]
            for step in range(count, _BLOCK):
                ranks[row * _BLOCK + step] = 0
            for other in range(row + 1):
                product = dot_product(ranks, row * _BLOCK, other * _BLOCK, _BLOCK)
                own[row, other] += product
                own[other, row] = own[row, other]


@parallel
def _mix(start: int, stop: int, changes: Array, parts: Array, unit: float, shares: Array) -> None:
    """The first change becomes their mix, and the shares the same mix of the iterates that they lead to."""
    mixed, gained = stack_array(_BLOCK, np.float32), stack_array(_BLOCK, np.float32)
    for first in range(start, stop, _BLOCK):
        count, gain = min(stop - first, _BLOCK), 1 - parts[0]
        for step in range(count):
            mixed[step], gained[step] = np.float32(parts[0]) * changes[0, first + step], 0
        for row in range(1, len(changes)):
            part, gain_now, gain = np.float32(parts[row]), np.float32(gain), gain - parts[row]
            for step in range(count):
                mixed[step] += part * changes[row, first + step]
                gained[step] += gain_now * changes[row, first + step]
        for step in range(count):
            changes[0, first + step] = mixed[step]
            shares[first + step] += unit * gained[step]


@parallel
def _rescale(start: int, stop: int, state: Ranks, scale: float, sums: Array) -> None:
    """Also lifts any share below 0, and sums the sinks' ranks and the others'."""
    at_sinks = elsewhere = 0.0
    for vertex in range(start, stop):
        outflow, share = _outflow(vertex, state), max(state.shares[vertex] * scale, 0.0)
        state.shares[vertex] = share
        at_sinks, elsewhere = at_sinks + share * (outflow == 0), elsewhere + share * outflow
    sums[start // DEFAULT_GRAIN, 0], sums[start // DEFAULT_GRAIN, 1] = at_sinks, elsewhere


def _least_mix(changes: Array, factors: Array) -> tuple[Array, float]:
    """Parts that sum to 1, and the length of their mix over that of the last change."""
    by_chunk = np.zeros((len(factors) // DEFAULT_GRAIN + 1, len(changes), len(changes)))
    _multiply(len(factors), changes, factors, by_chunk)
    products = by_chunk.sum(axis=0)
    lengths = np.sqrt(products.diagonal()) + _NEGLIGIBLE
    cosines = products / np.outer(lengths, lengths) + _RIDGE * np.eye(len(lengths))
    parts = np.linalg.solve(cosines, 1 / lengths) / lengths
    parts /= parts.sum()
    return parts, min(math.sqrt(max(parts @ products @ parts, 0)) / lengths[-1], 1)


def leap(graph: Graph, state: Ranks, change: float, tol: float, limit: int) -> tuple[float, bool]:
    """Move the shares towards their limit, after an iteration that made them from `next_shares`.

    Gives the rank of the sinks, and whether it arrived within `limit` sweeps.
    """
    size, damping, weighted = graph.num_vertices, state.damping, len(state.out_weights) > 0
    changes, factors = np.empty((_SWEEPS + 1, size), np.float32), np.empty(size, np.float32)
    sums, unit, enough = np.zeros((size // DEFAULT_GRAIN + 1, 2)), change / size, max(tol / change, _REACH)
    _begin(size, state, 1 / unit, (changes[0], factors, sums))
    at_sinks, has_sinks = np.full(_SWEEPS + 1, sums[:, 0].sum()), bool(sums[:, 1].any())
    lengths = np.ones(_SWEEPS + 1)  # in L1, as shares of `change`; that of a mix is an estimate
    sweeps, gain, rate, promised = 0, 1.0, damping, math.inf
    while lengths[0] * rate > enough and sweeps < limit:
        for last in range(1, _SWEEPS + 1):
            jumping = float(at_sinks[last - 1]) / size + _NEGLIGIBLE
            moving = _Changes(changes[last], factors, jumping, has_sinks)
            pulled, sunk = sum_any_floats(graph, changes[last - 1], _move, moving, weighted)
            lengths[last], at_sinks[last] = pulled * damping / size, sunk * damping
            rate = min(lengths[last] / lengths[last - 1], damping) if last > 1 else rate
            if lengths[last] * rate * gain ** (last / _SWEEPS) <= enough:
                break
        # A mix is least in L2. If the one before did worse in L1 than iterating must, only iterate.
        if lengths[1] < promised:
            parts, gain = _least_mix(changes[: last + 1], factors)
        else:
            parts, gain = np.eye(last + 1)[last], 1.0
        _mix(size, changes[: last + 1], parts, unit, state.shares)
        at_sinks[0], lengths[0] = parts @ at_sinks[: last + 1], lengths[last] * gain
        sweeps, promised = sweeps + last, lengths[1] * damping**last
        progress(f"sweep {sweeps}, change {lengths[0] * change:.1e}")
    _rescale(size, state, 1.0, sums)
    _rescale(size, state, 1 / sums.sum(), sums)
    return float(sums[:, 0].sum()), sweeps < limit
