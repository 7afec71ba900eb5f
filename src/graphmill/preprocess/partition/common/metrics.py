"""The quality of a partition. docs/partition.md defines each figure."""

import numpy as np

from ....graph.grouping import take
from ....runtime.arrays import Array
from .base import GroupedEdgeCut, Partitioning
from .groups import group_loads, training_mask, type_spans, vertex_groups
from .overlap import Overlap
from .sets import Sets, add_all, count_copies, empty_sets
from .source import Column, Source

Metrics = dict[str, float]


def balance(loads: Array) -> float:
    """The largest load over the mean."""
    return int(loads.max()) * len(loads) / int(loads.sum()) if loads.any() else 1.0


def group_balances(source: Source, step: Partitioning | None, owners: Array, parts: int) -> Metrics:
    graph, found = source.graph, {}
    if type_spans(graph):
        loads = group_loads(vertex_groups(graph, True, None), owners, parts)
        found["type_balance"] = max(map(balance, loads))
    if isinstance(step, GroupedEdgeCut) and step.balance_train:
        found["train_balance"] = balance(
            source.counts(owners[training_mask(graph, step.train_column)], parts)
        )
    return found


def overlap_metrics(source: Source, overlap: Overlap, owners: Array, parts: int) -> Metrics:
    """Those that differ from an edge cut's."""
    vertices, edges = map(np.concatenate, zip(*overlap.sizes(), strict=True))
    copies, train_balance = int(vertices.sum()), balance(source.counts(owners[overlap.is_centre], parts))
    return {
        "balance": train_balance,
        "vertex_balance": balance(vertices),
        "edge_balance": balance(edges),
        "halo_size": copies - source.vertices,
        "communication_volume": copies - source.vertices,
        "replication_factor": copies / source.vertices,
        "train_balance": train_balance,
    }


def edge_cut_metrics(source: Source, owners: Array, parts: int) -> Metrics:
    sets, edge_loads, cut = empty_sets(source, parts), np.zeros(parts, np.int64), 0
    for sources, targets in source.batches(source.ends, "measuring"):
        own, other = take(owners, sources), take(owners, targets)
        is_cut = own != other
        edge_loads += source.counts(own, parts) + source.counts(other[is_cut], parts)
        cut += int(np.count_nonzero(is_cut))
        add_all(sets, sources, other)
    sent = int(count_copies(sets, owners, parts)[0].sum())
    for sources, targets in source.batches(source.ends, "finding halos"):
        add_all(sets, targets, take(owners, sources))
    halo, vertex_balance = (
        int(count_copies(sets, owners, parts)[0].sum()),
        balance(source.counts(owners, parts)),
    )
    return {
        "edge_cut": cut / max(source.edges, 1),
        "balance": vertex_balance,
        "vertex_balance": vertex_balance,
        "edge_balance": balance(edge_loads),
        "halo_size": halo,
        "communication_volume": sent if source.graph.directed else halo,
    }


def vertex_cut_metrics(source: Source, assignment: Column, sets: Sets, masters: Array, parts: int) -> Metrics:
    mirrors, replicas, connected = count_copies(sets, masters, parts)
    edge_balance = balance(source.counts(assignment, parts))
    return {
        "replication_factor": replicas / connected if connected else 1.0,
        "balance": edge_balance,
        "vertex_balance": balance(source.counts(masters, parts) + mirrors),
        "edge_balance": edge_balance,
        "halo_size": int(mirrors.sum()),
        "communication_volume": 2 * int(mirrors.sum()),
    }
