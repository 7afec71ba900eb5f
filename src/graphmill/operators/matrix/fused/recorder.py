"""The kernels that layers call, recorded as the steps of a program instead of being run.

Whatever works on each row by itself joins the pass before it, even across layers. A new pass begins only
where rows are gathered that the present pass makes.
"""

from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from ....graph.mapped import stays_in_file
from ....graph.packed import PackedMatrix
from ....runtime.arrays import Array
from ..finish import finish_of
from ..gather_loops import ATTENTION, MAX, SUM, WIDEST_PANEL, entries_ahead
from ..gemm import GEMM, SHORT_ROW, TILES
from ..operands import LINE, aligned, derived
from ..packed import is_direct
from ..rows import ELEMENTWISE
from ..sparse import SparseMatrix
from ..spmm import FUSED_ATTENTION, SPMM
from .program import WIDEST_TILE, Buffer, Part, Pass, Program
from .segments import Segments, segments_for
from .steps import bending, copying, decoding, gathering, multiplying


class Unrecordable(Exception):
    """The work needs a kernel that is no step."""


class Rows:
    """Stands for a matrix while a program is recorded. Columns beyond its width are padding."""

    def __init__(self, buffer: Buffer, width: int) -> None:
        self.buffer, self.shape = buffer, (buffer.rows, width)

    def __array__(self, *_args: Any, **_options: Any) -> NoReturn:
        raise Unrecordable  # which stops any kernel that would run now


