"""Input features: found, checked, and put in the form that a model's first layer wants."""

import weakref
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..graph.columns import SPARSE_BELOW
from ..graph.graph import Graph
from ..graph.labels import names_its_rows
from ..graph.lineage import UNNAMED, BuildRecord, Part
from ..graph.mapped import stays_in_file
from ..graph.packed import PackedMatrix
from ..graph.packed_parts import Joined
from ..graph.streamed import StreamedGraph
from ..graph.views import feature_column, kept, notice_once
from ..operators.matrix.operands import Dense, constant, numbers, placed
from ..operators.matrix.rows import index_select
from ..operators.matrix.sparse import SparseMatrix, is_sparse, sparse
from ..runtime.arrays import Array
from ..runtime.checks import one_of
from ..runtime.gpu.choice import current_device, on_device
from ..runtime.memory import require_memory
from ..runtime.phases import phase
from ..wording import option
from .frames import in_order_of_ids, parts_in, require_counting
from .nonzeros import as_sparse, count_nonzeros, packed_as_sparse
from .packed_features import (
    in_order,
    is_marked,
    normalized,
    packed_alike,
    packed_by,
    spares_others,
)
from .parts import parts_of

FEATURES = "features"
RANDOM_WIDTH = 16  # of the features that are made up for a graph that has none


class _SideBySide(list[Any]):
    """Checked vertex columns."""


def _matrix(parts: Sequence[Any]) -> Array | SparseMatrix:
    if len(parts) > 1:
        return constant(np.column_stack([numbers(part, "features") for part in parts]))
    if is_sparse(parts[0]):
        return sparse(parts[0])
    array = numbers(parts[0], "features")
    if array.ndim not in (1, 2):
        raise InputError(f"features must be a matrix, not of shape {array.shape}")
    return constant(array[:, None] if array.ndim == 1 else array)


def _side_by_side(parts: Sequence[Any]) -> Any:
    return (
        parts[0] if len(parts) == 1 else Joined.of([one[:, None] if one.ndim == 1 else one for one in parts])
    )


def not_finite(graph: Graph, row: int, values: Array) -> InputError:
    column = int(np.isfinite(values).argmin())
    return InputError(
        f"features must be finite float32, but vertex {graph.ids[row : row + 1].tolist()[0]!r} "
        f"(row {row}) has {values[column]} in column {column}"
    )


