"""Planetoid's pickles, read as data.

No global that a pickle names is imported or called. Each of the six that the format uses becomes an
inert note of what was asked for, and arrays are made from those notes once they have been checked.
"""

import io
import itertools
import math
import pickle
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from ...errors import InputError, file_error
from ...graph.matrices import expand_offsets
from ...runtime.arrays import Array
from ...wording import counted

T = TypeVar("T")

_GLOBALS = {  # as Python 2 wrote them, and under today's names
    "numpy.ndarray": "ndarray",
    "numpy.dtype": "dtype",
    "collections.defaultdict": "defaultdict",
    **dict.fromkeys(("__builtin__.list", "builtins.list"), "list"),
    **dict.fromkeys(("scipy.sparse.csr.csr_matrix", "scipy.sparse._csr.csr_matrix"), "csr"),
    **dict.fromkeys(("numpy.core.multiarray._reconstruct", "numpy._core.multiarray._reconstruct"), "array"),
}
_NUMBERS = ("b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
# The instructions that only push, collect or remember plain values.
_HARMLESS = (
    *("PROTO", "FRAME", "STOP", "MARK", "GLOBAL", "STACK_GLOBAL", "NONE", "NEWTRUE", "NEWFALSE"),
    *("BININT", "BININT1", "BININT2", "BINSTRING", "SHORT_BINSTRING", "BINBYTES", "SHORT_BINBYTES"),
    *("BINUNICODE", "SHORT_BINUNICODE", "EMPTY_TUPLE", "TUPLE", "TUPLE1", "TUPLE2", "TUPLE3"),
    *("EMPTY_LIST", "APPEND", "APPENDS", "EMPTY_DICT", "BINPUT", "LONG_BINPUT", "MEMOIZE"),
    *("BINGET", "LONG_BINGET"),
)
_DAMAGE = (pickle.UnpicklingError, struct.error, EOFError, ValueError, TypeError, LookupError, AttributeError)


class _Note:
    def __init__(self, kind: str, arguments: Any = None) -> None:
        self.kind, self.arguments = kind, arguments
        self.state: Any = None


class _Instructions(dict[int, Any]):
    def __missing__(self, code: int) -> Any:
        raise InputError(f"it holds the instruction {code:#04x}, which Planetoid's files do not use")


# Python's own unpickler, not the C one, whose table of remembered values is as long as a file asks.
class _Reader(pickle._Unpickler):
    stack: list[Any]
    pop_mark: Any

    def find_class(self, module: str, name: str) -> _Note:
        wanted = f"{module}.{name}"
        if wanted not in _GLOBALS:
            raise InputError(f"it asks for {wanted[:80]!r}, which is not data; nothing in it was run")
        return _Note(_GLOBALS[wanted])

    def _call(self) -> None:
        arguments, kind = self.stack.pop(), self.stack.pop().kind
        self.stack.append({} if kind == "defaultdict" else _Note(kind, arguments))

    def _build(self) -> None:
        state = self.stack.pop()
        self.stack[-1].state = state

    def _set(self, items: list[Any]) -> None:
        keys = items[::2]
        if not set(map(type, keys)) <= {int, str}:  # hashing nested tuples can take for ever
            raise InputError("a key is neither an integer nor text")
        self.stack[-1].update(zip(keys, items[1::2], strict=True))

    dispatch: ClassVar[Any] = _Instructions(
        {code: pickle._Unpickler.dispatch[code] for code in (getattr(pickle, name)[0] for name in _HARMLESS)}
        | dict.fromkeys((pickle.REDUCE[0], pickle.NEWOBJ[0]), _call)
        | {
            pickle.BUILD[0]: _build,
            pickle.SETITEM[0]: lambda self: self._set([self.stack.pop(-2), self.stack.pop()]),
            pickle.SETITEMS[0]: lambda self: self._set(self.pop_mark()),
        }
    )


class Matrix(NamedTuple):
    """Entries that lie inside `shape`. With no `rows`, `values` is the whole matrix."""

    shape: tuple[int, int]
    values: Array
    rows: Array | None = None
    columns: Array | None = None

    def add_to(self, out: Array, positions: Array) -> None:
        """Add row i to `out[positions[i]]`."""
        if self.rows is None:
            out[positions] += self.values.astype(out.dtype)
        else:
            cells = positions[self.rows] * out.shape[1] + self.columns
            np.add.at(out.reshape(-1), cells, self.values.astype(out.dtype))


def _is(value: Any, kind: str) -> bool:
    return isinstance(value, _Note) and value.kind == kind


def _shape(shape: Any, dimensions: int) -> Any:
    if not (type(shape) is tuple and len(shape) == dimensions):
        raise InputError(f"expected an array of {counted(dimensions, 'dimension')}")
    if not all(type(length) is int and length >= 0 for length in shape):
        raise InputError("an array's shape is not made of lengths")
    return shape


def _array(note: Any, dimensions: int) -> Array:
    if not _is(note, "array"):
        raise InputError("expected a NumPy array or a SciPy CSR matrix")
    _, shape, dtype, by_column, content = note.state
    if not (_is(dtype, "dtype") and dtype.arguments[0] in _NUMBERS and dtype.state[1] in ("<", ">", "|")):
        raise InputError("an array holds something other than plain numbers")
    number = np.dtype(dtype.state[1] + dtype.arguments[0])
    content = content.encode("latin1") if isinstance(content, str) else content
    if type(content) is not bytes or len(content) != math.prod(_shape(shape, dimensions)) * number.itemsize:
        raise InputError("an array's content does not fill its shape")
    return np.frombuffer(content, number).reshape(shape, order="F" if by_column else "C")


def _matrix(note: Any) -> Matrix:
    if not _is(note, "csr"):
        values = _array(note, 2)
        return Matrix((len(values), values.shape[1]), values)
    shape = _shape(note.state["_shape"], 2)
    offsets, columns, values = (_array(note.state[key], 1) for key in ("indptr", "indices", "data"))
    if len(offsets) != shape[0] + 1 or len(columns) != len(values) or offsets.dtype.kind not in "iu":
        raise InputError("a sparse matrix's arrays do not match its shape")
    if columns.dtype.kind not in "iu" or (columns < 0).any() or (columns >= shape[1]).any():
        raise InputError(f"a sparse matrix has a column index outside 0..{shape[1] - 1}")
    return Matrix(shape, values, expand_offsets(offsets, len(values)), columns.astype(np.int64))


def _arcs(lists: Any, most: int) -> tuple[Array, Array]:
    if type(lists) is not dict or not set(map(type, lists.values())) <= {list}:
        raise InputError("expected a dictionary of neighbour lists")
    degrees = list(map(len, lists.values()))
    if sum(degrees) > most:
        raise InputError("it repeats one list for many vertices")
    targets = list(itertools.chain.from_iterable(lists.values()))
    if not set(map(type, itertools.chain(lists, targets))) <= {int}:
        raise InputError("a vertex is not an integer")
    return np.repeat(np.array(list(lists), np.int64), degrees), np.array(targets, np.int64)


def _load(path: Path, convert: Callable[[Any], T]) -> T:
    try:
        return convert(_Reader(io.BytesIO(path.read_bytes()), encoding="latin1").load())
    except InputError as error:
        raise file_error(path, f"not a Planetoid pickle: {error}") from None
    except _DAMAGE:  # not quoted, since printing what a file built can take for ever
        raise file_error(path, "not a Planetoid pickle: it is cut short or damaged") from None


def load_matrix(path: Path) -> Matrix:
    return _load(path, _matrix)


def load_arcs(path: Path) -> tuple[Array, Array]:
    """The sources and targets of a dictionary of neighbour lists."""
    return _load(path, lambda lists: _arcs(lists, path.stat().st_size))
