"""The loops that turn a block of float32 rows into packed codes. graph/packed_codes.py decodes them."""

import math
from typing import Any

import numpy as np

from ...graph.packed_codes import HALF, Levels, narrowed, row_bytes
from ...runtime.arrays import Array, frozen
from ...runtime.parallel import parallel
from ...runtime.random import random_bits
from .operands import flat
from .rows import row_grain

NEAREST = -1  # in place of the key of a random stream
Block = tuple[Array, Array]  # the codes, and each row's low and step as float64
_LARGEST_HALF = float(np.finfo(np.float16).max)


@parallel
def _round(start: int, stop: int, x: Array, form: Any, scales: Array, out: Array) -> None:
    (width, top, key, first), each = form, 2 if len(scales) > 2 else 0
    for row in range(start, stop):
        low, step, base = scales[row * each], scales[row * each + 1], row * width
        gain = 1 / step if step > 0 else 0.0
        for index in range(base, base + width):
            lift = 0.5 if key < 0 else np.int32(random_bits(key, first + index) >> 33) * 2.0**-30
            level = (x[index] - low) * gain + lift
            out[index] = np.int32(0.0 if level < 0 else top if level > top else level)


@parallel
def _draw(start: int, stop: int, names: Array, key: int, out: Array) -> None:
    for index in range(start, stop):
        out[index] = (random_bits(key, names[index]) >> 10) * 2.0**-53


def chances(names: Array, key: int) -> Array:
    """For each whole number, a draw from [0, 1) that depends only on it and the key."""
    out = np.empty(len(names))
    _draw(len(names), frozen(np.ascontiguousarray(names, np.int64)), key, out)
    return out


@parallel
def _pack(start: int, stop: int, codes: Array, form: Any, out: Array) -> None:
    count, bits, stride = form
    for row in range(start, stop):
        at, waiting, held = row * stride, 0, 0
        for index in range(row * count, (row + 1) * count):
            waiting |= np.int64(codes[index]) << held  # type: ignore[assignment]
            held += bits
            while held >= 8:
                out[at] = waiting
                at, waiting, held = at + 1, waiting >> 8, held - 8
        if held:
            out[at] = waiting


def pack_codes(codes: Array, bits: int) -> Array:
    """A matrix of uint16, each below 2^bits, as rows of bytes."""
    if bits in (1, 8):
        return np.packbits(codes.astype(np.bool_), 1, "little") if bits == 1 else codes.astype(np.uint8)
    rows, count = codes.shape
    out = np.empty((rows, row_bytes(count, bits)), np.uint8)
    _pack(rows, flat(codes), (count, bits, out.shape[1]), out.reshape(-1), grain=row_grain(count))
    return out


def rounded(x: Array, bits: int, scales: Array, key: int = NEAREST, first: int = 0) -> Array:
    """Each value's nearest level, unpacked. With a key it is one of the two around the value, the nearer the
    likelier; `first` is then the block's first row, so that draws do not depend on the blocks.
    """
    out, width = np.empty(x.shape, np.uint16), x.shape[1]
    form = width, 2**bits - 1, key, first * width
    _round(len(x), flat(x), form, frozen(scales.reshape(-1)), out.reshape(-1), grain=row_grain(width))
    return out


def affine_block(
    x: Array, bits: int, key: int = NEAREST, first: int = 0, scales: Array | None = None
) -> Block:
    """Over each row's own range, unless `scales` gives one."""
    if scales is None:
        lows = x.min(axis=1).astype(np.float64)
        scales = np.stack([lows, (x.max(axis=1) - lows) / (2**bits - 1)], axis=1)
    return pack_codes(rounded(x, bits, scales, key, first), bits), scales


def scales_through_zero(low: float, high: float, bits: int) -> Array:
    """One range, widened to hold 0 and moved by up to half a step, so that 0 is a level."""
    low, high = min(low, 0.0), max(high, 0.0)
    fraction, exponent = math.frexp((high - low) / (2**bits - 1))
    step = math.ldexp(math.ceil(fraction * 2**16), exponent - 16)  # so short that its multiples are exact
    return np.array([[round(low / step) * step if step else 0.0, step]])


def half_block(x: Array) -> Block:
    """A row that passes float16's range is first divided by a power of two."""
    scales, largest = np.tile([0.0, 1.0], (len(x), 1)), np.abs(x).max(axis=1)
    if (large := largest > _LARGEST_HALF).any():
        scales[large, 1] = np.ldexp(1.0, np.frexp(largest[large])[1] - (HALF - 1))
        x = x / scales[:, 1:].astype(np.float32)
    return x.astype(np.float16).view(np.uint8), scales


def sign_block(x: Array) -> Block:
    """Each row's signs, with +1 for 0, times its mean magnitude."""
    sizes = np.abs(x).mean(axis=1, dtype=np.float64)
    return np.packbits(x >= 0, 1, "little"), np.stack([-sizes, 2 * sizes], axis=1)


def levels(block: Block, width: int, bits: int, **settings: Any) -> Levels:
    codes, scales = block
    if len(scales) and (scales == scales[0]).all():
        scales = scales[:1]
    return Levels({"width": width, "bits": bits, **settings}, {"codes": codes, "scales": narrowed(scales)})