class Features:
    """A feature matrix that is checked and converted once, for many calls of a model.

    Args:
        values: An array, a SciPy sparse matrix or a `PackedMatrix`, with rows as `graph.ids`. An array of
            float32 is not copied, so do not change it afterwards.

    Example:
        >>> features = gm.gnn.Features(np.ones((9, 4)))
        >>> gm.gnn.random_model("gcn", 4, outputs=2)(gm.grid(3), features).shape
        (9, 2)
    """

    def __init__(self, values: Any) -> None:
        if names_its_rows(values):
            raise InputError(
                "Features takes rows in the order of graph.ids: pass frame.loc[graph.ids].to_numpy()"
            )
        # Columns side by side, of which one is large and in a file. Batches read their own rows of those.
        self._in_file: list[Any] = []
        self.packed: PackedMatrix | None = None  # which batches read in the same way
        parts = values if isinstance(values, _SideBySide) else [values]
        with phase(FEATURES):
            if any(isinstance(part, PackedMatrix) for part in parts):
                self.packed = _side_by_side(parts)
                self._in_file = [self.packed]
            elif any(map(stays_in_file, parts)) and all(p.dtype.kind in "biuf" and p.ndim < 3 for p in parts):
                self._in_file = [part.reshape(len(part), -1) for part in map(np.asarray, parts)]
            else:
                self._given = _matrix(parts)
        shapes = [part.shape for part in self._in_file] or [self._given.shape]
        self.shape: tuple[int, int] = shapes[0][0], sum(shape[1] for shape in shapes)
        self.column_names: list[str] | None = None  # the graph's, if it came from there
        self.column_parts = parts_in(values) or (Part(UNNAMED, self.shape[1]),)
        self._record: BuildRecord | None = None  # of the build that made any of those
        self._least: float | None = None  # what `normalize` subtracts, if not this matrix's least value
        self._wraps = weakref.ref(values) if isinstance(values, np.ndarray) else None
        self._counts: Array | None = None
        self._summary: tuple[int, float] | None = None  # see feature_rows.py
        self._forms: weakref.WeakKeyDictionary[Any, dict[Any, Any]] = weakref.WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        names = {"column_parts": self.column_parts, "_record": self._record}
        return Features, (self._given if self.packed is None else self.packed,), names

    def named_as(self, parts: Sequence[Part] | None, record: BuildRecord | None = None) -> "Features":
        self.column_parts, self._record = tuple(parts or self.column_parts), record
        return self

    def _of_parts(self, graph: Graph, chosen: Sequence[tuple[Part, range]]) -> "Features":
        """Some of its parts, each given with its columns."""

        def make() -> Features:
            values = self._source()[:, [column for _, span in chosen for column in span]]
            return Features(values).named_as([part for part, _ in chosen], self._record)

        if self.packed is not None:
            raise InputError(
                "these features were packed as one matrix, with other columns or in another order than the "
                "model's; give the graph as it was before the quantize step"
            )
        return self._form(graph, tuple(chosen), make)

    def _normalized_from(self, graph: Graph, least: float) -> "Features":
        def make() -> Features:
            twin = object.__new__(Features)
            vars(twin).update(vars(self), _least=least, _forms=weakref.WeakKeyDictionary())
            return twin

        return self if self._least == least else self._form(graph, ("least", least), make)

    def _shift(self, own_least: float) -> float:
        """What `normalize` subtracts. In a bag of words that lost its zeros, the least code is for 0."""
        if self._least is None:
            return own_least
        return self._least + own_least if is_marked(self.packed, "bag_of_words") else self._least

    @cached_property
    def _given(self) -> Array | SparseMatrix:
        with phase(FEATURES):
            return _matrix(self._in_file)

    def _source(self) -> Any:
        """The values, for a quantizer to read."""
        given = _side_by_side(self._in_file) if self._in_file else self._given
        return given.to_scipy() if isinstance(given, SparseMatrix) else given

    def _form(self, graph: Graph, key: Any, make: Callable[[], Any]) -> Any:
        self._require_rows(graph)
        forms = self._forms.setdefault(graph.topology, {})
        if key not in forms:
            with phase(FEATURES):
                forms[key] = make()
        return forms[key]

    def _repacked(self, graph: Graph, name: str, pack: Callable[[Any], PackedMatrix]) -> "Features":
        return self._form(
            graph, name, lambda: Features(pack(self._source())).named_as(self.column_parts, self._record)
        )

    def packed_for(self, graph: Graph, normalize: bool) -> PackedMatrix:
        """As `matrix_for`, still packed."""

        def make() -> PackedMatrix:
            assert self.packed is not None
            for member in self.packed.members if isinstance(self.packed, Joined) else ():
                if not isinstance(member, PackedMatrix):  # the others were checked when they were packed
                    Features(member)._check(graph)
            return in_order(
                normalized(self.packed, self._shift) if normalize else self.packed, graph.topology.order
            )

        return self._form(graph, ("packed", normalize), make)

    def packed_or_sparse(self, graph: Graph, normalize: bool) -> PackedMatrix | SparseMatrix:
        """Of packed features. A product with a sparse matrix skips the zeros, which codes cannot."""
        packed = self.packed_for(graph, normalize)
        if current_device() or isinstance(graph, StreamedGraph):
            return packed
        return self._form(graph, ("sparse", normalize), lambda: packed_as_sparse(packed)) or packed

    def _require_rows(self, graph: Graph) -> None:
        if self.shape[0] != graph.num_vertices:
            raise InputError(
                f"the features have {self.shape[0]:,} rows, but the graph has {graph.num_vertices:,} vertices"
            )

    def _check(self, graph: Graph) -> Array:
        """How many values of each row are not 0."""
        if self._counts is None:
            given = self._given
            if isinstance(given, SparseMatrix):
                self._given = given = _summed(given)
                counts = given.row_lengths()
                counts[given.rows[~np.isfinite(given.held_values)]] = -1
            else:
                counts = count_nonzeros(given)
            if counts.min(initial=0) < 0:
                row = int(counts.argmin())
                values = (
                    given.to_scipy()[[row]].toarray()[0] if isinstance(given, SparseMatrix) else given[row]
                )
                raise not_finite(graph, row, values)
            self._counts = counts
        return self._counts

    def _as_dense(self) -> Array:
        if not isinstance(self._given, SparseMatrix):
            return self._given
        require_memory(4 * self.shape[0] * self.shape[1], "making these sparse features dense")
        return self._given.to_scipy().toarray()

    def _convert(self, graph: Graph, may_be_sparse: bool, normalize: bool) -> Any:
        counts, order, given = self._check(graph), graph.topology.order, self._given
        nonzeros, size = int(counts.sum()), self.shape[0] * self.shape[1]
        lowest = 0.0
        if normalize and nonzeros:
            least = float((given.held_values if isinstance(given, SparseMatrix) else given).min())
            lowest = least if nonzeros == size else min(least, 0.0)
        lowest = self._shift(lowest) if normalize else 0.0
        if may_be_sparse and nonzeros < SPARSE_BELOW * size and lowest == 0:
            matrix = given if isinstance(given, SparseMatrix) else as_sparse(given, counts)
            if normalize:
                sums = np.maximum(matrix.row_sums(), 1).astype(np.float32)
                matrix = matrix.holding(matrix.held_values / np.repeat(sums, counts))
            return matrix if order is None else sparse(matrix.to_scipy()[order])
        x = self._as_dense()
        if normalize:
            x = x - np.float32(lowest)
            x /= np.maximum(x.sum(axis=1, keepdims=True), 1)
        with on_device("cpu"):
            x = x if order is None else np.asarray(index_select(x, order))
        return x if x is given else constant(x)

    def matrix_for(self, graph: Graph, may_be_sparse: bool, normalize: bool) -> Dense | SparseMatrix:
        """In the graph's internal order."""
        key = may_be_sparse, normalize
        device, form = current_device(), self._form(graph, key, lambda: self._convert(graph, *key))
        return placed(device, form) if device and not isinstance(form, SparseMatrix) else form


