"""Ids read from text: integers if every one of them is written as one, and otherwise text."""

import re
from typing import Any, NamedTuple

import numpy as np

from ...graph.ids import IdColumn, is_text
from ...runtime.phases import notice
from .blocks import TextFile
from .bulk import Column, Extent
from .fields import Fields, shown
from .scanner import EMPTY, INTEGER

_NOT_AN_ID = re.compile(
    r"|n/?a|nan|null|none|nil|<na>|\\n|[-?.]|#[a-z/0]+[!?]?|(grand |sub)?totals?:?|sum", re.I
)
_ROUNDED_BY_SPREADSHEET = re.compile(r"\d[.,]\d{1,5}E\+\d\d")
_ODD_ONES_KEPT = 16


class IdPart(NamedTuple):
    ids: IdColumn
    integers: int
    odd_ones: list[tuple[int, str]]  # line and spelling of the first few that are not integers


def parse_ids(fields: Fields, id_type: str) -> IdPart:
    if id_type == "integer":
        return IdPart(fields.integers("an id"), len(fields), [])
    ids = fields.text() if id_type == "text" else fields.integers_or_text()
    if not is_text(ids):
        return IdPart(ids, len(fields), [])
    fields.refuse(fields.kinds == EMPTY, "an id is missing")
    odd = np.flatnonzero(fields.kinds != INTEGER)
    if id_type == "text" or 2 * len(odd) > len(fields) + _ODD_ONES_KEPT:
        odd_ones = odd[: id_type != "text"]
    else:
        odd_ones = odd[:_ODD_ONES_KEPT]
    return IdPart(ids, len(fields) - len(odd), [(fields.line(i), fields.spelling(i)) for i in odd_ones])


class IdColumns:
    """Id columns that share one type. A stray word among integers must not turn them to text unseen."""

    def __init__(self, file: TextFile, count: int, new_column: Any = Column) -> None:
        self._file = file
        self.columns = [new_column() for _ in range(count)]
        self._integers, self._totals = [0] * count, [0] * count
        self._odd_ones: list[tuple[int, str, int]] = []

    def append(self, parts: list[IdPart], extent: Extent) -> None:
        for index, part in enumerate(parts):
            self.columns[index].append(part.ids)
            self._integers[index] += part.integers
            self._totals[index] += len(part.ids)
            self._odd_ones += [(extent.first_line + line, text, index) for line, text in part.odd_ones]

    def take(self) -> list[IdColumn]:
        return self.checked([column.take() for column in self.columns])

    def checked(self, columns: list[IdColumn]) -> list[IdColumn]:
        """`columns` hold all the ids that were appended, each at least once."""
        if not self._odd_ones:
            return columns
        if unsigned := _as_unsigned(columns):
            return unsigned
        strays = [
            (line, text)
            for line, text, index in sorted(self._odd_ones)
            if 2 * self._integers[index] >= self._totals[index] or _ROUNDED_BY_SPREADSHEET.fullmatch(text)
        ]
        for line, text in strays:
            if _NOT_AN_ID.fullmatch(text) or _ROUNDED_BY_SPREADSHEET.fullmatch(text):
                cause = (
                    f"{shown(text)} stands where an integer id should; if it is an id, pass --id-type text"
                )
                raise self._file.error(cause, line)
        for line, text, *_ in strays[:1] or [odd for odd in self._odd_ones[:2] if _is_decimal(odd[1])][:1]:
            notice(
                f"{self._file.path}, line {line}: {shown(text)} is not a plain integer, so all ids are "
                "read as text, exactly as written; --id-type integer reads 7.0 and 007 as 7"
            )
        return columns


def _is_decimal(text: str) -> bool:
    return bool(re.fullmatch(r"-?\d+\.\d+(e[+-]\d+)?", text))


def _as_unsigned(columns: list[IdColumn]) -> list[Any]:
    """Integers that only fit in 64 bits without a sign, such as hashes; otherwise nothing."""
    import pyarrow as pa

    result = []
    for column in columns:
        try:
            numbers = (column if is_text(column) else pa.array(column)).cast(pa.uint64())
        except pa.ArrowInvalid:
            return []
        if is_text(column) and not numbers.cast(pa.large_string()).equals(column):
            return []
        result.append(numbers.to_numpy())
    return result
