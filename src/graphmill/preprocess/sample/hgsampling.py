"""Heterogeneous graph sampling, which keeps the vertex types in balance.

Result: the subgraph on the seeds and up to `rounds * width` further vertices of each type. Method: a chosen
vertex shares a budget of 1 among up to `width` in-neighbours by each relation; each round draws `width`
vertices of each type in proportion to their budget squared. A neighbour with no time inherits that of the
vertex it was reached from, and one after `until` is skipped. O(rounds * types * vertices with a budget), and
finding the edges.

Paper: Hu et al., "Heterogeneous Graph Transformer", WWW 2020.
"""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.batch import Batch
from ...graph.graph import Graph
from ...graph.hetero import HeteroGraph
from ...runtime.arrays import Array
from ...runtime.checks import one_of
from .common.arcs import runs_of, types_of
from .common.base import Sampling
from .common.drawing import pick, subkey, without_replacement
from .common.numbering import Numbering
from .common.subgraph import Induced

_CHOSEN = -math.inf  # as a budget, which no share can raise


@dataclass(frozen=True, kw_only=True)
class HgSampling(Sampling):
    """As many vertices of each type, by budgets that the chosen ones hand to their neighbours.

    Each of the `rounds` adds up to `width` vertices of each type. `times` names a numeric column of vertices
    or of edges. A vertex with no time takes that of the edge or the vertex that it was reached from, the
    latest if there are several, and `batch.times` has the result. Apart from the seeds, vertices and edges
    later than `until` are left out. Times are compared as 64-bit floats.
    """

    method = "hgsampling"
    renormalizes = True
    batch_size: int = 128
    width: int = 128
    rounds: int = 4
    times: str = ""
    until: Any = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._whole("width", 1)
        self._whole("rounds", 1)
        if not isinstance(self.times, str):
            raise InputError(f"times must be the name of a column, not {self.times!r}")
        self._set(
            "until",
            "" if self.until is None else str(self.until) if isinstance(self.until, Real) else self.until,
        )
        if math.isnan(self.cutoff):
            raise InputError(f"until must be a number, not {self.until!r}")
        if self.until and not self.times:
            raise InputError("until needs times: the name of the column that has them")

    @property
    def cutoff(self) -> float:
        try:
            return float(self.until or "inf") if isinstance(self.until, str) else math.nan
        except ValueError:
            return math.nan

    def check(self, graph: Graph) -> None:
        if self.times:
            one_of("column of times", self.times, [name for _, table, _ in _tables(graph) for name in table])

    def sampler(self, graph: Graph) -> "HgSampler":
        return HgSampler(graph, self)


def _tables(graph: Graph) -> list[tuple[str, Any, Any]]:
    """Whether each table of columns is of vertices or of edges, the table, and where its rows lie."""
    if not isinstance(graph, HeteroGraph):
        return [("vertex", graph.vertex_columns, slice(None)), ("edge", graph.edge_columns, slice(None))]
    return [("vertex", graph.columns_of(name), graph.span(name)) for name in graph.vertex_types] + [
        ("edge", graph.columns_of(relation), graph.relation_edges(relation)) for relation in graph.edge_types
    ]


def _times(graph: Graph, name: str) -> dict[str, Array]:
    """For vertices and for edges, if any has the column; NaN for those that lack it."""
    times: dict[str, Array] = {}
    for kind, table, rows in _tables(graph):
        if name in table:
            column = table[name]
            if column.dtype.kind not in "fiu" or column.shape[1:] not in ((), (1,)):
                raise InputError(
                    f"the column {name!r} must have one number for each {kind}, to serve as times"
                )
            size = graph.num_vertices if kind == "vertex" else graph.num_edges
            times.setdefault(kind, np.full(size, np.nan))[rows] = column.reshape(-1)
    return times


class _Budgets:
    """Every vertex seen so far, with its budget and its time."""

    def __init__(self, seeds: Array, times: Array) -> None:
        self.seen, self.budgets, self.times = Numbering(seeds), np.full(len(seeds), _CHOSEN), times

    def add(self, vertices: Array, shares: Array, times: Array) -> None:
        rows = self.seen.add(vertices)
        more = np.zeros(self.seen.count - len(self.budgets))
        self.budgets = np.concatenate([self.budgets, more]) + np.bincount(rows, shares, self.seen.count)
        self.times = np.concatenate([self.times, more + np.nan])
        waiting = self.budgets[rows] > 0
        np.fmax.at(self.times, rows[waiting], times[waiting])  # of several times, it takes the latest


class HgSampler(Induced[HgSampling]):
    def _prepare(self) -> None:
        super()._prepare()
        self._runs = runs_of(self.graph)
        self._times = _times(self.graph, self.step.times) if self.step.times else {}

    def _time(self, kind: str, items: Array, otherwise: Any = np.nan) -> Array:
        own = self._times[kind][items] if kind in self._times else np.full(len(items), np.nan)
        return np.where(np.isnan(own), otherwise, own)

    def _share(self, state: _Budgets, rows: Array, key: int) -> None:
        _, starts, lengths, owners = self._runs.of_rows(state.seen.positions[rows])
        picks = pick(self._runs.arcs, starts, lengths, np.arange(len(starts)), self.step.width, key, False)
        shares = 1 / np.minimum(lengths, self.step.width)[picks.owners]
        by_edge = self._time("edge", picks.edges, state.times[rows[owners[picks.owners]]])
        times = self._time("vertex", picks.sources, by_edge)
        late = np.fmax(times, self._time("edge", picks.edges)) > self.step.cutoff
        state.add(picks.sources[~late], shares[~late], times[~late])

    def batch_around(self, seeds: Array, key: int) -> Batch:
        state, chosen = _Budgets(seeds, self._time("vertex", seeds)), [np.arange(len(seeds))]
        self._share(state, np.unique(seeds, return_index=True)[1], key)
        types = types_of(self.graph)
        for round_ in range(self.step.rounds):
            if not (state.budgets > 0).any():
                break
            for kind in range(len(self.graph.vertex_types) if isinstance(self.graph, HeteroGraph) else 1):
                waiting = np.flatnonzero(state.budgets > 0)
                waiting = waiting[types[0][state.seen.positions[waiting]] == kind] if types else waiting
                own_key = subkey(key, (round_, kind))
                chosen.append(
                    waiting[without_replacement(state.budgets[waiting] ** 2, self.step.width, own_key)]
                )
                state.budgets[chosen[-1]] = _CHOSEN
                self._share(state, chosen[-1], subkey(own_key, "neighbours"))
        rows = np.concatenate(chosen)
        positions, picks = self._induce(seeds, state.seen.positions[rows])
        picks = picks.only(~(self._time("edge", picks.edges) > self.step.cutoff))
        return self._renormalized(
            positions, len(seeds), picks, times=state.times[rows] if self._times else None
        )
