"""Where a quantizer's rows come from, and where its codes go: both a window at a time."""

import mmap
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import xxhash

from ....errors import InputError
from ....graph.columns import SPARSE_BELOW
from ....graph.graph import Graph
from ....graph.hetero import HeteroGraph
from ....graph.mapped import LARGE, let_go, stays_in_file
from ....graph.open_files import File
from ....graph.packed import BLOCK_FLOATS, PackedMatrix, Statistics
from ....graph.packed_codes import Indexed, Levels, aligned_codes, row_bytes
from ....graph.streamed import StreamedGraph, require_room
from ....operators.matrix.operands import numbers
from ....operators.matrix.packing import Block, levels
from ....runtime.arrays import Array
from ....runtime.memory import require_memory
from ....runtime.phases import progress

_BYTES_PER_FLOAT = 64  # of a window: its copies while it is encoded, and room to spare
_BYTES_PER_ROW = 48  # scales, degrees and the like, which stay in memory


def _as_matrix(values: Any, what: str) -> Any:
    if hasattr(values, "tocsr"):
        values = values.reshape(-1, 1).tocsr() if values.ndim == 1 else values.tocsr()
    elif not (
        type(values) in (np.ndarray, np.memmap) or isinstance(values, PackedMatrix) or _is_stored(values)
    ):
        values = numbers(values, what)
    if values.dtype.kind not in "biuf":
        raise InputError(f"{what} must hold real numbers, not {values.dtype}")
    if values.ndim not in (1, 2) or values.shape[1:] == (0,):
        raise InputError(f"{what} must have a number or a list for each vertex, not the shape {values.shape}")
    return values


def _is_stored(values: Any) -> bool:
    return getattr(values, "is_on_disk", False) is True


