"""Users' vertex ids: 64-bit integers or text, exactly as written.

An *id column* is a NumPy integer array or an Arrow `large_string` array with no nulls. PyArrow is
imported only where text or a sparse range of integers needs it.
"""

from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from ..errors import InputError
from ..runtime.arrays import Array, frozen, index_dtype
from ..runtime.parallel import parallel
from .grouping import inverse_permutation, take

IdColumn = Any
_PLAIN_INTEGERS = (int, np.int64, np.int32)
_MANY_STRINGS = 1 << 16  # from here on, our own table repays the loading of its kernels


def is_text(column: IdColumn) -> bool:
    return not isinstance(column, np.ndarray)


def id_column(values: Any, what: str) -> IdColumn:
    """Anything array-like as an id column; `what` names it in errors."""
    if isinstance(values, str | bytes) or not hasattr(values, "__iter__"):
        raise InputError(f"{what} must be a sequence of ids, not {values!r}")
    if isinstance(values, np.ndarray) and values.ndim != 1:
        raise InputError(f"{what} must have one dimension, not the shape {values.shape}")
    if not hasattr(values, "__array__"):
        values = list(values)
        if all(kind is not bool and issubclass(kind, Integral) for kind in set(map(type, values))):
            values = _exact_integers(values, what)
    if type(values) is np.ndarray and values.dtype.kind in "iu":
        fits = values.dtype != np.uint64 or values.max(initial=0) < 2**63
        wanted = np.int32 if values.dtype == np.int32 else np.int64 if fits else np.uint64
        return np.ascontiguousarray(values, wanted)
    return _through_arrow(values, what)


def _exact_integers(values: list[int], what: str) -> Array:
    try:
        return np.array(values, np.uint64 if max(values, default=0) >= 2**63 else np.int64)
    except OverflowError:
        raise InputError(f"{what} has an integer that does not fit in 64 bits; give it as text") from None


def _through_arrow(values: Any, what: str) -> IdColumn:
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(values, np.ndarray) and values.dtype.kind == "T":
        values = values.astype(object)
    try:
        column = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError) as error:
        raise InputError(f"{what} must hold only integers or only text ({error})") from None
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if len(column) == 0:
        return np.empty(0, np.int64)
    missing = pc.index(pc.is_null(column, nan_is_null=True), True).as_py()
    if missing >= 0:
        raise InputError(f"{what} has no id in row {missing + 1} (index {missing})")
    if column.type in (pa.string(), pa.large_string(), pa.string_view()):
        column = column.cast(pa.large_string())
        return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
        raise InputError(f"{what} holds {column.type}; ids must be integers or text")
    numbers = np.asarray(column)
    if numbers.dtype.kind == "f":
        inexact = (numbers != np.floor(numbers)) | (abs(numbers) >= 2 ** (np.finfo(numbers.dtype).nmant + 1))
        if inexact.any():
            row = int(inexact.argmax())
            raise InputError(f"{what} has {numbers[row]} in row {row + 1}, which is not an exact integer id")
        numbers = numbers.astype(np.int64)
    return id_column(numbers, what)


def as_text(column: IdColumn) -> IdColumn:
    import pyarrow as pa

    return column if is_text(column) else pa.array(column).cast(pa.large_string())


def same_type(columns: list[IdColumn]) -> list[IdColumn]:
    """Integers beside text become text, as they would in a file."""
    if any(is_text(column) for column in columns):
        return [as_text(column) for column in columns]
    dtypes = {column.dtype for column in columns}
    if np.dtype(np.uint64) in dtypes:
        if any(column.min(initial=0) < 0 for column in columns):
            raise InputError("the ids span more than 64 bits; give them as text")
        return [column.astype(np.uint64, copy=False) for column in columns]
    return [column.astype(np.result_type(*dtypes), copy=False) for column in columns]


def any_matches(column: Any, pattern: str) -> bool:
    """Of a column of text."""
    import pyarrow.compute as pc

    return bool(pc.any(pc.match_substring_regex(column, pattern)).as_py())


def joined(parts: list[IdColumn]) -> IdColumn:
    parts = same_type(parts)
    if is_text(parts[0]):
        import pyarrow as pa

        return pa.concat_arrays(parts)
    return np.concatenate(parts)


