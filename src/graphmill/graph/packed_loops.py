"""The loops that decode packed rows. A row starts on a byte, and its first value is in the lowest bits."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from ..runtime.arrays import Array
from ..runtime.intrinsics import call_external, prefetch_far
from ..runtime.parallel import parallel
from ..runtime.vectors import HAS_WIDE_REGISTERS, add_scaled, element_address, filled, first_lanes, store

_I8, _I16, _I32, _I64, _F32 = *map(ir.IntType, (8, 16, 32, 64)), ir.FloatType()
_LANES, _AHEAD = 16, 8
_PLANE_FACTORS = 1, 1 << 8, 1 << 16, 1


def _load_bytes(builder: Any, address: Any, count: Any, left: Any, size: int) -> Any:
    """`size` bytes, of which only `count` matter, and `left` may be read."""
    kind = ir.VectorType(_I8, size)

    def masked() -> Any:
        args = [address, _I32(1), first_lanes(builder, count, size), kind(None)]
        return call_external(builder, f"llvm.masked.load.v{size}i8.p0", kind, args)

    if HAS_WIDE_REGISTERS and size >= _LANES:  # elsewhere a masked load takes one byte at a time
        return masked()
    loaded = cgutils.alloca_once(builder, kind)
    with builder.if_else(builder.icmp_signed(">=", left, _I64(size)), likely=True) as (inside, at_the_end):
        with inside:
            builder.store(builder.load(builder.bitcast(address, kind.as_pointer()), align=1), loaded)
        with at_the_end:
            builder.store(masked(), loaded)
    return builder.load(loaded)


def _as_floats(builder: Any, raw: Any, bits: int, lanes: int) -> Any:
    floats, words = ir.VectorType(_F32, lanes), ir.VectorType(_I32, lanes)
    if bits == 32:
        return builder.bitcast(raw, floats)
    if bits == 16:  # by integer steps, since not every processor converts halves
        moved = builder.shl(builder.sext(builder.bitcast(raw, ir.VectorType(_I16, lanes)), words), words(13))
        small = builder.bitcast(builder.and_(moved, words(~0x70000000)), floats)
        return builder.fmul(small, floats(2.0**112))
    codes = builder.zext(
        builder.shuffle_vector(raw, raw, words([at * bits // 8 for at in range(lanes)])), words
    )
    if bits < 8:
        codes = builder.lshr(codes, words([at * bits % 8 for at in range(lanes)]))
        codes = builder.and_(codes, words(2**bits - 1))
    return builder.sitofp(codes, floats)


def _as_planes(builder: Any, raw: Any, lanes: int) -> Any:
    """Bytes as floats: the first of every four, then the second, and so on. A mask costs less than widening.

    Each is left where it stands in its word, and so is `_PLANE_FACTORS` times too large.
    """
    kind = ir.VectorType(_I32, lanes // 4)
    words = builder.bitcast(raw, kind)
    planes = [builder.and_(words, kind(255 * factor)) for factor in _PLANE_FACTORS[:3]]
    planes.append(builder.lshr(words, kind(24)))

    def joined(first: Any, second: Any) -> Any:
        size = 2 * first.type.count
        return builder.shuffle_vector(first, second, ir.VectorType(_I32, size)(list(range(size))))

    return builder.sitofp(joined(joined(*planes[:2]), joined(*planes[2:])), ir.VectorType(_F32, lanes))


def _has_planes(bits: int, lanes: int) -> bool:
    return bits == 8 and lanes >= 4 * _LANES


def _loading(like: Any, bits: Any, codes: Any, may_shuffle: bool) -> Any:
    if not isinstance(bits, types.IntegerLiteral):
        return None
    each = bits.literal_value

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        count = builder.lshr(builder.add(builder.mul(args[4], _I64(each)), _I64(7)), _I64(3))
        left = builder.sub(context.make_array(codes)(context, builder, args[2]).nitems, args[3])
        address = element_address(context, builder, codes, args[2], args[3], count)
        raw = _load_bytes(builder, address, count, left, like.width * each // 8)
        if may_shuffle and _has_planes(each, like.width):
            return _as_planes(builder, raw, like.width)
        return _as_floats(builder, raw, each, like.width)

    return like(like, bits, codes, types.int64, types.int64), generate


@intrinsic(prefer_literal=True)
def load_codes(_typing: Any, like: Any, bits: Any, codes: Any, _index: Any, _count: Any) -> Any:
    """`count` codes from the byte `codes[index]` on, as floats. The other lanes hold any finite values.

    Up to 8 bits a code is a whole number; with 16 or 32 it is a float.
    """
    return _loading(like, bits, codes, may_shuffle=False)


@intrinsic(prefer_literal=True)
def load_shuffled(_typing: Any, like: Any, bits: Any, codes: Any, _index: Any, _count: Any) -> Any:
    """As `load_codes`, in whatever form is quickest. A weighted sum of these needs `unshuffled`."""
    return _loading(like, bits, codes, may_shuffle=True)


@intrinsic(prefer_literal=True)
def unshuffled(_typing: Any, total: Any, bits: Any) -> Any:
    if not isinstance(bits, types.IntegerLiteral):
        return None
    lanes = range(total.width)

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        if not _has_planes(bits.literal_value, total.width):
            return args[0]
        places = ir.VectorType(_I32, total.width)([at % 4 * (total.width // 4) + at // 4 for at in lanes])
        ordered = builder.shuffle_vector(args[0], args[0], places)
        return builder.fmul(ordered, ordered.type([1 / _PLANE_FACTORS[at % 4] for at in lanes]))

    return total(total, bits), generate


@parallel
def decode_levels(
    start: int, stop: int, codes: Array, form: Any, scales: Array, rows: Array, out: Array
) -> None:
    (width, bits, stride), each = form, 2 if len(scales) > 2 else 0
    for place in range(start, stop):
        row = rows[place]
        if place + _AHEAD < stop:
            prefetch_far(codes, rows[place + _AHEAD] * stride)
            prefetch_far(scales, rows[place + _AHEAD] * each)
        low, step = filled(_LANES, scales[row * each]), scales[row * each + 1]
        for column in range(0, width, _LANES):
            count, at = min(_LANES, width - column), row * stride + (column * bits >> 3)
            if bits == 8:
                values = load_codes(low, 8, codes, at, count)
            elif bits == 4:
                values = load_codes(low, 4, codes, at, count)
            elif bits == 2:
                values = load_codes(low, 2, codes, at, count)
            elif bits == 1:
                values = load_codes(low, 1, codes, at, count)
            elif bits == 16:
                values = load_codes(low, 16, codes, at, count)
            else:  # untouched, so that even -0.0 comes back
                store(load_codes(low, 32, codes, at, count), out, place * width + column, count)
                continue
            store(add_scaled(low, values, step), out, place * width + column, count)


@parallel
def decode_indexed(
    start: int, stop: int, codes: Array, form: Any, book: Array, rows: Array, out: Array
) -> None:
    """A code stands for `run` values. `shelf` is the size of a group's codebook, or 0 if all share one."""
    width, bits, stride, run, shelf = form
    for place in range(start, stop):
        at, waiting, held, own = rows[place] * stride, 0, 0, 0
        for column in range(0, width, run):
            while held < bits:
                waiting |= np.int64(codes[at]) << held  # type: ignore[assignment]
                at, held = at + 1, held + 8
            entry = own + (waiting & ((1 << bits) - 1)) * run
            waiting, held, own = waiting >> bits, held - bits, own + shelf
            if run == 1:
                out[place * width + column] = book[entry]
                continue
            for inner in range(min(run, width - column)):
                out[place * width + column + inner] = book[entry + inner]
