"""Weights and named columns.

A column is a read-only NumPy array with a row for each vertex or edge. Numbers keep their type and may
have more dimensions. Text, and integers with gaps, are object arrays with None for a missing value.
So are values of several types, which no file can hold. A vertex column may also be a PackedMatrix.
"""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import InputError, OutputError
from ..runtime.arrays import Array, frozen
from .mapped import require_unchanged
from .packed import PackedMatrix

NUMERIC_KINDS = "biufcmM"
EXACT_INTEGERS = 2**53
USUAL_FEATURES = ("x", "feat", "features")
SPARSE_BELOW = 0.25  # the share of values that are not 0, under which SpMM beats GEMM
TRAIN_MASK = "train_mask"
USUAL_MASKS = (TRAIN_MASK, "val_mask", "test_mask")


class EdgeColumns(dict[str, Array]):
    """Says why a column is not there, if merging edges left it without a value."""

    def __init__(self, columns: Mapping[str, Array], unmerged: Mapping[str, str]) -> None:
        super().__init__(columns)
        self._unmerged = unmerged

    def __missing__(self, name: str) -> Array:
        raise InputError(self._unmerged[name]) if name in self._unmerged else KeyError(name)


def read_only(column: Any) -> Any:
    return column if isinstance(column, PackedMatrix) else frozen(column)


def holds_flags(values: Array) -> bool:
    """Whether it can be a mask: booleans, or numbers that are all 0 or 1."""
    return values.dtype.kind in "biuf" and bool(((values == 0) | (values == 1)).all())


def rows_of(column: Any, rows: Array) -> Any:
    """`column[rows]` for valid row numbers, except that a packed column stays packed."""
    require_unchanged(column)
    return column.packed_rows(rows) if isinstance(column, PackedMatrix) else column[rows]


def rows_of_each(columns: Mapping[str, Any], rows: Array) -> dict[str, Any]:
    return {name: rows_of(column, rows) for name, column in columns.items()}


def differing(one: Array, other: Array) -> Array:
    """Which rows of two columns of one shape differ. Two gaps agree."""
    try:
        differs = (one != other) & ((one == one) | (other == other))
    except ValueError:  # objects that are arrays themselves
        return np.array([not np.array_equal(*pair) for pair in zip(one, other, strict=True)], np.bool_)
    return differs.any(axis=tuple(range(1, one.ndim)))


def from_arrow_column(column: Any) -> Array:
    import pyarrow as pa

    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_fixed_size_list(column.type) and not column.null_count:
        inner = from_arrow_column(column.flatten())
        return inner.reshape(len(column), column.type.list_size, *inner.shape[1:])
    if pa.types.is_nested(column.type) or (column.null_count and pa.types.is_integer(column.type)):
        return np.fromiter(column.to_pylist(), object, len(column))  # as floats they would round
    return column.to_numpy(zero_copy_only=False)


def to_arrow_column(column: Array, name: str = "") -> Any:
    import pyarrow as pa

    if column.ndim > 1:
        inner = np.asarray(column).reshape(len(column) * column.shape[1], *column.shape[2:])
        return pa.FixedSizeListArray.from_arrays(to_arrow_column(inner), column.shape[1])
    try:
        return pa.array(column, from_pandas=column.dtype == object)
    except (pa.ArrowException, OverflowError, TypeError) as error:
        with contextlib.suppress(pa.ArrowException, OverflowError, TypeError):
            return pa.array(column, pa.uint64())
        what = f"the column {name!r}" if name else "a column"
        raise OutputError(
            f"{what} cannot be written, since its values are of several types, or of one that Arrow lacks "
            f"({error}). Turn it into text first: give with_columns `list(map(str, column))` under its name"
        ) from None


def checked_columns(columns: Mapping[str, Any] | None, rows: int, kind: str) -> dict[str, Array]:
    """Private, read-only copies; `kind` is "vertex" or "edge"."""
    checked = {}
    for name, values in () if columns is None else columns.items():
        if not isinstance(name, str):
            raise InputError(f"a column's name must be text, not {name!r}")
        is_packed = isinstance(values, PackedMatrix) and kind.endswith("vertex")
        column = values if is_packed else _column(values)
        if column.ndim == 0 or len(column) != rows:
            found = len(column) if column.ndim else "no"
            raise InputError(f"{kind} column {name!r} has {found} rows, but needs {rows}")
        checked[name] = read_only(column)
    return checked


def _column(values: Any) -> Array:
    if hasattr(values, "iloc") and values.ndim == 2:
        values = values.to_numpy()
    is_extension = not isinstance(getattr(values, "dtype", np.dtype(int)), np.dtype)  # of pandas
    if not (type(values).__module__.startswith("pyarrow") or is_extension or np.ma.is_masked(values)):
        try:
            column = np.array(values, order="C")
        except ValueError:  # rows of different lengths
            column = np.empty(1, object)
        if column.dtype.kind in NUMERIC_KINDS or column.ndim == 0:
            return column.astype(column.dtype.newbyteorder("="), copy=False)
        if column.dtype.kind == "T":
            values = column.astype(object)
    import pyarrow as pa

    try:
        return np.array(from_arrow_column(values if hasattr(values, "null_count") else pa.array(values)))
    except (pa.ArrowException, TypeError, OverflowError):  # several types: each value is kept as it is
        column = np.fromiter(values, object)
        if hasattr(values, "isna"):
            column[np.asarray(values.isna())] = None
        return column


def checked_weights(values: Any, rows: int) -> Array:
    """A private float64 copy. Infinity is a weight; NaN is not."""
    column = checked_columns({"weight": values}, rows, "edge")["weight"]
    if column.dtype.kind in "iu" and rows and max(int(column.max()), -int(column.min())) > EXACT_INTEGERS:
        raise InputError("an integer weight is beyond 2^53 and would be rounded; keep it as a column")
    try:
        if column.ndim != 1 or column.dtype.kind not in "biufO":
            raise TypeError(f"{column.dtype}, of shape {column.shape}")
        weights = column.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"weights must be one real number for each edge ({error})") from None
    missing = np.isnan(weights)
    if missing.any():
        row = int(missing.argmax())
        raise InputError(f"the weight of the edge in row {row + 1} (index {row}) is missing or NaN")
    return weights
