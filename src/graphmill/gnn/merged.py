"""Aggregation over a reconstructed graph: the virtual vertices, a level at a time, then the real ones."""

from itertools import pairwise
from typing import Any

import numpy as np

from ..graph.graph import Graph
from ..graph.merged import Merged
from ..operators.matrix.operands import Dense, constant, dense, new_matrix
from ..operators.matrix.rows import paste_rows
from ..operators.matrix.sparse import SparseMatrix
from ..operators.matrix.spmm import REDUCTIONS, SPMM, multiply_sparse
from ..runtime.arrays import Array
from ..runtime.checks import one_of
from ..runtime.gpu.choice import current_device
from .graph_matrices import Form, in_form
from .passing import MP, aggregate

# What a row costs, in entries, since it is copied and stored. An entry costs more where it makes a message.
_PER_ROW, _PER_ROW_OF_MESSAGES = 30, 2
_WORTHWHILE = 0.8  # of the plain cost


def pays(graph: Graph, mode: str) -> bool:
    """Whether the CPU aggregates faster through the graph's merged neighbours."""
    layout = graph.topology.layouts[Merged.kind]
    assert isinstance(layout, Merged)
    entries, rows = (
        len(layout.inputs.neighbors) + len(layout.pairs),
        graph.num_vertices + len(layout.pairs) // 2,
    )
    return entries + rows * (_PER_ROW_OF_MESSAGES if mode == MP else _PER_ROW) < _WORTHWHILE * graph.num_arcs


class MergedAggregation:
    def __init__(self, graph: Graph, form: Form, mode: str) -> None:
        layout, size = graph.topology.layouts[Merged.kind], graph.num_vertices
        assert isinstance(layout, Merged)
        width, self._mode = size + len(layout.pairs) // 2, mode
        self._real = in_form(layout.inputs, width, form)
        self._levels: list[tuple[int, SparseMatrix]] = []
        members = np.ones(width)  # how many real vertices each stands for
        for first, end in pairwise(layout.levels.tolist()):
            pairs = layout.pairs[2 * first : 2 * end]
            self._levels.append(
                (size + first, SparseMatrix.unchecked(width, np.arange(0, len(pairs) + 1, 2), pairs))
            )
            members[size + first : size + end] = members[pairs[::2]] + members[pairs[1::2]]
        self._degrees = np.bincount(
            np.repeat(np.arange(size), self._real.row_lengths()), members[self._real.columns], size
        )
        self._shares = constant((1 / np.maximum(self._degrees, 1)).astype(np.float32))

    def row_sums(self) -> Array:
        return self._degrees.astype(np.float64)

    def aggregate(self, x: Dense, reduce: str, **finish: Any) -> Dense:
        x = dense(x, "x", (self._real.shape[0], None))
        if one_of("reduction", reduce, REDUCTIONS) == "mean":
            scale = finish.get("scale")
            reduce, finish["scale"] = "sum", self._shares if scale is None else self._shares * scale
        rows = new_matrix(self._real.shape[1], x.shape[1])
        paste_rows(x, rows, 0)
        for first, level in self._levels:
            if current_device() or self._mode == MP:
                paste_rows(aggregate(level, rows, reduce, mode=self._mode), rows, first)
            else:
                multiply_sparse(SPMM, level, rows, reduce, {}, rows[first : first + level.shape[0]])
        return aggregate(self._real, rows, reduce, mode=self._mode, **finish)