class Ids:
    """The distinct ids of a graph, in its vertex order."""

    def __init__(self, column: IdColumn) -> None:
        if not is_text(column):
            column = frozen(column.astype(np.int64) if column.dtype == np.int32 else column)
        self.column = column
        self.is_text = is_text(column)

    @classmethod
    def given(cls, values: Any, what: str = "ids") -> "Ids":
        column = id_column(values, what)
        ids = cls(column if is_text(column) else column.copy())
        ascending = ids._ascending
        repeated = ascending[1:][ascending[1:] == ascending[:-1]]
        if len(repeated):
            raise InputError(f"{what} lists {repeated[:1].tolist()[0]!r} more than once")
        return ids

    @staticmethod
    def numbered(count: int, first: int) -> "Ids":
        return _Run(count, first)

    def __len__(self) -> int:
        return len(self.column)

    @cached_property
    def values(self) -> Array:
        return frozen(self.column.to_numpy(zero_copy_only=False)) if self.is_text else self.column

    @cached_property
    def sorter(self) -> Array | None:
        """The positions in ascending order of id; None if that is their order already."""
        if (self.values[:-1] <= self.values[1:]).all():
            return None
        if self.is_text:
            import pyarrow.compute as pc

            return pc.sort_indices(self.column).to_numpy().astype(index_dtype(len(self)))
        return np.argsort(self.column).astype(index_dtype(len(self)))

    @cached_property
    def _ascending(self) -> Array:
        return self.values if self.sorter is None else self.values[self.sorter]

    @cached_property
    def counts_up(self) -> bool:
        """Whether each id is one more than the one before it."""
        if self.is_text or len(self) == 0:
            return not self.is_text
        return int(self.column[-1]) - int(self.column[0]) == len(self) - 1 and self.sorter is None

    @cached_property
    def _first_of_run(self) -> int | None:
        """The first id, if positions follow from it in int64."""
        return int(self.column[0]) if self.counts_up and len(self) and self.column.dtype == np.int64 else None

    def is_numbered_from(self, first: int) -> bool:
        return self.counts_up and (len(self) == 0 or int(self.column[0]) == first)

    def take(self, positions: Array) -> IdColumn:
        return self.column.take(positions) if self.is_text else take(self.column, positions)

    def values_at(self, positions: Array) -> Array:
        """For int64 positions, which it may give back as they are."""
        return positions if self._first_of_run == 0 else self.values[positions]

    def parse(self, text: str) -> int | str:
        """An id as typed on a command line."""
        is_integer = text.isascii() and text.removeprefix("-").isdigit() and len(text) <= 20
        return int(text) if is_integer and not self.is_text and str(int(text)) == text else text

    def find(self, column: IdColumn) -> Array:
        """The position of each id of `column`, or -1."""
        dtype = index_dtype(len(self))
        if len(self) == 0 or len(column) == 0 or is_text(column) != self.is_text:
            return np.full(len(column), -1, dtype)
        if (first := self._first_of_run) is not None and column.dtype != np.uint64:
            steps = column - np.int64(first)
            steps[steps.view(np.uint64) >= len(self)] = -1  # which takes in the negative ones
            return steps.astype(dtype)
        if len(column) > 1024 + len(self) // 16:  # enough of them to pay for a hash table
            import pyarrow as pa
            import pyarrow.compute as pc

            wanted, known = (pa.array(part) for part in same_type([column, self.column]))
            return pc.index_in(wanted, known).fill_null(-1).to_numpy().astype(dtype)
        wanted = np.asarray(column) if self.is_text else column.astype(self.column.dtype)
        at = np.minimum(np.searchsorted(self._ascending, wanted), len(self) - 1)
        matches = self._ascending[at] == np.asarray(column)
        return np.where(matches, at if self.sorter is None else self.sorter[at], -1).astype(dtype)

    def position(self, value: Any, what: str) -> int:
        """As `positions` for one id, without the cost of making arrays."""
        if type(value) in _PLAIN_INTEGERS and not self.is_text:
            number, first = int(value), self._first_of_run
            if first is not None and 0 <= number - first < len(self):
                return number - first
            is_comparable = self.column.dtype == np.int64 and abs(number) < 2**63
        else:
            is_comparable = type(value) is str and self.is_text
        if is_comparable:
            at = int(self._ascending.searchsorted(value))
            if at < len(self) and self._ascending[at] == value:
                return at if self.sorter is None else int(self.sorter[at])
        return int(self.positions([value], what)[0])

    def positions(self, values: Any, what: str) -> Array:
        column = id_column(values, what)
        positions = self.find(column)
        if positions.min(initial=0) < 0:
            unknown = np.asarray(column)[positions < 0][:1].tolist()[0]
            kind = "text" if self.is_text else "integers"
            hint = f", whose ids are {kind}" if len(self) and is_text(column) != self.is_text else ""
            raise InputError(
                f"{what}: {unknown!r} is not a vertex of this graph{hint or self._near(unknown)}"
            )
        return positions

    def _near(self, unknown: int | str) -> str:
        """A hint, if an id differs from `unknown` only in case or in the spaces around it."""
        if not (self.is_text and isinstance(unknown, str)):
            return ""
        import pyarrow.compute as pc

        at = pc.index(pc.utf8_lower(pc.utf8_trim_whitespace(self.column)), unknown.strip().lower()).as_py()
        return f" (did you mean {self.column[at].as_py()!r}?)" if at >= 0 else ""