def padded(width: int) -> int:
    return 1 << (width - 1).bit_length() if width <= LINE else -(-width // LINE) * LINE


def _panels(first: int, end: int, widest: int) -> Iterator[tuple[int, int]]:
    """The first column and the width of each."""
    return ((column, min(widest, end - column)) for column in range(first, end, widest))


def _padded_block(values: Array, rows: int, column: int, width: int) -> Array:
    """These columns of constant values, by themselves, with zeros where the values end."""

    def make() -> Array:
        block, part = aligned(rows, width), np.atleast_2d(values)[:, column : column + width]
        block.fill(0)
        block[: len(part), : part.shape[1]] = part
        return block

    return derived(values, (rows, column, width), make)


class Recorder:
    """Its methods are as the functions of the same names. Weights, scales and matrices must not change."""

    def __init__(self) -> None:
        self._passes: list[Pass] = []
        self._decoded: Rows | None = None

    def new_rows(self, rows: int, width: int) -> Rows:
        if not (rows and width):
            raise Unrecordable
        return Rows(Buffer(rows, padded(width)), width)

    def _pass(self, name: str, rows: int, begins: bool = False) -> Pass:
        if begins or not self._passes or self._passes[-1].rows != rows:
            self._passes.append(Pass(name, rows))
        return self._passes[-1]

    def copy(self, x: Rows, out: Part, count: int, column: int = 0, scale: Array | None = None) -> None:
        step = {"out": out, "x": Part(x.buffer, 0, column), "count": count, "scale": scale}
        self._pass(ELEMENTWISE, x.shape[0]).add(copying(), **step)

    def elementwise(self, x: Rows, *, scale: Array | None = None) -> Rows:
        out = self.new_rows(*x.shape)
        self.copy(x, Part(out.buffer), x.shape[1], scale=scale)
        return out

    def _with_padding(self, x: Any) -> Rows:
        if not isinstance(x, Rows):
            raise Unrecordable
        return x if x.buffer.stride == padded(x.shape[1]) else self.elementwise(x)

    def _endings(self, out: Rows, finish: dict[str, Any]) -> tuple[Callable[[int], dict[str, Any]], int]:
        """What gives the fields that finish and store the panel at a column; and any curve to follow."""
        add = None if finish.get("add") is None else self._with_padding(finish["add"]).buffer
        steps = finish_of(*out.shape, **{key: value for key, value in finish.items() if key != "add"})
        bias = None if steps.bias is None else _padded_block(finish["bias"], 1, 0, out.buffer.stride)
        shared = {"scale": steps.scale, "add_factor": steps.add_factor, "slope": steps.slope}

        def fields(column: int) -> dict[str, Any]:
            parts = {"out": out.buffer, "add": add, "bias": bias}
            return shared | {name: Part(of, 0, column) for name, of in parts.items() if of is not None}

        return fields, steps.curve

    def _bent(self, out: Rows, curve: int) -> Rows:
        if curve:
            self._passes[-1].add(bending(), out=Part(out.buffer), curve=curve)
        return out

    def _unpacked(self, x: PackedMatrix) -> Rows:
        """A tile at a time, so each pass decodes for itself. Signs have a product of their own."""
        width = -(-x.shape[1] // LINE) * LINE
        if not is_direct(x) or x.bits == 1 or stays_in_file(x.codes) or width > WIDEST_TILE:
            raise Unrecordable
        one = self._pass(GEMM, len(x))
        if self._decoded is None or self._decoded.buffer not in one.buffers:
            self._decoded = Rows(Buffer(len(x), width), x.shape[1])
            out = Part(self._decoded.buffer)
            one.add(decoding(x.bits), out=out, columns=x.codes, values=x.scales, count=x.shape[1])
            one.gathered += x.nbytes // 4
        return self._decoded

    def gemm(self, x: Rows | SparseMatrix | PackedMatrix, weights: Array, **finish: Any) -> Rows:
        x = self._unpacked(x) if isinstance(x, PackedMatrix) else x
        out = self.new_rows(x.shape[0], weights.shape[1])
        (rows, width), (ending, curve) = out.shape, self._endings(out, finish)
        if isinstance(x, SparseMatrix):
            for column, panel in _panels(0, out.buffer.stride, WIDEST_PANEL):
                block = _padded_block(weights, len(weights), column, panel)
                self.gather(x, Part(block), panel, SUM, **ending(column))
            return self._bent(out, curve)
        one, depth, column = self._pass(GEMM, rows), x.buffer.stride, 0
        one.name = GEMM if one.name == ELEMENTWISE else one.name
        one.operations += 2 * rows * len(weights) * width
        while left := out.buffer.stride - column:
            panel = max((size for size in TILES if size <= left), default=left)
            ahead = x.buffer not in one.buffers and depth <= SHORT_ROW
            block = _padded_block(weights, depth, column, panel)
            one.add(multiplying(panel), x=Part(x.buffer), values=block, ahead=ahead, **ending(column))
            column += panel
        return self._bent(out, curve)

    def gemm_sum(self, x: Rows, weights: Array, other_x: Any, other_weights: Array, **finish: Any) -> Rows:
        return self.gemm(x, weights, add=self.gemm(other_x, other_weights), **finish)

    def gemm_both(self, x: Any, weights: Array, other_weights: Array) -> tuple[Rows, Rows]:
        return self.gemm(x, weights), self.gemm(x, other_weights)

    def gather(self, matrix: SparseMatrix, x: Part, panel: int, kind: int, **fields: Any) -> None:
        """One panel. It joins the present pass only if that gathers by the same entries, from other rows."""
        last, offsets, columns = self._passes[-1] if self._passes else None, matrix.offsets, matrix.columns
        source: Any = x.of
        joins = last and last.offsets is offsets and not (isinstance(source, Buffer) and last.makes(source))
        one = self._pass(FUSED_ATTENTION if kind == ATTENTION else SPMM, matrix.shape[0], begins=not joins)
        one.offsets, one.bounds = offsets, matrix.part_bounds
        entries = int(offsets[-1] - offsets[0])
        one.gathered += entries * (panel + 1 + (matrix.values is not None or kind == ATTENTION))
        one.operations += 2 * entries * panel
        if isinstance(source, Buffer):
            source.is_whole = True
        ahead = entries_ahead(panel, matrix.shape[1] * panel)
        step = {"offsets": offsets, "columns": columns, "values": matrix.values, "x": x} | fields
        one.add(gathering(panel, kind, columns.dtype.name, step["values"] is not None, ahead), **step)

    def aggregate(self, matrix: Any, x: Rows, reduce: str, *, mode: str, **finish: Any) -> Rows:
        if not (isinstance(matrix, SparseMatrix) and isinstance(x, Rows)):
            raise Unrecordable
        out = self.new_rows(matrix.shape[0], x.shape[1])
        stride, (ending, curve) = out.buffer.stride, self._endings(out, finish)
        if reduce != "max" and (segments := segments_for(matrix, stride)):
            self._by_segments(matrix, segments, x, reduce == "mean", ending)
            return self._bent(out, curve)
        x, kind = self._with_padding(x), MAX if reduce == "max" else SUM
        for column, panel in _panels(0, stride, WIDEST_PANEL):
            part = Part(x.buffer, 0, column)
            self.gather(matrix, part, panel, kind, averages=reduce == "mean", **ending(column))
        return self._bent(out, curve)

    def _by_segments(
        self, matrix: SparseMatrix, segments: Segments, x: Rows, averages: bool, ending: Callable[[int], Any]
    ) -> None:
        """A slab of columns at a time. Each segment adds its scaled sums to those of the one before."""
        (rows, sources), width, scale = matrix.shape, x.shape[1], ending(0)["scale"]
        if averages:
            scale = ((1 if scale is None else scale) / np.maximum(matrix.row_lengths(), 1)).astype(np.float32)
        panels = list(_panels(0, padded(width), segments.slab))
        slabs, sums = [Buffer(sources, panel) for _, panel in panels], Part(Buffer(rows, panels[0][1]))
        for (column, panel), slab in zip(panels, slabs, strict=True):
            self.copy(x, Part(slab), min(panel, width - column), column)
        for (column, panel), slab in zip(panels, slabs, strict=True):
            last = ending(column)
            before = {"add": last.get("add"), "add_factor": last["add_factor"]}
            for number, first in enumerate(range(0, sources, segments.size)):
                offsets = segments.offsets[number * rows : (number + 1) * rows + 1]
                part = SparseMatrix.unchecked(segments.size, offsets, segments.columns, segments.values)
                fields = (last if first + segments.size >= sources else {"out": sums}) | before
                self.gather(part, Part(slab, first), panel, SUM, **fields | {"scale": scale})
                before = {"add": sums, "add_factor": 1.0}

    def attend(self, matrix: SparseMatrix, x: Rows, scores: Rows, slope: float, **finish: Any) -> Rows:
        heads, out = scores.shape[1] // 2, self.new_rows(matrix.shape[0], x.shape[1])
        channels = out.buffer.stride // heads
        if heads > 1 and not (
            channels == padded(channels) and channels * heads == x.shape[1] == out.buffer.stride
        ):
            raise Unrecordable  # a panel would straddle two heads, or no head would write the padding
        x, (ending, curve) = self._with_padding(x), self._endings(out, finish)
        if scores.buffer.stride != 2 * heads:
            scores = self.without_padding(scores)
        scores.buffer.is_whole = True
        for head in range(heads):
            scoring = {"values": Part(scores.buffer), "heads": heads, "head": head, "score_slope": slope}
            for column, panel in _panels(head * channels, (head + 1) * channels, WIDEST_PANEL):
                self.gather(matrix, Part(x.buffer, 0, column), panel, ATTENTION, **scoring, **ending(column))
        return self._bent(out, curve)

    def without_padding(self, x: Rows) -> Rows:
        if x.buffer.stride == x.shape[1]:
            return x
        out = Rows(Buffer(*x.shape), x.shape[1])
        self.copy(x, Part(out.buffer), x.shape[1])
        return out


def recorded(x: Any, work: Callable[[Recorder, Any], Rows]) -> Program | None:
    """`work` as a program, if it can be one: for this sparse or packed `x`, or any dense one of its shape."""
    given = Buffer(x.shape[0], x.shape[1], is_whole=True) if isinstance(x, np.ndarray) else None
    recorder = Recorder()
    try:
        result = recorder.without_padding(work(recorder, Rows(given, given.stride) if given else x))
    except Unrecordable:
        return None
    return Program(recorder._passes, given, result.buffer)
