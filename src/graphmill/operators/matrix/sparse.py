"""The sparse matrix that the kernels take."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.layout import rises
from ...runtime.arrays import NO_INTEGERS, Array, index_dtype
from ...runtime.checks import whole_number
from ...runtime.gpu.device import DeviceArray
from .operands import Dense, constant, dense, indices


class SparseMatrix:
    """Immutable compressed rows of float32. As an adjacency, row i lists the vertices that send to i.

    An entry may be repeated, and a row's entries are in no fixed order. The arrays are checked and copied.

    Args:
        shape: The numbers of rows and of columns.
        offsets: Where each row starts: row i has `columns[offsets[i]:offsets[i + 1]]`.
        columns: The column of each entry.
        values: The value of each entry. By default each is 1.

    Example:
        >>> matrix = gm.gnn.SparseMatrix((2, 3), [0, 2, 3], [0, 2, 1], [1, 2, 3])
        >>> matrix.to_scipy().toarray().tolist()
        [[1.0, 0.0, 2.0], [0.0, 3.0, 0.0]]
    """

    def __init__(self, shape: tuple[int, int], offsets: Any, columns: Any, values: Any = None) -> None:
        height, width = (whole_number("a size in shape", size, 0) for size in shape)
        columns = indices(columns, "the sparse matrix's columns", width).copy()
        offsets = indices(offsets, "the sparse matrix's offsets", len(columns) + 1).astype(np.int64)
        if len(offsets) != height + 1 or not rises(offsets, len(columns)):
            raise InputError(
                f"the sparse matrix needs {height + 1} offsets that rise from 0 to {len(columns)}"
            )
        if values is not None:
            values = constant(np.array(dense(values, "the sparse matrix's values", (len(columns),))))
        self._hold(width, constant(offsets), constant(columns), values)

    def _hold(self, width: int, offsets: Any, columns: Any, values: Any) -> None:
        self.shape = len(offsets) - 1, width
        self._offsets, self._columns = offsets, columns
        self.held_values = values  # where they were made, which may be a device
        self._is_diagonal = False
        self.part_bounds: Array = NO_INTEGERS  # of runs of rows that a thread takes whole, if there are any
        self._pieces: dict[Any, DeviceArray] = {}  # of its long rows, for each device
        self.segments: Any = None  # see fused/segments.py
        self._blocks: dict[int, list[RowBlock]] = {}

    @classmethod
    def unchecked(
        cls,
        width: int,
        offsets: Dense,
        columns: Dense,
        values: Dense | None = None,
        longest_row: int | None = None,
    ) -> "SparseMatrix":
        """Over valid arrays that nobody will change.

        Made on a device, `columns` and `values` may end in unused room, and `longest_row` is a bound.
        """
        matrix = cls.__new__(cls)
        parts = (
            constant(part) if isinstance(part, np.ndarray) else part for part in (offsets, columns, values)
        )
        matrix._hold(width, *parts)
        if longest_row is not None:
            matrix._longest_row = longest_row
        return matrix

    def __reduce__(self) -> tuple[Any, ...]:
        return self.unchecked, (self.shape[1], self.offsets, self.columns, self.values)

    @classmethod
    def from_scipy(cls, matrix: Any) -> "SparseMatrix":
        """Copy a SciPy sparse matrix."""
        if not hasattr(matrix, "tocsr") or matrix.ndim != 2:
            raise InputError(f"expected a SparseMatrix or a SciPy sparse matrix, not {type(matrix).__name__}")
        rows = matrix.tocsr()
        return cls(rows.shape, rows.indptr, rows.indices[: rows.nnz], rows.data[: rows.nnz])

    @classmethod
    def diagonal(cls, values: Any) -> "SparseMatrix":
        """Make the square matrix that has these values on its diagonal."""
        values = np.array(dense(values, "a diagonal", (None,)))
        size = len(values)
        matrix = cls.unchecked(size, np.arange(size + 1), np.arange(size, dtype=index_dtype(size)), values)
        matrix._is_diagonal = True
        return matrix

    def __repr__(self) -> str:
        return f"<SparseMatrix: {self.shape[0]:,} by {self.shape[1]:,}>"

    @cached_property
    def _downloaded(self) -> "SparseMatrix":
        offsets = np.asarray(self._offsets)
        columns, values = (np.asarray(part)[: offsets[-1]] for part in (self._columns, self.held_values))
        return self.unchecked(self.shape[1], offsets, columns, values)

    @property
    def _host(self) -> "SparseMatrix":
        """The matrix with its offsets and columns on the host."""
        return self._downloaded if isinstance(self._offsets, DeviceArray) else self

    @cached_property
    def _longest_row(self) -> int:
        return int(np.diff(self._offsets).max(initial=0))

    @property
    def offsets(self) -> Array:
        """Where each row starts among the entries, and where the last one ends."""
        return self._host._offsets

    @property
    def columns(self) -> Array:
        """The column of each entry: as an adjacency, the edge's source."""
        return self._host._columns

    @cached_property
    def rows(self) -> Array:
        """The row of each entry: as an adjacency, the edge's target."""
        return constant(
            np.repeat(np.arange(self.shape[0], dtype=index_dtype(self.shape[0])), self.row_lengths())
        )

    @property
    def values(self) -> Array | None:
        """A value for each entry, or for each entry and head; None if all are 1."""
        values = self._host.held_values
        return None if values is None else np.asarray(values)

    def row_lengths(self) -> Array:
        """The number of entries in each row."""
        return np.diff(self.offsets)

    def _single_values(self, user: str) -> None:
        if self.held_values is not None and self.held_values.ndim > 1:
            raise InputError(f"{user} needs one value for each entry, not one for each head")

    def row_sums(self) -> Array:
        """The sum of each row, as float64: for an adjacency, the weighted in-degrees."""
        self._single_values("row_sums")
        sums = self.row_lengths().astype(np.float64)
        if (values := self.values) is not None and len(values):
            sums[sums > 0] = np.add.reduceat(values, self.offsets[:-1][sums > 0], dtype=np.float64)
        return sums

    def with_values(self, values: Any) -> "SparseMatrix":
        """Give the same entries other values.

        Args:
            values: One for each entry, or a row for each entry with one for each head of what is multiplied.

        Returns:
            A new matrix, which shares the offsets and columns.

        Example:
            >>> gm.gnn.SparseMatrix.diagonal([1, 1]).with_values([2, 3]).row_sums().tolist()
            [2.0, 3.0]
        """
        size = len(self.columns)
        values = dense(values, "values", (size,), (size, None))
        return self.holding(values if isinstance(values, DeviceArray) else values.copy())

    def holding(self, values: Dense) -> "SparseMatrix":
        """What `with_values` gives, for valid values that nobody will change."""
        matrix = self.unchecked(self.shape[1], self.offsets, self.columns, values, self._host._longest_row)
        return matrix.in_parts(self.part_bounds)

    def in_parts(self, bounds: Array) -> "SparseMatrix":
        """For whoever has just made the matrix."""
        self.part_bounds = bounds
        return self

    def to_scipy(self) -> Any:
        """Copy it into a SciPy `csr_array`."""
        from scipy import sparse

        self._single_values("to_scipy")
        values = np.ones(len(self.columns), np.float32) if self.held_values is None else self.values
        return sparse.csr_array((values, self.columns, self.offsets), self.shape, copy=True)

    def row_blocks(self, entries: int) -> list["RowBlock"]:
        """Runs of whole rows with about that many entries each."""
        if entries not in self._blocks:
            cuts = np.searchsorted(self.offsets, np.arange(entries, self.offsets[-1], entries))
            bounds = pairwise(np.unique([0, *cuts, self.shape[0]]).tolist())
            values = self.values
            self._blocks[entries] = [RowBlock(self, values, first, last) for first, last in bounds]
        return self._blocks[entries]


class RowBlock:
    """Rows `first` to `last` - 1 of a matrix, as a matrix."""

    def __init__(self, whole: SparseMatrix, values: Array | None, first: int, last: int) -> None:
        offsets = whole.offsets[first : last + 1]
        entries = slice(offsets[0], offsets[-1])
        parts = offsets - offsets[0], whole.columns[entries], None if values is None else values[entries]
        self.first, self.matrix = first, SparseMatrix.unchecked(whole.shape[1], *parts)

    @cached_property
    def rows(self) -> Array:
        """The row of each entry in the whole matrix."""
        return constant(self.matrix.rows + self.first)


def sparse(matrix: Any) -> SparseMatrix:
    return matrix if isinstance(matrix, SparseMatrix) else SparseMatrix.from_scipy(matrix)


def is_sparse(matrix: Any) -> bool:
    return isinstance(matrix, SparseMatrix) or hasattr(matrix, "tocsr")
