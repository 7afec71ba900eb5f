"""Centralities that come from shortest paths."""

import math
from typing import Any

import numpy as np

from ...analytics.centrality.betweenness import dependency_sums
from ...analytics.centrality.closeness import distance_totals
from ...runtime.arrays import Array
from .converted import Converted
from .paths import distances
from .weights import is_number


def _scale(G: Converted, sample: Array | None, normalized: bool, endpoints: bool) -> Array | float:
    """What turns a sum over ordered pairs into NetworkX's estimate."""
    ends = len(G) if endpoints else len(G) - 1  # the nodes at which a path that counts may start
    if ends < 2:
        return 1
    per_source = 1 / (ends - 1) if normalized else ends / (1 if G.is_directed() else 2)
    if sample is None:
        return per_source / ends
    scale = np.full(len(G), per_source / len(sample))
    if not endpoints:  # a source gains nothing from its own search
        scale[sample] = per_source / (len(sample) - 1) if len(sample) > 1 else math.nan
    return scale


def betweenness_centrality(
    G: Converted,
    k: int | None = None,
    normalized: bool = True,
    weight: Any = None,
    endpoints: bool = False,
    seed: Any = None,
) -> dict[Any, float]:
    lengths = G.lengths(weight)
    weights = lengths.graph.weights
    if weights is not None and lengths.shortest <= weights.sum() * np.finfo(np.float64).eps:
        raise NotImplementedError("a weight is zero, or so small that a path's length would absorb it")
    sample = None
    if k is not None and k != len(G):
        if k == 0:
            raise NotImplementedError("the sample is empty")
        sample = G.numbers(seed.sample(G.nodes, k))  # NetworkX has made `seed` a generator by now
    starts = np.arange(len(G)) if sample is None else sample
    # NetworkX ties two lengths only if they are the same float.
    ordered = dependency_sums(
        lengths.graph, starts, weighted=lengths.weighted, slack=0.0, endpoints=bool(endpoints)
    )
    return G.keyed((ordered * _scale(G, sample, normalized, endpoints)).tolist())


def _given_totals(G: Converted, sp: Any, nodes: list[Any]) -> tuple[Array, Array]:
    """How many of the lengths `sp[source][target]` end at each node, and their sum."""
    if G.is_directed():
        inward: dict[Any, list[float]] = {node: [] for node in nodes}
        for row in sp.values():
            for node in inward.keys() & row.keys():
                inward[node].append(row[node])
        lengths = list(inward.values())
    else:
        lengths = [sp[node].values() for node in nodes]
    totals = list(map(sum, lengths))
    if not all(map(is_number, totals)):
        raise NotImplementedError("a given length is not an int or a float")
    return np.array(list(map(len, lengths))), np.array(totals, np.float64)


def closeness_centrality(
    G: Converted, u: Any = None, distance: Any = None, wf_improved: bool = True, *, sp: Any = None
) -> Any:
    if sp is None:
        lengths = G.lengths(distance)
        chosen = None if u is None else np.array([G.number(u)])
        totals = distance_totals(lengths.graph, weighted=lengths.weighted, inward=True, vertices=chosen)
        reached, total = totals.reached, totals.total
    else:
        reached, total = _given_totals(G, sp, G.nodes if u is None else [u])
    others = reached - 1
    values = np.divide(others, total, out=np.zeros(len(others)), where=(total > 0) & (len(G) > 1))
    if wf_improved and len(G) > 1:
        values *= others / (len(G) - 1)
    return G.keyed(values.tolist()) if u is None else float(values[0])


def harmonic_centrality(
    G: Converted, nbunch: Any = None, distance: Any = None, sources: Any = None
) -> dict[Any, float]:
    lengths = G.lengths(distance)
    chosen = G.numbers(set(G.named(G.select(nbunch))))  # NetworkX's keys come in a set's order
    if sources is None:
        sums = distance_totals(
            lengths.graph, weighted=lengths.weighted, inward=True, vertices=chosen
        ).harmonic
    else:
        starts, sums = G.select(sources), np.zeros(len(chosen))
        if len(starts) <= len(chosen):
            for start in starts.tolist():
                sums += _reciprocals(distances(lengths, start)[chosen])
        else:
            backward = G.lengths(distance, reverse=True)
            sums[:] = [_reciprocals(distances(backward, end)[starts]).sum() for end in chosen.tolist()]
    return G.keyed([value or 0 for value in sums.tolist()], chosen)


def _reciprocals(lengths: Array) -> Array:
    return np.divide(1, lengths, out=np.zeros(len(lengths)), where=lengths > 0)
