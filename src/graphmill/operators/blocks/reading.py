"""How a kernel gets at arcs, so that one kernel serves arrays in memory and arrays in a file.

Each thread reads a file for itself, a chunk at a time, into a buffer on its stack. Nothing is mapped, so
nothing more becomes resident, and a chunk is used while it is still in the cache.
"""

import ctypes
import sys
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba.core import types
from numba.extending import intrinsic

from ...errors import InputError
from ...graph.open_files import transfer
from ...graph.stored import StoredArray
from ...runtime.arrays import NO_FLOATS, Array, frozen
from ...runtime.intrinsics import call_external, stack_array
from ...runtime.jit import helper

CHUNK = 1 << 14  # arcs
_AHEAD = 1 << 21  # bytes that the system is asked for at once, one such stretch before they are needed
_WILL_NEED = 3
_CHANGED = "the file of the graph's edges cannot be read, or was changed or cut short while it was open"
_I32, _I64 = ir.IntType(32), ir.IntType(64)


@ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int, *[ctypes.c_int64] * 3)
def _pread_on_windows(file: int, address: int, size: int, offset: int) -> int:
    try:
        return transfer(file, offset, memoryview((ctypes.c_uint8 * size).from_address(address)), writes=False)
    except OSError:
        return -1


_library = ctypes.cdll.msvcrt if sys.platform == "win32" else ctypes.CDLL(None)
for _name, _function in [
    ("graphmill_pread", getattr(_library, "pread", _pread_on_windows)),
    ("graphmill_advise", getattr(_library, "posix_fadvise", _library.abs)),  # advice may be ignored
]:
    binding.add_symbol(_name, ctypes.cast(_function, ctypes.c_void_p).value)


class Source(NamedTuple):
    """`values` itself if `file` is -1. Otherwise that is empty, and they are at `offset` in the file, which
    is as it was opened for as long as it has the word `seal` at `seal_offset`.
    """

    values: Array
    file: int
    offset: int
    length: int
    seal_offset: int = -1
    seal: int = 0


def source_of(array: Any) -> Source:
    """None gives a source of no weights."""
    if isinstance(array, StoredArray):
        file = array.checked().file
        file.require_unchanged()
        return Source(frozen(np.empty(0, array.dtype)), file.descriptor, array.offset, len(array), *file.seal)
    array = NO_FLOATS if array is None else frozen(array)
    return Source(array, -1, 0, len(array))


@intrinsic
def _read(_typing: Any, _file: Any, buffer: Any, _done: Any, _size: Any, _offset: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        start = builder.ptrtoint(context.make_array(buffer)(context, builder, args[1]).data, _I64)
        file, address = builder.trunc(args[0], _I32), builder.add(start, args[2])
        return call_external(builder, "graphmill_pread", _I64, [file, address, *args[3:]])

    return types.int64(types.int64, buffer, *[types.int64] * 3), generate


@intrinsic
def _announce(_typing: Any, _file: Any, _offset: Any, _size: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        file = builder.trunc(args[0], _I32)
        return call_external(builder, "graphmill_advise", _I32, [file, *args[1:], _I32(_WILL_NEED)])

    return types.int32(*[types.int64] * 3), generate


@helper
def fetch(source: Source, first: int, last: int, buffer: Array) -> tuple[Array, int]:
    """An array and a shift, with value i at `array[i + shift]` for each i from `first` to before `last`."""
    if source.file < 0:
        return source.values, 0
    done, size, offset = 0, (last - first) * buffer.itemsize, source.offset + first * buffer.itemsize
    if last - first == CHUNK and offset // _AHEAD != (offset + size) // _AHEAD:
        _announce(source.file, offset + size + _AHEAD, _AHEAD)
    while done < size:
        count = _read(source.file, buffer, done, size - done, offset + done)
        if count <= 0:
            raise InputError(_CHANGED)
        done += count
    if source.seal_offset >= 0:  # or the arcs of another graph could lead anywhere in memory
        word = stack_array(1, np.int64)
        if _read(source.file, word, 0, 8, source.seal_offset) != 8 or word[0] != source.seal:
            raise InputError(_CHANGED)
    return buffer, -first
