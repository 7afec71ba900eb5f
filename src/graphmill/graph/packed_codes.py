"""Packed matrices whose rows are runs of codes of one length. See docs/reference/store-format.md."""

from typing import Any

import numpy as np

from ..runtime.arrays import Array, aligned_bytes, frozen
from .layout import require
from .mapped import stays_in_file, take_rows
from .packed import PackedMatrix
from .packed_loops import decode_indexed, decode_levels

HALF, FULL = 16, 32
UNSCALED = frozen(np.array([[0, 1]], np.float32))
_VALUES_PER_CHUNK = 1 << 15
_MODERATE = 1e25  # within it, no sum of decoded values overflows on the way, and no step loses digits


def row_bytes(count: int, bits: int) -> int:
    return (count * bits + 7) // 8


def aligned_codes(rows: int, stride: int) -> Array:
    """Starting on a cache line, so that a row of 64 bytes is one load and not two."""
    return aligned_bytes(rows * stride).reshape(rows, stride)


def _taken(codes: Array, rows: Array) -> Array:
    if stays_in_file(codes):
        return take_rows(codes, rows)
    return codes.take(rows, 0, aligned_codes(len(rows), codes.shape[1]), "clip")


def narrowed(scales: Array) -> Array:
    """As float32, unless that could not decode them."""
    steps = np.abs(scales[:, 1])
    is_moderate = scales.min(initial=0) > -_MODERATE and scales.max(initial=0) < _MODERATE
    fits = is_moderate and not ((steps > 0) & (steps < 1 / _MODERATE)).any()
    return scales.astype(np.float32) if fits else scales


class _Coded(PackedMatrix):
    def _check_codes(self, count: int, bits_allowed: Any) -> int:
        self.bits, self.codes = self.settings["bits"], self._array("codes", np.uint8)
        require(type(self.bits) is int and self.bits in bits_allowed, "a packed column's bits are wrong")
        require(self.codes.shape[1] == row_bytes(count, self.bits), "a packed column's rows are too short")
        return len(self.codes)

    def packed_rows(self, rows: Array) -> Any:
        return self._with(codes=_taken(self.codes, rows))

    def _decode(self, rows: Array, out: Array) -> None:
        if stays_in_file(self.codes):
            self.packed_rows(rows)._decode(frozen(np.arange(len(rows))), out)
        else:
            self._run(rows, out, max(_VALUES_PER_CHUNK // self.shape[1], 1))

    def _run(self, rows: Array, out: Array, grain: int) -> None:
        raise NotImplementedError


class Levels(_Coded):
    """A value is low + step * code. `scales` has those two for each row, or once for all.

    A code of 16 bits is a float16. One of 32 is the value itself.
    """

    kind = "levels"

    def _checked_rows(self, width: int) -> int:
        rows = self._check_codes(width, (1, 2, 4, 8, HALF, FULL))
        self.scales = self._array("scales", np.float32, np.float64)
        require(self.scales.shape in ((1, 2), (rows, 2)), "a packed column's scales do not fit its rows")
        return rows

    @property
    def is_plain(self) -> bool:
        """Whether a kernel can decode it in float32, as it goes."""
        return self.scales.dtype == np.float32 and self.bits != FULL and self.size > 0

    def _scales_of(self, rows: Array) -> Array:
        return self.scales if len(self.scales) == 1 else take_rows(self.scales, rows)

    def packed_rows(self, rows: Array) -> "Levels":
        return self._with(codes=_taken(self.codes, rows), scales=self._scales_of(rows))

    def _run(self, rows: Array, out: Array, grain: int) -> None:
        is_extreme, form = self.scales.dtype == np.float64, (self.shape[1], self.bits, self.codes.shape[1])
        scales = (UNSCALED if is_extreme else self.scales).reshape(-1)
        decode_levels(len(rows), self.codes.reshape(-1), form, scales, rows, out.reshape(-1), grain=grain)
        if is_extreme:
            scales, largest = self._scales_of(rows), np.finfo(np.float32).max
            out[:] = np.clip(scales[:, :1] + scales[:, 1:] * out, -largest, largest)


class Indexed(_Coded):
    """A code picks a run of values from `codebook`, whose shape is (groups of columns, 2^bits, run).

    With one group, every run of columns uses it.
    """

    kind = "indexed"

    def _checked_rows(self, width: int) -> int:
        self.codebook = self._array("codebook", np.float32, ndim=3)
        groups, entries, run = self.codebook.shape
        count = -(-width // max(run, 1))
        rows = self._check_codes(count, range(1, 17))
        require(
            run and entries == 1 << self.bits and groups in (1, count), "a codebook does not fit its codes"
        )
        return rows

    def _run(self, rows: Array, out: Array, grain: int) -> None:
        groups, entries, run = self.codebook.shape
        form = self.shape[1], self.bits, self.codes.shape[1], run, entries * run * (groups > 1)
        book = self.codebook.reshape(-1)
        decode_indexed(len(rows), self.codes.reshape(-1), form, book, rows, out.reshape(-1), grain=grain)
