"""Steps grouped into passes over the rows, with the memory that they use.

A pass takes a tile of rows through all of its steps. A matrix that only one pass touches is never stored
whole: its tile stays in the cache. The others are allocated for their first pass and freed after their last.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ....runtime.arrays import NO_INTEGERS, Array
from ..operands import LINE, aligned_at, timed
from .steps import OPERANDS, REAL_NUMBERS, SCRATCH, TILE_FLOATS, WHOLE_NUMBERS, run_steps

_TILE_ROWS, _TALLEST = 24, 192  # the first is a multiple of each product's height
WIDEST_TILE = TILE_FLOATS // _TILE_ROWS
_FLOATS_PER_CHUNK, _MOST_CHUNKS = 1 << 18, 1 << 10
_STEP = struct.Struct(f"{1 + 4 * len(OPERANDS) + len(WHOLE_NUMBERS)}q{len(REAL_NUMBERS)}d")
_DEFAULTS = dict.fromkeys(WHOLE_NUMBERS, 0) | {"heads": 1} | dict.fromkeys(REAL_NUMBERS, 1.0)
_ABSENT = 0, 0, 0, 0


@dataclass(eq=False)
class Buffer:
    """A matrix of float32 that exists only while the program runs."""

    rows: int
    stride: int
    is_whole: bool = False  # even if only one pass touches it
    passes: list["Pass"] = field(default_factory=list)


class Part(NamedTuple):
    """A buffer, or an array that never changes, from this row and column on."""

    of: Buffer | Array
    row: int = 0
    column: int = 0


@dataclass(eq=False)
class Pass:
    """It is metered as one kernel, `name`. Threads share it by `bounds` or `offsets`, if it has them."""

    name: str
    rows: int
    offsets: Array = field(default_factory=lambda: NO_INTEGERS)
    bounds: Array = field(default_factory=lambda: NO_INTEGERS)
    gathered: int = 0  # floats
    operations: int = 0
    steps: list[tuple[int, dict[str, Any]]] = field(default_factory=list)
    buffers: list[Buffer] = field(default_factory=list)

    def add(self, kernel: tuple[int, Any], **fields: Any) -> None:
        """An operand is a `Part`, an array or None."""
        self.steps.append((kernel[0], fields))
        for part in fields.values():
            if type(part) is Part and type(buffer := part.of) is Buffer and buffer not in self.buffers:
                self.buffers.append(buffer)
                buffer.passes.append(self)

    def makes(self, buffer: Buffer) -> bool:
        return any(fields["out"].of is buffer for _, fields in self.steps)


class _Launch(NamedTuple):
    work: tuple[str, int, int]
    new: list[tuple[int, int, int]]  # the slot and shape of each buffer to allocate
    units: int
    grain: int
    steps: Array
    sharing: tuple[int, Array, Array]
    done: list[int]


def _address(array: Array) -> int:
    return array.__array_interface__["data"][0]


class Program:
    """Call it with the matrix that `given` stands for, from any thread; it returns `result`."""

    def __init__(self, passes: list[Pass], given: Buffer | None, result: Buffer) -> None:
        result.is_whole = True
        self._slots: dict[Buffer | None, int] = {Buffer(0, 0): 0, given: 1}  # slot 0 serves constants
        self._constants: dict[int, tuple[Array, int]] = {}  # held here, since steps have only addresses
        self._launches = [self._launch(one, result) for one in passes]
        self._result, self._size = self._slots[result], len(self._slots)
        del self._slots

    def _launch(self, one: Pass, result: Buffer) -> _Launch:
        tiles: dict[Buffer, int] = {}
        row = 0
        for buffer in one.buffers:
            width = -(-buffer.stride // LINE) * LINE
            if len(buffer.passes) == 1 and not buffer.is_whole and row + width <= WIDEST_TILE:
                tiles[buffer], row = row, row + width
        height = min(TILE_FLOATS // max(row, 1) // _TILE_ROWS * _TILE_ROWS, _TALLEST)
        stored = [buffer for buffer in one.buffers if buffer not in tiles]
        fresh = [buffer for buffer in stored if buffer not in self._slots]
        self._slots.update({buffer: len(self._slots) + at for at, buffer in enumerate(fresh)})
        rows = (_STEP.pack(entry, *self._numbers(fields, tiles, height)) for entry, fields in one.steps)
        steps = np.frombuffer(bytearray().join(rows), np.int64).reshape(len(one.steps), -1)
        floats = one.gathered + sum(one.rows * buffer.stride for buffer in stored)
        count = one.rows + (int(one.offsets[-1] - one.offsets[0]) if len(one.offsets) else 0)
        chunks = min(max((floats + one.operations // 8) // _FLOATS_PER_CHUNK, 1), _MOST_CHUNKS)
        if one.rows >= 4 * _TALLEST:
            chunks = max(chunks, 4)
        count, grain = (len(one.bounds) - 1, 1) if len(one.bounds) else (count, -(-count // chunks))
        new = [(self._slots[buffer], buffer.rows, buffer.stride) for buffer in fresh]
        done = [self._slots[buffer] for buffer in stored if buffer.passes[-1] is one and buffer is not result]
        sharing = height, one.offsets, one.bounds
        return _Launch((one.name, floats, one.operations), new, count, grain, steps, sharing, done)

    def _numbers(self, fields: dict[str, Any], tiles: dict[Buffer, int], height: int) -> Iterator[Any]:
        for name in OPERANDS:
            if (operand := fields.get(name)) is None:
                yield from _ABSENT
                continue
            of, row, column = operand if type(operand) is Part else (operand, 0, 0)
            if not isinstance(of, Buffer):
                if id(of) not in self._constants:
                    self._constants[id(of)] = of, _address(of)
                stride = of.shape[1] if of.ndim > 1 else 1
                skipped = row * stride + column
                yield from (0, self._constants[id(of)][1] + of.itemsize * skipped, of.size - skipped, stride)
            elif of in tiles:
                yield from (
                    SCRATCH,
                    4 * (tiles[of] * height + column),
                    height * of.stride - column,
                    of.stride,
                )
            else:
                skipped = row * of.stride + column
                yield from (self._slots[of], 4 * skipped, of.rows * of.stride - skipped, of.stride)
        for name, default in _DEFAULTS.items():
            yield fields.get(name, default)

    def __call__(self, x: Any) -> Array:
        bases = np.zeros(self._size, np.int64)
        held: list[Any] = [None] * self._size
        if isinstance(x, np.ndarray):
            bases[1] = _address(x)
        for work, new, units, grain, steps, sharing, done in self._launches:
            for slot, rows, stride in new:
                held[slot], bases[slot] = aligned_at(rows, stride)
            with timed(*work):
                run_steps(units, steps, bases, *sharing, grain=grain)
            for slot in done:
                held[slot] = None
        return held[self._result]
