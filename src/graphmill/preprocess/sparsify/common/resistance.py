"""Effective resistances, estimated.

Method: drive a current of random sign and of size sqrt(w) across every edge. The squared voltage across an
edge then has its resistance as its mean, and k such draws give a relative deviation of at most sqrt(2 / k).
Each draw is a Laplacian solve, by preconditioned conjugate gradients. Eight share each pass over the edges,
and each thread has eight of its own.

Paper: Spielman and Srivastava, "Graph Sparsification by Effective Resistances", STOC 2008.
"""

from typing import NamedTuple

import numpy as np

from ....errors import InputError
from ....graph.grouping import Grouping, inverse_permutation, rising_order
from ....operators.lanes import lane_count
from ....runtime.arrays import Array
from ....runtime.jit import helper
from ....runtime.memory import require_memory
from ....runtime.parallel import parallel
from ....runtime.phases import progress
from ....runtime.random import permutation, random_bits, stream
from .cholesky import Factor, approximate_factor

WIDTH = 8  # a vertex's voltages fill a cache line
_TOLERANCE = 1e-8  # of the error's energy, relative to the solution's
_MOST_STEPS = 1000
_VOLTAGES, _RESIDUAL, _DIRECTION, _SCRATCH = range(4)
_ENERGY, _FIRST_ENERGY, _SUM = range(3)


class _Circuit(NamedTuple):
    sources: Array
    targets: Array
    weights: Array


@helper
def _precondition(factor: Factor, residual: Array, out: Array) -> None:
    for index in range(len(out)):
        out[index] = residual[index]
    for vertex in range(len(factor.inverse_degrees)):
        for entry in range(factor.offsets[vertex], factor.offsets[vertex + 1]):
            other, share = factor.neighbors[entry] * WIDTH, factor.shares[entry]
            for column in range(WIDTH):
                out[other + column] += share * out[vertex * WIDTH + column]
    for vertex in range(len(factor.inverse_degrees) - 1, -1, -1):
        for column in range(WIDTH):
            out[vertex * WIDTH + column] *= factor.inverse_degrees[vertex]
        for entry in range(factor.offsets[vertex], factor.offsets[vertex + 1]):
            other, share = factor.neighbors[entry] * WIDTH, factor.shares[entry]
            for column in range(WIDTH):
                out[vertex * WIDTH + column] += share * out[other + column]


@helper
def _laplacian_times(circuit: _Circuit, x: Array, out: Array) -> None:
    for index in range(len(out)):
        out[index] = 0.0
    for edge in range(len(circuit.weights)):
        one, other, weight = (
            circuit.sources[edge] * WIDTH,
            circuit.targets[edge] * WIDTH,
            circuit.weights[edge],
        )
        for column in range(WIDTH):
            current = weight * (x[one + column] - x[other + column])
            out[one + column] += current
            out[other + column] -= current


@helper
def _dot(one: Array, other: Array, out: Array) -> None:
    for column in range(WIDTH):
        out[column] = 0.0
    for first in range(0, len(one), WIDTH):
        for column in range(WIDTH):
            out[column] += one[first + column] * other[first + column]


@helper
def _ratio(above: float, below: float) -> float:
    return above / below if below > 0 else 0.0


@parallel
def _drive(start: int, stop: int, circuit: _Circuit, key: int, block: int, vectors: Array) -> None:
    for lane in range(start, stop):
        currents, count = vectors[lane, _RESIDUAL], len(circuit.weights)
        for edge in range(count):
            signs, size = random_bits(key, (block + lane) * count + edge), np.sqrt(circuit.weights[edge])
            for column in range(WIDTH):
                current = size * (2 * ((signs >> column) & 1) - 1)
                currents[circuit.sources[edge] * WIDTH + column] += current
                currents[circuit.targets[edge] * WIDTH + column] -= current


