"""Checks of arguments, with the same wording everywhere."""

import difflib
from collections.abc import Collection
from numbers import Integral
from typing import Any

from ..errors import InputError


def whole_number(name: str, value: Any, low: int, high: int | None = None) -> int:
    is_whole = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if not is_whole or int(value) < low or (high is not None and int(value) > high):
        bounds = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise InputError(f"{name} must be a whole number {bounds}, not {value!r}")
    return int(value)


def valid_seed(value: Any) -> int:
    return whole_number("seed", value, 0, 2**63 - 1)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    close = difflib.get_close_matches(str(value), list(choices), n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    raise InputError(f"unknown {name} {value!r}{hint}; choose from: {', '.join(choices) or 'none'}")
