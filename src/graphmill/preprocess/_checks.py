"""Checks of the steps' settings."""

from numbers import Real
from typing import Any

from ..errors import InputError


def check_number(name: str, value: Any, low: int = 0, high: int = 1) -> float:
    if isinstance(value, bool) or not (isinstance(value, Real) and low <= float(value) <= high):
        raise InputError(f"{name} must be a number from {low} to {high:,}, not {value!r}")
    return float(value)