@parallel
def _improve(
    start: int, stop: int, circuit: _Circuit, factor: Factor, vectors: Array, numbers: Array, is_open: Array
) -> None:
    """One step of conjugate gradients in each lane that needs it. `numbers` has a value for each column."""
    for lane in range(start, stop):
        if not is_open[lane]:
            continue
        voltages, residual = vectors[lane, _VOLTAGES], vectors[lane, _RESIDUAL]
        direction, scratch = vectors[lane, _DIRECTION], vectors[lane, _SCRATCH]
        energy, first_energy, sums = numbers[lane, _ENERGY], numbers[lane, _FIRST_ENERGY], numbers[lane, _SUM]
        _precondition(factor, residual, scratch)
        _dot(residual, scratch, sums)
        is_open[lane] = False
        for column in range(WIDTH):
            first_energy[column] = max(first_energy[column], sums[column])
            is_left = not sums[column] <= _TOLERANCE * first_energy[column]
            is_open[lane] |= is_left
            energy[column], sums[column] = sums[column] * is_left, _ratio(sums[column], energy[column])
        if not is_open[lane]:
            continue
        for first in range(0, len(direction), WIDTH):
            for column in range(WIDTH):
                direction[first + column] = scratch[first + column] + sums[column] * direction[first + column]
        _laplacian_times(circuit, direction, scratch)
        _dot(direction, scratch, sums)
        for column in range(WIDTH):
            sums[column] = _ratio(energy[column], sums[column])
        for first in range(0, len(direction), WIDTH):
            for column in range(WIDTH):
                voltages[first + column] += sums[column] * direction[first + column]
                residual[first + column] -= sums[column] * scratch[first + column]


@parallel
def _add_squares(start: int, stop: int, circuit: _Circuit, voltages: Array, totals: Array) -> None:
    for edge in range(start, stop):
        one, other = circuit.sources[edge] * WIDTH, circuit.targets[edge] * WIDTH
        for column in range(WIDTH):
            totals[edge] += (voltages[one + column] - voltages[other + column]) ** 2


def _by_rising_degree(vertices: int, sources: Array, targets: Array, key: int) -> Array:
    """New numbers that keep the factor small. Ties fall at random, or a mesh would fill in like a band."""
    degrees = np.bincount(sources, minlength=vertices) + np.bincount(targets, minlength=vertices)
    shuffled = permutation(vertices, key)
    return inverse_permutation(shuffled[rising_order(degrees[shuffled])])


def leverages(vertices: int, sources: Array, targets: Array, weights: Array, draws: int, seed: int) -> Array:
    """Each edge's weight times its resistance. Weights are positive, and there are no loops.

    `draws` is rounded up to a multiple of WIDTH.
    """
    blocks, totals, lane_bytes = -(-draws // WIDTH), np.zeros(len(weights)), 32 * WIDTH * vertices
    require_memory(lane_bytes + 120 * len(weights), "finding effective resistances")
    numbers = _by_rising_degree(vertices, sources, targets, stream(seed, "elimination order"))
    circuit = _Circuit(numbers[sources], numbers[targets], weights / weights.max())
    factor = approximate_factor(vertices, *circuit, stream(seed, "elimination"))
    by_end = Grouping(np.minimum(circuit.sources, circuit.targets), vertices)
    in_order = _Circuit(*map(by_end.arrange, circuit))  # so that only one end of an edge misses the cache
    most_lanes = lane_count(blocks, lane_bytes)
    for block in range(0, blocks, most_lanes):
        lanes = min(most_lanes, blocks - block)
        vectors, is_open = np.zeros((lanes, 4, vertices * WIDTH)), np.ones(lanes, np.bool_)
        state = vectors, np.zeros((lanes, 3, 4 * WIDTH)), is_open  # padded, so that lanes share no cache line
        _drive(lanes, circuit, stream(seed, "currents"), block, vectors, grain=1)
        for step in range(_MOST_STEPS):
            progress(f"solve {block * WIDTH + 1} of {blocks * WIDTH}, step {step + 1}")
            _improve(lanes, in_order, factor, *state, grain=1)
            if not is_open.any():
                break
        else:
            raise InputError("the effective resistances did not converge: the weights span too wide a range")
        for own in vectors:
            _add_squares(len(totals), circuit, own[_VOLTAGES], totals)
    return totals * circuit.weights / (blocks * WIDTH)
