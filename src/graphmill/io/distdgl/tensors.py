"""DGL's binary arrays and dictionaries of them: little-endian, unaligned, and without a checksum."""

import contextlib
import math
import os
import struct
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ...errors import InputError, file_error
from ...runtime.arrays import Array

_ARRAY, _TENSOR_FILE = 0xDD5E40F096B4A13F, 0xDD5A9FBE3FA2443F
_ARRAY_HEAD = struct.Struct("<QQiiiBBH")  # magic, 0, device type and id, dimensions, kind, bits, lanes
_CPU, _BFLOAT = 1, 4
_KINDS = "iuf"
_DTYPES = {
    (_KINDS.index(dtype.kind), 8 * dtype.itemsize): dtype
    for dtype in map(np.dtype, "<i1 <i2 <i4 <i8 <u1 <u2 <u4 <u8 <f2 <f4 <f8".split())  # noqa: SIM905
} | {(_BFLOAT, 16): np.dtype("<u2")}
_MOST_DIMENSIONS = 32


class Tensor(NamedTuple):
    """An array to write, whose rows come a batch at a time."""

    dtype: Any
    shape: tuple[int, ...]
    batches: Iterable[Array]

    @classmethod
    def of(cls, array: Array) -> "Tensor":
        return cls(array.dtype, array.shape, [array])


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def string(text: str) -> bytes:
    return words(len(text.encode())) + text.encode()


def write_array(file: BinaryIO, tensor: Tensor) -> None:
    dtype = np.dtype(np.uint8 if tensor.dtype == np.bool_ else tensor.dtype).newbyteorder("<")
    size, kind = math.prod(tensor.shape) * dtype.itemsize, _KINDS.index(dtype.kind)
    file.write(_ARRAY_HEAD.pack(_ARRAY, 0, _CPU, 0, len(tensor.shape), kind, 8 * dtype.itemsize, 1))
    file.write(words(*tensor.shape, size))
    written = sum(file.write(np.ascontiguousarray(batch, dtype).ravel().data) for batch in tensor.batches)
    if written != size:
        raise InputError(f"an array of {size:,} bytes got {written:,}; did the input change meanwhile?")


def write_dict(file: BinaryIO, tensors: Mapping[str, Tensor]) -> None:
    file.write(words(len(tensors)))
    for name, tensor in tensors.items():
        file.write(string(name))
        write_array(file, tensor)


def write_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    with path.open("wb") as file:
        file.write(words(_TENSOR_FILE, len(tensors)))
        write_dict(file, tensors)


class Reader:
    """Every size is checked against what is left of the file before anything is allocated."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file, self._size = path, file, os.fstat(file.fileno()).st_size

    def error(self, cause: str) -> InputError:
        return file_error(self._path, f"damaged before byte {self._file.tell():,}: {cause}")

    def _require(self, size: int) -> None:
        if size > self._size - self._file.tell():
            raise self.error(f"{size:,} more bytes are needed, but the file ends at {self._size:,}")

    def take(self, size: int) -> bytes:
        self._require(size)
        return self._file.read(size)

    def word(self) -> int:
        return int.from_bytes(self.take(8), "little")

    def expect(self, wanted: bytes, what: str) -> None:
        if self.take(len(wanted)) != wanted:
            raise self.error(f"expected {what}")

    def expect_end(self) -> None:
        if self._file.tell() != self._size:
            raise self.error("the file goes on past its end")

    def array(self) -> Array:
        magic, _, _, _, dimensions, kind, bits, lanes = _ARRAY_HEAD.unpack(self.take(_ARRAY_HEAD.size))
        if magic != _ARRAY or not 0 < dimensions <= _MOST_DIMENSIONS:
            raise self.error("expected an array")
        if lanes != 1 or (dtype := _DTYPES.get((kind, bits))) is None:
            raise self.error(f"an array has the unknown type {kind}, of {bits} bits")
        *shape, size = (self.word() for _ in range(dimensions + 1))
        if math.prod(shape) * dtype.itemsize != size or math.prod(filter(None, shape)) >= 2**56:
            raise self.error(f"an array of shape {tuple(shape)} cannot take {size:,} bytes")
        self._require(size)
        array = np.fromfile(self._file, dtype, math.prod(shape)).reshape(shape)
        return (array.astype(np.uint32) << 16).view(np.float32) if kind == _BFLOAT else array

    def dictionary(self) -> dict[str, Array]:
        arrays = {}
        for _ in range(self.word()):
            try:
                name = self.take(self.word()).decode()
            except UnicodeError:
                raise self.error("a name is not UTF-8") from None
            if name in arrays:
                raise self.error(f"{name!r} is there twice")
            arrays[name] = self.array()
        return arrays


@contextlib.contextmanager
def reading(path: Path) -> Iterator[Reader]:
    if not path.is_file():
        raise file_error(path, "there is no such file")
    with path.open("rb") as file:
        yield Reader(path, file)


def read_tensors(path: Path) -> dict[str, Array]:
    with reading(path) as reader:
        reader.expect(words(_TENSOR_FILE), "the mark of a DGL tensor file")
        count, arrays = reader.word(), reader.dictionary()
        if count != len(arrays):
            raise reader.error(f"it declares {count:,} arrays, but has {len(arrays)}")
        reader.expect_end()
    return arrays
