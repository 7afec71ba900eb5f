"""Cosine k-means, for each run of columns by itself. A codebook has the shape (runs, centres, run)."""

import numpy as np

from ....operators.matrix.operands import LINE, flat
from ....runtime.arrays import Array, frozen
from ....runtime.intrinsics import stack_array
from ....runtime.jit import helper, kernel
from ....runtime.parallel import parallel
from ....runtime.phases import progress
from ....runtime.random import permutation, stream
from ....runtime.vectors import add_scaled, filled, greater, load, store
from .source import Source

_ROWS_PER_CENTRE = 32
_PANEL = 4 * LINE  # centres that are scored at once
_PRODUCTS_PER_CHUNK, _PRODUCTS_PER_CALL = 1 << 22, 1 << 33


@helper
def _best_centre(x: Array, gain: float, directions: Array, centres: int, room: Array) -> int:
    best, highest = 0, np.float32(0)
    for first in range(0, centres, _PANEL):
        scores = filled(_PANEL, 0.0)
        for inner in range(len(x)):
            if x[inner] != 0:
                scores = add_scaled(
                    scores, load(scores, directions, inner * centres + first, _PANEL), x[inner] * gain
                )
        store(scores, room, 0, _PANEL)
        most = filled(LINE, 0.0)
        for start in range(0, _PANEL, LINE):
            most = greater(most, load(most, room, start, LINE))
        store(most, room, _PANEL, LINE)
        top = highest
        for lane in range(_PANEL, _PANEL + LINE):
            top = room[lane] if room[lane] > top else top
        if top > highest:
            highest, best = top, first
            while room[best - first] != top:
                best += 1
    return best


_ROOM = _PANEL + LINE


@parallel
def _assign(start: int, stop: int, x: Array, directions: Array, shape: tuple[int, ...], out: Array) -> None:
    (width, runs, run, centres), room = shape, stack_array(_ROOM, np.float32)
    for number in range(runs):
        own, first, last = directions[number * run * centres :], number * run, min((number + 1) * run, width)
        for row in range(start, stop):
            values, largest = x[row * width + first : row * width + last], 0.0
            for inner in range(len(values)):
                largest = max(largest, abs(values[inner]))
            out[row * runs + number] = _best_centre(values, 1 / largest, own, centres, room) if largest else 0


def directions_of(codebook: Array) -> Array:
    """The centres at length 1, as (runs, run, centres), with zeros up to whole panels."""
    runs, centres, run = codebook.shape
    lengths = np.sqrt(np.einsum("ijk,ijk->ij", codebook, codebook, dtype=np.float64))
    directions = np.zeros((runs, run, centres + -centres % _PANEL), np.float32)
    directions[:, :, :centres] = codebook.transpose(0, 2, 1) / np.where(lengths > 0, lengths, 1)[:, None]
    return directions


def nearest_centres(x: Array, directions: Array) -> Array:
    out, shape = np.empty((len(x), len(directions)), np.uint16), (x.shape[1], *directions.shape)
    grain, rows = (max(size // directions.size, 16) for size in (_PRODUCTS_PER_CHUNK, _PRODUCTS_PER_CALL))
    for first in range(0, len(x), rows):
        part = slice(first, first + rows)
        _assign(len(x[part]), flat(x[part]), flat(directions), shape, out[part].reshape(-1), grain=grain)
    return out


@kernel
def _add_members(x: Array, chosen: Array, sums: Array, counts: Array) -> None:
    run = sums.shape[2]
    for row in range(len(x)):
        for number in range(len(sums)):
            centre = chosen[row, number]
            counts[number, centre] += 1
            for inner in range(min(run, x.shape[1] - number * run)):
                sums[number, centre, inner] += x[row, number * run + inner]


def _sample(source: Source, size: int, key: int) -> Array:
    """In a random order."""
    ranks, sample = permutation(source.rows, key), np.empty((size, source.width), np.float32)
    for first, x in source.windows():
        own = ranks[first : first + len(x)]
        sample[own[own < size]] = x[own < size]
    return frozen(sample)


def _first_distinct(rows: Array, count: int) -> Array:
    """Up to `count` rows, none zero, of which no two point the same way."""
    largest = np.abs(rows).max(axis=1, keepdims=True)
    rows, largest = rows[largest[:, 0] > 0], largest[largest[:, 0] > 0]
    keys = np.ascontiguousarray(rows / largest + 0).view(f"V{4 * rows.shape[1]}")
    return rows[np.sort(np.unique(keys, return_index=True)[1])[:count]]


def learn_centres(source: Source, run: int, centres: int, iterations: int, seed: int) -> Array:
    size, runs = min(source.rows, _ROWS_PER_CENTRE * centres), -(-source.width // run)
    needed = 4 * size * (source.width + runs + 4 * run) + 32 * runs * run * max(centres, _PANEL)
    source.require_room(needed, f"the sample for {centres:,} centers")
    sample, codebook = (
        _sample(source, size, stream(seed, "centres")),
        np.zeros((runs, centres, run), np.float32),
    )
    for number in range(runs):
        starts = _first_distinct(sample[:, number * run : (number + 1) * run], centres - 1)
        codebook[number, 1 : 1 + len(starts), : starts.shape[1]] = starts
    for iteration in range(iterations):
        sums, counts = np.zeros(codebook.shape), np.zeros(codebook.shape[:2], np.int64)
        _add_members(sample, nearest_centres(sample, directions_of(codebook)), sums, counts)
        counts[:, 0] = 0
        codebook[counts > 0] = sums[counts > 0] / counts[counts > 0][:, None]
        progress(f"k-means, round {iteration + 1} of {iterations}")
    return codebook
