"""Arrays that stay in a file, and the memory limit that keeps them there."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, NoReturn

import numpy as np

from ..errors import InputError, LimitError
from ..runtime.arrays import Array
from ..wording import option
from .open_files import File

_SIZE = re.compile(r"(\d{1,19}(?:\.\d{1,19})?) *(?:([kmgt])(?:i?b)?|b)?", re.IGNORECASE)
_SMALLEST_LIMIT = 4 << 20
_COPIES = 8  # of a batch, alive at once while it is read, sorted and written
SMALLEST_BATCH, LARGEST_BATCH = 1 << 12, 1 << 24


def parse_size(name: str, size: Any) -> int:
    """Bytes. K, M, G and T are powers of 1024, however they are spelled."""
    is_number = isinstance(size, Integral) and not isinstance(size, bool)
    match = _SIZE.fullmatch(str(size).strip()) if is_number or isinstance(size, str) else None
    count = int(float(match[1]) * 1024 ** " kmgt".index((match[2] or " ").lower())) if match else 0
    if count == 0:
        raise InputError(f"{name} must be a size such as 512M or 2GiB, not {size!r}")
    return count


def mebibytes(size: int) -> str:
    return f"{-(-size >> 20)}M"


@dataclass(frozen=True)
class Budget:
    """A memory limit, of which `held` bytes are taken for as long as the graph lives."""

    limit: int
    held: int = 0

    @classmethod
    def of(cls, limit: Any) -> "Budget":
        size = parse_size("the memory limit", limit)
        if size < _SMALLEST_LIMIT:
            raise LimitError(f"the memory limit must be at least {mebibytes(_SMALLEST_LIMIT)}, not {limit!r}")
        return cls(size)

    @property
    def spare(self) -> int:
        return self.limit - self.held

    def require(self, size: int, what: str) -> None:
        if size > self.spare:
            raise LimitError(
                f"{what} cannot fit the memory limit of {mebibytes(self.limit)}, since only edges can stay "
                f"on disk; raise {option('memory_limit')} to at least {mebibytes(self.held + size)}"
            )

    def holding(self, size: int, what: str) -> "Budget":
        self.require(size, what)
        return replace(self, held=self.held + size)

    def batch(self, item_bytes: int) -> int:
        """How many items to work on at once."""
        return min(max(self.spare // (_COPIES * item_bytes), SMALLEST_BATCH), LARGEST_BATCH)


def refuse_whole_graph() -> NoReturn:
    raise LimitError(
        "this needs all of the graph's edges in memory, so it cannot run under a memory limit; leave out "
        f"{option('memory_limit')}. Reorganize steps, GNN aggregation, and algorithms that run out of core, "
        "such as PageRank, BFS, SSSP and components, can keep one"
    )


class StoredArray:
    """A vector in a file. Slices of it can be read; whatever would need all of it is refused.

    `check` runs once, before the first read, and raises if the file is damaged.
    """

    ndim = 1

    def __init__(
        self, file: File, offset: int, length: int, dtype: Any, check: Callable[[], None] | None = None
    ) -> None:
        self.file, self.offset, self._length, self.dtype = file, offset, length, np.dtype(dtype)
        self.itemsize, self._check = self.dtype.itemsize, check

    @classmethod
    def scratch(cls, dtype: Any) -> "StoredArray":
        return cls(File.scratch(), 0, 0, dtype)

    def __len__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return f"<{self._length:,} values of {self.dtype}, on disk>"

    @property
    def shape(self) -> tuple[int]:
        return (self._length,)

    def checked(self) -> "StoredArray":
        if self._check:
            self._check()
            self._check = None
        return self

    def __getitem__(self, part: Any) -> Array:
        if not isinstance(part, slice):
            refuse_whole_graph()
        items = range(self._length)[part]
        self.checked()
        if items.step == 1:
            return self.file.read(self.offset + items.start * self.itemsize, len(items), self.dtype)
        return np.array([self[item : item + 1][0] for item in items], self.dtype)  # a sample

    def write(self, first: int, values: Array) -> None:
        self.file.write(self.offset + first * self.itemsize, values.astype(self.dtype, copy=False))
        self._length = max(self._length, first + len(values))

    def append(self, values: Array) -> None:
        self.write(self._length, values)

    def batches(self, size: int = 1 << 17) -> Iterator[Array]:
        return (self[first : first + size] for first in range(0, self._length, size))

    @cached_property
    def _extremes(self) -> Array:
        return np.array([[batch.min(), batch.max()] for batch in self.batches()])

    def min(self) -> Any:
        return self._extremes.min()

    def max(self) -> Any:
        return self._extremes.max()

    def _refuse(self, *_args: Any, **_options: Any) -> NoReturn:
        refuse_whole_graph()

    __array__ = __iter__ = __reduce__ = __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __neg__ = sum = mean = tolist = _refuse
    __hash__ = object.__hash__
