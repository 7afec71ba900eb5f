"""The layout of blocks, whose form `block_table.py` describes."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..runtime.arrays import Array, frozen, index_dtype
from ..runtime.parallel import parallel
from .block_table import (
    Intervals,
    Table,
    ends_at,
    intervals_of,
    run_at,
    word_dtype,
)
from .blocks_building import arrange
from .grouping import Grouping
from .layout import Layout, require, rises, within
from .stored import StoredArray
from .streamed import StreamedGraph

if TYPE_CHECKING:
    from .graph import Graph
    from .topology import Topology


@parallel
def _find_strays(start: int, stop: int, table: Table, words: Array, first: int, found: Array) -> None:
    bounds, block, strays = table.bounds, run_at(table.offsets, first + start), False
    column = run_at(table.columns, block)
    while start < stop:
        while table.columns[column + 1] <= block:
            column += 1
        row, end = table.rows[block], min(table.offsets[block + 1] - first, stop)
        sources, targets = bounds[row + 1] - bounds[row], bounds[column + 1] - bounds[column]
        for index in range(start, end):
            source, target = ends_at(words, index)
            strays |= (source >= sources) | (target >= targets) | (target < 0)
        start, block = end, block + 1
    if strays:
        found[0] = True


class Blocks(Layout):
    """Settings: the `method`, and whether each block is sorted `by_target` first, or only by source.

    The array `arcs` is a StoredArray under a memory limit.
    """

    kind, family = "blocks", "reorganize"

    def __init__(self, settings: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
        super().__init__(settings, {name: part for name, part in arrays.items() if name in Table._fields})
        self.arrays["arcs"] = _frozen(arrays.get("arcs"))
        self._stored_weights = arrays.get("weights"), arrays.get("row_weights")
        self._weighed: tuple[Any, Any] = None, None
        self.derived: dict[Any, Any] = {}  # what operators worked out, kept for their next call

    @cached_property
    def table(self) -> Table:
        return Table(*(self.arrays[name] for name in Table._fields))

    @property
    def arcs(self) -> Any:
        return self.arrays["arcs"]

    @cached_property
    def intervals(self) -> Intervals:
        return intervals_of(self.table.bounds)

    @cached_property
    def widest(self) -> int:
        return int(np.diff(self.table.bounds).max(initial=0))

    @cached_property
    def by_row(self) -> tuple[Array, Array]:
        """Where each row starts in a list of the blocks in row order, and that list."""
        grouping = Grouping(self.table.rows, len(self.table.bounds) - 1)
        return frozen(grouping.offsets), frozen(grouping.order().astype(np.int64))

    @cached_property
    def row_arcs(self) -> Array:
        sizes = np.bincount(self.table.rows, np.diff(self.table.offsets), len(self.table.bounds) - 1)
        return frozen(sizes.astype(np.int64))

    def ends(self) -> tuple[Array, Array]:
        """Each arc's source and target, as internal positions."""
        bounds, columns, rows, offsets = self.table
        bits, dtype = 4 * self.arcs.itemsize, index_dtype(int(bounds[-1]))
        sources = np.repeat(bounds[rows].astype(dtype), np.diff(offsets))
        targets = np.repeat(bounds[:-1].astype(dtype), np.diff(offsets[columns]))
        return sources + (self.arcs & (1 << bits) - 1).astype(dtype), targets + (self.arcs >> bits).astype(
            dtype
        )

    def arranged(self, topology: "Topology", values: Array) -> Array:
        """Values that line up with `outgoing`, in the order of the blocks' arcs."""
        return arrange(topology.outgoing, self.table.bounds, self.settings["by_target"], values)[1]

    def weights_of(self, graph: "Graph") -> Any:
        """The graph's weights in the order of the blocks' arcs. They are kept until others are asked for."""
        if graph.weights is None:
            return None
        known, arranged = self._weighed
        if not _is_same_memory(known, graph.weights):
            arranged = self.arranged(graph.topology, graph.outgoing_weights)  # type: ignore[arg-type]
            self.keep_weights(graph, arranged)
        return arranged

    def keep_weights(self, graph: "Graph", arranged: Any) -> None:
        self._weighed = graph.weights, _frozen(arranged)

    def stored_arrays(self, graph: "Graph") -> dict[str, Any]:
        """With the weights in both orders that are streamed, since a memory limit leaves no room to sort."""
        if graph.weights is None:
            return self.arrays
        arrays = {**self.arrays, "weights": self.weights_of(graph)}
        if not graph.topology.arcs_are_edges:
            arrays["row_weights"] = (
                graph.row_weights if isinstance(graph, StreamedGraph) else graph.outgoing_weights
            )
        return arrays

    def opened(self, graph: "Graph") -> None:
        weights, row_weights = self._stored_weights
        if graph.weights is None:
            return
        for part in [weights] if graph.topology.arcs_are_edges else [weights, row_weights]:
            is_whole = part is not None and part.dtype == np.float64 and part.shape == (graph.num_arcs,)
            require(is_whole, "its blocks lack their weights")
        if not isinstance(weights, StoredArray):
            check_weights(graph.weights, weights)
        self.keep_weights(graph, weights)

    def validate(self, topology: "Topology") -> None:
        bounds, rows = self.vector("bounds", np.int64), self.vector("rows", np.int32)
        columns = self.vector("columns", np.int64, length=len(bounds))
        offsets = self.vector("offsets", np.int64, length=len(rows) + 1)
        has_settings = [type(self.settings.get(name)) for name in ("method", "by_target")] == [str, bool]
        require(
            has_settings
            and rises(bounds, topology.num_vertices)
            and rises(columns, len(rows))
            and rises(offsets, topology.num_arcs)
            and np.diff(bounds).all()
            and np.diff(offsets).all()
            and within(rows, len(bounds) - 1),
            "its table of blocks is wrong",
        )
        arcs = self.vector("arcs", word_dtype(bounds), length=topology.num_arcs)
        if not isinstance(arcs, StoredArray):  # which is checked as it is first read
            self.check_arcs(0, arcs)

    def check_arcs(self, first: int, words: Array) -> None:
        found = np.zeros(1, np.bool_)
        _find_strays(len(words), self.table, frozen(words), first, found, grain=1 << 20)
        require(not found[0], "an arc lies outside its block")


def check_weights(weights: Any, copy: Any) -> None:
    """Algorithms choose their method by the range of the weights, so a copy must keep within it."""
    is_within = len(copy) == 0 or weights.min() <= copy.min() <= copy.max() <= weights.max()
    require(is_within, "its blocks' weights are wrong")


def _frozen(array: Any) -> Any:
    return frozen(array) if isinstance(array, np.ndarray) else array


def _is_same_memory(one: Any, other: Any) -> bool:
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        return one.__array_interface__ == other.__array_interface__
    return one is other
