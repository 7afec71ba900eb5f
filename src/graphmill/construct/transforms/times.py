"""Dates and times, written as in ISO 8601, as whole numbers of a unit since 1970 began in UTC."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError
from ...runtime.arrays import Array
from . import values

_HOUR, _SIXTY = r"(?:[01]\d|2[0-3])", r"[0-5]\d"
_DAY = r"\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])"
_CLOCK = rf"{_HOUR}:{_SIXTY}(?::{_SIXTY}(?:\.\d+)?)?"
_ZONE = rf"Z| UTC|[+-]{_HOUR}(?::?{_SIXTY})?"
_TIME = rf"^{_DAY}(?:[T ]{_CLOCK}(?:{_ZONE})?)?$"
_NO_SUCH_DAY = r"^\d{4}-(?:02-29|02-3|(?:0[469]|11)-31)"  # but for leap days
_LEAP_DAY = r"^(?:(?:[02468][048]|[13579][26])00|\d\d(?:[2468][048]|0[48]|[13579][26]))-02-29"
# A day begins at midnight, a time with no zone is in UTC, and zeros that end a fraction need no finer unit.
_COMPLETIONS = (
    (rf"^({_DAY})$", r"\1 00:00"),
    (rf"([T ]{_CLOCK})(?: UTC)?$", r"\1Z"),
    (r"(?:(\.\d*[1-9])|\.)0+([Z+-])", r"\1\2"),
)


def not_times(text: pa.Array) -> Array:
    """Which values are neither times nor missing."""
    is_missing = pc.match_substring_regex(text, r"^(?i:nan)?$")
    return values.flags(pc.invert(pc.or_(are_times(text), is_missing)))


def are_times(text: pa.Array) -> pa.Array:
    is_time, is_beyond = (pc.match_substring_regex(text, one) for one in (_TIME, _NO_SUCH_DAY))
    if is_beyond.true_count:
        is_beyond = pc.and_not(is_beyond, pc.match_substring_regex(text, _LEAP_DAY))
    return pc.and_not(is_time, is_beyond)


@dataclass(frozen=True)
class Times:
    column: str
    unit: str
    described: str  # for an error

    def __call__(self, batch: pa.RecordBatch) -> pa.Array:
        text = batch[self.column]
        text = pc.if_else(are_times(text), pa.concat_arrays([text]), None)
        for pattern, replacement in _COMPLETIONS:
            text = pc.replace_substring_regex(text, pattern, replacement)
        try:
            return text.cast(pa.timestamp(self.unit, "UTC")).cast(pa.int64())
        except pa.ArrowInvalid as error:
            shown = str(error).split("'")[1]
            cure = 'set time_unit to "ms", "us" or "ns"' if "." in shown else "correct it"
            raise InputError(
                f'{self.described} has the time "{shown}", which is no whole number of {self.unit}; {cure}'
            ) from None
