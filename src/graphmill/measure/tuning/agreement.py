"""Whether a prepared graph's result is the baseline's, and if not, how much was lost."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from numbers import Number
from typing import Any

import numpy as np

from .. import losses


def _same_arrays(expected: Any, found: Any) -> bool:
    if expected.shape != found.shape:
        return False
    if np.array_equal(expected, found):
        return True
    if not expected.dtype.kind == found.dtype.kind == "f":
        return False
    with np.errstate(invalid="ignore"):
        gap = np.abs(expected - found).max()
    if np.isfinite(gap):
        return bool(gap <= losses.ROUNDING * max(expected.max(), -expected.min()))
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return np.allclose(found, expected, rtol=0, atol=losses.ROUNDING * largest, equal_nan=True)


def agree(expected: Any, found: Any) -> bool:
    """Within rounding. Numbers, text and arrays are compared, also inside lists, dicts and dataclasses."""
    if is_dataclass(expected) and type(found) is type(expected):
        return all(agree(getattr(expected, one.name), getattr(found, one.name)) for one in fields(expected))
    if isinstance(expected, Mapping):
        is_alike = isinstance(found, Mapping) and expected.keys() == found.keys()
        return is_alike and all(agree(part, found[key]) for key, part in expected.items())
    if isinstance(expected, list | tuple):
        is_alike = isinstance(found, list | tuple) and len(expected) == len(found)
        return is_alike and all(map(agree, expected, found))
    if isinstance(expected, set | frozenset):
        return bool(expected == found)
    if hasattr(expected, "detach") and hasattr(found, "detach"):
        expected, found = expected.detach().cpu(), found.detach().cpu()
    if isinstance(expected, Number | str) or hasattr(expected, "__array__"):
        return _same_arrays(np.asarray(expected), np.asarray(found))
    return True


def output_loss(expected: Any, found: Any) -> tuple[float | None, float | None]:
    """The relative L2 error, and the loss to hold to the limit. None if the results cannot be compared.

    That error means nothing for labels, and does not see an infinite value: there the loss is the share of
    the values that changed.
    """
    if not (facts := losses.output_loss(expected, found)):
        return None, None
    parts = (*losses._numbers(expected), *losses._numbers(found))
    is_smooth = all(part.dtype.kind == "f" and np.isfinite(part).all() for part in parts)
    return facts["output_error"], facts["output_error" if is_smooth else "outputs_changed"]
