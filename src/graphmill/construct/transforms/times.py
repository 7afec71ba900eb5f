"""Dates and times, written as in ISO 8601, as whole numbers of a unit since 1970 began in UTC."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError

_DAY, _CLOCK, _ZONE = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d(?::\d\d(?:\.\d+)?)?", r"Z|[+-]\d\d(?::?\d\d)?"
TIME = rf"^{_DAY}(?:[T ]{_CLOCK}(?:{_ZONE})?)?$"
# A day begins at midnight, a time with no zone is in UTC, and zeros that end a fraction need no finer unit.
_COMPLETIONS = (
    (rf"^({_DAY})$", r"\1 00:00"),
    (rf"([T ]{_CLOCK})$", r"\1Z"),
    (r"(?:(\.\d*[1-9])|\.)0+([Z+-])", r"\1\2"),
)


@dataclass(frozen=True)
class Times:
    column: str
    unit: str
    described: str  # for an error

    def __call__(self, batch: pa.RecordBatch) -> pa.Array:
        text = batch[self.column]
        text = pc.if_else(pc.match_substring_regex(text, TIME), pa.concat_arrays([text]), None)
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
