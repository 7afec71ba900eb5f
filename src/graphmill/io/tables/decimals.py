"""Decimal numbers to float64, correctly rounded.

The digits and the power of ten are each held as the sum of two floats, so their product is good to
about 29 digits. That settles the rounding unless the number lies on a tie. Those few, and anything
unusual (inf, a huge exponent, not a number at all), come out as NaN for Arrow's parser to decide.
Leaving every number to Arrow is slower, and importing it costs 50 MB.
"""

import functools
from fractions import Fraction

import numpy as np

from ...runtime.arrays import Array, frozen
from ...runtime.intrinsics import fused_multiply_add
from ...runtime.jit import helper, kernel
from .scanner import digit_at

_LARGEST_POWER = 270
_LEADING_LIMIT = 10**14  # one more digit still fits a float exactly
_DOUBT = 1e-27
_PLUS, _MINUS, _E, _D = b"+-ed"


@functools.cache
def _powers_of_ten() -> Array:
    exact = [Fraction(10) ** power for power in range(-_LARGEST_POWER, _LARGEST_POWER + 1)]
    return frozen(np.array([(float(value), float(value - Fraction(float(value)))) for value in exact]))


@helper
def _exponent(data: Array, at: int, end: int) -> int:
    """The value of an ending such as `e-07` or Fortran's `D+03`; out of range if it is not one."""
    invalid = 1 << 40
    if at + 1 == end or ((data[at] | 0x20) != _E and (data[at] | 0x20) != _D):
        return invalid
    first, value = at + 1 + (data[at + 1] == _MINUS or data[at + 1] == _PLUS), 0
    if not 0 < end - first < 5:
        return invalid
    for place in range(first, end):
        digit = digit_at(data, place)
        if digit < 0 or digit > 9:
            return invalid
        value = value * 10 + digit
    return -value if data[at + 1] == _MINUS else value


@helper
def _parse(data: Array, start: int, end: int, mark: int, powers: Array) -> float:
    at = start + (data[start] == _MINUS or data[start] == _PLUS)
    leading = trailing = power = digits = past_mark = 0
    scale = 1
    while at < end:
        digit = digit_at(data, at)
        if digit >= 0 and digit <= 9:
            digits += 1
            if leading < _LEADING_LIMIT:
                leading, power = leading * 10 + digit, power - past_mark
            else:
                power += 1 - past_mark
                if scale <= _LEADING_LIMIT:
                    trailing, scale = trailing * 10 + digit, scale * 10
        elif data[at] == mark and not past_mark:
            past_mark = 1
        else:
            power += _exponent(data, at, end)
            break
        at += 1
    if digits == 0 or power > _LARGEST_POWER or power < -_LARGEST_POWER:
        return np.nan
    high, low = powers[power + _LARGEST_POWER, 0], powers[power + _LARGEST_POWER, 1]
    product = leading * high
    rest = fused_multiply_add(leading, high, -product) + (leading * low + trailing / scale * high)
    value = product + (rest + product * _DOUBT)
    if value != product + (rest - product * _DOUBT):
        return np.nan
    return -value if data[start] == _MINUS else value


@kernel
def _parse_all(data: Array, starts: Array, ends: Array, mark: int, powers: Array, out: Array) -> None:
    for field in range(len(out)):
        out[field] = _parse(data, np.int64(starts[field]), np.int64(ends[field]), mark, powers)


def parse_decimals(data: bytes, starts: Array, ends: Array, mark: str) -> Array:
    out = np.empty(len(starts))
    _parse_all(np.frombuffer(data, np.uint8), starts, ends, ord(mark), _powers_of_ten(), out)
    return out