class Source:
    """`values` has a row for each of the vertices in `span`. Ids and degrees need the graph.

    `column` is their name in the graph, and `trained` the statistics of the model that they are for.
    """

    def __init__(
        self,
        values: Any,
        graph: Graph | None,
        what: str,
        span: slice = slice(None),
        column: str = "",
        trained: Statistics | None = None,
    ) -> None:
        self._column, self._trained = column, trained
        self._values, self._graph, self._what, self._span = _as_matrix(values, what), graph, what, span
        self.rows, self.width = (*self._values.shape, 1)[:2]
        self._is_limited, self._is_checked = isinstance(graph, StreamedGraph), False
        floats = BLOCK_FLOATS
        if graph is not None and self.rows != len(range(graph.num_vertices)[span]):
            raise InputError(
                f"{what} have {self.rows:,} rows, but the graph has {graph.num_vertices:,} vertices"
            )
        if isinstance(graph, StreamedGraph):
            held = _BYTES_PER_ROW * self.rows
            self.require_room(held + _BYTES_PER_FLOAT * self.width, f"the scales of {self.rows:,} rows")
            floats = min(floats, (graph.budget.spare - held) // _BYTES_PER_FLOAT)
        self._window = max(floats // self.width, 1)

    def require_room(self, size: int, what: str) -> None:
        require_memory(size, what)
        if self._graph is not None:
            require_room(self._graph, size, what)

    def fitted(self, measure: Callable[[], Any], shape: tuple[int, ...]) -> tuple[Array, Statistics]:
        """What `measure` finds, or found in training; and the same for the packed matrix's settings."""
        graph, kind = self._graph, ""
        if isinstance(graph, HeteroGraph) and len(graph.vertex_types) > 1:
            kind = next((one for one in graph.vertex_types if graph.span(one) == self._span), "")
        if not self._trained or not self.rows:
            values = np.array(measure(), np.float64)
        else:
            column = self._column if len(self._trained) > 1 else next(iter(self._trained))
            by_type = self._trained.get(column, {})
            values = np.array(by_type.get(kind, by_type.get("", ())), np.float64)
        if values.shape != shape:
            names = ", ".join(map(repr, self._trained or ()))
            raise InputError(
                f"{self._what} cannot be packed as in training, where the columns, the vertex types or the "
                f"step's bits were others; give the model {names} as it had them"
            )
        return values, {self._column: {kind: values.tolist()}} if self.rows else {}

    def identity(self, arrays: Iterable[Array] | None = None) -> Statistics:
        """A hash of these, or of the rows, in the place of statistics that could serve no other graph."""
        state = xxhash.xxh32()
        for array in (x for _, x in self.windows()) if arrays is None else arrays:
            state.update(np.ascontiguousarray(array).data)
        return self.fitted(lambda: [state.intdigest()], (1,))[1]

    @cached_property
    def in_degrees(self) -> Array:
        if self._graph is None:
            raise InputError("this method goes by the vertices' degrees, so it needs the graph")
        return self._graph.degrees("in")[self._span]

    def _check(self, first: int, x: Array) -> None:
        if np.isfinite(x).all():
            return
        row, column = np.argwhere(~np.isfinite(x))[0].tolist()
        where = f"row {first + row}"
        if self._graph is not None:
            where = f"vertex {self._graph.ids[self._span][first + row :][:1].tolist()[0]!r} ({where})"
        raise InputError(
            f"{self._what} must be finite float32, but {where} has {x[row, column]} in column {column}"
        )

    @cached_property
    def is_bag_of_words(self) -> bool:
        """Training scales such rows, and cannot tell from codes that have lost the zeros."""
        nonzeros = 0
        for _, x in self.windows():
            if x.min() < 0:
                return False
            nonzeros += int(np.count_nonzero(x > 0))
        return bool(nonzeros < SPARSE_BELOW * self.rows * self.width)

    def windows(self) -> Iterator[tuple[int, Array]]:
        """Each run of rows as finite float32, after the number of its first."""
        for first in range(0, self.rows, self._window):
            part = self._values[first : first + self._window]
            x = numbers(part.toarray() if hasattr(part, "tocsr") else part, self._what).reshape(
                -1, self.width
            )
            if not self._is_checked:
                self._check(first, x)
            yield first, x
            if isinstance(self._values, np.ndarray):  # stored by columns, its rows lie all over the file
                let_go(self._values.T if np.isfortran(self._values) else part)
            progress(f"{first / self.rows:.0%}")
        self._is_checked = True

    def codes(self, rows: int, count: int, bits: int) -> "Codes":
        """Room for that many rows of `count` codes: in a file, if the features are too large for memory."""
        stride, values = row_bytes(count, bits), self._values
        is_mapped = stays_in_file(
            values.T if isinstance(values, np.ndarray) and np.isfortran(values) else values
        )
        spills = self._is_limited or (
            rows * stride > LARGE and (is_mapped or isinstance(values, PackedMatrix))
        )
        return Codes(rows, stride, spills and rows > 0)

    def levels(self, bits: int, encode: Callable[[int, Array], Block], **settings: Any) -> Levels:
        """`encode` gets each window, after the number of its first row."""
        growing = GrowingLevels(self, self.rows, settings.pop("width", self.width), bits)
        for first, x in self.windows():
            growing.append(encode(first, x))
        return growing.finished(**settings)

    def indexed(self, codes: "Codes", bits: int, codebook: Array) -> Indexed:
        settings = {"width": self.width, "bits": bits, "bag_of_words": self.is_bag_of_words}
        return Indexed(settings, {"codes": codes.finished(), "codebook": codebook})


class Codes:
    def __init__(self, rows: int, stride: int, spills: bool) -> None:
        self._shape, self.filled = (rows, stride), 0
        self._file = File.scratch() if spills else None
        if not spills:
            require_memory(rows * stride, "the packed features")
        self._array = aligned_codes(0 if spills else rows, stride)

    def append(self, codes: Array) -> None:
        if self._file:
            self._file.write(self.filled * self._shape[1], codes)
        else:
            self._array[self.filled : self.filled + len(codes)] = codes
        self.filled += len(codes)

    def finished(self) -> Array:
        if self._file is None:
            return self._array
        mapping = mmap.mmap(self._file.descriptor, 0, access=mmap.ACCESS_READ)
        return np.frombuffer(mapping, np.uint8).reshape(self._shape)


class GrowingLevels:
    def __init__(self, source: Source, rows: int, width: int, bits: int) -> None:
        self._codes, self._scales = source.codes(rows, width, bits), np.empty((rows, 2))
        self._width, self._bits = width, bits

    def append(self, block: Block) -> None:
        self._scales[self._codes.filled :][: len(block[0])] = block[1]
        self._codes.append(block[0])

    def finished(self, **settings: Any) -> Levels:
        return levels((self._codes.finished(), self._scales), self._width, self._bits, **settings)
