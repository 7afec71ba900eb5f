"""Checks of the steps' settings."""

from numbers import Real
from typing import Any

import numpy as np

from ..errors import InputError


def check_number(name: str, value: Any, low: int = 0, high: int = 1) -> float:
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_real and low <= value <= high):
        raise InputError(f"{name} must be a number from {low} to {high:,}, not {value!r}")
    return float(value)


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def make_plain(step: Any) -> None:
    """Turn its NumPy scalars into Python's, since a store keeps the settings as JSON."""
    for name, value in vars(step).items():
        if isinstance(value, np.generic):
            object.__setattr__(step, name, value.item())
