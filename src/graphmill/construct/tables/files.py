"""One file of a table, and what every batch read from one has in common."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from ...errors import InputError, file_error
from ..storage import Prefix

# Besides the wanted columns, a batch says where each row came from, and why a row could not be split
# into columns. Such a row's values are all null.
ORIGIN, FAULT = "origin", "fault"
BOOKKEEPING = (pa.field(ORIGIN, pa.int64()), pa.field(FAULT, pa.string()))
LINE_BITS = 40  # an origin is the file's number, then this many bits of line or row

_MOST_LISTED = 12


@dataclass(frozen=True)
class TableFile:
    prefix: Prefix
    name: str
    number: int  # among all files of the build

    def __str__(self) -> str:
        return str(self.prefix / self.name)

    def open(self, _mode: str) -> Any:
        return self.prefix.open(self.name)

    @property
    def origin(self) -> int:
        return self.number << LINE_BITS

    def error(self, cause: str, line: int | None = None) -> InputError:
        return file_error(self, cause, line)


def matching(name: str, names: Sequence[str]) -> list[int]:
    """Where a column is. As in Spark, letter case matters only if it tells two columns apart."""
    exact = [index for index, other in enumerate(names) if other == name]
    return exact or [index for index, other in enumerate(names) if other.casefold() == name.casefold()]


def find_column(file: TableFile, name: str, names: Sequence[str], hint: str = "") -> int:
    found = matching(name, names)
    if len(found) > 1:
        raise file.error(f"{len(found)} columns are named {name!r}; rename all but one")
    if not found:
        listed = ", ".join(repr(other[:60]) for other in names[:_MOST_LISTED])
        if len(names) > _MOST_LISTED:
            listed += ", ..."
        if not hint and (close := difflib.get_close_matches(name, names, n=1)):
            hint = f"did you mean {close[0]!r}?"
        raise file.error(f"there is no column {name!r} among {listed}" + (f"; {hint}" if hint else ""))
    return found[0]
