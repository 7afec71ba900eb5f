"""A feature matrix whose values take fewer bits than float32. It can stand as a vertex column."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..runtime.arrays import Array, frozen
from ..runtime.memory import require_memory
from .layout import LayoutFault, require

BLOCK_FLOATS = 1 << 19  # decoded at once: few enough to stay in the cache
# What a quantizer measured of a whole matrix: by vertex column, then by vertex type.
Statistics = dict[str, dict[str, Any]]


class PackedMatrix(NDArrayOperatorsMixin, ABC):
    """A vertex column that a quantize step has packed. Models and the kernels of `gnn` read it as it is.

    Indexing decodes the chosen rows, and `numpy.asarray` all of them, as float32.

    Example:
        >>> packed = gm.step("quantize:affine").pack(np.eye(64))
        >>> packed.shape, packed[0][:3].tolist()
        ((64, 64), [1.0, 0.0, 0.0])
    """

    kind: ClassVar[str]
    ndim, dtype = 2, np.dtype(np.float32)
    __hash__ = object.__hash__

    def __init__(self, settings: Mapping[str, Any], parts: Mapping[str, Any]) -> None:
        """JSON settings, `width` among them; and named arrays or packed matrices. A store keeps just these,
        so a subclass raises LayoutFault unless its kernels can follow them.
        """
        self.settings = dict(settings)
        self.parts: dict[str, Any] = {
            name: frozen(part) if isinstance(part, np.ndarray) else part for name, part in parts.items()
        }
        self.derived_forms: dict[Any, Any] = {}  # what operators derived from it
        width = self.settings["width"]
        require(type(width) is int and 0 <= width < 2**31, "a packed column's width is wrong")
        self.shape: tuple[int, int] = self._checked_rows(width), width

    @abstractmethod
    def _checked_rows(self, width: int) -> int: ...

    @abstractmethod
    def packed_rows(self, rows: Array) -> "PackedMatrix":
        """These valid rows, still packed."""

    @abstractmethod
    def _decode(self, rows: Array, out: Array) -> None:
        """Valid rows, as int64, into contiguous float32."""

    def _array(self, name: str, *dtypes: Any, ndim: int = 2) -> Array:
        array = self.parts.get(name)
        is_right = isinstance(array, np.ndarray) and array.ndim == ndim and array.dtype in dtypes
        if array is None or not (is_right and array.flags.c_contiguous):
            raise LayoutFault(f"a packed column's {name} are missing, or of a wrong type")
        return array

    def _with(self, **parts: Any) -> Any:
        return type(self)(self.settings, self.parts | parts)

    def decoded(self, rows: Array, out: Array | None = None) -> Array:
        if out is None:
            require_memory(4 * len(rows) * self.shape[1], "expanding this packed matrix")
            out = np.empty((len(rows), self.shape[1]), np.float32)
        if out.size:
            self._decode(frozen(np.ascontiguousarray(rows, np.int64)), out)
        return out

    def decoded_blocks(self, floats: int = BLOCK_FLOATS) -> Iterator[tuple[int, Array]]:
        """Each run of rows, after the number of its first. The next one overwrites it."""
        size = max(floats // max(self.shape[1], 1), 1)
        block = np.empty((min(size, len(self)), self.shape[1]), np.float32)
        for first in range(0, len(self), size):
            rows = np.arange(first, min(first + size, len(self)))
            yield first, self.decoded(rows, block[: len(rows)])

    @property
    def nbytes(self) -> int:
        """The size of the codes, the scales and any codebook."""
        return sum(part.nbytes for part in self.parts.values())

    @property
    def size(self) -> int:
        """The number of values."""
        return self.shape[0] * self.shape[1]

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<PackedMatrix: {self.shape[0]:,} by {self.shape[1]:,} in {self.nbytes:,} bytes>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.settings, self.parts)

    def __getitem__(self, index: Any) -> Any:
        first, *rest = index if isinstance(index, tuple) and index else (index,)
        if isinstance(first, slice):
            return self.decoded(np.arange(*first.indices(len(self))))[(slice(None), *rest)]
        rows = np.asarray(first)
        if rest or rows.dtype.kind not in "iu":
            if rows.dtype != np.bool_ or rows.shape != (len(self),) or rest:
                return np.asarray(self)[index]
            rows = np.flatnonzero(rows)
        if rows.size and not -len(self) <= int(rows.min()) <= int(rows.max()) < len(self):
            raise IndexError(f"an index is out of range for {len(self):,} rows")
        chosen = rows.reshape(-1).astype(np.int64) % max(len(self), 1)
        return self.decoded(chosen).reshape(*rows.shape, self.shape[1])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.decoded(np.arange(len(self))), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(target, PackedMatrix) for target in options.get("out", ())):
            raise ValueError("a packed matrix is read-only")
        plain = [np.asarray(one) if isinstance(one, PackedMatrix) else one for one in inputs]
        return getattr(ufunc, method)(*plain, **options)

    def copy(self) -> Array:
        """Decode all rows into a new float32 array."""
        return np.asarray(self)

    def astype(self, dtype: Any) -> Array:
        """Decode all rows into a new array of this type."""
        return np.asarray(self, dtype)

    def tolist(self) -> Any:
        """Decode all rows into lists."""
        return np.asarray(self).tolist()