class _Run(Ids):
    """Ids that count up. Their column is made when it is first needed."""

    is_text, counts_up, sorter = False, True, None

    def __init__(self, count: int, first: int) -> None:
        self._run = range(first, first + count)
        self._first_of_run = self._run.start if count else None

    def __len__(self) -> int:
        return len(self._run)

    @cached_property
    def column(self) -> IdColumn:
        return frozen(np.arange(self._run.start, self._run.stop, dtype=np.int64))


@parallel
def _mark(start: int, stop: int, column: Array, lowest: int, present: Array) -> None:
    for item in range(start, stop):
        slot = column[item] - lowest
        if not present[slot]:  # reading first keeps the threads from fighting over cache lines
            present[slot] = True


def number_ids(columns: list[IdColumn], *, consume: bool = False) -> Ids:
    """The ids that appear, in ascending order. Each of `columns` is replaced by its positions."""
    columns[:] = same_type(columns)
    size = sum(len(column) for column in columns)
    if size == 0:
        columns[:] = [np.empty(0, np.int32) for _ in columns]
        return Ids.numbered(0, 0)
    if not is_text(columns[0]) and columns[0].dtype != np.uint64:
        lowest = min(int(column.min()) for column in columns)
        span = max(int(column.max()) for column in columns) - lowest + 1
        if span <= min(size + (1 << 16), 2**31 - 1):
            return _number_by_table(columns, lowest, span, consume)
    return _number_by_hashing(columns)


def _number_by_table(columns: list[Array], lowest: int, span: int, consume: bool) -> Ids:
    present = np.zeros(span, np.bool_)
    for column in columns:
        _mark(len(column), frozen(column), lowest, present)
    ids = np.flatnonzero(present) + lowest
    position_of = None if len(ids) == span else np.cumsum(present, dtype=np.int32) - 1
    for index, column in enumerate(columns):
        out = column if consume and column.dtype == np.int32 else np.empty(len(column), np.int32)
        np.subtract(column, lowest, out=out, casting="unsafe")
        columns[index] = out if position_of is None else take(position_of, out, out)
    return Ids(ids)


def _number_by_hashing(columns: list[IdColumn]) -> Ids:
    import pyarrow as pa
    import pyarrow.compute as pc

    textual, rows = is_text(columns[0]), len(columns[0])
    chunks = [chunk for column in columns for chunk in getattr(column, "chunks", None) or [pa.array(column)]]
    found = None
    if textual and rows >= _MANY_STRINGS:
        from .text_numbering import numbered, sorter_of

        found = numbered(chunks)
    if found:
        distinct, numbers = found
        sorter = sorter_of(distinct)
    else:
        encoded = pc.dictionary_encode(pa.chunked_array(chunks))
        distinct = encoded.chunk(0).dictionary
        numbers = pa.chunked_array([chunk.indices for chunk in encoded.chunks]).to_numpy()
        sorter = pc.sort_indices(distinct).to_numpy()
    position_of, ids = inverse_permutation(sorter.astype(np.int32)), distinct.take(sorter)
    for index in range(len(columns)):
        columns[index] = take(position_of, numbers[index * rows : (index + 1) * rows])
    return Ids(ids if textual else ids.to_numpy())