def _summed(matrix: SparseMatrix) -> SparseMatrix:
    """With no repeated entries and no stored zeros."""
    rows = matrix.to_scipy()
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return sparse(rows)


def _checked_column(graph: Graph, name: str) -> Any:
    column = graph.vertex_columns[one_of("vertex column", name, graph.vertex_columns)]
    if isinstance(column, PackedMatrix):
        return column
    if not (stays_in_file(column) and column.dtype.kind in "biuf"):
        column = numbers(column, f"the vertex column {name!r}")
    if column.ndim > 2:
        raise InputError(f"the vertex column {name!r} must have a number or a list for each vertex")
    return column


def _from_columns(graph: Graph, names: Sequence[str]) -> Features:
    def make() -> Features:
        columns = _SideBySide(_checked_column(graph, name) for name in names)
        packing = graph.attachments.packing
        if any(isinstance(column, PackedMatrix) for column in columns):
            packing = tuple(one for one in packing if not spares_others(one))
        for place, name in enumerate(names):
            if packing and not isinstance(columns[place], PackedMatrix):
                columns[place] = packed_alike(graph, name, packing)
        parts = [part for name in names for part in parts_of(graph, name)]
        features = Features(columns).named_as(parts, graph.lineage.record)
        features.column_names = list(names)
        return features

    return kept(graph, f"features {tuple(names)}", make)


def _as_prepared(graph: Graph, features: Features) -> Features:
    """After a quantize step, no features stay in float32."""
    if not (packing := graph.attachments.packing):
        return features
    if features.column_names and all(name in graph.vertex_columns for name in features.column_names):
        return _from_columns(graph, features.column_names)
    if features.packed is not None:
        return features
    return features._repacked(graph, str(packing), lambda values: packed_alike(graph, values, packing))


def packed_as_trained(graph: Graph, features: Features, step: Any) -> Features:
    """As that step packed them for training: each column by itself, since each has statistics of its own."""

    def make() -> Features:
        told = f"the model was trained on packed features, so these go through {step.name} first"
        notice_once(graph, "trained", told)
        names = features.column_names or []
        were_joined = len(step.trained_statistics or ()) == 1 < len(names)
        are_columns = names and not were_joined and all(one in graph.vertex_columns for one in names)
        parts = names if are_columns else [features._source()]
        packed = Features(_SideBySide(packed_by([step], graph, part) for part in parts))
        return packed.named_as(features.column_parts, features._record)

    return features._form(graph, (step, step.fingerprint), make)


def features_of(graph: Graph, given: Any) -> Features:
    """From a Features, a matrix, the names of vertex columns, or None for the usual column."""
    if isinstance(given, Features):
        return _as_prepared(graph, given)
    if given is None and (given := feature_column(graph)) is None:
        message = "give features: the graph has no vertex column 'x'"
        if known := ", ".join(map(repr, graph.vertex_columns)):
            message += f"; its vertex columns are {known}; choose with {option('features')}"
        raise InputError(message)
    if isinstance(given, str):
        return _from_columns(graph, [given])
    if isinstance(given, list | tuple) and given and all(isinstance(name, str) for name in given):
        return _from_columns(graph, given)
    if names_its_rows(given):
        return _as_prepared(graph, Features(in_order_of_ids(graph, given)).named_as(parts_in(given)))
    require_counting(graph, given)
    own = [name for name, column in graph.vertex_columns.items() if column is given]
    return _from_columns(graph, own[:1]) if own else _as_prepared(graph, Features(given))


def named_if_usual(graph: Graph, features: Features) -> Features:
    """An array or a tensor that is the graph's column `x`, or has its values, is that column."""
    values: Any = features._wraps() if features._wraps else None
    name = feature_column(graph)
    if values is None and not features._in_file and features.column_parts[0].name == UNNAMED:
        values = features._given
    if (
        isinstance(values, np.ndarray)
        and name
        and isinstance(column := graph.vertex_columns[name], np.ndarray)
    ):
        is_view = values.__array_interface__ == column.__array_interface__
        if is_view or (not features._in_file and np.array_equal(values, column)):
            features.named_as(parts_of(graph, name), graph.lineage.record)
    return features


def random_features(rows: int, width: int, seed: int) -> Array:
    require_memory(4 * rows * width, f"{width:,} features for each vertex")
    with phase(FEATURES):
        return np.random.default_rng([seed, rows]).random((rows, width), np.float32)
