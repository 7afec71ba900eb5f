"""Draws for edges, and hashes of vertices. A hash depends on no other vertex, so it survives growth."""

import numpy as np

from ....graph.graph import Graph
from ....runtime.arrays import Array, frozen
from ....runtime.jit import kernel
from ....runtime.parallel import parallel
from ....runtime.random import random_bits, stream
from .groups import type_spans


@kernel
def _hash_integers(key: int, values: Array, out: Array) -> None:
    for item in range(len(out)):
        out[item] = random_bits(key, values[item])


@kernel
def _hash_text(key: int, offsets: Array, text: Array, out: Array) -> None:
    for item in range(len(out)):
        bits = key
        for at in range(offsets[item], offsets[item + 1]):
            bits = random_bits(bits, text[at])
        out[item] = bits


@parallel
def _draw(start: int, stop: int, key: int, first: int, choices: int, out: Array) -> None:
    for item in range(start, stop):
        out[item] = ((random_bits(key, first + item) >> 31) * choices) >> 32


def draws(key: int, items: range, choices: int) -> Array:
    """For each item, a number from 0 to `choices` - 1."""
    out = np.empty(len(items), np.int32)
    _draw(len(items), key, items.start, choices, out)
    return out


def vertex_hashes(graph: Graph, seed: int) -> Array:
    """63 bits for each vertex, from its id and the name of its type."""
    out, spans = np.empty(graph.num_vertices, np.int64), type_spans(graph)
    for name, own in getattr(graph.id_index, "by_type", {"": graph.id_index}).items():
        key, ids, span = stream(seed, f"vertex hash {name}"), own.column, spans.get(name, slice(None))
        if not own.is_text:
            _hash_integers(key, frozen(ids.view(np.int64)), out[span])
        elif len(ids):
            _, offsets, text = ids.buffers()
            starts = np.frombuffer(offsets, np.int64)[ids.offset :]
            _hash_text(key, frozen(starts), frozen(np.frombuffer(text or b"", np.uint8)), out[span])
    return out


def hashed_parts(graph: Graph, seed: int, parts: int) -> Array:
    hashes = vertex_hashes(graph, seed)
    return np.remainder(hashes, parts, out=hashes).astype(np.int32)
